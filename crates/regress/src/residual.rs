//! Residuals and their correlations with the columns, in doubled precision.
//!
//! Rounding w to `f64` moves the loss in the second order, but its gradient in the first. On
//! timestamps that is enough to ruin the dual bound, so a point keeps its next sixteen digits too.

use std::ops::Range;

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{Row, simd};

use crate::data::{Data, Sums, over_rows, sum_error};

/// The coefficients and then the intercept, each as the sum of a value and a correction.
#[derive(Debug, Clone)]
pub(crate) struct Point {
    pub high: Vec<f64>,
    /// Empty while all are zero.
    pub low: Vec<f64>,
}

impl Point {
    /// The coefficients w with the intercept that suits them.
    pub fn new(data: &Data<'_>, w: &[f64]) -> Self {
        let mut intercept = Sum { high: data.y_centre, low: 0.0 };
        for (&w, c) in w.iter().zip(&data.centre).filter(|(w, _)| **w != 0.0) {
            intercept.add_product(-c, w);
        }
        Self { high: [w, &[intercept.value()]].concat(), low: Vec::new() }
    }

    pub fn coefficients(&self) -> &[f64] {
        &self.high[..self.high.len() - 1]
    }

    pub fn intercept(&self) -> f64 {
        self.high[self.high.len() - 1]
    }

    /// The correction of entry j.
    pub fn correction(&self, j: usize) -> f64 {
        self.low.get(j).copied().unwrap_or(0.0)
    }

    /// Adds `step` to the coefficients, and `shift` to the prediction at the centre.
    pub fn advance(&mut self, data: &Data<'_>, step: &[f64], shift: f64) {
        self.low.resize(self.high.len(), 0.0);
        let intercept = shift - compensated::dot(&data.centre, step);
        for (j, &change) in step.iter().chain([&intercept]).enumerate() {
            let mut sum = Sum { high: self.high[j], low: self.low[j] };
            sum.add(change);
            Sum { high: self.high[j], low: self.low[j] } = normalised(sum);
        }
    }
}

/// What a certificate needs to know of a primal point and of a dual point u with Σ sᵢuᵢ = 0.
#[derive(Debug, Clone, Default)]
pub(crate) struct Evidence {
    /// Σ sᵢ rᵢ², for the residuals rᵢ = yᵢ − f(xᵢ).
    pub loss: f64,
    /// Σ sᵢ uᵢ².
    pub squares: f64,
    /// Σ sᵢ (rᵢ − uᵢ)².
    pub mismatch: f64,
    /// A bound on the error of those three, beyond a few roundings of their own size.
    pub loss_error: f64,
    /// Σ sᵢ uᵢ xᵢ.
    pub correlations: Vec<f64>,
    /// A bound on their errors likewise, for a column of length 1.
    pub correlation_error: f64,
    /// The norm of u on the rows that any variable can move, and at least the rounding of the fit.
    pub movable: f64,
}

/// The residuals at a [`Point`].
pub(crate) struct Residual {
    /// The dual point u: the corrected point's residuals, less their mean.
    pub values: Vec<f64>,
    /// That mean.
    pub mean: f64,
    /// The mean residual without the corrections.
    pub rounded_mean: f64,
    pub evidence: Evidence,
}

impl Residual {
    /// The residuals of the best constant.
    pub fn at_zero(data: &Data<'_>) -> Self {
        Self::new(data, &Point::new(data, &vec![0.0; data.x.ncols()]))
    }

    /// Reads the data once.
    pub fn new(data: &Data<'_>, point: &Point) -> Self {
        let (n, d) = data.shape();
        let constant = point.low.is_empty() && point.coefficients().iter().all(|&w| w == 0.0);
        let part = |range: Range<usize>| {
            let mut part = Part {
                rows: Vec::with_capacity(range.len()),
                sums: Sums::zeros(d),
                balance: Sum::default(),
            };
            simd::arch().dispatch(
                #[inline(always)]
                || {
                    for i in range {
                        let row = if constant { Row::Sparse(&[], &[]) } else { data.x.row(i) };
                        let (rounded, u) = residuals(row, data.y[i], point);
                        let mut weighted = Sum { high: 0.0, low: data.weights[i] * u.low };
                        weighted.add_product(data.weights[i], u.high);
                        part.sums.add_row(weighted, data.x.row(i));
                        part.rows.push((rounded, u.high));
                        part.balance = part.balance.plus(weighted);
                    }
                },
            );
            part
        };
        let Part { rows, sums, balance } = over_rows(&data.x, part, Part::joined);

        let centred = |j: usize| {
            let mut sum = sums.get(j);
            sum.add_product(-balance.high, data.centre[j]);
            sum.add(-balance.low * data.centre[j] - balance.value() * data.centre_low[j]);
            sum.value()
        };
        let weighted = |term: &dyn Fn(usize) -> f64| {
            compensated::sum((0..n).map(|i| data.weights[i] * term(i)))
        };
        let mean_of = |sum: f64| if data.intercept { sum / data.total } else { 0.0 };
        let mean = mean_of(balance.value());
        let values: Vec<f64> = rows.iter().map(|row| row.1 - mean).collect();
        let loss = weighted(&|i| rows[i].0 * rows[i].0);
        let squares = weighted(&|i| values[i] * values[i]);
        let empty = |i: usize| data.x.row(i).values().iter().all(|&x| x == 0.0);
        let movable = match data.intercept {
            true => squares.sqrt(),
            false => weighted(&|i| if empty(i) { 0.0 } else { values[i] * values[i] }).sqrt(),
        };
        let offset = data.total.sqrt() * mean.abs();
        let size = if constant { 0.0 } else { data.size(point.coefficients(), 0..d) };
        let fitted: f64 = point.high.iter().zip(&data.norms).map(|(w, norm)| w.abs() * norm).sum();
        let error = 2.0 * (sum_error(2 * d).powi(2) * size + f64::EPSILON * offset);
        let evidence = Evidence {
            loss,
            squares,
            mismatch: weighted(&|i| (rows[i].0 - values[i]).powi(2)),
            loss_error: error * (2.0 * (loss.sqrt() + squares.sqrt()) + error),
            correlations: (0..d).map(centred).collect(),
            correlation_error: 2.0 * sum_error(n).powi(2) * (movable + offset),
            movable: movable + f64::EPSILON * fitted,
        };
        Self { values, mean, rounded_mean: mean_of(weighted(&|i| rows[i].0)), evidence }
    }
}

/// What a pass finds in a run of rows.
struct Part {
    /// Each residual without the corrections, and with them.
    rows: Vec<(f64, f64)>,
    /// Σ sᵢuᵢxᵢ.
    sums: Sums,
    /// Σ sᵢuᵢ.
    balance: Sum,
}

impl Part {
    fn joined(mut self, later: Self) -> Self {
        self.rows.extend(later.rows);
        self.balance = self.balance.plus(later.balance);
        Self { sums: self.sums.merged(later.sums), ..self }
    }
}

/// The same sum, with all that `f64` can hold of it in the high part.
#[inline(always)]
fn normalised(sum: Sum) -> Sum {
    let mut exact = Sum { high: sum.high, low: 0.0 };
    exact.add(sum.low);
    exact
}

/// y − f(x) without the point's corrections, and with them.
#[inline(always)]
fn residuals(row: Row<'_>, y: f64, point: &Point) -> (f64, Sum) {
    /// Independent sums, enough to fill two vector registers.
    const LANES: usize = 16;
    let d = point.high.len() - 1;
    let mut sum = Sum { high: y, low: 0.0 };
    sum.add(-point.high[d]);
    let mut done = 0;
    if let Row::Dense(x) = row
        && d >= LANES
    {
        let (mut high, mut low) = ([0.0; LANES], [0.0; LANES]);
        for (x, w) in x.as_chunks::<LANES>().0.iter().zip(point.high.as_chunks::<LANES>().0) {
            for k in 0..LANES {
                let mut lane = Sum { high: high[k], low: low[k] };
                lane.add_product(x[k], w[k]);
                (high[k], low[k]) = (lane.high, lane.low);
            }
        }
        for (high, low) in high.into_iter().zip(low) {
            sum.add(-high);
            sum.low -= low;
        }
        done = d - d % LANES;
    }
    for (j, x) in row.iter().skip(done) {
        sum.add_product(-x, point.high[j]);
    }
    let rounded = sum.value();
    if let Some((intercept, coefficients)) = point.low.split_last() {
        sum.add(-row.dot(coefficients));
        sum.add(-intercept);
    }
    (rounded, normalised(sum))
}
