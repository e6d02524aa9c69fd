//! Least squares: digits, rank, least norm and refusals.

use dualfit_matrix::Mat;
use dualfit_matrix::factor::Svd;
use dualfit_regress::{Control, Error, LinearModel, Matrix, Ols, Status};

use crate::sample::{Sample, assert_close};

fn fit(sample: &Sample) -> LinearModel {
    let fit = Ols::new().fit(sample.x.view(), sample.targets()).unwrap();
    sample.assert_certified(&fit);
    fit.model
}

/// X̃⁺ỹ by the singular value decomposition, for columns of one scale.
fn pseudo_inverse_solution(sample: &Sample) -> Vec<f64> {
    let (n, d, s) = (sample.x.nrows(), sample.x.ncols(), &sample.weights);
    let total: f64 = s.iter().sum();
    let sums = sample.x.view().transpose().mul_vec(s);
    let x =
        Mat::from_fn(n, d, |i, j| s[i].sqrt() * (sample.x.values()[i * d + j] - sums[j] / total));
    let Svd { left, values, right } = Svd::new(x.as_ref()).unwrap();
    let along = |k: usize| (0..n).map(|i| left[(i, k)] * s[i].sqrt() * sample.y[i]).sum::<f64>();
    let kept = || (0..values.len()).filter(|&k| values[k] > 1e-10);
    (0..d).map(|j| kept().map(|k| right[(j, k)] * along(k) / values[k]).sum()).collect()
}

#[test]
fn a_polynomial_is_recovered_to_the_last_digit_under_a_huge_residual() {
    // Tenth differences vanish on polynomials of degree 9, so these residuals are orthogonal to
    // every column, and all the values are whole numbers that f64 holds exactly.
    let binomials = [1, -10, 45, -120, 210, -252, 210, -120, 45, -10, 1].map(f64::from);
    let rows: Vec<Vec<f64>> =
        (0..22).map(|t| (1..=9).map(|k| f64::from(t).powi(k)).collect()).collect();
    let target =
        |(t, row): (usize, &Vec<f64>)| 1.0 + row.iter().sum::<f64>() + 1e6 * binomials[t % 11];
    let y: Vec<f64> = rows.iter().enumerate().map(target).collect();
    let model = fit(&Sample { x: Matrix::from_rows(&rows).unwrap(), y, weights: vec![1.0; 22] });
    assert_close(model.coefficients(), &[1.0; 9], 1e-15);
    assert_close(&[model.intercept()], &[1.0], 1e-15);
}

#[test]
fn dependent_columns_and_rows_give_the_least_norm() {
    let dependent =
        |row: &mut [f64]| (row[3], row[4], row[5]) = (row[0] - 2.0 * row[1], 0.7, row[2]);
    let mut repeated = Sample::random(9, 30, 0.2, 3);
    repeated.x = repeated.x.select_rows(&[0, 1, 2, 3, 4, 5, 6, 0, 1]);
    for (sample, rank) in [
        (Sample::random(1500, 70, 0.1, 1).edited(dependent), 67),
        (Sample::random(8, 20, 1.0, 2), 7),
        (Sample::random(8, 8, 1.0, 2), 7),
        (Sample::random(1, 3, 1.0, 2), 0),
        (repeated, 6),
    ] {
        for model in [fit(&sample), fit(&sample.sparse())] {
            assert_eq!(model.rank(), Some(rank));
            assert_close(model.coefficients(), &pseudo_inverse_solution(&sample), 1e-10);
        }
    }
}

#[test]
fn units_change_neither_the_rank_nor_the_other_coefficients() {
    let sample = Sample::random(40, 5, 1.0, 4).edited(|row| row[4] = row[3]);
    let mut expected = pseudo_inverse_solution(&sample);
    let model = fit(&sample.edited(|row| (row[0], row[1]) = (row[0] * 1e-12, row[1] * 1e12)));
    assert_eq!(model.rank(), Some(4));
    (expected[0], expected[1]) = (expected[0] * 1e12, expected[1] * 1e-12);
    model.coefficients().iter().zip(expected).for_each(|(&w, e)| assert_close(&[w], &[e], 1e-10));
}

#[test]
fn a_shifted_copy_that_differs_only_by_rounding_is_dependent() {
    let sample = Sample::random(40, 4, 1.0, 5).edited(|row| row[3] = row[0] + 1e6);
    assert_eq!(fit(&sample).rank(), Some(3));
}

#[test]
fn terms_in_a_dependence_have_no_standard_error() {
    let sample = Sample::random(30, 4, 0.5, 6).edited(|row| {
        row[2] = f64::from(row[3] > 0.0);
        row[3] = 1.0 - row[2];
    });
    let summary = fit(&sample).summary(sample.x.view(), sample.targets()).unwrap();
    let determined: Vec<bool> = summary.terms.iter().map(|term| term.estimate.is_some()).collect();
    assert_eq!(determined, [false, true, true, false, false]);

    let reduced = sample.edited(|row| row[3] = 0.0);
    let expected = fit(&reduced).summary(reduced.x.view(), reduced.targets()).unwrap();
    assert_eq!(summary.degrees_of_freedom, 26);
    let errors = [summary, expected].map(|s| s.terms[1].estimate.unwrap().standard_error);
    assert_close(&errors[..1], &errors[1..], 1e-12);
}

#[test]
fn intervals_use_the_t_quantile_at_any_degrees_of_freedom() {
    // The quantiles are SciPy's.
    for (rows, level, quantile) in
        [(3, 0.999, 636.619_248_768_789_7), (100_000, 0.95, 1.959_987_708_009_084)]
    {
        let sample = Sample::random(rows, 1, 1.0, 9);
        let summary = fit(&sample).summary(sample.x.view(), sample.targets()).unwrap();
        let (term, interval) =
            (&summary.terms[1], summary.confidence_intervals(level).unwrap()[1].unwrap());
        assert_close(
            &[(interval.upper - term.value) / term.estimate.unwrap().standard_error],
            &[quantile],
            1e-8,
        );
    }
}

#[test]
fn conjugate_gradients_find_the_same_least_norm() {
    for (rows, features) in [(300, 60), (40, 200)] {
        let sample = Sample::random(rows, features, 0.1, 7).edited(|row| row[5] = row[0] + row[1]);
        let sparse = sample.sparse();
        let fit =
            Ols::new().fit_with(sparse.x.view(), sparse.targets(), &Control::default().memory(0));
        let fit = fit.unwrap();
        sparse.assert_certified(&fit);
        assert_eq!(fit.model.rank(), None);
        assert_close(fit.model.coefficients(), &pseudo_inverse_solution(&sample), 1e-7);
    }
}

#[test]
fn a_wrong_model_or_other_data_is_not_certified() {
    let sample = Sample::random(30, 3, 1.0, 8);
    let mut saved = serde_json::to_value(fit(&sample)).unwrap();
    let other = sample.without_row(0);
    assert!(!fit(&sample).certify(other.x.view(), other.targets()).unwrap().reaches(1e-6));
    saved["coefficients"][0] = (saved["coefficients"][0].as_f64().unwrap() + 1e-3).into();
    let changed: LinearModel = serde_json::from_value(saved.clone()).unwrap();
    assert!(!changed.certify(sample.x.view(), sample.targets()).unwrap().reaches(1e-6));
    saved["corrections"] = vec![0.0].into();
    assert!(serde_json::from_value::<LinearModel>(saved).is_err());
}

#[test]
fn degenerate_data_is_fitted_or_refused() {
    let empty = Matrix::dense(3, 0, vec![]).unwrap();
    let mean = Ols::new().fit(empty.view(), &[1.0, 2.0, 6.0]).unwrap();
    assert_eq!((mean.model.intercept(), mean.status), (3.0, Status::Optimal));
    assert!(mean.model.summary(empty.view(), &[1.0, 2.0, 6.0]).unwrap().f_test.is_none());

    let x = Matrix::from_rows(&[[1.0], [2.0], [4.0]]).unwrap();
    for y in [[0.1; 3], [3.0, 5.0, 9.0]] {
        let exact = Ols::new().fit(x.view(), &y).unwrap();
        assert_eq!(exact.status, Status::Optimal);
        assert!(exact.model.summary(x.view(), &y).unwrap().to_string().contains("1 degrees"));
    }
    let two = x.select_rows(&[0, 1]);
    let line = Ols::new().fit(two.view(), &[1.0, 0.0]).unwrap().model;
    assert!(matches!(line.summary(two.view(), &[1.0, 0.0]), Err(Error::NoDegreesOfFreedom { .. })));
    assert_eq!(Ols::new().fit(x.view(), &[1e200, 0.0, 0.0]), Err(Error::Overflow));
    assert!(Ols::new().fit(x.view(), &[1.0]).is_err() && line.predict(empty.view()).is_err());
}
