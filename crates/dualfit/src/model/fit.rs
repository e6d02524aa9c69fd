//! Fitting whichever model the settings name.

use dualfit_bayes::Covariance;
use dualfit_matrix::MatrixView;
use dualfit_neural::Perceptron;
use dualfit_opt_core::{Control, Fit};
use dualfit_regress::BasisPursuit;
use dualfit_regress::KernelRidge;
use dualfit_regress::Ols;
use dualfit_svm::{HardMargin, NuSvc, NuSvr, OneClass};

use super::Model;
use crate::{Error, Family, Response, Settings, Task};

impl Model {
    /// Fits the model that [resolved](Settings::resolve) settings name to prepared features. An
    /// iterative solver starts from `start`, if that is a model of its own kind.
    pub fn fit(
        settings: &Settings,
        x: MatrixView<'_>,
        response: &Response,
        start: Option<&Self>,
        control: &Control,
    ) -> Result<Fit<Self>, Error> {
        macro_rules! fit {
            ($variant:ident, $estimator:expr, $y:expr) => {
                match start {
                    Some(Self::$variant(start)) => $estimator.resume(start, x, $y, control)?,
                    _ => $estimator.fit_with(x, $y, control)?,
                }
                .map(Self::$variant)
            };
        }
        let (values, classes) = (|| response.values(), || response.classes());
        let (kernel, intercept) = (settings.kernel(), !settings.no_intercept);
        let gaussian = |covariance| {
            let fit = settings.discriminant(covariance).fit_with(x, classes()?, control)?;
            Ok::<_, Error>(fit.map(Self::Gaussian))
        };
        Ok(match settings.model.ok_or(Error::NoModel)? {
            Family::Ols => fit!(Linear, Ols::new().intercept(intercept), values()?),
            Family::Ridge => fit!(Linear, settings.ridge(), values()?),
            Family::Lasso | Family::ElasticNet => fit!(Linear, settings.elastic_net(), values()?),
            Family::BasisPursuit => {
                fit!(Linear, BasisPursuit::new().intercept(intercept), values()?)
            }
            Family::KernelRidge => {
                let ridge = KernelRidge::new(kernel, settings.alpha()).intercept(intercept);
                fit!(KernelRidge, ridge, values()?)
            }
            Family::Logistic => fit!(Logistic, settings.logistic(), classes()?),
            Family::LinearSvc => fit!(LinearSvc, settings.linear_svc(), classes()?),
            Family::Svc => fit!(Svc, settings.svc(), classes()?),
            Family::HardMargin => {
                fit!(Svc, HardMargin::new(kernel).intercept(intercept), classes()?)
            }
            Family::NuSvc => {
                let svc = NuSvc::new(kernel).nu(settings.nu()).probability(settings.probability);
                fit!(Svc, svc, classes()?)
            }
            Family::Svr => fit!(Svr, settings.svr(), values()?),
            Family::NuSvr => {
                fit!(Svr, NuSvr::new(kernel).c(settings.c()).nu(settings.nu()), values()?)
            }
            Family::OneClass => {
                fit!(OneClass, OneClass::new(kernel).nu(settings.nu()), response.weights.as_deref())
            }
            Family::NearestMean => gaussian(Covariance::Spherical)?,
            Family::Lda => gaussian(Covariance::Shared)?,
            Family::Qda => gaussian(Covariance::Free)?,
            Family::NaiveBayes => gaussian(Covariance::Diagonal)?,
            Family::Perceptron => {
                fit!(Perceptron, Perceptron::new().intercept(intercept), classes()?)
            }
            Family::Mlp if response.task() == Task::Regression => {
                fit!(MlpRegressor, settings.mlp().regressor(), values()?)
            }
            Family::Mlp => fit!(MlpClassifier, settings.mlp().classifier(), classes()?),
        })
    }
}
