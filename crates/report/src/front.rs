//! The program that the work is done for, and its requests to stop.

use std::ops::ControlFlow;

use dualfit::{Control, Note, Progress, Status};

/// What a front does for the work. It asks the work to stop through the observer of a [`Control`].
pub trait Front {
    /// Tells the user of something that may be a mistake.
    fn warn(&self, warning: &str);

    /// Runs a solver, whose progress the front may show. Its observer must still stop the solver.
    fn watch<T>(&self, control: &Control, solve: impl FnOnce(&Control) -> T) -> T {
        solve(control)
    }

    /// Tells of those notes that are warnings. The others belong in a summary.
    fn warnings(&self, notes: &[Note]) {
        notes.iter().filter(|note| note.warning).for_each(|note| self.warn(&note.text));
    }
}

/// Shows the observer of `control` this progress, and says whether it lets the work go on.
pub fn consult(control: &Control, progress: Progress) -> ControlFlow<()> {
    match control.interrupt(progress) {
        Some(Status::Cancelled) => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    }
}

/// The default limits, on a new clock, for work that stops when that of `control` is asked to.
pub fn beside(control: &Control) -> Control {
    let control = control.clone();
    Control::default().observer(move |progress| consult(&control, *progress))
}

/// The same limits on a new clock.
pub fn afresh(control: &Control) -> Control {
    let mut fresh = beside(control).gap(control.gap).memory(control.memory).seed(control.seed);
    (fresh.time_limit, fresh.iteration_limit) = (control.time_limit, control.iteration_limit);
    fresh
}

/// The limits of a fit, for the standard errors that follow it.
pub fn follow_up(control: &Control) -> Control {
    let mut control = control.clone();
    control.iteration_limit = None;
    control
}
