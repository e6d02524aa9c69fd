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
        let alphas =
            MultiTask::new(1.0, ratio).alphas(x.view(), &targets, None, (2, 0.1), &control);
        assert_near(&alphas.unwrap(), &[5.0 / ratio, 0.5 / ratio]);
    }
}

#[test]
fn one_target_is_the_elastic_net_and_a_saved_model_is_certified() {
    let control = Control::default().gap(1e-12);
    let cases = [(1.0, true), (0.3, true), (0.0, true), (1.0, false)];
    // The sparser rows are not centred.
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
