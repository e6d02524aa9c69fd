//! The lecture's Example 2_1: y = 2 cos(πx/3) + 3 sin(πx/7) + noise.

use std::f64::consts::PI;

use anyhow::Result;
use dualfit::Matrix;
use dualfit::datasets::metrics::mse;
use dualfit::kernels::Dictionary;
use dualfit::regress::{BasisPursuit, ElasticNet, Ols};
use dualfit_plot::{Axis, Chart, Style, linspace};

use super::{Section, pairs};
use crate::fixtures::numpy::RandomState;

const ROWS: usize = 200;
const RANGE: [f64; 2] = [0.0, 10.0];
/// The noise's standard deviation.
const SIGMA: f64 = 0.5;

fn signal(x: f64) -> f64 {
    2.0 * (PI * x / 3.0).cos() + 3.0 * (PI * x / 7.0).sin()
}

/// Evenly spaced x, and the noisy y.
fn samples() -> Result<(Matrix, Vec<f64>)> {
    let (x, mut random) = (linspace(RANGE, ROWS), RandomState::new(0));
    let y = x.iter().map(|&x| signal(x) + SIGMA * random.normal()).collect();
    Ok((Matrix::dense(ROWS, 1, x)?, y))
}

fn chart(title: &str) -> Chart {
    Chart::new(title, Axis::linear("x"), Axis::linear("y"))
}

pub fn known_atoms() -> Result<Section> {
    let mut section = Section::new(
        "Lecture, Example 2_1: denoising",
        "y = 2 cos(πx/3) + 3 sin(πx/7), with noise of variance 0.25, by least squares on those \
         two functions.",
    );
    let (x, y) = samples()?;
    let dictionary = Dictionary::new()
        .atom("cos(πx/3)", |x| (PI * x[0] / 3.0).cos())
        .atom("sin(πx/7)", |x| (PI * x[0] / 7.0).sin());
    let atoms = dictionary.transform(x.view())?;
    let model = Ols::new().intercept(false).fit(atoms.view(), &y)?.model;

    // An atom's mean square is about ½, so a weight's standard error is σ √(2/n).
    let (w, error) = (model.coefficients(), SIGMA * (2.0 / ROWS as f64).sqrt());
    section.claim(
        (w[0] - 2.0).abs().max((w[1] - 3.0).abs()) <= 4.0 * error,
        format!("w = {w:.2?} is within four standard errors of [2, 3]"),
    );
    let clean: Vec<f64> = x.values().iter().map(|&x| signal(x)).collect();
    let fitted = model.predict(atoms.view())?;
    let (before, after) = (mse(&clean, &y)?, mse(&clean, &fitted)?);
    section.claim(
        after < before / 10.0,
        format!("the noise power falls from {before:.3} to {after:.3}"),
    );
    let chart = chart("Example 2_1: denoising")
        .points(pairs(x.values(), &y), Style::series(0).weight(0.8).label("observed"))
        .curve(RANGE, signal, Style::ink().weight(0.5).label("signal"))
        .line(pairs(x.values(), &fitted), Style::series(1).label("fit"));
    section.draw("example-2_1", chart);
    Ok(section)
}

pub fn large_dictionary() -> Result<Section> {
    /// Of cos(kπx/21) and sin(kπx/21) for k = 1, 2, …, the sine of k = 3 and the cosine of k = 7.
    const TRUE_ATOMS: [usize; 2] = [5, 12];
    /// An interior-point solution is zero only to its tolerance.
    const ZERO: f64 = 1e-6;
    let mut section = Section::new(
        "Lecture: basis pursuit finds the two atoms among 400",
        "The dictionary holds cos(kπx/21) and sin(kπx/21) for k up to 200. The penalised form \
         finds the two in the noisy samples, a little shrunk. The exact form, min ‖w‖₁ subject \
         to Φw = y, finds them in 20 clean ones.",
    );
    let dictionary = Dictionary::new().fourier(0, 42.0, 200);
    let (x, y) = samples()?;
    // Just above σ √(ln p / n), which the noise's correlation with no atom is likely to reach.
    let lasso = ElasticNet::lasso(0.1).intercept(false);
    let noisy = lasso.fit(dictionary.transform(x.view())?.view(), &y)?.model;

    let mut random = RandomState::new(0);
    let few = Matrix::dense(20, 1, (0..20).map(|_| 10.0 * random.uniform()).collect())?;
    let clean: Vec<f64> = few.values().iter().map(|&x| signal(x)).collect();
    let pursuit = BasisPursuit::new().intercept(false);
    let exact = pursuit.fit(dictionary.transform(few.view())?.view(), &clean)?.model;

    for (name, model, tolerance) in [("penalised", &noisy, 0.3), ("exact", &exact, ZERO)] {
        let w = model.coefficients();
        let used: Vec<usize> = (0..w.len()).filter(|&j| w[j].abs() > ZERO).collect();
        let [sine, cosine] = TRUE_ATOMS.map(|j| w[j]);
        section.claim(
            used == TRUE_ATOMS && (cosine - 2.0).abs().max((sine - 3.0).abs()) <= tolerance,
            format!(
                "the {name} form uses {} atoms: {cosine:.3} cos(πx/3) + {sine:.3} sin(πx/7)",
                used.len()
            ),
        );
    }

    let rebuilt = exact.predict(dictionary.transform(x.view())?.view())?;
    let curve = chart("Exact basis pursuit from 20 samples")
        .line(pairs(x.values(), &rebuilt), Style::series(1).label("fit"))
        .points(pairs(few.values(), &clean), Style::series(0).weight(1.3).label("samples"));
    section.draw("pursuit-exact", curve);
    let numbers = linspace([1.0, 400.0], 400);
    let weights = Chart::new("The 400 weights", Axis::log("atom"), Axis::linear("w"))
        .points(pairs(&numbers, exact.coefficients()), Style::series(1).label("exact"))
        .points(pairs(&numbers, noisy.coefficients()), Style::series(0).label("penalised"));
    section.draw("pursuit-weights", weights);
    Ok(section)
}
