use dualfit_opt_core::{Hessian, Qp};
use dualfit_regress::{Error, Logistic, Penalty, Separation, Status};

use super::{matrix, sample};

fn separation(rows: &[Vec<f64>], y: &[usize]) -> Option<Separation> {
    match Logistic::new().penalty(Penalty::None).fit(matrix(rows).view(), y) {
        Err(Error::Separated(separation)) => Some(*separation),
        fit => {
            assert_eq!(fit.unwrap().status, Status::Optimal);
            None
        }
    }
}

/// Stiemke's lemma as a linear programme: the classes overlap if and only if some multipliers of at
/// least 1 make the rows' margins cancel.
fn overlaps(rows: &[Vec<f64>], y: &[usize], classes: usize) -> bool {
    let mut margins = Vec::new();
    for (row, &own) in rows.iter().zip(y) {
        for other in (0..classes).filter(|&other| other != own) {
            let sign = |k: usize| f64::from(k == own) - f64::from(k == other);
            let block = |k: usize| row.iter().chain(&[1.0]).map(move |x| sign(k) * x);
            margins.push((1..classes).flat_map(block).collect::<Vec<f64>>());
        }
    }
    let (n, a) = (margins.len(), matrix(&margins).view().transpose().to_matrix());
    let programme = Qp::new(Hessian::zero(n), vec![1.0; n])
        .equalities(a, vec![0.0; margins[0].len()])
        .bounds(vec![1.0; n], vec![f64::INFINITY; n]);
    match programme.solve().unwrap().status() {
        Status::Infeasible => false,
        status => status == Status::Optimal || panic!("the programme ended as {status}"),
    }
}

#[test]
fn separation_is_found_exactly_when_a_linear_programme_finds_it() {
    let mut counts = [0; 3];
    for seed in 0..150 {
        let (classes, n) = (2 + seed % 2, 10 + seed % 23);
        let (mut rows, y) = sample(seed as u64, (n, 2 + seed % 3), classes, 0.7);
        // Whole numbers make ties, and mixing the columns hides them from any one column.
        for row in &mut rows {
            row.iter_mut().for_each(|x| *x = x.round());
            (row[0], row[1]) = (row[0] + row[1] + 5.0, row[0] - 2.0 * row[1]);
        }
        let found = separation(&rows, &y);
        assert_eq!(found.is_none(), overlaps(&rows, &y, classes), "seed {seed}");
        counts[found.map_or(0, |found| 1 + usize::from(found.complete))] += 1;
    }
    assert!(counts.iter().all(|&count| count > 0), "{counts:?}");
}

#[test]
fn a_tied_direction_across_two_columns_is_named() {
    let (mut rows, y) = sample(1, (200, 3), 2, 1.0);
    for (i, row) in rows.iter_mut().enumerate() {
        row.push(2.0 * row[1] + 1.0 + if y[i] == 1 && i % 5 == 0 { 1.0 } else { 0.0 });
    }
    let found = separation(&rows, &y).unwrap();
    assert!(!found.complete && found.columns.len() == 2);
    super::assert_close(found.coefficients.values(), &[0.0, -1.0, 0.0, 0.5], 1e-8);
    super::assert_close(&found.intercepts, &[-0.5], 1e-8);
}

#[test]
fn a_far_outlier_is_not_separation() {
    let (mut rows, mut y) = sample(2, (200, 2), 2, 1.0);
    for far in [1e3, 1e6, 1e9] {
        (rows[7][1], y[7]) = (far, 1);
        assert_eq!(separation(&rows, &y), None);
    }
}
