//! The units in which a problem's numbers are all of about one size.

use dualfit_matrix::vector;

use super::Qp;
use super::equilibration::Equilibration;
use super::reduce::gather;

/// A unit for each variable and each equality.
///
/// Newton's method does not depend on units, so the problem is never rescaled. These only shape
/// what does: the starting point, the regularisation and the norms.
#[derive(Clone)]
pub(super) struct Units {
    /// xⱼ is measured in multiples of `columns[j]`.
    pub columns: Vec<f64>,
    /// Equality i is multiplied by `rows[i]`.
    pub rows: Vec<f64>,
    /// The largest Pⱼⱼ in those units.
    pub curvature: f64,
}

impl Units {
    /// By geometric means if they can be trusted, since they owe nothing to the caller's units, and
    /// otherwise by robust means.
    pub fn of(qp: &Qp) -> Self {
        Self::new(qp, |trusted| !trusted)
    }

    /// By the means that [`of`](Self::of) passes over.
    pub fn second_choice(qp: &Qp) -> Self {
        Self::new(qp, |trusted| trusted)
    }

    fn new(qp: &Qp, takes_robust: impl Fn(bool) -> bool) -> Self {
        let mut scaling = Equilibration::new(qp);
        if takes_robust(scaling.scale_by_means()) {
            scaling.scale_by_robust_means();
        }
        scaling.scale_by_largest();
        let factors = |logarithms: &[f64]| Vec::from_iter(logarithms.iter().map(|l| l.exp()));
        let (columns, rows) = (factors(&scaling.columns), factors(&scaling.rows[..qp.b.len()]));
        let open = (0..qp.variables()).filter(|&j| !qp.is_fixed(j));
        let curvature =
            open.map(|j| qp.p.curvature(j) * columns[j] * columns[j]).fold(0.0, f64::max);
        Self { columns, rows, curvature }
    }

    /// The units of a problem that keeps some of the variables.
    pub fn select(&self, kept: &[usize]) -> Self {
        Self { columns: gather(&self.columns, kept), ..self.clone() }
    }

    /// The largest entry of a point.
    pub fn primal(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.columns).fold(0.0, |most, (x, unit)| most.max(x.abs() / unit))
    }

    /// The largest entry of a gradient.
    pub fn dual(&self, g: &[f64]) -> f64 {
        g.iter().zip(&self.columns).fold(0.0, |most, (g, unit)| most.max(g.abs() * unit))
    }

    /// The size of a point, as each of its entries sees it.
    pub fn primal_sizes(&self, x: &[f64]) -> Vec<f64> {
        sizes(x, self.columns.iter().copied())
    }

    /// The same for a gradient.
    pub fn dual_sizes(&self, g: &[f64]) -> Vec<f64> {
        sizes(g, self.columns.iter().map(|unit| unit.recip()))
    }

    /// The same for the residuals of the equalities.
    pub fn residual_sizes(&self, residuals: &[f64]) -> Vec<f64> {
        sizes(residuals, self.rows.iter().map(|unit| unit.recip()))
    }
}

/// The largest entry of v in these units or in the caller's, whichever makes less in each place.
/// What is negligible beside that is so in both.
fn sizes(v: &[f64], units: impl Iterator<Item = f64> + Clone) -> Vec<f64> {
    let ours = v.iter().zip(units.clone()).fold(0.0, |most, (v, unit)| (v.abs() / unit).max(most));
    let theirs = vector::norm_max(v);
    units.map(|unit| theirs.min(ours * unit)).collect()
}
