//! Poisson, gamma, Tweedie, Huber and quantile regression, and linear SVR.

use std::fs;

use serde_json::Value;

use crate::{Sandbox, assert_close, fixture, number, numbers};

/// Town a has 6 claims in 12 years, and town b has 9 in 3.
const CLAIMS: &str = "town,years,claims\na,2,1\na,4,0\na,6,5\nb,1,2\nb,0.5,4\nb,1.5,3\n";
const RATES: &str = "fit claims.csv --target claims --exposure years --penalty none";

fn with_claims() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("claims.csv", CLAIMS);
    sandbox
}

/// A positive target in the given unit, which two columns explain but for a few percent.
fn amounts(unit: f64) -> String {
    let row = |i: usize| {
        let wave = |rate: f64| (rate * i as f64).sin();
        let y = 5.0 + 2.0 * wave(1.0) - wave(2.3) + 0.2 * wave(17.7);
        format!("{},{},{}\n", 1e3 * wave(1.0), wave(2.3), unit * y)
    };
    "a,b,y\n".to_owned() + &String::from_iter((0..120).map(row))
}

fn flags(params: &Value) -> String {
    let flag = |name: &str, value: &Value| match value {
        Value::Bool(_) => format!(" --{name}"),
        Value::String(text) => format!(" --{name}={text}"),
        number => format!(" --{name}={number}"),
    };
    let each = |(name, values): (&String, &Value)| match values {
        Value::Array(all) => all.iter().map(|value| flag(name, value)).collect(),
        value => flag(name, value),
    };
    params.as_object().unwrap().iter().map(each).collect()
}

#[test]
fn every_loss_and_penalty_reaches_its_known_optimum() {
    for folder in fs::read_dir(fixture("glm")).unwrap().map(|entry| entry.unwrap().path()) {
        let case: Value =
            serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let (sandbox, model) = (Sandbox::new(), case["model"].as_str().unwrap());
        sandbox.write("data.csv", fs::read(folder.join("data.csv")).unwrap());
        let call = format!("fit data.csv --target y --scale none -o m.json --model {model}");
        let call = call + &flags(&case["params"]);
        if let Some(words) = case["expect"]["must_refuse"].as_array() {
            sandbox.fails(&call, 1, &Vec::from_iter(words.iter().filter_map(Value::as_str)));
            continue;
        }
        let (fit, best) = (sandbox.json(&call), number(&case["expect"]["objective"]));
        assert_close(&[number(&fit["primal"]), number(&fit["dual"])], &[best; 2], 2e-6);
        assert!(number(&fit["dual"]) <= best * (1.0 + 2e-7), "{call}");
        sandbox.ok("verify m.json data.csv");
    }
}

#[test]
fn a_prediction_is_the_rate_times_the_exposure() {
    let sandbox = with_claims();
    let fit = sandbox.json(&format!("{RATES} --gap 1e-12 -o m.json"));
    assert_eq!((&fit["model"], &fit["features"]), (&"poisson".into(), &1.into()));
    sandbox.write("new.csv", "years,town\n10,a\n2,b\n0,b\n");
    assert_close(
        &sandbox.ok("predict m.json new.csv").numbers("prediction"),
        &[5.0, 6.0, 0.0],
        1e-5,
    );

    sandbox.write("new.csv", "town\na\n");
    sandbox.fails("predict m.json new.csv", 1, &["\"years\"", "1 in every row"]);
    sandbox.write("new.csv", "years,town\n1,a\n-2,b\n");
    sandbox.fails("predict m.json new.csv", 1, &["line 3", "\"years\"", "negative"]);

    sandbox.ok("verify m.json claims.csv");
    let resumed = sandbox.json("fit claims.csv --resume m.json");
    assert_close(&[number(&resumed["primal"])], &[number(&fit["primal"])], 1e-6);
    sandbox.write("other.csv", CLAIMS.replace("a,2,1", "a,2.000001,1"));
    sandbox.fails("verify m.json other.csv", 1, &["fingerprint"]);
    sandbox.fails(&format!("{RATES} --model quantile"), 2, &["quantile does not use --exposure"]);
}

#[test]
fn a_model_is_scored_by_its_own_loss() {
    let sandbox = with_claims();
    sandbox.ok(&format!("{RATES} --gap 1e-12 -o m.json"));
    let y = [1.0, 0.0, 5.0, 2.0, 4.0, 3.0];
    let deviance = |mean: [f64; 6]| {
        let row = |(y, mean): (f64, f64)| y * (y.max(1.0) / mean).ln() - y + mean;
        y.into_iter().zip(mean).map(row).sum::<f64>() / 3.0
    };
    // Over all, there is one claim a year.
    let (own, constant) =
        (deviance([1., 2., 3., 3., 1.5, 4.5]), deviance([2., 4., 6., 1., 0.5, 1.5]));
    let scores = sandbox.json("evaluate m.json claims.csv");
    let found = ["deviance", "d2", "score"].map(|key| number(&scores[key]));
    assert_close(&found, &[own, 1.0 - own / constant, 1.0 - own / constant], 1e-6);

    // The towns' medians, 1 and 3, miss by 7 in all, and the best constant by 9.
    let call = "fit claims.csv --target claims --ignore years --penalty none -o m.json";
    sandbox.ok(&format!("{call} --quantile 0.5"));
    let scores = sandbox.json("evaluate m.json claims.csv");
    assert_close(&["pinball", "d2"].map(|key| number(&scores[key])), &[3.5 / 6.0, 2.0 / 9.0], 1e-5);

    // With a wide δ, the loss is half the squared error.
    sandbox.ok(&format!("{call} --delta 100"));
    let scores = sandbox.json("evaluate m.json claims.csv");
    let [huber, d2, mse, r2] = ["huber", "d2", "mse", "r2"].map(|key| number(&scores[key]));
    assert_close(&[huber, d2], &[mse / 2.0, r2], 1e-9);
}

#[test]
fn a_row_outside_the_domain_is_named_by_its_line() {
    let sandbox = with_claims();
    for command in ["fit", "tune", "path"] {
        let call = format!("{command} claims.csv --target claims --model gamma");
        sandbox.fails(&call, 1, &["claims.csv, line 3", "\"claims\"", "above 0"]);
    }
    sandbox.write("claims.csv", CLAIMS.replace("b,1,2", "b,0,2"));
    sandbox.fails(RATES, 1, &["line 5", "\"years\"", "exposure above 0"]);
    sandbox.write("t.svm", "# counts\n1 1:1\n\n2 1:2\n# more\n-3 1:3\n");
    sandbox.fails("fit t.svm --model poisson", 1, &["t.svm, line 6", "-3"]);
}

#[test]
fn the_defaults_predict_well_in_any_unit() {
    let sandbox = Sandbox::new();
    let models = ["poisson", "gamma", "tweedie", "huber", "huber --epsilon 1.35", "quantile"];
    let others = ["linear-svr", "linear-svr --loss squared-epsilon-insensitive --penalty l1"];
    for model in models.into_iter().chain(others).chain(["quantile --penalty l1"]) {
        let in_unit = |unit: f64| {
            sandbox.write("t.csv", amounts(unit));
            sandbox.ok(&format!("fit t.csv --target y --model {model} -o m.json"));
            number(&sandbox.json("evaluate m.json t.csv")["r2"])
        };
        let (small, large) = (in_unit(1e-4), in_unit(1e6));
        assert!(small > 0.95 && (small - large).abs() < 1e-3, "{model}: {small}, {large}");
    }
}

#[test]
fn a_search_scores_by_the_loss_and_its_folds_carry_the_exposure() {
    let sandbox = Sandbox::new();
    // Claims are exactly the town's rate times the years.
    let row =
        |i: usize| format!("{},{},{}\n", ["a", "b"][i % 2], 1 + i % 7, (1 + i % 7) * (1 + i % 2));
    sandbox.write("t.csv", "town,years,claims\n".to_owned() + &String::from_iter((0..60).map(row)));
    let tuned = sandbox.json("tune t.csv --target claims --exposure years --report r.html");
    assert_eq!((&tuned["model"], &tuned["metric"]), (&"poisson".into(), &"deviance".into()));
    assert!(number(&tuned["cv_score"]) < 1e-4, "{tuned}");
    assert!(sandbox.read("r.html").contains("claims / years"));

    sandbox.write("t.csv", amounts(1.0));
    for (options, metric) in [
        ("--quantile 0.8 --penalty l1", "pinball"),
        ("--model huber", "huber"),
        ("--model linear-svr", "mae"),
        ("--model gamma,ridge", "r2"),
        ("--model ridge --metric pinball --quantile 0.8", "pinball"),
        ("--model tweedie --param power=1.2,1.8", "deviance"),
    ] {
        let tuned = sandbox.json(&format!("tune t.csv --target y {options}"));
        assert_eq!((&tuned["metric"], &tuned["failed_trials"]), (&metric.into(), &0.into()));
    }
}

#[test]
fn a_path_starts_where_every_coefficient_is_zero() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", amounts(1.0));
    for model in ["poisson", "huber", "quantile", "linear-svr"] {
        let call = format!("path t.csv --target y --model {model} --penalty l1 --points 4");
        let points = sandbox.json(&call)["points"].take();
        assert_eq!(
            (&points[0]["nonzeros"], &points[3]["nonzeros"]),
            (&0.into(), &2.into()),
            "{model}"
        );
    }
}

#[test]
fn several_targets_share_the_exposure() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "town,years,few,many\na,2,1,30\na,6,3,50\nb,1,2,7\nb,3,6,1\n");
    let call = "fit t.csv --target few,many --exposure years --penalty none --gap 1e-12";
    let fit = sandbox.json(&format!("{call} --reference town=a -o m.json"));
    assert_close(&numbers(&fit["targets"][1]["coefficients"]), &[0.2_f64.ln()], 1e-5);
    let predicted = sandbox.ok("predict m.json t.csv").numbers("prediction_many");
    assert_close(&predicted, &[20.0, 60.0, 2.0, 6.0], 1e-5);
    assert!(number(&sandbox.json("evaluate m.json t.csv")["targets"][0]["d2"]) > 0.999);
}
