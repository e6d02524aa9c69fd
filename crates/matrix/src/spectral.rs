//! Eigenvalues and singular values that do not depend on the matrix's units.
//!
//! From order 128 on faer divides and conquers, with tolerances that take the matrix's norm to be
//! near 1. So every matrix is first divided by a power of two, which rounds nothing.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::{evd, svd};
use faer::{ColMut, Mat, MatRef, Par, Spec};

use crate::monitor::unlimited;
use crate::tridiagonal::Tridiagonal;
use crate::{Error, Monitor, dense, vector};

/// Sizes that differ by more than this make a matrix graded: an error of a few ε in the largest
/// would take half the digits of the smallest.
const GRADED: f64 = (1 << 24) as f64;
/// A decomposition of m × n values, m ≥ n, takes as long as this many times mn² multiply-adds in a
/// product.
const COST: usize = 8;

/// An iterative decomposition failed, which takes values that overflow or are not numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("a matrix decomposition did not converge; the data may be too large in magnitude")]
pub struct NoConvergence;

/// A = V diag(λ) Vᵀ for a symmetric A.
///
/// Every λ may be off by a few ε of the largest. Where small ones matter and A = BᵀB, the [`Svd`]
/// of B loses half as many digits.
#[derive(Debug, Clone)]
pub struct Eigen {
    /// λ, rising.
    pub values: Vec<f64>,
    /// V, an orthonormal eigenvector in each column.
    pub vectors: Mat<f64>,
}

impl Eigen {
    /// Decomposes A, reading its lower triangle.
    pub fn new(a: MatRef<'_, f64>) -> Result<Self, NoConvergence> {
        unlimited(Self::new_with(a, &Monitor::default()))
    }

    /// The same, within the monitor's limits. It needs about five times the memory of A.
    ///
    /// faer cannot be interrupted, so a large decomposition runs on a thread of its own. When the
    /// monitor stops it, this returns at once, and the thread ends when its work does.
    pub fn new_with(
        a: MatRef<'_, f64>,
        monitor: &Monitor,
    ) -> Result<Result<Self, NoConvergence>, Error> {
        let n = a.nrows();
        if n == 0 {
            return Ok(Ok(Self { values: Vec::new(), vectors: Mat::new() }));
        }
        let with_vectors = evd::ComputeEigenvectors::Yes;
        let scratch =
            evd::self_adjoint_evd_scratch::<f64>(n, with_vectors, Par::Seq, Spec::default());
        let needed = 2 * n * n + scratch.size_bytes() / size_of::<f64>();
        monitor.reserve("the eigendecomposition", needed)?;

        // A = QTQᵀ for a tridiagonal T, whose eigenvectors Q turns into those of A.
        let meter = monitor.meter();
        let Ok(form) = Tridiagonal::new(dense::copy(a), &meter)? else {
            return Ok(Err(NoConvergence));
        };
        let bands = Mat::from_fn(n, 2, |i, k| [&form.diagonal, &form.beside][k][i]);
        let Some((bands, unit)) = normalised(bands) else { return Ok(Err(NoConvergence)) };
        let found = monitor.wait_for(COST * n * n * n, move || {
            let (mut values, mut vectors) = (vec![0.0; n], dense::zeros(n, n));
            evd::tridiagonal_self_adjoint_evd(
                bands.col(0).as_diagonal(),
                bands.col(1).as_diagonal(),
                ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
                Some(vectors.as_mut()),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(scratch)),
                Spec::default(),
            )
            .map_err(|_| NoConvergence)?;
            Ok::<_, NoConvergence>(Self { values: times(unit, values)?, vectors })
        })?;
        let Ok(mut eigen) = found else { return Ok(Err(NoConvergence)) };
        form.turn(eigen.vectors.as_mut(), n, &meter)?;
        Ok(Ok(eigen))
    }
}

/// The thin singular value decomposition A = U diag(σ) Vᵀ.
///
/// Every σ may be off by a few ε of the largest. A *graded* matrix, whose rows or columns differ
/// widely in size, determines its small values far better than that. It is sorted to fall and takes
/// the slower QR iteration, which keeps far more digits where only a few rows or columns are large.
#[derive(Debug, Clone)]
pub struct Svd {
    /// U.
    pub left: Mat<f64>,
    /// σ, falling.
    pub values: Vec<f64>,
    /// V.
    pub right: Mat<f64>,
}

impl Svd {
    /// Decomposes A.
    pub fn new(a: MatRef<'_, f64>) -> Result<Self, NoConvergence> {
        unlimited(Self::new_with(a, &Monitor::default()))
    }

    /// The same, within the monitor's limits, which it keeps as [`Eigen::new_with`] does. It needs
    /// three times the memory of a long A, and ten times that of a square one.
    pub fn new_with(
        a: MatRef<'_, f64>,
        monitor: &Monitor,
    ) -> Result<Result<Self, NoConvergence>, Error> {
        let (m, n) = a.shape();
        let k = m.min(n);
        let (mut across, mut down) = (vec![0.0; m], vec![0.0; n]);
        for (column, most) in a.col_iter().zip(&mut down) {
            for (entry, in_row) in column.iter().zip(&mut across) {
                (*most, *in_row) = (entry.abs().max(*most), entry.abs().max(*in_row));
            }
        }
        let (rows, columns) = (Order::of(across), Order::of(down));
        let mut params: Spec<svd::SvdParams, f64> = Spec::default();
        if rows.graded || columns.graded {
            params.recursion_threshold = usize::MAX;
            // faer shortens a long matrix by a QR that drops what is below 16 m ε of a column.
            params.qr_ratio_threshold = f64::INFINITY;
        }
        let thin = svd::ComputeSvdVectors::Thin;
        let scratch = svd::svd_scratch::<f64>(m, n, thin, thin, Par::Seq, params);
        let needed = m * n + (m + n) * k + scratch.size_bytes() / size_of::<f64>();
        monitor.reserve("the singular value decomposition", needed)?;

        let sorted = Mat::from_fn(m, n, |i, j| a[(rows.indices[i], columns.indices[j])]);
        let Some((a, unit)) = normalised(sorted) else { return Ok(Err(NoConvergence)) };
        Ok(monitor.wait_for(COST * m * n * k, move || {
            let (mut left, mut values, mut right) =
                (Mat::zeros(m, k), vec![0.0; k], Mat::zeros(n, k));
            svd::svd(
                a.as_ref(),
                ColMut::from_slice_mut(&mut values).as_diagonal_mut(),
                Some(left.as_mut()),
                Some(right.as_mut()),
                Par::Seq,
                MemStack::new(&mut MemBuffer::new(scratch)),
                params,
            )
            .map_err(|_| NoConvergence)?;
            let values = times(unit, values)?;
            Ok(Self { left: rows.restore(left), values, right: columns.restore(right) })
        })?)
    }
}

/// The order in which rows or columns are decomposed: as they are, or falling if they are graded.
struct Order {
    indices: Vec<usize>,
    graded: bool,
}

impl Order {
    fn of(sizes: Vec<f64>) -> Self {
        let small = vector::norm_max(&sizes) / GRADED;
        let graded = sizes.iter().any(|&size| 0.0 < size && size < small);
        let mut indices = Vec::from_iter(0..sizes.len());
        if graded {
            indices.sort_by(|&i, &j| sizes[j].total_cmp(&sizes[i]));
        }
        Self { indices, graded }
    }

    /// Puts the entries of each vector back in the caller's order.
    fn restore(&self, mut vectors: Mat<f64>) -> Mat<f64> {
        if self.graded {
            for j in 0..vectors.ncols() {
                let sorted = vectors.col_as_slice(j).to_vec();
                self.indices.iter().zip(sorted).for_each(|(&i, entry)| vectors[(i, j)] = entry);
            }
        }
        vectors
    }
}

/// A in the unit that puts its largest entry in [1, 2), and that unit; `None` unless A is finite.
pub(crate) fn normalised(mut a: Mat<f64>) -> Option<(Mat<f64>, f64)> {
    let unit = vector::power_of_two_below(a.norm_max());
    (0..a.ncols()).for_each(|j| a.col_as_slice_mut(j).iter_mut().for_each(|a| *a /= unit));
    a.is_all_finite().then_some((a, unit))
}

pub(crate) fn times(unit: f64, mut values: Vec<f64>) -> Result<Vec<f64>, NoConvergence> {
    values.iter_mut().for_each(|value| *value *= unit);
    if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(NoConvergence) }
}
