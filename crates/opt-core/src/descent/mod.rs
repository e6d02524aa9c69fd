//! Descent methods for one's own function, each with its convergence history.
//!
//! | Method of [`Descent`] | Needs | Error after k steps on a convex function |
//! |---|---|---|
//! | [`subgradient`](Descent::subgradient) | any subgradient | about 1/√k |
//! | [`gradient`](Descent::gradient) | the gradient | 1/k; linear if strongly convex |
//! | [`ista`](Descent::ista), [`fista`](Descent::fista) | the gradient and a [`Proximal`] term | 1/k, 1/k² |
//! | [`lbfgs`](Descent::lbfgs) | the gradient | linear, and fast in practice |
//! | [`newton`](Descent::newton) | the Hessian | quadratic near the minimum |
//!
//! ```
//! use dualfit_opt_core::{Status, descent::Descent};
//!
//! let rosenbrock = |x: &[f64], gradient: &mut [f64]| {
//!     let (a, b) = (1.0 - x[0], x[1] - x[0] * x[0]);
//!     gradient.copy_from_slice(&[-2.0 * a - 400.0 * x[0] * b, 200.0 * b]);
//!     a * a + 100.0 * b * b
//! };
//! let fit = Descent::new().lbfgs(&rosenbrock, &[-1.2, 1.0])?;
//! assert_eq!(fit.status, Status::Stationary);
//! assert!((fit.model.x[0] - 1.0).abs() < 1e-6);
//! assert_eq!(fit.model.history.len(), fit.iterations + 1);
//! # Ok::<(), dualfit_opt_core::descent::Error>(())
//! ```
//!
//! A function given as a black box has no dual, so these methods end as
//! [`Stationary`](Status::Stationary) and never report a gap. A solver that has a stopping rule of
//! its own builds on [`Point::search`] and [`Curvature`].

pub mod conjugate;
mod curvature;
mod function;
mod line_search;
mod nonsmooth;
mod risk;
mod root;
mod smooth;

pub use curvature::Curvature;
pub use function::{Differentiable, finite_differences};
pub use line_search::Point;
pub use nonsmooth::Proximal;
pub use risk::{Loss, MeanLoss, Regularised, Regulariser, probabilities, softmax};
pub use root::{ANYWHERE, root};
pub use smooth::damped_cholesky;

use crate::{Certificate, Control, ControlError, Fit, Kkt, Progress, Status};

/// The iteration limit where the control sets none: nothing says that an unknown function has a
/// minimum.
const ITERATIONS: usize = 10_000;

/// Why a descent could not start.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("the {name} must be a finite number of at least 0, not {value}")]
    Setting { name: &'static str, value: f64 },
    #[error("the function or its gradient is not finite at the starting point")]
    Start,
    #[error("row {row}: this loss takes the targets −1 and +1, not {value}")]
    Sign { row: usize, value: f64 },
    #[error("the Hessian of {0} variables does not fit in the memory budget; use L-BFGS")]
    Memory(usize),
}

/// One line of a convergence history.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Iterate {
    /// The objective.
    pub value: f64,
    /// The largest entry of the gradient or subgradient.
    pub stationarity: f64,
}

/// Where a descent ended, and how it got there.
#[derive(Debug, Clone, PartialEq)]
pub struct Minimum {
    /// The best point found.
    pub x: Vec<f64>,
    /// The start, and then each iteration.
    pub history: Vec<Iterate>,
}

/// The settings that the descent methods share.
#[derive(Debug, Clone)]
pub struct Descent {
    tolerance: f64,
    control: Control,
}

impl Default for Descent {
    fn default() -> Self {
        Self { tolerance: 1e-8, control: Control::default() }
    }
}

impl Descent {
    /// A tolerance of 1e-8, and at most 10,000 iterations.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops when no entry of the gradient is larger than this, in the function's own units.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Sets the limits and the observer. The control's gap plays no part.
    pub fn control(self, control: &Control) -> Self {
        Self { control: control.clone(), ..self }
    }

    fn begin(&self, start: &Point) -> Result<Run, Error> {
        non_negative("tolerance", self.tolerance)?;
        if !(start.value.is_finite() && start.gradient.iter().all(|g| g.is_finite())) {
            return Err(Error::Start);
        }
        let mut control = self.control.start()?;
        control.iteration_limit.get_or_insert(ITERATIONS);
        Ok(Run { tolerance: self.tolerance, control, history: Vec::new() })
    }
}

/// A descent under way.
struct Run {
    tolerance: f64,
    control: Control,
    history: Vec<Iterate>,
}

impl Run {
    /// Records an iteration, and gives the reason to stop, if there is one.
    fn record(&mut self, iterate: Iterate) -> Option<Status> {
        let iteration = self.history.len();
        self.history.push(iterate);
        let progress = Progress { iteration, primal: iterate.value, relative_gap: None };
        let interrupted = self.control.interrupt(progress);
        if iterate.stationarity <= self.tolerance { Some(Status::Stationary) } else { interrupted }
    }

    fn finish(self, x: Vec<f64>, at: Iterate, status: Status) -> Fit<Minimum> {
        let kkt = Kkt { stationarity: at.stationarity, ..Kkt::default() };
        Fit {
            certificate: Certificate::without_dual(at.value, kkt),
            status,
            iterations: self.history.len() - 1,
            model: Minimum { x, history: self.history },
        }
    }
}

impl From<&Point> for Iterate {
    fn from(point: &Point) -> Self {
        Self { value: point.value, stationarity: dualfit_matrix::vector::norm_max(&point.gradient) }
    }
}

fn non_negative(name: &'static str, value: f64) -> Result<f64, Error> {
    if (0.0..f64::INFINITY).contains(&value) {
        Ok(value)
    } else {
        Err(Error::Setting { name, value })
    }
}
