//! The `dualfit` command, run as a user runs it.

mod cases;
mod centres;
mod errors;
mod evaluate;
mod export;
mod features;
mod fit;
mod formats;
mod judging;
mod keep;
mod libsvm;
mod losses;
mod manual;
mod options;
mod outputs;
mod path;
mod predict;
#[cfg(unix)]
mod privacy;
mod qp;
mod report;
mod roles;
mod saved;
mod stopping;
mod structure;
mod targets;
mod tune;
mod verify;
mod wide;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// A path under `fixtures/`.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

/// A folder to run in, which starts with `penguins.csv`.
struct Sandbox(tempfile::TempDir);

/// How a command ended.
#[derive(Debug)]
struct Run {
    code: i32,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.copy("penguins.csv");
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Copies a fixture here, under its last name.
    fn copy(&self, name: &str) {
        self.write(name.rsplit('/').next().unwrap(), fs::read(fixture(name)).unwrap());
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The command with these arguments, which are split at spaces.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dualfit"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    /// Runs a shell script that has to succeed, in which `dualfit` is the command.
    #[cfg(unix)]
    #[track_caller]
    fn shell(&self, script: &str) {
        let script = format!("dualfit() {{ \"$0\" \"$@\"; }}\n{script}");
        let mut shell = Command::new("sh");
        shell.args(["-ec", &script, env!("CARGO_BIN_EXE_dualfit")]).current_dir(self.0.path());
        let output = shell.output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn run(&self, arguments: &str) -> Run {
        self.pipe("", arguments)
    }

    fn pipe(&self, input: &str, arguments: &str) -> Run {
        let mut command = assert_cmd::Command::from_std(self.command(arguments));
        let output = command.write_stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let code = output.status.code().unwrap();
        Run { code, stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Runs a command that has to succeed.
    #[track_caller]
    fn ok(&self, arguments: &str) -> Run {
        let run = self.run(arguments);
        assert_eq!(run.code, 0, "{arguments}: {run:?}");
        run
    }

    /// The JSON of a command that has to succeed.
    #[track_caller]
    fn json(&self, arguments: &str) -> Value {
        self.ok(&format!("{arguments} --json")).json()
    }

    /// Runs a command that has to end with `code`, and with `words` on standard error.
    #[track_caller]
    fn fails(&self, arguments: &str, code: i32, words: &[&str]) -> Run {
        let run = self.run(arguments);
        let said = words.iter().all(|word| run.stderr.contains(word));
        assert!(run.code == code && said, "{arguments}: not {code} with {words:?}: {run:?}");
        run
    }
}

impl Run {
    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// A column of the CSV on standard output.
    #[track_caller]
    fn column(&self, name: &str) -> Vec<&str> {
        let mut lines = self.stdout.lines().map(|line| line.split(','));
        let j = lines.next().unwrap().position(|head| head == name).expect(name);
        lines.map(|mut fields| fields.nth(j).unwrap()).collect()
    }

    #[track_caller]
    fn numbers(&self, name: &str) -> Vec<f64> {
        self.column(name).iter().map(|field| field.parse().unwrap()).collect()
    }
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(number).collect()
}

/// Asserts agreement to a share of the largest expected value.
#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], share: f64) {
    let slack = share * expected.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
    let close = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= slack);
    assert!(close && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// A table with the columns a, b, class and value, whose classes overlap.
fn noisy_table(rows: usize) -> String {
    let row = |i: usize| {
        let wave = |rate: f64| (rate * i as f64).sin();
        let (a, b, noise) = (wave(1.0), wave(2.3), wave(17.7));
        let class = if a * b + 0.5 * a + 0.4 * noise > 0.2 { "yes" } else { "no" };
        format!("{a},{b},{class},{}\n", 2.0 * a - b * b + 0.3 * noise)
    };
    "a,b,class,value\n".to_owned() + &(0..rows).map(row).collect::<String>()
}
