//! A linear model in the user's own terms: named features, in the units of the input.

use dualfit_matrix::compensated;

use super::Pipeline;
use crate::data::Origin;
use crate::{Model, Plane, Preprocessing};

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
}
