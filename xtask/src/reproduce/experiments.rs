//! The 19 experiments of the thesis's chapter 7, five of them under both losses.

use anyhow::{Context, Result};
use dualfit::datasets::metrics;
use dualfit::kernels::PolynomialFeatures;
use dualfit::regress::{Ols, Ridge};
use dualfit::svm::{Kernel, LinearSvc, Loss, Svc};
use dualfit::{Control, Fit, Matrix};
use serde::Deserialize;

use super::Section;
use super::prepared::{Prepared, Rows, prepare};
use crate::fixtures::thesis::Set;

/// Well below the tolerance, so that no row is classified by the solver's slack.
const GAP: f64 = 1e-9;
/// The reference's scores have six decimals, and its optimal values nine digits.
const TOLERANCE: f64 = 1e-6;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    Ols,
    Ridge,
    SquaredHinge,
    Hinge,
    Rbf,
}

/// A row of `expected.csv`.
#[derive(Deserialize)]
pub struct Experiment {
    pub figure: String,
    pub data: Set,
    pub model: Model,
    degree: Option<u32>,
    psi: Option<f64>,
    c: Option<f64>,
    gamma: Option<f64>,
    published_train: f64,
    published_validation: f64,
    exact_train: f64,
    exact_validation: f64,
    optimal_value: f64,
}

/// f(x), for rows of mapped features.
type Function = Box<dyn Fn(&Matrix) -> Result<Vec<f64>>>;

/// An experiment that has been run.
pub struct Outcome {
    pub experiment: Experiment,
    pub data: Prepared,
    fit: Fit<Function>,
}

/// Runs the experiments that `wanted` picks.
pub fn outcomes(wanted: impl Fn(&Experiment) -> bool) -> Result<Vec<Outcome>> {
    let expected = std::fs::read(crate::root().join("fixtures/experiments/expected.csv"))?;
    let all: Result<Vec<_>, _> = csv::Reader::from_reader(&expected[..]).deserialize().collect();
    all?.into_iter().filter(wanted).map(Experiment::run).collect()
}

impl Experiment {
    fn features(&self, x: &Matrix) -> Result<Matrix> {
        Ok(PolynomialFeatures::new(self.degree.unwrap_or(1)).transform(x.view())?)
    }

    fn run(self) -> Result<Outcome> {
        let (data, control) = (prepare(self.data)?, Control::default().gap(GAP));
        let (x, y, classes) = (self.features(&data.train.x)?, &data.train.y, data.train.classes());
        let cost = || self.c.context("an SVM needs c");
        let fit = match self.model {
            Model::Ols | Model::Ridge => match self.psi {
                Some(psi) => Ridge::new(psi).fit_with(x.view(), y, &control)?,
                None => Ols::new().fit_with(x.view(), y, &control)?,
            }
            .map(|model| -> Function { Box::new(move |x| Ok(model.predict(x.view())?)) }),
            Model::Hinge | Model::SquaredHinge => {
                let loss =
                    if self.model == Model::Hinge { Loss::Hinge } else { Loss::SquaredHinge };
                let svc = LinearSvc::new().loss(loss).c(cost()?);
                svc.fit_with(x.view(), &classes, &control)?.map(|model| -> Function {
                    Box::new(move |x| Ok(model.decision(x.view())?.into_values()))
                })
            }
            Model::Rbf => {
                let svc = Svc::new(Kernel::rbf(self.gamma.context("RBF needs gamma")?)).c(cost()?);
                svc.fit_with(x.view(), &classes, &control)?.map(|model| -> Function {
                    Box::new(move |x| Ok(model.decision(x.view())?.into_values()))
                })
            }
        };
        Ok(Outcome { experiment: self, data, fit })
    }

    /// The model and its settings, in the thesis's symbols.
    pub fn describe(&self) -> String {
        let name = match self.model {
            Model::Ols => "MLE",
            Model::Ridge => "MAP",
            Model::SquaredHinge => "squared hinge",
            Model::Hinge => "hinge",
            Model::Rbf => "RBF",
        };
        let degree = self.degree.filter(|&degree| degree > 1).map(f64::from);
        let settings = [("degree ", degree), ("Ψ=", self.psi), ("Γ=", self.c), ("γ=", self.gamma)];
        let given =
            settings.iter().filter_map(|(key, value)| Some(format!(", {key}{}", (*value)?)));
        format!("{name}{}", given.collect::<String>())
    }
}

impl Outcome {
    /// The fitted function at standardised rows.
    pub fn f(&self, x: &Matrix) -> Result<Vec<f64>> {
        (self.fit.model)(&self.experiment.features(x)?)
    }

    /// The mean squared error, or the accuracy.
    pub fn score(&self, rows: &Rows) -> Result<f64> {
        let f = self.f(&rows.x)?;
        if self.experiment.data.classes().is_none() {
            return Ok(metrics::mse(&rows.y, &f)?);
        }
        let predicted: Vec<usize> = f.iter().map(|&f| usize::from(f >= 0.0)).collect();
        Ok(metrics::accuracy(&rows.classes(), &predicted)?)
    }

    /// The primal and the dual value.
    fn values(&self) -> [f64; 2] {
        [self.fit.certificate.primal, self.fit.certificate.dual.unwrap_or(f64::NAN)]
    }

    fn is_optimal(&self) -> bool {
        let near = |value: f64| (value / self.experiment.optimal_value - 1.0).abs() <= TOLERANCE;
        self.values().into_iter().all(near) && self.fit.certificate.reaches(TOLERANCE)
    }
}

pub fn table() -> Result<Section> {
    let mut section = Section::new(
        "Thesis, chapter 7: the experiments",
        "Scores are the mean squared error for R1 and R2 and the accuracy otherwise, on the \
         training and then the validation rows.",
    );
    let header = ["Figure", "Data", "Model", "Published", "Ours", "Primal", "Dual", "Gap", ""];
    section.table.push(header.map(String::from).into());
    let (mut matched, mut optimal, mut exact, mut differing) = (0, 0, 0, Vec::new());
    let outcomes = outcomes(|_| true)?;
    for outcome in &outcomes {
        let Outcome { experiment: e, data, fit } = outcome;
        let ours = [outcome.score(&data.train)?, outcome.score(&data.validation)?];
        let published = [e.published_train, e.published_validation];
        let reference = [e.exact_train, e.exact_validation];
        let agreeing =
            (0..2).filter(|&k| (100.0 * ours[k]).round() / 100.0 == published[k]).count();
        let is_exact =
            (0..2).all(|k| (ours[k] - reference[k]).abs() <= TOLERANCE * ours[k].max(1.0));
        let mut remark = "";
        match (e.model, agreeing) {
            (Model::Hinge, 2) => {}
            (Model::Hinge, _) => {
                differing.push(e.figure.as_str());
                remark = "not the published loss";
            }
            (_, 2) => matched += 2,
            _ => (matched, remark) = (matched + agreeing, "MISMATCH"),
        }
        optimal += usize::from(outcome.is_optimal());
        exact += usize::from(is_exact);
        let [primal, dual] = outcome.values();
        section.table.push(vec![
            e.figure.clone(),
            e.data.name(),
            e.describe(),
            format!("{:.2} {:.2}", published[0], published[1]),
            format!("{:.4} {:.4}", ours[0], ours[1]),
            format!("{primal:.7}"),
            format!("{dual:.7}"),
            format!("{:.0e}", fit.certificate.relative_gap().unwrap_or(f64::NAN)),
            if is_exact && outcome.is_optimal() { remark } else { "MISMATCH" }.into(),
        ]);
    }
    let fits = outcomes.len();
    section.claim(matched == 38, format!("{matched} of 38 published values match to two decimals"));
    section.claim(
        optimal == fits,
        format!("in {optimal} of {fits} fits, primal and dual match the optimal value to 1e-6"),
    );
    section.claim(exact == fits, format!("in {exact} of {fits} fits, both scores match to 1e-6"));
    section.claim(
        differing == ["7.18", "7.19", "7.20"],
        format!(
            "both losses are shown, as the thesis derives the hinge but Figures {} match only its \
             square",
            differing.join(", ")
        ),
    );
    Ok(section)
}

#[cfg(test)]
mod tests {
    #[test]
    fn snapshot_of_primal_and_dual_values() {
        let mut lines = Vec::new();
        for outcome in super::outcomes(|_| true).unwrap() {
            let (e, [primal, dual]) = (&outcome.experiment, outcome.values());
            assert!(outcome.is_optimal(), "Figure {}: {primal} and {dual}", e.figure);
            assert!((primal - dual).abs() <= super::GAP * primal, "Figure {}", e.figure);
            let name = format!("{} {}", e.figure, e.describe());
            lines.push(format!("{name:<40} primal {primal:.5e}  dual {dual:.5e}"));
        }
        insta::assert_snapshot!(lines.join("\n"));
    }
}
