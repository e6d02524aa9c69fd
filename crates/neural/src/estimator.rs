//! The models as generic code takes them.

use crate::{
    Error, Label, MlpClassifier, MlpClassifierModel, MlpRegressor, MlpRegressorModel, Perceptron,
    PerceptronModel,
};

dualfit_opt_core::estimators! {
    [] f64: MlpRegressorModel = MlpRegressor;
    [L: Label] L: MlpClassifierModel<L> = MlpClassifier;
    [L: Label] L: PerceptronModel<L> = Perceptron;
}
