//! How a regression meets its rows.

use dualfit::{Pipeline, Response, Review};
use dualfit_plot::{Axis, Chart, Grid, Page, Style};

use super::sample::MOST;
use super::verdict;
use crate::Result;

/// The most targets that get charts. Each adds some thousands of points to the page.
pub const TARGETS: usize = 10;

pub fn add(mut page: Page, review: &Review<'_>) -> Result<Page> {
    let (held, names) = (review.predictions(), target_names(review.pipeline()));
    let step = held.rows.len().div_ceil(MOST).max(1);
    let each = held.truth.parts().zip(held.predicted.columns());
    for (name, (truth, predicted)) in names.iter().zip(each).take(TARGETS) {
        let of = if names.len() > 1 { format!(" of {name}") } else { String::new() };
        let (observed, predicted) =
            (rates(truth.values()?.values, &truth), rates(&predicted, &truth));
        let points = predicted.into_iter().zip(observed).map(|(f, y)| [f, y]);
        let charts =
            charts(&rate_name(review.pipeline(), name), &Vec::from_iter(points.step_by(step)));
        page = page.heading(&format!("Residuals{of}")).charts(&charts);
    }
    let drawn = held.rows.len().div_ceil(step);
    let part = if step > 1 { format!("{drawn} of the") } else { "The".into() };
    Ok(page.aside(&format!(
        "{part} {} are drawn. A bend in the residuals is a pattern that the model misses, and a \
         fan means that its errors grow with the prediction.",
        verdict::rows(review)
    )))
}

pub fn target_names(pipeline: &Pipeline) -> Vec<String> {
    match pipeline.targets() {
        [] => vec![pipeline.columns().target.unwrap_or("target".into())],
        several => several.iter().map(|target| target.name.clone()).collect(),
    }
}

/// Values for an exposure of 1, at which rows can be compared.
pub fn rates(values: &[f64], of: &Response) -> Vec<f64> {
    let exposure = |i: usize| of.exposure.as_ref().map_or(1.0, |all| all[i]);
    values.iter().enumerate().map(|(i, value)| value / exposure(i)).collect()
}

pub fn rate_name(pipeline: &Pipeline, target: &str) -> String {
    pipeline.columns().exposure.map_or(target.into(), |exposure| format!("{target} / {exposure}"))
}

fn charts(target: &str, observed: &[[f64; 2]]) -> [Chart; 2] {
    let [range, _] = Grid::around(observed, 2).ranges();
    let (predicted, dots) = (Axis::linear("prediction").range(range), Style::series(0).weight(0.8));
    [
        Chart::new("Observed against predicted", predicted.clone(), Axis::linear(target))
            .points(observed.iter().copied(), dots.clone())
            .line(range.map(|f| [f, f]), Style::guide()),
        Chart::new("Residuals", predicted, Axis::linear("observed − predicted"))
            .points(observed.iter().map(|&[f, y]| [f, y - f]), dots)
            .line(range.map(|f| [f, 0.0]), Style::guide()),
    ]
}
