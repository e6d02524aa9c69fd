//! What ties a model file to its training data, and its parts to one another.

use super::Pipeline;
use crate::data::{digest, fingerprint};
use crate::{Dataset, Error, Model, Prepared, Preprocessing, Response, Target, Task};

impl Pipeline {
    /// Of the training data, and of all in the file but the claims that `verify` can recompute.
    /// It is made of stored values only, so it is the same on every processor.
    pub(super) fn fingerprint(&self, prepared: &Prepared<'_>, response: &Response) -> String {
        let unproven = self.certificate.dual.is_none().then_some(self.status);
        let Self { input, classes, preprocessing, model, .. } = self;
        let contents = match self.version {
            1 => fingerprint::of_value(&serde_json::json!([preprocessing.encoder, unproven]))
                .wrapping_add(self.lists_of_version_1()),
            _ => digest(&(unproven, input, classes, preprocessing, model)),
        };
        let parts = [
            prepared.fingerprint,
            fingerprint::of_response(response),
            fingerprint::of_settings(&self.settings),
            contents,
            digest(&self.targets),
            self.digest_of_judgement(),
        ];
        format!("{:016x}", parts.into_iter().fold(0, u64::wrapping_add))
    }

    /// Whether these are the very rows, targets and weights of the fit.
    pub(crate) fn was_fitted_to(&self, dataset: &Dataset) -> Result<bool, Error> {
        if dataset.rows() != self.training.rows {
            return Ok(false);
        }
        let encoded = self.preprocessing.encode(dataset, None)?;
        Ok(self.fingerprint(&encoded, &self.as_fitted(dataset)) == self.training.fingerprint)
    }

    /// The response as a fit to this data would have seen it.
    pub(super) fn as_fitted(&self, dataset: &Dataset) -> Response {
        match self.task() {
            Task::Novelty => dataset.response().with_target(Target::None),
            _ => self.aligned(dataset.response()),
        }
    }

    /// Of the parts that may be added after the fit. It is 0 if there are none, as before version 4.
    pub(super) fn digest_of_judgement(&self) -> u64 {
        // The digest passes over a 0, which is a class here.
        let positive = self.positive.map(|class| class + 1);
        digest(&(positive, self.cut, &self.validation, &self.intervals))
    }

    /// Version 1 covers only those numbers that the certificate may not depend on.
    fn lists_of_version_1(&self) -> u64 {
        let Preprocessing { scaler, pca, .. } = &self.preprocessing;
        let sigmoids: Vec<f64> = match &self.model {
            Model::Svc(model) => {
                model.sigmoids().into_iter().flatten().flat_map(|s| [s.slope, s.offset]).collect()
            }
            _ => Vec::new(),
        };
        let mut lists = vec![&sigmoids[..]];
        lists.extend(scaler.iter().flat_map(|scaler| [scaler.shift(), scaler.scale()]));
        lists.extend(pca.iter().flat_map(|pca| [pca.mean(), pca.components().values()]));
        if let Model::Perceptron(model) = &self.model {
            lists.extend([model.coefficients().values(), model.intercepts()]);
        }
        fingerprint::of_lists(&lists)
    }
}
