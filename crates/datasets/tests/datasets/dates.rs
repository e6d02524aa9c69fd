use dualfit_datasets::{Encoder, Error, Header, TableReader};

use crate::{Prepared, assert_says, prepare, rows, table};

/// 2024-01-31 and 2024-02-01, in days since 1970, as `date -u +%s` gives them.
const DAYS: [f64; 2] = [19753.0, 19754.0];

/// A table whose column `t` has the cells between the bars.
fn column(cells: &str) -> String {
    cells.split('|').fold("t,y\n".into(), |text, cell| format!("{text}\"{cell}\",a\n"))
}

fn fit(cells: &str) -> Result<Prepared, Error> {
    prepare(column(cells), "y")
}

/// The encoder of such a table, after it was saved and loaded.
fn saved(cells: &str) -> Encoder {
    serde_json::from_str(&serde_json::to_string(&fit(cells).unwrap().encoder).unwrap()).unwrap()
}

fn encode(encoder: &Encoder, cells: &str) -> Result<Vec<f64>, Error> {
    Ok(encoder.encode(&table(&column(cells)))?.x.into_values())
}

#[test]
fn every_spelling_that_is_not_ambiguous_gives_the_same_days() {
    let spellings = [
        "2024-01-31|2024-02-01",
        "2024-1-31|2024-2-1",
        "2024/01/31|2024/02/01",
        "2024.01.31|2024.02.01",
        "2024年1月31日|2024年2月1日",
        "31/01/2024|01/02/2024",
        "31-01-2024|01-02-2024",
        "31/01/24|01/02/24",
        "1/31/2024|2/1/2024",
        "1/31/24|2/1/24",
        "31.01.2024|01.02.2024",
        "31. 1. 2024|1. 2. 2024",
        "31.01.24|01.02.24",
        "31 Jan 2024|1 Feb 2024",
        "31-Jan-24|1-Feb-24",
        "31JAN2024|01feb2024",
        "January 31, 2024|February 1st, 2024",
        "Wednesday, January 31, 2024|Thu, 1 Feb 2024",
        "31/01/2024|Feb 2024",
        "2024-01-31|2024-02",
    ];
    for cells in spellings {
        let prepared = fit(cells).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!((prepared.x.values(), &prepared.notes[..]), (&DAYS[..], &[][..]), "{cells}");
        for later in spellings {
            assert_eq!(encode(&prepared.encoder, later).unwrap(), DAYS, "{cells}, then {later}");
        }
    }
    assert_eq!(fit("01.02.2024|01.02.1970").unwrap().x.values(), [DAYS[1], 31.0]);
    assert_eq!(fit("Feb-70|Jan-71").unwrap().x.values(), [31.0, 365.0]);
    assert_eq!(fit("1970Q1|1970 Q2|Q1 1971").unwrap().x.values(), [0.0, 90.0, 365.0]);
    assert_eq!(fit("1-Sept-70|2-Jan-70").unwrap().x.values(), [243.0, 1.0]);
}

#[test]
fn times_are_shares_of_a_day_in_utc() {
    for (cell, days) in [
        ("2000-01-01 12:00", 10957.5),
        ("1969-12-31T06:00:00.000", -0.75),
        ("1970-01-01T09:00:00+03:00", 0.25),
        ("1970-01-01 01:30:00 -0430", 0.25),
        ("1970-01-01 09:00:00+03", 0.25),
        ("1970-01-01T18:00:00Z", 0.75),
        ("1970-01-01 18:00:00 UTC", 0.75),
        ("Thu, 01 Jan 1970 18:00:00 GMT", 0.75),
        ("1/13/1970 6:00 PM", 12.75),
        ("1/13/1970 12:00:00 AM", 12.0),
        ("Jan 13, 1970 at 12:00pm", 12.5),
        ("13.01.1970, 06:00", 12.25),
    ] {
        assert_eq!(fit(cell).unwrap().x.values(), [days], "{cell}");
    }
}

#[test]
fn a_date_that_is_ambiguous_or_cannot_be_read_is_an_error() {
    for (cells, expected) in [
        (
            "01/01/2024|01/02/2024",
            r#"line 3, column "t": "01/02/2024" may be 2024-02-01 or 2024-01-02"#,
        ),
        ("24/01/15|24/02/16", r#""24/01/15" may be 2015-01-24 or 2024-01-15"#),
        (
            "31/01/2024|01/31/2024",
            r#"line 3, column "t": "01/31/2024" has day and month in another"#,
        ),
        ("1970-01-02|1970-02-30", r#"line 3, column "t": "1970-02-30" is not a date"#),
        ("1-Feb-85|1-Feb-55", r#""1-Feb-55" is not a date"#),
        ("15/03/30|16/03/30", r#""15/03/30" is not a date"#),
        ("1 Jan 2024|1 März 2024", r#""1 März 2024" is not a date"#),
        ("Jan-24|Feb-24", r#""Jan-24" is not a date"#),
        ("1.2.24|1.3.24", r#""1.2.24" is not a date"#),
        ("2024-01-31 10:00 CET", r#""2024-01-31 10:00 CET" is not a date"#),
    ] {
        assert_says(fit(cells), expected);
        assert_says(fit(cells), "write dates as 2024-01-31");
        assert_says(fit(cells), "--ignore or --categorical");
    }
}

#[test]
fn codes_are_not_taken_for_dates() {
    for code in ["10.1.22.5", "20-45-67", "1234-05", "10-19", "1.2.3", "May", "Market 12", "1/2000"]
    {
        assert_eq!(
            fit(&format!("{code}|{code}")).unwrap().encoder.feature_names(),
            [format!("t={code}")]
        );
    }
}

#[test]
fn later_files_that_do_not_show_their_order_have_that_of_the_training_file() {
    assert_eq!(encode(&saved("31/01/2024"), "01/02/2024").unwrap(), [DAYS[1]]);
    assert_eq!(encode(&saved("01/31/2024"), "02/01/2024").unwrap(), [DAYS[1]]);
    let notes = |cells| saved("31/01/2024").encode(&table(&column(cells))).unwrap().counts.notes();
    assert!(notes("02/03/2024|14/03/2024").is_empty());
    assert!(notes("02/03/2024|03/14/2024")[0].to_string().contains("read in the other order"));
    for training in ["2024-01-31", "31.01.2024"] {
        assert_says(encode(&saved(training), "01/02/2024"), "may be 2024-02-01 or 2024-01-02");
    }
}

#[test]
fn all_batches_of_a_file_are_read_in_one_order() {
    let last_value = |encoder: Encoder, telling: usize| {
        let cell = |i| if i == telling { "01/31/2024,a" } else { "02/01/2024,a" };
        let text = rows("t,y", 40_000, |i| cell(i).into());
        let mut batches = TableReader::new(text.as_bytes(), "t", Header::Auto)?;
        batches.try_fold(0.0, |_, batch| Ok::<_, Error>(encoder.encode(&batch?)?.x.values()[0]))
    };
    assert_eq!(last_value(saved("31/01/2024"), 0).unwrap(), DAYS[1]);
    assert_says(last_value(saved("31/01/2024"), 39_998), "line 40000");
}
