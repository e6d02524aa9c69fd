//! On random problems of every kind: weak duality, KKT, and the solver against `certify`.

use dualfit_svm::{
    Certificate, Control, Error, Fit, HardMargin, Kernel, NuSvc, NuSvr, OneClass, Status, Svc, Svr,
    Targets,
};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::noisy;

fn agree<M>(fit: &Fit<M>, again: Result<Certificate, Error>) -> Result<(), TestCaseError> {
    let (own, again) = (fit.certificate, again.unwrap());
    prop_assert_eq!(fit.status, Status::Optimal, "{:?}", own);
    prop_assert!(again.reaches(1e-6), "{again:?}");
    prop_assert!(again.relative_gap() >= Some(-1e-8), "weak duality: {again:?}");
    prop_assert!((own.relative_gap().unwrap() - again.relative_gap().unwrap()).abs() <= 2e-8);
    prop_assert!((own.primal - again.primal).abs() <= 2e-8 * own.primal.abs() + 1e-12);
    let (kkt, size) = (again.kkt, 1.0 + again.primal.abs());
    // A plane keeps w apart from Σβᵢxᵢ, and half their squared distance is part of the gap.
    prop_assert!(
        kkt.stationarity.powi(2) <= 2e-6 * size && kkt.dual_feasibility <= 1e-10 * size,
        "{kkt:?}"
    );
    prop_assert!(kkt.primal_feasibility <= 1e-6 && kkt.complementarity <= 2e-6 * size, "{kkt:?}");
    Ok(())
}

fn kernels() -> impl Strategy<Value = Kernel> {
    prop_oneof![
        3 => (-1.5..1.5).prop_map(|power| Kernel::rbf(10f64.powf(power))),
        1 => (1..4u32).prop_map(|degree| Kernel::poly(0.5, 1.0, degree)),
        1 => Just(Kernel::Product),
        1 => Just(Kernel::Linear),
    ]
}

proptest! {
    #![proptest_config(Config {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_fit_is_borne_out_by_certify(
        (n, d, classes, seed) in (12..90usize, 1..5usize, 2..4usize, any::<u64>()),
        kernel in kernels(),
        (power, nu, epsilon) in (-3.0..4.0f64, 0.05..0.6f64, 0.0..1.0f64),
        (weighted, intercept) in any::<(bool, bool)>(),
    ) {
        let ((x, target, labels), c) = (noisy(n, d, classes, seed), 10f64.powf(power));
        let weights: Vec<_> = (0..n).map(|i| [1.0, 0.7, 1.3, 1.0, 1.0, 1.0, 0.0][i % 7]).collect();
        let (x, weights) = (x.view(), weighted.then_some(&weights[..]));
        let (target, labels) = (Targets { values: &target, weights }, Targets { values: &labels, weights });

        for fit in [
            Svc::new(kernel.clone()).c(c).intercept(intercept).fit(x, labels),
            NuSvc::new(kernel.clone()).nu(nu).fit(x, labels),
        ] {
            match fit {
                Err(Error::NuTooSmall { .. } | Error::NuTooLarge { .. }) => {}
                fit => agree(fit.as_ref().unwrap(), fit.as_ref().unwrap().model.certify(x, labels))?,
            }
        }
        for fit in [
            Svr::new(kernel.clone()).c(c).epsilon(epsilon).intercept(intercept).fit(x, target).unwrap(),
            NuSvr::new(kernel.clone()).c(c).nu(nu).fit(x, target).unwrap(),
        ] {
            agree(&fit, fit.model.certify(x, target))?;
        }
        let fit = OneClass::new(kernel).nu(nu).fit_with(x, weights, &Control::default()).unwrap();
        agree(&fit, fit.model.certify(x, weights))?;
        let fit = HardMargin::new(Kernel::rbf(3.0)).fit(noisy(n, 4, classes, seed).0.view(), labels).unwrap();
        agree(&fit, fit.model.certify(noisy(n, 4, classes, seed).0.view(), labels))?;
    }
}

#[test]
fn problems_too_large_for_one_block_are_borne_out_at_any_memory() {
    let (x, target, labels) = noisy(4300, 3, 2, 5);
    for memory in [1 << 20, 1 << 30] {
        let control = Control::default().memory(memory);
        let fit = Svc::new(Kernel::rbf(2.0)).c(10.0).fit_with(x.view(), &labels, &control).unwrap();
        agree(&fit, fit.model.certify(x.view(), &labels)).unwrap();
        let fit =
            NuSvr::new(Kernel::rbf(1.0)).nu(0.1).fit_with(x.view(), &target, &control).unwrap();
        agree(&fit, fit.model.certify(x.view(), &target)).unwrap();
    }
}

#[test]
fn a_huge_c_on_overlapping_classes_ends_optimal() {
    let (x, _, labels) = noisy(600, 2, 2, 6);
    let fit = Svc::new(Kernel::rbf(0.5)).c(1e6).fit(x.view(), &labels).unwrap();
    agree(&fit, fit.model.certify(x.view(), &labels)).unwrap();
}

#[test]
fn a_c_that_stands_in_for_infinity_ends_optimal() {
    let (x, target, labels) = noisy(80, 4, 2, 7);
    let fit = Svc::new(Kernel::rbf(2.0)).c(1e15).fit(x.view(), &labels).unwrap();
    agree(&fit, fit.model.certify(x.view(), &labels)).unwrap();
    let fit = Svr::new(Kernel::rbf(2.0)).c(1e15).fit(x.view(), &target).unwrap();
    agree(&fit, fit.model.certify(x.view(), &target)).unwrap();
}
