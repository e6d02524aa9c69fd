//! Every layout and every fast path against plain loops.

mod elementary;
mod limits;
mod packed;
mod semidefinite;
mod spectral;
mod stored_columns;
mod strips;

use dualfit_matrix::factor::{Cholesky, Eigen, Svd};
use dualfit_matrix::simd::{self, Simd, WithSimd};
use dualfit_matrix::{Classes, Error, Mat, Matrix, MatrixView, Targets, compensated, dense};

/// Small integers, a third of them zero, so that every order of summation is exact.
fn entry(i: usize, j: usize) -> f64 {
    ((i * 31 + j * 17 + i * j) % 3 * (1 + (i + 2 * j) % 5)) as f64
}

fn example(rows: usize, columns: usize) -> Matrix {
    let values = (0..rows * columns).map(|k| entry(k / columns, k % columns)).collect();
    Matrix::dense(rows, columns, values).unwrap()
}

#[test]
fn products_agree_with_plain_sums_in_every_layout() {
    for (n, d) in [(1, 1), (7, 1), (1, 7), (5000, 37), (3, 530)] {
        let x = example(n, d);
        let (sparse, columns) = (x.to_sparse(), x.view().transpose().to_matrix());
        let sparse_columns = sparse.view().transpose().to_matrix();
        let w: Vec<f64> = (0..d).map(|j| j as f64 - 3.0).collect();
        let s: Vec<f64> = (0..n).map(|i| (i % 3).pow(2) as f64).collect();
        let xw: Vec<f64> = (0..n).map(|i| (0..d).map(|j| entry(i, j) * w[j]).sum()).collect();
        let xs: Vec<f64> = (0..d).map(|j| (0..n).map(|i| entry(i, j) * s[i]).sum()).collect();
        let gram = Mat::<f64>::from_fn(d, d, |j, k| {
            (0..n).map(|i| s[i] * (entry(i, j) - w[j]) * (entry(i, k) - w[k])).sum()
        });
        let transposes = [columns.view().transpose(), sparse_columns.view().transpose()];
        for view in [x.view(), sparse.view()].into_iter().chain(transposes) {
            assert_eq!(view.mul_vec(&w), xw);
            assert_eq!(view.transpose().mul_vec(&s), xs);
            assert_eq!(view.gram(Some(&s), Some(&w)), gram);
            assert_eq!(view.by_rows().to_dense(), x);
            let (rows, mut sums) = (Vec::from_iter(s.iter().copied().enumerate()), vec![[0.0]; d]);
            view.by_rows().fold_columns(&rows, &mut sums, |[sum], x, s| *sum += s * x);
            assert_eq!(sums.into_flattened(), xs);
        }
    }
}

#[test]
fn bad_data_is_refused_with_its_place() {
    let nan = MatrixView::column_major(2, 2, &[0.0, f64::NAN, 0.0, 0.0]).unwrap_err();
    assert_eq!(nan.to_string(), "row 1, column 0: NaN is not a finite number");
    let repeated = Matrix::csr(3, vec![0, 2], vec![1, 1], vec![1.0, 2.0]);
    assert_eq!(repeated, Err(Error::Index { slice: 0, index: 1, limit: 3 }));
    assert!(MatrixView::csr(3, &[], &[], &[]).is_err());
    assert!(serde_json::from_str::<Matrix>(r#"{"rows":2,"columns":2,"values":[1]}"#).is_err());
}

#[test]
fn widening_keeps_every_value_and_finds_a_late_fault() {
    let mut values = Vec::from_iter((0..300_000).map(|k| k as f32 / 4.0));
    let wide = Matrix::widened(100_000, 3, &values).unwrap();
    assert!(wide.values().iter().enumerate().all(|(k, &value)| value == k as f64 / 4.0));
    values[290_002] = f32::INFINITY;
    let fault = Matrix::widened(100_000, 3, &values);
    assert!(matches!(fault, Err(Error::NotFinite { row: 96_667, column: 1, .. })));
}

#[test]
fn matrices_survive_serialisation() {
    for x in [example(4, 3), example(4, 3).to_sparse()] {
        assert_eq!(serde_json::from_str::<Matrix>(&serde_json::to_string(&x).unwrap()).unwrap(), x);
        let bytes = postcard::to_allocvec(&x).unwrap();
        assert_eq!(postcard::from_bytes::<Matrix>(&bytes).unwrap(), x);
    }
}

#[test]
fn the_json_of_a_dense_matrix_has_no_sparsity() {
    let x = Matrix::from_rows(&[[0.0, 2.0]]).unwrap();
    assert_eq!(serde_json::to_string(&x).unwrap(), r#"{"rows":1,"columns":2,"values":[0.0,2.0]}"#);
    assert_eq!(
        serde_json::to_string(&x.to_sparse()).unwrap(),
        r#"{"rows":1,"columns":2,"sparsity":{"offsets":[0,1],"indices":[1]},"values":[2.0]}"#
    );
}

#[test]
fn a_tie_goes_to_the_earlier_class() {
    let two = Classes::try_from(vec!['a', 'b']).unwrap();
    let scores = Matrix::from_rows(&[[0.0], [-0.0], [1e-300]]).unwrap();
    assert_eq!(two.highest(&scores), ['a', 'a', 'b']);
    let three = Classes::try_from(vec!['a', 'b', 'c']).unwrap();
    assert_eq!(three.highest(&Matrix::from_rows(&[[0.0, 1.0, 1.0]]).unwrap()), ['b']);
}

#[test]
fn classes_leave_out_rows_of_weight_zero() {
    let targets = Targets::weighted(&["c", "a", "b", "c"], &[1.0, 0.0, 2.0, 1.0]);
    let classes = Classes::of(targets, 4).unwrap();
    assert_eq!(*classes, ["b", "c"]);
    assert_eq!(classes.encode(targets, 4).unwrap(), [1, 0, 0, 1]);
    assert!(classes.encode((&["a"]).into(), 1).is_err());
}

#[test]
fn factorisations_multiply_back() {
    let n = 800;
    let mut a = example(20, n).view().gram(None, None);
    (0..n).for_each(|i| a[(i, i)] += 1.0);
    let mut identity = a.clone();
    Cholesky::new(a.clone()).unwrap().solve_columns(identity.as_mut());
    assert!((identity - Mat::<f64>::identity(n, n)).norm_max() < 1e-9);
    a[(700, 700)] = -1.0;
    assert_eq!(Cholesky::new(a).unwrap_err().pivot, 700);

    let b = Mat::from_fn(2, 2, |i, j| if i == j { 2.0 } else { -1.0 });
    let Eigen { values, vectors } = Eigen::new(b.as_ref()).unwrap();
    assert!((values[0] - 1.0).abs() + (values[1] - 3.0).abs() < 1e-14);
    let image = dense::product(b.as_ref(), vectors.as_ref());
    assert!((image[(0, 1)] - 3.0 * vectors[(0, 1)]).abs() < 1e-14);
    assert!((Svd::new(b.as_ref()).unwrap().values[0] - 3.0).abs() < 1e-14);
}

#[test]
fn compensated_sums_keep_what_plain_ones_cancel() {
    assert_eq!(compensated::sum([1e17, 1.0, -1e17]), 1.0);
    let big = (1u64 << 30) as f64;
    assert_eq!(compensated::dot(&[big + 1.0, big], &[big - 1.0, -big]), -1.0);
}

#[test]
fn vector_exp_agrees_with_the_standard_library() {
    struct Exp(f64);
    impl WithSimd for Exp {
        type Output = f64;
        fn with_simd<S: Simd>(self, simd: S) -> f64 {
            simd::lanes::<S>(&mut simd::exp(simd, simd.splat_f64s(self.0)))[0]
        }
    }
    for (name, arch) in simd::available() {
        for x in (-7000..7000).map(|k| f64::from(k) * 0.100_3) {
            let error = (arch.dispatch(Exp(x)) / x.exp() - 1.0).abs();
            assert!(error <= 2.0 * f64::EPSILON, "{name} at {x}: {error}");
        }
        assert_eq!(arch.dispatch(Exp(0.0)), 1.0);
        assert_eq!(arch.dispatch(Exp(-1e300)), 0.0);
    }
}

#[test]
fn the_gram_matrix_of_very_sparse_rows_loses_nothing_to_a_large_offset() {
    let (n, d) = (60, 50);
    let entry = |k: usize| match (k / d, k % d) {
        (i, 0) => 1e9 + i as f64,
        (i, j) => f64::from((i * 7 + j * 3) % 29 == 0) * (1 + j % 3) as f64,
    };
    let x = Matrix::dense(n, d, (0..n * d).map(entry).collect()).unwrap();
    let weights: Vec<f64> = (0..n).map(|i| (i % 3 * (i % 3)) as f64).collect();
    let centre: Vec<f64> = (0..d).map(|j| if j == 0 { 1e9 + 30.0 } else { 0.125 }).collect();
    let centred = |i: usize, j: usize| entry(i * d + j) - centre[j];
    let sum = |j, k| (0..n).map(|i| weights[i] * centred(i, j) * centred(i, k)).sum::<f64>();
    assert_eq!(x.to_sparse().view().gram(Some(&weights), Some(&centre)), Mat::from_fn(d, d, sum));
}
