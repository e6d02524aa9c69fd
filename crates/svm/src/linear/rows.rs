//! The rows that count, as the solvers and the certificate see them.

use std::sync::OnceLock;

use dualfit_matrix::compensated::{self, Sum};
use dualfit_matrix::{Matrix, MatrixView, Row, RowMatrix, vector};

use super::{Plane, PlaneLoss, Problem};
use crate::Error;

/// Data with a greater share of nonzeros is faster as a dense matrix, and at most twice the size.
const DENSE: f64 = 1.0 / 3.0;
/// Data with a smaller share is faster as a sparse one.
const SPARSE: f64 = 1.0 / 8.0;
/// The rows from which that share is estimated.
const SAMPLE: usize = 64;
/// A residual that a solver has worked on is uncertain by this share of its terms.
const NOISE: f64 = 16.0 * f64::EPSILON;

/// The rows of x, stored as their density suggests.
pub(super) fn repack(x: MatrixView<'_>, memory: usize) -> RowMatrix<'_> {
    let x = x.by_rows();
    let sample = (0..x.nrows()).step_by(x.nrows() / SAMPLE + 1).map(|i| x.row(i).values());
    let nonzeros = sample.clone().flatten().filter(|&&value| value != 0.0).count();
    let density = nonzeros as f64 / (sample.len() * x.ncols()) as f64;
    match x.is_sparse() {
        true if density > DENSE && x.nrows() * x.ncols() <= memory / size_of::<f64>() => {
            x.to_dense()
        }
        false if density < SPARSE => x.to_sparse(),
        _ => x,
    }
}

/// A [`Problem`] without its absent rows, and with its far columns moved near the origin.
pub(super) struct Rows<'a> {
    pub x: RowMatrix<'a>,
    pub y: Vec<f64>,
    pub costs: Vec<f64>,
    /// The box of the multipliers.
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
    pub loss: PlaneLoss,
    /// ε.
    pub epsilon: f64,
    /// s.
    pub softness: f64,
    pub intercept: bool,
    pub budget: Option<f64>,
    pub feature_error: f64,
    /// The best intercept for w = 0.
    pub baseline: f64,
    sizes: OnceLock<Vec<f64>>,
    /// Where each row stands among the `given`.
    pub present: Vec<usize>,
    pub given: usize,
    /// The columns that were moved, and by how much.
    centre: Vec<(usize, f64)>,
}

/// A plane on the moved rows, with its residuals and its objective.
pub(super) struct Primal {
    pub w: Vec<f64>,
    pub b: f64,
    /// The intercept on the rows as given.
    pub intercept: f64,
    pub residuals: Vec<f64>,
    pub value: f64,
}

/// Feasible multipliers, with Σ βᵢxᵢ and the dual function there.
pub(super) struct Dual {
    pub beta: Vec<f64>,
    pub w: Vec<f64>,
    pub value: f64,
    /// How far from feasible the multipliers were as given.
    pub violation: f64,
}

impl<'a> Rows<'a> {
    pub fn new(problem: Problem<'a>) -> Result<Self, Error> {
        let Problem { x, loss, intercept, budget, feature_error, .. } = problem;
        let given = problem.y.len();
        let present: Vec<usize> = (0..given).filter(|&i| problem.costs[i] > 0.0).collect();
        let x = if present.len() < given { x.select_rows(&present) } else { x.view().by_rows() };
        let y: Vec<f64> = present.iter().map(|&i| problem.y[i]).collect();
        let cost = |&i: &usize| if loss == PlaneLoss::HardMargin { 1.0 } else { problem.costs[i] };
        let costs: Vec<f64> = present.iter().map(cost).collect();
        let one_sided =
            |y: f64, most: f64| if y.is_sign_positive() { (0.0, most) } else { (-most, 0.0) };
        let interval = |(&y, &cost): (&f64, &f64)| match loss {
            PlaneLoss::Hinge => one_sided(y, cost),
            PlaneLoss::SquaredHinge | PlaneLoss::HardMargin => one_sided(y, f64::INFINITY),
            PlaneLoss::Tube(_) => (-cost, cost),
        };
        let (lower, upper) = y.iter().zip(&costs).map(interval).unzip();
        let epsilon = if let PlaneLoss::Tube(epsilon) = loss { epsilon } else { 0.0 };
        let softness = if loss == PlaneLoss::SquaredHinge { 0.5 } else { 0.0 };
        if present.is_empty() || !costs.iter().sum::<f64>().is_finite() {
            return Err(Error::Overflow);
        }
        let centre = if intercept { far_columns(&x) } else { Vec::new() };
        let x = if centre.is_empty() { x } else { moved(&x, &centre)? };
        let mut rows = Self {
            x,
            y,
            costs,
            lower,
            upper,
            loss,
            epsilon,
            softness,
            intercept,
            budget,
            feature_error,
            baseline: 0.0,
            sizes: OnceLock::new(),
            present,
            given,
            centre,
        };
        rows.baseline = rows.best_constant();
        Ok(rows)
    }

    /// The values of the rows that are present.
    pub fn gather(&self, values: &[f64]) -> Vec<f64> {
        self.present.iter().map(|&i| values[i]).collect()
    }

    /// The intercept on the moved rows of a plane that has intercept b on the given ones.
    pub fn centred_intercept(&self, w: &[f64], b: f64) -> Sum {
        self.shift(w, b, 1.0)
    }

    /// The reverse, rounded.
    pub fn given_intercept(&self, w: &[f64], b: f64) -> f64 {
        self.shift(w, b, -1.0).value()
    }

    fn shift(&self, w: &[f64], b: f64, sign: f64) -> Sum {
        let mut sum = Sum { high: b, low: 0.0 };
        self.centre.iter().for_each(|&(j, centre)| sum.add_product(sign * centre, w[j]));
        sum
    }

    /// The largest value in each column, which its rounding follows.
    pub fn sizes(&self) -> &[f64] {
        self.sizes.get_or_init(|| {
            let mut sizes = column_sizes(&self.x);
            if self.feature_error > 0.0 {
                self.centre.iter().for_each(|&(j, offset)| sizes[j] += offset.abs());
            }
            sizes
        })
    }

    /// The most that Σⱼ |xᵢⱼwⱼ| can be.
    pub fn reach(&self, w: &[f64]) -> f64 {
        (0..w.len()).filter(|&j| w[j] != 0.0).map(|j| w[j].abs() * self.sizes()[j]).sum()
    }

    /// How near a solver can bring row i's residual to a kink, given a plane's [`reach`](Self::reach).
    #[inline(always)]
    pub fn noise(&self, i: usize, b: f64, intercept: f64, reach: f64) -> f64 {
        NOISE * (self.y[i].abs() + b.abs() + reach) + f64::EPSILON * intercept.abs()
    }

    /// The part of a residual that lies outside the tube.
    #[inline(always)]
    pub fn excess(&self, residual: f64) -> f64 {
        excess(residual, self.epsilon)
    }

    /// How far a classifier's row falls short of the margin.
    #[inline(always)]
    fn violation(&self, i: usize, residual: f64) -> f64 {
        if self.y[i].is_sign_positive() { residual } else { -residual }
    }

    /// Whether row i has no loss, with `room` to spare.
    #[inline(always)]
    pub fn is_clear(&self, i: usize, residual: f64, room: f64) -> bool {
        match self.loss {
            PlaneLoss::Tube(epsilon) => residual.abs() + room < epsilon,
            _ => self.violation(i, residual) + room < 0.0,
        }
    }

    /// ℓᵢ(r). A hard margin's is left to [`primal`](Self::primal).
    #[inline(always)]
    pub fn loss_at(&self, i: usize, residual: f64) -> f64 {
        let slack = self.violation(i, residual).max(0.0);
        match self.loss {
            PlaneLoss::Hinge => self.costs[i] * slack,
            PlaneLoss::SquaredHinge => self.costs[i] * slack * slack,
            PlaneLoss::HardMargin => 0.0,
            PlaneLoss::Tube(_) => self.costs[i] * self.excess(residual).abs(),
        }
    }

    /// βr − ε|β| − sβ²/(2Cᵢ), of which ℓᵢ(r) is the largest.
    #[inline(always)]
    pub fn gain(&self, i: usize, residual: f64, beta: f64) -> f64 {
        beta * (residual - self.softness / 2.0 * beta / self.costs[i]) - self.epsilon * beta.abs()
    }

    /// Row i's share of the duality gap, ℓᵢ(r) less the gain, in a form in which nothing cancels.
    /// For a hard margin, only what its multiplier accounts for.
    #[inline(always)]
    pub fn gap_at(&self, i: usize, residual: f64, beta: f64) -> f64 {
        let (cost, alpha, violation) = (self.costs[i], beta.abs(), self.violation(i, residual));
        let (short, clear) = (violation.max(0.0), (-violation).max(0.0));
        match self.loss {
            PlaneLoss::Hinge => (cost - alpha) * short + alpha * clear,
            PlaneLoss::SquaredHinge => (cost * short - alpha / 2.0).powi(2) / cost + alpha * clear,
            PlaneLoss::HardMargin => alpha * residual.abs(),
            PlaneLoss::Tube(epsilon) => {
                let (outside, inside) =
                    (self.excess(residual), residual.max(-epsilon).min(epsilon));
                (cost.copysign(outside) - beta) * outside + (epsilon * alpha - beta * inside)
            }
        }
    }

    /// The most by which a row falls short of yf = 1.
    fn shortfall(&self, residuals: &[f64]) -> f64 {
        self.y.iter().zip(residuals).fold(0.0, |most, (y, r)| (y * r).max(most))
    }

    /// y − Xw − b. The intercept goes first, since it cancels the targets' offset exactly.
    pub fn residuals(&self, b: f64, xw: &[f64]) -> Vec<f64> {
        self.y.iter().zip(xw).map(|(y, xw)| (y - b) - xw).collect()
    }

    /// The objective of a plane, from its intercept on the given rows and Xw. For a hard margin it
    /// is that of the plane scaled up until it is feasible, and infinite if none is.
    pub fn primal(&self, w: Vec<f64>, intercept: f64, xw: &[f64]) -> Primal {
        let mut rest = self.centred_intercept(&w, intercept);
        let b = rest.value();
        rest.add(-b);
        let mut residuals = self.residuals(b, xw);
        residuals.iter_mut().for_each(|residual| *residual -= rest.value());
        let penalty = vector::dot(&w, &w) / 2.0;
        let value = match self.loss {
            PlaneLoss::HardMargin => match 1.0 - self.shortfall(&residuals) {
                margin if margin > 0.0 => penalty / (margin * margin),
                _ => f64::INFINITY,
            },
            _ => {
                penalty
                    + compensated::sum(
                        residuals.iter().enumerate().map(|(i, &r)| self.loss_at(i, r)),
                    )
            }
        };
        Primal { w, b, intercept, residuals, value }
    }

    /// The dual function, at multipliers that are first shrunk until they are feasible.
    pub fn dual(&self, mut beta: Vec<f64>) -> Dual {
        let (mut violation, mut shrink) = (0.0_f64, 1.0_f64);
        for (i, beta) in beta.iter_mut().enumerate() {
            let inside = beta.clamp(self.lower[i], self.upper[i]);
            violation = violation.max((*beta - inside).abs());
            if inside == 0.0 { *beta = 0.0 } else { shrink = shrink.min(inside / *beta) }
        }
        beta.iter_mut().for_each(|beta| *beta *= shrink);
        if self.intercept {
            violation = violation.max(compensated::sum(beta.iter().copied()).abs());
            balance_all(&mut beta);
        }
        let w = self.x.view().transpose().mul_vec(&beta);
        // Σβ = 0, so the targets can be measured from the baseline, and a common offset cancels.
        let gains =
            beta.iter().enumerate().map(|(i, &beta)| self.gain(i, self.y[i] - self.baseline, beta));
        let value = compensated::sum(gains) - vector::dot(&w, &w) / 2.0;
        Dual { beta, w, value, violation }
    }

    /// The two points that a plane holds.
    pub fn points(&self, plane: &Plane) -> (Primal, Dual) {
        let w = plane.coefficients();
        let primal = self.primal(w.to_vec(), plane.intercept(), &self.x.view().mul_vec(w));
        (primal, self.dual(self.gather(plane.multipliers())))
    }
}

/// The part of a residual beyond ±ε.
#[inline(always)]
pub(super) fn excess(residual: f64, epsilon: f64) -> f64 {
    residual - residual.max(-epsilon).min(epsilon)
}

/// Brings Σβ as near to 0 as it can by shrinking the chosen multipliers of the heavier sign.
pub(super) fn balance(beta: &mut [f64], chosen: impl Fn(usize, f64) -> bool) {
    let excess = compensated::sum(beta.iter().copied());
    let shrinks = |i: usize, beta: f64| beta * excess.signum() > 0.0 && chosen(i, beta);
    let mass: f64 =
        beta.iter().enumerate().map(|(i, &b)| if shrinks(i, b) { b } else { 0.0 }).sum();
    let factor = (1.0 - excess / mass).max(0.0);
    beta.iter_mut().enumerate().filter(|(i, b)| shrinks(*i, **b)).for_each(|(_, b)| *b *= factor);
}

/// The same with all multipliers, unless Σβ is mere rounding, for which none should leave a bound.
pub(super) fn balance_all(beta: &mut [f64]) {
    let mass = vector::norm_one(beta);
    if compensated::sum(beta.iter().copied()).abs() > 2.0 * f64::EPSILON * mass {
        balance(beta, |_, _| true);
    }
}

/// max |xᵢⱼ| of each column.
pub(super) fn column_sizes(x: &RowMatrix<'_>) -> Vec<f64> {
    let mut sizes = vec![0.0; x.ncols()];
    let raise = |size: &mut f64, x: &f64| *size = if x.abs() > *size { x.abs() } else { *size };
    for row in x.rows() {
        match row {
            Row::Dense(values) => sizes.iter_mut().zip(values).for_each(|(size, x)| raise(size, x)),
            Row::Sparse(indices, values) => {
                indices.iter().zip(values).for_each(|(&j, x)| raise(&mut sizes[j as usize], x));
            }
        }
    }
    sizes
}

/// The columns whose values all lie within a factor 2 of the first, with that first value.
///
/// Only these lose digits to their offset. Subtracting it is exact (Sterbenz), and since they hold
/// no zeros it keeps a sparse matrix sparse.
fn far_columns(x: &RowMatrix<'_>) -> Vec<(usize, f64)> {
    let mut columns: Vec<(usize, f64)> = x.row(0).iter().collect();
    for row in x.rows() {
        let at = |j: usize| match row {
            Row::Dense(values) => values[j],
            Row::Sparse(indices, values) => {
                indices.binary_search(&(j as u32)).map_or(0.0, |k| values[k])
            }
        };
        columns.retain(|&(j, first)| (0.5..=2.0).contains(&(at(j) / first)));
        if columns.is_empty() {
            break;
        }
    }
    columns
}

fn moved(x: &RowMatrix<'_>, centre: &[(usize, f64)]) -> Result<Matrix, Error> {
    let mut offset = vec![0.0; x.ncols()];
    centre.iter().for_each(|&(j, value)| offset[j] = value);
    mapped(x, |j, value| value - offset[j])
}

/// The matrix of `map`(column, value) for each value that x stores.
pub(super) fn mapped(x: &RowMatrix<'_>, map: impl Fn(usize, f64) -> f64) -> Result<Matrix, Error> {
    let mut values = Vec::with_capacity(x.values().len());
    x.rows().for_each(|row| values.extend(row.iter().map(|(j, value)| map(j, value))));
    Ok(match x.view().storage() {
        dualfit_matrix::Storage::Csr(x) => {
            Matrix::csr(x.width, x.offsets.into(), x.indices.into(), values)?
        }
        _ => Matrix::dense(x.nrows(), x.ncols(), values)?,
    })
}
