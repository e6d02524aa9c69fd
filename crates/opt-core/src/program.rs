//! The Lagrangian and the Karush-Kuhn-Tucker conditions of any smooth problem.

use dualfit_matrix::{Mat, Monitor, vector};

use crate::descent::Differentiable;
use crate::qp::{check_finite, check_length};
use crate::row_space::RowSpace;
use crate::{Hessian, Kkt, Qp, QpError, sparse};

/// Minimise f(x) subject to hᵢ(x) = 0 and gⱼ(x) ≤ 0, for differentiable f, hᵢ and gⱼ.
///
/// It checks points that were found elsewhere; it does not solve.
///
/// ```
/// use dualfit_opt_core::Program;
///
/// // Minimise x + y on the disc x² + y² ≤ 2.
/// let sum = |x: &[f64], gradient: &mut [f64]| {
///     gradient.fill(1.0);
///     x[0] + x[1]
/// };
/// let disc = |x: &[f64], gradient: &mut [f64]| {
///     gradient.copy_from_slice(&[2.0 * x[0], 2.0 * x[1]]);
///     x[0] * x[0] + x[1] * x[1] - 2.0
/// };
/// let report = Program::new(&sum).inequality(&disc).check(&[-1.0, -1.0])?;
/// assert_eq!(report.active, [0]);
/// assert!(report.regular && report.residuals.stationarity < 1e-12);
/// assert!((report.multipliers.inequalities[0] - 0.5).abs() < 1e-12);
/// # Ok::<(), dualfit_opt_core::QpError>(())
/// ```
#[derive(Clone)]
pub struct Program<'a> {
    objective: &'a dyn Differentiable,
    equalities: Vec<&'a dyn Differentiable>,
    inequalities: Vec<&'a dyn Differentiable>,
    tolerance: f64,
}

/// The multipliers of L(x) = f(x) + Σ ωᵢhᵢ(x) + Σ αⱼgⱼ(x).
#[derive(Debug, Clone, PartialEq, Default)]
pub struct Multipliers {
    /// ω.
    pub equalities: Vec<f64>,
    /// α.
    pub inequalities: Vec<f64>,
}

/// What [`Program::check`] finds at a point.
#[derive(Debug, Clone, PartialEq)]
pub struct KktReport {
    /// Those that make ‖∇L‖ least, with α ≥ 0, and α = 0 off the active set.
    pub multipliers: Multipliers,
    /// The residuals with those multipliers.
    pub residuals: Kkt,
    /// The inequalities that are active or violated.
    pub active: Vec<usize>,
    /// Whether the gradients of the equalities and of the active inequalities are independent.
    /// Only then must a minimiser have multipliers, and they are unique.
    pub regular: bool,
}

impl<'a> Program<'a> {
    /// The objective f, with no constraints yet.
    pub fn new(objective: &'a dyn Differentiable) -> Self {
        Self { objective, equalities: Vec::new(), inequalities: Vec::new(), tolerance: 1e-8 }
    }

    /// Adds h(x) = 0.
    pub fn equality(mut self, h: &'a dyn Differentiable) -> Self {
        self.equalities.push(h);
        self
    }

    /// Adds g(x) ≤ 0.
    pub fn inequality(mut self, g: &'a dyn Differentiable) -> Self {
        self.inequalities.push(g);
        self
    }

    /// An inequality is active if its boundary is within this share of max(1, ‖x‖) of the point,
    /// to first order, so the units of g do not matter. The default is 1e-8.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// L as a function of x. Its infimum, which [`Descent`](crate::descent::Descent) finds for a
    /// convex problem, is the dual function at these multipliers.
    pub fn lagrangian(
        &self,
        multipliers: &Multipliers,
    ) -> Result<impl Differentiable + use<'a>, QpError> {
        let Multipliers { equalities, inequalities } = multipliers;
        check_length("equality multipliers", self.equalities.len(), equalities.len())?;
        check_length("inequality multipliers", self.inequalities.len(), inequalities.len())?;
        let weights = [&equalities[..], inequalities].concat();
        check_finite("the multipliers", &weights)?;
        let (objective, constraints) =
            (self.objective, [&self.equalities[..], &self.inequalities].concat());
        Ok(move |x: &[f64], gradient: &mut [f64]| {
            gradient.fill(0.0);
            let (mut value, mut part) = (objective.evaluate(x, gradient), vec![0.0; x.len()]);
            for (constraint, &weight) in constraints.iter().zip(&weights) {
                part.fill(0.0);
                value += weight * constraint.evaluate(x, &mut part);
                vector::axpy(weight, &part, gradient);
            }
            value
        })
    }

    /// The four residuals of a point and its multipliers, each in the problem's own units.
    pub fn residuals(&self, x: &[f64], multipliers: &Multipliers) -> Result<Kkt, QpError> {
        let gradient = self.lagrangian(multipliers)?.gradient(x);
        let values = |functions: &[&dyn Differentiable]| {
            Vec::from_iter(functions.iter().map(|f| f.value(x)))
        };
        let (h, g, alpha) =
            (values(&self.equalities), values(&self.inequalities), &multipliers.inequalities);
        check_finite("the Lagrangian's gradient", &gradient)?;
        check_finite("the equalities", &h)?;
        check_finite("the inequalities", &g)?;
        Ok(Kkt {
            stationarity: vector::norm_max(&gradient),
            primal_feasibility: g.iter().fold(vector::norm_max(&h), |most, g| g.max(most)),
            dual_feasibility: alpha.iter().fold(0.0, |most, alpha| (-alpha).max(most)),
            complementarity: alpha.iter().zip(&g).fold(0.0, |most, (a, g)| (a * g).abs().max(most)),
        })
    }

    /// Checks a bare point, estimating its multipliers.
    pub fn check(&self, x: &[f64]) -> Result<KktReport, QpError> {
        check_finite("x", x)?;
        let reach = self.tolerance * vector::norm(x).max(1.0);
        let is_active =
            |g: &dyn Differentiable| g.value(x) >= -reach * vector::norm(&g.gradient(x));
        let active: Vec<usize> =
            (0..self.inequalities.len()).filter(|&j| is_active(self.inequalities[j])).collect();
        let binding = self.equalities.iter().chain(active.iter().map(|&j| &self.inequalities[j]));
        let normals: Vec<Vec<f64>> = binding.map(|constraint| constraint.gradient(x)).collect();
        let slope = self.objective.gradient(x);
        check_finite("the objective's gradient", &slope)?;
        normals.iter().try_for_each(|normal| check_finite("a constraint's gradient", normal))?;

        let m = self.equalities.len();
        let gradients = Mat::from_fn(x.len(), normals.len(), |i, k| normals[k][i]);
        let span = RowSpace::new(gradients, &Monitor::default())?;
        let mut found = span.multipliers(&slope);
        if found[m..].iter().any(|&alpha| alpha < 0.0) {
            found = signed_multipliers(&slope, &normals, m)?;
        }
        let mut inequalities = vec![0.0; self.inequalities.len()];
        active.iter().zip(found.split_off(m)).for_each(|(&j, alpha)| inequalities[j] = alpha);
        let multipliers = Multipliers { equalities: found, inequalities };
        let (residuals, regular) =
            (self.residuals(x, &multipliers)?, span.basis.ncols() == normals.len());
        Ok(KktReport { multipliers, residuals, active, regular })
    }
}

/// The λ that makes e = slope + Σ λₖ normalₖ shortest, with λₖ ≥ 0 from `first_signed` on.
fn signed_multipliers(
    slope: &[f64],
    normals: &[Vec<f64>],
    first_signed: usize,
) -> Result<Vec<f64>, QpError> {
    let (n, k) = (slope.len(), normals.len());
    let row =
        |i: usize| normals.iter().map(move |normal| -normal[i]).enumerate().chain([(k + i, 1.0)]);
    let least = |j: usize| if (first_signed..k).contains(&j) { 0.0 } else { f64::NEG_INFINITY };
    let shortest = Qp::new(
        Hessian::diagonal((0..k + n).map(|j| f64::from(j >= k)).collect()),
        vec![0.0; k + n],
    )
    .equalities(sparse::assemble(k + n, (0..n).map(row))?, slope.to_vec())
    .bounds((0..k + n).map(least).collect(), vec![f64::INFINITY; k + n]);
    Ok(shortest.solve()?.solved().ok_or(QpError::Overflow)?.model.x[..k].to_vec())
}
