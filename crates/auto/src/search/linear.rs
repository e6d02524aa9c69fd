//! A plane on all the columns, whose penalty is chosen by cross-validation.

use dualfit_linear::{Penalty, Solution};
use dualfit_matrix::{Matrix, vector};
use dualfit_opt_core::Progress;
use itertools::{Itertools, izip};
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::{Candidate, Draw, Search, random};
use crate::member::{Link, Map, Member, Plane, Planes, Prior};
use crate::training::mean;
use crate::{Fit, Kind, Result};

/// Each fold leaves out at most one row in this many.
const FOLDS: usize = 5;
/// The path is followed on as many folds as leave out this many rows. The others need only its best point.
const ENOUGH: usize = 1500;
/// A path ends after this many points, or once this many in a row have gained nothing.
const POINTS: usize = 24;
const PATIENCE: usize = 2;
/// The gap of a fit that only has to be scored.
const GAP: f64 = 1e-4;

impl Search<'_> {
    pub(super) fn linear(&self, penalty: Penalty) -> Result<Candidate> {
        let map = Map(self.columns.iter().map(|column| column.line()).collect());
        let (z, link) = (map.apply(&self.data.x)?, self.goal.link());
        let function = |y: &Vec<f64>| {
            let (prior, start, scores) = self.validate(penalty, link, &z, y)?;
            Ok((
                Plane::fit((prior, start), link, &z, (y, &self.data.weights), &self.control)?,
                scores,
            ))
        };
        let each: Vec<_> = self.data.targets.par_iter().map(function).collect::<Result<_>>()?;
        let (fits, held_out): (Vec<_>, _) = each.into_iter().unzip();
        let kind = if penalty == Penalty::L1 { Kind::Sparse } else { Kind::Linear };
        let member =
            |functions| Member { kind, link, planes: Some(Planes { map, functions }), sums: None };
        Ok(Candidate { fit: Fit::from_iter(fits).map(member), base: None, held_out })
    }

    /// The best prior for one target, a fold's solution under it, and each judge's score by the
    /// fold that left it out.
    fn validate(
        &self,
        penalty: Penalty,
        link: Link,
        z: &Matrix,
        y: &[f64],
    ) -> Result<(Prior, Option<Solution>, Vec<f64>)> {
        let (judges, s, coded) = (&self.judges, &self.data.weights, link.coded(y));
        let control = self.control.nested(Progress::SET_UP).gap(GAP);
        let mut prior = Prior { penalty, strength: 1.0, factors: None };
        let first = prior.problem(link, z, &coded, s)?.first_strength(1.0)?.unwrap_or(1.0);
        // Dealt in the order of their targets, the folds are stratified. One that leaves the
        // others a single value has nothing to fit, and its rows get the mean.
        let count = (FOLDS * judges.len()).div_ceil(y.len());
        let mut order = (0..judges.len()).collect_vec();
        order.shuffle(&mut random(&self.control, Draw::Folds));
        order.sort_by(|&a, &b| y[judges[a]].total_cmp(&y[judges[b]]));
        let mut folds = Vec::new();
        for k in 0..count.min(order.len()) {
            let places = order[k..].iter().copied().step_by(count).collect_vec();
            let (rows, mut weights) = (vector::gather(judges, &places), s.clone());
            rows.iter().for_each(|&i| weights[i] = 0.0);
            if !vector::support(&weights).iter().map(|&i| y[i]).all_equal() {
                folds.push((
                    prior.problem(link, z, &coded, &weights)?,
                    z.select_rows(&rows),
                    places,
                ));
            }
        }
        let solve = |k: usize, prior: &Prior, start: Option<&Solution>| {
            let (problem, held, _) = &folds[k];
            let solution = problem.solve(prior.tradeoff(), start, &control)?.model;
            let scores =
                dualfit_linear::scores(held.view(), &solution.coefficients, &solution.intercepts)?;
            Ok((solution, scores.into_values()))
        };
        let loss = |k: usize, scores: &[f64]| -> f64 {
            let rows = folds[k].2.iter().map(|&place| judges[place]);
            izip!(rows, scores).map(|(i, &f)| s[i] * link.loss(y[i], f)).sum()
        };

        let searched = (ENOUGH * count).div_ceil(judges.len()).min(folds.len());
        // An L2 path has no first point that zeroes all, so it begins further up.
        let (ratio, lead): (f64, _) = if penalty == Penalty::L1 { (0.6, 0) } else { (0.3, 2) };
        let strength = |point: usize| first * ratio.powi(point as i32 - lead);
        let (mut best, mut last) = ((f64::INFINITY, 0, Vec::new()), Vec::new());
        for point in 0..POINTS {
            prior.strength = strength(point);
            let step =
                |k| solve(k, &prior, last.get(k).map(|(solution, _): &(Solution, _)| solution));
            last = (0..searched).into_par_iter().map(step).collect::<Result<Vec<_>>>()?;
            let total: f64 = last.iter().enumerate().map(|(k, (_, scores))| loss(k, scores)).sum();
            if total < best.0 - GAP * total.abs() {
                best = (total, point, last.clone());
            }
            if point >= best.1 + PATIENCE || control.monitor().check().is_err() {
                break;
            }
        }
        let (_, point, mut found) = best;
        prior.strength = strength(point);
        let start = found.first().map(|(solution, _)| solution.clone());
        let others =
            (found.len()..folds.len()).into_par_iter().map(|k| solve(k, &prior, start.as_ref()));
        found.extend(others.collect::<Result<Vec<_>>>()?);

        let mut held_out = vec![link.score(mean(y, s)); judges.len()];
        for ((.., places), (_, scores)) in izip!(&folds, found) {
            izip!(places, scores).for_each(|(&place, f)| held_out[place] = f);
        }
        Ok((prior, start, held_out))
    }
}
