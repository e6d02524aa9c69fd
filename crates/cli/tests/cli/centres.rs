//! Compact kernel models, and the Laplace kernel.

use serde_json::Value;

use crate::{Sandbox, number};

const SPECIES: &str = "penguins.csv --target species";
const MASS: &str = "penguins.csv --target body_mass_g";

fn models() -> [String; 4] {
    [
        format!("{SPECIES} --model svc --c 3"),
        format!("{SPECIES} --model logistic --kernel laplace"),
        format!("{MASS} --model svr"),
        format!("{MASS} --model kernel-ridge --kernel laplace --alpha 0.3"),
    ]
}

#[test]
fn a_compact_model_is_saved_verified_and_held_against_the_exact_one() {
    let sandbox = Sandbox::new();
    for model in models() {
        let exact = sandbox.json(&format!("fit {model}"));
        let fit =
            sandbox.json(&format!("fit {model} --centres 20 --full-gap -o m.json --report r.html"));
        assert_eq!((&fit["status"], &fit["centres"]), (&"optimal".into(), &20.into()), "{model}");
        let [full, dual, optimum] = [&fit["full_dual"], &fit["dual"], &exact["primal"]].map(number);
        assert!(full < optimum && optimum < dual, "{model}: {full} {optimum} {dual}");
        let again = sandbox.json("verify m.json penguins.csv --full-gap");
        assert_eq!(
            (&again["verified"], &again["full_dual"]),
            (&Value::Bool(true), &fit["full_dual"])
        );
        assert!(number(&sandbox.json("evaluate m.json penguins.csv")["score"]) > 0.8, "{model}");
        assert!(
            sandbox.ok("inspect m.json").stdout.contains("the gap is for the problem restricted")
        );

        let all = sandbox.json(&format!("fit {model} --centres 400"));
        assert!((number(&all["primal"]) / optimum - 1.0).abs() < 3e-6, "{model}");
    }
}

#[test]
fn a_compact_fit_resumes_and_starts_another_size() {
    let sandbox = Sandbox::new();
    for model in models() {
        let primal =
            |options: &str| number(&sandbox.json(&format!("fit {model} {options}"))["primal"]);
        assert_eq!(
            sandbox.run(&format!("fit {model} --centres 30 --iteration-limit 0 -o m.json")).code,
            3
        );
        sandbox.ok("verify m.json penguins.csv");
        assert!((primal("--resume m.json -o n.json") / primal("--centres 30") - 1.0).abs() < 2e-6);
        assert!(
            (primal("--resume n.json --centres 60") / primal("--centres 60") - 1.0).abs() < 2e-6
        );
    }
}

#[test]
fn a_search_on_all_rows_as_centres_scores_as_the_exact_one_does() {
    let sandbox = Sandbox::new();
    let rows = (0..90).map(|i| {
        let (a, b) = ((f64::from(i) * 0.7).sin(), (f64::from(i) * 1.9).cos());
        format!("{} 1:{a} 2:{b}\n", a * b + 0.3 * (f64::from(i) * 5.3).sin())
    });
    sandbox.write("a.svm", rows.collect::<String>());
    for search in [
        "kernel-ridge --param alpha=0.01,1",
        "kernel-ridge --param alpha=0.01,1 --folds loo",
        "svr --epsilon 0.1 --param c=0.1,10",
    ] {
        let score = |more: &str| {
            let command =
                format!("tune a.svm --model {search} --kernel laplace --gamma 1 --gap 1e-9 {more}");
            number(&sandbox.json(&command)["cv_score"])
        };
        assert!((score("--centres 90") - score("")).abs() < 1e-4, "{search}");
    }
}

#[test]
fn logistic_regression_takes_a_kernel_only_where_it_is_asked_to() {
    let sandbox = Sandbox::new();
    let centres = |command: String| sandbox.json(&command)["settings"]["centres"].clone();
    assert_eq!(centres(format!("fit {SPECIES} --model logistic --kernel rbf")), 1000);
    assert_eq!(centres(format!("fit {SPECIES} --model logistic --kernel linear")), Value::Null);
    assert_eq!(centres(format!("tune {SPECIES} --model logistic --centres 9 --param c=1,10")), 9);
    let both = sandbox.ok(&format!(
        "tune {SPECIES} --model logistic --model svc --kernel poly --degree 9 --gamma 9 --param c=1"
    ));
    assert!(both.stdout.contains("logistic (c=1 penalty=l2"), "{}", both.stdout);
}

#[test]
fn options_that_do_not_go_with_centres_are_refused() {
    let sandbox = Sandbox::new();
    for (options, words) in [
        ("--model svc --centres 0", "centres must be at least 1"),
        ("--model svc --centres 9 --kernel sigmoid", "the kernel sigmoid"),
        ("--model svc --centres 9 --kernel poly --coef0=-1", "coef0 of at least 0"),
        ("--model nu-svc --centres 9", "the model nu-svc"),
        ("--model logistic --kernel rbf --penalty l1", "logistic with a kernel"),
        ("--model logistic --gamma 1", "logistic without --kernel"),
        ("--model svc --full-gap", "--centres"),
        ("--model svc --centres 300 --memory 1MiB", "so many centres"),
    ] {
        let run = sandbox.run(&format!("fit {SPECIES} {options}"));
        assert!(run.code != 0 && run.stderr.contains(words), "{options}: {run:?}");
    }
}
