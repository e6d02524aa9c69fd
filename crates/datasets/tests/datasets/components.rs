//! A few principal components of tables that are large enough for iterations to find them.

use std::f64::consts::PI;

use dualfit_datasets::{Matrix, Monitor, Pca, generate};
use dualfit_matrix::{Mat, dense, vector};

/// The variance along each direction, by its place.
type Spectrum = fn(f64) -> f64;

/// Orthonormal columns whose entries sum to 0.
fn cosines(length: usize, count: usize) -> Mat<f64> {
    let angle = |i: usize, j: usize| ((2 * i + 1) * (j + 1) % (4 * length)) as f64;
    let wave = |i: usize, j: usize| (PI * angle(i, j) / (2 * length) as f64).cos();
    Mat::from_fn(length, count, |i, j| (2.0 / length as f64).sqrt() * wave(i, j))
}

/// Rows whose variance along the jth cosine is `variance(j)`, for j below `rank`.
fn with_variances((n, d): (usize, usize), rank: usize, variance: Spectrum) -> Matrix {
    let u = cosines(n, rank);
    let u = Mat::from_fn(n, rank, |i, j| u[(i, j)] * (n as f64 * variance(j as f64)).sqrt());
    let x = dense::product(u.as_ref(), cosines(d, rank).transpose());
    Matrix::dense(n, d, (0..n * d).map(|k| 3.0 + x[(k / d, k % d)]).collect()).unwrap()
}

/// The components are orthonormal eigenvectors of the covariance, with the variances reported.
#[track_caller]
fn assert_eigenpairs(pca: &Pca, x: &Matrix) {
    let (scores, k) = (pca.transform(x.view()).unwrap(), pca.variances().len());
    for (j, (v, &variance)) in pca.components().rows().zip(pca.variances()).enumerate() {
        let scores = vector::scaled(1.0 / x.nrows() as f64, &vector::column(scores.values(), j, k));
        let mut residual = x.view().transpose().mul_vec(&scores);
        vector::axpy(-vector::sum(&scores), pca.mean(), &mut residual);
        v.add_to(-variance, &mut residual);
        assert!(vector::norm(&residual) < 1e-12 * pca.variances()[0], "component {j}");
        for (i, other) in pca.components().rows().enumerate() {
            assert!((v.dot(other.values()) - f64::from(i == j)).abs() < 1e-11, "{i} and {j}");
        }
    }
}

#[test]
fn known_variances_are_found_whether_apart_close_or_equal() {
    let spectra: [(usize, Spectrum); 6] = [
        (300, |j| 1.0 / (1.0 + j * j)),
        (300, |j| 1.0 - j / 400.0),
        (300, |j| if j < 11.0 { 2.0 } else { 1.0 / j }),
        (300, |j| if j < 11.0 { 2.0 - 1e-11 * j } else { 1.0 / j }),
        (300, |_| 1.0),
        (5, |j| 5.0 - j),
    ];
    for (case, (rank, variance)) in spectra.into_iter().enumerate() {
        for shape in [(400, 380), (380, 400)] {
            let x = with_variances(shape, rank, variance);
            let pca = Pca::fit(x.view(), 13, None).unwrap();
            for (j, found) in pca.variances().iter().enumerate() {
                let expected = if j < rank { variance(j as f64) } else { 0.0 };
                assert!((found - expected).abs() < 1e-13, "{case} {shape:?}: {j} is {found}");
            }
            assert_eigenpairs(&pca, &x);
        }
    }
}

/// Five values in a row, mostly in the first columns, and `offset` more in the last column.
fn sparse(n: usize, d: usize, offset: f64) -> Matrix {
    let noise = generate::linear(n, 5, 0.0, 1).unwrap().0.into_values();
    let column = |k: usize| match k % 5 {
        4 => d - 1,
        field => field + 4 * ((d / 4 - 1) as f64).powf((k as f64 * 0.618_034).fract()) as usize - 4,
    };
    let mut entries = Vec::from_iter((0..5 * n).map(|k| (column(k) as u32, 1.0 + noise[k])));
    for row in entries.chunks_mut(5) {
        row.sort_by_key(|entry| entry.0);
        row[4].1 += offset;
    }
    let (indices, values) = entries.into_iter().unzip();
    Matrix::csr(d, (0..=n).map(|i| 5 * i).collect(), indices, values).unwrap()
}

#[test]
fn a_few_components_need_no_square_matrix() {
    let budget = Monitor::new(32 << 20, || None);
    for (n, d) in [(12_000, 11_000), (11_000, 12_000)] {
        let x = sparse(n, d, 0.0);
        assert_eigenpairs(&Pca::fit_with(x.view(), 3, None, &budget).unwrap(), &x);
    }
}

#[test]
fn weights_storage_offsets_and_memory_leave_the_components_as_they_are() {
    // Too little for a Gram matrix, so that the products read the rows.
    let budget = Monitor::new(3 << 19, || None);
    for (n, d) in [(450, 400), (400, 900)] {
        let weights = Vec::from_iter((0..n).map(|i| (i % 3) as f64));
        let repeated = Vec::from_iter((0..n).flat_map(|i| [i].repeat(i % 3)));
        let copies = sparse(n, d, 0.0).select_rows(&repeated).to_dense();
        // So many components take the full decomposition.
        let full = Pca::fit(copies.view(), 100, None).unwrap();
        let (near, far) = (sparse(n, d, 0.0), sparse(n, d, 1e6));
        for x in [near.to_dense(), far.to_dense(), near, far] {
            for monitor in [&budget, &Monitor::default()] {
                let pca = Pca::fit_with(x.view(), 4, Some(&weights), monitor).unwrap();
                let pairs = pca.components().values().iter().zip(full.components().values());
                let mut pairs = pairs.chain(pca.variances().iter().zip(full.variances()));
                assert!(pairs.all(|(found, expected)| (found - expected).abs() < 1e-9), "{n}");
            }
        }
    }
}
