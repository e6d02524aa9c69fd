use dualfit_opt_core::convexity::{Convexity, Probe, quadratic, sampled};
use dualfit_opt_core::matrix::Matrix;

fn classify<const N: usize>(p: [[f64; N]; N], a: &[[f64; N]]) -> Convexity {
    let (p, a) = (Matrix::from_rows(&p).unwrap(), Matrix::dense(a.len(), N, a.concat()).unwrap());
    let verdict = quadratic(p.view(), Some(a.view())).unwrap();
    assert_eq!(quadratic(p.to_sparse().view(), Some(a.to_sparse().view())).unwrap(), verdict);
    verdict
}

#[test]
fn quadratics_are_classified_in_any_units() {
    for unit in [1e-100, 1.0, 1e100] {
        let scaled = |cross: f64| [[unit, 1e3 * cross * unit], [1e3 * cross * unit, 1e6 * unit]];
        assert_eq!(classify(scaled(0.999_999), &[]), Convexity::Strict);
        assert_eq!(classify(scaled(1.0), &[]), Convexity::Convex);
        assert!(matches!(classify(scaled(1.000_001), &[]), Convexity::Not { .. }));
    }
    assert_eq!(classify([[0.0; 2]; 2], &[]), Convexity::Convex);
}

#[test]
fn the_witness_keeps_the_equalities() {
    let p = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, -3.0]];
    // The second row repeats the first.
    let Convexity::Not { direction: d, curvature } =
        classify(p, &[[1.0, 0.0, -1.0], [2.0, 0.0, -2.0]])
    else {
        panic!()
    };
    assert!((d[0] - d[2]).abs() < 1e-14 && d[1].abs() < 1e-14 && (curvature + 1.0).abs() < 1e-14);
    assert_eq!(classify(p, &[[1.0, 0.0, -2.0]]), Convexity::Strict);
    assert_eq!(classify(p, &[[1.0, 0.0, -(3.0_f64.sqrt())]]), Convexity::Convex);
}

#[test]
fn a_large_sparse_matrix_is_judged_by_its_pivots() {
    let ring = |diagonal: f64| {
        let n: u32 = 200;
        let mut entries = Vec::from_iter(
            (0..n).map(|i| [((i + n - 1) % n, -1.0), (i, diagonal), ((i + 1) % n, -1.0)]),
        );
        entries.iter_mut().for_each(|row| row.sort_by_key(|entry| entry.0));
        let (indices, values) = entries.concat().into_iter().unzip();
        let p = Matrix::csr(200, (0..=200).map(|i| 3 * i).collect(), indices, values).unwrap();
        quadratic(p.view(), None).unwrap()
    };
    assert_eq!((ring(2.001), ring(2.0)), (Convexity::Strict, Convexity::Convex));
    let Convexity::Not { curvature, .. } = ring(1.999) else { panic!() };
    assert!((curvature + 0.001).abs() < 1e-12);
}

#[test]
fn sampling_refutes_but_never_proves() {
    let wave = |x: &[f64], gradient: &mut [f64]| {
        gradient.copy_from_slice(&[2.0 * x[0], x[1].cos()]);
        x[0] * x[0] + x[1].sin()
    };
    let Ok(Probe::Refuted { point, curvature, .. }) =
        sampled(&wave, &[-1.0, -3.0], &[1.0, 3.0], 50, 0)
    else {
        panic!()
    };
    assert!((curvature + point[1].sin()).abs() < 1e-6 && curvature < 0.0);
    let hollow = sampled(&wave, &[-1.0, -3.0], &[1.0, 0.0], 50, 0).unwrap();
    assert_eq!(hollow, Probe::NotRefuted { points: 50 });
    assert!(hollow.to_string().contains("cannot prove"));
}

#[test]
fn noise_in_a_singular_hessian_refutes_nothing() {
    let log_sum_exp = |x: &[f64], gradient: &mut [f64]| {
        let sum: f64 = x.iter().map(|x| x.exp()).sum();
        gradient.iter_mut().zip(x).for_each(|(g, x)| *g = x.exp() / sum);
        sum.ln()
    };
    assert_eq!(
        sampled(&log_sum_exp, &[-20.0; 3], &[20.0; 3], 300, 1),
        Ok(Probe::NotRefuted { points: 300 })
    );
}
