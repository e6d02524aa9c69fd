//! How well a classifier ranks its rows, whether its probabilities come true, and what it confuses.

use dualfit::datasets::metrics::{calibration_curve, precision_recall_curve, roc_curve};
use dualfit::{ClassScores, Review, Scores};
use dualfit_plot::{Axis, Chart, Page, Style};

use super::{figure, verdict};
use crate::{Result, describe};

/// The most classes that get curves, the commonest first.
const CURVES: usize = 6;
/// The most mistakes that stand in for a confusion matrix too wide to read.
const PAIRS: usize = 10;
/// A point of a calibration curve stands for about this many rows, within these numbers of points.
const BIN: usize = 40;
const BINS: [usize; 2] = [3, 10];

pub fn add(page: Page, review: &Review<'_>, scores: &Scores) -> Result<Page> {
    let Scores::Classification { classes, confusion, .. } = scores else { return Ok(page) };
    let mut shown = Vec::from_iter((0..classes.len()).filter(|&k| classes[k].support > 0.0));
    shown.sort_by(|&a, &b| classes[b].support.total_cmp(&classes[a].support));
    let mut text = format!(
        "On the {}. Chance would have the diagonal as its ROC curve.",
        verdict::rows(review)
    );
    match review.pipeline().positive_class() {
        Some(positive) => shown = vec![positive],
        None if shown.len() > CURVES => {
            shown.truncate(CURVES);
            text += &format!(" Each of the {CURVES} commonest classes is set against the rest.");
        }
        None => text += " Each class is set against the rest.",
    }
    shown.sort_unstable();
    text += match review.predictions().probabilities {
        Some(_) => " Probabilities that come true lie on the diagonal of the last chart.",
        None => " The model has no probabilities, so there is no calibration curve.",
    };
    let page = page.heading("Ranking and calibration");
    let page = page.charts(&curves(review, classes, &shown)?).aside(&text).heading("Confusion");
    Ok(page.table(
        &describe::confusion(classes, confusion).unwrap_or_else(|| mistakes(classes, confusion)),
    ))
}

fn curves(review: &Review<'_>, classes: &[ClassScores], shown: &[usize]) -> Result<Vec<Chart>> {
    let truth = review.predictions().truth.classes()?;
    let chart = |title: &str, x: &str, y: &str| {
        let [x, y] = [x, y].map(|label| Axis::linear(label).range([-0.02, 1.02]));
        Chart::new(title, x, y).size(314, 330)
    };
    let diagonal = |chart: Chart| chart.line([[0.0, 0.0], [1.0, 1.0]], Style::guide());
    let mut roc = diagonal(chart("ROC curve", "false positive rate", "recall"));
    let mut recall = chart("Precision against recall", "recall", "precision");
    let (mut bins, total) = (Vec::new(), classes.iter().map(|own| own.support).sum::<f64>());
    for (rank, &class) in shown.iter().enumerate() {
        let (Some(evidence), own) = (review.evidence(class), &classes[class]) else { continue };
        let style = Style::series(rank).label(&own.class);
        if shown.len() == 1 {
            recall = recall.line([0.0, 1.0].map(|x| [x, own.support / total]), Style::guide());
        }
        roc = roc.line(thinned(roc_curve(truth, class, &evidence)?), style.clone());
        recall =
            recall.line(thinned(precision_recall_curve(truth, class, &evidence)?), style.clone());
        if shown.len() == 1 {
            let mark = Style::series(1).weight(1.5).label("as it predicts");
            recall = recall.points((own.recall > 0.0).then_some([own.recall, own.precision]), mark);
        }
        if let Some(p) = review.probabilities(class) {
            let curve =
                calibration_curve(truth, class, &p, (p.len() / BIN).clamp(BINS[0], BINS[1]))?;
            bins.push((
                rank,
                style,
                Vec::from_iter(curve.iter().map(|at| [at.predicted, at.observed])),
            ));
        }
    }
    // A rare class's probabilities would all lie in one corner.
    let top = bins
        .iter()
        .flat_map(|(.., points)| points.iter().flatten())
        .fold(0.0, |a: f64, &b| a.max(b));
    let axis = |label| Axis::linear(label).range([-0.02 * top, 1.05 * top]);
    let calibration = (!bins.is_empty()).then(|| {
        let chart =
            Chart::new("Calibration", axis("predicted probability"), axis("observed share"));
        bins.into_iter().fold(diagonal(chart.size(314, 330)), |chart, (rank, style, points)| {
            chart.line(points.clone(), style).points(points, Style::series(rank))
        })
    });
    Ok([roc, recall].into_iter().chain(calibration).collect())
}

/// A curve in the unit square, without the points that lie within a pixel of the one before.
fn thinned(mut curve: Vec<[f64; 2]>) -> Vec<[f64; 2]> {
    const PIXEL: f64 = 0.004;
    let last = curve.last().copied();
    curve.dedup_by(|next, kept| (next[0] - kept[0]).hypot(next[1] - kept[1]) < PIXEL);
    curve.extend(last);
    curve
}

fn mistakes(classes: &[ClassScores], confusion: &[Vec<f64>]) -> Vec<Vec<String>> {
    let all = (0..classes.len()).flat_map(|a| (0..classes.len()).map(move |b| (a, b)));
    let mut pairs = Vec::from_iter(all.filter(|&(a, b)| a != b && confusion[a][b] > 0.0));
    pairs.sort_by(|&(a, b), &(c, d)| confusion[c][d].total_cmp(&confusion[a][b]));
    let row = |(a, b): (usize, usize)| {
        vec![classes[a].class.clone(), classes[b].class.clone(), figure(confusion[a][b])]
    };
    let head = ["true class", "most often mistaken for", "rows"].map(String::from).to_vec();
    [head].into_iter().chain(pairs.into_iter().take(PAIRS).map(row)).collect()
}
