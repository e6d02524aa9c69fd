//! A 64-bit summary of training data, which tells other data from the same data saved otherwise.
//!
//! It is a sum over the numbers that are not zero, so it depends neither on dense or sparse storage
//! nor on the order of the work. Model files hold it: it may never change. It guards against
//! mistakes and is no signature.

use dualfit_matrix::{Matrix, Row, sum_parts, vectorised};
use serde_json::Value;

use crate::{Response, Settings, Target};

/// The columns that numbers other than features count as.
const TARGET: usize = u32::MAX as usize;
const WEIGHTS: usize = TARGET - 1;
const LISTS: usize = TARGET - 2;
const EXPOSURE: usize = TARGET - 64;

/// The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
#[inline(always)]
pub(super) fn mix(z: u64) -> u64 {
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

pub(super) fn chain(hash: u64, next: u64) -> u64 {
    mix(hash.wrapping_add(1) ^ next)
}

#[inline(always)]
fn term(row: usize, column: usize, value: f64) -> u64 {
    let place = mix((row as u64) << 32 | column as u64);
    // A mask, unlike a branch, leaves a loop of these to vector instructions.
    mix(place ^ value.to_bits()) & u64::from(value != 0.0).wrapping_neg()
}

/// The sum over entries given as (row, column, value).
fn sum(entries: impl Iterator<Item = (usize, usize, f64)>) -> u64 {
    entries.map(|(row, column, value)| term(row, column, value)).fold(0, u64::wrapping_add)
}

fn column(j: usize, values: &[f64]) -> u64 {
    sum(values.iter().enumerate().map(|(i, &value)| (i, j, value)))
}

pub(crate) fn of_features(x: &Matrix) -> u64 {
    /// Fewer values than this are summed sooner than a thread wakes.
    const TASK: usize = 1 << 18;
    let of_row = |i: usize| match x.row(i) {
        Row::Dense(values) => vectorised!({
            let mut sum = 0_u64;
            for (j, &value) in values.iter().enumerate() {
                sum = sum.wrapping_add(term(i, j, value));
            }
            sum
        }),
        sparse => sum(sparse.iter().map(|(j, value)| (i, j, value))),
    };
    let part = |rows: std::ops::Range<usize>| rows.map(of_row).fold(0, u64::wrapping_add);
    let all = sum_parts(0..x.nrows(), x.values().len() / TASK, &part, &u64::wrapping_add);
    all.wrapping_add(x.nrows() as u64)
}

pub(crate) fn of_response(response: &Response) -> u64 {
    let target = match &response.target {
        Target::Values(values) => column(TARGET, values),
        Target::Several(targets) => {
            targets.iter().map(|(_, values)| column(TARGET, values)).fold(0, chain)
        }
        Target::Classes(labels) => {
            sum(labels.indices.iter().enumerate().map(|(i, &class)| (i, TARGET, class as f64)))
        }
        Target::None => 0,
    };
    let of = |j, values: &Option<Vec<f64>>| column(j, values.as_deref().unwrap_or_default());
    target
        .wrapping_add(of(WEIGHTS, &response.weights))
        .wrapping_add(of(EXPOSURE, &response.exposure))
}

pub(crate) fn of_settings(settings: &Settings) -> u64 {
    of_value(&Value::Object(settings.given()))
}

pub(crate) fn of_lists(lists: &[&[f64]]) -> u64 {
    lists.iter().enumerate().map(|(k, list)| column(LISTS - k, list)).fold(0, u64::wrapping_add)
}

/// An entry that is `null` counts as absent, so a later version can add optional ones.
pub(crate) fn of_value(value: &Value) -> u64 {
    let of_text = |text: &str| text.bytes().map(u64::from).fold(0, chain);
    match value {
        Value::String(text) => of_text(text),
        Value::Array(items) => items.iter().map(of_value).fold(0, chain),
        Value::Object(entries) => {
            let entries = entries.iter().filter(|(_, value)| !value.is_null());
            let terms = entries.map(|(name, value)| chain(of_text(name), of_value(value)));
            terms.fold(0, u64::wrapping_add)
        }
        other => other.as_f64().map_or(0, f64::to_bits),
    }
}
