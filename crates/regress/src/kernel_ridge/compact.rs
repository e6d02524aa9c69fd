//! Kernel ridge on a few centres.

use dualfit_compact::Loss;
use dualfit_linear::{Tradeoff, check_setting};
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use super::{Function, KernelRidge, KernelRidgeModel};
use crate::centres::{Family, Task};
use crate::{Centres, Certificate, Control, Error, Fit, MatrixView, Targets};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Compact {
    alpha: f64,
    #[serde(deserialize_with = "one_function")]
    pub sum: Centres,
}

fn one_function<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Centres, D::Error> {
    let sum = Centres::deserialize(source)?;
    match sum.intercepts().len() {
        1 => Ok(sum),
        found => Err(serde::de::Error::invalid_length(found, &"one function")),
    }
}

impl KernelRidge {
    pub(super) fn family(&self) -> Option<Family<'_>> {
        self.centres.map(|most| Family {
            enough: 0.0,
            kernel: &self.kernel,
            most,
            intercept: self.intercept,
        })
    }
}

impl Compact {
    /// For each of the `folds`, given by their weights, a fit at each α.
    pub fn fit(
        family: &Family<'_>,
        start: Option<&Centres>,
        (x, y): (MatrixView<'_>, Targets<'_>),
        folds: Vec<Option<Vec<f64>>>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<Fit<KernelRidgeModel>>>, Error> {
        let tradeoffs: Vec<_> = alphas.iter().map(|&alpha| tradeoff(alpha)).try_collect()?;
        let tasks = folds.into_iter().map(|weights| task(y.values, weights)).collect_vec();
        let model = |(fit, &alpha): (Fit<Centres>, &f64)| {
            fit.map(|sum| KernelRidgeModel(Function::Compact(Self { alpha, sum })))
        };
        let fits = family.fit(start, x, &tasks, &tradeoffs, control)?;
        Ok(fits.into_iter().map(|path| izip!(path, alphas).map(model).collect()).collect())
    }

    pub fn certify(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_>,
        unrestricted: Option<&Control>,
    ) -> Result<Certificate, Error> {
        self.sum.certify(
            x,
            &task(y.values, y.weights.map(<[f64]>::to_vec)),
            tradeoff(self.alpha)?,
            unrestricted,
        )
    }
}

pub(super) fn task(y: &[f64], weights: Option<Vec<f64>>) -> Task {
    Task { loss: Loss::Squares, y: y.to_vec(), weights }
}

/// The core halves both terms.
pub(super) fn tradeoff(alpha: f64) -> Result<Tradeoff, Error> {
    check_setting("alpha", alpha, alpha > 0.0, "above 0")?;
    Ok(Tradeoff { cost: 2.0, strength: 2.0 * alpha })
}
