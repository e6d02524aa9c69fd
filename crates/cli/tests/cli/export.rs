//! `dualfit export`. The Python package's tests run the graphs.

use serde_json::json;

use crate::Sandbox;

#[test]
fn the_inputs_are_the_columns_in_use_and_the_outputs_those_of_the_model() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        "size,town,note,y\n1,Oslo,a,no\n2,Bergen,b,no\n4,Oslo,c,yes\n3,Bergen,d,yes\n",
    );
    sandbox.ok("fit t.csv --model logistic --ignore note -o m.json");
    let expected = json!({
        "inputs": [
            {"name": "size", "type": "double", "shape": [null, 1]},
            {"name": "town", "type": "string", "shape": [null, 1]},
        ],
        "outputs": [
            {"name": "prediction", "type": "string", "shape": [null]},
            {"name": "decision", "type": "double", "shape": [null]},
            {"name": "probability", "type": "double", "shape": [null, 2]},
        ],
    });
    assert_eq!(sandbox.json("export m.json --onnx m.onnx"), expected);
    assert!(sandbox.ok("export m.json --onnx m.onnx").stdout.contains("\"town\": string [n, 1]"));
}

#[test]
fn what_cannot_be_expressed_is_refused_by_name_and_the_old_file_stays() {
    let sandbox = Sandbox::new();
    sandbox.write("m.onnx", "old");
    sandbox.write(
        "t.csv",
        "decision,review,y\n1,very good,no\n5,not good,no\n4,very bad,yes\n2,bad,yes\n",
    );
    for (options, words) in [
        ("--text review --ignore decision", "column \"review\" is free text"),
        ("--ignore review", "\"decision\" would name both an input and an output"),
    ] {
        sandbox.ok(&format!("fit t.csv --model logistic {options} -o m.json"));
        let run = sandbox.run("export m.json --onnx m.onnx");
        assert!(run.code == 1 && run.stderr.contains(words), "{run:?}");
        assert_eq!(sandbox.read("m.onnx"), "old");
    }
}

#[test]
fn the_model_file_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.ok("fit penguins.csv --target species --model lda -o m.json");
    let (before, run) = (sandbox.read("m.json"), sandbox.run("export m.json --onnx ./m.json"));
    assert!(run.code == 1 && run.stderr.contains("is an input"), "{run:?}");
    assert_eq!(sandbox.read("m.json"), before);
}
