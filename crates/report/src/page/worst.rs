//! The rows that the model gets most wrong, so that the reader can look them up.

use dualfit::{Importance, Influence, Miss, Predicted, Review, Task, significant};
use dualfit_plot::Page;

use super::residuals::{TARGETS, target_names};
use super::{clipped, figure, percent, verdict};
use crate::Result;

/// The most rows of a table, and the most of the input's columns.
const ROWS: usize = 10;
const COLUMNS: usize = 5;

pub fn add(page: Page, review: &Review<'_>, influence: Option<&Influence>) -> Result<Page> {
    let (pipeline, dataset) = (review.pipeline(), review.dataset());
    let columns = influence.map_or(&[][..], |own| &own.columns[..own.columns.len().min(COLUMNS)]);
    let (heading, order) = match pipeline.task() {
        Task::Novelty => ("The farthest outliers", "the farthest outside first"),
        Task::Regression => ("The worst errors", "the largest error first"),
        _ => ("The worst errors", "the most confident mistake first"),
    };
    let mut page = page.heading(heading);
    for (target, name) in target_names(pipeline).iter().enumerate().take(TARGETS) {
        let misses = review.worst(target, ROWS)?;
        if misses.is_empty() {
            page = page.text("There are none.");
            continue;
        }
        let has_lines = dataset.line(0).is_some();
        let place = |miss: &Miss| dataset.line(miss.row).unwrap_or(miss.row as u64 + 1).to_string();
        let mut table = vec![column(if has_lines { "line" } else { "row" }, &misses, place)];
        table.extend(outcomes(review, target, name, &misses)?);
        table.extend(columns.iter().map(|Importance { name, column: k, .. }| {
            column(name, &misses, |miss| clipped(&review.cell(miss.row, *k).unwrap_or_default()))
        }));
        let row = |i: usize| Vec::from_iter(table.iter().map(|column| column[i].clone()));
        page = page.table(&Vec::from_iter((0..=misses.len()).map(row)));
    }
    Ok(page.aside(&format!(
        "Of the {}, {order}, with their lines in the file and the columns that matter most.",
        verdict::rows(review)
    )))
}

fn column(head: &str, misses: &[Miss], cell: impl Fn(&Miss) -> String) -> Vec<String> {
    [head.to_owned()].into_iter().chain(misses.iter().map(cell)).collect()
}

/// The columns of what was true and what was predicted.
fn outcomes(
    review: &Review<'_>,
    target: usize,
    name: &str,
    misses: &[Miss],
) -> Result<Vec<Vec<String>>> {
    let held = review.predictions();
    if review.pipeline().task() == Task::Novelty {
        return Ok(vec![column("decision value", misses, |miss| figure(-miss.size))]);
    }
    if let (Predicted::Classes(found), Some(truth)) = (&held.predicted, held.truth.labels()) {
        let class = |of: &[usize], miss: &Miss| clipped(&truth.classes[of[miss.position]]);
        let mut columns = vec![
            column(name, misses, |miss| class(&truth.indices, miss)),
            column("predicted", misses, |miss| class(found, miss)),
        ];
        let sureness = |miss: &Miss| {
            review
                .probabilities(found[miss.position])
                .map_or(String::new(), |p| percent(p[miss.position]))
        };
        columns.extend(
            held.probabilities.is_some().then(|| column("its probability", misses, sureness)),
        );
        return Ok(columns);
    }
    let each = held.truth.parts().zip(held.predicted.columns()).nth(target);
    let Some((truth, found)) = each else { return Ok(Vec::new()) };
    let truth = truth.values()?.values;
    Ok(vec![
        column(name, misses, |miss| significant(truth[miss.position])),
        column("predicted", misses, |miss| figure(found[miss.position])),
        column("error", misses, |miss| figure(truth[miss.position] - found[miss.position])),
    ])
}
