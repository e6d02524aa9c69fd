//! Partial dependence: the mean prediction when every row is given the same value of a column.

use std::collections::BTreeMap;

use dualfit_datasets::Content;

use super::probe::{Probe, encode};
use super::{Review, entry, shuffled, words};
use crate::Error;

/// The most values of a column that are tried, beside a missing one.
pub(super) const POINTS: usize = 12;
/// The most rows from which they are taken.
const ROWS: usize = 1000;
/// The share of the rows that is left out at each end, where a few would stretch the axis.
const TAIL: f64 = 0.02;
/// A curve keeps its direction if no more than this share of its movement is against it.
const WOBBLE: f64 = 0.2;

/// How the model's readings follow one column. It describes the model, and shows no cause.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Effect {
    /// What the column holds.
    pub content: Content,
    /// Rising numbers or times and then any missing value, categories from the commonest down, or the
    /// words that go most with the predictions, each as the whole text.
    pub points: Vec<EffectPoint>,
}

/// A value that the column has in some row, or a word of it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct EffectPoint {
    /// The value in words.
    pub label: String,
    /// The number, the days since 1970 or the seconds. A category and a missing value have none.
    pub value: Option<f64>,
    /// The mean reading of each of the [outputs](super::Influence::outputs).
    pub means: Vec<f64>,
}

/// Where a reading goes as a column's value rises.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum Direction {
    Rises,
    Falls,
    RisesThenFalls,
    FallsThenRises,
    Wavers,
}

/// A row that has a value, the value in words, and its number.
type Source = (usize, String, Option<f64>);

impl Effect {
    pub(super) fn new(
        review: &Review<'_>,
        probe: &Probe<'_>,
        column: usize,
        seed: u64,
    ) -> Result<Option<Self>, Error> {
        let content = review.columns[column].content;
        let mut rows = shuffled(review.predictions.rows.clone(), seed);
        rows.truncate(ROWS);
        let point = |label, value, scores| EffectPoint {
            label,
            value,
            means: probe.means(&probe.readings(scores)),
        };
        let of_row =
            |(row, label, value): Source| Ok(point(label, value, probe.fixed(column, row)?));
        let of_word = |feature: &String| {
            let word = feature.get(review.columns[column].name.len() + 1..).unwrap_or(feature);
            Ok(point(word.into(), None, probe.worded(column, feature)?))
        };
        let points: Result<Vec<_>, Error> = match content {
            Content::Number | Content::Time => {
                quantiles(review, column, &rows)?.into_iter().map(of_row).collect()
            }
            Content::Text => words::telling(review, column, POINTS)?.iter().map(of_word).collect(),
            _ => commonest(review, column, &rows).into_iter().map(of_row).collect(),
        };
        let points = points?;
        Ok((points.len() > 1).then_some(Self { content, points }))
    }

    /// The points with the lowest and the highest reading of an output. A curve's missing value is
    /// neither, unless there is only one value beside it.
    pub fn extremes(&self, output: usize) -> Option<[&EffectPoint; 2]> {
        let is_curve = self.points.get(1).is_some_and(|second| second.value.is_some());
        let counts = |point: &&EffectPoint| {
            output < point.means.len() && (point.value.is_some() || !is_curve)
        };
        let points = || self.points.iter().filter(counts);
        let order =
            |a: &&EffectPoint, b: &&EffectPoint| a.means[output].total_cmp(&b.means[output]);
        Some([points().min_by(order)?, points().max_by(order)?])
    }

    /// `None` for categories, which have no order, and for a reading that stays level.
    pub fn direction(&self, output: usize) -> Option<Direction> {
        let ordered = self.points.iter().filter(|point| point.value.is_some());
        let curve = Vec::from_iter(ordered.filter_map(|point| point.means.get(output)));
        let steps = Vec::from_iter(curve.windows(2).map(|pair| pair[1] - pair[0]));
        let total =
            Some(steps.iter().map(|step| step.abs()).sum::<f64>()).filter(|&all| all > 0.0)?;
        // Whether it goes the way of `sign` up to the step `turn`, and the other way from there.
        let follows = |sign: f64, turn: usize| {
            let against =
                |(k, step): (usize, &f64)| if k < turn { -sign * step } else { sign * step };
            steps.iter().enumerate().map(against).map(|step| step.max(0.0)).sum::<f64>()
                <= WOBBLE * total
        };
        let turns = |sign: f64| (1..steps.len()).any(|turn| follows(sign, turn));
        Some(match () {
            () if follows(1.0, steps.len()) => Direction::Rises,
            () if follows(-1.0, steps.len()) => Direction::Falls,
            () if turns(1.0) => Direction::RisesThenFalls,
            () if turns(-1.0) => Direction::FallsThenRises,
            () => Direction::Wavers,
        })
    }
}

fn is_missing(review: &Review<'_>, column: usize, row: usize) -> bool {
    review.dataset.table().is_some_and(|table| table.is_missing(row, review.columns[column].place))
}

/// Values at even steps through the rows, and a missing one if there is any.
fn quantiles(review: &Review<'_>, column: usize, rows: &[usize]) -> Result<Vec<Source>, Error> {
    let (missing, present): (Vec<_>, Vec<_>) =
        rows.iter().partition(|&&row| is_missing(review, column, row));
    let encoder = review.pipeline.preprocessing().encoder.as_ref();
    let span = encoder.and_then(|encoder| encoder.columns().nth(column));
    let feature = span.map_or(review.columns[column].place, |(_, span)| span.start);
    let x = encode(review, review.pipeline, &present)?;
    let mut sorted = Vec::from_iter(x.rows().map(|row| entry(row, feature)).zip(present));
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut chosen = spaced(&sorted);
    // Where most rows share a value, such as 0, the others still deserve their points.
    if chosen.len() < POINTS / 2 {
        sorted.dedup_by_key(|(value, _)| *value);
        chosen = if sorted.len() > POINTS { spaced(&sorted) } else { sorted };
    }
    let source = |(value, row)| (row, review.cell(row, column).unwrap_or_default(), Some(value));
    let gap = missing.first().map(|&row| (row, "(missing)".into(), None));
    Ok(chosen.into_iter().map(source).chain(gap).collect())
}

fn spaced(sorted: &[(f64, usize)]) -> Vec<(f64, usize)> {
    let share = |k: usize| TAIL + (1.0 - 2.0 * TAIL) * k as f64 / (POINTS - 1) as f64;
    let at = |k: usize| sorted.get((share(k) * sorted.len() as f64) as usize).copied();
    let mut chosen = Vec::from_iter((0..POINTS).filter_map(at));
    chosen.dedup_by_key(|(value, _)| *value);
    chosen
}

fn commonest(review: &Review<'_>, column: usize, rows: &[usize]) -> Vec<Source> {
    let (content, mut levels) = (review.columns[column].content, BTreeMap::new());
    for &row in rows {
        let label = match review.cell(row, column).filter(|text| !text.is_empty()) {
            _ if content == Content::Presence && is_missing(review, column, row) => {
                "(missing)".into()
            }
            _ if content == Content::Presence => "(present)".into(),
            text => text.unwrap_or("(missing)".into()),
        };
        levels.entry(label).or_insert((0_usize, row)).0 += 1;
    }
    let mut levels = Vec::from_iter(levels);
    levels.sort_by_key(|&(_, (count, _))| std::cmp::Reverse(count));
    levels.into_iter().take(POINTS).map(|(label, (_, row))| (row, label, None)).collect()
}
