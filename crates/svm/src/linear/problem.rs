//! One binary or regression problem: which method solves it, and its certificate.

use dualfit_matrix::RowMatrix;
use dualfit_opt_core::{Certificate, Control, Fit};

use super::bracket::Bracket;
use super::rows::{Rows, repack};
use super::{Plane, coordinate, newton, system};
use crate::Error;

/// Products with fewer stored values than this stay on one thread.
const TASK: usize = 1 << 16;

/// What a row pays for its residual.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum PlaneLoss {
    Hinge,
    SquaredHinge,
    /// Nothing, but it must have yf ≥ 1.
    HardMargin,
    /// The part beyond this ε.
    Tube(f64),
}

/// A linear machine's training problem. Its lengths agree, and a classifier has rows of both signs.
#[derive(Clone, Copy)]
pub(crate) struct Problem<'a> {
    pub x: &'a RowMatrix<'a>,
    /// Signs ±1, or targets.
    pub y: &'a [f64],
    /// C times each row's weight. A row that costs 0 is absent.
    pub costs: &'a [f64],
    pub loss: PlaneLoss,
    pub intercept: bool,
}

impl Problem<'_> {
    /// Fits a plane, from these multipliers if there are any.
    pub fn solve(&self, start: Option<&[f64]>, control: &Control) -> Result<Fit<Plane>, Error> {
        self.search(None, start, control)
    }

    /// Fits a plane, from one that may have been fitted to other rows.
    pub fn resume(&self, start: &Plane, control: &Control) -> Result<Fit<Plane>, Error> {
        self.x.view().expect_features(start.coefficients().len())?;
        self.search(Some(start), Some(start.multipliers()), control)
    }

    fn search(
        &self,
        plane: Option<&Plane>,
        multipliers: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<Plane>, Error> {
        let control = control.start()?;
        let x = repack(self.x.view(), control.memory);
        let rows = Rows::new(Problem { x: &x, ..*self })?;
        let mut bracket = Bracket::new(&rows, &control);
        if let Some(beta) = multipliers.filter(|beta| beta.len() == self.y.len()) {
            let w = bracket.offer_dual(rows.gather(beta));
            bracket.offer_primal(w, None);
        }
        if let Some(plane) = plane {
            let w = plane.coefficients();
            bracket.offer_primal(w.to_vec(), Some(rows.centred_intercept(w, plane.intercept())));
        }
        let mut descend = || {
            let mut status = bracket.verdict();
            if status.is_none() && !system::is_cheap(&rows.x) {
                status = coordinate::descend(&mut bracket);
            }
            status.map_or_else(|| newton::descend(&mut bracket), Ok)
        };
        // From inside the pool, each of the many products forks without waking this thread.
        let status =
            if rows.x.values().len() < TASK { descend() } else { rayon::scope(|_| descend()) }?;
        bracket.into_fit(status)
    }

    /// The certificate of a plane, from the plane and the data alone.
    pub fn certify(&self, plane: &Plane) -> Result<Certificate, Error> {
        let (w, found) = (plane.coefficients(), plane.multipliers().len());
        self.x.view().expect_features(w.len())?;
        if found != self.y.len() {
            let rows = self.y.len();
            return Err(dualfit_matrix::Error::Length { what: "multipliers", rows, found }.into());
        }
        if !self.intercept && plane.intercept() != 0.0 {
            return Err(Error::Damaged("it was fitted without an intercept, but has one"));
        }
        let rows = Rows::new(*self)?;
        let b = rows.centred_intercept(w, plane.intercept());
        let primal = rows.primal(w.to_vec(), b, &rows.x.view().mul_vec(w));
        Ok(rows.certificate(&primal, &rows.dual(rows.gather(plane.multipliers()))))
    }
}
