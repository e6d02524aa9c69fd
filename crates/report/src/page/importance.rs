//! Which columns matter, and in which direction.

use dualfit::{Importance, Influence, Review, Task};
use dualfit_plot::{Axis, Chart, Page, Style, number};

use super::{effects, verdict};

/// The most bars of the chart.
const BARS: usize = 15;
/// The most columns that the first sentence names.
const NAMED: usize = 3;

pub fn add(page: Page, review: &Review<'_>, influence: &Influence) -> Page {
    let is_main = |column: &&Importance| column.is_clear || column.effect.is_some();
    let main = Vec::from_iter(influence.columns.iter().filter(is_main));
    let names = Vec::from_iter(main.iter().take(NAMED).map(|own| format!("“{}”", own.name)));
    let has_target = review.pipeline().task() != Task::Novelty;
    let is_lost = has_target && review.has_learnt().is_ok_and(|has| !has);
    let mut page = page.lead(&match &names[..] {
        [] => "No column makes a clear difference to the score.".into(),
        _ if is_lost => format!(
            "The model leans most on {}. It does not clearly beat guessing, so that may be chance.",
            names.join(", ")
        ),
        [only] => format!("Only {only} makes a clear difference."),
        [first, rest @ ..] => format!("{first} matters most, then {}.", rest.join(" and ")),
    });
    if influence.columns.is_empty() {
        return page;
    }
    page = page.charts([&chart(influence)]);
    if !main.is_empty() {
        page = page.table(&table(influence, &main[..main.len().min(effects::DESCRIBED)]));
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
            .size(480, 100 + 20 * shown.len() as u32)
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
    let rows = |own: &&Importance| {
        let mut first = Some([own.name.clone(), number(own.fall, 2)]);
        let row =
            move |words| first.take().unwrap_or_default().into_iter().chain([words]).collect();
        effects::directions(influence, own).into_iter().map(row)
    };
    let head = ["column", measure(influence), "direction"].map(String::from).to_vec();
    [head].into_iter().chain(columns.iter().flat_map(rows)).collect()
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
