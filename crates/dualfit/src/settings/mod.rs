//! What to fit: the model, its hyperparameters and the preprocessing.

mod choices;
mod decisions;
mod estimators;
mod family;
mod losses;
mod options;
mod row;
mod spread;
mod structure;
mod typed;

use std::fmt;

use serde_json::{Map, Value};

pub(crate) use choices::choice;
pub use choices::{ClassWeight, FeatureMap, KernelKind, LossKind, PenaltyKind, Scale};
pub use decisions::{Costs, Threshold};
pub use family::{Family, Task};
pub(crate) use losses::scoring;
pub use options::{OptionInfo, Settings};
pub(crate) use row::{Span, Unit};
pub(crate) use spread::{slips, sound_range};
pub use structure::Bound;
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
        if self.threshold.is_some() || self.cost.is_some() {
            all.retain(|name, _| name != "threshold" && name != "cost");
        }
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
        let row = family.row();
        let offered = match option {
            "penalty" => self.penalty.map(|penalty| row.penalties.contains(&penalty)),
            "loss" => self.loss.map(|loss| row.losses.contains(&loss)),
            _ => None,
        };
        if !offered.unwrap_or_else(|| family.uses(option)) {
            return Some(format!("the model {family}"));
        }
        // Huber's threshold is either in the target's units or in those of a fitted scale.
        match option {
            "delta" if self.epsilon.is_some() => return Some("huber with --epsilon".into()),
            "epsilon" if self.delta.is_some() && family.uses("delta") => {
                return Some("huber with --delta".into());
            }
            "kernel" | "gamma" | "degree" | "coef0" | "centres"
                if family == Family::Logistic
                    && self.kernel.is_none()
                    && self.centres.is_none() =>
            {
                return Some("the model logistic without --kernel".into());
            }
            "penalty" | "l1-ratio" | "penalty-group" | "unpenalised" | "non-negative" | "bound"
                if self.is_kernel_logistic() =>
            {
                return Some("logistic with a kernel".into());
            }
            _ => {}
        }
        let (kernel, penalty) = (self.kernel_kind(), self.penalty_kind());
        let by_kernel = match option {
            "gamma" => matches!(kernel, Poly | Rbf | Laplace | Sigmoid),
            "centres" => matches!(kernel, Poly | Rbf | Laplace | Product),
            "degree" => kernel == Poly,
            "coef0" => matches!(kernel, Poly | Sigmoid),
            "scale" => kernel != Precomputed || self.scale == Some(Scale::None),
            "pca" | "features" => kernel != Precomputed,
            _ => true,
        };
        let by_penalty = match option {
            "c" | "alpha" | "unpenalised" => penalty != PenaltyKind::None,
            "penalty-group" => penalty == PenaltyKind::Group,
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
        if self.delta.is_some() && self.epsilon.is_some() {
            return Err(Error::Unused {
                option: "delta".into(),
                by: "huber with --epsilon".into(),
            });
        }
        self.given().keys().try_for_each(|option| self.check_used(option))?;
        self.check_decisions()?;
        self.check_structure()
    }

    /// Refuses an idle option. One that the model takes with other values is named with its own.
    pub(crate) fn check_used(&self, option: &str) -> Result<(), Error> {
        let Some(by) = self.objection(option) else { return Ok(()) };
        let is_linear = self.model.is_some_and(|model| model.uses("bound"));
        let option = match (option, self.penalty, self.loss) {
            ("penalty", Some(penalty), _) if is_linear => format!("penalty {penalty}"),
            ("loss", _, Some(loss)) if is_linear => format!("loss {loss}"),
            _ => option.to_owned(),
        };
        Err(Error::Unused { option, by })
    }
}

/// The options that are set, but for the model, as `c=10 kernel=rbf`.
impl fmt::Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let options = self.given().into_iter().filter(|(name, _)| name != "model");
        let words: Vec<String> = options
            .map(|(name, value)| match value {
                Value::Bool(_) => name,
                value => {
                    let option = Self::OPTIONS.iter().find(|option| option.name == name);
                    let separator = option.and_then(|option| option.separator);
                    format!("{name}={}", text(&value, separator.unwrap_or(',')))
                }
            })
            .collect();
        f.write_str(&words.join(" "))
    }
}

/// A value as it is typed. Items are parted by `separator`, and their own by the next of `;,=`.
fn text(value: &Value, separator: char) -> String {
    match value {
        Value::String(word) => word.clone(),
        Value::Array(items) => {
            let inner = if separator == ';' { ',' } else { '=' };
            let items: Vec<String> = items.iter().map(|item| text(item, inner)).collect();
            items.join(&separator.to_string())
        }
        Value::Object(variant) => variant.values().map(|inner| text(inner, separator)).collect(),
        number => number.as_f64().map(crate::significant).unwrap_or_default(),
    }
}
