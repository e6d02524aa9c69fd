//! The models as generic code takes them.

use std::borrow::Borrow;

use crate::{
    BasisPursuit, ElasticNet, Error, Glm, GlmModel, KernelLogistic, KernelLogisticModel,
    KernelRidge, KernelRidgeModel, Label, LinearModel, Logistic, LogisticModel, Ols, Ridge,
    Structure,
};

dualfit_opt_core::estimators! {
    [] f64: LinearModel = Ols, Ridge, ElasticNet, BasisPursuit;
    [] f64: GlmModel = Glm;
    [] f64: KernelRidgeModel = KernelRidge;
    [L: Label] L: KernelLogisticModel<L> = KernelLogistic;
    [L: Label] L: LogisticModel<L> = Logistic<S> where S: Borrow<Structure>;
}
