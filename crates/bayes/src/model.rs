use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Meter, Monitor, Targets};
use dualfit_opt_core::Certificate;
use serde::{Deserialize, Serialize};

use crate::discriminant::normalised;
use crate::moments::Moments;
use crate::spread::{Spread, as_mat, variance};
use crate::{Conic, Covariance, Error, Form, Gaussian, Quadric, Shrinkage};

/// A prior and a Gaussian for each class. A row gets the class with the largest discriminant
/// gₖ(x) = ln πₖ − ½ ln det Σₖ − ½ (x − μₖ)ᵀ Σₖ⁻¹ (x − μₖ).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Saved<L>", into = "Saved<L>")]
#[serde(bound(serialize = "L: Label + Serialize", deserialize = "L: Label + Deserialize<'de>"))]
pub struct DiscriminantModel<L> {
    classes: Classes<L>,
    pub(crate) densities: Densities,
}

/// The classes beside the [`Parameters`], which binary formats could not read back if flattened.
#[derive(Serialize, Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Saved<L> {
    classes: Classes<L>,
    covariance: Covariance,
    shrinkage: Shrinkage,
    priors: Vec<f64>,
    priors_given: bool,
    means: Matrix,
    columns: Vec<usize>,
    covariances: Vec<Matrix>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Parameters {
    pub covariance: Covariance,
    pub shrinkage: Shrinkage,
    pub priors: Vec<f64>,
    pub priors_given: bool,
    /// A row for each class, over all columns.
    pub means: Matrix,
    /// The columns that the Gaussians are over.
    pub columns: Vec<usize>,
    /// One, or one for each class. A diagonal one is stored as a single row.
    pub covariances: Vec<Matrix>,
}

/// Parameters that have been checked, and the factors of their covariances.
#[derive(Debug, Clone)]
pub(crate) struct Densities {
    pub parameters: Parameters,
    spreads: Vec<Spread>,
}

impl PartialEq for Densities {
    fn eq(&self, other: &Self) -> bool {
        self.parameters == other.parameters
    }
}

impl Parameters {
    fn is_consistent(&self, classes: usize) -> bool {
        /// How far rounding can take the priors' sum from 1.
        const SUM: f64 = 1e-9;
        let (kind, m) = (self.covariance, self.columns.len());
        let shape = (if kind.is_full() { m } else { 1 }, m);
        let fits = |s: &Matrix| !s.is_sparse() && (s.nrows(), s.ncols()) == shape;
        let round = |s: &Matrix| s.values().iter().all(|&value| value == s.values()[0]);
        self.shrinkage.check().is_ok()
            && normalised(&self.priors, classes).is_ok()
            && (self.priors.iter().sum::<f64>() - 1.0).abs() <= SUM
            && (self.means.nrows() == classes && !self.means.is_sparse())
            && self.columns.is_sorted_by(|a, b| a < b)
            && self.columns.last().is_some_and(|&last| last < self.means.ncols())
            && self.covariances.len() == kind.groups(classes)
            && self.covariances.iter().all(fits)
            && (kind != Covariance::Spherical || self.covariances.iter().all(round))
    }
}

impl Densities {
    fn new(parameters: Parameters, classes: usize, meter: &Meter) -> Result<Self, Error> {
        if !parameters.is_consistent(classes) {
            return Err(Error::Damaged);
        }
        let spread = |(group, covariance): (usize, &Matrix)| {
            let (s, kind) = (as_mat(covariance), parameters.covariance);
            Spread::metered(s, meter)?.map_err(|j| {
                let (column, class) = (parameters.columns[j], (!kind.is_shared()).then_some(group));
                match kind {
                    Covariance::Spherical => Error::NoVariance,
                    _ if variance(s, j) == 0.0 => Error::Constant { column, class },
                    _ => Error::Singular { column, class },
                }
            })
        };
        let spreads =
            parameters.covariances.iter().enumerate().map(spread).collect::<Result<_, _>>()?;
        Ok(Self { parameters, spreads })
    }

    pub fn classes(&self) -> usize {
        self.parameters.priors.len()
    }

    /// Σₖ.
    pub fn spread(&self, class: usize) -> &Spread {
        &self.spreads[class.min(self.spreads.len() - 1)]
    }

    /// μₖ − `origin`, over the columns in use.
    pub fn mean_from(&self, class: usize, origin: &[f64]) -> Vec<f64> {
        let mean = self.parameters.means.row(class).values();
        self.parameters.columns.iter().map(|&j| mean[j] - origin[j]).collect()
    }

    /// gₖ at μₖ.
    pub fn peak(&self, class: usize) -> f64 {
        self.parameters.priors[class].ln() - self.spread(class).log_determinant() / 2.0
    }
}

impl<L: Label> DiscriminantModel<L> {
    pub(crate) fn new(
        classes: Classes<L>,
        parameters: Parameters,
        meter: &Meter,
    ) -> Result<Self, Error> {
        Ok(Self { densities: Densities::new(parameters, classes.len(), meter)?, classes })
    }

    /// The Bayes classifier for classes whose labels, priors and distributions are known.
    ///
    /// ```
    /// use dualfit_bayes::{Conic, DiscriminantModel, Gaussian, Matrix};
    ///
    /// let round = |variance: f64| Matrix::from_rows(&[[variance, 0.0], [0.0, variance]]);
    /// let model = DiscriminantModel::from_gaussians([
    ///     ("narrow", 0.5, Gaussian::new([1.0, -1.0], round(0.5)?)?),
    ///     ("wide", 0.5, Gaussian::new([-1.0, 1.0], round(2.0)?)?),
    /// ])?;
    /// assert_eq!(model.conic(0, 1)?, Conic::Ellipse);
    /// # Ok::<(), dualfit_bayes::Error>(())
    /// ```
    pub fn from_gaussians(
        classes: impl IntoIterator<Item = (L, f64, Gaussian)>,
    ) -> Result<Self, Error> {
        let mut given: Vec<_> = classes.into_iter().collect();
        given.sort_by(|a, b| a.0.cmp(&b.0));
        let classes = Classes::try_from(Vec::from_iter(given.iter().map(|class| class.0.clone())))?;
        let means = Matrix::from_rows(&Vec::from_iter(given.iter().map(|class| class.2.mean())))?;
        let mut covariances =
            Vec::from_iter(given.iter().map(|class| class.2.covariance().clone()));
        let shared = covariances.iter().all(|covariance| *covariance == covariances[0]);
        let covariance = if shared { Covariance::Shared } else { Covariance::Free };
        covariances.truncate(covariance.groups(classes.len()));
        let parameters = Parameters {
            covariance,
            shrinkage: Shrinkage::Pooled(0.0),
            priors: normalised(&Vec::from_iter(given.iter().map(|class| class.1)), classes.len())?,
            priors_given: true,
            columns: (0..means.ncols()).collect(),
            means,
            covariances,
        };
        Self::new(classes, parameters, &Meter::default())
    }

    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.means().ncols()
    }

    /// The kind of covariance.
    pub fn kind(&self) -> Covariance {
        self.densities.parameters.covariance
    }

    /// The classes' prior probabilities.
    pub fn priors(&self) -> &[f64] {
        &self.densities.parameters.priors
    }

    /// The classes' means, one in each row.
    pub fn means(&self) -> &Matrix {
        &self.densities.parameters.means
    }

    /// The columns that the model reads. The others were constant in the training rows, or
    /// determined by these.
    pub fn columns(&self) -> &[usize] {
        &self.densities.parameters.columns
    }

    /// The covariances over [`columns`](Self::columns): one if it is shared, or one for each class.
    /// A diagonal covariance is the single row of its variances.
    pub fn covariances(&self) -> &[Matrix] {
        &self.densities.parameters.covariances
    }

    /// Each class's discriminant, as a constant and the rest. A diagonal one is over all columns,
    /// and any other over the [`columns`](Self::columns) in use.
    pub fn discriminants(&self) -> impl Iterator<Item = (f64, Form<'_>)> {
        (0..self.classes.len()).map(|k| self.densities.form(k, true))
    }

    /// The most probable class of each row. A tie goes to the earlier class.
    pub fn predict(&self, x: MatrixView) -> Result<Vec<L>, Error> {
        Ok(self.classes.highest(&self.decision(x)?))
    }

    /// With two classes, the log odds of the later one. With more, each class's log posterior.
    pub fn decision(&self, x: MatrixView) -> Result<Matrix, Error> {
        let logs = self.densities.log_posteriors(x)?;
        if self.classes.len() > 2 {
            return Ok(logs);
        }
        Ok(Matrix::dense(x.nrows(), 1, logs.values().chunks(2).map(|g| g[1] - g[0]).collect())?)
    }

    /// The logarithm of each class's posterior probability, which does not underflow.
    pub fn log_posteriors(&self, x: MatrixView) -> Result<Matrix, Error> {
        self.densities.log_posteriors(x)
    }

    /// ln (πₖ N(x; μₖ, Σₖ)) for each class, over the [columns](Self::columns) in use.
    pub fn log_joint(&self, x: MatrixView) -> Result<Matrix, Error> {
        self.densities.log_joint(x)
    }

    /// Each class's posterior probability.
    pub fn probabilities(&self, x: MatrixView) -> Result<Matrix, Error> {
        let logs = self.densities.log_posteriors(x)?.into_values();
        Ok(Matrix::dense(x.nrows(), self.classes.len(), logs.into_iter().map(f64::exp).collect())?)
    }

    /// The log odds of class `second` against class `first`, which are zero on their boundary.
    /// Classes are given by their positions in [`classes`](Self::classes).
    pub fn boundary(&self, first: usize, second: usize) -> Result<Quadric, Error> {
        self.densities.boundary(first, second, &vec![0.0; self.features()])
    }

    /// The shape of the boundary between two classes, in a model of two features.
    pub fn conic(&self, first: usize, second: usize) -> Result<Conic, Error> {
        self.densities.conic(first, second)
    }

    /// The negative log-likelihood of the data under this model, and the least that any model of
    /// its kind can reach.
    pub fn certify<'a>(
        &self,
        x: MatrixView,
        y: impl Into<Targets<'a, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 'a,
    {
        x.expect_features(self.features())?;
        let y = y.into();
        let y = Targets { values: &self.classes.encode(y, x.nrows())?, weights: y.weights };
        let kind = (self.kind(), self.densities.parameters.shrinkage);
        let moments = Moments::of(kind, x, y, self.classes.len(), &Monitor::default())?;
        Ok(self.densities.certify(&moments, &Meter::default())?)
    }
}

impl<L: Label> TryFrom<Saved<L>> for DiscriminantModel<L> {
    type Error = Error;

    fn try_from(saved: Saved<L>) -> Result<Self, Error> {
        let Saved {
            classes,
            covariance,
            shrinkage,
            priors,
            priors_given,
            means,
            columns,
            covariances,
        } = saved;
        let parameters =
            Parameters { covariance, shrinkage, priors, priors_given, means, columns, covariances };
        Self::new(classes, parameters, &Meter::default()).map_err(|_| Error::Damaged)
    }
}

impl<L> From<DiscriminantModel<L>> for Saved<L> {
    fn from(model: DiscriminantModel<L>) -> Self {
        let Parameters { covariance, shrinkage, priors, priors_given, means, columns, covariances } =
            model.densities.parameters;
        let classes = model.classes;
        Self { classes, covariance, shrinkage, priors, priors_given, means, columns, covariances }
    }
}
