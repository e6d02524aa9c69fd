//! Metrics and curves of scores, on cases that are worked out by counting.

use dualfit_datasets::Matrix;
use dualfit_datasets::metrics::{
    average_precision, brier, calibration_curve, precision_recall_curve, roc_curve,
};
use dualfit_matrix::Targets;

use crate::assert_close;

const TRUTH: [usize; 5] = [1, 0, 1, 0, 0];
const SCORES: [f64; 5] = [0.9, 0.6, 0.6, 0.3, 0.1];

#[test]
fn tied_scores_make_one_point_of_a_curve() {
    let roc = [[0.0, 0.0], [0.0, 0.5], [1.0 / 3.0, 1.0], [2.0 / 3.0, 1.0], [1.0, 1.0]];
    assert_eq!(roc_curve(&TRUTH, 1, &SCORES).unwrap(), roc);
    let curve = [[0.0, 1.0], [0.5, 1.0], [1.0, 2.0 / 3.0], [1.0, 0.5], [1.0, 0.4]];
    assert_eq!(precision_recall_curve(&TRUTH, 1, &SCORES).unwrap(), curve);
    assert!(roc_curve(&[0, 0], 1, &[0.1, 0.2]).unwrap().is_empty());
}

#[test]
fn average_precision_is_of_either_class_and_counts_weights() {
    let scores = Matrix::dense(5, 1, SCORES.to_vec()).unwrap();
    let of = |truth, class| average_precision(truth, scores.view(), class).unwrap().unwrap();
    let weighted = Targets::weighted(&TRUTH, &[1.0, 2.0, 1.0, 1.0, 1.0]);
    let found = [of((&TRUTH).into(), None), of((&TRUTH).into(), Some(0)), of(weighted, Some(1))];
    assert_close(&found, &[5.0 / 6.0, 11.0 / 12.0, 0.75], 1e-15);
}

#[test]
fn the_brier_score_of_two_classes_is_the_squared_error_of_either() {
    let two = Matrix::from_rows(&SCORES.map(|p| [1.0 - p, p])).unwrap();
    let three = Matrix::from_rows(&[[0.5, 0.3, 0.2]]).unwrap();
    let found = [brier(&TRUTH, two.view()).unwrap(), brier(&[1], three.view()).unwrap()];
    assert_close(&found, &[(0.01 + 0.36 + 0.16 + 0.09 + 0.01) / 5.0, 0.25 + 0.49 + 0.04], 1e-14);
}

#[test]
fn calibration_bins_keep_ties_together() {
    let curve = calibration_curve(&TRUTH, 1, &SCORES, 2).unwrap();
    let found = curve.iter().flat_map(|at| [at.predicted, at.observed, at.weight]);
    assert_close(&Vec::from_iter(found), &[0.2, 0.0, 2.0, 0.7, 2.0 / 3.0, 3.0], 1e-15);
}
