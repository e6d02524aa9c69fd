use dualfit_bayes::Shrinkage::{Floor, Identity, LedoitWolf, Sphere};
use dualfit_bayes::{Control, Covariance, Discriminant, DiscriminantModel, Error, Matrix, Status};

use crate::{KINDS, assert_close, iris, map_rows};

#[test]
fn each_shrinkage_gives_the_covariance_of_its_formula() {
    // The first class has the covariance [[1, 2], [2, 4]]. Over all rows column 1 has variance 4.
    let x = Matrix::from_rows(&[[-1.0, -2.0], [1.0, 2.0], [1.0, -2.0], [-1.0, 2.0]]).unwrap();
    for (shrinkage, expected) in [
        (Sphere(0.5), [1.75, 1.0, 1.0, 3.25]),
        (Identity(0.5), [1.0, 1.0, 1.0, 2.5]),
        (Floor(0.5), [3.0, 2.0, 2.0, 6.0]),
    ] {
        let settings = Discriminant::new(Covariance::Free).shrinkage(shrinkage);
        let model = settings.fit(x.view(), &[0, 0, 1, 1]).unwrap().model;
        assert_close(model.covariances()[0].values(), &expected, 1e-15);
    }
    let negative = Discriminant::new(Covariance::Free).shrinkage(Floor(-1.0));
    assert_eq!(negative.fit(x.view(), &[0, 0, 1, 1]), Err(Error::Floor(-1.0)));
}

#[test]
fn a_shrunk_model_is_certified_again_after_saving() {
    let (x, y) = iris();
    // The last column is so near the first that the certificate whitens the rows.
    let near = map_rows(&x, |row| [row[0], row[1], row[2], row[0] + 1e-4 * row[3]]);
    for (x, (_, kind)) in [x, near].iter().flat_map(|x| KINDS.map(|kind| (x, kind))) {
        for shrinkage in [Sphere(1e-7), Identity(0.3), Floor(1e-9), LedoitWolf] {
            let fit = Discriminant::new(kind).shrinkage(shrinkage).fit(x.view(), &y).unwrap();
            assert_eq!(fit.status, Status::Optimal, "{kind:?} {shrinkage:?}");
            let text = serde_json::to_string(&fit.model).unwrap();
            let loaded: DiscriminantModel<usize> = serde_json::from_str(&text).unwrap();
            assert_eq!(loaded.certify(x.view(), &y).unwrap(), fit.certificate);
            assert_eq!(
                postcard::from_bytes(&postcard::to_allocvec(&loaded).unwrap()),
                Ok(fit.model)
            );
        }
    }
}

#[test]
fn a_column_that_is_left_out_still_has_its_covariances() {
    let (x, y) = iris();
    let (x, settings) =
        (map_rows(&x, |row| [row[0], 2.0 * row[0]]), Discriminant::new(Covariance::Shared));
    let own = settings.fit(x.view(), &y).unwrap().model.covariances()[0].values()[0];
    let all = settings.covariances(x.view(), &y, &Control::default()).unwrap();
    assert_close(all[0].values(), &[own, 2.0 * own, 2.0 * own, 4.0 * own], 1e-14);
}

#[test]
fn the_projection_has_unit_variance_within_the_classes() {
    let (x, y) = iris();
    let fit = |x: &Matrix, kind| Discriminant::new(kind).fit(x.view(), &y).unwrap().model;
    let found = fit(&x, Covariance::Shared).projection().unwrap();
    let projected = map_rows(&x, |row| [0, 1].map(|k| found.directions.row(k).dot(row)));
    let model = fit(&projected, Covariance::Shared);
    assert_close(model.covariances()[0].values(), &[1.0, 0.0, 0.0, 1.0], 1e-12);
    assert_eq!(fit(&x, Covariance::Free).projection(), Err(Error::NotShared));
}
