//! Lagrangian duality for a convex [`Qp`].

use dualfit_matrix::compensated;

use super::reduce::scatter;
use super::{Hessian, Qp, QpError, QpOutcome, QpSolution, check_finite, check_length};
use crate::{Control, sparse};

/// The dual of a convex [`Qp`], as a problem of the same kind.
///
/// Dorn's dual maximises r − ½uᵀPu − bᵀy + lowerᵀz_lower − upperᵀz_upper subject to
/// Pu + q + Aᵀy − z_lower + z_upper = 0 and z ≥ 0, which needs no inverse of P.
///
/// ```
/// use dualfit_opt_core::{Hessian, Qp};
///
/// // Minimise ½x² subject to x ≥ 3.
/// let primal = Qp::new(Hessian::diagonal(vec![1.0]), vec![0.0]).bounds(vec![3.0], vec![f64::INFINITY]);
/// let dual = primal.dual()?;
/// let fit = dual.problem().solve()?.solved().expect("the primal has an optimum");
/// assert!((-fit.certificate.primal - 4.5).abs() < 1e-12);
/// assert!((dual.recover(&fit.model)?.x[0] - 3.0).abs() < 1e-12);
/// # Ok::<(), dualfit_opt_core::QpError>(())
/// ```
#[derive(Debug, Clone)]
pub struct DualQp {
    /// Its variables are u, then Vᵀu for a low-rank part VVᵀ of P, then y, z_lower and z_upper.
    problem: Qp,
    equalities: usize,
    /// The primal's variables that have a lower bound, and an upper one.
    bounded: [Vec<usize>; 2],
}

impl DualQp {
    /// The dual with its sign changed, so that it is minimised. Its optimal value is minus the
    /// primal's, and it is unbounded only if the primal is infeasible.
    pub fn problem(&self) -> &Qp {
        &self.problem
    }

    /// The primal's solution, from the dual's. The variables of each are the other's multipliers.
    pub fn recover(&self, solution: &QpSolution) -> Result<QpSolution, QpError> {
        let (n, [below, above]) = (self.problem.b.len(), &self.bounded);
        check_length("dual variables", self.problem.variables(), solution.x.len())?;
        check_length("dual multipliers", n, solution.equality_multipliers.len())?;
        let (rest, z) = solution.x.split_at(solution.x.len() - below.len() - above.len());
        Ok(QpSolution {
            x: solution.equality_multipliers.iter().map(|multiplier| -multiplier).collect(),
            equality_multipliers: rest[rest.len() - self.equalities..].to_vec(),
            lower_multipliers: scatter(vec![0.0; n], below, &z[..below.len()]),
            upper_multipliers: scatter(vec![0.0; n], above, &z[below.len()..]),
        })
    }
}

impl Qp {
    /// f(x) = ½xᵀPx + qᵀx + r.
    pub fn objective(&self, x: &[f64]) -> Result<f64, QpError> {
        self.check()?;
        check_length("values in x", self.variables(), x.len())?;
        check_finite("x", x)?;
        Ok(self.value(x, &self.p.terms(x)).value())
    }

    /// L(x, y) = f(x) + yᵀ(Ax − b). The bounds get no multipliers: they are the set on which the
    /// [`dual_function`](Self::dual_function) minimises it.
    pub fn lagrangian(&self, x: &[f64], y: &[f64]) -> Result<f64, QpError> {
        self.relax(y)?.objective(x)
    }

    /// The infimum of L(x, y) within the bounds, to the gap of `control` and from below. It may be
    /// −∞, and no feasible point has a smaller objective: the difference is their duality gap.
    pub fn dual_function(&self, y: &[f64], control: &Control) -> Result<f64, QpError> {
        match self.relax(y)?.solve_with(control)? {
            QpOutcome::Solved(fit) => Ok(fit.certificate.dual.unwrap_or(f64::NEG_INFINITY)),
            QpOutcome::NotConvex { .. } => Err(QpError::NotConvex),
            _ => Ok(f64::NEG_INFINITY),
        }
    }

    /// The problem of minimising L(x, y) within the bounds.
    fn relax(&self, y: &[f64]) -> Result<Self, QpError> {
        self.check()?;
        check_length("multipliers", self.b.len(), y.len())?;
        check_finite("the multipliers", y)?;
        let pull = self.a.view().transpose().mul_vec(y);
        let q = self.q.iter().zip(pull).map(|(q, pull)| q + pull).collect();
        let (r, a) = (self.r - compensated::dot(y, &self.b), sparse::zeros(0, self.variables()));
        Ok(Self { q, r, a, b: Vec::new(), ..self.clone() })
    }

    /// Builds the dual problem.
    pub fn dual(&self) -> Result<DualQp, QpError> {
        self.prepare()?;
        let (n, k, m) = (self.variables(), self.p.factor.ncols(), self.b.len());
        let finite = |bounds: &[f64]| Vec::from_iter((0..n).filter(|&j| bounds[j].is_finite()));
        let (below, above) = (finite(&self.lower), finite(&self.upper));
        let (first_z, size) = (n + k + m, n + k + m + below.len() + above.len());

        let (explicit, transposed) =
            (self.p.without_factor()?, self.a.view().transpose().by_rows());
        let stationarity = |j: usize| {
            let lower = below.binary_search(&j).map(|at| (first_z + at, -1.0));
            let upper = above.binary_search(&j).map(|at| (first_z + below.len() + at, 1.0));
            let pulls = sparse::shifted(self.p.factor.row(j), n)
                .chain(sparse::shifted(transposed.row(j), n + k));
            explicit.row(j).iter().chain(pulls).chain(lower).chain(upper)
        };
        let padded =
            (0..size).map(|j| (j < n).then(|| explicit.row(j).iter()).into_iter().flatten());
        let ones = (0..size).map(|j| f64::from((n..n + k).contains(&j))).collect();
        let mut q = [&vec![0.0; n + k], &self.b[..]].concat();
        q.extend(below.iter().map(|&j| -self.lower[j]).chain(above.iter().map(|&j| self.upper[j])));
        let least = (0..size).map(|j| if j < first_z { f64::NEG_INFINITY } else { 0.0 }).collect();
        let problem =
            Self::new(Hessian::full(sparse::assemble(size, padded)?).with_diagonal(ones), q)
                .constant(-self.r)
                .equalities(
                    sparse::assemble(size, (0..n).map(stationarity))?,
                    self.q.iter().map(|q| -q).collect(),
                )
                .bounds(least, vec![f64::INFINITY; size]);
        Ok(DualQp { problem, equalities: m, bounded: [below, above] })
    }
}
