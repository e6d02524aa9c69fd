//! Coefficients against the strength of the penalty.

use dualfit::{PathPoint, RegularisationPath};
use dualfit_plot::{Axis, Chart, Page, Style};

use super::NO_GAP;
use super::coefficients::{PLANES, largest};

/// The most lines of a chart, and how many of them have a colour and a name.
const LINES: usize = 60;
const NAMED: usize = 8;

/// Adds a chart for each linear function, with a mark at `chosen`.
pub fn add(page: Page, path: &RegularisationPath, chosen: Option<f64>) -> Page {
    let (names, planes) = (path.feature_names(), |point: &PathPoint| point.fit.model.planes());
    let functions = path.points.first().map_or(0, |point| planes(point).len());
    let mut charts = Vec::new();
    for k in 0..functions.min(PLANES) {
        let w = |point| planes(point).swap_remove(k).coefficients;
        let reach = path.points.iter().fold(vec![0.0; names.len()], |reach, point| {
            reach.iter().zip(w(point)).map(|(&most, w)| w.abs().max(most)).collect()
        });
        let shown = largest(&reach, LINES);
        let mut lines = vec![Vec::new(); shown.len()];
        for point in &path.points {
            let w = w(point);
            lines.iter_mut().zip(&shown).for_each(|(line, &j)| line.push([point.alpha, w[j]]));
        }

        let title = if functions > 1 { format!("Class {}", k + 1) } else { "Coefficients".into() };
        let mut chart = Chart::new(title, Axis::log("alpha"), Axis::linear("coefficient"));
        if functions == 1 {
            chart = chart.size(980, 420);
        }
        for line in lines.iter().skip(NAMED) {
            chart = chart.line(line.clone(), Style::guide());
        }
        for (rank, (line, &j)) in lines.iter().zip(&shown).take(NAMED).enumerate() {
            chart = chart.line(line.clone(), Style::series(rank).label(&names[j]));
        }
        if let Some(alpha) = chosen {
            let values = || lines.iter().flatten().map(|point| point[1]);
            let ends = [values().fold(0.0, f64::min), values().fold(0.0, f64::max)];
            chart =
                chart.line(ends.map(|w| [alpha, w]), Style::ink().weight(0.5).label("this fit"));
        }
        charts.push(chart);
    }
    let text = "The largest coefficients, after any scaling. The penalty grows to the right.";
    page.heading("Regularisation path").text(text).charts(&charts)
}

/// The size of the model and its gap, at each point.
pub fn certificates(path: &RegularisationPath) -> [Chart; 2] {
    let sizes = path.points.iter().map(|point| [point.alpha, point.nonzeros() as f64]);
    let gap = |point: &PathPoint| {
        Some([point.alpha, point.fit.certificate.relative_gap()?.abs().max(NO_GAP)])
    };
    [
        Chart::new("Coefficients that are not zero", Axis::log("alpha"), Axis::count("number"))
            .line(sizes, Style::series(0)),
        Chart::new("The duality gap of each fit", Axis::log("alpha"), Axis::log("relative gap"))
            .points(path.points.iter().filter_map(gap), Style::series(0)),
    ]
}
