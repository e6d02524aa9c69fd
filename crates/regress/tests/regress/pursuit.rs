//! Basis pursuit over dictionaries.

use std::f64::consts::PI;

use dualfit_regress::{BasisPursuit, Dictionary, ElasticNet, Error, Matrix, Status};

use crate::sample::{Sample, assert_close};

fn times(count: usize) -> Matrix {
    Sample::random(count, 1, 1.0, 1).edited(|t| t[0] = (t[0] + 1.0) * 14.0).x
}

#[test]
fn two_atoms_are_found_among_many_with_exact_zeros() {
    let t = times(40);
    let signal = |t: &f64| 2.0 * (PI / 3.0 * t).cos() + 3.0 * (PI / 7.0 * t).sin();
    let y: Vec<f64> = t.values().iter().map(signal).collect();
    let dictionary = Dictionary::new().fourier(0, 42.0, 40).gaussian(times(30).view(), 1.0);
    let (atoms, names) = (dictionary.transform(t.view()).unwrap(), dictionary.names().unwrap());

    let exact = BasisPursuit::new().fit(atoms.view(), &y).unwrap();
    let penalised = ElasticNet::lasso(1e-3).fit(atoms.view(), &y).unwrap().model;
    assert_eq!(exact.status, Status::Optimal);
    let found = names.iter().zip(exact.model.coefficients()).filter(|(_, w)| **w != 0.0);
    let (found, values): (Vec<&String>, Vec<f64>) = found.unzip();
    assert_eq!(found, ["sin(2π·3·x1/42)", "cos(2π·7·x1/42)"]);
    assert_close(&values, &[3.0, 2.0], 1e-12);
    assert_close(penalised.coefficients(), exact.model.coefficients(), 1e-2);

    let mut other = y.clone();
    other[0] += 1e-6;
    assert_eq!(exact.model.certify(atoms.view(), &other).unwrap().relative_gap(), None);
}

#[test]
fn ties_among_binary_atoms_do_not_stop_it() {
    for seed in 0..40 {
        let binary = |row: &mut [f64]| row.iter_mut().for_each(|x| *x = f64::from(*x > 0.5));
        let sample = Sample::random(5, 35, 1.0, seed).edited(binary);
        sample
            .assert_certified(&BasisPursuit::new().fit(sample.x.view(), sample.targets()).unwrap());
    }
}

#[test]
fn targets_that_no_combination_meets_are_refused() {
    let sample = Sample::random(10, 3, 1.0, 2);
    let refusal = BasisPursuit::new().fit(sample.x.view(), &sample.y);
    assert!(matches!(refusal, Err(Error::NoExactFit { .. })));
}

#[test]
fn atoms_follow_their_formulas() {
    let centre = Matrix::from_rows(&[[0.0, 1.0]]).unwrap();
    let dictionary =
        Dictionary::new().polynomial(1, 2).fourier(0, 12.0, 1).gaussian(centre.view(), 2.0);
    let x = Matrix::from_rows(&[[1.0, -2.0]]).unwrap();
    let expected = [-2.0, 4.0, 0.75_f64.sqrt(), 0.5, (-1.25_f64).exp()];
    assert_close(dictionary.transform(x.view()).unwrap().values(), &expected, 1e-15);
    for bad in [
        Dictionary::new().polynomial(2, 1),
        Dictionary::new().fourier(0, 0.0, 1),
        Dictionary::new().fourier(0, 1.0, u32::MAX),
        Dictionary::new().atom("ln", |x| x[1].ln()),
    ] {
        assert!(bad.transform(x.view()).is_err());
    }
}
