//! The five moves of the solver, and the choice between them.

use dualfit_matrix::vector;

use super::driver::Driver;
use super::level::{Level, Survey};
use super::rescue::{self, Round, StallDetector};
use super::{HessianOperator, SingleRows, newton, smo};

/// A problem of up to this many variables is neither split into working sets nor shrunk.
const WHOLE: usize = 1024;
/// Up to this many variables, one that has single rows needs no working sets.
const DIRECT: usize = smo::CAPACITY;
/// A working set is this share of the variables, within the limits below. Its block then costs
/// little beside the rows of the variables that change.
const WORKING_SHARE: f64 = 0.125;
const SMALLEST_WORKING_SET: usize = 64;
const LARGEST_WORKING_SET: usize = 1024;
/// A working set is solved to this share of the violation; more is undone by the next round.
const INNER_TOLERANCE: f64 = 0.1;
/// The inner solver's steps for each variable, after which it is making too little progress.
const INNER_STEPS: usize = 20;
/// Shrinking keeps this many times the unsettled variables, and at least the share below of all,
/// so that few of those left out have to come back. It is done if it halves the problem.
const SHRINK_MARGIN: f64 = 1.5;
const SHRINK_SHARE: f64 = 0.15;
/// A shrunken problem's gap is cut to this share before the other variables are looked at again.
const SHRINK_DEPTH: f64 = 0.1;
/// Surveying and selecting, in passes over the variables.
const SURVEY_COST: usize = 40;
/// One entry of a block, in values: picking it out of a long row reads a whole cache line.
const ENTRY_COST: usize = 8;
/// The fixed part of an inner step, in values.
const STEP_COST: usize = 64;

/// Some variables, and their new values.
pub(super) struct Move {
    pub(super) subset: Vec<usize>,
    pub(super) values: Vec<f64>,
    /// The change in their gradient, where finding the values gave it.
    pub(super) change: Option<Vec<f64>>,
}

/// What one level remembers from round to round.
#[derive(Default)]
pub(super) struct Plan {
    working_set: Vec<usize>,
    /// The gap that the last shrunken problem reached.
    shrunk_gap: f64,
    pub(super) stalls: StallDetector,
    /// The gap and the work when the rate of progress was last measured.
    pace: Option<(f64, f64)>,
}

impl Driver<'_> {
    /// Solves a shrunken problem to the gap `target`, or as far as it will go. Returns its gap.
    fn descend(
        &mut self,
        level: &mut Level,
        target: f64,
        hessian: &mut dyn HessianOperator,
    ) -> f64 {
        let mut plan = Plan::default();
        loop {
            let survey = level.survey();
            self.poll();
            let open = survey.gap > target && self.halt.is_none() && !self.low_rank.is_due();
            if !(open && self.advance(level, &survey, target, &mut plan, hessian)) {
                return survey.gap;
            }
        }
    }

    /// Moves some variables towards the gap `target`. Returns false if rounding forbids it.
    pub(super) fn advance(
        &mut self,
        level: &mut Level,
        survey: &Survey,
        target: f64,
        plan: &mut Plan,
        hessian: &mut dyn HessianOperator,
    ) -> bool {
        self.rounds += 1;
        let (n, before) = (level.len(), level.x.clone());
        let kept = (SHRINK_MARGIN * survey.unsettled as f64).max(SHRINK_SHARE * n as f64) as usize
            + SMALLEST_WORKING_SET;
        let step = if let Some(step) = self.low_rank_step(level, survey, target, hessian) {
            Some(step)
        } else if self.problem.convex && plan.stalls.wants_rescue() {
            Some(self.rescue(level, survey, hessian))
        } else if n > WHOLE && 2 * kept <= n {
            Some(self.shrink(level, level.active_set(survey, kept), survey, target, plan, hessian))
        } else {
            self.newton(level, survey, target, plan, hessian)
                .or_else(|| self.round(level, survey, target, plan, hessian))
        };
        if step.is_some_and(|step| self.apply(level, step, hessian).is_err()) {
            // The caller sees the halt.
            return true;
        }
        self.work += (SURVEY_COST * n) as f64;
        if self.problem.convex && self.halt.is_none() {
            self.low_rank.consider(
                hessian,
                survey.free,
                self.work,
                &self.control.nested(self.progress),
            );
        }
        let noise = self.noise(survey, self.length.max(vector::norm_one(&level.x)));
        let budget = rescue::cost(rescue::size(survey, &self.control).min(n));
        let gain = level.gain_since(&before, survey);
        plan.stalls.record(Round { gap: survey.gap, gain, noise, work: self.work, budget })
    }

    /// One run of sequential minimal optimisation. On a working set it returns the move to make;
    /// on a small problem it moves the variables itself.
    fn round(
        &mut self,
        level: &mut Level,
        survey: &Survey,
        target: f64,
        plan: &mut Plan,
        hessian: &mut dyn HessianOperator,
    ) -> Option<Move> {
        let n = level.len();
        // The gap falls about as the violation does, so the last run need go no further.
        let depth = if n <= WHOLE { INNER_TOLERANCE.powi(3) } else { INNER_TOLERANCE };
        let tolerance = survey.violation * depth.max(0.5 * target / survey.gap);
        if let Some(rows) = hessian.single_rows().filter(|_| n <= DIRECT) {
            let mut part = level.restrict(&Vec::from_iter(0..n), survey);
            let steps = if n <= WHOLE { INNER_STEPS * n } else { n / 2 };
            self.travel += self.minimise(&mut part, Some(rows), tolerance, steps);
            vector::axpy(1.0, &part.product, &mut level.product);
            level.x = part.x;
            return None;
        }
        let (chosen, tolerance) = if n <= WHOLE {
            ((0..n).collect(), tolerance)
        } else {
            // The largest sets pay only when many free variables are tied to one another.
            let most = (survey.free / 2).clamp(LARGEST_WORKING_SET / 2, LARGEST_WORKING_SET);
            let size = ((WORKING_SHARE * n as f64) as usize).clamp(SMALLEST_WORKING_SET, most);
            (
                level.working_set(survey, &plan.working_set, size, self.rounds),
                INNER_TOLERANCE * survey.violation,
            )
        };
        // In rising order, the entries of a long row are read as they lie in memory.
        let mut subset: Vec<usize> = chosen.clone();
        subset.sort_unstable();
        // A whole problem's block is still there from its last round.
        if n > WHOLE || plan.working_set.is_empty() {
            self.block.load(hessian, &subset);
            self.work += (subset.len() * n.min(ENTRY_COST * subset.len())) as f64;
        }
        let mut part = level.restrict(&subset, survey);
        self.minimise(&mut part, None, tolerance, INNER_STEPS * subset.len());
        plan.working_set = chosen;
        Some(Move { subset, values: part.x, change: None })
    }

    /// Runs the inner solver on `rows`, or else on the loaded block. Returns the distance moved.
    fn minimise(
        &mut self,
        part: &mut Level,
        rows: Option<&mut dyn SingleRows>,
        tolerance: f64,
        steps: usize,
    ) -> f64 {
        let run = match rows {
            Some(rows) => smo::minimise(part, rows, tolerance, steps),
            None => smo::minimise(part, &mut self.block, tolerance, steps),
        };
        self.work += (run.steps * (part.len() + STEP_COST)) as f64;
        self.curvature = self.curvature.max(run.curvature);
        run.distance
    }

    /// Solves for the variables `subset` as a problem of their own.
    fn shrink(
        &mut self,
        level: &Level,
        subset: Vec<usize>,
        survey: &Survey,
        target: f64,
        plan: &mut Plan,
        hessian: &dyn HessianOperator,
    ) -> Move {
        // If the variables left out last time did not spoil the gap, these will not either.
        // On single rows, coming back often costs more than the steps that it saves.
        let trusted = survey.gap <= 2.0 * plan.shrunk_gap;
        let aim =
            survey.gap * SHRINK_DEPTH.powi(if trusted || level.len() <= DIRECT { 3 } else { 1 });
        // So near the target, go a little past it and leave room for the variables left out.
        let aim = if aim < 3.0 * target { 0.7 * target } else { aim };
        let mut part = level.restrict(&subset, survey);
        plan.shrunk_gap = self.descend(&mut part, aim, &mut *hessian.restrict(&subset));
        Move { subset, values: part.x, change: Some(part.product) }
    }

    /// Takes a Newton step, if one promises to be cheaper than the rounds that are left.
    fn newton(
        &mut self,
        level: &Level,
        survey: &Survey,
        target: f64,
        plan: &mut Plan,
        hessian: &dyn HessianOperator,
    ) -> Option<Move> {
        let due =
            self.newton.is_due(survey, target, self.work, &mut plan.pace, self.control.memory);
        let subset =
            (self.problem.convex && due).then(|| level.active_set(survey, survey.unsettled))?;
        self.work += newton::cost(subset.len());
        let (part, monitor) = (level.restrict(&subset, survey), self.control.monitor());
        let values = self.newton.step(&part, &subset, hessian, self.curvature, &monitor)?;
        Some(Move { subset, values, change: None })
    }

    /// Hands all the variables in play to the interior-point method, if that step is due.
    fn low_rank_step(
        &mut self,
        level: &Level,
        survey: &Survey,
        target: f64,
        hessian: &dyn HessianOperator,
    ) -> Option<Move> {
        let control = self.low_rank.is_due().then(|| self.control.nested(self.progress))?;
        let (subset, values) =
            self.low_rank.step(level, survey, target, hessian, &mut self.work, control)?;
        Some(Move { subset, values, change: None })
    }

    /// Hands the unsettled variables to the interior-point method.
    fn rescue(&mut self, level: &Level, survey: &Survey, hessian: &dyn HessianOperator) -> Move {
        let subset = level.active_set(survey, rescue::size(survey, &self.control));
        let part = level.restrict(&subset, survey);
        self.work += rescue::cost(subset.len());
        self.newton.release_memory();
        let values = rescue::solve(&part, &subset, hessian, &self.control.nested(self.progress));
        Move { subset, values: values.unwrap_or(part.x), change: None }
    }
}
