//! Kernel ridge.

use std::ops::ControlFlow;
use std::time::Duration;

use dualfit_regress::{
    Control, Error, Kernel, KernelRidge, KernelRidgeModel, Matrix, Ridge, Status, Targets,
};

use crate::sample::{Sample, assert_close};

#[test]
fn every_form_of_the_inner_product_gives_plain_ridge() {
    let mut sample = Sample::random(30, 4, 0.7, 1);
    sample.weights[3] = 0.0;
    let (x, y) = (sample.x.view(), sample.targets());
    let expected = Ridge::new(0.7).fit(x, y).unwrap();
    let gram = Kernel::Linear.gram(x, x).unwrap();
    let custom = Kernel::custom(|a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum());
    for (kernel, input) in [
        (Kernel::Linear, x),
        (Kernel::poly(1.0, 0.0, 1), x),
        (custom, x),
        (Kernel::Precomputed, gram.view()),
    ] {
        let fit = KernelRidge::new(kernel, 0.7).fit(input, y).unwrap();
        assert_close(
            &fit.model.predict(input).unwrap(),
            &expected.model.predict(x).unwrap(),
            1e-11,
        );
        let again = fit.model.certify(input, y).unwrap();
        assert_close(
            &[again.primal, again.dual.unwrap()],
            &[expected.certificate.primal; 2],
            1e-11,
        );
    }
}

#[test]
fn a_matrix_that_does_not_fit_in_memory_gives_the_same_fit() {
    let sample = Sample::random(400, 3, 1.0, 2);
    let (x, y, ridge) =
        (sample.x.view(), sample.targets(), KernelRidge::new(Kernel::rbf(1.0), 0.01));
    let (exact, small) = (ridge.fit(x, y).unwrap(), Control::default().memory(400_000));
    let early = ridge.fit_with(x, y, &small.clone().iteration_limit(2)).unwrap();
    let fit = ridge.resume(&early.model, x, y, &small).unwrap();
    assert_eq!(
        [exact.status, early.status, fit.status],
        [Status::Optimal, Status::IterationLimit, Status::Optimal]
    );
    assert!(fit.model.certify(x, y).unwrap().reaches(1e-6));
    assert_close(&fit.model.predict(x).unwrap(), &exact.model.predict(x).unwrap(), 1e-3);
}

#[test]
fn a_matrix_that_fits_is_factorised_only_where_steps_would_cost_more() {
    let sample = Sample::random(2500, 6, 1.0, 3);
    let (x, y) = (sample.x.view(), sample.targets());
    let steps = |alpha: f64| {
        let fit = KernelRidge::new(Kernel::rbf(0.3), alpha).fit(x, y).unwrap();
        assert!(fit.model.certify(x, y).unwrap().reaches(1e-6));
        fit.iterations
    };
    assert!((2..20).contains(&steps(1.0)));
    assert_eq!(steps(1e-4), 1);
}

#[test]
fn a_saved_model_is_checked_against_its_rows() {
    let sample = Sample::random(20, 2, 1.0, 3);
    let (x, y) = (sample.x.view(), sample.targets());
    let model = KernelRidge::new(Kernel::rbf(1.0), 0.1).fit(x, y).unwrap().model;
    let mut saved = serde_json::to_value(&model).unwrap();
    assert_eq!(serde_json::from_value::<KernelRidgeModel>(saved.clone()).unwrap(), model);
    assert_eq!(
        model.certify(sample.edited(|row| row[0] += 1.0).x.view(), y),
        Err(Error::OtherData)
    );
    saved["expansion"]["multipliers"][0] = 9.0.into();
    let changed: KernelRidgeModel = serde_json::from_value(saved.clone()).unwrap();
    assert!(!changed.certify(x, y).unwrap().reaches(1e-6));
    saved["expansion"]["multipliers"] = vec![1.0].into();
    assert!(serde_json::from_value::<KernelRidgeModel>(saved).is_err());
}

#[test]
fn an_indefinite_kernel_is_refused() {
    let sample = Sample::random(20, 2, 1.0, 4);
    let fit = KernelRidge::new(Kernel::sigmoid(1.0, -1.0), 1.0).fit(sample.x.view(), &sample.y);
    assert_eq!(fit, Err(Error::IndefiniteKernel));
}

#[test]
fn a_gram_matrix_printed_to_six_digits_gives_plain_ridge() {
    let sample = Sample::random(40, 3, 1.0, 5);
    let (x, y) = (sample.x.view(), &sample.y);
    let gram = Kernel::Linear.gram(x, x).unwrap().into_values();
    let printed = gram.iter().map(|value| format!("{value:.5e}").parse().unwrap());
    let gram = Matrix::dense(40, 40, printed.collect()).unwrap();
    let fit = KernelRidge::new(Kernel::Precomputed, 1.0).fit(gram.view(), y).unwrap();
    assert!(fit.model.certify(gram.view(), y).unwrap().reaches(1e-6));
    let expected = Ridge::new(1.0).fit(x, y).unwrap().model.predict(x).unwrap();
    assert_close(&fit.model.predict(gram.view()).unwrap(), &expected, 1e-4);
}

#[test]
fn a_polynomial_kernel_on_large_values_is_ridge_on_its_monomials() {
    let sample = Sample::random(40, 1, 1.0, 6).edited(|row| row[0] *= 1e4);
    let (x, y, root) = (sample.x.view(), sample.targets(), 3.0_f64.sqrt());
    let monomials = sample.x.values().iter().map(|x| [root * x, root * x * x, x * x * x]);
    let monomials = Matrix::from_rows(&Vec::from_iter(monomials)).unwrap();
    let plane = Ridge::new(0.5).fit(monomials.view(), y).unwrap().model;
    let fit = KernelRidge::new(Kernel::poly(1.0, 1.0, 3), 0.5).fit(x, y).unwrap();
    assert_eq!(fit.status, Status::Optimal);
    assert!(fit.model.certify(x, y).unwrap().reaches(1e-6));
    assert_close(&fit.model.predict(x).unwrap(), &plane.predict(monomials.view()).unwrap(), 1e-6);
}

#[test]
fn a_stop_keeps_the_steps_so_far_with_true_bounds() {
    let sample = Sample::random(6000, 2, 1.0, 7);
    let (x, y, ridge) = (sample.x.view(), &sample.y, KernelRidge::new(Kernel::rbf(8.0), 1.0));
    let unstarted = ridge.fit_with(x, y, &Control::default().time_limit(Duration::ZERO)).unwrap();
    assert_eq!((unstarted.status, unstarted.iterations), (Status::TimeLimit, 0));

    let steps = std::sync::atomic::AtomicUsize::new(0);
    let control = Control::default().memory(500_000).observer(move |progress| {
        let before = steps.fetch_max(progress.iteration, std::sync::atomic::Ordering::Relaxed);
        if before.max(progress.iteration) < 3 {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    });
    let fit = ridge.fit_with(x, y, &control).unwrap();
    let (claimed, found) = (fit.certificate, fit.model.certify(x, y).unwrap());
    assert_eq!((fit.status, fit.iterations), (Status::Cancelled, 3));
    assert!(claimed.primal < unstarted.certificate.primal, "{claimed:?}");
    assert!(found.primal <= claimed.primal && claimed.dual <= found.dual, "{claimed:?} {found:?}");
    assert_close(&[claimed.primal], &[found.primal], 1e-6);
}

#[test]
fn several_targets_are_fitted_and_left_out_as_each_is_alone() {
    let n = 40;
    let wave =
        |count: usize, rate: f64| Vec::from_iter((0..count).map(|i| (rate * (i * i) as f64).sin()));
    let (x, targets) =
        (Matrix::dense(n, 2, wave(2 * n, 0.7)).unwrap(), [wave(n, 0.3), wave(n, 1.1)]);
    let (weights, left_out) = (Vec::from_iter(wave(n, 0.2).iter().map(|s| 1.5 + s)), [3, 17, 39]);
    let (targets, control) = ([&targets[0][..], &targets[1]], Control::default().gap(1e-12));
    for centres in [None, Some(10)] {
        let settings = KernelRidge::new(Kernel::laplace(0.8), 0.3).centres(centres);
        let (fit, residuals) =
            settings.fit_several(x.view(), &targets, &weights, &left_out, &control).unwrap();
        let values = fit.model.values(x.view()).unwrap();
        for (c, y) in targets.into_iter().enumerate() {
            let y = Targets::weighted(y, &weights);
            let alone =
                settings.fit_with(x.view(), y, &control).unwrap().model.predict(x.view()).unwrap();
            let spectral = settings.leave_one_out(x.view(), y, &[0.3], &control).unwrap().remove(0);
            for (&i, residual) in left_out.iter().zip(&residuals[c]) {
                assert!((values.row(i).values()[c] - alone[i]).abs() < 1e-5);
                assert!((residual - spectral.residuals[i]).abs() < 1e-6);
            }
        }
        let certify =
            |targets: &[&[f64]]| settings.certify_several(&fit.model, x.view(), targets, &weights);
        assert!(certify(&targets).unwrap().reaches(1e-9));
        assert!(!certify(&[targets[1], targets[0]]).unwrap().reaches(1e-2));
        assert!(certify(&targets[..1]).is_err());
        assert!(settings.fit_several(x.view(), &targets, &weights, &[n], &control).is_err());
    }
}
