//! `--report`: one self-contained HTML page about a fit, a path or a search.

mod classes;
mod coefficients;
mod path;
mod residuals;
mod sample;
mod search;

use std::time::Duration;

use anyhow::Result;
use dualfit::{
    Control, Family, Note, Pipeline, Progress, RegularisationPath, Settings, Task, significant,
};
use dualfit_plot::{Axis, Chart, Page, Style, number};

use crate::fitted::Fitted;
use crate::watch;
use sample::Sample;

/// Where a gap of zero is drawn on a logarithmic axis: below anything that `f64` resolves.
const NO_GAP: f64 = 1e-17;

/// The page of a fit, and of the search that chose it if there was one.
pub fn fit(fitted: &Fitted<'_>, summary: &str) -> Result<String> {
    let Fitted { pipeline, dataset, .. } = fitted;
    let (certificate, training) = (pipeline.certificate(), pipeline.training());
    let target = pipeline.columns().target.map(|name| format!(" for {name}"));
    let mut page = Page::new(&format!("{}{}", pipeline.family(), target.unwrap_or_default()))
        .facts([
            ("status", pipeline.status().to_string()),
            ("relative gap", gap(certificate.relative_gap())),
            ("primal", significant(certificate.primal)),
            ("dual", certificate.dual.map_or("none".into(), significant)),
            ("rows", training.rows.to_string()),
            ("features", training.features.to_string()),
            ("time to fit", format!("{} s", number(fitted.fit_seconds, 2))),
        ]);
    page = warnings(page, dataset.notes().iter().chain(pipeline.notes()));
    if let Some(tuned) = fitted.tuned {
        page = search::add(page, tuned);
    }
    let sample = Sample::new(pipeline, dataset)?;
    page = match pipeline.task() {
        Task::Regression => residuals::add(page, &sample)?,
        _ => classes::add(page, &sample)?,
    };
    page = coefficients::add(page, pipeline);
    if matches!(pipeline.family(), Family::Lasso | Family::ElasticNet)
        && pipeline.targets().is_empty()
    {
        page = own_path(page, fitted);
    }
    page = convergence(page, pipeline, &fitted.history);
    Ok(page.heading("Summary").verbatim(summary).to_html())
}

/// The page of a regularisation path.
pub fn path(path: &RegularisationPath, summary: &str) -> String {
    let page = Page::new(&format!("The {} path", path.family)).facts([
        ("status", path.status().to_string()),
        ("worst relative gap", gap(path.relative_gap())),
        ("points", path.points.len().to_string()),
    ]);
    let page = path::add(page, path, None).charts(&path::certificates(path));
    page.heading("Summary").verbatim(summary).to_html()
}

fn warnings<'a>(page: Page, notes: impl IntoIterator<Item = &'a Note>) -> Page {
    let warnings = notes.into_iter().filter(|note| note.warning);
    warnings.fold(page, |page, note| page.text(&format!("Warning: {}", note.text)))
}

fn gap(gap: Option<f64>) -> String {
    gap.map_or("none".into(), |gap| format!("{gap:.1e}"))
}

/// Shows where a sparse fit lies on its path, if that path is quick to follow.
fn own_path(page: Page, Fitted { pipeline, dataset, control, .. }: &Fitted<'_>) -> Page {
    /// A picture is not worth a longer wait.
    const PATIENCE: Duration = Duration::from_secs(5);
    let settings = Settings { alpha: None, ..pipeline.settings().clone() };
    let control =
        watch::cancellable(Control::default().time_limit(PATIENCE).memory(control.memory));
    match RegularisationPath::fit(dataset, &settings, 60, 1e-3, &control) {
        Ok(mut path) => {
            path.points.retain(|point| point.fit.status.converged());
            path::add(page, &path, pipeline.settings().alpha)
        }
        Err(error) => page.text(&format!("There is no path to draw: {error}")),
    }
}

fn convergence(page: Page, pipeline: &Pipeline, history: &[Progress]) -> Page {
    let (page, training) = (page.heading("Convergence"), pipeline.training());
    let last = Progress::new(training.iterations, pipeline.certificate());
    let has_gap = last.relative_gap.is_some();
    let place = |at: &Progress| {
        let gap = at.relative_gap.map_or(f64::NAN, |gap| gap.abs().max(NO_GAP));
        [at.iteration as f64, if has_gap { gap } else { at.primal }]
    };
    let points: Vec<_> = history.iter().map(place).collect();
    if points.len() < 2 {
        return page.text("The solver finished in one step, so there is no history to draw.");
    }
    let y = if has_gap { Axis::log("relative gap") } else { Axis::linear("objective") };
    let title = if has_gap { "The duality gap" } else { "The objective; no gap bounds it" };
    let mut chart = Chart::new(title, Axis::count("iteration"), y);
    if has_gap {
        let end = history.iter().map(|at| at.iteration).max().unwrap_or(0) as f64;
        let target = [0.0, end].map(|iteration| [iteration, training.target_gap]);
        chart = chart.line(target, Style::series(1).weight(0.75).label("target"));
    }
    // Problems that were solved side by side, such as class pairs, each count from the start.
    if history.is_sorted_by_key(|at| at.iteration) {
        let runs = points.chunk_by(|a, b| a[0] == b[0]);
        let latest = runs.filter_map(|run| run.last().copied());
        let chart = chart.line(latest.clone(), Style::series(0));
        page.charts([&chart.points(latest.rev().take(1), Style::series(0))])
    } else {
        page.text("Several problems or phases were solved, and each counts its own iterations.")
            .charts([&chart.points(points, Style::series(0).weight(0.8))])
    }
}
