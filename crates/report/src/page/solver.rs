//! How close to optimal the fit is, and how it got there.

use dualfit::{Pipeline, Progress, significant};
use dualfit_plot::{Axis, Chart, Page, Style, number};

use super::{NO_GAP, gap};
use crate::Fitted;

pub fn add(page: Page, fitted: &Fitted) -> Page {
    let pipeline = &fitted.pipeline;
    let (certificate, training) = (pipeline.certificate(), pipeline.training());
    let page = page.heading("Solver").facts([
        ("status", pipeline.status().to_string()),
        ("relative gap", gap(certificate.relative_gap())),
        ("primal", significant(certificate.primal)),
        ("dual", certificate.dual.map_or("none".into(), significant)),
        ("rows", training.rows.to_string()),
        ("features", training.features.to_string()),
        ("time to fit", format!("{} s", number(fitted.fit_seconds, 2))),
    ]);
    convergence(page, pipeline, &fitted.history)
}

fn convergence(page: Page, pipeline: &Pipeline, history: &[Progress]) -> Page {
    if pipeline.model().parts().iter().any(|model| model.blend().is_some()) {
        return page.text("Each member of the blend is a convex problem of its own. These are their sums, and the worst gap.");
    }
    let training = pipeline.training();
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
