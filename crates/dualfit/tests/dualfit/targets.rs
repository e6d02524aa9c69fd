use std::time::Duration;

use dualfit::{
    Control, Dataset, Error, Family, Matrix, Outputs, Pipeline, Settings, Status, Target,
};

/// a = 2x + 1 and b = −x.
fn lines() -> Dataset {
    let x = Matrix::dense(3, 1, vec![0.0, 1.0, 3.0]).unwrap();
    let y = vec![("a".into(), vec![1.0, 3.0, 7.0]), ("b".into(), vec![0.0, -1.0, -3.0])];
    Dataset::from_matrix(x, Target::Several(y)).unwrap()
}

#[test]
fn a_matrix_takes_several_targets() {
    let fitted = Pipeline::fit(&lines(), &Settings::new(Family::Ols), &Control::default()).unwrap();
    let loaded: Pipeline = postcard::from_bytes(&postcard::to_allocvec(&fitted).unwrap()).unwrap();
    assert!(loaded.verify(&lines()).unwrap().passed());
    assert_eq!(loaded.plane_names(), ["a", "b"]);
    let new = Matrix::dense(2, 1, vec![10.0, -2.0]).unwrap();
    let found = loaded.predict(new.view(), Outputs::default()).unwrap().predicted.columns();
    for (found, expected) in found.concat().iter().zip([21.0, -3.0, -10.0, 2.0]) {
        assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
    }
    assert_eq!(found.len(), 2);
}

#[test]
fn targets_of_the_wrong_shape_or_kind_are_refused() {
    let x = || Matrix::dense(2, 1, vec![0.0, 1.0]).unwrap();
    for y in [vec![], vec![("a".into(), vec![1.0, 2.0]), ("b".into(), vec![1.0])]] {
        assert!(Dataset::from_matrix(x(), Target::Several(y)).is_err());
    }
    for family in [Family::Svc, Family::OneClass] {
        let fit = Pipeline::fit(&lines(), &Settings::new(family), &Control::default());
        assert!(matches!(fit, Err(Error::OneTarget(_))), "{fit:?}");
    }
}

#[test]
fn a_cancelled_fit_has_a_true_model_for_every_target() {
    let control = Control::default().time_limit(Duration::MAX).observer(|at| {
        if at.primal.is_nan() {
            std::ops::ControlFlow::Continue(())
        } else {
            std::ops::ControlFlow::Break(())
        }
    });
    let x = Vec::from_iter((0..200).map(|i| f64::from(i).sin()));
    let y = |rate: f64| Vec::from_iter(x.iter().map(|x| (rate * x).cos()));
    let y = Target::Several(vec![("a".into(), y(3.0)), ("b".into(), y(7.0))]);
    let dataset = Dataset::from_matrix(Matrix::dense(200, 1, x).unwrap(), y).unwrap();
    let fitted = Pipeline::fit(&dataset, &Settings::new(Family::Svr), &control).unwrap();
    assert_eq!((fitted.status(), fitted.model().parts().len()), (Status::Cancelled, 2));
    assert!(fitted.verify(&dataset).unwrap().passed());
}
