//! Linear machines, which keep w itself. Each is a [`Kinked`](dualfit_linear::Kinked) loss for the
//! linear core, and the ν-problems search for the [`width`] of their tube or margin.

mod machine;
mod plane;
mod problem;
mod svc;
mod svr;
mod width;

pub use plane::Plane;
pub(crate) use problem::{PlaneLoss, PlaneProblem};
pub use svc::{LinearSvc, LinearSvcModel, Loss};
pub use svr::{LinearSvr, LinearSvrModel};
