use dualfit_datasets::libsvm::{Data, Layout, Reader, read, read_as, read_precomputed};

use crate::{assert_says, fixture, json, numbers};

/// A case's reference hyperplane gives its decision values only on the rightly read matrix.
#[test]
fn the_file_cases_give_their_reference_decisions() {
    for name in ["crlf", "qid-comments", "short-predict", "zero-based"] {
        let file = |file: &str| fixture(&format!("cases/file-{name}/{file}"));
        let expect = &json(&format!("cases/file-{name}/case.json"))["expect"];
        let check = |data: &Data, key: &str| {
            let (found, expected) =
                (data.x.view().mul_vec(&numbers(&expect["coef"])), numbers(&expect[key]));
            let intercept = expect["intercept"].as_f64().unwrap();
            assert_eq!(found.len(), expected.len());
            assert!(
                found.iter().zip(expected).all(|(f, e)| (f + intercept - e).abs() < 1e-12),
                "{name}"
            );
        };
        let train = read(file("data.svm").as_bytes(), name).unwrap();
        check(&train, "decision");
        if expect.get("predict_decision").is_some() {
            let layout =
                serde_json::from_str(&serde_json::to_string(&train.layout).unwrap()).unwrap();
            check(
                &read_as(file("predict.svm").as_bytes(), name, &layout).unwrap(),
                "predict_decision",
            );
        }
    }
    assert_says(
        read(fixture("cases/file-repeated-index/data.svm").as_bytes(), "f"),
        "line 9: feature index",
    );
}

#[test]
fn faults_are_named_with_their_line() {
    for (line, expected) in [
        ("1 4000000000:1", "feature index 4000000000 is above the limit"),
        ("1 3:1 2:1 3:0", "feature index 3 is given twice"),
        ("1 2:nan", "\"nan\" is not finite"),
        ("1 2:1,5", "\"1,5\" is not a number"),
        ("1 -2:1", "\"-2:1\" is not of the form"),
        ("1 2:", "\"2:\" is not of the form"),
        ("a,b,c", "\"a,b,c\" is not a numeric label"),
        ("inf 1:1", "\"inf\" is not finite"),
        ("2:1", "the line has no label"),
    ] {
        assert_says(
            read(format!("1 1:1\r\n\r\n{line}\r\n").as_bytes(), "f"),
            &format!("f, line 3: {expected}"),
        );
    }
    assert_says(read("# nothing\n".as_bytes(), "f"), "no rows");
    assert_says(read("1\n2\n".as_bytes(), "f"), "no line has an index:value");
}

#[test]
fn later_files_keep_the_training_layout() {
    let layout = Layout::new(1, 3).unwrap();
    let data = read_as("3:2 1:1 9:5\n".as_bytes(), "f", &layout).unwrap();
    assert_eq!((data.x.values(), data.y, data.ignored), (&[1.0, 0.0, 2.0][..], None, 1));
    assert_says(read_as("1 0:1\n".as_bytes(), "f", &layout), "line 1: there is a feature index 0");
    assert!(serde_json::from_str::<Layout>(r#"{"first_index":1,"features":4000000000}"#).is_err());
}

#[test]
fn storage_follows_density() {
    assert!(!read("1 4:1\n1 1:1\n".as_bytes(), "f").unwrap().x.is_sparse());
    let sparse = read("1 5:1 6:0\n1 1:2\n".as_bytes(), "f").unwrap().x;
    assert!(sparse.is_sparse() && sparse.ncols() == 6 && sparse.row(0).iter().eq([(4, 1.0)]));
}

#[test]
fn a_precomputed_kernel_is_gathered_by_serial_number() {
    let train =
        read_precomputed("1 0:3 1:31 2:32 3:33\n-1 0:1 1:11 3:13\n".as_bytes(), "f").unwrap();
    assert_eq!(train.x.values(), [33.0, 31.0, 13.0, 11.0]);
    let test = |text: &str| read_as(text.as_bytes(), "f", &train.layout);
    assert_eq!(test("1 0:0 1:5 2:6 3:7\n").unwrap().x.values(), [7.0, 5.0]);
    assert_says(test("1 0:1 1:5\n"), "hold 1 kernel values");
    assert_says(read_precomputed("1 1:1\n".as_bytes(), "f"), "must start with 0:N");
}

#[test]
fn a_file_of_several_blocks_reads_the_same_whole_and_in_batches() {
    const ROWS: u32 = 100_000;
    let padding = "x".repeat(80);
    let text = String::from_iter(
        (0..ROWS).map(|i| format!("{i} {}:1 11:{i} 12:2 13:3 #{padding}\n", 1 + i % 10)),
    );
    let whole = read(text.as_bytes(), "f").unwrap();
    assert!(whole.x.rows().zip(0..ROWS).all(|(row, i)| row.values()[10] == f64::from(i)));
    let batches =
        Vec::from_iter(Reader::new(text.as_bytes(), "f", whole.layout.clone()).map(Result::unwrap));
    assert!(batches.len() > 1);
    assert!(
        batches
            .iter()
            .flat_map(|batch| batch.x.to_dense().into_values())
            .eq(whole.x.to_dense().into_values())
    );
    let damaged = text + "oops\n";
    assert_says(Reader::new(damaged.as_bytes(), "f", whole.layout).last().unwrap(), "line 100001");
}

#[test]
fn a_row_knows_its_line_among_comments_and_across_pieces() {
    let is_row = |line: &u64| line % 7 != 1 && line % 5000 > 20;
    let text = |line: u64| if is_row(&line) { "1 1:0.123456789\n" } else { "# none\n" };
    let file = String::from_iter((1..50_000).map(text));
    let data = dualfit_datasets::libsvm::read(file.as_bytes(), "t.svm").unwrap();
    assert!((0..data.x.nrows()).map(|row| data.lines.of(row)).eq((1..50_000).filter(is_row)));
}
