//! Scalers, PCA and the encoder in any units, under limits, and in a binary format.

use dualfit_datasets::{Error, Matrix, Monitor, Pca, Scaler, Scaling, generate, iris};
use dualfit_matrix::Stopped;
use serde::{Serialize, de::DeserializeOwned};

use crate::{assert_close, assert_says, prepare, rows};

/// Normal values, times a size for each column.
fn noise(rows: usize, columns: usize, size: impl Fn(usize) -> f64) -> Matrix {
    let values = generate::linear(rows, columns, 0.0, 1).unwrap().0.into_values();
    let values = values.iter().enumerate().map(|(k, value)| value * size(k % columns));
    Matrix::dense(rows, columns, values.collect()).unwrap()
}

/// What defines PCA: the scores are uncorrelated, and have the variances that it reports.
#[track_caller]
fn assert_decorrelates(x: &Matrix, k: usize, tolerance: f64) {
    let pca = Pca::fit(x.view(), k, None).unwrap();
    let scatter = pca.transform(x.view()).unwrap().view().gram(None, None);
    let size = |j: usize| (x.nrows() as f64 * pca.variances()[j]).sqrt();
    for (i, j) in (0..k).flat_map(|i| (0..k).map(move |j| (i, j))) {
        let error = (scatter[(i, j)] / size(i) / size(j) - f64::from(i == j)).abs();
        assert!(error < tolerance, "components {i} and {j}: {error:e}");
    }
}

#[test]
fn principal_directions_are_the_same_in_any_unit() {
    for (n, d) in [(300, 140), (140, 300), (20, 3), (310, 300), (300, 310)] {
        let directions = |unit: f64| {
            let x = noise(n, d, |j| unit * (1.0 + j as f64));
            Pca::fit(x.view(), 3, None).unwrap().components().values().to_vec()
        };
        let plain = directions(1.0);
        for unit in [1e-250, 1e-9, 1e100] {
            assert!(directions(unit).iter().zip(&plain).all(|(a, b)| (a - b).abs() < 1e-10));
        }
    }
}

#[test]
fn small_columns_keep_their_components_beside_large_ones() {
    // The covariance alone would leave ε times the square of the range.
    for (n, d) in [(9, 2), (60, 20), (300, 140), (140, 300)] {
        let (k, allowed) = (d.min(n - 1), |range: f64| 100.0 * f64::EPSILON * range);
        assert_decorrelates(&noise(n, d, |j| if j == 1 { 1e10 } else { 1.0 }), k, allowed(1e10));
        assert_decorrelates(&noise(n, d, |j| if j % 2 == 1 { 1e8 } else { 1.0 }), k, allowed(1e8));
    }
    for (n, d) in [(310, 300), (300, 310)] {
        assert_decorrelates(&noise(n, d, |j| if j == 1 { 1e8 } else { 1.0 }), 3, 1e-6);
    }
}

#[test]
fn rounding_does_not_choose_the_sign_of_a_direction() {
    for nudge in [1.0 - 1e-12, 1.0 + 1e-12] {
        let x = Matrix::from_rows(&[[1.0, -nudge], [-1.0, nudge]]).unwrap();
        let root = 0.5f64.sqrt();
        assert_close(
            Pca::fit(x.view(), 1, None).unwrap().components().values(),
            &[root, -root],
            1e-9,
        );
    }
}

#[test]
fn large_fits_stop_when_told_and_small_ones_finish() {
    fn is_stopped<T>(result: Result<T, Error>) -> bool {
        matches!(result, Err(Error::Data(dualfit_matrix::Error::Stopped(Stopped::TimeLimit))))
    }
    let (late, small) = (Monitor::new(usize::MAX, || Some(Stopped::TimeLimit)), iris().0);
    let pca = Pca::fit_with(small.view(), 2, None, &late).unwrap();
    assert!(pca.transform_with(small.view(), &late).is_ok());
    assert!(Scaler::fit_with(Scaling::Standard, small.view(), None, &late).is_ok());

    for x in [noise(900, 800, |_| 1.0), noise(800, 900, |_| 1.0)] {
        assert!(is_stopped(Pca::fit_with(x.view(), 2, None, &late)));
    }
    let pca = Pca::fit(noise(100, 100, |_| 1.0).view(), 100, None).unwrap();
    let long = Matrix::dense(45_000, 100, vec![0.0; 4_500_000]).unwrap();
    assert!(is_stopped(pca.transform_with(long.view(), &late)));
    assert!(is_stopped(Scaler::fit_with(Scaling::Standard, long.view(), None, &late)));
}

#[test]
fn pca_keeps_the_memory_budget() {
    let small = Monitor::new(1 << 20, || None);
    for x in [noise(300, 200, |_| 1.0), noise(200, 300, |_| 1.0), noise(200, 700, |_| 1.0)] {
        assert_says(Pca::fit_with(x.view(), 2, None, &small), "than the 1 MiB allowed");
    }
}

#[test]
fn empty_columns_take_no_work_space() {
    let four_values = |width: usize| {
        let indices = vec![width as u32 - 1, 0, 1, 2];
        Matrix::csr(width, vec![0, 1, 2, 3, 4], indices, vec![4.0, 3.0, 2.0, 1.0]).unwrap()
    };
    let (wide, narrow, budget) =
        (four_values(100_000), four_values(4), Monitor::new(3 << 20, || None));
    let scaler = Scaler::fit_with(Scaling::MaxAbs, wide.view(), None, &budget).unwrap();
    assert_eq!([0, 1, 2, 3, 99_999].map(|j| scaler.scale()[j]), [3.0, 2.0, 1.0, 1.0, 4.0]);
    let scores = |x: &Matrix| {
        Pca::fit_with(x.view(), 2, None, &budget).unwrap().transform(x.view()).unwrap()
    };
    assert_close(scores(&wide).values(), scores(&narrow).values(), 1e-12);

    let huge = four_values(1 << 30);
    assert_says(Scaler::fit(Scaling::Standard, huge.view(), None), "more than the limit");
    assert_says(Pca::fit(huge.view(), 2, None), "more than the limit");
}

#[test]
fn fitted_steps_read_back_from_postcard() {
    fn assert_survives<T: Serialize + DeserializeOwned + PartialEq + std::fmt::Debug>(step: T) {
        assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&step).unwrap()), Ok(step));
    }
    let row =
        |i: usize| format!("{}.5,2024-01-{:02},{},{}", i % 7, 1 + i, ["a", "b"][i % 2], i % 3);
    let prepared = prepare(rows("size,day,kind,y", 20, row), "y").unwrap();
    assert_survives(Scaler::fit(Scaling::Standard, prepared.x.view(), None).unwrap());
    assert_survives(Pca::fit(prepared.x.view(), 2, None).unwrap());
    assert_survives(prepared.encoder);
}
