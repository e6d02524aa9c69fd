use std::ops::ControlFlow;
use std::time::Duration;

use dualfit_bayes::{Control, Covariance, Discriminant, Error, Matrix, Status};
use dualfit_datasets::generate;
use dualfit_matrix::Stopped;

use crate::{KINDS, iris};

#[test]
fn a_large_fit_stops_when_told_and_a_small_one_finishes() {
    let late = Control::default().time_limit(Duration::ZERO);
    let cancelled = Control::default().observer(|_| ControlFlow::Break(()));
    let (small, labels) = iris();
    // Few rows leave the work to the factorisations, and many classes cut it into small products.
    for (rows, columns, classes) in [(20, 900, 2), (8000, 300, 40)] {
        let x = generate::linear(rows, columns, 0.0, 1).unwrap().0;
        let y = Vec::from_iter((0..rows).map(|i| i % classes));
        for settings in [Covariance::Shared, Covariance::Free].map(Discriminant::new) {
            for (control, reason) in [(&late, Stopped::TimeLimit), (&cancelled, Stopped::Cancelled)]
            {
                let fit = settings.clone().shrinkage(0.5).fit_with(x.view(), &y, control);
                assert_eq!(fit.err(), Some(reason.into()));
                let fit = settings.fit_with(small.view(), &labels, control);
                assert_eq!(fit.unwrap().status, Status::Optimal);
            }
        }
    }
}

#[test]
fn a_huge_column_index_is_refused_before_memory_is_taken() {
    let x = Matrix::csr(1 << 30, vec![0, 1, 2, 3, 4], vec![(1 << 30) - 1, 0, 1, 2], vec![1.0; 4])
        .unwrap();
    for (_, kind) in KINDS {
        let fit = Discriminant::new(kind).fit(x.view(), &[0, 1, 0, 1]);
        assert!(matches!(fit, Err(Error::Memory { .. })));
    }
}
