//! Support vectors, feature maps and kernels: the thesis's sections 5.3 to 5.5.
//!
//! The thesis borrows Figures 5.3 and 5.4 and gives no data for them. The rows here are laid out so
//! that the optimum can be found by hand.

use std::f64::consts::TAU;

use anyhow::Result;
use dualfit::kernels::{radial, subset_products};
use dualfit::matrix::vector::{minus, norm_max};
use dualfit::svm::{Error, HardMargin, Kernel, Role, Svc, SvcModel};
use dualfit::{Control, Fit, Matrix};
use dualfit_plot::{Axis, Chart, Grid, Style};

use super::{RESOLUTION, Section, plane, rows, scatter};
use crate::fixtures::numpy::RandomState;

const GAP: f64 = 1e-12;
/// The error in a solution can be the root of that in its value.
const TOLERANCE: f64 = 1e-6;
const NAMES: [&str; 2] = ["y = −1", "y = +1"];

/// Rows, their classes and their multipliers α at Γ = 1, for which f(x) = x₁ + x₂ − 6. These meet the
/// KKT conditions: Σ αy = 0, Σ αyx = (1, 1), yf = 1 where 0 < α < 1, yf < 1 where α = 1, and yf > 1
/// elsewhere. The primal is 1 + ½ + ½, and the dual 3 − 1.
const ROWS: [([f64; 2], usize, f64); 15] = [
    ([2.0, 5.0], 1, 0.25),
    ([4.0, 3.0], 1, 0.25),
    ([3.75, 2.75], 1, 1.0),
    ([4.0, 1.0], 0, 0.5),
    ([2.25, 3.25], 0, 1.0),
    ([3.5, 4.5], 1, 0.0),
    ([4.5, 4.0], 1, 0.0),
    ([5.25, 2.75], 1, 0.0),
    ([5.0, 5.0], 1, 0.0),
    ([3.0, 5.25], 1, 0.0),
    ([1.0, 3.0], 0, 0.0),
    ([2.0, 2.0], 0, 0.0),
    ([3.0, 1.25], 0, 0.0),
    ([1.0, 1.5], 0, 0.0),
    ([2.0, 0.75], 0, 0.0),
];

fn near(found: &[f64], expected: &[f64]) -> bool {
    found.len() == expected.len() && norm_max(&minus(found, expected)) <= TOLERANCE
}

/// Claims that the primal and the dual both have the optimal value.
fn claim_value(section: &mut Section, fit: &Fit<SvcModel<usize>>, value: f64, name: &str) {
    let (primal, dual) = (fit.certificate.primal, fit.certificate.dual.unwrap_or(f64::NAN));
    section.claim(
        near(&[primal, dual], &[value; 2]),
        format!("the primal, {primal:.7}, and the dual, {dual:.7}, are both {name}"),
    );
}

/// w and then b of a linear machine, from its values at 0 and at the unit vectors.
fn coefficients(model: &SvcModel<usize>, d: usize) -> Result<Vec<f64>> {
    let unit = (0..(d + 1) * d).map(|e| f64::from(e / d == e % d)).collect();
    let mut f = model.decision(Matrix::dense(d + 1, d, unit)?.view())?.into_values();
    (0..d).for_each(|j| f[j] -= f[d]);
    Ok(f)
}

/// The classes' regions, and the margins f = ±1.
fn margins(chart: Chart, grid: &Grid, f: &[f64]) -> Chart {
    let margin = |chart: Chart, level| chart.contour(grid, f, level, Style::guide());
    [-1.0, 1.0].into_iter().fold(chart.regions(grid, f), margin)
}

pub fn support_vectors() -> Result<Section> {
    let mut section = Section::new(
        "Figure 5.3: the support vectors",
        "A soft-margin machine with Γ = 1, on rows whose optimum is known by hand. The rows with a \
         positive multiplier lie on the margin, or within it by their slack ξ. They alone decide \
         the line. The short strokes are the slacks.",
    );
    let (points, y) = (ROWS.map(|row| row.0), ROWS.map(|row| row.1));
    let (x, control) = (Matrix::from_rows(&points)?, Control::default().gap(GAP));
    let svc = Svc::new(Kernel::Linear).c(1.0);
    let fit = svc.fit_with(x.view(), &y, &control)?;
    let line = coefficients(&fit.model, 2)?;
    section.claim(near(&line, &[1.0, 1.0, -6.0]), format!("(w, b) = {line:.4?} is (1, 1, −6)"));
    claim_value(&mut section, &fit, 2.0, "2");

    let expansion = fit.model.expansion();
    let (support, machine) = (expansion.support(), &expansion.machines()[0]);
    let mut alphas = [0.0; ROWS.len()];
    for (&term, beta) in machine.terms.iter().zip(&machine.multipliers) {
        alphas[support[term]] = beta.abs();
    }
    let anatomy = fit.model.anatomy(x.view(), &y)?.remove(0);
    let count = |role| anatomy.roles.iter().filter(|&&own| own == role).count();
    let (on, within) = (count(Role::Free), count(Role::Bounded));
    section.claim(
        near(&alphas, &ROWS.map(|row| row.2))
            && near(&anatomy.slacks, &ROWS.map(|row| if row.2 == 1.0 { 0.5 } else { 0.0 }))
            && (on, within) == (3, 2),
        format!("{on} rows lie on the margin with α = ¼, ¼ and ½, and {within} within it with α = Γ and ξ = ½"),
    );
    let classes = Vec::from_iter(support.iter().map(|&i| y[i]));
    let alone = svc.fit_with(x.select_rows(support).view(), &classes, &control)?.model;
    section.claim(
        support.len() == 5 && near(&coefficients(&alone, 2)?, &line),
        format!("the {} support vectors alone give the same line", support.len()),
    );

    let grid = Grid::uniform([0.0, 6.0], [0.0, 6.0], RESOLUTION);
    let f = fit.model.decision(rows(&grid)?.view())?;
    let mut chart = margins(plane("5.3: the support vectors").size(440, 440), &grid, f.values());
    for &i in support.iter().filter(|&&i| anatomy.roles[i] == Role::Bounded) {
        // A slack of ξ is a step of ξw/‖w‖² to the row's own margin.
        let step = (2.0 * y[i] as f64 - 1.0) * anatomy.slacks[i] / anatomy.norm.powi(2);
        let end = [0, 1].map(|j| points[i][j] + step * line[j]);
        chart = chart.line([points[i], end], Style::ink().weight(0.6));
    }
    let rings = Style::ink().hollow().weight(3.6).label("support vectors");
    let chart =
        scatter(chart, &points, &y, NAMES).points(support.iter().map(|&i| points[i]), rings);
    section.draw("figure-5.3", chart);
    Ok(section)
}

pub fn feature_map() -> Result<Section> {
    let mut section = Section::new(
        "Figure 5.4 and Example 5.2: a feature map makes a ring separable",
        "One class fills a disc of radius 1, and the other a ring from radius 2 on, with four rows \
         evenly spaced on each edge. Under φ(x) = (x₁, x₂, x₁² + x₂²) the classes' hulls are nearest \
         at (0, 0, 1) and (0, 0, 4), so the widest margin is that of f = (2φ₃ − 5)/3.",
    );
    let mut random = RandomState::new(0);
    let mut draw = |i: u32| {
        let (class, on_edge) = (i as usize % 2, i < 8);
        let turn = if on_edge { f64::from(i) / 8.0 } else { random.uniform() };
        let depth = if on_edge { 0.0 } else { 0.1 + 0.7 * random.uniform() };
        let radius = [1.0 - depth, 2.0 + depth][class];
        ([radius * (TAU * turn).cos(), radius * (TAU * turn).sin()], class)
    };
    let (points, y): (Vec<_>, Vec<_>) = (0..100).map(&mut draw).unzip();
    let (x, machine) = (Matrix::from_rows(&points)?, HardMargin::new(Kernel::Linear));
    section.claim(
        matches!(machine.fit(x.view(), &y), Err(Error::Inseparable { .. })),
        "in the plane, the hard-margin machine proves that no line separates the classes",
    );
    let mapped = radial(x.view())?;
    let fit = machine.fit_with(mapped.view(), &y, &Control::default().gap(GAP))?;
    let found = coefficients(&fit.model, 3)?;
    section.claim(
        near(&found, &[0.0, 0.0, 2.0 / 3.0, -5.0 / 3.0]) && fit.model.predict(mapped.view())? == y,
        format!(
            "after the map, (w, b) = {found:.4?} is (0, 0, 2/3, −5/3), and gets every row right"
        ),
    );
    claim_value(&mut section, &fit, 2.0 / 9.0, "2/9");

    let grid = Grid::uniform([-3.0, 3.0], [-3.0, 3.0], RESOLUTION);
    let f = fit.model.decision(radial(rows(&grid)?.view())?.view())?;
    let chart = margins(plane("5.4: the rows, and f(φ(x))").size(440, 440), &grid, f.values());
    section.draw("figure-5.4-rows", scatter(chart, &points, &y, NAMES));

    let side = Vec::from_iter(mapped.rows().map(|row| [row.values()[0], row.values()[2]]));
    let grid = Grid::around(&side, RESOLUTION);
    let slice = Vec::from_iter(grid.points().into_iter().map(|[x, height]| [x, 0.0, height]));
    let f = fit.model.decision(Matrix::from_rows(&slice)?.view())?;
    let axes = (Axis::linear("x₁"), Axis::linear("x₁² + x₂²"));
    let chart = Chart::new("5.4: the mapped rows, seen along x₂", axes.0, axes.1).size(440, 440);
    section.draw("figure-5.4-mapped", scatter(margins(chart, &grid, f.values()), &side, &y, NAMES));
    Ok(section)
}

pub fn kernels() -> Result<Section> {
    let mut section = Section::new(
        "Examples 5.3 and 5.4: kernels",
        "At x = (1, 2, 3) and z = (2, 1, 1), for which xᵀz = 7 and ‖x − z‖² = 6.",
    );
    let (x, z) = ([1.0, 2.0, 3.0], [2.0, 1.0, 1.0]);
    let mapped = subset_products(Matrix::from_rows(&[x, z])?.view())?;
    let product = mapped.row(0).dot(mapped.row(1).values());
    section.claim(
        mapped.ncols() == 8 && product == 36.0,
        format!("the {} products of subsets have the inner product {product}", mapped.ncols()),
    );
    for (name, kernel, formula, expected) in [
        ("linear kernel", Kernel::Linear, "7", 7.0),
        ("product kernel", Kernel::Product, "3 · 3 · 4", 36.0),
        ("polynomial kernel with t = 1 and d = 2", Kernel::poly(1.0, 1.0, 2), "8²", 64.0),
        ("radial kernel with κ = 2, so γ = ⅛,", Kernel::rbf(0.125), "exp(−¾)", (-0.75f64).exp()),
    ] {
        let value = kernel.eval(&x, &z)?;
        section.claim(near(&[value], &[expected]), format!("the {name} is {value:.4} = {formula}"));
    }
    Ok(section)
}
