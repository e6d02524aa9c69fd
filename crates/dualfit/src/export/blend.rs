//! The default model: a weighted mean of its members' estimates.

use dualfit_auto::{Blend, Link, Map, Reading, Shape, Summand, Term};
use dualfit_matrix::Matrix;
use dualfit_onnx::Value;

use super::features::{Block, Coded, Features};
use super::model::softplus;
use super::{kernel, refuse};
use crate::Error;

/// Each function's estimate.
pub fn estimates<'g>(x: &Features<'g>, blend: &Blend) -> Result<Value<'g>, Error> {
    let estimate = |member: Summand<'_>| {
        let mut parts = Vec::new();
        if let Some((map, planes)) = &member.planes {
            let (w, b): (Vec<&[f64]>, Vec<f64>) = planes.iter().copied().unzip();
            let (w, tables) = (Matrix::from_rows(&w)?, Mapping::new(x, map)?);
            let values = tables.numbers().max(x.count_numbers());
            parts.push(
                x.in_batches(values, b.len(), |x| tables.apply(x).product(&w, None)) + &b[..],
            );
        }
        if let Some((map, functions)) = member.sums {
            parts.push(kernel::centres(&Mapping::new(x, map)?.apply(x), functions)?);
        }
        let score =
            parts.into_iter().reduce(|a, b| a + b).ok_or_else(|| refuse("a member is empty"))?;
        Ok(read(score, member.link, member.readings) * member.weight)
    };
    let each: Vec<_> = blend.summands().map(estimate).collect::<Result<_, Error>>()?;
    each.into_iter().reduce(|a, b| a + b).ok_or_else(|| refuse("the blend is empty"))
}

/// A link's mean.
pub fn mean(score: Value<'_>, link: Link) -> Value<'_> {
    match link {
        Link::Identity => score,
        Link::Log => score.exp(),
        Link::Logit => score.sigmoid(),
    }
}

/// Each class's log-probability up to a constant, from its log-odds.
pub fn log_probability(odds: Value<'_>) -> Value<'_> {
    -softplus(-odds)
}

/// A member's scores as estimates.
fn read<'g>(scores: Value<'g>, link: Link, readings: &[Reading]) -> Value<'g> {
    let one = |(c, reading): (usize, &Reading)| {
        let score = scores.columns([c]);
        match *reading {
            Reading::Number { low, high } => mean(score, link).max(low).min(high),
            Reading::LogOdds { share, slope, intercept } => {
                let ln =
                    |p: Value<'g>, share: f64| asinh(p / (Reading::FRACTION * share)) + share.ln();
                let odds = || ln(score, share) - ln(1.0 - score, 1.0 - share);
                (if link == Link::Logit { score } else { odds() }) * slope + intercept
            }
        }
    };
    scores.graph().concat(1, &Vec::from_iter(readings.iter().enumerate().map(one)))
}

/// onnxruntime has ONNX's own in single precision only.
fn asinh(x: Value<'_>) -> Value<'_> {
    x.sign() * (x.abs() + (x.square() + 1.0).sqrt()).ln()
}

/// A map's terms, in runs that are made together.
struct Mapping<'a>(Vec<Run<'a>>);

enum Run<'a> {
    /// Those of the category that starts at this feature, as a table for its codes.
    Coded(usize, Matrix),
    /// Lines alone, squashed values alone, or the hats of one column.
    Numbers(&'a [Term]),
}

impl<'a> Mapping<'a> {
    fn new(x: &Features<'_>, map: &'a Map) -> Result<Self, Error> {
        let block = |term: &Term| x.place(term.column).err().map(|own| own.features.start);
        let alike = |a: &Term, b: &Term| match (block(a), block(b), &a.shape, &b.shape) {
            (None, None, Shape::Line { .. }, Shape::Line { .. })
            | (None, None, Shape::Squashed { .. }, Shape::Squashed { .. }) => true,
            (first, second, ..) => first.is_some() && first == second,
        };
        let run = |terms: &'a [Term]| match x.place(terms[0].column) {
            Ok(_) => Ok(Run::Numbers(terms)),
            Err(Coded { table, features, .. }) => {
                let moved =
                    |term: &Term| Term { column: term.column - features.start, ..term.clone() };
                Ok(Run::Coded(features.start, Map(terms.iter().map(moved).collect()).apply(table)?))
            }
        };
        map.0.chunk_by(alike).map(run).collect::<Result<_, _>>().map(Self)
    }

    /// The features that are not coded.
    fn numbers(&self) -> usize {
        self.0.iter().map(|run| if let Run::Numbers(terms) = run { width(terms) } else { 0 }).sum()
    }

    fn apply<'g>(&self, x: &Features<'g>) -> Features<'g> {
        let block = |run: &Run<'_>| match run {
            Run::Coded(start, table) => {
                x.place(*start).err().map(|own| Block::Coded(own.codes, table.clone()))
            }
            Run::Numbers(terms) => {
                let columns =
                    x.numbers.columns(terms.iter().filter_map(|term| x.place(term.column).ok()));
                let scales = Vec::from_iter(terms.iter().map(|term| term.scale));
                Some(Block::Numbers(shaped(columns, terms) * &scales[..], width(terms)))
            }
        };
        Features::of(x.numbers, self.0.iter().filter_map(block).collect())
    }
}

fn width(terms: &[Term]) -> usize {
    terms.iter().map(|term| term.shape.width()).sum()
}

/// The features of a run of terms, from a column for each.
fn shaped<'g>(x: Value<'g>, terms: &[Term]) -> Value<'g> {
    /// Its square is finite.
    const FAR: f64 = 1e100;
    let (mut centres, mut lows, mut highs, mut spreads) = (vec![], vec![], vec![], vec![]);
    for term in terms {
        match term.shape {
            Shape::Line { centre, range: [low, high] } => {
                centres.push(centre);
                lows.push(low);
                highs.push(high);
            }
            Shape::Squashed { centre, spread } => {
                centres.push(centre);
                spreads.push(spread);
            }
            Shape::Hats { ref knots, levels } => return hats(x, knots, levels),
        }
    }
    if spreads.is_empty() {
        return x.max(&lows[..]).min(&highs[..]) - &centres[..];
    }
    let z = ((x - &centres[..]) / &spreads[..]).max(-FAR).min(FAR);
    z / ((z / Shape::REACH).square() + 1.0).sqrt()
}

/// u − ½ and Schauder's hats, for the position u of x among the knots.
fn hats<'g>(x: Value<'g>, knots: &[f64], levels: u32) -> Value<'g> {
    let steps = Vec::from_iter(knots.windows(2).map(|pair| pair[1] - pair[0]));
    let passed = ((x - &knots[..steps.len()]) / &steps[..]).max(0.0).min(1.0);
    let u = passed.sum(1) / steps.len() as f64;
    if levels == 0 {
        return u - 0.5;
    }
    // Feature 2ˡ + h is hat h of the 2ˡ at its level.
    let each = |of: fn(f64, f64) -> f64| {
        let hat = |k: u32| of(f64::from(1 << k.ilog2()), f64::from(k - (1 << k.ilog2())));
        x.graph().row((1..1 << levels).map(hat))
    };
    let offsets = u * each(|hats, _| hats) - each(|_, hat| hat + 0.5);
    let heights = (0.5 - offsets.abs()).max(0.0) / each(|hats, _| hats.powf(0.75));
    x.graph().concat(1, &[u - 0.5, heights])
}
