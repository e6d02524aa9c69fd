//! The linear system of a Newton step, [P + D, Aᵀ; A, 0], for a diagonal D ≥ 0.
//!
//! A slightly regularised copy is factorised, which exists however singular P and A are, and a
//! few Krylov steps remove the regularisation from the answer. A low-rank part VVᵀ of P enters as
//! further rows Vᵀx − t = 0, so that both factorisations see just B = [A; Vᵀ].

use dualfit_matrix::factor::{Cholesky, solve_lower, solve_lower_metered, solve_upper};
use dualfit_matrix::{MatMut, Matrix, Monitor, vector, zeroed};

use super::units::Units;
use super::{Qp, QpError, check_memory};
use crate::ldl::Ldl;
use crate::sparse;

/// The first regularisation tried, relative to the sizes of the variables and multipliers.
const LEAST_REGULARISATION: f64 = 1e-9;
/// Each factorisation that fails raises the regularisation by this factor.
const RAISE: f64 = 20.0;
/// With more regularisation than this, the step is no longer Newton's.
const MOST_REGULARISATION: f64 = 1e-1;
/// A diagonal entry also grows by this times the regularisation of itself: at first, by a few
/// roundings. More would hide the small eigenvalues on which a kernel problem turns.
const OWN_SHARE: f64 = 1e-6;
/// The relative residual at which a solve stops.
const ACCURACY: f64 = 1e-11;
/// The most Krylov steps in a solve.
const REFINEMENTS: usize = 8;
/// A Krylov step that leaves more of the residual than this is chasing rounding.
const USEFUL: f64 = 0.9;
/// Up to this many rows of B, a dense Schur complement is cheap whatever their sparsity.
const FEW_ROWS: usize = 16;

pub(super) struct Newton<'a> {
    qp: &'a Qp,
    units: &'a Units,
    /// Bᵀ.
    columns: Matrix,
    method: Method,
    pub regularisation: f64,
    /// D.
    barrier: Vec<f64>,
    /// Makes the residuals of all rows comparable.
    weights: Vec<f64>,
}

enum Method {
    /// Eliminates x, through a dense or else a diagonal matrix.
    Schur { dense: bool, factors: Option<Box<Schur>> },
    /// Factorises the whole system.
    Sparse(Box<Ldl>),
}

impl<'a> Newton<'a> {
    pub fn new(qp: &'a Qp, units: &'a Units, monitor: &Monitor) -> Result<Self, QpError> {
        let (n, m, p) = (qp.variables(), qp.b.len(), &qp.p);
        let (transposed, k) = (qp.a.view().transpose().by_rows(), m + p.factor.ncols());
        let column = |j| transposed.row(j).iter().chain(sparse::shifted(p.factor.row(j), m));
        let columns = sparse::assemble(k, (0..n).map(column))?;

        let mut rows = p.explicit.rows().enumerate();
        let dense = rows.any(|(i, row)| row.iter().any(|(j, value)| j != i && value != 0.0));
        let schur = match dense {
            true => sparse::is_filled(&p.explicit),
            false => k <= FEW_ROWS || sparse::is_filled(&columns),
        };
        let method = if schur {
            // The finish on the active set holds a part of P and its factors beside these.
            let values = usize::from(dense) * 3 * n * n + 3 * n * k + k * k;
            check_memory("the dense factorisation", values, monitor.memory())?;
            Method::Schur { dense, factors: None }
        } else {
            let column = |j| p.explicit.row(j).iter().chain(sparse::shifted(columns.row(j), n));
            let all = (0..n + k).map(|j| (j < n).then(|| column(j)).into_iter().flatten());
            Method::Sparse(Box::new(Ldl::new(all, monitor)?))
        };
        let (regularisation, barrier, weights) = (LEAST_REGULARISATION, Vec::new(), Vec::new());
        Ok(Self { qp, units, columns, method, regularisation, barrier, weights })
    }

    /// Factorises the system for D = `barrier`. `ratio` is the size of the gradients over that of
    /// the variables. It gives false only if the numbers overflow or P is not semidefinite.
    pub fn factorise(
        &mut self,
        barrier: Vec<f64>,
        ratio: f64,
        monitor: &Monitor,
    ) -> Result<bool, QpError> {
        let (n, p, units) = (self.qp.variables(), &self.qp.p, self.units);
        let natural: Vec<f64> = units.columns.iter().map(|unit| ratio / (unit * unit)).collect();
        let primal = natural.iter().zip(&barrier).map(|(natural, d)| 1.0 / (natural + d).sqrt());
        self.weights = primal.chain(units.rows.iter().map(|unit| unit * ratio.sqrt())).collect();
        self.barrier = barrier;
        while self.regularisation <= MOST_REGULARISATION {
            let (size, own) = (self.regularisation, OWN_SHARE * self.regularisation);
            let diagonal =
                |j: usize| (1.0 + own) * p.own_diagonal(j) + self.barrier[j] + size * natural[j];
            let softness = size / ratio.max(units.curvature);
            let row = |i: usize| units.rows.get(i).map_or(1.0, |unit| softness / (unit * unit));
            let done = match &mut self.method {
                Method::Schur { dense, factors } => {
                    // The old factors go first, to make room.
                    *factors = None;
                    *factors =
                        Schur::new(self.qp, &self.columns, *dense, diagonal, row, own, monitor)?
                            .map(Box::new);
                    factors.is_some()
                }
                Method::Sparse(factors) => factors.factorise(
                    |j| if j < n { diagonal(j) } else { -row(j - n) },
                    n,
                    monitor,
                )?,
            };
            if done {
                return Ok(true);
            }
            self.regularisation *= RAISE;
        }
        Ok(false)
    }

    /// Solves for (Δx, Δy), by generalised conjugate residuals with the factors as preconditioner.
    pub fn solve(&self, right: &[f64]) -> Vec<f64> {
        let weighted = |v: &[f64]| Vec::from_iter(v.iter().zip(&self.weights).map(|(v, w)| v * w));
        let mut residual = weighted(right);
        let mut solution = vec![0.0; right.len()];
        let mut basis: Vec<(Vec<f64>, Vec<f64>)> = Vec::new();
        let mut error = vector::norm(&residual);
        let target = ACCURACY * error;
        while basis.len() < REFINEMENTS && error > target {
            let mut step = self.approximate(residual.iter().zip(&self.weights).map(|(r, w)| r / w));
            let mut image = weighted(&self.mul(&step));
            for (old_step, old_image) in &basis {
                let overlap = vector::dot(&image, old_image) / vector::dot(old_image, old_image);
                vector::axpy(-overlap, old_image, &mut image);
                vector::axpy(-overlap, old_step, &mut step);
            }
            let length = vector::dot(&residual, &image) / vector::dot(&image, &image);
            // Where the system has no solution, the regularised step is the one to take: it points
            // along the ray that shows why.
            let length = if basis.is_empty() { 1.0 } else { length };
            vector::axpy(-length, &image, &mut residual);
            let before = std::mem::replace(&mut error, vector::norm(&residual));
            if !(basis.is_empty() || error < USEFUL * before) {
                break;
            }
            vector::axpy(length, &step, &mut solution);
            basis.push((step, image));
        }
        solution
    }

    /// Solves the regularised system.
    fn approximate(&self, right: impl Iterator<Item = f64>) -> Vec<f64> {
        let (n, mut v) = (self.qp.variables(), Vec::from_iter(right));
        v.resize(n + self.columns.ncols(), 0.0);
        match &self.method {
            Method::Schur { factors, .. } => {
                factors.iter().for_each(|factors| factors.solve(&mut v))
            }
            Method::Sparse(factors) => factors.solve(&mut v),
        }
        v.truncate(self.weights.len());
        v
    }

    fn mul(&self, v: &[f64]) -> Vec<f64> {
        let ((x, y), a) = (v.split_at(self.qp.variables()), self.qp.a.view());
        let mut product = self.qp.p.mul(x);
        vector::axpy(1.0, &a.transpose().mul_vec(y), &mut product);
        product.iter_mut().zip(&self.barrier).zip(x).for_each(|((p, d), x)| *p += d * x);
        product.extend(a.mul_vec(x));
        product
    }
}

/// The system [H, Bᵀ; B, −S] as H = LLᵀ, W = L⁻¹Bᵀ and the complement WᵀW + S.
struct Schur {
    root: Root,
    w: Matrix,
    complement: Cholesky,
}

/// L.
enum Root {
    Dense(Cholesky),
    Diagonal(Vec<f64>),
}

impl Root {
    /// b ← L⁻¹b or L⁻ᵀb.
    fn divide(&self, b: &mut [f64], transposed: bool) {
        match self {
            Self::Dense(h) => {
                let b = MatMut::from_row_major_slice_mut(b, h.lower().nrows(), 1);
                if transposed {
                    solve_upper(h.lower().transpose(), b)
                } else {
                    solve_lower(h.lower(), b)
                }
            }
            Self::Diagonal(roots) => b.iter_mut().zip(roots).for_each(|(b, root)| *b /= root),
        }
    }
}

impl Schur {
    fn new(
        qp: &Qp,
        columns: &Matrix,
        dense: bool,
        diagonal: impl Fn(usize) -> f64,
        softness: impl Fn(usize) -> f64,
        own: f64,
        monitor: &Monitor,
    ) -> Result<Option<Self>, QpError> {
        let (n, k) = (columns.nrows(), columns.ncols());
        let mut w = zeroed(n * k);
        columns.view().for_each(|j, i, value| w[j * k + i] = value);
        let root = if dense {
            let mut h = sparse::dense_symmetric(&qp.p.explicit, |_| 0.0);
            (0..n).for_each(|j| h[(j, j)] = diagonal(j));
            let Ok(h) = Cholesky::new_with(h, monitor)? else { return Ok(None) };
            let w = MatMut::from_row_major_slice_mut(&mut w, n, k);
            solve_lower_metered(h.lower(), w, &monitor.meter())?;
            Root::Dense(h)
        } else {
            let roots: Vec<f64> = (0..n).map(|j| diagonal(j).sqrt()).collect();
            for (row, root) in w.chunks_mut(k.max(1)).zip(&roots) {
                row.iter_mut().for_each(|value| *value /= root);
            }
            Root::Diagonal(roots)
        };
        let Ok(w) = Matrix::dense(n, k, w) else { return Ok(None) };
        let mut complement = w.view().gram_with(None, None, monitor)?;
        for i in 0..k {
            complement[(i, i)] += own * complement[(i, i)] + softness(i);
        }
        Ok(Cholesky::new_with(complement, monitor)?.ok().map(|complement| Self {
            root,
            w,
            complement,
        }))
    }

    fn solve(&self, v: &mut [f64]) {
        let (x, y) = v.split_at_mut(self.w.nrows());
        self.root.divide(x, false);
        y.iter_mut().zip(self.w.view().transpose().mul_vec(x)).for_each(|(y, wx)| *y = wx - *y);
        self.complement.solve(y);
        vector::axpy(-1.0, &self.w.view().mul_vec(y), x);
        self.root.divide(x, true);
    }
}
