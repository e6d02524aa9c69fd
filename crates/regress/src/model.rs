//! The fitted linear function that least squares and its penalised forms share.

use dualfit_matrix::{MatrixView, Targets, forms};
use dualfit_opt_core::{Certificate, Fit};
use serde::{Deserialize, Serialize};

use crate::data::Data;
use crate::features::Features;
use crate::penalty::{Penalty, check_factors};
use crate::residual::{Point, Residual};
use crate::{Error, pursuit};

/// f(x) = wᵀx + b, with the problem that it solves.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct LinearModel(pub(crate) Parts);

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Parts {
    pub objective: Objective,
    pub penalty_factors: Option<Vec<f64>>,
    pub coefficients: Vec<f64>,
    /// `None` when fitted without one.
    pub intercept: Option<f64>,
    /// The digits of (w, b) beyond `f64`, which give the dual point. Empty means zeros.
    pub corrections: Vec<f64>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Objective {
    LeastSquares { rank: Option<usize> },
    Ridge { alpha: f64, noise_variance: Option<f64> },
    ElasticNet { alpha: f64, l1_ratio: f64 },
    BasisPursuit { multipliers: Vec<f64> },
}

forms! {
    struct Parts = "Parts" {
        objective: Objective,
        [serde(skip_serializing_if = "Option::is_none")] penalty_factors: Option<Vec<f64>>,
        coefficients: Vec<f64>,
        intercept: Option<f64>,
        corrections: Vec<f64>,
    }
}

forms! {
    [serde(tag = "kind", rename_all = "kebab-case")] enum Objective = "Objective" {
        LeastSquares { rank: Option<usize> },
        Ridge { alpha: f64, noise_variance: Option<f64> },
        ElasticNet { alpha: f64, l1_ratio: f64 },
        BasisPursuit { multipliers: Vec<f64> },
    }
}

impl Objective {
    pub fn check(&self) -> Result<(), Error> {
        match *self {
            Self::BasisPursuit { ref multipliers }
                if multipliers.iter().any(|v| !v.is_finite()) =>
            {
                Err(Error::Overflow)
            }
            Self::LeastSquares { .. } | Self::BasisPursuit { .. } => Ok(()),
            Self::Ridge { alpha, noise_variance } => {
                let noise = noise_variance.unwrap_or(1.0);
                Error::check_setting("the noise variance", noise, noise > 0.0, "above 0")?;
                Error::check_setting("alpha", alpha, alpha >= 0.0, "at least 0")
            }
            Self::ElasticNet { alpha, l1_ratio } => {
                let expected = "above 0 (least squares has no penalty)";
                Error::check_setting("alpha", alpha, alpha > 0.0, expected)?;
                let valid = (0.0..=1.0).contains(&l1_ratio);
                Error::check_setting("the L1 ratio", l1_ratio, valid, "between 0 and 1")
            }
        }
    }

    pub fn penalty<'a>(&self, data: &'a Data<'_>) -> Penalty<'a> {
        let factors = data.factors.as_deref();
        match *self {
            Self::LeastSquares { .. } | Self::BasisPursuit { .. } => Penalty::ridge(0.0, None),
            Self::Ridge { alpha, .. } => Penalty::ridge(alpha, factors),
            Self::ElasticNet { alpha, l1_ratio } => {
                Penalty::elastic_net(alpha, l1_ratio, factors, data.total)
            }
        }
    }
}

impl TryFrom<Parts> for LinearModel {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let features = parts.coefficients.len();
        parts.objective.check()?;
        check_factors(parts.penalty_factors.as_deref(), features)?;
        if ![0, features + 1].contains(&parts.corrections.len()) {
            return Err(Error::Damaged("the corrections do not match the coefficients"));
        }
        // Without an early exit the loop runs on vector instructions.
        let numbers = parts.coefficients.iter().chain(&parts.intercept).chain(&parts.corrections);
        let finite = numbers.fold(true, |all, x| all & x.is_finite());
        if finite { Ok(Self(parts)) } else { Err(Error::Overflow) }
    }
}

impl LinearModel {
    /// The vectors with a value for each column that a model holds.
    pub(crate) const VECTORS: usize = 2;

    /// The model of a fit to `data`, on all the caller's columns and with their `factors`.
    pub(crate) fn from_fit(
        fit: Fit<Point>,
        objective: Objective,
        factors: Option<&[f64]>,
        data: &Data<'_>,
    ) -> Result<Fit<Self>, Error> {
        let Fit { model: Point { mut high, mut low }, certificate, status, iterations } = fit;
        if !certificate.primal.is_finite() {
            return Err(Error::Overflow);
        }
        let intercept = high.pop().filter(|_| data.intercept);
        let coefficients = data.features.scatter(high)?;
        let mut corrections = Vec::new();
        if low.iter().any(|&low| low != 0.0) {
            let of_intercept = low.pop();
            corrections = data.features.scatter(low)?;
            corrections.reserve_exact(1);
            corrections.extend(of_intercept);
        }
        let penalised = !matches!(objective, Objective::LeastSquares { .. });
        let penalty_factors = factors.filter(|_| penalised).map(<[f64]>::to_vec);
        let parts = Parts { objective, penalty_factors, coefficients, intercept, corrections };
        Ok(Fit { model: parts.try_into()?, certificate, status, iterations })
    }

    /// w.
    pub fn coefficients(&self) -> &[f64] {
        &self.0.coefficients
    }

    /// b, which is 0 for a model without an intercept.
    pub fn intercept(&self) -> f64 {
        self.0.intercept.unwrap_or(0.0)
    }

    /// The α of ridge or of the elastic net.
    pub fn alpha(&self) -> Option<f64> {
        match self.0.objective {
            Objective::Ridge { alpha, .. } | Objective::ElasticNet { alpha, .. } => Some(alpha),
            _ => None,
        }
    }

    /// The rank of the columns (centred, if there is an intercept) that least squares found.
    /// Other objectives have none, nor has a problem that was too large to factorise.
    pub fn rank(&self) -> Option<usize> {
        if let Objective::LeastSquares { rank } = self.0.objective { rank } else { None }
    }

    /// f at each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        x.expect_features(self.coefficients().len())?;
        let mut values = x.mul_vec(self.coefficients());
        values.iter_mut().for_each(|value| *value += self.intercept());
        Ok(values)
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Certificate, Error> {
        x.expect_features(self.coefficients().len())?;
        let (features, y) = (Features::of_model(x, self.coefficients())?, y.into());
        let certificate = if let Objective::BasisPursuit { multipliers } = &self.0.objective {
            let weights = pursuit::presence(y, x.nrows())?;
            let data = self.data(features, x, Targets::weighted(y.values, &weights))?;
            if multipliers.len() != data.y.len() {
                return Err(Error::OtherData);
            }
            pursuit::certify(&data, &self.point(&data), multipliers)?
        } else {
            let data = self.data(features, x, y)?;
            let point = self.point(&data);
            let evidence = Residual::new(&data, &point).evidence;
            self.0.objective.penalty(&data).certificate(&data, point.coefficients(), &evidence)
        };
        if certificate.primal.is_finite() { Ok(certificate) } else { Err(Error::Overflow) }
    }

    pub(crate) fn data<'a>(
        &self,
        features: Features,
        x: MatrixView<'a>,
        y: Targets<'_>,
    ) -> Result<Data<'a>, Error> {
        x.expect_features(self.coefficients().len())?;
        Data::on(features, x, y, self.0.intercept.is_some(), self.0.penalty_factors.as_deref())
    }

    pub(crate) fn point(&self, data: &Data<'_>) -> Point {
        let narrow = |w: &[f64], b: f64| [data.features.gather(w), vec![b]].concat();
        let low = self.0.corrections.split_last().map_or(Vec::new(), |(&b, w)| narrow(w, b));
        Point { high: narrow(self.coefficients(), self.intercept()), low }
    }
}
