//! `dualfit libsvm`, against closed forms and against LIBSVM's own tools.

use std::process::Command;

use crate::{Sandbox, assert_close};

/// Rows `from..to` of three overlapping classes, labelled 7, 2 and 5 as they first appear.
fn rows(from: usize, to: usize) -> Vec<(i32, [f64; 4])> {
    let row = |i: usize| {
        let wave = |rate: f64| ((rate * i as f64).sin() * 1e3).round() / 1e3;
        let centre = [[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]][i % 3];
        ([7, 2, 5][i % 3], [centre[0] + wave(1.1), centre[1] + wave(2.3), wave(0.7).max(0.0), 0.5])
    };
    (from..to).map(row).collect()
}

fn line(label: i32, entries: impl Iterator<Item = (usize, f64)>) -> String {
    entries.fold(label.to_string(), |text, (index, value)| format!("{text} {index}:{value}")) + "\n"
}

/// A folder with `train` and `test`, and the same as kernel values in `train.k` and `test.k`.
fn sandbox() -> Sandbox {
    let (sandbox, train) = (Sandbox::new(), rows(0, 90));
    for (name, rows) in [("train", &train), ("test", &rows(0, 300))] {
        let features =
            |(label, x): &(i32, [f64; 4])| line(*label, (1..).zip(*x).filter(|e| e.1 != 0.0));
        // Serial numbers need not follow the rows.
        let kernel = |(i, (label, x)): (usize, &(i32, [f64; 4]))| {
            let k = |z: [f64; 4]| (-x.iter().zip(z).map(|(x, z)| (x - z).abs()).sum::<f64>()).exp();
            let serial = (90 - i % 90) as f64;
            line(*label, (0..).zip([serial].into_iter().chain(train.iter().rev().map(|z| k(z.1)))))
        };
        sandbox.write(name, String::from_iter(rows.iter().map(features)));
        sandbox.write(&format!("{name}.k"), String::from_iter(rows.iter().enumerate().map(kernel)));
    }
    // An index that training never saw still counts in the distances.
    sandbox.write("test", sandbox.read("test") + "2 1:0.5 9:1.5\n");
    sandbox
}

/// What one of LIBSVM's tools prints.
fn tool(sandbox: &Sandbox, name: &str, arguments: &str) -> String {
    let mut command = Command::new(format!("svm-{name}"));
    let output = command.args(arguments.split_whitespace()).current_dir(sandbox.path("")).output();
    let output = output.expect("libsvm-tools is installed");
    assert!(output.status.success(), "{arguments}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn numbers(text: &str) -> Vec<f64> {
    text.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

/// The numbers that follow `key = ` in a log.
fn logged(log: &str, key: &str) -> Vec<f64> {
    let words: Vec<&str> = log.split([' ', ',', '%', '\n']).collect();
    words.windows(3).filter(|w| w[..2] == [key, "="]).map(|w| w[2].parse().unwrap()).collect()
}

/// Every type with every kernel: the flags, and the suffix of the data files.
fn problems() -> impl Iterator<Item = (String, &'static str)> {
    let kernels = ["0", "1 -d 2 -r 1", "2 -g 0.7", "3 -g 0.05 -r -0.5", "4"];
    (0..5).flat_map(move |s| {
        let flags = move |t: &str| format!("-s {s} -c 2 -n 0.71 -w7 3 -t {t}");
        kernels.map(|t| (flags(t), if t == "4" { ".k" } else { "" }))
    })
}

#[test]
#[ignore = "needs LIBSVM's tools"]
fn both_programs_predict_the_same_from_either_s_model() {
    let sandbox = sandbox();
    for (flags, suffix) in problems() {
        let b = u8::from(!flags.starts_with("-s 2"));
        sandbox.ok(&format!("libsvm train -b {b} {flags} train{suffix} ours"));
        tool(&sandbox, "train", &format!("-b {b} {flags} train{suffix} theirs"));
        for (model, b) in ["ours", "theirs"].into_iter().flat_map(|m| (0..=b).map(move |b| (m, b)))
        {
            let arguments = format!("-b {b} test{suffix} {model}");
            let said = sandbox.ok(&format!("libsvm predict {arguments} a")).stdout;
            assert_eq!(said, tool(&sandbox, "predict", &format!("{arguments} b")), "{flags}");
            // Labels are integers, so this tolerance lets none of them differ.
            assert_close(&numbers(&sandbox.read("a")), &numbers(&sandbox.read("b")), 1e-7);
        }
    }
}

#[test]
#[ignore = "needs LIBSVM's tools"]
fn training_finds_libsvm_s_optimum_and_logs_it() {
    let sandbox = sandbox();
    for (flags, suffix) in problems().filter(|(flags, _)| !flags.contains("-t 3")) {
        let ours = sandbox.ok(&format!("libsvm train -e 1e-7 {flags} train{suffix} ours")).stdout;
        let theirs = tool(&sandbox, "train", &format!("-e 1e-7 {flags} train{suffix} theirs"));
        // LIBSVM keeps its kernel values in single precision.
        for key in ["obj", "rho", "C", "epsilon"] {
            assert_close(&logged(&ours, key), &logged(&theirs, key), 1e-3);
        }
        let header = |model: &str| {
            let kept = |line: &&str| {
                ["svm_type", "kernel_type", "label"].iter().any(|k| line.starts_with(k))
            };
            String::from_iter(sandbox.read(model).lines().filter(kept))
        };
        assert_eq!(header("ours"), header("theirs"));
    }
    // Leaving one out draws no random numbers.
    for (flags, key) in
        [("-s 0 train", "Accuracy"), ("-s 3 train", "error"), ("-s 4 -t 4 train.k", "coefficient")]
    {
        let ours = sandbox.ok(&format!("libsvm train -q -v 90 -e 1e-6 {flags}")).stdout;
        let theirs = tool(&sandbox, "train", &format!("-q -v 90 -e 1e-6 {flags}"));
        assert_close(&[logged(&ours, key)[0]], &logged(&theirs, key), 1e-4);
    }
}

#[test]
#[ignore = "needs LIBSVM's tools"]
fn scaling_writes_the_bytes_of_svm_scale() {
    let sandbox = sandbox();
    for flags in ["", "-l 0", "-l -2 -u 5 -y -1 1"] {
        let scaled = sandbox.ok(&format!("libsvm scale {flags} -s ours train")).stdout;
        assert_eq!(scaled, tool(&sandbox, "scale", &format!("{flags} -s theirs train")));
        assert_eq!(sandbox.read("ours"), sandbox.read("theirs"));
        let restored = sandbox.ok("libsvm scale -r theirs test").stdout;
        assert_eq!(restored, tool(&sandbox, "scale", "-r ours test"));
    }
}

#[test]
fn two_points_give_the_model_of_the_closed_form() {
    let sandbox = Sandbox::new();
    sandbox.write("two", "-1 1:1\n+1 1:3\n");
    // f = x − 2, with α = ½ on both rows.
    let log = sandbox.ok("libsvm train -t 0 -h 0 -m 200 -w-1 2 -e 1e-9 two").stdout;
    assert!(
        log.contains("obj = -0.500000, rho = 2.000000\nnSV = 2, nBSV = 0\nTotal nSV = 2\n"),
        "{log}"
    );
    assert!(sandbox.read("two.model").contains("\nlabel 1 -1\n"));

    sandbox.write("new", "1 1:2.1 5:9\n1 1:1.9\n-1\n");
    let said = sandbox.ok("libsvm predict new two.model out").stdout;
    assert_eq!(said, "Accuracy = 66.6667% (2/3) (classification)\n");
    assert_eq!(sandbox.read("out"), "1\n-1\n-1\n");
}

#[test]
fn a_flag_takes_a_negative_number_in_any_spelling() {
    let sandbox = sandbox();
    sandbox.ok("libsvm train -t 1 -d 2.0 -r -1e-3 -w-1 .5 train m");
    assert!(sandbox.read("m").contains("degree 2\ngamma 0.25\ncoef0 -0.001\n"));
    sandbox.ok("libsvm train -t 2 -d -1 -r -.5 train m");
    sandbox.write("a", "1 1:2\n3 1:6\n");
    let scaled = sandbox.ok("libsvm scale -l -.5 -u -1e-1 -y -2e0 -.25 a").stdout;
    assert_eq!(scaled, "-2 1:-0.5 \n-0.25 1:-0.1 \n");
}

#[test]
fn rows_need_no_features() {
    let sandbox = Sandbox::new();
    sandbox.write("two", "-1 +1:1\n+1 1:  3\n");
    sandbox.write("bare", "1\n-1\n1\n");
    // f = x − 2.
    sandbox.ok("libsvm train -t 0 two m");
    sandbox.ok("libsvm predict bare m out");
    assert_eq!(sandbox.read("out"), "-1\n-1\n-1\n");
    sandbox.ok("libsvm scale -s range two");
    assert_eq!(sandbox.ok("libsvm scale -r range bare").stdout, "1 1:-2 \n-1 1:-2 \n1 1:-2 \n");
    // With nothing to tell rows apart, the commoner label wins.
    sandbox.ok("libsvm train bare m");
    sandbox.ok("libsvm predict two m out");
    assert_eq!(sandbox.read("out"), "1\n1\n");
}

#[test]
fn one_class_probabilities_rise_by_tenths_through_the_training_rows() {
    let sandbox = Sandbox::new();
    let line = |x: i32| format!("1 1:{x}\n");
    sandbox.write("line", String::from_iter((1..=20).map(line)));
    let kernel = |x: i32| {
        self::line(
            1,
            (0..=20).map(|z| (z, f64::from(if z == 0 { 21 - x } else { x * (21 - z as i32) }))),
        )
    };
    sandbox.write("line.k", String::from_iter((1..=20).map(kernel)));
    // f ∝ x − 11, so the marks lie at x = 2, 4, 6, 8, 10, 11.5, 13, 15, 17 and 19.
    sandbox.write("new", "1 1:1\n1 1:5\n1 1:11.2\n1 1:16\n1 1:30\n");
    sandbox.ok("libsvm train -s 2 -t 0 -n 0.525 -b 1 -e 1e-9 line m");
    sandbox.ok("libsvm predict -b 1 new m out");
    let expected =
        "label normal outlier\n-1 0.001 0.999\n-1 0.2 0.8\n1 0.5 0.5\n1 0.8 0.2\n1 0.999 0.001\n";
    assert_eq!(sandbox.read("out"), expected);

    sandbox.ok("libsvm train -s 2 -t 4 -n 0.525 -b 1 -e 1e-9 line.k k");
    let marks =
        |model| numbers(sandbox.read(model).lines().find(|l| l.starts_with("prob")).unwrap());
    assert_close(&marks("k"), &marks("m"), 1e-6);
    sandbox.fails("libsvm train -s 2 -b 1 new m", 0, &["too few rows"]);
}

#[test]
fn a_single_class_is_always_predicted() {
    let sandbox = Sandbox::new();
    sandbox.write("one", "4 1:1\n4 1:2\n4 1:3\n");
    sandbox.write("rare", sandbox.read("one") + "5 1:9\n");
    sandbox.fails("libsvm train one m", 0, &["always predicts"]);
    sandbox.ok("libsvm predict rare m out");
    assert_eq!(sandbox.read("out"), "4\n4\n4\n4\n");
    assert_eq!(sandbox.ok("libsvm train -v 4 rare").stdout, "Cross Validation Accuracy = 75%\n");
}

#[test]
fn a_smaller_tolerance_takes_the_solver_beyond_the_gap() {
    let sandbox = sandbox();
    let gap =
        |e: &str| logged(&sandbox.ok(&format!("libsvm train -e {e} train m")).stdout, "gap")[0];
    assert!(gap("10").abs() <= 1e-6 && gap("1e-11").abs() <= 1e-10);
    sandbox.fails("libsvm train -e 1e-30 train m", 3, &["precision-limit"]);
}

#[test]
fn ranges_are_saved_and_restored() {
    let sandbox = Sandbox::new();
    sandbox.write("a", "1 1:2 2:5 3:4\n2 1:6 2:5\n");
    sandbox.write("b", "3 1:4 4:1\n3 1:10 3:1\n");
    assert_eq!(sandbox.ok("libsvm scale -s r a").stdout, "1 1:-1 3:1 \n2 1:1 3:-1 \n");
    assert_eq!(sandbox.read("r"), "x\n-1 1\n1 2 6\n3 0 4\n");
    let restored = sandbox.fails("libsvm scale -r r b", 0, &["such as 4"]);
    assert_eq!(restored.stdout, "3 3:-1 \n3 1:3 3:-0.5 \n");
    sandbox.fails("libsvm scale -r a b", 1, &["not a range file"]);
}

#[test]
fn wrong_calls_and_files_are_refused() {
    let sandbox = sandbox();
    sandbox.write("real", "0.5 1:1\n1.5 1:2\n");
    sandbox.fails("libsvm train real", 1, &["must be an integer"]);
    sandbox.fails("libsvm train train train", 1, &["is an input"]);
    sandbox.fails("libsvm train -s 5 train", 2, &["5"]);
    sandbox.fails("libsvm train -t 1 -d 2.5 train", 2, &["whole number"]);
    sandbox.fails("libsvm scale -l 1 -u 1 train", 2, &["lower end"]);
    sandbox.ok("libsvm train -q train m");
    sandbox.fails("libsvm predict -b 1 test m out", 1, &["no probability"]);
    sandbox.write("cut", &sandbox.read("m")[..500]);
    sandbox.fails("libsvm predict test cut out", 1, &["cut: line"]);
    assert!(!sandbox.path("out").exists());
}
