//! The stopping rule.

use dualfit_opt_core::{Certificate, Kkt};

#[test]
fn a_constant_in_the_objective_does_not_pass_for_progress() {
    let with_gap = |gap: f64, gain: f64, rounding: f64| {
        Certificate::new(1e9 + gap, 1e9, 0.0, Kkt::default()).against_gain(gap, gain, rounding)
    };
    assert!(with_gap(100.0, 100.0, 0.0).relative_gap().unwrap() < 1e-6);
    assert!(
        !with_gap(100.0, 100.0, 0.0).reaches(1e-6) && !with_gap(100.0, 100.0, 0.0).reaches(0.5)
    );
    assert!(
        !with_gap(0.011, 100.0, 0.0).reaches(1e-6) && with_gap(0.009, 100.0, 0.0).reaches(1e-6)
    );
    // Where there is nothing to gain, rounding is the floor.
    assert!(with_gap(1e-7, 0.0, 1e-6).reaches(1e-6) && !with_gap(1e-5, 0.0, 1e-6).reaches(1e-6));
    let both = Certificate::combine([with_gap(0.0, 1.0, 0.0), with_gap(1.0, 4.0, 0.0)]);
    assert_eq!(both.gap_to_gain(), Some(0.25));
}
