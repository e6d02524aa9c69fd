//! Products and factorisations under a monitor.

use std::sync::atomic::{AtomicUsize, Ordering};

use dualfit_matrix::factor::{Cholesky, Eigen, Svd};
use dualfit_matrix::{Error, Mat, Matrix, Monitor, Stopped};

use crate::example;

const CANCELLED: Error = Error::Stopped(Stopped::Cancelled);

/// Cancels at one check, counting from 0, and at no other.
fn cancels_at(check: usize) -> Monitor {
    let checks = AtomicUsize::new(0);
    Monitor::new(usize::MAX, move || {
        (checks.fetch_add(1, Ordering::Relaxed) == check).then_some(Stopped::Cancelled)
    })
}

fn definite(n: usize) -> Mat<f64> {
    Mat::from_fn(n, n, |i, j| 1.0 / (1 + i.abs_diff(j)) as f64)
}

#[test]
fn a_meter_checks_after_each_piece_and_stays_stopped() {
    let monitor = cancels_at(1);
    let meter = monitor.meter();
    let answers = [(); 6].map(|()| meter.spend(Monitor::PIECE / 2).is_ok());
    assert_eq!(answers, [true, true, true, true, false, false]);
}

#[test]
fn memory_is_allowed_to_the_byte() {
    let monitor = Monitor::new(3 << 20, || None);
    assert_eq!(monitor.reserve("this", 3 << 17), Ok(()));
    let message = monitor.reserve("this", (3 << 17) + 1).unwrap_err().to_string();
    assert_eq!(message, "this needs 4 MiB, more than the 3 MiB allowed; allow more memory");
    assert!(monitor.reserve("this", usize::MAX).is_err());
}

#[test]
fn small_work_is_finished_under_any_limit() {
    let (late, x, a) =
        (Monitor::new(1 << 20, || Some(Stopped::TimeLimit)), example(500, 40), definite(40));
    assert_eq!(x.view().gram_with(None, None, &late).unwrap(), x.view().gram(None, None));
    assert!(matches!(Eigen::new_with(a.as_ref(), &late), Ok(Ok(_))));
    assert!(matches!(Svd::new_with(a.as_ref(), &late), Ok(Ok(_))));
    assert!(matches!(Cholesky::new_with(a, &late), Ok(Ok(_))));
}

#[test]
fn large_work_stops_when_told() {
    let (n, d, stored) = (3000, 1000, 100);
    let indices = (0..n * stored).map(|k| (k % stored * 10 + k / stored % 10) as u32).collect();
    let offsets = (0..=n).map(|i| i * stored).collect();
    let sparse = Matrix::csr(d, offsets, indices, vec![1.0; n * stored]).unwrap();
    for x in [example(1000, d), sparse] {
        assert_eq!(x.view().gram_with(None, None, &cancels_at(0)).unwrap_err(), CANCELLED);
    }
    assert_eq!(Cholesky::new_with(definite(1400), &cancels_at(0)).unwrap_err(), Stopped::Cancelled);
    // The second check comes while the decomposition runs.
    let a = definite(900);
    assert_eq!(Eigen::new_with(a.as_ref(), &cancels_at(1)).unwrap_err(), CANCELLED);
    assert_eq!(Svd::new_with(a.as_ref(), &cancels_at(0)).unwrap_err(), CANCELLED);
}

#[test]
fn a_decomposition_on_its_own_thread_comes_back() {
    let n = 330;
    let a = Mat::from_fn(n, n, |i, j| if i == j { 2.0 } else { 1.0 });
    let values = Eigen::new_with(a.as_ref(), &cancels_at(usize::MAX)).unwrap().unwrap().values;
    assert!((values[0] - 1.0).abs() + (values[n - 1] - (n + 1) as f64).abs() < 1e-10);
}

#[test]
fn work_space_beyond_the_budget_is_refused() {
    let (small, a) = (Monitor::new(1 << 20, || None), definite(300));
    let wide = Matrix::csr(1 << 30, vec![0, 1], vec![7], vec![1.0]).unwrap();
    assert!(matches!(wide.view().gram_with(None, None, &small), Err(Error::Memory { .. })));
    assert!(matches!(Eigen::new_with(a.as_ref(), &small), Err(Error::Memory { .. })));
    assert!(matches!(Svd::new_with(a.as_ref(), &small), Err(Error::Memory { .. })));
}
