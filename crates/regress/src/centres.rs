//! Functions that are sums over a few training rows, for kernel ridge and kernel logistic regression.

use dualfit_compact::{Factor, Loss, Problem, Solution};
use dualfit_kernels::{Kernel, Points, Vectors};
use dualfit_linear::Tradeoff;
use dualfit_matrix::{Monitor, RowMatrix, vector};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{Certificate, Control, Error, Fit, Matrix, MatrixView, Targets};

/// Functions f(x) = Σ aⱼ k(cⱼ, x) + b that share their centres c, which are training rows.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts")]
pub struct Centres(Parts);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Parts {
    kernel: Kernel,
    support: Vec<usize>,
    vectors: Vectors,
    /// Those of one function after another.
    weights: Vec<f64>,
    intercepts: Vec<f64>,
    has_intercept: bool,
}

impl TryFrom<Parts> for Centres {
    type Error = Error;

    fn try_from(parts: Parts) -> Result<Self, Error> {
        let Parts { kernel, support, vectors, weights, intercepts, has_intercept } = &parts;
        kernel.check_centres()?;
        if support.len() != vectors.nrows() || weights.len() != support.len() * intercepts.len() {
            return Err(Error::Damaged("the weights do not match the centres"));
        } else if intercepts.is_empty() || (!has_intercept && vector::norm_max(intercepts) > 0.0) {
            return Err(Error::Damaged("an intercept is not one that the settings allow"));
        }
        let is_finite = weights.iter().chain(intercepts).all(|x| x.is_finite());
        if is_finite { Ok(Self(parts)) } else { Err(Error::Overflow) }
    }
}

/// A loss, with a target and a weight for each row.
pub(crate) struct Task {
    pub loss: Loss,
    pub y: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

impl Task {
    pub fn problem<'a>(
        &self,
        factor: &'a Factor<'a>,
        at: Tradeoff,
        intercept: bool,
    ) -> Result<Problem<'a>, Error> {
        Ok(Problem::new(
            factor,
            self.loss,
            &Vec::from_iter(0..self.y.len()),
            self.targets(),
            at,
            intercept,
        )?)
    }

    fn targets(&self) -> Targets<'_> {
        Targets { values: &self.y, weights: self.weights.as_deref() }
    }
}

/// The weights of a fold that trains on some `rows`, which may repeat.
pub(crate) fn fold_weights<T>(y: Targets<'_, T>, rows: &[usize]) -> Result<Vec<f64>, Error> {
    y.check(y.values.len())?;
    let mut weights = vec![0.0; y.values.len()];
    for &i in rows {
        let weight = weights.get_mut(i).ok_or(Error::Fold { row: i, rows: y.values.len() })?;
        *weight += y.weight(i);
    }
    Ok(weights)
}

/// What the fits on one set of centres have in common.
pub(crate) struct Family<'a> {
    pub kernel: &'a Kernel,
    pub most: usize,
    /// No more centres are taken once they leave only this share of the kernel's diagonal.
    pub enough: f64,
    pub intercept: bool,
}

impl Family<'_> {
    /// Calls `work` on a factor whose centres are rows that count in one of the `tasks`.
    pub fn with_factor<T>(
        &self,
        x: MatrixView<'_>,
        tasks: &[Targets<'_>],
        control: &Control,
        work: impl FnOnce(&Factor<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        self.kernel.check_centres()?;
        tasks.iter().try_for_each(|y| y.check_finite(x.nrows()))?;
        let rows =
            (0..x.nrows()).filter(|&i| tasks.iter().any(|y| y.weight(i) > 0.0)).collect_vec();
        work(&Factor::choose_until(
            &Points::new(self.kernel, x, control.memory)?,
            &rows,
            self.most,
            self.enough,
            control,
        )?)
    }

    /// For each task, a fit at each tradeoff. Each begins at the one before, and the first at `start`.
    pub fn fit(
        &self,
        start: Option<&Centres>,
        x: MatrixView<'_>,
        tasks: &[Task],
        tradeoffs: &[Tradeoff],
        control: &Control,
    ) -> Result<Vec<Vec<Fit<Centres>>>, Error> {
        let (control, x) = (control.start()?, x.by_rows());
        self.with_factor(
            x.view(),
            &tasks.iter().map(Task::targets).collect_vec(),
            &control,
            |factor| {
                let is_within = |start: &&Centres| start.0.support.iter().all(|&i| i < x.nrows());
                let first = start.filter(is_within).map(|start| start.on(factor));
                let path = |task: &Task| {
                    let mut last = first.clone();
                    let step = |&at: &Tradeoff| {
                        let fit = task
                            .problem(factor, at, self.intercept)?
                            .solve(last.as_ref(), &control)?;
                        let own = last.insert(fit.model.clone()).clone();
                        let model =
                            Centres::new(self.kernel, &x, factor.centres(), own, self.intercept)?;
                        Ok(fit.map(|_| model))
                    };
                    tradeoffs.iter().map(step).collect()
                };
                tasks.iter().map(path).collect()
            },
        )
    }
}

impl Centres {
    pub(crate) fn new(
        kernel: &Kernel,
        x: &RowMatrix<'_>,
        support: &[usize],
        Solution { weights, intercepts, .. }: Solution,
        has_intercept: bool,
    ) -> Result<Self, Error> {
        let (kernel, support, vectors) =
            (kernel.clone(), support.to_vec(), x.select_rows(support).into());
        Parts { kernel, support, vectors, weights, intercepts, has_intercept }.try_into()
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.0.kernel
    }

    /// The training row of each centre.
    pub fn support(&self) -> &[usize] {
        &self.0.support
    }

    /// The centres, one in each row.
    pub fn vectors(&self) -> &Matrix {
        &self.0.vectors
    }

    /// The weights a of one function after another.
    pub fn weights(&self) -> &[f64] {
        &self.0.weights
    }

    /// Each function's b.
    pub fn intercepts(&self) -> &[f64] {
        &self.0.intercepts
    }

    /// f(x), with a row for each row of `x` and a column for each function.
    pub fn values(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let Parts { kernel, vectors, weights, intercepts, .. } = &self.0;
        x.expect_features(vectors.ncols())?;
        Ok(vectors.with_points(kernel, |points| points.expand(weights, intercepts, x))??)
    }

    /// The certificate for a task, which with a control is that of the `unrestricted` problem.
    pub(crate) fn certify(
        &self,
        x: MatrixView<'_>,
        task: &Task,
        at: Tradeoff,
        unrestricted: Option<&Control>,
    ) -> Result<Certificate, Error> {
        Targets::from(&task.y).check(x.nrows())?;
        self.with_factor(x, |factor| {
            let problem = task.problem(factor, at, self.0.has_intercept)?;
            Ok(problem.certify(&self.on(factor), unrestricted)?)
        })
    }

    /// Refuses rows among which the centres are not in their places.
    pub(crate) fn check_rows(&self, x: &RowMatrix<'_>) -> Result<(), Error> {
        let Parts { support, vectors, .. } = &self.0;
        let is_within = support.iter().all(|&i| i < x.nrows());
        let are_there = is_within && x.select_rows(support).to_sparse() == vectors.to_sparse();
        if are_there { Ok(()) } else { Err(Error::OtherData) }
    }

    /// Calls `work` on the factor of these centres, among the training rows `x`.
    pub(crate) fn with_factor<T>(
        &self,
        x: MatrixView<'_>,
        work: impl FnOnce(&Factor<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let x = x.by_rows();
        self.check_rows(&x)?;
        let points = Points::new(&self.0.kernel, x.view(), Control::default().memory)?;
        work(&Factor::on(&points, self.0.support.clone(), &Monitor::default())?)
    }

    /// The nearest functions on a factor's centres.
    fn on(&self, factor: &Factor<'_>) -> Solution {
        let Parts { support, weights, intercepts, .. } = &self.0;
        let own =
            |c: usize| factor.project(support, &weights[c * support.len()..][..support.len()]);
        Solution {
            weights: (0..intercepts.len()).flat_map(own).collect(),
            intercepts: intercepts.clone(),
            margin: Vec::new(),
        }
    }
}
