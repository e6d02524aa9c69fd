//! The lecture's general form, mean loss plus regulariser: its surfaces, losses and descent.

use std::f64::consts::LN_2;

use anyhow::Result;
use dualfit::Matrix;
use dualfit::kernels::PolynomialFeatures;
use dualfit::opt_core::descent::{Descent, Differentiable, Loss, MeanLoss};
use dualfit::regress::{ElasticNet, Ols, Ridge};
use dualfit_plot::{Axis, Chart, Grid, Style, linspace};

use super::prepared::prepare;
use super::{RESOLUTION, Section};
use crate::fixtures::numpy::RandomState;
use crate::fixtures::thesis::Set;

pub fn error_surfaces() -> Result<Section> {
    const ROWS: usize = 100;
    const LAMBDA: f64 = 1.5;
    let mut section = Section::new(
        "Lecture: the error surface under no, L2 and L1 penalty",
        "‖Xw − y‖²/n + r(w) for two correlated features, with λ = 1.5; the colour is the root of \
         its height above the minimum. L2 rounds the valley and draws the minimum inward. L1 \
         creases the surface along the axes, and the minimum settles in a crease.",
    );
    let mut random = RandomState::new(0);
    let mut draw = |_| {
        let [a, b, noise] = [(); 3].map(|()| random.normal());
        let x = [a, 0.6 * a + 0.6 * b];
        (x, 2.0 * x[0] - 0.6 * x[1] + 0.5 * noise)
    };
    let (x, y): (Vec<_>, Vec<_>) = (0..ROWS).map(&mut draw).unzip();
    let x = Matrix::from_rows(&x)?;
    let error = MeanLoss::new(x.view(), &y, Loss::Squared)?;
    let grid = Grid::uniform([-1.0, 3.0], [-2.0, 1.5], RESOLUTION);

    // The lecture's λ is ridge's α = nλ/2 and the lasso's α = λ/2.
    let ridge = Ridge::new(ROWS as f64 * LAMBDA / 2.0).intercept(false);
    let lasso = ElasticNet::lasso(LAMBDA / 2.0).intercept(false);
    let mut minima = Vec::new();
    for (name, l1, l2, fit) in [
        ("no", 0.0, 0.0, Ols::new().intercept(false).fit(x.view(), &y)?),
        ("L2", 0.0, LAMBDA, ridge.fit(x.view(), &y)?),
        ("L1", LAMBDA, 0.0, lasso.fit(x.view(), &y)?),
    ] {
        let objective = |[a, b]: [f64; 2]| {
            error.value(&[a, b, 0.0]) + l1 * (a.abs() + b.abs()) + l2 / 2.0 * (a * a + b * b)
        };
        let w: [f64; 2] = fit.model.coefficients().try_into()?;
        let heights: Vec<f64> =
            grid.points().iter().map(|&v| objective(v) - objective(w)).collect();
        section.claim(
            heights.iter().all(|&height| height >= 0.0),
            format!("with {name} penalty, no point of the surface is below the fit {w:.3?}"),
        );
        let roots: Vec<f64> = heights.iter().map(|height| height.sqrt()).collect();
        let chart =
            Chart::new(format!("With {name} penalty"), Axis::linear("w₁"), Axis::linear("w₂"))
                .size(314, 280)
                .heat(&grid, &roots)
                .line([[-1.0, 0.0], [3.0, 0.0]], Style::guide())
                .line([[0.0, -2.0], [0.0, 1.5]], Style::guide())
                .points([w], Style::series(1).weight(1.6));
        section.draw(format!("surface-{}-penalty", name.to_lowercase()), chart);
        minima.push(w);
    }
    let norm = |k: usize| minima[k][0].hypot(minima[k][1]);
    section.claim(
        norm(1) < norm(0) && minima[1][1] != 0.0 && minima[2][1] == 0.0,
        "L2 shrinks w, and only L1 sets w₂ to exactly 0",
    );
    Ok(section)
}

pub fn losses() -> Result<Section> {
    const MARGINS: [f64; 2] = [-2.0, 3.0];
    let mut section = Section::new(
        "Lecture: the loss functions",
        "Counting mistakes is not convex, so each classifier minimises a convex bound on the count.",
    );
    let (x, y) = (Axis::linear("margin, y f(x)").range(MARGINS), Axis::linear("loss"));
    let mut chart = Chart::new("Losses of the margin", x, y.range([-0.1, 4.0]))
        .line([[-2.0, 1.0], [0.0, 1.0], [0.0, 0.0], [3.0, 0.0]], Style::ink().label("mistake"));
    let losses = [
        ("hinge", Loss::Hinge, 1.0),
        ("squared hinge", Loss::SquaredHinge, 1.0),
        ("logistic, in bits", Loss::Logistic, LN_2),
        ("squared", Loss::Squared, 1.0),
    ];
    let margins = linspace(MARGINS, 101);
    let mut bounds = true;
    for (k, (name, loss, unit)) in losses.into_iter().enumerate().rev() {
        let at = |margin: f64| loss.at(margin, 1.0)[0] / unit;
        bounds &= margins.iter().all(|&m| at(m) >= f64::from(m < 0.0))
            && margins.windows(3).all(|m| at(m[0]) + at(m[2]) >= 2.0 * at(m[1]) - 1e-12)
            && (at(0.0) - 1.0).abs() < 1e-12;
        chart = chart.curve(MARGINS, at, Style::series(k).label(name));
    }
    section
        .claim(bounds, "all four are convex, lie above the mistake, and meet it at a margin of 0");
    section.draw("losses", chart);
    Ok(section)
}

pub fn descent() -> Result<Section> {
    /// Below this, the distance from the minimum is rounding.
    const ROUNDING: f64 = 1e-15;
    let mut section = Section::new(
        "Lecture: gradient descent meets the closed form",
        "A cubic fitted to R2 by descent on the mean squared error, against (XᵀX)⁻¹Xᵀy.",
    );
    let train = prepare(Set::R2)?.train;
    let x = PolynomialFeatures::new(3).transform(train.x.view())?;
    let closed = Ols::new().fit(x.view(), &train.y)?.model;
    let closed = [closed.coefficients(), &[closed.intercept()]].concat();
    let error = MeanLoss::new(x.view(), &train.y, Loss::Squared)?;

    let (descent, start) = (Descent::new().tolerance(1e-7), [0.0; 4]);
    let axis = Axis::log("error above the minimum");
    let mut chart = Chart::new("Descent on the squared error", Axis::count("step"), axis);
    let methods = [
        ("gradient descent", descent.gradient(&error, &start)?),
        ("L-BFGS", descent.lbfgs(&error, &start)?),
        ("Newton", descent.newton(&error, &start)?),
    ];
    for (k, (name, fit)) in methods.into_iter().enumerate() {
        let off = fit.model.x.iter().zip(&closed).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max);
        section.claim(
            off <= 1e-6,
            format!("{name} is within {off:.0e} of the closed form at step {}", fit.iterations),
        );
        let excess = fit.model.history.iter().map(|at| at.value - error.value(&closed));
        let curve = (0..).zip(excess).map(|(step, excess)| [f64::from(step), excess.max(ROUNDING)]);
        chart = chart.line(curve, Style::series(k).label(name));
    }
    section.draw("descent", chart);
    Ok(section)
}
