//! The native half of the Python package `dualfit`.
//!
//! It takes arrays that the Python half has validated, and knows nothing of scikit-learn's
//! protocol. `python/dualfit/_dualfit.pyi` gives its signatures.

#![cfg(feature = "extension")]

mod arrays;
mod cluster;
mod export;
mod fit;
mod fitted;
mod folds;
mod frame;
mod gaussians;
mod model;
mod networks;
mod paths;
mod penalties;
mod pipeline;
mod planes;
mod pursuit;
mod qp;
mod report;
mod requests;
mod run;
mod search;
mod squares;
mod start;
mod statistics;
mod support;
mod targets;

#[pyo3::pymodule]
mod _dualfit {
    #[pymodule_export]
    use crate::cluster::{add_answers, answer, fit_on};
    #[pymodule_export]
    use crate::export::{export_models, export_pipeline, export_planes};
    #[pymodule_export]
    use crate::fit::{certify_unrestricted, fit};
    #[pymodule_export]
    use crate::fitted::{Reporter, fit_frame, tune_frame, write_text};
    #[pymodule_export]
    use crate::folds::path_scores;
    #[pymodule_export]
    use crate::gaussians::{fisher, fit_gaussians, gaussian_logs};
    #[pymodule_export]
    use crate::model::{Model, default_gamma};
    #[pymodule_export]
    use crate::networks::{fit_network, fit_perceptron};
    #[pymodule_export]
    use crate::paths::{path, path_alphas};
    #[pymodule_export]
    use crate::penalties::tune_penalties;
    #[pymodule_export]
    use crate::pipeline::Pipeline;
    #[pymodule_export]
    use crate::planes::{plane_scores, planes, softmax};
    #[pymodule_export]
    use crate::pursuit::{atom_names, atom_values, pursue};
    #[pymodule_export]
    use crate::qp::{QpSolver, parse_mps};
    #[pymodule_export]
    use crate::search::{kernel_leave_one_out, ridge_leave_one_out, svc_path};
    #[pymodule_export]
    use crate::start::start;
    #[pymodule_export]
    use crate::statistics::Statistics;
}
