//! Raw tables at the defaults: what their columns and targets become.

use crate::{Sandbox, assert_close, number, numbers};

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    (0..rows).fold(format!("{header}\n"), |text, i| text + &row(i) + "\n")
}

fn wave(i: usize, rate: f64) -> f64 {
    (rate * i as f64).sin()
}

fn r2(truth: &[f64], predicted: &[f64]) -> f64 {
    let mean = truth.iter().sum::<f64>() / truth.len() as f64;
    let errors = truth.iter().zip(predicted).map(|(y, f)| (y - f).powi(2));
    1.0 - errors.sum::<f64>() / truth.iter().map(|y| (y - mean).powi(2)).sum::<f64>()
}

#[test]
fn blanks_and_missing_numbers_get_their_own_coefficients() {
    let sandbox = Sandbox::new();
    let row = |i: usize| {
        let (smoker, income) = (i.is_multiple_of(3), (!i.is_multiple_of(4)).then(|| wave(i, 1.0)));
        let y = 5.0 * f64::from(smoker) + income.map_or(-7.0, |income| 2.0 * income);
        let income = income.map_or(String::new(), |income| income.to_string());
        format!("{},{income},{y}", if smoker { "yes" } else { "" })
    };
    sandbox.write("a.csv", table("smoker,income,y", 60, row));
    let fit = sandbox.json("fit a.csv --target y --model ols -o m.json");
    assert_eq!(fit["feature_names"], serde_json::json!(["smoker=yes", "income", "income:missing"]));
    assert_close(&numbers(&fit["coefficients"])[..2], &[5.0, 2.0], 1e-12);
    sandbox.write("b.csv", "smoker,income\n,\nyes,1\nsometimes,0\n");
    let predicted = sandbox.ok("predict m.json b.csv").numbers("prediction");
    assert_close(&predicted, &[-7.0, 7.0, 5.0 / 3.0], 1e-12);

    let fit = sandbox.json("fit a.csv --target y --model ols --reference smoker=yes");
    assert_eq!(fit["feature_names"][0], "smoker=(blank)");
    assert_close(&numbers(&fit["coefficients"])[..1], &[-5.0], 1e-12);
}

#[test]
fn only_quantities_are_scaled() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "c,x,y\na,1,0.5\na,5,1.5\na,1,2.5\nb,5,4\n");
    sandbox.ok("fit a.csv --target y --model svr -o m.json");
    let file: serde_json::Value = serde_json::from_str(&sandbox.read("m.json")).unwrap();
    let scaler = &file["preprocessing"]["scaler"];
    assert_eq!(numbers(&scaler["shift"]), [0.0, 0.0, 3.0]);
    assert_eq!(numbers(&scaler["scale"]), [1.0, 1.0, 2.0]);
}

#[test]
fn one_mistyped_target_does_not_ruin_the_default_model() {
    let sandbox = Sandbox::new();
    let rows = 300;
    let y = Vec::from_iter((0..rows).map(|i| 4000.0 + 600.0 * wave(i, 1.0) + 50.0 * wave(i, 17.7)));
    let row = |i: usize| format!("{},{}", wave(i, 1.0), y[i] * if i == 0 { 1e6 } else { 1.0 });
    sandbox.write("a.csv", table("x,y", rows, row));
    let fit = sandbox.ok("fit a.csv --target y -o m.json");
    assert!(fit.stderr.contains("line(s) 2; is it mistyped?"), "{fit:?}");
    assert!(r2(&y, &sandbox.ok("predict m.json a.csv").numbers("prediction")) > 0.98);
    assert!(number(&sandbox.json("tune a.csv --target y -o m.json")["cv_score"]) > 0.98);
    assert!(r2(&y, &sandbox.ok("predict m.json a.csv").numbers("prediction")) > 0.98);
}

#[test]
fn a_far_target_that_its_features_explain_is_believed_and_a_wild_cell_is_harmless() {
    let sandbox = Sandbox::new();
    let line = |x: f64, i: usize| format!("{x},{}", 3.0 * x + wave(i, 17.7));
    sandbox.write("far.csv", table("x,y", 60, |i| line(if i == 0 { 1000.0 } else { i as f64 }, i)));
    sandbox.write(
        "wild.csv",
        table("x,y", 60, |i| if i == 0 { "1e20,90".into() } else { line(i as f64, i) }),
    );
    sandbox.write("new.csv", "x\n20.5\n1000\n");
    let predict = |name: &str| {
        sandbox.ok(&format!("fit {name} --target y --model auto -o m.json"));
        sandbox.ok("predict m.json new.csv").numbers("prediction")
    };
    assert!((predict("far.csv")[1] - 3000.0).abs() < 30.0);
    assert!((predict("wild.csv")[0] - 61.5).abs() < 3.0);
}

#[test]
fn copies_of_rows_do_not_make_noise_look_learnt() {
    let sandbox = Sandbox::new();
    let row =
        |i: usize| [1.0, 2.3, 17.7].map(|rate| wave((i % 50).pow(2), rate).to_string()).join(",");
    sandbox.write("a.csv", table("a,b,y", 100, row));
    for command in ["fit", "tune"] {
        let fit = sandbox.json(&format!("{command} a.csv --target y"));
        assert!(number(&fit["validation"]["score"]) < 0.2, "{fit}");
    }
}

#[test]
fn prose_is_fitted_by_its_words() {
    let sandbox = Sandbox::new();
    let row = |i: usize| {
        let (word, label) = [("superb", "good"), ("dull", "bad")][i % 2];
        format!("\"Well, film {} was {word} for all of us\",{label}", i / 2)
    };
    sandbox.write("a.csv", table("review,label", 80, row));
    assert_eq!(sandbox.json("fit a.csv --target label -o m.json")["model"], "auto");
    assert_eq!(sandbox.json("fit a.csv --target label --c 1")["model"], "logistic");
    sandbox.ok("verify m.json a.csv");
    sandbox.write("b.csv", "review\nSUPERB!\n\"so, so dull\"\n");
    assert_eq!(sandbox.ok("predict m.json b.csv").column("prediction"), ["good", "bad"]);
}

#[test]
fn a_target_of_times_is_in_seconds_in_every_file() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", table("x,y", 40, |i| format!("{},{}:30", 3 * i, 15 + i)));
    let fit = sandbox.json("fit a.csv --target y --model ols -o m.json");
    assert_close(
        &[number(&fit["intercept"]), number(&fit["coefficients"][0])],
        &[930.0, 20.0],
        1e-12,
    );
    // On their own, these would be times of day.
    sandbox.write("b.csv", "x,y\n0,15:30\n3,16:30\n");
    assert!(number(&sandbox.json("evaluate m.json b.csv")["mae"]) < 1e-9);
}

#[test]
fn declared_classes_come_back_as_they_were_written() {
    let sandbox = Sandbox::new();
    for codes in [["250.1", "250.10", "008.45"], ["9007199254740992", "9007199254740993", "1.0"]] {
        sandbox.write("a.csv", table("x,y", 30, |i| format!("{},{}", i % 3, codes[i % 3])));
        sandbox.ok("fit a.csv --target y --categorical y -o m.json");
        assert_eq!(sandbox.ok("predict m.json a.csv").column("prediction")[..3], codes);
        assert_eq!(sandbox.json("evaluate m.json a.csv")["score"], 1.0);
        sandbox.ok("verify m.json a.csv");
    }
}

#[test]
fn a_few_missing_cells_do_not_stop_a_fit_without_a_penalty() {
    let sandbox = Sandbox::new();
    let row = |i: usize| {
        let x = if i == 0 { String::new() } else { wave(i, 1.0).to_string() };
        let c = if i == 3 { "" } else { ["u", "v"][i % 2] };
        format!("{x},{c},{}", u8::from(i.is_multiple_of(3)))
    };
    sandbox.write("a.csv", table("x,c,y", 60, row));
    let fit = sandbox.json("fit a.csv --target y --model logistic --penalty none -o m.json");
    assert_eq!(fit["feature_names"], serde_json::json!(["x", "c=v"]));
    assert!(fit["notes"].to_string().contains("x:missing\\\", which separates the classes"));
    sandbox.ok("verify m.json a.csv");
}

#[test]
fn an_unseen_level_is_no_outlier_to_a_gaussian_model() {
    let sandbox = Sandbox::new();
    let row = |i: usize| {
        let (town, class) =
            if i.is_multiple_of(5) { (["a", "b"][i % 2], "rare") } else { ("c", "usual") };
        format!("{},{town},{class}", wave(i, 1.0))
    };
    sandbox.write("a.csv", table("x,town,y", 200, row));
    sandbox.write("b.csv", "x,town\n0,new\n");
    for model in ["qda", "naive-bayes"] {
        sandbox.ok(&format!("fit a.csv --target y --model {model} -o m.json"));
        assert_eq!(sandbox.ok("predict m.json b.csv").column("prediction"), ["usual"]);
    }
}

#[test]
fn a_journal_whose_scores_are_for_other_features_is_shown_and_kept() {
    let sandbox = Sandbox::new();
    let search = "tune penguins.csv --model svc --param c=1,10 --param gamma=0.1";
    for (name, options) in
        [("standard", "--target sex"), ("imputed", "--target species --scale minmax")]
    {
        let name = format!("penguins-{name}-version-1.jsonl");
        sandbox.copy(&format!("journals/{name}"));
        let saved = sandbox.read(&name);
        let call = format!("{search} {options} --journal {name}");
        let run = sandbox.fails(&call, 1, &["prepared differently", "accuracy 0.9", "c=10"]);
        assert_eq!((run.stderr.matches("gamma=0.1").count(), sandbox.read(&name)), (2, saved));
    }
    // One of today carries on, and is not mistaken for one of those.
    for _ in 0..2 {
        sandbox.ok(&format!("{search} --target sex --journal new.jsonl"));
    }
    sandbox.fails(&format!("{search} --target species --journal new.jsonl"), 1, &["other data"]);
}
