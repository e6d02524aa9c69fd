//! The largest coefficients of a linear model.

use dualfit::Pipeline;
use dualfit_plot::{Axis, Chart, Page, Style};

/// The most bars of a chart.
const BARS: usize = 20;
/// The most linear functions that get a chart.
pub const PLANES: usize = 10;

/// The positions of the `most` values that are farthest from zero, farthest first.
pub fn largest(values: &[f64], most: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..values.len()).filter(|&j| values[j] != 0.0).collect();
    order.sort_by(|&a, &b| values[b].abs().total_cmp(&values[a].abs()));
    order.truncate(most);
    order
}

pub fn add(page: Page, pipeline: &Pipeline) -> Page {
    let planes = pipeline.model().planes();
    if planes.is_empty() {
        return page;
    }
    let (features, functions) = (pipeline.feature_names(), pipeline.plane_names());
    let mut charts = Vec::new();
    for (k, plane) in planes.iter().enumerate().take(PLANES) {
        let (w, shown) = (&plane.coefficients, largest(&plane.coefficients, BARS));
        let used = w.iter().filter(|&&w| w != 0.0).count();
        let name = functions.get(k).map(|name| format!("{name}: ")).unwrap_or_default();
        let y = Axis::categories("", shown.iter().map(|&j| &features[j]));
        let title = format!("{name}{used} of {} are not zero", w.len());
        charts.push(
            Chart::new(title, Axis::linear("coefficient"), y)
                .size(480, 100 + 18 * shown.len() as u32)
                .bars(0.0, shown.iter().map(|&j| w[j].min(0.0)), Style::series(0))
                .bars(0.0, shown.iter().map(|&j| w[j].max(0.0)), Style::series(1)),
        );
    }
    let text =
        "The largest coefficients of the features as the model sees them, after any scaling.";
    page.heading("Coefficients").text(text).charts(&charts)
}
