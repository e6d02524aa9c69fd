//! The inverse Hessian at a solution, which is what standard errors are made of.

use dualfit_matrix::{Mat, MatrixView, Monitor, dense, vector};
use dualfit_opt_core::Control;

use crate::objective::Objective;
use crate::system::{Factor, MATRICES};
use crate::{Error, Problem, Solution, Tradeoff};

/// Rows or parameters whose variances are found together.
const PANEL: usize = 256;
/// A function obeys a dependence if it misses it by less than this share of the terms that cancel
/// there: well above their rounding, and far below any real offset.
const OBEYS: f64 = 1e-8;

/// The inverse Hessian of Σ sᵢℓᵢ + λ·g in the parameters: for each function its intercept, if there
/// is one, and then its coefficients. A softmax's functions are the log-odds against its first class.
#[derive(Debug, Clone)]
pub struct Covariance {
    factor: Factor,
    /// The constant that was taken from each feature.
    shifts: Vec<f64>,
    intercept: bool,
    functions: usize,
}

impl Problem<'_> {
    /// The covariance at a solution, for a smooth loss, an L2 penalty or none, and a design that
    /// [covers](crate::Design::covering) every column.
    pub fn covariance(
        &self,
        tradeoff: Tradeoff,
        solution: &Solution,
        control: &Control,
    ) -> Result<Covariance, Error> {
        let (control, design, k) = (control.start()?, self.design, self.outputs);
        let objective = Objective::at(self, tradeoff, &control)?;
        if !objective.penalties.is_quadratic() || design.shape().1 != design.given_shape().1 {
            return Err(Error::Mismatch("a covariance needs every column, and no bounds or kinks"));
        }
        let (outputs, columns) =
            (usize::from(k > 1)..k, usize::from(!design.intercept)..design.variables(1));
        let variables = Vec::from_iter(
            outputs
                .clone()
                .flat_map(|output| columns.clone().map(move |column| column * k + output)),
        );
        objective.monitor.reserve(
            "the coefficients' covariance",
            variables.len().saturating_pow(2).saturating_mul(MATRICES),
        )?;
        let (point, rest) = objective.point(solution)?;
        let (face, at) =
            (objective.penalties.face(variables, [], &point, &point), self.evaluate(point, rest));
        let factor = Factor::new(&self.hessian(&at.scores), &face, &objective.monitor)?;
        let shifts = (1..design.variables(1)).map(|column| design.shift(column)).collect();
        Ok(Covariance { factor, shifts, intercept: design.intercept, functions: outputs.len() })
    }

    /// Σ sᵢℓᵢ at a solution with its corrections, and the scores of the rows of positive weight there,
    /// in doubled precision. The scores of a [`Kinked`](crate::Kinked) loss have their targets taken off.
    pub fn scores(&self, solution: &Solution) -> Result<(f64, Vec<f64>), Error> {
        let control = Control::default();
        let objective = Objective::at(self, Tradeoff::cost(1.0), &control)?;
        let ((point, rest), step) = (objective.point(solution)?, objective.corrections(solution)?);
        let mut scores = self.score_precisely(point, rest).scores;
        if let Some(b) = step.first() {
            scores
                .iter_mut()
                .zip(self.design.products(&step))
                .for_each(|(score, change)| *score += change + b);
        }
        let at = self.scored(Vec::new(), Vec::new(), scores);
        Ok((at.loss, at.scores))
    }

    /// The number of intercepts and coefficients that pay no penalty.
    pub fn unpenalised(&self) -> usize {
        let penalties =
            crate::penalty::Penalties::new(&self.regulariser, self.design, self.outputs);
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

    /// The parameters of one function.
    fn width(&self) -> usize {
        self.shifts.len() + usize::from(self.intercept)
    }

    /// Some parameters, each as a linear form in the variables of the shifted columns.
    fn parameters(&self, chosen: std::ops::Range<usize>) -> Mat<f64> {
        let (width, mut forms) =
            (self.width(), Mat::zeros(self.functions * self.width(), chosen.len()));
        for (column, parameter) in chosen.enumerate() {
            let form = &mut forms.col_as_slice_mut(column)[parameter..];
            form[0] = 1.0;
            if self.intercept && parameter % width == 0 {
                vector::axpy(-1.0, &self.shifts, &mut form[1..width]);
            }
        }
        forms
    }

    /// Each parameter's variance; `None` for one that takes part in a dependence.
    pub fn variances(&self, monitor: &Monitor) -> Result<Vec<Option<f64>>, Error> {
        let (count, meter, mut variances) =
            (self.functions * self.width(), monitor.meter(), Vec::new());
        for first in (0..count).step_by(PANEL) {
            meter.spend(PANEL * count * count / 2)?;
            let forms = self.parameters(first..count.min(first + PANEL));
            let roots = self.factor.whiten(forms.as_ref());
            let variance = |k: usize| {
                self.determines(forms.col_as_slice(k))
                    .then(|| vector::norm(roots.col_as_slice(k)).powi(2))
            };
            variances.extend((0..forms.ncols()).map(variance));
        }
        Ok(variances)
    }

    /// Whether a form is the same at every minimiser.
    fn determines(&self, form: &[f64]) -> bool {
        let Factor { basis, dependent, combinations, .. } = &self.factor;
        let used = Vec::from_iter(
            basis.iter().map(|&a| form[a]).enumerate().filter(|&(_, value)| value != 0.0),
        );
        let obeys = |(l, &a): (usize, &usize)| {
            let terms = used.iter().map(|&(k, value)| combinations[(k, l)] * value);
            (form[a] - terms.clone().sum::<f64>()).abs() <= OBEYS * terms.map(f64::abs).sum::<f64>()
        };
        dependent.iter().enumerate().all(obeys)
    }

    /// The matrix itself.
    pub fn matrix(&self) -> Mat<f64> {
        let roots = self.factor.whiten(self.parameters(0..self.functions * self.width()).as_ref());
        dense::product(roots.transpose(), roots.as_ref())
    }

    /// The variance of the first function at each row.
    pub fn leverages(&self, x: MatrixView<'_>) -> Result<Vec<f64>, Error> {
        x.expect_features(self.shifts.len())?;
        let (x, ones, mut variances) = (x.by_rows(), usize::from(self.intercept), Vec::new());
        for first in (0..x.nrows()).step_by(PANEL) {
            let mut forms = Mat::zeros(self.functions * self.width(), PANEL.min(x.nrows() - first));
            for k in 0..forms.ncols() {
                let form = &mut forms.col_as_slice_mut(k)[..self.width()];
                form[..ones].fill(1.0);
                x.row(first + k).write_centred(&self.shifts, 1.0, &mut form[ones..]);
            }
            let roots = self.factor.whiten(forms.as_ref());
            variances
                .extend((0..forms.ncols()).map(|k| vector::norm(roots.col_as_slice(k)).powi(2)));
        }
        Ok(variances)
    }
}
