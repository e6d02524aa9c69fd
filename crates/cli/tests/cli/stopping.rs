//! A fit that stops early keeps its best model, with its true gap, and can be carried on.

use std::process::Stdio;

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

/// Runs a long command, and signals it once it is at work, as its first warning shows. Returns its
/// exit code and its further messages.
#[cfg(unix)]
fn interrupt(sandbox: &Sandbox, arguments: &str, signal: &str) -> (Option<i32>, String) {
    use std::io::{BufRead, BufReader, read_to_string};
    use std::process::Command;
    let mut command = sandbox.command(arguments);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap());
    messages.read_line(&mut String::new()).unwrap();
    assert!(
        Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap().success()
    );
    let said = read_to_string(messages).unwrap();
    (child.wait().unwrap().code(), said)
}

#[cfg(unix)]
#[test]
fn a_signal_keeps_the_best_model_so_far_and_replaces_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(30_000));
    let call = "fit t.csv --ignore value --c 1e6 --gamma 30 -o m.json";
    assert_eq!(interrupt(&sandbox, call, "-INT").0, Some(3));
    assert_eq!(sandbox.json("verify m.json t.csv")["status"], "cancelled");

    sandbox.write("m.json", "finished");
    for (signal, beside) in [("-INT", "m.early.json"), ("-TERM", "m.early-2.json")] {
        let (code, said) = interrupt(&sandbox, call, signal);
        assert!(code == Some(3) && said.contains(&format!("--resume {beside}")), "{said}");
        assert_eq!(sandbox.json(&format!("inspect {beside}"))["status"], "cancelled");
    }
    assert_eq!(sandbox.read("m.json"), "finished");
}

#[cfg(unix)]
#[test]
fn no_command_replaces_a_file_after_a_signal() {
    let sandbox = Sandbox::new();
    let table = noisy_table(20_000);
    let line = |row: &str| {
        let cells = Vec::from_iter(row.split(','));
        format!("{} 1:{} 2:{}\n", u8::from(cells[2] == "yes"), cells[0], cells[1])
    };
    sandbox.write("t.svm", String::from_iter(table.lines().skip(1).map(line)));
    sandbox.write("t.csv", table);
    for call in [
        "fit t.csv --ignore value --c 1e6 --gamma 30 -o old --report old.html",
        "path t.csv --ignore value --features poly:6 --min-ratio 1e-9 -o old --report old.html",
        "tune t.csv --ignore value --model svc --param c=1e6,1e7 -o old --report old.html",
        "libsvm train -w7 1 -c 1e6 -g 30 t.svm old",
    ] {
        ["old", "old.html"].iter().for_each(|name| sandbox.write(name, "finished"));
        let (code, said) = interrupt(&sandbox, call, "-TERM");
        let told = match code {
            Some(3) => said.contains("kept old, and saved"),
            _ => code == Some(1) && said.contains(" before "),
        };
        assert!(told, "{call}: {code:?} {said}");
        assert_eq!([sandbox.read("old"), sandbox.read("old.html")], ["finished"; 2], "{call}");
    }
}

#[test]
fn a_limit_that_was_asked_for_replaces_the_file() {
    let sandbox = Sandbox::new();
    sandbox.write("m.json", "finished");
    let run = sandbox.run("fit penguins.csv --target sex --iteration-limit 0 --json -o m.json");
    assert_eq!(run.json()["saved"], "m.json");
    assert_eq!(sandbox.json("inspect m.json")["status"], "iteration-limit");
}

#[test]
fn the_time_limit_holds_while_input_is_awaited() {
    let sandbox = Sandbox::new();
    sandbox.write("old", "finished");
    let waiting = ["fit -o old", "tune -o old", "path -o old", "qp"].map(|name| {
        let mut command = sandbox.command(&format!("{name} - --time-limit 0 --json"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap()
    });
    for mut child in waiting {
        let _open = child.stdin.take();
        let output = child.wait_with_output().unwrap();
        let said: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert!(output.status.code() == Some(1) && said["status"] == "time-limit", "{said}");
    }
    assert_eq!(sandbox.read("old"), "finished");
}

#[test]
fn principal_components_keep_to_the_memory_allowed() {
    let sandbox = Sandbox::new();
    let row = |i: u32| format!("{i} {}:1 {}:2\n", 1 + i % 300, 301 + i % 299);
    sandbox.write("t.svm", String::from_iter((0..700).map(row)));
    for command in ["fit", "tune", "path"] {
        let call = format!("{command} t.svm --model ridge --pca 2 --memory 1MiB");
        sandbox.fails(&call, 1, &["1 MiB allowed"]);
    }
}
