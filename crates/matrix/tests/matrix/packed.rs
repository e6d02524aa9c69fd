//! Matrices in blocks of bytes.

use dualfit_matrix::{Matrix, Packed};
use serde_json::{Value, json};

/// Over two blocks of values, of which so many differ. One of them is −0.
fn with_levels(levels: usize) -> Matrix {
    let value = |k: usize| (k * 7919 % levels) as f64 / -3.0;
    Matrix::dense(401, 333, (0..401 * 333).map(value).collect()).unwrap()
}

fn row(count: usize, blocks: &[&str]) -> Result<Matrix, serde_json::Error> {
    let values = json!({"count": count, "blocks": blocks});
    serde_json::from_value(json!({"rows": 1, "columns": count, "values": values}))
}

#[test]
fn blocks_read_back_to_the_bit_and_repeated_values_take_less_room() {
    let bits = |x: &Matrix| Vec::from_iter(x.values().iter().map(|value| value.to_bits()));
    for (levels, bytes) in [(1, 1.01), (256, 1.1), (257, 2.1), (4096, 2.7), (1 << 20, 8.01)] {
        let dense = with_levels(levels);
        for x in [dense.to_sparse(), dense] {
            let (text, binary) =
                (serde_json::to_string(&Packed(&x)).unwrap(), postcard::to_allocvec(&x).unwrap());
            let back =
                [serde_json::from_str(&text).unwrap(), postcard::from_bytes(&binary).unwrap()];
            assert!(back.iter().all(|back| *back == x && bits(back) == bits(&x)), "{levels}");
            let most = bytes * x.values().len() as f64;
            assert!(x.is_sparse() || (binary.len() as f64) < most, "{levels}");
            assert!(x.is_sparse() || (text.len() as f64) < most * 4.0 / 3.0, "{levels}");
        }
    }
}

#[test]
fn text_has_a_list_unless_the_matrix_is_large_and_packing_is_asked_for() {
    let (large, small) = (with_levels(9), Matrix::from_rows(&[[1.5, 2.0]]).unwrap());
    let values = |all: Value| all["values"].clone();
    assert_eq!(values(json!(Packed(&large)))["count"], 401 * 333);
    assert!(values(json!(large)).is_array());
    assert_eq!(values(json!(Packed(&small))), json!([1.5, 2.0]));
}

/// The blocks are from Python's `struct` and `base64`, by the model file's page.
#[test]
fn blocks_are_laid_out_as_the_manual_says_and_damage_is_refused() {
    // "<H2d", 0, 1.5, -2 and "<H2d3B", 2, 1.5, -2, 1, 0, 1.
    let (plain, coded) = ("AAAAAAAAAAD4PwAAAAAAAADA", "AgAAAAAAAAD4PwAAAAAAAADAAQAB");
    assert_eq!(row(2, &[plain]).unwrap().values(), [1.5, -2.0]);
    assert_eq!(row(3, &[coded]).unwrap().values(), [-2.0, 1.5, -2.0]);
    // A third level that is not there, and a NaN.
    let (beyond, nan) = ("AgAAAAAAAAD4PwAAAAAAAADAAQIB", "AAAAAAAAAAD4fw==");
    for (count, blocks, cause) in [
        (3, &[plain][..], "block 0"),
        (2, &[coded], "block 0"),
        (3, &[beyond], "block 0"),
        (1, &["not base64"], "block 0"),
        (1, &[nan], "NaN"),
        (2, &[plain, plain], "do not hold"),
        (1 << 40, &[plain], "do not hold"),
    ] {
        let message = row(count, blocks).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
