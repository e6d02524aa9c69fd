//! Parquet, workbooks and compressed text. `fixtures/tables/make.py` writes the samples.

use std::io::{Cursor, Read, Write};
use std::sync::Arc;

use dualfit_datasets::{DataFile, Error, Notation, Note, ReadOptions, Table, libsvm, limits};
use flate2::write::GzEncoder;
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::metadata::{
    FileMetaData, ParquetMetaData, ParquetMetaDataReader, ParquetMetaDataWriter,
};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use crate::assert_says;

fn sample(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/../../fixtures/tables/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn file(bytes: &[u8]) -> Result<DataFile, Error> {
    DataFile::from_stream(Cursor::new(bytes.to_vec()), "t")
}

fn read(bytes: &[u8], notation: Notation) -> Result<Table, Error> {
    file(bytes)?.table(ReadOptions { notation, ..ReadOptions::default() })
}

fn plain(bytes: &[u8]) -> Result<Table, Error> {
    read(bytes, Notation::default())
}

fn sheet(name: &str) -> Notation {
    Notation { sheet: Some(name.into()), ..Notation::default() }
}

/// Each column as `name: cell|cell|…`, with every row.
fn cells(bytes: &[u8], notation: Notation) -> Result<Vec<String>, Error> {
    let keep = read(bytes, notation.clone())?.names().to_vec();
    let mut columns = Vec::from_iter(keep.iter().map(|name| (name.clone(), Vec::new())));
    for batch in file(bytes)?.batches(ReadOptions { notation, keep, ..ReadOptions::default() })? {
        columns
            .iter_mut()
            .zip(batch?.kept())
            .for_each(|(all, (_, new))| all.1.extend_from_slice(new));
    }
    Ok(columns.iter().map(|(name, cells)| format!("{name}: {}", cells.join("|"))).collect())
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[test]
fn each_parquet_type_is_read_as_what_it_stands_for() {
    let expected = [
        "zip: 01234|250.10|",
        "u32: 4294967295|0|",
        "u64: 18446744073709551615|7|",
        "i8: -128|127|",
        "i64: -9007199254740993|-999|",
        "f16: 0.1|-2048|NaN",
        "f32: 0.1|100|",
        "cents: -0.05|12.50|",
        "wide: -12345678901234567.891|1.000|",
        "date: 2024-02-29|1969-12-31|",
        "ms: 2024-02-29 12:30:01.250000|1969-12-31 00:00:00|",
        "oslo: 2024-02-29 13:30:01.250000+01:00|1969-12-31 01:00:00+01:00|",
        "time: 12:30:01.250000|00:00:00|",
        "span: 36:00:00|-00:01:30|",
        "key: 80000000-0000-0000-0000-00000000000a|00000000-0000-0000-0000-000000000000|",
        "trip.km: 1.5||",
        "trip.took: 00:02:00||",
        "none: ||",
    ];
    let of = |name| cells(&sample(name), Notation::default()).unwrap();
    assert_eq!(of("types.parquet"), expected);
    assert_eq!(of("int96.parquet"), [expected[10], expected[7]]);
    assert_eq!(of("polars.parquet"), [expected[0], expected[13]]);

    let table = plain(&sample("types.parquet")).unwrap();
    assert_eq!(table.nrows(), 2, "a row without values is left out");
    assert_eq!(table.numbers(table.column("f32").unwrap()).unwrap(), [0.1, 100.0]);
    assert!(
        !table.is_numeric(table.column("zip").unwrap()).unwrap(),
        "strings of digits are codes"
    );
    let left_out = |note| if let Note::LeftOut { column, .. } = note { column } else { panic!() };
    assert_eq!(Vec::from_iter(table.notes().into_iter().map(left_out)), ["tags", "blob"]);
}

#[test]
fn zones_and_periods_are_spelt_as_pandas_writes_them() {
    let of = |name| cells(&sample(name), Notation::default()).unwrap();
    let (found, expected) = (of("calendars.parquet"), of("calendars.csv"));
    assert_eq!(found.len(), 24);
    found.iter().zip(&expected).for_each(|(found, expected)| assert_eq!(found, expected));
    assert!(found[1].starts_with("Australia/Sydney: 2024-01-06 09:00:00+11:00|"));
    assert_says(
        plain(&sample("mars.parquet")),
        r#""landed" has the unknown time zone "Mars/Gale""#,
    );
}

#[test]
fn given_markers_are_missing_in_parquet_too() {
    for (column, marker) in [("i64", "-999"), ("zip", "01234"), ("cents", "12.5"), ("f32", "0.1")] {
        let notation = Notation { missing: vec![marker.into()], ..Notation::default() };
        let mut table = read(&sample("types.parquet"), notation).unwrap();
        assert_eq!(table.drop_missing(table.column(column).unwrap()), 1, "{column}");
    }
}

#[test]
fn every_codec_and_encoding_gives_the_same_cells() {
    let table = plain(&sample("encodings.parquet")).unwrap();
    let column = |name| table.column(name).unwrap();
    for name in ["none", "snappy", "gzip", "zstd", "lz4", "s"] {
        let labels = table.labels_as(column(name), &[]).unwrap();
        let found = labels.indices.iter().map(|&k| labels.classes[k].clone());
        assert!(found.eq((0..60).map(|i| format!("word{}", i * i % 19))), "{name}");
    }
    assert_eq!(table.numbers(column("n")).unwrap(), Vec::from_iter((0..60).map(f64::from)));
    assert_eq!(table.numbers(column("x")).unwrap()[59], 14.75);
}

/// One row group with the row's number `n`, and `word`.
fn long_parquet(rows: i64, word: impl Fn(i64) -> Vec<u8>) -> Vec<u8> {
    let schema = "message m { required int64 n; required binary word (STRING); }";
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    column.typed::<Int64Type>().write_batch(&Vec::from_iter(0..rows), None, None).unwrap();
    column.close().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let words = Vec::from_iter((0..rows).map(|i| word(i).into()));
    column.typed::<ByteArrayType>().write_batch(&words, None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn a_large_row_group_comes_in_batches() {
    // More words than the reader has slots for.
    let word = |i: i64| format!("w{}", i * i % 9973);
    let bytes = long_parquet(40_000, |i| word(i).into());
    let (mut rows, mut batches) = (0, 0);
    for batch in file(&bytes).unwrap().batches(ReadOptions::default()).unwrap() {
        let batch = batch.unwrap();
        let (groups, mut seen) = (batch.groups(1), std::collections::HashMap::new());
        for (row, n) in batch.numbers(0).unwrap().into_iter().enumerate() {
            assert_eq!((n, batch.line(row)), (rows as f64, rows as u64 + 1));
            assert_eq!(*seen.entry(groups[row]).or_insert(word(rows)), word(rows));
            rows += 1;
        }
        batches += 1;
    }
    assert_eq!((rows, batches), (40_000, 3));
    assert_says(plain(&long_parquet(9, |i| vec![124 + i as u8])), "at row 5 (a text is not UTF-8)");
}

#[test]
fn a_column_may_outgrow_its_dictionary_in_each_row_group() {
    // Each group has other words at the same places of its dictionary.
    let word = |i: usize| (i % 7 != 3).then(|| format!("w{}", i / 20_000 + i % 20_000 / 9));
    for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
        let schema = parse_message_type("message m { optional binary word (STRING); }").unwrap();
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_page_size_limit(9000)
            .set_data_page_row_count_limit(1500);
        let (schema, properties) = (Arc::new(schema), Arc::new(properties.build()));
        let mut writer = SerializedFileWriter::new(Vec::new(), schema, properties).unwrap();
        for rows in [0..20_000, 20_000..40_000, 40_000..70_000] {
            let levels = Vec::from_iter(rows.clone().map(|i| i16::from(word(i).is_some())));
            let words = Vec::from_iter(rows.filter_map(word).map(|word| word.as_str().into()));
            let mut group = writer.next_row_group().unwrap();
            let mut column = group.next_column().unwrap().unwrap();
            column.typed::<ByteArrayType>().write_batch(&words, Some(&levels), None).unwrap();
            column.close().unwrap();
            group.close().unwrap();
        }
        let bytes = writer.into_inner().unwrap();
        let rows = |t: Table| (0..t.nrows()).map(move |i| (t.line(i), t.text(i, 0).unwrap()));
        let expected = (1..).zip((0..70_000).map(|i| word(i).unwrap_or_default()));
        let batches = file(&bytes).unwrap().batches(ReadOptions::default()).unwrap();
        assert!(batches.flat_map(|batch| rows(batch.unwrap())).eq(expected.clone()));
        assert!(rows(plain(&bytes).unwrap()).eq(expected.filter(|(_, word)| !word.is_empty())));
    }
}

#[test]
fn a_long_file_on_disk_keeps_each_spelling_and_line() {
    // Numbers among words, and texts too long to be their own keys.
    let long = |k: usize| format!("{}{k}", "long ".repeat(8).trim());
    let word = |i: usize| match i % 50 {
        47 => ["1.5", "1.50"][i / 50 % 2].to_owned(),
        48 => long(i % 3),
        _ => format!("w{}", i * i % 997),
    };
    let blank = |i: usize| if i % 1000 == 999 { "\n" } else { "" };
    let text = crate::rows("a,b", 70_000, |i| format!("{},v{}{}", word(i), i % 5, blank(i)));
    for bytes in [gzip(text.as_bytes()), text.into_bytes()] {
        let mut stored = tempfile::NamedTempFile::new().unwrap();
        stored.write_all(&bytes).unwrap();
        let mut table = Table::open(stored.path()).unwrap();
        table.retain(|i| i % 11 > 0);
        let kept = || (0..70_000).filter(|i| i % 11 > 0);
        let labels = table.labels_as(0, &[]).unwrap();
        assert!(labels.indices.iter().map(|&k| labels.classes[k].clone()).eq(kept().map(word)));
        let lines = (0..table.nrows()).map(|row| table.line(row) as usize);
        assert!(lines.eq(kept().map(|i| 2 + i + i / 1000)));
    }
}

#[test]
fn a_page_with_too_few_texts_is_an_error() {
    let mut bytes = long_parquet(2, |i| format!("word{i}").into());
    // The first text of the dictionary swallows the second.
    let first = bytes.windows(9).position(|bytes| bytes == b"\x05\0\0\0word0").unwrap();
    bytes[first] = 14;
    assert_says(survive(&bytes, Notation::default()), "damaged");
}

/// The file, with a footer that claims so many rows.
fn claiming(rows: i64, mut bytes: Vec<u8>) -> Vec<u8> {
    let old =
        ParquetMetaDataReader::new().parse_and_finish(&bytes::Bytes::from(bytes.clone())).unwrap();
    let group = old.row_group(0).clone().into_builder().set_num_rows(rows).build().unwrap();
    let head = FileMetaData::new(1, rows, None, None, old.file_metadata().schema_descr_ptr(), None);
    let new = ParquetMetaData::new(head, vec![group]);
    ParquetMetaDataWriter::new(&mut bytes, &new).finish().unwrap();
    bytes
}

#[test]
fn a_footer_s_count_of_rows_is_not_believed() {
    let claim = |rows| plain(&claiming(rows, long_parquet(9, |_| b"a".into())));
    assert_eq!(claim(9).unwrap().nrows(), 9);
    for rows in [8, 10, 1_000_000, -1] {
        assert_says(claim(rows), "damaged");
    }
    for rows in [100_000_000, i64::MAX] {
        assert_says(claim(rows), "limit");
    }
}

#[test]
fn a_report_is_read_as_its_csv_would_be() {
    for name in ["report.xlsx", "report.xls"] {
        let table = read(&sample(name), sheet("report")).unwrap();
        assert_eq!(table.numbers(1).unwrap(), [1.234, 950.0, 2.5], "{name}");
        assert_eq!([table.line(0), table.line(2)], [5, 7]);
        assert!(matches!(table.notes()[..], [Note::Title { .. }, Note::Totals { line: 8 }]));
        let expected = [
            "town: Oslo; north|Bergen|Bodø|Total",
            "kg: 1.234|950|2.5|953.734",
            "day: 2024-02-29 14:30:00|1999-12-31|1904-03-01|",
            "at: 09:05:00|23:59:59|00:00:00|",
            "took: 36:00:00|06:00:00|03:00:00|",
            "paid: True|False|True|",
        ];
        assert_eq!(cells(&sample(name), sheet("1")).unwrap(), expected, "{name}");
    }
}

#[test]
fn a_sheet_is_never_guessed() {
    let book = sample("report.xlsx");
    assert_says(
        plain(&book),
        r#""Report", "Stray", "Formulas" all hold data; choose one with --sheet"#,
    );
    assert_says(
        read(&book, sheet("Sales")),
        r#"no sheet "Sales"; the sheets are "Report", "Empty""#,
    );
    assert_says(read(&book, sheet("Formulas")), "the formula in AB3 has no saved result");

    // A model's sheet counts where the workbook has it. How its text was written does not.
    let earlier = Notation {
        delimiter: Some(';'),
        encoding: Some("utf-16le".into()),
        decimal: Some(dualfit_datasets::Decimal::Comma),
        ..sheet("Report")
    };
    let later = |bytes: &[u8]| {
        let options = ReadOptions { earlier: earlier.clone(), ..ReadOptions::default() };
        file(bytes).unwrap().table(options).unwrap()
    };
    assert_eq!(later(&book).numbers(1).unwrap(), [1.234, 950.0, 2.5]);
    assert_eq!(later(&sample("orders.xlsx")).nrows(), 24);
}

#[test]
fn a_stray_cell_far_away_adds_one_row_and_one_column() {
    let expected = ["x: 1||#N/A|5|", "y: 2||4|6|", "column3: ||||oops"];
    assert_eq!(cells(&sample("report.xlsx"), sheet("Stray")).unwrap(), expected);
}

/// A workbook's parts, each after `edit`, in a new archive.
fn rezipped(
    book: &[u8],
    method: CompressionMethod,
    mut edit: impl FnMut(&str, &mut Vec<u8>),
) -> Vec<u8> {
    let mut old = ZipArchive::new(Cursor::new(book)).unwrap();
    let mut new = ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        let (mut part, mut bytes) = (old.by_index(index).unwrap(), Vec::new());
        part.read_to_end(&mut bytes).unwrap();
        let name = str::from_utf8(part.name_raw()).unwrap();
        edit(name, &mut bytes);
        new.start_file(name, SimpleFileOptions::default().compression_method(method)).unwrap();
        new.write_all(&bytes).unwrap();
    }
    new.finish().unwrap().into_inner()
}

#[test]
fn each_row_of_a_merged_range_has_its_value() {
    let of = |name| cells(&sample(name), Notation::default()).unwrap();
    assert_eq!(of("groups.xlsx"), of("groups.csv"));
    for name in ["merged.xlsx", "merged.xls"] {
        let table = plain(&sample(name)).unwrap();
        assert!(matches!(table.notes()[..], [Note::Title { .. }]), "{:?}", table.notes());
        assert_eq!(Vec::from_iter((0..table.nrows()).map(|i| table.line(i))), [5, 6, 7, 8, 9]);
        let expected = [
            "farm: Ås, east|Ås, east|Ås, east|Voss|Voss",
            "kg: 1||3|4|5",
            "price: 0.5||0.75|0.25|0.25",
        ];
        assert_eq!(of(name), expected, "{name}");
    }
}

#[test]
fn merged_ranges_end_with_the_table_and_are_held_to_the_limit() {
    let edited = |edits: &[(&str, &str)]| {
        rezipped(&sample("merged.xlsx"), CompressionMethod::Stored, |name, bytes| {
            for (old, new) in edits.iter().filter(|_| name.contains("sheet1")) {
                let text = str::from_utf8(bytes).unwrap();
                assert!(text.contains(old), "{old}");
                *bytes = text.replace(old, new).into();
            }
        })
    };
    let endless = ("A8:A9", "A8:A1048576");
    assert_eq!(plain(&edited(&[endless])).unwrap().nrows(), 5);
    let far = r#"<row r="1048576"><c r="B1048576"><v>1</v></c></row></sheetData>"#;
    let long = "Voss".repeat(1000);
    let book = edited(&[endless, ("</sheetData>", far), ("Voss", &long)]);
    assert_says(plain(&book), "expands to more than 512 MiB");
}

#[test]
fn a_workbook_is_held_to_its_checksums_and_the_limit() {
    let book = rezipped(&sample("orders.xlsx"), CompressionMethod::Stored, |_, _| {});
    let find = |text: &[u8]| book.windows(text.len()).position(|bytes| bytes == text).unwrap();
    let (mut altered, mut huge) = (book.clone(), book.clone());
    altered[find(b"8.366")] = b'9';
    assert_says(plain(&altered), "damaged");
    // The highest byte of the size in an entry of the archive's directory.
    huge[find(b"PK\x01\x02") + 27] = 0x7f;
    assert_says(plain(&huge), "expands to more than 512 MiB");
}

#[test]
fn endless_repetition_is_refused_and_much_of_it_is_read() {
    const PIECE: usize = 4 << 20;
    let pieces = 2 * limits::EXPANDED_BYTES as usize / PIECE;
    for (pack, unit) in
        [(gzip as fn(&[u8]) -> _, "1,2\n"), (zstd, "\n"), (zstd, "\0"), (zstd, "1 1:1\n")]
    {
        let bytes = pack(unit.repeat(PIECE / unit.len()).as_bytes()).repeat(pieces);
        let mut text = file(&bytes).unwrap().text().unwrap().take(limits::ROW_BYTES as u64);
        let error = std::io::copy(&mut text, &mut std::io::sink()).unwrap_err();
        assert!(error.to_string().contains("expands to more than"), "{unit:?}: {error}");
    }
    let rows =
        [zstd(b"x,y\n"), zstd("0.25,0.5000\n".repeat(1 << 16).as_bytes()).repeat(8)].concat();
    assert_eq!(plain(&rows).unwrap().nrows(), 1 << 19);
}

#[test]
fn a_file_that_is_cut_short_is_an_error() {
    for name in ["orders.csv.gz", "orders.csv.zst", "orders.parquet", "orders.xlsx"] {
        let bytes = sample(name);
        for length in (8..bytes.len()).rev().step_by(bytes.len() / 300) {
            assert_says(plain(&bytes[..length]), "cut short");
        }
    }
    let lines = gzip(b"1 1:2\n-1 1:3\n");
    assert_says(
        libsvm::read(file(&lines[..lines.len() - 1]).unwrap().text().unwrap(), "t"),
        "cut short",
    );
}

#[test]
fn other_formats_are_named_and_text_is_not_taken_for_them() {
    assert_says(plain(b"BZh91AY&SY"), "a bzip2 file");
    assert_says(plain(&gzip(&gzip(b"x\n1\n"))), "compressed twice");
    assert_eq!(plain(b"PAR1,PAR2\n1,2\n").unwrap().names(), ["PAR1", "PAR2"]);
}

type Edit = (Index, Vec<u8>);

/// Bytes to overwrite others with: any one, or those of a huge or negative count.
fn edits() -> impl Strategy<Value = Vec<Edit>> {
    let counts = select(vec![
        vec![0xfe, 0xff, 0xff, 0xff, 0x0f],
        vec![0xff, 0xff, 0xff, 0x7f],
        vec![0; 4],
        b"9999999999".into(),
    ]);
    let bytes = prop_oneof![3 => any::<u8>().prop_map(|byte| vec![byte]), 1 => counts];
    prop::collection::vec((any::<Index>(), bytes), 1..4)
}

fn damage(bytes: &mut [u8], edits: &[Edit]) {
    for (place, new) in edits {
        let start = place.index(bytes.len());
        bytes[start..].iter_mut().zip(new).for_each(|(old, new)| *old = *new);
    }
}

/// Reads a damaged file in both ways, and fails if a library panics, even though that is caught.
fn survive(bytes: &[u8], notation: Notation) -> Result<Vec<String>, Error> {
    let result = cells(bytes, notation);
    let caught =
        result.as_ref().is_err_and(|error| error.to_string().contains("cannot be decoded"));
    assert!(!caught, "{result:?}");
    result
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300 * std::env::var("DUALFIT_SEEDS").map_or(2, |n| n.parse().unwrap()),
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damage_under_a_checksum_changes_nothing_or_is_an_error(
        name in select(&["orders.csv.gz", "orders.csv.zst", "orders.xlsx"][..]),
        edits in edits(),
    ) {
        let mut bytes = sample(name);
        // Without its signature, a file is just some text.
        damage(&mut bytes[4..], &edits);
        if let Ok(found) = survive(&bytes, Notation::default()) {
            prop_assert_eq!(found, cells(&sample(name), Notation::default()).unwrap());
        }
    }

    #[test]
    fn damaged_parquet_keeps_its_rows_or_is_an_error(
        (name, rows) in select(&[("types", 3), ("encodings", 60), ("int96", 3), ("polars", 3), ("calendars", 6), ("orders", 24), ("trips", 24)][..]),
        edits in edits(),
    ) {
        let mut bytes = sample(&format!("{name}.parquet"));
        damage(&mut bytes[5..], &edits);
        let _ = survive(&bytes, Notation::default());
        let batches = file(&bytes).unwrap().batches(ReadOptions::default());
        let found = batches.and_then(|all| all.map(|batch| Ok(batch?.nrows())).sum::<Result<usize, _>>());
        prop_assert!(found.ok().is_none_or(|found| found == rows));
    }

    #[test]
    fn damaged_workbooks_panic_nowhere(edits in edits(), wanted in select(&["sheet1", "workbook", "styles"][..])) {
        let book = rezipped(&sample("report.xlsx"), CompressionMethod::Stored, |name, bytes| {
            if name.contains(wanted) {
                damage(bytes, &edits);
            }
        });
        let _ = survive(&book, sheet("Report"));
        let mut old = sample("report.xls");
        damage(&mut old[..2600], &edits);
        let _ = survive(&old, Notation::default());
        let merged = rezipped(&sample("merged.xlsx"), CompressionMethod::Stored, |name, bytes| {
            if name.contains(wanted) {
                damage(bytes, &edits);
            }
        });
        let _ = survive(&merged, Notation::default());
    }
}
