//! A damaged model file is an error or another model, and never a panic.

use std::fs;

use dualfit::{Outputs, Pipeline, Source};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{RngSeed, TestRunner};
use serde_json::{Value, json};

use crate::fixture;

/// Each saved model's contents, and its training file.
fn saved() -> Vec<(Vec<u8>, Source)> {
    let mut paths: Vec<_> =
        fs::read_dir(fixture("models")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "json"));
    paths.sort();
    let with_data = |path: &std::path::PathBuf| {
        let libsvm = path.to_str().unwrap().ends_with("libsvm.json");
        let data = if libsvm { "models/train.svm" } else { "models/train.csv" };
        (fs::read(path).unwrap(), Source::new(fixture(data)))
    };
    paths.iter().map(with_data).collect()
}

/// Does all that can be done with a file. Returns whether it loaded.
fn exercise(file: &[u8], data: &Source) -> bool {
    let Ok(pipeline) = Pipeline::from_json(file, "damaged.json") else { return false };
    for (asked, interval) in [(false, None), (true, None), (false, Some(0.5))] {
        let outputs = Outputs { decision: asked, probabilities: asked, interval };
        let _ = pipeline.predict_file(data, outputs, |_| Ok::<_, dualfit::Error>(()));
    }
    if let Ok(dataset) = pipeline.read_training(data) {
        let _ = (pipeline.verify(&dataset), pipeline.evaluate(&dataset));
    }
    let (features, _) = (pipeline.feature_names().len(), pipeline.plane_names());
    assert!(pipeline.planes().iter().all(|plane| plane.coefficients.len() == features));
    true
}

/// The pointer to each part of a value, but of a list only to its ends.
fn pointers(value: &Value, at: String, found: &mut Vec<String>) {
    match value {
        Value::Object(entries) => {
            entries.iter().for_each(|(key, part)| pointers(part, format!("{at}/{key}"), found))
        }
        Value::Array(items) => {
            let ends = items.iter().enumerate().filter(|(i, _)| *i == 0 || i + 1 == items.len());
            ends.for_each(|(i, part)| pointers(part, format!("{at}/{i}"), found));
        }
        _ => {}
    }
    found.push(at);
}

/// The ways in which one part can go wrong.
fn corruptions(part: &Value) -> Vec<Value> {
    let mut all = vec![Value::Null];
    match part {
        Value::Number(n) if n.is_u64() => {
            let near = [n.as_u64().unwrap() + 1, n.as_u64().unwrap().saturating_sub(1)];
            all.extend([0, 1 << 31, u64::MAX].into_iter().chain(near).map(Value::from));
        }
        Value::Number(_) => all.extend([0.0, -1.0, 1e308, -1e308, 5e-324].map(Value::from)),
        Value::String(_) => all.extend(["", "linear", "precomputed", "one-class"].map(Value::from)),
        Value::Bool(flag) => all.push(json!(!flag)),
        Value::Array(items) if !items.is_empty() => {
            all.extend([json!([]), json!(items[1..]), json!([items, &items[..1]].concat())]);
        }
        _ => all.push(json!({})),
    }
    all
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })
}

#[test]
fn no_single_wrong_value_causes_a_panic() {
    let (mut loaded, mut refused) = (0, 0);
    for (bytes, data) in saved() {
        let (file, mut places): (Value, _) = (serde_json::from_slice(&bytes).unwrap(), Vec::new());
        pointers(&file, String::new(), &mut places);
        for place in places {
            for corruption in corruptions(file.pointer(&place).unwrap()) {
                let mut damaged = file.clone();
                *damaged.pointer_mut(&place).unwrap() = corruption.clone();
                let outcome =
                    std::panic::catch_unwind(|| exercise(damaged.to_string().as_bytes(), &data));
                let opened = outcome
                    .unwrap_or_else(|_| panic!("{}: {place} = {corruption}", file["settings"]));
                *(if opened { &mut loaded } else { &mut refused }) += 1;
            }
        }
    }
    assert!(loaded > 1000 && refused > 1000, "{loaded} loaded, {refused} refused");
}

#[test]
fn no_overwritten_bytes_cause_a_panic() {
    let saved = saved();
    let byte = prop_oneof![any::<u8>(), prop::sample::select(&b"0123456789e-.,"[..])];
    let edits = (any::<Index>(), prop::collection::vec((any::<Index>(), byte), 1..4));
    let check = |(which, edits): (Index, Vec<(Index, u8)>)| {
        let (mut file, data) = which.get(&saved).clone();
        edits.into_iter().for_each(|(place, byte)| *place.get_mut(&mut file) = byte);
        exercise(&file, &data);
        Ok(())
    };
    runner(2000).run(&edits, check).unwrap();
}

#[test]
fn a_truncated_file_is_called_truncated() {
    let saved = saved();
    let check = |(which, end): (Index, Index)| {
        let file = which.get(&saved).0.trim_ascii_end();
        let error = Pipeline::from_json(&file[..end.index(file.len())], "cut.json")
            .unwrap_err()
            .to_string();
        prop_assert!(error.contains("cut.json") && error.contains("truncated"), "{error}");
        Ok(())
    };
    runner(200).run(&any::<(Index, Index)>(), check).unwrap();
}

#[test]
fn a_newer_foreign_or_inconsistent_file_says_so() {
    let message = |file: Value| {
        Pipeline::from_json(file.to_string().as_bytes(), "m.json").unwrap_err().to_string()
    };
    let read = |name: &str| -> Value {
        serde_json::from_slice(&fs::read(fixture(name)).unwrap()).unwrap()
    };
    let changed = |key: &str, value: Value| {
        let mut file = read("models/svc.json");
        file[key] = value;
        message(file)
    };
    assert!(changed("version", json!(6)).contains("version 6"));
    assert!(
        message(json!({"format": "dualfit-model", "version": 7, "other": []})).contains("newer")
    );
    assert!(message(json!({"name": "a package"})).contains("not written by"));
    assert!(changed("classes", json!(["only"])).contains("classes do not match"));
    assert!(changed("model", read("models/ridge.json")["model"].take()).contains("not the one"));
    assert!(changed("model", read("models/logistic.json")["model"].take()).contains("not the one"));
    assert!(
        changed("preprocessing", read("models/basis-pursuit.json")["preprocessing"].take())
            .contains("do not fit together")
    );
}
