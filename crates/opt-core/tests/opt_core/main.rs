//! Tests of the solvers and checks, through the public interface.

mod convexity;
mod decomposition;
mod descent;
mod duality;
mod planted;
mod program;
mod qp;
