//! Training data as the squared loss sees it: weighted, and centred without a copy.

use std::ops::Range;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Mat, MatrixView, Monitor, Row, RowMatrix, Targets, simd, sum_parts, vector};

use crate::Error;
use crate::features::Features;

/// The error that a column's values may carry, as a fraction of their size: a few roundings.
pub(crate) const STORAGE_NOISE: f64 = 4.0 * f64::EPSILON;
/// The error that orthogonalising a centred column, or printing it to 15 digits, may add.
pub(crate) const ARITHMETIC_NOISE: f64 = 1e-13;
/// Work on fewer stored values than this stays on one thread.
pub(crate) const TASK: usize = 1 << 16;
/// The most partial sums that a pass keeps, which bounds its memory.
const PARTS: usize = 16;

/// The rows of positive weight. Below, X̃ has the rows √sᵢ (xᵢ − centre), and ỹ likewise.
pub(crate) struct Data<'a> {
    pub x: RowMatrix<'a>,
    /// Which of the caller's columns those of `x` are.
    pub features: Features,
    /// Their penalty factors.
    pub factors: Option<Vec<f64>>,
    pub y: Vec<f64>,
    pub weights: Vec<f64>,
    /// Where each row stood in the caller's data.
    pub rows: Vec<usize>,
    pub intercept: bool,
    /// The sum of the weights.
    pub total: f64,
    /// The columns' means; zeros without an intercept.
    pub centre: Vec<f64>,
    /// What rounding took from each mean.
    pub centre_low: Vec<f64>,
    /// The norms of the columns of X̃, exactly 0 for a constant one.
    pub norms: Vec<f64>,
    /// Bounds on the columns' norms before centring.
    pub lengths: Vec<f64>,
    /// The norm of a change to each column that rounding alone could have made. It scales with
    /// the column, so whatever it decides is independent of units.
    pub noise: Vec<f64>,
    /// 1, unless a few rows so outweigh the rest that the noise says nothing of those. It is then
    /// the share of the noise that does.
    pub evenness: f64,
    pub y_centre: f64,
    /// ‖ỹ‖².
    pub y_squares: f64,
    /// A lower bound on the loss of the intercept alone.
    pub baseline: f64,
}

impl<'a> Data<'a> {
    /// Every column, with no penalty factors.
    pub fn new(x: MatrixView<'a>, y: Targets<'_>, intercept: bool) -> Result<Self, Error> {
        Self::on(Features::every(x.ncols()), x, y, intercept, None)
    }

    /// The given features, with checked `factors` for all the caller's columns.
    pub fn on(
        features: Features,
        x: MatrixView<'a>,
        y: Targets<'_>,
        intercept: bool,
        factors: Option<&[f64]>,
    ) -> Result<Self, Error> {
        y.check_finite(x.nrows())?;
        let rows: Vec<usize> = (0..x.nrows()).filter(|&i| y.weight(i) > 0.0).collect();
        let (x, factors) = (features.select(x)?, factors.map(|factors| features.gather(factors)));
        let x = if rows.len() < x.nrows() { x.select_rows(&rows) } else { x };
        let weights: Vec<f64> = rows.iter().map(|&i| y.weight(i)).collect();
        let y: Vec<f64> = rows.iter().map(|&i| y.values[i]).collect();
        let mut total = Sum::default();
        weights.iter().for_each(|&s| total.add(s));

        let [centre, centre_low, squares] = moments(&x, &weights, total, intercept);
        let target = MatrixView::row_major(y.len(), 1, &y)?.by_rows();
        let [y_centre, y_low, y_squares] =
            moments(&target, &weights, total, intercept).map(|moment| moment[0]);
        if !(squares.iter().sum::<f64>() + y_squares + total.value()).is_finite() {
            return Err(Error::Overflow);
        }
        let norms: Vec<f64> = squares.iter().map(|square| square.sqrt()).collect();
        // A row that outweighs the rest takes the centre along when it is rounded.
        let mut rest = total;
        rest.add(-vector::norm_max(&weights));
        let total = total.value();
        let (root, movable) = (total.sqrt(), total.min(2.0 * rest.value()).sqrt());
        let noise = |(norm, mean): (&f64, &f64)| {
            let noise = ARITHMETIC_NOISE * norm + STORAGE_NOISE * movable * mean.abs();
            noise.max(f64::MIN_POSITIVE.sqrt())
        };
        let noise = norms.iter().zip(&centre).map(noise).collect();
        let lengths = norms.iter().zip(&centre).map(|(norm, c)| norm + root * c.abs()).collect();
        let evenness = evenness(&weights, x.ncols(), intercept);
        let baseline = y_squares * (1.0 - sum_error(y.len())) - total * y_low * y_low;
        Ok(Self {
            x,
            features,
            factors,
            centre_low,
            lengths,
            baseline,
            evenness,
            y,
            weights,
            rows,
            intercept,
            total,
            centre,
            norms,
            noise,
            y_centre,
            y_squares,
        })
    }

    /// The number of rows and of features.
    pub fn shape(&self) -> (usize, usize) {
        (self.x.nrows(), self.x.ncols())
    }

    /// ỹ.
    pub fn centred_targets(&self) -> Vec<f64> {
        self.y.iter().zip(&self.weights).map(|(y, s)| s.sqrt() * (y - self.y_centre)).collect()
    }

    /// The same rows with only the given features, which must rise.
    pub fn select(&self, features: &[usize]) -> Result<Data<'static>, Error> {
        let mut place = vec![None; self.x.ncols()];
        features.iter().zip(0u32..).for_each(|(&j, k)| place[j] = Some(k));
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for row in self.x.rows() {
            match row {
                Row::Dense(x) => values.extend(features.iter().map(|&j| x[j])),
                Row::Sparse(..) => {
                    for (k, value) in row.iter().filter_map(|(j, x)| Some((place[j]?, x))) {
                        indices.push(k);
                        values.push(value);
                    }
                    offsets.push(values.len());
                }
            }
        }
        let x = if self.x.is_sparse() {
            RowMatrix::csr(features.len(), offsets, indices, values)?
        } else {
            RowMatrix::dense(self.x.nrows(), features.len(), values)?
        };
        Ok(Data {
            x,
            features: Features::every(features.len()),
            factors: None,
            y: self.y.clone(),
            weights: self.weights.clone(),
            rows: self.rows.clone(),
            centre: gather(&self.centre, features),
            centre_low: gather(&self.centre_low, features),
            norms: gather(&self.norms, features),
            lengths: gather(&self.lengths, features),
            noise: gather(&self.noise, features),
            ..*self
        })
    }

    /// The size of the squared loss, for the certificate's floor. The targets' mean counts by
    /// its rounding, which no intercept can undo.
    pub fn scale(&self) -> f64 {
        self.y_squares + f64::EPSILON * self.total * self.y_centre.powi(2)
    }

    /// The size of the terms that cancel in the residual of w, before centring. w is zero outside
    /// `features`.
    pub fn size(&self, w: &[f64], features: impl Iterator<Item = usize>) -> f64 {
        let terms: f64 = features.map(|j| w[j].abs() * self.lengths[j]).sum();
        self.y_squares.sqrt() + self.total.sqrt() * self.y_centre.abs() + terms
    }

    /// X̃ᵀX̃.
    pub fn gram(&self, monitor: &Monitor) -> Result<Mat<f64>, Error> {
        Ok(self.x.view().gram_with(Some(&self.weights), Some(&self.centre), monitor)?)
    }

    /// X̃ᵀX̃ v.
    pub fn normal_product(&self, v: &[f64]) -> Vec<f64> {
        let shift = vector::dot(&self.centre, v);
        let mut fitted = self.x.view().mul_vec(v);
        fitted.iter_mut().zip(&self.weights).for_each(|(f, s)| *f = s * (*f - shift));
        self.correlations(&fitted)
    }

    /// Σᵢ rᵢ (xᵢ − centre).
    pub fn correlations(&self, r: &[f64]) -> Vec<f64> {
        let mut product = self.x.view().transpose().mul_vec(r);
        vector::axpy(-r.iter().sum::<f64>(), &self.centre, &mut product);
        product
    }

    /// Writes row `i` of X̃.
    pub fn write_row(&self, i: usize, out: &mut [f64]) {
        self.x.row(i).write_centred(&self.centre, self.weights[i].sqrt(), out);
    }
}

/// The largest error of a plain sum of so many products, in any order, as a share of the sum of
/// their magnitudes. Its square is that of a compensated sum before its last rounding.
pub(crate) fn sum_error(terms: usize) -> f64 {
    /// The roundings that go into one term: centring, weighting and multiplying.
    const EACH: usize = 8;
    0.5 * f64::EPSILON * (terms + EACH) as f64
}

/// See [`Data::evenness`]. A few rows are as many as `features` coefficients can fit exactly.
fn evenness(weights: &[f64], features: usize, intercept: bool) -> f64 {
    /// Up to this ratio of weights the noise is below 1e-5 of the lighter rows.
    const RATIO: f64 = 1e16;
    let limit = weights.iter().fold(f64::INFINITY, |least, &s| s.min(least)) * RATIO;
    if weights.iter().all(|&s| s <= limit) {
        return 1.0;
    }
    let mut falling = weights.to_vec();
    falling.sort_by(|a, b| b.total_cmp(a));
    // Centring takes the heaviest row out of the columns.
    let rest = &falling[usize::from(intercept)..];
    (RATIO * rest[features.min(rest.len() - 1)] / rest[0]).sqrt().min(1.0)
}

/// The entries of `values` at `places`.
pub(crate) fn gather(values: &[f64], places: &[usize]) -> Vec<f64> {
    places.iter().map(|&j| values[j]).collect()
}

/// Adds up what `part` makes of pieces of the rows, in parallel and in a fixed order.
pub(crate) fn over_rows<T: Send>(
    x: &RowMatrix<'_>,
    part: impl Fn(Range<usize>) -> T + Sync,
    add: impl Fn(T, T) -> T + Sync,
) -> T {
    let parts = (x.values().len() / TASK.max(32 * x.ncols())).min(PARTS);
    sum_parts(0..x.nrows(), parts, &part, &add)
}

/// A sum for each column in doubled precision, laid out for vector instructions.
pub(crate) struct Sums {
    high: Vec<f64>,
    low: Vec<f64>,
}

impl Sums {
    pub fn zeros(columns: usize) -> Self {
        Self { high: vec![0.0; columns], low: vec![0.0; columns] }
    }

    pub fn get(&self, j: usize) -> Sum {
        Sum { high: self.high[j], low: self.low[j] }
    }

    /// Adds scale · row. It belongs inside `simd::arch().dispatch`.
    #[inline(always)]
    pub fn add_row(&mut self, scale: Sum, row: Row<'_>) {
        #[inline(always)]
        fn add(high: &mut f64, low: &mut f64, scale: Sum, x: f64) {
            let mut sum = Sum { high: *high, low: x.mul_add(scale.low, *low) };
            sum.add_product(scale.high, x);
            (*high, *low) = (sum.high, sum.low);
        }
        match row {
            Row::Dense(x) => {
                for ((high, low), &x) in self.high.iter_mut().zip(&mut self.low).zip(x) {
                    add(high, low, scale, x);
                }
            }
            Row::Sparse(indices, values) => {
                for (&j, &x) in indices.iter().zip(values) {
                    add(&mut self.high[j as usize], &mut self.low[j as usize], scale, x);
                }
            }
        }
    }

    pub fn merged(mut self, other: Self) -> Self {
        for j in 0..self.high.len() {
            Sum { high: self.high[j], low: self.low[j] } = self.get(j).plus(other.get(j));
        }
        self
    }
}

/// The columns' weighted means (zeros unless `centred`), what rounding took from those, and their
/// sums of squares about them.
fn moments(x: &RowMatrix<'_>, weights: &[f64], total: Sum, centred: bool) -> [Vec<f64>; 3] {
    let (n, d) = (x.nrows(), x.ncols());
    let (centre, low) =
        if centred { means(x, weights, total) } else { (vec![0.0; d], vec![0.0; d]) };
    // Beside the squares: how many entries a sparse column stores, and their weight.
    let part = |range: Range<usize>| {
        let (mut squares, mut stored) =
            (vec![0.0; d], vec![(0, Sum::default()); if x.is_sparse() { d } else { 0 }]);
        for (row, s) in range.map(|i| (x.row(i), weights[i])) {
            match row {
                Row::Dense(x) => {
                    let columns = squares.iter_mut().zip(x).zip(&centre);
                    columns.for_each(|((square, x), c)| *square += s * (x - c) * (x - c));
                }
                Row::Sparse(..) => row.iter().for_each(|(j, x)| {
                    squares[j] += s * (x - centre[j]) * (x - centre[j]);
                    stored[j].0 += 1;
                    stored[j].1.add(s);
                }),
            }
        }
        (squares, stored)
    };
    let (mut squares, stored) = over_rows(x, part, |mut a, b| {
        vector::axpy(1.0, &b.0, &mut a.0);
        a.1.iter_mut().zip(b.1).for_each(|(a, b)| *a = (a.0 + b.0, a.1.plus(b.1)));
        a
    });
    for j in (0..d).filter(|&j| x.is_sparse() && stored[j].0 < n) {
        let absent = total.plus(Sum { high: -stored[j].1.high, low: -stored[j].1.low });
        squares[j] += absent.value().max(0.0) * centre[j] * centre[j];
    }
    [centre, low, squares]
}

/// Means that are rounded once, so that a constant column is its own mean to the last bit, and
/// what that rounding took.
fn means(x: &RowMatrix<'_>, weights: &[f64], total: Sum) -> (Vec<f64>, Vec<f64>) {
    let part = |range: Range<usize>| {
        let mut sums = Sums::zeros(x.ncols());
        simd::arch().dispatch(
            #[inline(always)]
            || {
                for i in range {
                    sums.add_row(Sum { high: weights[i], low: 0.0 }, x.row(i));
                }
            },
        );
        sums
    };
    let sums = over_rows(x, part, Sums::merged);
    let mean = |j: usize| {
        let mut sum = sums.get(j);
        let guess = sum.value() / total.value();
        sum.add_product(-guess, total.high);
        sum.add(-guess * total.low);
        let mut mean = Sum { high: guess, low: 0.0 };
        mean.add(sum.value() / total.value());
        (mean.high, mean.low)
    };
    (0..x.ncols()).map(mean).unzip()
}
