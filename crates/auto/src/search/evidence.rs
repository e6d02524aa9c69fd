//! A prior variance for each group of coefficients, by MacKay's updates of the evidence.
//!
//! Under wⱼ ~ N(0, τⱼ), the data determine the share γⱼ = 1 − Σⱼⱼ/τⱼ of coefficient j, where Σ is
//! the posterior covariance. The evidence is stationary where a group's τ is Σwⱼ²/Σγⱼ.

use std::collections::BTreeMap;

use dualfit_linear::{Penalty, Solution};
use dualfit_matrix::factor::{Cholesky, inverse_diagonal};
use dualfit_matrix::{Mat, Matrix, Monitor, vector};
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::member::{Link, Prior};
use crate::training::mean;
use crate::{Error, Result};

/// The quadratic models of the loss that are made, and the updates of τ on each.
const ROUNDS: usize = 6;
const UPDATES: usize = 2;
/// A group's τ is drawn to that of all groups in its role, as if by so many more coefficients.
const POOLING: f64 = 0.5;
/// τ stays within these bounds, so that separated classes and exact fits have a finite solution.
const VARIANCES: [f64; 2] = [1e-10, 25.0];
/// The least variance of the noise, beside a target's of about 1.
const NOISE: f64 = 1e-8;
/// The least slope of a mean in its score.
const FLOOR: f64 = 1e-8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// A flag or a sparse column.
    Level,
    Line,
    Rank,
    Curve,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Group {
    pub role: Role,
    pub number: usize,
}

pub(super) struct Evidence<'a> {
    pub link: Link,
    pub z: &'a Matrix,
    pub y: &'a [f64],
    pub s: &'a [f64],
    /// Each feature's.
    pub groups: &'a [Group],
}

pub(super) struct Found {
    pub prior: Prior,
    /// Near the most probable plane under it.
    pub mode: Solution,
}

/// The loss near some scores, as Σ hᵢ(rᵢ − stepᵢ)²/2.
struct Quadratic {
    r: Vec<f64>,
    h: Vec<f64>,
    /// The mean of the features under h, and their Gram matrix about it.
    centre: Vec<f64>,
    gram: Mat<f64>,
}

impl Quadratic {
    /// The factor of `times` the Gram matrix, plus a diagonal.
    fn factor(&self, times: f64, penalties: &[f64], monitor: &Monitor) -> Result<Cholesky> {
        /// Of the diagonal: more than rounding takes from an eigenvalue.
        const LIFT: f64 = 1e-11;
        let mut a =
            Mat::from_fn(penalties.len(), penalties.len(), |j, l| times * self.gram[(j, l)]);
        penalties
            .iter()
            .enumerate()
            .for_each(|(j, more)| a[(j, j)] += more + LIFT * a[(j, j)].abs());
        Cholesky::new_with(a, monitor)?.map_err(|_| Error::Overflow)
    }
}

impl Evidence<'_> {
    pub fn maximise(&self, monitor: &Monitor) -> Result<Found> {
        let &Self { link, z, y, s, groups } = self;
        let (n, p) = (y.len() as f64, groups.len());
        // The judges of a long table may lack a rare class.
        let usual = mean(y, s);
        let usual = if link == Link::Identity { usual } else { (n * usual + 0.5) / (n + 1.0) };
        let (mut w, mut b) = (vec![0.0; p], link.score(usual));
        let mut variances = vec![1.0 / groups.iter().dedup().count() as f64; p];
        let mut scores = vec![b; y.len()];
        let mut near = self.quadratic(&scores, monitor)?;
        let mut noise = self.noise(&scores, 0.0);
        let penalties =
            |variances: &[f64], noise: f64| variances.iter().map(|tau| noise / tau).collect_vec();
        for round in 0..ROUNDS {
            if round > 0 && link != Link::Identity {
                near = self.quadratic(&scores, monitor)?;
            } else {
                near.r = self.working(&scores).0;
            }
            // The working targets are the scores plus r.
            let targets = vector::plus(near.r.clone(), &scores);
            let level = mean(&targets, &near.h);
            let pull = izip!(&near.h, &targets).map(|(h, t)| h * (t - level)).collect_vec();
            let pull = z.view().transpose().mul_vec(&pull);
            let mut proposal = (Vec::new(), Vec::new(), 0.0);
            for _ in 0..UPDATES {
                let own = penalties(&variances, noise);
                let (factor, mut mode) = (near.factor(1.0, &own, monitor)?, pull.clone());
                factor.solve(&mut mode);
                let inverse = inverse_diagonal(factor.lower(), &monitor.meter())?;
                let determined =
                    izip!(&own, inverse).map(|(a, v)| (1.0 - a * v).max(0.0)).collect_vec();
                variances = self.variances(&mode, &determined);
                proposal = (mode, own, vector::sum(&determined));
            }
            let (mode, own, freedom) = proposal;
            let intercept = level - vector::dot(&near.centre, &mode);
            let moved = z.view().mul_vec(&mode).into_iter().map(|f| f + intercept).collect_vec();
            let along = |t: f64, from: &[f64], to: &[f64]| {
                izip!(from, to).map(|(a, b)| a + t * (b - a)).collect_vec()
            };
            let objective = |t: f64| {
                let loss =
                    izip!(s, y, along(t, &scores, &moved)).map(|(s, &y, f)| s * link.loss(y, f));
                loss.sum::<f64>()
                    + izip!(&own, along(t, &w, &mode)).map(|(a, w)| 0.5 * a * w * w).sum::<f64>()
            };
            let before = objective(0.0);
            let t =
                (0..20).map(|k| 0.5_f64.powi(k)).find(|&t| objective(t) <= before).unwrap_or(0.0);
            (w, b, scores) =
                (along(t, &w, &mode), b + t * (intercept - b), along(t, &scores, &moved));
            noise = self.noise(&scores, freedom);
        }
        let factors = Some(variances.iter().map(|tau| 1.0 / tau).collect());
        Ok(Found {
            prior: Prior { penalty: Penalty::L2, strength: noise, factors },
            mode: Solution::of(&w, b),
        })
    }

    /// Each row's score without that row, by one Newton step from the fitted `scores`: exact for
    /// squares. These rows are a `share` of those that were fitted, and stand for all of them.
    pub fn leave_one_out(
        &self,
        prior: &Prior,
        scores: &[f64],
        share: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>> {
        /// A leverage of 1 would divide by 0.
        const MOST: f64 = 1.0 - 1e-6;
        let near = self.quadratic(scores, monitor)?;
        let penalties =
            vector::scaled(prior.strength, prior.factors.as_deref().unwrap_or_default());
        let inverse = near.factor(1.0 / share, &penalties, monitor)?.inverse();
        let pulled = (0..penalties.len())
            .map(|j| vector::dot(inverse.col_as_slice(j), &near.centre))
            .collect_vec();
        let central = share / vector::sum(&near.h) + vector::dot(&pulled, &near.centre);
        let without = |i: usize| {
            let row = self.z.row(i);
            let form: f64 = row
                .iter()
                .map(|(j, z)| z * (row.dot(inverse.col_as_slice(j)) - 2.0 * pulled[j]))
                .sum();
            let leverage = (near.h[i] * (central + form)).clamp(0.0, MOST);
            scores[i] - near.r[i] * leverage / (1.0 - leverage)
        };
        Ok((0..scores.len()).into_par_iter().map(without).collect())
    }

    fn working(&self, scores: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let each = izip!(self.y, scores).map(|(&y, &f)| self.link.working(y, f, FLOOR));
        izip!(each, self.s).map(|((r, h), s)| (r, s * h)).unzip()
    }

    fn quadratic(&self, scores: &[f64], monitor: &Monitor) -> Result<Quadratic> {
        let ((r, h), z) = (self.working(scores), self.z.view());
        let centre = vector::scaled(1.0 / vector::sum(&h), &z.transpose().mul_vec(&h));
        Ok(Quadratic { gram: z.gram_with(Some(&h), Some(&centre), monitor)?, r, h, centre })
    }

    /// Pearson's estimate of the dispersion, after so many degrees of `freedom`.
    fn noise(&self, scores: &[f64], freedom: f64) -> f64 {
        let (r, h) = self.working(scores);
        let squares: f64 = izip!(r, h).map(|(r, h)| h * r * r).sum();
        let left = (scores.len() as f64 - 1.0 - freedom).max(1.0);
        if self.link == Link::Logit { 1.0 } else { (squares / left).max(NOISE) }
    }

    /// Each feature's τ, from the coefficients and the shares of them that are `determined`.
    fn variances(&self, w: &[f64], determined: &[f64]) -> Vec<f64> {
        let (mut roles, mut groups) = (BTreeMap::new(), BTreeMap::new());
        for (group, w, gamma) in izip!(self.groups, w, determined) {
            for sums in [
                roles.entry(group.role).or_insert([0.0; 2]),
                groups.entry(group).or_insert([0.0; 2]),
            ] {
                *sums = [sums[0] + w * w, sums[1] + gamma];
            }
        }
        let tau = |group: &Group| {
            let ([squares, count], [all, total]) = (groups[group], roles[&group.role]);
            let usual = all / total.max(f64::MIN_POSITIVE);
            ((squares + POOLING * usual) / (count + POOLING)).clamp(VARIANCES[0], VARIANCES[1])
        };
        self.groups.iter().map(tau).collect()
    }
}

#[cfg(test)]
mod tests {
    use dualfit_opt_core::Control;

    use super::*;
    use crate::member::Plane;

    #[test]
    fn an_idle_group_is_shrunk_and_leaving_out_agrees_with_refitting() {
        let n = 60;
        let wave = |i: usize| ((i * i) as f64 * 0.37).sin();
        let z = Matrix::dense(n, 4, (0..4 * n).map(wave).collect()).unwrap();
        let s = (0..n).map(|i| 0.5 + (i % 3) as f64 / 2.0).collect_vec();
        let groups = [(Role::Line, 1), (Role::Line, 1), (Role::Level, 2), (Role::Level, 2)];
        let groups = groups.map(|(role, number)| Group { role, number });
        let score = |i: usize| 2.0 * wave(4 * i) - wave(4 * i + 1) + wave(999 + i);
        for (link, slack) in [(Link::Identity, 1e-6), (Link::Logit, 0.2)] {
            let target = |i| if link == Link::Logit { f64::from(score(i) > 0.0) } else { score(i) };
            let (y, monitor) = ((0..n).map(target).collect_vec(), Monitor::default());
            let evidence = Evidence { link, z: &z, y: &y, s: &s, groups: &groups };
            let prior = evidence.maximise(&monitor).unwrap().prior;
            assert!(prior.factors.as_ref().is_some_and(|own| own[2] > 10.0 * own[0]));

            let scores = |s: &[f64]| {
                let fit = Plane::fit(
                    (prior.clone(), None),
                    link,
                    &z,
                    (&y, s),
                    &Control::default().gap(1e-12),
                );
                fit.unwrap().model.scores(&z)
            };
            let fitted = scores(&s);
            let found = evidence.leave_one_out(&prior, &fitted, 1.0, &monitor).unwrap();
            for i in 0..n {
                let mut others = s.clone();
                others[i] = 0.0;
                // One Newton step leaves a small share of the move.
                let without = scores(&others)[i];
                assert!(
                    (found[i] - without).abs() < slack * (fitted[i] - without).abs() + 1e-5,
                    "{link:?} {i}"
                );
            }
        }
    }
}
