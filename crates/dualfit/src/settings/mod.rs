//! What to fit: the model, its hyperparameters and the preprocessing.

mod choices;
mod estimators;
mod family;
mod spread;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use choices::choice;
pub use choices::{ClassWeight, FeatureMap, KernelKind, LossKind, PenaltyKind, Scale};
pub use family::{Family, Task};
pub(crate) use spread::slips;

use crate::Error;

/// The options of a fit, under the names that the command line gives them. What is left out has
/// its default, and an option that the model does not use is an error.
///
/// ```
/// use dualfit::{Family, Settings};
///
/// let mut settings = Settings { c: Some(10.0), ..Settings::new(Family::Svc) };
/// settings.set("kernel", "poly")?;
/// assert_eq!(settings.to_string(), "c=10 kernel=poly");
///
/// settings.set("alpha", "1")?;
/// assert!(settings.check().is_err());
/// # Ok::<(), dualfit::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
pub struct Settings {
    /// The model; by default one is chosen from the target and the size of the data.
    pub model: Option<Family>,
    /// The weight of the loss: 1, or for SVR the target's standard deviation.
    pub c: Option<f64>,
    /// The weight of the penalty: 1, or 0.1 for `mlp`.
    pub alpha: Option<f64>,
    /// The share of L1 in an elastic net: 0.5.
    pub l1_ratio: Option<f64>,
    /// The half-width of SVR's tube: a tenth of the target's standard deviation.
    pub epsilon: Option<f64>,
    /// The bound on the shares of errors and support vectors: 0.5.
    pub nu: Option<f64>,
    /// The loss of `linear-svc`: the hinge.
    pub loss: Option<LossKind>,
    /// The penalty of `logistic`: L2.
    pub penalty: Option<PenaltyKind>,
    /// The kernel: RBF, or linear for `hard-margin`.
    pub kernel: Option<KernelKind>,
    /// The kernel's γ: 1/(d · Var X).
    pub gamma: Option<f64>,
    /// The polynomial kernel's degree: 3.
    pub degree: Option<u32>,
    /// The constant in the polynomial and sigmoid kernels: 0.
    pub coef0: Option<f64>,
    /// Whether an SVM also learns class probabilities.
    pub probability: bool,
    /// How far a Gaussian model's covariances shrink, from 0 to 1: 0.
    pub shrinkage: Option<f64>,
    /// The class probabilities of a Gaussian model, in class order: the classes' shares.
    pub priors: Option<Vec<f64>>,
    /// The sizes of a network's hidden layers: one of 16.
    pub hidden: Option<Vec<usize>>,
    /// Whether the intercept is fixed at 0. Scaling then does not shift the features.
    pub no_intercept: bool,
    /// Factors on the weights of each class's rows.
    pub class_weight: Option<ClassWeight>,
    /// The scaling: standard for tables, none for matrices. For `one-class` under a kernel that
    /// centring would defeat, tables get maxabs.
    pub scale: Option<Scale>,
    /// The number of principal components to keep, after scaling.
    pub pca: Option<usize>,
    /// The feature map, applied last.
    pub features: Option<FeatureMap>,
}

impl Settings {
    /// This model with its defaults.
    pub fn new(model: Family) -> Self {
        Self { model: Some(model), ..Self::default() }
    }

    /// Sets an option from its name and text, as in `set("l1-ratio", "0.5")`.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), Error> {
        fn parse<T: FromStr>(name: &str, text: &str, expected: &'static str) -> Result<T, Error> {
            text.trim().parse().map_err(|_| Error::value(name, text, expected))
        }
        let (number, count) = ("a number", "a whole number");
        let items = || text.split(',');
        match name {
            "model" => self.model = Some(text.parse()?),
            "c" => self.c = Some(parse(name, text, number)?),
            "alpha" => self.alpha = Some(parse(name, text, number)?),
            "l1-ratio" => self.l1_ratio = Some(parse(name, text, number)?),
            "epsilon" => self.epsilon = Some(parse(name, text, number)?),
            "nu" => self.nu = Some(parse(name, text, number)?),
            "loss" => self.loss = Some(text.parse()?),
            "penalty" => self.penalty = Some(text.parse()?),
            "kernel" => self.kernel = Some(text.parse()?),
            "gamma" => self.gamma = Some(parse(name, text, number)?),
            "degree" => self.degree = Some(parse(name, text, count)?),
            "coef0" => self.coef0 = Some(parse(name, text, number)?),
            "probability" => self.probability = parse(name, text, "true or false")?,
            "shrinkage" => self.shrinkage = Some(parse(name, text, number)?),
            "priors" => {
                let priors = items().map(|item| parse(name, item, number));
                self.priors = Some(priors.collect::<Result<_, _>>()?);
            }
            "hidden" => {
                let sizes = items().map(|item| parse(name, item, count));
                self.hidden = Some(sizes.collect::<Result<_, _>>()?);
            }
            "no-intercept" => self.no_intercept = parse(name, text, "true or false")?,
            "class-weight" => self.class_weight = Some(text.parse()?),
            "scale" => self.scale = Some(text.parse()?),
            "pca" => self.pca = Some(parse(name, text, count)?),
            "features" => self.features = Some(text.parse()?),
            _ => {
                let options = Self::default().options();
                let names: Vec<&str> = options.keys().map(String::as_str).collect();
                return Err(Error::unknown("option", name, &names));
            }
        }
        Ok(())
    }

    /// The options that are set, by name.
    pub fn given(&self) -> Map<String, Value> {
        let mut options = self.options();
        options.retain(|_, value| !value.is_null() && *value != false);
        options
    }

    fn options(&self) -> Map<String, Value> {
        let Ok(Value::Object(options)) = serde_json::to_value(self) else { unreachable!() };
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
        let by_penalty = match (family, option) {
            (Family::Logistic, "c") => penalty != PenaltyKind::None,
            (Family::Logistic, "l1-ratio") => penalty == PenaltyKind::ElasticNet,
            _ => true,
        };
        let kernel = (!by_kernel).then(|| format!("the kernel {kernel}"));
        kernel.or_else(|| (!by_penalty).then(|| format!("the penalty {penalty}")))
    }

    /// Refuses an option that the model does not use, and a number that is not finite. Each model
    /// checks the ranges of its own options when it is fitted.
    pub fn check(&self) -> Result<(), Error> {
        let Self { c, alpha, l1_ratio, epsilon, nu, gamma, coef0, shrinkage, .. } = *self;
        let names = ["c", "alpha", "l1-ratio", "epsilon", "nu", "gamma", "coef0", "shrinkage"];
        let values = [c, alpha, l1_ratio, epsilon, nu, gamma, coef0, shrinkage];
        let priors = self.priors.iter().flatten().map(|&prior| ("priors", Some(prior)));
        for (name, value) in names.into_iter().zip(values).chain(priors) {
            if let Some(value) = value.filter(|value| !value.is_finite()) {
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
