//! What a search reuses must give the results of separate fits.

use dualfit_svm::{Grid, Hypergradient, Kernel, Status, Svc, Svr};

use super::{assert_close, noisy, tight};

fn folds(n: usize) -> Vec<(Vec<usize>, Vec<usize>)> {
    (0..3).map(|fold| (0..n).partition(|i| i % 3 != fold)).collect()
}

fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
    rows.iter().map(|&i| values[i]).collect()
}

#[test]
fn a_grid_gives_the_values_of_separate_cold_fits() {
    let (splits, cs) = (folds(90), [10.0, 0.3, 100.0]);
    // With 70 features the distances are shared.
    for (d, classes, kernel) in
        [(3, 2, Kernel::rbf(0.5)), (70, 3, Kernel::rbf(0.01)), (3, 3, Kernel::Linear)]
    {
        let (x, target, labels) = noisy(90, d, classes, 13);
        let grid = Grid::new(x.view(), &splits, &tight()).unwrap();
        let (svc, svr) = (Svc::new(kernel.clone()), Svr::new(kernel));
        let (classified, regressed) =
            (grid.classify(&svc, &labels, &cs).unwrap(), grid.regress(&svr, &target, &cs).unwrap());
        for (k, s) in (0..9).map(|i| (i / 3, i % 3)) {
            let (training, validation) = (x.select_rows(&splits[s].0), x.select_rows(&splits[s].1));
            let cold = svc
                .clone()
                .c(cs[k])
                .fit_with(training.view(), &pick(&labels, &splits[s].0), &tight())
                .unwrap();
            let warm = &classified[k][s];
            assert_close(&[warm.certificate.primal], &[cold.certificate.primal], 1e-9);
            assert_close(
                warm.model.decision.values(),
                cold.model.decision(validation.view()).unwrap().values(),
                1e-5,
            );
            assert_eq!(warm.model.predictions, cold.model.predict(validation.view()).unwrap());
            let cold = svr
                .clone()
                .c(cs[k])
                .fit_with(training.view(), &pick(&target, &splits[s].0), &tight())
                .unwrap();
            assert_close(
                &regressed[k][s].model,
                &cold.model.predict(validation.view()).unwrap(),
                1e-5,
            );
        }
    }
}

#[test]
fn a_class_missing_from_a_split_is_never_predicted() {
    let (x, _, y) = noisy(60, 2, 3, 14);
    let splits = [(0..60).partition(|&i| y[i] != 0)];
    let table = Grid::new(x.view(), &splits, &tight())
        .unwrap()
        .classify(&Svc::new(Kernel::rbf(1.0)), &y, &[1.0])
        .unwrap();
    assert_eq!(table[0][0].status, Status::Optimal);
    assert!(!table[0][0].model.predictions.contains(&0));
}

#[test]
fn hypergradients_match_finite_differences() {
    let ((x, target, labels), (valid, valid_target, valid_labels)) =
        (noisy(70, 2, 3, 15), noisy(40, 2, 3, 16));
    let (x, valid) = (x.view(), valid.view());
    let classifier = |c: f64, gamma: f64| {
        let model = Svc::new(Kernel::rbf(gamma)).c(c).fit_with(x, &labels, &tight()).unwrap().model;
        model.hypergradient(x, &labels, valid, &valid_labels).unwrap()
    };
    let regressor = |c: f64, gamma: f64| {
        let model = Svr::new(Kernel::rbf(gamma)).c(c).fit_with(x, &target, &tight()).unwrap().model;
        model.hypergradient(x, &target, valid, &valid_target).unwrap()
    };
    for at in [&classifier as &dyn Fn(f64, f64) -> Hypergradient, &regressor] {
        let (h, found) = (1e-4_f64, at(3.0, 0.8));
        let in_c = (at(3.0 * h.exp(), 0.8).loss - at(3.0 / h.exp(), 0.8).loss) / (2.0 * h);
        let in_gamma = (at(3.0, 0.8 * h.exp()).loss - at(3.0, 0.8 / h.exp()).loss) / (2.0 * h);
        assert_close(&[found.log_c, found.log_gamma], &[in_c, in_gamma], 1e-3);
    }
}
