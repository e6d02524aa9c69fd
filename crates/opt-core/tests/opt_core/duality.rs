use dualfit_opt_core::matrix::{Mat, Matrix, vector};
use dualfit_opt_core::{BoxQp, Control, Hessian, Qp, Status};

use crate::planted::{Fault, Planted};
use crate::qp::{assert_near, optimum};

#[test]
fn the_dual_has_the_same_value_and_gives_the_primal_back() {
    for seed in 100..120 {
        let planted = Planted::new(seed, 1, Fault::None);
        let slack = 1e-6 * planted.optimum.abs().max(1.0);
        for qp in planted.forms() {
            let dual = qp.dual().unwrap();
            let fit = optimum(dual.problem());
            assert_near(&[-fit.certificate.primal], &[planted.optimum], slack);
            let x = dual.recover(&fit.model).unwrap().x;
            assert_near(&[qp.objective(&x).unwrap()], &[planted.optimum], 10.0 * slack);
            assert_near(&planted.a.view().mul_vec(&x), &planted.b, 1e-5);
        }
    }
}

#[test]
fn the_dual_of_an_infeasible_problem_is_unbounded() {
    let qp = Qp::new(Hessian::diagonal(vec![1.0]), vec![0.0])
        .equalities(Matrix::from_rows(&[[1.0]]).unwrap(), vec![2.0])
        .bounds(vec![0.0], vec![1.0]);
    assert_eq!(qp.dual().unwrap().problem().solve().unwrap().status(), Status::Unbounded);
}

#[test]
fn the_dual_function_matches_its_closed_form() {
    // Minimise ½x² + s subject to x + s = 3 and s ≥ 0. For y ≥ −1 the dual function is −½y² − 3y.
    let qp = Qp::new(Hessian::diagonal(vec![1.0, 0.0]), vec![0.0, 1.0])
        .equalities(Matrix::from_rows(&[[1.0, 1.0]]).unwrap(), vec![3.0])
        .bounds(vec![f64::NEG_INFINITY, 0.0], vec![f64::INFINITY; 2]);
    let at = |y: f64| qp.dual_function(&[y], &Control::default()).unwrap();
    assert_near(&[at(-1.0), at(0.0), at(2.0)], &[2.5, 0.0, -8.0], 1e-9);
    assert_eq!(at(-1.5), f64::NEG_INFINITY);
    assert_eq!(qp.lagrangian(&[2.0, 5.0], &[0.5]), Ok(2.0 + 5.0 + 0.5 * 4.0));
    assert_near(&optimum(&qp).model.equality_multipliers, &[-1.0], 1e-9);
}

/// The thesis's (5.34) and (5.50).
#[test]
fn the_soft_margin_primal_and_dual_give_one_value_and_one_hyperplane() {
    const N: usize = 60;
    const C: f64 = 2.0;
    let wave = |i: usize, rate: f64| (rate * i as f64).sin();
    let x: Vec<[f64; 2]> = (0..N).map(|i| [wave(i, 1.0), 2.0 + wave(i, 2.3)]).collect();
    let y: Vec<f64> = (0..N).map(|i| (x[i][0] - x[i][1] + 2.2 + wave(i, 17.7)).signum()).collect();

    // In (w, b, ξ, s): yᵢ(wᵀxᵢ + b) + ξᵢ − sᵢ = 1 with ξ, s ≥ 0.
    let part = |w: f64, b: f64, slack: f64, surplus: f64| {
        [&[w, w, b][..], &[slack; N], &[surplus; N]].concat()
    };
    let margin = |i: usize| {
        let mut row = part(0.0, y[i], 0.0, 0.0);
        (row[0], row[1], row[3 + i], row[3 + N + i]) = (y[i] * x[i][0], y[i] * x[i][1], 1.0, -1.0);
        row
    };
    let free = f64::NEG_INFINITY;
    let primal = optimum(
        &Qp::new(Hessian::diagonal(part(1.0, 0.0, 0.0, 0.0)), part(0.0, 0.0, C, 0.0))
            .equalities(
                Matrix::from_rows(&Vec::from_iter((0..N).map(margin))).unwrap(),
                vec![1.0; N],
            )
            .bounds(part(free, free, 0.0, 0.0), vec![f64::INFINITY; 3 + 2 * N]),
    );

    // In βᵢ = yᵢαᵢ.
    let (lower, upper) = y.iter().map(|y| ((C * y).min(0.0), (C * y).max(0.0))).unzip();
    let mut gram = Mat::from_fn(N, N, |i, j| vector::dot(&x[i], &x[j]));
    let problem = BoxQp::new(y.iter().map(|y| -y).collect(), lower, upper).sum(0.0);
    let dual = problem.solve(&mut gram, &Control::default().gap(1e-11)).unwrap();
    assert_eq!(dual.status, Status::Optimal);

    assert_near(&[-dual.certificate.primal], &[primal.certificate.primal], 1e-8);
    let w = |j: usize| (0..N).map(|i| dual.model.x[i] * x[i][j]).sum::<f64>();
    assert_near(&[w(0), w(1), dual.model.multipliers[0]], &primal.model.x[..3], 1e-6);
    let beta = Vec::from_iter((0..N).map(|i| -y[i] * primal.model.equality_multipliers[i]));
    assert_near(&dual.model.x, &beta, 1e-5);
}
