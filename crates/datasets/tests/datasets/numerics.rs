use dualfit_datasets::metrics::{self, Confusion};
use dualfit_datasets::{Matrix, Pca, Scaler, Scaling, Targets, generate, iris};
use dualfit_matrix::vector::argmax;

use crate::{assert_close, assert_says, fixture, json, numbers, prepare};

#[test]
fn the_scaler_cases_tell_rounding_from_signal() {
    for name in ["scaler-constant-column", "scaler-near-constant"] {
        let x = prepare(fixture(&format!("cases/{name}/data.csv")), "y").unwrap().x;
        let expect = &json(&format!("cases/{name}/case.json"))["expect"];
        let scaler = Scaler::fit(Scaling::Standard, x.view(), None).unwrap();
        let (mut scales, scaled) = (numbers(&expect["std"]), scaler.transform(x.view()).unwrap());
        for j in numbers(&expect["constant_columns"]).into_iter().map(|j| j as usize) {
            let rounding = 3.0 * std::mem::replace(&mut scales[j], 1.0);
            assert!(scaled.rows().all(|row| row.values()[j].abs() <= rounding));
        }
        assert_close(scaler.shift(), &numbers(&expect["mean"]), 1e-13);
        assert_close(scaler.scale(), &scales, 1e-13);
    }
}

#[test]
fn weighted_scalers_agree_with_scikit_learn_on_dense_and_sparse_rows() {
    let (x, recorded) = (iris().0, json("recorded/datasets.json"));
    let weights = Vec::from_iter((0..150).map(|i| f64::from(i % 3)));
    for (name, scaling) in
        [("standard", Scaling::Standard), ("minmax", Scaling::MinMax), ("maxabs", Scaling::MaxAbs)]
    {
        for x in [x.clone(), x.to_sparse()] {
            let scaled =
                Scaler::fit(scaling, x.view(), Some(&weights)).unwrap().transform_owned(x).unwrap();
            assert_close(scaled.row(0).values(), &numbers(&recorded[name]), 1e-13);
        }
    }
}

#[test]
fn extreme_magnitudes_scale_without_overflow() {
    let x = Matrix::from_rows(&[[1e300, 1e-300], [-1e300, 3e-300]]).unwrap();
    let scaled =
        Scaler::fit(Scaling::Standard, x.view(), None).unwrap().transform(x.view()).unwrap();
    assert_close(scaled.values(), &[1.0, -1.0, -1.0, 1.0], 1e-15);
    assert!(serde_json::from_str::<Scaler>(r#"{"shift":[0],"scale":[0]}"#).is_err());
}

#[test]
fn wide_sparse_rows_stay_sparse_and_only_full_columns_are_centred() {
    let (indices, values) =
        (vec![0, 500, 500, 500, 999, 7], vec![4.0, 1e9 + 1.0, 1e9 - 1.0, 1e9, 2.0, 1.0]);
    let x = Matrix::csr(1000, vec![0, 2, 3, 5, 6], indices, values).unwrap();
    let scaler = Scaler::fit(Scaling::Standard, x.view(), None).unwrap();
    let scaled = scaler.transform(x.view()).unwrap();
    assert!(scaled.is_sparse() && scaled.values().len() == 7);
    assert_close(
        &[scaler.shift()[0], scaler.shift()[500], scaler.scale()[0]],
        &[0.0, 7.5e8, 3f64.sqrt()],
        1e-15,
    );
    assert_eq!(scaled.to_dense(), scaler.transform(x.to_dense().view()).unwrap());
}

#[test]
fn pca_agrees_with_scikit_learn_on_tall_and_wide_data() {
    let (tall, recorded) = (iris().0, json("recorded/datasets.json"));
    let wide = Matrix::dense(4, 150, tall.values().to_vec()).unwrap();
    for (name, x) in [("pca", tall.to_sparse()), ("pca", tall), ("wide-pca", wide)] {
        let pca = Pca::fit(x.view(), 2, None).unwrap();
        let pca: Pca = serde_json::from_str(&serde_json::to_string(&pca).unwrap()).unwrap();
        assert_close(pca.variances(), &numbers(&recorded[name]["variances"]), 1e-12);
        assert_close(pca.components().values(), &numbers(&recorded[name]["components"]), 1e-9);
        assert_close(
            pca.transform(x.view()).unwrap().row(0).values(),
            &numbers(&recorded[name]["first"]),
            1e-11,
        );
        assert_says(Pca::fit(x.view(), 5, None), "from 1 to 4");
    }
}

#[test]
fn weighted_metrics_agree_with_scikit_learn() {
    let recorded = &json("recorded/datasets.json")["metrics"];
    let (weights, p) = (numbers(&recorded["weights"]), numbers(&recorded["probabilities"]));
    let classes =
        Vec::from_iter(numbers(&recorded["truth"]).into_iter().map(|class| class as usize));
    let (truth, given) =
        (Targets::weighted(&classes, &weights), Vec::from_iter(p.chunks(3).map(argmax)));
    let column = |of: fn(&[f64]) -> f64| Vec::from_iter(p.chunks(3).map(of));
    let (y, f) = (column(|p| p[0]), column(|p| p[0] + 0.3 * p[1]));
    let (y, second) =
        (Targets::weighted(&y, &weights), Matrix::dense(24, 1, column(|p| p[1])).unwrap());
    let (p, confusion) =
        (Matrix::dense(24, 3, p).unwrap(), Confusion::new(truth, &given, 3).unwrap());
    let found = [
        metrics::accuracy(truth, &given).unwrap(),
        confusion.balanced_accuracy(),
        confusion.macro_precision(),
        confusion.macro_recall(),
        confusion.macro_f1(),
        metrics::log_loss(truth, p.view()).unwrap(),
        metrics::auc(truth, p.view()).unwrap().unwrap(),
        metrics::auc(truth, second.view()).unwrap().unwrap(),
        metrics::mse(y, &f).unwrap(),
        metrics::mae(y, &f).unwrap(),
        metrics::r2(y, &f).unwrap(),
    ];
    assert_close(&found, &numbers(&recorded["expected"]), 1e-13);
    assert_eq!(confusion.accuracy(), found[0]);
}

#[test]
fn metrics_stay_finite_where_they_are_undefined() {
    let p = Matrix::from_rows(&[[1.0, 0.0]]).unwrap();
    assert_eq!(metrics::auc(&[1], p.view()).unwrap(), None);
    assert_eq!(metrics::log_loss(&[1], p.view()).unwrap(), -f64::EPSILON.ln());
    assert_eq!(metrics::r2(&[0.1; 3], &[0.1; 3]).unwrap(), 1.0);
    assert_eq!(metrics::r2(&[0.1; 3], &[0.2; 3]).unwrap(), 0.0);
    assert_says(metrics::mse(&[1.0], &[]), "1 targets for 0 rows");
}

#[test]
fn generators_follow_their_formulas_and_seeds() {
    let (x, y, w) = generate::linear(4000, 3, 0.5, 1).unwrap();
    assert_close(&[metrics::mse(&y, &x.view().mul_vec(&w)).unwrap()], &[0.25], 0.1);
    let (x, y) = generate::cubic_sine(50, 0.0, 1).unwrap();
    assert_close(&y, &Vec::from_iter(x.values().iter().map(|x| x * x * x * x.sin())), 1e-15);
    let (x, classes) = generate::moons(50, 0.0, 1).unwrap();
    for (point, class) in x.values().chunks(2).zip(classes.into_iter().map(|class| class as f64)) {
        assert_close(&[(point[0] - class).hypot(point[1] - class / 2.0)], &[1.0], 1e-15);
    }
    let moons = |seed| generate::moons(9, 0.1, seed).unwrap();
    assert!(moons(1) == moons(1) && moons(1) != moons(2));
    assert_says(generate::moons(9, -1.0, 0), "the noise must be");
}

/// The expected values are scikit-learn's `mean_tweedie_deviance` and `mean_pinball_loss`, and
/// SciPy's `huber`.
#[test]
fn losses_of_counts_and_quantiles_agree_with_scikit_learn() {
    let (predicted, weights) = ([1.0, 2.5, 3.0, 0.25], [1.0, 2.0, 0.5, 3.0]);
    let amounts = dualfit_matrix::Targets::weighted(&[0.5, 2.0, 7.0, 1.0], &weights);
    let counts = dualfit_matrix::Targets::weighted(&[0.0, 2.0, 7.0, 0.0], &weights);
    for (found, expected) in [
        (metrics::deviance(counts, &predicted, 1.0), 0.8686056326456536),
        (metrics::deviance(counts, &predicted, 1.0 + 1e-15), 0.8686056326456536),
        (metrics::deviance(counts, &predicted, 1.4), 1.376346705666782),
        (metrics::deviance(amounts, &predicted, 2.0), 1.6380212111697716),
        (metrics::pinball(amounts, &predicted, 0.8), 0.5692307692307692),
        (metrics::huber(amounts, &predicted, 0.6), 0.35307692307692307),
    ] {
        assert!((found.unwrap() / expected - 1.0_f64).abs() < 1e-13, "{expected}");
    }
    let outside = |result| matches!(result, Err(dualfit_datasets::Error::Domain { row: 0, .. }));
    assert!(outside(metrics::deviance(counts, &predicted, 2.0)));
    assert!(outside(metrics::deviance(amounts, &[-1.0; 4], 1.0)));
}
