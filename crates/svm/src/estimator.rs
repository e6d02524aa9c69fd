//! The models as generic code takes them.

use std::borrow::Borrow;

use crate::{
    Error, HardMargin, Label, LinearSvc, LinearSvcModel, LinearSvr, LinearSvrModel, NuSvc, NuSvr,
    Structure, Svc, SvcModel, Svr, SvrModel,
};

dualfit_opt_core::estimators! {
    [] f64: SvrModel = Svr, NuSvr;
    [] f64: LinearSvrModel = LinearSvr<S> where S: Borrow<Structure>;
    [L: Label] L: SvcModel<L> = Svc, NuSvc, HardMargin;
    [L: Label] L: LinearSvcModel<L> = LinearSvc<S> where S: Borrow<Structure>;
}
