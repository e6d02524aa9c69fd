//! Factorising sparse symmetric matrices.
//!
//! Nothing here depends on the matrix's scale. faer's ordering reads only the pattern, its dynamic
//! regularisation is off by default, and it refuses only a pivot that is zero or not finite.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dualfit_matrix::{Monitor, Stopped};
use faer::dyn_stack::{MemBuffer, MemStack, StackReq};
use faer::sparse::linalg::cholesky::supernodal::SupernodalLdltRef;
use faer::sparse::linalg::cholesky::{
    LdltRef, SymbolicCholesky, SymbolicCholeskyRaw, factorize_symbolic_cholesky,
};
use faer::sparse::{SparseColMatRef, SymbolicSparseColMatRef};
use faer::{ColMut, Conj, Par, Side};

use crate::QpError;
use crate::qp::check_memory;

/// M = L D Lᵀ in a fill-reducing order, for a symmetric M whose diagonal changes.
///
/// There is no pivoting. The factors exist in any order if M is quasi-definite (Vanderbei, 1995).
/// faer cannot be interrupted, so a long factorisation runs on a thread of its own, which is left
/// to end alone if the monitor stops the waiting.
pub(crate) struct Ldl(Arc<Mutex<Factors>>);

struct Factors {
    /// The lower triangle by columns, each starting with its diagonal entry.
    offsets: Vec<usize>,
    indices: Vec<usize>,
    values: Vec<f64>,
    symbolic: SymbolicCholesky<usize>,
    factors: Vec<f64>,
}

impl Ldl {
    /// Analyses the matrix with these columns, reading the entries below the diagonal.
    pub fn new<C: IntoIterator<Item = (usize, f64)>>(
        columns: impl IntoIterator<Item = C>,
        monitor: &Monitor,
    ) -> Result<Self, QpError> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        for (j, column) in columns.into_iter().enumerate() {
            let below = column.into_iter().filter(|&(i, value)| i > j && value != 0.0);
            for (i, value) in [(j, 0.0)].into_iter().chain(below) {
                indices.push(i);
                values.push(value);
            }
            offsets.push(values.len());
        }
        let (order, settings) = Default::default();
        let symbolic =
            factorize_symbolic_cholesky(pattern(&offsets, &indices), Side::Lower, order, settings)
                .map_err(|_| QpError::Overflow)?;
        let needed = symbolic.len_val() + scratch(&symbolic).size_bytes() / size_of::<f64>();
        check_memory("the sparse factorisation", needed, monitor.memory())?;
        let factors = vec![0.0; symbolic.len_val()];
        Ok(Self(Arc::new(Mutex::new(Factors { offsets, indices, values, symbolic, factors }))))
    }

    /// Factorises with this diagonal, and tells whether each pivot has the sign that it should:
    /// positive for the first `positive` rows and negative for the rest.
    pub fn factorise(
        &mut self,
        diagonal: impl Fn(usize) -> f64,
        positive: usize,
        monitor: &Monitor,
    ) -> Result<bool, Stopped> {
        let stored = {
            let Factors { offsets, values, symbolic, .. } = &mut *self.lock();
            (0..symbolic.nrows()).for_each(|j| values[offsets[j]] = diagonal(j));
            symbolic.len_val()
        };
        // A factor of this many entries takes the most work if they form one dense triangle.
        let (work, shared) = (stored.saturating_mul(stored.isqrt()) / 2, Self(Arc::clone(&self.0)));
        monitor.wait_for(work, move || shared.lock().factorise(positive))
    }

    /// b ← M⁻¹ b.
    pub fn solve(&self, b: &mut [f64]) {
        let Factors { symbolic, factors, .. } = &*self.lock();
        let scratch = symbolic.solve_in_place_scratch::<f64>(1, Par::Seq);
        LdltRef::new(symbolic, factors).solve_in_place_with_conj(
            Conj::No,
            ColMut::from_slice_mut(b).as_mat_mut(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
        );
    }

    fn lock(&self) -> MutexGuard<'_, Factors> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Factors {
    fn factorise(&mut self, positive: usize) -> bool {
        let done = self.symbolic.factorize_numeric_ldlt(
            &mut self.factors,
            SparseColMatRef::new(pattern(&self.offsets, &self.indices), &self.values),
            Side::Lower,
            Default::default(),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch(&self.symbolic))),
            Default::default(),
        );
        let row = |k: usize| self.symbolic.perm().map_or(k, |order| order.arrays().0[k]);
        let right =
            |(k, &pivot): (usize, &f64)| if row(k) < positive { pivot > 0.0 } else { pivot < 0.0 };
        done.is_ok() && self.pivots().iter().enumerate().all(right)
    }

    /// D, in the order of elimination. faer keeps it in place of L's unit diagonal.
    fn pivots(&self) -> Vec<f64> {
        match self.symbolic.raw() {
            SymbolicCholeskyRaw::Simplicial(l) => {
                l.col_ptr()[..l.nrows()].iter().map(|&first| self.factors[first]).collect()
            }
            SymbolicCholeskyRaw::Supernodal(l) => (0..l.n_supernodes())
                .map(|s| SupernodalLdltRef::new(l, &self.factors).supernode(s).val())
                .flat_map(|block| (0..block.ncols()).map(move |k| block[(k, k)]))
                .collect(),
        }
    }
}

fn scratch(symbolic: &SymbolicCholesky<usize>) -> StackReq {
    symbolic.factorize_numeric_ldlt_scratch::<f64>(Par::Seq, Default::default())
}

fn pattern<'a>(offsets: &'a [usize], indices: &'a [usize]) -> SymbolicSparseColMatRef<'a, usize> {
    let n = offsets.len() - 1;
    SymbolicSparseColMatRef::new_checked(n, n, offsets, None, indices)
}
