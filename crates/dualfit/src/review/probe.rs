//! Predicting a sample of rows again, with other values in one column.

use std::ops::Range;

use dualfit_matrix::{Matrix, Monitor, Row};
use dualfit_opt_core::Control;

use super::{Review, score_of, shuffled};
use crate::model::widened;
use crate::{Error, Pipeline, Predicted, Response, Task};

/// The most times that a row is drawn, each with another partner. It steadies a small table's figures.
const REPEATS: usize = 10;

/// What is read off a model to say how a column moves it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// The predicted number, for an exposure of 1.
    Prediction,
    /// The probability of a class.
    Probability,
    /// The decision value in favour of the positive class, or of being an inlier.
    Decision,
    /// The share of the rows in which a class scores highest, of many that have no probabilities.
    Share,
}

impl Review<'_> {
    pub(super) fn reading(&self) -> Reading {
        match self.pipeline.model().classes() {
            [] => Reading::Prediction,
            _ if self.predictions.probabilities.is_some() => Reading::Probability,
            [_, _] => Reading::Decision,
            _ => Reading::Share,
        }
    }

    /// The classes that are read off: of two, the positive one alone.
    pub(super) fn classes(&self) -> Vec<usize> {
        match self.pipeline.model().classes() {
            [_, _] => Vec::from_iter(self.pipeline.positive_class()),
            all => all.to_vec(),
        }
    }

    /// The number of classes or targets that are read off.
    pub(super) fn width(&self) -> usize {
        self.classes().len().max(self.pipeline.model().parts().len())
    }
}

/// A row, and another of its fold to take values from.
#[derive(Clone, Copy)]
struct Draw {
    fold: usize,
    row: usize,
    partner: usize,
    /// A random rank, which all draws of the row share.
    rank: usize,
}

/// A sample of a review's rows, each with the fit that is to predict it.
pub(super) struct Probe<'a> {
    review: &'a Review<'a>,
    monitor: Monitor,
    pub parts: Vec<Part<'a>>,
    /// For the rows of all parts, end to end. The weights make up for uneven sampling.
    pub truth: Response,
    pub ranks: Vec<usize>,
}

/// The rows of one fold, encoded but not yet scaled.
pub(super) struct Part<'a> {
    pipeline: &'a Pipeline,
    pub x: Matrix,
    partners: Matrix,
    /// The features of each of a table's columns. They differ from fold to fold.
    pub spans: Option<Vec<Range<usize>>>,
}

/// How the classes are to share a sample.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sampling {
    AsTheyCome,
    /// As evenly as they can, so that a rare one keeps all its rows.
    Even,
}

impl<'a> Probe<'a> {
    pub fn new(
        review: &'a Review<'a>,
        size: usize,
        sampling: Sampling,
        control: &Control,
    ) -> Result<Self, Error> {
        let is_even = sampling == Sampling::Even && review.pipeline.task() == Task::Classification;
        let labels = review.response.labels().filter(|_| is_even);
        let stratum = |draw: &Draw| labels.map_or(0, |labels| labels.indices[draw.row]);
        let mut counts = vec![[0_usize; 2]; labels.map_or(1, |labels| labels.classes.len())];
        let mut queue = Vec::new();
        for draw in draws(review, size, control.seed) {
            counts[stratum(&draw)][0] += 1;
            queue.push((counts[stratum(&draw)][0], draw));
        }
        queue.sort_by_key(|&(turn, _)| turn);
        let mut draws = Vec::from_iter(queue.into_iter().take(size).map(|(_, draw)| draw));
        draws.sort_by_key(|draw| draw.fold);
        draws.iter().for_each(|draw| counts[stratum(draw)][1] += 1);

        let mut truth = review.response.select(&Vec::from_iter(draws.iter().map(|draw| draw.row)));
        let weight = |(i, draw): (usize, &Draw)| {
            let [all, kept] = counts[stratum(draw)];
            truth.weights.as_ref().map_or(1.0, |own| own[i]) * (all as f64 / kept as f64)
        };
        truth.weights = Some(draws.iter().enumerate().map(weight).collect());
        let part = |draws: &[Draw]| {
            let pipeline = &review.predictions.folds[draws[0].fold].pipeline;
            let encoded = |row: fn(&Draw) -> usize| {
                encode(review, pipeline, &Vec::from_iter(draws.iter().map(row)))
            };
            let encoder = pipeline.preprocessing().encoder.as_ref();
            let spans = encoder.map(|encoder| encoder.columns().map(|(_, span)| span).collect());
            let (x, partners) = (encoded(|draw| draw.row)?, encoded(|draw| draw.partner)?);
            Ok(Part { pipeline, x, partners, spans })
        };
        let parts = draws.chunk_by(|a, b| a.fold == b.fold).map(part);
        let (parts, monitor) = (parts.collect::<Result<_, Error>>()?, control.monitor());
        let ranks = draws.iter().map(|draw| draw.rank).collect();
        Ok(Self { review, monitor, parts, truth, ranks })
    }

    /// The scores of the rows as they are: [`Review::width`] of them for each row.
    pub fn scores(&self) -> Result<Vec<f64>, Error> {
        self.predict(|part| Ok(part.x.clone()))
    }

    /// The scores when each row has its partner's value in a column.
    pub fn permuted(&self, column: usize) -> Result<Vec<f64>, Error> {
        self.predict(|part| spliced(&part.x, self.span(part, column), |i| part.partners.row(i)))
    }

    /// The scores when every row has the value that one row of the dataset has in a column.
    pub fn fixed(&self, column: usize, row: usize) -> Result<Vec<f64>, Error> {
        self.predict(|part| {
            let source = encode(self.review, part.pipeline, &[row])?;
            spliced(&part.x, self.span(part, column), |_| source.row(0))
        })
    }

    /// The scores when every row's text is the one word of this feature. To a fold that never met
    /// the word, the text is empty.
    pub fn worded(&self, column: usize, feature: &str) -> Result<Vec<f64>, Error> {
        self.predict(|part| {
            let (span, names) = (self.span(part, column), part.pipeline.input_names());
            let is_word = |j: usize| f64::from(span.contains(&j) && names[j] == feature);
            let source = Vec::from_iter((0..span.end).map(is_word));
            let source = Matrix::dense(1, span.end, source)?.to_sparse();
            spliced(&part.x, span, |_| source.row(0))
        })
    }

    /// Turns scores into [readings](Reading), which can be averaged.
    pub fn readings(&self, mut scores: Vec<f64>) -> Vec<f64> {
        if self.review.reading() == Reading::Share {
            for row in scores.chunks_mut(self.review.width()) {
                let best = (0..row.len()).max_by(|&a, &b| row[a].total_cmp(&row[b]));
                row.iter_mut().enumerate().for_each(|(k, share)| *share = (Some(k) == best).into());
            }
        }
        scores
    }

    /// The weighted mean of each output's values.
    pub fn means(&self, values: &[f64]) -> Vec<f64> {
        let weights = self.truth.weights.as_deref().unwrap_or_default();
        let (total, mut means) = (weights.iter().sum::<f64>(), vec![0.0; self.review.width()]);
        for (row, weight) in values.chunks(means.len()).zip(weights) {
            dualfit_matrix::vector::axpy(weight / total, row, &mut means);
        }
        means
    }

    fn span(&self, part: &Part<'_>, column: usize) -> Range<usize> {
        let place = self.review.columns[column].place;
        part.spans.as_ref().map_or(place..place + 1, |spans| spans[column].clone())
    }

    fn predict(
        &self,
        rows: impl Fn(&Part<'_>) -> Result<Matrix, Error>,
    ) -> Result<Vec<f64>, Error> {
        let (review, mut scores) = (self.review, Vec::new());
        let classes = review.pipeline.model().classes();
        for part in &self.parts {
            self.monitor.check()?;
            let x = part.pipeline.preprocessing().apply(rows(part)?)?;
            let (model, x) = (part.pipeline.model(), x.view());
            let (own, absent) = match review.reading() {
                Reading::Probability => (model.probabilities(x)?, 0.0),
                Reading::Decision | Reading::Share => (model.decision(x)?, f64::MIN),
                Reading::Prediction => {
                    scores.extend(match model.predict(x)? {
                        Predicted::Several(values) => values.into_values(),
                        one => one.columns().concat(),
                    });
                    continue;
                }
            };
            let all = widened(own, model.classes(), classes, absent);
            if let [_, later] = *classes {
                let k = usize::from(review.pipeline.positive_class() == Some(later));
                scores.extend(all.chunks(all.len() / x.nrows()).map(|row| score_of(row, k)));
            } else {
                scores.extend(all);
            }
        }
        Ok(scores)
    }
}

/// Every row, in random order, and again with other partners while there is room among `size`.
fn draws(review: &Review<'_>, size: usize, seed: u64) -> Vec<Draw> {
    let folds = &review.predictions.folds;
    let rings = Vec::from_iter(folds.iter().map(|fold| shuffled(fold.rows.clone(), seed)));
    let seats = rings.iter().enumerate().flat_map(|(k, ring)| (0..ring.len()).map(move |i| (k, i)));
    let seats = shuffled(seats.collect(), seed.wrapping_add(1));
    let mut draws = Vec::new();
    for repeat in 0..(size / seats.len().max(1)).clamp(1, REPEATS) {
        draws.extend(seats.iter().enumerate().map(|(rank, &(fold, i))| {
            let ring = &rings[fold];
            let step = 1 + repeat % (ring.len() - 1).max(1);
            Draw { fold, row: ring[i], partner: ring[(i + step) % ring.len()], rank }
        }));
    }
    draws
}

pub(super) fn encode(
    review: &Review<'_>,
    pipeline: &Pipeline,
    rows: &[usize],
) -> Result<Matrix, Error> {
    Ok(pipeline.preprocessing().encode(review.dataset, Some(rows))?.x.into_owned())
}

/// `x`, in which row i has the features in `span` from `source(i)`.
fn spliced<'a>(
    x: &Matrix,
    span: Range<usize>,
    source: impl Fn(usize) -> Row<'a>,
) -> Result<Matrix, Error> {
    let taken = |i: usize| {
        source(i).iter().skip_while(|(j, _)| *j < span.start).take_while(|(j, _)| *j < span.end)
    };
    if !x.is_sparse() {
        let mut values = x.values().to_vec();
        for (i, row) in values.chunks_mut(x.ncols().max(1)).enumerate() {
            row[span.clone()].fill(0.0);
            taken(i).for_each(|(j, value)| row[j] = value);
        }
        return Ok(Matrix::dense(x.nrows(), x.ncols(), values)?);
    }
    let (mut offsets, mut entries) = (vec![0], Vec::new());
    for (i, row) in x.rows().enumerate() {
        let before = row.iter().filter(|(j, _)| *j < span.start);
        let after = row.iter().filter(|(j, _)| *j >= span.end);
        entries.extend(before.chain(taken(i)).chain(after).map(|(j, value)| (j as u32, value)));
        offsets.push(entries.len());
    }
    let (indices, values) = entries.into_iter().unzip();
    Ok(Matrix::csr(x.ncols(), offsets, indices, values)?)
}
