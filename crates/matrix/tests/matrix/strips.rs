//! Dense products whose sizes end inside a strip or a tile, with each matrix lying either way.

use dualfit_matrix::{Mat, dense};

/// Small integers, so that every order of summing gives the same bits.
fn integers(rows: usize, columns: usize, shift: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |i, j| ((7 * i + 3 * j + i * j + shift) % 11) as f64 - 5.0)
}

const SHAPES: [(usize, usize, usize); 6] =
    [(0, 5, 3), (1, 70, 90), (47, 49, 100), (97, 96, 0), (145, 50, 90), (781, 401, 23)];

#[test]
fn a_product_is_the_plain_sum() {
    for (m, n, k) in SHAPES {
        let (a, b, start) = (integers(m, k, 0), integers(k, n, 1), integers(m, n, 2));
        let dot = |i, j| (0..k).map(|l| a[(i, l)] * b[(l, j)]).sum::<f64>();
        let expected = Mat::from_fn(m, n, |i, j| start[(i, j)] - 2.0 * dot(i, j));
        let (mut by_columns, mut by_rows) = (start.clone(), start.transpose().to_owned());
        dense::add_product(by_columns.as_mut(), -2.0, a.as_ref(), b.as_ref());
        dense::add_product(by_rows.as_mut().transpose_mut(), -2.0, a.as_ref(), b.as_ref());
        assert!(by_columns == expected && by_rows.transpose() == expected, "{m} × {n} × {k}");
    }
}

#[test]
fn an_outer_product_changes_only_the_lower_triangle() {
    for (n, _, k) in SHAPES {
        let (a, start) = (integers(n, k, 0), integers(n, n, 2));
        let dot = |i, j| (0..k).map(|l| a[(i, l)] * a[(j, l)]).sum::<f64>();
        let expected =
            Mat::from_fn(n, n, |i, j| start[(i, j)] - if i >= j { 2.0 * dot(i, j) } else { 0.0 });
        let (mut by_columns, mut by_rows) = (start.clone(), start.transpose().to_owned());
        dense::add_outer_lower(by_columns.as_mut(), -2.0, a.as_ref());
        dense::add_outer_lower(by_rows.as_mut().transpose_mut(), -2.0, a.as_ref());
        assert!(by_columns == expected && by_rows.transpose() == expected, "{n} × {k}");
    }
}
