//! Running Rust work for Python: off the GIL, on the right threads, and open to Ctrl-C.

use std::cell::RefCell;
use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use dualfit::Control;
use dualfit::matrix::Stopped;
use pyo3::exceptions::{PyTimeoutError, PyValueError};
use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How often the waiting thread looks for a signal: too short a time to notice at a keyboard.
const POLL: Duration = Duration::from_millis(50);
/// The most values on which work counts as brief.
const BRIEF: usize = 5000;
/// The most threads that ever do brief work themselves. Each leaves 8 KB behind.
const CALLERS: usize = 256;

/// Any crate's error.
pub type Failure = dualfit::Error;

pub fn value_error(error: impl Display) -> PyErr {
    PyValueError::new_err(error.to_string())
}

fn exception(failure: Failure) -> PyErr {
    match failure.stopped() {
        Some(Stopped::TimeLimit) => PyTimeoutError::new_err(format!("{failure}; raise time_limit")),
        _ => value_error(failure),
    }
}

/// `dualfit._bridge.Limits`.
#[derive(FromPyObject)]
pub struct Limits {
    gap: f64,
    time_limit: Option<f64>,
    max_iter: Option<usize>,
    cache_size: f64,
    seed: u64,
}

impl Limits {
    pub fn control(&self) -> PyResult<Control> {
        for (name, value) in
            [("time_limit", self.time_limit), ("cache_size", Some(self.cache_size))]
        {
            if let Some(value) = value.filter(|value| value.is_nan() || *value < 0.0) {
                return Err(value_error(format!("{name} must be at least 0, not {value}")));
            }
        }
        let bytes = (self.cache_size * f64::from(1 << 20)) as usize;
        let mut control = Control::default().gap(self.gap).memory(bytes).seed(self.seed);
        // A time too long for a `Duration` is no limit.
        control.time_limit = self.time_limit.and_then(|s| Duration::try_from_secs_f64(s).ok());
        control.iteration_limit = self.max_iter;
        // The clock is left for the work to start, since each fold of a search has its own.
        control.start().map_err(value_error)?;
        Ok(control)
    }
}

/// Where work runs.
#[derive(Clone, Copy)]
pub enum Place {
    /// On the calling thread.
    Here,
    Pool,
}

impl Place {
    /// The place for work on so many values, which is brief if they are few. Waking a thread of
    /// the pool can take longer than such work.
    pub fn of(values: usize) -> Self {
        if values <= BRIEF { Self::Here } else { Self::Pool }
    }

    pub fn run<T: Send>(
        self,
        py: Python<'_>,
        control: Control,
        work: impl FnOnce(&Control) -> Result<T, Failure> + Send,
    ) -> PyResult<T> {
        // As the one thread of a pool of its own, the caller never starts rayon's global pool,
        // which would not survive a fork. rayon never frees such a pool, so they are counted.
        static POOLS: AtomicUsize = AtomicUsize::new(0);
        thread_local!(static ALONE: Option<ThreadPool> =
            (POOLS.fetch_add(1, Ordering::Relaxed) < CALLERS)
                .then(|| ThreadPoolBuilder::new().num_threads(1).use_current_thread().build().ok())
                .flatten());
        match self {
            Self::Here if ALONE.with(Option::is_some) => run_here(py, control, work),
            _ => run(py, control, work),
        }
    }
}

/// Runs `work` on this thread without the GIL, which it takes now and then to look for a signal.
fn run_here<T: Send>(
    py: Python<'_>,
    control: Control,
    work: impl FnOnce(&Control) -> Result<T, Failure> + Send,
) -> PyResult<T> {
    let watch = Arc::new(Mutex::new((Instant::now() + POLL, Ok(()))));
    let seen = Arc::clone(&watch);
    let control = control.observer(move |_| {
        let (due, signal) = &mut *seen.lock().unwrap_or_else(PoisonError::into_inner);
        if signal.is_ok() && Instant::now() >= *due {
            (*signal, *due) = (Python::attach(|py| py.check_signals()), Instant::now() + POLL);
        }
        if signal.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let result = py.detach(|| work(&control));
    let signal = &mut watch.lock().unwrap_or_else(PoisonError::into_inner).1;
    std::mem::replace(signal, Ok(())).and(result.map_err(exception))
}

/// Runs `work` on a pool while this thread waits without the GIL. If a signal handler raises an
/// exception meanwhile, the solver is cancelled and the exception goes to the caller.
pub fn run<T: Send>(
    py: Python<'_>,
    control: Control,
    work: impl FnOnce(&Control) -> Result<T, Failure> + Send,
) -> PyResult<T> {
    let cancelled = Arc::new(AtomicBool::new(false));
    let seen = Arc::clone(&cancelled);
    let control = control.observer(move |_| {
        if seen.load(Ordering::Relaxed) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    });
    let pool = pool(py)?;
    py.detach(|| {
        let (sender, receiver) = mpsc::channel();
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(work(&control))));
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(result) => return result.map_err(exception),
                    // The work panicked, which the scope passes on in place of this error.
                    Err(lost @ RecvTimeoutError::Disconnected) => return Err(value_error(lost)),
                    Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                        .inspect_err(|_| cancelled.store(true, Ordering::Relaxed))?,
                }
            }
        })
    })
}

/// With no limit, all calling threads share one pool as large as the machine. A limit holds for
/// each calling thread, as OpenMP's does, so that a Dask worker's four threads use four cores.
fn pool(py: Python<'_>) -> PyResult<Arc<ThreadPool>> {
    // Locked only under the GIL, which a thread that forks holds: no child inherits it locked.
    static SHARED: Mutex<Slot> = Mutex::new(Slot(None));
    thread_local!(static OWN: RefCell<Slot> = const { RefCell::new(Slot(None)) });
    match py.import("dualfit._threads")?.call_method0("limit")?.extract()? {
        Some(threads) => OWN.with_borrow_mut(|slot| slot.get(threads)),
        None => SHARED.lock().unwrap_or_else(PoisonError::into_inner).get(0),
    }
}

/// A pool, after the process that started it and the size that was asked for.
struct Slot(Option<((u32, usize), Arc<ThreadPool>)>);

impl Slot {
    fn get(&mut self, threads: usize) -> PyResult<Arc<ThreadPool>> {
        let key = (std::process::id(), threads);
        if let Some((_, pool)) = self.0.as_ref().filter(|(made, _)| *made == key) {
            return Ok(Arc::clone(pool));
        }
        let builder = ThreadPoolBuilder::new().thread_name(|_| "dualfit".into());
        let pool = Arc::new(builder.num_threads(threads).build().map_err(std::io::Error::other)?);
        *self = Self(Some((key, Arc::clone(&pool))));
        Ok(pool)
    }
}

impl Drop for Slot {
    /// A forked child has its parent's pool without the threads, and must not touch their locks.
    fn drop(&mut self) {
        std::mem::forget(self.0.take_if(|((process, _), _)| *process != std::process::id()));
    }
}
