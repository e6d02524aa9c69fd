//! The Newton step of a smoothed problem, whose Hessian is a sum over the rows in their zones.
//!
//! The problem is divided by the zones' curvature, so that those rows keep their own weights.

use std::sync::Arc;

use dualfit_matrix::{Mat, Outer, vector};
use itertools::{Itertools, izip};

use crate::engines::quadratic::Quadratic;
use crate::system::{factor_cost, fits};
use crate::{Demand, Design, Hessian, Objective, Result, System};

/// Conjugate gradients stop once the squares of their residual have fallen by this factor.
const REDUCTION: f64 = 1e-4;
/// After they have once taken longer than a factorisation, they need time for this many steps.
const STUBBORN: usize = 2000;
/// Without an L2 term too few rows in their zones leave directions flat. Each variable then gets a
/// share of the curvature that all rows would give it: at first, at least and at most this one.
const DAMPING: [f64; 3] = [1e-6, 1e-14, 1e-1];

/// Whether a Newton step costs no more than a few passes over the data.
pub(super) fn is_cheap(design: &Design<'_>) -> bool {
    const PASSES: usize = 8;
    factor_cost(design.variables(1)) <= PASSES * design.pass_cost(1)
}

pub(super) struct Directions<'a> {
    objective: &'a Objective<'a>,
    /// Σ sᵢx̄ᵢx̄ᵢᵀ over the rows that are `counted`. From one step to the next few enter or leave.
    moments: Arc<Mat<f64>>,
    counted: Vec<bool>,
    /// The rows that have entered or left since the sum was made afresh.
    turnover: usize,
    damping: f64,
    /// Whether an iterative solve has once taken longer than a factorisation would have.
    is_hard: bool,
    /// The [like](Quadratic::wasted) for a regulariser with kinks.
    wasted: usize,
}

impl<'a> Directions<'a> {
    pub fn new(objective: &'a Objective<'a>) -> Self {
        let damping = if objective.penalties.ridge().is_some() { 0.0 } else { DAMPING[0] };
        let (moments, counted) = (Arc::new(Mat::new()), vec![false; objective.problem.y.len()]);
        Self { objective, moments, counted, turnover: 0, damping, is_hard: false, wasted: 0 }
    }

    /// The step at a point with its gradient and, if the regulariser has kinks, the point that it ends at.
    pub fn step(
        &mut self,
        zone: &[usize],
        curvature: f64,
        [point, gradient]: [&[f64]; 2],
    ) -> Result<(Vec<f64>, Option<Vec<f64>>)> {
        let objective @ Objective { design, penalties, monitor, .. } = self.objective;
        let (penalties, n) = (penalties.at(penalties.strength / curvature), design.weights.len());
        let gradient = vector::scaled(1.0 / curvature, gradient);
        let typical = design.total / n as f64;
        let whole = (is_cheap(design) && fits(point.len(), monitor)).then(|| self.moments_of(zone));
        let mut hessian = Hessian { whole: whole.transpose()?, ..objective.curved(Vec::new()) };
        let weights =
            if hessian.whole.is_none() { vector::gather(&design.weights, zone) } else { vec![] };
        if !penalties.is_quadratic() {
            hessian.curvatures = vector::scatter(&weights, zone, n).into();
            let mut quadratic = Quadratic::new(hessian, self.damping * typical, self.wasted);
            let target = quadratic.minimise(&penalties, [point, &gradient], f64::INFINITY)?;
            self.wasted = quadratic.wasted;
            return Ok((vector::minus(&target, point), Some(target)));
        }
        let mut face = penalties.support(point);
        for (c, &e) in izip!(&mut face.curvatures, &face.variables) {
            // With no row in its zone the objective is linear in the intercept, and the line search
            // finds how far that lasts.
            let is_linear = e == 0 && zone.is_empty();
            *c += typical * (self.damping * design.lengths()[e].powi(2) + f64::from(is_linear));
        }
        let g = face.gradient(&gradient);
        if zone.is_empty() {
            let step = izip!(g, &face.curvatures).map(|(g, &c)| if c > 0.0 { -g / c } else { 0.0 });
            return Ok((face.scatter(&step.collect_vec()), None));
        }
        let rows = hessian.whole.is_none().then(|| design.rows().select_rows(zone));
        let mut demand = Demand::ROUGH;
        let rows = rows.map(|rows| Design::of(rows, weights, design.intercept));
        if let Some(rows) = &rows {
            (hessian.design, hessian.curvatures) = (rows, rows.weights[..].into());
        }
        demand.fewest_steps = if self.is_hard { STUBBORN } else { demand.fewest_steps };
        let mut system = System::new(&hessian, face, demand)?;
        let (was_iterative, step) = (system.is_iterative(), system.step(&hessian, &g, REDUCTION)?);
        self.is_hard |= was_iterative && !system.is_iterative();
        Ok((system.face.scatter(&step), None))
    }

    /// Damps the next step more if this one had to be cut to `length`, and otherwise less.
    pub fn learn(&mut self, length: f64) {
        let next = self.damping * (0.1 / length).clamp(0.1, 10.0);
        self.damping = if next > 0.0 { next.clamp(DAMPING[1], DAMPING[2]) } else { 0.0 };
    }

    fn moments_of(&mut self, zone: &[usize]) -> Result<Arc<Mat<f64>>> {
        let Objective { design, monitor, .. } = self.objective;
        let mut counted = vec![false; self.counted.len()];
        let columns = Vec::from_iter(0..design.variables(1));
        zone.iter().for_each(|&i| counted[i] = true);
        let entering = zone.iter().copied().filter(|&i| !self.counted[i]).collect_vec();
        let leaving = izip!(&self.counted, &counted).positions(|(was, is)| was & !is).collect_vec();
        let (changes, all) = (entering.len() + leaving.len(), Outer::new(&design.weights, monitor));
        let gram = |rows| design.select(&columns).gram(Outer { list: Some(rows), ..all }, 0, &[]);
        (self.counted, self.turnover) = (counted, self.turnover + changes);
        // Starting afresh now and then keeps the rounding of rows that have left from piling up.
        if changes >= zone.len() || self.turnover >= 4 * zone.len() {
            (self.moments, self.turnover) = (Arc::new(gram(zone)?), 0);
        } else {
            *Arc::make_mut(&mut self.moments) += gram(&entering)? - gram(&leaving)?;
        }
        Ok(self.moments.clone())
    }
}
