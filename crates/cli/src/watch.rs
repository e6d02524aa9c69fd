//! Watching a solver: the progress bar, and signals to stop.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use dualfit::matrix::Stopped;
use dualfit::{Control, Error, Progress};
use dualfit_report::Front;
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use crate::pace::{Pace, Phase};

/// The steps of the bar, which runs from a gap of 1 to the target on a logarithmic scale.
const STEPS: u64 = 1000;
/// A fit that ends sooner than this shows no bar.
const QUIET: Duration = Duration::from_millis(200);
/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

/// Set by Ctrl-C and by SIGTERM, which are caught from its first use on.
static CANCELLED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let cancelled = Arc::<AtomicBool>::default();
    // A second SIGTERM is no sign of impatience: `timeout` sends one to the process and one to
    // its group.
    let caught = flag::register_conditional_shutdown(SIGINT, INTERRUPTED, cancelled.clone())
        .and_then(|_| flag::register(SIGINT, cancelled.clone()))
        .and_then(|_| flag::register(SIGTERM, cancelled.clone()));
    if let Err(error) = caught {
        crate::output::warn(format_args!("Ctrl-C will not keep the best result: {error}"));
    }
    cancelled
});

/// From now on Ctrl-C and SIGTERM only set [`cancelled`], and a further Ctrl-C ends the process.
pub fn catch_signals() {
    LazyLock::force(&CANCELLED);
}

/// Whether the user has asked to stop.
pub fn cancelled() -> bool {
    CANCELLED.load(Ordering::Relaxed)
}

/// The same control, which now stops work when the user asks.
pub fn cancellable(control: Control) -> Control {
    control.observer(|_| go_on())
}

fn go_on() -> ControlFlow<()> {
    if cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

/// Takes a request to stop as met, so that the next Ctrl-C is a first one again.
pub fn carry_on() {
    CANCELLED.store(false, Ordering::Relaxed);
}

/// Reads input until the time is up or the user asks to stop. That takes a thread which can be left
/// behind, since a read from a pipe may never return.
pub fn read<T: Send + 'static>(
    control: &Control,
    read: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    /// Too short a time to notice at a keyboard.
    const POLL: Duration = Duration::from_millis(20);
    /// Reading gets this long under any limit, so that a small file always gives a model.
    const GRACE: Duration = Duration::from_secs(1);
    catch_signals();
    let (monitor, started) = (control.monitor(), Instant::now());
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || drop(sender.send(read())))?;
    loop {
        match receiver.recv_timeout(POLL) {
            Ok(result) => return result,
            Err(RecvTimeoutError::Disconnected) => panic!("the reader has panicked"),
            Err(_) if cancelled() => return Err(Stopped::Cancelled.into()),
            Err(_) if started.elapsed() > GRACE => monitor.check()?,
            Err(_) => {}
        }
    }
}

/// A progress bar on standard error, if that is a terminal. It clears itself when dropped.
pub fn bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::new(steps).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// The terminal, as the library sees it.
pub struct Terminal;

impl Front for Terminal {
    fn warn(&self, warning: &str) {
        crate::output::warn(warning);
    }

    fn watch<T>(&self, control: &Control, solve: impl FnOnce(&Control) -> T) -> T {
        let (_watch, control) = Watch::start(control.clone());
        solve(&control)
    }
}

/// Shows a solver's gap falling, and cancels the solver on Ctrl-C.
pub struct Watch {
    bar: ProgressBar,
}

impl Watch {
    /// Starts watching. The solver is to be given the control that this returns.
    pub fn start(control: Control) -> (Self, Control) {
        catch_signals();
        let watch = Self { bar: bar(STEPS).with_message("setting up") };
        let bar = watch.bar.clone();
        let (started, target, shown) = (Instant::now(), control.gap, !bar.is_hidden());
        let pace = Arc::new(Mutex::new(Pace::default()));
        let (gauged, of_gauge) = (bar.clone(), pace.clone());
        let control = control.gauge(move |share| {
            if shown && started.elapsed() > QUIET {
                let left = of_gauge.lock().unwrap_or_else(PoisonError::into_inner).left(
                    Phase::Product,
                    share,
                    Instant::now(),
                );
                show(&gauged, share, format!("kernel product {:.0}%", 100.0 * share), left);
            }
        });
        let control = control.observer(move |progress| {
            let set_up = progress.primal.is_nan();
            if shown && started.elapsed() > QUIET {
                if set_up {
                    bar.tick()
                } else {
                    draw(
                        &bar,
                        progress,
                        target,
                        &mut pace.lock().unwrap_or_else(PoisonError::into_inner),
                    )
                }
            }
            go_on()
        });
        (watch, control)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn draw(bar: &ProgressBar, progress: &Progress, target: f64, pace: &mut Pace) {
    let Progress { iteration, primal, relative_gap } = *progress;
    let Some(gap) = relative_gap else {
        return bar.set_message(format!("objective {primal:.6e}, iteration {iteration}"));
    };
    let share = (gap.abs().ln() / target.ln()).clamp(0.0, 1.0);
    let message = format!("gap {gap:.1e} of {target:.0e}, iteration {iteration}");
    show(bar, share, message, pace.left(Phase::Gap, share, Instant::now()));
}

fn show(bar: &ProgressBar, share: f64, message: String, left: Option<Duration>) {
    bar.set_position((share * STEPS as f64) as u64);
    bar.set_message(
        message
            + &left.map(|left| format!(", about {} left", HumanDuration(left))).unwrap_or_default(),
    );
}
