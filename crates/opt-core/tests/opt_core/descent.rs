use std::ops::ControlFlow;

use dualfit_opt_core::descent::{
    Descent, Differentiable, Error, Loss, MeanLoss, Minimum, Proximal, Regulariser,
    finite_differences, softmax,
};
use dualfit_opt_core::matrix::{Matrix, Targets};
use dualfit_opt_core::{Control, Fit, Status};

type Method = fn(&Descent, &dyn Differentiable, &[f64]) -> Result<Fit<Minimum>, Error>;
const SMOOTH: [Method; 3] = [Descent::gradient, Descent::lbfgs, Descent::newton];

#[track_caller]
fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
    let near = found.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near && found.len() == expected.len(), "{found:?} is not {expected:?}");
}

/// Σ aⱼ(xⱼ − 1)²/2, with curvatures a from 1 to 1,000.
fn bowl(x: &[f64], gradient: &mut [f64]) -> f64 {
    for (j, (g, x)) in gradient.iter_mut().zip(x).enumerate() {
        *g = 10f64.powi(j as i32) * (x - 1.0);
    }
    gradient.iter().zip(x).map(|(g, x)| 0.5 * g * (x - 1.0)).sum()
}

/// Orthogonal columns of mean 0 and mean square 1, and y = 3x₁ + 0.1x₂ + 2.
fn orthogonal() -> (Matrix, [f64; 4]) {
    let x = Matrix::from_rows(&[[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]]).unwrap();
    (x, [5.1, 4.9, -0.9, -1.1])
}

#[test]
fn smooth_methods_descend_to_the_minimum_and_better_ones_sooner() {
    let fits = SMOOTH.map(|method| method(&Descent::new(), &bowl, &[0.0; 4]).unwrap());
    for fit in &fits {
        assert_eq!((fit.status, fit.certificate.dual), (Status::Stationary, None));
        assert_near(&fit.model.x, &[1.0; 4], 1e-8);
        assert_eq!(fit.model.history[0].value, 555.5);
        assert!(fit.model.history.is_sorted_by(|a, b| a.value >= b.value));
    }
    assert!(fits.is_sorted_by(|a, b| a.iterations > b.iterations) && fits[2].iterations <= 2);
}

#[test]
fn a_search_steps_back_into_the_domain_and_past_rounding_in_the_value() {
    let barrier = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 100.0 - 1.0 / x[0];
        if x[0] > 0.0 { 1e6 + 100.0 * x[0] - x[0].ln() } else { f64::INFINITY }
    };
    for method in SMOOTH {
        let fit = method(&Descent::new(), &barrier, &[0.5]).unwrap();
        assert_eq!(fit.status, Status::Stationary);
        assert_near(&fit.model.x, &[0.01], 1e-11);
        assert_eq!(method(&Descent::new(), &barrier, &[-1.0]), Err(Error::Start));
    }
}

#[test]
fn newton_descends_where_the_curvature_is_negative() {
    let double_well = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = x[0].powi(3) - x[0];
        0.25 * (x[0] * x[0] - 1.0).powi(2)
    };
    assert_near(&Descent::new().newton(&double_well, &[0.1]).unwrap().model.x, &[1.0], 1e-8);
}

#[test]
fn a_function_with_no_minimum_is_never_stationary() {
    let slope = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 1.0;
        x[0]
    };
    let limited = Descent::new().control(&Control::default().iteration_limit(30));
    for method in SMOOTH {
        assert!(!method(&limited, &slope, &[0.0]).unwrap().status.converged());
    }
}

#[test]
fn the_observer_cancels() {
    let control = Control::default().observer(|progress| match progress.iteration {
        0..3 => ControlFlow::Continue(()),
        _ => ControlFlow::Break(()),
    });
    let fit = Descent::new().control(&control).lbfgs(&bowl, &[0.0; 4]).unwrap();
    assert_eq!((fit.status, fit.iterations), (Status::Cancelled, 3));
}

#[test]
fn the_lasso_on_orthogonal_columns_is_a_soft_threshold() {
    let (x, y) = orthogonal();
    let (loss, r) =
        (MeanLoss::new(x.view(), &y, Loss::Squared).unwrap(), Regulariser::l1(1.0).unwrap());
    for method in [Descent::ista, Descent::fista] {
        let fit = method(&Descent::new(), &loss, &r, &[0.0; 3]).unwrap();
        assert_near(&fit.model.x, &[2.5, 0.0, 2.0], 1e-8);
        assert_eq!((fit.status, fit.model.x[1]), (Status::Stationary, 0.0));
        assert_near(&[fit.certificate.primal], &[0.25 + 0.01 + 2.5], 1e-12);
    }
    let fit = Descent::new().subgradient(&r.plus(&loss), &[0.0; 3], 0.5).unwrap();
    assert_near(&fit.model.x, &[2.5, 0.0, 2.0], 1e-2);
}

#[test]
fn momentum_pays_under_a_constraint_of_ones_own() {
    struct AtMost(f64);
    impl Proximal for AtMost {
        fn value(&self, x: &[f64]) -> f64 {
            if x[2] <= self.0 { 0.0 } else { f64::INFINITY }
        }

        fn prox(&self, _: f64, x: &mut [f64]) {
            x[2] = x[2].min(self.0);
        }
    }
    let [plain, fast] = [Descent::ista, Descent::fista].map(|method| {
        method(&Descent::new().tolerance(1e-4), &bowl, &AtMost(0.5), &[0.0; 4]).unwrap()
    });
    assert_near(&plain.model.x, &[1.0, 1.0, 0.5, 1.0], 1e-4);
    assert_near(&fast.model.x, &[1.0, 1.0, 0.5, 1.0], 1e-4);
    assert!(4 * fast.iterations < plain.iterations);
}

#[test]
fn subgradient_descent_finds_the_widest_margin() {
    let x = Matrix::from_rows(&[[0.0], [1.0], [3.0], [5.0]]).unwrap();
    let hinge = MeanLoss::new(x.view(), &[-1.0, -1.0, 1.0, 1.0], Loss::Hinge).unwrap();
    let objective = Regulariser::l2(0.1).unwrap().plus(&hinge);
    let fit = Descent::new().subgradient(&objective, &[0.0; 2], 1.0).unwrap();
    assert_near(&fit.model.x, &[1.0, -2.0], 2e-2);
    assert!(fit.model.history.iter().all(|iterate| iterate.value >= fit.certificate.primal));
}

#[test]
fn the_general_forms_derivatives_match_finite_differences() {
    let (x, point) = (orthogonal().0, [0.9, -0.4, 0.2]);
    let y = Targets::weighted(&[1.0, -1.0, -1.0, 1.0], &[1.0, 2.0, 0.5, 3.0]);
    for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge, Loss::SquaredHinge] {
        let mean = MeanLoss::new(x.view(), y, loss).unwrap();
        let f = Regulariser::new(0.3, 0.7).unwrap().plus(&mean);
        assert_near(&f.gradient(&point), &finite_differences(|x| f.value(x), &point), 1e-8);
        let black_box = |x: &[f64], gradient: &mut [f64]| f.evaluate(x, gradient);
        assert!((f.hessian(&point) - black_box.hessian(&point)).norm_max() < 1e-8);
        assert_eq!(Descent::new().lbfgs(&f, &[0.0; 2]), Err(Error::Start));
    }
    assert!(matches!(
        MeanLoss::new(x.view(), &[0.0; 4], Loss::Hinge),
        Err(Error::Sign { row: 0, .. })
    ));
}

#[test]
fn the_log_loss_keeps_its_digits_at_both_extremes() {
    assert_eq!(softmax(&mut [0.0, 2000.0], 0), 2000.0);
    assert_near(&[softmax(&mut [0.0, 100.0], 1) * 100f64.exp()], &[1.0], 1e-15);
    assert_near(&[Loss::Logistic.at(100.0, 1.0)[0] * 100f64.exp()], &[1.0], 1e-15);
}
