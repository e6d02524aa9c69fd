//! Damaged files give an answer or an error, and never a panic.

use dualfit_datasets::{
    Decimal, Encoder, Header, Notation, ReadOptions, Scaler, Scaling, Table, TableReader, libsvm,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{fixture, prepare, table};

/// A text after a few insertions, cuts and overwrites with bytes that mean something to a reader.
fn damaged(text: String) -> impl Strategy<Value = Vec<u8>> {
    let pieces = ", ; \t \" \n \r \0 # : . - 0 0: e999 NaN inf 4000000000 é \u{feff} 2024-01-31 1/2/24 Feb 9:30 [] null \\ \\\" $ % ( € = \u{a0}";
    let piece = select(Vec::from_iter(pieces.split(' ').map(Vec::from)));
    let piece = prop_oneof![4 => piece, 1 => prop::collection::vec(any::<u8>(), 0..3)];
    let cut = prop_oneof![8 => 0..3usize, 2 => 0..80usize, 1 => Just(usize::MAX)];
    prop::collection::vec((any::<Index>(), cut, piece), 1..5).prop_map(move |edits| {
        let mut bytes = text.clone().into_bytes();
        for (place, cut, piece) in edits {
            let start = place.index(bytes.len() + 1);
            bytes.splice(start..start.saturating_add(cut).min(bytes.len()), piece);
        }
        bytes
    })
}

fn penguins() -> String {
    fixture("penguins.csv").split_inclusive('\n').step_by(34).collect()
}

/// Small files that between them take each path of the reader.
fn dialects() -> impl Strategy<Value = Vec<u8>> {
    let texts = [
        "# run 1\n# a b y\n1.0e+00  2.5 3\n# pause\n4 5.25\t6\n7 8 9\n# end\n",
        "note\tx\ty\n\"Big\t1\t2\nn\t3\t4\n12\"\t5\t6\n\"a\nb\"\t7\t8\n",
        "Title\r\nx;x;y\r\nmm;kg;%\r\n1.234,50 €;(3,5);12%\r\n2.500;1 234;.\r\n\r\nSource: us\r\n",
        "x,y,note\n\"$1,234\",=\"01\"\n'2,\\N, \"a \\\"b\\\", c\"\n3,4\n5,6,\"p \"q\", r\"\n",
        "\"a\" \"b\"\n\"1\" 2.5 \"x y\"\n\"2\" NA \"z\"\n",
        "x\n1\n\n\"\"\n2,5\n",
    ];
    select(texts.to_vec()).prop_flat_map(|text| damaged(text.into()))
}

fn options() -> impl Strategy<Value = ReadOptions> {
    let header = select(vec![Header::Auto, Header::Auto, Header::Present, Header::Absent]);
    let encoding = prop::option::weighted(0.1, select(vec!["latin1", "utf-16le", "gbk"]));
    let delimiter = prop::option::weighted(0.2, select(vec![' ', '\t', ',', '#', '.']));
    let decimal = prop::option::of(select(vec![Decimal::Point, Decimal::Comma]));
    (header, encoding, delimiter, decimal).prop_map(|(header, encoding, delimiter, decimal)| {
        let (encoding, missing) = (encoding.map(String::from), vec!["3".into(), "n".into()]);
        let earlier = Notation { encoding, delimiter, decimal, missing, sheet: None };
        ReadOptions { earlier, ..header.into() }
    })
}

fn encoder() -> Encoder {
    prepare(penguins(), "species").unwrap().encoder
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn tables(bytes in damaged(penguins())) {
        if let Ok(prepared) = prepare(&bytes, "1") {
            prop_assert_eq!(prepared.x.nrows(), prepared.labels.indices.len());
            prop_assert_eq!(prepared.x.ncols(), prepared.encoder.feature_names().len());
        }
        let encoder = encoder();
        for batch in TableReader::new(&bytes[..], "t", Header::Auto).into_iter().flatten().flatten() {
            prop_assert!(encoder.encode(&batch).ok().is_none_or(|e| e.x.nrows() == batch.nrows()));
        }
    }

    #[test]
    fn tables_in_any_dialect(bytes in dialects(), options in options()) {
        if let Ok(table) = Table::read_every_row(&bytes[..], "t", options) {
            let lines = Vec::from_iter((0..table.nrows()).map(|row| table.line(row)));
            prop_assert!(lines.is_sorted_by(|a, b| a < b));
            for j in 0..table.names().len() {
                prop_assert_eq!(table.groups(j).len(), table.nrows());
                prop_assert!(table.numbers(j).into_iter().flatten().all(f64::is_finite));
            }
        }
    }

    #[test]
    fn libsvm_files(bytes in damaged(fixture("cases/file-qid-comments/data.svm"))) {
        for read in [libsvm::read, libsvm::read_precomputed] {
            let Ok(data) = read(&bytes[..], "f") else { continue };
            prop_assert_eq!(&libsvm::read_as(&bytes[..], "f", &data.layout).unwrap(), &data);
            let scaler = Scaler::fit(Scaling::MaxAbs, data.x.view(), None).unwrap();
            prop_assert!(scaler.transform_owned(data.x).unwrap().values().iter().all(|x| x.abs() <= 1.0));
        }
    }

    #[test]
    fn saved_encoders(bytes in damaged(serde_json::to_string(&encoder()).unwrap())) {
        if let Ok(encoder) = serde_json::from_slice::<Encoder>(&bytes) {
            let encoded = encoder.encode(&table(&penguins()));
            prop_assert!(encoded.ok().is_none_or(|e| e.x.ncols() == encoder.features()));
        }
    }
}
