//! How a run ends: its exit code, and its last word on standard error.

use std::io::{self, Write};
use std::process::ExitCode;

use dualfit::Status;

/// An error in the call itself, not in the data. It exits with 2, as clap's own errors do.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The exit code for a solver's status.
pub fn code(status: Status) -> ExitCode {
    use Status::*;
    ExitCode::from(match status {
        Optimal | Stationary => 0,
        Infeasible | Unbounded | NotConvex => 1,
        PrecisionLimit | IterationLimit | TimeLimit | Cancelled => 3,
    })
}

/// Reports an error and gives its exit code. A reader that has stopped listening is no error.
pub fn failure(error: anyhow::Error) -> ExitCode {
    let mut io_errors = error.chain().filter_map(|cause| match cause.downcast_ref() {
        Some(dualfit::Error::Io(inner)) => Some(inner),
        _ => cause.downcast_ref::<io::Error>(),
    });
    if io_errors.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    let _ = writeln!(io::stderr(), "error: {error:#}");
    let usage = error.is::<Usage>() || error.downcast_ref().is_some_and(dualfit::Error::is_usage);
    ExitCode::from(if usage { 2 } else { 1 })
}
