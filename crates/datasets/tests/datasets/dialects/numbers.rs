//! Amounts, decimal marks and missing values.

use dualfit_datasets::{Decimal, Notation, Note, ReadOptions, Table, TableReader};

use super::{read, told};
use crate::{assert_says, prepare, rows, table};

/// A table whose first column has these cells, and whose second shows the decimal mark.
fn column(cells: &[&str], other: &str) -> Table {
    table(&rows("x;z", cells.len(), |i| format!("\"{}\";{other}", cells[i].replace('"', "\"\""))))
}

fn after(decimal: Decimal) -> ReadOptions {
    let earlier = Notation { decimal: Some(decimal), ..Notation::default() };
    ReadOptions { earlier, ..ReadOptions::default() }
}

/// The first column of all batches.
fn streamed(text: &str, options: ReadOptions) -> Result<Vec<f64>, dualfit_datasets::Error> {
    let batches = TableReader::new(text.as_bytes(), "t.csv", options)?;
    Ok(batches.map(|batch| batch?.numbers(0)).collect::<Result<Vec<_>, _>>()?.concat())
}

#[test]
fn amounts_are_numbers_under_either_decimal_mark() {
    for (cell, value) in [
        ("$1,234.00", 1234.0),
        ("1,234", 1234.0),
        ("-1,234,567.5", -1_234_567.5),
        ("12,34,567", 1_234_567.0),
        ("1 234.5", 1234.5),
        ("1\u{202f}234", 1234.0),
        ("1'234.50 CHF", 1234.5),
        ("1,234.50 €", 1234.5),
        ("(3.5)", -3.5),
        ("1,200.50-", -1200.5),
        ("$ (1,200)", -1200.0),
        ("($7)", -7.0),
        ("-US$5", -5.0),
        ("$-5", -5.0),
        ("−£.5", -0.5),
        ("$ -", 0.0),
        ("EUR 12", 12.0),
        ("$12 USD", 12.0),
        ("R$ 12", 12.0),
        ("12 zł", 12.0),
        ("12%", 0.12),
        ("-0.7 %", -0.007),
        ("=\"0123\"", 123.0),
        ("'12.5", 12.5),
        ("12e3", 12_000.0),
    ] {
        assert_eq!(column(&[cell], "0.5").numbers(0).unwrap(), [value], "{cell}");
        if !cell.starts_with("12,34") {
            let swapped = cell.replace('.', "_").replace(',', ".").replace('_', ",");
            assert_eq!(column(&[&swapped], "0,5").numbers(0).unwrap(), [value], "{swapped}");
        }
    }
    assert_eq!(column(&["Rs. 12", "－０．５"], "0.5").numbers(0).unwrap(), [12.0, -0.5]);
    for cell in [
        "1,23.5",
        "1234,567.5",
        "0,123.5",
        "1,234 567",
        "(5",
        "-(5)",
        "CAD-12",
        "65-",
        "-1.5-",
        "5$%",
    ] {
        assert!(column(&[cell], "0.5").numbers(0).is_err(), "{cell}");
    }
}

#[test]
fn a_column_has_one_unit() {
    let numbers = |cells: &[&str]| column(cells, "0.5").numbers(0);
    assert_eq!(numbers(&["$5", "7", "0 €"]).unwrap(), [5.0, 7.0, 0.0]);
    assert_eq!(numbers(&["0", "5%"]).unwrap(), [0.0, 0.05]);
    assert_says(numbers(&["$5", "7 €"]), "line 3, column \"x\": \"7 €\" is in another unit");
    assert_says(numbers(&["5%", "7"]), "line 2, column \"x\": \"5%\" is in another unit");
    for (early, late) in [("5%", "5"), ("5", "5%"), ("$5", "£5")] {
        let text =
            rows("x,z", 1 << 15, |i| format!("{},a", if i < 1 << 14 { early } else { late }));
        assert_says(streamed(&text, ReadOptions::default()), "line 16386");
    }
}

#[test]
fn a_mark_that_may_separate_thousands_is_settled_or_named() {
    for (text, value) in [
        ("x,z\n\"1,234\",0.5\n", 1234.0),
        ("x,z\n\"1,234\",a\n950,b\n", 1234.0),
        ("x,z\n\"1,234\",a\n\"1,234,567\",b\n", 1234.0),
        ("x,z\n\"$1,234\",a\n", 1234.0),
        ("x,z\n\"1,234\",a\n\"0,5\",b\n", 1.234),
        ("x;z\n1.234;2,5\n2.345;NA\n", 1234.0),
        ("x\tz\n1.234\t1.234.567\n", 1234.0),
        ("x,z\n1.234,\"1,2\"\n2.345,a\n", 1.234),
        ("x\tz\n1.234\t192.168.100.200\n", 1.234),
    ] {
        assert_eq!(table(text).numbers(0).unwrap()[0], value, "{text}");
    }
    for text in ["x,z\n\"1,234\",a\n\"2,500\",b\n", "x\tz\n1,234\t1\n", "x;z\n1,234 €;1\n"] {
        assert_says(table(text).numbers(0), "may separate thousands or decimals; name the");
        for (decimal, value) in [(Decimal::Point, 1234.0), (Decimal::Comma, 1.234)] {
            let options = told(Notation { decimal: Some(decimal), ..Notation::default() });
            assert_eq!(read(text, options).numbers(0).unwrap()[0], value, "{text}");
        }
    }
    assert_eq!(table("x;z\n1,234;1\n").notes(), [Note::Thousands { example: "1,234".into() }]);
    assert_eq!(table("x;z\n1,234;0.5\n").notes(), [Note::Grouped { example: "1,234".into() }]);
}

#[test]
fn an_earlier_decimal_mark_settles_what_a_file_leaves_open_however_far_down() {
    for lead in [0, 40_000] {
        let last = |cells: &str, earlier| {
            let text = rows("x\tz", lead, |i| format!("{i}\t1")) + cells;
            streamed(&text, after(earlier)).map(|numbers| numbers[lead..].to_vec())
        };
        assert_eq!(last("2.500\t1\n", Decimal::Comma).unwrap(), [2500.0]);
        assert_eq!(last("2,500\t1\n", Decimal::Comma).unwrap(), [2.5]);
        assert_eq!(last("2.500\t1\n", Decimal::Point).unwrap(), [2.5]);
        assert_eq!(last("2,500\t1\n", Decimal::Point).unwrap(), [2500.0]);
        assert_eq!(last("2.500\t1\n2.5\t1\n", Decimal::Comma).unwrap(), [2.5, 2.5]);
        assert_eq!(last("2,500\t1,5\n", Decimal::Point).unwrap(), [2.5]);
    }
    let text = rows("x\tz", 40_000, |_| "2.500\t1".into()) + "2.5\t1\n";
    assert_says(streamed(&text, after(Decimal::Comma)), "--decimal");
    assert_says(streamed("x,z\n2.500,1\n", after(Decimal::Comma)), "line 2: the point in");
}

#[test]
fn a_mark_that_shows_late_is_the_tables() {
    let table = table(&(rows("x;z", 50_000, |i| format!("{i};a")) + "2,5;b\n"));
    assert_eq!(table.numbers(0).unwrap()[49_999..], [49_999.0, 2.5]);
    assert_eq!(table.notation().decimal, Some(Decimal::Comma));
}

#[test]
fn the_markers_of_other_programs_are_missing_values() {
    for marker in [".", "\\N", "#DIV/0!", "#VALUE!", "#NAME?", "#WERT!", "-nan", " NULL\u{a0}"] {
        let mut table = table(&format!("x,y\n1,{marker}\n2,0\n3,1\n"));
        assert_eq!(table.drop_missing(1), 1, "{marker}");
    }
}

#[test]
fn the_users_markers_are_missing_values_in_any_spelling_of_a_number() {
    let missing = ["-999", "-", "no data"].map(String::from).to_vec();
    let text = "x,y\n-,a\n-999,b\n-999.00,c\n-9.99e2,d\nno  data,e\n999,f\n-99,f\n";
    let mut table = read(text, told(Notation { missing, ..Notation::default() }));
    assert_eq!((table.drop_missing(0), table.numbers(0).unwrap()), (5, vec![999.0, -99.0]));
}

#[test]
fn codes_with_an_e_keep_their_spelling() {
    let classes = prepare("x,y\n1,1E5\n2,10E4\n3,A7\n4,B7\n", "y").unwrap().labels.classes;
    assert_eq!(classes, ["10E4", "1E5", "A7", "B7"]);
    let known = ["100000", "A7"].map(String::from);
    assert_eq!(table("x,y\n1,A7\n2,1E5\n").labels_as(1, &known).unwrap().indices, [1, 0]);
}
