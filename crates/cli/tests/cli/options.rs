//! Wrong calls end with 2, and bad input with 1.

use crate::Sandbox;

#[test]
fn misspellings_get_a_suggestion() {
    let sandbox = Sandbox::new();
    sandbox.fails("fit penguins.csv --target speces", 1, &["did you mean \"species\""]);
    sandbox.fails("fit penguins.csv --target sex --ignore yeer", 1, &["did you mean \"year\""]);
    sandbox.fails("fit penguins.csv --model logistc", 2, &["similar", "'logistic'"]);
    sandbox.fails("fit penguins.csv --model svm", 2, &["similar values exist: 'svc', 'svr'"]);
    sandbox.fails("tune penguins.csv --model nu-svm", 2, &["exist: 'nu-svc', 'nu-svr'"]);
    sandbox.fails("fit penguins.csv --gama 1", 2, &["similar", "'--gamma'"]);
}

#[test]
fn an_option_that_would_do_nothing_is_an_error() {
    let sandbox = Sandbox::new();
    for (options, said) in [
        ("--model svc --alpha 1", "the model svc does not use --alpha"),
        ("--model ridge --class-weight balanced", "the model ridge does not use --class-weight"),
        ("--model svc --degree 2", "the kernel rbf does not use --degree"),
        ("--model hard-margin --gamma 2", "the kernel linear does not use --gamma"),
        ("--model logistic --l1-ratio 0.3", "the penalty l2 does not use --l1-ratio"),
        ("--model logistic --penalty none --c 3", "the penalty none does not use --c"),
        ("--model lda --no-intercept", "the model lda does not use --no-intercept"),
        ("--c 1 --shrinkage 0.5", "does not use --shrinkage"),
    ] {
        sandbox.fails(&format!("fit penguins.csv --target species {options}"), 2, &[said]);
    }
}

#[test]
fn a_value_out_of_range_is_a_wrong_call() {
    let sandbox = Sandbox::new();
    for (options, said) in [
        ("--c -1", "above 0"),
        ("--c nan", "finite"),
        ("--gamma 0", "above 0"),
        ("--model nu-svc --nu 2", "at most 1"),
        ("--model lda --shrinkage 2", "from 0 to 1"),
        ("--gap 0", "above 0"),
        ("--time-limit -1", "negative"),
        ("--memory 512", "512MiB"),
        ("--threads 0", "1..="),
        ("--features cubic", "poly:N"),
        ("--weights species", "both"),
    ] {
        sandbox.fails(&format!("fit penguins.csv --target species {options}"), 2, &[said]);
    }
}

#[test]
fn negative_values_need_no_equals_sign() {
    let sandbox = Sandbox::new();
    for coef0 in ["--coef0 -1", "--coef0=-1", "--coef0 -10e-1"] {
        let fit = sandbox.json(&format!("fit penguins.csv --target sex --kernel sigmoid {coef0}"));
        assert_eq!(fit["settings"]["coef0"], -1.0);
    }
}

#[test]
fn a_target_of_the_wrong_kind_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.fails("fit penguins.csv --target bill_length_mm --model svc", 1, &["continuous"]);
    sandbox.fails(
        "fit penguins.csv --target species --model ridge",
        1,
        &["\"species\"", "classifier"],
    );
    sandbox.write("stray.csv", "x,y\n1,1.5\n2,2.5\n3,oops\n4,4.1\n5,5.7\n");
    sandbox.fails("fit stray.csv --target y", 1, &["line 4", "\"oops\""]);
    sandbox.fails("fit stray.csv --target y --categorical y", 0, &["5 classes have one row"]);
    sandbox.write("one.csv", "x,y\n1,cat\n2,cat\n");
    sandbox.fails("fit one.csv --target y", 1, &["\"cat\"", "two classes"]);
}

#[test]
fn a_guessed_target_is_named_in_a_warning() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "Label,x\na,1\nb,2\na,0\nb,3\n");
    assert!(sandbox.ok("fit t.csv").stderr.contains("\"Label\" is taken"));
}

#[test]
fn sizes_beyond_a_limit_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("huge.svm", "1 4000000000:1\n-1 1:1\n");
    sandbox.fails("fit huge.svm", 1, &["4000000000", "limit"]);
    sandbox.write("wide.svm", "1 100:1\n-1 1:1\n");
    sandbox.fails("fit wide.svm --features poly:30", 1, &["limit"]);
    sandbox.fails("fit wide.svm --features poly:3 --memory 1MiB", 1, &["176850 features", "3 MiB"]);
}

#[test]
fn a_file_of_the_wrong_kind_names_the_cause() {
    let sandbox = Sandbox::new();
    sandbox.fails("fit absent.csv --target y", 1, &["cannot read absent.csv"]);
    sandbox.write("penguins.data", sandbox.read("penguins.csv"));
    sandbox.fails("fit penguins.data --target sex", 1, &["--format csv"]);
    sandbox.ok("fit penguins.data --target sex --format csv -o m.json");
    sandbox.ok("verify m.json penguins.data");
    sandbox.fails("predict penguins.csv m.json", 1, &["penguins.csv is not a usable model file"]);
    sandbox.fails("predict m.json penguins.data --format libsvm", 1, &["fitted to a table"]);
}

#[test]
fn help_has_examples_and_completions_know_the_models() {
    let sandbox = Sandbox::new();
    for command in ["", "fit", "predict", "evaluate", "verify", "inspect", "path"] {
        assert!(sandbox.ok(&format!("{command} --help")).stdout.contains("Example"), "{command}");
    }
    assert!(sandbox.ok("completions bash").stdout.contains("naive-bayes"));
}
