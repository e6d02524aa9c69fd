//! A fit that stops early keeps its best model, with its true gap, and can be carried on.

use crate::{Sandbox, assert_close, noisy_table, number};

#[test]
fn an_early_model_is_saved_verified_and_resumed() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(1200));
    for options in [
        "--target class --ignore value --model svc --c 100",
        "--target class --ignore value --model linear-svc --features poly:3",
        "--target class --ignore value --model logistic --c 100 --features poly:4",
        "--target value --model svr --c 10",
        "--target value --model lasso --alpha 1e-5 --features poly:5",
    ] {
        let early = sandbox
            .fails(
                &format!("fit t.csv {options} --time-limit 0 --json -o early.json"),
                3,
                &["--resume early.json"],
            )
            .json();
        assert!(
            early["status"] == "time-limit" && number(&early["relative_gap"]) > 1e-6,
            "{early}"
        );
        assert_eq!(sandbox.json("verify early.json t.csv")["status"], "time-limit");

        let (resumed, direct) = (
            sandbox.json("fit t.csv --resume early.json"),
            sandbox.json(&format!("fit t.csv {options}")),
        );
        assert_eq!(resumed["settings"], direct["settings"]);
        assert_close(&[number(&resumed["primal"])], &[number(&direct["primal"])], 2e-6);
        assert!(number(&early["dual"]) <= number(&direct["primal"]));
    }
}

#[test]
fn resuming_starts_from_the_saved_model() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(1200));
    let cold = sandbox.json("fit t.csv --target class --ignore value --c 100 -o m.json");
    let warm = sandbox.json("fit t.csv --resume m.json");
    assert!(number(&warm["iterations"]) < number(&cold["iterations"]) / 2.0, "{warm} {cold}");

    let changed = sandbox.json("fit t.csv --resume m.json --kernel linear");
    assert_eq!(
        changed["settings"],
        serde_json::json!({"model": "svc", "c": 100.0, "kernel": "linear", "scale": "standard"})
    );
    sandbox.fails("fit t.csv --resume m.json --model logistic", 2, &["logistic", "svc"]);
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_best_model_so_far() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};

    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(30_000));
    // The warning about the guessed target shows that the fit, which is a long one, has begun.
    let mut command = sandbox.command("fit t.csv --ignore value --c 1e6 --gamma 30 -o m.json");
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(messages.next().unwrap().unwrap().contains("is taken"));
    assert!(
        Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap().success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(sandbox.json("verify m.json t.csv")["status"], "cancelled");
}
