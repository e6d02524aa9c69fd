//! An output is no more open than the inputs that it was made from.

use std::fs;
use std::os::unix::fs::{MetadataExt, chown};

use crate::{Sandbox, noisy_table};

fn with_data() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(40));
    sandbox.write("t.svm", "1 1:2\n-1 1:3\n");
    sandbox
}

#[track_caller]
fn assert_modes(sandbox: &Sandbox, names: &str, expected: u32) {
    for name in names.split(' ') {
        let mode = fs::metadata(sandbox.path(name)).unwrap().mode() & 0o777;
        assert_eq!(format!("{mode:o}"), format!("{expected:o}"), "{name}");
    }
}

#[test]
fn every_output_is_as_open_as_its_data() {
    for mode in [0o600, 0o640, 0o644] {
        let sandbox = with_data();
        sandbox.shell(&format!(
            "umask 022; chmod {mode:o} t.csv t.svm
             dualfit fit t.csv --target class -o fit --report fit.html
             dualfit fit - --target class -o piped < t.csv
             dualfit tune t.csv --target value --param alpha=1,2 -o tune --journal journal
             dualfit path t.csv --target value --points 2 -o path --report path.html
             dualfit predict fit t.csv -o predicted
             dualfit libsvm scale -s range t.svm
             dualfit libsvm train t.svm train
             dualfit libsvm predict t.svm train labels"
        ));
        let all = "fit fit.html piped tune journal path path.html predicted range train labels";
        assert_modes(&sandbox, all, mode);
    }
}

#[test]
fn a_private_model_file_counts_as_an_input() {
    let sandbox = with_data();
    sandbox.shell(
        "umask 022; chmod 644 t.csv; dualfit fit t.csv --target class -o m; chmod 600 m
         dualfit predict m t.csv -o predicted
         dualfit fit t.csv --resume m -o resumed --report resumed.html",
    );
    assert_modes(&sandbox, "predicted resumed resumed.html", 0o600);
}

#[test]
fn an_output_that_is_there_only_ever_closes() {
    let sandbox = with_data();
    sandbox.shell(
        "umask 022; chmod 644 t.csv; touch open shared journal; chmod 660 shared
         dualfit fit t.csv --target class -o shared
         chmod 600 t.csv
         dualfit tune t.csv --target value --param alpha=1,2 -o open --journal journal",
    );
    assert_modes(&sandbox, "shared", 0o660);
    assert_modes(&sandbox, "open journal", 0o600);
}

#[test]
fn what_one_group_may_read_does_not_pass_to_another() {
    let sandbox = with_data();
    sandbox.write("old", "earlier");
    let other = fs::metadata(sandbox.path("old")).unwrap().gid() + 1;
    // This takes a privileged user. The rule itself has a test that does not.
    if ["t.csv", "old"].iter().all(|name| chown(sandbox.path(name), None, Some(other)).is_ok()) {
        sandbox.shell("chmod 640 t.csv old; dualfit fit t.csv --target class -o new --report old");
        assert_modes(&sandbox, "new", 0o600);
        assert_modes(&sandbox, "old", 0o640);
        assert_eq!(fs::metadata(sandbox.path("old")).unwrap().gid(), other);
    }
}
