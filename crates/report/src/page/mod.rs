//! One self-contained HTML page about a fit, a path, a search or a saved model.

mod boundary;
mod classes;
mod coefficients;
mod curve;
mod effects;
mod importance;
mod path;
mod residuals;
mod sample;
mod search;
mod solver;
mod verdict;
mod worst;

use std::time::Duration;

use dualfit::{Control, Family, Note, Pipeline, RegularisationPath, Review, Settings, Task};
use dualfit_plot::{Page, number};

use crate::front::beside;
use crate::{Fitted, Result};

/// Where a gap of zero is drawn on a logarithmic axis: below anything that `f64` resolves.
const NO_GAP: f64 = 1e-17;

/// The page of a fit, and of the search that chose it if there was one.
pub fn fit(fitted: &Fitted, summary: &str) -> Result<String> {
    let Fitted { pipeline, dataset, control, .. } = fitted;
    let notes = Vec::from_iter(dataset.notes().iter().chain(pipeline.notes()));
    let mut page = title(pipeline);
    if !fitted.status().converged() {
        let status = fitted.status();
        page = page.alert(&format!("The work stopped with {status}, so a better model may exist."));
    }
    page = judgement(page, &Review::of_fit(pipeline, dataset)?, &notes, control)?;
    page = match pipeline.task() {
        Task::Regression => curve::add(page, pipeline, dataset)?,
        _ => boundary::add(page, &sample::Sample::new(pipeline, dataset)?)?,
    };
    page = coefficients::add(page, pipeline);
    if matches!(pipeline.family(), Family::Lasso | Family::ElasticNet)
        && pipeline.targets().is_empty()
    {
        page = own_path(page, fitted);
    }
    if let Some(found) = &fitted.search {
        page = search::add(page, &found.tuned);
    }
    Ok(solver::add(page, fitted).heading("Summary").verbatim(summary).to_html())
}

/// The page of a saved model on the rows of a file. `control` has the seed, and may ask to stop.
pub fn evaluation(
    review: &Review<'_>,
    notes: &[&Note],
    summary: &str,
    control: &Control,
) -> Result<String> {
    let page = judgement(title(review.pipeline()), review, notes, control)?;
    Ok(coefficients::add(page, review.pipeline()).heading("Summary").verbatim(summary).to_html())
}

fn title(pipeline: &Pipeline) -> Page {
    let target = pipeline.columns().target.map(|name| format!(" for {name}"));
    Page::new(&format!("{}{}", pipeline.family(), target.unwrap_or_default()))
}

/// What an analyst asks first: how good it is, which columns matter, and where it goes wrong.
fn judgement(page: Page, review: &Review<'_>, notes: &[&Note], control: &Control) -> Result<Page> {
    /// The work is bounded by its size, so only a model that is far dearer than it looks meets this.
    const PATIENCE: Duration = Duration::from_secs(60);
    let evaluation = review.evaluate()?;
    let notes = Vec::from_iter(notes.iter().copied().chain(&evaluation.notes));
    let page = verdict::add(page, review, &evaluation, &notes)?.heading("Which columns matter?");
    let control = beside(control).time_limit(PATIENCE).seed(control.seed);
    let influence = review.influence(&control);
    let page = match &influence {
        Ok(influence) => effects::add(importance::add(page, review, influence), influence),
        Err(error) => page.text(&format!("That was not measured: {}.", reason(error))),
    };
    let page = match review.pipeline().task() {
        Task::Regression => residuals::add(page, review)?,
        _ => classes::add(page, review, &evaluation.scores)?,
    };
    worst::add(page, review, influence.as_ref().ok())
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
    warnings.fold(page, |page, note| page.alert(&format!("Warning: {}", note.text)))
}

/// The solvers' own words for a stop would say that there is no model.
pub(crate) fn reason(error: &dualfit::Error) -> String {
    let stopped = |why| format!("the work stopped with {}", dualfit::Status::from(why));
    error.stopped().map_or_else(|| error.to_string(), stopped)
}

/// A number to as many digits as a sample of rows can tell, and with all those before the point.
fn figure(value: f64) -> String {
    if (100.0..1e9).contains(&value.abs()) { format!("{value:.0}") } else { number(value, 3) }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

/// The start of a cell, which may hold a whole essay.
fn clipped(text: &str) -> String {
    const LETTERS: usize = 40;
    let cut = text.char_indices().nth(LETTERS);
    cut.map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

fn gap(gap: Option<f64>) -> String {
    gap.map_or("none".into(), |gap| format!("{gap:.1e}"))
}

/// Shows where a sparse fit lies on its path, if that path is quick to follow.
fn own_path(page: Page, Fitted { pipeline, dataset, control, .. }: &Fitted) -> Page {
    /// A picture is not worth a longer wait.
    const PATIENCE: Duration = Duration::from_secs(5);
    let settings = Settings { alpha: None, ..pipeline.settings().clone() };
    let control = beside(control).time_limit(PATIENCE).memory(control.memory);
    match RegularisationPath::fit(dataset, &settings, 60, 1e-3, &control) {
        Ok(mut path) => {
            path.points.retain(|point| point.fit.status.converged());
            path::add(page, &path, pipeline.settings().alpha)
        }
        Err(error) => page.text(&format!("There is no path to draw: {error}")),
    }
}
