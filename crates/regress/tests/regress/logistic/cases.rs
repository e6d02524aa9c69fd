//! Small inputs on which other solvers go wrong, with optima from 100-digit arithmetic.

use dualfit_regress::{Error, Logistic, Matrix, Penalty, Separation, Status};
use serde_json::Value;

use super::{assert_close, numbers};

fn case(name: &str) -> (Matrix, Vec<i32>, Value) {
    let (x, y, case) = crate::sample::case(name);
    (x, y.into_iter().map(|y| y as i32).collect(), case)
}

fn refusal(name: &str) -> Separation {
    let (x, y, case) = case(name);
    let error = Logistic::new().penalty(Penalty::None).fit(x.view(), &y).unwrap_err();
    assert!(error.to_string().contains(case["expect"]["must_refuse"][0].as_str().unwrap()));
    let Error::Separated(separation) = error else { panic!("{error}") };
    *separation
}

#[test]
fn hard_cases_reach_their_optima() {
    for name in ["logistic-separable-huge-c", "logistic-timestamp"] {
        let (dense, y, case) = case(name);
        let best = case["expect"]["objective"].as_f64().unwrap();
        let decision = numbers(&case["expect"]["decision"]);
        for x in [dense.to_sparse(), dense] {
            let fit =
                Logistic::new().c(case["params"]["c"].as_f64().unwrap()).fit(x.view(), &y).unwrap();
            assert_eq!(fit.status, Status::Optimal, "{name}");
            assert_close(
                &[fit.certificate.primal, fit.certificate.dual.unwrap()],
                &[best; 2],
                1e-6,
            );
            assert!(fit.certificate.dual.unwrap() <= best * (1.0 + 1e-12));
            assert_close(fit.model.decision(x.view()).unwrap().values(), &decision, 1e-3);
        }
    }
}

#[test]
fn separable_classes_are_refused() {
    assert!(refusal("logistic-separable").complete);
}

#[test]
fn a_flag_on_one_class_is_named() {
    let separation = refusal("logistic-quasi-separable");
    assert_eq!(separation.coefficients.values(), [0.0, 0.0, 1.0]);
    assert!(!separation.complete && separation.to_string().contains("column 2"));
}
