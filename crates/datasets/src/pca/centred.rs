//! The centred, weighted rows Z, whose ZᵀZ is the covariance. They are never held as a whole.

use std::ops::Range;

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::{
    Error, Mat, MatRef, Meter, Monitor, Outer, RowMatrix, Stopped, sum_parts_into, vector,
};

use super::panel::{Panel, add};
use crate::moments::Moments;

/// Row i of Z is √sᵢ (xᵢ − m)/`unit`, for the rows' shares s and their mean m.
pub(super) struct Centred<'a> {
    x: RowMatrix<'a>,
    shares: &'a [f64],
    pub mean: Vec<f64>,
    /// About the largest deviation of a column, so that no square overflows or underflows.
    pub unit: f64,
    /// √sᵢ/`unit`.
    roots: Vec<f64>,
    /// Whether the rows are multiplied as they are stored, and the mean is taken out afterwards.
    is_near: bool,
}

impl<'a> Centred<'a> {
    pub fn new(x: RowMatrix<'a>, shares: &'a [f64], columns: &[Moments]) -> Self {
        /// A smaller unit has no reciprocal.
        const LEAST_UNIT: f64 = 1e-300;
        /// A mean that is this many times as long as a centred row cancels two digits.
        const FAR: f64 = 100.0;
        let deviation = columns.iter().map(|column| column.deviation).fold(LEAST_UNIT, f64::max);
        let unit = vector::power_of_two_below(deviation);
        let length = |of: fn(&Moments) -> f64| {
            columns.iter().map(|column| (of(column) / unit).powi(2)).sum::<f64>().sqrt()
        };
        Self {
            is_near: length(|c| c.mean) <= FAR * length(|c| c.deviation),
            mean: columns.iter().map(|column| column.mean).collect(),
            roots: shares.iter().map(|share| share.sqrt() / unit).collect(),
            x,
            shares,
            unit,
        }
    }

    pub fn shape(&self) -> (usize, usize) {
        (self.x.nrows(), self.x.ncols())
    }

    pub fn is_tall(&self) -> bool {
        self.x.ncols() <= self.x.nrows()
    }

    /// The order of the [Gram matrix](Self::gram).
    pub fn order(&self) -> usize {
        self.x.ncols().min(self.x.nrows())
    }

    /// Z, row after row.
    pub fn to_dense(&self) -> Vec<f64> {
        let mut z = vec![0.0; self.x.nrows() * self.x.ncols()];
        for ((row, z), &root) in self.x.rows().zip(z.chunks_mut(self.x.ncols())).zip(&self.roots) {
            row.write_centred(&self.mean, root, z);
        }
        z
    }

    /// The smaller of ZᵀZ and ZZᵀ, which have the same eigenvalues but for zeros.
    pub fn gram(&self, monitor: &Monitor) -> Result<Mat<f64>, Error> {
        /// The square of a smaller unit has no reciprocal.
        const LEAST_LIFT: f64 = 1e-150;
        let (n, d) = self.shape();
        if self.is_tall() {
            // The weights lift tiny values before they are squared.
            let lift = vector::power_of_two_below(self.unit.clamp(LEAST_LIFT, 1.0));
            let lifted = vector::scaled(lift.powi(-2), self.shares);
            let mut gram = self.x.view().gram_with(Some(&lifted), Some(&self.mean), monitor)?;
            let rest = (lift / self.unit).powi(2);
            (0..d).for_each(|j| gram.col_as_slice_mut(j).iter_mut().for_each(|s| *s *= rest));
            return Ok(gram);
        }
        let columns = self.x.view().transpose().by_rows();
        let mut gram = Outer::new(&vec![1.0; d], monitor).by_panels(n, 0, |chosen, panel| {
            for (&j, z) in chosen.iter().zip(panel.chunks_mut(n)) {
                z.fill(-self.mean[j]);
                columns.row(j).add_to(1.0, z);
                z.iter_mut().zip(&self.roots).for_each(|(z, root)| *z *= root);
            }
        })?;
        mirror_lower(gram.as_mut());
        Ok(gram)
    }

    /// The multiply-adds that the Gram matrix takes as long as.
    pub fn cost_of_gram(&self) -> usize {
        let ((n, d), order) = (self.shape(), self.order());
        let pairs = self.x.rows().map(|row| row.values().len().pow(2)).sum::<usize>();
        let by_pairs =
            if self.is_tall() { pairs.saturating_mul(Outer::SCATTER) } else { usize::MAX };
        (n * d).saturating_mul(order).min(by_pairs) / 2 + Outer::FRESH * order * order
    }

    /// The same for each column of [`gram_times`](Self::gram_times).
    pub fn cost_of_product(&self) -> usize {
        /// A value is used twice, in products too narrow to run at full speed,
        const DENSE: usize = 4;
        /// or with a row that has to be fetched.
        const SPARSE: usize = 40;
        let (n, d) = self.shape();
        if self.is_near && self.x.is_sparse() {
            SPARSE * (self.x.values().len() + n + d)
        } else {
            DENSE * n * d
        }
    }

    /// The Gram matrix times Q, from the rows.
    pub fn gram_times(&self, q: MatRef<f64>, meter: &Meter) -> Result<Mat<f64>, Error> {
        let (b, n) = (q.ncols(), self.x.nrows());
        let product = if self.is_tall() {
            self.pass(Some(&by_rows(q)), &mut vec![0.0; n * b], true, meter)?
        } else {
            let (v, mut y) = (self.pass(None, &mut by_rows(q), true, meter)?, vec![0.0; n * b]);
            self.pass(Some(&v), &mut y, false, meter)?;
            y
        };
        Ok(MatRef::from_row_major_slice(&product, q.nrows(), b).to_owned())
    }

    /// ZᵀU, row after row.
    pub fn combine(&self, u: MatRef<f64>, meter: &Meter) -> Result<Vec<f64>, Error> {
        Ok(self.pass(None, &mut by_rows(u), true, meter)?)
    }

    /// One pass over the rows. If there is a V, it turns a Y of zeros into ZV. If it is to go `back`,
    /// it then returns ZᵀY, which uses Y up. All three lie row after row.
    fn pass(
        &self,
        v: Option<&[f64]>,
        y: &mut [f64],
        back: bool,
        meter: &Meter,
    ) -> Result<Vec<f64>, Stopped> {
        /// The values of a panel of rows that stays in cache, and the fewest rows for a product.
        const PANEL: (usize, usize) = (1 << 15, 16);
        /// The most partial sums, and the fewest stored values that repay one.
        const PARTS: (usize, usize) = (8, 1 << 15);
        let (n, d) = self.shape();
        let (b, cost) = (y.len() / n, self.cost_of_product() / n / 2);
        let height = (PANEL.0 / d).max(PANEL.1);
        // What the panels still have of the mean.
        let mean = if self.is_near { &self.mean[..] } else { &[] };
        let mut origin = vec![0.0; b];
        v.unwrap_or(&[]).chunks(b).zip(mean).for_each(|(v, &mean)| add(mean, v, &mut origin));
        let part = |rows: Range<usize>, y: &mut [f64]| {
            let (mut sum, mut total) = (vec![0.0; if back { d * b } else { 0 }], vec![0.0; b]);
            let mut space = Vec::new();
            for (first, y) in rows.step_by(height).zip(y.chunks_mut(height * b)) {
                meter.spend(cost * y.len())?;
                let rows = first..first + y.len() / b;
                let (roots, panel) = (&self.roots[rows.clone()], self.panel(rows, &mut space));
                if let Some(v) = v {
                    panel.times(v, y, b);
                    for (y, root) in y.chunks_mut(b).zip(roots) {
                        y.iter_mut().zip(&origin).for_each(|(y, origin)| *y = root * (*y - origin));
                    }
                }
                if back {
                    for (y, root) in y.chunks_mut(b).zip(roots) {
                        y.iter_mut().for_each(|y| *y *= root);
                        add(1.0, y, &mut total);
                    }
                    panel.transposed_times(y, &mut sum, b);
                }
            }
            sum.chunks_mut(b).zip(mean).for_each(|(sum, mean)| add(-mean, &total, sum));
            Ok(sum)
        };
        let parts = (self.x.values().len() / PARTS.1.max(2 * b * d)).min(PARTS.0);
        sum_parts_into(0..n, parts, y, &part, &|a, b| Ok(vector::plus(a?, b?)))
    }

    /// Some rows as they are stored, or centred if they lie far from 0.
    fn panel<'s>(&'s self, rows: Range<usize>, space: &'s mut Vec<f64>) -> Panel<'s> {
        let (height, d) = (rows.len(), self.x.ncols());
        let values = if !self.is_near {
            space.resize(height * d, 0.0);
            for (i, z) in rows.zip(space.chunks_mut(d)) {
                self.x.row(i).write_centred(&self.mean, 1.0, z);
            }
            space
        } else if self.x.is_sparse() {
            return Panel::Sparse(&self.x, rows);
        } else {
            &self.x.values()[rows.start * d..rows.end * d]
        };
        Panel::Dense(MatRef::from_row_major_slice(values, height, d))
    }
}

fn by_rows(a: MatRef<f64>) -> Vec<f64> {
    a.row_iter().flat_map(|row| row.iter().copied()).collect()
}
