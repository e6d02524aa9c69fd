//! What holds for every squared-loss model on random, often awkward problems.

use dualfit_regress::{BasisPursuit, Control, ElasticNet, Fit, LinearModel, Ols, Ridge, Status};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::ridge::timestamps;
use crate::sample::{Sample, assert_close};

/// The ways in which real columns are awkward.
const FAULTS: [fn(&mut [f64]); 8] = [
    |_| {},
    |row| row[1] = row[0],
    |row| row[2] = row[0] - 0.5 * row[1],
    |row| row[1] = row[0] + 1e-5 * row[1],
    |row| row[2] = 0.1,
    |row| row[0] = 1.7e9 + 1e7 * row[0],
    |row| (row[0], row[1]) = (row[0] * 1e6, row[1] * 1e-6),
    timestamps,
];

const TIMESTAMPS: usize = FAULTS.len() - 1;

#[derive(Debug, Clone, Copy)]
struct Case {
    shape: (usize, usize),
    density: f64,
    fault: usize,
    seed: u64,
}

impl Case {
    fn sample(self) -> Sample {
        let Self { shape: (rows, features), density, fault, seed } = self;
        let sample = Sample::random(rows, features, density, seed).edited(FAULTS[fault]);
        if seed % 2 == 0 { sample } else { sample.sparse() }
    }
}

fn cases() -> impl Strategy<Value = Case> {
    let parts = ((2..40usize, 3..40usize), 0.1..1.0, 0..FAULTS.len(), 0..1000u64);
    parts.prop_map(|(shape, density, fault, seed)| Case { shape, density, fault, seed })
}

/// Least squares, ridge, the lasso and the elastic net.
fn fits(sample: &Sample, alpha: f64, intercept: bool, control: &Control) -> [Fit<LinearModel>; 4] {
    let (x, y) = (sample.x.view(), sample.targets());
    [
        Ols::new().intercept(intercept).fit_with(x, y, control),
        Ridge::new(alpha).intercept(intercept).fit_with(x, y, control),
        ElasticNet::lasso(alpha).intercept(intercept).fit_with(x, y, control),
        ElasticNet::new(alpha, 0.5).intercept(intercept).fit_with(x, y, control),
    ]
    .map(Result::unwrap)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() })]

    #[test]
    fn fits_are_optimal_and_certify_agrees(case in cases(), power in -4.0..1.0f64, intercept: bool) {
        let sample = case.sample();
        for fit in fits(&sample, 10f64.powf(power), intercept, &Control::default()) {
            // Rounding a model moves its fit to values of 1e12 by up to 1e-6, which an objective
            // near zero shows. The fit then has to say so, and give its true gap.
            if case.fault == TIMESTAMPS && fit.status == Status::PrecisionLimit {
                prop_assert!(fit.certificate.primal < 1e-3);
                prop_assert_eq!(fit.model.certify(sample.x.view(), sample.targets())?, fit.certificate);
            } else {
                sample.assert_certified(&fit);
            }
        }
    }

    #[test]
    fn the_dual_of_a_wrong_model_stays_below_the_optimum(case in cases(), power in -3.0..1.0f64) {
        let (sample, alpha, control) = (case.sample(), 10f64.powf(power), Control::default());
        let other = Sample { y: sample.y.iter().map(|y| 1.1 * y + 0.1 * y.sin()).collect(), ..sample.clone() };
        for (wrong, best) in fits(&other, alpha, true, &control).iter().zip(fits(&sample, alpha, true, &control)) {
            let bounds = wrong.model.certify(sample.x.view(), sample.targets()).unwrap();
            prop_assert!(bounds.dual.unwrap() <= best.certificate.primal * (1.0 + 1e-12));
            prop_assert!(bounds.primal >= best.certificate.dual.unwrap() * (1.0 - 1e-12));
        }
    }

    #[test]
    fn basis_pursuit_is_optimal_and_sparse(rows in 2..20usize, fault in 0..7usize, seed in 0..1000u64) {
        let sample = Case { shape: (rows, 3 * rows), density: 1.0, fault, seed }.sample();
        let fit = BasisPursuit::new().fit(sample.x.view(), sample.targets()).unwrap();
        sample.assert_certified(&fit);
        prop_assert!(fit.model.coefficients().iter().filter(|&&w| w != 0.0).count() <= rows);
    }
}

#[test]
fn weights_act_as_repeated_and_absent_rows() {
    let sample = Sample { weights: [2.0, 0.0, 1.0].repeat(5), ..Sample::random(15, 4, 1.0, 1) };
    let rows: Vec<usize> = (0..15).flat_map(|i| vec![i; sample.weights[i] as usize]).collect();
    let y = rows.iter().map(|&i| sample.y[i]).collect();
    let repeated = Sample { x: sample.x.select_rows(&rows), y, weights: vec![1.0; 15] };
    let [weighted, repeated] =
        [sample, repeated].map(|s| fits(&s, 0.05, true, &Control::default()));
    for (a, b) in weighted.iter().zip(repeated) {
        assert_close(a.model.coefficients(), b.model.coefficients(), 1e-10);
        assert_close(&[a.certificate.primal], &[b.certificate.primal], 1e-12);
    }
}

#[test]
fn the_bits_do_not_depend_on_the_number_of_threads() {
    let tall = Sample::random(5000, 40, 1.0, 2).edited(FAULTS[1]);
    for sample in [tall, Sample::random(400, 3000, 0.15, 3).sparse()] {
        let [one, four] = [1, 4].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| fits(&sample, 0.01, true, &Control::default()))
        });
        assert_eq!(one, four);
    }
}
