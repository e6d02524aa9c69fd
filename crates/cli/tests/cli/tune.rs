use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::json;

use crate::{Sandbox, noisy_table, number};

const SEARCH: &str = "tune noisy.csv --target class --ignore value --model svc --json \
                      --param c=0.1..10:log --param gamma=0.1..3:log";

fn noisy() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("noisy.csv", noisy_table(100));
    sandbox
}

/// Starts a search with a journal, and waits until that holds three trials.
fn under_way(sandbox: &Sandbox, arguments: &str) -> Child {
    let mut command = sandbox.command(&format!("{arguments} --journal journal"));
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.path("journal").exists() || sandbox.read("journal").lines().count() <= 4 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(Duration::from_millis(1));
    }
    child
}

#[test]
fn a_file_and_a_target_give_an_accurate_model_that_verifies() {
    let sandbox = Sandbox::new();
    let tuned = sandbox.json("tune penguins.csv --target species -o model.json");
    assert!(number(&tuned["cv_score"]) >= 0.97, "{tuned}");
    assert_eq!((&tuned["status"], &tuned["rows"]), (&json!("optimal"), &json!(344)));
    let leader = &tuned["leaderboard"][0];
    assert_eq!(tuned["best"], json!({ "model": "auto" }));
    assert!(
        number(&tuned["cv_score"]) >= number(&leader["score"]) - number(&leader["standard_error"])
    );
    sandbox.ok("verify model.json penguins.csv");
}

#[test]
fn the_winner_is_the_model_that_fit_gives() {
    let sandbox = noisy();
    let common = "noisy.csv --target value --model ridge";
    let tuned = sandbox
        .json(&format!("tune {common} --param alpha=0.01..100:log:9 --folds loo --test 0.2 -o a"));
    sandbox.ok(&format!("fit {common} --alpha {} -o b", tuned["best"]["alpha"]));
    assert_eq!(sandbox.read("a"), sandbox.read("b"));
    assert!(tuned["trials"] == 9 && number(&tuned["test_score"]) > 0.8, "{tuned}");
}

#[test]
fn the_summary_ranks_the_trials_and_warns_of_an_edge() {
    let run =
        noisy().ok("tune noisy.csv --target value --model ridge --param alpha=100,1000,10000");
    let first = run.stdout.lines().nth(1).unwrap();
    assert!(first.starts_with("1 *") && first.ends_with("alpha=100"), "{run:?}");
    assert!(run.stderr.contains("lower edge"), "{run:?}");
}

#[test]
fn the_column_of_groups_is_no_feature() {
    let tune = "tune penguins.csv --target sex --model lda --folds loo --groups island";
    let fit = "fit penguins.csv --target sex --model lda --ignore island";
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.json(tune)["features"], sandbox.json(fit)["features"]);
}

#[test]
fn a_failure_inside_a_fold_names_the_files_own_lines_and_classes() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n1,a\n2,a\n3,a\n4,a\n9,b\n8,b\n7,b\n4,b\n");
    let tune = "tune t.csv --target y --model hard-margin --folds loo";
    sandbox.fails(tune, 1, &["1 of 1 trials failed", " 5, 9 "]);
    let tune = "tune penguins.csv --target species --model qda --param shrinkage=0";
    sandbox.fails(tune, 1, &["Chinstrap", "island"]);
    let run = sandbox.ok("tune penguins.csv --target species --model naive-bayes");
    assert!(run.stderr.contains(r#"class "Chinstrap", column "island=Biscoe""#), "{run:?}");
}

#[test]
fn a_rare_class_is_named_and_a_singleton_refused() {
    let sandbox = Sandbox::new();
    let tune = "tune data.csv --target y --model svc --scale none --param c=0.01,1,100 -o model";
    sandbox.copy("cases/cv-singleton-class/data.csv");
    sandbox.fails(tune, 1, &["class \"1\""]);
    assert!(!sandbox.path("model").exists());

    sandbox.copy("cases/cv-rare-class/data.csv");
    let run = sandbox.ok(&format!("{tune} --metric balanced-accuracy --json"));
    assert!(run.stderr.contains("class \"2\"") && run.stderr.contains("2 rows"), "{run:?}");
    // The smallest C predicts one class of the three, in every fold.
    assert!((number(&run.json()["leaderboard"][2]["score"]) - 1.0 / 3.0).abs() < 1e-12, "{run:?}");
}

#[test]
fn a_killed_search_resumes_to_the_result_of_one_that_ran_through() {
    for method in ["random", "bayes"] {
        let (sandbox, search) = (noisy(), format!("{SEARCH} --search {method}"));
        let mut child = under_way(&sandbox, &format!("{search} --trials 1000000"));
        child.kill().unwrap();
        child.wait().unwrap();
        let kept = sandbox.read("journal");
        let search = format!("{search} --trials {}", kept.lines().count() + 8);
        sandbox.ok(&format!("{search} --journal journal -o resumed"));
        sandbox.ok(&format!("{search} --journal whole -o through"));
        assert!(sandbox.read("journal").starts_with(&kept));
        assert_eq!(sandbox.read("journal"), sandbox.read("whole"));
        assert_eq!(sandbox.read("resumed"), sandbox.read("through"));
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_best_so_far() {
    let sandbox = noisy();
    let child = under_way(&sandbox, &format!("{SEARCH} --search random --trials 1000000 -o model"));
    let signal = format!("kill -INT {}", child.id());
    assert!(std::process::Command::new("sh").args(["-c", &signal]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    let tuned: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &tuned["status"]), (Some(3), &json!("cancelled")));
    assert_eq!(sandbox.json("verify model noisy.csv")["status"], "optimal");
}

#[test]
fn a_journal_serves_one_search_and_overwrites_nothing() {
    let (sandbox, search) = (noisy(), format!("{SEARCH} --trials 2 --journal journal"));
    sandbox.ok(&search);
    for change in ["--folds 3", "--metric f1", "--scale none", "--gap 1e-3", "--test 0.1"] {
        sandbox.fails(&format!("{search} {change}"), 1, &["other data or with other settings"]);
    }
    sandbox.fails(&format!("{search} -o journal"), 1, &["two outputs"]);
    sandbox.fails(&format!("{SEARCH} --journal noisy.csv"), 1, &["is an input"]);
    sandbox.write("noisy.csv", noisy_table(101));
    sandbox.fails(&search, 1, &["other data"]);
}

#[test]
fn a_journal_of_version_1_is_taken_over() {
    let sandbox = Sandbox::new();
    sandbox.copy("journals/penguins-version-1.jsonl");
    let saved = sandbox.read("penguins-version-1.jsonl");
    let tuned = sandbox.json(
        "tune penguins.csv --target sex --model svc --param c=1,10 --param gamma=0.01,0.1 \
         --groups year --folds 3 --scale minmax --journal penguins-version-1.jsonl",
    );
    let now = sandbox.read("penguins-version-1.jsonl");
    assert!(now.starts_with(&saved) && tuned["trials"] == 4);
    assert_eq!((saved.lines().count(), now.lines().count()), (3, 5));
}

/// Its fingerprint has the last bits of the means that fill the blanks.
#[test]
fn a_journal_of_a_table_with_blanks_is_taken_over() {
    let sandbox = Sandbox::new();
    sandbox.copy("journals/penguins-blanks.jsonl");
    let saved = sandbox.read("penguins-blanks.jsonl");
    sandbox.ok("tune penguins.csv --target species --model logistic --param c=1,10 \
                --journal penguins-blanks.jsonl");
    assert_eq!(sandbox.read("penguins-blanks.jsonl"), saved);
}

#[test]
fn a_wrong_call_exits_with_2() {
    let (sandbox, tune) = (Sandbox::new(), "tune penguins.csv --target species");
    sandbox.fails(&format!("{tune} --param gama=1,2"), 2, &["gamma"]);
    sandbox.fails(&format!("{tune} --param c=10..1"), 2, &["must rise"]);
    sandbox.fails(&format!("{tune} --folds 1"), 2, &["at least 2"]);
    sandbox.fails(&format!("{tune} --model lda --param c=1,2"), 2, &["does not use --c"]);
}
