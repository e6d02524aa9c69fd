//! A solver's progress, kept for the report's chart.

use std::sync::{Arc, Mutex, PoisonError};

use dualfit::{Control, Progress};

use crate::Front;
use crate::front::consult;

/// More points than a plot can show. When the history is this long, every other one is dropped.
const HISTORY: usize = 4096;

/// Runs a solver where the front can watch it, and gives its progress in the order of its reports.
pub fn recorded<T>(
    front: &impl Front,
    control: &Control,
    solve: impl FnOnce(&Control) -> T,
) -> (T, Vec<Progress>) {
    let history = Arc::new(Mutex::new(History::default()));
    let result = front.watch(control, |control| {
        let (history, watched) = (Arc::clone(&history), control.clone());
        solve(&control.clone().observer(move |progress| {
            let is_set_up = progress.primal.is_nan();
            if !is_set_up {
                history.lock().unwrap_or_else(PoisonError::into_inner).record(*progress);
            }
            consult(&watched, *progress)
        }))
    });
    let mut history = history.lock().unwrap_or_else(PoisonError::into_inner);
    (result, std::mem::take(&mut history.points))
}

#[derive(Default)]
struct History {
    points: Vec<Progress>,
    seen: usize,
    halvings: u32,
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
