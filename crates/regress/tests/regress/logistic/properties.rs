use std::ops::ControlFlow;

use dualfit_regress::{Control, Error, Logistic, LogisticModel, Penalty, Status, Targets};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{PENALTIES, assert_close, matrix, sample};

/// The objective, straight from its definition.
fn objective(model: &LogisticModel<usize>, x: &[Vec<f64>], y: &[usize]) -> f64 {
    let rho = match model.penalty() {
        Penalty::ElasticNet(rho) => rho,
        penalty => f64::from(penalty == Penalty::L1),
    };
    let loss = |(x, &y): (&Vec<f64>, &usize)| {
        let functions = model.coefficients().rows().zip(model.intercepts());
        let mut scores: Vec<f64> = functions.map(|(w, b)| w.dot(x) + b).collect();
        if scores.len() == 1 {
            scores.insert(0, 0.0);
        }
        let others = (0..scores.len()).filter(|&k| k != y);
        others.map(|k| (scores[k] - scores[y]).exp()).sum::<f64>().ln_1p()
    };
    let penalty =
        model.coefficients().values().iter().map(|w| rho * w.abs() + (1.0 - rho) * w * w / 2.0);
    penalty.sum::<f64>() + model.c() * x.iter().zip(y).map(loss).sum::<f64>()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn every_iterate_brackets_the_optimum(
        seed in 0..1000_u64,
        shape in (5..60_usize, 1..25_usize),
        classes in 2..7_usize,
        (penalty, intercept, sparse) in (0..3_usize, any::<bool>(), any::<bool>()),
        (decades, units) in (-3..6, 0..5),
        iterations in 0..6_usize,
    ) {
        let (mut rows, y) = sample(seed, shape, classes, if sparse { 0.15 } else { 1.0 });
        for row in &mut rows {
            row.iter_mut().zip([1, 0, -1].iter().cycle()).for_each(|(x, k)| *x *= 10f64.powi(k * units));
            row.push(row[0]);
        }
        let x = if sparse { matrix(&rows).to_sparse() } else { matrix(&rows) };
        let settings = Logistic::new().c(10f64.powi(decades)).penalty(PENALTIES[penalty]).intercept(intercept);
        let best = settings.fit(x.view(), &y).unwrap();
        prop_assert_eq!(best.status, Status::Optimal, "{:?} after {}", best.certificate, best.iterations);

        let early = settings.fit_with(x.view(), &y, &Control::default().iteration_limit(iterations)).unwrap();
        for fit in [&best, &early] {
            prop_assert_eq!(fit.model.certify(x.view(), &y).unwrap(), fit.certificate);
            assert_close(&[fit.certificate.primal], &[objective(&fit.model, &rows, &y)], 1e-10);
            prop_assert!(fit.certificate.dual.unwrap() <= best.certificate.primal * (1.0 + 1e-10));
        }
        let resumed = settings.resume(&early.model, x.view(), &y, &Control::default()).unwrap();
        assert_close(&[resumed.certificate.primal], &[best.certificate.primal], 1e-6);
    }
}

#[test]
fn weights_count_as_copies_and_zero_as_absence() {
    let (rows, mut y) = sample(1, (80, 3), 3, 1.0);
    y[3] = 9;
    let weights: Vec<f64> = (0..80).map(|i| f64::from(i % 3)).collect();
    let copies: Vec<usize> = (0..80).flat_map(|i| vec![i; i % 3]).collect();
    let (x, repeated) = (matrix(&rows), Vec::from_iter(copies.iter().map(|&i| y[i])));
    for penalty in PENALTIES.into_iter().chain([Penalty::None]) {
        let (settings, control) = (Logistic::new().penalty(penalty), Control::default().gap(1e-12));
        let a = settings.fit_with(x.view(), Targets::weighted(&y, &weights), &control).unwrap();
        let b = settings.fit_with(x.select_rows(&copies).view(), &repeated, &control).unwrap();
        assert_eq!(a.model.classes(), [0, 1, 2]);
        assert_close(a.model.coefficients().values(), b.model.coefficients().values(), 1e-5);
    }
}

#[test]
fn an_offset_moves_only_the_intercept() {
    for (classes, penalty) in [2, 3].into_iter().flat_map(|k| PENALTIES.map(|p| (k, p))) {
        let (mut rows, y) = sample(2, (300, 3), classes, 1.0);
        rows.iter_mut().for_each(|row| row[0] = (row[0] * 1e8).round());
        let centred = Logistic::new().penalty(penalty).fit(matrix(&rows).view(), &y).unwrap();
        rows.iter_mut().for_each(|row| row[0] += 1.7e12);
        let shifted = Logistic::new().penalty(penalty).fit(matrix(&rows).view(), &y).unwrap();
        assert_eq!(
            (centred.status, shifted.status),
            (Status::Optimal, Status::Optimal),
            "{penalty:?}"
        );
        assert_close(&[shifted.certificate.primal], &[centred.certificate.primal], 1e-6);
    }
}

#[test]
fn every_route_finds_one_optimum_with_the_same_bits_on_any_threads() {
    for (shape, classes, density) in
        [((1500, 90), 2, 1.0), ((900, 60), 4, 1.0), ((600, 900), 3, 0.02)]
    {
        let (rows, y) = sample(3, shape, classes, density);
        let x = matrix(&rows);
        for penalty in [Penalty::L2, Penalty::L1] {
            let fit = |threads, memory| {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
                let (settings, control) =
                    (Logistic::new().penalty(penalty), Control::default().memory(memory));
                pool.install(|| settings.fit_with(x.view(), &y, &control)).unwrap()
            };
            // With no room for a Hessian, only the first-order routes remain.
            let (roomy, cramped) = (fit(1, 1 << 30), fit(2, 0));
            assert_eq!(roomy, fit(3, 1 << 30));
            assert_eq!((roomy.status, cramped.status), (Status::Optimal, Status::Optimal));
            assert_close(
                &[cramped.certificate.primal],
                &[objective(&roomy.model, &rows, &y)],
                1e-6,
            );
        }
    }
}

#[test]
fn a_cancelled_fit_keeps_its_model_and_true_gap() {
    let (rows, y) = sample(4, (200, 4), 2, 1.0);
    let control = Control::default().observer(|progress| match progress.iteration {
        0 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    for penalty in [Penalty::L2, Penalty::L1, Penalty::None] {
        let fit =
            Logistic::new().penalty(penalty).fit_with(matrix(&rows).view(), &y, &control).unwrap();
        assert_eq!((fit.status, fit.iterations), (Status::Cancelled, 1));
        assert!(fit.certificate.relative_gap().unwrap() > 1e-6);
    }
}

#[test]
fn a_saved_model_is_checked_and_a_changed_one_loses_its_certificate() {
    let (rows, y) = sample(5, (100, 2), 2, 1.0);
    let x = matrix(&rows);
    for penalty in [Penalty::L2, Penalty::L1, Penalty::None] {
        let model = Logistic::new().penalty(penalty).fit(x.view(), &y).unwrap().model;
        let saved = serde_json::to_value(&model).unwrap();
        let load = |pointer: &str, value: serde_json::Value| {
            let mut changed = saved.clone();
            *changed.pointer_mut(pointer).unwrap() = value;
            serde_json::from_value::<LogisticModel<usize>>(changed)
        };
        assert_eq!(load("/settings/c", 1.0.into()).unwrap(), model);
        assert!(load("/settings/c", (-1.0).into()).is_err());
        assert!(load("/classes", [0, 1, 2].into()).is_err());
        assert!(load("/settings/intercept", false.into()).is_err());
        let moved = load("/intercepts/0", (model.intercepts()[0] + 0.01).into()).unwrap();
        assert!(!moved.certify(x.view(), &y).unwrap().reaches(1e-6));
    }
}

#[test]
fn bad_input_is_refused_and_empty_columns_are_not() {
    let (x, y) = (matrix(&[vec![1.0], vec![2.0], vec![3.0]]), [0, 1, 0]);
    for settings in [Logistic::new().c(0.0), Logistic::new().penalty(Penalty::ElasticNet(1.5))] {
        assert!(matches!(settings.fit(x.view(), &y), Err(Error::Setting { .. })));
    }
    assert!(matches!(Logistic::new().fit(x.view(), &[1, 1, 1]), Err(Error::Data(_))));
    let model = Logistic::new().fit(x.view(), &y).unwrap().model;
    let resumed = Logistic::new().resume(&model, x.view(), &[0, 2, 0], &Control::default());
    assert_eq!(resumed, Err(Error::OtherClasses));
    assert!(model.predict(matrix(&[vec![1.0, 2.0]]).view()).is_err());
    assert!(model.predict(x.select_rows(&[]).view()).unwrap().is_empty());

    for penalty in PENALTIES.into_iter().chain([Penalty::None]) {
        let settings = Logistic::new().penalty(penalty);
        let huge = matrix(&[vec![1e200], vec![-1e200], vec![-2e200]]);
        assert_eq!(settings.fit(huge.view(), &y), Err(Error::Overflow), "{penalty:?}");
        for row in [vec![], vec![0.0], vec![7.0]] {
            let x = matrix(&[row.clone(), row.clone(), row]);
            let fit = settings.fit(x.view(), &y).unwrap();
            assert_eq!(fit.status, Status::Optimal);
            assert_close(fit.model.decision(x.view()).unwrap().values(), &[0.5f64.ln(); 3], 1e-9);
            assert_eq!(
                settings.intercept(false).fit(x.view(), &[0, 1, 2]).unwrap().status,
                Status::Optimal
            );
        }
    }
}

#[test]
fn wide_data_reaches_the_gap_by_the_dual_and_where_that_is_slow() {
    // Short rows suit the dual. Columns in wildly different units do not.
    for (units, intercept, c) in [(1.0, true, 1.0), (1.0, false, 1e4), (1e3, true, 10.0)] {
        let (mut rows, y) = sample(6, (150, 3000), 2, 0.01);
        for row in &mut rows {
            row[0] = units * (1.0 + row[0]);
            row[1..40].iter_mut().for_each(|x| *x *= units);
        }
        let (x, settings) = (matrix(&rows), Logistic::new().intercept(intercept));
        let path = settings.path(x.view(), &y, &[0.8 * c, c], &Control::default()).unwrap();
        let cold = settings.c(c).fit(x.view(), &y).unwrap();
        assert_eq!(
            (cold.status, path[1].status),
            (Status::Optimal, Status::Optimal),
            "{units} {c}"
        );
        assert_close(&[cold.certificate.primal], &[objective(&path[1].model, &rows, &y)], 1e-6);
        let again = settings.c(c).resume(&cold.model, x.view(), &y, &Control::default()).unwrap();
        assert!(again.iterations < cold.iterations);
    }
}
