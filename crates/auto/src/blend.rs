//! A weighted mean of its members' estimates.

use dualfit_matrix::{MatrixView, RowMatrix, vector};
use dualfit_regress::Centres;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use crate::member::{Link, Map, Member, Plane};
use crate::training::Training;
use crate::{Certificate, Error, Kind, Result};

/// The rows whose features are held at once in a prediction.
const BATCH: usize = 1 << 15;

/// The members of a fitted model, and their weights.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Blend {
    pub(crate) columns: usize,
    pub(crate) shares: Vec<Share>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Share {
    pub weight: f64,
    /// One for each function.
    pub readings: Vec<Reading>,
    pub member: Member,
}

/// Coefficients and an intercept.
type Linear<'a> = (&'a [f64], f64);

/// A member of a [`Blend`], for reading. Its score is that of its planes plus that of its sums.
#[derive(Debug, Clone)]
pub struct Summand<'a> {
    /// Multiplies its estimates.
    pub weight: f64,
    /// That of its scores.
    pub link: Link,
    /// One for each function.
    pub readings: &'a [Reading],
    /// A map, and each function's coefficients of its features and intercept.
    pub planes: Option<(&'a Map, Vec<Linear<'a>>)>,
    /// A map, and the functions as sums of kernel values over its features.
    pub sums: Option<(&'a Map, &'a Centres)>,
}

/// How a member's score becomes an estimate: of a number, or of a class's log-odds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each variant's line has them")]
pub enum Reading {
    /// By its link, and clipped.
    Number { low: f64, high: f64 },
    /// By Platt's line in its log-odds, for a class that has this `share` of the rows.
    LogOdds { share: f64, slope: f64, intercept: f64 },
}

impl Reading {
    /// Of a class's share: below it, asinh parts from the logarithm in the log-odds of least squares.
    pub const FRACTION: f64 = 0.5;

    pub(crate) fn of(self, link: Link, score: f64) -> f64 {
        match self {
            Self::Number { low, high } => link.mean(score).max(low).min(high),
            Self::LogOdds { share, slope, intercept } => {
                slope * log_odds(link, score, share) + intercept
            }
        }
    }
}

/// A score as log-odds. Least squares estimates a probability p itself, and may stray beyond
/// 0 and 1. There asinh stands for the logarithm: it agrees with it down to a fraction of the class's
/// `share`, and then goes on through 0.
pub(crate) fn log_odds(link: Link, score: f64, share: f64) -> f64 {
    let ln = |p: f64, share: f64| (p / (Reading::FRACTION * share)).asinh() + share.ln();
    if link == Link::Logit { score } else { ln(score, share) - ln(1.0 - score, 1.0 - share) }
}

impl Blend {
    /// Each member's kind and weight. The weights are above 0, and sum to 1.
    pub fn weights(&self) -> impl Iterator<Item = (Kind, f64)> {
        self.shares.iter().map(|share| (share.member.kind, share.weight))
    }

    /// The members.
    pub fn summands(&self) -> impl Iterator<Item = Summand<'_>> {
        fn linear(planes: &[Plane]) -> Vec<Linear<'_>> {
            planes.iter().map(|plane| (&plane.coefficients[..], plane.intercept)).collect()
        }
        self.shares.iter().map(|Share { weight, readings, member }| Summand {
            weight: *weight,
            link: member.link,
            readings,
            planes: member.planes.as_ref().map(|own| (&own.map, linear(&own.functions))),
            sums: member.sums.as_ref().map(|own| (&own.map, &own.functions)),
        })
    }

    /// The most centres that a kernel member is restricted to, if any is. Its certificate is for
    /// the sums over those.
    pub fn centres(&self) -> Option<usize> {
        let sums = self.shares.iter().filter_map(|share| share.member.sums.as_ref());
        sums.filter(|sums| sums.compact).map(|sums| sums.functions.support().len()).max()
    }

    /// Whether it has a kernel member, which holds training rows in units of its own.
    pub fn holds_rows(&self) -> bool {
        self.shares.iter().any(|share| share.member.sums.is_some())
    }

    /// Each function's estimate at each row.
    pub(crate) fn estimates(&self, x: MatrixView<'_>) -> Result<Vec<Vec<f64>>> {
        x.expect_features(self.columns)?;
        let (x, functions) = (x.by_rows(), self.shares[0].readings.len());
        let mut all = vec![Vec::new(); functions];
        for rows in (0..x.nrows()).collect_vec().chunks(BATCH) {
            izip!(&mut all, self.of_batch(&x.select_rows(rows))?)
                .for_each(|(all, own)| all.extend(own));
        }
        Ok(all)
    }

    fn of_batch(&self, x: &RowMatrix<'_>) -> Result<Vec<Vec<f64>>> {
        let mut sums = vec![vec![0.0; x.nrows()]; self.shares[0].readings.len()];
        for Share { weight, readings, member } in &self.shares {
            for (sum, reading, scores) in izip!(&mut sums, readings, member.scores(x)?) {
                let own = scores.iter().map(|&f| reading.of(member.link, f)).collect_vec();
                vector::axpy(*weight, &own, sum);
            }
        }
        Ok(sums)
    }

    /// That of every convex problem that a member solves. Planes that two members share count once.
    pub(crate) fn certify(&self, data: &Training<'_>) -> Result<Certificate> {
        data.x.view().expect_features(self.columns)?;
        let (mut seen, mut each) = (Vec::new(), Vec::new());
        for Share { member, .. } in &self.shares {
            if let Some(planes) = member.planes.as_ref().filter(|planes| !seen.contains(planes)) {
                seen.push(planes);
                each.push(planes.certify(member.link, data)?);
            }
            each.extend(member.certify_sums(data)?);
        }
        Ok(Certificate::combine(each))
    }

    /// Refuses a loaded blend unless it has so many functions, whose readings all `suit`.
    pub(crate) fn check(&self, functions: usize, suit: impl Fn(&Reading) -> bool) -> Result<()> {
        let is_whole = |Share { weight, readings, member }: &Share| {
            *weight > 0.0
                && readings.len() == functions
                && readings.iter().all(&suit)
                && member.suits(self.columns, functions)
        };
        let total: f64 = self.weights().map(|(_, weight)| weight).sum();
        if !self.shares.iter().all(is_whole) {
            return Err(Error::Damaged(
                "a member of the blend does not suit the columns or the target",
            ));
        }
        ((total - 1.0).abs() < 1e-9)
            .then_some(())
            .ok_or(Error::Damaged("the blend's weights do not sum to 1"))
    }
}
