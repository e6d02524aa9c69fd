use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Meter, Targets};
use dualfit_opt_core::{Control, Fit, Status};
use serde::{Deserialize, Serialize};

use crate::model::Parameters;
use crate::moments::Moments;
use crate::{DiscriminantModel, Error, Shrinkage};

/// What the classes' covariances may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Covariance {
    /// Σₖ = σ²I: the nearest mean, up to the priors. The only kind that depends on units.
    Spherical,
    /// Σₖ = Σ: linear discriminant analysis.
    Shared,
    /// Any Σₖ: quadratic discriminant analysis.
    Free,
    /// Any diagonal Σₖ: naive Bayes.
    Diagonal,
}

impl Covariance {
    pub(crate) fn is_shared(self) -> bool {
        matches!(self, Self::Spherical | Self::Shared)
    }

    pub(crate) fn is_full(self) -> bool {
        matches!(self, Self::Shared | Self::Free)
    }

    /// The number of covariances.
    pub(crate) fn groups(self, classes: usize) -> usize {
        if self.is_shared() { 1 } else { classes }
    }
}

/// A Gaussian for each class, by maximum likelihood.
///
/// Minimises −Σᵢ wᵢ ln(πₖ N(xᵢ; μₖ, Σₖ)), where k is the class of row i. The answer is the classes'
/// shares, means and covariances, which divide by n.
#[derive(Debug, Clone, PartialEq)]
pub struct Discriminant {
    covariance: Covariance,
    shrinkage: Shrinkage,
    priors: Option<Vec<f64>>,
}

impl Discriminant {
    /// No shrinkage, and priors from the data.
    pub fn new(covariance: Covariance) -> Self {
        Self { covariance, shrinkage: Shrinkage::Pooled(0.0), priors: None }
    }

    /// Sets what replaces each covariance. A number from 0 to 1 is [`Shrinkage::Pooled`].
    pub fn shrinkage(self, shrinkage: impl Into<Shrinkage>) -> Self {
        Self { shrinkage: shrinkage.into(), ..self }
    }

    /// Fixes the classes' prior probabilities, in the order of the sorted classes. They are scaled
    /// to sum to 1.
    pub fn priors(self, priors: impl Into<Vec<f64>>) -> Self {
        Self { priors: Some(priors.into()), ..self }
    }

    /// Fits with the default [`Control`].
    pub fn fit<'a, L: Label + 'a>(
        &self,
        x: MatrixView,
        y: impl Into<Targets<'a, L>>,
    ) -> Result<Fit<DiscriminantModel<L>>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits within the time and memory that `control` allows. There is no model before the end, so
    /// a fit that is stopped is an error.
    pub fn fit_with<'a, L: Label + 'a>(
        &self,
        x: MatrixView,
        y: impl Into<Targets<'a, L>>,
        control: &Control,
    ) -> Result<Fit<DiscriminantModel<L>>, Error> {
        let (y, control) = (y.into(), control.start()?);
        let ((classes, moments), monitor) = (self.moments(x, y, &control)?, control.monitor());
        let meter = monitor.meter();
        let model = DiscriminantModel::new(classes, self.estimate(&moments, &meter)?, &meter)?;
        let certificate = model.densities.certify(&moments, &meter)?;
        let reached = certificate.reaches(control.gap);
        let status = if reached { Status::Optimal } else { Status::PrecisionLimit };
        Ok(Fit { model, certificate, status, iterations: 0 })
    }

    /// The covariances of a fit as its [model](DiscriminantModel::covariances) has them, but over all
    /// columns, where they may be singular.
    pub fn covariances<'a, L: Label + 'a>(
        &self,
        x: MatrixView,
        y: impl Into<Targets<'a, L>>,
        control: &Control,
    ) -> Result<Vec<Matrix>, Error> {
        let (_, moments) = self.moments(x, y.into(), &control.start()?)?;
        self.covariances_over(&moments, &Vec::from_iter(0..x.ncols()))
    }

    fn moments<'x, L: Label>(
        &self,
        x: MatrixView<'x>,
        y: Targets<L>,
        control: &Control,
    ) -> Result<(Classes<L>, Moments<'x>), Error> {
        let classes = Classes::of(y, x.nrows())?;
        let y = Targets { values: &classes.encode(y, x.nrows())?, weights: y.weights };
        self.check(classes.len(), x.ncols(), control.memory)?;
        let kind = (self.covariance, self.shrinkage);
        let moments = Moments::of(kind, x, y, classes.len(), &control.monitor())?;
        Ok((classes, moments))
    }

    fn covariances_over(&self, moments: &Moments, columns: &[usize]) -> Result<Vec<Matrix>, Error> {
        let covariance = |group| {
            let s = moments.covariance(group, columns);
            let values = (0..s.ncols()).flat_map(|j| s.col_as_slice(j)).copied().collect();
            Matrix::dense(s.nrows(), s.ncols(), values).map_err(|_| Error::Overflow)
        };
        (0..self.covariance.groups(moments.weights.len())).map(covariance).collect()
    }

    fn check(&self, classes: usize, features: usize, allowed: usize) -> Result<(), Error> {
        /// The sums and moments of a column, while one class is summarised.
        const SCRATCH: usize = 14;
        self.shrinkage.check()?;
        // Each covariance is held as a statistic, as a parameter and as a factor.
        let squares =
            if self.covariance.is_full() { 3 * self.covariance.groups(classes) + 2 } else { 0 };
        let per_feature = squares.saturating_mul(features).saturating_add(6 * classes + SCRATCH);
        let needed = per_feature.saturating_mul(features).saturating_mul(size_of::<f64>());
        if needed > allowed { Err(Error::Memory { features, needed, allowed }) } else { Ok(()) }
    }

    fn estimate(&self, moments: &Moments, meter: &Meter) -> Result<Parameters, Error> {
        let (kind, classes) = (self.covariance, moments.weights.len());
        let columns = moments.informative(meter)?;
        if columns.is_empty() {
            return Err(Error::NoVariance);
        }
        Ok(Parameters {
            covariance: kind,
            shrinkage: self.shrinkage,
            priors: normalised(self.priors.as_ref().unwrap_or(&moments.weights), classes)?,
            priors_given: self.priors.is_some(),
            means: Matrix::from_rows(&moments.means)?,
            covariances: self.covariances_over(moments, &columns)?,
            columns,
        })
    }
}

/// Priors that sum to 1.
pub(crate) fn normalised(given: &[f64], classes: usize) -> Result<Vec<f64>, Error> {
    let sum: f64 = given.iter().sum();
    if given.len() != classes || !given.iter().all(|&prior| prior > 0.0 && prior / sum > 0.0) {
        return Err(Error::Priors { classes, given: given.to_vec() });
    }
    Ok(given.iter().map(|prior| prior / sum).collect())
}
