//! A huge column index costs nothing: the answers are those of the same columns side by side.

use crate::{Sandbox, assert_close, numbers};

const HUGE: usize = 2_000_000_000;

/// `wide.svm` and `narrow.svm`, whose last column differs in its index. Neither uses column 3,
/// which `wide.new` and `narrow.new` do.
fn with_data() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, last) in [("wide", HUGE), ("narrow", 4)] {
        let row = |i: u32| {
            let [a, b, c] = [1.0, 2.3, 5.9].map(|rate| (rate * f64::from(i + 1)).sin());
            format!("{} 1:{a} 2:{b} {last}:{c}\n", if a + c > b * b { 1 } else { -1 })
        };
        sandbox.write(&format!("{name}.svm"), String::from_iter((0..30).map(row)));
        sandbox.write(&format!("{name}.new"), format!("1 1:0.3 3:0.8\n1 2:0.5 {last}:-0.4\n1\n"));
    }
    sandbox
}

#[test]
fn a_model_is_fitted_saved_applied_and_verified() {
    let sandbox = with_data();
    for options in [
        "ols --scale standard",
        "ridge --pca 2",
        "lasso --alpha 0.01 --features poly:2",
        "logistic --scale maxabs",
        "linear-svc",
        "lda",
        "svr --kernel linear",
        "svc --gamma 0.5",
        "svc --gamma 0.5 --scale minmax",
        "kernel-ridge --kernel poly --gamma 0.5",
    ] {
        let numeric =
            ["ols", "ridge", "lasso", "svr", "kernel"].iter().any(|m| options.starts_with(m));
        let (flag, column) = if numeric { ("", "prediction") } else { ("--decision", "decision") };
        let [wide, narrow] = ["wide", "narrow"].map(|name| {
            sandbox.ok(&format!("fit {name}.svm --model {options} --gap 1e-10 -o m --report r"));
            assert!(sandbox.read("m").len() < 10_000, "{options}");
            sandbox.ok(&format!("verify m {name}.svm"));
            sandbox.json("inspect m");
            sandbox.ok(&format!("predict m {name}.new {flag}")).numbers(column)
        });
        assert_close(&wide, &narrow, 1e-4);
    }
}

#[test]
fn coefficients_are_named_by_their_index() {
    let sandbox = with_data();
    let [wide, narrow] =
        ["wide", "narrow"].map(|name| sandbox.json(&format!("fit {name}.svm --model ridge")));
    assert_eq!(wide["feature_names"], serde_json::json!(["x1", "x2", format!("x{HUGE}")]));
    let mut expected = numbers(&narrow["coefficients"]);
    expected.remove(2);
    assert_close(&numbers(&wide["coefficients"]), &expected, 1e-9);
}

#[test]
fn searches_paths_and_scaling_take_it_too() {
    let sandbox = with_data();
    let search = "--model logistic,svc --param c=1,10 --param kernel=linear,rbf --gamma 0.5";
    let scores = ["wide", "narrow"].map(|name| sandbox.json(&format!("tune {name}.svm {search}")));
    assert_eq!(scores[0]["cv_score"], scores[1]["cv_score"]);
    assert_eq!(scores[0]["failed_trials"], 0);
    sandbox.ok("path wide.svm --points 3 -o path.csv --report r");
    let scaled = |name: &str| sandbox.ok(&format!("libsvm scale {name}.svm")).stdout;
    assert_eq!(scaled("wide").replace(&format!(" {HUGE}:"), " 4:"), scaled("narrow"));
}
