//! How a statistic of some rows varies as each block of them is left out.

use crate::Response;

/// The most blocks.
pub(crate) const BLOCKS: usize = 20;

/// The statistic without each of the blocks `left_out`, where it has a value. Row i is in the block
/// `ranks[i]` modulo [`BLOCKS`].
pub(crate) fn without_each(
    truth: &Response,
    ranks: &[usize],
    left_out: impl Iterator<Item = usize>,
    statistic: impl Fn(&Response) -> Option<f64>,
) -> Vec<f64> {
    let mut truth = truth.clone();
    let weights = truth.weights.take().unwrap_or_else(|| vec![1.0; ranks.len()]);
    let without = |block: usize| {
        let kept =
            |(rank, &weight): (&usize, &f64)| if rank % BLOCKS == block { 0.0 } else { weight };
        truth.weights = Some(ranks.iter().zip(&weights).map(kept).collect());
        statistic(&truth)
    };
    left_out.filter_map(without).collect()
}

/// The same without each block that has a row.
pub(crate) fn replicates(
    truth: &Response,
    ranks: &[usize],
    statistic: impl Fn(&Response) -> Option<f64>,
) -> Vec<f64> {
    let filled = (0..BLOCKS).filter(|&block| ranks.iter().any(|rank| rank % BLOCKS == block));
    without_each(truth, ranks, filled, statistic)
}

/// The standard error that some [`replicates`] show.
pub(crate) fn standard_error(values: &[f64]) -> f64 {
    spread(values).map_or(0.0, |(_, squares)| (squares * (1.0 - 1.0 / values.len() as f64)).sqrt())
}

/// The mean of two or more values, and the sum of their squared deviations.
pub(crate) fn spread(values: &[f64]) -> Option<(f64, f64)> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (values.len() >= 2).then(|| (mean, values.iter().map(|value| (value - mean).powi(2)).sum()))
}
