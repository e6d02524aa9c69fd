//! Values recorded from scikit-learn by `xtask/record/kernel_svm.py`, and ones worked by hand.

use std::fmt::Write;

use dualfit_svm::{
    Certificate, Error, Expansion, HardMargin, Kernel, Matrix, NuSvc, NuSvr, OneClass, Role, Svc,
    Svr, Targets, couple,
};

use super::{assert_close, json, noisy, read, tight};

#[test]
fn snapshot_of_every_machine_agrees_with_scikit_learn() {
    let recorded = json("recorded/kernel_svm.json");
    let x = Matrix::from_rows(&read::<Vec<Vec<f64>>>(&recorded["x"])).unwrap();
    let (two, three): (Vec<u8>, Vec<u8>) = (read(&recorded["two"]), read(&recorded["three"]));
    let (target, weights): (Vec<f64>, Vec<f64>) =
        (read(&recorded["target"]), read(&recorded["weights"]));
    let (x, rbf, control) = (x.view(), || Kernel::rbf(0.5), &tight());
    let mut lines = String::new();
    let mut check = |name: &str,
                     certificate: Certificate,
                     expansion: &Expansion,
                     values: &[f64]| {
        // LIBSVM holds kernel values in single precision.
        assert_close(values, &read::<Vec<f64>>(&recorded[name]["values"]), 2e-5);
        assert_eq!(expansion.support(), read::<Vec<usize>>(&recorded[name]["support"]), "{name}");
        assert!(certificate.reaches(1e-10), "{name}: {certificate:?}");
        writeln!(
            lines,
            "{name}: primal {:.5e}, dual {:.5e}",
            certificate.primal,
            certificate.dual.unwrap()
        )
        .unwrap();
    };
    let (two, three, weighted) =
        (Targets::from(&two), Targets::from(&three), Targets::weighted(&two, &weights));
    for (name, y, fit) in [
        ("svc", two, Svc::new(rbf()).c(3.0).fit_with(x, two, control)),
        ("svc-linear", two, Svc::new(Kernel::Linear).c(3.0).fit_with(x, two, control)),
        ("svc-poly", two, Svc::new(Kernel::poly(0.5, 1.0, 3)).c(3.0).fit_with(x, two, control)),
        ("svc-weighted", weighted, Svc::new(rbf()).c(3.0).fit_with(x, weighted, control)),
        ("svc-three", three, Svc::new(rbf()).c(3.0).fit_with(x, three, control)),
        ("nu-svc", two, NuSvc::new(rbf()).nu(0.4).fit_with(x, two, control)),
        ("hard-margin", two, HardMargin::new(rbf()).fit_with(x, two, control)),
    ] {
        let model = fit.unwrap().model;
        check(
            name,
            model.certify(x, y).unwrap(),
            model.expansion(),
            model.decision(x).unwrap().values(),
        );
    }
    for (name, fit) in [
        ("svr", Svr::new(rbf()).c(3.0).epsilon(0.2).fit_with(x, &target, control)),
        ("nu-svr", NuSvr::new(rbf()).c(3.0).nu(0.4).fit_with(x, &target, control)),
    ] {
        let model = fit.unwrap().model;
        check(
            name,
            model.certify(x, &target).unwrap(),
            model.expansion(),
            &model.predict(x).unwrap(),
        );
    }
    let model = OneClass::new(rbf()).nu(0.4).fit_with(x, None, control).unwrap().model;
    check(
        "one-class",
        model.certify(x, None).unwrap(),
        model.expansion(),
        &model.decision(x).unwrap(),
    );
    insta::assert_snapshot!("kernel_optima", lines);
}

#[test]
fn margin_slacks_and_roles_match_a_problem_solved_by_hand() {
    // The rows at ±1 set f(x) = x; the two at ±0.5 are on the wrong side.
    let x = Matrix::from_rows(&[[-3.0], [-1.0], [1.0], [3.0], [0.5], [-0.5]]).unwrap();
    let y = Targets::weighted(&[0, 0, 1, 1, 0, 1], &[1.0, 1.0, 1.0, 1.0, 0.1, 0.1]);
    for kernel in [Kernel::Linear, Kernel::poly(1.0, 0.0, 1)] {
        let fit = Svc::new(kernel).fit_with(x.view(), y, &tight()).unwrap();
        let anatomy = fit.model.anatomy(x.view(), y).unwrap().remove(0);
        assert_close(&[fit.certificate.primal, anatomy.margin], &[0.8, 1.0], 1e-9);
        assert_close(&anatomy.slacks, &[0.0, 0.0, 0.0, 0.0, 1.5, 1.5], 1e-9);
        let (inactive, free, bounded) = (Role::Inactive, Role::Free, Role::Bounded);
        assert_eq!(anatomy.roles, [inactive, free, free, inactive, bounded, bounded]);
    }
}

#[test]
fn precomputed_and_custom_kernels_match_the_built_in_one() {
    let ((x, _, y), new) = (noisy(50, 2, 3, 1), noisy(9, 2, 3, 2).0);
    let rbf = Kernel::rbf(0.7);
    let decide = |kernel: &Kernel, x: &Matrix, new: &Matrix| {
        let fit = Svc::new(kernel.clone()).fit_with(x.view(), &y, &tight()).unwrap();
        assert!(fit.model.certify(x.view(), &y).unwrap().reaches(1e-10));
        fit.model.pair_decision(new.view()).unwrap().into_values()
    };
    let gram = |rows: &Matrix| rbf.gram(rows.view(), x.view()).unwrap();
    let custom = Kernel::custom(|x: &[f64], z: &[f64]| {
        (-0.7 * ((x[0] - z[0]).powi(2) + (x[1] - z[1]).powi(2))).exp()
    });
    let expected = decide(&rbf, &x, &new);
    assert_close(&decide(&Kernel::Precomputed, &gram(&x), &gram(&new)), &expected, 1e-7);
    assert_close(&decide(&custom, &x.to_sparse(), &new.to_sparse()), &expected, 1e-7);
}

#[test]
fn coupling_recovers_the_distribution_behind_consistent_pairs() {
    let mut found = [0.0; 3];
    couple(&[0.3 / 0.8, 0.2 / 0.7, 0.2 / 0.5], &mut found);
    assert_close(&found, &[0.5, 0.3, 0.2], 1e-12);
}

#[test]
fn probabilities_are_calibrated_on_new_rows() {
    let ((x, _, y), (new, _, truth)) = (noisy(600, 2, 3, 3), noisy(2000, 2, 3, 4));
    let model = Svc::new(Kernel::rbf(1.0)).probability(true).fit(x.view(), &y).unwrap().model;
    let (probabilities, labels) =
        (model.probabilities(new.view()).unwrap(), model.predict(new.view()).unwrap());
    let confidence: f64 =
        probabilities.rows().zip(&labels).map(|(row, &label)| row.values()[label]).sum();
    let right = labels.iter().zip(&truth).filter(|(a, b)| a == b).count() as f64;
    assert!((confidence - right).abs() < 0.04 * 2000.0, "{confidence} expected, {right} right");
}

#[test]
fn a_nu_out_of_reach_is_refused() {
    let x = Matrix::from_rows(&[[0.0], [1.0], [0.0], [1.0], [2.0], [3.0], [4.0], [5.0]]).unwrap();
    let refusal = |nu| {
        NuSvc::new(Kernel::rbf(1.0)).nu(nu).fit(x.view(), &[0, 0, 1, 1, 1, 1, 1, 1]).unwrap_err()
    };
    assert_eq!(refusal(0.6), Error::NuTooLarge { nu: 0.6, largest: 0.5 });
    assert_eq!(refusal(0.2), Error::NuTooSmall { nu: 0.2 });
}
