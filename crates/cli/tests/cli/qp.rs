//! `dualfit qp`.

use serde_json::{Map, Value, json};

use crate::{Sandbox, assert_close, fixture, number, numbers};

#[test]
fn edge_cases_get_their_status_and_their_optimum_or_witness() {
    let expected = std::fs::read(fixture("qp/expected.json")).unwrap();
    let sandbox = Sandbox::new();
    for (name, expect) in serde_json::from_slice::<Map<String, Value>>(&expected).unwrap() {
        sandbox.copy(&format!("qp/{name}.json"));
        let run = sandbox.run(&format!("qp {name}.json --json"));
        let found = run.json();
        assert_eq!(found["status"], expect["status"][0], "{name}");
        if let Some(objective) = expect.get("objective") {
            assert_close(
                &[number(&found["primal"]), number(&found["dual"])],
                &[number(objective); 2],
                1e-9,
            );
            assert_eq!((run.code, numbers(&found["x"]).len()), (0, 3), "{name}");
        } else {
            assert!(
                run.code == 1 && found["witness"].is_object() && found.get("x").is_none(),
                "{name}"
            );
        }
    }
}

#[test]
fn a_problem_on_standard_input_needs_only_the_keys_that_it_uses() {
    let problem = r#"{"p": [[1, 1, 2], [0, 0, 1], [0, 0, 1]], "q": [0, 0],
                      "a": [[0, 0, 1], [0, 1, 1]], "b": [1], "lower": [0.7, null]}"#;
    let found = Sandbox::new().pipe(problem, "qp - --json").json();
    assert_close(&numbers(&found["x"]), &[0.7, 0.3], 1e-14);
    assert_close(&numbers(&found["equality_multipliers"]), &[-0.6], 1e-14);
    assert_close(&numbers(&found["lower_multipliers"]), &[0.8, 0.0], 1e-14);
    assert!(Sandbox::new().pipe(problem, "qp -").stdout.contains("x          0.7, 0.3"));
    assert_eq!(Sandbox::new().pipe(problem, "qp - --iteration-limit 1").code, 3);
}

#[test]
fn crossed_bounds_are_infeasible() {
    let found = Sandbox::new()
        .pipe(r#"{"q": [0, 0], "lower": [0, 2], "upper": [1, 1]}"#, "qp - --json")
        .json();
    assert_eq!(
        (&found["status"], &found["witness"]),
        (&json!("infeasible"), &json!({ "variable": 1 }))
    );
}

#[test]
fn a_bad_file_is_refused_with_the_cause() {
    let sandbox = Sandbox::new();
    for (problem, words) in [
        (r#"{"q": [1], "lowr": [0]}"#, "unknown field `lowr`"),
        (r#"{"q": [1], "p": [[1, 1, 2]]}"#, "entry 0 of \"p\" is at (1, 1)"),
        (r#"{"q": [1, 1], "p": [[0, 0, 2], [0, 1, 1], [1, 1, 2]]}"#, "both triangles"),
        (r#"{"n": 4000000000, "q": [1]}"#, "\"q\" has 1 values"),
        (r#"{"q": [1], "upper": [1, 2]}"#, "2 upper bounds"),
        ("{\"q\": [1,\n", "line 2"),
    ] {
        sandbox.write("bad.json", problem);
        sandbox.fails("qp bad.json", 1, &["bad.json", words]);
    }
}
