//! The engines. [`choose`] says which one runs, and why.

mod choose;
mod direct;
mod newton;
mod preconditioner;
mod quadratic;
mod quasi_newton;
mod refine;
mod smoothing;
mod sweeps;
mod watch;

pub(crate) use choose::Solver;
