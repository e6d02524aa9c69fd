//! What is `Serialize` reads back from a format that does not describe itself.

use std::fs;

use dualfit::datasets::libsvm::Layout;
use dualfit::{Control, Dataset, Family, Fit, Matrix, Pipeline, Settings, Target};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fixture;

fn reads_back<T: Serialize + DeserializeOwned + PartialEq>(value: &T) -> bool {
    let bytes = postcard::to_allocvec(value);
    bytes.and_then(|bytes| postcard::from_bytes::<T>(&bytes)).is_ok_and(|back| back == *value)
}

/// A pipeline of every family.
fn saved() -> Vec<Pipeline> {
    let paths = fs::read_dir(fixture("models")).unwrap().map(|entry| entry.unwrap().path());
    let files = paths.filter(|path| path.extension().is_some_and(|ending| ending == "json"));
    let open = |path| Pipeline::from_json(&fs::read(path).unwrap(), "saved").unwrap();
    let all: Vec<Pipeline> = files.map(open).collect();
    assert!(Family::ALL.iter().all(|&family| all.iter().any(|one| one.family() == family)));
    all
}

#[test]
fn pipelines_settings_and_layouts_read_back_from_postcard() {
    for pipeline in saved() {
        assert!(reads_back(&pipeline) && reads_back(pipeline.settings()), "{}", pipeline.family());
    }
    assert!(reads_back(&Layout::new(1, 7).unwrap()));
}

#[test]
fn the_fit_and_the_preprocessing_of_every_family_read_back_from_postcard() {
    let fails = |pipeline: &&Pipeline| {
        let (model, certificate) = (pipeline.model().clone(), *pipeline.certificate());
        let fit = Fit { model, certificate, status: pipeline.status(), iterations: 1 };
        !(reads_back(&fit.model) && reads_back(&fit) && reads_back(pipeline.preprocessing()))
    };
    assert_eq!(Vec::from_iter(saved().iter().filter(fails).map(Pipeline::family)), []);
}

#[test]
fn a_large_matrix_is_packed_from_version_5_on_and_verifies_in_either_form() {
    let (n, d) = (70, 2000);
    let x = Matrix::dense(n, d, (0..n * d).map(|k| ((k * k) as f64).sin()).collect()).unwrap();
    let y = Target::Values((0..n).map(|i| (i % 7) as f64).collect());
    let data = Dataset::from_matrix(x, y).unwrap();
    let fitted = Pipeline::fit(&data, &Settings::new(Family::KernelRidge), &Control::default());
    let (fitted, mut file) = (fitted.unwrap(), Vec::new());
    fitted.write(&mut file).unwrap();
    let earlier = serde_json::to_string(&fitted).unwrap().replace("\"version\":5", "\"version\":4");
    for (text, is_packed) in [(&file[..], true), (earlier.as_bytes(), false)] {
        let (loaded, mut again) = (Pipeline::from_json(text, "saved").unwrap(), Vec::new());
        assert_eq!(loaded.model(), fitted.model());
        assert_eq!(loaded.verify(&data).unwrap().faults, [""; 0]);
        loaded.write(&mut again).unwrap();
        assert_eq!(String::from_utf8(again).unwrap().contains("\"blocks\""), is_packed);
    }
}
