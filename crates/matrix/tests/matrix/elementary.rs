//! The elementary functions that vectorise, against the standard library's.

use dualfit_matrix::elementary::{exp, exp_above_tangent, ln, ln_1p};

fn assert_near(found: f64, expected: f64, x: f64) {
    assert!(
        (found - expected).abs() <= 4.0 * f64::EPSILON * expected.abs(),
        "at {x}: {found} for {expected}"
    );
}

#[test]
fn they_are_right_to_a_few_roundings() {
    for x in (-6000..=2000).map(|k| 10f64.powf(f64::from(k) / 700.0)) {
        for x in [x, -x].into_iter().filter(|x| x.abs() < 700.0) {
            assert_near(exp(x), x.exp(), x);
            // eˣ − 1 − x, by its series where that difference would cancel.
            let series = (2..30).rev().fold(0.0, |sum, k| (1.0 + sum) * x / f64::from(k)) * x;
            assert_near(
                exp_above_tangent(x),
                if x.abs() < 1.0 { series } else { x.exp_m1() - x },
                x,
            );
            if x > -1.0 {
                assert_near(ln_1p(x), x.ln_1p(), x);
            }
        }
        for x in [x, 1.0 + x, x.powi(30)] {
            assert_near(ln(x), x.ln(), x);
        }
    }
    assert_eq!([exp(f64::NEG_INFINITY), exp(0.0), exp(800.0)], [0.0, 1.0, f64::INFINITY]);
}
