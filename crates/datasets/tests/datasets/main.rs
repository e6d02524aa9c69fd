//! Readers, preprocessing, splits and metrics, through the public API.

mod columns;
mod components;
mod damaged;
mod dates;
mod dialects;
mod features;
#[cfg(all(feature = "compression", feature = "parquet", feature = "workbooks"))]
mod formats;
mod libsvm;
mod numerics;
mod preprocessing;
mod rankings;
mod validation;

use dualfit_datasets::{
    Coding, Encoder, Error, Header, Labels, Matrix, Note, Roles, Schema, Table,
};

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

fn json(name: &str) -> serde_json::Value {
    serde_json::from_str(&fixture(name)).unwrap()
}

fn numbers(value: &serde_json::Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

fn table(text: &str) -> Table {
    Table::read(text.as_bytes(), "t.csv", Header::Auto).unwrap()
}

fn rows(header: &str, count: usize, row: impl Fn(usize) -> String) -> String {
    (0..count).fold(format!("{header}\n"), |text, i| text + &row(i) + "\n")
}

/// What a fit takes from a table.
#[derive(Debug)]
struct Prepared {
    encoder: Encoder,
    x: Matrix,
    labels: Labels,
    notes: Vec<Note>,
}

fn prepare(bytes: impl AsRef<[u8]>, target: &str) -> Result<Prepared, Error> {
    let mut table = Table::read(bytes.as_ref(), "t.csv", Header::Auto)?;
    let target = table.column(target)?;
    table.drop_missing(target);
    let schema = Schema::infer(&table, &Roles { target: Some(target), ..Roles::default() })?;
    let encoder =
        Encoder::fit(&schema, &table, &Vec::from_iter(0..table.nrows()), None, Coding::OneHot)?;
    let (encoded, labels) = (encoder.encode(&table)?, table.labels(target)?);
    let notes = [table.notes(), schema.notes(), labels.notes(), encoded.counts.notes()].concat();
    Ok(Prepared { encoder, x: encoded.x, labels, notes })
}

#[track_caller]
fn assert_says<T: std::fmt::Debug>(result: Result<T, Error>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance * b.abs(), "{a} is not {b}");
    }
}
