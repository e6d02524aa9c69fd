//! Watching a solver: the progress bar, the history of the gap, and Ctrl-C.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Once, PoisonError};
use std::time::{Duration, Instant};

use dualfit::{Control, Progress};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// The steps of the bar, which runs from a gap of 1 to the target on a logarithmic scale.
const STEPS: u64 = 1000;
/// A fit that ends sooner than this shows no bar.
const QUIET: Duration = Duration::from_millis(200);
/// More points than a plot can show. When the history is this long, every other one is dropped.
const HISTORY: usize = 4096;
/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

static CANCELLED: AtomicBool = AtomicBool::new(false);

/// From now on the first Ctrl-C only sets [`cancelled`], and the second ends the process.
pub fn catch_ctrl_c() {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        let handler = || {
            if CANCELLED.swap(true, Ordering::Relaxed) {
                std::process::exit(INTERRUPTED);
            }
        };
        if let Err(error) = ctrlc::set_handler(handler) {
            crate::output::warn(format_args!("Ctrl-C will not keep the best result: {error}"));
        }
    });
}

/// Whether the user has asked to stop.
pub fn cancelled() -> bool {
    CANCELLED.load(Ordering::Relaxed)
}

/// Takes a request to stop as met, so that the next Ctrl-C is a first one again.
pub fn carry_on() {
    CANCELLED.store(false, Ordering::Relaxed);
}

/// A progress bar on standard error, if that is a terminal. It clears itself when dropped.
pub fn bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("{elapsed:>4} [{bar:30}] {wide_msg}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::new(steps).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Shows a solver's gap falling, records it, and cancels the solver on Ctrl-C.
pub struct Watch {
    bar: ProgressBar,
    history: Arc<Mutex<History>>,
}

#[derive(Default)]
struct History {
    points: Vec<Progress>,
    seen: usize,
    halvings: u32,
}

impl Watch {
    /// Starts watching. The solver is to be given the control that this returns.
    pub fn start(control: Control) -> (Self, Control) {
        catch_ctrl_c();
        let watch = Self { bar: bar(STEPS), history: Arc::default() };
        let (bar, history) = (watch.bar.clone(), watch.history.clone());
        let (started, target, shown) = (Instant::now(), control.gap, !bar.is_hidden());
        let control = control.observer(move |progress| {
            let set_up = progress.primal.is_nan();
            if !set_up {
                history.lock().unwrap_or_else(PoisonError::into_inner).record(*progress);
            }
            if shown && started.elapsed() > QUIET {
                if set_up { bar.tick() } else { draw(&bar, progress, target) }
            }
            if cancelled() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        (watch, control)
    }

    /// Clears the bar, and gives the solver's progress in the order in which it was reported.
    pub fn finish(self) -> Vec<Progress> {
        std::mem::take(&mut self.history.lock().unwrap_or_else(PoisonError::into_inner).points)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

impl History {
    fn record(&mut self, progress: Progress) {
        if self.seen.is_multiple_of(1 << self.halvings) {
            self.points.push(progress);
        }
        self.seen += 1;
        if self.points.len() == HISTORY {
            self.points = self.points.iter().step_by(2).copied().collect();
            self.halvings += 1;
        }
    }
}

fn draw(bar: &ProgressBar, progress: &Progress, target: f64) {
    let Progress { iteration, primal, relative_gap } = *progress;
    let Some(gap) = relative_gap else {
        return bar.set_message(format!("objective {primal:.6e}, iteration {iteration}"));
    };
    bar.set_position(((gap.abs().ln() / target.ln()).clamp(0.0, 1.0) * STEPS as f64) as u64);
    bar.set_message(format!("gap {gap:.1e} of {target:.0e}, iteration {iteration}"));
}
