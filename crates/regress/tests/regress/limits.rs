//! Limits on time and memory, and models that are saved.

use std::ops::ControlFlow;

use dualfit_matrix::{Error as DataError, Stopped};
use dualfit_regress::{
    BasisPursuit, Control, ElasticNet, Error, LinearModel, Logistic, LogisticModel, Matrix, Ols,
    Penalty, Ridge, Status,
};

use crate::sample::{Sample, assert_close};

/// Cancels as soon as work that has no iterations of its own asks.
fn cancel_set_up() -> Control {
    Control::default().observer(|progress| match progress.primal.is_nan() {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    })
}

#[test]
fn set_up_and_long_iterations_can_be_cancelled() {
    let (sample, control) = (Sample::random(2500, 600, 1.0, 1), cancel_set_up());
    let (x, y) = (sample.x.view(), sample.targets());
    let ridge = Ridge::new(1.0).path(x, y, &[1.0, 0.0], &control).unwrap();
    // A long path begins with the Gram matrix.
    let alphas = Vec::from_iter((1..=30).map(|k| 0.1 / f64::from(k)));
    let lasso = ElasticNet::lasso(1.0).path(x, y, &alphas, &control).unwrap();
    for fit in ridge.iter().chain(&lasso) {
        assert_eq!((fit.status, fit.iterations), (Status::Cancelled, 0));
        // With time to repair its dual point, a certificate can only be better.
        let again = fit.model.certify(x, y).unwrap();
        assert_close(&[again.primal], &[fit.certificate.primal], 1e-12);
        assert!(again.dual >= fit.certificate.dual && fit.certificate.dual.is_some());
    }
    let cancelled = Some(Error::Data(DataError::Stopped(Stopped::Cancelled)));
    assert_eq!(Ridge::new(1.0).leave_one_out(x, y, &[1.0], &control).err(), cancelled);
    assert_eq!(ridge[1].model.summary_with(x, y, &control).err(), cancelled);
    assert_eq!(BasisPursuit::new().fit_with(x, y, &control).err(), cancelled);

    let classes: Vec<usize> = (0..2500).map(|i| i % 2).collect();
    let fit = Logistic::new().penalty(Penalty::None).fit_with(x, &classes, &control).unwrap();
    assert_eq!(fit.status, Status::Cancelled);
    assert_eq!(fit.model.summary_with(x, &classes, &control).err(), cancelled);
}

#[test]
fn the_rest_of_a_cancelled_logistic_path_has_true_objectives() {
    let sample = Sample::random(50, 3, 1.0, 2);
    let (x, y) = (sample.x.view(), Vec::from_iter(sample.y.iter().map(|&y| y > 3.5)));
    let control = Control::default().observer(|progress| match progress.iteration {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    for fit in Logistic::new().path(x, &y, &[1.0, 10.0, 100.0], &control).unwrap() {
        assert_eq!(fit.status, Status::Cancelled);
        assert_close(&[fit.certificate.primal], &[fit.model.certify(x, &y).unwrap().primal], 1e-12);
    }
}

/// Four rows that store one value each, the last in the last of `width` columns.
fn four_values(width: usize) -> Matrix {
    let indices = vec![0, 1, 2, width as u32 - 1];
    Matrix::csr(width, vec![0, 1, 2, 3, 4], indices, vec![1.0, 2.0, 3.0, 4.0]).unwrap()
}

#[test]
fn empty_columns_take_no_work_space() {
    const WIDTH: usize = 1 << 18;
    let (wide, narrow, y) = (four_values(WIDTH), four_values(4), [0.0, 1.0, 0.0, 1.0]);
    let stored = |w: &[f64]| [&w[..3], &w[w.len() - 1..]].concat();
    // There is room for a model, and not for a solver's vectors of that length.
    let control = Control::default().memory(2 * WIDTH * size_of::<f64>());
    let fits = |x: &Matrix| {
        let mut factors = vec![1.0; x.ncols()];
        factors[x.ncols() - 1] = 3.0;
        let linear = [
            Ols::new().fit_with(x.view(), &y, &control),
            Ridge::new(1.0).penalty_factors(factors).fit_with(x.view(), &y, &control),
            ElasticNet::lasso(0.01).fit_with(x.view(), &y, &control),
            BasisPursuit::new().fit_with(x.view(), &y, &control),
        ];
        let mut all = Vec::new();
        for model in linear.map(|fit| fit.unwrap().model) {
            assert!(model.certify(x.view(), &y).unwrap().reaches(1e-6));
            all.extend(stored(model.coefficients()));
        }
        let model = Logistic::new().fit_with(x.view(), &[0, 1, 0, 1], &control).unwrap().model;
        assert!(model.certify(x.view(), &[0, 1, 0, 1]).unwrap().reaches(1e-6));
        [all, stored(model.coefficients().values())].concat()
    };
    assert_close(&fits(&wide), &fits(&narrow), 1e-12);

    let mut saved =
        serde_json::to_value(Ridge::new(1.0).fit(wide.view(), &y).unwrap().model).unwrap();
    saved["coefficients"][9] = 2.0.into();
    let edited: LinearModel = serde_json::from_value(saved).unwrap();
    let certificate = edited.certify(wide.view(), &y).unwrap();
    assert_close(&[certificate.primal - certificate.dual.unwrap()], &[4.0], 1e-9);
}

#[test]
fn a_model_too_wide_for_memory_is_refused() {
    let (x, y, control) = (four_values(1 << 30), [0.0, 1.0, 0.0, 1.0], Control::default());
    for refusal in [
        Ols::new().fit(x.view(), &y).err(),
        ElasticNet::lasso(0.01).fit(x.view(), &y).err(),
        BasisPursuit::new().fit(x.view(), &y).err(),
        Logistic::new().fit(x.view(), &[0, 1, 2, 1]).err(),
    ] {
        assert!(matches!(refusal, Some(Error::Data(DataError::Memory { .. }))));
    }
    let errors = |x: &Matrix| Ridge::new(1.0).leave_one_out(x.view(), &y, &[1.0], &control);
    assert_eq!(errors(&x).unwrap(), errors(&four_values(4)).unwrap());
    assert!(ElasticNet::lasso(1.0).alphas(x.view(), &y, 3, 0.1).is_ok());
    assert!(Logistic::new().cs(x.view(), &[0, 1, 0, 1], 3, 0.1).is_ok());
}

#[test]
fn models_read_back_from_a_format_without_names() {
    let sample = Sample::random(6, 9, 1.0, 3);
    let (x, y) = (sample.x.view(), sample.targets());
    for fit in [
        Ols::new().fit(x, y),
        Ridge::new(1.0).penalty_factors(vec![2.0; 9]).fit(x, y),
        ElasticNet::lasso(0.1).fit(x, y),
        BasisPursuit::new().fit(x, y),
    ] {
        let model = fit.unwrap().model;
        let bytes = postcard::to_allocvec(&model).unwrap();
        assert_eq!(postcard::from_bytes::<LinearModel>(&bytes).unwrap(), model);
    }
    let model = Logistic::new().fit(x, &[0, 1, 2, 0, 1, 2]).unwrap().model;
    let bytes = postcard::to_allocvec(&model).unwrap();
    assert_eq!(postcard::from_bytes::<LogisticModel<i32>>(&bytes).unwrap(), model);
}

#[test]
fn log_odds_of_zero_predict_the_first_class() {
    let (x, origin) = (four_values(4), Matrix::dense(1, 4, vec![0.0; 4]).unwrap());
    for y in [["b", "a", "b", "a"], ["c", "a", "b", "a"]] {
        let model = Logistic::new().intercept(false).fit(x.view(), &y).unwrap().model;
        assert_eq!(model.predict(origin.view()).unwrap(), ["a"]);
    }
}
