//! A sum of curves, each with a penalty of its own.

use dualfit_matrix::Matrix;
use itertools::Itertools;
use rayon::prelude::*;

use super::columns::fullest;
use super::evidence::{Evidence, Group, Role};
use super::{Candidate, Search};
use crate::member::{LEVELS, Link, Map, Member, Plane, Planes};
use crate::{Fit, Kind, Result};

/// One function has a feature for every four rows, within these bounds.
const FEATURES: [usize; 2] = [600, 1500];
/// The matrices of that order that the evidence holds at once.
const MATRICES: usize = 8;
/// A curve has eight pieces, or one for this many rows.
const ROWS_TO_A_HAT: usize = 100;
/// Curves are coarser where the features of all rows would have more values than this.
const VALUES: usize = 1 << 26;

/// The features of an additive model, on all rows and on the judges.
pub(super) struct Basis {
    map: Map,
    groups: Vec<Group>,
    z: Matrix,
    judged: Matrix,
}

impl Search<'_> {
    /// `None` if there are too many quantities for each to have a curve.
    pub(super) fn basis(&self) -> Result<Option<Basis>> {
        let (n, functions) = (self.data.rows(), self.data.targets.len());
        // The evidence takes time in the square of the features, for each function.
        let most = (n / 4).clamp(FEATURES[0], FEATURES[1]) as f64 / (functions as f64).sqrt();
        let most = (most as usize).min((self.control.memory / size_of::<f64>() / MATRICES).isqrt());
        let quantities = self.columns.iter().filter(|column| column.is_quantity()).collect_vec();
        let width = |levels| -> usize {
            quantities.iter().filter_map(|own| own.hats(levels)).map(|own| own.shape.width()).sum()
        };
        let others = (self.columns.len() - quantities.len()).min(most / 3);
        let finest = (n / ROWS_TO_A_HAT).max(8).ilog2().min(LEVELS);
        let suits = |&levels: &u32| {
            let is_held = levels <= 2 || n * quantities.len() * (levels as usize + 2) <= VALUES;
            is_held && quantities.len() + width(levels) + others <= most
        };
        let Some(levels) = (1..=finest).rfind(suits) else { return Ok(None) };

        let (mut terms, mut groups) = (Vec::new(), Vec::new());
        for column in fullest(self.columns.iter(), most - width(levels)) {
            let role = if column.is_quantity() { Role::Line } else { Role::Level };
            let group = |role| Group { role, number: column.group };
            terms.push(column.line());
            groups.push(group(role));
            if let Some(hats) = column.hats(levels) {
                groups.push(group(Role::Rank));
                groups.extend(vec![group(Role::Curve); hats.shape.width() - 1]);
                terms.push(hats);
            }
        }
        let map = Map(terms);
        let z = map.apply(&self.data.x)?;
        Ok(Some(Basis { map, groups, judged: z.select_rows(&self.judges), z }))
    }

    pub(super) fn additive(&self, basis: &Basis, link: Link) -> Result<Candidate> {
        let (Basis { map, groups, z, judged }, monitor) = (basis, self.control.monitor());
        let share = self.judges.len() as f64 / self.data.rows() as f64;
        let function = |(y, own): (&Vec<f64>, &Vec<f64>)| {
            let evidence = Evidence { link, z: judged, y: own, s: &self.judged.weights, groups };
            let found = evidence.maximise(&monitor)?;
            let start = (found.prior.clone(), Some(found.mode.clone()));
            let fit = Plane::fit(start, link, z, (y, &self.data.weights), &self.control)?;
            let held_out =
                evidence.leave_one_out(&found.prior, &fit.model.scores(judged), share, &monitor)?;
            Ok((fit, held_out))
        };
        let targets = self.data.targets.par_iter().zip(&self.judged.targets);
        let (fits, held_out): (Vec<_>, _) =
            targets.map(function).collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let kind = if link == Link::Log { Kind::Multiplicative } else { Kind::Additive };
        let planes = |functions| Some(Planes { map: map.clone(), functions });
        let fit =
            Fit::from_iter(fits).map(|own| Member { kind, link, planes: planes(own), sums: None });
        Ok(Candidate { fit, base: None, held_out })
    }
}
