//! Options that take one of a few names.

use crate::Error;

/// An enum whose variants parse from, print as and are saved under the given names.
macro_rules! choice {
    ($(#[$doc:meta])* $name:ident, $what:literal { $($(#[$about:meta])* $variant:ident = $text:literal,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $text)] $variant,)*
        }

        impl $name {
            /// Every choice.
            pub const ALL: &[Self] = &[$(Self::$variant),*];
            /// The name of every choice.
            pub const NAMES: &[&str] = &[$($text),*];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(Self::NAMES[*self as usize])
            }
        }

        impl $crate::settings::Typed for $name {
            const CHOICES: &[&str] = Self::NAMES;

            fn read(_: &str, text: &str) -> Result<Self, $crate::Error> {
                text.parse()
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let found = Self::NAMES.iter().position(|name| name.eq_ignore_ascii_case(text));
                found.map(|k| Self::ALL[k]).ok_or_else(|| $crate::Error::unknown($what, text, Self::NAMES))
            }
        }
    };
}
pub(crate) use choice;

choice! {
    /// A kernel, without its parameters.
    KernelKind, "kernel" {
        /// xᵀz.
        Linear = "linear",
        /// (γxᵀz + coef0)^degree.
        Poly = "poly",
        /// exp(−γ‖x − z‖²).
        Rbf = "rbf",
        /// tanh(γxᵀz + coef0).
        Sigmoid = "sigmoid",
        /// Π(1 + xᵢzᵢ).
        Product = "product",
        /// The data are kernel values already.
        Precomputed = "precomputed",
        /// exp(−γ‖x − z‖), with the Euclidean distance.
        Laplace = "laplace",
    }
}

choice! {
    /// The loss of a linear SVM.
    LossKind, "loss" {
        /// max(0, 1 − yf).
        Hinge = "hinge",
        /// max(0, 1 − yf)².
        SquaredHinge = "squared-hinge",
        /// max(0, |y − f| − ε).
        EpsilonInsensitive = "epsilon-insensitive",
        /// max(0, |y − f| − ε)².
        SquaredEpsilonInsensitive = "squared-epsilon-insensitive",
    }
}

choice! {
    /// The penalty of a linear model.
    PenaltyKind, "penalty" {
        /// ‖w‖²/2.
        L2 = "l2",
        /// ‖w‖₁.
        L1 = "l1",
        /// A mix of the two.
        ElasticNet = "elastic-net",
        /// The loss alone.
        None = "none",
        /// Σ√|g|·‖w_g‖ over groups g of features.
        Group = "group",
    }
}

choice! {
    /// How each feature is scaled, from the training rows.
    Scale, "scaling" {
        /// To mean 0 and variance 1.
        Standard = "standard",
        /// To the range from 0 to 1.
        MinMax = "minmax",
        /// To a largest magnitude of 1.
        MaxAbs = "maxabs",
        /// Not at all.
        None = "none",
    }
}

/// A map from the scaled features to those that the model sees. Its text is `poly:N`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
#[non_exhaustive]
pub enum FeatureMap {
    /// All monomials up to this degree.
    Poly(u32),
}

/// Factors on the weights of each class's rows. Its text is `balanced`, or like `yes=5,no=1`.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ClassWeight {
    /// Every class gets the same total weight, and the sum of all weights stays.
    Balanced,
    /// The factor of each class that is named; any other has 1.
    Given(Vec<(String, f64)>),
}

impl std::str::FromStr for FeatureMap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let degree = text.strip_prefix("poly:").and_then(|degree| degree.parse().ok());
        let map = degree.filter(|&degree| degree > 0).map(Self::Poly);
        map.ok_or_else(|| Error::value("features", text, "poly:N, for a degree N of at least 1"))
    }
}

impl TryFrom<String> for FeatureMap {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<FeatureMap> for String {
    fn from(FeatureMap::Poly(degree): FeatureMap) -> Self {
        format!("poly:{degree}")
    }
}

impl std::str::FromStr for ClassWeight {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        if text == "balanced" {
            return Ok(Self::Balanced);
        }
        let pair = |pair: &str| {
            let (class, factor) = pair.rsplit_once('=').or_else(|| pair.rsplit_once(':'))?;
            let factor = factor.trim().parse().ok().filter(|f| (0.0..f64::INFINITY).contains(f))?;
            Some((class.trim().to_owned(), factor))
        };
        let expected = "balanced, or CLASS=WEIGHT,... with weights of at least 0";
        let pairs = text.split(',').map(pair).collect::<Option<_>>();
        pairs.map(Self::Given).ok_or_else(|| Error::value("class-weight", text, expected))
    }
}
