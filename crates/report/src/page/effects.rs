//! How the prediction follows each main column.

use dualfit::datasets::Content;
use dualfit::{Direction, Effect, EffectPoint, Importance, Influence, Reading};
use dualfit_plot::{Axis, Chart, Page, Style};

use super::{clipped, figure, percent};

/// The most columns whose direction is put in words.
pub const DESCRIBED: usize = 10;
/// The most columns that get a chart.
const DRAWN: usize = 6;
/// The most targets that get their own words and charts.
const TARGETS: usize = 3;
/// The most classes in one chart.
const LINES: usize = 5;

pub fn add(page: Page, influence: &Influence) -> Page {
    let main = influence.columns.iter().filter_map(|own| Some((&own.name, own.effect.as_ref()?)));
    let main = Vec::from_iter(main.take(DRAWN));
    if main.is_empty() {
        return page;
    }
    let mut page = page.heading("The effect of each main column");
    for outputs in groups(influence) {
        // One scale for all, so that a small effect looks small.
        let points = main.iter().flat_map(|(_, effect)| &effect.points);
        let means = points.map(|point| &point.means).chain([&influence.means]);
        let values = means.flat_map(|means| outputs.iter().map(|&k| means[k]));
        let [low, high] = values.fold([f64::MAX, f64::MIN], |[a, b], y| [a.min(y), b.max(y)]);
        let range = [low - (high - low) / 20.0, high + (high - low) / 20.0];
        let chart = |&(name, effect): &(&String, &Effect)| {
            let outputs = most_moved(effect, &outputs);
            match effect.content {
                Content::Number => curves(influence, name, effect, &outputs, range),
                _ => bars(influence, name, effect, outputs[0], range),
            }
        };
        page = page.charts(&Vec::from_iter(main.iter().map(chart)));
    }
    page.aside(
        "The mean prediction when every row is given the same value of one column, and keeps its \
         others. Numbers are tried at even steps through the rows, and of many categories the commonest. \
         Bars start from the mean prediction. This is what the model does; it does not show that the column is a cause.",
    )
}

/// The outputs that share their units: all classes, or each target alone.
fn groups(influence: &Influence) -> Vec<Vec<usize>> {
    let all = 0..influence.outputs.len();
    match influence.reading {
        Reading::Prediction => all.take(TARGETS).map(|k| vec![k]).collect(),
        _ => vec![all.collect()],
    }
}

fn most_moved(effect: &Effect, outputs: &[usize]) -> Vec<usize> {
    let reach =
        |k: usize| effect.extremes(k).map_or(0.0, |[low, high]| high.means[k] - low.means[k]);
    let mut outputs = outputs.to_vec();
    outputs.sort_by(|&a, &b| reach(b).total_cmp(&reach(a)));
    outputs.truncate(LINES);
    outputs
}

fn quantity(influence: &Influence, output: usize) -> String {
    let name = &influence.outputs[output];
    match influence.reading {
        Reading::Prediction => format!("predicted {name}"),
        Reading::Probability => format!("probability of {name}"),
        Reading::Decision => format!("score for {name}"),
        Reading::Share => format!("share predicted {name}"),
    }
}

/// A column's effect in words, for each target. Of many classes, it is that on the one which it moves most.
pub fn directions(influence: &Influence, column: &Importance) -> Vec<String> {
    let Some(effect) = &column.effect else { return vec!["too few values to tell".into()] };
    let words = |outputs: Vec<usize>| course(influence, effect, most_moved(effect, &outputs)[0]);
    groups(influence).into_iter().filter_map(words).collect()
}

fn course(influence: &Influence, effect: &Effect, k: usize) -> Option<String> {
    let at = |point: &EffectPoint| {
        let mean = match influence.reading {
            Reading::Probability | Reading::Share => percent(point.means[k]),
            _ => figure(point.means[k]),
        };
        match (point.value, clipped(&point.label)) {
            (Some(_), value) => format!("{mean} at {value}"),
            (None, level) => format!("{mean} for “{level}”"),
        }
    };
    let ordered = Vec::from_iter(effect.points.iter().filter(|point| point.value.is_some()));
    let ends = || Some(format!("{} to {}", at(ordered.first()?), at(ordered.last()?)));
    let [low, high] = effect.extremes(k)?;
    let extremes = format!("{} and {}", at(low), at(high));
    let is_alone = influence.reading == Reading::Prediction && influence.outputs.len() == 1;
    let what = if is_alone { "the prediction".into() } else { quantity(influence, k) };
    Some(match effect.direction(k) {
        Some(Direction::Rises) => format!("↗ {what} rises, from {}", ends()?),
        Some(Direction::Falls) => format!("↘ {what} falls, from {}", ends()?),
        Some(Direction::RisesThenFalls) => format!("{what} rises, then falls, between {extremes}"),
        Some(Direction::FallsThenRises) => format!("{what} falls, then rises, between {extremes}"),
        Some(Direction::Wavers) => format!("{what} goes up and down, between {extremes}"),
        None => format!("{what} lies between {extremes}"),
    })
}

fn curves(
    influence: &Influence,
    name: &str,
    effect: &Effect,
    outputs: &[usize],
    range: [f64; 2],
) -> Chart {
    let label = match (outputs, influence.reading) {
        (&[only], _) => quantity(influence, only),
        (_, Reading::Share) => "share predicted".into(),
        _ => "probability".into(),
    };
    let is_whole = effect.points.iter().filter_map(|point| point.value).all(|x| x.fract() == 0.0);
    let x = if is_whole { Axis::count(name) } else { Axis::linear(name) };
    let mut chart = Chart::new(name, x, Axis::linear(label).range(range)).size(480, 280);
    for (rank, &k) in outputs.iter().enumerate() {
        let place = |point: &EffectPoint| Some([point.value?, point.means[k]]);
        let points = Vec::from_iter(effect.points.iter().filter_map(place));
        // A class keeps its colour from chart to chart, if all of them are drawn.
        let style = Style::series(if outputs.len() == influence.outputs.len() { k } else { rank });
        let named = if outputs.len() > 1 {
            style.clone().label(&influence.outputs[k])
        } else {
            style.clone()
        };
        let missing = effect.points.iter().find(|point| point.value.is_none());
        if let Some(missing) = missing.filter(|_| outputs.len() == 1) {
            let level = points.iter().map(|&[x, _]| [x, missing.means[k]]);
            chart = chart.line(level, Style::series(1).weight(0.6).label("when missing"));
        }
        chart = chart.line(points.clone(), named).points(points, style);
    }
    chart
}

fn bars(influence: &Influence, name: &str, effect: &Effect, k: usize, range: [f64; 2]) -> Chart {
    let (mut points, mean) = (Vec::from_iter(&effect.points), influence.means[k]);
    if effect.content != Content::Time {
        points.sort_by(|a, b| b.means[k].total_cmp(&a.means[k]));
    }
    let x = Axis::linear(quantity(influence, k)).range(range);
    let title = match effect.content {
        Content::Text => format!("{name}, if it is this one word"),
        _ => name.into(),
    };
    Chart::new(title, x, Axis::categories("", points.iter().map(|point| &point.label)))
        .size(480, 280.min(100 + 30 * points.len() as u32))
        .bars(mean, points.iter().map(|point| point.means[k].min(mean)), Style::series(0))
        .bars(mean, points.iter().map(|point| point.means[k].max(mean)), Style::series(1))
        .line([[mean, -0.5], [mean, points.len() as f64]], Style::guide())
}
