//! The model files of earlier versions, in `fixtures/models`, must keep their meaning.

use std::collections::BTreeSet;
use std::fs;

use dualfit::Family;

use crate::{Run, Sandbox, assert_close, fixture};

#[test]
fn every_saved_model_opens_verifies_and_predicts_as_it_did() {
    let sandbox = Sandbox::new();
    let names = fs::read_dir(fixture("models")).unwrap().map(|entry| entry.unwrap().file_name());
    let names: Vec<String> = names.map(|name| name.into_string().unwrap()).collect();
    names.iter().for_each(|name| sandbox.copy(&format!("models/{name}")));

    let mut kinds = BTreeSet::new();
    for name in names.iter().filter_map(|name| name.strip_suffix(".json")) {
        let model = sandbox.json(&format!("inspect {name}.json"));
        kinds.insert(model["model"].as_str().unwrap().to_owned());
        let ending = match name.rsplit('-').next() {
            Some("libsvm") => "svm",
            Some("raw") => "tsv",
            _ => "csv",
        };
        let call = format!("verify {name}.json train.{ending}");
        sandbox.ok(&call);
        let scalar = sandbox.command(&call).env("DUALFIT_SIMD", "scalar").output().unwrap();
        assert!(scalar.status.success(), "{scalar:?}");

        let kept = Run {
            code: 0,
            stdout: sandbox.read(&format!("{name}.expected")),
            stderr: String::new(),
        };
        let header = kept.stdout.lines().next().unwrap();
        let flag =
            |column: &str, flag: &'static str| if header.contains(column) { flag } else { "" };
        let (decision, probability) =
            (flag(",decision", "--decision"), flag(",p_", "--probability"));
        let outputs = format!("{decision} {probability} {}", flag(",lower", "--interval 0.8"));
        let now = sandbox.ok(&format!("predict {name}.json new.{ending} {outputs}"));
        for column in header.split(',') {
            if column == "prediction" && !decision.is_empty() {
                assert_eq!(now.column(column), kept.column(column), "{name}");
            } else {
                // Another processor sums in another order.
                assert_close(&now.numbers(column), &kept.numbers(column), 1e-9);
            }
        }
    }
    assert_eq!(kinds, Family::NAMES.iter().map(|name| name.to_string()).collect());
}
