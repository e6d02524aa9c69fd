//! Tests of the solvers and checks, through the public interface.

mod certificate;
mod certify;
mod convexity;
mod decomposition;
mod descent;
mod duality;
mod far;
mod limits;
mod planted;
mod program;
mod qp;
mod units;
mod verdicts;
