//! `--full-gap`: how far a compact model is from the optimum over all functions.

use dualfit::{Certificate, Control, Dataset, Error, Pipeline, Settings, Status};
use serde_json::{Map, Value, json};

use crate::{Front, Result, describe};

const STOPPED: &str = "stopped before the full gap was known; `dualfit verify --full-gap` finds it";

/// A compact model's certificate in the unrestricted problem, or why it was not found.
pub struct FullGap(Result<Certificate, Status>);

impl FullGap {
    /// Refuses a model that is not restricted.
    pub fn check(settings: &Settings) -> Result<()> {
        settings.most_centres().map(drop).ok_or(Error::NotCompact)
    }

    /// Finds it from the training data. Work that is stopped is a warning, and no error.
    pub fn find(
        pipeline: &Pipeline,
        dataset: &Dataset,
        control: &Control,
        front: &impl Front,
    ) -> Result<Self> {
        match front.watch(control, |control| pipeline.certify_unrestricted(dataset, control)) {
            Ok(certificate) => Ok(Self(Ok(certificate))),
            Err(error) => {
                let reason = error.stopped().ok_or(error)?;
                front.warn(STOPPED);
                Ok(Self(Err(reason.into())))
            }
        }
    }

    /// What stopped the work, if anything did.
    pub fn status(&self) -> Status {
        self.0.err().unwrap_or(Status::Optimal)
    }

    /// Its line in a summary.
    pub fn text(&self) -> String {
        let found = self.0.ok().and_then(|found| found.relative_gap().zip(found.dual));
        let about = |(gap, dual)| {
            format!("{gap:.1e}; no model of this kernel has an objective below {dual:.9e}")
        };
        describe::line("full gap", found.map_or("not known".into(), about))
    }

    /// Its keys in a JSON object.
    pub fn json(&self) -> Map<String, Value> {
        let (dual, gap) = self.0.map_or((None, None), |found| (found.dual, found.relative_gap()));
        describe::entries(json!({ "full_dual": dual, "full_gap": gap }))
    }
}
