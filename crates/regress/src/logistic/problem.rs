//! The objective l1‖w‖₁ + l2‖w‖²/2 + Σ cᵢ log-loss on given data.
//!
//! Two classes are a softmax whose first score is held at 0, so that one set of formulas serves:
//! there is a probability per class, and a score per *output*, the classes whose score is free.

use std::ops::Range;
use std::sync::OnceLock;

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{Matrix, MatrixView, Monitor, Row, RowMatrix, vector};
use dualfit_opt_core::descent::{Point, softmax};

use super::Logistic;
use super::design::{Design, add};
use crate::Error;
use crate::data::{ARITHMETIC_NOISE, STORAGE_NOISE};
use crate::features::Features;

/// Rows with a positive weight, their classes, and the weights of the objective's terms.
pub(super) struct Problem<'a> {
    pub x: RowMatrix<'a>,
    /// Which of the caller's columns those of `x` are.
    pub features: Features,
    /// Columns from which a constant was taken, and that constant.
    shifts: Vec<(usize, f64)>,
    pub y: Vec<usize>,
    pub weights: Vec<f64>,
    pub classes: usize,
    pub intercept: bool,
    pub c: f64,
    pub l1: f64,
    pub l2: f64,
    /// The limits of work that is longer than a pass over the data.
    pub monitor: Monitor,
    lengths: OnceLock<Vec<f64>>,
}

/// The smooth part of the objective, which is all but the L1 term, at one point.
pub(super) struct Smooth {
    pub value: f64,
    pub gradient: Vec<f64>,
    /// One per class, row after row.
    pub probabilities: Vec<f64>,
}

impl<'a> Problem<'a> {
    /// Takes checked settings and targets.
    pub fn new(
        settings: &Logistic,
        features: Features,
        x: MatrixView<'a>,
        mut y: Vec<usize>,
        weights: Option<&[f64]>,
        classes: usize,
        monitor: Monitor,
    ) -> Result<Self, Error> {
        let (mut x, mut weights) =
            (features.select(x)?, weights.map_or(vec![1.0; y.len()], Vec::from));
        if weights.contains(&0.0) {
            let kept: Vec<usize> = (0..y.len()).filter(|&i| weights[i] > 0.0).collect();
            (x, y) = (x.select_rows(&kept), kept.iter().map(|&i| y[i]).collect());
            weights.retain(|&weight| weight > 0.0);
        }
        let shifts = if settings.intercept { offsets(&x) } else { Vec::new() };
        let x = repack(subtract(x, &shifts)?, classes, monitor.memory());
        let (c, l1, l2) = settings.weights();
        let (intercept, lengths) = (settings.intercept, OnceLock::new());
        Ok(Self {
            x,
            features,
            shifts,
            y,
            weights,
            classes,
            intercept,
            c,
            l1,
            l2,
            monitor,
            lengths,
        })
    }

    pub fn design(&self) -> Design<'_> {
        Design { x: &self.x, outputs: self.outputs() }
    }

    pub fn outputs(&self) -> usize {
        if self.classes == 2 { 1 } else { self.classes }
    }

    /// The class of the first output.
    pub fn first(&self) -> usize {
        self.classes - self.outputs()
    }

    /// The number of coefficients, which is where the intercepts begin in θ.
    pub fn coefficients(&self) -> usize {
        self.x.ncols() * self.outputs()
    }

    /// The positions in θ that a fit may change, output after output.
    pub fn free(&self) -> impl Iterator<Item = usize> + use<> {
        let (k, features) = (self.outputs(), self.x.ncols() + usize::from(self.intercept));
        (0..k).flat_map(move |output| (0..features).map(move |j| j * k + output))
    }

    /// The weights of the L1 and L2 terms on one variable.
    pub fn penalty_on(&self, e: usize) -> (f64, f64) {
        if e < self.coefficients() { (self.l1, self.l2) } else { (0.0, 0.0) }
    }

    /// The free variables in which the objective is smooth at θ.
    pub fn support(&self, theta: &[f64]) -> Vec<usize> {
        self.free().filter(|&e| theta[e] != 0.0 || self.penalty_on(e).0 == 0.0).collect()
    }

    /// cᵢ.
    #[inline]
    pub fn cost(&self, i: usize) -> f64 {
        self.c * self.weights[i]
    }

    /// l1‖w‖₁.
    pub fn l1_term(&self, theta: &[f64]) -> f64 {
        let terms = theta[..self.coefficients()].iter().map(|w| self.l1 * w.abs());
        if self.l1 == 0.0 { 0.0 } else { compensated::sum(terms) }
    }

    /// l2‖w‖²/2.
    pub fn l2_term(&self, theta: &[f64]) -> f64 {
        let w = &theta[..self.coefficients()];
        if self.l2 == 0.0 { 0.0 } else { 0.5 * self.l2 * compensated::dot(w, w) }
    }

    pub fn penalty(&self, theta: &[f64]) -> f64 {
        self.l1_term(theta) + self.l2_term(theta)
    }

    /// The weighted norm of each column of [X 1].
    pub fn lengths(&self) -> &[f64] {
        let part = |rows: Range<usize>| {
            let mut squares = vec![0.0; self.x.ncols()];
            for (row, s) in rows.map(|i| (self.x.row(i), self.weights[i])) {
                match row {
                    Row::Dense(x) => squares.iter_mut().zip(x).for_each(|(to, x)| *to += s * x * x),
                    Row::Sparse(..) => row.iter().for_each(|(j, x)| squares[j] += s * x * x),
                }
            }
            squares
        };
        // Parallel work must not hold the lock: its thread may take up a job that waits for it.
        self.lengths.get().unwrap_or_else(|| {
            let squares = Design { outputs: 1, ..self.design() }.sum_parts(part, add);
            let lengths = squares.into_iter().chain([self.weights.iter().sum()]).map(f64::sqrt);
            self.lengths.get_or_init(|| lengths.collect())
        })
    }

    /// The share of column j that rounding alone could have changed, as least squares reckons it.
    pub fn noise(&self, j: usize) -> f64 {
        let place = self.shifts.binary_search_by_key(&j, |&(column, _)| column);
        let (shift, lengths) = (place.map_or(0.0, |place| self.shifts[place].1), self.lengths());
        let offset = shift.abs() * lengths[self.x.ncols()] / lengths[j];
        ARITHMETIC_NOISE + if offset.is_finite() { STORAGE_NOISE * offset } else { 0.0 }
    }

    /// For each output, the norm of r that goes with [`lengths`](Self::lengths): √Σ rᵢₖ²/sᵢ.
    pub fn norms(&self, r: &[f64]) -> Vec<f64> {
        let mut squares = vec![0.0; self.outputs()];
        for (r, s) in r.chunks(self.outputs()).zip(&self.weights) {
            squares.iter_mut().zip(r).for_each(|(sum, r)| *sum += r * (r / s));
        }
        squares.into_iter().map(f64::sqrt).collect()
    }

    /// The [`norms`](Self::norms) of the [`residuals`](Self::residuals).
    pub fn residual_norms(&self, probabilities: &[f64]) -> Vec<f64> {
        let mut r = vec![0.0; self.y.len() * self.outputs()];
        let rows = probabilities.chunks(self.classes).zip(r.chunks_mut(self.outputs()));
        rows.enumerate().for_each(|(i, (p, r))| self.residuals(i, p, r));
        self.norms(&r)
    }

    pub fn smooth(&self, theta: &[f64]) -> Smooth {
        let (design, first) = (self.design(), self.first());
        let part = |rows: Range<usize>| {
            let (start, mut loss) = (rows.start, Sum::default());
            let mut probabilities = vec![0.0; rows.len() * self.classes];
            let gradient = design.there_and_back(rows, theta, |i, z| {
                let p = &mut probabilities[(i - start) * self.classes..][..self.classes];
                p[first..].copy_from_slice(z);
                loss.add(self.cost(i) * softmax(p, self.y[i]));
                self.residuals(i, p, z);
            });
            Smooth { value: loss.value(), gradient, probabilities }
        };
        let mut at = design.sum_parts(part, |a, b| Smooth {
            value: a.value + b.value,
            gradient: add(a.gradient, b.gradient),
            probabilities: [a.probabilities, b.probabilities].concat(),
        });
        let w = &theta[..self.coefficients()];
        let (slopes, intercepts) = at.gradient.split_at_mut(w.len());
        if self.l2 > 0.0 {
            at.value += 0.5 * self.l2 * vector::dot(w, w);
            vector::axpy(self.l2, w, slopes);
        }
        if !self.intercept {
            intercepts.fill(0.0);
        }
        at
    }

    pub fn objective(&self, theta: &[f64]) -> f64 {
        self.smooth(theta).value + self.l1_term(theta)
    }

    /// The smooth part at θ, and the probabilities there.
    pub fn point(&self, theta: Vec<f64>) -> (Point, Vec<f64>) {
        let Smooth { value, gradient, probabilities } = self.smooth(&theta);
        (Point { x: theta, value, gradient }, probabilities)
    }

    /// A line search on the smooth part: the next point, and the probabilities there.
    pub fn search(&self, from: &Point, direction: &[f64]) -> Option<(Point, Vec<f64>)> {
        let mut probabilities = Vec::new();
        let mut objective = |theta: &[f64], gradient: &mut [f64]| {
            let at = self.smooth(theta);
            gradient.copy_from_slice(&at.gradient);
            probabilities = at.probabilities;
            at.value
        };
        // Where nearly all probabilities are saturated, a Newton step is too long for any search.
        let next = from.search(&mut objective, direction).or_else(|| {
            let length = vector::norm_max(&self.design().scores(direction));
            let shorter: Vec<f64> = direction.iter().map(|step| step / length).collect();
            (length > 1.0).then(|| from.search(&mut objective, &shorter))?
        });
        Some((next?, probabilities))
    }

    /// Writes cᵢ(pᵢ − yᵢ) for each output, where yᵢ is 1 at the row's class and otherwise 0.
    #[inline]
    pub fn residuals(&self, i: usize, p: &[f64], r: &mut [f64]) {
        for (r, k) in r.iter_mut().zip(self.first()..) {
            *r = self.cost(i) * if k == self.y[i] { -complement(p, k) } else { p[k] };
        }
    }

    /// cᵢ pᵢₖ(1 − pᵢₖ) for each row and output: the loss's second derivatives in the scores.
    pub fn curvatures(&self, probabilities: &[f64]) -> Vec<f64> {
        let mut all = Vec::with_capacity(self.y.len() * self.outputs());
        for (i, p) in probabilities.chunks(self.classes).enumerate() {
            all.extend((self.first()..p.len()).map(|k| self.cost(i) * p[k] * complement(p, k)));
        }
        all
    }

    /// The change in each ln pᵢₖ along a direction, to first order.
    pub fn log_changes(&self, probabilities: &[f64], direction: &[f64]) -> Vec<f64> {
        let (scores, mut changes) = (self.design().scores(direction), probabilities.to_vec());
        let rows = probabilities.chunks(self.classes).zip(scores.chunks(self.outputs()));
        for (u, (p, z)) in changes.chunks_mut(self.classes).zip(rows) {
            u[0] = 0.0;
            u[self.first()..].copy_from_slice(z);
            // Measured from the likeliest class, that class's own small change keeps its digits.
            let origin = u[vector::argmax(p)];
            let mean: f64 = p.iter().zip(&*u).map(|(p, u)| p * (u - origin)).sum();
            u.iter_mut().for_each(|u| *u = (*u - origin) - mean);
        }
        changes
    }

    /// The change in cᵢpᵢₖ for each row and output, given those in ln pᵢₖ.
    pub fn moves(&self, probabilities: &[f64], log_changes: &[f64]) -> Vec<f64> {
        let mut all = Vec::with_capacity(self.y.len() * self.outputs());
        let rows = probabilities.chunks(self.classes).zip(log_changes.chunks(self.classes));
        for (i, (p, u)) in rows.enumerate() {
            all.extend((self.first()..p.len()).map(|k| self.cost(i) * p[k] * u[k]));
        }
        all
    }

    /// The best point with no coefficients, whose intercepts give the classes their frequencies.
    pub fn null_model(&self) -> Vec<f64> {
        let mut theta = vec![0.0; self.coefficients()];
        theta.extend(&self.null_scores().0[self.first()..]);
        self.balance(&mut theta);
        theta
    }

    /// The probabilities that the null model gives every row, and its objective.
    pub fn null_loss(&self) -> (Vec<f64>, f64) {
        let (mut scores, mass) = self.null_scores();
        let loss = |k: usize| self.c * mass[k] * softmax(&mut scores.clone(), k);
        let objective = (0..self.classes).map(loss).sum();
        softmax(&mut scores, 0);
        (scores, objective)
    }

    /// Each class's score under the null model, and its weight.
    fn null_scores(&self) -> (Vec<f64>, Vec<f64>) {
        let mut mass = vec![0.0_f64; self.classes];
        self.y.iter().zip(&self.weights).for_each(|(&y, weight)| mass[y] += weight);
        let score = |k: usize| if self.intercept { mass[k].ln() - mass[0].ln() } else { 0.0 };
        ((0..self.classes).map(score).collect(), mass)
    }

    /// θ for a model's rows of `coefficients` on all the caller's columns, and its intercepts.
    pub fn theta(&self, coefficients: &Matrix, intercepts: &[f64]) -> Vec<f64> {
        let rows: Vec<_> = coefficients.rows().map(|w| self.features.gather(w.values())).collect();
        let by_feature = (0..self.x.ncols()).flat_map(|j| rows.iter().map(move |w| w[j]));
        by_feature.chain(intercepts.iter().copied()).collect()
    }

    /// The inverse of [`theta`](Self::theta).
    pub fn split(&self, theta: &[f64]) -> Result<(Matrix, Vec<f64>), Error> {
        let ((w, b), k) = (theta.split_at(self.coefficients()), self.outputs());
        let row =
            |output| self.features.scatter(w.iter().skip(output).step_by(k).copied().collect());
        let mut values = row(0)?;
        values.reserve_exact((k - 1) * values.len());
        for output in 1..k {
            values.extend(row(output)?);
        }
        Ok((Matrix::dense(k, self.features.width, values)?, b.to_vec()))
    }

    /// Makes each feature's values sum to zero over the classes. That changes no probability, and
    /// can only lower an L2 term. Coefficients under an L1 term are left alone.
    pub fn balance(&self, theta: &mut [f64]) {
        let (k, start) = (self.outputs(), if self.l1 > 0.0 { self.coefficients() } else { 0 });
        if k > 1 {
            for values in theta[start..].chunks_mut(k) {
                let mean = values.iter().sum::<f64>() / k as f64;
                values.iter_mut().for_each(|value| *value -= mean);
            }
        }
    }

    /// The same function in terms of the shifted columns, from the columns as given.
    pub fn to_shifted(&self, theta: &[f64]) -> Vec<f64> {
        self.move_intercepts(theta, 1.0)
    }

    /// The inverse of [`to_shifted`](Self::to_shifted).
    pub fn to_given(&self, theta: &[f64]) -> Vec<f64> {
        self.move_intercepts(theta, -1.0)
    }

    fn move_intercepts(&self, theta: &[f64], sign: f64) -> Vec<f64> {
        let mut moved = theta.to_vec();
        for (output, b) in moved[self.coefficients()..].iter_mut().enumerate() {
            let mut sum = Sum { high: *b, low: 0.0 };
            for &(j, shift) in &self.shifts {
                sum.add_product(sign * shift, theta[j * self.outputs() + output]);
            }
            *b = sum.value();
        }
        moved
    }
}

/// 1 − pₖ, without cancellation.
#[inline]
pub(super) fn complement(p: &[f64], k: usize) -> f64 {
    if p[k] < 0.5 { 1.0 - p[k] } else { p[..k].iter().chain(&p[k + 1..]).sum() }
}

/// The columns that stay near their first value, as timestamps do, with that value. Their spread
/// would be lost beside the intercept. Subtracting the value is exact, and fills in no zeros.
fn offsets(x: &RowMatrix<'_>) -> Vec<(usize, f64)> {
    /// A column that varies by more than this share of its value costs two digits at most.
    const NEAR: f64 = 1.0 / 16.0;
    let mut near: Vec<(usize, f64)> = x.row(0).iter().filter(|&(_, value)| value != 0.0).collect();
    for row in x.rows() {
        if near.is_empty() {
            break;
        }
        let mut entries = row.iter().peekable();
        near.retain(|&(j, first)| {
            while entries.next_if(|&(column, _)| column < j).is_some() {}
            entries
                .peek()
                .is_some_and(|&(at, x)| at == j && (x - first).abs() <= NEAR * first.abs())
        });
    }
    near
}

fn subtract<'a>(x: RowMatrix<'a>, shifts: &[(usize, f64)]) -> Result<RowMatrix<'a>, Error> {
    if shifts.is_empty() {
        return Ok(x);
    }
    let mut shift = vec![0.0; x.ncols()];
    shifts.iter().for_each(|&(j, value)| shift[j] = value);
    let mut values = Vec::with_capacity(x.values().len());
    x.rows().for_each(|row| values.extend(row.iter().map(|(j, value)| value - shift[j])));
    Ok(match x.view().storage() {
        dualfit_matrix::Storage::Csr(rows) => {
            Matrix::csr(x.ncols(), rows.offsets.into(), rows.indices.into(), values)?
        }
        _ => Matrix::dense(x.nrows(), x.ncols(), values)?,
    })
}

/// Stores the matrix in the way that makes passes over it fastest.
fn repack(x: RowMatrix<'_>, classes: usize, memory: usize) -> RowMatrix<'_> {
    /// Rows enough to tell the density.
    const SAMPLE: usize = 64;
    /// Below this density sparse rows are so much faster that they repay their copy.
    const SPARSE: f64 = 0.03;
    /// Above this density a matrix product for several outputs repays a dense copy.
    const DENSE: f64 = 0.2;
    let sample = x.rows().step_by(x.nrows().div_ceil(SAMPLE));
    let cells = sample.len() * x.ncols();
    let filled: usize = sample.map(|row| row.values().iter().filter(|&&x| x != 0.0).count()).sum();
    let density = filled as f64 / cells as f64;
    let fits = x.nrows().saturating_mul(x.ncols()) <= memory / size_of::<f64>();
    match x.is_sparse() {
        false if density < SPARSE => x.to_sparse(),
        true if density > DENSE && classes > 2 && fits => x.to_dense(),
        _ => x,
    }
}
