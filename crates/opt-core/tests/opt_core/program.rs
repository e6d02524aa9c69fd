use dualfit_opt_core::descent::{Descent, Regulariser};
use dualfit_opt_core::matrix::vector;
use dualfit_opt_core::{Kkt, Multipliers, Program};

use crate::qp::assert_near;

/// aᵀx + c.
fn linear<const N: usize>(a: [f64; N], c: f64) -> impl Fn(&[f64], &mut [f64]) -> f64 {
    move |x, gradient| {
        gradient.copy_from_slice(&a);
        vector::dot(&a, x) + c
    }
}

fn half_square(x: &[f64], gradient: &mut [f64]) -> f64 {
    gradient.copy_from_slice(x);
    vector::dot(x, x) / 2.0
}

#[test]
fn multipliers_are_estimated_from_a_bare_point() {
    // The second inequality is slack, though its tiny units make its value nearly zero.
    let (sum, first, second) =
        (linear([1.0; 3], -4.0), linear([-1.0, 0.0, 0.0], 2.0), linear([0.0, -1e-12, 0.0], 0.0));
    let program = Program::new(&half_square).equality(&sum).inequality(&first).inequality(&second);
    let report = program.check(&[2.0, 1.0, 1.0]).unwrap();
    assert!(report.regular && report.active == [0] && report.residuals.stationarity < 1e-14);
    assert_near(&report.multipliers.equalities, &[-1.0], 1e-14);
    assert_near(&report.multipliers.inequalities, &[1.0, 0.0], 1e-14);
    assert!(program.check(&[2.0, 1.5, 0.5]).unwrap().residuals.stationarity > 0.4);

    // Strong duality: the Lagrangian's infimum is the optimal value.
    let lagrangian = program.lagrangian(&report.multipliers).unwrap();
    assert_near(
        &[Descent::new().lbfgs(&lagrangian, &[0.0; 3]).unwrap().certificate.primal],
        &[3.0],
        1e-12,
    );
}

#[test]
fn each_residual_measures_its_own_condition() {
    let (h, g) = (linear([1.0, 0.0], -1.0), linear([0.0, 1.0], -5.0));
    let program = Program::new(&half_square).equality(&h).inequality(&g);
    let multipliers = Multipliers { equalities: vec![4.0], inequalities: vec![-0.5] };
    let expected = Kkt {
        stationarity: 7.0,
        primal_feasibility: 2.0,
        dual_feasibility: 0.5,
        complementarity: 1.5,
    };
    assert_eq!(program.residuals(&[3.0, 2.0], &multipliers), Ok(expected));
    assert!(program.residuals(&[3.0, 2.0], &Multipliers::default()).is_err());
    assert!(program.check(&[f64::NAN, 0.0]).is_err());
}

#[test]
fn a_maximiser_gets_no_negative_multiplier() {
    let (down, wall) = (linear([1.0], 0.0), linear([1.0], 0.0));
    let report = Program::new(&down).inequality(&wall).check(&[0.0]).unwrap();
    assert_eq!((report.multipliers.inequalities[0], report.residuals.stationarity), (0.0, 1.0));
}

#[test]
fn a_cusp_is_not_regular_and_has_no_multipliers() {
    // Minimise x subject to 0 ≤ y ≤ x³.
    let (f, floor) = (linear([1.0, 0.0], 0.0), linear([0.0, -1.0], 0.0));
    let roof = |x: &[f64], gradient: &mut [f64]| {
        gradient.copy_from_slice(&[-3.0 * x[0] * x[0], 1.0]);
        x[1] - x[0].powi(3)
    };
    let report = Program::new(&f).inequality(&floor).inequality(&roof).check(&[0.0, 0.0]).unwrap();
    assert!(!report.regular && report.active == [0, 1]);
    assert_near(&[report.residuals.stationarity], &[1.0], 1e-12);
}

#[test]
fn dependent_constraints_can_still_have_multipliers() {
    let (f, below, above) = (linear([1.0], 0.0), linear([-1.0], 0.0), linear([1.0], 0.0));
    let report = Program::new(&f).inequality(&below).inequality(&above).check(&[0.0]).unwrap();
    assert!(
        !report.regular
            && report.residuals.stationarity < 1e-9
            && report.residuals.dual_feasibility == 0.0
    );
}

#[test]
fn functions_need_write_only_the_gradient_entries_that_they_have() {
    let at_least = |j: usize, least: f64| {
        move |x: &[f64], gradient: &mut [f64]| {
            gradient[j] = -1.0;
            least - x[j]
        }
    };
    let (first, second) = (at_least(0, 1.0), at_least(1, 2.0));
    let report = Program::new(&half_square)
        .inequality(&first)
        .inequality(&second)
        .check(&[1.0, 2.0])
        .unwrap();
    assert_near(&report.multipliers.inequalities, &[1.0, 2.0], 1e-14);
    assert!(report.residuals.stationarity < 1e-14);
}

#[test]
fn descent_methods_hand_out_gradients_of_zeros() {
    let f = |x: &[f64], gradient: &mut [f64]| {
        assert!(gradient.iter().all(|&g| g == 0.0));
        half_square(x, gradient)
    };
    let (descent, start) = (Descent::new(), [1.0, -2.0]);
    descent.gradient(&f, &start).unwrap();
    descent.lbfgs(&f, &start).unwrap();
    descent.newton(&f, &start).unwrap();
    descent.subgradient(&f, &start, 0.1).unwrap();
    descent.fista(&f, &Regulariser::l1(0.1).unwrap(), &start).unwrap();
}
