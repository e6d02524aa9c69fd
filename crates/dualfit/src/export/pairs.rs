//! From the machines of a one-against-one SVM to votes and probabilities.

use dualfit_onnx::{Kind, Value};
use dualfit_svm::{LEAST_PROBABILITY, Sigmoid, SvcModel};

use super::answer::Scores;
use super::features::Features;
use super::kernel;
use crate::Error;

/// What a kernel SVM makes of its pairs of classes. The default is what a pipeline does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Voting {
    /// How the class is chosen.
    pub election: Election,
    /// Whether `decision` has a column for each pair, which above two classes is positive for the
    /// earlier, as in LIBSVM.
    pub pairwise: bool,
}

/// How a kernel SVM chooses a class. A tie goes to the earlier.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Election {
    /// By the probabilities if there are any, and else by the votes.
    #[default]
    Probability,
    /// By the votes.
    Votes,
    /// By the votes, and among equals by how clearly they were won.
    Confidence,
}

pub fn scores<'g>(
    x: &Features<'g>,
    model: &SvcModel<usize>,
    voting: Voting,
) -> Result<Scores<'g>, Error> {
    let (k, machines) = (model.classes().len(), model.expansion().machines());
    let units = Vec::from_iter(machines.iter().map(|machine| machine.width.unwrap_or(1.0)));
    let values = kernel::machines(x, model.expansion())? / &units[..];
    let mut scores =
        if k == 2 { Scores::by_sign(values) } else { tally(values, k, voting.election) };
    if voting.pairwise && k > 2 {
        (scores.decision, scores.width) = (-values, machines.len());
    }
    scores.probability = model.sigmoids().map(|sigmoids| probabilities(values, sigmoids, k));
    if let (Some(probability), Election::Probability) = (scores.probability, voting.election) {
        scores.class = probability.argmax();
    }
    Ok(scores)
}

/// For each row the k × k matrix of what class i has against class j, from what the `later` and the
/// `earlier` class of each pair have. Its diagonal is 0.
fn against<'g>(later: Value<'g>, earlier: Value<'g>, k: usize) -> Value<'g> {
    let (graph, pairs) = (later.graph(), k * (k - 1) / 2);
    let pair = |first: usize, second: usize| first * (2 * k - first - 1) / 2 + second - first - 1;
    let place = |i: usize, j: usize| match i.cmp(&j) {
        std::cmp::Ordering::Greater => pair(j, i),
        std::cmp::Ordering::Less => pairs + pair(i, j),
        std::cmp::Ordering::Equal => 2 * pairs,
    };
    let places = graph.integers([k, k], (0..k * k).map(|at| place(at / k, at % k) as i64));
    graph.concat(1, &[later, earlier, later.repeat_for_rows(&[0.0])]).gather(1, places)
}

/// Each class's votes, plus less than a third for how clearly it won them.
fn tally(values: Value<'_>, k: usize, election: Election) -> Scores<'_> {
    let total = |later, earlier| against(later, earlier, k).sum(2).reshape([-1, k as i64]);
    let wins = values.at_least(0.0).cast(Kind::Double);
    let (votes, confidence) = (total(wins, 1.0 - wins), total(values, -values));
    let decision = votes + confidence / ((confidence.abs() + 1.0) * 3.0);
    let class = if election == Election::Confidence { decision } else { votes }.argmax();
    Scores { class, decision, width: k, probability: None }
}

/// Platt's sigmoid for each pair, and then the distribution that agrees best with them all.
fn probabilities<'g>(values: Value<'g>, sigmoids: &[Sigmoid], k: usize) -> Value<'g> {
    let each = |part: fn(&Sigmoid) -> f64| Vec::from_iter(sigmoids.iter().map(part));
    let r = (values * &each(|own| own.slope)[..] + &each(|own| own.offset)[..]).sigmoid();
    if k == 2 {
        return r.graph().concat(1, &[1.0 - r, r]);
    }
    let r = r.max(LEAST_PROBABILITY).min(1.0 - LEAST_PROBABILITY);
    Features::plain(r, sigmoids.len()).in_batches(k * k, k, |r| couple(r.numbers, k))
}

/// p ∝ (Q + 11ᵀ)⁻¹1, as in [`dualfit_svm::couple`]. The matrix is positive definite, so
/// Gauss-Jordan elimination needs no pivoting.
fn couple(r: Value<'_>, k: usize) -> Value<'_> {
    let (graph, order) = (r.graph(), k as i64);
    let identity = graph.numbers([k, k], (0..k * k).map(|at| f64::from(at / k == at % k)));
    let (wins, losses) = (against(r, 1.0 - r, k), against(1.0 - r, r, k));
    let q = identity * losses.square().sum(2) - wins * losses + 1.0;
    let ones = r.repeat_for_rows(&vec![1.0; k]).reshape([-1, order, 1]);
    let solved = graph.concat(2, &[q, ones]).fold(Kind::Double, order, |pivot, a| {
        let pivot = pivot.reshape([1]);
        let (row, column) = (a.gather(1, pivot), a.gather(2, pivot));
        let (row, is_pivot) = (row / row.gather(2, pivot), identity.gather(1, pivot));
        a - column * row + is_pivot * row
    });
    let p = solved.gather(2, order).max(0.0);
    p / p.sum(1)
}
