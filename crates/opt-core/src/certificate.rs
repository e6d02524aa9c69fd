use std::fmt;

use dualfit_matrix::Stopped;
use serde::{Deserialize, Serialize};

/// Why a solver stopped. A later variant is a worse outcome.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// The gap is reached, or a closed form was solved.
    Optimal,
    /// The problem is not convex: the point is stationary, and no gap certifies it.
    Stationary,
    /// Rounding keeps the gap above the target.
    PrecisionLimit,
    /// The allowed iterations are used up.
    IterationLimit,
    /// The allowed time is used up.
    TimeLimit,
    /// The observer asked to stop.
    Cancelled,
    /// No point meets the constraints.
    Infeasible,
    /// The objective falls without bound.
    Unbounded,
    /// The objective curves downward along a feasible direction.
    NotConvex,
}

impl Status {
    /// Whether the solver did all that it was asked to.
    pub fn converged(self) -> bool {
        matches!(self, Self::Optimal | Self::Stationary)
    }

    /// Whether the solver was stopped from outside, so that resuming would get further.
    pub fn is_interrupted(self) -> bool {
        matches!(self, Self::IterationLimit | Self::TimeLimit | Self::Cancelled)
    }

    /// The reason to drop work that is under way, if this is one.
    pub fn stopped(self) -> Option<Stopped> {
        match self {
            Self::TimeLimit => Some(Stopped::TimeLimit),
            Self::Cancelled => Some(Stopped::Cancelled),
            _ => None,
        }
    }
}

impl From<Stopped> for Status {
    fn from(reason: Stopped) -> Self {
        match reason {
            Stopped::TimeLimit => Self::TimeLimit,
            Stopped::Cancelled => Self::Cancelled,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The four Karush-Kuhn-Tucker residuals, each the largest violation of its condition.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
pub struct Kkt {
    /// The gradient of the Lagrangian.
    pub stationarity: f64,
    /// The constraints.
    pub primal_feasibility: f64,
    /// The multipliers' own constraints.
    pub dual_feasibility: f64,
    /// The products of multipliers and slacks.
    pub complementarity: f64,
}

impl Kkt {
    fn worst(self, other: Self) -> Self {
        Self {
            stationarity: self.stationarity.max(other.stationarity),
            primal_feasibility: self.primal_feasibility.max(other.primal_feasibility),
            dual_feasibility: self.dual_feasibility.max(other.dual_feasibility),
            complementarity: self.complementarity.max(other.complementarity),
        }
    }
}

/// Two numbers that bracket the optimal value: dual ≤ optimum ≤ primal.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    /// The objective at the returned point, on the data given, rounded up by a bound on its error.
    pub primal: f64,
    /// The dual function at a feasible dual point, rounded down likewise; `None` where no bound exists.
    pub dual: Option<f64>,
    relative_gap: Option<f64>,
    #[serde(default)]
    gap_to_gain: Option<f64>,
    /// The residuals of the optimality conditions.
    pub kkt: Kkt,
}

impl Certificate {
    /// The fraction of a problem's scale below which an objective counts as zero. Terms of that
    /// scale round at 1e-16 of it, so at this floor they still resolve a gap of 1e-6.
    pub const FLOOR: f64 = 1e-9;

    /// Certifies a convex problem. `scale` is the size of the problem's own numbers, in the units
    /// of its objective; it matters only when the optimum is nearly zero. The caller has charged
    /// its rounding to both values.
    pub fn new(primal: f64, dual: f64, scale: f64, kkt: Kkt) -> Self {
        let size = primal.abs().max(Self::FLOOR * scale).max(f64::MIN_POSITIVE);
        let gap = (primal - dual) / size;
        if gap.is_finite() {
            Self { primal, dual: Some(dual), relative_gap: Some(gap), gap_to_gain: None, kkt }
        } else {
            Self::without_dual(primal, kkt)
        }
    }

    /// Reports on a problem that has no dual bound.
    pub fn without_dual(primal: f64, kkt: Kkt) -> Self {
        Self { primal, dual: None, relative_gap: None, gap_to_gain: None, kkt }
    }

    /// Also holds the gap against what there was to gain, which no constant in the objective can
    /// inflate: `gain` is the objective of the intercept alone, less the dual. Up to `rounding`,
    /// the `gap` counts as closed.
    ///
    /// The gap is an argument because a sum of Fenchel-Young terms gives it to far more digits than
    /// primal − dual does.
    pub fn against_gain(self, gap: f64, gain: f64, rounding: f64) -> Self {
        let open = (gap - rounding).max(0.0);
        // A model that is no better than the intercept has all of the gain still to make.
        let share = if open > 0.0 { open / gain.max(open) } else { 0.0 };
        Self { gap_to_gain: self.dual.map(|_| share), ..self }
    }

    /// The same bracket, moved apart by further errors in the primal and the dual value.
    pub fn widened(self, up: f64, down: f64) -> Self {
        let more = (up + down) / self.primal.abs().max(f64::MIN_POSITIVE);
        Self {
            primal: self.primal + up,
            dual: self.dual.map(|dual| dual - down),
            relative_gap: self.relative_gap.map(|gap| gap + more),
            ..self
        }
    }

    /// The largest [`gap_to_gain`](Self::gap_to_gain) that goes with a target `gap`: its 2/3
    /// power, which is 1e-4 at the default, and below 1 for any target.
    pub fn allowed_gap_to_gain(gap: f64) -> f64 {
        (gap * gap).cbrt()
    }

    /// (primal − dual)/max(|primal|, [`FLOOR`](Self::FLOOR) · scale).
    pub fn relative_gap(&self) -> Option<f64> {
        self.relative_gap
    }

    /// The gap beyond rounding, as a share of what there was to gain over the intercept alone.
    /// `None` for a problem that has no such baseline.
    pub fn gap_to_gain(&self) -> Option<f64> {
        self.gap_to_gain
    }

    /// The least target that this certificate [`reaches`](Self::reaches), and infinite if it has
    /// no dual bound. Solvers steer by it.
    pub fn reached(&self) -> f64 {
        let by_gain = self.gap_to_gain.map_or(0.0, |share| share * share.sqrt());
        self.relative_gap.map_or(f64::INFINITY, |gap| gap.abs().max(by_gain))
    }

    /// Whether the two values agree to `gap`, and [closely enough](Self::allowed_gap_to_gain) for
    /// what there was to gain. A gap far below zero is an error, and proves nothing.
    pub fn reaches(&self, gap: f64) -> bool {
        self.relative_gap.is_some() && self.reached() <= gap
    }

    /// Certifies independent problems together: the values add, and the worst gap and residuals
    /// stand for all.
    pub fn combine(parts: impl IntoIterator<Item = Self>) -> Self {
        let worse = |(a, b): (f64, f64)| if a.abs() >= b.abs() { a } else { b };
        parts.into_iter().fold(Self::new(0.0, 0.0, 0.0, Kkt::default()), |all, part| Self {
            primal: all.primal + part.primal,
            dual: all.dual.zip(part.dual).map(|(a, b)| a + b),
            relative_gap: all.relative_gap.zip(part.relative_gap).map(worse),
            gap_to_gain: all.gap_to_gain.into_iter().chain(part.gap_to_gain).reduce(f64::max),
            kkt: all.kkt.worst(part.kkt),
        })
    }
}

/// A fitted model, and the evidence of how good it is.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fit<M> {
    /// The best model found.
    pub model: M,
    /// How far from optimal that model can be.
    pub certificate: Certificate,
    /// Why the solver stopped.
    pub status: Status,
    /// The steps that the solver took.
    pub iterations: usize,
}

impl<M> Fit<M> {
    /// The same fit, with its model converted.
    pub fn map<N>(self, convert: impl FnOnce(M) -> N) -> Fit<N> {
        let Self { model, certificate, status, iterations } = self;
        Fit { model: convert(model), certificate, status, iterations }
    }
}

/// Gathers the fits of independent problems, with the worst status among them.
impl<M> FromIterator<Fit<M>> for Fit<Vec<M>> {
    fn from_iter<I: IntoIterator<Item = Fit<M>>>(fits: I) -> Self {
        let fits: Vec<_> = fits.into_iter().collect();
        Self {
            certificate: Certificate::combine(fits.iter().map(|fit| fit.certificate)),
            status: fits.iter().map(|fit| fit.status).max().unwrap_or(Status::Optimal),
            iterations: fits.iter().map(|fit| fit.iterations).sum(),
            model: fits.into_iter().map(|fit| fit.model).collect(),
        }
    }
}
