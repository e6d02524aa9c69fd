//! The hard cases whose outcome depends on the command: reading, refusing and naming the cause.

use serde_json::Value;

use crate::{Sandbox, assert_close, fixture, number, numbers};

fn case(name: &str, files: &[&str]) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    files.iter().for_each(|file| sandbox.copy(&format!("cases/{name}/{file}")));
    let case = std::fs::read(fixture(&format!("cases/{name}/case.json"))).unwrap();
    (sandbox, serde_json::from_slice::<Value>(&case).unwrap()["expect"].take())
}

#[test]
fn libsvm_files_reach_the_known_optimum() {
    for name in ["file-crlf", "file-qid-comments", "file-short-predict", "file-zero-based"] {
        let (sandbox, expect) = case(name, &["data.svm"]);
        let fit = sandbox.json("fit data.svm --model svc --kernel linear -o m.json");
        assert_close(&[number(&fit["primal"])], &[number(&expect["objective"])], 2e-6);
        sandbox.ok("verify m.json data.svm");
        if let Some(decision) = expect.get("predict_decision") {
            sandbox.copy(&format!("cases/{name}/predict.svm"));
            let found = sandbox.ok("predict m.json predict.svm --decision").numbers("decision");
            assert_close(&found, &numbers(decision), 0.02);
        }
    }
}

#[test]
fn a_repeated_index_is_refused_with_its_line() {
    let (sandbox, _) = case("file-repeated-index", &["data.svm"]);
    sandbox.fails("fit data.svm -o m.json", 1, &["data.svm, line 9", "twice"]);
    assert!(!sandbox.path("m.json").exists());
}

#[test]
fn separation_is_unbounded_and_names_the_column() {
    let (sandbox, _) = case("logistic-quasi-separable", &["data.csv"]);
    let fit = "fit data.csv --target y --model logistic --penalty none --json -o m.json";
    let said = sandbox.fails(fit, 1, &["separated", "\"x3\""]).json();
    assert_eq!(
        (&said["status"], &said["witness"]["features"][0]),
        (&"unbounded".into(), &"x3".into())
    );
    assert!(!sandbox.path("m.json").exists());
}

#[test]
fn a_singular_covariance_names_the_users_class() {
    let sandbox = Sandbox::new();
    let rows = "a,b,y\n1,1,twin\n2,2,twin\n4,4,twin\n1,5,free\n2,3,free\n4,8,free\n";
    sandbox.write("t.csv", rows);
    sandbox.fails("fit t.csv --target y --model qda", 1, &["\"twin\"", "\"b\"", "shrinkage"]);
    sandbox.ok("fit t.csv --target y --model qda --shrinkage 0.1");
}

#[test]
fn an_inseparable_hard_margin_is_infeasible_and_names_lines() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,a\n\n1,b\n2,a\n");
    let fit = "fit t.csv --target y --model hard-margin --json -o m.json";
    let said = sandbox.fails(fit, 1, &["not separable", "2, 4, 5"]).json();
    assert_eq!(said["status"], "infeasible");
    assert!(!sandbox.path("m.json").exists());
}

#[test]
fn a_category_that_a_class_lacks_does_not_stop_a_discriminant() {
    let sandbox = Sandbox::new();
    for model in ["naive-bayes", "qda"] {
        let call = format!("fit penguins.csv --target species --model {model}");
        let fit = sandbox.json(&format!("{call} -o m.json"));
        assert_eq!(fit["primal"], sandbox.json(&format!("{call} --shrinkage 0.1"))["primal"]);
        assert!(fit["notes"].to_string().contains("took --shrinkage 0.1"));
        sandbox.ok("verify m.json penguins.csv");
        assert!(crate::number(&sandbox.json("evaluate m.json penguins.csv")["score"]) > 0.9);
        sandbox.fails(&format!("{call} --shrinkage 0"), 1, &["island=", "shrinkage"]);
    }
}

#[test]
fn a_weight_imputes_as_repeated_rows_do() {
    let sandbox = Sandbox::new();
    let rest = "5,b,2,1\n6,b,7,1\n,,4,1\n";
    sandbox.write("weighted.csv", format!("x,c,y,w\n1,a,1,1\n2,z,3,3\n{rest}"));
    sandbox.write("repeated.csv", format!("x,c,y,w\n1,a,1,1\n{}{rest}", "2,z,3,1\n".repeat(3)));
    let fit = |file: &str| {
        let fit = sandbox.json(&format!("fit {file} --target y --weights w --model ridge"));
        crate::numbers(&fit["coefficients"])
    };
    crate::assert_close(&fit("weighted.csv"), &fit("repeated.csv"), 1e-9);
}

#[test]
fn a_target_that_is_declared_categorical_holds_classes() {
    let sandbox = Sandbox::new();
    for (unit, cause) in [(".5", "continuous"), (" kg", "with a unit"), ("%", "continuous")] {
        let rows: String = (0..60).map(|i| format!("{i},{}{unit}\n", i % 12)).collect();
        sandbox.write("t.csv", format!("x,y\n{rows}"));
        let call = "fit t.csv --target y --model logistic";
        sandbox.fails(call, 1, &[cause]);
        let fit = sandbox.json(&format!("{call} --categorical y -o m.json"));
        sandbox.ok("verify m.json t.csv");
        assert_eq!(fit["classes"].as_array().unwrap().len(), 12);
    }
}

#[test]
fn a_label_that_occurs_once_among_many_rows_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", sandbox.read("penguins.csv").replacen("Gentoo", "Gentu", 1));
    assert!(sandbox.ok("fit t.csv --target species").stderr.contains("\"Gentu\" have one row"));
}

#[test]
fn a_model_reads_later_files_in_the_notation_of_its_training_file() {
    let sandbox = Sandbox::new();
    let rows = (1..9).map(|i| format!("{i}.000\t{}\n", 2 * i));
    let text = String::from_iter(rows) + "5.000\t-999\n";
    sandbox.write("t.txt", [&b"Gr\xf6\xdfe\ty\n"[..], text.as_bytes()].concat());
    sandbox.fails("fit t.txt --target y", 1, &["line 1", "--encoding"]);
    let notation = "--encoding latin1 --delimiter tab --decimal , --missing -999,-";
    let fit = sandbox.json(&format!("fit t.txt --target y --model ols {notation} -o m.json"));
    assert_eq!(fit["rows"], 8);
    crate::assert_close(&crate::numbers(&fit["coefficients"]), &[0.002], 1e-9);
    sandbox.ok("verify m.json t.txt");
}
