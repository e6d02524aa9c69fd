//! The Cholesky factor: setting dependent columns aside, and inverting.

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, Meter};

#[test]
fn dependent_columns_are_set_aside_at_any_order() {
    for order in [5, 40, 300] {
        // Every fourth variable repeats the one before, and the others are correlated as 2^−|i − j|.
        let source = |j: usize| (j - (j + 1) / 4) as i32;
        let a = Mat::from_fn(order, order, |i, j| 0.5f64.powi((source(i) - source(j)).abs()));
        let factor = Cholesky::semidefinite(a.clone(), 1e-10, &Meter::default()).unwrap().unwrap();
        assert!((0..order).all(|j| factor.sets_aside(j) == (j % 4 == 3)));
        let mut solution = a.col_as_slice(3).to_vec();
        factor.solve(&mut solution);
        assert!(solution.iter().enumerate().all(|(j, x)| (x - f64::from(j == 2)).abs() < 1e-12));
    }
}

#[test]
fn the_inverse_of_brownian_motions_covariance_is_a_second_difference() {
    let n = 300;
    let factor = Cholesky::new(Mat::from_fn(n, n, |i, j| 1.0 + i.min(j) as f64)).unwrap();
    let diagonal =
        dualfit_matrix::factor::inverse_diagonal(factor.lower(), &Meter::default()).unwrap();
    let inverse = factor.inverse();
    for (i, j) in (0..n).flat_map(|i| (0..n).map(move |j| (i, j))) {
        let expected =
            if i == j { 2.0 - f64::from(i == n - 1) } else { -f64::from(i.abs_diff(j) == 1) };
        assert!((inverse[(i, j)] - expected).abs() < 1e-9);
        assert!(i != j || (diagonal[i] - expected).abs() < 1e-9);
    }
}
