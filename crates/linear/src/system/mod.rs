//! The Newton system on a face: the ways to solve it, and the choice between them.

mod diagonal;
mod factor;
mod growing;
mod hessian;
mod qr;
mod rows;

use std::cell::Cell;
use std::sync::Arc;

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Monitor, vector};
use dualfit_opt_core::descent::conjugate;

pub(crate) use diagonal::Diagonal;
pub(crate) use factor::{Factor, WELL_CONDITIONED, damped};
pub(crate) use growing::Growing;
pub(crate) use hessian::Hessian;
pub(crate) use qr::Tall;
use rows::RowFactor;

use crate::Error;
use crate::penalty::Face;

/// The square matrices that a factorisation holds at once.
pub(crate) const MATRICES: usize = 4;
/// Work below this many multiply-adds, some 50 µs, is not worth saving.
pub(crate) const TRIFLE: usize = 3_000_000;
/// Shares by which a diagonal is raised: about its rounding, and where columns may be dependent a
/// thousand times that.
const LEAST_DAMPING: f64 = 1e-15;
pub(crate) const DAMPING: f64 = 1e-12;

/// The time of a Cholesky factorisation, in multiply-adds of a matrix product.
pub(crate) fn factor_cost(order: usize) -> usize {
    order.saturating_pow(2).saturating_mul(order / 4 + 60)
}

/// Whether matrices of this order can be factorised within the memory.
pub(crate) fn fits(order: usize, monitor: &Monitor) -> bool {
    order.saturating_pow(2) <= monitor.memory() / (MATRICES * size_of::<f64>())
}

/// What is asked of a solver.
#[derive(Clone, Copy)]
pub(crate) struct Demand {
    /// Whether a factorisation has to find the rank, and to resolve nearly dependent columns.
    pub is_careful: bool,
    /// Conjugate gradients come first if they have time for so many steps before a factorisation
    /// would have been done.
    pub fewest_steps: usize,
}

impl Demand {
    /// Conjugate gradients seldom need fewer steps than this.
    pub const ROUGH: Self = Self { is_careful: false, fewest_steps: 20 };
    /// They need twice as many for twice the digits.
    pub const CAREFUL: Self = Self { is_careful: true, fewest_steps: 40 };
    /// A factorisation wherever there is room for one.
    pub const FACTORISED: Self = Self { is_careful: true, fewest_steps: usize::MAX };
}

/// A way to solve for the Hessian of losses and regulariser on a face.
#[derive(Clone)]
pub(crate) struct System {
    pub face: Face,
    is_careful: bool,
    inverse: Arc<Inverse>,
}

enum Inverse {
    Careful(Factor),
    Damped(Cholesky),
    Rows(RowFactor),
    /// Conjugate gradients, and the steps after which a factorisation takes over.
    Iterative(Diagonal, usize),
}

/// The times of the two factorisations, which are the greatest number where one is impossible.
struct Costs {
    by_columns: usize,
    by_rows: usize,
}

impl Costs {
    fn of(hessian: &Hessian<'_>, face: &Face, monitor: &Monitor) -> Self {
        let (design, m, n) = (hessian.design, face.variables.len(), hessian.design.weights.len());
        let features = &face.curvatures[usize::from(design.intercept).min(m)..];
        let is_uniform = hessian.outputs == 1
            && !face.has_groups()
            && features.len() == design.shape().1
            && features.iter().all(|&c| c == features[0]);
        let cost =
            |possible: bool, order: usize, gram: usize| match possible && fits(order, monitor) {
                true => gram.saturating_add(factor_cost(order)),
                false => usize::MAX,
            };
        Self {
            by_columns: cost(true, m, hessian.cost(m)),
            by_rows: cost(is_uniform && n < m, n, design.row_gram_cost()),
        }
    }

    /// The steps of conjugate gradients that take as long as the cheaper one, if they come first.
    fn steps(&self, hessian: &Hessian<'_>, demand: Demand) -> Option<usize> {
        match self.by_columns.min(self.by_rows) {
            usize::MAX => Some(usize::MAX),
            cost => Some(cost / hessian.design.pass_cost(hessian.outputs).max(TRIFLE))
                .filter(|&steps| steps >= demand.fewest_steps),
        }
    }
}

impl System {
    pub fn new(
        hessian: &Hessian<'_>,
        face: Face,
        demand: Demand,
        monitor: &Monitor,
    ) -> Result<Self, Error> {
        let inverse = match Costs::of(hessian, &face, monitor).steps(hessian, demand) {
            Some(steps) => iterative(hessian, &face, steps, demand.fewest_steps == usize::MAX),
            None => factorised(hessian, &face, demand.is_careful, monitor)?,
        };
        Ok(Self { face, is_careful: demand.is_careful, inverse: Arc::new(inverse) })
    }

    /// Whether [`new`](Self::new) would multiply all pairs of columns.
    pub fn takes_columns(
        hessian: &Hessian<'_>,
        face: &Face,
        demand: Demand,
        monitor: &Monitor,
    ) -> bool {
        let costs = Costs::of(hessian, face, monitor);
        costs.steps(hessian, demand).is_none() && costs.by_rows == usize::MAX
    }

    pub fn is_iterative(&self) -> bool {
        matches!(*self.inverse, Inverse::Iterative(..))
    }

    /// The careful factor of the columns, if that is the way.
    pub fn factor(&self) -> Option<&Factor> {
        if let Inverse::Careful(factor) = &*self.inverse { Some(factor) } else { None }
    }

    /// Newton's step −H⁻¹g on the face. Conjugate gradients stop once they have cut the squares of
    /// the scaled residual by `reduction`.
    pub fn step(
        &mut self,
        hessian: &Hessian<'_>,
        g: &[f64],
        reduction: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Error> {
        let (mut steps, mut before) = (0.0, 0.0);
        self.step_until(hessian, g, monitor, |_, left, fallen| {
            // One more step has to gain little too (Nash's rule), which an ill-conditioned system
            // meets much later.
            steps += 1.0;
            let last = fallen - std::mem::replace(&mut before, fallen);
            left <= reduction && steps * last <= 10.0 * reduction.sqrt() * fallen
        })
    }

    /// The same, where conjugate gradients stop once it is `enough`. That sees the residual, the
    /// share that is left of its scaled squares, and twice the fall in the objective.
    pub fn step_until(
        &mut self,
        hessian: &Hessian<'_>,
        g: &[f64],
        monitor: &Monitor,
        mut enough: impl FnMut(&[f64], f64, f64) -> bool,
    ) -> Result<Vec<f64>, Error> {
        let (face, variables) = (&self.face, hessian.design.variables(hessian.outputs));
        let mut right = Vec::from_iter(g.iter().map(|g| -g));
        let (diagonal, most) = match &*self.inverse {
            Inverse::Careful(factor) => return Ok(factor.solve(&right)),
            Inverse::Rows(factor) => {
                return Ok(vector::gather(
                    &factor.solve(hessian, &face.scatter(&right, variables)),
                    &face.variables,
                ));
            }
            Inverse::Damped(factor) => {
                factor.solve(&mut right);
                return Ok(right);
            }
            Inverse::Iterative(diagonal, most) => (diagonal, *most),
        };
        let product = |direction: &[f64]| {
            let mut image = vector::gather(
                &hessian.product(&face.scatter(direction, variables), &mut []),
                &face.variables,
            );
            face.add_product(direction, &mut image);
            image
        };
        let precondition = |residual: &[f64]| {
            let mut all = face.scatter(residual, variables);
            diagonal.solve(&mut all);
            vector::gather(&all, &face.variables)
        };
        let (meter, cost) = (monitor.meter(), hessian.design.pass_cost(hessian.outputs));
        let (mut steps, mut is_enough) = (0, false);
        // Each residual is scaled once, for the test and for the next direction.
        let scaled = precondition(&right);
        let (first, scaled) = (vector::dot(&scaled, &right), Cell::new(scaled));
        let step = conjugate::solve(
            product,
            |_| scaled.take(),
            &right,
            |residual, fallen| {
                let next = precondition(residual);
                (steps, is_enough) =
                    (steps + 1, enough(residual, vector::dot(&next, residual) / first, fallen));
                scaled.set(next);
                is_enough || steps >= most || meter.spend(cost).is_err()
            },
        );
        meter.spend(0)?;
        if is_enough || steps < most {
            return Ok(step);
        }
        self.inverse = Arc::new(factorised(hessian, face, self.is_careful, monitor)?);
        self.step_until(hessian, g, monitor, enough)
    }
}

/// Without a penalty, scaling the columns would change which of many minimisers has the
/// `least_norm`.
fn iterative(hessian: &Hessian<'_>, face: &Face, steps: usize, least_norm: bool) -> Inverse {
    let mut terms = vec![None; hessian.design.variables(hessian.outputs)];
    face.variables.iter().zip(face.diagonal()).for_each(|(&e, c)| terms[e] = Some(c));
    let is_plain = least_norm && face.curvatures.iter().all(|&c| c == 0.0);
    let inverse = |e: usize, own: f64| {
        terms[e].map_or(0.0, |c| if is_plain { 1.0 } else { Diagonal::blend(own, c) })
    };
    Inverse::Iterative(Diagonal::new(hessian, inverse), steps)
}

fn factorised(
    hessian: &Hessian<'_>,
    face: &Face,
    is_careful: bool,
    monitor: &Monitor,
) -> Result<Inverse, Error> {
    let (costs, design, m) =
        (Costs::of(hessian, face, monitor), hessian.design, face.variables.len());
    if costs.by_rows < usize::MAX {
        let (c, spanned) = (face.curvatures[m - 1], face.slopes.iter().all(|&slope| slope == 0.0));
        if let Some(factor) =
            RowFactor::new(hessian, c, spanned && (is_careful || c == 0.0), monitor)?
        {
            return Ok(Inverse::Rows(factor));
        }
        // Without a penalty QR needs only a dense copy, which must not dwarf a sparse input.
        let copy = design.weights.len().saturating_mul(m);
        if c == 0.0
            && fits(copy.isqrt(), monitor)
            && copy <= (MATRICES * design.view().stored()).max(1 << 20)
        {
            return Ok(Inverse::Careful(Factor::new(hessian, face, monitor)?));
        }
    }
    Ok(if costs.by_columns == usize::MAX {
        iterative(hessian, face, usize::MAX, is_careful)
    } else if is_careful {
        Inverse::Careful(Factor::new(hessian, face, monitor)?)
    } else {
        Inverse::Damped(damped_on(
            hessian.matrix(&face.variables, monitor)?,
            face,
            hessian.outputs,
            monitor,
        )?)
    })
}

/// The factor of the losses' `lower` triangle plus the regulariser's, damped as little as suits them.
pub(crate) fn damped_on(
    mut lower: dualfit_matrix::Mat<f64>,
    face: &Face,
    k: usize,
    monitor: &Monitor,
) -> Result<Cholesky, Error> {
    face.add_to(&mut lower);
    let is_definite =
        k == 1 && face.variables.iter().zip(&face.curvatures).all(|(&e, &c)| e == 0 || c > 0.0);
    damped(&lower, if is_definite { LEAST_DAMPING } else { DAMPING }, monitor)
}
