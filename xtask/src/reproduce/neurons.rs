//! From the McCulloch-Pitts neuron to a network: the thesis's section 5.1 and the lecture's end.

use anyhow::Result;
use dualfit::Matrix;
use dualfit::neural::{Mlp, Neuron, Perceptron};
use dualfit::svm::{HardMargin, Kernel};
use dualfit_plot::{Grid, Style};

use super::prepared::prepare;
use super::{RESOLUTION, Section, plane, rows, scatter};
use crate::fixtures::thesis::Set;

const CORNERS: [[f64; 2]; 4] = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];

fn square() -> Grid {
    Grid::uniform([-0.4, 1.4], [-0.4, 1.4], RESOLUTION)
}

pub fn gates() -> Result<Section> {
    let mut section = Section::new(
        "McCulloch-Pitts neurons",
        "A neuron fires when its weighted inputs reach its threshold. The line is drawn half a \
         unit below the threshold, midway between the sums that whole weights can give.",
    );
    for (name, neuron, truth) in [
        ("AND", Neuron::and(2), [0, 0, 0, 1]),
        ("OR", Neuron::or(2), [0, 1, 1, 1]),
        ("NOR", Neuron::nor(2), [1, 0, 0, 0]),
    ] {
        let fires = CORNERS.iter().map(|corner| neuron.fires(&corner.map(|x| x == 1.0)));
        let fired = fires.map(|fires| fires.map(usize::from)).collect::<Result<Vec<_>, _>>()?;
        section.claim(fired == truth, format!("{name} gives {fired:?} for 00, 01, 10 and 11"));
        let (w, threshold) = (neuron.weights(), neuron.threshold());
        let excess = |[a, b]: [f64; 2]| w[0] * a + w[1] * b - threshold + 0.5;
        let excess: Vec<f64> = square().points().into_iter().map(excess).collect();
        let chart = plane(format!("{name}: w = {w:?}, θ = {threshold}")).size(314, 300);
        let chart =
            scatter(chart.regions(&square(), &excess), &CORNERS, &fired, ["rests", "fires"]);
        section.draw(format!("neuron-{}", name.to_lowercase()), chart);
    }
    Ok(section)
}

pub fn perceptron() -> Result<Section> {
    let mut section = Section::new(
        "The perceptron against the maximum margin",
        "Both separate Iris. The perceptron stops at the first line that does; the hard-margin \
         machine takes the line farthest from both classes. The grey lines pass through the \
         nearest rows.",
    );
    let train = prepare(Set::Iris2)?.train;
    let (x, y, points) = (train.x.view(), train.classes(), train.points());
    let grid = Grid::around(&points, RESOLUTION);
    let perceptron = Perceptron::new().fit(x, &y)?.model;
    let machine = HardMargin::new(Kernel::Linear).fit(x, &y)?.model;

    // An affine function's values at these three points give its coefficients.
    let basis = Matrix::from_rows(&[[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])?;
    let mut margins = Vec::new();
    for (name, f) in [
        ("perceptron", perceptron.decision(basis.view())?.into_values()),
        ("hard-margin", machine.decision(basis.view())?.into_values()),
    ] {
        let (b, w) = (f[0], [f[1] - f[0], f[2] - f[0]]);
        let distance = |x: &[f64; 2]| (w[0] * x[0] + w[1] * x[1] + b) / w[0].hypot(w[1]);
        let signed = points.iter().zip(&y).map(|(x, &y)| distance(x) * (2.0 * y as f64 - 1.0));
        let margin = signed.fold(f64::INFINITY, f64::min);
        let distances: Vec<f64> = grid.points().iter().map(distance).collect();
        let chart = plane(format!("The {name} line: margin {margin:.3}"))
            .regions(&grid, &distances)
            .contour(&grid, &distances, -margin, Style::guide())
            .contour(&grid, &distances, margin, Style::guide());
        section.draw(name, scatter(chart, &points, &y, ["setosa", "versicolor"]));
        margins.push(margin);
    }
    section.claim(
        0.0 < margins[0] && margins[0] < margins[1],
        format!("the perceptron's margin is {:.3}, and the maximum {:.3}", margins[0], margins[1]),
    );
    Ok(section)
}

pub fn xor() -> Result<Section> {
    let mut section = Section::new(
        "XOR by a network",
        "No line separates XOR, so the perceptron never settles. One hidden layer is enough.",
    );
    let (x, y) = (Matrix::from_rows(&CORNERS)?, [0, 1, 1, 0]);
    let perceptron = Perceptron::new().fit(x.view(), &y)?;
    section.claim(
        !perceptron.status.converged() && perceptron.model.predict(x.view())? != y,
        format!("the perceptron stops with {}", perceptron.status),
    );
    let network = Mlp::new(&[8]).alpha(1e-3).classifier().fit(x.view(), &y)?;
    let predicted = network.model.predict(x.view())?;
    section.claim(
        predicted == y && network.certificate.relative_gap().is_none(),
        format!(
            "eight hidden units give {predicted:?}; the fit is {}, with no gap",
            network.status
        ),
    );
    let f = network.model.decision(rows(&square())?.view())?;
    let chart = plane("XOR: a network with eight hidden units").regions(&square(), f.values());
    section.draw("xor", scatter(chart, &CORNERS, &y, ["0", "1"]));
    Ok(section)
}
