//! Ridge: its three methods, leave-one-out and the posterior.

use dualfit_regress::{Control, LinearModel, Matrix, Ridge, Status};

use crate::sample::{Sample, assert_close};

fn fit(ridge: &Ridge, sample: &Sample, control: &Control) -> LinearModel {
    let fit = ridge.fit_with(sample.x.view(), sample.targets(), control).unwrap();
    sample.assert_certified(&fit);
    fit.model
}

/// Start and end times in milliseconds, whose small difference carries the signal.
pub fn timestamps(row: &mut [f64]) {
    row[1] = (1.7e12 + 3e8 * row[1]).round();
    row[0] = row[1] + (100.0 * row[0]).round();
}

#[test]
fn the_primal_dual_and_iterative_methods_agree() {
    for (density, intercept) in [(1.0, true), (0.05, true), (0.05, false)] {
        let sample = Sample::random(60, 150, density, 1).edited(|row| row[9] += 50.0).sparse();
        let (ridge, control) =
            (Ridge::new(0.3).intercept(intercept), Control::default().gap(1e-13));
        let primal = fit(&ridge.clone().penalty_factors(vec![1.0; 150]), &sample, &control);
        assert_close(fit(&ridge, &sample, &control).coefficients(), primal.coefficients(), 1e-13);
        assert_close(
            fit(&ridge, &sample, &control.memory(0)).coefficients(),
            primal.coefficients(),
            1e-5,
        );
    }
}

#[test]
fn the_dual_form_survives_timestamps() {
    let (sample, control) = (Sample::random(15, 40, 1.0, 2).edited(timestamps), Control::default());
    let primal = fit(&Ridge::new(1.0).penalty_factors(vec![1.0; 40]), &sample, &control);
    assert_close(
        fit(&Ridge::new(1.0), &sample, &control).coefficients(),
        primal.coefficients(),
        1e-5,
    );
}

#[test]
fn a_large_sparse_problem_is_solved_without_a_dense_copy() {
    // Densely this is 80 GB, and either of its Gram matrices as much.
    let n = 100_000;
    let indices = (0..n as u32).flat_map(|i| [i % 100, 100 + i * 7 % 99_900]).collect();
    let x = Matrix::csr(n, (0..=n).map(|i| 2 * i).collect(), indices, vec![1.0; 2 * n]).unwrap();
    let y = (0..n).map(|i| ((i % 100) as f64).sqrt() + (i as f64).sin()).collect();
    let sample = Sample { x, y, weights: vec![1.0; n] };
    let (x, y, ridge) = (sample.x.view(), sample.targets(), Ridge::new(1.0));
    let early = ridge.fit_with(x, y, &Control::default().iteration_limit(2)).unwrap();
    assert_eq!(early.status, Status::IterationLimit);
    let finished = ridge.resume(&early.model, x, y, &Control::default()).unwrap();
    sample.assert_certified(&finished);
    assert!(
        (early.certificate.dual.unwrap()..early.certificate.primal)
            .contains(&finished.certificate.primal)
    );
}

#[test]
fn leave_one_out_equals_refitting_without_each_row() {
    let (alphas, control) = ([1e-3, 10.0], Control::default());
    for (sample, factors, intercept, tolerance) in [
        (Sample::random(25, 4, 1.0, 3), None, true, 1e-11),
        (Sample::random(25, 4, 0.3, 3).sparse(), Some(vec![1.0, 9.0, 0.1, 2.0]), false, 1e-11),
        (Sample::random(12, 30, 1.0, 4), None, true, 1e-9),
        (Sample::random(40, 60, 1.0, 4), None, true, 1e-9),
        (Sample::random(12, 30, 0.2, 4).sparse(), None, false, 1e-9),
        (Sample::random(25, 4, 1.0, 5).edited(timestamps), None, true, 1e-4),
        (Sample::random(12, 30, 1.0, 5).edited(timestamps), None, true, 1e-4),
    ] {
        let ridge = |alpha: f64| {
            let ridge = Ridge::new(alpha).intercept(intercept);
            factors.iter().cloned().fold(ridge, Ridge::penalty_factors)
        };
        for found in
            ridge(1.0).leave_one_out(sample.x.view(), sample.targets(), &alphas, &control).unwrap()
        {
            let residual = |i: usize| {
                let model = fit(&ridge(found.alpha), &sample.without_row(i), &control);
                sample.y[i] - model.predict(sample.x.view()).unwrap()[i]
            };
            let expected: Vec<f64> = (0..sample.y.len()).map(residual).collect();
            assert_close(&found.residuals, &expected, tolerance);
            let squares: f64 = expected.iter().zip(&sample.weights).map(|(r, s)| s * r * r).sum();
            let mean = squares / sample.weights.iter().sum::<f64>();
            assert_close(&[found.mean_squared_error], &[mean], tolerance);
        }
    }
}

#[test]
fn the_posterior_of_one_feature_has_its_closed_form() {
    // Centred, Σx² = 2 and Σxy = 5. With σ² = 0.5 and τ² = 0.25, α = 2.
    let (x, y) = (Matrix::from_rows(&[[1.0], [2.0], [3.0]]).unwrap(), [1.0, 2.0, 6.0]);
    let model = Ridge::from_variances(0.5, 0.25).fit(x.view(), &y).unwrap().model;
    assert_eq!(model.coefficients(), [5.0 / 4.0]);
    let posterior = model.posterior(x.view(), &y).unwrap();
    assert_close(posterior.covariance().unwrap().values(), &[0.5 / 4.0], 1e-15);
    let expected = [1.0, 0.0, 1.0].map(|square| 0.5 * (1.0 + 1.0 / 3.0 + square / 4.0));
    assert_close(&posterior.predictive_variance(x.view()).unwrap(), &expected, 1e-15);

    let estimated =
        Ridge::new(2.0).fit(x.view(), &y).unwrap().model.posterior(x.view(), &y).unwrap();
    assert_close(&[estimated.noise_variance()], &[(14.0 - 25.0 / 4.0) / 2.0], 1e-15);
    assert!(Ridge::from_variances(-1.0, -1.0).fit(x.view(), &y).is_err());
}

#[test]
fn a_path_is_its_separate_fits_in_the_order_given() {
    let (sample, control) = (Sample::random(30, 6, 1.0, 6), Control::default());
    let (x, y) = (sample.x.view(), sample.targets());
    let mut alphas = Ridge::new(1.0).alphas(x, y, 4, 0.01).unwrap();
    alphas.swap(0, 2);
    for (point, &alpha) in
        Ridge::new(1.0).path(x, y, &alphas, &control).unwrap().iter().zip(&alphas)
    {
        assert_eq!(point.model, fit(&Ridge::new(alpha), &sample, &control));
    }
}

#[test]
fn constant_columns_leave_the_mean_and_nothing_to_gain() {
    for seed in 0..40 {
        let mut sample = Sample::random(2 + seed as usize % 9, 7, 1.0, seed);
        let first = sample.x.row(0).values().to_vec();
        sample = sample.edited(|row| row.copy_from_slice(&first));
        let fit = Ridge::new(0.01).fit(sample.x.view(), sample.targets()).unwrap();
        assert_eq!(fit.status, Status::Optimal, "{seed}: {:?}", fit.certificate);
        let sum: f64 = sample.y.iter().zip(&sample.weights).map(|(y, s)| y * s).sum();
        let mean = sum / sample.weights.iter().sum::<f64>();
        assert_close(&[fit.model.intercept()], &[mean], 1e-12);
    }
}
