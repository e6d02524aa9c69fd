use serde_json::{Value, json};

use crate::{Sandbox, assert_close, number, numbers};

/// With `t.csv`: the features u, v and kind, and the targets a and b, whose units differ.
fn two_targets(rows: usize) -> Sandbox {
    let row = |i: usize| {
        let [u, v, noise, other] = [1.0, 2.3, 17.7, 31.1].map(|rate| (rate * i as f64).sin());
        let (a, b) = (2.0 * u - v * v + 0.3 * noise, 500.0 * (v + u * v + 0.2 * other));
        format!("{u},{a},{v},{},{b}\n", ["p", "q", "r"][i % 3])
    };
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "u,a,v,kind,b\n".to_owned() + &(0..rows).map(row).collect::<String>());
    sandbox
}

const ALONE: [(&str, &str); 2] = [("a", "--target a --ignore b"), ("b", "--target b --ignore a")];

#[test]
fn least_squares_recovers_each_plane_from_the_complete_rows() {
    // a = 1 + 2u − v and b = 3v − 4.
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        "u,v,a,b\n0,0,1,-4\n1,0,3,-4\n0,1,0,-1\n2,3,2,5\n7,7,,0\n8,1,9,NA\n1,5,,\n",
    );
    let fit = sandbox.json("fit t.csv --target a,b --model ols -o m.json");
    assert_eq!((&fit["rows"], &fit["feature_names"]), (&json!(4), &json!(["u", "v"])));
    assert!(fit["notes"].to_string().contains("left out 3 row(s)"), "{fit}");
    for (k, expected) in [[2.0, -1.0, 1.0], [0.0, 3.0, -4.0]].iter().enumerate() {
        let own = &fit["targets"][k];
        let found = [numbers(&own["coefficients"]), vec![number(&own["intercept"])]].concat();
        assert_close(&found, expected, 1e-9);
    }
    assert_eq!(sandbox.json("inspect m.json")["targets"], fit["targets"]);

    sandbox.write("new.csv", "v,id,u\n2,07,5\n");
    let run = sandbox.ok("predict m.json new.csv --keep id");
    assert!(run.stdout.starts_with("id,prediction_a,prediction_b\n07,"), "{run:?}");
    assert_close(
        &[run.numbers("prediction_a")[0], run.numbers("prediction_b")[0]],
        &[9.0, 2.0],
        1e-9,
    );

    // The predictions are (1, −4) and (3, −4).
    sandbox.write("held.csv", "u,v,a,b,p,q\n0,0,1,-3,1,-3\n1,0,5,-5,5,-5\n");
    for truth in ["", "--target p,q", "--target b,a"] {
        let scores = sandbox.json(&format!("evaluate m.json held.csv {truth}"));
        let [a, b] = [0, 1].map(|k| &scores["targets"][k]);
        let found = [&scores["score"], &a["r2"], &b["r2"], &a["mse"], &b["mae"]].map(number);
        assert_close(&found, &[0.25, 0.5, 0.0, 2.0, 1.0], 1e-9);
    }
    sandbox.fails("evaluate m.json held.csv --target p", 1, &["predicts 2 target(s)"]);
}

#[test]
fn each_target_gets_the_fit_that_it_would_get_alone() {
    let sandbox = two_targets(24);
    for model in [
        "",
        "--model ols",
        "--model ridge",
        "--model lasso --alpha 0.05",
        "--model elastic-net",
        "--model basis-pursuit --features poly:5",
        "--model kernel-ridge --pca 3",
        "--model svr --kernel linear",
        "--model nu-svr",
        "--model mlp --hidden 2 --gap 1e-2",
    ] {
        let both = sandbox.json(&format!("fit t.csv --target a,b {model} -o both.json"));
        let predicted = sandbox.ok("predict both.json t.csv");
        let [a, b] = [0, 1].map(|k| {
            let (name, columns) = ALONE[k];
            let alone = sandbox.json(&format!("fit t.csv {columns} {model} -o one.json"));
            let expected = sandbox.ok("predict one.json t.csv");
            assert_eq!(
                predicted.column(&format!("prediction_{name}")),
                expected.column("prediction")
            );
            for key in ["settings", "coefficients", "support_vectors"] {
                assert_eq!(both["targets"][k][key], alone[key], "{model}");
            }
            assert_eq!(both["statistics"][name], alone["statistics"], "{model}");
            alone
        });
        let pair = |key: &str| a[key].as_f64().zip(b[key].as_f64());
        for key in ["primal", "dual"] {
            assert_eq!(both[key].as_f64(), pair(key).map(|(a, b)| a + b), "{model}");
        }
        let worst = pair("relative_gap").map(|(a, b)| a.abs().max(b.abs()));
        assert_eq!(both["relative_gap"].as_f64().map(f64::abs), worst, "{model}");
        sandbox.ok("verify both.json t.csv");
    }
}

#[test]
fn other_data_and_edited_files_do_not_pass() {
    let sandbox = two_targets(24);
    sandbox.ok("fit t.csv --target a,b -o m.json");
    sandbox.write("swapped.csv", sandbox.read("t.csv").replace("u,a,v,kind,b", "u,b,v,kind,a"));
    sandbox.fails("verify m.json swapped.csv", 1, &["fingerprint"]);
    let edit = |change: &dyn Fn(&mut Value)| {
        let mut file: Value = serde_json::from_str(&sandbox.read("m.json")).unwrap();
        change(&mut file);
        sandbox.write("edited.json", file.to_string());
    };
    edit(&|file| file["targets"][1]["settings"]["c"] = json!(1.0));
    sandbox.fails("verify edited.json t.csv", 1, &["fingerprint"]);
    edit(&|file| drop(file["targets"].as_array_mut().unwrap().pop()));
    sandbox.fails("predict edited.json t.csv", 1, &["targets do not match"]);
}

#[test]
fn a_stopped_fit_is_true_and_carries_on() {
    let sandbox = two_targets(200);
    for model in ["--model svr", "--model lasso --alpha 0.001 --features poly:3"] {
        let whole = sandbox.json(&format!("fit t.csv --target a,b {model}"));
        for limit in ["--iteration-limit 0", "--time-limit 1ns"] {
            sandbox.fails(
                &format!("fit t.csv --target a,b {model} {limit} -o early.json"),
                3,
                &["--resume"],
            );
            sandbox.ok("verify early.json t.csv");
            let resumed = sandbox.json("fit t.csv --resume early.json");
            assert_eq!(resumed["targets"][1]["settings"], whole["targets"][1]["settings"]);
            assert_close(&[number(&resumed["primal"])], &[number(&whole["primal"])], 2e-6);
        }
    }
}

#[test]
fn a_comma_in_a_columns_name_parts_nothing() {
    let sandbox = two_targets(24);
    let table = sandbox.read("t.csv");
    sandbox.write("comma.csv", table.replace("u,a,v,kind,b", "u,a,b,kind,\"a,b\""));
    sandbox.write("alike.csv", table.replace("u,a,v,kind,b", "u,a,b,kind,a_b"));
    let header = |file: &str, targets: &str| {
        sandbox.ok(&format!("fit {file} --target {targets} --model ridge -o m.json"));
        sandbox.ok(&format!("verify m.json {file}"));
        sandbox.ok(&format!("predict m.json {file}")).stdout.lines().next().unwrap().to_owned()
    };
    assert_eq!(header("comma.csv", "a,b"), "prediction");
    assert_eq!(header("comma.csv", "a,b,u"), "\"prediction_a,b\",prediction_u");
    assert_eq!(header("comma.csv", "2,3"), "prediction_a,prediction_b");
    assert_eq!(header("alike.csv", "a,b"), "prediction_a,prediction_b");
}

#[test]
fn a_file_without_a_header_keeps_the_targets_columns() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "1.5,0,-1,0\n3.5,1,-1,0\n1.5,0,2,1\n5.5,2,8,3\n");
    sandbox.ok("fit t.csv --target 1,3 --model ols -o m.json");
    let run = sandbox.pipe(",5,,2\n", "predict m.json -");
    let found = ["prediction_column1", "prediction_column3"].map(|name| run.numbers(name)[0]);
    assert_close(&found, &[11.5, 5.0], 1e-9);
    for short in ["5,2\n", "11.5,5,2\n"] {
        sandbox.write("short.csv", short);
        sandbox.fails(
            "predict m.json short.csv",
            1,
            &["short.csv", "all 4 columns", "may be empty"],
        );
    }
}

#[test]
fn what_takes_one_target_says_so() {
    let sandbox = two_targets(24);
    for (command, code, word) in [
        ("fit t.csv --target a,kind", 1, "\"kind\" holds classes"),
        ("fit t.csv --target a,kind --model ridge", 1, "\"kind\" holds classes"),
        ("fit t.csv --target a,b --categorical b", 1, "\"b\" holds classes"),
        ("fit t.csv --target a,b --model svc", 2, "svc takes one target"),
        ("fit t.csv --target a,2", 2, "\"a\" twice"),
        ("fit t.csv --target a,b --weights b", 2, "\"b\""),
        ("fit t.csv --target a,c", 1, "\"c\""),
        ("fit t.csv --target a,b --model basis-pursuit", 1, "for \"a\""),
        ("path t.csv --target a,b", 2, "path takes one target"),
        ("tune t.csv --target a,b --search gradient", 2, "gradient takes one target"),
    ] {
        sandbox.fails(command, code, &[word]);
    }
}

#[test]
fn a_trial_scores_the_mean_of_the_targets_metrics() {
    let sandbox = two_targets(30);
    for search in [
        "--model ridge --param alpha=2",
        "--model ridge --param alpha=2 --folds loo",
        "--model lasso --param alpha=0.1 --metric rmse --test 0.2",
        "--model svr --param gamma=0.3",
    ] {
        let score = |columns: &str| {
            number(&sandbox.json(&format!("tune t.csv {columns} {search}"))["cv_score"])
        };
        let [a, b] = ALONE.map(|(_, columns)| score(columns));
        assert_close(&[score("--target a,b")], &[a.midpoint(b)], 1e-9);
    }
    let tuned = sandbox.json("tune t.csv --target a,b");
    assert_eq!((&tuned["failed_trials"], &tuned["targets"][1]["target"]), (&json!(0), &json!("b")));
}

#[test]
fn the_summary_and_the_report_show_each_target() {
    let sandbox = two_targets(24);
    let summary = sandbox.ok("fit t.csv --target a,b --model ols --report r.html").stdout;
    assert!(summary.contains("Target \"a\"") && summary.contains("Target \"b\""), "{summary}");
    let page = sandbox.read("r.html");
    for words in ["Residuals of a", "Residuals of b", "mean R²", "b: "] {
        assert!(page.contains(words), "{words}");
    }
}
