use serde_json::json;

use crate::{Sandbox, assert_close, number};

#[test]
fn classification_metrics_match_a_count_by_hand() {
    let sandbox = Sandbox::new();
    // Class means at ∓1 with variance 1: the log-odds of "yes" are 2x.
    sandbox.write("t.csv", "x,y\n-2,no\n0,no\n0,yes\n2,yes\n");
    sandbox.write("test.csv", "x,y\n-3,no\n-2,no\n-1,yes\n1,no\n2,yes\n3,yes\n4,yes\n");
    sandbox.ok("fit t.csv --target y --model lda -o m.json");
    let scores = sandbox.json("evaluate m.json test.csv");
    assert_eq!(scores["confusion"], json!([[2.0, 1.0], [1.0, 3.0]]));
    let margins = [3.0, 2.0, -1.0, -1.0, 2.0, 3.0, 4.0_f64];
    let log_loss = margins.iter().map(|margin| (-2.0 * margin).exp().ln_1p()).sum::<f64>() / 7.0;
    for (key, expected) in [
        ("score", 5.0 / 7.0),
        ("accuracy", 5.0 / 7.0),
        ("balanced_accuracy", (2.0 / 3.0 + 0.75) / 2.0),
        ("precision", 0.75),
        ("recall", 0.75),
        ("f1", 0.75),
        ("auc", 11.0 / 12.0),
        ("log_loss", log_loss),
    ] {
        assert_close(&[number(&scores[key])], &[expected], 1e-12);
    }
    assert!(scores["predict_seconds"].is_number());
    assert!(sandbox.ok("evaluate m.json test.csv").stdout.contains("true \\ predicted"));
}

#[test]
fn regression_metrics_match_a_sum_by_hand() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,0\n1,1\n2,2\n");
    sandbox.write("test.csv", "x,y,w\n1,2,1\n2,2,1\n5,8,0\n7,,1\n");
    sandbox.ok("fit t.csv --target y --model ols -o m.json");
    let scores = sandbox.json("evaluate m.json test.csv");
    let found = ["mse", "mae", "r2", "score", "rows"].map(|key| number(&scores[key]));
    assert_close(&found, &[10.0 / 3.0, 4.0 / 3.0, 14.0 / 24.0, 14.0 / 24.0, 3.0], 1e-12);
    assert_close(
        &[number(&sandbox.json("evaluate m.json test.csv --weights w")["mse"])],
        &[0.5],
        1e-12,
    );
}

#[test]
fn classes_keep_their_meaning_in_a_file_that_has_other_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,a\n1,a\n10,b\n11,b\n20,c\n21,c\n");
    sandbox.write("test.csv", "x,y\n20,c\n21,c\n22,c\n0,A0\n");
    sandbox.ok("fit t.csv --target y --model lda -o m.json");
    let run = sandbox.ok("evaluate m.json test.csv --json");
    assert_eq!(run.json()["accuracy"], 0.75);
    assert!(run.stderr.contains("no class \"A0\""), "{run:?}");
}

#[test]
fn one_row_of_each_class_is_not_taken_for_a_continuous_target() {
    let sandbox = Sandbox::new();
    let rows = |offset: f64| {
        (1..10).map(|k| format!("{k} 1:{}\n", f64::from(k) + offset)).collect::<String>()
    };
    sandbox.write("train", rows(-0.1) + &rows(0.1));
    sandbox.write("test", rows(0.0));
    sandbox.ok("fit train --model nearest-mean -o m.json");
    assert_eq!(sandbox.json("evaluate m.json test")["score"], 1.0);
}

#[test]
fn a_file_without_the_target_cannot_be_scored() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "1.5,10,3\n2.5,20,1\n3.5,30,4\n4.7,40,1\n");
    sandbox.write("new.csv", "10,3\n20,1\n");
    sandbox.ok("fit t.csv --target 1 --model ridge -o m.json");
    assert_eq!(sandbox.ok("predict m.json new.csv").column("prediction").len(), 2);
    sandbox.fails("evaluate m.json new.csv", 1, &["target"]);
}
