//! Indicators of levels with long tails, which are too many for a Hessian.

use chacha20::ChaCha8Rng;
use dualfit_regress::{Logistic, Matrix, Penalty, Status};
use rand::{RngExt, SeedableRng};

const ROWS: usize = 3000;
const FIELDS: u32 = 8;
const LEVELS: u32 = 400;

/// Rows whose k-th stored value is `value`(k).
fn clicks(classes: usize, value: impl Fn(usize) -> f64) -> (Matrix, Vec<usize>) {
    let (mut rng, mut columns, mut y) = (ChaCha8Rng::seed_from_u64(3), Vec::new(), Vec::new());
    for _ in 0..ROWS {
        let level = |field| field * LEVELS + f64::from(LEVELS).powf(rng.random()) as u32 - 1;
        let own = Vec::from_iter((0..FIELDS).map(level));
        let score =
            own.iter().map(|&j| f64::from(j * j).sin()).sum::<f64>() + 3.0 * rng.random::<f64>();
        y.push(((score / 2.0).max(0.0) as usize).min(classes - 1));
        columns.extend(own);
    }
    let offsets = (0..=columns.len()).step_by(FIELDS as usize).collect();
    let values = (0..columns.len()).map(value).collect();
    (Matrix::csr((FIELDS * LEVELS) as usize, offsets, columns, values).unwrap(), y)
}

fn optimum(c: f64, (x, y): (Matrix, Vec<usize>)) -> f64 {
    let fit = Logistic::new().c(c).penalty(Penalty::L1).fit(x.view(), &y).unwrap();
    assert_eq!(fit.status, Status::Optimal);
    assert!(fit.model.certify(x.view(), &y).unwrap().reaches(1e-6));
    assert!(fit.iterations < 40, "{} steps", fit.iterations);
    fit.certificate.primal / c
}

#[test]
fn the_optimum_is_the_same_in_units_beyond_single_precision() {
    for classes in [2, 3] {
        let [plain, tiny, huge] =
            [1.0, 1e-60, 1e60].map(|unit| optimum(1.0 / unit, clicks(classes, |_| unit)));
        assert!((tiny / plain - 1.0).abs() < 2e-6 && (huge / plain - 1.0).abs() < 2e-6);
    }
}

#[test]
fn a_wild_value_does_not_hold_its_column_back() {
    optimum(1.0, clicks(2, |k| if k % 5000 == 0 { 1e4 } else { 1.0 }));
}
