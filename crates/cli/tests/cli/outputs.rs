//! Files are written whole or not at all, and never over an input.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::{Sandbox, noisy_table};

#[test]
fn no_output_overwrites_an_input() {
    let sandbox = Sandbox::new();
    sandbox.ok("fit penguins.csv --target sex -o m.json");
    let before = (sandbox.read("penguins.csv"), sandbox.read("m.json"));
    fs::hard_link(sandbox.path("penguins.csv"), sandbox.path("alias.csv")).unwrap();
    for call in [
        "fit penguins.csv --target sex -o ./penguins.csv",
        "fit penguins.csv --target sex -o alias.csv",
        "fit penguins.csv --resume m.json -o m.json",
        "predict m.json penguins.csv -o penguins.csv",
        "predict m.json penguins.csv -o m.json",
        "path penguins.csv --target sex -o penguins.csv",
    ] {
        sandbox.fails(call, 1, &["is an input"]);
    }
    let redirected = fs::File::open(sandbox.path("penguins.csv")).unwrap();
    let piped = sandbox.command("predict m.json - -o penguins.csv").stdin(redirected).output();
    assert_eq!(piped.unwrap().status.code(), Some(1));
    assert!(before == (sandbox.read("penguins.csv"), sandbox.read("m.json")));
}

#[test]
fn a_missing_folder_is_noticed_before_the_data_is_read() {
    Sandbox::new().fails("fit absent.csv -o nowhere/m.json", 1, &["nowhere/m.json", "folder"]);
}

#[test]
fn an_error_late_in_the_input_leaves_the_old_output_and_no_litter() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(50));
    sandbox.write("long.csv", noisy_table(40_000) + "oops,1,no,1\n");
    sandbox.write("out.csv", "earlier");
    sandbox.ok("fit t.csv --target value --model ols -o m.json");
    sandbox.fails("predict m.json long.csv -o out.csv", 1, &["line 40002", "\"oops\""]);
    assert_eq!(sandbox.read("out.csv"), "earlier");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 5);
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_link_and_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let sandbox = Sandbox::new();
    sandbox.write("private.json", "earlier");
    fs::set_permissions(sandbox.path("private.json"), fs::Permissions::from_mode(0o600)).unwrap();
    symlink("private.json", sandbox.path("link.json")).unwrap();
    sandbox.ok("fit penguins.csv --target sex -o link.json");
    assert!(
        sandbox.path("link.json").is_symlink() && sandbox.read("private.json").starts_with('{')
    );
    let mode = fs::metadata(sandbox.path("private.json")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(40_000));
    sandbox.ok("fit t.csv --target value --model ridge -o m.json");
    let mut command = sandbox.command("predict m.json t.csv");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "prediction");
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_dash_is_never_the_name_of_an_output_file() {
    let sandbox = Sandbox::new();
    sandbox.fails("fit penguins.csv --target sex -o -", 2, &["file name"]);
    sandbox.ok("fit penguins.csv --target sex -o m.json");
    assert_eq!(sandbox.ok("predict m.json penguins.csv -o -").column("prediction").len(), 344);
    assert!(!sandbox.path("-").exists());
}

#[cfg(unix)]
#[test]
fn a_prediction_that_is_killed_leaves_no_litter() {
    use std::io::Write;
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(50));
    sandbox.ok("fit t.csv --target value --model ols -o m.json");
    let mut command = sandbox.command("predict m.json - -o out.csv");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so once it is written the command is at work.
    child.stdin.as_mut().unwrap().write_all(noisy_table(40_000).as_bytes()).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 3);
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_that_names_the_output() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(1000));
    sandbox.write("t.svm", "1 1:2\n-1 1:3\n");
    sandbox.ok("fit t.csv --target value --model ols -o m.json");
    for call in [
        "fit penguins.csv --target sex -o",
        "fit penguins.csv --target sex --report",
        "path penguins.csv --target sex -o",
        "predict m.json t.csv -o",
    ] {
        sandbox.fails(
            &format!("{call} /dev/full"),
            1,
            &["error: cannot write /dev/full: No space"],
        );
    }
    for call in ["predict m.json t.csv", "inspect m.json", "libsvm scale t.svm", "completions zsh"]
    {
        let full = fs::File::create("/dev/full").unwrap();
        let output = sandbox.command(call).stdout(full).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains("cannot write standard output: No space"), "{call}: {said}");
        assert_eq!(output.status.code(), Some(1));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_descriptor_is_written_on_from_where_it_stands() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,a\n1,a\n8,b\n9,b\n");
    sandbox.ok("fit t.csv --target y -o m.json");
    std::os::unix::fs::symlink("/dev/stdout", sandbox.path("link")).unwrap();
    let names = ["/dev/stdout", "link", "/dev/stderr", "/dev/fd/3", "/proc/self/fd/4"];
    for (name, number) in names.into_iter().zip([1, 1, 2, 3, 4]) {
        let call = format!("dualfit predict m.json t.csv -o {name}");
        sandbox.shell(&format!(
            "{{ echo before >&{number}; {call}; echo after >&{number}; }} {number}> log
             {call} {number}>> log"
        ));
        let rows = "prediction\na\na\nb\nb\n";
        assert_eq!(sandbox.read("log"), format!("before\n{rows}after\n{rows}"), "{name}");
    }
}
