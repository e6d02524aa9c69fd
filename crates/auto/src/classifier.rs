//! The blend for classes.

use dualfit_matrix::Classes;
use dualfit_opt_core::descent::probabilities;
use serde::{Deserialize, Serialize};

use crate::blend::Reading;
use crate::member::Link;
use crate::search::{self, Goal};
use crate::training::Training;
use crate::{Blend, Certificate, Control, Error, Fit, Label, Matrix, MatrixView, Result, Targets};

/// A classifier that chooses its own shape and penalties, and calibrates its probabilities.
/// `docs/auto.md` has the method.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub struct AutoClassifier {}

/// A fitted [`AutoClassifier`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct AutoClassifierModel<L>(Parts<L>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Parts<L> {
    classes: Classes<L>,
    blend: Blend,
}

impl<L: Label> TryFrom<Parts<L>> for AutoClassifierModel<L> {
    type Error = Error;

    fn try_from(parts: Parts<L>) -> Result<Self> {
        let suits = |reading: &Reading| matches!(*reading, Reading::LogOdds { share, .. } if share > 0.0 && share < 1.0);
        parts.blend.check(parts.classes.outputs(), suits).map(|()| Self(parts))
    }
}

/// The targets are the indicator of each class, or of the later of two.
fn training<'a, L: Label>(
    classes: &Classes<L>,
    x: MatrixView<'a>,
    y: Targets<'_, L>,
) -> Result<Training<'a>> {
    let (values, skipped) = (&classes.encode(y, x.nrows())?, classes.len() - classes.outputs());
    let indicator = |&class: &usize, c| f64::from(class == c + skipped);
    Training::new(x, Targets { values, weights: y.weights }, classes.outputs(), indicator)
}

impl AutoClassifier {
    /// The classifier.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
    ) -> Result<Fit<AutoClassifierModel<L>>> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits. If it is stopped, the blend is of the members that were ready.
    pub fn fit_with<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        control: &Control,
    ) -> Result<Fit<AutoClassifierModel<L>>> {
        let y = y.into();
        let classes = Classes::of(y, x.nrows())?;
        let fit = search::blend(&training(&classes, x, y)?, Goal::Classes, control)?;
        Ok(fit.map(|blend| AutoClassifierModel(Parts { classes, blend })))
    }
}

impl<L: Label> AutoClassifierModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.0.classes
    }

    /// Its members.
    pub fn blend(&self) -> &Blend {
        &self.0.blend
    }

    /// The scores: for two classes one column, the log-odds of the later; otherwise one per class,
    /// which is its log-probability up to a constant of the row.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix> {
        let estimates = self.0.blend.estimates(x)?;
        let score = |odds| if estimates.len() == 1 { odds } else { -Link::Logit.loss(1.0, odds) };
        let scores = (0..x.nrows()).flat_map(|i| estimates.iter().map(move |own| score(own[i])));
        Ok(Matrix::dense(x.nrows(), estimates.len(), scores.collect())?)
    }

    /// The probability of each class, one row per row of `x`.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix> {
        Ok(probabilities(&self.decision(x)?)?)
    }

    /// The most probable class of each row. A tie goes to the earlier class.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>> {
        Ok(self.0.classes.highest(&self.decision(x)?))
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
    ) -> Result<Certificate>
    where
        L: 'y,
    {
        self.0.blend.certify(&training(&self.0.classes, x, y.into())?)
    }
}
