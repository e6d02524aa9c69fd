//! A linear model in the user's own terms: named features, in the units of the input.

use std::fmt;

use dualfit_matrix::{MatrixView, compensated};
use dualfit_opt_core::Control;
use dualfit_regress::{LogisticSummary, Summary};

use super::Pipeline;
use crate::data::Origin;
use crate::{Dataset, Error, Model, PenaltyKind, Plane, Preprocessing, Response};

/// The standard errors and tests of a fit without a penalty. It prints as R's tables do.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Statistics {
    /// Of `ols`.
    LeastSquares(Box<Summary>),
    /// Of `logistic` with no penalty.
    Logistic(LogisticSummary),
    /// Of each of several targets, after its name.
    #[serde(serialize_with = "by_name")]
    Several(Vec<(String, Statistics)>),
}

fn by_name<S: serde::Serializer>(all: &[(String, Statistics)], to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(all.iter().map(|(name, statistics)| (name, statistics)))
}

impl fmt::Display for Statistics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::LeastSquares(summary) => summary.fmt(f),
            Self::Logistic(summary) => summary.fmt(f),
            Self::Several(all) => all.iter().try_for_each(|(name, statistics)| {
                writeln!(f, "Target {name:?}\n{}\n", statistics.to_string().trim_end())
            }),
        }
    }
}

impl Preprocessing {
    pub(crate) fn input_names(&self, origin: &Origin) -> Vec<String> {
        let first =
            if let Origin::Libsvm(layout) = origin { layout.first_index() as usize } else { 1 };
        let name = |j: usize| format!("x{}", first + j);
        match (&self.encoder, &self.wide) {
            (Some(encoder), _) => encoder.feature_names(),
            (_, Some(wide)) => wide.stored.columns().iter().map(|&j| name(j as usize)).collect(),
            _ => (0..origin.features(None)).map(name).collect(),
        }
    }

    pub(crate) fn feature_names(&self, origin: &Origin) -> Vec<String> {
        let names = match &self.pca {
            Some(pca) => (1..=pca.variances().len()).map(|k| format!("pc{k}")).collect(),
            None => self.input_names(origin),
        };
        self.polynomial.and_then(|map| map.names(&names).ok()).unwrap_or(names)
    }

    /// The same function, of the features before scaling. After a map there is none such.
    pub(crate) fn unscaled(&self, plane: Plane) -> Plane {
        let Some(scaler) = self.scaler.as_ref().filter(|_| !self.is_mapped()) else { return plane };
        let coefficients: Vec<f64> =
            plane.coefficients.iter().zip(scaler.scale()).map(|(w, scale)| w / scale).collect();
        let shifts = coefficients.iter().zip(scaler.shift()).map(|(w, shift)| -w * shift);
        Plane { intercept: compensated::sum(shifts.chain([plane.intercept])), coefficients }
    }
}

impl Pipeline {
    /// The features before scaling: a table's numbers, dates and indicators, or `x1`, `x2`, ….
    /// Of a sparse matrix far wider than what it stores, only the columns in use are named.
    pub fn input_names(&self) -> Vec<String> {
        self.preprocessing.input_names(&self.input)
    }

    /// The features that the model sees.
    pub fn feature_names(&self) -> Vec<String> {
        self.preprocessing.feature_names(&self.input)
    }

    /// The model's [linear functions](Model::planes), with a coefficient for each of the
    /// [`feature_names`](Self::feature_names). Without PCA or a feature map they are in the units
    /// of the input.
    pub fn planes(&self) -> Vec<Plane> {
        self.model.planes().into_iter().map(|plane| self.preprocessing.unscaled(plane)).collect()
    }

    /// What each of the [`planes`](Self::planes) of a classifier is positive for, or the target
    /// that each predicts if there are several.
    pub fn plane_names(&self) -> Vec<String> {
        let classes = self.predicted_classes();
        match (&self.model, &classes[..]) {
            (Model::Several(_), _) => self.target_names(),
            (_, [_, later]) => vec![later.to_string()],
            (Model::Svc(_), _) => {
                let name = |(a, b): (usize, usize)| format!("{} vs {}", classes[b], classes[a]);
                dualfit_svm::class_pairs(classes.len()).map(name).collect()
            }
            _ => classes.iter().map(|class| class.to_string()).collect(),
        }
    }

    /// The standard errors of the [`planes`](Self::planes), from the training data; `None` for a
    /// model with a penalty or with bounds.
    pub fn statistics(&self, dataset: &Dataset) -> Result<Option<Statistics>, Error> {
        self.statistics_with(dataset, &Control::default())
    }

    /// The same, within the limits of `control`.
    pub fn statistics_with(
        &self,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<Option<Statistics>, Error> {
        let control = control.clone().gap(self.training.target_gap).start()?;
        let has_summary = matches!(self.model.parts(), [Model::Linear(_) | Model::Logistic(_), ..]);
        let is_free =
            self.settings.penalty_kind() == PenaltyKind::None && !self.settings.is_bounded();
        if !(has_summary && is_free) {
            return Ok(None);
        }
        let response = self.aligned(dataset.response());
        let response = response.class_weighted(&self.settings)?;
        self.model.check_targets(&response)?;
        let x = self.preprocessing.encode(dataset, None)?.x;
        // Without a penalty, scaling changes nothing but the units. The fit in the input's units
        // gives the errors in those, the intercept's too.
        let refit = self.preprocessing.scaler.is_some() && !self.preprocessing.is_mapped();
        let x = if refit { self.preprocessing.narrow(x)? } else { self.preprocessing.apply(x)? };
        let mut all = Vec::new();
        for (model, y) in self.model.parts().iter().zip(response.parts()) {
            let fit = || Model::fit(&self.settings, x.view(), &y, None, &control);
            let found = match refit.then(fit).transpose()? {
                Some(fit) if !fit.status.converged() => None,
                Some(fit) => self.summary(&fit.model, x.view(), &y, &control)?,
                None => self.summary(model, x.view(), &y, &control)?,
            };
            let Some(found) = found else { return Ok(None) };
            all.push(found);
        }
        if self.targets.is_empty() {
            return Ok(all.pop());
        }
        Ok(Some(Statistics::Several(self.target_names().into_iter().zip(all).collect())))
    }

    fn summary(
        &self,
        model: &Model,
        x: MatrixView<'_>,
        y: &Response,
        control: &Control,
    ) -> Result<Option<Statistics>, Error> {
        let names = self.feature_names();
        Ok(match model {
            Model::Linear(model) => {
                let summary = model.summary_with(x, y.values()?, control)?.named(&names);
                Some(Statistics::LeastSquares(Box::new(summary)))
            }
            Model::Logistic(model) => {
                let summary = model.summary_with(x, y.classes()?, control)?.named(&names);
                Some(Statistics::Logistic(summary.with_classes(&self.predicted_classes())))
            }
            _ => None,
        })
    }
}
