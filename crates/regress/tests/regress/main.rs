//! The models against reference answers, their peers, closed forms and their own certificates.

mod bounds;
mod cases;
mod errors;
mod hypergradients;
mod kernel_ridge;
mod lasso;
mod limits;
mod logistic;
mod multi_task;
mod peers;
mod properties;
mod pursuit;
mod ridge;
mod sample;
mod squares;
