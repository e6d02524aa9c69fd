use crate::{Sandbox, assert_close, noisy_table};

fn with_model(options: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("fit penguins.csv --target species {options} -o m.json"));
    sandbox
}

#[test]
fn columns_are_matched_by_name() {
    let sandbox = with_model("");
    let table = sandbox.read("penguins.csv");
    let reversed =
        |line: &str| line.rsplit(',').take(7).collect::<Vec<_>>().join("\t") + "\textra\r\n";
    sandbox.write(
        "new.tsv",
        table.lines().map(reversed).collect::<String>().replace("island", "Island"),
    );
    let predict = |file: &str| sandbox.ok(&format!("predict m.json {file} --decision")).stdout;
    assert!(predict("new.tsv") == predict("penguins.csv"));
}

#[test]
fn a_missing_column_is_an_error_and_an_unseen_category_a_warning() {
    let sandbox = with_model("");
    let table = sandbox.read("penguins.csv");
    sandbox.write("short.csv", table.replace("body_mass_g", "weight"));
    assert_eq!(sandbox.fails("predict m.json short.csv", 1, &["\"body_mass_g\""]).stdout, "");
    sandbox.write("new.csv", table.replacen("Torgersen", "Anvers", 3));
    let run = sandbox.ok("predict m.json new.csv");
    let warning = run.stderr.lines().find(|line| line.starts_with("warning")).unwrap();
    assert!(warning.contains('3') && warning.contains("Anvers"), "{warning}");
    assert_eq!(run.column("prediction").len(), 344);
}

#[test]
fn the_label_is_the_most_probable_class() {
    for options in ["--model logistic", "--model svc --probability", "--model lda"] {
        let run = with_model(options).ok("predict m.json penguins.csv --decision --probability");
        let header = "prediction,decision_Adelie,decision_Chinstrap,decision_Gentoo,p_Adelie,p_Chinstrap,p_Gentoo";
        assert_eq!(run.stdout.lines().next(), Some(header));
        let classes = ["Adelie", "Chinstrap", "Gentoo"];
        let p = classes.map(|class| run.numbers(&format!("p_{class}")));
        for (i, label) in run.column("prediction").into_iter().enumerate() {
            let best = (0..3).max_by(|&a, &b| p[a][i].total_cmp(&p[b][i])).unwrap();
            assert_eq!(label, classes[best]);
            assert_close(&[p[0][i] + p[1][i] + p[2][i]], &[1.0], 1e-9);
        }
    }
}

#[test]
fn probabilities_that_were_not_learnt_name_the_remedy() {
    with_model("--model svc").fails(
        "predict m.json penguins.csv --probability",
        1,
        &["with --probability"],
    );
}

#[test]
fn numeric_classes_are_sorted_and_printed_by_value() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,+10\n1,10.0\n5,9\n6,9\n");
    sandbox.ok("fit t.csv --target y --model logistic -o m.json");
    let run = sandbox.ok("predict m.json t.csv --decision");
    assert_eq!(run.column("prediction"), ["10", "10", "9", "9"]);
    assert!(run.numbers("decision")[0] > 0.0);
}

#[test]
fn labels_cannot_run_as_formulas() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,=1+1\n1,=1+1\n10,@SUM(A1)\n11,@SUM(A1)\n20,\"a;=2,\"\"b\"\n21,\"a;=2,\"\"b\"\n30,-1\n31,-1\n");
    sandbox.write("new.csv", "x\n0\n10\n20\n30\n");
    sandbox.ok("fit t.csv --target y --model nearest-mean -o m.json");
    let expected = "prediction\n'=1+1\n'@SUM(A1)\n\"a;=2,\"\"b\"\n-1\n";
    assert_eq!(sandbox.ok("predict m.json new.csv").stdout, expected);
    assert_eq!(sandbox.json("predict m.json new.csv")["predictions"][0][0], "=1+1");
}

#[test]
fn a_file_of_many_batches_keeps_its_order() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,1\n1,3\n2,5\n");
    sandbox.ok("fit t.csv --target y --model ols -o m.json");
    sandbox.write(
        "long.csv",
        "x\n".to_owned() + &(0..40_000).map(|x| format!("{x}\n")).collect::<String>(),
    );
    let expected = Vec::from_iter((0..40_000).map(|x| f64::from(2 * x + 1)));
    assert_close(&sandbox.ok("predict m.json long.csv").numbers("prediction"), &expected, 1e-12);
    assert_eq!(
        sandbox.json("predict m.json long.csv")["predictions"].as_array().unwrap().len(),
        40_000
    );
    sandbox.write("vast.csv", "x\n1e308\n");
    sandbox.fails("predict m.json vast.csv", 1, &["too large"]);
    sandbox.write("none.csv", "x\n");
    assert_eq!(sandbox.ok("predict m.json none.csv").stdout, "prediction\n");
}

#[test]
fn a_one_class_model_marks_outliers() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(200));
    sandbox.write("new.csv", "a,b\n0,0\n9,9\n");
    sandbox.ok("fit t.csv --ignore class,value --model one-class --nu 0.1 --gamma 0.1 -o m.json");
    assert_eq!(sandbox.ok("predict m.json new.csv").column("prediction"), ["1", "-1"]);
    assert_eq!(sandbox.json("evaluate m.json new.csv")["inliers"], 0.5);
}

#[test]
fn every_row_gets_a_prediction_and_a_blank_line_is_a_row_only_of_one_column() {
    let sandbox = Sandbox::new();
    // y = 2a + b, and an empty cell stands for the mean: 2 for a, and 10 for b.
    sandbox.write("t.csv", "a,b,y\n0,0,0\n0,20,20\n4,0,8\n4,20,28\n");
    sandbox.ok("fit t.csv --target y --model ols -o two.json");
    sandbox.ok("fit t.csv --target y --model ols --ignore b -o one.json");
    for (model, rows, expected) in [
        ("two", "a,b\n1,2\n,\n3,4\n,\n", &[4.0, 14.0, 10.0, 14.0][..]),
        ("two", ",\na,b\n\n\"\",\"\"\n1,2\n\n \n3,4\n\n\n", &[14.0, 4.0, 10.0]),
        ("two", "a;b;c\r\n;;\r\n;\r\n1;2;3", &[14.0, 14.0, 4.0]),
        ("two", "a\tb\n\t\n", &[14.0]),
        ("one", "a\n\n1\n\n \n3\n\n\n", &[14.0, 12.0, 14.0, 14.0, 16.0]),
        ("one", "a\r\n1\r\n\r\n\"\"\r\n\r\n", &[12.0, 14.0, 14.0]),
    ] {
        let run = sandbox.pipe(rows, &format!("predict {model}.json -"));
        assert_close(&run.numbers("prediction"), expected, 1e-12);
    }
    // Blank lines that span the end of a batch.
    let run = sandbox.pipe(&format!("a\n{}", "1\n\n\n\n\n".repeat(4000)), "predict one.json -");
    assert_close(
        &run.numbers("prediction"),
        &[12.0, 14.0, 14.0, 14.0, 14.0].repeat(4000)[..19_996],
        1e-12,
    );
}

#[test]
fn bare_signs_are_labels_and_no_formulas() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "x,y\n0,+\n1,+\n10,-\n11,-\n20,+/-\n21,+/-\n30,-A1\n31,-A1\n");
    sandbox.ok("fit t.csv --target y --model nearest-mean -o m.json");
    let run = sandbox.pipe("x\n0\n10\n20\n30\n", "predict m.json -");
    assert_eq!(run.column("prediction"), ["+", "-", "+/-", "'-A1"]);
}

#[test]
fn a_linear_one_class_model_is_not_centred_and_warns_if_it_is() {
    let sandbox = Sandbox::new();
    let row = |i: u32| format!("{},{}\n", 10.0 + f64::from(i).sin(), 300 + i * 37 % 50);
    sandbox.write("t.csv", "a,b\n".to_owned() + &String::from_iter((0..100).map(row)));
    for kernel in ["linear", "poly", "product"] {
        let call = format!("fit t.csv --model one-class --nu 0.1 --kernel {kernel} -o m.json");
        assert_eq!(sandbox.ok(&call).stderr, "");
        let run = sandbox.pipe("a,b\n10.5,340\n5,100\n", "predict m.json -");
        assert_eq!(run.column("prediction"), ["1", "-1"], "{kernel}");
    }
    let centred = sandbox.run("fit t.csv --model one-class --kernel linear --scale standard");
    assert!(centred.stderr.contains("all but zero"), "{centred:?}");
}
