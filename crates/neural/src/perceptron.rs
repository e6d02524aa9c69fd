use chacha20::ChaCha8Rng;
use dualfit_matrix::{Classes, Label, Matrix, MatrixView, RowMatrix, Targets};
use dualfit_opt_core::{Certificate, Control, Fit, Progress, Status};
use rand::{SeedableRng, seq::SliceRandom};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::functions::Functions;

/// Rosenblatt's perceptron. A row whose class does not score strictly highest is a mistake: it is
/// added to its own class's function, and taken from the best rival's.
///
/// Separable classes are separated after finitely many mistakes, and the fit is
/// [`Stationary`](Status::Stationary). Otherwise it stops at the epoch limit, with the function that
/// had the fewest mistakes at the end of an epoch.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Perceptron {
    epochs: usize,
    intercept: bool,
    shuffle: bool,
    rate: f64,
    patience: Option<(usize, f64)>,
}

impl Default for Perceptron {
    fn default() -> Self {
        Self { epochs: 1000, intercept: true, shuffle: true, rate: 1.0, patience: None }
    }
}

impl Perceptron {
    /// At most 1,000 epochs, and an intercept.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the most passes over the rows.
    pub fn epochs(self, epochs: usize) -> Self {
        Self { epochs, ..self }
    }

    /// Sets whether to learn an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Sets whether each epoch takes the rows in a new order, or else as they are given.
    pub fn shuffle(self, shuffle: bool) -> Self {
        Self { shuffle, ..self }
    }

    /// Multiplies every update.
    pub fn rate(self, rate: f64) -> Self {
        Self { rate, ..self }
    }

    /// Stops, as at the epoch limit, after so many `epochs` in a row that have each lowered the
    /// fewest mistakes by at most `gain` times the weight of all rows.
    pub fn patience(self, epochs: usize, gain: f64) -> Self {
        Self { patience: Some((epochs, gain)), ..self }
    }

    /// Fits with seed 0.
    pub fn fit<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<Fit<PerceptronModel<L>>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits under a [`Control`], whose seed orders the rows. A weight scales its row's update.
    pub fn fit_with<'t, L: Label + 't>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<Fit<PerceptronModel<L>>, Error> {
        let y = y.into();
        let classes = Classes::of(y, x.nrows())?;
        let outputs = classes.outputs();
        // The current functions, the best so far and their subgradient.
        Error::check_memory(x.ncols().saturating_mul(3 * outputs), control.memory)?;
        self.train(Functions::zero(outputs, x.ncols()), classes, x, y, control)
    }

    /// Carries on from an earlier model with the same features and classes.
    pub fn resume<'t, L: Label + 't>(
        &self,
        from: &PerceptronModel<L>,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
        control: &Control,
    ) -> Result<Fit<PerceptronModel<L>>, Error> {
        let (y, mut start) = (y.into(), from.functions());
        x.expect_features(from.coefficients.ncols())?;
        if Classes::of(y, x.nrows())? != from.classes {
            return Err(Error::Resume("classes"));
        }
        if !self.intercept {
            start.b.fill(0.0);
        }
        self.train(start, from.classes.clone(), x, y, control)
    }

    fn train<L: Label>(
        &self,
        start: Functions,
        classes: Classes<L>,
        x: MatrixView<'_>,
        y: Targets<'_, L>,
        control: &Control,
    ) -> Result<Fit<PerceptronModel<L>>, Error> {
        Error::check_setting("the rate", self.rate, self.rate > 0.0, "above 0")?;
        if let Some((epochs, gain)) = self.patience {
            Error::check_setting("the patience", epochs as f64, epochs > 0, "at least 1")?;
            Error::check_setting("the least gain", gain, gain >= 0.0, "at least 0")?;
        }
        let (x, indices) = (x.by_rows(), classes.encode(y, x.nrows())?);
        let targets = Targets { values: &indices, weights: y.weights };
        let (best, mistakes, status) = self.learn(start, &x, targets, &control.start()?);
        let (certificate, iterations) =
            (best.certify(&x, targets, self.intercept)?, mistakes.len());
        let coefficients = Matrix::from_rows(&best.w).map_err(|_| Error::Overflow)?;
        let (intercepts, intercept) = (best.b, self.intercept);
        let model = PerceptronModel { classes, coefficients, intercepts, intercept, mistakes };
        Ok(Fit { model, certificate, status, iterations })
    }

    /// The best functions, the mistakes of each epoch, and why it stopped.
    fn learn(
        &self,
        mut current: Functions,
        x: &RowMatrix,
        y: Targets<'_, usize>,
        control: &Control,
    ) -> (Functions, Vec<usize>, Status) {
        let mut order: Vec<usize> = (0..x.nrows()).filter(|&i| y.weight(i) > 0.0).collect();
        let (mut rng, mut mistakes) = (ChaCha8Rng::seed_from_u64(control.seed), Vec::new());
        let (mut best, mut fewest) = (current.clone(), f64::INFINITY);
        let (patience, gain) = self.patience.unwrap_or((usize::MAX, 0.0));
        let (least, mut idle) = (gain * order.iter().map(|&i| y.weight(i)).sum::<f64>(), 0);
        loop {
            // Counting stops as soon as these functions cannot be the best.
            let wrong = current
                .wrong(x, y)
                .try_fold(0.0, |sum, (i, _)| Some(sum + y.weight(i)).filter(|&sum| sum < fewest));
            idle = if wrong.is_some_and(|wrong| fewest - wrong > least) { 0 } else { idle + 1 };
            if let Some(wrong) = wrong {
                (best, fewest) = (current.clone(), wrong);
            }
            let progress =
                Progress { iteration: mistakes.len(), primal: fewest, relative_gap: None };
            let spent = (mistakes.len() >= self.epochs || idle >= patience)
                .then_some(Status::IterationLimit);
            let separated = (fewest == 0.0).then_some(Status::Stationary);
            if let Some(status) = separated.or(control.interrupt(progress)).or(spent) {
                return (best, mistakes, status);
            }
            if self.shuffle {
                order.shuffle(&mut rng);
            }
            let mut count = 0;
            for &i in &order {
                if let Some(rival) = current.rival(x.row(i), y.values[i]) {
                    let step = self.rate * y.weight(i);
                    current.update(x.row(i), (y.values[i], rival), step, self.intercept);
                    count += 1;
                }
            }
            mistakes.push(count);
        }
    }
}

/// A fitted [`Perceptron`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct PerceptronModel<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    intercept: bool,
    mistakes: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Unchecked<L> {
    classes: Classes<L>,
    coefficients: Matrix,
    intercepts: Vec<f64>,
    intercept: bool,
    mistakes: Vec<usize>,
}

impl<L: Label> TryFrom<Unchecked<L>> for PerceptronModel<L> {
    type Error = Error;

    fn try_from(model: Unchecked<L>) -> Result<Self, Error> {
        let Unchecked { classes, coefficients, intercepts, intercept, mistakes } = model;
        let outputs = classes.outputs();
        if coefficients.is_sparse()
            || coefficients.nrows() != outputs
            || intercepts.len() != outputs
        {
            return Err(Error::Damaged("the coefficients do not match the classes"));
        }
        if !intercepts.iter().all(|&b| if intercept { b.is_finite() } else { b == 0.0 }) {
            return Err(Error::Damaged("an intercept is not finite, or not 0 in a model without"));
        }
        Ok(Self { classes, coefficients, intercepts, intercept, mistakes })
    }
}

impl<L: Label> PerceptronModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The coefficients, dense: one row for two classes, and otherwise one per class.
    pub fn coefficients(&self) -> &Matrix {
        &self.coefficients
    }

    /// The intercept of each row of [`coefficients`](Self::coefficients).
    pub fn intercepts(&self) -> &[f64] {
        &self.intercepts
    }

    /// The number of mistakes, which is that of updates, in each epoch.
    pub fn mistakes(&self) -> &[usize] {
        &self.mistakes
    }

    /// The scores: for two classes one column, positive for the later; otherwise one per class.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        x.expect_features(self.coefficients.ncols())?;
        let (x, functions) = (x.by_rows(), self.coefficients.rows().zip(&self.intercepts));
        let scores =
            x.rows().flat_map(|x| functions.clone().map(move |(w, b)| x.dot(w.values()) + b));
        Matrix::dense(x.nrows(), self.intercepts.len(), scores.collect())
            .map_err(|_| Error::Overflow)
    }

    /// The class that scores highest. A score of exactly 0 gives the earlier of two.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.classes.highest(&self.decision(x)?))
    }

    /// The weighted number of mistakes as the primal value. Stationarity is the largest entry of the
    /// sum of their updates, which is a subgradient of the perceptron's criterion.
    pub fn certify<'t>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'t, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 't,
    {
        x.expect_features(self.coefficients.ncols())?;
        let y = y.into();
        let targets = Targets { values: &self.classes.encode(y, x.nrows())?, weights: y.weights };
        self.functions().certify(&x.by_rows(), targets, self.intercept)
    }

    fn functions(&self) -> Functions {
        let w = self.coefficients.rows().map(|w| w.values().to_vec()).collect();
        Functions { w, b: self.intercepts.clone() }
    }
}
