//! Figures 7.1 to 7.26 of the thesis.

use anyhow::Result;
use dualfit::Matrix;
use dualfit_plot::{Axis, Chart, Grid, Style, linspace};

use super::experiments::{Model, outcomes};
use super::prepared::{Rows, prepare};
use super::{RESOLUTION, Section, pairs, plane, rows, scatter};
use crate::fixtures::thesis::{Set, cubic_sine};

fn classes(chart: Chart, set: Set, rows: &Rows) -> Chart {
    scatter(chart, &rows.points(), &rows.classes(), set.classes().unwrap_or_default())
}

pub fn data_sets() -> Result<Section> {
    let mut section = Section::new(
        "Figures 7.1 to 7.4: the data sets",
        "R1 and R2 as they are drawn, and the two classification sets as the models see them.",
    );
    let line: fn(f64) -> f64 = |x| 41.741_100_31 * x + 30.0;
    for (figure, set, range, truth, name) in [
        ("7.1", Set::R1, [-2.7, 2.0], line, "41.74 x + 30"),
        ("7.2", Set::R2, [0.0, 8.0], cubic_sine, "x³ sin x"),
    ] {
        let chart = Chart::new(format!("{figure}: {set:?}"), Axis::linear("x"), Axis::linear("y"))
            .points(set.samples().iter().map(|s| [s.x[0], s.y]), Style::series(0).label("data"))
            .curve(range, truth, Style::series(1).label(name));
        section.draw(format!("figure-{figure}"), chart);
    }
    for (figure, set, name) in [
        ("7.3", Set::Iris2, "Iris, two principal components, standardised"),
        ("7.4", Set::Moons, "two moons, standardised"),
    ] {
        let chart = classes(plane(format!("{figure}: {name}")), set, &prepare(set)?.all);
        section.draw(format!("figure-{figure}"), chart);
    }
    Ok(section)
}

pub fn curves() -> Result<Section> {
    let mut section = Section::new(
        "Figures 7.5 to 7.15: regression",
        "Least squares (MLE) and ridge (MAP) on standardised data, with the mean squared errors.",
    );
    for outcome in outcomes(|e| e.data.classes().is_none())? {
        let (e, data) = (&outcome.experiment, &outcome.data);
        let [x_range, y_range] = Grid::around(&data.all.points(), 2).ranges();
        let x = linspace(x_range, 400);
        let f = outcome.f(&Matrix::dense(x.len(), 1, x.clone())?)?;
        let title = format!("{}: {:?}, {}", e.figure, e.data, e.describe());
        let mut chart =
            Chart::new(title, Axis::linear("x").range(x_range), Axis::linear("y").range(y_range));
        for (k, name, rows) in [(0, "training", &data.train), (1, "validation", &data.validation)] {
            let label = format!("{name}: {:.2}", outcome.score(rows)?);
            chart = chart.points(rows.points(), Style::series(k).label(label));
        }
        section.draw(format!("figure-{}", e.figure), chart.line(pairs(&x, &f), Style::ink()));
    }
    Ok(section)
}

pub fn boundaries() -> Result<Section> {
    let mut section = Section::new(
        "Figures 7.16 to 7.23: support vector machines",
        "Training rows on the left and validation rows on the right, with the accuracies. The \
         grey lines are the margins, f(x) = ±1.",
    );
    for outcome in outcomes(|e| e.data.classes().is_some())? {
        let (e, data) = (&outcome.experiment, &outcome.data);
        let grid = Grid::around(&data.all.points(), RESOLUTION);
        let f = outcome.f(&rows(&grid)?)?;
        let loss = if e.model == Model::Hinge { "-hinge" } else { "" };
        for (part, rows) in [("training", &data.train), ("validation", &data.validation)] {
            let title =
                format!("{}: {}; {part} {:.2}", e.figure, e.describe(), outcome.score(rows)?);
            let chart = plane(title)
                .regions(&grid, &f)
                .contour(&grid, &f, -1.0, Style::guide())
                .contour(&grid, &f, 1.0, Style::guide());
            section.draw(format!("figure-{}{loss}-{part}", e.figure), classes(chart, e.data, rows));
        }
    }
    Ok(section)
}

pub fn heat_maps() -> Result<Section> {
    let mut section = Section::new(
        "Figures 7.24 to 7.26: the decision function",
        "f(x) is a sum of hills and hollows around the support vectors, which narrow as γ grows. \
         Every fifth training row is shown.",
    );
    for (figure, outcome) in (24..).zip(outcomes(|e| e.model == Model::Rbf)?) {
        let (e, train) = (&outcome.experiment, &outcome.data.train);
        let grid = Grid::around(&outcome.data.all.points(), RESOLUTION);
        let f = outcome.f(&rows(&grid)?)?;
        let chart = plane(format!("7.{figure}: {}", e.describe())).signed_heat(&grid, &f).contour(
            &grid,
            &f,
            0.0,
            Style::ink().weight(0.5),
        );
        let fifth: Vec<usize> = (0..train.y.len()).step_by(5).collect();
        let y = fifth.iter().map(|&i| train.y[i]).collect();
        let shown = Rows { x: train.x.select_rows(&fifth), y };
        section.draw(format!("figure-7.{figure}"), classes(chart, e.data, &shown));
    }
    Ok(section)
}
