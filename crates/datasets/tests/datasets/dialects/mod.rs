mod layouts;
mod numbers;
mod quotes;

use std::io::{self, Read};

use dualfit_datasets::{Header, Notation, Note, ReadOptions, Table, TableReader};

use crate::{assert_says, fixture, prepare, table};

fn read(text: &str, options: ReadOptions) -> Table {
    Table::read(text.as_bytes(), "t.csv", options).unwrap()
}

fn told(notation: Notation) -> ReadOptions {
    ReadOptions { notation, ..ReadOptions::default() }
}

fn each_line(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

#[test]
fn penguins_give_the_features_that_the_file_shows() {
    let penguins = prepare(fixture("penguins.csv"), "species").unwrap();
    assert_eq!(penguins.labels.classes, ["Adelie", "Chinstrap", "Gentoo"]);
    assert_eq!(penguins.labels.counts(), [152, 68, 124]);
    assert_eq!(
        penguins.x.row(0).values(),
        [0., 0., 1., 39.1, 0., 18.7, 181., 3750., 0., 0., 1., 2007.]
    );
    assert!(penguins.notes.contains(&Note::Imputed { column: "body_mass_g".into(), cells: 2 }));
}

#[test]
fn a_table_means_the_same_however_it_is_saved() {
    let text = fixture("penguins.csv");
    let quoted = each_line(&text, |line| format!("\"{}\"", line.replace(',', "\",\"")));
    let texts = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', "\n\n  \n,,,,,,,\n"),
        text.trim_end().to_owned(),
        format!("\u{feff}{quoted}"),
        text.replace(',', "\t"),
        text.replace(',', "|"),
        text.replace(',', " "),
        text.replace(',', "    "),
        text.replace("NA", "."),
        text.replace(",3750,", ",\"3,750\","),
        format!("# Palmer penguins\n# \"raw\n{text}\nSource: Palmer Station\n"),
        text.replace(',', ";"),
        text.replace(',', ";").replace('.', ","),
        text.replace(',', "\t").replace('.', ","),
        quoted.replace('.', ","),
        quoted.replace(',', ", "),
        text.replace(',', " ,\u{a0}"),
        text.replace("NA", ""),
        text.replace("species", " SPECIES ").replace("2007", "2007.0"),
        text.replacen("Biscoe", "Ｂｉｓｃｏｅ", 1).replacen("Biscoe", "Bis  coe", 1),
        each_line(&text, |line| format!("{line},")),
        each_line(&text, |line| format!(",{line}")),
        text.lines()
            .enumerate()
            .map(|(i, line)| {
                format!("{},{line}\n", if i == 0 { String::new() } else { i.to_string() })
            })
            .collect(),
        format!("Palmer penguins, 2007 to 2009\n\n{text}"),
        format!("Penguins,,,,,,,\nExported:,2024-01-31,,,,,,\n,,,,,,,\n{text}"),
        format!("sep=;\n{}", text.replace(',', ";")),
        format!("Bird,Place,Bill,,Body,,Other,\n{text}"),
        format!("Bird,Bird,Size,Size,Size,Size,Other,Other\n{text}"),
    ];
    let wide = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    let clean = prepare(&text, "species").unwrap();
    for (n, bytes) in texts.into_iter().map(String::into_bytes).chain([wide.collect()]).enumerate()
    {
        let saved =
            prepare(bytes, "species").unwrap_or_else(|error| panic!("variant {n}: {error}"));
        assert!(saved.x == clean.x && saved.labels == clean.labels, "variant {n}");
    }
    let headerless = prepare(text.split_once('\n').unwrap().1, "1").unwrap();
    assert!(headerless.x == clean.x && headerless.notes.contains(&Note::NoHeader));
}

#[test]
fn the_header_is_told_from_data() {
    for (text, header, rows) in [
        ("a,b\n1,2\n", true, 1),
        ("1,2\n", false, 1),
        ("x\n1\n2\n", true, 2),
        ("0,1,2\n5.5,3,1\n2,2,0\n", true, 2),
        ("name,2019,2020,2021\nann,3,1,4\nbob,1,5,9\n", true, 2),
        ("name,1999,2000\nann,3,1\nbob,1,5\n", true, 2),
        ("1970,1971,1975\n3,1,4\n1,5,9\n", true, 2),
        ("ann,1950,1951\nbob,1962,1963\n", false, 2),
        ("name,400.5,401.7,class\nann,3,1,4\nbob,1,5,9\n", true, 2),
        ("1/22/20,1/23/20,Jan 2021\n3,1,4\n1,5,9\n", true, 2),
        ("31/01/2024,3\n01/02/2024,1\n", false, 2),
        ("colour,size\nred,big\nblue,big\nred,small\n", true, 3),
        ("red,big\nblue,big\nred,small\n", false, 3),
        ("red,NA,NA\nblue,1,2\nred,3,4\n", false, 3),
        ("1,,,\n1,2,3,5\n4,3,2,1\n", false, 3),
        ("a,b,c\n1,,\n1,2,3\n", true, 2),
        ("a,b,c\n1,,\n", true, 1),
        ("a,b,c\nNA,NA,NA\n1,2,3\n", true, 2),
    ] {
        assert_eq!((table(text).has_header(), table(text).nrows()), (header, rows), "{text:?}");
    }
    let told = |header| Table::read("7,3\n1,2\n".as_bytes(), "t", header).unwrap();
    assert_eq!(
        (told(Header::Present).names(), told(Header::Absent).nrows()),
        (&["7", "3"].map(String::from)[..], 2)
    );
}

#[test]
fn faults_are_named_with_their_line_whatever_the_line_ends() {
    for end in ["\n", "\r\n", "\r"] {
        for (row, expected) in [
            ("4O,a", "t.csv, line 8, column \"age\": \"4O\" is not a number"),
            ("-inf,a", "line 8, column \"age\": \"-inf\" is not finite"),
            ("1e999,a", "line 8, column \"age\": \"1e999\" is not finite"),
            ("\"1,234\",a", "line 8, column \"age\": the comma in \"1,234\" may separate"),
            ("5", "line 8: the row has 1 field"),
            ("5,a,b", "line 8: the row has 3 field"),
            ("5,\"a", "line 8: a quote opens"),
        ] {
            let text = format!("age,y\n1,a\n\n2,\"b\nc\"\n3,a\n\n{row}\n4,a\n");
            assert_says(prepare(text.replace('\n', end), "y"), expected);
        }
    }
    assert_says(prepare(b"x,y\n1,a\n2,caf\xe9\n", "y"), "line 3, column \"y\": this is not UTF-8");
    assert_says(prepare("x;z;y\n1,5;3.75;a\n2,5;9;b\n", "y"), "\"3.75\" is not a number with the");
    assert_says(Table::from_columns("t", [("x", ["1"]), ("x", ["2"])]), "two columns are named");
    assert_says(prepare("x,class\n1,a\n", "clas"), "did you mean \"class\"?");
    assert_says(prepare("x,size1,size2\n1,2,3\n", "size"), "mean \"size1\" or \"size2\"?");
    assert_says(prepare("x,y\n", "y"), "no rows");
    assert_says(prepare(" \n", "y"), "empty");
}

#[test]
fn a_last_row_is_left_out_only_if_it_is_called_a_total_or_an_average_and_is_one() {
    let ending = |last: &str| table(&format!("shop,sales\na,1.5\nb,2\na,4\n{last}\n"));
    let totalled = ending("Grand Total,7.5");
    assert_eq!(totalled.numbers(1).unwrap(), [1.5, 2.0, 4.0]);
    assert_eq!(totalled.notes(), [Note::Totals { line: 5 }]);
    assert_eq!([ending("Total,3"), ending("c,7.5")].map(|table| table.nrows()), [4, 4]);
    let averages = ["Average,2.5", "Sum,7.5\nMean,2.5", "Average,3", "c,2.5"];
    assert_eq!(averages.map(|last| ending(last).nrows()), [3, 3, 4, 4]);
}

#[test]
fn batches_hold_the_rows_of_the_whole() {
    let text =
        "x,y\n".to_owned() + &String::from_iter((0..40_000).map(|i| format!("{i},k{}\r\n", i % 7)));
    let batches = TableReader::new(text.as_bytes(), "t", Header::Auto).unwrap().map(Result::unwrap);
    let batches: Vec<Table> = batches.collect();
    assert!(batches.len() > 1);
    let x = batches.iter().flat_map(|batch| batch.numbers(0).unwrap());
    assert!(x.eq((0..40_000).map(f64::from)));
    assert!(
        batches.iter().flat_map(|batch| (0..batch.nrows()).map(|i| batch.line(i))).eq(2..40_002)
    );
}

#[test]
fn a_table_of_several_blocks_keeps_its_rows_and_groups() {
    let rows = (0..80_000).map(|i| format!("{i},g{:05}\n", i % 20_000));
    let text = "x,group\n".to_owned() + &String::from_iter(rows);
    let table = table(&text);
    assert!(table.numbers(0).unwrap().into_iter().eq((0..80_000).map(f64::from)));
    assert!(table.groups(1).into_iter().eq((0..80_000).map(|i| 1 + i % 20_000)));
    assert_says(prepare(text + "1,2,3\n", "x"), "line 80002");
}

#[test]
fn a_long_column_keeps_its_cells_as_it_grows_and_shrinks() {
    let row = |i: usize| if i % 3 == 1 { format!("{i},\n") } else { format!("{i},1\n") };
    let mut table =
        table(&String::from_iter(["x,y\n".into()].into_iter().chain((0..600_000).map(row))));
    assert_eq!(table.drop_missing(1), 200_000);
    let expected = (0..600_000).filter(|i| i % 3 != 1).map(f64::from);
    assert!(table.clone().numbers(0).unwrap().into_iter().eq(expected));
}

#[test]
fn an_endless_input_still_yields_batches() {
    struct Endless;
    impl Read for Endless {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            (&b"1\n"[..]).read(buffer)
        }
    }
    let mut reader =
        TableReader::new("x\n\n".as_bytes().chain(Endless), "t", Header::Auto).unwrap();
    assert!(reader.nth(2).unwrap().unwrap().numbers(0).unwrap().contains(&1.0));
}

#[test]
fn a_header_that_leaves_out_the_row_names_is_read_as_r_writes_it() {
    let rows =
        [("1.5", "p q", "u"), ("NA", "r", "v"), ("2", "r", "u"), ("1", "r", "u"), ("3", "r", "v")];
    let written = |quote: &str, names: [&str; 5]| {
        let row = |(name, (x, c, y))| format!("'{name}',{x},'{c}','{y}'\n");
        let below = String::from_iter(names.into_iter().zip(rows).map(row));
        format!("'x','c','y'\n{below}").replace('\'', quote)
    };
    let (counted, shuffled) = (["1", "2", "3", "4", "5"], ["7", "2", "31", "4", "9"]);
    for text in [
        written("\"", counted),
        written("\"", shuffled).replace(',', " "),
        written("\"", shuffled).replace(',', ";").replace('.', ","),
        written("", counted).replace(',', "\t"),
        written("", ["Ann", "Bob", "Cy", "Di", "Ed"]),
    ] {
        let prepared = prepare(&text, "y").unwrap_or_else(|error| panic!("{text}{error}"));
        assert_eq!(prepared.encoder.feature_names(), ["x", "x:missing", "c=p q", "c=r"], "{text}");
        assert_eq!(prepared.x.row(0).values(), [1.5, 0.0, 1.0, 0.0]);
        assert_eq!(prepared.labels.indices, [0, 1, 0, 0, 1]);
        assert!(prepared.notes.contains(&Note::RowNames));
    }
    assert_eq!(table("x,y\n1,5,\n2,6,\n3,7,\n").names(), ["x", "y"]);
    assert_eq!(
        table("Sales, by shop\nshop,x,y\na,1,5\nb,2,6\nc,3,7\n").names(),
        ["shop", "x", "y"]
    );
    assert_says(prepare("x,y\n12,5,a\n7,25,b\n9,75,a\n", "y"), "line 2: the row has 3 field");
}
