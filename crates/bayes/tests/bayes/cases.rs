use dualfit_bayes::{Covariance, Discriminant, Error, Matrix};
use dualfit_datasets::Table;

use crate::{assert_close, fixture, json};

fn case(name: &str) -> (Matrix, Vec<i32>) {
    let table = Table::open(fixture(&format!("cases/{name}/data.csv"))).unwrap();
    let mut columns = Vec::from_iter((0..table.names().len()).map(|j| table.numbers(j).unwrap()));
    let y = columns.pop().unwrap().into_iter().map(|y| y as i32).collect();
    (Matrix::from_rows(&columns).unwrap().view().transpose().to_matrix(), y)
}

#[test]
fn a_column_that_is_constant_within_classes_is_named_or_shrunk() {
    let (x, y) = case("lda-zero-within-variance");
    let error = Discriminant::new(Covariance::Shared).fit(x.view(), &y).unwrap_err();
    assert_eq!(error, Error::Constant { column: 2, class: None });
    assert!(error.describe(&["x1", "x2", "x3"].map(String::from), &[]).contains("\"x3\""));
    for kind in [Covariance::Shared, Covariance::Free, Covariance::Diagonal] {
        let fit = Discriminant::new(kind).shrinkage(0.01).fit(x.view(), &y).unwrap();
        assert_eq!(fit.model.predict(x.view()).unwrap(), y);
    }
}

#[test]
fn columns_in_very_different_units_give_the_reference_posteriors() {
    let ((x, y), case) = (case("qda-mixed-units"), json("cases/qda-mixed-units/case.json"));
    let expected: Vec<f64> =
        serde_json::from_value(case["expect"]["posterior_positive"].clone()).unwrap();
    let model = Discriminant::new(Covariance::Free).fit(x.view(), &y).unwrap().model;
    let posteriors = model.probabilities(x.view()).unwrap();
    assert_close(&Vec::from_iter(posteriors.rows().map(|p| p.values()[1])), &expected, 1e-12);
    assert_eq!(model.predict(x.view()).unwrap(), y);
    let naive = Discriminant::new(Covariance::Diagonal).fit(x.view(), &y).unwrap().model;
    assert_eq!(naive.predict(x.view()).unwrap(), y);
}

#[test]
fn a_singular_class_is_named_with_the_remedy() {
    let (x, y) = case("qda-singular");
    let error = Discriminant::new(Covariance::Free).fit(x.view(), &y).unwrap_err();
    assert_eq!(error, Error::Singular { column: 2, class: Some(1) });
    assert!(error.to_string().contains("class 1") && error.to_string().contains("shrinkage"));
    let shrunk = Discriminant::new(Covariance::Free).shrinkage(0.1).fit(x.view(), &y).unwrap();
    assert!(shrunk.certificate.reaches(1e-12));
}
