//! Damaged files give an answer or an error, and never a panic.

use dualfit_datasets::{Encoder, Header, Scaler, Scaling, TableReader, libsvm};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use crate::{fixture, prepare, table};

/// A text after a few insertions, cuts and overwrites with bytes that mean something to a reader.
fn damaged(text: String) -> impl Strategy<Value = Vec<u8>> {
    let pieces = ", ; \t \" \n \r \0 # : . - 0 0: e999 NaN inf 4000000000 é \u{feff} 2024-01-31 1/2/24 Feb 9:30 [] null";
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
