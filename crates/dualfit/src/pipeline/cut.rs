//! Where a classifier of two classes starts to predict the positive one.

use dualfit_datasets::metrics::{OperatingPoint, operating_points};
use dualfit_matrix::{Matrix, MatrixView, Targets};
use serde::{Deserialize, Serialize};

use super::Pipeline;
use crate::{Error, HeldOut, Predicted, Settings, Threshold};

/// Held-out rows are dealt into this many blocks, and each is cut where the others would have it.
const BLOCKS: usize = 5;

/// The least value at which the [positive class](Pipeline::positive_class) is predicted.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cut {
    /// Of that class's probability.
    Probability(f64),
    /// Of the decision value, which is negated if the positive class is the earlier one.
    Decision(f64),
}

/// Two classes, as positions in a pipeline's list.
#[derive(Clone, Copy)]
struct Sides {
    positive: usize,
    negative: usize,
}

impl Sides {
    /// What speaks for the positive class in each row of probabilities or of decision values.
    fn evidence(self, values: &Matrix) -> Vec<f64> {
        let is_later = self.positive > self.negative;
        let of = |row: &[f64]| match *row {
            [decision] => [-decision, decision][usize::from(is_later)],
            _ => row[usize::from(is_later)],
        };
        values.to_dense().rows().map(|row| of(row.values())).collect()
    }

    fn class(self, evidence: f64, least: f64) -> usize {
        if evidence >= least { self.positive } else { self.negative }
    }
}

impl Pipeline {
    /// The position in [`classes`](Self::classes) of the class whose precision, recall and F1 are
    /// given. Of more than two classes there is one only if it was named.
    pub fn positive_class(&self) -> Option<usize> {
        // Before version 4, and in a one-class model, it is the later one.
        let later = if let [_, later] = *self.model.classes() { Some(later) } else { None };
        self.positive.or(later)
    }

    /// The threshold, if one was given or chosen.
    pub fn cut(&self) -> Option<Cut> {
        self.cut
    }

    /// The predictions for prepared rows, under any threshold and times any exposure.
    pub fn predict_prepared(
        &self,
        x: MatrixView<'_>,
        exposure: Option<&[f64]>,
    ) -> Result<Predicted, Error> {
        let (values, least) = match self.cut {
            None => return self.model.predict(x)?.exposed(exposure),
            Some(Cut::Probability(least)) => (self.model.probabilities(x)?, least),
            Some(Cut::Decision(least)) => (self.model.decision(x)?, least),
        };
        let sides = self.sides()?;
        let classes = sides.evidence(&values).into_iter().map(|value| sides.class(value, least));
        Ok(Predicted::Classes(classes.collect()))
    }

    /// Chooses the threshold on all the held-out rows. So that their score does not profit from the
    /// choice, each is predicted under a threshold that was chosen without it.
    pub(super) fn choose_cut(&mut self, held: &mut HeldOut) -> Result<(), Error> {
        let (sides, truth) = (self.sides()?, held.truth.classes()?);
        let values = held.probabilities.as_ref().or(held.decision.as_ref());
        let evidence = sides.evidence(values.ok_or(Error::Target("classes"))?);
        let best = |truth: Targets<'_, usize>| {
            let points = operating_points(truth, sides.positive, &evidence)?;
            best_threshold(&points, &self.settings).ok_or_else(|| {
                Error::Described("the held-out rows have too few of one of the classes".into())
            })
        };
        // Dealt class by class, so that a rare one is not all in one block.
        let (mut turns, mut classes) = (vec![0; self.classes.len()], vec![0; evidence.len()]);
        let deal = |&class: &usize| {
            turns[class] += 1;
            turns[class] % BLOCKS
        };
        let blocks = Vec::from_iter(truth.values.iter().map(deal));
        for block in 0..BLOCKS {
            let weight = |row: usize| if blocks[row] == block { 0.0 } else { truth.weight(row) };
            let weights = Vec::from_iter((0..blocks.len()).map(weight));
            let least = best(Targets::weighted(truth.values, &weights))?;
            for row in (0..blocks.len()).filter(|&row| blocks[row] == block) {
                classes[row] = sides.class(evidence[row], least);
            }
        }
        let cut = if held.probabilities.is_some() { Cut::Probability } else { Cut::Decision };
        self.cut = Some(cut(best(truth)?));
        held.predicted = Predicted::Classes(classes);
        Ok(())
    }

    fn sides(&self) -> Result<Sides, Error> {
        match (self.model.classes(), self.positive) {
            (&[a, b], Some(positive)) if positive == a => Ok(Sides { positive, negative: b }),
            (&[a, b], Some(positive)) if positive == b => Ok(Sides { positive, negative: a }),
            (classes, _) => Err(Error::TwoClasses(classes.len())),
        }
    }
}

/// Halfway between the last score that the best point calls positive and the next.
fn best_threshold(points: &[OperatingPoint], settings: &Settings) -> Option<f64> {
    let loss = |at: &OperatingPoint| match (settings.cost, settings.threshold) {
        (Some(costs), _) => costs.total(at.false_positives, at.false_negatives),
        (_, Some(Threshold::F1)) => -at.f1(),
        _ => at.false_positive_rate() - at.recall(),
    };
    let best = (0..points.len()).min_by(|&a, &b| loss(&points[a]).total_cmp(&loss(&points[b])))?;
    let last = points[best].threshold;
    Some(match points.get(best + 1).map(|next| next.threshold) {
        Some(highest) if best == 0 => highest.next_up(),
        Some(next) => last.midpoint(next).max(next.next_up()),
        None => last,
    })
}
