//! Problems with nothing to gain over the intercept, and those that only look so.

use dualfit_svm::{Control, Fit, Kernel, Matrix, NuSvr, Status, Svc, Svr, Targets};

use super::{assert_close, noisy};

/// Each of some points four times over, and whether a row is the odd one out that every third has.
fn repeated(points: usize, features: usize) -> (Matrix, Vec<bool>) {
    let (x, _, _) = noisy(points, features, 2, 1);
    let rows = Vec::from_iter((0..4 * points).map(|i| i / 4));
    (x.select_rows(&rows), (0..4 * points).map(|i| i % 12 == 0).collect())
}

#[track_caller]
fn assert_optimal<M>(fit: &Fit<M>, optimum: f64) {
    let certificate = fit.certificate;
    assert_eq!(fit.status, Status::Optimal);
    assert!(certificate.dual.unwrap() <= optimum && optimum <= certificate.primal);
    assert!(certificate.reaches(1e-6), "{certificate:?}");
}

#[test]
fn a_rare_class_that_is_outvoted_at_every_point_leaves_the_intercept() {
    let (x, rare) = repeated(90, 2);
    let labels = Vec::from_iter(rare.iter().map(|&rare| usize::from(rare)));
    for c in [0.1, 1.0, 10.0] {
        let fit = Svc::new(Kernel::rbf(0.5)).c(c).fit(x.view(), &labels).unwrap();
        // Each of the 30 rare rows lies on the other class's margin.
        assert_optimal(&fit, 30.0 * 2.0 * c);
        assert!(fit.model.certify(x.view(), &labels).unwrap().reaches(1e-6));
        assert_eq!(fit.model.predict(x.view()).unwrap(), vec![0; labels.len()]);
    }
}

#[test]
fn a_target_that_is_mostly_zero_at_every_point_leaves_the_intercept() {
    let (x, rare) = repeated(90, 2);
    let y = Vec::from_iter(rare.iter().map(|&rare| 3.0 * f64::from(rare)));
    let fit = Svr::new(Kernel::rbf(0.5)).epsilon(0.1).fit(x.view(), &y).unwrap();
    // The tube's lower wall rests on the zeros.
    assert_optimal(&fit, 30.0 * (3.0 - 2.0 * 0.1));
    assert_close(&fit.model.predict(x.view()).unwrap(), &vec![0.1; y.len()], 1e-3);
    let fit = NuSvr::new(Kernel::rbf(0.5)).fit(x.view(), &y).unwrap();
    assert_optimal(&fit, 30.0 * 3.0);
}

/// At a tiny γ no row of two equal classes reaches its margin, so every multiplier is C.
#[test]
fn a_kernel_that_is_all_but_constant_is_still_fitted() {
    let ((x, _, labels), gamma) = (noisy(200, 3, 2, 3), 1e-9);
    let fit = Svc::new(Kernel::rbf(gamma)).fit(x.view(), &labels).unwrap();
    let machine = &fit.model.expansion().machines()[0];
    assert_eq!(fit.status, Status::Optimal);
    assert_close(&Vec::from_iter(machine.multipliers.iter().map(|b| b.abs())), &[1.0; 200], 1e-6);
    assert!(fit.certificate.relative_gap().unwrap() < 1e-10);
}

/// Two heavy rows that contradict each other at one point add a constant to the objective.
#[test]
fn wild_weights_do_not_end_the_fit() {
    let (x, _, mut labels) = noisy(150, 2, 2, 2);
    let x = x.select_rows(&Vec::from_iter((0..150).chain([0])));
    labels.push(1 - labels[0]);
    let [mild, wild] = [1e3, 1e9].map(|weight| {
        let mut weights = vec![1.0; 151];
        (weights[0], weights[150]) = (weight, weight);
        let y = Targets::weighted(&labels, &weights);
        let fit = Svc::new(Kernel::rbf(1.0)).fit_with(x.view(), y, &Control::default()).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        fit.model.expansion().values(x.view()).unwrap().into_values()
    });
    assert_close(&wild, &mild, 0.03);
}

#[test]
fn a_wild_target_does_not_end_the_fit_at_a_large_c() {
    let (x, mut y, _) = noisy(150, 1, 2, 2);
    let [mild, wild] = [1e3, 1e12].map(|outlier| {
        y[0] = outlier;
        let fit = Svr::new(Kernel::rbf(0.3)).c(1e4).fit(x.view(), &y).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        fit.model.predict(x.view()).unwrap()
    });
    assert_close(&wild, &mild, 0.03);
}
