use dualfit_svm::libsvm::{Columns, Model};
use dualfit_svm::{Error, Kernel, Matrix, NuSvc, NuSvr, Svr};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// Three machines, f = x₁ − ρ, that give each class one vote at x₁ = 0.
const TIED: &str = "\
svm_type c_svc
kernel_type linear
nr_class 3
total_sv 2
rho -1 1 -1
label 9 4 6
probA -1 -1 -1
probB 0 0 0
nr_sv 1 1 0
SV
1 1 1:1
0 1 1:1
";

fn column(values: &[f64]) -> Matrix {
    Matrix::dense(values.len(), 1, values.to_vec()).unwrap()
}

#[test]
fn a_tie_goes_to_the_first_class_of_the_file_and_a_zero_to_the_later() {
    let model: Model = TIED.parse().unwrap();
    assert_eq!(model.predict(column(&[0.0, 2.0, -1.0]).view(), 1).unwrap(), [9.0, 9.0, 6.0]);
    // Counted from 0, the same column is an index that the model does not use.
    assert_eq!(model.predict(column(&[-1.0]).view(), 0).unwrap(), [9.0]);
}

#[test]
fn a_written_model_predicts_as_the_fitted_one() {
    let x = column(&Vec::from_iter((0..60).map(|i| (1.3 * f64::from(i)).sin())));
    let classes = Vec::from_iter(x.values().iter().map(|x| (1.4 * x).round() as i32));
    let reread = |model: Model| model.to_string().parse::<Model>().unwrap();

    let fitted = NuSvc::new(Kernel::rbf(2.0))
        .nu(0.3)
        .probability(true)
        .fit(x.view(), &classes)
        .unwrap()
        .model;
    let model = reread(Model::from_classifier(&fitted, |&label| label, Columns::From(1)).unwrap());
    let votes = fitted.vote(x.view()).unwrap().into_iter().map(f64::from);
    assert_eq!(model.predict(x.view(), 1).unwrap(), Vec::from_iter(votes));
    let (swept, exact) =
        (model.probabilities(x.view(), 1).unwrap(), fitted.probabilities(x.view()).unwrap());
    assert!(swept.values().iter().zip(exact.values()).all(|(a, b)| (a - b).abs() < 0.01));

    let fitted = NuSvr::new(Kernel::poly(0.5, 1.0, 2)).fit(x.view(), x.values()).unwrap().model;
    let model = reread(Model::from_regressor(&fitted, Some(0.25), Columns::From(0)).unwrap());
    let (found, expected) =
        (model.predict(x.view(), 0).unwrap(), fitted.predict(x.view()).unwrap());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12));
    assert_eq!(model.error_scale(), Some(0.25));
}

#[test]
fn a_linear_model_keeps_its_plane_far_from_the_origin() {
    let x = column(&Vec::from_iter((0..40).map(|i| 1e3 + f64::from(i).sin())));
    let y = Vec::from_iter((0..40).map(|i| f64::from(i).sin() + 0.3 * f64::from(3 * i).cos()));
    let fitted = Svr::new(Kernel::Linear).fit(x.view(), &y).unwrap().model;
    let model = Model::from_regressor(&fitted, None, Columns::From(1)).unwrap();
    let (found, expected) =
        (model.predict(x.view(), 1).unwrap(), fitted.predict(x.view()).unwrap());
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6));
}

#[test]
fn every_truncation_is_refused() {
    for end in (0..TIED.len()).filter(|&end| !TIED[..end].ends_with(' ')) {
        assert!(matches!(TIED[..end].parse::<Model>(), Err(Error::LibsvmFile { .. })), "{end}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_gives_a_model_that_predicts_or_an_error(
        edits in prop::collection::vec((any::<Index>(), select(vec![
            "", "0", "1", "2", "-1", "1e308", "nan", "4000000000", "0:1", "0:2", "3:1", "\n",
            "precomputed", "rbf\ngamma 1", "one_class", "nu_svr", "label", "SV",
        ])), 1..4),
    ) {
        let mut words: Vec<String> = TIED.split_inclusive([' ', '\n']).map(String::from).collect();
        for (place, word) in edits {
            let old = place.get_mut(&mut words);
            *old = format!("{word}{}", &old[old.len() - 1..]);
        }
        if let Ok(model) = words.concat().parse::<Model>() {
            let x = column(&[0.5, -2.0]);
            prop_assert!(model.predict(x.view(), 1).ok().is_none_or(|labels| labels.len() == 2));
            prop_assert!(model.probabilities(x.view(), 1).ok().is_none_or(|p| p.nrows() == 2));
        }
    }
}
