//! Kernel ridge.

use dualfit_regress::{Control, Error, Kernel, KernelRidge, KernelRidgeModel, Ridge, Status};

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
