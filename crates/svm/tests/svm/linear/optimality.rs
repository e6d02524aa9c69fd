//! The optimum is reached on every shape and scale of data.

use dualfit_opt_core::{Hessian, Qp};
use dualfit_svm::{
    Certificate, Control, Error, HardMargin, Kernel, LinearSvc, LinearSvr, Loss, Matrix, Status,
};

use super::{assert_close, labels, remap, sample};

/// The optimal value by the general QP solver, on the dual with its low-rank Hessian.
fn by_interior_point(x: &Matrix, y: &[bool], c: f64, loss: Loss, intercept: bool) -> f64 {
    let (n, squared) = (y.len(), loss == Loss::SquaredHinge);
    let most = if squared { f64::INFINITY } else { c };
    let (lower, upper) = y.iter().map(|&y| if y { (0.0, most) } else { (-most, 0.0) }).unzip();
    let p =
        Hessian::low_rank(x.clone()).with_diagonal(vec![if squared { 0.5 / c } else { 0.0 }; n]);
    let sum = Matrix::dense(1, n, vec![f64::from(intercept); n]).unwrap();
    let qp = Qp::new(p, y.iter().map(|&y| if y { -1.0 } else { 1.0 }).collect());
    -qp.equalities(sum, vec![0.0])
        .bounds(lower, upper)
        .solve()
        .unwrap()
        .solved()
        .unwrap()
        .certificate
        .primal
}

/// Both certificates reach the gap and bracket one value, which is returned.
#[track_caller]
fn certified(claimed: Certificate, again: Certificate) -> f64 {
    assert!(claimed.reaches(1e-6) && claimed.relative_gap() > Some(-1e-12), "{claimed:?}");
    assert_close(
        &[again.primal, again.dual.unwrap()],
        &[claimed.primal, claimed.dual.unwrap()],
        1e-8,
    );
    claimed.primal
}

#[test]
fn tall_wide_and_sparse_problems_agree_with_the_general_solver() {
    for (seed, (rows, columns, density)) in
        (0..).zip([(2, 1, 1.0), (90, 4, 1.0), (30, 200, 1.0), (120, 150, 0.03)])
    {
        let (x, y) = sample(seed, rows, columns, density, 1.0);
        let y = labels(&y);
        for (c, loss) in [(0.01, Loss::Hinge), (30.0, Loss::Hinge), (3.0, Loss::SquaredHinge)] {
            for intercept in [true, false] {
                let fit = LinearSvc::new()
                    .c(c)
                    .loss(loss)
                    .intercept(intercept)
                    .fit(x.view(), &y)
                    .unwrap();
                let value = certified(fit.certificate, fit.model.certify(x.view(), &y).unwrap());
                assert_close(&[value], &[by_interior_point(&x, &y, c, loss, intercept)], 2e-6);
            }
        }
    }
}

#[test]
fn any_units_and_any_cost_end_optimal() {
    for seed in 0..48 {
        let (rows, columns) = [(5, 2), (200, 6), (25, 120)][seed as usize % 3];
        let (x, y) = sample(seed, rows, columns, 1.0, [0.0, 1.0][seed as usize / 3 % 2]);
        let x = remap(&x, |j, value| (value + 3.0) * [1e6, 1.0, 1e-2, 1e3][j % 4]);
        let (x, classes, c) = (x.view(), labels(&y), [1e-4, 1.0, 1e2, 1e6][seed as usize / 6 % 4]);
        for loss in [Loss::Hinge, Loss::SquaredHinge] {
            let fit = LinearSvc::new().c(c).loss(loss).fit(x, &classes).unwrap();
            certified(fit.certificate, fit.model.certify(x, &classes).unwrap());
        }
        let fit = LinearSvr::new().c(c).fit(x, &y).unwrap();
        certified(fit.certificate, fit.model.certify(x, &y).unwrap());
    }
}

#[test]
fn timestamps_and_offset_targets_change_only_the_intercept() {
    let (x, y) = sample(1, 100, 2, 1.0, 1.0);
    let near = remap(&x, |j, value| if j == 0 { (1e6 * value).round() } else { value });
    let far = remap(&near, |j, value| if j == 0 { value + 1.7e12 } else { value });
    let value = |x: &Matrix, offset: f64| {
        let y = Vec::from_iter(y.iter().map(|y| y + offset));
        let fit = LinearSvr::new().fit(x.view(), &y).unwrap();
        certified(fit.certificate, fit.model.certify(x.view(), &y).unwrap())
    };
    assert_close(&[value(&far, 0.0), value(&far.to_sparse(), 1e8)], &[value(&near, 0.0); 2], 2e-6);
}

#[test]
fn a_huge_cost_on_separable_data_is_the_hard_margin() {
    let x = Matrix::from_rows(&[[0.1, 0.0], [-3.0, 1.0], [0.4, 0.0], [2.0, 7.0]]).unwrap();
    let y = [false, false, true, true];
    let soft = LinearSvc::new().c(1e14).fit(x.view(), &y).unwrap();
    let hard = HardMargin::new(Kernel::Linear).fit(x.view(), &y).unwrap();
    let value = certified(soft.certificate, soft.model.certify(x.view(), &y).unwrap());
    assert_close(&[value, hard.certificate.primal], &[2.0 / 0.09; 2], 1e-6);
}

#[test]
fn a_hard_margin_is_found_or_refuted_by_few_rows() {
    let (mut found, mut refuted) = (0, 0);
    for seed in 0..24 {
        let (rows, columns) = [(12, 3), (150, 5), (20, 100)][seed as usize % 3];
        let (x, y) = sample(seed, rows, columns, 1.0, 0.7);
        let x = remap(&x, |j, value| value * if j == 0 && seed % 2 == 0 { 1e5 } else { 1.0 });
        let (y, hard) = (labels(&y), HardMargin::new(Kernel::Linear));
        match hard.fit(x.view(), &y) {
            Ok(fit) => {
                found += 1;
                certified(fit.certificate, fit.model.certify(x.view(), &y).unwrap());
                assert_eq!(fit.model.predict(x.view()).unwrap(), y);
            }
            Err(Error::Inseparable { rows }) => {
                refuted += 1;
                assert!(rows.len() <= columns + 2);
                // On rows whose hulls meet, no plane has a total slack below 2.
                let y = Vec::from_iter(rows.iter().map(|&i| y[i]));
                let soft = LinearSvc::new().c(1e9).fit(x.select_rows(&rows).view(), &y).unwrap();
                assert!(soft.certificate.dual.unwrap() >= 1.999e9);
            }
            Err(error) => panic!("{error}"),
        }
    }
    assert!(found >= 8 && refuted >= 8);
}

#[test]
fn near_duplicate_sparse_rows_need_few_sweeps() {
    let (x, y) = sample(2, 600, 3000, 0.01, 1.0);
    let twins = Vec::from_iter((0..600).chain(0..10));
    let mut values = x.select_rows(&twins).into_values();
    (600..610).for_each(|i| values[3000 * i + i] += 0.05);
    let (x, y) = (
        Matrix::dense(610, 3000, values).unwrap(),
        Vec::from_iter(twins.iter().map(|&i| y[i] > 0.0)),
    );
    let fit =
        LinearSvc::new().fit_with(x.view(), &y, &Control::default().iteration_limit(100)).unwrap();
    assert_eq!(fit.status, Status::Optimal);
}

#[test]
fn with_no_room_for_a_matrix_the_optimum_is_the_same() {
    let (x, y) = sample(3, 300, 200, 0.05, 2.0);
    let x = remap(&x, |j, value| if j == 0 { 1e5 * (value + 0.1) } else { value }).to_sparse();
    let value = |memory: usize| {
        let fit =
            LinearSvr::new().fit_with(x.view(), &y, &Control::default().memory(memory)).unwrap();
        certified(fit.certificate, fit.model.certify(x.view(), &y).unwrap())
    };
    assert_close(&[value(1000)], &[value(1 << 30)], 2e-6);
}

#[test]
fn empty_rows_and_columns_and_full_tubes_are_solved() {
    for columns in [0, 1, 50] {
        let x = Matrix::dense(3, columns, vec![0.0; 3 * columns]).unwrap();
        for (intercept, optimum) in [(true, 2.0), (false, 3.0)] {
            let fit = LinearSvc::new().intercept(intercept).fit(x.view(), &[0, 1, 1]).unwrap();
            assert_close(&[certified(fit.certificate, fit.certificate)], &[optimum], 1e-6);
        }
        let fit = LinearSvr::new().epsilon(1.0).fit(x.view(), &[3.0, 3.1, 4.0]).unwrap();
        assert_eq!(
            (fit.status, fit.certificate.primal, fit.model.intercept()),
            (Status::Optimal, 0.0, 3.5)
        );
    }
}
