//! Searches through the pipeline.

mod choice;
mod gradient;
mod reuse;
mod stopping;
mod validation;

use dualfit::datasets::{Labels, generate};
use dualfit::tune::{Tuned, Tuning};
use dualfit::{Control, Dataset, Matrix, Settings, Target};

/// Fixed options and params, as `model=svc scale=standard` and `c=1,10 gamma=0.1..1`.
fn tuning(fixed: &str, params: &str) -> Tuning {
    let mut settings = Settings::default();
    for (name, text) in fixed.split_whitespace().filter_map(|word| word.split_once('=')) {
        settings.set(name, text).unwrap();
    }
    let params = params.split_whitespace().map(|param| param.parse().unwrap()).collect();
    Tuning { settings, params, ..Tuning::default() }
}

/// A gap at which two fits of one problem predict alike to several digits.
fn tight() -> Control {
    Control::default().gap(1e-11)
}

fn search(tuning: &Tuning, dataset: &Dataset) -> Tuned {
    tuning.search(dataset, &tight(), |_| ()).unwrap()
}

fn losses(tuned: &Tuned) -> Vec<f64> {
    tuned.study.trials().map(|trial| trial.loss().unwrap_or_else(|| panic!("{trial:?}"))).collect()
}

fn dataset(x: Matrix, target: Target) -> Dataset {
    Dataset::from_matrix(x, target).unwrap()
}

fn moons(rows: usize) -> (Matrix, Target) {
    let (x, indices) = generate::moons(rows, 0.3, 1).unwrap();
    (x, Target::Classes(Labels { classes: vec!["0".into(), "1".into()], indices }))
}

fn iris() -> (Matrix, Target) {
    let (x, labels) = dualfit::datasets::iris();
    (x, Target::Classes(labels))
}

fn linear(rows: usize, features: usize, noise: f64) -> (Matrix, Target) {
    let (x, y, _) = generate::linear(rows, features, noise, 2).unwrap();
    let size = (y.iter().map(|y| y * y).sum::<f64>() / rows as f64).sqrt();
    (x, Target::Values(y.iter().map(|y| y / size).collect()))
}
