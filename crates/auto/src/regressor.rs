//! The blend for a number.

use dualfit_matrix::vector;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::blend::Reading;
use crate::search::{self, Goal};
use crate::training::{Training, mean};
use crate::{Blend, Certificate, Control, Error, Fit, MatrixView, Result, Targets};

/// A regression that chooses its own shape and penalties. `docs/auto.md` has the method.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct AutoRegressor {
    limits: Option<[f64; 2]>,
}

/// A fitted [`AutoRegressor`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct AutoRegressorModel(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Parts {
    units: Units,
    blend: Blend,
}

/// The members see (y − origin)/unit, for y clipped to any limits.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Units {
    limits: Option<[f64; 2]>,
    origin: f64,
    unit: f64,
}

/// The rows that count, with their targets clipped.
fn training<'a>(
    x: MatrixView<'a>,
    y: Targets<'_>,
    limits: Option<[f64; 2]>,
) -> Result<Training<'a>> {
    y.check_finite(x.nrows())?;
    Training::new(x, y, 1, |&y, _| limits.map_or(y, |[low, high]| y.max(low).min(high)))
}

impl Units {
    fn convert(self, mut data: Training<'_>) -> Training<'_> {
        data.targets[0].iter_mut().for_each(|y| *y = (*y - self.origin) / self.unit);
        data
    }
}

impl TryFrom<Parts> for AutoRegressorModel {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self> {
        parts.blend.check(1, |reading| matches!(reading, Reading::Number { .. }))?;
        let Units { origin, unit, .. } = parts.units;
        if unit > 0.0 && (origin + unit).is_finite() {
            Ok(Self(parts))
        } else {
            Err(Error::Overflow)
        }
    }
}

impl AutoRegressor {
    /// The regression, which believes every target.
    pub fn new() -> Self {
        Self::default()
    }

    /// Counts a target beyond these limits as if it were at the nearer one.
    pub fn limits(self, low: f64, high: f64) -> Self {
        Self { limits: Some([low.max(f64::MIN), high.min(f64::MAX)]) }
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
    ) -> Result<Fit<AutoRegressorModel>> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits. If it is stopped, the blend is of the members that were ready.
    pub fn fit_with<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y>>,
        control: &Control,
    ) -> Result<Fit<AutoRegressorModel>> {
        /// Targets whose spread is below this share of their mean are no amounts, but offsets.
        const VARIED: f64 = 0.1;
        let (data, limits) = (training(x, y.into(), self.limits)?, self.limits);
        let Training { targets, weights, .. } = &data;
        let size = vector::power_of_two_below(vector::norm_max(&targets[0]).max(f64::MIN_POSITIVE));
        let values = targets[0].iter().map(|y| y / size).collect_vec();
        let centre = mean(&values, weights);
        let spread =
            mean(&values.iter().map(|y| (y - centre).powi(2)).collect_vec(), weights).sqrt();

        let is_amount = spread > VARIED * centre && values.iter().all(|&y| y >= 0.0);
        let origin = if is_amount { 0.0 } else { size * centre };
        let unit = size * if is_amount { centre } else { spread.max(f64::EPSILON) };
        let units = Units { limits, origin, unit: if unit.is_normal() { unit } else { 1.0 } };
        let goal = if is_amount { Goal::Amount } else { Goal::Number };
        let fit = search::blend(&units.convert(data), goal, control)?;
        Ok(fit.map(|blend| AutoRegressorModel(Parts { units, blend })))
    }
}

impl AutoRegressorModel {
    /// Its members.
    pub fn blend(&self) -> &Blend {
        &self.0.blend
    }

    /// The origin and the unit of the members' estimates.
    pub fn units(&self) -> (f64, f64) {
        (self.0.units.origin, self.0.units.unit)
    }

    /// The estimated mean at each row.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<f64>> {
        let Parts { units, blend } = &self.0;
        Ok(blend.estimates(x)?[0].iter().map(|y| units.origin + units.unit * y).collect())
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(&self, x: MatrixView<'_>, y: impl Into<Targets<'y>>) -> Result<Certificate> {
        let Parts { units, blend } = &self.0;
        blend.certify(&units.convert(training(x, y.into(), units.limits)?))
    }
}
