//! The whole pipeline as an ONNX graph.

use std::path::Path;

use dualfit_datasets::Encoder;
use dualfit_onnx::{Graph, Kind, Onnx, Value};

use super::{Cut, Pipeline};
use crate::data::Origin;
use crate::export::{Answer, MATRIX, OUTPUTS, Scores, Voting, number};
use crate::{Access, Error, write_atomic};

impl Pipeline {
    /// The preprocessing and the model as an ONNX graph, which predicts as this does. A step that
    /// ONNX cannot express is an [`Error::Export`] that names it.
    pub fn to_onnx(&self) -> Result<Onnx, Error> {
        let exposure = self.columns().exposure;
        let columns = self.preprocessing.encoder.iter().flat_map(Encoder::columns);
        let inputs = columns.map(|(name, _)| name).chain(exposure.as_deref()).chain([MATRIX]);
        let graph = Graph::new(inputs.chain(OUTPUTS));

        let x = self.preprocessing.export(&graph, &self.input)?;
        let answer = match (self.model.export(&x, Voting::default())?, exposure, &self.input) {
            (Answer::Numbers(rates), Some(name), Origin::Table { notation, .. }) => {
                let exposure = number(&graph, &name, &notation.missing_numbers());
                Answer::Numbers(rates * exposure.below(0.0).choose(f64::NAN, exposure))
            }
            (Answer::Classes(scores), ..) => {
                Answer::Classes(Scores { class: self.class_under_cut(&scores), ..scores })
            }
            (answer, ..) => answer,
        };
        let targets = self.target_names();
        if !targets.is_empty() {
            graph.describe("targets", serde_json::json!(targets).to_string());
        }
        answer.write(&self.predicted_classes(), (!targets.is_empty()).then_some(targets.len()));
        Ok(graph.finish()?)
    }

    /// Who may read a file that is made of this pipeline.
    pub fn access(&self) -> Access {
        self.access
    }

    /// Writes the [graph](Self::to_onnx) as a file, in the way of [`save`](Self::save).
    pub fn export_onnx(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let bytes = self.to_onnx()?.to_bytes();
        Ok(write_atomic(path, self.access, |file| file.write_all(&bytes))?)
    }

    fn class_under_cut<'g>(&self, scores: &Scores<'g>) -> Value<'g> {
        let is_later = self.positive == self.model.classes().last().copied();
        let (evidence, least) = match (self.cut, scores.probability) {
            (Some(Cut::Probability(least)), Some(both)) => (both.columns([is_later.into()]), least),
            (Some(Cut::Decision(least)), _) if is_later => (scores.decision, least),
            (Some(Cut::Decision(least)), _) => (-scores.decision, least),
            _ => return scores.class,
        };
        if is_later { evidence.at_least(least) } else { evidence.below(least) }.cast(Kind::Int64)
    }
}
