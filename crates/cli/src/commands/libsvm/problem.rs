//! Training by LIBSVM's conventions: its order of classes, its tolerance and its log.

use std::f64::consts::SQRT_2;
use std::fmt::Write;

use anyhow::{Result, bail, ensure};
use dualfit::datasets::{Folds, Labels};
use dualfit::svm::libsvm::{Columns, Kind, Model};
use dualfit::svm::{
    Anatomy, Error, Expansion, Kernel, NuSvc, NuSvr, OneClass, Role, Svc, SvcModel, Svr, SvrModel,
};
use dualfit::{Control, Fit, Matrix, Status, Targets};

use crate::{output, watch};

pub struct Parameters {
    pub kind: Kind,
    pub kernel: Kernel,
    pub c: f64,
    pub nu: f64,
    pub epsilon: f64,
    /// Labels, and what multiplies their C.
    pub weights: Vec<(f64, f64)>,
    /// The largest KKT violation.
    pub tolerance: f64,
    pub control: Control,
}

pub struct TrainingSet {
    pub x: Matrix,
    pub y: Vec<f64>,
    pub first_index: u32,
    /// Under a precomputed kernel, the serial number of each row.
    pub serials: Option<Vec<u32>>,
}

pub struct Trained {
    pub model: Model,
    pub status: Status,
    /// The lines that `svm-train` prints.
    pub log: String,
}

/// A fit, and how each of its machines stands to the rows.
type Solved<M> = (Fit<M>, Vec<Anatomy>);

/// Fits or resumes with settings of any of the SVM types.
macro_rules! attempt {
    ($svm:expr, $x:expr, $y:expr) => {
        &|start, control| match start {
            Some(start) => $svm.resume(start, $x, $y, control),
            None => $svm.fit_with($x, $y, control),
        }
    };
}

impl TrainingSet {
    fn columns(&self) -> Columns<'_> {
        self.serials.as_deref().map_or(Columns::From(self.first_index), Columns::Serials)
    }

    pub fn train(&self, settings: &Parameters, probability: bool) -> Result<Trained> {
        match settings.kind {
            Kind::CSvc | Kind::NuSvc => self.classifier(settings, probability),
            Kind::EpsilonSvr | Kind::NuSvr => self.regressor(settings, probability),
            Kind::OneClass => {
                let (x, svm) =
                    (self.x.view(), OneClass::new(settings.kernel.clone()).nu(settings.nu));
                let solved =
                    settings.solve(attempt!(svm, x, None), |m| Ok(vec![m.anatomy(x, None)?]))?;
                if !solved.0.status.is_interrupted() {
                    output::notes(&dualfit::Model::OneClass(solved.0.model.clone()).degeneracy(x));
                }
                let mut model = Model::from_one_class(&solved.0.model, self.columns())?;
                if probability {
                    model = self.with_density(model)?;
                    if !model.has_probabilities() {
                        output::warn(
                            "too few rows lie inside or outside to estimate probabilities",
                        );
                    }
                }
                self.finish(settings, model, solved.0.model.expansion(), &solved)
            }
        }
    }

    /// A model finds its kernel values by serial number, so the columns go back to those.
    fn with_density(&self, model: Model) -> Result<Model> {
        let Some(serials) = &self.serials else {
            return Ok(model.with_density(self.x.view(), self.first_index)?);
        };
        let width = serials.iter().max().map_or(0, |&last| last as usize);
        let mut values = vec![0.0; self.x.nrows() * width];
        self.x.view().for_each(|i, j, k| values[i * width + serials[j] as usize - 1] = k);
        Ok(model.with_density(Matrix::dense(self.x.nrows(), width, values)?.view(), 1)?)
    }

    fn classifier(&self, settings: &Parameters, probability: bool) -> Result<Trained> {
        let (labels, classes) = classes(&self.y)?;
        if let [label] = labels[..] {
            return constant(label);
        }
        let weights: Vec<f64> = self.y.iter().map(|&y| settings.weight(y)).collect();
        let (x, y) = (self.x.view(), Targets { values: &classes, weights: Some(&weights) });
        let anatomy = |model: &SvcModel<usize>| model.anatomy(x, y);
        let solved = if settings.kind == Kind::CSvc {
            let svm = Svc::new(settings.kernel.clone()).c(settings.c).probability(probability);
            settings.solve(attempt!(svm, x, y), anatomy)?
        } else {
            let svm = NuSvc::new(settings.kernel.clone()).nu(settings.nu).probability(probability);
            settings.solve(attempt!(svm, x, y), anatomy)?
        };
        let model = Model::from_classifier(&solved.0.model, |&k| labels[k], self.columns())?;
        self.finish(settings, model, solved.0.model.expansion(), &solved)
    }

    fn regressor(&self, settings: &Parameters, probability: bool) -> Result<Trained> {
        /// As many as LIBSVM takes for the errors' distribution.
        const FOLDS: usize = 5;
        let (x, y, kernel) = (self.x.view(), &self.y, settings.kernel.clone());
        let anatomy = |model: &SvrModel| Ok(vec![model.anatomy(x, y)?]);
        let mut solved = if settings.kind == Kind::EpsilonSvr {
            let svm = Svr::new(kernel).c(settings.c).epsilon(settings.epsilon);
            settings.solve(attempt!(svm, x, y), anatomy)?
        } else {
            let svm = NuSvr::new(kernel).c(settings.c).nu(settings.nu);
            settings.solve(attempt!(svm, x, y), anatomy)?
        };
        let mut error_scale = None;
        if probability {
            let status = match self.cross_validate(settings, FOLDS.min(y.len())) {
                Ok((predicted, status)) => {
                    error_scale = Some(laplace_scale(y, &predicted));
                    status
                }
                Err(_) if watch::cancelled() => Status::Cancelled,
                Err(error) => return Err(error),
            };
            solved.0.status = solved.0.status.max(status);
        }
        let model = Model::from_regressor(&solved.0.model, error_scale, self.columns())?;
        self.finish(settings, model, solved.0.model.expansion(), &solved)
    }

    /// Writes the log. Its `obj` is the dual as LIBSVM minimises it, which is minus the primal.
    fn finish<M>(
        &self,
        settings: &Parameters,
        model: Model,
        expansion: &Expansion,
        (fit, anatomies): &Solved<M>,
    ) -> Result<Trained> {
        let mut log = format!("optimization finished, #iter = {}\n", fit.iterations);
        for ((machine, anatomy), rho) in expansion.machines().iter().zip(anatomies).zip(model.rho())
        {
            let terms = machine.terms.iter().zip(&machine.multipliers);
            let aligned: f64 = terms.map(|(&t, beta)| beta * self.y[expansion.support()[t]]).sum();
            let size: f64 = machine.multipliers.iter().map(|beta| beta.abs()).sum();
            let (half_norm, width) = (anatomy.norm.powi(2) / 2.0, machine.width.unwrap_or(1.0));
            let rows = anatomy.rows.iter().zip(&anatomy.slacks);
            let loss: f64 = rows.map(|(&row, slack)| settings.weight(self.y[row]) * slack).sum();
            let primal = half_norm + settings.c * loss;
            let nu = ("nu", size / (settings.c * anatomy.rows.len() as f64));
            let (equivalent, objective) = match settings.kind {
                Kind::CSvc => (settings.weights.is_empty().then_some(nu), -primal),
                Kind::NuSvc => (Some(("C", 1.0 / width)), half_norm / (width * width)),
                Kind::OneClass => (None, half_norm),
                Kind::EpsilonSvr => (Some(nu), -primal),
                Kind::NuSvr => (Some(("epsilon", width)), half_norm - aligned),
            };
            equivalent.iter().try_for_each(|(name, value)| writeln!(log, "{name} = {value:.6}"))?;
            let bounded = anatomy.roles.iter().filter(|&&role| role == Role::Bounded).count();
            writeln!(log, "obj = {objective:.6}, rho = {rho:.6}")?;
            writeln!(log, "nSV = {}, nBSV = {bounded}", machine.terms.len())?;
        }
        if settings.kind.is_classifier() {
            writeln!(log, "Total nSV = {}", expansion.support().len())?;
        }
        let gap = fit.certificate.relative_gap().map_or("none".into(), |gap| format!("{gap:.1e}"));
        writeln!(log, "status = {}, relative gap = {gap}", fit.status)?;
        Ok(Trained { model, status: fit.status, log })
    }

    /// Each row's prediction by a model that was trained without it, and the worst status.
    pub fn cross_validate(
        &self,
        settings: &Parameters,
        folds: usize,
    ) -> Result<(Vec<f64>, Status)> {
        let (rows, seed) = (self.y.len(), settings.control.seed);
        if folds > rows {
            output::warn(format!("{rows} rows are too few for {folds} folds; leaving one out"));
        }
        let folds = if settings.kind.is_classifier() {
            let labels = Labels::from_numbers_as(&self.y, &[])?;
            let folds = Folds::stratified(&labels.indices, folds.min(rows), seed)?;
            match folds.check_classes(&labels) {
                Ok(notes) => notes.iter().for_each(output::warn),
                Err(_) => output::warn("a fold trains on one class, and so always predicts it"),
            }
            folds
        } else {
            Folds::shuffled(rows, folds.min(rows), seed)?
        };
        let (mut predicted, mut worst) = (vec![0.0; rows], Status::Optimal);
        for fold in folds.iter() {
            let Trained { model, status, .. } = self.select(&fold.train).train(settings, false)?;
            ensure!(status != Status::Cancelled, "cancelled before the last fold");
            let values = model.predict(self.x.select_rows(&fold.test).view(), self.first_index)?;
            fold.test.iter().zip(values).for_each(|(&row, value)| predicted[row] = value);
            worst = worst.max(status);
        }
        Ok((predicted, worst))
    }

    /// The given rows. Those of a kernel are numbered by their columns in this problem.
    fn select(&self, rows: &[usize]) -> Self {
        let (mut x, mut serials) = (self.x.select_rows(rows), None);
        if self.serials.is_some() {
            x = x.view().transpose().by_rows().select_rows(rows);
            serials = Some(rows.iter().map(|&row| row as u32 + 1).collect());
        }
        let y = rows.iter().map(|&row| self.y[row]).collect();
        Self { x, y, first_index: self.first_index, serials }
    }
}

type Attempt<'a, M> = dyn Fn(Option<&M>, &Control) -> Result<Fit<M>, Error> + 'a;

impl Parameters {
    /// What multiplies C for the rows that have a label.
    fn weight(&self, label: f64) -> f64 {
        let given = self.weights.iter().filter(|w| w.0 == label && self.kind == Kind::CSvc);
        given.map(|&(_, weight)| weight).product()
    }

    /// Fits to the gap, and then to ever smaller gaps until the KKT conditions hold as well.
    fn solve<M>(
        &self,
        attempt: &Attempt<M>,
        anatomy: impl Fn(&M) -> Result<Vec<Anatomy>, Error>,
    ) -> Result<Solved<M>> {
        /// Each round asks for this share of the gap before, down to what rounding resolves.
        const SHARE: f64 = 1e-2;
        const LEAST_GAP: f64 = 1e-14;
        let mut control = self.control.clone();
        let mut fit = attempt(None, &control)?;
        loop {
            let anatomies = anatomy(&fit.model)?;
            // LIBSVM bounds the sum of two violations, one on either side of the intercept.
            let met = anatomies.iter().all(|machine| 2.0 * machine.violation <= self.tolerance);
            control.gap *= SHARE;
            if met || !fit.status.converged() || control.gap < LEAST_GAP {
                if met && fit.certificate.reaches(self.control.gap) {
                    fit.status = Status::Optimal;
                } else if !met {
                    fit.status = fit.status.max(Status::PrecisionLimit);
                }
                return Ok((fit, anatomies));
            }
            let finer = match attempt(Some(&fit.model), &control) {
                Err(_) if watch::cancelled() => {
                    return Ok((Fit { status: Status::Cancelled, ..fit }, anatomies));
                }
                finer => finer?,
            };
            fit = Fit { iterations: fit.iterations + finer.iterations, ..finer };
        }
    }
}

/// What LIBSVM makes of a single class: a model without machines, in which no kernel matters.
fn constant(label: i32) -> Result<Trained> {
    let model = format!(
        "svm_type c_svc\nkernel_type linear\nnr_class 1\ntotal_sv 0\nlabel {label}\nnr_sv 0\nSV\n"
    );
    Ok(Trained { model: model.parse()?, status: Status::Optimal, log: "Total nSV = 0\n".into() })
}

/// The labels in LIBSVM's order, and each row's position in it. That is the order in which they
/// first appear, but +1 comes before −1.
fn classes(y: &[f64]) -> Result<(Vec<i32>, Vec<usize>)> {
    if let Some(label) = y.iter().find(|&&label| f64::from(label as i32) != label) {
        bail!("a class label must be an integer, not {label}; for regression use -s 3 or -s 4");
    }
    let sorted = Labels::from_numbers_as(y, &[])?;
    let mut first_rows = vec![0; sorted.classes.len()];
    sorted.indices.iter().enumerate().rev().for_each(|(row, &class)| first_rows[class] = row);
    first_rows.sort_unstable();
    if sorted.classes == ["-1", "1"] && y[0] < 0.0 {
        first_rows.reverse();
    }
    let mut position = vec![0; first_rows.len()];
    first_rows.iter().enumerate().for_each(|(k, &row)| position[sorted.indices[row]] = k);
    let labels = first_rows.iter().map(|&row| y[row] as i32).collect();
    Ok((labels, sorted.indices.iter().map(|&class| position[class]).collect()))
}

/// σ of a Laplace distribution for the errors: their mean size, without the outliers.
fn laplace_scale(truth: &[f64], predicted: &[f64]) -> f64 {
    /// In standard deviations, each of which is √2 σ.
    const OUTLIER: f64 = 5.0;
    let mean_below = |limit: f64| {
        let errors = truth.iter().zip(predicted).map(|(y, f)| (y - f).abs());
        let errors: Vec<f64> = errors.filter(|&error| error <= limit).collect();
        errors.iter().sum::<f64>() / errors.len() as f64
    };
    mean_below(OUTLIER * SQRT_2 * mean_below(f64::INFINITY))
}
