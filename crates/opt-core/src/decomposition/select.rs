//! Which variables to work on next.

use super::level::{Level, Survey};

impl Level {
    /// About `size` variables: the newest free ones of the `last` working set, which keeps the
    /// rounds from undoing each other, then those keenest to rise and to fall in each group.
    /// Newcomers come first in the result.
    pub(super) fn working_set(
        &self,
        survey: &Survey,
        last: &[usize],
        size: usize,
        round: usize,
    ) -> Vec<usize> {
        let kept: Vec<_> =
            last.iter().copied().filter(|&i| self.is_free(i)).take(size / 2).collect();
        let mut taken = vec![false; self.len()];
        kept.iter().for_each(|&i| taken[i] = true);
        let groups = self.problem.sums.len().max(1);
        let quota = ((size - kept.len()) / (2 * groups)).max(1);
        let mut chosen = Vec::with_capacity(size);
        for (group, rising) in (0..groups).flat_map(|group| [(group, true), (group, false)]) {
            let (sign, bounds) =
                if rising { (-1.0, &self.problem.upper) } else { (1.0, &self.problem.lower) };
            let keenness = (0..self.len()).map(|i| {
                let member = usize::from(self.problem.groups[i]) == group;
                (
                    member & !taken[i] & (self.x[i] != bounds[i]),
                    sign * survey.reduced[i] * jitter(i, round),
                )
            });
            for i in largest(keenness, quota) {
                taken[i] = true;
                chosen.push(i);
            }
        }
        chosen.extend(kept);
        chosen
    }

    /// At most `size` variables, in order: the free ones, then those nearest to leaving a bound.
    pub(super) fn active_set(&self, survey: &Survey, size: usize) -> Vec<usize> {
        let keenness = survey.reduced.iter().enumerate().map(|(i, &r)| {
            match (self.can_rise(i), self.can_fall(i)) {
                (true, true) => (true, r.abs() + survey.violation),
                (rises, falls) => (rises | falls, if rises { -r } else { r }),
            }
        });
        let mut chosen = largest(keenness, size);
        chosen.sort_unstable();
        chosen
    }
}

/// A factor 1/u, with u spread evenly over (0, 1] and different in each round.
///
/// The very worst violators tend to be alike, so that a few of them cure the rest and overshoot.
/// With this factor a variable's chance is in proportion to its violation (priority sampling).
#[inline]
fn jitter(i: usize, round: usize) -> f64 {
    let bits = (i as u32 ^ (round as u32).wrapping_mul(0x85EB_CA6B)).wrapping_mul(0x9E37_79B9);
    1024.0 / f64::from((bits >> 22) + 1)
}

/// The positions of the `count` largest scores among those that are eligible.
fn largest(scores: impl Iterator<Item = (bool, f64)>, count: usize) -> Vec<usize> {
    let order = |a: &(f64, usize), b: &(f64, usize)| b.0.total_cmp(&a.0);
    let (mut best, mut bar) = (Vec::with_capacity(4 * count), f64::NEG_INFINITY);
    for (i, (eligible, score)) in scores.enumerate() {
        if eligible & (score > bar) {
            best.push((score, i));
            if best.len() == 4 * count {
                bar = best.select_nth_unstable_by(count, order).1.0;
                best.truncate(count);
            }
        }
    }
    if best.len() > count {
        best.select_nth_unstable_by(count, order);
    }
    best.into_iter().take(count).map(|(_, i)| i).collect()
}
