//! Scores of predictions against the truth.
//!
//! The truth is a slice, or [`Targets::weighted`] to count rows by weight. Classes are indices,
//! as in [`Labels`](crate::Labels).
//!
//! ```
//! use dualfit_datasets::metrics::{Confusion, r2};
//!
//! assert_eq!(r2(&[1.0, 2.0, 3.0], &[1.0, 2.0, 4.0])?, 0.5);
//! assert_eq!(Confusion::new(&[0, 0, 1], &[0, 1, 1], 2)?.balanced_accuracy(), 0.75);
//! # Ok::<(), dualfit_datasets::Error>(())
//! ```

mod calibration;
mod ranking;

use dualfit_matrix::{MatrixView, Targets, compensated};

pub use calibration::{CalibrationPoint, calibration_curve};
pub use ranking::{
    OperatingPoint, auc, average_precision, operating_points, precision_recall_curve, roc_curve,
};

use crate::{Error, limits};

/// The weighted mean of `term(row)`, after checking that there are `rows` predictions.
fn mean<T>(truth: Targets<T>, rows: usize, term: impl Fn(usize) -> f64) -> Result<f64, Error> {
    truth.check(rows)?;
    let counted = || (0..rows).filter(|&i| truth.weight(i) > 0.0);
    let total = compensated::sum(counted().map(|i| truth.weight(i)));
    Ok(compensated::sum(counted().map(|i| truth.weight(i) * term(i))) / total)
}

/// The mean squared error.
pub fn mse<'a>(truth: impl Into<Targets<'a>>, predicted: &[f64]) -> Result<f64, Error> {
    let truth = truth.into();
    mean(truth, predicted.len(), |i| (truth.values[i] - predicted[i]).powi(2))
}

/// The mean absolute error.
pub fn mae<'a>(truth: impl Into<Targets<'a>>, predicted: &[f64]) -> Result<f64, Error> {
    let truth = truth.into();
    mean(truth, predicted.len(), |i| (truth.values[i] - predicted[i]).abs())
}

/// The mean Tweedie deviance, which at a power of 1 is Poisson's and at 2 the gamma distribution's.
/// Under an exposure, `predicted` holds each row's rate times its exposure.
pub fn deviance<'a>(
    truth: impl Into<Targets<'a>>,
    predicted: &[f64],
    power: f64,
) -> Result<f64, Error> {
    let truth = truth.into();
    require((1.0..f64::INFINITY).contains(&power), "the power", "at least 1", power)?;
    truth.check(predicted.len())?;
    check_deviance_domain(truth, power)?;
    let outside = |&i: &usize| {
        let exact_zero = predicted[i] == 0.0 && truth.values[i] == 0.0;
        truth.weight(i) > 0.0 && !(predicted[i] > 0.0 || exact_zero)
    };
    if let Some(row) = (0..predicted.len()).find(outside) {
        let value = predicted[row];
        return Err(Error::Domain { row, value, what: "prediction", expected: "above 0" });
    }
    mean(truth, predicted.len(), |i| {
        let (ratio, size) = (truth.values[i] / predicted[i], predicted[i].powf(2.0 - power));
        if truth.values[i] == 0.0 {
            return 2.0 * size / (2.0 - power);
        }
        // The Box-Cox transform passes smoothly through the powers 1 and 2.
        let box_cox = |a: f64| if a == 0.0 { ratio.ln() } else { (a * ratio.ln()).exp_m1() / a };
        2.0 * size * (ratio * box_cox(1.0 - power) - box_cox(2.0 - power))
    })
}

/// Refuses the first target that counts and has no [`deviance`] of this power.
pub fn check_deviance_domain(truth: Targets<'_>, power: f64) -> Result<(), Error> {
    let inside = |y: f64| y > 0.0 || (y == 0.0 && power < 2.0);
    let expected = if power < 2.0 { "at least 0" } else { "above 0" };
    truth.check(truth.values.len())?;
    match (0..truth.values.len()).find(|&i| truth.weight(i) > 0.0 && !inside(truth.values[i])) {
        Some(row) => Err(Error::Domain { row, value: truth.values[row], what: "target", expected }),
        None => Ok(()),
    }
}

/// The mean pinball loss of the quantile at `level`: τr for a residual r above 0, and (τ − 1)r below.
pub fn pinball<'a>(
    truth: impl Into<Targets<'a>>,
    predicted: &[f64],
    level: f64,
) -> Result<f64, Error> {
    let truth = truth.into();
    require((0.0..=1.0).contains(&level), "the quantile", "from 0 to 1", level)?;
    mean(truth, predicted.len(), |i| {
        let residual = truth.values[i] - predicted[i];
        (level * residual).max((level - 1.0) * residual)
    })
}

/// The mean Huber loss: r²/2 for a residual r within δ, and δ|r| − δ²/2 beyond.
pub fn huber<'a>(
    truth: impl Into<Targets<'a>>,
    predicted: &[f64],
    delta: f64,
) -> Result<f64, Error> {
    let truth = truth.into();
    require(delta > 0.0, "delta", "above 0", delta)?;
    mean(truth, predicted.len(), |i| {
        let size = (truth.values[i] - predicted[i]).abs();
        size.min(delta) * (size - size.min(delta) / 2.0)
    })
}

fn require(holds: bool, name: &'static str, expected: &str, value: f64) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::Setting { name, expected: expected.into(), value }) }
}

/// R², the share of the truth's variance that is explained. Where the truth is constant it is 1
/// for a perfect prediction and otherwise 0.
pub fn r2<'a>(truth: impl Into<Targets<'a>>, predicted: &[f64]) -> Result<f64, Error> {
    let (truth, rows) = (truth.into(), predicted.len());
    let error = mse(truth, predicted)?;
    // Measured from one of its values, a constant has no variance at all.
    let origin = (0..rows).find(|&i| truth.weight(i) > 0.0).map_or(0.0, |i| truth.values[i]);
    let centre = mean(truth, rows, |i| truth.values[i] - origin)?;
    let variance = mean(truth, rows, |i| (truth.values[i] - origin - centre).powi(2))?;
    Ok(if variance > 0.0 { 1.0 - error / variance } else { f64::from(error == 0.0) })
}

/// The share of rows whose label is right.
pub fn accuracy<'a, L: PartialEq + 'a>(
    truth: impl Into<Targets<'a, L>>,
    predicted: &[L],
) -> Result<f64, Error> {
    let truth = truth.into();
    mean(truth, predicted.len(), |i| f64::from(truth.values[i] == predicted[i]))
}

/// The mean of −ln p(true class), from a column of probabilities per class. A probability counts
/// as at least 2⁻⁵², which is also what a class beyond the columns gets.
pub fn log_loss<'a>(
    truth: impl Into<Targets<'a, usize>>,
    probabilities: MatrixView,
) -> Result<f64, Error> {
    let (truth, probabilities) = (truth.into(), probabilities.by_rows());
    mean(truth, probabilities.nrows(), |i| {
        let own = probabilities.row(i).iter().find(|&(class, _)| class == truth.values[i]);
        -own.map_or(0.0, |(_, p)| p).clamp(f64::EPSILON, 1.0).ln()
    })
}

/// The Brier score: the mean squared distance of a row's probabilities from 1 for its class and 0
/// for the others. With two columns it is halved, which makes it the squared error of either.
pub fn brier<'a>(
    truth: impl Into<Targets<'a, usize>>,
    probabilities: MatrixView,
) -> Result<f64, Error> {
    let (truth, probabilities) = (truth.into(), probabilities.by_rows());
    let distance = mean(truth, probabilities.nrows(), |i| {
        let (mut own, mut others) = (0.0, 0.0);
        for (class, p) in probabilities.row(i).iter() {
            if class == truth.values[i] { own = p } else { others += p * p }
        }
        (1.0 - own).powi(2) + others
    })?;
    Ok(if probabilities.ncols() == 2 { distance / 2.0 } else { distance })
}

fn average(terms: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = terms.fold((0.0, 0.0), |(sum, count), term| (sum + term, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

/// The weight of the rows of each true class that were given each predicted class.
///
/// A ratio with nothing to count is 0. A method that takes a class panics if there is none such.
#[derive(Debug, Clone, PartialEq)]
pub struct Confusion {
    counts: Vec<Vec<f64>>,
}

impl Confusion {
    /// Tallies predictions among `classes` classes.
    pub fn new<'a>(
        truth: impl Into<Targets<'a, usize>>,
        predicted: &[usize],
        classes: usize,
    ) -> Result<Self, Error> {
        let truth = truth.into();
        truth.check(predicted.len())?;
        // A model's classes, and as many that only the truth has.
        limits::check("classes", classes, 2 * limits::CLASSES)?;
        let mut counts = vec![vec![0.0; classes]; classes];
        for (i, (&actual, &given)) in truth.values.iter().zip(predicted).enumerate() {
            Error::check_index("class", actual.max(given), classes)?;
            counts[actual][given] += truth.weight(i);
        }
        Ok(Self { counts })
    }

    /// The rows of class `truth` that were predicted as `predicted`.
    pub fn count(&self, truth: usize, predicted: usize) -> f64 {
        self.counts[truth][predicted]
    }

    /// The rows of a class.
    pub fn support(&self, class: usize) -> f64 {
        self.counts[class].iter().sum()
    }

    fn predicted(&self, class: usize) -> f64 {
        self.counts.iter().map(|row| row[class]).sum()
    }

    fn classes(&self) -> std::ops::Range<usize> {
        0..self.counts.len()
    }

    /// The share of rows that are right.
    pub fn accuracy(&self) -> f64 {
        let right = self.classes().map(|class| self.count(class, class)).sum();
        ratio(right, self.classes().map(|class| self.support(class)).sum())
    }

    /// The mean recall of the classes that occur in the truth.
    pub fn balanced_accuracy(&self) -> f64 {
        let present = self.classes().filter(|&class| self.support(class) > 0.0);
        average(present.map(|class| self.recall(class))).unwrap_or(0.0)
    }

    /// The share of a class's predictions that are right.
    pub fn precision(&self, class: usize) -> f64 {
        ratio(self.count(class, class), self.predicted(class))
    }

    /// The share of a class's rows that are found.
    pub fn recall(&self, class: usize) -> f64 {
        ratio(self.count(class, class), self.support(class))
    }

    /// The harmonic mean of a class's precision and recall.
    pub fn f1(&self, class: usize) -> f64 {
        ratio(2.0 * self.count(class, class), self.support(class) + self.predicted(class))
    }

    /// The mean precision of the classes that occur or are predicted.
    pub fn macro_precision(&self) -> f64 {
        self.over_classes(Self::precision)
    }

    /// The mean recall of the classes that occur or are predicted.
    pub fn macro_recall(&self) -> f64 {
        self.over_classes(Self::recall)
    }

    /// The mean F1 of the classes that occur or are predicted.
    pub fn macro_f1(&self) -> f64 {
        self.over_classes(Self::f1)
    }

    fn over_classes(&self, score: fn(&Self, usize) -> f64) -> f64 {
        let seen = self.classes().filter(|&c| self.support(c) + self.predicted(c) > 0.0);
        average(seen.map(|class| score(self, class))).unwrap_or(0.0)
    }
}

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}
