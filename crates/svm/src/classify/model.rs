use dualfit_matrix::{Classes, Label, Matrix, MatrixView, Targets, vector};
use dualfit_opt_core::{Certificate, Control};
use serde::{Deserialize, Serialize};

use super::{Objective, Sigmoid, couple, pair_tasks};
use crate::anatomy::Anatomy;
use crate::hypergradient::{self, Hypergradient};
use crate::{Error, Expansion, Machine};

/// A fitted [`Svc`](crate::Svc), [`NuSvc`](crate::NuSvc) or [`HardMargin`](crate::HardMargin).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct SvcModel<L> {
    pub(super) classes: Classes<L>,
    pub(super) objective: Objective,
    pub(super) expansion: Expansion,
    pub(super) sigmoids: Option<Vec<Sigmoid>>,
}

#[derive(Deserialize)]
#[serde(bound = "L: Label + Deserialize<'de>")]
struct Unchecked<L> {
    classes: Classes<L>,
    objective: Objective,
    expansion: Expansion,
    sigmoids: Option<Vec<Sigmoid>>,
}

impl<L: Label> TryFrom<Unchecked<L>> for SvcModel<L> {
    type Error = Error;

    fn try_from(
        Unchecked { classes, objective, expansion, sigmoids }: Unchecked<L>,
    ) -> Result<Self, Error> {
        objective.reduction().check()?;
        let (pairs, machines) = (classes.len() * (classes.len() - 1) / 2, expansion.machines());
        if machines.len() != pairs || sigmoids.as_ref().is_some_and(|all| all.len() != pairs) {
            return Err(Error::Damaged("each pair of classes needs one machine"));
        }
        let nu = matches!(objective, Objective::Nu(_));
        if !machines.iter().all(|machine| machine.width.map(|rho| rho > 0.0) == nu.then_some(true))
        {
            return Err(Error::Damaged("a margin ρ is missing or out of place"));
        }
        Ok(Self { classes, objective, expansion, sigmoids })
    }
}

/// The pairs of class indices, in the order of a classifier's machines: (0, 1), (0, 2), …, (1, 2), …
pub fn class_pairs(classes: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (0..classes).flat_map(move |first| (first + 1..classes).map(move |second| (first, second)))
}

/// Turns the pairs' values into decision values: the value itself for two classes, and otherwise
/// each class's votes, plus less than a third of a vote for how clearly it won them.
pub(crate) fn tally(values: &[f64], decision: &mut [f64]) {
    if let [only] = decision {
        *only = values[0];
        return;
    }
    let mut confidence = vec![0.0; decision.len()];
    for ((first, second), &value) in class_pairs(decision.len()).zip(values) {
        decision[if value >= 0.0 { second } else { first }] += 1.0;
        confidence[first] -= value;
        confidence[second] += value;
    }
    decision
        .iter_mut()
        .zip(confidence)
        .for_each(|(votes, c)| *votes += c / (3.0 * (c.abs() + 1.0)));
}

/// The class with the most votes in a row of decision values; the first of them, in a tie.
pub(crate) fn elect(decision: &[f64]) -> usize {
    match decision {
        [only] => usize::from(*only >= 0.0),
        _ => vector::argmax(&decision.iter().map(|votes| votes.round()).collect::<Vec<_>>()),
    }
}

impl<L: Label> SvcModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.classes
    }

    /// The kernel, the support vectors, and a machine for each of the [`class_pairs`].
    pub fn expansion(&self) -> &Expansion {
        &self.expansion
    }

    /// Each machine's calibration, if probabilities were asked for.
    pub fn sigmoids(&self) -> Option<&[Sigmoid]> {
        self.sigmoids.as_deref()
    }

    /// The most probable class of each row if the model has probabilities, and else its [`vote`](Self::vote).
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        if self.sigmoids.is_none() {
            return self.vote(x);
        }
        Ok(self.labels(&self.probabilities(x)?, vector::argmax))
    }

    /// The class that wins most of its pairs; the first of them, in a tie.
    pub fn vote(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.labels(&self.decision(x)?, elect))
    }

    /// For two classes one column, positive for the later class. Otherwise a column for each
    /// class: its votes, plus less than a third for how clearly it won them.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let width = self.classes.outputs();
        self.map_pairs(x, width, |values, decision| tally(values, decision))
    }

    /// The decision value of each of the [`class_pairs`], positive for its later class.
    pub fn pair_decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let pairs = self.expansion.machines().len();
        self.map_pairs(x, pairs, |values, out| out.copy_from_slice(values))
    }

    /// The probability of each class, in a column each.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let sigmoids = self.sigmoids.as_ref().ok_or(Error::NoProbabilities)?;
        self.map_pairs(x, self.classes.len(), |values, probabilities| {
            values
                .iter_mut()
                .zip(sigmoids)
                .for_each(|(value, sigmoid)| *value = sigmoid.at(*value));
            couple(values, probabilities);
        })
    }

    /// Recomputes the certificate from the model and its training data alone.
    pub fn certify<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 'a,
    {
        let tasks = pair_tasks(&self.classes, y.into(), x.nrows())?;
        self.expansion.certify(self.objective.reduction(), x, &tasks, None)
    }

    /// The same, but a model on [centres](crate::Svc::centres) is held against the optimum over all
    /// functions. That takes one product with each machine's whole kernel matrix, which the control can stop. A long one
    /// is not repeated in twice the precision if it reaches the control's gap.
    pub fn certify_unrestricted<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
        control: &Control,
    ) -> Result<Certificate, Error>
    where
        L: 'a,
    {
        let tasks = pair_tasks(&self.classes, y.into(), x.nrows())?;
        self.expansion.certify(self.objective.reduction(), x, &tasks, Some(control))
    }

    /// Each machine's margin, and the slack and role of each of its training rows.
    pub fn anatomy<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
    ) -> Result<Vec<Anatomy>, Error>
    where
        L: 'a,
    {
        let tasks = pair_tasks(&self.classes, y.into(), x.nrows())?;
        Anatomy::of(&self.expansion, self.objective.reduction(), x, &tasks)
    }

    /// The validation loss of an RBF [`Svc`](crate::Svc), and its derivatives in ln C and ln γ.
    ///
    /// The loss is the mean of ln(1 + exp(−2yf)) over each validation row and each machine that
    /// knows its class: a smooth stand-in for the error rate.
    pub fn hypergradient<'a>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'a, L>>,
        x_valid: MatrixView<'_>,
        y_valid: impl Into<Targets<'a, L>>,
    ) -> Result<Hypergradient, Error>
    where
        L: 'a,
    {
        let Objective::SoftMargin(hinge) = self.objective else {
            return Err(Error::NoHypergradient);
        };
        let training = pair_tasks(&self.classes, y.into(), x.nrows())?;
        let validation = pair_tasks(&self.classes, y_valid.into(), x_valid.nrows())?;
        let costs = (hinge.c, hinge.intercept);
        hypergradient::of(
            &self.expansion,
            costs,
            &training,
            x_valid,
            &validation,
            hypergradient::logistic,
        )
    }

    fn map_pairs(
        &self,
        x: MatrixView<'_>,
        width: usize,
        finish: impl Fn(&mut [f64], &mut [f64]) + Sync,
    ) -> Result<Matrix, Error> {
        let unit = |machine: &Machine| machine.width.unwrap_or(1.0);
        let units: Vec<_> = self.expansion.machines().iter().map(unit).collect();
        self.expansion.map_values(x, width, |values, out| {
            values.iter_mut().zip(&units).for_each(|(value, rho)| *value /= rho);
            finish(values, out);
        })
    }

    fn labels(&self, scores: &Matrix, choose: fn(&[f64]) -> usize) -> Vec<L> {
        scores.rows().map(|row| self.classes[choose(row.values())].clone()).collect()
    }
}
