//! The covariance of a solution: the inverse Hessian H⁻¹, or a sandwich H⁻¹(Σ uuᵀ)H⁻¹ of gradients u.

mod sandwich;

use std::ops::Range;

use dualfit_matrix::dense::{panels, product};
use dualfit_matrix::{Mat, MatrixView, Monitor, vector};
use itertools::{Itertools, iproduct};

pub use sandwich::Errors;

use crate::system::{Factor, MATRICES};
use crate::{
    Control, Error, Evaluation, Objective, Penalties, Problem, Result, Solution, Tradeoff,
};

/// Rows or parameters whose variances are found together.
const PANEL: usize = 256;
/// A function obeys a dependence if it misses it by less than this share of the terms that cancel
/// there: well above their rounding, and far below any real offset.
const OBEYS: f64 = 1e-8;

/// The covariance under Σ sᵢℓᵢ + λ·g of the parameters: for each function its intercept, if there
/// is one, and then its coefficients. A softmax's functions are the log-odds against its first class.
#[derive(Debug, Clone)]
pub struct Covariance {
    factor: Factor,
    /// A sandwich's Σ uuᵀ, in the coordinates in which H is the identity.
    meat: Option<Mat<f64>>,
    scale: f64,
    clusters: Option<usize>,
    /// The constant that was taken from each feature.
    shifts: Vec<f64>,
    intercept: bool,
    functions: usize,
}

impl Problem<'_> {
    /// The covariance at a solution, for a smooth loss, an L2 penalty or none, and a design that
    /// [covers](crate::Design::covering) every column. In a sandwich a weight is a number of copies
    /// of its row, or under squares the row's precision.
    pub fn covariance(
        &self,
        tradeoff: Tradeoff,
        solution: &Solution,
        errors: Errors<'_>,
        control: &Control,
    ) -> Result<Covariance> {
        self.expect_one_target()?;
        let objective = Objective::new(self, tradeoff, control)?;
        let (Objective { design, penalties, monitor, .. }, k) = (&objective, self.outputs);
        if !penalties.is_quadratic() || design.given.features() != design.given.columns {
            return Err(Error::Mismatch("a covariance needs every column, and no bounds or kinks"));
        }
        let (first, intercept, d) = (usize::from(k > 1), design.intercept, design.given.columns);
        let variables = iproduct!(first..k, usize::from(!intercept)..=d).map(|(l, j)| j * k + l);
        let face = penalties.face(variables.collect(), &[], &self.point(solution)?);
        let values = face.variables.len().saturating_pow(2).saturating_mul(MATRICES);
        monitor.reserve("the coefficients' covariance", values)?;
        let at = Evaluation { scores: self.scores(solution)?.1, ..Evaluation::default() };
        let shifts = (1..=d).map(|j| design.given.shift(j)).collect();
        let hessian = objective.hessian(&at);
        let (factor, functions) = (Factor::new(&hessian, &face)?, k - first);
        let bread = Covariance {
            factor,
            meat: None,
            scale: 1.0,
            clusters: None,
            shifts,
            intercept,
            functions,
        };
        match errors {
            Errors::Classical => Ok(bread),
            _ => sandwich::of(self, bread, (&hessian, &at.scores), errors),
        }
    }

    /// The number of intercepts and coefficients that pay no penalty.
    pub fn unpenalised(&self) -> usize {
        let penalties = Penalties::new(self);
        (0..self.design.variables(self.outputs)).filter(|&e| penalties.is_free(e)).count()
    }

    /// Σ sᵢℓᵢ at the best model with no coefficients.
    pub fn baseline_loss(&self) -> f64 {
        self.baseline().loss
    }
}

impl Covariance {
    /// The number of parameters that the data determine.
    pub fn rank(&self) -> usize {
        self.factor.basis.len()
    }

    /// The number of clusters, if the errors are clustered.
    pub fn clusters(&self) -> Option<usize> {
        self.clusters
    }

    /// The inverse Hessian times a dispersion. A sandwich has none, and stays as it is.
    pub fn dispersed(self, dispersion: f64) -> Self {
        Self { scale: if self.meat.is_none() { dispersion } else { self.scale }, ..self }
    }

    /// The parameters of one function.
    fn width(&self) -> usize {
        self.shifts.len() + usize::from(self.intercept)
    }

    /// Writes a parameter as a linear form in the variables of the shifted columns.
    fn parameter(&self, parameter: usize, form: &mut [f64]) {
        form[parameter] = 1.0;
        if self.intercept && parameter.is_multiple_of(self.width()) {
            vector::axpy(-1.0, &self.shifts, &mut form[parameter + 1..parameter + self.width()]);
        }
    }

    /// The `chosen` linear forms, in the coordinates in which H is the identity.
    fn roots(&self, chosen: Range<usize>, write: Form<'_>) -> Mat<f64> {
        let mut forms = Mat::zeros(self.functions * self.width(), chosen.len());
        chosen.enumerate().for_each(|(column, k)| write(k, forms.col_as_slice_mut(column)));
        self.factor.whiten(forms.as_ref())
    }

    /// The covariance in those coordinates, times some roots.
    fn times(&self, roots: &Mat<f64>) -> Mat<f64> {
        let image = self.meat.as_ref().map(|meat| product(meat.as_ref(), roots.as_ref()));
        image.as_ref().unwrap_or(roots) * self.scale
    }

    /// The variances of `count` linear forms.
    fn spreads(&self, count: usize, write: Form<'_>, monitor: &Monitor) -> Result<Vec<f64>> {
        let (mut variances, meter) = (Vec::with_capacity(count), monitor.meter());
        for panel in panels(count, PANEL) {
            meter.spend(panel.len() * self.rank().pow(2))?;
            let roots = self.roots(panel, write);
            let images = self.times(&roots);
            let variance = |k| vector::dot(roots.col_as_slice(k), images.col_as_slice(k)).abs();
            variances.extend((0..roots.ncols()).map(variance));
        }
        Ok(variances)
    }

    /// Each parameter's variance; `None` for one that takes part in a dependence.
    pub fn variances(&self, monitor: &Monitor) -> Result<Vec<Option<f64>>> {
        let count = self.functions * self.width();
        let variances = self.spreads(count, &|k, form| self.parameter(k, form), monitor)?;
        Ok((0..count).map(|k| self.determines(k).then_some(variances[k])).collect())
    }

    /// Whether a parameter is the same at every minimiser.
    fn determines(&self, parameter: usize) -> bool {
        let mut form = vec![0.0; self.functions * self.width()];
        self.parameter(parameter, &mut form);
        let Factor { basis, dependent, combinations, .. } = &self.factor;
        let used = basis.iter().map(|&a| form[a]).enumerate().filter(|v| v.1 != 0.0).collect_vec();
        let obeys = |(l, &a): (usize, &usize)| {
            let terms = used.iter().map(|&(k, value)| combinations[(k, l)] * value);
            (form[a] - terms.clone().sum::<f64>()).abs() <= OBEYS * terms.map(f64::abs).sum::<f64>()
        };
        dependent.iter().enumerate().all(obeys)
    }

    /// The matrix itself.
    pub fn matrix(&self) -> Mat<f64> {
        let roots =
            self.roots(0..self.functions * self.width(), &|k, form| self.parameter(k, form));
        product(roots.transpose(), self.times(&roots).as_ref())
    }

    /// R and m such that the first function's classical variance at x is ‖R(1, x − m)‖², or without
    /// an intercept ‖R(x − m)‖².
    pub fn root(&self) -> (Mat<f64>, &[f64]) {
        (self.roots(0..self.width(), &|k, form| form[k] = self.scale.sqrt()), &self.shifts)
    }

    /// The variance of the first function at each row.
    pub fn variances_at(&self, x: MatrixView<'_>) -> Result<Vec<f64>> {
        x.expect_features(self.shifts.len())?;
        let (x, ones) = (x.by_rows(), usize::from(self.intercept));
        let write = |i: usize, form: &mut [f64]| {
            form[..ones].fill(1.0);
            x.row(i).write_centred(&self.shifts, 1.0, &mut form[ones..self.width()]);
        };
        self.spreads(x.nrows(), &write, &Monitor::default())
    }
}

/// Writes one of some linear forms in the variables.
type Form<'a> = &'a dyn Fn(usize, &mut [f64]);
