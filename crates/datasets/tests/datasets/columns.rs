use dualfit_datasets::{
    Coding, Encoder, Labels, Note, Reason, Roles, Schema, Table, is_continuous,
};

use crate::{assert_close, assert_says, prepare, rows, table};

#[test]
fn identifiers_and_empty_columns_are_left_out_and_named() {
    let ticket = |i: usize| if i.is_multiple_of(4) { format!("PC {i}") } else { i.to_string() };
    let text = rows("id,ticket,blank,x,y", 5000, |i| format!("u{i},{},,{i},{}", ticket(i), i % 2));
    let prepared = prepare(text, "y").unwrap();
    assert_eq!(prepared.encoder.feature_names(), ["x"]);
    let left_out =
        [("id", Reason::Identifier), ("ticket", Reason::Identifier), ("blank", Reason::Empty)];
    assert_eq!(
        prepared.notes,
        left_out.map(|(name, reason)| Note::LeftOut { column: name.into(), reason })
    );
    assert_says(prepare(rows("id,y", 9, |i| format!("u{i},a")), "y"), "no column is left");
}

#[test]
fn words_among_numbers_are_an_error_unless_the_column_is_plainly_categories() {
    let with =
        |word: &str, values: usize| {
            rows("x,y", 60, |i| {
                if i % 3 == 2 { format!("{word},a") } else { format!("{},b", i % values) }
            })
        };
    assert_says(prepare(with("unknown", 50), "y"), "line 4, column \"x\": \"unknown\"");
    assert_eq!(
        prepare(with("2+", 2), "y").unwrap().encoder.feature_names(),
        ["x=0", "x=1", "x=2+"]
    );

    let table = table(&with("unknown", 50));
    let roles = Roles { target: Some(1), categorical: vec![0], ..Roles::default() };
    assert!(Schema::infer(&table, &roles).is_ok());
}

/// Sixty rows of a column `x`, in which each `#` of the pattern takes so many different values.
fn patterned(pattern: &str, values: usize) -> String {
    rows("x,y", 60, |i| format!("\"{}\",a", pattern.replace('#', &(10 + i % values).to_string())))
}

#[test]
fn quantities_that_are_written_as_text_are_an_error() {
    let measured = ["#.5 mm", "#°C", "# m2", "$#M"];
    for (pattern, values) in measured.iter().flat_map(|pattern| [(pattern, 15), (pattern, 50)]) {
        let text = patterned(pattern, values);
        let place = format!("line 2, column \"x\": \"{}\"", pattern.replace('#', "10"));
        for words in [&place, "are numbers with a unit", "--ignore or --categorical"] {
            assert_says(prepare(&text, "y"), words);
        }
        assert_says(table(&text).labels(0), &place);
        assert_eq!(table(&text).labels_as(0, &[]).unwrap().classes.len(), values);
    }
    let mixed = rows("x,y", 60, |i| format!("{i}{},a", ["", "K", "M"][i % 3]));
    assert_says(prepare(mixed, "y"), "line 3, column \"x\": \"1K\"");
}

#[test]
fn codes_and_a_few_quantities_that_repeat_are_categories() {
    let codes = ["Room #", "A#", "#.jpg", "#-#", "#:99", "John 3:#", "# Long Acre Lane"];
    let cases = codes.map(|code| (code, 20)).into_iter().chain([("# mg", 3)]);
    for (pattern, values) in cases {
        let prepared = prepare(patterned(pattern, values), "y").unwrap();
        assert_eq!((prepared.x.ncols(), prepared.notes), (values, vec![]), "{pattern}");
    }
}

#[test]
fn spellings_merge_or_warn() {
    let text = "c,y\ncaf\u{e9},a\n cafe\u{301},a\nCaf\u{e9}.,b\nA+,b\nA-,b!\nA+,a\n";
    let prepared = prepare(text, "y").unwrap();
    assert_eq!(prepared.encoder.feature_names(), ["c=A+", "c=A-", "c=Café.", "c=café"]);
    let warnings =
        Vec::from_iter(prepared.notes.iter().filter(|n| n.is_warning()).map(Note::to_string));
    assert_eq!(warnings.len(), 2);
    assert!(warnings[0].contains("\"Café.\", \"café\"") && warnings[1].contains("\"b\", \"b!\""));
}

#[test]
fn classes_sort_by_value_or_as_text() {
    let labels =
        |cells: &str| table(&format!("x,y\n1,{}\n", cells.replace(' ', "\n1,"))).labels(1).unwrap();
    let numeric = labels("10 +1 2 1.0 -0 0 01");
    assert_eq!(
        (numeric.classes, numeric.indices),
        (["0", "1", "2", "10"].map(String::from).to_vec(), vec![3, 1, 2, 1, 0, 0, 1])
    );
    let text = labels("10 2 b 01");
    assert_eq!(text.classes, ["01", "10", "2", "b"]);
    let aligned = labels("2 7 01").align(&text.classes);
    assert_eq!((aligned.indices, aligned.classes[4].as_str()), (vec![2, 4, 0], "7"));
}

#[test]
fn quantities_are_told_from_classes() {
    let penguins = {
        let mut table = table(&crate::fixture("penguins.csv"));
        table.drop_missing(2);
        table
    };
    for column in 2..6 {
        assert!(is_continuous(&penguins.numbers(column).unwrap()));
        assert_says(penguins.labels(column), "continuous");
    }
    let cycle =
        |classes: usize, step: f64| Vec::from_iter((0..600).map(|i| (i % classes) as f64 * step));
    for y in [penguins.numbers(7).unwrap(), cycle(100, 1.0), cycle(2, 0.5)] {
        assert!(!is_continuous(&y) && Labels::from_numbers(&y).is_ok());
    }
    // Either reading is possible, so a classifier that is asked for is not refused.
    for y in [cycle(5, 0.5), cycle(40, 7.0)] {
        assert!(is_continuous(&y) && Labels::from_numbers(&y).is_ok());
    }
}

#[test]
fn known_classes_may_each_occur_once() {
    let known = Vec::from_iter((0..10).map(|digit| digit.to_string()));
    let table = table(&rows("x,y", 9, |i| format!("1,{}", 9 - i)));
    assert!(table.labels_as(1, &known).unwrap().indices.into_iter().eq((1..10).rev()));
}

#[test]
fn an_encoder_learns_from_the_given_rows_only() {
    let table = table("x,c\n1,red\n3,blue\n,blue\n1000,green\nNA,\n");
    let schema = Schema::infer(&table, &Roles::default()).unwrap();
    let fit = |coding| Encoder::fit(&schema, &table, &[0, 1, 2], None, coding).unwrap();
    let (blue, red) = (2.0 / 3.0, 1.0 / 3.0);
    let held_out = fit(Coding::OneHot).encode_rows(&table, &[4, 3]).unwrap();
    assert_eq!(held_out.x.values(), [2.0, 1.0, blue, red, 1000.0, 0.0, blue, red]);
    assert_eq!((held_out.counts.imputed(), held_out.counts.unseen()), (2, 1));
    assert_eq!(fit(Coding::Reference).feature_names(), ["x", "x:missing", "c=red"]);
    assert_eq!(
        fit(Coding::Reference).encode_rows(&table, &[0, 1]).unwrap().x.values(),
        [1.0, 0.0, 1.0, 3.0, 0.0, 0.0]
    );
    assert_says(fit(Coding::OneHot).encode_rows(&table, &[5]), "no row 5");
}

#[test]
fn prediction_matches_columns_by_name() {
    let saved =
        serde_json::to_string(&prepare("bill_mm,c,y\n1,a,p\n2,7,q\n4,b,p\n", "y").unwrap().encoder)
            .unwrap();
    let encoder: Encoder = serde_json::from_str(&saved).unwrap();
    let encode = |text: &str| encoder.encode(&table(text)).map(|encoded| encoded.x.into_values());
    assert_eq!(encode("C;other;Bill mm\n7;z;0,5\n").unwrap(), [0.5, 1.0, 0.0, 0.0]);
    assert_close(&encode("c,bill_mm\nb,\n").unwrap(), &[7.0 / 3.0, 0.0, 0.0, 1.0], 1e-15);
    assert_says(encode("c,y\na,p\n"), "no column \"bill_mm\"");
    assert_says(
        encode("c,bill_mm\na,long\n"),
        "line 2, column \"bill_mm\": \"long\" is not a number",
    );

    let memory = Table::from_columns("frame", [("c", ["a"]), ("bill_mm", ["2.5"])]).unwrap();
    assert_eq!(encoder.encode(&memory).unwrap().x.values(), [2.5, 0.0, 1.0, 0.0]);
    assert!(
        serde_json::from_str::<Encoder>(&saved.replace("\"commonest\":0", "\"commonest\":3"))
            .is_err()
    );
}

#[test]
fn without_a_header_columns_match_by_position() {
    let encoder = prepare("1,a,5\n2,b,6\n3,a,7\n", "2").unwrap().encoder;
    for text in ["8,b,9\n", "8,9\n"] {
        assert_eq!(encoder.encode(&table(text)).unwrap().x.values(), [8.0, 9.0]);
    }
    assert_says(encoder.encode(&table("8,1,9,4\n")), "this one has 4");
}

#[test]
fn many_indicators_are_sparse() {
    let x = prepare(rows("c,x,y", 1200, |i| format!("c{:03},{},{}", i % 300, 3 * i, i % 2)), "y")
        .unwrap()
        .x;
    assert!(x.is_sparse() && x.ncols() == 301);
    assert!(x.row(307).iter().eq([(7, 1.0), (300, 921.0)]));
}

#[test]
fn targets_weights_and_groups_are_read_by_row() {
    let mut table =
        table("y,w,g\n1,2,ann\n,1,bob\n3,-1,9007199254740993\n4,1,9007199254740992\n5,1,ann\n");
    assert_says(table.numbers(0), "line 3, column \"y\": the value is missing");
    assert_eq!(table.drop_missing(0), 1);
    assert_says(table.weights(1), "line 4, column \"w\": the weight -1 is negative");
    assert_eq!(table.groups(2), [3, 2, 1, 3]);
}

#[test]
fn numbered_identifiers_are_left_out() {
    let text = rows("index,id,PassengerId,row_ID,shop_id,paid,COVID,y", 30, |i| {
        format!("{},{i},{},{},{},{},{},a", 5 * i, 3 * i + 1, 900 - 7 * i, i % 3, 4 * i, 9 * i)
    });
    assert_eq!(prepare(text, "y").unwrap().encoder.feature_names(), ["shop_id", "paid", "COVID"]);
}

#[test]
fn detection_limits_among_measurements_are_an_error() {
    let cell = |i: usize| if i % 5 == 4 { format!("<{}", i % 7) } else { (i % 40).to_string() };
    assert_says(prepare(rows("x,y", 200, |i| cell(i) + ",a"), "y"), "line 6, column \"x\": \"<4\"");
}

#[test]
fn a_point_that_may_separate_thousands_gets_a_warning() {
    let notes = |text: &str| table(text).notes();
    assert_eq!(notes("x;y\n3.750;a\n1.950;b\n"), [Note::Thousands { example: "3.750".into() }]);
    for plain in ["x;y\n3.750;a\n0.950;b\n", "x;y\n3.750;a\n9.5;b\n", "x,y\n3.750,a\n950,b\n"] {
        assert_eq!(notes(plain), []);
    }
}

#[test]
fn a_few_numbers_that_never_repeat_are_a_quantity() {
    assert!(is_continuous(&[2.0, 4.0, 6.0, 8.0]));
    assert!(!is_continuous(&[1.0, 2.0, 3.0]) && !is_continuous(&[2.0, 4.0, 6.0, 2.0]));
}

#[test]
fn a_file_of_one_column_names_the_separators() {
    assert_says(prepare("x:y\n1:a\n2:b\n", "y"), "--delimiter");
    assert_says(prepare("1 1:0.5\n-1 2:1\n", "1"), "--format libsvm");
}

#[test]
fn na_among_codes_like_itself_is_a_category() {
    let fit =
        |cells: &str| prepare(rows("x,y", 1, |_| cells.replace(' ', ",a\n") + ",a"), "y").unwrap();
    let regions = fit("EU EU NA AS N/A");
    assert_eq!(regions.encoder.feature_names(), ["x=(blank)", "x=AS", "x=EU", "x=NA"]);
    assert!(regions.notes.contains(&Note::CodeNa { column: "x".into() }));
    let later = regions.encoder.encode(&table("x,z\nNA,1\n,1\n")).unwrap();
    assert_eq!(
        (later.x.values(), later.counts.imputed()),
        (&[0., 0., 0., 1., 1., 0., 0., 0.][..], 0)
    );
    assert_eq!(fit("EMEA NA APAC").encoder.feature_names(), ["x=APAC", "x=EMEA", "x=NA"]);
    for cells in ["M F NA", "YES NO NA", "no no NA", "1 2 NA"] {
        let names = fit(cells).encoder.feature_names();
        assert!(names.iter().any(|name| name == "x=(blank)" || name == "x:missing"), "{cells}");
    }
}

#[test]
fn truth_values_are_the_same_in_any_letter_case() {
    let prepared = prepare("x,y\nTrue,TRUE\nTrue,TRUE\nTRUE,true\nfalse,False\n", "y").unwrap();
    assert_eq!(prepared.encoder.feature_names(), ["x=True", "x=false"]);
    assert_eq!((prepared.labels.indices, prepared.notes), (vec![1, 1, 1, 0], vec![]));
    let later = prepared.encoder.encode(&table("x,z\nFALSE,1\ntrue,1\n")).unwrap();
    assert_eq!((later.x.values(), later.counts.notes()), (&[0., 1., 1., 0.][..], vec![]));
}

#[test]
fn the_index_of_joined_frames_is_left_out_though_it_repeats() {
    let text = rows(",Unnamed: 0,x,y", 30, |i| format!("{},{},{i},a", i % 15, i % 10));
    assert_eq!(prepare(text, "y").unwrap().encoder.feature_names(), ["x"]);
}

#[test]
fn thousands_beside_hundreds_are_an_error() {
    for text in ["x;y\n950;a\n3.750;b\n", "x;y\n950;a\n3,750;b\n", "x\ty\n950\ta\n3.750\tb\n"] {
        assert_says(prepare(text, "y"), "line 3: the ");
        assert_says(prepare(text, "y"), "750\" may separate thousands");
    }
    assert_eq!(
        prepare("x;y\n950;a\n3,750;b\n2,5;a\n", "y").unwrap().x.values(),
        [950.0, 3.75, 2.5]
    );
}
