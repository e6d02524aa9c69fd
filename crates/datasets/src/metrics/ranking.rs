//! How well scores rank the rows of a class above the others.

use dualfit_matrix::{MatrixView, Targets};

use super::{average, ratio};
use crate::{Error, limits};

/// What comes of calling every row positive whose score is at least a threshold. Rows count by weight.
#[derive(Debug, Clone, Copy, PartialEq)]
#[allow(missing_docs, reason = "the counts have their usual names")]
pub struct OperatingPoint {
    /// The least score that is called positive.
    pub threshold: f64,
    pub true_positives: f64,
    pub false_positives: f64,
    pub false_negatives: f64,
    pub true_negatives: f64,
}

impl OperatingPoint {
    /// The share of the positive rows that are found.
    pub fn recall(&self) -> f64 {
        ratio(self.true_positives, self.true_positives + self.false_negatives)
    }

    /// The share of the rows called positive that are so.
    pub fn precision(&self) -> f64 {
        ratio(self.true_positives, self.true_positives + self.false_positives)
    }

    /// The share of the other rows that are called positive.
    pub fn false_positive_rate(&self) -> f64 {
        ratio(self.false_positives, self.false_positives + self.true_negatives)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(&self) -> f64 {
        let twice = 2.0 * self.true_positives;
        ratio(twice, twice + self.false_positives + self.false_negatives)
    }
}

/// A point for each distinct score for `class`, from the highest down, after one with an infinite
/// threshold. There are none unless the truth has both that class and another.
pub fn operating_points<'a>(
    truth: impl Into<Targets<'a, usize>>,
    class: usize,
    scores: &[f64],
) -> Result<Vec<OperatingPoint>, Error> {
    let truth = truth.into();
    truth.check(scores.len())?;
    let mut order = Vec::from_iter((0..scores.len()).filter(|&i| truth.weight(i) > 0.0));
    order.sort_by(|&a, &b| scores[b].total_cmp(&scores[a]));
    let (mut positives, mut negatives) = (0.0, 0.0);
    let mut steps = vec![(f64::INFINITY, 0.0, 0.0)];
    for tied in order.chunk_by(|&a, &b| scores[a] == scores[b]) {
        for &i in tied {
            *(if truth.values[i] == class { &mut positives } else { &mut negatives }) +=
                truth.weight(i);
        }
        steps.push((scores[tied[0]], positives, negatives));
    }
    if positives == 0.0 || negatives == 0.0 {
        return Ok(Vec::new());
    }
    let point = |(threshold, true_positives, false_positives)| OperatingPoint {
        threshold,
        true_positives,
        false_positives,
        false_negatives: positives - true_positives,
        true_negatives: negatives - false_positives,
    };
    Ok(steps.into_iter().map(point).collect())
}

/// The false positive rate and the recall of each of the [`operating_points`], from (0, 0) to (1, 1).
pub fn roc_curve<'a>(
    truth: impl Into<Targets<'a, usize>>,
    class: usize,
    scores: &[f64],
) -> Result<Vec<[f64; 2]>, Error> {
    let points = operating_points(truth, class, scores)?;
    Ok(points.iter().map(|at| [at.false_positive_rate(), at.recall()]).collect())
}

/// The recall and the precision of each of the [`operating_points`], starting from (0, 1).
pub fn precision_recall_curve<'a>(
    truth: impl Into<Targets<'a, usize>>,
    class: usize,
    scores: &[f64],
) -> Result<Vec<[f64; 2]>, Error> {
    let points = operating_points(truth, class, scores)?;
    let place = |(k, at): (usize, &OperatingPoint)| {
        [at.recall(), if k == 0 { 1.0 } else { at.precision() }]
    };
    Ok(points.iter().enumerate().map(place).collect())
}

/// The area under the ROC curve: the chance that a row of a class outscores a row of another,
/// with ties counted half.
///
/// One column of scores is for class 1 against the rest. With a column per class, the areas of
/// the classes that occur are averaged. It is `None` if the truth has one class only.
pub fn auc<'a>(
    truth: impl Into<Targets<'a, usize>>,
    scores: MatrixView,
) -> Result<Option<f64>, Error> {
    over_classes(truth.into(), scores, None, |points| {
        let wins = |pair: &[OperatingPoint]| {
            let (above, tied) = (pair[0], pair[1]);
            (tied.false_positives - above.false_positives)
                * above.true_positives.midpoint(tied.true_positives)
        };
        let pairs = points[0].false_negatives * points[0].true_negatives;
        points.windows(2).map(wins).sum::<f64>() / pairs
    })
}

/// The mean, over the rows of a class, of the precision among the rows that score at least as high.
///
/// The scores are those of [`auc`], and a single column counts against class 0. The result is that
/// of the `positive` class if one is given, and otherwise of class 1 for a single column, or the
/// mean over the classes that occur. It is `None` if no row, or every row, is of the class.
pub fn average_precision<'a>(
    truth: impl Into<Targets<'a, usize>>,
    scores: MatrixView,
    positive: Option<usize>,
) -> Result<Option<f64>, Error> {
    over_classes(truth.into(), scores, positive, |points| {
        let step = |pair: &[OperatingPoint]| {
            (pair[1].true_positives - pair[0].true_positives) * pair[1].precision()
        };
        points.windows(2).map(step).sum::<f64>() / points[0].false_negatives
    })
}

/// The mean of a measure of each class's operating points, or its value for `only` one.
fn over_classes(
    truth: Targets<usize>,
    scores: MatrixView,
    only: Option<usize>,
    measure: impl Fn(&[OperatingPoint]) -> f64,
) -> Result<Option<f64>, Error> {
    truth.check(scores.nrows())?;
    limits::check_dense(scores.nrows(), scores.ncols())?;
    let columns = scores.transpose().by_rows().to_dense();
    let single = scores.ncols() == 1;
    let mut values = Vec::new();
    for (column, class) in columns.rows().zip(usize::from(single)..) {
        let points = if single && only == Some(0) {
            operating_points(truth, 0, &Vec::from_iter(column.values().iter().map(|s| -s)))?
        } else if only.is_none_or(|only| only == class) {
            operating_points(truth, class, column.values())?
        } else {
            continue;
        };
        values.extend((!points.is_empty()).then(|| measure(&points)));
    }
    Ok(average(values.into_iter()))
}
