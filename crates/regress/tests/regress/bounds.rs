//! Certificates that neither rounding nor a constant in the objective can mislead.

use dualfit_matrix::compensated::Sum;
use dualfit_regress::{
    BasisPursuit, Certificate, Control, ElasticNet, Error, LinearModel, Logistic, Matrix, Ols,
    Penalty, Ridge, Status, Targets,
};

use crate::ridge::timestamps;
use crate::sample::{Sample, assert_close};

/// The weighted sum of squared residuals, from exact products.
fn loss(model: &LinearModel, sample: &Sample) -> f64 {
    let mut loss = Sum::default();
    for ((row, &y), s) in sample.x.rows().zip(&sample.y).zip(&sample.weights) {
        let mut r = Sum { high: y, low: 0.0 };
        r.add(-model.intercept());
        row.iter().for_each(|(j, x)| r.add_product(-x, model.coefficients()[j]));
        loss.add_product(s * r.value(), r.value());
    }
    loss.value()
}

#[track_caller]
fn assert_brackets(certificate: &Certificate, optimum: f64) {
    let dual = certificate.dual.unwrap();
    assert!(dual <= optimum && optimum <= certificate.primal, "{optimum:e}, {certificate:?}");
}

/// Σ sᵢ xᵢ (yᵢ − ȳ).
fn pull(sample: &Sample) -> Vec<f64> {
    let rows = || sample.y.iter().zip(&sample.weights);
    let mean = rows().map(|(y, s)| s * y).sum::<f64>() / sample.weights.iter().sum::<f64>();
    sample.x.view().transpose().mul_vec(&rows().map(|(y, s)| s * (y - mean)).collect::<Vec<_>>())
}

fn scaled(sample: &Sample, unit: f64) -> Sample {
    sample.edited(|row| row.iter_mut().for_each(|x| *x *= unit))
}

#[test]
fn a_closed_form_optimum_lies_between_dual_and_primal_at_any_offset() {
    // Orthogonal columns of ±1 and y = 3x₁ + x₁x₂. Each optimum is a number that f64 holds.
    for offset in [0.0, 1e3, 1.7e9, 1.7e12] {
        let rows = [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].repeat(25);
        let y: Vec<f64> = rows.iter().map(|[a, b]| offset + 3.0 * a + a * b).collect();
        let x = Matrix::from_rows(&Vec::from_iter(rows.iter().map(|[a, b]| [a + offset, *b])));
        let x = x.unwrap();
        for control in [Control::default(), Control::default().gap(1e-13)] {
            for (fit, optimum) in [
                (Ols::new().fit_with(x.view(), &y, &control), 100.0),
                (Ridge::new(100.0).fit_with(x.view(), &y, &control), 550.0),
                (ElasticNet::lasso(1.0).fit_with(x.view(), &y, &control), 3.0),
                (ElasticNet::new(2.0, 0.5).fit_with(x.view(), &y, &control), 4.0),
            ] {
                let fit = fit.unwrap();
                assert!(fit.status == Status::Optimal || offset > 1e9, "{:?}", fit.certificate);
                assert_brackets(&fit.certificate, optimum);
                assert_brackets(&fit.model.certify(x.view(), &y).unwrap(), optimum);
            }
        }
    }
}

#[test]
fn the_primal_is_at_least_the_objective_of_the_model() {
    for seed in 0..40 {
        let sample = Sample::random(20 + 5 * (seed as usize % 3), 25, 0.7, seed);
        let sample = if seed % 4 == 0 { sample.edited(timestamps) } else { sample };
        let fit = ElasticNet::lasso(0.01).fit(sample.x.view(), sample.targets()).unwrap();
        let norm: f64 = fit.model.coefficients().iter().map(|w| w.abs()).sum();
        let total: f64 = sample.weights.iter().sum();
        assert_brackets(&fit.certificate, fit.certificate.dual.unwrap());
        assert!(fit.certificate.primal >= 0.5 * loss(&fit.model, &sample) / total + 0.01 * norm);
    }
}

#[test]
fn logistic_gaps_are_positive_and_reach_thirteen_digits() {
    for (seed, penalty) in (0..).zip([Penalty::L2, Penalty::L1, Penalty::None].repeat(4)) {
        let sample = Sample::random(400, 5, 1.0, seed);
        let class = |i: usize| (sample.y[i] + 3.0 * (i as f64).sin()).abs() as u64 % (2 + seed % 2);
        let y: Vec<u64> = (0..400).map(class).collect();
        let control = Control::default().gap(1e-13);
        let fit = Logistic::new().penalty(penalty).fit_with(sample.x.view(), &y, &control).unwrap();
        assert_eq!(fit.status, Status::Optimal, "{:?}", fit.certificate);
        assert!(fit.certificate.relative_gap().unwrap() > 0.0);
    }
}

#[test]
fn the_dual_stays_below_what_a_difference_of_columns_gains() {
    // With no penalty, a column and its sum with 2⁻³⁴ of another span the same as the two.
    for seed in 0..10 {
        let whole = |row: &mut [f64]| row.iter_mut().for_each(|x| *x = (64.0 * *x).round());
        let sample = Sample::random(60, 2, 1.0, seed).edited(whole);
        let near = sample.edited(|row| row[1] = row[0] + row[1] * 0.5f64.powi(34));
        let (y, settings) = ([0, 1].repeat(30), Logistic::new().penalty(Penalty::None));
        let [best, near] =
            [sample, near].map(|s| settings.fit(s.x.view(), &y).unwrap().certificate);
        assert!(near.dual.unwrap() <= best.primal, "{near:?} against {best:?}");
    }
}

#[test]
fn tiny_features_get_the_coefficients_of_their_limit() {
    // Where the penalty outweighs the loss's curvature, w is the pull over the penalty.
    for (unit, shape) in [1e-5, 1e-12, 1e-20].into_iter().flat_map(|u| [(u, 4), (u, 90)]) {
        let sample = scaled(&Sample::random(60, shape, 1.0, 1), unit);
        let (x, y, expected) = (sample.x.view(), sample.targets(), pull(&sample));
        let alpha = 1.0 / sample.weights.iter().sum::<f64>();
        for fit in [
            Ridge::new(1.0).fit(x, y),
            Ridge::new(1.0).fit_with(x, y, &Control::default().memory(0)),
            ElasticNet::new(alpha, 1e-6 * unit).fit(x, y),
        ] {
            let fit = fit.unwrap();
            assert_eq!(fit.status, Status::Optimal, "{unit} {:?}", fit.certificate);
            assert_close(fit.model.coefficients(), &expected, 1e-2);
        }

        let classes: Vec<bool> = sample.y.iter().map(|&y| y > 3.5).collect();
        let sample =
            Sample { y: classes.iter().map(|&y| f64::from(y)).collect(), ..sample.clone() };
        for penalty in [Penalty::L2, Penalty::ElasticNet(1e-6 * unit)] {
            let y = Targets::weighted(&classes, &sample.weights);
            let fit = Logistic::new().penalty(penalty).fit(x, y).unwrap();
            assert_eq!(fit.status, Status::Optimal, "{unit} {:?}", fit.certificate);
            assert_close(fit.model.coefficients().values(), &pull(&sample), 1e-2);
        }
    }
}

#[test]
fn a_wild_target_that_no_feature_reaches_changes_no_coefficient() {
    let sample = Sample::random(30, 4, 1.0, 2);
    let fits = |wild: f64| {
        let (mut values, mut y) = (sample.x.values().to_vec(), sample.y.clone());
        values[..4].fill(0.0);
        y[0] = wild;
        let x = Matrix::dense(30, 4, values).unwrap();
        [
            Ols::new().intercept(false).fit(x.view(), &y),
            Ridge::new(1.0).intercept(false).fit(x.view(), &y),
            ElasticNet::lasso(0.1).intercept(false).fit(x.view(), &y),
        ]
        .map(Result::unwrap)
    };
    for wild in [2e9, 1e15, 3e38] {
        for (fit, mild) in fits(wild).iter().zip(fits(0.0)) {
            assert_eq!(fit.status, Status::Optimal, "{wild} {:?}", fit.certificate);
            assert_close(fit.model.coefficients(), mild.model.coefficients(), 1e-2);
        }
    }
}

#[test]
fn a_wild_target_makes_the_lasso_least_squares() {
    for wild in [2e9, 1e15, 3e38] {
        let mut sample = Sample::random(50, 4, 1.0, 3);
        sample.y[0] = wild;
        let (x, y) = (sample.x.view(), sample.targets());
        let (lasso, ols) = (ElasticNet::lasso(0.1).fit(x, y).unwrap(), Ols::new().fit(x, y));
        assert_eq!(lasso.status, Status::Optimal, "{wild} {:?}", lasso.certificate);
        assert_close(lasso.model.coefficients(), ols.unwrap().model.coefficients(), 1e-3);
    }
}

#[test]
fn a_huge_weight_pins_the_fit_to_its_row() {
    // In the limit it is a fit without an intercept, about that row.
    let sample = Sample::random(40, 3, 1.0, 4);
    let (origin, first) = (sample.x.row(0).values().to_vec(), sample.y[0]);
    let about = sample.edited(|row| row.iter_mut().zip(&origin).for_each(|(x, c)| *x -= c));
    let about = Sample { y: sample.y.iter().map(|y| y - first).collect(), ..about };
    for (weight, alpha) in [1e12, 1e20, 1e32].into_iter().flat_map(|s| [(s, 0.0), (s, 1.0)]) {
        let limit = Ridge::new(alpha).intercept(false).fit(about.x.view(), about.targets());
        let mut heavy = sample.clone();
        heavy.weights[0] = weight;
        let fit = Ridge::new(alpha).fit(heavy.x.view(), heavy.targets()).unwrap();
        assert_close(fit.model.coefficients(), limit.unwrap().model.coefficients(), 1e-9);
    }
}

#[test]
fn the_intercept_alone_is_optimal_where_there_is_nothing_to_gain() {
    let sample = Sample::random(30, 5, 1.0, 5);
    let (x, y) = (sample.x.view(), sample.targets());
    let parity = Matrix::from_rows(&[[0.1, 0.1], [0.1, 0.7], [0.7, 0.1], [0.7, 0.7]]).unwrap();
    for ratio in [1.0, 0.5] {
        let first = ElasticNet::new(1.0, ratio).alphas(x, y, 1, 1.0).unwrap()[0];
        for share in [1.0 - 1e-6, 1.0 - 1e-10, 1.0 - 1e-15, 1.0, 2.0] {
            let fit = ElasticNet::new(share * first, ratio).fit(x, y).unwrap();
            assert!(
                fit.status == Status::Optimal && fit.model.certify(x, y).unwrap().reaches(1e-6)
            );
        }
    }
    for (x, y) in [(x, &[0.1; 30][..]), (parity.view(), &[0.3, 0.9, 0.9, 0.3])] {
        let fits =
            [Ols::new().fit(x, y), Ridge::new(1.0).fit(x, y), ElasticNet::lasso(0.1).fit(x, y)];
        assert_eq!(fits.map(|fit| fit.unwrap().status), [Status::Optimal; 3]);
    }
    for penalty in [Penalty::L2, Penalty::L1, Penalty::None] {
        let y = Targets::weighted(&[0, 1, 1, 0], &[0.3, 1.1, 1.1, 0.3]);
        let fit = Logistic::new().penalty(penalty).fit(parity.view(), y).unwrap();
        assert_eq!(fit.status, Status::Optimal, "{:?}", fit.certificate);
    }
}

#[test]
fn an_offset_in_the_targets_does_not_make_basis_pursuit_feasible() {
    let sample = Sample::random(10, 3, 1.0, 2);
    let y: Vec<f64> = sample.y.iter().map(|y| y + 1.7e9).collect();
    assert!(matches!(BasisPursuit::new().fit(sample.x.view(), &y), Err(Error::NoExactFit { .. })));
}

#[test]
fn a_ridge_like_path_leaves_the_zero_model() {
    let sample = Sample::random(40, 4, 1.0, 6);
    let y: Vec<f64> = sample.y.iter().map(|y| 1e3 * y).collect();
    let classes: Vec<bool> = sample.y.iter().map(|&y| y > 3.5).collect();
    let (x, control) = (sample.x.view(), Control::default());
    for ratio in [0.0, 1e-6, 0.5] {
        let net = ElasticNet::new(1.0, ratio);
        let path = net.path(x, &y, &net.alphas(x, &y, 5, 0.01).unwrap(), &control).unwrap();
        assert!(path[4].certificate.primal < 0.3 * path[0].certificate.primal);

        let logistic = Logistic::new().penalty(Penalty::ElasticNet(ratio));
        let cs = logistic.cs(x, &classes, 5, 0.01).unwrap();
        let path = logistic.path(x, &classes, &cs, &control).unwrap();
        assert!(path[4].certificate.primal / cs[4] < 0.7 * path[0].certificate.primal / cs[0]);
    }
}
