//! `--report`.

use crate::{Sandbox, noisy_table};

/// The page of a command, which must hold these words and load nothing.
#[track_caller]
fn page(sandbox: &Sandbox, arguments: &str, words: &[&str]) -> String {
    sandbox.json(&format!("{arguments} --report page.html"));
    let html = sandbox.read("page.html");
    for word in words {
        assert!(html.contains(word), "the page of {arguments} lacks {word}");
    }
    for word in ["<script", " src=", " href=", "url(", "NaN"] {
        assert!(!html.contains(word), "the page of {arguments} has {word}");
    }
    html
}

#[test]
fn every_kind_of_model_gets_its_pictures() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(120));
    let (class, value) =
        ("t.csv --target class --ignore value", "t.csv --target value --ignore class");
    for (data, model, words) in [
        (class, "svc", &["Decision regions", "Decision values", "The duality gap"][..]),
        (class, "logistic", &["Decision regions", "misclassified", "2 of 2 are not zero"]),
        (class, "mlp", &["Decision regions", "no gap bounds it"]),
        ("penguins.csv --target species", "svc", &["first direction", "\nChinstrap\n"]),
        ("t.csv --ignore class,value", "one-class", &["Decision regions", "\noutlier\n"]),
        (value, "ols", &["Observed against predicted", "observed − predicted", "Coefficients"]),
        (value, "lasso --alpha 0.01", &["Regularisation path", "this fit"]),
        ("t.csv --target value --ignore class,b", "svr", &["The fitted curve"]),
        ("t.csv --target class --ignore value,b", "lda", &["No regions", "Decision values"]),
    ] {
        page(&sandbox, &format!("fit {data} --model {model}"), words);
    }
    page(&sandbox, &format!("path {value} --points 8"), &["Regularisation path", "of each fit"]);
    let tune = format!("tune {class} --model svc --param c=1,10 --param gamma=0.1,1");
    page(&sandbox, &tune, &["accuracy by c and gamma", "best so far", "Decision regions"]);
}

#[test]
fn the_analysts_questions_come_first_and_the_solver_last() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(120));
    let call = "tune t.csv --target class --ignore value --model logistic --param c=1,10";
    let html = page(&sandbox, call, &["On 120 held-out rows", "↗ probability of yes rises"]);
    let places = [
        "How good is it?",
        "Which columns matter?",
        "The effect of each",
        "ROC curve",
        "Precision against recall",
        "\nCalibration",
        "<h2>Confusion",
        "The worst errors",
        "<h2>Coefficients",
        "<h2>Search",
        "relative gap",
    ];
    assert!(places.map(|words| html.find(words).expect(words)).is_sorted());
}

#[test]
fn a_model_without_skill_is_called_so_once() {
    let sandbox = Sandbox::new();
    let row = |i: usize| format!("{},{}\n", i % 2, [0.5, 1.5, 4.5][i % 3]);
    sandbox.write("t.csv", "a,y\n".to_owned() + &String::from_iter((0..121).map(row)));
    let html = page(&sandbox, "fit t.csv --target y --model ridge", &["No column makes a clear"]);
    assert_eq!(html.matches("no better than guessing").count(), 1);
}

#[test]
fn the_page_says_whether_the_model_has_seen_the_rows() {
    let (sandbox, table) = (Sandbox::new(), noisy_table(90));
    let lines = Vec::from_iter(table.lines());
    sandbox.write("few.csv", lines[..8].join("\n"));
    sandbox.write("new.csv", [&lines[..1], &lines[8..]].concat().join("\n"));
    let fit = "fit few.csv --target value --ignore class --model ridge -o m.json";
    page(&sandbox, fit, &["On 7 training rows", "new rows may well score worse"]);
    page(&sandbox, "evaluate m.json few.csv", &["On 7 training rows"]);
    page(
        &sandbox,
        "evaluate m.json new.csv",
        &["On 83 rows of this file", "not the training data"],
    );
    sandbox.fails("evaluate m.json new.csv --report m.json", 1, &["is an input"]);
}

#[test]
fn the_worst_error_is_given_with_its_line() {
    let sandbox = Sandbox::new();
    let row = |i: i32| format!("{} 3:{}\n", u8::from(i >= 30 || i == 1), i - 29);
    sandbox.write("t.svm", "# a comment\n".to_owned() + &String::from_iter((0..60).map(row)));
    let first = "</tr>\n<tr><td>3</td><td>1</td><td>0</td>";
    page(&sandbox, "fit t.svm --model logistic", &[first, "<td>-28</td>", "Only “x3” makes"]);
}

#[test]
fn the_rings_are_the_rows_that_predict_gets_wrong() {
    let (sandbox, table) = (Sandbox::new(), noisy_table(120));
    sandbox.write("t.csv", &table);
    let html = page(&sandbox, "fit t.csv --target class --ignore value --model lda -o m.json", &[]);
    let run = sandbox.ok("predict m.json t.csv");
    let truth = table.lines().skip(1).map(|line| line.split(',').nth(2).unwrap());
    let wrong = truth.zip(run.column("prediction")).filter(|(a, b)| a != b).count();
    let rings = html.lines().filter(|line| line.starts_with("<circle") && line.contains("none"));
    assert!(wrong > 0);
    assert_eq!(rings.count(), wrong + 1, "one more is in the legend");
}

#[test]
fn names_and_labels_stay_text() {
    let sandbox = Sandbox::new();
    let table = noisy_table(60).replacen("a,b", "<img>,a&b", 1).replace("yes", "</svg><script>");
    sandbox.write("t.csv", table);
    let words = ["&lt;img&gt;", "a&amp;b", "&lt;/svg&gt;&lt;script&gt;"];
    let html = page(&sandbox, "fit t.csv --target class --ignore value --model logistic", &words);
    assert!(!html.contains("<img"));
}

#[test]
fn many_rows_make_no_heavy_page() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", noisy_table(30_000));
    let html =
        page(&sandbox, "fit t.csv --target value --model ridge", &["1500 of the 6000 held-out"]);
    assert!(html.len() < 300_000);
}

#[test]
fn a_report_overwrites_neither_the_data_nor_the_model() {
    let sandbox = Sandbox::new();
    for command in ["fit", "path", "tune"] {
        let call = format!("{command} penguins.csv --target species");
        sandbox.fails(&format!("{call} --report penguins.csv"), 1, &["is an input"]);
        sandbox.fails(&format!("{call} -o out --report out"), 1, &["two outputs"]);
    }
}
