//! Weights, warm starts, limits, saved models and bad input.

use std::ops::ControlFlow;

use dualfit_svm::{Control, Error, LinearSvc, LinearSvcModel, LinearSvr, Matrix, Status, Targets};
use serde_json::{from_value, json, to_value};

use super::{assert_close, labels, remap, sample, tight};

#[test]
fn a_weight_is_a_count_of_copies() {
    let (x, y) = sample(0, 30, 3, 1.0, 1.0);
    let (y, weights) = (labels(&y), Vec::from_iter((0..30).map(|i| f64::from((i + 1) % 3))));
    let copies = Vec::from_iter((0..30).flat_map(|i| vec![i; (i + 1) % 3]));
    let repeated = Vec::from_iter(copies.iter().map(|&i| y[i]));
    let plain =
        LinearSvc::new().fit_with(x.select_rows(&copies).view(), &repeated, &tight()).unwrap();
    let weighted =
        LinearSvc::new().fit_with(x.view(), Targets::weighted(&y, &weights), &tight()).unwrap();
    assert_close(weighted.model.coefficients()[0], plain.model.coefficients()[0], 1e-5);
    let multipliers = weighted.model.planes()[0].multipliers();
    assert!(multipliers.iter().zip(&weights).all(|(beta, &weight)| beta.abs() <= weight));
}

#[test]
fn several_classes_keep_their_labels() {
    let x = Matrix::from_rows(&[[5.0, 0.0], [0.0, 5.0], [-5.0, -5.0], [6.0, 1.0]]).unwrap();
    let y = ["east", "north", "away", "east"];
    let model = LinearSvc::new().fit(x.view(), &y).unwrap().model;
    assert_eq!((model.classes(), model.planes().len()), (&["away", "east", "north"][..], 3));
    assert_eq!(model.predict(x.view()).unwrap(), y);
}

#[test]
fn a_stopped_fit_has_a_true_gap_and_can_be_resumed() {
    for (rows, columns, density) in [(400, 10, 1.0), (200, 900, 0.02)] {
        let (x, y) = sample(4, rows, columns, density, 2.0);
        let (x, y, settings) = (x.view(), labels(&y), LinearSvc::new().c(5.0));
        let whole = settings.fit(x, &y).unwrap();
        let cancel = Control::default().observer(|at| {
            if at.iteration < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        for (control, status) in [
            (Control::default().iteration_limit(3), Status::IterationLimit),
            (cancel, Status::Cancelled),
        ] {
            let early = settings.fit_with(x, &y, &control).unwrap();
            assert_eq!((early.status, early.iterations), (status, 3));
            assert!(
                early.certificate.dual < whole.certificate.dual
                    && whole.certificate.primal < early.certificate.primal
            );
            assert_close(
                &[early.model.certify(x, &y).unwrap().primal],
                &[early.certificate.primal],
                1e-12,
            );
            let rest = settings.resume(&early.model, x, &y, &Control::default()).unwrap();
            assert_close(&[rest.certificate.primal], &[whole.certificate.primal], 2e-6);
        }
        let again = settings.resume(&whole.model, x, &y, &Control::default()).unwrap();
        assert_eq!((again.status, again.iterations), (Status::Optimal, 0));
    }
}

#[test]
fn a_start_from_other_rows_and_settings_reaches_the_same_optimum() {
    let ((x, y), (other_x, other_y)) = (sample(5, 80, 4, 1.0, 1.0), sample(6, 50, 4, 1.0, 1.0));
    let cold = LinearSvr::new().intercept(false).fit(x.view(), &y).unwrap();
    for (start_x, start_y) in [(&x, &y), (&other_x, &other_y)] {
        let start = LinearSvr::new().c(100.0).fit(start_x.view(), start_y).unwrap().model;
        let warm = LinearSvr::new()
            .intercept(false)
            .resume(&start, x.view(), &y, &Control::default())
            .unwrap();
        assert_close(&[warm.certificate.primal], &[cold.certificate.primal], 2e-6);
    }
}

#[test]
fn the_thread_count_changes_no_bit() {
    for (rows, columns, density) in [(9000, 20, 1.0), (1500, 2000, 0.05)] {
        let (x, y) = sample(7, rows, columns, density, 2.0);
        let fit = |threads: usize| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| LinearSvc::new().c(0.1).fit(x.view(), &labels(&y)).unwrap())
        };
        assert_eq!(fit(1), fit(3));
    }
}

#[test]
fn a_changed_model_is_not_certified_and_a_damaged_one_not_loaded() {
    let (x, y) = sample(8, 40, 3, 1.0, 2.0);
    let y = labels(&y);
    let model = LinearSvc::new().fit(x.view(), &y).unwrap().model;
    let edited = |pointer: &str, value: serde_json::Value| {
        let mut saved = to_value(&model).unwrap();
        *saved.pointer_mut(pointer).unwrap() = value;
        from_value::<LinearSvcModel<bool>>(saved)
    };
    assert_eq!(edited("/settings/c", json!(1.0)).unwrap(), model);
    let bound = model.planes()[0].multipliers().iter().position(|&beta| beta == 1.0).unwrap();
    let multiplier = format!("/planes/0/multipliers/{bound}");
    for (pointer, value) in [
        (&*multiplier, 1.5),
        (&multiplier, 0.5),
        ("/planes/0/intercept", 3.0),
        ("/planes/0/coefficients/0", 0.0),
    ] {
        assert!(
            !edited(pointer, json!(value)).unwrap().certify(x.view(), &y).unwrap().reaches(1e-4)
        );
    }
    assert!(edited("/planes", json!([])).is_err() && edited("/settings/c", json!(-1.0)).is_err());
    assert!(edited("/planes/0/multipliers", json!([1.0])).unwrap().certify(x.view(), &y).is_err());
}

#[test]
fn bad_input_is_an_error() {
    let (x, y) = sample(9, 10, 2, 1.0, 1.0);
    let classes = labels(&y);
    assert!(matches!(
        LinearSvc::new().c(0.0).fit(x.view(), &classes),
        Err(Error::Setting { name: "c", .. })
    ));
    assert!(matches!(
        LinearSvr::new().epsilon(-1.0).fit(x.view(), &y),
        Err(Error::Setting { name: "epsilon", .. })
    ));
    assert!(
        LinearSvc::new().fit(x.view(), &[true; 10]).is_err()
            && LinearSvr::new().fit(x.view(), &y[1..]).is_err()
    );
    let model = LinearSvr::new().fit(x.view(), &y).unwrap().model;
    assert!(model.predict(x.view().transpose()).is_err());
    for (columns, size) in [(2, 1e200), (200, 1e200)] {
        let huge = remap(&sample(9, 10, columns, 1.0, 1.0).0, |_, value| value * size);
        assert_eq!(LinearSvc::new().fit(huge.view(), &classes).unwrap_err(), Error::Overflow);
    }
}
