//! Rows that were copied, as by a join or by oversampling.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use dualfit_matrix::MatrixView;
use rayon::prelude::*;

/// Twins are no copies unless at least one row in this many is one,
const NOTICEABLE: usize = 100;
/// there are at least this many different rows, each with fewer than this many on average,
const DIFFERENT: usize = 20;
const REPEATS: usize = 4;
/// their targets differ at most this share as often as those of any two rows,
const DISCORD: f64 = 0.05;
/// and independent columns would make at most this share as many twins.
const CHANCE: f64 = 0.1;

/// For each row, the first that has the same features, if such twins look like copies.
///
/// A copy that stays in while its row is left out makes memorising look like skill. But where
/// columns have few values, new rows have twins too, and then there is no answer. `same` says
/// whether two rows have the same target.
pub fn copies(x: MatrixView<'_>, same: impl Fn(usize, usize) -> bool) -> Option<Vec<usize>> {
    let (n, x) = (x.nrows(), x.by_rows());
    let entries =
        |i: usize| x.row(i).iter().filter(|&(_, v)| v != 0.0).map(|(j, v)| (j, v.to_bits()));
    let hash = |i: usize| {
        let mut hasher = DefaultHasher::new();
        entries(i).for_each(|entry| entry.hash(&mut hasher));
        hasher.finish()
    };
    let (hashes, mut seen): (Vec<_>, _) =
        ((0..n).into_par_iter().map(hash).collect(), HashMap::new());
    let first_of = |(i, hash)| {
        Some(*seen.entry(hash).or_insert(i))
            .filter(|&l| l == i || entries(l).eq(entries(i)))
            .unwrap_or(i)
    };
    let first = Vec::from_iter(hashes.into_iter().enumerate().map(first_of));

    let twins = (0..n).filter(|&i| first[i] != i).count();
    if NOTICEABLE * twins < n || n - twins < DIFFERENT || n >= REPEATS * (n - twins) {
        return None;
    }
    let discord = (0..n).filter(|&i| !same(i, first[i])).count() as f64 / twins as f64;
    let usual = (0..n).filter(|&i| !same(i, (i + n / 3) % n)).count() as f64 / n as f64;

    // The chance that two rows agree in a column is the sum of its values' squared shares.
    let mut values = Vec::from_iter((0..n).flat_map(entries));
    values.sort_unstable();
    let agreement = |column: &[(usize, u64)]| {
        let counts = column.chunk_by(|a, b| a == b).map(<[_]>::len).chain([n - column.len()]);
        counts.map(|count| (count as f64 / n as f64).powi(2)).sum::<f64>()
    };
    let chance: f64 = values.chunk_by(|a, b| a.0 == b.0).map(agreement).product();
    let expected = chance * (n as f64).powi(2) / 2.0;
    (discord <= DISCORD * usual && expected <= CHANCE * twins as f64).then_some(first)
}
