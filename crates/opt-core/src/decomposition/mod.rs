//! Block decomposition for a large QP whose Hessian is known only as an operator.
//!
//! Each round takes a working set of the variables that violate optimality most, solves for them
//! on their own small block, and updates the gradient for those that changed, in one product.
//! Variables that sit firmly on a bound are shrunk away, and slow progress is handed to
//! a Newton step or to the interior-point method.

mod block;
mod driver;
mod level;
mod low_rank;
mod moves;
mod newton;
mod operator;
mod problem;
mod rescue;
mod select;
mod smo;
mod vertex;

pub use operator::{HessianOperator, SingleRows};
pub use problem::{BoxQp, BoxQpError, BoxSolution};
