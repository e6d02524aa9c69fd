//! Standard errors, against what `xtask/record/errors.py` recorded from statsmodels.

use serde_json::Value;

use crate::{Sandbox, assert_close, fixture, number, numbers};

/// Writes the recorded rows, with one of the targets, to `t.csv`.
fn recorded(sandbox: &Sandbox, target: &str) -> Value {
    let all: Value =
        serde_json::from_slice(&std::fs::read(fixture("recorded/errors.json")).unwrap()).unwrap();
    let line = |(i, y): (usize, &f64)| {
        let [x, firm, n, time] = ["x", "clusters", "weights", "exposure"].map(|key| &all[key][i]);
        format!("{},{},f{firm},{n},{time},{y}\n", x[0], x[1])
    };
    let lines = String::from_iter(numbers(&all[target]["y"]).iter().enumerate().map(line));
    sandbox.write("t.csv", format!("a,b,firm,n,time,y\n{lines}"));
    all[target].clone()
}

#[test]
fn every_kind_of_errors_agrees_with_statsmodels() {
    let sandbox = Sandbox::new();
    for (target, model) in [
        ("squares", "ols --ignore time"),
        ("softmax", "logistic --penalty none --ignore time"),
        ("poisson", "poisson --alpha 0 --exposure time"),
        ("tweedie", "tweedie --power 1.4 --penalty none --exposure time"),
    ] {
        let peers = recorded(&sandbox, target);
        for (kind, options) in [
            ("classical", "--ignore firm"),
            ("HC0", "--ignore firm --errors hc0"),
            ("HC3", "--ignore firm --errors HC3"),
            ("clustered", "--cluster firm"),
        ] {
            let fit = sandbox.json(&format!(
                "fit t.csv --target y --weights n --model {model} {options} --confidence 0.9"
            ));
            assert_eq!(fit["statistics"]["errors"], kind);
            let terms = fit["statistics"]["terms"].as_array().unwrap().iter();
            let terms = terms
                .flat_map(|own| own.as_array().map_or(std::slice::from_ref(own), Vec::as_slice));
            let errors =
                Vec::from_iter(terms.map(|term| number(&term["estimate"]["standard_error"])));
            assert_close(&errors, &numbers(&peers[kind]["errors"]), 1e-5);
            if !peers[kind]["lower"].is_null() {
                let terms = fit["confidence_intervals"]["terms"].as_array().unwrap().iter();
                let lower = Vec::from_iter(terms.map(|term| number(&term["interval"]["lower"])));
                assert_close(&lower, &numbers(&peers[kind]["lower"]), 1e-5);
            }
        }
    }
}

#[test]
fn the_summary_says_which_errors_it_shows() {
    let sandbox = Sandbox::new();
    recorded(&sandbox, "gamma");
    let fit = "fit t.csv --target y --model gamma --penalty none --ignore n,time";
    let plain = sandbox.ok(fit).stdout;
    assert!(plain.contains("Coefficients:") && plain.contains("dispersion"), "{plain}");
    let text = sandbox.ok(&format!("{fit} --cluster firm")).stdout;
    assert!(text.contains("from 9 clusters") && text.contains("level 0.95"), "{text}");
    assert!(!text.contains("firm="), "{text}");
    let text = sandbox.ok(&format!("{fit} --cluster firm --categorical firm")).stdout;
    assert!(text.contains("from 9 clusters") && text.contains("firm="), "{text}");
}

#[test]
fn errors_that_do_not_exist_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,g,h,y\n0,a,a,1\n0,,a,2\n1,b,a,4\n0,b,a,3\n");
    let fit = |options: &str| format!("fit t.csv --target y --ignore g,h --model {options}");
    for model in ["poisson", "ridge", "huber --penalty none", "ols --non-negative"] {
        sandbox.fails(&fit(&format!("{model} --errors hc3")), 1, &["no standard errors"]);
    }
    sandbox.fails(&fit("ols --cluster g"), 1, &["line 3", "cluster is missing"]);
    sandbox.fails(&fit("ols --cluster h"), 1, &["at least 2"]);
    sandbox.fails(&fit("ols --confidence 95"), 2, &["between 0 and 1"]);
    let run = sandbox.fails(&fit("ols --errors hc3 -o m.json"), 1, &["line 4", "leverage"]);
    assert!(sandbox.path("m.json").exists() && !run.stdout.contains("Std. Error"));
}
