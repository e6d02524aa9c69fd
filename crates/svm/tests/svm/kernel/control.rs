//! Stopping, resuming, threads, and models that have been saved or tampered with.

use std::ops::ControlFlow;
use std::time::Duration;

use dualfit_svm::{Control, Error, HardMargin, Kernel, NuSvc, Status, Svc, SvcModel, Targets};

use super::noisy;

#[test]
fn an_interrupted_fit_has_a_true_gap_and_resumes_to_the_optimum() {
    let ((x, _, y), svc) = (noisy(1500, 3, 2, 7), Svc::new(Kernel::rbf(1.0)).c(30.0));
    let whole = svc.fit(x.view(), &y).unwrap();
    let cancel = |progress: &dualfit_svm::Progress| match progress.iteration {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    };
    for (control, status) in [
        (Control::default().observer(cancel), Status::Cancelled),
        (Control::default().iteration_limit(2), Status::IterationLimit),
        (Control::default().time_limit(Duration::ZERO), Status::TimeLimit),
    ] {
        let part = svc.fit_with(x.view(), &y, &control).unwrap();
        assert_eq!(part.status, status);
        let again = part.model.certify(x.view(), &y).unwrap();
        assert!((again.primal / part.certificate.primal - 1.0).abs() < 1e-10);
        assert!(
            again.dual.unwrap() < whole.certificate.primal
                && whole.certificate.primal < again.primal
        );
        let rest = svc.resume(&part.model, x.view(), &y, &Control::default()).unwrap();
        assert!((rest.certificate.primal / whole.certificate.primal - 1.0).abs() < 2e-6);
    }
    assert_eq!(svc.resume(&whole.model, x.view(), &y, &Control::default()).unwrap().iterations, 0);
}

#[test]
fn a_margin_stopped_before_it_separates_claims_no_gap_and_still_saves() {
    let ((x, _, y), stop) = (noisy(60, 4, 2, 8), Control::default().time_limit(Duration::ZERO));
    let hard = HardMargin::new(Kernel::rbf(1.0)).fit_with(x.view(), &y, &stop).unwrap();
    assert_eq!((hard.status, hard.certificate.dual), (Status::TimeLimit, None));
    let nu = NuSvc::new(Kernel::rbf(1.0)).fit_with(x.view(), &y, &stop).unwrap();
    for model in [hard.model, nu.model] {
        assert_eq!(
            serde_json::from_str::<SvcModel<usize>>(&serde_json::to_string(&model).unwrap())
                .unwrap(),
            model
        );
    }
}

#[test]
fn models_have_the_same_bits_at_any_thread_count() {
    for (n, d, classes) in [(900, 300, 2), (1200, 5, 4), (4500, 4, 2)] {
        let (x, _, y) = noisy(n, d, classes, 9);
        let svc = Svc::new(Kernel::rbf(2.0 / d as f64));
        let fit = |threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let fit = pool.install(|| svc.fit(x.view(), &y).unwrap());
            (pool.install(|| fit.model.decision(x.view()).unwrap()), fit)
        };
        assert!(fit(1) == fit(4));
    }
}

#[test]
fn zero_weight_rows_act_as_if_absent() {
    let (x, _, y) = noisy(80, 2, 3, 10);
    let (weights, kept): (Vec<_>, _) =
        ((0..80).map(|i| f64::from(i < 50)).collect(), Vec::from_iter(0..50));
    let svc = Svc::new(Kernel::rbf(1.0)).probability(true);
    let fewer = svc.fit(x.select_rows(&kept).view(), &y[..50]).unwrap();
    assert_eq!(svc.fit(x.view(), Targets::weighted(&y, &weights)).unwrap(), fewer);
}

#[test]
fn a_changed_model_or_other_data_loses_the_certificate() {
    let (x, _, y) = noisy(80, 2, 2, 11);
    let model = Svc::new(Kernel::rbf(1.0)).fit(x.view(), &y).unwrap().model;
    let edit = |pointer: &str, value: serde_json::Value| {
        let mut saved = serde_json::to_value(&model).unwrap();
        *saved.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<SvcModel<usize>>(saved)
    };
    let optimum = model.certify(x.view(), &y).unwrap().primal;
    for (pointer, value) in [("multipliers/0", 0.123), ("multipliers/1", 40.0), ("intercept", 3.0)]
    {
        let changed = edit(&format!("/expansion/machines/0/{pointer}"), value.into()).unwrap();
        let certificate = changed.certify(x.view(), &y).unwrap();
        assert!(
            !certificate.reaches(1e-4) && certificate.dual.unwrap() <= optimum,
            "{certificate:?}"
        );
    }
    assert!(edit("/expansion/machines/0/terms/0", 999.into()).is_err());
    assert!(edit("/classes", serde_json::json!([0, 1, 2])).is_err());
    let other = noisy(80, 2, 2, 12).0;
    assert!(matches!(model.certify(other.view(), &y), Err(Error::OtherData { .. })));
}
