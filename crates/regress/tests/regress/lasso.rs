//! The lasso and the elastic net.

use std::ops::ControlFlow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use dualfit_regress::{Control, ElasticNet, Fit, LinearModel, Matrix, Ridge, Status};

use crate::ridge::timestamps;
use crate::sample::{Sample, assert_close};

fn fit(net: &ElasticNet, sample: &Sample, control: &Control) -> Fit<LinearModel> {
    let fit = net.fit_with(sample.x.view(), sample.targets(), control).unwrap();
    sample.assert_certified(&fit);
    fit
}

fn nonzeros(fit: &Fit<LinearModel>) -> usize {
    fit.model.coefficients().iter().filter(|&&w| w != 0.0).count()
}

#[test]
fn orthogonal_columns_are_soft_thresholded() {
    let x = Matrix::from_rows(&[
        [1.0, 1.0, 1.0],
        [1.0, -1.0, -1.0],
        [-1.0, 1.0, -1.0],
        [-1.0, -1.0, 1.0],
    ])
    .unwrap();
    let y = x.view().mul_vec(&[3.0, -2.0, 0.4]);
    let net = ElasticNet::new(1.0, 0.5).penalty_factors(vec![2.0, 0.0, 1.0]);
    let model = net.fit(x.view(), &y).unwrap().model;
    assert_close(model.coefficients(), &[(3.0 - 1.0) / 2.0, -2.0, 0.0], 1e-11);
    assert_eq!(model.coefficients()[2], 0.0);
}

#[test]
fn sweeps_and_the_exact_method_agree() {
    for (density, l1_ratio) in [(1.0, 1.0), (0.05, 1.0), (0.05, 0.3)] {
        let sample = Sample::random(120, 400, density, 1).edited(|row| row[7] += 1e3).sparse();
        let (net, control) = (ElasticNet::new(0.004, l1_ratio), Control::default().gap(1e-8));
        let (exact, swept) = (fit(&net, &sample, &control), fit(&net, &sample, &control.memory(0)));
        assert_eq!(nonzeros(&exact), nonzeros(&swept));
        assert_close(swept.model.coefficients(), exact.model.coefficients(), 1e-4);
    }
}

#[test]
fn a_long_path_on_wide_data_misses_no_column() {
    for (density, by_columns) in [(1.0, false), (1.0, true), (0.1, false)] {
        let (n, d) = (60, 4200);
        let mut sample = Sample::random(n, d, density, 3).edited(|row| row[1] += 1e3);
        sample.weights[5] = 0.0;
        let turned = sample.x.view().transpose().to_matrix();
        let x = if by_columns { turned.view().transpose() } else { sample.x.view() };
        let (lasso, total) = (ElasticNet::lasso(1.0), sample.weights.iter().sum::<f64>());
        let alphas = lasso.alphas(x, sample.targets(), 40, 0.01).unwrap();
        let control = Control::default().gap(1e-8);
        let path = lasso.path(x, sample.targets(), &alphas, &control).unwrap();
        assert!(nonzeros(&path[39]) > 30);
        for (fit, alpha) in path.iter().zip(alphas) {
            sample.assert_certified(fit);
            // At the optimum no column's correlation with the residuals is above α.
            let fitted = fit.model.predict(x).unwrap();
            let r = (0..n).map(|i| sample.weights[i] * (sample.y[i] - fitted[i]) / total);
            let pulls = x.transpose().mul_vec(&Vec::from_iter(r));
            assert!(pulls.iter().all(|pull| pull.abs() <= alpha * (1.0 + 1e-5)), "at {alpha}");
        }
    }
}

#[test]
fn a_loose_path_on_wide_data_has_no_dual_above_the_optimum() {
    // The second column has no pull until the first has entered.
    let row = |first: f64, second: f64, rest: f64| [vec![first, second], vec![rest; 2100]].concat();
    let x = Matrix::from_rows(&[row(1.0, 1.0, 0.0), row(0.0, -1.0, 0.0), row(0.0, 0.0, 1e-3)]);
    let (x, y, lasso) = (x.unwrap(), [1.0; 3], ElasticNet::lasso(1.0).intercept(false));
    let alphas = lasso.alphas(x.view(), &y, 16, 0.49).unwrap();
    let path = lasso.path(x.view(), &y, &alphas, &Control::default().gap(1e-2)).unwrap();
    // At the last α = 0.49/3 the residuals are 0.49, 0.98 and 1, and w = (0.53, −0.02).
    let optimum = (0.49_f64.powi(2) + 0.98_f64.powi(2) + 1.0) / 6.0 + 0.49 / 3.0 * 0.55;
    assert!(path[15].certificate.dual.unwrap() <= optimum * (1.0 + 1e-12));
}

#[test]
fn a_wide_path_at_a_vanishing_alpha_is_not_optimal_on_too_few_columns() {
    let (sample, control) = (Sample::random(300, 2050, 1.0, 4), Control::default());
    let path = ElasticNet::lasso(1.0).path(sample.x.view(), &sample.y, &[1e-315; 16], &control);
    // With more columns than rows the optimum is all but 0.
    assert!(path.unwrap().iter().all(|fit| fit.certificate.dual.is_none_or(|dual| dual < 1e-20)));
}

#[test]
fn a_wide_path_that_is_cancelled_keeps_its_fits_and_stops() {
    let (sample, lasso) = (Sample::random(60, 2100, 1.0, 5), ElasticNet::lasso(1.0));
    let alphas = lasso.alphas(sample.x.view(), sample.targets(), 16, 0.2).unwrap();
    let cancelled_at = |call: usize| {
        let calls = AtomicUsize::new(0);
        let control = Control::default().observer(move |_| match calls.fetch_add(1, Relaxed) {
            count if count == call => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        });
        lasso.path(sample.x.view(), sample.targets(), &alphas, &control).unwrap()
    };
    // A call that meets a fit at its optimum stops nothing.
    let path =
        (10..14).map(cancelled_at).find(|path| path[15].status == Status::Cancelled).unwrap();
    assert_eq!(path[2].status, Status::Optimal);
    assert!(nonzeros(&path[15]) > 0);
}

#[test]
fn a_path_starts_where_the_first_feature_enters_and_equals_cold_fits() {
    let control = Control::default();
    for (rows, density, l1_ratio, free) in
        [(200, 1.0, 1.0, 0), (30, 1.0, 0.5, 0), (30, 0.2, 1.0, 2)]
    {
        let sample = Sample::random(rows, 90, density, 2).sparse();
        let factors: Vec<f64> =
            (0..90).map(|j| if j < free { 0.0 } else { 1.0 + j as f64 / 90.0 }).collect();
        let net = |alpha: f64| ElasticNet::new(alpha, l1_ratio).penalty_factors(factors.clone());
        let (x, y) = (sample.x.view(), sample.targets());
        let alphas = net(1.0).alphas(x, y, 25, 1e-3).unwrap();
        let path = net(1.0).path(x, y, &alphas, &control).unwrap();
        assert_eq!(nonzeros(&path[0]), free);
        assert_eq!(nonzeros(&fit(&net(0.99 * alphas[0]), &sample, &control)), free + 1);
        for (point, &alpha) in path.iter().zip(&alphas) {
            sample.assert_certified(point);
            let cold = fit(&net(alpha), &sample, &control).model;
            assert_close(&point.model.predict(x).unwrap(), &cold.predict(x).unwrap(), 1e-6);
        }
    }
}

#[test]
fn the_signal_in_a_difference_of_timestamps_is_found() {
    for (rows, features) in [(60, 4), (20, 30), (150, 80)] {
        let sample = Sample::random(rows, features, 1.0, 3).edited(timestamps);
        let model = fit(&ElasticNet::lasso(1e-3), &sample, &Control::default()).model;
        assert_close(&model.coefficients()[..2], &[0.02, -0.02], 0.2);
    }
}

#[test]
fn without_an_l1_part_it_is_ridge() {
    let sample = Sample::random(20, 5, 1.0, 4);
    let total: f64 = sample.weights.iter().sum();
    let ridge = Ridge::new(0.1 * total).fit(sample.x.view(), sample.targets()).unwrap().model;
    let net = fit(&ElasticNet::new(0.1, 0.0), &sample, &Control::default()).model;
    assert_close(net.coefficients(), ridge.coefficients(), 1e-14);
}

#[test]
fn a_cancelled_fit_keeps_a_true_gap_and_can_be_resumed() {
    let (sample, net) = (Sample::random(100, 600, 1.0, 5), ElasticNet::lasso(1e-3));
    let (x, y) = (sample.x.view(), sample.targets());
    let stop = Control::default().observer(|progress| match progress.iteration {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    let early = net.fit_with(x, y, &stop).unwrap();
    assert_eq!(early.status, Status::Cancelled);
    let finished = net.resume(&early.model, x, y, &Control::default()).unwrap();
    sample.assert_certified(&finished);
    let bounds = early.model.certify(x, y).unwrap();
    assert_close(&[bounds.dual.unwrap()], &[early.certificate.dual.unwrap()], 1e-9);
    assert!((bounds.dual.unwrap()..bounds.primal).contains(&finished.certificate.primal));
    assert_eq!(net.resume(&finished.model, x, y, &Control::default()).unwrap().iterations, 0);
}

#[test]
fn bad_settings_are_refused_by_name() {
    let sample = Sample::random(5, 2, 1.0, 6);
    for (net, name) in [
        (ElasticNet::lasso(0.0), "alpha"),
        (ElasticNet::lasso(f64::NAN), "alpha"),
        (ElasticNet::new(1.0, 1.5), "L1 ratio"),
        (ElasticNet::lasso(1.0).penalty_factors(vec![1.0]), "1 penalty factors for 2"),
        (ElasticNet::lasso(1.0).penalty_factors(vec![1.0, -1.0]), "penalty factor"),
    ] {
        assert!(net.fit(sample.x.view(), &sample.y).unwrap_err().to_string().contains(name));
    }
}
