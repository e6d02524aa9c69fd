//! Answers from 100-digit arithmetic and from scikit-learn.

use dualfit_svm::{
    Certificate, Error, Fit, HardMargin, Kernel, LinearSvc, LinearSvr, Loss, Matrix, Plane, Status,
    Targets,
};
use serde_json::{Value, from_value};

use super::{assert_close, labels, tight};

fn read(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// The features, the last column and what to expect.
fn case(name: &str) -> (Matrix, Vec<f64>, Value) {
    let numbers =
        |line: &str| Vec::from_iter(line.split(',').map(|cell| cell.parse::<f64>().unwrap()));
    let mut rows: Vec<_> =
        read(&format!("cases/{name}/data.csv")).lines().skip(1).map(numbers).collect();
    let y = rows.iter_mut().map(|row| row.pop().unwrap()).collect();
    let mut case: Value = serde_json::from_str(&read(&format!("cases/{name}/case.json"))).unwrap();
    (Matrix::from_rows(&rows).unwrap(), y, case["expect"].take())
}

#[track_caller]
fn assert_solves<M>(fit: &Fit<M>, again: Certificate, decision: &[f64], expect: &Value) {
    let optimum = expect["objective"].as_f64().unwrap();
    assert_eq!(fit.status, Status::Optimal);
    for certificate in [fit.certificate, again] {
        assert_close(&[certificate.primal, certificate.dual.unwrap()], &[optimum; 2], 1e-6);
        assert!(certificate.dual.unwrap() <= optimum * (1.0 + 1e-10));
    }
    assert_close(decision, &from_value::<Vec<f64>>(expect["decision"].clone()).unwrap(), 2e-3);
}

#[test]
fn hard_classification_cases_reach_their_optimum() {
    for (name, c) in
        [("svc-linear-unscaled", 1.0), ("linear-svc-far-intercept", 1.0), ("svc-no-free-sv", 1e-3)]
    {
        let (x, y, expect) = case(name);
        let (x, y) = (x.view(), labels(&y));
        let fit = LinearSvc::new().c(c).fit(x, &y).unwrap();
        assert_solves(
            &fit,
            fit.model.certify(x, &y).unwrap(),
            fit.model.decision(x).unwrap().values(),
            &expect,
        );
    }
}

#[test]
fn unscaled_regression_reaches_its_optimum() {
    let (x, y, expect) = case("svr-linear-unscaled");
    let fit = LinearSvr::new().fit(x.view(), &y).unwrap();
    assert_solves(
        &fit,
        fit.model.certify(x.view(), &y).unwrap(),
        &fit.model.predict(x.view()).unwrap(),
        &expect,
    );
}

#[test]
fn a_thin_hard_margin_is_found() {
    let (x, y, expect) = case("hard-margin-thin");
    let (x, y) = (x.view(), labels(&y));
    let fit = HardMargin::new(Kernel::Linear).fit(x, &y).unwrap();
    assert_solves(
        &fit,
        fit.model.certify(x, &y).unwrap(),
        fit.model.decision(x).unwrap().values(),
        &expect,
    );
}

#[test]
fn inseparable_classes_name_rows_whose_hulls_meet() {
    let (x, y, _) = case("hard-margin-infeasible");
    let Err(Error::Inseparable { rows }) =
        HardMargin::new(Kernel::Linear).fit(x.view(), &labels(&y))
    else {
        panic!()
    };
    // Four points of a plane have one affine dependence, and its signs say whose hulls meet (Radon).
    assert_eq!(rows.len(), 4);
    let at = |k: usize, j: usize| x.row(rows[k % 4]).values()[j];
    let side = |k: usize, by: usize, j: usize| at(k + by, j) - at(k + 1, j);
    let area = |k: usize| side(k, 2, 0) * side(k, 3, 1) - side(k, 2, 1) * side(k, 3, 0);
    let signs = [0, 1, 2, 3].map(|k| area(k) * [1.0, -1.0][k % 2] * y[rows[k]] > 0.0);
    assert!(signs == [true; 4] || signs == [false; 4]);
}

#[test]
fn every_machine_agrees_with_its_peer_and_its_snapshot() {
    let recorded: Value = serde_json::from_str(&read("recorded/linear_svm.json")).unwrap();
    let numbers = |key: &str| from_value::<Vec<f64>>(recorded[key].clone()).unwrap();
    let (x, values, weights) =
        (Matrix::dense(60, 3, numbers("x")).unwrap(), numbers("values"), numbers("weights"));
    let classes: Vec<u8> = from_value(recorded["classes"].clone()).unwrap();
    let classify = |loss: Loss, intercept: bool| {
        let settings = LinearSvc::new().c(2.0).loss(loss).intercept(intercept);
        let fit = settings.fit_with(x.view(), Targets::weighted(&classes, &weights), &tight());
        fit.unwrap().map(|model| model.planes().to_vec())
    };
    let regress = |intercept: bool| {
        let settings = LinearSvr::new().c(2.0).epsilon(0.3).intercept(intercept);
        let fit = settings.fit_with(x.view(), Targets::weighted(&values, &weights), &tight());
        fit.unwrap().map(|model| vec![model.plane().clone()])
    };
    let mut table = String::new();
    for (name, fit) in [
        ("hinge", classify(Loss::Hinge, true)),
        ("hinge, no intercept", classify(Loss::Hinge, false)),
        ("squared hinge", classify(Loss::SquaredHinge, true)),
        ("squared hinge, no intercept", classify(Loss::SquaredHinge, false)),
        ("tube", regress(true)),
        ("tube, no intercept", regress(false)),
    ] {
        assert!(fit.certificate.reaches(1e-11), "{name}: {:?}", fit.certificate);
        // No peer leaves the squared hinge's intercept unpenalised; the general QP solver checks it.
        if name != "squared hinge" {
            let flat = |plane: &Plane| [plane.coefficients(), &[plane.intercept()]].concat();
            let expected = from_value::<Vec<Vec<f64>>>(recorded[name].clone()).unwrap().concat();
            assert_close(&Vec::from_iter(fit.model.iter().flat_map(flat)), &expected, 2e-5);
        }
        let Certificate { primal, dual, .. } = fit.certificate;
        table += &format!("{name:<28} primal {primal:.6e}  dual {:.6e}\n", dual.unwrap());
    }
    insta::assert_snapshot!("linear_optima", table);
}
