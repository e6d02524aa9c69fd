use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use dualfit_matrix::{Gauge, Monitor};

use crate::{Certificate, Status};

type Observer = dyn Fn(&Progress) -> ControlFlow<()> + Send + Sync;

/// When a solver stops, what it may use, and who watches it.
///
/// ```
/// use std::{ops::ControlFlow, time::Duration};
/// use dualfit_opt_core::Control;
///
/// let control = Control::default()
///     .gap(1e-9)
///     .time_limit(Duration::from_secs(60))
///     .observer(|progress| {
///         eprintln!("{}: {:?}", progress.iteration, progress.relative_gap);
///         ControlFlow::Continue(())
///     });
/// assert!(control.start().is_ok());
/// ```
#[derive(Clone)]
pub struct Control {
    /// Stop when the relative gap is at most this. The default is 1e-6.
    pub gap: f64,
    /// Stop after this long, with the best point so far.
    pub time_limit: Option<Duration>,
    /// Stop after this many iterations, with the best point so far.
    pub iteration_limit: Option<usize>,
    /// Bytes for caches and work space. The default is 1 GiB.
    pub memory: usize,
    /// Seeds every random choice. The default is 0.
    pub seed: u64,
    observer: Option<Arc<Observer>>,
    gauge: Option<Arc<Gauge>>,
    started: Option<Instant>,
}

/// Where a solver stands.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Progress {
    /// The steps taken so far.
    pub iteration: usize,
    /// The objective; NaN during set-up, before there is a point.
    pub primal: f64,
    /// The relative gap, where there is one.
    pub relative_gap: Option<f64>,
}

impl Progress {
    /// What an observer sees while a solver is being set up.
    pub const SET_UP: Self = Self { iteration: 0, primal: f64::NAN, relative_gap: None };

    /// The progress that a certificate shows.
    pub fn new(iteration: usize, certificate: &Certificate) -> Self {
        Self { iteration, primal: certificate.primal, relative_gap: certificate.relative_gap() }
    }
}

/// A target gap that no fit could be held to.
#[derive(Debug, Clone, Copy, PartialEq, thiserror::Error)]
#[error("the gap must be above 0 and below 1, not {0}")]
pub struct ControlError(pub f64);

impl Default for Control {
    fn default() -> Self {
        Self {
            gap: 1e-6,
            time_limit: None,
            iteration_limit: None,
            memory: 1 << 30,
            seed: 0,
            observer: None,
            gauge: None,
            started: None,
        }
    }
}

impl Control {
    /// Sets the relative gap to reach.
    pub fn gap(self, gap: f64) -> Self {
        Self { gap, ..self }
    }

    /// Sets the time limit.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Sets the iteration limit.
    pub fn iteration_limit(self, limit: usize) -> Self {
        Self { iteration_limit: Some(limit), ..self }
    }

    /// Sets the bytes for caches and work space.
    pub fn memory(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// Sets the seed.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Sets a function that sees each iteration and can cancel the solver. Problems that are
    /// solved side by side call it from several threads.
    pub fn observer(
        self,
        observer: impl Fn(&Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) -> Self {
        Self { observer: Some(Arc::new(observer)), ..self }
    }

    /// Sets a function that sees the share that is done of each long product with a whole kernel
    /// matrix, during which there is no iteration to observe.
    pub fn gauge(self, gauge: impl Fn(f64) + Send + Sync + 'static) -> Self {
        Self { gauge: Some(Arc::new(gauge)), ..self }
    }

    /// Checks the settings and starts the clock; a solver calls this first. A clock that runs
    /// already is kept, so the fits inside a larger one share its time limit.
    pub fn start(&self) -> Result<Self, ControlError> {
        if !(self.gap > 0.0 && self.gap < 1.0) {
            return Err(ControlError(self.gap));
        }
        Ok(Self { started: self.started.or_else(|| Some(Instant::now())), ..self.clone() })
    }

    /// The control for a problem that is solved on the way to another, whose progress last was
    /// `shown`. The observer can cancel it, but goes on seeing `shown`, and its iterations are not
    /// counted against the limit.
    pub fn nested(&self, shown: Progress) -> Self {
        let observer =
            self.observer.clone().map(|observe| Arc::new(move |_: &Progress| observe(&shown)) as _);
        Self { observer, iteration_limit: None, ..self.clone() }
    }

    /// The time limit, the observer and the memory budget, for work that has no iterations of its
    /// own. The observer sees [`Progress::SET_UP`].
    pub fn monitor(&self) -> Monitor {
        let control = self.clone();
        Monitor::new(self.memory, move || control.interrupt(Progress::SET_UP)?.stopped())
            .gauge(self.gauge.clone())
    }

    /// Shows the observer an iteration, and gives the reason to stop short, if there is one.
    pub fn interrupt(&self, progress: Progress) -> Option<Status> {
        if self.observer.as_ref().is_some_and(|observe| observe(&progress).is_break()) {
            Some(Status::Cancelled)
        } else if self.started.zip(self.time_limit).is_some_and(|(t, limit)| t.elapsed() >= limit) {
            Some(Status::TimeLimit)
        } else {
            let spent = self.iteration_limit.is_some_and(|limit| progress.iteration >= limit);
            spent.then_some(Status::IterationLimit)
        }
    }

    /// The stopping rule: [`Status::Optimal`] if the certificate reaches the gap, and otherwise
    /// what [`interrupt`](Self::interrupt) says.
    pub fn verdict(&self, iteration: usize, certificate: &Certificate) -> Option<Status> {
        let interrupted = self.interrupt(Progress::new(iteration, certificate));
        if certificate.reaches(self.gap) { Some(Status::Optimal) } else { interrupted }
    }
}

impl fmt::Debug for Control {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Control")
            .field("gap", &self.gap)
            .field("time_limit", &self.time_limit)
            .field("iteration_limit", &self.iteration_limit)
            .field("memory", &self.memory)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}
