use dualfit_bayes::{Conic, Discriminant, DiscriminantModel, Error, Gaussian, Matrix};

use crate::{KINDS, assert_close, iris};

/// Two equally likely classes with diagonal covariances, seen after x ↦ Tx + shift.
fn pair(
    classes: [([f64; 2], [f64; 2]); 2],
    t: [[f64; 2]; 2],
    shift: f64,
) -> DiscriminantModel<usize> {
    let gaussian = |(m, v): ([f64; 2], [f64; 2])| {
        let covariance = t.map(|a| t.map(|b| a[0] * b[0] * v[0] + a[1] * b[1] * v[1]));
        let mean = t.map(|a| a[0] * (m[0] + shift) + a[1] * m[1]);
        Gaussian::new(mean, Matrix::from_rows(&covariance).unwrap()).unwrap()
    };
    DiscriminantModel::from_gaussians([0, 1].map(|k| (k, 0.5, gaussian(classes[k])))).unwrap()
}

const IDENTITY: [[f64; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];
const FIRST: ([f64; 2], [f64; 2]) = ([1.0, -1.0], [1.0, 0.5]);

#[test]
fn conics_are_told_apart_in_any_coordinates() {
    for (second, conic) in [
        (([-1.0, 1.0], [2.0, 1.0]), Conic::Ellipse),
        (([-1.0, 1.0], [0.5, 2.0]), Conic::Hyperbola),
        (([-1.0, 1.0], [1.0, 1.0]), Conic::Parabola),
        (([-1.0, 1.0], [1.0, 0.5]), Conic::Line),
        (([1.0, 1.0], [1.0, 1.0]), Conic::ParallelLines),
        (([1.0, -1.0], [0.5, 1.0]), Conic::CrossingLines),
        (FIRST, Conic::None),
    ] {
        for (t, shift) in [(IDENTITY, 0.0), ([[3e-8, 1e-8], [-2e7, 5e7]], 1e4)] {
            let model = pair([FIRST, second], t, shift);
            assert_eq!((model.conic(0, 1), model.conic(1, 0)), (Ok(conic), Ok(conic)));
        }
    }
}

#[test]
fn the_parabola_has_the_coefficients_of_its_closed_form() {
    // −½((x + 1)² + (y − 1)²) + ½((x − 1)² + 2(y + 1)²) + ½ ln ½ = ½y² − 2x + 3y + ½ − ½ ln 2.
    let q = pair([FIRST, ([-1.0, 1.0], [1.0, 1.0])], IDENTITY, 0.0).boundary(0, 1).unwrap();
    assert_close(q.quadratic.to_dense().values(), &[0.0, 0.0, 0.0, 0.5], 1e-14);
    assert_close(&q.linear, &[-2.0, 3.0], 1e-14);
    assert_close(&[q.constant], &[0.5 - 0.5 * 2f64.ln()], 1e-14);
}

#[test]
fn the_boundary_evaluates_to_the_log_odds() {
    let (x, y) = iris();
    for (_, kind) in KINDS {
        let model = Discriminant::new(kind).fit(x.view(), &y).unwrap().model;
        let q = model.boundary(2, 1).unwrap();
        for (row, logs) in x.rows().zip(model.decision(x.view()).unwrap().rows()) {
            let value = row.dot(&q.quadratic.view().mul_vec(row.values())) + row.dot(&q.linear);
            assert_close(&[value + q.constant], &[logs.values()[1] - logs.values()[2]], 1e-10);
        }
        assert_eq!(model.boundary(0, 3), Err(Error::NoClass { class: 3, classes: 3 }));
        assert!(model.conic(0, 1).is_err());
    }
}

#[test]
fn the_conditional_density_is_the_joint_over_the_marginal() {
    let gaussian =
        |mean: &[f64], rows: &[&[f64]]| Gaussian::new(mean, Matrix::from_rows(rows).unwrap());
    let joint =
        gaussian(&[1.0, 2.0, 3.0], &[&[4.0, 1.0, -1.0], &[1.0, 3.0, 0.5], &[-1.0, 0.5, 2.0]])
            .unwrap();
    let marginal = gaussian(&[3.0, 1.0], &[&[2.0, -1.0], &[-1.0, 4.0]]).unwrap();
    let conditional = joint.conditional(&[(2, 0.5), (0, -2.0)]).unwrap();
    for y in [-1.0, 0.0, 4.0] {
        let expected = joint.log_density(&[-2.0, y, 0.5]).unwrap()
            - marginal.log_density(&[0.5, -2.0]).unwrap();
        assert_close(&[conditional.log_density(&[y]).unwrap()], &[expected], 1e-13);
    }
    assert!(
        joint.conditional(&[(0, 1.0), (0, 1.0)]).is_err()
            && joint.conditional(&[(3, 1.0)]).is_err()
    );
    assert!(gaussian(&[0.0; 2], &[&[1.0, 2.0], &[2.0, 1.0]]).is_err());
    assert!(gaussian(&[0.0; 2], &[&[1.0, 0.5], &[0.0, 1.0]]).is_err());
}
