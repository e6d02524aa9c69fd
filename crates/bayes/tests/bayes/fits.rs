use dualfit_bayes::{
    Control, Covariance, Discriminant, DiscriminantModel, Error, Matrix, Status, Targets,
};
use serde_json::{Value, json};

use crate::{KINDS, assert_close, iris, json, map_rows};

fn posteriors(settings: &Discriminant, x: &Matrix, y: &[usize]) -> Vec<f64> {
    let model = settings.fit(x.view(), y).unwrap().model;
    model.probabilities(x.view()).unwrap().into_values()
}

#[test]
fn objectives_and_posteriors_agree_with_scikit_learn_and_scipy() {
    let ((x, y), recorded) = (iris(), json("recorded/bayes.json"));
    let check = |name: &str, settings: &Discriminant| {
        let expected: Vec<Vec<f64>> =
            serde_json::from_value(recorded[name]["posteriors"].clone()).unwrap();
        let found = posteriors(settings, &x, &y);
        assert_close(
            &Vec::from_iter(found.chunks(3).step_by(5)).concat(),
            &expected.concat(),
            1e-11,
        );
    };
    for (name, kind) in KINDS {
        check(name, &Discriminant::new(kind));
        let certificate = Discriminant::new(kind).fit(x.view(), &y).unwrap().certificate;
        let objective = recorded[name]["objective"].as_f64().unwrap();
        assert_close(&[certificate.primal, certificate.dual.unwrap()], &[objective; 2], 1e-12);
    }
    check("free-shrunk", &Discriminant::new(Covariance::Free).shrinkage(0.3));
}

#[test]
fn snapshot_of_primal_and_dual_values() {
    let ((x, y), mut lines) = (iris(), Vec::new());
    for ((name, kind), shrinkage) in KINDS.into_iter().flat_map(|kind| [(kind, 0.0), (kind, 0.2)]) {
        let fit = Discriminant::new(kind).shrinkage(shrinkage).fit(x.view(), &y).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        assert!(fit.certificate.reaches(1e-12) && fit.certificate.kkt.stationarity < 1e-12);
        assert_eq!(fit.model.certify(x.view(), &y).unwrap(), fit.certificate);
        let (primal, dual) = (fit.certificate.primal, fit.certificate.dual.unwrap());
        lines.push(format!("{name}, shrinkage {shrinkage}: primal {primal:.6e}, dual {dual:.6e}"));
    }
    insta::assert_snapshot!(lines.join("\n"));
}

#[test]
fn a_changed_parameter_opens_the_gap() {
    let (x, y) = iris();
    for (_, kind) in KINDS {
        let fit = Discriminant::new(kind).fit(x.view(), &y).unwrap();
        let changes: [fn(&mut Value); 3] = [
            |saved| saved["means"]["values"][5] = json!(3.0),
            |saved| saved["priors"] = json!([0.25, 0.25, 0.5]),
            |saved| {
                let values = saved["covariances"][0]["values"].as_array_mut().unwrap();
                values.iter_mut().for_each(|value| *value = json!(1.2 * value.as_f64().unwrap()));
            },
        ];
        for change in changes {
            let mut saved = serde_json::to_value(&fit.model).unwrap();
            change(&mut saved);
            let changed: DiscriminantModel<usize> = serde_json::from_value(saved).unwrap();
            let certificate = changed.certify(x.view(), &y).unwrap();
            assert!(certificate.relative_gap() > Some(1e-4) && certificate.kkt.stationarity > 0.1);
            assert_eq!(certificate.dual, fit.certificate.dual);
        }
    }
}

#[test]
fn units_and_offsets_change_nothing() {
    let (x, y) = iris();
    let other = map_rows(&x, |r| [r[0] * 1e-12, r[1] * 1e14, (r[2] * 10.0).round() + 1.7e9, r[3]]);
    for ((_, kind), shrinkage) in KINDS[1..].iter().flat_map(|kind| [(kind, 0.0), (kind, 0.4)]) {
        let settings = Discriminant::new(*kind).shrinkage(shrinkage);
        assert_close(&posteriors(&settings, &other, &y), &posteriors(&settings, &x, &y), 1e-6);
    }
}

#[test]
fn constant_and_determined_columns_are_passed_over() {
    let (x, y) = iris();
    let padded = map_rows(&x, |r| [0.1, r[0], r[1], 1.0 - r[0] - r[1], r[2], r[3]]);
    for settings in [Covariance::Shared, Covariance::Free].map(Discriminant::new) {
        assert_eq!(settings.fit(padded.view(), &y).unwrap().model.columns(), [1, 2, 4, 5]);
        assert_close(&posteriors(&settings, &padded, &y), &posteriors(&settings, &x, &y), 1e-10);
    }
}

#[test]
fn weights_act_as_repeated_or_absent_rows() {
    let (x, y) = iris();
    let weights = Vec::from_iter((0..y.len()).map(|i| (i % 3) as f64));
    let rows = Vec::from_iter((0..y.len()).flat_map(|i| vec![i; i % 3]));
    let (repeated, labels) = (x.select_rows(&rows), Vec::from_iter(rows.iter().map(|&i| y[i])));
    for (_, kind) in KINDS {
        let weighted =
            Discriminant::new(kind).fit(x.view(), Targets::weighted(&y, &weights)).unwrap();
        let plain = Discriminant::new(kind).fit(repeated.view(), &labels).unwrap();
        assert_close(&[weighted.certificate.primal], &[plain.certificate.primal], 1e-12);
        let [a, b] = [weighted, plain].map(|fit| fit.model.decision(x.view()).unwrap());
        assert_close(a.values(), b.values(), 1e-10);
    }
}

#[test]
fn sparse_rows_give_the_dense_answer() {
    let (x, y) = iris();
    let thin =
        |value: f64| if ((value * 10.0).round() as u32).is_multiple_of(2) { 0.0 } else { value };
    let x = map_rows(&x, |r| [thin(r[0]), thin(r[1]), (r[2] * 10.0).round() + 1e9, 0.0]);
    for settings in KINDS.map(|(_, kind)| Discriminant::new(kind)) {
        assert_close(
            &posteriors(&settings, &x.to_sparse(), &y),
            &posteriors(&settings, &x, &y),
            1e-9,
        );
    }
}

#[test]
fn given_priors_shift_the_log_odds() {
    let x = Matrix::from_rows(&[[0.0], [2.0], [4.0], [6.0]]).unwrap();
    let settings = Discriminant::new(Covariance::Shared).priors([1.0, 3.0]);
    let fit = settings.fit(x.view(), &[false, false, true, true]).unwrap();
    assert_eq!(fit.status, Status::Optimal);
    // The means are 1 and 5 and the variance is 1, so the log odds are 4(x − 3) + ln 3.
    let expected = [-12.0, -4.0, 4.0, 12.0].map(|odds| odds + 3f64.ln());
    assert_close(fit.model.decision(x.view()).unwrap().values(), &expected, 1e-14);
}

#[test]
fn a_row_halfway_between_two_classes_gets_the_first() {
    let x = Matrix::from_rows(&[[-3.0], [-1.0], [1.0], [3.0]]).unwrap();
    let middle = Matrix::from_rows(&[[0.0]]).unwrap();
    for ((_, kind), y) in KINDS.into_iter().flat_map(|k| [(k, [0, 0, 1, 1]), (k, [1, 1, 0, 0])]) {
        let model = Discriminant::new(kind).fit(x.view(), &y).unwrap().model;
        assert_eq!(model.predict(middle.view()).unwrap(), [0]);
    }
}

#[test]
fn the_certificate_brackets_the_known_optimum_of_nearly_collinear_timestamps() {
    // Each class is the image of the corners of a square, so S has the determinant δ², exactly.
    for (shift, delta) in [(0.0, 1.0), (0.0, 0.5f64.powi(15)), (1.7e9, 0.5f64.powi(13))] {
        let corner = |i: usize| {
            let [a, b] = [i % 2, i / 2 % 2].map(|bit| 2.0 * bit as f64 - 1.0);
            [shift + a + (i / 700) as f64, shift + 3.0 * a + delta * b]
        };
        let x = Matrix::from_rows(&Vec::from_iter((0..1400).map(corner))).unwrap();
        let y = Vec::from_iter((0..1400).map(|i| i / 700));
        let optimum = 1400.0 * ((2.0 * std::f64::consts::TAU * delta).ln() + 1.0);
        for kind in [Covariance::Shared, Covariance::Free] {
            let fit = Discriminant::new(kind).fit(x.view(), &y).unwrap();
            let (primal, dual) = (fit.certificate.primal, fit.certificate.dual.unwrap());
            assert!(dual < optimum && optimum < primal, "{dual} {optimum} {primal}");
            assert_eq!(fit.status, Status::Optimal);
        }
    }
}

#[test]
fn bad_settings_and_data_are_refused() {
    let ((x, y), free) = (iris(), || Discriminant::new(Covariance::Free));
    assert_eq!(free().shrinkage(1.5).fit(x.view(), &y), Err(Error::Shrinkage(1.5)));
    for priors in [vec![0.5, 0.5], vec![1.0, 0.0, 1.0], vec![1.0, f64::NAN, 1.0]] {
        assert!(matches!(free().priors(priors).fit(x.view(), &y), Err(Error::Priors { .. })));
    }
    let tight = Control::default().memory(1000);
    assert!(matches!(free().fit_with(x.view(), &y, &tight), Err(Error::Memory { .. })));
    for (_, kind) in KINDS {
        let fit = |x: Matrix| Discriminant::new(kind).fit(x.view(), &y);
        assert_eq!(fit(map_rows(&x, |_| [0.1, 7.0])), Err(Error::NoVariance));
        assert_eq!(fit(map_rows(&x, |r| [r[0] * 1e200])), Err(Error::Overflow));
        assert_eq!(fit(map_rows(&x, |r| [r[0] * 1e-200])), Err(Error::Underflow));
    }
}

#[test]
fn a_saved_model_predicts_the_same_bits_and_a_damaged_one_is_refused() {
    let (x, y) = iris();
    for (_, kind) in KINDS {
        let model = Discriminant::new(kind).fit(x.view(), &y).unwrap().model;
        let text = serde_json::to_string(&model).unwrap();
        let loaded: DiscriminantModel<usize> = serde_json::from_str(&text).unwrap();
        assert_eq!(loaded.decision(x.view()), model.decision(x.view()));
        assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&model).unwrap()), Ok(model));
        for (pointer, value) in [
            ("/columns/3", json!(4)),
            ("/priors", json!([0.5, 0.5])),
            ("/classes", json!([0, 1])),
            ("/covariances", json!([])),
            ("/covariances/0/values/0", json!(-1.0)),
        ] {
            let mut saved: Value = serde_json::from_str(&text).unwrap();
            *saved.pointer_mut(pointer).unwrap() = value;
            assert!(
                serde_json::from_value::<DiscriminantModel<usize>>(saved).is_err(),
                "{pointer}"
            );
        }
    }
}
