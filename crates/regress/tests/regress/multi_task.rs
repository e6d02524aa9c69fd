//! The multi-task elastic net against its closed form and its one-target case.

use dualfit_regress::{Control, ElasticNet, Matrix, MultiTask, MultiTaskModel, Status, Targets};

use crate::sample::Sample;

fn assert_near(found: &[f64], expected: &[f64]) {
    assert_eq!(found.len(), expected.len());
    assert!(
        found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-5),
        "{found:?} {expected:?}"
    );
}

#[test]
fn orthogonal_columns_are_shrunk_by_their_norm_over_the_targets() {
    let x = Matrix::from_rows(&[[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]]).unwrap();
    // Least squares gives the first feature (3, 4), the second (0.1, 0), and intercepts of 1 and 2.
    let targets: [&[f64]; 2] = [&[4.1, 3.9, -1.9, -2.1], &[6.0, 6.0, -2.0, -2.0]];
    let control = Control::default().gap(1e-12);
    for (x, ratio) in [(x.to_sparse(), 1.0), (x.to_sparse(), 0.5), (x, 0.5)] {
        let fit = MultiTask::new(1.0, ratio).fit(x.view(), &targets, None, &control).unwrap();
        let share = (1.0 - ratio / 5.0) / (2.0 - ratio);
        assert_near(fit.model.coefficients().values(), &[3.0 * share, 0.0, 4.0 * share, 0.0]);
        assert_near(fit.model.intercepts(), &[1.0, 2.0]);
        assert_near(
            fit.model.predict(x.view()).unwrap().row(0).values(),
            &[1.0 + 3.0 * share, 2.0 + 4.0 * share],
        );
        let alphas = MultiTask::new(1.0, ratio).alphas(x.view(), &targets, None, 2, 0.1);
        assert_near(&alphas.unwrap(), &[5.0 / ratio, 0.5 / ratio]);
    }
}

/// The most by which a model misses the conditions for a minimum, written out from the definition.
fn violation(
    sample: &Sample,
    targets: &[&[f64]],
    model: &MultiTaskModel,
    [l1, l2]: [f64; 2],
) -> f64 {
    let (Sample { x, weights, .. }, k) = (sample, targets.len());
    let (total, scores) = (weights.iter().sum::<f64>(), model.predict(x.view()).unwrap());
    let (mut pulls, mut worst) = (vec![vec![0.0; x.ncols()]; k], 0.0_f64);
    for (t, y) in targets.iter().enumerate() {
        let residual = |i: usize| weights[i] * (y[i] - scores.row(i).values()[t]) / total;
        (0..y.len()).for_each(|i| x.row(i).add_to(residual(i), &mut pulls[t]));
        worst = worst.max((0..y.len()).map(residual).sum::<f64>().abs());
    }
    for j in 0..x.ncols() {
        let w = |t: usize| model.coefficients().row(t).values()[j];
        let pull = Vec::from_iter(pulls.iter().map(|own| own[j]));
        let norm = |of: &dyn Fn(usize) -> f64| (0..k).map(|t| of(t).powi(2)).sum::<f64>().sqrt();
        worst = worst.max(match norm(&w) {
            0.0 => norm(&|t| pull[t]) - l1,
            size => norm(&|t| pull[t] - (l1 / size + l2) * w(t)),
        });
    }
    worst
}

#[test]
fn many_targets_meet_the_conditions_for_a_minimum_in_any_shape() {
    // By the Gram matrix, by dense columns for few targets and for many, and by sparse ones.
    for (n, d, density, k) in
        [(400, 30, 1.0, 12), (40, 700, 1.0, 3), (40, 600, 1.0, 9), (300, 900, 0.02, 5)]
    {
        let sample = Sample::random(n, d, density, 2);
        let sample = if density < 1.0 { sample.sparse() } else { sample };
        let (x, weights) = (sample.x.view(), Some(&sample.weights[..]));
        let target = |t: usize| {
            Vec::from_iter((0..n).map(|i| t as f64 + sample.y[i] + sample.y[(i + 7 * t) % n]))
        };
        let owned = Vec::from_iter((0..k).map(target));
        let targets = Vec::from_iter(owned.iter().map(Vec::as_slice));
        let alphas = MultiTask::lasso(1.0).alphas(x, &targets, weights, 3, 0.05).unwrap();
        // The smaller memory has no room for a matrix on the features that move in wide data.
        for (ratio, memory) in [(1.0, 1 << 28), (0.6, 1 << 20), (0.0, 1 << 28)] {
            let (net, control) =
                (MultiTask::new(1.0, ratio), Control::default().gap(1e-10).memory(memory));
            let fits = net.path(None, x, &targets, weights, &alphas, &control).unwrap();
            for (fit, alpha) in fits.iter().zip(&alphas) {
                let found = violation(
                    &sample,
                    &targets,
                    &fit.model,
                    [ratio * alpha, (1.0 - ratio) * alpha],
                );
                assert_eq!(fit.status, Status::Optimal, "{n} {d} {ratio} {alpha}");
                assert!(found < 1e-4 * alphas[0], "{n} {d} {ratio} {alpha}: {found}");
                assert!(fit.model.certify(x, &targets, weights).unwrap().reaches(1e-9));
            }
            let (start, last) = (Some(fits[2].model.coefficients()), &alphas[2..]);
            let resumed = net.path(start, x, &targets, weights, last, &Control::default()).unwrap();
            // Ridge is solved directly, and has no use for a start.
            assert!(ratio == 0.0 || resumed[0].iterations == 0, "{n} {d} {ratio}");
        }
    }
}

#[test]
fn one_target_is_the_elastic_net_and_a_saved_model_is_certified() {
    let control = Control::default().gap(1e-12);
    let cases = [(1.0, true), (0.3, true), (0.0, true), (1.0, false)];
    for (density, (ratio, intercept)) in [0.5, 0.08].into_iter().flat_map(|d| cases.map(|c| (d, c)))
    {
        let Sample { x, y, weights } = Sample::random(200, 8, density, 1).sparse();
        let net = ElasticNet::new(0.05, ratio).intercept(intercept);
        let expected = net.fit_with(x.view(), Targets::weighted(&y, &weights), &control).unwrap();
        let several = MultiTask::new(0.05, ratio).intercept(intercept);
        let fit = several.fit(x.view(), &[&y], Some(&weights), &control).unwrap();
        assert_eq!(fit.status, Status::Optimal);
        assert_near(fit.model.coefficients().values(), expected.model.coefficients());
        assert_near(&[fit.certificate.primal], &[expected.certificate.primal]);

        let mut saved = serde_json::to_value(&fit.model).unwrap();
        let loaded: MultiTaskModel = serde_json::from_value(saved.clone()).unwrap();
        assert!(loaded.certify(x.view(), &[&y], Some(&weights)).unwrap().reaches(1e-9));
        assert!(!loaded.certify(x.view(), &[&y], None).unwrap().reaches(1e-6));
        saved["intercepts"] = [fit.model.intercepts()[0] + 0.1].into();
        let moved = serde_json::from_value::<MultiTaskModel>(saved.clone());
        let certify =
            |model: MultiTaskModel| model.certify(x.view(), &[&y], Some(&weights)).unwrap();
        assert_eq!(
            moved.ok().map(|model| certify(model).reaches(1e-3)),
            intercept.then_some(false)
        );
        saved["intercepts"] = [0.0, 0.0].into();
        assert!(serde_json::from_value::<MultiTaskModel>(saved).is_err());
    }
}
