//! Rows prepared for a kernel: the choice of how their kernel values are computed.

use dualfit_matrix::simd::{self, Arch};
use dualfit_matrix::{MatrixView, RowMatrix, StoredColumns};
use rayon::prelude::*;

use crate::cache::Pool;
use crate::features::check_size;
use crate::link::Link;
use crate::nonzeros::Nonzeros;
use crate::origin::Origin;
use crate::sweep::Pairing;
use crate::{Error, Kernel};

/// Expanding ‖x − z‖² into ‖x‖² + ‖z‖² − 2xᵀz makes it a matrix product, but leaves a relative
/// error of ε γ‖x‖² in the kernel. Past this γ‖x‖², differences are taken directly.
pub(crate) const EXPANSION_LIMIT: f64 = 100.0;
/// Below this share of non-zeros, skipping zeros outruns the blocked dense product.
pub(crate) const SKIP_ZEROS: f64 = 0.45;
/// The same for wide rows, whose panels are too large for the first-level cache.
const SKIP_WIDE_ZEROS: f64 = 0.2;
/// Below this share, even one side of a product is too wasteful to hold dense.
const TOO_SPARSE_TO_PACK: f64 = 1.0 / 32.0;
/// The time of a vector `exp`, in multiply-adds.
const EXP_COST: f64 = 20.0;
/// The time of a scalar step, in multiply-adds of a vector loop.
const SCALAR_COST: f64 = 12.0;
/// Twice the time of fetching one scattered value from main memory, likewise.
const WIDE: f64 = 400.0;

/// The rows xᵢ of a matrix, ready for k(xᵢ, ·).
#[derive(Debug)]
pub struct Points<'a> {
    pub(crate) kernel: Kernel,
    pub(crate) rows: RowMatrix<'a>,
    /// What has been subtracted from each of `rows`.
    pub(crate) origin: Option<Origin>,
    /// The columns that `rows` keeps, where an index of all would be mostly empty.
    pub(crate) stored: Option<StoredColumns>,
    /// ‖xᵢ‖².
    pub(crate) norms: Vec<f64>,
    pub(crate) nonzeros: Option<Nonzeros>,
    pub(crate) method: Method,
    pub(crate) link: Link,
    pub(crate) arch: Arch,
    pub(crate) pool: Pool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Method {
    /// Against dense panels, on vector instructions.
    Panels(Pairing),
    /// Sparse rows against an index of the rows that use each column.
    InvertedIndex,
    /// One pair at a time, from the definition.
    Pairwise,
    /// `rows` is a square table of what the link needs.
    Table,
}

impl<'a> Points<'a> {
    /// Prepares the rows of `x`. Sparse rows are packed densely only if that takes at most half
    /// of `memory` bytes.
    pub fn new(kernel: &Kernel, x: MatrixView<'a>, memory: usize) -> Result<Self, Error> {
        kernel.check()?;
        let (n, d, rows) = (x.nrows(), x.ncols(), x.by_rows());
        if *kernel == Kernel::Precomputed {
            let rows = crate::definite::symmetric(rows)?;
            return Ok(Self::table(kernel.clone(), rows, vec![0.0; n], Link::Identity));
        }
        let (origin, rows) = match *kernel {
            Kernel::Rbf { gamma } => Origin::sparsify(rows, gamma, memory),
            _ => (None, rows),
        };
        let (norms, nonzeros) = measure(&rows);
        let density = nonzeros as f64 / (n * d).max(1) as f64;
        let longest = norms.iter().fold(0.0, |most: f64, &norm| most.max(norm));
        let (pairing, link) = match *kernel {
            Kernel::Poly { gamma, coef0, degree } => {
                (Pairing::Dot, Link::Power(gamma, coef0, degree))
            }
            Kernel::Sigmoid { gamma, coef0 } => (Pairing::Dot, Link::Tanh(gamma, coef0)),
            Kernel::Rbf { gamma } if gamma * longest <= EXPANSION_LIMIT => {
                (Pairing::Dot, Link::Expanded(gamma))
            }
            Kernel::Rbf { gamma } => (Pairing::Distance, Link::Decay(gamma)),
            // The root would turn an expansion's error of ε‖x‖² into one of √ε‖x‖ between near rows.
            Kernel::Laplace { gamma } => (Pairing::Distance, Link::RootDecay(gamma)),
            Kernel::Product => (Pairing::Product, Link::Identity),
            _ => (Pairing::Dot, Link::Identity),
        };
        let affordable = !rows.is_sparse() || n.saturating_mul(d) <= memory / 2 / size_of::<f64>();
        let (method, sparse) = match (kernel, pairing) {
            (Kernel::Custom(_), _) => (Method::Pairwise, false),
            _ if affordable && (density >= TOO_SPARSE_TO_PACK || n * d == 0) => {
                let sparse = density < if d as f64 >= WIDE { SKIP_WIDE_ZEROS } else { SKIP_ZEROS };
                (Method::Panels(pairing), sparse && pairing != Pairing::Distance)
            }
            (_, Pairing::Dot) => (Method::InvertedIndex, true),
            _ => (Method::Pairwise, true),
        };
        let rows = match (rows.is_sparse(), sparse) {
            (false, true) => rows.to_sparse(),
            (true, false) => check_size(n, d).map(|()| rows.to_dense())?,
            _ => rows,
        };
        let stored = StoredColumns::of(rows.view()).filter(|_| method == Method::InvertedIndex);
        let rows = match &stored {
            Some(stored) => stored.select(rows.view())?,
            None => rows,
        };
        let skips = matches!(method, Method::Panels(Pairing::Dot | Pairing::Product));
        let nonzeros = skips.then(|| Nonzeros::of(&rows, density)).flatten();
        let (kernel, arch, pool) = (kernel.clone(), simd::arch(), Pool::default());
        let points =
            Self { kernel, rows, origin, stored, norms, nonzeros, method, link, arch, pool };
        let overflow = (0..n).find(|&i| !points.diagonal(i).is_finite());
        overflow.map_or(Ok(points), |row| Err(Error::Overflow { row }))
    }

    pub(crate) fn table(kernel: Kernel, rows: RowMatrix<'a>, norms: Vec<f64>, link: Link) -> Self {
        Self {
            kernel,
            rows,
            origin: None,
            stored: None,
            norms,
            nonzeros: None,
            method: Method::Table,
            link,
            arch: simd::arch(),
            pool: Pool::default(),
        }
    }

    /// The same points on another instruction set, to compare the two.
    pub fn on(self, arch: Arch) -> Self {
        Self { arch, ..self }
    }

    /// The number of points.
    pub fn count(&self) -> usize {
        self.norms.len()
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// k(xᵢ, xᵢ).
    pub fn diagonal(&self, i: usize) -> f64 {
        let row = self.rows.row(i);
        match self.kernel {
            Kernel::Rbf { .. } | Kernel::Laplace { .. } => 1.0,
            Kernel::Linear => self.norms[i],
            Kernel::Precomputed => row.values()[i],
            _ => self.kernel.of_rows(row, row),
        }
    }

    /// The bytes that a point takes in [`Columns`](crate::Columns).
    pub fn packed_bytes(&self) -> usize {
        size_of::<f64>()
            * match self.method {
                Method::Panels(_) => self.rows.ncols() + 1,
                Method::Table => 1,
                _ => 3 * self.stored_per_row() as usize + 1,
            }
    }

    /// The time of one kernel value, in multiply-adds of a vector loop.
    pub fn cost(&self) -> f64 {
        let link = match self.link {
            Link::Tanh(..) => SCALAR_COST * EXP_COST,
            Link::Expanded(_) | Link::Decay(_) => EXP_COST,
            Link::RootDecay(_) => 1.5 * EXP_COST + self.stored_per_row(),
            _ => 1.0,
        };
        link + match self.method {
            Method::Panels(_) => self.stored_per_row(),
            Method::Table => SCALAR_COST,
            _ => SCALAR_COST * self.stored_per_row(),
        }
    }

    /// Whether a value costs well more than fetching it from the other side of the diagonal.
    pub(crate) fn is_wide(&self) -> bool {
        matches!(self.method, Method::Panels(_)) && self.cost() >= WIDE
    }

    pub(crate) fn stored_per_row(&self) -> f64 {
        self.rows.values().len() as f64 / self.rows.nrows().max(1) as f64
    }
}

/// Each row's squared norm, and the number of non-zeros in all.
fn measure(rows: &RowMatrix<'_>) -> (Vec<f64>, usize) {
    /// Fewer values than this are read sooner than a thread wakes.
    const TASK: usize = 1 << 17;
    let (n, stored) = (rows.nrows(), rows.values().len());
    let measures = (0..n).into_par_iter().with_min_len(n / (stored / TASK + 1) + 1).map(|i| {
        let row = rows.row(i);
        (row.norm_squared(), row.values().iter().filter(|&&x| x != 0.0).count())
    });
    let (norms, nonzeros): (Vec<_>, Vec<_>) = measures.unzip();
    (norms, nonzeros.iter().sum())
}
