use dualfit_matrix::{Stopped, compensated};

use super::HessianOperator;
use super::driver::Driver;
use super::level::Level;
use crate::{Certificate, Control, ControlError, Fit, Kkt};

/// Minimise ½ xᵀHx + qᵀx subject to lower ≤ x ≤ upper, with the variables in groups that each
/// have a fixed sum.
///
/// An equality Σ aᵢxᵢ = b takes this form in the variables aᵢxᵢ. The bounds are finite, which
/// gives every feasible point a lower bound on the optimum: with g = Hx + q and a multiplier λ for
/// each group, f(x) − Σᵢ max (gᵢ + λ)(xᵢ − z) over z in the box. The solver stops on that gap.
///
/// ```
/// use dualfit_opt_core::{BoxQp, Control, matrix::Mat};
///
/// // The point of the simplex nearest to (1, 0.5, −1).
/// let problem = BoxQp::new(vec![-1.0, -0.5, 1.0], vec![0.0; 3], vec![1.0; 3]).sum(1.0);
/// let fit = problem.solve(&mut Mat::<f64>::identity(3, 3), &Control::default())?;
/// assert_eq!(fit.model.x, [0.75, 0.25, 0.0]);
/// # Ok::<(), dualfit_opt_core::BoxQpError>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct BoxQp {
    /// q.
    pub linear: Vec<f64>,
    /// The lower bounds.
    pub lower: Vec<f64>,
    /// The upper bounds.
    pub upper: Vec<f64>,
    /// The group of each variable, an index into `sums`. With no sums there is no equality.
    pub groups: Vec<u8>,
    /// What each group adds up to.
    pub sums: Vec<f64>,
    /// The size of the problem's numbers, as for [`Certificate::new`].
    pub scale: f64,
    /// Whether the caller knows H to be positive semidefinite. If not, the solver finds a
    /// stationary point and gives no dual bound.
    pub convex: bool,
}

/// A feasible point of a [`BoxQp`].
#[derive(Debug, Clone, PartialEq)]
pub struct BoxSolution {
    /// x.
    pub x: Vec<f64>,
    /// Hx.
    pub product: Vec<f64>,
    /// The best λ of each group; the middle one, where a whole interval is best.
    pub multipliers: Vec<f64>,
    /// Σ‖Δx‖₁ over the steps whose products were added up to Hx, which its rounding follows.
    pub travel: f64,
}

/// Why a [`BoxQp`] cannot be solved.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum BoxQpError {
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("{what} has length {found}, but there are {expected} variables")]
    Length { what: &'static str, expected: usize, found: usize },
    #[error("variable {0} needs finite numbers, lower ≤ upper, and a group that has a sum")]
    Variable(usize),
    #[error("no point within the bounds gives group {0} its sum")]
    Infeasible(usize),
    #[error("the objective overflows; scale the problem down")]
    Overflow,
    #[error(transparent)]
    Stopped(#[from] Stopped),
}

impl BoxQp {
    /// A convex problem with bounds alone.
    pub fn new(linear: Vec<f64>, lower: Vec<f64>, upper: Vec<f64>) -> Self {
        let groups = vec![0; linear.len()];
        Self { linear, lower, upper, groups, sums: Vec::new(), scale: 0.0, convex: true }
    }

    /// Adds the equality Σ xᵢ = `sum`.
    pub fn sum(self, sum: f64) -> Self {
        Self { sums: vec![sum], ..self }
    }

    /// Gives each group of variables its own sum.
    pub fn sums(self, groups: Vec<u8>, sums: Vec<f64>) -> Self {
        Self { groups, sums, ..self }
    }

    /// Solves from the feasible point nearest to hand.
    pub fn solve(
        &self,
        hessian: &mut dyn HessianOperator,
        control: &Control,
    ) -> Result<Fit<BoxSolution>, BoxQpError> {
        self.resume(&vec![0.0; self.linear.len()], hessian, control)
    }

    /// Solves from `start`, which is first made feasible.
    pub fn resume(
        &self,
        start: &[f64],
        hessian: &mut dyn HessianOperator,
        control: &Control,
    ) -> Result<Fit<BoxSolution>, BoxQpError> {
        self.run(start, None, hessian, control)
    }

    /// Solves from the solution of another problem with the same Hessian, whose product is reused.
    pub fn follow(
        &self,
        earlier: &BoxSolution,
        hessian: &mut dyn HessianOperator,
        control: &Control,
    ) -> Result<Fit<BoxSolution>, BoxQpError> {
        self.run(&earlier.x, Some(earlier), hessian, control)
    }

    fn run(
        &self,
        start: &[f64],
        known: Option<&BoxSolution>,
        hessian: &mut dyn HessianOperator,
        control: &Control,
    ) -> Result<Fit<BoxSolution>, BoxQpError> {
        if hessian.order() != self.linear.len() {
            let (expected, found) = (self.linear.len(), hessian.order());
            return Err(BoxQpError::Length { what: "the Hessian", expected, found });
        }
        let x = self.feasible(start)?;
        Driver::new(self, control.start()?).run(x, known, hessian)
    }

    /// A feasible point near `x`: clipped to the box, then moved until each sum is right.
    pub fn feasible(&self, x: &[f64]) -> Result<Vec<f64>, BoxQpError> {
        self.check(x)?;
        let mut x: Vec<_> =
            (0..x.len()).map(|i| x[i].clamp(self.lower[i], self.upper[i])).collect();
        for (group, &sum) in self.sums.iter().enumerate() {
            let members: Vec<_> =
                (0..x.len()).filter(|&i| usize::from(self.groups[i]) == group).collect();
            let size = members.iter().map(|&i| x[i].abs()).sum::<f64>() + sum.abs();
            let mut missing = -compensated::sum(members.iter().map(|&i| x[i]).chain([-sum]));
            // Variables between their bounds move first, and the others never for mere rounding.
            for (free, negligible) in [(true, 0.0), (false, 4.0 * f64::EPSILON * size)] {
                for &i in &members {
                    let inside = self.lower[i] < x[i] && x[i] < self.upper[i];
                    if inside == free && missing.abs() > negligible {
                        let moved = (x[i] + missing).clamp(self.lower[i], self.upper[i]);
                        missing -= moved - std::mem::replace(&mut x[i], moved);
                    }
                }
            }
            if missing.abs() > (x.len() + 4) as f64 * f64::EPSILON * size {
                return Err(BoxQpError::Infeasible(group));
            }
        }
        Ok(x)
    }

    /// ½ xᵀHx + qᵀx, given the product Hx.
    pub fn objective(&self, x: &[f64], product: &[f64]) -> f64 {
        0.5 * compensated::dot(x, product) + compensated::dot(x, &self.linear)
    }

    /// The multiplier of each group that makes the gap at a feasible x least, given the product Hx.
    pub fn best_multipliers(&self, x: &[f64], product: &[f64]) -> Vec<f64> {
        self.level(x.to_vec(), product.to_vec()).survey().multipliers
    }

    /// The number of groups that have both a sum and members, and their rows of ones and zeros.
    pub(super) fn equality_rows(&self) -> (usize, Vec<f64>) {
        let holds = |group: &usize| self.groups.iter().any(|&g| usize::from(g) == *group);
        let groups: Vec<_> = (0..self.sums.len()).filter(holds).collect();
        let row =
            |&group: &usize| self.groups.iter().map(move |&g| f64::from(usize::from(g) == group));
        (groups.len(), groups.iter().flat_map(row).collect())
    }

    pub(super) fn level(&self, x: Vec<f64>, product: Vec<f64>) -> Level {
        Level { problem: self.clone(), x, product }
    }

    /// The certificate of a point whose gap is `gap`.
    pub(super) fn certificate(&self, point: &BoxSolution, gap: f64) -> Certificate {
        let mut kkt = Kkt::default();
        let mut residuals = self.sums.clone();
        for (i, &x) in point.x.iter().enumerate() {
            let group = usize::from(self.groups[i]);
            residuals.get_mut(group).into_iter().for_each(|residual| *residual -= x);
            // The bounds' multipliers take up the whole reduced gradient, so stationarity and
            // their signs hold by construction and the error shows in complementarity.
            let reduced =
                point.product[i] + self.linear[i] + point.multipliers.get(group).unwrap_or(&0.0);
            let bound = if reduced > 0.0 { self.lower[i] } else { self.upper[i] };
            kkt.complementarity = kkt.complementarity.max(reduced * (x - bound));
        }
        kkt.primal_feasibility = dualfit_matrix::vector::norm_max(&residuals);
        let primal = self.objective(&point.x, &point.product);
        if self.convex {
            Certificate::new(primal, primal - gap, self.scale, kkt)
        } else {
            Certificate::without_dual(primal, kkt)
        }
    }

    fn check(&self, x: &[f64]) -> Result<(), BoxQpError> {
        let expected = self.linear.len();
        let lengths = [
            ("lower", self.lower.len()),
            ("upper", self.upper.len()),
            ("groups", self.groups.len()),
            ("the starting point", x.len()),
        ];
        if let Some(&(what, found)) = lengths.iter().find(|(_, found)| *found != expected) {
            return Err(BoxQpError::Length { what, expected, found });
        }
        if let Some(group) = self.sums.iter().position(|sum| !sum.is_finite()) {
            return Err(BoxQpError::Infeasible(group));
        }
        let valid = |i: usize| {
            [self.linear[i], self.upper[i] - self.lower[i], x[i]].iter().all(|v| v.is_finite())
                && self.lower[i] <= self.upper[i]
                && usize::from(self.groups[i]) < self.sums.len().max(1)
        };
        (0..expected).find(|&i| !valid(i)).map_or(Ok(()), |i| Err(BoxQpError::Variable(i)))
    }
}
