use std::ops::ControlFlow::{Break, Continue};
use std::sync::atomic::{AtomicBool, Ordering};

use dualfit_neural::{
    Activation, Control, Error, Matrix, Mlp, MlpClassifierModel, Status, Targets,
};

use crate::{CORNERS, XOR, sectors};

#[test]
fn a_hidden_layer_learns_xor() {
    let x = Matrix::from_rows(&CORNERS).unwrap();
    for activation in [Activation::Tanh, Activation::Logistic, Activation::Softplus] {
        let network = Mlp::new(&[8]).alpha(1e-4).activation(activation).tolerance(1e-6);
        let fit = network.classifier().fit(x.view(), &XOR).unwrap();
        assert_eq!((fit.status, fit.certificate.dual), (Status::Stationary, None));
        assert_eq!(fit.model.predict(x.view()).unwrap(), XOR, "{activation:?}");
    }
}

#[test]
fn the_certificate_is_the_stated_objective() {
    let (x, y) = sectors(300, 4);
    let fit = Mlp::new(&[3]).alpha(0.5).classifier().fit(x.view(), &y).unwrap();
    assert_eq!(fit.model.certify(x.view(), &y).unwrap(), fit.certificate);
    assert!(fit.certificate.kkt.stationarity <= 1e-4);

    let p = fit.model.network().parameters();
    let (mut objective, probabilities) = (0.0, fit.model.probabilities(x.view()).unwrap());
    for (i, row) in x.rows().enumerate() {
        let hidden = [0, 1, 2].map(|u| (row.dot(&[p[u], p[3 + u]]) + p[6 + u]).tanh());
        let output =
            |k: usize| (0..3).map(|u| hidden[u] * p[9 + 4 * u + k]).sum::<f64>() + p[21 + k];
        let own = output(y[i]).exp() / (0..4).map(|k| output(k).exp()).sum::<f64>();
        assert!((own - probabilities.row(i).values()[y[i]]).abs() < 1e-13);
        objective -= own.ln();
    }
    objective += 0.25 * p[..6].iter().chain(&p[9..21]).map(|w| w * w).sum::<f64>();
    assert!((objective / 300.0 - fit.certificate.primal).abs() < 1e-13);

    let other: Vec<usize> = y.iter().map(|y| (y + 1) % 4).collect();
    assert!(fit.model.certify(x.view(), &other).unwrap().kkt.stationarity > 1e-2);
}

#[test]
fn regression_is_the_same_in_any_units() {
    let x = Matrix::dense(80, 1, (0..80).map(|i| f64::from(i) / 20.0 - 2.0).collect()).unwrap();
    for (offset, scale) in [(0.0, 1.0), (3e9, 1e5), (0.0, 1e-9), (0.1, 0.0)] {
        let y: Vec<f64> = x.values().iter().map(|x| offset + scale * (2.0 * x).sin()).collect();
        let fit = Mlp::default().alpha(1e-3).regressor().fit(x.view(), &y).unwrap();
        assert_eq!(fit.status, Status::Stationary);
        assert_eq!(fit.model.certify(x.view(), &y).unwrap(), fit.certificate);
        let predictions = fit.model.predict(x.view()).unwrap();
        assert!(predictions.iter().zip(&y).all(|(f, y)| (f - y).abs() <= 0.05 * scale));
    }
}

#[test]
fn no_hidden_layer_is_least_squares_and_weight_zero_is_absence() {
    let x = Matrix::from_rows(&[[0.0], [1.0], [2.0], [9.0]]).unwrap();
    let y = Targets::weighted(&[0.0, 2.0, 1.0, 1e300], &[1.0, 1.0, 1.0, 0.0]);
    let fit = Mlp::new(&[]).alpha(0.0).tolerance(1e-10).regressor().fit(x.view(), y).unwrap();
    let predictions = fit.model.predict(x.view()).unwrap();
    assert!(predictions.iter().zip([0.5, 1.0, 1.5, 5.0]).all(|(f, y)| (f - y).abs() < 1e-8));
}

#[test]
fn a_stopped_fit_resumes_and_a_saved_one_is_checked() {
    let ((x, y), settings) = (sectors(90, 3), Mlp::default().classifier());
    let early = settings.fit_with(x.view(), &y, &Control::default().iteration_limit(2)).unwrap();
    assert_eq!(early.status, Status::IterationLimit);
    let saved = serde_json::to_value(&early.model).unwrap();
    let load = |pointer: &str, value: serde_json::Value| {
        let mut changed = saved.clone();
        *changed.pointer_mut(pointer).unwrap() = value;
        serde_json::from_value::<MlpClassifierModel<usize>>(changed)
    };
    assert!(load("/network/widths", [2, usize::MAX, 3].into()).is_err());
    assert!(load("/classes", [0, 1].into()).is_err());
    let loaded = load("/classes", [0, 1, 2].into()).unwrap();
    let fit = settings.resume(&loaded, x.view(), &y, &Control::default()).unwrap();
    assert_eq!((fit.status, fit.model.predict(x.view()).unwrap()), (Status::Stationary, y.clone()));
    let other = Mlp::new(&[5]).classifier().resume(&loaded, x.view(), &y, &Control::default());
    assert!(matches!(other, Err(Error::Resume(_))));
}

#[test]
fn bad_settings_are_refused_before_any_allocation() {
    let (x, y) = sectors(10, 2);
    let error = |network: Mlp| network.classifier().fit(x.view(), &y).unwrap_err();
    assert!(matches!(error(Mlp::new(&[4, 0])), Error::Setting { .. }));
    assert!(matches!(error(Mlp::default().alpha(-1.0)), Error::Setting { .. }));
    assert!(matches!(error(Mlp::new(&[usize::MAX, usize::MAX])), Error::Memory { .. }));
}

#[test]
fn large_inputs_do_not_saturate_the_units() {
    let (x, y) = sectors(200, 7);
    let stretched = x.rows().map(|row| [1e7 * row.values()[0], row.values()[1]]);
    let (x, settings) =
        (Matrix::from_rows(&Vec::from_iter(stretched)).unwrap(), Mlp::default().classifier());
    let fit = settings.fit(x.view(), &y).unwrap();
    assert_eq!((fit.status, fit.model.predict(x.view()).unwrap()), (Status::Stationary, y.clone()));
    assert_eq!(fit.model.certify(x.view(), &y).unwrap(), fit.certificate);
    assert_eq!(
        settings.resume(&fit.model, x.view(), &y, &Control::default()).unwrap().iterations,
        0
    );
}

#[test]
fn a_long_pass_over_the_rows_can_be_stopped() {
    let x = Matrix::dense(4000, 1, (0..4000).map(f64::from).collect()).unwrap();
    let (x, y, network) = (x.view(), x.values(), Mlp::new(&[200, 200]).regressor());
    let at_once = Control::default().observer(|_| Break(()));
    let refusal = network.fit_with(x, y, &at_once).unwrap_err();
    assert!(refusal.to_string().contains("cancelled"), "{refusal}");

    // Cancelled within the first step, it keeps its start.
    let started = AtomicBool::new(false);
    let later = Control::default().observer(move |progress| {
        let before = started.fetch_or(!progress.primal.is_nan(), Ordering::Relaxed);
        if before { Break(()) } else { Continue(()) }
    });
    let fit = network.fit_with(x, y, &later).unwrap();
    assert_eq!((fit.status, fit.iterations), (Status::Cancelled, 0));
}

#[test]
fn nearly_equal_columns_take_few_steps_and_wide_layers_converge() {
    let (x, y) = sectors(4000, 3);
    let mixed =
        |row: &[f64]| Vec::from_iter((0..12).map(|j| 1.0 + row[0] + row[1] * f64::from(j) / 300.0));
    let close =
        Matrix::from_rows(&Vec::from_iter(x.rows().map(|row| mixed(row.values())))).unwrap();
    let fit = Mlp::new(&[6]).alpha(0.05).classifier().fit(close.view(), &y).unwrap();
    assert!(fit.iterations <= 100, "{}", fit.iterations);
    assert_eq!((fit.status, fit.model.predict(close.view()).unwrap()), (Status::Stationary, y));

    // Inputs and units are too many for their curvature to be held whole.
    let x = Matrix::csr(300, (0..=80).collect(), (0..80).map(|i| i % 40).collect(), vec![1.0; 80]);
    let (x, y) = (x.unwrap(), Vec::from_iter((0..80).map(|i| i % 40)));
    let fit = Mlp::new(&[70]).classifier().fit(x.view(), &y).unwrap();
    assert_eq!((fit.status, fit.model.predict(x.view()).unwrap()), (Status::Stationary, y));
}
