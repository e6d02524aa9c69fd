//! Which class is the positive one, and when to predict it.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Settings;
use crate::data::find_class;
use crate::{Error, Response};

/// Names of classes that answer a question: the no, and then the yes.
const ANSWERS: [[&str; 2]; 9] = [
    ["0", "1"],
    ["-1", "1"],
    ["no", "yes"],
    ["n", "y"],
    ["false", "true"],
    ["f", "t"],
    ["negative", "positive"],
    ["neg", "pos"],
    ["off", "on"],
];

/// When the positive class is predicted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[non_exhaustive]
pub enum Threshold {
    /// From this probability on.
    Probability(f64),
    /// So that F1 is greatest on held-out rows.
    F1,
    /// So that balanced accuracy is.
    Balanced,
}

/// What each kind of mistake costs. A right answer costs nothing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Costs {
    /// Predicting the positive class wrongly.
    pub false_positive: f64,
    /// Missing it.
    pub false_negative: f64,
}

impl Costs {
    /// The cost of so many mistakes.
    pub fn total(self, false_positives: f64, false_negatives: f64) -> f64 {
        self.false_positive * false_positives + self.false_negative * false_negatives
    }
}

impl Settings {
    /// The options that change no fit, only what is made of it.
    pub const DECISIONS: [&str; 3] = ["positive-class", "threshold", "cost"];

    pub(crate) fn without_decisions(&self) -> Self {
        Self { positive_class: None, threshold: None, cost: None, ..self.clone() }
    }

    /// Whether the threshold comes from held-out rows.
    pub(crate) fn chooses_threshold(&self) -> bool {
        self.cost.is_some() || matches!(self.threshold, Some(Threshold::F1 | Threshold::Balanced))
    }

    pub(super) fn check_decisions(&self) -> Result<(), Error> {
        if self.threshold.is_some() && self.cost.is_some() {
            return Err(Error::Unused {
                option: "threshold".into(),
                by: "a fit with --cost".into(),
            });
        }
        // A program can set values that no text gives.
        self.threshold.map(|own| String::from(own).parse::<Threshold>()).transpose()?;
        self.cost.map(|own| String::from(own).parse::<Costs>()).transpose().map(drop)
    }

    /// The position of the positive class: the one that is named or, of two, the yes of a yes and a
    /// no, or else the one of less weight. A threshold is refused unless there are two.
    pub fn positive_for(&self, response: &Response) -> Result<Option<usize>, Error> {
        let Some(labels) = response.labels() else {
            let is_idle = *self == self.without_decisions();
            return if is_idle { Ok(None) } else { Err(Error::TwoClasses(0)) };
        };
        let (names, totals) = (&labels.classes, response.class_totals());
        let weighted = response.class_weighted(self)?.class_totals();
        let present = Vec::from_iter((0..names.len()).filter(|&class| weighted[class] > 0.0));
        if present.len() != 2 && (self.threshold.is_some() || self.cost.is_some()) {
            return Err(Error::TwoClasses(present.len()));
        }
        if let Some(name) = &self.positive_class {
            let own = Vec::from_iter(present.iter().map(|&class| names[class].clone()));
            return Ok(Some(present[find_class(&own, name)?]));
        }
        let [a, b] = present[..] else { return Ok(None) };
        let answers = |no: usize, yes: usize| {
            let pair = [no, yes].map(|class| names[class].to_lowercase());
            ANSWERS.iter().any(|answer| *answer == pair)
        };
        let is_earlier = answers(b, a) || (!answers(a, b) && totals[a] < totals[b]);
        Ok(Some(if is_earlier { a } else { b }))
    }

    /// With that class by name, since a part of the rows might make another one the rarer.
    pub(crate) fn with_positive_class(&self, response: &Response) -> Result<Self, Error> {
        let named = self.positive_for(response)?.zip(response.labels());
        let positive_class = named.map(|(class, labels)| labels.classes[class].clone());
        Ok(Self { positive_class, ..self.clone() })
    }
}

impl FromStr for Threshold {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match (text.trim().to_lowercase().as_str(), text.trim().parse()) {
            ("f1", _) => Ok(Self::F1),
            ("balanced", _) => Ok(Self::Balanced),
            (_, Ok(p)) if p > 0.0 && p < 1.0 => Ok(Self::Probability(p)),
            _ => Err(Error::value("threshold", text, "between 0 and 1, or f1 or balanced")),
        }
    }
}

impl From<Threshold> for String {
    fn from(threshold: Threshold) -> Self {
        match threshold {
            Threshold::Probability(p) => p.to_string(),
            Threshold::F1 => "f1".into(),
            Threshold::Balanced => "balanced".into(),
        }
    }
}

impl FromStr for Costs {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let cost = |kind: &str| {
            let mut pairs = text.split(',').filter_map(|pair| pair.split_once('='));
            let value = pairs.find(|(name, _)| name.trim().eq_ignore_ascii_case(kind))?.1;
            value.trim().parse().ok().filter(|&cost| cost > 0.0 && cost < f64::INFINITY)
        };
        match (cost("FP"), cost("FN"), text.split(',').count()) {
            (Some(false_positive), Some(false_negative), 2) => {
                Ok(Self { false_positive, false_negative })
            }
            _ => Err(Error::value("cost", text, "like FP=1,FN=20, with both costs above 0")),
        }
    }
}

impl From<Costs> for String {
    fn from(costs: Costs) -> Self {
        format!("FP={},FN={}", costs.false_positive, costs.false_negative)
    }
}

impl TryFrom<String> for Threshold {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl TryFrom<String> for Costs {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}
