//! One binary or regression problem: which method solves it, and its certificate.

use dualfit_matrix::{RowMatrix, StoredColumns};
use dualfit_opt_core::{Certificate, Control, Fit};

use super::bracket::Bracket;
use super::rows::{Rows, repack};
use super::{Plane, coordinate, newton, system};
use crate::Error;

/// Products with fewer stored values than this stay on one thread.
const TASK: usize = 1 << 16;

/// A plane, and its width if the problem chose that.
type Fitted = Fit<(Plane, Option<f64>)>;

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
    /// Targets, or each class's sign times the margin.
    pub y: &'a [f64],
    /// C times each row's weight. A row that costs 0 is absent.
    pub costs: &'a [f64],
    pub loss: PlaneLoss,
    pub intercept: bool,
    /// The price of a unit of [width](super::width), if the problem chooses that too.
    pub budget: Option<f64>,
    /// The relative error in the entries of x.
    pub feature_error: f64,
}

impl<'a> Problem<'a> {
    /// A problem of fixed width, on rows that are exact.
    pub fn new(
        x: &'a RowMatrix<'a>,
        y: &'a [f64],
        costs: &'a [f64],
        loss: PlaneLoss,
        intercept: bool,
    ) -> Self {
        Self { x, y, costs, loss, intercept, budget: None, feature_error: 0.0 }
    }

    /// Fits a plane, from these multipliers if there are any.
    pub fn solve(&self, start: Option<&[f64]>, control: &Control) -> Result<Fit<Plane>, Error> {
        Ok(self.fit(None, start, control)?.map(|(plane, _)| plane))
    }

    /// The same, with the width if the problem chooses it.
    pub fn solve_with_width(
        &self,
        start: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fitted, Error> {
        self.fit(None, start, control)
    }

    /// Fits a plane, from one that may have been fitted to other rows.
    pub fn resume(&self, start: &Plane, control: &Control) -> Result<Fit<Plane>, Error> {
        self.x.view().expect_features(start.coefficients().len())?;
        Ok(self.fit(Some(start), Some(start.multipliers()), control)?.map(|(plane, _)| plane))
    }

    fn fit(
        &self,
        plane: Option<&Plane>,
        beta: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fitted, Error> {
        let control = control.start()?;
        if let Some(stored) = StoredColumns::of(self.x.view()) {
            // The coefficients are the answer, so a small share of the work space is no bar to them.
            let monitor =
                control.clone().memory(control.memory.max(Control::default().memory)).monitor();
            let x = stored.select(self.x.view())?;
            let plane =
                plane.map(|plane| plane.with_coefficients(stored.gather(plane.coefficients())));
            let fit = Problem { x: &x, ..*self }.fit(plane.as_ref(), beta, &control)?;
            let w = stored.scatter(fit.model.0.coefficients(), &monitor)?;
            return Ok(fit.map(|(plane, width)| (plane.with_coefficients(w), width)));
        }
        let x = repack(self.x.view(), control.memory);
        let problem = Problem { x: &x, ..*self };
        Ok(match self.budget {
            Some(budget) => problem
                .choose_width(budget, beta, &control)?
                .map(|(plane, width)| (plane, Some(width))),
            None => problem.search(plane, beta, &control)?.map(|plane| (plane, None)),
        })
    }

    fn search(
        &self,
        plane: Option<&Plane>,
        multipliers: Option<&[f64]>,
        control: &Control,
    ) -> Result<Fit<Plane>, Error> {
        let rows = Rows::new(*self)?;
        let mut bracket = Bracket::new(&rows, control);
        if let Some(beta) = multipliers.filter(|beta| beta.len() == self.y.len()) {
            let w = bracket.offer_dual(rows.gather(beta));
            bracket.offer_primal(w, None);
        }
        if let Some(plane) = plane {
            let w = plane.coefficients();
            bracket.offer_primal(
                w.to_vec(),
                Some(rows.centred_intercept(w, plane.intercept()).value()),
            );
        }
        let mut descend = || {
            let mut status = bracket.verdict();
            if status.is_none() && !system::is_cheap(&rows.x) {
                status = coordinate::descend(&mut bracket);
            }
            status.map_or_else(|| newton::descend(&mut bracket), Ok)
        };
        // From inside the pool, each of the many products forks without waking this thread. Sweeps
        // keep one thread busy, so another measures the columns for the certificate.
        let status = if rows.x.values().len() < TASK {
            descend()
        } else {
            rayon::join(descend, || rows.sizes()).0
        }?;
        bracket.into_fit(status)
    }

    /// The certificate of a plane, from the plane and the data alone.
    pub fn certify(&self, plane: &Plane) -> Result<Certificate, Error> {
        self.certify_with_width(plane, None)
    }

    /// The same, with the width if the problem chooses it.
    pub fn certify_with_width(
        &self,
        plane: &Plane,
        width: Option<f64>,
    ) -> Result<Certificate, Error> {
        let (w, found) = (plane.coefficients(), plane.multipliers().len());
        self.x.view().expect_features(w.len())?;
        if found != self.y.len() {
            let rows = self.y.len();
            return Err(dualfit_matrix::Error::Length { what: "multipliers", rows, found }.into());
        }
        if !self.intercept && plane.intercept() != 0.0 {
            return Err(Error::Damaged("it was fitted without an intercept, but has one"));
        }
        let certify = |problem: Problem<'_>| {
            let rows = Rows::new(problem)?;
            let (primal, dual) = rows.points(plane);
            Ok(rows.precise_audit(&primal, &dual).certificate())
        };
        match width {
            Some(..0.0) => Err(Error::Damaged("a width is negative")),
            Some(width) => self.at_width(width, self.budget, certify),
            None => certify(*self),
        }
    }
}
