use serde_json::json;

use crate::{Sandbox, assert_close};

/// With a model of y = 2x.
fn doubling(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let rows: String =
        (0..40).map(|i| f64::from(i) / 40.0).map(|x| format!("{x},{}\n", 2.0 * x)).collect();
    sandbox.write("train.csv", format!("x,y\n{rows}"));
    sandbox.ok(&format!("fit train.csv --target y {options} -o m.json"));
    sandbox
}

#[test]
fn keys_come_first_and_as_they_were_written() {
    let sandbox = doubling("--model ols");
    let keys = ["007", "1.50", "NA", "12345678901234567890", "", "1e3", "-5", "2024-01-05"];
    sandbox
        .write("new.csv", format!("x,Key\n{}", keys.map(|key| format!("0.50,{key}\n")).concat()));
    let run = sandbox.ok("predict m.json new.csv --keep key,1");
    assert_eq!(run.stdout.lines().next(), Some("Key,x,prediction"));
    assert_eq!(run.column("Key"), keys);
    assert_eq!(run.column("x"), ["0.50"; 8]);
    assert_close(&run.numbers("prediction"), &[1.0; 8], 1e-9);

    let object = sandbox.json("predict m.json new.csv --keep Key");
    assert_eq!(object["columns"], json!(["Key", "prediction"]));
    for (row, key) in keys.iter().enumerate() {
        assert_eq!(object["predictions"][row][0], *key);
    }
}

#[test]
fn keys_are_quoted_and_never_run() {
    let sandbox = doubling("--model ols");
    sandbox.write("new.csv", "=key,x\n\"a,\"\"b\"\"\nc\",1\n=1+1,1\n");
    let text = sandbox.ok("predict m.json new.csv --keep =key").stdout;
    assert!(text.starts_with("'=key,prediction\n\"a,\"\"b\"\"\nc\","), "{text}");
    assert!(text.contains("\n'=1+1,"), "{text}");
    let rows = &sandbox.json("predict m.json new.csv --keep =key")["predictions"];
    assert_eq!([&rows[0][0], &rows[1][0]], ["a,\"b\"\nc", "=1+1"]);
}

#[test]
fn keys_stand_before_a_classifiers_columns() {
    let sandbox = Sandbox::new();
    sandbox.ok("fit penguins.csv --target species --model lda -o m.json");
    let plain = sandbox.ok("predict m.json penguins.csv --probability").stdout;
    let table = sandbox.read("penguins.csv");
    let species = table.lines().map(|line| line.split(',').next().unwrap());
    let expected: String = species.zip(plain.lines()).map(|(a, b)| format!("{a},{b}\n")).collect();
    assert!(
        sandbox.ok("predict m.json penguins.csv --probability --keep species").stdout == expected
    );
}

#[test]
fn keys_stay_in_step_across_batches_and_pieces() {
    // The map makes 559 features of 3, which cuts each batch of 16,384 rows in two.
    let sandbox = Sandbox::new();
    let row = |i: usize| {
        let [a, b, c] = [1.0, 2.3, 5.1].map(|rate| (rate * i as f64).sin());
        format!("k{i},{a:.3},{b:.3},{c:.3},{:.3}\n", a + b)
    };
    let table = |rows: std::ops::Range<usize>| {
        "key,a,b,c,y\n".to_owned() + &rows.map(row).collect::<String>()
    };
    sandbox.write("train.csv", table(0..60));
    sandbox.write("long.csv", table(0..17_000));
    sandbox.write("end.csv", table(14_000..17_000));
    sandbox.ok("fit train.csv --target y --ignore key --model ridge --features poly:13 -o m.json");
    let run = sandbox.ok("predict m.json long.csv --keep key");
    assert!(run.column("key") == Vec::from_iter((0..17_000).map(|i| format!("k{i}"))));
    let end = sandbox.ok("predict m.json end.csv").numbers("prediction");
    assert_close(&run.numbers("prediction")[14_000..], &end, 1e-9);
}

#[test]
fn what_cannot_be_kept_is_refused_before_any_output() {
    let sandbox = doubling("--model ols");
    sandbox.write("new.csv", "key,x,prediction\nk,1,5\n");
    for (keep, code, words) in [
        ("kye", 1, &["new.csv", "\"kye\""]),
        ("prediction", 2, &["\"prediction\"", "rename"]),
        ("key,1", 2, &["\"key\"", "twice"]),
    ] {
        let run = sandbox.fails(&format!("predict m.json new.csv --keep {keep}"), code, words);
        assert_eq!(run.stdout, "");
    }
    sandbox.write("rows.svm", "1.5 1:1\n2.5 1:2\n");
    sandbox.ok("fit rows.svm --model ridge -o svm.json");
    sandbox.fails("predict svm.json rows.svm --keep 1", 1, &["LIBSVM", "no columns to keep"]);
}
