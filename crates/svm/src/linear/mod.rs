//! Linear machines, which keep w itself and never form a Gram matrix of the rows.
//!
//! All of them are one problem. With residuals rᵢ = yᵢ − wᵀxᵢ − b,
//!
//! - primal: min ½‖w‖² + Σ ℓᵢ(rᵢ), where ℓᵢ(r) = max { βr − ε|β| − sβ²/(2Cᵢ) : lᵢ ≤ β ≤ uᵢ };
//! - dual: max Σ (yᵢβᵢ − ε|βᵢ| − sβᵢ²/(2Cᵢ)) − ½‖Σ βᵢxᵢ‖² over that box, with Σ βᵢ = 0.
//!
//! | Loss | Box of yᵢβᵢ (of βᵢ for the tube) | ε | s |
//! |---|---|---|---|
//! | hinge | [0, Cᵢ] | 0 | 0 |
//! | squared hinge | [0, ∞) | 0 | ½ |
//! | hard margin | [0, ∞) | 0 | 0 |
//! | tube | [−Cᵢ, Cᵢ] | ε | 0 |
//!
//! [`coordinate`] descent on the dual suits wide data, and [`newton`]'s method on a smoothed primal
//! all the rest. Both hand their points to a [`bracket`], which keeps the best of each side.
//! The ν-problems search for the [`width`] of their tube or margin.

mod bracket;
mod certificate;
mod coordinate;
mod hulls;
mod intercept;
mod moments;
mod newton;
mod plane;
mod problem;
mod round;
mod rows;
mod svc;
mod svr;
mod system;
mod width;

pub use plane::Plane;
pub(crate) use problem::{PlaneLoss, Problem};
pub use svc::{LinearSvc, LinearSvcModel, Loss};
pub use svr::{LinearSvr, LinearSvrModel};
