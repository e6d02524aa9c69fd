//! Products with the data matrix: the loops that a fit spends its time in.
//!
//! Parameters θ are stored feature after feature, each with one value per output, and the
//! intercepts come last, as the coefficients of a column of ones.

use std::ops::Range;

use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::{MatMut, MatRef, Row, RowMatrix, sum_parts, vector};

/// A pass of fewer multiplications than this stays on one thread.
const TASK: usize = 1 << 16;
/// The most partial sums that a pass keeps, which bounds its memory and its threads.
const PARTS: usize = 16;
/// What a row's exponentials and logarithm cost, in stored values.
const ROW: usize = 16;

/// The matrix [X 1], applied to several outputs at once.
#[derive(Clone, Copy)]
pub(super) struct Design<'a> {
    pub x: &'a RowMatrix<'a>,
    pub outputs: usize,
}

impl Design<'_> {
    /// The length of θ.
    pub fn variables(self) -> usize {
        (self.x.ncols() + 1) * self.outputs
    }

    /// Z = [X 1] θ, row after row.
    pub fn scores(self, theta: &[f64]) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let mut z = vec![0.0; rows.len() * self.outputs];
            self.forward(rows, theta, &mut z);
            z
        };
        self.sum_parts(part, |a, b| [a, b].concat())
    }

    /// [X 1]ᵀ R.
    pub fn pull_back(self, r: &[f64]) -> Vec<f64> {
        self.pull_back_power::<false>(r)
    }

    /// [X 1]ᵀ R with each entry of X squared.
    pub fn pull_back_squares(self, r: &[f64]) -> Vec<f64> {
        self.pull_back_power::<true>(r)
    }

    fn pull_back_power<const SQUARED: bool>(self, r: &[f64]) -> Vec<f64> {
        let part = |rows: Range<usize>| {
            let mut sum = vec![0.0; self.variables()];
            for panel in self.panels(rows) {
                let r = &r[panel.start * self.outputs..panel.end * self.outputs];
                self.backward::<SQUARED>(panel, r, &mut sum);
            }
            sum
        };
        self.sum_parts(part, add)
    }

    /// Both products in one reading of the rows: `respond(i, zᵢ)` turns each row's scores into its
    /// row of R, and [X 1]ᵀ R comes back.
    pub fn there_and_back(
        self,
        rows: Range<usize>,
        theta: &[f64],
        mut respond: impl FnMut(usize, &mut [f64]),
    ) -> Vec<f64> {
        let (mut sum, mut z) = (vec![0.0; self.variables()], Vec::new());
        for panel in self.panels(rows) {
            z.resize(panel.len() * self.outputs, 0.0);
            self.forward(panel.clone(), theta, &mut z);
            panel.clone().zip(z.chunks_mut(self.outputs)).for_each(|(i, z)| respond(i, z));
            self.backward::<false>(panel, &z, &mut sum);
        }
        sum
    }

    /// Sums `part` over ranges of rows that depend on the shape alone.
    pub fn sum_parts<T: Send>(
        self,
        part: impl Fn(Range<usize>) -> T + Sync,
        add: impl Fn(T, T) -> T + Sync,
    ) -> T {
        let work = (self.x.values().len() + ROW * self.x.nrows()) * self.outputs;
        // A part clears and adds a gradient of its own, so many must each stand for much more work.
        let share = |times: usize| work / TASK.max(times * self.variables());
        let parts = share(8).max(share(1).min(2)).min(PARTS);
        sum_parts(0..self.x.nrows(), parts, &part, &add)
    }

    /// Runs of rows that stay in cache between the two products. Those for one output suit the
    /// first level; a matrix product needs longer ones to pay for its start.
    fn panels(self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let values = if self.outputs == 1 { 1 << 10 } else { 1 << 15 };
        let height = (values / (self.x.values().len() / self.x.nrows() + ROW)).max(self.outputs);
        rows.clone().step_by(height).map(move |start| start..rows.end.min(start + height))
    }

    /// The values of some rows, if a matrix product suits them.
    fn block(&self, rows: &Range<usize>) -> Option<&[f64]> {
        let d = self.x.ncols();
        (self.outputs > 1 && !self.x.is_sparse())
            .then(|| &self.x.values()[rows.start * d..rows.end * d])
    }

    fn forward(self, rows: Range<usize>, theta: &[f64], z: &mut [f64]) {
        let (m, d, k) = (rows.len(), self.x.ncols(), self.outputs);
        let (w, b) = theta.split_at(d * k);
        if k == 1 {
            return rows.zip(z).for_each(|(i, z)| *z = self.x.row(i).dot(w) + b[0]);
        }
        z.chunks_mut(k).for_each(|z| z.copy_from_slice(b));
        if let Some(x) = self.block(&rows) {
            let (w, x) = (columns(w, k, d), columns(x, d, m));
            return add_product_serial(MatMut::from_column_major_slice_mut(z, k, m), 1.0, w, x);
        }
        for (i, z) in rows.zip(z.chunks_mut(k)) {
            for (z, first) in z.chunks_mut(GROUP).zip((0..).step_by(GROUP)) {
                GATHER[z.len() - 1](self.x.row(i), &w[first.min(w.len())..], k, z);
            }
        }
    }

    fn backward<const SQUARED: bool>(self, rows: Range<usize>, r: &[f64], sum: &mut [f64]) {
        let (m, d, k) = (rows.len(), self.x.ncols(), self.outputs);
        let (w, b) = sum.split_at_mut(d * k);
        r.chunks(k).for_each(|r| b.iter_mut().zip(r).for_each(|(b, r)| *b += r));
        if let Some(x) = self.block(&rows) {
            let squares: Option<Vec<f64>> = SQUARED.then(|| x.iter().map(|x| x * x).collect());
            let x = columns(squares.as_deref().unwrap_or(x), d, m).transpose();
            let w = MatMut::from_column_major_slice_mut(w, k, d);
            return add_product_serial(w, 1.0, columns(r, k, m), x);
        }
        for (i, r) in rows.zip(r.chunks(k)) {
            let row = self.x.row(i);
            match (r, SQUARED) {
                (&[r], false) => row.add_to(r, w),

                _ => {
                    for (r, first) in r.chunks(GROUP).zip((0..).step_by(GROUP)) {
                        SCATTER[r.len() - 1](row, SQUARED, r, k, &mut w[first.min(d * k)..]);
                    }
                }
            }
        }
    }
}

/// Sparse rows serve the outputs in groups of up to this many. A group's size is a constant of its
/// loop, which then has no branch to stall on while coefficients arrive from memory.
const GROUP: usize = 4;
type Gather = fn(Row, &[f64], usize, &mut [f64]);
type Scatter = fn(Row, bool, &[f64], usize, &mut [f64]);
const GATHER: [Gather; GROUP] = [gather::<1>, gather::<2>, gather::<3>, gather::<4>];
const SCATTER: [Scatter; GROUP] = [scatter::<1>, scatter::<2>, scatter::<3>, scatter::<4>];

/// zₒ += Σⱼ xⱼ w[j · stride + o] for N outputs.
fn gather<const N: usize>(row: Row, w: &[f64], stride: usize, z: &mut [f64]) {
    let mut sums = [0.0; N];
    for (j, x) in row.iter() {
        sums.iter_mut().zip(&w[j * stride..j * stride + N]).for_each(|(sum, w)| *sum += x * w);
    }
    z.iter_mut().zip(sums).for_each(|(z, sum)| *z += sum);
}

/// w[j · stride + o] += xⱼ rₒ, or xⱼ² rₒ, for N outputs.
fn scatter<const N: usize>(row: Row, squared: bool, r: &[f64], stride: usize, w: &mut [f64]) {
    let r: [f64; N] = std::array::from_fn(|o| r[o]);
    for (j, x) in row.iter() {
        let x = if squared { x * x } else { x };
        w[j * stride..j * stride + N].iter_mut().zip(r).for_each(|(w, r)| *w += x * r);
    }
}

/// a + b.
pub(super) fn add(mut a: Vec<f64>, b: Vec<f64>) -> Vec<f64> {
    vector::axpy(1.0, &b, &mut a);
    a
}

fn columns(values: &[f64], rows: usize, columns: usize) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(values, rows, columns)
}
