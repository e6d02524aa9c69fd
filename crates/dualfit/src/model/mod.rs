//! Any fitted model, applied to prepared features.

mod auto;
mod doubt;
mod fit;
mod predicted;
mod rankings;
mod solver;

use dualfit_auto::{AutoClassifierModel, AutoRegressorModel, Blend};
use dualfit_bayes::DiscriminantModel;
use dualfit_matrix::{Matrix, MatrixView};
use dualfit_neural::{MlpClassifierModel, MlpRegressorModel, PerceptronModel};
use dualfit_opt_core::{Certificate, Control};
use dualfit_regress::{
    Centres, GlmModel, KernelLogisticModel, KernelRidgeModel, LinearModel, LogisticModel,
};
use dualfit_svm::{Expansion, LinearSvcModel, LinearSvrModel, OneClassModel, SvcModel, SvrModel};
use serde::{Deserialize, Serialize};

use crate::{Error, Family, Response, Settings};
pub(crate) use auto::Auto;
pub use predicted::Predicted;
pub(crate) use rankings::widened;
pub(crate) use solver::Solver;

/// A fitted model of any [`Family`]. A classifier's labels are positions in the
/// list of classes that the data or the pipeline holds.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Model {
    /// `ols`, `ridge`, `lasso`, `elastic-net` and `basis-pursuit`.
    Linear(LinearModel),
    /// `kernel-ridge`.
    KernelRidge(KernelRidgeModel),
    /// `logistic`.
    Logistic(LogisticModel<usize>),
    /// `linear-svc`.
    LinearSvc(LinearSvcModel<usize>),
    /// `svc`, `nu-svc` and `hard-margin`.
    Svc(SvcModel<usize>),
    /// `svr` and `nu-svr`.
    Svr(SvrModel),
    /// `one-class`. Its class 0 is the outliers and its class 1 the rest.
    OneClass(OneClassModel),
    /// `nearest-mean`, `lda`, `qda` and `naive-bayes`.
    Gaussian(DiscriminantModel<usize>),
    /// `perceptron`.
    Perceptron(PerceptronModel<usize>),
    /// `mlp`, for classes.
    MlpClassifier(MlpClassifierModel<usize>),
    /// `mlp`, for numbers.
    MlpRegressor(MlpRegressorModel),
    /// A regression for each of several targets.
    Several(Vec<Model>),
    /// `linear-svr`.
    LinearSvr(LinearSvrModel),
    /// `poisson`, `gamma`, `tweedie`, `huber` and `quantile`.
    Glm(GlmModel),
    /// `logistic` with a kernel.
    KernelLogistic(KernelLogisticModel<usize>),
    /// `auto`, for classes.
    AutoClassifier(AutoClassifierModel<usize>),
    /// `auto`, for numbers.
    AutoRegressor(AutoRegressorModel),
}

/// The function wᵀx + b.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Plane {
    /// w.
    pub coefficients: Vec<f64>,
    /// b.
    pub intercept: f64,
}

impl Model {
    /// The model of each target.
    pub fn parts(&self) -> &[Self] {
        if let Self::Several(models) = self { models } else { std::slice::from_ref(self) }
    }

    /// Refuses data with another number of targets.
    pub(crate) fn check_targets(&self, response: &Response) -> Result<(), Error> {
        let (expected, found) = (self.parts().len(), response.parts().len());
        if expected == found { Ok(()) } else { Err(Error::TargetCount { expected, found }) }
    }

    /// The classes that the model can predict, which leave out any whose rows all weighed 0.
    /// There are none for regression.
    pub fn classes(&self) -> &[usize] {
        match self {
            Self::Logistic(model) => model.classes(),
            Self::KernelLogistic(model) => model.classes(),
            Self::LinearSvc(model) => model.classes(),
            Self::Svc(model) => model.classes(),
            Self::OneClass(_) => &[0, 1],
            Self::Gaussian(model) => model.classes(),
            Self::Perceptron(model) => model.classes(),
            Self::MlpClassifier(model) => model.classes(),
            Self::AutoClassifier(model) => model.classes(),
            _ => &[],
        }
    }

    /// Whether this is the kind of model that fitting `family` gives under these settings.
    pub(crate) fn belongs_to(&self, family: Family, settings: &Settings) -> bool {
        let &Settings { kernel, centres, .. } = settings;
        let solver = (family.row().solver)(&Settings { kernel, centres, ..Settings::new(family) });
        let several = matches!(self, Self::Several(_));
        let is_within = |one: &Self| {
            one.blend().is_some()
                || (one.centres().is_some() == centres.is_some() && one.centres() <= centres)
        };
        self.parts().iter().all(|one| {
            solver.makes(one) && is_within(one) && (!several || one.classes().is_empty())
        })
    }

    /// The prediction for each row, which under a log link is for an exposure of 1.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Predicted, Error> {
        use Predicted::{Classes, Values};
        Ok(match self {
            Self::Linear(model) => Values(model.predict(x)?),
            Self::LinearSvr(model) => Values(model.predict(x)?),
            Self::Glm(model) => Values(model.predict(x)?),
            Self::KernelRidge(model) => Values(model.predict(x)?),
            Self::Logistic(model) => Classes(model.predict(x)?),
            Self::KernelLogistic(model) => Classes(model.predict(x)?),
            Self::LinearSvc(model) => Classes(model.predict(x)?),
            Self::Svc(model) => Classes(model.predict(x)?),
            Self::Svr(model) => Values(model.predict(x)?),
            Self::OneClass(model) => {
                Classes(model.predict(x)?.into_iter().map(usize::from).collect())
            }
            Self::Gaussian(model) => Classes(model.predict(x)?),
            Self::Perceptron(model) => Classes(model.predict(x)?),
            Self::MlpClassifier(model) => Classes(model.predict(x)?),
            Self::MlpRegressor(model) => Values(model.predict(x)?),
            Self::AutoClassifier(model) => Classes(model.predict(x)?),
            Self::AutoRegressor(model) => Values(model.predict(x)?),
            Self::Several(models) => {
                let each = models.iter().map(|model| model.predict(x));
                Predicted::several(&each.collect::<Result<Vec<_>, _>>()?)?
            }
        })
    }

    /// A classifier's scores: for two classes one column, positive for the later, and otherwise a
    /// column for each of its [`classes`](Self::classes).
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        Ok(match self {
            Self::Logistic(model) => model.decision(x)?,
            Self::KernelLogistic(model) => model.decision(x)?,
            Self::LinearSvc(model) => model.decision(x)?,
            Self::Svc(model) => model.decision(x)?,
            Self::OneClass(model) => Matrix::dense(x.nrows(), 1, model.decision(x)?)?,
            Self::Gaussian(model) => model.decision(x)?,
            Self::Perceptron(model) => model.decision(x)?,
            Self::MlpClassifier(model) => model.decision(x)?,
            Self::AutoClassifier(model) => model.decision(x)?,
            _ => {
                let remedy = "; it predicts numbers, not classes";
                return Err(Error::NoOutput { what: "decision values", remedy });
            }
        })
    }

    /// The probability of each of its [`classes`](Self::classes), in a column each.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let refuse = |remedy| Err(Error::NoOutput { what: "probabilities", remedy });
        match self {
            Self::Logistic(model) => Ok(model.probabilities(x)?),
            Self::KernelLogistic(model) => Ok(model.probabilities(x)?),
            Self::Svc(model) if model.sigmoids().is_some() => Ok(model.probabilities(x)?),
            Self::Gaussian(model) => Ok(model.probabilities(x)?),
            Self::MlpClassifier(model) => Ok(model.probabilities(x)?),
            Self::AutoClassifier(model) => Ok(model.probabilities(x)?),
            _ if self.classes().is_empty() => refuse("; it predicts numbers, not classes"),
            _ => refuse("; fit svc or nu-svc with --probability, or use logistic"),
        }
    }

    /// Recomputes the certificate from the model and its prepared training data alone.
    pub fn certify(&self, x: MatrixView<'_>, response: &Response) -> Result<Certificate, Error> {
        let (values, classes) = (|| response.values(), || response.classes());
        Ok(match self {
            Self::Linear(model) => model.certify(x, values()?)?,
            Self::LinearSvr(model) => model.certify(x, values()?)?,
            Self::Glm(model) => model.certify(x, response.observations()?)?,
            Self::KernelRidge(model) => model.certify(x, values()?)?,
            Self::Logistic(model) => model.certify(x, classes()?)?,
            Self::KernelLogistic(model) => model.certify(x, classes()?)?,
            Self::LinearSvc(model) => model.certify(x, classes()?)?,
            Self::Svc(model) => model.certify(x, classes()?)?,
            Self::Svr(model) => model.certify(x, values()?)?,
            Self::OneClass(model) => model.certify(x, response.weights.as_deref())?,
            Self::Gaussian(model) => model.certify(x, classes()?)?,
            Self::Perceptron(model) => model.certify(x, classes()?)?,
            Self::MlpClassifier(model) => model.certify(x, classes()?)?,
            Self::MlpRegressor(model) => model.certify(x, values()?)?,
            Self::AutoClassifier(model) => model.certify(x, classes()?)?,
            Self::AutoRegressor(model) => model.certify(x, values()?)?,
            Self::Several(models) => {
                self.check_targets(response)?;
                let each = models.iter().zip(response.parts()).map(|(of, y)| of.certify(x, &y));
                Certificate::combine(each.collect::<Result<Vec<_>, _>>()?)
            }
        })
    }

    /// The same, but a compact model is held against the optimum over all functions of its kernel's
    /// space. That takes a product with the whole kernel matrix.
    pub fn certify_unrestricted(
        &self,
        x: MatrixView<'_>,
        response: &Response,
        control: &Control,
    ) -> Result<Certificate, Error> {
        let (values, classes) = (|| response.values(), || response.classes());
        Ok(match self {
            Self::KernelRidge(model) => model.certify_unrestricted(x, values()?, control)?,
            Self::KernelLogistic(model) => model.certify_unrestricted(x, classes()?, control)?,
            Self::Svc(model) => model.certify_unrestricted(x, classes()?, control)?,
            Self::Svr(model) => model.certify_unrestricted(x, values()?, control)?,
            Self::Several(models) => {
                self.check_targets(response)?;
                let each = models
                    .iter()
                    .zip(response.parts())
                    .map(|(of, y)| of.certify_unrestricted(x, &y, control));
                Certificate::combine(each.collect::<Result<Vec<_>, _>>()?)
            }
            _ if self.centres().is_some() => {
                let remedy = "; its kernel members are certified on their centres only";
                return Err(Error::NoOutput { what: "unrestricted certificate", remedy });
            }
            _ => self.certify(x, response)?,
        })
    }

    /// The number of centres of a compact model, whose certificate is for the sums over them.
    pub fn centres(&self) -> Option<usize> {
        match self {
            Self::Several(models) => models.iter().filter_map(Self::centres).max(),
            Self::AutoClassifier(_) | Self::AutoRegressor(_) => self.blend()?.centres(),
            _ => self.sum().map(|sum| sum.support().len()).or_else(|| {
                self.expansion()
                    .filter(|own| own.margins().is_some())
                    .map(|own| own.support().len())
            }),
        }
    }

    /// The members of `auto`.
    pub fn blend(&self) -> Option<&Blend> {
        match self {
            Self::AutoClassifier(model) => Some(model.blend()),
            Self::AutoRegressor(model) => Some(model.blend()),
            _ => None,
        }
    }

    /// The function of kernel ridge on centres, or those of kernel logistic regression.
    pub fn sum(&self) -> Option<&Centres> {
        match self {
            Self::KernelRidge(model) => model.centres(),
            Self::KernelLogistic(model) => Some(model.centres()),
            _ => None,
        }
    }

    /// The support vectors and multipliers of a kernel SVM.
    pub fn expansion(&self) -> Option<&Expansion> {
        match self {
            Self::Svc(model) => Some(model.expansion()),
            Self::Svr(model) => Some(model.expansion()),
            Self::OneClass(model) => Some(model.expansion()),
            _ => None,
        }
    }

    /// Whether the model contains rows of its training data.
    pub fn holds_rows(&self) -> bool {
        let plainly =
            |one: &Self| one.held_rows().is_some_and(|(_, rows)| rows.view().stored() > 0);
        self.parts().iter().any(|one| plainly(one) || one.blend().is_some_and(Blend::holds_rows))
    }

    /// Those rows of a model of one target, after their numbers in the training data.
    pub(crate) fn held_rows(&self) -> Option<(Vec<usize>, &Matrix)> {
        match self {
            Self::KernelRidge(model) => model.rows(),
            Self::KernelLogistic(_) => {
                self.sum().map(|sum| (sum.support().to_vec(), sum.vectors()))
            }
            _ => self.expansion().map(|machines| (machines.support().to_vec(), machines.vectors())),
        }
    }

    /// The linear functions of the prepared features that the model consists of: one for each
    /// target of a regression or for two classes, and otherwise one for each class or, in a
    /// one-vs-one SVM, each pair of classes. A model that is not linear has none.
    pub fn planes(&self) -> Vec<Plane> {
        let plane = |w: &[f64], intercept: f64| Plane { coefficients: w.to_vec(), intercept };
        let rows = |w: &Matrix, b: &[f64]| -> Vec<Plane> {
            w.rows().zip(b).map(|(w, &b)| plane(w.values(), b)).collect()
        };
        match self {
            Self::Linear(model) => vec![plane(model.coefficients(), model.intercept())],
            Self::LinearSvr(model) => vec![plane(model.coefficients(), model.intercept())],
            Self::Glm(model) => vec![plane(model.coefficients(), model.intercept())],
            Self::KernelRidge(model) => {
                Vec::from_iter(model.linear().map(|f| plane(f.coefficients(), f.intercept())))
            }
            Self::Logistic(model) => rows(model.coefficients(), model.intercepts()),
            Self::LinearSvc(model) => {
                model.planes().iter().map(|p| plane(p.coefficients(), p.intercept())).collect()
            }
            Self::Perceptron(model) => rows(model.coefficients(), model.intercepts()),
            Self::Svc(model) => machine_planes(model.expansion(), true),
            Self::Several(models) => models.iter().flat_map(Self::planes).collect(),
            _ => {
                self.expansion().map(|machines| machine_planes(machines, false)).unwrap_or_default()
            }
        }
    }
}

/// The planes of an SVM with a linear kernel. A ν-classifier's decision values are in units of its
/// margin, so with `by_width` its planes are too.
fn machine_planes(expansion: &Expansion, by_width: bool) -> Vec<Plane> {
    if *expansion.kernel() != dualfit_kernels::Kernel::Linear {
        return Vec::new();
    }
    let plane = |machine: &dualfit_svm::Machine| {
        let mut w = machine.coefficients.clone().unwrap_or_else(|| {
            let mut sum = vec![0.0; expansion.vectors().ncols()];
            for (&term, &beta) in machine.terms.iter().zip(&machine.multipliers) {
                expansion.vectors().row(term).add_to(beta, &mut sum);
            }
            sum
        });
        let unit = machine.width.filter(|_| by_width).unwrap_or(1.0);
        w.iter_mut().for_each(|w| *w /= unit);
        Plane { coefficients: w, intercept: machine.intercept / unit }
    };
    expansion.machines().iter().map(plane).collect()
}
