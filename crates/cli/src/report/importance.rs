//! Which columns matter, and in which direction.

use dualfit::{Importance, Influence, Review, Skill, Task};
use dualfit_plot::{Axis, Chart, Page, Style, number};

use super::{effects, verdict};

/// The most bars of the chart.
const BARS: usize = 15;
/// The most columns that the first sentence names.
const NAMED: usize = 3;

pub fn add(page: Page, review: &Review<'_>, influence: &Influence) -> Page {
    let clear = Vec::from_iter(influence.columns.iter().filter(|column| column.is_clear));
    let names = Vec::from_iter(clear.iter().take(NAMED).map(|column| column.name.as_str()));
    let mut page = page.lead(&match &names[..] {
        [] => "No column makes a clear difference to the score.".into(),
        [only] => format!("Only {only} makes a clear difference."),
        [first, rest @ ..] => format!("{first} matters most, then {}.", rest.join(" and ")),
    });
    let is_lost = |(_, skill)| skill != Skill::Clear;
    let has_target = review.pipeline().task() != Task::Novelty;
    if has_target && !clear.is_empty() && review.score().is_ok_and(is_lost) {
        page = page.text("The model does not clearly beat guessing, so read these with caution.");
    }
    if influence.columns.is_empty() {
        return page;
    }
    page = page.charts([&chart(influence)]);
    if !clear.is_empty() {
        page = page.table(&table(influence, &clear[..clear.len().min(effects::DESCRIBED)]));
    }
    page.aside(&method(review, influence))
}

fn measure(influence: &Influence) -> &'static str {
    match influence.metric {
        "r2" => "fall in R²",
        "d2" => "fall in D²",
        "auc" => "fall in AUC",
        _ => "change in the decision value",
    }
}

fn chart(influence: &Influence) -> Chart {
    let shown = &influence.columns[..influence.columns.len().min(BARS)];
    let falls = |clear| {
        shown.iter().map(move |own| if own.is_clear == clear { own.fall } else { f64::NAN })
    };
    let y = Axis::categories("", shown.iter().map(|own| &own.name));
    let mut chart =
        Chart::new("What is lost when a column is shuffled", Axis::linear(measure(influence)), y)
            .size(560, 100 + 20 * shown.len() as u32)
            .bars(0.0, falls(true), Style::series(0));
    if shown.iter().any(|own| !own.is_clear) {
        chart = chart.bars(0.0, falls(false), Style::guide().label("slight, or may be chance"));
    }
    shown.iter().enumerate().fold(chart, |chart, (i, own)| {
        let ends = [-2.0, 2.0].map(|side| [own.fall + side * own.standard_error, i as f64]);
        chart.line(ends, Style::ink().weight(0.5))
    })
}

fn table(influence: &Influence, columns: &[&Importance]) -> Vec<Vec<String>> {
    let row = |own: &&Importance| {
        vec![own.name.clone(), number(own.fall, 2), effects::direction(influence, own)]
    };
    let head = ["column", measure(influence), "direction"].map(String::from).to_vec();
    [head].into_iter().chain(columns.iter().map(row)).collect()
}

fn method(review: &Review<'_>, Influence { columns, inputs, .. }: &Influence) -> String {
    let mut text = format!(
        "Each column in turn is shuffled among the {}, or a sample of them. The lines span two \
         standard errors each way. Columns that say the same thing can share their importance, or hide it.",
        verdict::rows(review)
    );
    if columns.len() < *inputs {
        let measured = columns.len();
        text += &format!(
            " Of {inputs} columns, the {measured} that move the model most were measured."
        );
    }
    text
}
