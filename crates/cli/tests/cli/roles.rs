use serde_json::{Value, json};

use crate::Sandbox;

#[test]
fn roles_are_saved_under_the_tables_names_and_resumed() {
    let sandbox = Sandbox::new();
    let row = |i: usize| {
        let (town, remark) =
            (["Oslo", "\"a=b,c\""][i % 2], ["very good", "not good", "very bad"][i % 3]);
        format!("{town},{},{remark},{}\n", i * i % 7, (i as f64).sin())
    };
    sandbox
        .write("t.csv", "Town,Rooms,Remark,y\n".to_owned() + &(0..30).map(row).collect::<String>());
    sandbox.ok("fit t.csv --target y --numeric 2 --text remark --reference town=a=b,c -o m.json");
    sandbox.ok("fit t.csv --resume m.json -o again.json");
    for file in ["m.json", "again.json"] {
        let saved: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        let columns = &saved["input"]["table"]["columns"];
        assert_eq!(columns["numeric"], json!(["Rooms"]));
        assert_eq!(columns["text"], json!(["Remark"]));
        assert_eq!(columns["reference"], json!([["Town", "a=b,c"]]));
    }
}

#[test]
fn a_numeric_target_is_a_regressions() {
    let sandbox = Sandbox::new();
    let rows: String = (0..30).map(|i| format!("{},{}\n", f64::from(i).sin(), i % 2)).collect();
    sandbox.write("t.csv", format!("x,y\n{rows}"));
    assert_eq!(sandbox.json("fit t.csv --target y")["classes"], serde_json::json!(["0", "1"]));
    assert_eq!(sandbox.json("fit t.csv --target y --numeric y")["classes"], serde_json::json!([]));
    sandbox.fails("fit t.csv --target y --numeric y --model svc", 2, &["--numeric", "\"y\""]);
}

#[test]
fn roles_that_contradict_one_another_are_refused() {
    let sandbox = Sandbox::new();
    for (options, code, word) in [
        ("--numeric year --categorical Year", 2, "both --categorical and --numeric"),
        ("--text species", 2, "both --target and --text"),
        ("--text island --reference island=Dream", 2, "both --text and --reference"),
        ("--reference island=Dream --reference Island=Biscoe", 2, "twice"),
        ("--reference island", 2, "a column and a level"),
        ("--text islnad", 1, "\"islnad\""),
    ] {
        sandbox.fails(&format!("fit penguins.csv --target species {options}"), code, &[word]);
    }
}
