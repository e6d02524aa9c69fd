//! Gaussian discriminants against closed forms, recorded values and invariances.

mod boundaries;
mod cases;
mod fits;
mod limits;
mod shrinkage;

use dualfit_bayes::{Covariance, Matrix};

const KINDS: [(&str, Covariance); 4] = [
    ("spherical", Covariance::Spherical),
    ("shared", Covariance::Shared),
    ("free", Covariance::Free),
    ("diagonal", Covariance::Diagonal),
];

fn fixture(name: &str) -> String {
    format!("{}/../../fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn json(name: &str) -> serde_json::Value {
    serde_json::from_slice(&std::fs::read(fixture(name)).unwrap()).unwrap()
}

/// The first 130 rows of Iris, whose classes are unequal.
fn iris() -> (Matrix, Vec<usize>) {
    let (x, labels) = dualfit_datasets::iris();
    (x.select_rows(&Vec::from_iter(0..130)), labels.indices[..130].to_vec())
}

fn map_rows<const N: usize>(x: &Matrix, map: impl Fn(&[f64]) -> [f64; N]) -> Matrix {
    Matrix::from_rows(&Vec::from_iter(x.rows().map(|row| map(row.values())))).unwrap()
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (a, b) in found.iter().zip(expected) {
        assert!((a - b).abs() <= tolerance * b.abs().max(1.0), "{a} is not {b}");
    }
}
