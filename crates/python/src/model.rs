//! A fitted model of any kind, and what Python asks of it.

use dualfit::kernels::Kernel;
use dualfit::svm::{self, SvcModel};
use dualfit::{Control, Fit};
use pyo3::prelude::*;
use pyo3::types::PyType;

use crate::arrays::{Array, Dense, Flat, Predicted, Vector, optional};
use crate::report::Report;
use crate::run::{Place, run, value_error};
use crate::support::{Support, Vectors};

/// 1/(d · Var X).
#[pyfunction]
pub fn default_gamma(x: Array<'_>, weights: Option<Vector<'_>>) -> PyResult<f64> {
    let weights = optional(&weights)?;
    x.run_times(1, Control::default(), |x, _| Ok(Kernel::default_gamma(x, weights)?))
}

/// A fitted model. It pickles as bytes whose layout follows that of the model file.
#[pyclass(frozen, module = "dualfit._dualfit")]
pub struct Model(pub Fit<dualfit::Model>);

type Contents = (Vec<u8>, u64);

impl Model {
    fn svc(&self) -> PyResult<&SvcModel<usize>> {
        match &self.0.model {
            dualfit::Model::Svc(model) => Ok(model),
            _ => Err(value_error("the model has no pairs of classes")),
        }
    }

    fn expansion(&self) -> PyResult<&svm::Expansion> {
        self.0.model.expansion().ok_or_else(|| value_error("the model has no support vectors"))
    }
}

#[pymethods]
impl Model {
    #[new]
    #[pyo3(signature = (contents, version = 0))]
    fn new(py: Python<'_>, contents: &[u8], version: u64) -> PyResult<Self> {
        if version != dualfit::Pipeline::VERSION {
            return Err(value_error("another release of dualfit pickled this model: fit it again"));
        }
        let read = |_: &Control| Ok(postcard::from_bytes(contents));
        Place::of(contents.len() / 32)
            .run(py, Control::default(), read)?
            .map(Self)
            .map_err(value_error)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Contents)> {
        let bytes = run(py, Control::default(), |_| Ok(postcard::to_allocvec(&self.0)))?;
        Ok((py.get_type::<Self>(), (bytes.map_err(value_error)?, dualfit::Pipeline::VERSION)))
    }

    #[getter]
    fn iterations(&self) -> usize {
        self.0.iterations
    }

    #[getter]
    fn report(&self) -> Report {
        Report::of([&self.0])
    }

    #[getter]
    fn rank(&self) -> Option<usize> {
        if let dualfit::Model::Linear(model) = &self.0.model { model.rank() } else { None }
    }

    /// The σ that a Huber regression has fitted.
    #[getter]
    fn scale(&self) -> PyResult<f64> {
        let scale =
            if let dualfit::Model::Glm(model) = &self.0.model { model.scale() } else { None };
        scale.ok_or_else(|| value_error("the model has no scale"))
    }

    /// The kind and the weight of each member of `auto`.
    #[getter]
    fn blend(&self) -> Vec<(String, f64)> {
        let members = self.0.model.blend().into_iter().flat_map(|blend| blend.weights());
        members.map(|(kind, weight)| (kind.to_string(), weight)).collect()
    }

    /// An SVM's classes come from its votes even if it has probabilities, as in scikit-learn.
    fn predict(&self, x: Array<'_>) -> PyResult<Predicted> {
        x.read(|x| match &self.0.model {
            dualfit::Model::Svc(model) => Ok(Predicted::Classes(Flat(model.vote(x)?))),
            model => model.predict(x)?.try_into(),
        })
    }

    fn decision(&self, x: Array<'_>) -> PyResult<Dense> {
        x.read(|x| Ok(Dense(self.0.model.decision(x)?)))
    }

    fn pair_decision(&self, x: Array<'_>) -> PyResult<Dense> {
        let model = self.svc()?;
        x.read(|x| Ok(Dense(model.pair_decision(x)?)))
    }

    fn probabilities(&self, x: Array<'_>) -> PyResult<Dense> {
        x.read(|x| Ok(Dense(self.0.model.probabilities(x)?)))
    }

    /// The warning for a one-class model that has learnt nothing from these rows.
    fn degeneracy(&self, x: Array<'_>) -> PyResult<Option<String>> {
        x.read(|x| Ok(self.0.model.degeneracy(x).map(|note| note.text)))
    }

    /// The training rows that kernel ridge or kernel logistic regression sums over, their weights in
    /// one function after another, and the intercepts.
    fn sum(&self) -> PyResult<(Flat<usize>, Flat, Flat)> {
        match (self.0.model.sum(), &self.0.model) {
            (Some(sum), _) => Ok((
                Flat(sum.support().into()),
                Flat(sum.weights().into()),
                Flat(sum.intercepts().into()),
            )),
            (_, dualfit::Model::KernelRidge(model)) => {
                let weights = model.multipliers().unwrap_or_default();
                Ok((
                    Flat((0..weights.len()).collect()),
                    Flat(weights.into()),
                    Flat(vec![model.intercept()]),
                ))
            }
            _ => Err(value_error("the model is no sum over rows")),
        }
    }

    fn support(&self) -> PyResult<Support> {
        let classes = self.svc().ok().map(|model| model.classes().len());
        Support::new(self.expansion()?, classes).map_err(value_error)
    }

    fn vectors(&self) -> PyResult<Vectors> {
        Ok(self.expansion()?.vectors().into())
    }
}
