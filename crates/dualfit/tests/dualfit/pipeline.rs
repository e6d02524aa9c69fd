use dualfit::datasets::{Table, iris};
use dualfit::{
    Columns, Control, Dataset, Family, Outputs, Pipeline, Predicted, Preprocessing, Scale,
    Settings, Source, Target,
};

use crate::fixture;

#[test]
fn every_model_predicts_the_same_bits_after_reloading() {
    let folder = tempfile::tempdir().unwrap();
    let (path, table) =
        (folder.path().join("model.json"), Table::open(fixture("penguins.csv")).unwrap());
    for &family in Family::ALL {
        let (target, option) = match family {
            Family::BasisPursuit => continue, // No plane meets every penguin.
            Family::HardMargin => ("species", Some(("kernel", "rbf"))),
            Family::NuSvc => ("sex", Some(("probability", "true"))),
            Family::Qda | Family::NaiveBayes => ("species", Some(("shrinkage", "0.1"))),
            _ if family.task() == Some(dualfit::Task::Regression) => ("body_mass_g", None),
            _ => ("species", Some(("pca", "4"))),
        };
        let mut settings = Settings::new(family);
        option.into_iter().for_each(|(name, value)| settings.set(name, value).unwrap());
        let dataset =
            Dataset::from_table(table.clone(), &Columns::target(target), &settings).unwrap();
        let fitted = Pipeline::fit(&dataset, &settings, &Control::default()).unwrap();
        fitted.save(&path).unwrap();
        let loaded = Pipeline::load(&path).unwrap();

        let outputs = Outputs {
            decision: !fitted.classes().is_empty(),
            probabilities: settings.probability,
            interval: None,
        };
        let predict = |pipeline: &Pipeline| pipeline.predict_table(&table, outputs).unwrap();
        assert!(predict(&loaded) == predict(&fitted), "{family}");
        assert_eq!(loaded.verify(&dataset).unwrap().faults, [""; 0], "{family}");
    }
}

#[test]
fn a_matrix_is_not_copied_unless_it_is_scaled() {
    let (x, labels) = iris();
    let values = x.values().as_ptr();
    let dataset = Dataset::from_matrix(x, Target::Classes(labels)).unwrap();
    let prepare = |scale| {
        Preprocessing::fit(&dataset, None, &Settings { scale, ..Settings::default() }).unwrap().1
    };
    assert_eq!(prepare(None).x.values().as_ptr(), values);
    assert_ne!(prepare(Some(Scale::Standard)).x.values().as_ptr(), values);
}

#[test]
fn a_matrix_in_the_units_of_the_input_is_scaled_for_prediction() {
    let (x, labels) = iris();
    let dataset = Dataset::from_matrix(x.clone(), Target::Classes(labels.clone())).unwrap();
    let settings = Settings { scale: Some(Scale::Standard), ..Settings::new(Family::Lda) };
    let pipeline = Pipeline::fit(&dataset, &settings, &Control::default()).unwrap();
    let Predicted::Classes(found) =
        pipeline.predict(x.view(), Outputs::default()).unwrap().predicted
    else {
        panic!("a classifier predicts classes");
    };
    // Fisher's discriminant is known to miss these three flowers.
    let missed = Vec::from_iter((0..150).filter(|&i| found[i] != labels.indices[i]));
    assert_eq!(missed, [70, 83, 133]);
}

#[test]
fn preprocessing_learns_from_the_chosen_rows_alone() {
    let table = Table::from_columns(
        "t",
        [("x", ["1", "3", "", "100"]), ("y", ["0.5", "1.5", "2.5", "3.5"])],
    );
    let settings = Settings { scale: Some(Scale::MinMax), ..Settings::new(Family::Ridge) };
    let dataset = Dataset::from_table(table.unwrap(), &Columns::target("y"), &settings).unwrap();
    let (steps, training) = Preprocessing::fit(&dataset, Some(&[0, 1]), &settings).unwrap();
    assert_eq!(training.x.values(), [0.0, 1.0]);
    assert_eq!(steps.transform(&dataset, Some(&[2, 3])).unwrap().x.values(), [0.5, 49.5]);
}

#[test]
fn the_fingerprint_ignores_storage_and_nothing_else() {
    let (x, labels) = iris();
    let of = |x, labels| Dataset::from_matrix(x, Target::Classes(labels)).unwrap().fingerprint();
    let (original, mut relabelled) = (of(x.clone(), labels.clone()), labels.clone());
    relabelled.indices.swap(0, 149);
    let swapped = x.select_rows(&Vec::from_iter([1, 0].into_iter().chain(2..150)));
    assert_eq!(of(x.to_sparse(), labels.clone()), original);
    assert_ne!(of(swapped, labels), original);
    assert_ne!(of(x, relabelled), original);
}

#[test]
fn a_misspelt_option_gets_a_suggestion() {
    let error = Settings::default().set("l1-raito", "0.5").unwrap_err();
    assert_eq!(error.to_string(), "there is no option \"l1-raito\"; did you mean \"l1-ratio\"?");
}

#[test]
fn a_classifier_refuses_rows_that_were_read_as_numbers() {
    let (source, ridge) = (Source::new(fixture("penguins.csv")), Settings::new(Family::Ridge));
    let dataset = Dataset::read(&source, &Columns::target("year"), &ridge).unwrap();
    let error =
        Pipeline::fit(&dataset, &Settings::new(Family::Svc), &Control::default()).unwrap_err();
    assert!(error.to_string().contains("needs classes"), "{error}");
}

#[cfg(unix)]
#[test]
fn a_saved_pipeline_is_as_private_as_the_file_that_it_came_from() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let [data, model, copy] = ["t.csv", "model", "copy"].map(|name| folder.path().join(name));
    fs::write(&data, "x,y\n0,1.5\n1,3.5\n2,4.5\n").unwrap();
    fs::set_permissions(&data, fs::Permissions::from_mode(0o600)).unwrap();
    let (columns, settings) = (Columns::target("y"), Settings::new(Family::Svr));
    for dataset in [
        Dataset::read(&Source::new(&data), &columns, &settings),
        Dataset::from_table(Table::open(&data).unwrap(), &columns, &settings),
    ] {
        let fitted = Pipeline::fit(&dataset.unwrap(), &settings, &Control::default()).unwrap();
        fitted.save(&model).unwrap();
        Pipeline::load(&model).unwrap().save(&copy).unwrap();
        for path in [&model, &copy] {
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o600);
            fs::remove_file(path).unwrap();
        }
    }
}

#[test]
fn a_table_in_memory_has_the_missing_values_of_the_training_file() {
    use dualfit::datasets::{Notation, ReadOptions, Table};
    let notation = Notation { missing: vec!["-999".into(), "none".into()], ..Notation::default() };
    let text = "x,y\n1,2\n2,4\n4,8\n-999,50\nnone,50\n";
    let table =
        Table::read(text.as_bytes(), "t", ReadOptions { notation, ..ReadOptions::default() });
    let settings = Settings::new(Family::Ols);
    let data = Dataset::from_table(table.unwrap(), &Columns::target("y"), &settings).unwrap();
    let pipeline = Pipeline::fit(&data, &settings, &Control::default()).unwrap();
    let new = Table::from_columns("new", [("x", ["3", "-999.0", "none"])]).unwrap();
    let predicted = pipeline.predict_table(&new, Outputs::default()).unwrap().predicted;
    let Predicted::Values(values) = predicted else { panic!("{predicted:?}") };
    assert!(values.iter().zip([6.0, 50.0, 50.0]).all(|(a, b)| (a - b).abs() < 1e-9), "{values:?}");
}
