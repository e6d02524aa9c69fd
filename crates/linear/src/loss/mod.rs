//! What a row pays for its score.

mod kinked;
mod several;
mod smooth;
mod softmax;

use dualfit_matrix::elementary::ln;
use dualfit_matrix::vectorised;
use dualfit_opt_core::descent::{ANYWHERE, root};
use itertools::izip;

pub use kinked::Kinked;
pub(crate) use kinked::{OfResidual, clip};
pub(crate) use several::SeveralSquares;
pub use smooth::{Gamma, Logistic, Poisson, Tweedie};
pub(crate) use softmax::Softmax;

/// A smooth loss ℓ(y, f), convex in the score f and never below 0. A loss with kinks is a [`Kinked`].
///
/// The certificate takes each method to be right to a few roundings. Loops over them run on vector
/// instructions if they are `#[inline]` and use [`elementary`](dualfit_matrix::elementary).
pub trait Loss: Send + Sync {
    /// ℓ.
    fn value(&self, y: f64, f: f64) -> f64;

    /// ∂ℓ/∂f.
    fn slope(&self, y: f64, f: f64) -> f64;

    /// ∂²ℓ/∂f².
    fn curvature(&self, y: f64, f: f64) -> f64;

    /// ℓ*(y, u), the supremum of uf − ℓ(y, f). It is infinite if no slope comes near u.
    fn conjugate(&self, y: f64, u: f64) -> f64;

    /// The targets that it takes.
    fn domain(&self) -> Domain {
        Domain::Real
    }
}

/// The targets of a [`Loss`], and where it is least for each.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Domain {
    /// Any number, for which some score is best.
    Real,
    /// A class y = ±1, whose loss falls for ever with yf.
    Signs,
    /// Values of at least 0 with the mean eᶠ. The loss of a 0 falls for ever with −f.
    NonNegative,
    /// Values above 0 with the mean eᶠ.
    Positive,
}

impl Domain {
    /// The first target that is not allowed, and what it has to be.
    pub(crate) fn objection(self, y: &[f64]) -> Option<(usize, &'static str)> {
        match self {
            Self::Real => None,
            Self::Signs => y.iter().position(|y| y.abs() != 1.0).zip(Some("1 or -1")),
            Self::NonNegative => y.iter().position(|&y| y < 0.0).zip(Some("at least 0")),
            Self::Positive => y.iter().position(|&y| y <= 0.0).zip(Some("above 0")),
        }
    }

    /// The sign of the direction in f along which the loss falls for ever, or 0 if it has a minimum.
    pub(crate) fn recession(self, y: f64) -> f64 {
        match self {
            Self::Signs => y,
            Self::NonNegative if y == 0.0 => -1.0,
            _ => 0.0,
        }
    }

    /// A guess at the best constant score for targets of this mean.
    pub(crate) fn link(self, mean: f64) -> f64 {
        match self {
            Self::Real => 0.0,
            Self::Signs => ln(1.0 + mean) - ln(1.0 - mean),
            Self::NonNegative | Self::Positive => ln(mean),
        }
    }
}

/// The losses of some rows, with their slopes and curvatures in each score.
#[derive(Default)]
pub(crate) struct Expansion {
    pub values: Vec<f64>,
    pub slopes: Vec<f64>,
    pub curvatures: Vec<f64>,
}

impl Expansion {
    fn resize(&mut self, rows: usize, scores: usize) -> [&mut [f64]; 3] {
        self.values.resize(rows, 0.0);
        self.slopes.resize(scores, 0.0);
        self.curvatures.resize(scores, 0.0);
        [&mut self.values, &mut self.slopes, &mut self.curvatures]
    }
}

/// A loss as the engines see it: on many rows at once, each with one score or several.
pub(crate) trait RowLoss: Send + Sync {
    fn expand(&self, y: &[f64], f: &[f64], to: &mut Expansion);

    fn conjugates(&self, y: &[f64], u: &[f64], out: &mut [f64]);

    /// For one score: the loss and the slope at the f for which f + `step` · ℓ′(f) = `from`,
    /// sought `near` a guess.
    fn proximal(&self, _y: f64, _from: f64, _step: f64, _near: f64) -> (f64, f64) {
        (f64::NAN, f64::NAN)
    }
}

impl<L: Loss> RowLoss for L {
    fn expand(&self, y: &[f64], f: &[f64], to: &mut Expansion) {
        let [values, slopes, curvatures] = to.resize(y.len(), y.len());
        vectorised!(for (value, slope, h, &y, &f) in izip!(values, slopes, curvatures, y, f) {
            (*value, *slope, *h) = (self.value(y, f), self.slope(y, f), self.curvature(y, f));
        });
    }

    fn conjugates(&self, y: &[f64], u: &[f64], out: &mut [f64]) {
        vectorised!(for (out, &y, &u) in izip!(out, y, u) {
            *out = self.conjugate(y, u);
        });
    }

    fn proximal(&self, y: f64, from: f64, step: f64, near: f64) -> (f64, f64) {
        /// Newton's error after a step this short is far below what the next sweep corrects anyway.
        const SHORT: f64 = 1e-3;
        let mut last = (0.0, 0.0);
        let equation = |f: f64| {
            let (value, slope, h) = (self.value(y, f), self.slope(y, f), self.curvature(y, f));
            let (miss, rate) = (f - from + step * slope, 1.0 + step * h);
            last = (value, slope - h * miss / rate);
            (if miss.abs() <= SHORT * rate { 0.0 } else { miss }, rate)
        };
        root(equation, (near, 4.0), ANYWHERE);
        last
    }
}
