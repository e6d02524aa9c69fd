use serde_json::{Value, json};

use crate::{Sandbox, assert_close, noisy_table, number};

/// A sandbox with `t.csv` and the model `m.json`, and that file's contents.
fn fitted(options: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(120));
    sandbox.run(&format!("fit t.csv {options} -o m.json"));
    let file = serde_json::from_str(&sandbox.read("m.json")).unwrap();
    (sandbox, file)
}

#[track_caller]
fn assert_fails_with(
    sandbox: &Sandbox,
    file: &Value,
    pointer: &str,
    change: impl Fn(&Value) -> Value,
) {
    let mut changed = file.clone();
    let place = changed.pointer_mut(pointer).unwrap_or_else(|| panic!("no {pointer} in {file}"));
    *place = change(place);
    sandbox.write("changed.json", changed.to_string());
    let run = sandbox.run("verify changed.json t.csv --json");
    assert!(run.code == 1 && run.stderr.contains("fails verification"), "{pointer}: {run:?}");
    assert_eq!(run.json()["verified"], false);
}

fn nudge(value: &Value) -> Value {
    json!(number(value) * 0.999)
}

#[test]
fn the_recomputed_certificate_is_the_one_that_fit_reported() {
    let (sandbox, file) = fitted("--target class");
    // Layout and the order of keys are not claims.
    sandbox.write("pretty.json", serde_json::to_string_pretty(&file).unwrap());
    let found = sandbox.json("verify pretty.json t.csv");
    assert_eq!((&found["status"], &found["verified"]), (&json!("optimal"), &json!(true)));
    let values = |certificate: &Value| ["primal", "dual"].map(|key| number(&certificate[key]));
    assert_close(&values(&found), &values(&file["certificate"]), 1e-10);
}

#[test]
fn a_changed_parameter_fails() {
    for (options, model, pointers) in [
        (
            "--target class --model svc",
            "svc",
            &[
                "expansion/machines/0/multipliers/3",
                "expansion/machines/0/intercept",
                "expansion/kernel/gamma",
                "expansion/vectors/values/1",
                "objective/c",
            ][..],
        ),
        (
            "--target value --model svr",
            "svr",
            &["expansion/machines/0/multipliers/0", "expansion/machines/0/intercept"],
        ),
        (
            "--target class --model linear-svc",
            "linear-svc",
            &["planes/0/coefficients/0", "planes/0/intercept"],
        ),
        ("--target class --model logistic", "logistic", &["coefficients/values/0", "intercepts/0"]),
        ("--target class --model svc --probability", "svc", &["sigmoids/0/slope"]),
        (
            "--target class --model auto --scale standard",
            "auto-classifier",
            &["blend/shares/0/readings/0/log-odds/slope"],
        ),
        ("--target value --model auto --scale standard", "auto-regressor", &["units/unit"]),
        ("--target class --model perceptron", "perceptron", &["coefficients/values/0"]),
        ("--target class --model qda", "gaussian", &["means/values/0"]),
        ("--target value --model mlp --hidden 2", "mlp-regressor", &["network/parameters/0"]),
        ("--target value --model ols", "linear", &["coefficients/0", "intercept"]),
        (
            "--target value --model lasso --alpha 0.01",
            "linear",
            &["coefficients/0", "intercept", "objective/alpha"],
        ),
    ] {
        let (sandbox, file) = fitted(options);
        for pointer in pointers {
            assert_fails_with(&sandbox, &file, &format!("/model/{model}/{pointer}"), nudge);
        }
        assert_fails_with(&sandbox, &file, "/preprocessing/scaler/scale/0", nudge);
    }
}

#[test]
fn a_changed_claim_fails() {
    let (sandbox, file) = fitted("--target class --c 1000 --iteration-limit 0");
    assert_eq!(sandbox.json("verify m.json t.csv")["status"], "iteration-limit");
    assert_fails_with(&sandbox, &file, "/status", |_| json!("optimal"));
    assert_fails_with(&sandbox, &file, "/status", |_| json!("stationary"));
    assert_fails_with(&sandbox, &file, "/certificate/relative_gap", |_| json!(1e-9));

    let (sandbox, file) = fitted("--target class --model svc");
    for pointer in ["/certificate/primal", "/settings/c"] {
        assert_fails_with(&sandbox, &file, pointer, nudge);
    }
    assert_fails_with(&sandbox, &file, "/certificate/dual", |dual| json!(number(dual) * 1.000_01));
    assert_fails_with(&sandbox, &file, "/version", |_| json!(1));
    assert_fails_with(&sandbox, &file, "/certificate/dual", |_| Value::Null);
    assert_fails_with(&sandbox, &file, "/preprocessing/encoder/columns/0/mean", nudge);
    assert_fails_with(&sandbox, &file, "/training/rows", |_| json!(121));
    assert_fails_with(&sandbox, &file, "/classes", |_| json!(["yes", "no"]));
}

#[test]
fn other_data_fails_and_the_same_data_saved_otherwise_passes() {
    let (sandbox, _) = fitted("--target class --scale none --kernel linear");
    let table = sandbox.read("t.csv");
    sandbox.write(
        "saved.csv",
        format!("\u{feff}{}", table.replace(',', ";").replace('.', ",").replace('\n', "\r\n")),
    );
    sandbox.ok("verify m.json saved.csv");

    sandbox.write("longer.csv", noisy_table(121));
    sandbox.fails("verify m.json longer.csv", 1, &["121 rows"]);
    sandbox.write("relabelled.csv", table.replacen("yes", "no", 1));
    sandbox.fails("verify m.json relabelled.csv", 1, &["other data"]);
    // Too small a change to move the certificate.
    sandbox.write("nudged.csv", table.replacen("\n0,", "\n1e-13,", 1));
    sandbox.fails("verify m.json nudged.csv", 1, &["other data"]);
}

#[test]
fn a_file_that_claims_less_than_is_true_passes() {
    let (sandbox, mut file) = fitted("--target class");
    let claims = &mut file["certificate"];
    claims["primal"] = json!(number(&claims["primal"]) * 1.01);
    claims["dual"] = nudge(&claims["dual"]);
    (claims["relative_gap"], claims["gap_to_gain"]) = (json!(0.02), json!(0.5));
    claims["kkt"]["complementarity"] = json!(0.5);
    file["status"] = json!("time-limit");
    sandbox.write("modest.json", file.to_string());
    sandbox.ok("verify modest.json t.csv");
}

#[test]
fn coefficients_that_were_moved_within_the_null_space_fail() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "a,twin,y\n0,0,1\n1,1,2.5\n2,2,5\n4,4,9.5\n");
    sandbox.ok("fit t.csv --target y --model ols -o m.json");
    let file = serde_json::from_str(&sandbox.read("m.json")).unwrap();
    let moved = |w: &Value| json!([number(&w[0]) + 0.25, number(&w[1]) - 0.25]);
    assert_fails_with(&sandbox, &file, "/model/linear/coefficients", moved);
}

#[test]
fn principal_components_verify_under_another_instruction_set() {
    for options in ["svc", "nu-svc --nu 0.2", "kernel-ridge", "ols", "lda", "svr --features poly:2"]
    {
        let sandbox = Sandbox::new();
        sandbox.ok(&format!("fit penguins.csv --target year --pca 7 --model {options} -o m.json"));
        let mut verify = sandbox.command("verify m.json penguins.csv");
        let output = verify.env("DUALFIT_SIMD", "scalar").output().unwrap();
        assert!(output.status.success(), "{options}: {output:?}");
    }
}

#[test]
fn a_file_of_version_1_fails_where_its_claims_are_false() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", std::fs::read(crate::fixture("models/train.csv")).unwrap());
    sandbox.copy("models/svc.json");
    let file = serde_json::from_str(&sandbox.read("svc.json")).unwrap();
    assert_fails_with(&sandbox, &file, "/certificate/primal", nudge);
    // The primal value itself, which is above the optimum by less than the default gap.
    assert_fails_with(&sandbox, &file, "/certificate/dual", |_| json!(14.493_937_778));
    assert_fails_with(&sandbox, &file, "/model/svc/expansion/machines/0/intercept", |_| json!(0.7));
}

/// Version 0.1.0 wrote this file, of `nu-svr` with a linear kernel on unscaled dates. Rounding put
/// its dual value at 13.8713525, and a plane has the objective 13.8713521.
#[test]
fn a_dual_value_that_was_above_the_optimum_fails() {
    let sandbox = Sandbox::new();
    ["dual-above-optimum.json", "models/train.csv"].iter().for_each(|name| sandbox.copy(name));
    sandbox.fails("verify dual-above-optimum.json train.csv", 1, &["the dual value"]);
}
