//! The table of options. A row makes a field of [`Settings`], its parser and its line of help.

use serde::{Deserialize, Serialize};

use super::typed::Typed;
use super::{Bound, ClassWeight, Family, FeatureMap, KernelKind, LossKind, PenaltyKind, Scale};
use crate::{Costs, Error, Threshold};

/// One of [`Settings::OPTIONS`], described for a front that takes options as text.
#[derive(Debug, Clone, Copy)]
pub struct OptionInfo {
    /// Its name, as [`Settings::set`] takes it.
    pub name: &'static str,
    /// The heading that it is listed under.
    pub heading: &'static str,
    /// What stands for its value in help. A flag has none.
    pub placeholder: Option<&'static str>,
    /// The names that it takes, if it takes one of a few.
    pub choices: &'static [&'static str],
    /// What parts its items, if it takes several.
    pub separator: Option<char>,
    doc: &'static str,
    pub(super) set: fn(&mut Settings, &str) -> Result<(), Error>,
    pub(super) non_finite: fn(&Settings) -> Option<f64>,
}

impl OptionInfo {
    /// What it means, and its default if it has one.
    pub fn help(&self) -> (&'static str, Option<&'static str>) {
        let doc = self.doc.trim().trim_end_matches('.');
        doc.split_once(". Default: ").map_or((doc, None), |(about, usual)| (about, Some(usual)))
    }
}

macro_rules! options {
    ($(#[$about:meta])* Settings; $($heading:literal {
        $($(#[doc = $doc:literal])+ $field:ident: $kind:ty = $name:literal $($value:literal)?,)*
    })*) => {
        $(#[$about])*
        #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, rename_all = "kebab-case", deny_unknown_fields)]
        pub struct Settings {
            $($($(#[doc = $doc])+ pub $field: $kind,)*)*
        }

        impl Settings {
            /// Every option.
            pub const OPTIONS: &[OptionInfo] = &[$($(OptionInfo {
                name: $name,
                heading: $heading,
                placeholder: [$(Some($value),)? None][0],
                choices: <$kind>::CHOICES,
                separator: <$kind>::SEPARATOR,
                doc: concat!($($doc),+),
                set: |all, text| Typed::read($name, text).map(|value| all.$field = value),
                non_finite: |all| all.$field.non_finite(),
            },)*)*];
        }
    };
}

options! {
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
    Settings;

    "Model" {
        /// The model. Default: chosen from the target and the size of the data.
        model: Option<Family> = "model" "NAME",
        /// Weight of the loss. Default: 1; SVR: follows the target's standard deviation.
        c: Option<f64> = "c" "C",
        /// Weight of the penalty. Default: 1; mlp: 0.1; poisson, gamma, tweedie, huber and
        /// quantile: as much as one row weighs.
        alpha: Option<f64> = "alpha" "ALPHA",
        /// Share of L1 in an elastic net. Default: 0.5.
        l1_ratio: Option<f64> = "l1-ratio" "RHO",
        /// Half-width of SVR's tube; huber's threshold in units of a fitted scale. Default: SVR: a
        /// tenth of the target's standard deviation.
        epsilon: Option<f64> = "epsilon" "EPSILON",
        /// Bound on the shares of errors and support vectors. Default: 0.5.
        nu: Option<f64> = "nu" "NU",
        /// Power of the mean in the variance, from 1 to 2. Default: 1.5.
        power: Option<f64> = "power" "P",
        /// Residual beyond which the loss grows linearly. Default: half the target's median
        /// absolute deviation.
        delta: Option<f64> = "delta" "DELTA",
        /// Share of the targets that lie below the prediction. Default: 0.5.
        quantile: Option<f64> = "quantile" "TAU",
        /// Loss. Default: hinge, or epsilon-insensitive.
        loss: Option<LossKind> = "loss" "LOSS",
        /// Penalty. Default: l2; lasso: l1.
        penalty: Option<PenaltyKind> = "penalty" "PENALTY",
        /// Kernel. Default: rbf; hard-margin, and logistic without --centres: linear.
        kernel: Option<KernelKind> = "kernel" "KERNEL",
        /// Gamma of the poly, rbf, laplace and sigmoid kernels. Default: 1/(features * variance);
        /// laplace: its root.
        gamma: Option<f64> = "gamma" "GAMMA",
        /// Degree of the poly kernel. Default: 3.
        degree: Option<u32> = "degree" "DEGREE",
        /// Constant in the poly and sigmoid kernels. Default: 0.
        coef0: Option<f64> = "coef0" "COEF0",
        /// Make the model a sum over at most M rows, fitted in time proportional to the rows. Default:
        /// no limit; logistic with a kernel: 1000.
        centres: Option<usize> = "centres" "M",
        /// Also learn class probabilities.
        probability: bool = "probability",
        /// How far the covariances shrink, from 0 to 1. Default: 0.
        shrinkage: Option<f64> = "shrinkage" "SHRINKAGE",
        /// Class probabilities, in sorted class order. Default: the classes' shares.
        priors: Option<Vec<f64>> = "priors" "P,...",
        /// Sizes of the hidden layers. Default: 16.
        hidden: Option<Vec<usize>> = "hidden" "N,...",
        /// Fix the intercept at 0; scaling then shifts no feature.
        no_intercept: bool = "no-intercept",
        /// Weigh the classes: balanced, or like yes=5,no=1.
        class_weight: Option<ClassWeight> = "class-weight" "WEIGHTS",
    }
    "Decisions" {
        /// The class whose precision, recall and F1 count. Default: the yes of a yes and a no, or
        /// the rarer of two.
        positive_class: Option<String> = "positive-class" "NAME",
        /// Predict the positive class from this probability on, or from where F1 or balanced
        /// accuracy is best on held-out rows. Default: the likelier class is predicted.
        threshold: Option<Threshold> = "threshold" "P|f1|balanced",
        /// Choose the threshold at which false positives and false negatives cost least on held-out
        /// rows.
        cost: Option<Costs> = "cost" "FP=COST,FN=COST",
    }
    "Coefficients of linear models" {
        /// Keep every coefficient at 0 or above.
        non_negative: bool = "non-negative",
        /// Keep a column's coefficient in a range, in the column's own units; an end may be open.
        /// Repeat it for more columns.
        bound: Option<Vec<Bound>> = "bound" "COLUMN=LOW..HIGH",
        /// Columns that the group penalty keeps or drops together; repeat it for more groups.
        /// Default: each column, with all its indicators, is a group.
        penalty_group: Option<Vec<Vec<String>>> = "penalty-group" "COLUMNS",
        /// Columns that escape the penalty.
        unpenalised: Option<Vec<String>> = "unpenalised" "COLUMNS",
    }
    "Preprocessing" {
        /// Scaling, fitted on the training rows. Default: standard for tables, or maxabs where
        /// centring would defeat one-class; none for other data, and for auto, which has its own.
        scale: Option<Scale> = "scale" "SCALE",
        /// Keep K principal components, after scaling.
        pca: Option<usize> = "pca" "K",
        /// Map to all monomials up to degree N, after scaling and PCA.
        features: Option<FeatureMap> = "features" "poly:N",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_have_the_names_that_they_are_saved_under() {
        let saved = serde_json::to_value(Settings::default()).unwrap();
        let mut names = Vec::from_iter(Settings::OPTIONS.iter().map(|option| option.name));
        names.sort_unstable();
        assert!(saved.as_object().unwrap().keys().eq(names));
    }
}
