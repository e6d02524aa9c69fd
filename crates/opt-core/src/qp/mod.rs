//! The general convex quadratic program.
//!
//! [`solve`] drives the rest. [`reduce`] makes the problem open and convex, and [`path`] takes the
//! steps of [`interior`], with the linear algebra of [`newton`] in the [`units`] of the problem.
//! [`active_set`] makes the answer exact, [`certify`] proves it, and [`witness`] and [`auxiliary`]
//! explain a failure.

mod active_set;
mod auxiliary;
mod candidate;
mod certify;
mod duality;
mod equilibration;
mod error;
mod hessian;
mod interior;
mod newton;
mod path;
mod reduce;
mod solution;
mod solve;
mod terms;
mod units;
mod witness;

use dualfit_matrix::Matrix;

pub use duality::DualQp;
pub use error::QpError;
pub(crate) use error::{check_finite, check_length, check_memory};
pub use hessian::Hessian;
pub use solution::{QpOutcome, QpSolution};

use crate::{convexity, sparse};
use units::Units;

/// Minimise ½xᵀPx + qᵀx + r subject to Ax = b and lower ≤ x ≤ upper.
///
/// P may be singular, rows of A may be redundant, and bounds may be infinite or equal. An
/// inequality is an equality with a bounded slack variable.
///
/// ```
/// use dualfit_opt_core::{Hessian, Qp, matrix::Matrix};
///
/// // The point of the probability simplex that is nearest to (1, 0.5, −1).
/// let qp = Qp::new(Hessian::diagonal(vec![1.0; 3]), vec![-1.0, -0.5, 1.0])
///     .equalities(Matrix::from_rows(&[[1.0, 1.0, 1.0]])?, vec![1.0])
///     .bounds(vec![0.0; 3], vec![f64::INFINITY; 3]);
/// let fit = qp.solve()?.solved().expect("the simplex is not empty");
/// assert!((fit.model.x[0] - 0.75).abs() < 1e-12);
/// assert_eq!(fit.model.x[2], 0.0);
/// assert!(fit.certificate.reaches(1e-12));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone)]
pub struct Qp {
    p: Hessian,
    q: Vec<f64>,
    r: f64,
    a: Matrix,
    b: Vec<f64>,
    lower: Vec<f64>,
    upper: Vec<f64>,
    known_convex: bool,
    /// Why equalities that were given could not be added.
    misfit: Option<QpError>,
}

impl Qp {
    /// The relative residual up to which a point counts as feasible.
    pub const FEASIBILITY: f64 = 1e-9;

    /// The iterations allowed from one start, unless [`Control`](crate::Control) sets a limit of
    /// its own. Problems take 10 to 50.
    pub const ITERATIONS: usize = 200;

    /// The objective ½xᵀPx + qᵀx, with no constraints yet.
    pub fn new(p: Hessian, q: Vec<f64>) -> Self {
        let n = q.len();
        let (lower, upper) = (vec![f64::NEG_INFINITY; n], vec![f64::INFINITY; n]);
        let a = sparse::zeros(0, n);
        Self { p, q, r: 0.0, a, b: Vec::new(), lower, upper, known_convex: false, misfit: None }
    }

    /// Sets the constant r, which counts in the relative gap but not in the gap to the gain.
    pub fn constant(self, r: f64) -> Self {
        Self { r, ..self }
    }

    /// Adds the equalities Ax = b. Their multipliers follow those of any that were added before.
    pub fn equalities(mut self, a: Matrix, b: Vec<f64>) -> Self {
        if let Err(error) = self.append(a, b) {
            self.misfit.get_or_insert(error);
        }
        self
    }

    fn append(&mut self, a: Matrix, b: Vec<f64>) -> Result<(), QpError> {
        check_length("columns of A", self.variables(), a.ncols())?;
        check_length("values in b", a.nrows(), b.len())?;
        self.a = match self.b.len() {
            0 => a,
            _ => sparse::assemble(a.ncols(), self.a.rows().chain(a.rows()).map(|row| row.iter()))?,
        };
        self.b.extend(b);
        Ok(())
    }

    /// Sets the bounds, which may be infinite.
    pub fn bounds(self, lower: Vec<f64>, upper: Vec<f64>) -> Self {
        Self { lower, upper, ..self }
    }

    /// Vouches that P is positive semidefinite, which saves a factorisation. The dual value is a
    /// bound only if that is so. P still has to hold both triangles.
    pub fn assume_convex(self) -> Self {
        Self { known_convex: true, ..self }
    }

    /// The number of variables.
    pub fn variables(&self) -> usize {
        self.q.len()
    }

    fn check(&self) -> Result<(), QpError> {
        let n = self.variables();
        self.p.check(n)?;
        self.misfit.clone().map_or(Ok(()), Err)?;
        check_length("lower bounds", n, self.lower.len())?;
        check_length("upper bounds", n, self.upper.len())?;
        check_finite("q", &self.q)?;
        check_finite("r", &[self.r])?;
        check_finite("b", &self.b)?;
        for (index, (&lower, &upper)) in self.lower.iter().zip(&self.upper).enumerate() {
            if !(lower <= upper && lower < f64::INFINITY && upper > f64::NEG_INFINITY) {
                return Err(QpError::Bounds { index, lower, upper });
            }
        }
        Ok(())
    }

    /// Checks the problem, the symmetry of P included, and finds its units.
    fn prepare(&self) -> Result<Units, QpError> {
        self.check()?;
        let (p, units) = (&self.p.explicit, Units::of(self));
        convexity::check_symmetric(p, &convexity::sizes(p, &units.columns))?;
        Ok(units)
    }

    fn is_fixed(&self, j: usize) -> bool {
        self.lower[j] == self.upper[j]
    }

    /// The nearest point of the box.
    fn clamp(&self, x: &[f64]) -> Vec<f64> {
        x.iter().enumerate().map(|(j, x)| x.clamp(self.lower[j], self.upper[j])).collect()
    }

    /// The point of the box that is nearest to the origin.
    fn origin(&self) -> Vec<f64> {
        self.clamp(&vec![0.0; self.variables()])
    }

    /// The bound towards which a linear function of xⱼ with this slope falls.
    fn downhill(&self, j: usize, slope: f64) -> f64 {
        if slope > 0.0 { self.lower[j] } else { self.upper[j] }
    }
}
