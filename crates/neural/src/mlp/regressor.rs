use dualfit_matrix::{MatrixView, Targets, compensated, vector};
use dualfit_opt_core::{Certificate, Control, Fit};
use serde::{Deserialize, Serialize};

use super::objective::Objective;
use super::truth::Truth;
use super::{Mlp, Network, check_alpha};
use crate::Error;

/// A network for a number, from [`Mlp::regressor`].
///
/// It learns the standardised target, so α, the tolerance and the objective mean the same in any
/// units.
#[derive(Debug, Clone, PartialEq)]
pub struct MlpRegressor {
    pub(super) settings: Mlp,
    pub(super) standardise: bool,
}

impl MlpRegressor {
    /// Sets whether the target is standardised. If not, the network's output is the prediction.
    pub fn standardise(self, standardise: bool) -> Self {
        Self { standardise, ..self }
    }

    /// Fits with seed 0.
    pub fn fit<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t>>,
    ) -> Result<Fit<MlpRegressorModel>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits under a [`Control`]. Its gap plays no part.
    pub fn fit_with<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t>>,
        control: &Control,
    ) -> Result<Fit<MlpRegressorModel>, Error> {
        self.train(None, x, y.into(), control)
    }

    /// Carries on from an earlier model with the same features and layers.
    pub fn resume<'t>(
        &self,
        from: &MlpRegressorModel,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t>>,
        control: &Control,
    ) -> Result<Fit<MlpRegressorModel>, Error> {
        self.train(Some(&from.network), x, y.into(), control)
    }

    fn train(
        &self,
        from: Option<&Network>,
        x: MatrixView<'_>,
        y: Targets<'_>,
        control: &Control,
    ) -> Result<Fit<MlpRegressorModel>, Error> {
        y.check_finite(x.nrows())?;
        let (mean, deviation) = if self.standardise { moments(y)? } else { (0.0, 1.0) };
        let standard = standardise(y.values, mean, deviation);
        let fit = self.settings.train(
            from,
            x,
            Truth::Numbers(Targets { values: &standard, ..y }),
            1,
            control,
        )?;
        Ok(fit.map(|network| MlpRegressorModel {
            network,
            alpha: self.settings.alpha,
            mean,
            deviation,
        }))
    }
}

/// The weighted mean and standard deviation. A constant has exactly its value, and 0.
fn moments(y: Targets<'_>) -> Result<(f64, f64), Error> {
    let rows: Vec<usize> = (0..y.values.len()).filter(|&i| y.weight(i) > 0.0).collect();
    let total = compensated::sum(rows.iter().map(|&i| y.weight(i)));
    let mean_of = |f: &dyn Fn(f64) -> f64| {
        compensated::sum(rows.iter().map(|&i| y.weight(i) / total * f(y.values[i])))
    };
    let first = y.values[rows[0]];
    let mean = first + mean_of(&|y| y - first);
    // In this unit no square overflows or underflows.
    let reach = rows.iter().map(|&i| (y.values[i] - mean).abs()).fold(0.0, f64::max);
    let unit = vector::power_of_two_below(reach);
    let deviation = unit * mean_of(&|y| ((y - mean) / unit).powi(2)).sqrt();
    deviation.is_finite().then_some((mean, deviation)).ok_or(Error::Overflow)
}

fn standardise(y: &[f64], mean: f64, deviation: f64) -> Vec<f64> {
    y.iter().map(|y| (y - mean) / if deviation > 0.0 { deviation } else { 1.0 }).collect()
}

/// A fitted [`MlpRegressor`]. It predicts the target's mean plus its standard deviation times the
/// network's output.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct MlpRegressorModel {
    network: Network,
    alpha: f64,
    mean: f64,
    deviation: f64,
}

#[derive(Deserialize)]
struct Unchecked {
    network: Network,
    alpha: f64,
    mean: f64,
    deviation: f64,
}

impl TryFrom<Unchecked> for MlpRegressorModel {
    type Error = Error;

    fn try_from(Unchecked { network, alpha, mean, deviation }: Unchecked) -> Result<Self, Error> {
        check_alpha(alpha)?;
        if network.outputs() != 1 || !(mean.is_finite() && deviation.is_finite()) || deviation < 0.0
        {
            return Err(Error::Damaged("a regressor has one output, a mean and a deviation"));
        }
        Ok(Self { network, alpha, mean, deviation })
    }
}

impl MlpRegressorModel {
    /// The layers and their parameters.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// The target's mean and standard deviation.
    pub fn units(&self) -> (f64, f64) {
        (self.mean, self.deviation)
    }

    /// The prediction for each row, in the target's units.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        Ok(self.network.apply(x)?.values().iter().map(|f| self.mean + self.deviation * f).collect())
    }

    /// Recomputes the objective and its gradient's largest entry from the training data.
    pub fn certify<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t>>,
    ) -> Result<Certificate, Error> {
        x.expect_features(self.network.widths[0])?;
        let y = y.into();
        y.check_finite(x.nrows())?;
        let standard = standardise(y.values, self.mean, self.deviation);
        let truth = Truth::Numbers(Targets { values: &standard, ..y });
        Objective { network: &self.network, alpha: self.alpha, x: x.by_rows(), truth }.certify()
    }
}
