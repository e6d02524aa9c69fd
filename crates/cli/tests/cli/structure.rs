//! Bounds, groups and unpenalised columns.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Sandbox, assert_close, number, numbers};

const MASS: &str = "penguins.csv --target body_mass_g";

fn coefficients(fit: &Value) -> BTreeMap<String, f64> {
    let names = fit["feature_names"].as_array().unwrap().iter();
    names.map(|name| name.as_str().unwrap().into()).zip(numbers(&fit["coefficients"])).collect()
}

#[test]
fn a_bound_is_in_the_columns_own_units_whatever_the_scaling() {
    let sandbox = Sandbox::new();
    // The slope is 0.005. Held to 0.003, the line passes through the means, (2000, 11).
    sandbox.write("t.csv", "x,y\n1000,6\n1500,8.5\n3500,18.5\n");
    for scale in ["standard", "minmax", "maxabs", "none"] {
        let call = format!("fit t.csv --target y --model ols --bound x=..0.003 --scale {scale}");
        let fit = sandbox.json(&format!("{call} --gap 1e-12 -o m.json"));
        assert!(coefficients(&fit)["x"] <= 0.003 && fit.get("statistics").is_none());
        assert_close(&[number(&fit["intercept"])], &[5.0], 1e-9);
        sandbox.ok("verify m.json t.csv");
    }
    let resumed = sandbox.json("fit t.csv --resume m.json");
    assert_close(&numbers(&resumed["coefficients"]), &[0.003], 1e-9);
}

#[test]
fn every_linear_model_keeps_its_bounds() {
    let sandbox = Sandbox::new();
    let of_numbers = "ols ridge lasso elastic-net linear-svr poisson gamma tweedie huber quantile";
    let calls = of_numbers.split(' ').map(|model| format!("{MASS} --model {model}"));
    let of_classes = ["logistic", "linear-svc"];
    for call in
        calls.chain(of_classes.map(|model| format!("penguins.csv --target sex --model {model}")))
    {
        let bounds = "--non-negative --bound Flipper_Length_MM=..1e-3 --bound island=0.01..0.02";
        let w = coefficients(&sandbox.json(&format!("fit {call} {bounds} -o m.json")));
        assert!(w.values().all(|&w| w >= 0.0) && w["flipper_length_mm"] <= 1e-3, "{call}");
        assert!(
            ["island=Dream", "island=Torgersen"].iter().all(|&j| (0.01..=0.02).contains(&w[j]))
        );
        sandbox.ok("verify m.json penguins.csv");
    }
}

#[test]
fn a_categorys_indicators_are_one_group() {
    let sandbox = Sandbox::new();
    // The group's correlations with the target have the norm √2·(2/4), and its weight is √2.
    sandbox.write("t.csv", "town,y\na,1.5\na,1.5\nb,-0.5\nb,-0.5\n");
    let fit =
        |alpha| sandbox.json(&format!("fit t.csv --target y --penalty group --alpha {alpha}"));
    assert_eq!(numbers(&fit(0.51)["coefficients"]), [0.0; 2]);
    assert_close(&numbers(&fit(0.25)["coefficients"]), &[0.5, -0.5], 1e-2);

    let groups = "--penalty group --penalty-group bill_length_mm,flipper_length_mm --alpha 100";
    let fit = sandbox.json(&format!("fit {MASS} {groups}"));
    let w = coefficients(&fit);
    for column in ["species=", "island=", "sex="] {
        let mut own = w.iter().filter(|(name, _)| name.starts_with(column)).map(|(_, &w)| w == 0.0);
        let first = own.next().unwrap();
        assert!(own.all(|is_zero| is_zero == first), "{w:?}");
    }
    assert!(w["bill_length_mm"] != 0.0 && w["island=Dream"] == 0.0, "{w:?}");
}

#[test]
fn unpenalised_columns_get_their_least_squares_fit_under_any_penalty() {
    let sandbox = Sandbox::new();
    let others = "bill_length_mm,bill_depth_mm,flipper_length_mm,island,sex,year";
    sandbox.ok(&format!("fit {MASS} --model ols --ignore {others} -o ols.json"));
    let expected = sandbox.ok("predict ols.json penguins.csv").numbers("prediction");
    for penalty in ["l1", "group"] {
        let options = format!("--penalty {penalty} --alpha 1e6 --unpenalised species --gap 1e-10");
        sandbox.ok(&format!("fit {MASS} {options} -o m.json"));
        assert_close(
            &sandbox.ok("predict m.json penguins.csv").numbers("prediction"),
            &expected,
            1e-4,
        );
    }
}

#[test]
fn the_columns_of_a_libsvm_file_go_by_its_own_indices() {
    let sandbox = Sandbox::new();
    for last in [1, 900_000] {
        sandbox.write("t.svm", format!("2 0:1\n3 {last}:1\n"));
        let call =
            format!("fit t.svm --model ols --no-intercept --bound 0=..1 --bound x{last}=4..");
        assert_close(&numbers(&sandbox.json(&call)["coefficients"]), &[1.0, 4.0], 1e-9);
    }
}

#[test]
fn searches_and_paths_keep_the_structure() {
    let sandbox = Sandbox::new();
    let bound = "--bound flipper_length_mm=..0";
    for options in ["", "--model ridge --folds loo --param alpha=1,10"] {
        let call = format!(
            "tune {MASS} --ignore species,sex,island,bill_length_mm,bill_depth_mm {options}"
        );
        let tuned = sandbox.json(&format!("{call} {bound}"));
        assert!(coefficients(&tuned)["flipper_length_mm"] <= 0.0);
        assert!(number(&tuned["cv_score"]) < 0.1, "the folds are bounded too: {tuned}");
    }
    let path = sandbox.json(&format!("path {MASS} --points 3 --unpenalised year"));
    assert_eq!(path["points"][0]["nonzeros"], 1);
}

#[test]
fn what_has_no_meaning_is_refused() {
    let sandbox = Sandbox::new();
    for (options, code, said) in [
        ("--model ridge --bound year", 2, "COLUMN=LOW..HIGH"),
        ("--model ridge --bound year=2..1", 2, "lower end first"),
        ("--model ridge --bound year=..-1 --non-negative", 2, "no coefficient of \"year\""),
        ("--model ridge --bound yeer=0..", 1, "did you mean \"year\""),
        ("--model ridge --bound body_mass_g=0..", 1, "no feature"),
        ("--model ridge --bound year=0.. --pca 2", 2, "under --pca"),
        ("--model ridge --unpenalised year --features poly:2", 2, "under --features"),
        ("--model ridge --penalty l1", 2, "does not use --penalty"),
        ("--model ols --unpenalised year", 2, "does not use --unpenalised"),
        ("--model svr --non-negative", 2, "does not use --non-negative"),
        ("--model lasso --penalty-group year,sex", 2, "does not use --penalty-group"),
        ("--penalty group --penalty-group year,sex --penalty-group year", 2, "\"year\" twice"),
        ("--model huber --delta 1 --epsilon 2", 2, "does not use --"),
        ("--model linear-svr --loss hinge", 2, "does not use --loss"),
    ] {
        for command in ["fit", "tune"] {
            sandbox.fails(&format!("{command} {MASS} {options}"), code, &[said]);
        }
    }
}
