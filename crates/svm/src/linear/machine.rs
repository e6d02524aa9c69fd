//! What the linear classifier and the linear regression have in common.

use dualfit_linear::{
    Design, Kinked, Penalty, Problem, Regulariser, Structure, Tradeoff, geometric,
};
use dualfit_matrix::MatrixView;
use dualfit_opt_core::{Certificate, Control, Fit};
use rayon::prelude::*;

use super::Plane;
use crate::Error;
use crate::error::check_cost;

/// Planes with fewer stored values than this to read are fitted sooner than a thread wakes.
const TASK: usize = 1 << 13;

/// g(w) + CΣ loss on some rows, with a plane for each of the `targets`.
pub(super) struct Machine<'a> {
    pub loss: Kinked,
    /// L2 unless there is another.
    pub penalty: Option<Penalty>,
    pub intercept: bool,
    pub structure: &'a Structure,
    pub x: MatrixView<'a>,
    pub targets: Vec<Vec<f64>>,
    pub weights: Option<&'a [f64]>,
}

impl Machine<'_> {
    /// The planes at each of `cs`.
    pub fn path(
        &self,
        start: Option<&[Plane]>,
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<Vec<Plane>>>, Error> {
        // The problems that run side by side share the memory, by a rule that ignores the threads.
        let control = control.start()?.memory(control.memory / self.targets.len().min(8));
        let tradeoffs = cs
            .iter()
            .map(|&c| check_cost(c).map(|()| Tradeoff::cost(c)))
            .collect::<Result<Vec<_>, _>>()?;
        let mut paths = self.each(&[], |k, problem| {
            let start = start.map(|planes| planes[k].solution_for(self.x)).transpose()?;
            Ok(problem.path(&tradeoffs, start.as_ref(), &control)?.into_iter())
        })?;
        Ok(cs
            .iter()
            .map(|_| {
                paths.iter_mut().filter_map(Iterator::next).map(|fit| fit.map(Plane::of)).collect()
            })
            .collect())
    }

    pub fn cs(&self, points: usize, min_ratio: f64) -> Result<Vec<f64>, Error> {
        let first = self
            .each(&[], |_, problem| Ok(problem.first_strength(1.0)?))?
            .into_iter()
            .flatten()
            .reduce(f64::max);
        Ok(geometric(first.unwrap_or(1.0), points, min_ratio)?
            .into_iter()
            .map(f64::recip)
            .collect())
    }

    pub fn certify(&self, c: f64, planes: &[Plane]) -> Result<Certificate, Error> {
        let certify = |k: usize, problem: &Problem<'_>| {
            Ok(problem.certify(Tradeoff::cost(c), &planes[k].solution_for(self.x)?)?)
        };
        Ok(Certificate::combine(self.each(planes, certify)?))
    }

    /// Calls `work` on each target's problem, with the columns that some `planes` use even if they are empty.
    fn each<T: Send>(
        &self,
        planes: &[Plane],
        work: impl Fn(usize, &Problem<'_>) -> Result<T, Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let used = planes.iter().flat_map(Plane::used).chain(self.structure.bounded());
        let design = Design::covering(self.x, self.weights, self.intercept, used)?;
        let regulariser =
            Regulariser::new(self.penalty.unwrap_or_default()).structure(self.structure);
        let one = |k: usize| {
            work(
                k,
                &Problem::kinked(&design, self.loss, &self.targets[k])?
                    .regulariser(regulariser.clone())?,
            )
        };
        match self.targets.len() {
            count if count == 1 || self.x.stored() < TASK => (0..count).map(one).collect(),
            count => (0..count).into_par_iter().map(one).collect::<Vec<_>>().into_iter().collect(),
        }
    }
}
