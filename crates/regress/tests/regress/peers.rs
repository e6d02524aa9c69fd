//! Agreement with the values that `xtask/record/regress.py` recorded.

use dualfit_regress::{
    BasisPursuit, Certificate, Control, ElasticNet, Interval, Kernel, KernelRidge, Matrix, Ols,
    Ridge,
};
use serde_json::Value;

use crate::sample::{Sample, assert_close, json, numbers};

fn recorded(shape: &str) -> (Sample, Value) {
    let record = json("recorded/regress.json")[shape].take();
    let [x, y, weights] = ["x", "y", "weights"].map(|name| numbers(&record[name]));
    (Sample { x: Matrix::dense(y.len(), x.len() / y.len(), x).unwrap(), y, weights }, record)
}

#[test]
fn every_model_agrees_with_its_peer_and_its_snapshot() {
    let mut lines = String::new();
    for shape in ["tall", "wide"] {
        let (sample, record) = recorded(shape);
        let (x, y, control) = (sample.x.view(), sample.targets(), &Control::default().gap(1e-11));
        let mut note = |name: &str, c: Certificate| {
            assert!(c.reaches(1e-11));
            lines +=
                &format!("{shape} {name}: primal {:.6e}, dual {:.6e}\n", c.primal, c.dual.unwrap());
        };
        let last = match shape {
            "tall" => ("least_squares", Ols::new().fit(x, y)),
            _ => ("basis_pursuit", BasisPursuit::new().fit_with(x, y, control)),
        };
        for (name, fit) in [
            ("ridge", Ridge::new(3.0).fit(x, y)),
            ("lasso", ElasticNet::lasso(0.2).fit_with(x, y, control)),
            ("elastic_net", ElasticNet::new(0.2, 0.4).fit_with(x, y, control)),
            last,
        ] {
            let fit = fit.unwrap();
            sample.assert_certified(&fit);
            let expected = match record[name]["intercept"].as_f64() {
                Some(b) => [vec![b], numbers(&record[name]["coefficients"])].concat(),
                None => numbers(&record["summary"]["values"]),
            };
            assert_close(
                &[&[fit.model.intercept()], fit.model.coefficients()].concat(),
                &expected,
                1e-9,
            );
            note(name, fit.certificate);
        }
        let fit = KernelRidge::new(Kernel::rbf(0.05), 0.5).intercept(false).fit(x, y).unwrap();
        let expected = &record["kernel_ridge"];
        assert_close(fit.model.multipliers().unwrap(), &numbers(&expected["multipliers"]), 1e-11);
        assert_close(&fit.model.predict(x).unwrap(), &numbers(&expected["predictions"]), 1e-11);
        note("kernel_ridge", fit.model.certify(x, y).unwrap());
    }
    insta::assert_snapshot!("squared_loss_optima", lines);
}

#[test]
fn the_summary_agrees_with_statsmodels_and_its_snapshot() {
    let (sample, record) = recorded("tall");
    let (x, y) = (sample.x.view(), sample.targets());
    let summary = Ols::new().fit(x, y).unwrap().model.summary(x, y).unwrap();
    let check = |name: &str, found: Vec<f64>| {
        let expected = numbers(&record["summary"][name]);
        assert_eq!(found.len(), expected.len());
        found.into_iter().zip(expected).for_each(|(a, b)| assert_close(&[a], &[b], 1e-8));
    };
    let estimates = || summary.terms.iter().map(|term| term.estimate.unwrap());
    check("standard_errors", estimates().map(|e| e.standard_error).collect());
    check("p", estimates().map(|e| e.p).collect());
    check("quantiles", summary.residual_quantiles.to_vec());
    let (s, (f, p)) = (&summary, summary.f_test.unwrap());
    check(
        "statistics",
        vec![s.noise_variance, s.log_likelihood, s.r_squared, s.adjusted_r_squared, f, p],
    );

    let ends = |all: Vec<Interval>| all.iter().flat_map(|i| [i.lower, i.upper]).collect();
    let first = sample.x.select_rows(&[0, 1, 2]);
    check("confidence", ends(s.confidence_intervals(0.9).unwrap().into_iter().flatten().collect()));
    check("mean", ends(s.mean_intervals(first.view(), 0.9).unwrap()));
    check("prediction", ends(s.prediction_intervals(first.view(), 0.9).unwrap()));
    insta::assert_snapshot!("summary_table", summary.named(&["height", "age"]));
}
