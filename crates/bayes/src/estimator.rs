//! The models as generic code takes them.

use crate::{Discriminant, DiscriminantModel, Error, Label};

dualfit_opt_core::estimators! {
    [L: Label] L: DiscriminantModel<L> = Discriminant;
}
