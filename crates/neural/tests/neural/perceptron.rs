use dualfit_neural::{Control, Error, Matrix, Perceptron, PerceptronModel, Status, Targets};

use crate::{CORNERS, XOR, sectors};

#[test]
fn separable_classes_are_separated() {
    for classes in [2, 3, 7] {
        let (dense, y) = sectors(140, classes);
        for x in [dense.to_sparse(), dense] {
            let fit = Perceptron::new().fit(x.view(), &y).unwrap();
            assert_eq!((fit.status, fit.certificate.primal), (Status::Stationary, 0.0));
            assert_eq!(fit.certificate.relative_gap(), None);
            assert_eq!(fit.model.predict(x.view()).unwrap(), y);
            assert_eq!(fit.model.mistakes().len(), fit.iterations);
        }
    }
}

#[test]
fn mistakes_keep_novikoffs_bound() {
    // Rows have length 1, and the first axis separates them with this margin.
    let (x, y) = sectors(200, 2);
    let margin = x.rows().map(|row| row.values()[0].abs()).fold(1.0, f64::min);
    for seed in 0..20 {
        let fit = Perceptron::new().intercept(false).fit_with(
            x.view(),
            &y,
            &Control::default().seed(seed),
        );
        let model = fit.unwrap().model;
        assert!((1.0..=margin.powi(-2)).contains(&(model.mistakes().iter().sum::<usize>() as f64)));
        assert_eq!(model.intercepts(), [0.0]);
    }
}

#[test]
fn inseparable_classes_stop_with_the_fewest_mistakes() {
    let x = Matrix::from_rows(&CORNERS).unwrap();
    let fit = Perceptron::new().epochs(200).fit(x.view(), &XOR).unwrap();
    assert_eq!((fit.status, fit.iterations), (Status::IterationLimit, 200));
    // More epochs never give a worse model, and no line gets all four corners right.
    let after =
        |epochs| Perceptron::new().epochs(epochs).fit(x.view(), &XOR).unwrap().certificate.primal;
    let wrong: Vec<f64> = (0..50).map(after).collect();
    assert!(
        wrong.is_sorted_by(|a, b| a >= b) && wrong[0] == 4.0 && (1.0..4.0).contains(&wrong[49])
    );
    assert_eq!(fit.model.certify(x.view(), &XOR).unwrap(), fit.certificate);

    let three = Targets::weighted(&XOR, &[1.0, 1.0, 1.0, 0.0]);
    let resumed =
        Perceptron::new().resume(&fit.model, x.view(), three, &Control::default()).unwrap();
    assert_eq!(resumed.status, Status::Stationary);
}

#[test]
fn a_saved_model_is_checked() {
    let (x, y) = sectors(30, 3);
    let model = Perceptron::new().fit(x.view(), &y).unwrap().model;
    let mut saved = serde_json::to_value(&model).unwrap();
    assert_eq!(serde_json::from_value::<PerceptronModel<usize>>(saved.clone()).unwrap(), model);
    saved["classes"] = [0, 1].into();
    assert!(serde_json::from_value::<PerceptronModel<usize>>(saved).is_err());
    let other = Perceptron::new().resume(&model, x.view(), &sectors(30, 2).1, &Control::default());
    assert_eq!(other, Err(Error::Resume("classes")));
}

#[test]
fn rows_in_their_own_order_give_the_updates_worked_by_hand() {
    // The first row scores 0, which is a mistake. Half of it then separates both.
    let x = Matrix::from_rows(&[[2.0], [-1.0]]).unwrap();
    let model = Perceptron::new().shuffle(false).rate(0.5).fit(x.view(), &[1, 0]).unwrap().model;
    assert_eq!((model.coefficients().values(), model.intercepts()), (&[1.0][..], &[0.5][..]));
}

#[test]
fn patience_ends_a_fit_that_gains_nothing() {
    let x = Matrix::from_rows(&CORNERS).unwrap();
    // No epoch can gain more than all of the rows.
    let fit = Perceptron::new().patience(3, 1.0).fit(x.view(), &XOR).unwrap();
    assert_eq!((fit.status, fit.iterations), (Status::IterationLimit, 3));
}
