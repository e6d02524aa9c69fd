//! `infeasible` and `unbounded` are said when they are true, and only then.

use dualfit_opt_core::matrix::vector;
use dualfit_opt_core::{Hessian, Qp, QpOutcome, Status};

use crate::qp::{INFINITY, assert_near, optimum, rows};
use crate::units::{Inequalities, noisy};

fn cases() -> impl Iterator<Item = (u64, f64, Inequalities)> {
    let kinds = [(0.0, 10.0), (1e-17, 0.0), (1e-60, 0.0), (1e-60, 4.0)];
    (0..12).flat_map(move |seed| {
        kinds.map(|(noise, spread)| (seed, spread, Inequalities::new(seed, noisy(noise))))
    })
}

#[test]
fn contradictions_are_found_among_tiny_entries_and_in_any_units() {
    for (seed, spread, mut problem) in cases() {
        // A last row says that the first two add up to less than they must.
        let (c, low) = (&mut problem.c, &mut problem.low);
        c.push(c[0].iter().zip(&c[1]).map(|(a, b)| -a - b).collect());
        low.push(0.01 - low[0] - low[1]);
        let status = problem.in_units(seed, spread).0.solve().unwrap().status();
        assert_eq!(status, Status::Infeasible, "seed {seed}, spread {spread}");
    }
}

#[test]
fn rays_are_found_among_tiny_entries_and_in_any_units() {
    for (seed, spread, mut problem) in cases() {
        // Now the first variable pays, and only helps each row.
        problem.c.iter_mut().for_each(|row| row[0] = row[0].abs());
        (problem.curvature[0], problem.q[0]) = (0.0, -1.0);
        let (qp, units) = problem.in_units(seed, spread);
        let Ok(QpOutcome::Unbounded { direction, .. }) = qp.solve() else {
            panic!("seed {seed}, spread {spread}")
        };
        let d = Vec::from_iter(direction.iter().zip(units).map(|(d, unit)| d * unit));
        let (d, slacks) = d.split_at(problem.q.len());
        assert!(d[0] > 0.0 && vector::norm_max(&d[1..]) == 0.0);
        for (row, slack) in problem.c.iter().zip(slacks) {
            assert_near(&[row[0] * d[0]], &[*slack], 1e-13 * slack);
        }
    }
}

#[test]
fn a_tiny_entry_that_decides_the_answer_is_not_taken_for_zero() {
    for tiny in [1e-13, 1e-20, 1e-60] {
        // x + tiny · s = 2 with x ≤ 1 is feasible, and with s ≥ 0 it bounds s.
        for cost in [1.0, -1.0] {
            let qp = Qp::new(Hessian::zero(2), vec![0.0, cost])
                .equalities(rows(&[[1.0, tiny]]), vec![2.0])
                .bounds(vec![0.0; 2], vec![1.0, INFINITY]);
            assert_near(&[optimum(&qp).model.x[1] * tiny], &[1.5 - cost / 2.0], 1e-9);
        }
    }
}

#[test]
fn nearly_parallel_rows_are_no_contradiction() {
    for angle in [1e-9, 1e-11, 1e-13] {
        let qp = Qp::new(Hessian::zero(2), vec![0.0; 2])
            .equalities(rows(&[[1.0, -1.0], [1.0, -1.0 - angle]]), vec![0.0, 1.0]);
        assert!(qp.solve().unwrap().solved().is_some());
    }
}

#[test]
fn rounding_in_the_right_hand_side_is_no_contradiction() {
    let qp = Qp::new(Hessian::zero(3), vec![1.0; 3])
        .equalities(rows(&[[1.0, 1.0, 0.0], [1.0, 0.0, 1.0]]), vec![0.3 - 0.1 - 0.2, 1.0])
        .bounds(vec![0.0; 3], vec![INFINITY; 3]);
    assert_near(&optimum(&qp).model.x, &[0.0, 0.0, 1.0], 1e-15);
    // The fixed variables leave the last one a few roundings below zero.
    let fixed = Qp::new(Hessian::zero(3), vec![1.0; 3])
        .equalities(rows(&[[1.0, -1.0, 1.0]]), vec![0.0])
        .bounds(vec![1.0 + 1e-14, 1.0, 0.0], vec![1.0 + 1e-14, 1.0, INFINITY]);
    assert_near(&optimum(&fixed).model.x[2..], &[0.0], 0.0);
}
