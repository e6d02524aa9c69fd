//! What the linear classifier and the linear regression have in common.

use std::sync::Arc;

use dualfit_linear::{Design, Kinked, Problem, Regulariser, Solution, Tradeoff};
use itertools::Itertools;
use rayon::prelude::*;

use crate::error::check_cost;
use crate::{Certificate, Control, Error, Fit, MatrixView, Penalty, Plane, Structure};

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
    /// The planes at each of `cs`, from those of a `start` if it has any.
    pub fn path(
        &self,
        start: &[Plane],
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<Vec<Plane>>>, Error> {
        // The problems that run side by side share the memory, by a rule that ignores the threads.
        let control = control.clone().memory(control.memory / self.targets.len().min(8));
        let tradeoffs: Vec<_> =
            cs.iter().map(|&c| check_cost(c).map(|()| Tradeoff::cost(c))).try_collect()?;
        let mut paths = self.each(start, |problem, start| {
            Ok(problem.path(&tradeoffs, start, &control)?.into_iter())
        })?;
        let planes =
            |_| paths.iter_mut().filter_map(Iterator::next).map(|fit| fit.map(Plane::of)).collect();
        Ok(cs.iter().map(planes).collect())
    }

    /// The weight of the penalty at which a path begins.
    pub fn first(&self) -> Result<Option<f64>, Error> {
        Ok(self
            .each(&[], |problem, _| problem.first_strength(1.0))?
            .into_iter()
            .flatten()
            .reduce(f64::max))
    }

    pub fn certify(&self, c: f64, planes: &[Plane]) -> Result<Certificate, Error> {
        let each = self.each(planes, |problem, own| {
            own.map(|own| problem.certify(Tradeoff::cost(c), own)).transpose()
        });
        Ok(Certificate::combine(each?.into_iter().flatten()))
    }

    /// Calls `work` on each target's problem and its plane, if there are any `planes`.
    fn each<T: Send>(
        &self,
        planes: &[Plane],
        work: impl Fn(Problem<'_>, Option<&Solution>) -> Result<T, dualfit_linear::Error> + Sync,
    ) -> Result<Vec<T>, Error> {
        let Self { loss, penalty, intercept, structure, x, ref targets, weights } = *self;
        let planes: Vec<_> = planes.iter().map(|plane| plane.solution_for(x)).try_collect()?;
        let used = planes.iter().flat_map(Solution::used).chain(structure.bounded());
        let design = Arc::new(Design::covering(x, weights, intercept, used)?);
        let one = |k: usize| {
            let g = Regulariser::new(penalty.unwrap_or_default()).structure(structure);
            work(Problem::kinked(design.clone(), loss, &targets[k])?.regulariser(g)?, planes.get(k))
        };
        let each = (0..targets.len()).into_par_iter().with_min_len(if x.stored() < TASK {
            usize::MAX
        } else {
            1
        });
        Ok(each.map(one).collect::<Vec<_>>().into_iter().try_collect()?)
    }
}
