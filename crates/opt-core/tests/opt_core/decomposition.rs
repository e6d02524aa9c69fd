//! The decomposition solver against the interior-point method, which shares no code with it.

use dualfit_opt_core::matrix::{Mat, Matrix};
use dualfit_opt_core::{BoxQp, BoxQpError, Control, Hessian, HessianOperator, Qp, Status};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A matrix that offers no single rows, so that the solver takes working sets.
struct Blocks(Mat<f64>);

impl HessianOperator for Blocks {
    fn order(&self) -> usize {
        self.0.order()
    }

    fn block(&self, subset: &[usize], out: &mut [f64], stride: usize) {
        self.0.block(subset, out, stride);
    }

    fn add_product(&mut self, indices: &[usize], values: &[f64], sum: &mut [f64]) {
        self.0.add_product(indices, values, sum);
    }

    fn restrict(&self, subset: &[usize]) -> Box<dyn HessianOperator + '_> {
        Box::new(Self(Mat::from_fn(subset.len(), subset.len(), |i, j| {
            self.0[(subset[i], subset[j])]
        })))
    }
}

#[test]
fn both_solvers_find_one_optimum_with_none_one_or_two_sums() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    for (n, rank, sums) in
        [(9, 9, 1), (40, 5, 0), (40, 5, 2), (600, 30, 1), (600, 250, 2), (600, 250, 0)]
    {
        let mut draw = |count: usize, low: f64, high: f64| {
            Vec::from_iter((0..count).map(|_| rng.random_range(low..high)))
        };
        let factor = Matrix::dense(n, rank, draw(n * rank, -1.0, 1.0)).unwrap();
        let groups: Vec<u8> = (0..n).map(|i| (i % sums.max(1)) as u8).collect();
        let problem = BoxQp::new(draw(n, -3.0, 3.0), draw(n, -2.0, 0.0), draw(n, 0.5, 2.0))
            .sums(groups, draw(sums, 0.0, 2.0));

        let rows =
            (0..sums * n).map(|k| f64::from(usize::from(problem.groups[k % n]) == k / n)).collect();
        let general = Qp::new(Hessian::low_rank(factor.clone()), problem.linear.clone())
            .equalities(Matrix::dense(sums, n, rows).unwrap(), problem.sums.clone())
            .bounds(problem.lower.clone(), problem.upper.clone());
        let optimum = general
            .solve_with(&Control::default().gap(1e-10))
            .unwrap()
            .solved()
            .unwrap()
            .certificate
            .primal;

        let mut hessian = factor.view().transpose().gram(None, None);
        for hessian in [&mut Blocks(hessian.clone()) as &mut dyn HessianOperator, &mut hessian] {
            let fit = problem.solve(hessian, &Control::default()).unwrap();
            let (certificate, slack) = (fit.certificate, 1e-9 * optimum.abs());
            assert!(fit.status == Status::Optimal && certificate.reaches(1e-6), "{certificate:?}");
            assert!(
                certificate.dual.unwrap() - slack <= optimum
                    && optimum <= certificate.primal + slack
            );
            assert!(certificate.kkt.primal_feasibility < 1e-11);
        }
    }
}

#[test]
fn a_gap_that_rounding_forbids_ends_at_the_precision_limit() {
    let mut hilbert = Mat::from_fn(30, 30, |i, j| 1.0 / (i + j + 1) as f64);
    let linear = (0..30).map(|i| -1.0 / f64::from(i + 2)).collect();
    let problem = BoxQp::new(linear, vec![-1e9; 30], vec![1e9; 30]).sum(0.3);
    let fit = problem.solve(&mut hilbert, &Control::default().gap(1e-14)).unwrap();
    assert_eq!(fit.status, Status::PrecisionLimit);
}

#[test]
fn malformed_problems_are_refused() {
    let solve = |problem: BoxQp| {
        problem.solve(&mut Mat::<f64>::identity(2, 2), &Control::default()).unwrap_err()
    };
    let unit_box = BoxQp::new(vec![0.0; 2], vec![0.0; 2], vec![1.0; 2]);
    assert_eq!(solve(unit_box.clone().sum(3.0)), BoxQpError::Infeasible(0));
    assert_eq!(
        solve(BoxQp { upper: vec![1.0, f64::INFINITY], ..unit_box.clone() }),
        BoxQpError::Variable(1)
    );
    assert!(matches!(solve(BoxQp { lower: vec![0.0], ..unit_box }), BoxQpError::Length { .. }));
}
