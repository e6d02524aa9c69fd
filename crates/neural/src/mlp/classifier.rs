use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Targets};
use dualfit_opt_core::descent::probabilities;
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

use super::objective::Objective;
use super::truth::Truth;
use super::{Mlp, Network, check_alpha};
use crate::Error;

/// A network for classes, from [`Mlp::classifier`].
#[derive(Debug, Clone, PartialEq)]
pub struct MlpClassifier(pub(super) Mlp);

impl MlpClassifier {
    /// Fits with seed 0.
    pub fn fit<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<Fit<MlpClassifierModel<L>>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits under a [`Control`]. Its gap plays no part.
    pub fn fit_with<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<Fit<MlpClassifierModel<L>>, Error> {
        self.train(None, x, y.into(), control)
    }

    /// Carries on from an earlier model with the same features, layers and classes.
    pub fn resume<'t, L: Label + 't>(
        &self,
        from: &MlpClassifierModel<L>,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<Fit<MlpClassifierModel<L>>, Error> {
        self.train(Some(from), x, y.into(), control)
    }

    fn train<L: Label>(
        &self,
        from: Option<&MlpClassifierModel<L>>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        control: &Control,
    ) -> Result<Fit<MlpClassifierModel<L>>, Error> {
        let classes = Classes::of(y, x.nrows())?;
        if from.is_some_and(|from| from.classes != classes) {
            return Err(Error::Resume("classes"));
        }
        let indices = classes.encode(y, x.nrows())?;
        let truth = Truth::Classes(Targets { values: &indices, weights: y.weights });
        let fit =
            self.0.train(from.map(|from| &from.network), x, truth, classes.outputs(), control)?;
        Ok(fit.map(|network| MlpClassifierModel { classes, network, alpha: self.0.alpha }))
    }
}

/// A fitted [`MlpClassifier`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct MlpClassifierModel<L> {
    classes: Classes<L>,
    network: Network,
    alpha: f64,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Unchecked<L> {
    classes: Classes<L>,
    network: Network,
    alpha: f64,
}

impl<L: Label> TryFrom<Unchecked<L>> for MlpClassifierModel<L> {
    type Error = Error;

    fn try_from(Unchecked { classes, network, alpha }: Unchecked<L>) -> Result<Self, Error> {
        check_alpha(alpha)?;
        if network.outputs() != classes.outputs() {
            return Err(Error::Damaged("the outputs do not match the classes"));
        }
        Ok(Self { classes, network, alpha })
    }
}

impl<L: Label> MlpClassifierModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The layers and their parameters.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The outputs: for two classes one column, the log-odds of the later; otherwise one per class.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        self.network.apply(x)
    }

    /// The probability of each class, one row per row of `x`.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        Ok(probabilities(&self.decision(x)?)?)
    }

    /// The most probable class of each row. A tie goes to the earlier class.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.classes.highest(&self.decision(x)?))
    }

    /// Recomputes the objective and its gradient's largest entry from the training data.
    pub fn certify<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 't,
    {
        x.expect_features(self.network.widths[0])?;
        let y = y.into();
        let indices = self.classes.encode(y, x.nrows())?;
        let truth = Truth::Classes(Targets { values: &indices, weights: y.weights });
        Objective { network: &self.network, alpha: self.alpha, x: x.by_rows(), truth }.certify()
    }
}
