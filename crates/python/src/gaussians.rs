//! The Gaussian classifiers, with the shrinkage and the outputs that scikit-learn's have.

use dualfit::bayes::{Covariance, Discriminant, DiscriminantModel, Error, Shrinkage};
use dualfit::{Control, Targets};
use pyo3::prelude::*;

use crate::arrays::{Array, Dense, Flat, Vector, optional};
use crate::model::Model;
use crate::run::{Failure, Limits, run, value_error};

/// `dualfit._gaussian.Assumptions`.
#[derive(FromPyObject)]
pub struct Assumptions {
    covariance: String,
    shrinkage: (String, f64),
    priors: Option<Vec<f64>>,
}

impl Assumptions {
    fn discriminant(self) -> PyResult<Discriminant> {
        let kind: Covariance =
            serde_json::from_value(self.covariance.into()).map_err(value_error)?;
        let model =
            Discriminant::new(kind).shrinkage(match (&*self.shrinkage.0, self.shrinkage.1) {
                ("sphere", share) => Shrinkage::Sphere(share),
                ("identity", share) => Shrinkage::Identity(share),
                ("floor", times) => Shrinkage::Floor(times),
                ("ledoit-wolf", _) => Shrinkage::LedoitWolf,
                (other, _) => return Err(value_error(format!("there is no shrinkage {other:?}"))),
            });
        Ok(match self.priors {
            Some(priors) => model.priors(priors),
            None => model,
        })
    }
}

/// The model, its priors, its means, and its covariances over all columns. An error calls the
/// columns and the classes by their `names`.
#[pyfunction]
pub fn fit_gaussians(
    x: Array<'_>,
    y: Vector<'_, usize>,
    weights: Option<Vector<'_>>,
    assumptions: Assumptions,
    names: (Vec<String>, Vec<String>),
    limits: Limits,
) -> PyResult<(Model, Flat, Dense, Vec<Dense>)> {
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    let settings = assumptions.discriminant()?;
    x.run_times(1, limits.control()?, |x, control| {
        let control = control.start()?;
        let fit = settings.fit_with(x, y, &control).map_err(|error| match error.column() {
            Some(_) => Failure::Described(error.describe(&names.0, &names.1)),
            None => error.into(),
        })?;
        let covariances = match fit.model.columns().len() == x.ncols() {
            true => fit.model.covariances().to_vec(),
            false => settings.covariances(x, y, &control)?,
        };
        let (priors, means) = (Flat(fit.model.priors().into()), Dense(fit.model.means().clone()));
        let covariances = covariances.into_iter().map(Dense).collect();
        Ok((Model(fit.map(dualfit::Model::Gaussian)), priors, means, covariances))
    })
}

fn gaussians(model: &Model) -> PyResult<&DiscriminantModel<usize>> {
    match &model.0.model {
        dualfit::Model::Gaussian(model) => Ok(model),
        _ => Err(value_error("the model has no Gaussians")),
    }
}

/// For each row and class, the logarithm of the `joint` density or else of the posterior.
#[pyfunction]
pub fn gaussian_logs(model: &Model, x: Array<'_>, joint: bool) -> PyResult<Dense> {
    let model = gaussians(model)?;
    x.read(|x| Ok(Dense(if joint { model.log_joint(x) } else { model.log_posteriors(x) }?)))
}

/// `dualfit._dualfit.Fisher`.
#[derive(IntoPyObject)]
pub struct Fisher {
    centre: Flat,
    directions: Dense,
    variances: Flat,
    coefficients: Dense,
    intercepts: Flat,
}

/// A linear discriminant's projection, and its functions about the centre or about 0.
#[pyfunction]
pub fn fisher(py: Python<'_>, model: &Model, centred: bool) -> PyResult<Fisher> {
    let model = gaussians(model)?;
    let find = || -> Result<_, Error> {
        let (projection, zero) = (model.projection()?, vec![0.0; model.features()]);
        let (w, b) = model.planes(if centred { &projection.centre } else { &zero })?;
        Ok(Fisher {
            centre: Flat(projection.centre),
            directions: Dense(projection.directions),
            variances: Flat(projection.variances),
            coefficients: Dense(w),
            intercepts: Flat(b),
        })
    };
    run(py, Control::default(), |_| Ok(find()?))
}
