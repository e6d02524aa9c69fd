//! Which words of a free text are worth trying.

use super::Review;
use super::probe::encode;
use crate::Error;

/// The most rows whose words are looked at.
const ROWS: usize = 2000;
/// The most classes or targets that a word is set against.
const OUTPUTS: usize = 10;

/// The names of the `count` features of a column that go most with high or low predictions.
pub(super) fn telling(
    review: &Review<'_>,
    column: usize,
    count: usize,
) -> Result<Vec<String>, Error> {
    let (held, encoder) = (review.predictions(), review.pipeline.preprocessing().table_encoder()?);
    let span = encoder.columns().nth(column).map_or(0..0, |(_, span)| span);
    let step = held.rows.len().div_ceil(ROWS).max(1);
    let x =
        encode(review, review.pipeline, &Vec::from_iter(held.rows.iter().copied().step_by(step)))?;
    let of_classes = review.classes().into_iter().filter_map(|class| review.evidence(class));
    let mut strengths = vec![0.0_f64; x.ncols()];
    for all in of_classes.chain(held.predicted.columns()).take(OUTPUTS) {
        let y = Vec::from_iter(all.into_iter().step_by(step));
        let own = super::screen::squared_correlations(x.view(), &y);
        strengths.iter_mut().zip(own).for_each(|(most, own)| *most = most.max(own));
    }
    let (mut features, names) = (Vec::from_iter(span), encoder.feature_names());
    features.sort_by(|&a, &b| strengths[b].total_cmp(&strengths[a]));
    Ok(features.into_iter().take(count).map(|j| names[j].clone()).collect())
}
