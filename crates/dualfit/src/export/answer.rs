//! What a graph says of the rows, and the outputs that hold it.

use dualfit_onnx::{Kind, Value};

/// The names of the outputs.
pub const OUTPUTS: [&str; 3] = ["prediction", "decision", "probability"];

pub enum Answer<'g> {
    /// A column for each target.
    Numbers(Value<'g>),
    Classes(Scores<'g>),
}

pub struct Scores<'g> {
    /// A column of positions among the model's classes.
    pub class: Value<'g>,
    pub decision: Value<'g>,
    /// The columns of `decision`.
    pub width: usize,
    pub probability: Option<Value<'g>>,
}

impl<'g> Scores<'g> {
    /// The class that scores highest. A single score above 0 means the later of two.
    pub fn highest(decision: Value<'g>, width: usize) -> Self {
        let class =
            if width == 1 { decision.above(0.0).cast(Kind::Int64) } else { decision.argmax() };
        Self { class, decision, width, probability: None }
    }

    /// The same, of log-odds or of log-probabilities up to a constant.
    pub fn logits(decision: Value<'g>, width: usize) -> Self {
        let both = || decision.graph().concat(1, &[decision.repeat_for_rows(&[0.0]), decision]);
        let probability = if width == 1 { both() } else { decision }.softmax();
        Self { probability: Some(probability), ..Self::highest(decision, width) }
    }

    /// The later of two classes from a score of 0 on.
    pub fn by_sign(decision: Value<'g>) -> Self {
        let class = decision.at_least(0.0).cast(Kind::Int64);
        Self { class, decision, width: 1, probability: None }
    }
}

impl Answer<'_> {
    /// Adds the outputs, for the names of the model's classes or for so many `targets`. Without a
    /// number of those, there is one, and its predictions are a vector.
    pub fn write(self, classes: &[&str], targets: Option<usize>) {
        let [prediction, decision, probability] = OUTPUTS;
        match self {
            Self::Numbers(y) => y.graph().output(prediction, y, Kind::Double, targets),
            Self::Classes(scores) => {
                let graph = scores.class.graph();
                let names = graph.strings(classes.iter().copied()).gather(0, scores.class);
                graph.output(prediction, names, Kind::String, None);
                let width = Some(scores.width).filter(|&width| width > 1);
                graph.output(decision, scores.decision, Kind::Double, width);
                if let Some(own) = scores.probability {
                    graph.output(probability, own, Kind::Double, Some(classes.len()));
                }
                graph.describe("classes", serde_json::json!(classes).to_string());
            }
        }
    }
}
