//! Inputs on which solvers often go wrong, with optima from 100-digit arithmetic.

use dualfit_regress::{ElasticNet, LinearModel, Ols, Ridge};

use crate::sample::{Sample, assert_close, case, numbers};

/// Checks the case from dense and from sparse storage, and returns a model with the expected w.
fn solve(name: &str) -> (LinearModel, Vec<f64>) {
    let (x, y, case) = case(name);
    let dense = Sample { x, weights: vec![1.0; y.len()], y };
    let (expect, alpha) = (&case["expect"], case["params"]["alpha"].as_f64());
    let [_, model] = [dense.sparse(), dense].map(|sample| {
        let (x, y) = (sample.x.view(), &sample.y);
        let fit = match case["model"].as_str().unwrap() {
            "ols" => Ols::new().fit(x, y),
            "ridge" => Ridge::new(alpha.unwrap()).fit(x, y),
            _ => ElasticNet::lasso(alpha.unwrap()).fit(x, y),
        };
        let (fit, optimum) = (fit.unwrap(), expect["objective"].as_f64().unwrap());
        sample.assert_certified(&fit);
        assert_close(&[fit.certificate.primal], &[optimum], 1e-9);
        assert!(fit.certificate.dual.unwrap() <= optimum * (1.0 + 1e-9));
        assert_close(&fit.model.predict(x).unwrap(), &numbers(&expect["decision"]), 1e-5);
        assert_eq!(fit.model.rank().map(|rank| rank as u64), expect["rank"].as_u64());
        fit.model
    });
    (model, numbers(&expect["coef"]))
}

#[test]
fn least_squares_and_ridge_get_every_coefficient() {
    for name in ["ols-rank-deficient", "ols-timestamp", "ridge-timestamp"] {
        let (model, expected) = solve(name);
        for (&found, expected) in model.coefficients().iter().zip(expected) {
            assert_close(&[found], &[expected], 1e-12);
        }
    }
}

#[test]
fn the_lasso_gets_the_support_exactly() {
    for name in ["lasso-constant-column", "lasso-tiny-alpha-wide"] {
        let (model, expected) = solve(name);
        assert_close(model.coefficients(), &expected, 1e-9);
        assert!(model.coefficients().iter().zip(expected).all(|(&w, e)| (w == 0.0) == (e == 0.0)));
    }
}

#[test]
fn duplicate_columns_share_one_coefficient() {
    let (model, expected) = solve("lasso-duplicate-columns");
    let w = model.coefficients();
    assert_close(&[w[0] + w[1]], &[expected[0] + expected[1]], 1e-8);
    assert_close(&w[2..], &expected[2..], 1e-5);
}
