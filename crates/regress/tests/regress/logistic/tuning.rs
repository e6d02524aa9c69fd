use dualfit_regress::{Control, Logistic, Penalty, Status, Targets};

use super::{PENALTIES, assert_close, matrix, sample};

#[test]
fn a_path_has_the_optima_of_separate_fits_in_fewer_iterations() {
    for (classes, penalty) in [2, 3].into_iter().flat_map(|k| PENALTIES.map(|p| (k, p))) {
        let (rows, y) = sample(1, (120, 12), classes, 1.0);
        let (x, settings) = (matrix(&rows), Logistic::new().penalty(penalty));
        let mut cs = settings.cs(x.view(), &y, 20, 0.01).unwrap();
        assert_close(&[cs[0] / cs[19]], &[0.01], 1e-12);
        cs.reverse();
        let path = settings.path(x.view(), &y, &cs, &Control::default()).unwrap();
        let mut saved = 0;
        for (fit, &c) in path.iter().zip(&cs) {
            let cold = settings.c(c).fit(x.view(), &y).unwrap();
            assert_eq!((fit.status, fit.model.c()), (Status::Optimal, c));
            assert_close(&[fit.certificate.primal], &[cold.certificate.primal], 1e-6);
            saved += cold.iterations as isize - fit.iterations as isize;
        }
        assert!(saved > 0);
        let empty = |at: usize| path[at].model.coefficients().values().iter().all(|&w| w == 0.0);
        assert_eq!((empty(19), empty(18)), (penalty != Penalty::L2, false));
    }
}

#[test]
fn the_hypergradient_matches_finite_differences() {
    const STEP: f64 = 1e-3;
    for (classes, penalty) in [2, 3].into_iter().flat_map(|k| PENALTIES.map(|p| (k, p))) {
        let (mut rows, y) = sample(2, (160, 6), classes, 1.0);
        rows.iter_mut().for_each(|row| row[1] += 1e4);
        let (x, valid) = (matrix(&rows[..100]), matrix(&rows[100..]));
        let weights: Vec<f64> = (0..60).map(|i| f64::from(1 + i % 3)).collect();
        let fit = |log_c: f64| {
            let settings = Logistic::new().c(0.3 * log_c.exp()).penalty(penalty);
            settings.fit_with(x.view(), &y[..100], &Control::default().gap(1e-14)).unwrap().model
        };
        let loss = |log_c| {
            let p = fit(log_c).probabilities(valid.view()).unwrap();
            let terms =
                p.rows().zip(&y[100..]).zip(&weights).map(|((p, &y), s)| -s * p.values()[y].ln());
            terms.sum::<f64>() / weights.iter().sum::<f64>()
        };
        let expected = (loss(STEP) - loss(-STEP)) / (2.0 * STEP);
        // With no memory for a Hessian, the system is solved iteratively.
        for control in [Control::default(), Control::default().memory(0)] {
            let targets = Targets::weighted(&y[100..], &weights);
            let found = fit(0.0)
                .hypergradient(x.view(), &y[..100], valid.view(), targets, &control)
                .unwrap();
            assert_close(&[found.loss], &[loss(0.0)], 1e-10);
            assert_close(&[found.log_c], &[expected], 1e-3);
        }
    }
}
