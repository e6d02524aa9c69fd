mod cases;
mod peers;
mod properties;
mod rare;
mod separation;
mod tuning;

use chacha20::ChaCha8Rng;
use dualfit_regress::{Matrix, Penalty};
use rand::{RngExt, SeedableRng};

use crate::sample::{assert_close, json, numbers};

const PENALTIES: [Penalty; 3] = [Penalty::L2, Penalty::L1, Penalty::ElasticNet(0.3)];

/// Rows with a share `density` of nonzeros, in noisy classes that depend on the first columns.
fn sample(
    seed: u64,
    shape: (usize, usize),
    classes: usize,
    density: f64,
) -> (Vec<Vec<f64>>, Vec<usize>) {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let row = |i: usize| {
        let mut value = || if rng.random_bool(density) { rng.random_range(-1.0..2.0) } else { 0.0 };
        let x: Vec<f64> = (0..shape.1).map(|_| value()).collect();
        let signal = |k: usize| x.iter().take(30).skip(k).step_by(classes).sum::<f64>();
        let scores: Vec<f64> =
            (0..classes).map(|k| signal(k) + rng.random_range(0.0..6.0)).collect();
        (x, if i < classes { i } else { dualfit_matrix::vector::argmax(&scores) })
    };
    (0..shape.0).map(row).unzip()
}

fn matrix(rows: &[Vec<f64>]) -> Matrix {
    Matrix::from_rows(rows).unwrap()
}
