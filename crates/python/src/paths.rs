//! Linear models at many weights of their penalty, each fitted from the last.

use dualfit::regress::{MultiTask, MultiTaskModel};
use dualfit::{Control, Fit, Matrix, MatrixView, Model, Response, Settings, Target};
use dualfit::{Family, PenaltyKind};

use pyo3::prelude::*;

use crate::arrays::{Array, Flat, Vector, optional};
use crate::fit::{Given, Options, classes, settings};
use crate::report::Report;
use crate::run::{Failure, Limits};

/// The coefficients of one linear function after another, and their intercepts.
pub struct Planes {
    pub coefficients: Vec<f64>,
    pub intercepts: Vec<f64>,
}

impl From<Model> for Planes {
    fn from(model: Model) -> Self {
        let planes = model.planes();
        let intercepts = planes.iter().map(|plane| plane.intercept).collect();
        Self { coefficients: planes.into_iter().flat_map(|p| p.coefficients).collect(), intercepts }
    }
}

impl From<MultiTaskModel> for Planes {
    fn from(model: MultiTaskModel) -> Self {
        let coefficients = model.coefficients().values().into();
        Self { coefficients, intercepts: model.intercepts().into() }
    }
}

/// The model, its targets and the rows' weights.
type Tasks<'a> = (MultiTask, Vec<&'a [f64]>, Option<&'a [f64]>);

/// A model and its targets. A matrix of targets makes the lasso or the elastic net multi-task.
pub struct Path {
    settings: Settings,
    /// One for each target.
    pub responses: Vec<Response>,
    is_multi_task: bool,
}

impl Path {
    pub fn new(options: &Options, y: &Given<'_>, weights: &Option<Vector<'_>>) -> PyResult<Self> {
        let (targets, is_multi_task) = match y {
            Given::Classes(indices) => (vec![classes(indices.as_slice()?)], false),
            Given::Values(table) => {
                let values = table.values()?;
                let columns =
                    crate::run::run(table.py(), Control::default(), |_| values.columns())?;
                (columns.into_iter().map(Target::Values).collect(), table.is_matrix())
            }
        };
        let weights = optional(weights)?;
        let weighted = |y: Target| Response { weights: weights.map(Vec::from), ..y.into() };
        let responses = targets.into_iter().map(weighted).collect();
        Ok(Self { settings: settings(options)?, responses, is_multi_task })
    }

    /// The same on some of the rows.
    pub fn select(&self, rows: &[usize]) -> Self {
        let responses = self.responses.iter().map(|y| y.select(rows)).collect();
        Self { settings: self.settings.clone(), responses, ..*self }
    }

    fn multi_task(&self) -> Result<Tasks<'_>, Failure> {
        let model = MultiTask::new(0.0, self.settings.l1_ratio.unwrap_or(1.0));
        let targets = self.responses.iter().map(|y| Ok(y.values()?.values));
        Ok((
            model.intercept(!self.settings.no_intercept),
            targets.collect::<Result<_, Failure>>()?,
            self.responses[0].weights.as_deref(),
        ))
    }

    /// A fit at each of falling values of α, or at each C. Only the multi-task models take a `start`.
    pub fn follow(
        &self,
        start: Option<&Matrix>,
        x: MatrixView<'_>,
        values: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<Planes>>, Failure> {
        let (control, y) = (&control.start()?, &self.responses[0]);
        if self.is_multi_task {
            let (model, targets, weights) = self.multi_task()?;
            let fits = model.path(start, x, &targets, weights, values, control)?;
            return Ok(fits.into_iter().map(|fit| fit.map(Planes::from)).collect());
        }
        // The lasso has no α of 0, which is least squares.
        let is_net = matches!(self.settings.model, Some(Family::Lasso | Family::ElasticNet));
        let zeros = values.iter().rev().take_while(|&&alpha| is_net && alpha == 0.0).count();
        let mut fits = Model::path(&self.settings, x, y, &values[..values.len() - zeros], control)?;
        if zeros > 0 {
            let (model, penalty) = (Some(Family::Ols), Some(PenaltyKind::None));
            let plain = Settings { model, penalty, ..self.settings.clone() };
            fits.resize(values.len(), Model::fit(&plain, x, y, None, control)?);
        }
        Ok(fits.into_iter().map(|fit| fit.map(Planes::from)).collect())
    }
}

/// `dualfit._dualfit.Points`. The arrays have one fit after another.
#[derive(IntoPyObject)]
pub struct Points {
    report: Report,
    coefficients: Flat,
    intercepts: Flat,
    /// Primal − dual.
    gaps: Flat,
    iterations: Vec<usize>,
}

/// The fits at each of some values of α or C.
#[pyfunction]
pub fn path(
    x: Array<'_>,
    y: Given<'_>,
    weights: Option<Vector<'_>>,
    path: (Options, Vec<f64>),
    start: Option<Array<'_>>,
    limits: Limits,
) -> PyResult<Points> {
    let (model, values) = (Path::new(&path.0, &y, &weights)?, path.1);
    let start = start.map(|start| start.to_matrix()).transpose()?;
    x.run(limits.control()?, |x, control| {
        let fits = model.follow(start.as_ref(), x, &values, control)?;
        let gap = |fit: &Fit<Planes>| {
            fit.certificate.dual.map_or(f64::INFINITY, |dual| fit.certificate.primal - dual)
        };
        Ok(Points {
            report: Report::of(&fits),
            gaps: Flat(fits.iter().map(gap).collect()),
            iterations: fits.iter().map(|fit| fit.iterations.max(1)).collect(),
            intercepts: Flat(fits.iter().flat_map(|fit| &fit.model.intercepts).copied().collect()),
            coefficients: Flat(fits.into_iter().flat_map(|fit| fit.model.coefficients).collect()),
        })
    })
}

/// So many values of α, from the least that makes every coefficient zero down to a share of that.
#[pyfunction]
pub fn path_alphas(
    x: Array<'_>,
    y: Given<'_>,
    weights: Option<Vector<'_>>,
    options: Options,
    grid: (usize, f64),
    limits: Limits,
) -> PyResult<Flat> {
    let path = Path::new(&options, &y, &weights)?;
    x.run_times(1, limits.control()?, |x, _| {
        if !path.is_multi_task {
            return Model::path_weights(&path.settings, x, &path.responses[0], grid.0, grid.1)
                .map(Flat);
        }
        let (model, targets, weights) = path.multi_task()?;
        Ok(Flat(model.alphas(x, &targets, weights, grid.0, grid.1)?))
    })
}
