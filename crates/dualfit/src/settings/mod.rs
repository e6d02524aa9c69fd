//! What to fit: the model, its hyperparameters and the preprocessing.

mod choices;
mod estimators;
mod family;
mod options;
mod row;
mod spread;
mod typed;

use std::fmt;

use serde_json::{Map, Value};

pub(crate) use choices::choice;
pub use choices::{ClassWeight, FeatureMap, KernelKind, LossKind, PenaltyKind, Scale};
pub use family::{Family, Task};
pub use options::{OptionInfo, Settings};
pub(crate) use row::{Span, Unit};
pub(crate) use spread::slips;
pub(crate) use typed::Typed;

use crate::Error;

impl Settings {
    /// This model with its defaults.
    pub fn new(model: Family) -> Self {
        Self { model: Some(model), ..Self::default() }
    }

    /// Sets an option from its name and text, as in `set("l1-ratio", "0.5")`.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), Error> {
        let names = || Vec::from_iter(Self::OPTIONS.iter().map(|option| option.name));
        let option = Self::OPTIONS.iter().find(|option| option.name == name);
        (option.ok_or_else(|| Error::unknown("option", name, &names()))?.set)(self, text)
    }

    /// The options that are set, by name.
    pub fn given(&self) -> Map<String, Value> {
        let Ok(Value::Object(mut options)) = serde_json::to_value(self) else { unreachable!() };
        options.retain(|_, value| !value.is_null() && *value != false);
        options
    }

    /// These settings, with what they leave out taken from `earlier` as far as it still applies.
    pub(crate) fn or(&self, earlier: &Self) -> Self {
        let settings = |options| serde_json::from_value(Value::Object(options)).unwrap_or_default();
        let (given, mut all) = (self.given(), earlier.given());
        all.extend(given.clone());
        let merged: Self = settings(all.clone());
        all.retain(|name, _| given.contains_key(name) || merged.uses(name));
        settings(all)
    }

    /// Whether the option of this name matters, given the model, its kernel and its penalty.
    pub fn uses(&self, option: &str) -> bool {
        self.objection(option).is_none()
    }

    /// The choice that makes an option idle.
    fn objection(&self, option: &str) -> Option<String> {
        use KernelKind::*;
        let family = self.model?;
        if !family.uses(option) {
            return Some(format!("the model {family}"));
        }
        let (kernel, penalty) = (self.kernel_kind(), self.penalty_kind());
        let by_kernel = match option {
            "gamma" => matches!(kernel, Poly | Rbf | Sigmoid),
            "degree" => kernel == Poly,
            "coef0" => matches!(kernel, Poly | Sigmoid),
            "scale" => kernel != Precomputed || self.scale == Some(Scale::None),
            "pca" | "features" => kernel != Precomputed,
            _ => true,
        };
        let by_penalty = match option {
            "c" | "alpha" => penalty != PenaltyKind::None,
            "l1-ratio" => penalty == PenaltyKind::ElasticNet,
            _ => true,
        };
        let kernel = (!by_kernel).then(|| format!("the kernel {kernel}"));
        kernel.or_else(|| (!by_penalty).then(|| format!("the penalty {penalty}")))
    }

    /// Refuses an option that the model does not use, and a number that is not finite. Each model
    /// checks the ranges of its own options when it is fitted.
    pub fn check(&self) -> Result<(), Error> {
        for OptionInfo { name, non_finite, .. } in Self::OPTIONS {
            if let Some(value) = non_finite(self) {
                return Err(Error::value(name, &value.to_string(), "a finite number"));
            }
        }
        let unused = |(option, _): (String, Value)| {
            self.objection(&option).map(|by| Error::Unused { option, by })
        };
        self.given().into_iter().find_map(unused).map_or(Ok(()), Err)
    }
}

/// The options that are set, but for the model, as `c=10 kernel=rbf`.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.given().into_iter().filter(|(name, _)| name != "model");
        let words: Vec<String> = options
            .map(|(name, value)| match value {
                Value::Bool(_) => name,
                value => format!("{name}={}", text(&value, ',')),
            })
            .collect();
        f.write_str(&words.join(" "))
    }
}

/// A value as it is typed. Items are parted by `separator`, and the items of those by `=`.
fn text(value: &Value, separator: char) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(|item| text(item, '=')).collect();
            items.join(&separator.to_string())
        }
        Value::Object(variant) => variant.values().map(|inner| text(inner, separator)).collect(),
        number => number.as_f64().map(crate::significant).unwrap_or_default(),
    }
}
