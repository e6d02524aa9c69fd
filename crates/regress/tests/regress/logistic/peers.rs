//! Against values recorded from scikit-learn and statsmodels by `xtask/record/logistic.py`.

use std::fmt::Write;

use dualfit_regress::{Control, Error, Logistic, Penalty, Status, Targets};
use serde::Deserialize;

use super::{PENALTIES, assert_close, json, matrix};

#[derive(Deserialize)]
struct Record {
    x: Vec<Vec<f64>>,
    y: Vec<u8>,
    weights: Vec<f64>,
    c: f64,
    penalised: Vec<Penalised>,
    unpenalised: Unpenalised,
}

#[derive(Deserialize)]
struct Penalised {
    l1_ratio: f64,
    intercept: bool,
    objective: f64,
    coefficients: Vec<f64>,
    probabilities: Vec<f64>,
}

#[derive(Deserialize)]
struct Unpenalised {
    log_likelihood: f64,
    aic: f64,
    values: Vec<f64>,
    standard_errors: Vec<f64>,
    p: Vec<f64>,
}

fn records() -> Vec<Record> {
    serde_json::from_value(json("recorded/logistic.json")).unwrap()
}

#[test]
fn penalised_fits_agree_with_scikit_learn() {
    for record in records() {
        let (dense, y) = (matrix(&record.x), Targets::weighted(&record.y, &record.weights));
        for (peer, x) in
            record.penalised.iter().flat_map(|p| [(p, dense.clone()), (p, dense.to_sparse())])
        {
            let settings = Logistic::new().c(record.c).intercept(peer.intercept);
            let settings = settings.penalty(Penalty::ElasticNet(peer.l1_ratio));
            let fit = settings.fit_with(x.view(), y, &Control::default().gap(1e-13)).unwrap();
            assert_eq!(fit.status, Status::Optimal, "{settings:?}");
            assert_close(&[fit.certificate.primal], &[peer.objective], 1e-11);
            let w = fit.model.coefficients().values();
            assert_close(w, &peer.coefficients, 1e-6);
            assert!(w.iter().zip(&peer.coefficients).all(|(&a, &b)| (a == 0.0) == (b == 0.0)));
            let p = fit.model.probabilities(x.view()).unwrap();
            assert_close(&p.values()[..peer.probabilities.len()], &peer.probabilities, 1e-6);
        }
    }
}

#[test]
fn standard_errors_agree_with_statsmodels() {
    for Record { x, y, unpenalised: peer, .. } in records() {
        let x = matrix(&x);
        let fit = Logistic::new().penalty(Penalty::None).fit(x.view(), &y).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        assert_close(&[-fit.certificate.dual.unwrap()], &[peer.log_likelihood], 1e-12);
        let summary = fit.model.summary(x.view(), &y).unwrap();
        assert_close(
            &[summary.log_likelihood, summary.aic()],
            &[peer.log_likelihood, peer.aic],
            1e-12,
        );
        let text = summary.clone().named(&["age"]).with_classes(&["a", "b", "c"]).to_string();
        assert!(
            ["b against a", "z value", "\nage "].iter().all(|part| text.contains(part)),
            "{text}"
        );
        let terms = summary.terms.concat();
        assert_close(&Vec::from_iter(terms.iter().map(|term| term.value)), &peer.values, 1e-6);
        let estimates = terms.iter().map(|term| term.estimate.unwrap());
        let (errors, p): (Vec<_>, Vec<_>) = estimates.map(|e| (e.standard_error, e.p)).unzip();
        assert_close(&errors, &peer.standard_errors, 1e-6);
        assert_close(&p, &peer.p, 1e-6);

        let penalised = Logistic::new().fit(x.view(), &y).unwrap().model;
        assert!(matches!(penalised.summary(x.view(), &y), Err(Error::WrongModel { .. })));
    }
}

#[test]
fn a_repeated_or_shifted_column_leaves_the_other_standard_errors_alone() {
    let Record { mut x, y, unpenalised: peer, .. } = records().remove(0);
    for row in &mut x {
        row.push(3.0 * row[0]);
        row[1] += 1e6;
    }
    let x = matrix(&x);
    let fit = Logistic::new().penalty(Penalty::None).fit(x.view(), &y).unwrap();
    assert_eq!(fit.status, Status::Optimal);
    let summary = fit.model.summary(x.view(), &y).unwrap();
    let terms = &summary.terms[0];
    assert!(terms[1].estimate.is_none() && terms[6].estimate.is_none());
    let errors: Vec<f64> = terms[2..6].iter().map(|t| t.estimate.unwrap().standard_error).collect();
    assert_close(&errors, &peer.standard_errors[2..], 1e-6);
    assert_close(&[summary.aic()], &[peer.aic], 1e-9);
}

#[test]
fn primal_and_dual_snapshot() {
    let mut table = String::new();
    for (record, name) in records().iter().zip(["binary", "softmax"]) {
        for penalty in PENALTIES.into_iter().chain([Penalty::None]) {
            let (x, control) = (matrix(&record.x), Control::default().gap(1e-12));
            let fit =
                Logistic::new().penalty(penalty).fit_with(x.view(), &record.y, &control).unwrap();
            assert!(fit.certificate.reaches(1e-12));
            let (primal, dual) = (fit.certificate.primal, fit.certificate.dual.unwrap());
            writeln!(table, "{name} {penalty:?}: primal {primal:.6e}, dual {dual:.6e}").unwrap();
        }
    }
    insta::assert_snapshot!(table);
}
