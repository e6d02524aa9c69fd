//! The Newton step of a smoothed problem, whose Hessian is a sum over the rows in their zones.
//!
//! The problem is divided by the zones' curvature, so that those rows keep their own weights.

use std::sync::Arc;

use dualfit_matrix::{Mat, vector};

use crate::engines::quadratic::Quadratic;
use crate::objective::Objective;
use crate::system::{Demand, Hessian, System, factor_cost, fits};
use crate::{Design, Error};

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
}

impl<'a> Directions<'a> {
    pub fn new(objective: &'a Objective<'a>) -> Self {
        let damping = if objective.penalties.ridge().is_some() { 0.0 } else { DAMPING[0] };
        let counted = vec![false; objective.problem.y.len()];
        Self {
            objective,
            moments: Arc::new(Mat::new()),
            counted,
            turnover: 0,
            damping,
            is_hard: false,
        }
    }

    /// The step at a point with its gradient and, if the regulariser has kinks, the point that it ends at.
    pub fn step(
        &mut self,
        zone: &[usize],
        curvature: f64,
        (point, gradient): (&[f64], &[f64]),
    ) -> Result<(Vec<f64>, Option<Vec<f64>>), Error> {
        let (design, monitor) = (self.objective.problem.design, &self.objective.monitor);
        let penalties = self.objective.penalties.at(self.objective.penalties.strength / curvature);
        let (gradient, typical) = (
            Vec::from_iter(gradient.iter().map(|g| g / curvature)),
            design.total / design.weights.len() as f64,
        );
        let has_matrix = is_cheap(design) && fits(point.len(), monitor);
        let whole = has_matrix.then(|| self.moments_of(zone)).transpose()?;
        let in_zone = || {
            let mut weights = vec![0.0; if has_matrix { 0 } else { design.weights.len() }];
            zone.iter().take_while(|_| !has_matrix).for_each(|&i| weights[i] = design.weights[i]);
            Hessian { whole: whole.clone(), ..Hessian::new(design, weights) }
        };
        if !penalties.is_quadratic() {
            let mut quadratic = Quadratic::new(in_zone(), self.damping * typical, self.is_hard);
            let target =
                quadratic.minimise(&penalties, (point, &gradient), f64::INFINITY, monitor)?;
            self.is_hard = quadratic.is_hard;
            return Ok((
                target.iter().zip(point).map(|(to, from)| to - from).collect(),
                Some(target),
            ));
        }

        let mut face = penalties.support(point);
        let g = face.gradient(&gradient);
        for (c, &e) in face.curvatures.iter_mut().zip(&face.variables) {
            // With no row in its zone the objective is linear in the intercept, and the line search
            // finds how far that lasts.
            *c += typical
                * (self.damping * design.lengths()[e].powi(2)
                    + f64::from(e == 0 && zone.is_empty()));
        }
        let step = if let Some(whole) = &whole {
            let mut step = Vec::from_iter(g.iter().map(|g| -g));
            let first = point.len() - step.len();
            crate::system::damped_on(whole.get(first.., first..).to_owned(), &face, 1, monitor)?
                .solve(&mut step);
            step
        } else if zone.is_empty() {
            g.iter()
                .zip(&face.curvatures)
                .map(|(g, &c)| if c > 0.0 { -g / c } else { 0.0 })
                .collect()
        } else {
            let rows = design.subset(zone);
            let (hessian, demand) = (Hessian::new(&rows, &rows.weights[..]), Demand::ROUGH);
            let demand =
                if self.is_hard { Demand { fewest_steps: STUBBORN, ..demand } } else { demand };
            let mut system = System::new(&hessian, face.clone(), demand, monitor)?;
            let was_iterative = system.is_iterative();
            let step = system.step(&hessian, &g, REDUCTION, monitor)?;
            self.is_hard |= was_iterative && !system.is_iterative();
            step
        };
        Ok((face.scatter(&step, point.len()), None))
    }

    /// Damps the next step more if this one had to be cut to `length`, and otherwise less.
    pub fn learn(&mut self, length: f64) {
        if self.damping > 0.0 {
            self.damping =
                (self.damping * (0.1 / length).clamp(0.1, 10.0)).clamp(DAMPING[1], DAMPING[2]);
        }
    }

    fn moments_of(&mut self, zone: &[usize]) -> Result<Arc<Mat<f64>>, Error> {
        let (design, monitor) = (self.objective.problem.design, &self.objective.monitor);
        let (mut counted, columns) =
            (vec![false; self.counted.len()], Vec::from_iter(0..design.variables(1)));
        zone.iter().for_each(|&i| counted[i] = true);
        let entering = Vec::from_iter(zone.iter().copied().filter(|&i| !self.counted[i]));
        let leaving = Vec::from_iter((0..counted.len()).filter(|&i| self.counted[i] & !counted[i]));
        let changes = entering.len() + leaving.len();
        (self.counted, self.turnover) = (counted, self.turnover + changes);
        let selection = design.select(&columns);
        // Starting afresh now and then keeps the rounding of rows that have left from piling up.
        if changes >= zone.len() || self.turnover >= 4 * zone.len() {
            (self.moments, self.turnover) = (Arc::new(selection.gram_of(zone, monitor)?), 0);
            return Ok(self.moments.clone());
        }
        for (rows, sign) in
            [(entering, 1.0), (leaving, -1.0)].into_iter().filter(|(rows, _)| !rows.is_empty())
        {
            let (own, moments) =
                (selection.gram_of(&rows, monitor)?, Arc::make_mut(&mut self.moments));
            (0..columns.len()).for_each(|j| {
                vector::axpy(sign, &own.col_as_slice(j)[j..], &mut moments.col_as_slice_mut(j)[j..])
            });
        }
        Ok(self.moments.clone())
    }
}
