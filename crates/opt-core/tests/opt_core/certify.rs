//! What `Qp::certify` accepts, and what it claims of the optimum.

use dualfit_opt_core::{Hessian, Qp};

use crate::planted::{Fault, Planted};
use crate::qp::{INFINITY, assert_near, optimum, rows};

/// Whether the point passes for even a loose gap.
fn passes(qp: &Qp, x: &[f64], y: &[f64]) -> bool {
    qp.certify(x, y).is_ok_and(|certificate| certificate.reaches(1e-2))
}

fn nearest_to(target: &[f64]) -> Qp {
    Qp::new(Hessian::diagonal(vec![1.0; target.len()]), target.iter().map(|t| -t).collect())
}

#[test]
fn an_infeasible_point_has_a_dual_bound_and_no_gap() {
    // The optimum is −3/4, at (½, ½).
    let qp = nearest_to(&[1.0, 1.0]).equalities(rows(&[[1.0, 1.0]]), vec![1.0]);
    let certificate = qp.certify(&[1.0, 1.0], &[0.0]).unwrap();
    assert_eq!((certificate.dual, certificate.relative_gap()), (Some(-1.0), None));
    assert!(!certificate.reaches(0.9) && passes(&qp, &[0.5, 0.5], &[0.5]));
    assert!(!passes(&nearest_to(&[1.0]).bounds(vec![0.0], vec![0.5]), &[1.0], &[]));
}

#[test]
fn a_slope_that_no_bound_stops_leaves_no_dual_bound() {
    assert_eq!(nearest_to(&[1.0, 1.0]).certify(&[0.0, 0.0], &[]).unwrap().dual, None);
    // Nor can large multipliers that cancel hide it.
    let twice = nearest_to(&[1.0, 1.0]).equalities(rows(&[[1.0, -1.0]; 2]), vec![0.0; 2]);
    for y in [0.0, 1e10, 1e20, 1e300] {
        assert_eq!(twice.certify(&[0.0, 0.0], &[y, -y]).unwrap().dual, None);
    }
    // Nor can a point far out along a ray.
    let trough = Qp::new(Hessian::full(rows(&[[1.0, -1.0], [-1.0, 1.0]])), vec![-1.0; 2]);
    assert_eq!(trough.certify(&[1e17, 1e17], &[]).unwrap().dual, None);
}

#[test]
fn a_large_variable_or_cost_hides_no_error_in_another() {
    let far = nearest_to(&[1e15, 0.0, 0.0]).equalities(rows(&[[0.0, 1.0, 1.0]]), vec![1.0]);
    assert!(!passes(&far, &[1e15, 0.0, 0.0], &[0.0]) && passes(&far, &[1e15, 0.5, 0.5], &[-0.5]));
    // In equal units this is the point nearest to (1, 1).
    let uneven = Qp::new(Hessian::diagonal(vec![1.0, 1e-40]), vec![-1.0, -1e-20]);
    assert!(!passes(&uneven, &[1.0, 0.0], &[]) && passes(&uneven, &[1.0, 1e20], &[]));
    let penalty = Qp::new(Hessian::zero(3), vec![1e18, 1.0, 2.0])
        .equalities(rows(&[[1.0; 3]]), vec![1.0])
        .bounds(vec![0.0; 3], vec![1.0; 3]);
    assert!(!passes(&penalty, &[0.0, 0.0, 1.0], &[-1.0]));
    assert!(passes(&penalty, &[0.0, 1.0, 0.0], &[-1.0]));
}

#[test]
fn a_point_far_along_a_level_ray_is_held_to_the_same_gap() {
    // With u = v, the objective u − v + s is s, which is least at 1.
    let qp = Qp::new(Hessian::zero(3), vec![1.0, -1.0, 1.0])
        .equalities(rows(&[[1.0, -1.0, 0.0]]), vec![0.0])
        .bounds(vec![0.0, 0.0, 1.0], vec![INFINITY; 3]);
    for far in [1.0, 1e10, 1e20] {
        assert!(passes(&qp, &[far, far, 1.0], &[-1.0]) && !passes(&qp, &[far, far, 2.0], &[-1.0]));
    }
}

#[test]
fn a_constant_or_a_fixed_variable_does_not_defeat_the_gap() {
    let (lower, upper) = (vec![0.0, 0.0, 1.0], vec![1.0; 3]);
    let constant = nearest_to(&[0.5, 2.0, 0.0]).constant(1e18);
    for qp in [constant, nearest_to(&[0.5, 2.0, -1e18])] {
        let qp = qp.bounds(lower.clone(), upper.clone());
        assert!(!passes(&qp, &[0.0, 0.0, 1.0], &[]) && !passes(&qp, &[0.9, 0.5, 1.0], &[]));
        assert_near(&optimum(&qp).model.x, &[0.5, 1.0, 1.0], 1e-14);
    }
    for seed in 0..20 {
        let planted = Planted::new(seed, 2, Fault::None);
        let [qp, ..] = planted.forms();
        let x = optimum(&qp.clone().constant(1e15)).model.x;
        let slack = 1e-6 * planted.optimum.abs().max(1.0);
        assert_near(&[qp.objective(&x).unwrap()], &[planted.optimum], slack);
    }
}

#[test]
fn a_stationary_point_of_a_saddle_is_not_certified() {
    let saddle = Qp::new(Hessian::diagonal(vec![1.0, -1.0]), vec![0.0; 2]);
    assert_eq!(saddle.certify(&[0.0, 0.0], &[]).unwrap().dual, None);
    // With x = 0 it is concave. With y = 1 it is convex, and has the optimum −½.
    assert!(!passes(&saddle.clone().equalities(rows(&[[1.0, 0.0]]), vec![0.0]), &[0.0; 2], &[0.0]));
    let held = saddle.equalities(rows(&[[0.0, 1.0]]), vec![1.0]);
    assert_eq!(held.certify(&[0.0, 1.0], &[1.0]).unwrap().dual, Some(-0.5));
    assert_eq!(held.certify(&[0.0, 0.0], &[0.0]).unwrap().dual, None);
    assert_near(&optimum(&held).model.x, &[0.0, 1.0], 1e-14);
}

#[test]
fn values_that_are_not_numbers_or_overflow_are_not_certified() {
    let qp = nearest_to(&[1.0, 1.0]).equalities(rows(&[[4.0, -4.0]]), vec![0.0]);
    for bad in [f64::NAN, INFINITY, 1e200, f64::MAX] {
        assert!(!passes(&qp, &[bad, bad], &[0.0]) && !passes(&qp, &[0.5, 0.5], &[bad]));
    }
}

#[test]
fn rounding_never_takes_the_optimum_out_of_the_bracket() {
    // ½px² − x is least at −1/(2p). A fused multiply-add gets the sign of 2pv + 1 exactly.
    for p in (3..200).map(f64::from) {
        let qp = Qp::new(Hessian::diagonal(vec![p]), vec![-1.0]);
        for error in [0.0, 1e-15, -1e-12, 1e-10] {
            let certificate = qp.certify(&[(1.0 + error) / p], &[]).unwrap();
            assert!(certificate.dual.unwrap().mul_add(2.0 * p, 1.0) <= 0.0, "{p}");
            assert!(certificate.primal.mul_add(2.0 * p, 1.0) >= 0.0, "{p}");
        }
    }
}
