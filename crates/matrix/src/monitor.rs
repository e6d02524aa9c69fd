//! The limits that long work has to keep before it has a model to give back.

use std::fmt;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use crate::Error;

/// Why work was stopped from outside.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Stopped {
    /// The allowed time is used up.
    #[error("the time limit ran out before there was a model")]
    TimeLimit,
    /// The user asked to stop.
    #[error("the fit was cancelled before there was a model")]
    Cancelled,
}

/// Sees the share that is done of one long job, such as a product with a whole kernel matrix.
pub type Gauge = dyn Fn(f64) + Send + Sync;

/// Watches the clock, the user and the memory budget for a product, a factorisation or a solver's
/// set-up. A solver gets one from its `Control`. The default sets no limit.
#[derive(Clone)]
pub struct Monitor {
    memory: usize,
    stopped: Arc<dyn Fn() -> Option<Stopped> + Send + Sync>,
    gauge: Option<Arc<Gauge>>,
}

impl Monitor {
    /// Multiply-adds that take some tens of milliseconds. Work is checked after each such piece,
    /// and not before the first, so that a small problem has a model under any limit.
    pub const PIECE: usize = 1 << 28;

    /// Allows `memory` bytes, and work until `stopped` gives a reason.
    pub fn new(
        memory: usize,
        stopped: impl Fn() -> Option<Stopped> + Send + Sync + 'static,
    ) -> Self {
        Self { memory, stopped: Arc::new(stopped), gauge: None }
    }

    /// Sets who sees how far long jobs are.
    pub fn gauge(self, gauge: Option<Arc<Gauge>>) -> Self {
        Self { gauge, ..self }
    }

    /// The bytes allowed for caches and work space.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// Fails if the work should stop.
    pub fn check(&self) -> Result<(), Stopped> {
        (self.stopped)().map_or(Ok(()), Err)
    }

    /// Counts one job's work, to check after each [`PIECE`](Self::PIECE) of it.
    pub fn meter(&self) -> Meter<'_> {
        Meter { monitor: Some(self), ..Meter::default() }
    }

    /// The same for a job of so much `work` in all, whose share the gauge sees.
    pub fn meter_of(&self, work: f64) -> Meter<'_> {
        Meter { total: Some(work), ..self.meter() }
    }

    /// Runs a `job` of so many multiply-adds that cannot be interrupted. A long one gets a thread
    /// of its own, and is left to finish alone if the monitor stops the waiting.
    pub fn wait_for<T: Send + 'static>(
        &self,
        work: usize,
        job: impl Fn() -> T + Send + Sync + 'static,
    ) -> Result<T, Stopped> {
        /// About the time of a piece.
        const POLL: Duration = Duration::from_millis(20);
        if work <= Self::PIECE {
            return Ok(job());
        }
        self.check()?;
        let (job, (sender, receiver)) = (Arc::new(job), mpsc::channel());
        let shared = Arc::clone(&job);
        // If there is no thread to be had, the sender is dropped and the job runs here.
        let _detached = thread::Builder::new().spawn(move || sender.send(shared()).is_ok());
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return Ok(result),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => return Ok(job()),
            }
        }
    }

    /// Fails if `values` numbers, which `what` needs, exceed the memory allowed.
    pub fn reserve(&self, what: &'static str, values: usize) -> Result<(), Error> {
        let (needed, allowed) = (values.saturating_mul(size_of::<f64>()), self.memory);
        if needed <= allowed { Ok(()) } else { Err(Error::Memory { what, needed, allowed }) }
    }
}

impl Default for Monitor {
    fn default() -> Self {
        Self::new(usize::MAX, || None)
    }
}

impl fmt::Debug for Monitor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Monitor").field("memory", &self.memory).finish_non_exhaustive()
    }
}

/// The work that one job has done, on all of its threads. The default never stops it.
#[derive(Debug, Default)]
pub struct Meter<'a> {
    monitor: Option<&'a Monitor>,
    unchecked: AtomicUsize,
    stopped: OnceLock<Stopped>,
    /// The work in all where that is known, and the work so far.
    total: Option<f64>,
    done: AtomicU64,
}

impl Meter<'_> {
    /// Asks leave for `work` more multiply-adds. The monitor is checked if a
    /// [piece](Monitor::PIECE) of work has gone by since it last was. Once refused, leave is always
    /// refused, so that every thread stops.
    pub fn spend(&self, work: usize) -> Result<(), Stopped> {
        let Some(monitor) = self.monitor else { return Ok(()) };
        let done = self.done.fetch_add(work as u64, Ordering::Relaxed);
        let work = work.min(Monitor::PIECE);
        if self.unchecked.fetch_add(work, Ordering::Relaxed) >= Monitor::PIECE {
            self.unchecked.store(work, Ordering::Relaxed);
            if let Some((gauge, total)) = monitor.gauge.as_ref().zip(self.total) {
                gauge((done as f64 / total).min(1.0));
            }
            if let Err(reason) = monitor.check() {
                self.stopped.get_or_init(|| reason);
            }
        }
        self.stopped.get().map_or(Ok(()), |&reason| Err(reason))
    }
}

/// The result of work that was given no limits.
pub(crate) fn unlimited<T>(result: Result<T, impl fmt::Debug>) -> T {
    result.expect("only a limit stops this work")
}

/// Runs two jobs side by side.
pub(crate) fn both(
    first: impl FnOnce() -> Result<(), Stopped> + Send,
    second: impl FnOnce() -> Result<(), Stopped> + Send,
) -> Result<(), Stopped> {
    let (first, second) = rayon::join(first, second);
    first.and(second)
}
