//! The lecture's Gaussian classes.

use anyhow::Result;
use dualfit::Matrix;
use dualfit::bayes::{Conic, DiscriminantModel, Gaussian};
use dualfit::datasets::metrics::accuracy;
use dualfit::regress::Logistic;
use dualfit_plot::Grid;

use super::{RESOLUTION, Section, plane, rows, scatter};
use crate::fixtures::numpy::RandomState;

/// A class's mean and the diagonal of its covariance.
type Class = [[f64; 2]; 2];

const NAMES: [&str; 2] = ["H₀", "H₁"];

/// `each` points of either class, and their classes.
fn sample(classes: [Class; 2], each: usize, seed: u32) -> (Vec<[f64; 2]>, Vec<usize>) {
    let mut random = RandomState::new(seed);
    let draw = |i: usize| {
        let [mean, variance] = classes[i % 2];
        ([0, 1].map(|k| mean[k] + variance[k].sqrt() * random.normal()), i % 2)
    };
    (0..2 * each).map(draw).unzip()
}

/// The logarithm of a class's density, up to a constant.
fn log_density([mean, variance]: Class, x: [f64; 2]) -> f64 {
    (0..2).map(|k| -((x[k] - mean[k]).powi(2) / variance[k] + variance[k].ln()) / 2.0).sum()
}

pub fn conics() -> Result<Section> {
    let mut section = Section::new(
        "Lecture: Bayes boundaries between two Gaussians",
        "Equal priors, μ₀ = (1, −1), μ₁ = (−1, 1) and Σ₀ = diag(1, ½). Σ₁ decides the shape.",
    );
    let grid = Grid::uniform([-8.0, 9.0], [-8.0, 5.0], RESOLUTION);
    for (variance, expected, name) in [
        ([1.0, 0.5], Conic::Line, "line"),
        ([2.0, 1.0], Conic::Ellipse, "ellipse"),
        ([0.5, 2.0], Conic::Hyperbola, "hyperbola"),
        ([1.0, 1.0], Conic::Parabola, "parabola"),
    ] {
        let classes = [[[1.0, -1.0], [1.0, 0.5]], [[-1.0, 1.0], variance]];
        let given = |label: usize| {
            let [mean, [a, b]] = classes[label];
            let covariance = Matrix::from_rows(&[[a, 0.0], [0.0, b]])?;
            anyhow::Ok((label, 0.5, Gaussian::new(mean.to_vec(), covariance)?))
        };
        let model = DiscriminantModel::from_gaussians([given(0)?, given(1)?])?;
        let g = model.decision(rows(&grid)?.view())?.into_values();
        let ratio = |x| log_density(classes[1], x) - log_density(classes[0], x);
        let agrees = grid.points().into_iter().zip(&g).all(|(x, g)| (ratio(x) - g).abs() < 1e-9);
        let title = format!("Σ₁ = diag({}, {}): {name}", variance[0], variance[1]);
        section.claim(
            model.conic(0, 1)? == expected && agrees,
            format!("{title}; g(x) is the logarithm of the likelihood ratio"),
        );
        let (points, labels) = sample(classes, 120, 0);
        let chart = scatter(plane(title).regions(&grid, &g), &points, &labels, NAMES);
        section.draw(format!("bayes-{name}"), chart);
    }
    Ok(section)
}

pub fn asymmetric_means() -> Result<Section> {
    /// Φ(‖μ₁ − μ₀‖/2) for the unit Gaussians below, whose means are 3√2 apart.
    const BAYES: f64 = 0.983;
    let mut section = Section::new(
        "Lecture: classes with asymmetric means",
        "With means (1, 1) and (4, 4), the best line is far from the origin. The lecture's compact \
         form makes the intercept a weight on a constant feature, so its penalty drags the line \
         toward the origin. dualfit leaves the intercept free. All three are logistic, with \
         λ = 0.1.",
    );
    let classes = [[[1.0; 2], [1.0; 2]], [[4.0; 2], [1.0; 2]]];
    let ((train, y), (test, y_test)) = (sample(classes, 100, 0), sample(classes, 5000, 1));
    let grid = Grid::uniform([-2.5, 7.5], [-2.5, 7.5], RESOLUTION);
    let mut scores = Vec::new();
    for (name, intercept, constant) in
        [("free", true, 0.0), ("penalised", false, 1.0), ("no", false, 0.0)]
    {
        let extended = |points: &[[f64; 2]]| {
            Matrix::from_rows(&points.iter().map(|&[a, b]| [a, b, constant]).collect::<Vec<_>>())
        };
        let logistic = Logistic::new().c(1.0 / (0.1 * y.len() as f64)).intercept(intercept);
        let model = logistic.fit(extended(&train)?.view(), &y)?.model;
        let score = accuracy(&y_test, &model.predict(extended(&test)?.view())?)?;
        let f = model.decision(extended(&grid.points())?.view())?;
        let chart = plane(format!("With {name} intercept: {score:.3}")).size(314, 300);
        let chart = scatter(chart.regions(&grid, f.values()), &train, &y, NAMES);
        section.draw(format!("asymmetric-{name}-intercept"), chart);
        scores.push(score);
    }
    section.claim(
        (scores[0] - BAYES).abs() < 0.01 && scores[1] < scores[0] - 0.05 && scores[2] < scores[1],
        format!(
            "test accuracy is {:.3} with a free intercept (Bayes: {BAYES}), {:.3} with a penalised \
             one and {:.3} with none",
            scores[0], scores[1], scores[2]
        ),
    );
    Ok(section)
}
