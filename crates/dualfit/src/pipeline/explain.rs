//! What a solver says of row and feature numbers, put in the user's own lines, columns and classes.

use dualfit_opt_core::{Control, Status};

use super::Fitting;
use crate::text::some_of;
use crate::{Error, Model, Note, PenaltyKind, Plane, Preprocessing};

impl Fitting<'_> {
    /// Changes the problem so as to overcome an error which is no fault of the data, and says how.
    pub fn mend(&mut self, error: &Error, control: &Control) -> Result<Option<Note>, Error> {
        let encoder =
            self.preprocessing.encoder.as_ref().filter(|_| !self.preprocessing.is_mapped());
        let Some(encoder) = encoder else { return Ok(None) };
        match error {
            // In most tables some class lacks some category, and then its covariance is singular.
            Error::Bayes(error) if self.settings.shrinkage.is_none() => {
                /// Small enough to leave the variances of measurements much as they are.
                const SHRINKAGE: f64 = 0.1;
                let Some(j) = error.column().filter(|&j| encoder.is_indicator(j)) else {
                    return Ok(None);
                };
                let class = error.class().zip(self.response.labels());
                let within = class
                    .map_or("the classes".into(), |(k, y)| format!("class {:?}", y.classes[k]));
                self.settings.shrinkage = Some(SHRINKAGE);
                Ok(Some(Note::fact(format!(
                    "took --shrinkage {SHRINKAGE}, since {:?} has no variance of its own in {within}",
                    self.feature_names()[j]
                ))))
            }
            // The few rows that lack a value are often all of one class.
            Error::Regress(dualfit_regress::Error::Separated(separation)) => {
                let mut encoder = encoder.clone();
                let Some(&j) = separation.columns.iter().find(|&&j| encoder.drop_missing(j)) else {
                    return Ok(None);
                };
                let what = match self.response.labels() {
                    Some(_) => "separates the classes",
                    None => "sets targets of zero apart",
                };
                let note = Note::warning(format!(
                    "left out {:?}, which {what} and so has no finite coefficient",
                    self.feature_names()[j]
                ));
                let (dataset, monitor) = (self.dataset, control.monitor());
                (self.preprocessing, self.prepared) = Preprocessing::fit_after(
                    Some(encoder),
                    dataset,
                    None,
                    &self.settings,
                    &monitor,
                )?;
                Ok(Some(note))
            }
            _ => Ok(None),
        }
    }

    /// A warning of the targets that look mistyped.
    pub fn mistyped(&self) -> Option<Note> {
        let rows = Some(self.response.slips()).filter(|rows| !rows.is_empty())?;
        let rows = self.name_rows(&rows);
        Some(Note::warning(format!("a target far beyond all others is in {rows}; is it mistyped?")))
    }

    pub fn explain(&self, error: Error) -> Error {
        match error {
            Error::Svm(dualfit_svm::Error::Inseparable { rows }) => {
                let message = format!(
                    "the classes are not separable: the convex hulls of {} meet; use svc, whose \
                     margin is soft, or another kernel",
                    self.name_rows(&rows)
                );
                Error::NoOptimum { status: Status::Infeasible, message, rows, features: Vec::new() }
            }
            Error::Svm(error @ dualfit_svm::Error::NuTooLarge { .. }) => {
                no_optimum(Status::Infeasible, &error)
            }
            Error::Regress(dualfit_regress::Error::Separated(separation)) => {
                let names = self.feature_names();
                let message = separation.describe(|j| format!("{:?}", names[j]));
                let features = separation.columns.iter().map(|&j| names[j].clone()).collect();
                Error::NoOptimum { status: Status::Unbounded, message, rows: Vec::new(), features }
            }
            Error::Regress(dualfit_regress::Error::NoExactFit { row, miss }) => {
                let message = format!(
                    "the problem is infeasible: no combination of the features meets every target \
                     (least squares misses {} by {miss:.3e}); use lasso for noisy targets",
                    self.name_rows(&[row])
                );
                Error::NoOptimum {
                    status: Status::Infeasible,
                    message,
                    rows: vec![row],
                    features: Vec::new(),
                }
            }
            Error::Regress(dualfit_regress::Error::Domain { row, value, what, expected }) => {
                let place = self.dataset.place(row, None);
                Error::Described(format!("{place}: the {what} must be {expected}, not {value}"))
            }
            Error::Regress(error @ dualfit_regress::Error::IndefiniteKernel) => {
                no_optimum(Status::NotConvex, &error)
            }
            Error::Bayes(error) if error.column().is_some() => {
                let classes = self.response.labels().map_or(&[][..], |labels| &labels.classes);
                Error::Described(error.describe(&self.feature_names(), classes))
            }
            other => other,
        }
    }

    fn name_rows(&self, rows: &[usize]) -> String {
        match self.dataset.table() {
            Some(table) => {
                format!("the data on line(s) {}", some_of(rows.iter().map(|&row| table.line(row))))
            }
            None => format!("row(s) {} (counting from 1)", some_of(rows.iter().map(|row| row + 1))),
        }
    }

    /// Warnings about a model that is what was asked for, but hardly what was wanted.
    pub fn doubts(&self, model: &Model, status: Status) -> Vec<Note> {
        let mut doubts = Vec::new();
        if status == Status::Stationary && self.settings.uses("kernel") {
            doubts.push("the kernel is not known to be positive semidefinite on these rows, so the problem \
                 may not be convex, and no gap certifies this fit".into());
        }
        if let Some(labels) = self.response.labels() {
            /// Beside a class of this many rows, one of a single row is likely to be a slip.
            const LARGE: usize = 50;
            let counts = labels.counts();
            let (single, all) = (counts.iter().filter(|&&rows| rows == 1).count(), counts.len());
            if all > 2 && 2 * single > all {
                doubts.push(format!(
                    "{single} of the {all} classes have one row; is the target right?"
                ));
            } else if single > 0 && counts.iter().any(|&rows| rows >= LARGE) {
                let lone = labels.classes.iter().zip(&counts).filter(|&(_, &rows)| rows == 1);
                let names = some_of(lone.map(|(class, _)| format!("{class:?}")));
                doubts.push(format!("the class(es) {names} have one row; is that a slip?"));
            }
        }
        if let Model::Linear(linear) = model {
            let w = linear.coefficients();
            if let Some(rank) = linear.rank().filter(|&rank| rank < w.len()) {
                doubts.push(format!(
                    "the {} features have rank {rank}, so many coefficients fit equally well; \
                     these have the least norm",
                    w.len()
                ));
            }
        }
        let sparse = self.settings.uses("alpha") && self.settings.penalty_kind() != PenaltyKind::L2;
        let is_zero = |plane: &Plane| plane.coefficients.iter().all(|&w| w == 0.0);
        if sparse && status.converged() && model.planes().iter().all(is_zero) {
            doubts.push(
                "every coefficient is zero; lower --alpha, or let `dualfit tune` choose".into(),
            );
        }
        let finished = (!status.is_interrupted()).then_some(model);
        let flat = finished.and_then(|model| model.degeneracy(self.prepared.x.view()));
        doubts.into_iter().map(Note::warning).chain(flat).collect()
    }
}

fn no_optimum(status: Status, cause: &dyn std::error::Error) -> Error {
    Error::NoOptimum { status, message: cause.to_string(), rows: Vec::new(), features: Vec::new() }
}
