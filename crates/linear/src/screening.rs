//! The lasso's path on wide data, a stretch at a time on the few columns that matter (Qian and
//! others, 2020).
//!
//! A column that is left out adds nothing to a gap while its pull is below its L1 term. One matrix
//! product shows that for all the fits of a stretch, whose certificates then hold for all columns.

use dualfit_matrix::vector;
use itertools::izip;

use crate::design::sum_error;
use crate::{
    Certified, Control, Fit, Objective, Problem, Result, Solution, Solver, Status, Tradeoff,
};

/// The fits that are checked together.
const STRETCH: usize = 16;
/// A stretch has this many columns for each that the last one used, and at least so many.
const GROWTH: usize = 4;
const LEAST_ROOM: usize = 256;
/// Once that is more than one in so many, passes over all columns cost little more.
const WIDE: usize = 8;

type Screened = (Vec<Fit<Solution>>, Option<(Status, Solution)>);

impl Problem<'_> {
    /// The fits at some falling tradeoffs, for as long as few columns serve. If a fit falls short, it also
    /// gives that one's status and a start for the next tradeoff.
    pub(crate) fn screened(&self, path: &[Tradeoff], control: &Control) -> Result<Screened> {
        let (design, (n, d), mut room) = (&self.design, self.design.shape(), LEAST_ROOM);
        let mut fits: Vec<Fit<Solution>> = Vec::new();
        if !self.is_squares() || self.outputs > 1 || path.len() < STRETCH || d < WIDE * room {
            return Ok((fits, None));
        }
        let whole = Objective::new(self, Tradeoff::cost(1.0), control)?;
        let Some(l1) = whole.penalties.lasso() else { return Ok((fits, None)) };
        // Each feature's largest pull, as a share of its L1 term or of any one number.
        let mut shares = self.evaluate(whole.origin().into()).gradient.split_off(1);
        while fits.len() < path.len() && WIDE * room <= d {
            let mut features = Vec::from_iter(0..d);
            features
                .select_nth_unstable_by(room, |&a, &b| shares[b].abs().total_cmp(&shares[a].abs()));
            let (chosen, others) = features.split_at_mut(room);
            chosen.sort_unstable();
            let stretch = &path[fits.len()..path.len().min(fits.len() + STRETCH)];
            let (narrow, k) = (self.narrowed(chosen)?, stretch.len());
            let mut solver = Solver::new(&narrow, k, control)?;
            fits.last().map(|last| solver.resume(&last.model)).transpose()?;
            let (mut found, mut errors, mut duals) = (Vec::new(), Vec::new(), vec![0.0; n * k]);
            for (lane, &tradeoff) in stretch.iter().enumerate() {
                let fit = solver.weigh(tradeoff).and_then(|()| solver.fit())?;
                let term = l1 * tradeoff.ratio()?;
                let (slopes, error) = narrow.dual_point(&fit.model);
                izip!(duals[lane..].iter_mut().step_by(k), slopes)
                    .for_each(|(to, v)| *to = v / term);
                errors.push(error / term);
                found.push(fit);
                if found[lane].status != Status::Optimal {
                    break;
                }
            }
            let lengths = design.lengths();
            // A share that is not a number counts as too large.
            let judge = |j: usize, pulls: &[f64]| {
                let own = izip!(pulls, &errors).map(|(v, error)| v.abs() + error * lengths[j + 1]);
                let most = own.clone().fold(0.0, |most, own| if own > most { own } else { most });
                (most, own.take_while(|&share| share < 1.0).count())
            };
            let firsts: Vec<usize>;
            (shares, firsts) = design.each_pull(&duals, judge).into_iter().unzip();
            let valid = others.iter().map(|&j| firsts[j]).min().unwrap_or(k);
            let Fit { model: last, status, .. } = &found[found.len() - 1];
            let (used, status) = (vector::support(&last.point).len(), *status);
            let valid = valid.min(found.len() - usize::from(status != Status::Optimal));
            let mut found = izip!(stretch, found).map(|(&at, fit)| solver.present(at, fit));
            found.by_ref().take(valid).try_for_each(|fit| fit.map(|fit| fits.push(fit)))?;
            if status != Status::Optimal {
                return Ok((fits, found.next().transpose()?.map(|next| (status, next.model))));
            }
            room = (GROWTH * used).max(if 2 * valid < k { 2 * room } else { room });
        }
        Ok((fits, None))
    }

    /// −θ of a certificate of squares, before it was shrunk, and twice the error of its pull on a
    /// column of length 1.
    fn dual_point(&self, found: &Certified) -> (Vec<f64>, f64) {
        let (design, mut point, n) = (&self.design, found.point.clone(), self.y.len());
        izip!(&mut point.values, &found.dual.corrections).for_each(|(w, step)| *w += step);
        let mut scores = design.products(&point);
        self.add_intercepts(0..n, &point, &mut scores);
        let slopes = self.slopes(&scores);
        let reach: f64 = izip!(&*point, design.lengths()).map(|(w, length)| w.abs() * length).sum();
        let wander = 2.0 * design.accuracy(1).0 * reach * vector::norm_max(&design.weights);
        let error = (sum_error(n) + design.feature_error) * vector::norm(&slopes) + wander;
        (slopes, 2.0 * error)
    }
}
