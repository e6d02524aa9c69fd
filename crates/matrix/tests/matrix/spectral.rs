//! Eigenvalues and singular values in any units, on both sides of the order 128.

use dualfit_matrix::factor::{Eigen, NoConvergence, Svd, Tridiagonal};
use dualfit_matrix::{Mat, MatRef, Meter, dense};

/// Values in (−1, 1) with no pattern that matters here.
fn noise(rows: usize, columns: usize) -> Mat<f64> {
    Mat::from_fn(rows, columns, |i, j| (1e4 * ((i * columns + j + 1) as f64).sin()).fract())
}

fn scaled(a: MatRef<'_, f64>, size: impl Fn(usize) -> f64) -> Mat<f64> {
    Mat::from_fn(a.nrows(), a.ncols(), |i, j| a[(i, j)] * size(j))
}

/// How far the columns of X V diag(1/σ) are from orthonormal.
fn whitening_error(x: MatRef<'_, f64>, v: MatRef<'_, f64>, sigma: impl Fn(usize) -> f64) -> f64 {
    let u = scaled(dense::product(x, v).as_ref(), |j| 1.0 / sigma(j));
    assert!(u.is_all_finite());
    (dense::product(u.transpose(), u.as_ref()) - Mat::<f64>::identity(v.ncols(), v.ncols()))
        .norm_max()
}

#[test]
fn the_second_difference_has_its_known_spectrum_in_any_units() {
    for n in [2, 40, 200] {
        let known =
            |k: usize| 2.0 - 2.0 * (std::f64::consts::PI * (k + 1) as f64 / (n + 1) as f64).cos();
        for unit in [1e-300, 1e-18, 1e-9, 1.0, 1e18, 1e300] {
            let a = Mat::from_fn(n, n, |i, j| unit * [2.0, -1.0, 0.0][i.abs_diff(j).min(2)]);
            let (eigen, svd) = (Eigen::new(a.as_ref()).unwrap(), Svd::new(a.as_ref()).unwrap());
            for k in 0..n {
                assert!((eigen.values[k] / unit - known(k)).abs() < 1e-13, "{n}, {unit:e}");
                assert!((svd.values[n - 1 - k] / unit - known(k)).abs() < 1e-13, "{n}, {unit:e}");
            }
            assert!(
                whitening_error(a.as_ref(), eigen.vectors.as_ref(), |k| unit * known(k)) < 1e-9
            );
        }
    }
}

#[test]
fn the_tridiagonal_form_gives_its_matrix_back() {
    for n in [0, 1, 2, 3, 70, 750] {
        let x = noise(n, n);
        let a = Mat::from_fn(n, n, |i, j| 1e9 * x[(i.max(j), i.min(j))]);
        let form = Tridiagonal::new(a.clone(), &Meter::default()).unwrap().unwrap();
        let t = Mat::from_fn(n, n, |i, j| match i.abs_diff(j) {
            0 => form.diagonal[i],
            1 => form.beside[i.min(j)],
            _ => 0.0,
        });
        let q = form.basis(&Meter::default()).unwrap();
        let again = dense::product(dense::product(q.as_ref(), t.as_ref()).as_ref(), q.transpose());
        assert!((again - &a).norm_max() < 1e-3, "{n}");
        assert!(whitening_error(Mat::identity(n, n).as_ref(), q.as_ref(), |_| 1.0) < 1e-13, "{n}");
    }
}

#[test]
fn graded_columns_keep_their_small_values() {
    /// The columns' sizes, and the error allowed: ε times their range, unless few are large.
    type Grading = (fn(usize) -> f64, f64);
    let gradings: [Grading; 4] = [
        (|j| if j == 1 { 1e13 } else { 1.0 }, 1e-10),
        (|j| 10f64.powi((j * 7 % 13) as i32), 1e-10),
        (|j| if j == 0 { 1e-10 } else { 1.0 }, 1e-4),
        (|j| if j % 2 == 1 { 1e-20 } else { 1e-30 }, 1e-4),
    ];
    for d in [2, 30, 150] {
        for (kind, (size, allowed)) in gradings.into_iter().enumerate() {
            for x in [noise(3 * d, d), noise(d, 3 * d)].map(|x| scaled(x.as_ref(), size)) {
                let svd = Svd::new(x.as_ref()).unwrap();
                let error = whitening_error(x.as_ref(), svd.right.as_ref(), |j| svd.values[j]);
                assert!(error < allowed, "{:?}, grading {kind}: {error:e}", x.shape());
                let svd = Svd::new(x.transpose()).unwrap();
                let error = whitening_error(x.as_ref(), svd.left.as_ref(), |j| svd.values[j]);
                assert!(error < allowed, "{:?} transposed, grading {kind}: {error:e}", x.shape());
            }
        }
    }
}

#[test]
fn repeated_columns_leave_the_singular_vectors_orthonormal() {
    for d in [12, 140] {
        let base = noise(3 * d, d);
        let x = Mat::from_fn(3 * d, d, |i, j| base[(i, j - j % 2)]);
        let Svd { left, values, right } = Svd::new(x.as_ref()).unwrap();
        let again =
            dense::product(scaled(left.as_ref(), |j| values[j]).as_ref(), right.transpose());
        assert!((again - &x).norm_max() < 1e-12);
        assert!(
            whitening_error(Mat::identity(3 * d, 3 * d).as_ref(), left.as_ref(), |_| 1.0) < 1e-12
        );
    }
}

#[test]
fn matrices_without_a_scale_are_decomposed_or_refused() {
    for n in [0, 3] {
        assert_eq!(Eigen::new(Mat::zeros(n, n).as_ref()).unwrap().values, vec![0.0; n]);
        assert_eq!(Svd::new(Mat::zeros(n, 4).as_ref()).unwrap().values, vec![0.0; n]);
    }
    for value in [f64::NAN, f64::INFINITY, f64::MAX] {
        let a = Mat::full(3, 3, value);
        assert_eq!(Eigen::new(a.as_ref()).unwrap_err(), NoConvergence);
        assert_eq!(Svd::new(a.as_ref()).unwrap_err(), NoConvergence);
    }
}
