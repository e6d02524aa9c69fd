//! Held-out scores, the positive class, thresholds and intervals.

use serde_json::{Value, json};

use crate::{Sandbox, assert_close, noisy_table, number};

/// `noisy_table` with its classes under other names. The first is the rarer.
fn with_classes(rare: &str, common: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let table = noisy_table(200).replace(",yes,", ",<,").replace(",no,", &format!(",{common},"));
    sandbox.write("t.csv", table.replace(",<,", &format!(",{rare},")));
    sandbox
}

const CLASSES: &str = "t.csv --target class --ignore value";

#[test]
fn a_chosen_model_is_scored_on_held_out_rows_and_a_named_one_when_asked() {
    let (sandbox, fit) = (Sandbox::new(), "fit penguins.csv --target species");
    let found = sandbox.json(&format!("{fit} -o m"))["validation"].take();
    // 152 of the 344 penguins are Adélies.
    assert_close(&[number(&found["baseline"])], &[152.0 / 344.0], 1e-12);
    assert!(
        found["metric"] == "accuracy" && found["rows"] == 344 && number(&found["score"]) > 0.95
    );
    assert_eq!(sandbox.json("inspect m")["validation"], found);
    assert!(sandbox.ok("inspect m").stdout.contains("guessing the commonest class gives 0.4419"));
    sandbox.ok("verify m penguins.csv");
    sandbox.write("edited", sandbox.read("m").replace("\"rows\":344},", "\"rows\":345},"));
    assert_eq!(sandbox.run("verify edited penguins.csv").code, 1);

    assert_eq!(sandbox.json(&format!("{fit} --model lda"))["validation"], Value::Null);
    for options in [
        "--target sex --model lda --class-weight balanced",
        "--target sex --model lda --threshold f1",
        "--target sex --model lda --cost FP=1,FN=3",
        "--target body_mass_g --model gamma --exposure year",
        "--target body_mass_g,flipper_length_mm --model ridge --weights year",
    ] {
        let found = sandbox.json(&format!("fit penguins.csv {options} --validate -o m"));
        let (found, scores) = (&found["validation"], sandbox.json("evaluate m penguins.csv"));
        let seen = number(&scores[found["metric"].as_str().unwrap()]);
        assert!((number(&found["score"]) - seen).abs() < 0.1, "{options}: {found} and {seen}");
    }
}

#[test]
fn a_table_too_small_to_hold_rows_out_still_gives_a_model() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(8));
    let fit = "fit t.csv --target value";
    assert!(
        sandbox.ok(fit).stdout.contains("no held-out score: holding rows out takes at least 10")
    );
    sandbox.fails(&format!("{fit} --model svr --validate -o m"), 0, &["--validate gave no score"]);
    sandbox.fails("predict m t.csv --interval 0.9", 1, &["--validate"]);
    sandbox.fails(&format!("fit {CLASSES} --threshold f1"), 1, &["no threshold could be chosen"]);
}

#[test]
fn a_search_scores_its_test_set_or_repeats_itself() {
    let (sandbox, tune) = (Sandbox::new(), "tune penguins.csv --target sex --model logistic");
    let tested = sandbox.json(&format!("{tune} --test 0.25 --validate"));
    assert_close(&[number(&tested["validation"]["score"])], &[number(&tested["test_score"])], 1e-9);
    assert_eq!(sandbox.json(tune)["validation"], Value::Null);
    let grouped =
        sandbox.json(&format!("{tune} --groups year --folds 3 --threshold f1 --validate"));
    assert!(grouped["validation"]["rows"] == 333 && grouped["cut"]["probability"].is_f64());
}

#[test]
fn the_positive_class_is_the_yes_or_else_the_rarer() {
    for (rare, common, positive) in [
        ("fraud", "legit", "fraud"),
        ("sick", "fine", "sick"),
        ("No", "Yes", "Yes"),
        ("0", "1", "1"),
    ] {
        let sandbox = with_classes(rare, common);
        sandbox.ok(&format!("fit {CLASSES} --model logistic -o m"));
        for (option, name) in [("", positive), (&format!("--positive-class {common}"), common)] {
            let scores = sandbox.json(&format!("evaluate m t.csv {option}"));
            let own = scores["classes"].as_array().unwrap().iter().find(|of| of["class"] == name);
            assert!(
                scores["positive_class"] == name && scores["f1"] == own.unwrap()["f1"],
                "{scores}"
            );
        }
    }
    let sandbox = with_classes("fraud", "legit");
    sandbox.fails(&format!("fit {CLASSES} --positive-class frad"), 1, &["did you mean \"fraud\""]);
    sandbox.fails("fit t.csv --target value --positive-class 1", 2, &["--positive-class"]);
}

#[test]
fn a_file_of_version_3_keeps_the_later_class() {
    let sandbox = with_classes("fraud", "legit");
    sandbox.ok(&format!("fit {CLASSES} --model logistic -o m"));
    let mut file: Value = serde_json::from_str(&sandbox.read("m")).unwrap();
    assert_eq!(file.as_object_mut().unwrap().remove("positive"), Some(json!(0)));
    file["version"] = json!(3);
    sandbox.write("old", file.to_string());
    assert_eq!(sandbox.json("evaluate old t.csv")["positive_class"], "legit");
}

#[test]
fn a_search_scores_the_positive_class_as_evaluate_does() {
    let sandbox = with_classes("fraud", "legit");
    let lines = Vec::from_iter(sandbox.read("t.csv").lines().map(|line| format!("{line}\n")));
    sandbox.write("early.csv", lines[..=100].concat());
    sandbox.write("late.csv", lines[0].clone() + &lines[101..].concat());
    for class in ["fraud", "legit"] {
        let options = format!("--ignore value --target class --model lda --positive-class {class}");
        sandbox.ok(&format!("fit early.csv {options} --shrinkage 0.1 -o m"));
        let scores = sandbox.json("evaluate m late.csv");
        for metric in ["f1", "average-precision", "brier"] {
            let once = "--time-ordered --holdout 0.5 --param shrinkage=0.1";
            let found = sandbox.json(&format!("tune t.csv {options} {once} --metric {metric}"));
            let expected = number(&scores[metric.replace('-', "_")]);
            assert_close(&[number(&found["cv_score"])], &[expected], 1e-9);
        }
    }
}

#[test]
fn a_journal_is_not_continued_under_another_meaning() {
    let sandbox = Sandbox::new();
    let search = "tune penguins.csv --target sex --model lda --param shrinkage=0.1,0.5";
    sandbox.copy("journals/penguins-f1.jsonl");
    let (saved, call) = (sandbox.read("penguins-f1.jsonl"), format!("{search} --metric f1"));
    let words = ["--positive-class male", "shrinkage=0.5"];
    sandbox.fails(&format!("{call} --journal penguins-f1.jsonl"), 1, &words);
    assert_eq!(sandbox.read("penguins-f1.jsonl"), saved);
    sandbox.ok(&format!("{search} --metric f1 --positive-class male --journal penguins-f1.jsonl"));
    assert_eq!(sandbox.read("penguins-f1.jsonl"), saved);

    // Its first trial is kept, and its second is found again on the same folds.
    sandbox.copy("journals/penguins-groups.jsonl");
    let saved = sandbox.read("penguins-groups.jsonl");
    sandbox.write("cut", String::from_iter(saved.split_inclusive('\n').take(2)));
    let grouped = format!("{search} --groups body_mass_g --journal");
    sandbox.fails(&format!("{grouped} cut"), 0, &["without regard to the classes"]);
    assert_eq!(sandbox.read("cut"), saved);
    for _ in 0..2 {
        assert!(!sandbox.ok(&format!("{grouped} new")).stderr.contains("without regard"));
    }
    assert_ne!(sandbox.read("new").lines().last(), saved.lines().last());
}

#[test]
fn a_given_threshold_cuts_the_probability_of_the_positive_class() {
    let sandbox = with_classes("fraud", "legit");
    for model in ["logistic", "svc"] {
        sandbox.ok(&format!("fit {CLASSES} --model {model} --threshold 0.2 -o m"));
        let run = sandbox.ok("predict m t.csv --probability");
        let expected = run.numbers("p_fraud").into_iter();
        let expected = Vec::from_iter(expected.map(|p| if p >= 0.2 { "fraud" } else { "legit" }));
        assert_eq!(run.column("prediction"), expected);
        sandbox.ok("verify m t.csv");
    }
    let resumed = sandbox.json(&format!("fit {CLASSES} --resume m --cost fn=3,fp=1"));
    assert!(
        resumed["settings"]["cost"] == "FP=1,FN=3" && resumed["settings"]["threshold"].is_null()
    );
    for (options, code, words) in [
        ("--model linear-svc --threshold 0.2", 1, "no probabilities"),
        ("--threshold 1.5", 2, "between 0 and 1"),
        ("--cost FP=1", 2, "FP=1,FN=20"),
        ("--cost FP=1,FN=2 --threshold f1", 2, "--cost"),
    ] {
        sandbox.fails(&format!("fit {CLASSES} {options}"), code, &[words]);
    }
    sandbox.fails(&format!("path {CLASSES} --model logistic --threshold f1"), 2, &["--threshold"]);
    let late = format!("fit {CLASSES} --model lda --threshold f1 --time-limit 0");
    sandbox.fails(&late, 3, &["no threshold could be chosen"]);
    sandbox.fails("fit penguins.csv --target species --threshold f1", 1, &["there are 3"]);
}

#[test]
fn least_squares_has_the_textbook_interval() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0.5,1.5\n1.5,3.5\n2.5,2.5\n3.5,4.5\n");
    sandbox.write("new.csv", "x\n4\n");
    sandbox.ok("fit t.csv --target y --model ols -o m");
    let run = sandbox.ok("predict m new.csv --interval 0.9");
    // The slope is 0.8 and s² is 0.9. On two degrees of freedom t is 0.9·√(2/0.19).
    let margin = 0.9 * (2.0_f64 / 0.19).sqrt() * (0.9_f64 * (1.0 + 0.25 + 4.0 / 5.0)).sqrt();
    let found = [run.numbers("lower"), run.numbers("upper")].concat();
    assert_close(&found, &[4.6 - margin, 4.6 + margin], 1e-9);
    sandbox.fails("predict m new.csv --interval 90", 2, &["between 0 and 1"]);
}

#[test]
fn a_saved_regression_has_intervals_unless_its_table_is_long() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(60));
    for command in ["fit", "tune"] {
        sandbox.ok(&format!("{command} t.csv --target value,b --model lasso -o m"));
        let run = sandbox.ok("predict m t.csv --interval 0.8");
        let header = "prediction_value,prediction_b,lower_value,upper_value,lower_b,upper_b\n";
        assert!(run.stdout.starts_with(header), "{run:?}");
        sandbox.fails("predict m t.csv --interval 0.99", 1, &["too few rows", "0.967"]);
    }
    sandbox.write("long.csv", noisy_table(5001));
    sandbox.ok("fit long.csv --target value --model lasso -o m");
    sandbox.fails("predict m t.csv --interval 0.9", 1, &["--validate"]);
    sandbox.ok("fit long.csv --target value --model lasso -o m --validate");
    sandbox.ok("predict m t.csv --interval 0.99");
    sandbox.ok(&format!("fit {CLASSES} --model lda -o m"));
    sandbox.fails("predict m t.csv --interval 0.9", 1, &["predicts classes"]);
}

#[test]
fn ranks_are_not_pooled_over_folds_of_one_class() {
    let sandbox = with_classes("fraud", "legit");
    for metric in ["auc", "average-precision"] {
        let tune = format!("tune {CLASSES} --model logistic --metric {metric}");
        sandbox.fails(&format!("{tune} --folds loo"), 1, &[metric, "fewer --folds"]);
    }
}

#[test]
fn time_order_is_checked_against_the_dates_or_taken_from_a_column() {
    let sandbox = Sandbox::new();
    let table = |order: fn(usize) -> usize| {
        let row = |i: usize| {
            let (day, born) =
                (format!("2021-{:02}-{:02}", 1 + i / 20, 1 + i % 20), 1950 + i * 7 % 40);
            let x = (i as f64).sin();
            format!("{day},{born}-06-01,{x},{}\n", x + (i as f64 / 9.0).cos())
        };
        "day,born,x,y\n".to_owned() + &String::from_iter((0..60).map(order).map(row))
    };
    sandbox.write("sorted.csv", table(|i| i));
    sandbox.write("mixed.csv", table(|i| i * 37 % 60));
    let search = "--target y --model ridge --param alpha=1,10 --folds 3 --test 0.2";
    let mixed = format!("tune mixed.csv {search} --time-ordered");
    sandbox.fails(&mixed, 1, &["line 4", "--time-ordered=day"]);
    sandbox.fails(&format!("{mixed} --ignore day,born"), 0, &["train on the future"]);
    let scores = |found: Value| [number(&found["cv_score"]), number(&found["test_score"])];
    let expected = scores(sandbox.json(&format!("tune sorted.csv {search} --time-ordered")));
    assert_close(&scores(sandbox.json(&format!("{mixed}=day"))), &expected, 1e-9);
}
