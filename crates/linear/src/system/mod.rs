//! The Newton system on a face: the ways to solve it, and the choice between them.

mod diagonal;
mod factor;
mod growing;
mod hessian;
mod qr;
mod resolvents;
mod rows;

use std::cell::Cell;
use std::sync::Arc;

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, Monitor, dense, vector};
use dualfit_opt_core::descent::conjugate;
use itertools::{Itertools, izip};

pub(crate) use diagonal::Diagonal;
pub(crate) use factor::{Factor, WELL_CONDITIONED};
pub(crate) use growing::Growing;
pub(crate) use hessian::Hessian;
pub(crate) use qr::{Tall, absorb};
pub(crate) use resolvents::Resolvents;
use rows::RowFactor;

use crate::{Error, Face, Result};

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

    /// The times of a factorisation by columns and by rows, where each is possible, and the steps of
    /// conjugate gradients that take as long as the quicker, if they come first.
    pub fn weigh(self, hessian: &Hessian<'_>, face: &Face) -> [Option<usize>; 3] {
        /// What a step of conjugate gradients costs for each variable, beside its pass.
        const VECTORS: usize = 800;
        let Hessian { design, outputs: k, whole, monitor, .. } = hessian;
        let ((n, d), m) = (design.shape(), face.variables.len());
        let c = &face.curvatures[usize::from(design.intercept).min(m)..];
        let is_uniform = *k == 1 && face.groups.is_empty() && c.len() == d && c.iter().all_equal();
        let cost = |order, gram: usize| {
            fits(order, monitor).then(|| gram.saturating_add(factor_cost(order)))
        };
        let suits_rows = is_uniform && n < m && whole.is_none() && design.remote.is_none();
        let by_rows = cost(n, design.row_gram_cost()).filter(|_| suits_rows);
        let by_columns = cost(m, hessian.cost(m));
        let step = (design.pass_cost(*k) + VECTORS * m).max(TRIFLE);
        let steps = by_columns.into_iter().chain(by_rows).min().map_or(usize::MAX, |c| c / step);
        [by_columns, by_rows, Some(steps).filter(|&steps| steps >= self.fewest_steps)]
    }
}

/// A way to solve for the Hessian of losses and regulariser on a face.
#[derive(Clone)]
pub(crate) struct System {
    pub face: Face,
    demand: Demand,
    inverse: Arc<Inverse>,
}

enum Inverse {
    Careful(Factor),
    Damped(Cholesky),
    Rows(RowFactor),
    /// Conjugate gradients, and the steps after which a factorisation takes over.
    Iterative(Diagonal, usize),
}

impl System {
    pub fn new(hessian: &Hessian<'_>, face: Face, demand: Demand) -> Result<Self> {
        let inverse = match demand.weigh(hessian, &face) {
            [.., Some(steps)] => {
                iterative(hessian, &face, steps, demand.fewest_steps == usize::MAX)
            }
            _ => factorised(hessian, &face, demand)?,
        };
        Ok(Self { face, demand, inverse: Arc::new(inverse) })
    }

    pub fn is_iterative(&self) -> bool {
        matches!(*self.inverse, Inverse::Iterative(..))
    }

    /// The careful factor of the columns, if that is the way.
    pub fn factor(&self) -> Option<&Factor> {
        if let Inverse::Careful(factor) = &*self.inverse { Some(factor) } else { None }
    }

    /// Newton's step −H⁻¹g on the face. Conjugate gradients stop once they have cut the squares of
    /// the scaled residual to a `share`.
    pub fn step(&mut self, hessian: &Hessian<'_>, g: &[f64], share: f64) -> Result<Vec<f64>> {
        let (mut steps, mut before) = (0.0, 0.0);
        self.step_until(hessian, g, |_, [first, left], fallen| {
            // One more step has to gain little too (Nash's rule), which an ill-conditioned system
            // meets much later.
            steps += 1.0;
            let last = fallen - std::mem::replace(&mut before, fallen);
            left <= share * first && steps * last <= 10.0 * share.sqrt() * fallen
        })
    }

    /// The same, where [conjugate gradients](descend) stop once it is `enough`.
    pub fn step_until(
        &mut self,
        hessian: &Hessian<'_>,
        g: &[f64],
        mut enough: impl FnMut(&[f64], [f64; 2], f64) -> bool,
    ) -> Result<Vec<f64>> {
        let (face, mut right) = (&self.face, vector::scaled(-1.0, g));
        let (diagonal, most) = match &*self.inverse {
            Inverse::Careful(factor) => return Ok(factor.solve(&right)),
            Inverse::Rows(rows) => {
                return Ok(face.gather(&rows.solve(hessian, &face.scatter(&right))));
            }
            Inverse::Damped(factor) => {
                factor.solve(&mut right);
                return Ok(right);
            }
            Inverse::Iterative(diagonal, most) => (diagonal, *most),
        };
        let product = |v: &[f64]| face.gather(&hessian.product(&face.scatter(v), &mut []));
        let precondition = |residual: &[f64]| face.gather(&diagonal.solve(face.scatter(residual)));
        let (meter, cost) = (hessian.monitor.meter(), hessian.design.pass_cost(hessian.outputs));
        let (mut steps, mut is_enough) = (0, false);
        let step = descend(face, product, precondition, g, |residual, squares, fallen| {
            (steps, is_enough) = (steps + 1, enough(residual, squares, fallen));
            is_enough || steps >= most || meter.spend(cost).is_err()
        });
        meter.spend(0)?;
        if is_enough || steps < most {
            return Ok(step);
        }
        self.inverse = Arc::new(factorised(hessian, face, self.demand)?);
        self.step_until(hessian, g, enough)
    }
}

/// Conjugate gradients for Newton's step on a face, given the `product` with the losses' Hessian.
/// `stop` sees the residual, its scaled squares at first and now, and twice the fall in the objective.
pub(crate) fn descend(
    face: &Face,
    product: impl Fn(&[f64]) -> Vec<f64>,
    precondition: impl Fn(&[f64]) -> Vec<f64>,
    g: &[f64],
    mut stop: impl FnMut(&[f64], [f64; 2], f64) -> bool,
) -> Vec<f64> {
    // Each residual is scaled once, for the test and for the next direction.
    let (right, scaled) = (vector::scaled(-1.0, g), Cell::new(Vec::new()));
    let squares = |residual: &[f64]| {
        let next = precondition(residual);
        let squares = vector::dot(&next, residual);
        scaled.set(next);
        squares
    };
    let (first, product) = (squares(&right), |v: &[f64]| face.add_product(v, product(v)));
    conjugate::solve(
        product,
        |_| scaled.take(),
        &right,
        |r, fall| stop(r, [first, squares(r)], fall),
    )
}

/// Without a penalty, scaling the columns would change which of many minimisers has the
/// `least_norm`.
fn iterative(hessian: &Hessian<'_>, face: &Face, steps: usize, least_norm: bool) -> Inverse {
    let mut terms = vec![None; hessian.design.variables(hessian.outputs)];
    izip!(&face.variables, face.diagonal()).for_each(|(&e, c)| terms[e] = Some(c));
    let is_plain = least_norm && vector::norm_max(&face.curvatures) == 0.0;
    let inverse = |own: f64, c: f64| if is_plain { 1.0 } else { Diagonal::blend(own, c) };
    let diagonal = Diagonal::new(hessian, |e, own| terms[e].map_or(0.0, |c| inverse(own, c)));
    Inverse::Iterative(diagonal, steps)
}

fn factorised(hessian: &Hessian<'_>, face: &Face, demand: Demand) -> Result<Inverse> {
    let ([by_columns, by_rows, _], design) = (demand.weigh(hessian, face), hessian.design);
    if let Some(&c) = by_rows.and(face.curvatures.last()) {
        let is_spanned = vector::norm_max(&face.slopes) == 0.0 && (demand.is_careful || c == 0.0);
        if let Some(factor) = RowFactor::new(hessian, c, is_spanned)? {
            return Ok(Inverse::Rows(factor));
        }
        // Without a penalty QR needs only a dense copy, which must not dwarf a sparse input.
        let copy = design.weights.len().saturating_mul(face.variables.len());
        let is_modest = copy <= (MATRICES * design.view().stored()).max(1 << 20);
        if c == 0.0 && is_modest && fits(copy.isqrt(), &hessian.monitor) {
            return Ok(Inverse::Careful(Factor::new(hessian, face)?));
        }
    }
    Ok(match by_columns {
        None => iterative(hessian, face, usize::MAX, demand.is_careful),
        Some(_) if demand.is_careful => Inverse::Careful(Factor::new(hessian, face)?),
        Some(_) => Inverse::Damped(damped_on(hessian, hessian.matrix(&face.variables)?, face)?),
    })
}

/// The factor of a Hessian's `lower` triangle plus the regulariser's, damped as little as suits them.
pub(crate) fn damped_on(
    hessian: &Hessian<'_>,
    mut lower: Mat<f64>,
    face: &Face,
) -> Result<Cholesky> {
    face.for_each_entry(|a, b, value| lower[(a, b)] += value);
    let is_definite = izip!(&face.variables, &face.curvatures).all(|(&e, &c)| e == 0 || c > 0.0);
    let least = if is_definite && hessian.outputs == 1 { LEAST_DAMPING } else { DAMPING };
    damped(&lower, least, &hessian.monitor)
}

/// The shares by which a diagonal is raised, from the `least` up, until rounding lets it be factorised.
pub(crate) fn dampings(least: f64) -> impl Iterator<Item = f64> {
    std::iter::successors(Some(least), |last| Some(100.0 * last)).take_while(|&share| share < 1e2)
}

/// The factor of a lower triangle that is so raised. A variable without curvature gets a unit one.
pub(crate) fn damped(lower: &Mat<f64>, least: f64, monitor: &Monitor) -> Result<Cholesky> {
    for share in dampings(least) {
        let mut matrix = dense::copy(lower.as_ref());
        for h in matrix.diagonal_mut().column_vector_mut().iter_mut() {
            *h = if *h == 0.0 { 1.0 } else { (1.0 + share) * h.abs() };
        }
        if let Ok(factor) = Cholesky::new_with(matrix, monitor)? {
            return Ok(factor);
        }
    }
    Err(Error::Overflow)
}
