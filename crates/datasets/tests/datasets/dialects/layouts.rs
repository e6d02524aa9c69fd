//! Separators, names, encodings, and the lines around a table.

use dualfit_datasets::{Decimal, Header, Notation, Note, ReadOptions, Table};

use super::{read, told};
use crate::{assert_says, prepare, table};

#[test]
fn numpys_files_have_their_names_in_a_comment() {
    for text in [
        "# a b y\n1.0e+00 2.0e+00 3.0e+00\n4.0e+00 5.0e+00 6.0e+00\n",
        "# a,b,y\n1,2,3\n4,5,6\n# the end\n",
        "# a,b,y\n1 2 3\n4 5 6\n",
        "# a b y\n1,2,3\n4,5,6\n",
        "# run 7, \"quick\n#\n#   a    b    y\n# ---\n    1    2\t3\n# pause\n    4    5    6  \n",
        "# made by hand\na b y\n1 2 3\n4 5 6\n",
        "#one,two,three\na,b,y\n1,2,3\n4,5,6\n",
        "a\t\tb\ty\n1\t2\t3\n4\t5\t\t6\n",
        "a,b,y\n-,,$\n1,2,3\n4,5,6\n",
        "a,b,y\nmm,(kg),m/s\n1,2,3\n4,5,6\n",
        "Sales, by shop, in 2024, net\na,b,y\n1,2,3\n4,5,6\n",
    ] {
        let table = table(text);
        assert_eq!(table.names(), ["a", "b", "y"], "{text}");
        assert_eq!(table.numbers(2).unwrap(), [3.0, 6.0], "{text}");
    }
    assert_eq!(table("# a b\n\n1 2\n3 4\n").line(1), 4);
    assert_eq!(table("name,x\nann,(none)\nbob,1\ncy,2\n").nrows(), 3);
    assert!(!table("# nothing but a remark\n1 2\n3 4\n").has_header());
}

#[test]
fn a_hash_can_start_a_name_or_a_value() {
    assert_eq!(table("#,name\n1,a\n2,b\n").names(), ["#", "name"]);
    assert_eq!(table("# of rooms,price\n1,5\n2,6\n").names(), ["# of rooms", "price"]);
    assert_eq!(table("#ff0000,1\n#00ff00,2\nblue,3\n").nrows(), 3);
    assert_eq!(table("tag,n\n# one,1\n#two,2\n").nrows(), 2);
    assert_eq!(table("# a,b\n1,5\n2,6\n").column("# a").unwrap(), 0);
}

#[test]
fn the_words_of_one_column_stay_together() {
    for text in ["dose\n5 mg\n7 mg\n", "start date\n1 Jan 2024\n2 Jan 2024\n", "a b\nc d\ne f\n"] {
        assert_eq!(table(text).names().len(), 1, "{text}");
    }
    for delimiter in [' ', ':'] {
        let options = told(Notation { delimiter: Some(delimiter), ..Notation::default() });
        assert_eq!(
            read(&"a b\nc d\ne f\n".replace(' ', &delimiter.to_string()), options).names(),
            ["a", "b"]
        );
    }
    let options = told(Notation { delimiter: Some('"'), ..Notation::default() });
    assert_says(Table::read(&b"a\n1\n"[..], "t", options), "cannot separate columns");
}

#[test]
fn spaces_separate_words_if_quotes_protect_other_spaces() {
    let table = table("group town\na \"Ely, UK\"\nb Rome\na \"Bath, UK\"\nb \"Hull, UK\"\n");
    assert_eq!(
        (table.names(), table.groups(0)),
        (&["group", "town"].map(String::from)[..], vec![1, 2, 1, 2])
    );
}

#[test]
fn one_column_of_decimal_commas_is_not_two() {
    assert_eq!(table("x\n2,79\n3\n-0,5\n").numbers(0).unwrap(), [2.79, 3.0, -0.5]);
    let (text, decimal) = ("floor area\n2,5\n3,25\n", Some(Decimal::Comma));
    assert_eq!(table(text).names().len(), 2);
    let earlier = Notation { decimal, ..Notation::default() };
    let later = read(text, ReadOptions { earlier, ..ReadOptions::default() });
    assert_eq!(later.numbers(0).unwrap(), [2.5, 3.25]);
}

#[test]
fn a_repeated_name_stays_with_its_first_column() {
    let table = table("x,x,x.1,x,y\n1,2,3,4,5\n");
    assert_eq!(table.names(), ["x", "x.2", "x.1", "x.3", "y"]);
    assert_eq!(table.notes(), [Note::Renamed { names: vec!["x.2".into(), "x.3".into()] }]);
}

#[test]
fn notes_below_a_table_are_skipped_and_named() {
    let data = "shop,x,z,y\na,1,2,3\nb,4,5,6\nc,7,8,9\n";
    for (below, lines) in [
        ("Source: the shops\n", 1),
        ("\n(3 rows affected)\n", 1),
        (",,,\nFigures are rounded,,,\nExported:,2024-01-31,,\n", 2),
        ("* rounded, and, where, needed, estimated\n", 1),
        ("\u{1a}", 1),
        ("```\n", 1),
    ] {
        let text = format!("{data}{below}");
        let table = Table::read_every_row(text.as_bytes(), "t", Header::Auto).unwrap();
        assert_eq!(table.numbers(3).unwrap(), [3.0, 6.0, 9.0], "{below}");
        assert!(matches!(table.notes()[..], [Note::Footer { lines: n, .. }] if n == lines));
    }
    assert_eq!(table(&format!("{data}Ann Lee,,,\n")).nrows(), 4);
    for cut_short in ["d", "d,1", "Ann Lee,1,2"] {
        assert_says(prepare(format!("{data}{cut_short}"), "y"), "line 5: the row has");
    }
}

#[test]
fn short_rows_are_filled_only_if_it_is_plain_what_they_lack() {
    for text in
        ["x,y,remark\n1,2\n3,4,late\n5,6\n7,8,wet\n", "x,y,u,v\n1,2\n3,4,,1\n5,6,1\n7,8,1,1\n"]
    {
        assert_eq!(table(text).numbers(1).unwrap(), [2.0, 4.0, 6.0, 8.0]);
        assert_eq!(table(text).notes(), [Note::ShortRows]);
    }
    assert_says(prepare("x,y,z\n1,2\n3,4,5\n6,7\n8,9,1\n2,3,4\n", "y"), "line 2: the row has 2");
}

#[test]
fn an_encoding_is_named_and_a_byte_order_mark_overrules_it() {
    let named =
        |label: &str| told(Notation { encoding: Some(label.into()), ..Notation::default() });
    let names =
        |bytes: &[u8], label| Table::read(bytes, "t", named(label)).map(|t| t.names().join(" "));
    assert_eq!(names(b"Gr\xf6\xdfe,\x80\n1,2\n", "Windows-1252").unwrap(), "Größe €");
    assert_eq!(names(b"\x93\xfa\x96\x7b,y\n1,2\n", "shift_jis").unwrap(), "日本 y");
    assert_eq!(names("\u{feff}Größe,y\n1,2\n".as_bytes(), "latin1").unwrap(), "Größe y");
    assert_says(names(b"Gr\xf6\xdfe,y\n1,2\n", "utf8"), "line 1: this is not UTF-8");
    assert_says(names(b"x\n1\n", "ansi"), "\"ansi\" is no encoding's name");
    let wide = Vec::from_iter("x,y\n1,2\n".encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(names(&wide, "utf-16le").unwrap(), "x y");
    assert_says(prepare(wide, "y"), "--encoding");
}

#[test]
fn a_later_file_is_read_with_the_notation_of_the_earlier() {
    let notation = Notation {
        encoding: Some("latin1".into()),
        delimiter: Some(':'),
        decimal: Some(Decimal::Comma),
        missing: vec!["-1".into()],
        sheet: None,
    };
    let bytes = &b"\xe9:y\n2.500:1\n-1:2\n"[..];
    let earlier = Table::read(bytes, "t", told(notation.clone())).unwrap().notation();
    let mut later =
        Table::read(bytes, "t", ReadOptions { earlier, ..ReadOptions::default() }).unwrap();
    later.drop_missing(later.column("é").unwrap());
    assert_eq!((later.numbers(0).unwrap(), later.notation()), (vec![2500.0], notation));
}
