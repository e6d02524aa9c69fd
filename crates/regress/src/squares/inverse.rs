//! The three ways to apply the inverse of H = X̃ᵀX̃ + diag(c), and the choice between them.

use std::sync::OnceLock;

use dualfit_matrix::{Mat, Monitor, Stopped, vector};
use dualfit_opt_core::descent::conjugate::{self, times};
use dualfit_opt_core::{Certificate, Control, Progress, Status};

use super::dual::Dual;
use super::factor::Factor;
use super::qr::{Rows, UNBLOCKED};
use crate::Error;
use crate::data::Data;

/// The square matrices that a factorisation holds at once.
pub(crate) const MATRICES: usize = 4;
/// Factorising a matrix of this order takes too little time to weigh against anything.
const SMALL_ORDER: usize = 1024;
/// Above that, ridge factorises while order³ is below this many times the stored entries: about
/// the cost of a few hundred conjugate gradient steps.
const FACTOR_COST: f64 = 6e4;

/// One data set, and the products that all its penalties share.
pub(crate) struct Normal<'a> {
    pub data: &'a Data<'a>,
    pub control: &'a Control,
    pub monitor: Monitor,
    gram: OnceLock<Result<Mat<f64>, Error>>,
    dual: OnceLock<Result<Dual, Error>>,
}

pub(crate) enum Inverse<'a> {
    /// A factor of H.
    Primal(Factor),
    /// A factor of X̃X̃ᵀ + αI, and α.
    Dual(&'a Dual, Factor, f64),
    /// Products with X and Xᵀ alone.
    Iterative(Operator<'a>),
}

impl<'a> Normal<'a> {
    pub fn new(data: &'a Data<'a>, control: &'a Control) -> Self {
        Self {
            data,
            control,
            monitor: control.monitor(),
            gram: OnceLock::new(),
            dual: OnceLock::new(),
        }
    }

    pub fn gram(&self) -> Result<&Mat<f64>, Error> {
        self.gram.get_or_init(|| self.data.gram(&self.monitor)).as_ref().map_err(Error::clone)
    }

    pub fn dual(&self) -> Result<&Dual, Error> {
        self.dual.get_or_init(|| Dual::new(self.data, &self.monitor)).as_ref().map_err(Error::clone)
    }

    /// Chooses how to invert H. The dual form needs a `uniform` c.
    pub fn inverse(&self, c: Vec<f64>, uniform: bool) -> Result<Inverse<'_>, Error> {
        let (data, (n, d)) = (self.data, self.data.shape());
        let fits = |values: usize| values <= self.control.memory / (MATRICES * size_of::<f64>());
        let stored = data.x.values().len();
        // Without a penalty only a factorisation finds the rank, so it is worth any time.
        let unpenalised = c.iter().all(|&c| c == 0.0);
        let pays = |order: usize| {
            let cheap = (order as f64).powi(3) <= FACTOR_COST * stored as f64;
            fits(order.saturating_mul(order)) && (order <= SMALL_ORDER || cheap || unpenalised)
        };
        if d > n && uniform && pays(n) {
            let dual = self.dual()?;
            if let Some(factor) = dual.factor(c[0], &self.monitor)? {
                return Ok(Inverse::Dual(dual, factor, c[0]));
            }
            // A dense copy must not dwarf a sparse input.
            if fits(n * d) && n * d <= (MATRICES * stored).max(SMALL_ORDER * SMALL_ORDER) {
                let rows = Rows { count: n, width: d, write: &|i, out| data.write_row(i, out) };
                return Ok(Inverse::Primal(Factor::qr(
                    rows.panel(0..n),
                    &data.noise,
                    &self.monitor,
                )?));
            }
        }
        if pays(d) {
            return Ok(Inverse::Primal(Factor::primal(data, self.gram()?, &c, &self.monitor)?));
        }
        // Scaling the columns would change which of many minimisers has the least norm.
        let jacobi = |j: usize| {
            let diagonal = if unpenalised { 1.0 } else { data.norms[j].powi(2) + c[j] };
            if data.norms[j] > 0.0 || c[j] > 0.0 { 1.0 / diagonal } else { 0.0 }
        };
        Ok(Inverse::Iterative(Operator { data, preconditioner: (0..d).map(jacobi).collect(), c }))
    }
}

impl Inverse<'_> {
    /// H⁻¹g. The dual form needs α > 0.
    pub fn apply(&self, g: &[f64], monitor: &Monitor) -> Result<Vec<f64>, Stopped> {
        Ok(match self {
            Self::Primal(factor) => factor.solve(g),
            Self::Dual(dual, factor, alpha) => {
                let inner = dual.columns.correlations(&factor.solve(&dual.columns.combine(g)));
                g.iter().zip(inner).map(|(g, inner)| (g - inner) / alpha).collect()
            }
            Self::Iterative(operator) => {
                let (meter, step) =
                    (monitor.meter(), 2 * UNBLOCKED * operator.data.x.values().len());
                let solution = operator.solve(g, |_, _| meter.spend(step).is_err());
                meter.spend(0)?;
                solution
            }
        })
    }
}

/// H, known by its products.
pub(crate) struct Operator<'a> {
    data: &'a Data<'a>,
    c: Vec<f64>,
    preconditioner: Vec<f64>,
}

impl Operator<'_> {
    fn solve(&self, g: &[f64], stop: impl FnMut(&[f64], f64) -> bool) -> Vec<f64> {
        let product = |v: &[f64]| {
            let mut product = self.data.normal_product(v);
            vector::axpy(1.0, &times(&self.c, v), &mut product);
            product
        };
        conjugate::solve(product, |r| times(&self.preconditioner, r), g, stop)
    }

    /// A step towards H⁻¹g from a point whose objective is `primal`: far enough to reach the gap,
    /// unless the control gives a reason to stop short.
    pub fn descend(
        &self,
        g: &[f64],
        primal: f64,
        control: &Control,
        iterations: &mut usize,
    ) -> (Vec<f64>, Option<Status>) {
        let (mut stopped, gained) = (None, (self.data.baseline - primal).max(0.0));
        let share = Certificate::allowed_gap_to_gain(control.gap);
        let step = self.solve(g, |g, fallen| {
            *iterations += 1;
            let primal = primal - fallen;
            let allowed = share * (gained + fallen);
            let quotients: Vec<f64> = g.iter().zip(&self.c).map(|(g, c)| g / c).collect();
            let gap = vector::dot(g, &quotients) / primal;
            let relative_gap = (0.0..f64::INFINITY).contains(&gap).then_some(gap);
            stopped = control.interrupt(Progress { iteration: *iterations, primal, relative_gap });
            let reached = |gap: f64| 2.0 * gap <= control.gap.min(allowed / primal);
            stopped.is_some() || relative_gap.is_some_and(reached)
        });
        (step, stopped)
    }
}
