//! X̃ stored by columns, for the methods that work a feature at a time.

use dualfit_matrix::{Mat, Matrix, Monitor, dense, vector, zeroed};
use rayon::prelude::*;

use crate::Error;
use crate::data::{Data, TASK};

/// Above this share of stored entries, dense columns are faster and at most twice as large.
const DENSE_SHARE: f64 = 1.0 / 3.0;

/// Column j of X̃ is zⱼ − mⱼq, where qᵢ = √sᵢ.
///
/// A column that is mostly filled is centred outright, and mⱼ = 0. Any other keeps its zeros, and
/// its mean mⱼ is then no larger than its spread, so that little cancels.
pub(crate) struct Columns {
    /// zⱼ, one in each row.
    pub z: Matrix,
    /// m.
    pub means: Vec<f64>,
    /// q.
    pub roots: Vec<f64>,
}

impl Columns {
    pub fn new(data: &Data<'_>) -> Result<Self, Error> {
        let (n, d) = data.shape();
        let roots: Vec<f64> = data.weights.iter().map(|s| s.sqrt()).collect();
        let mut means = vec![0.0; d];
        let z = if data.x.values().len() as f64 >= DENSE_SHARE * (n * d) as f64 {
            centred_dense(data, &roots)?
        } else {
            centred_sparse(data, &roots, &mut means)?
        };
        Ok(Self { z, means, roots })
    }

    /// X̃ᵀr.
    pub fn correlations(&self, r: &[f64]) -> Vec<f64> {
        let mut product = self.z.view().mul_vec(r);
        vector::axpy(-vector::dot(&self.roots, r), &self.means, &mut product);
        product
    }

    /// X̃w.
    pub fn combine(&self, w: &[f64]) -> Vec<f64> {
        let mut product = self.z.view().transpose().mul_vec(w);
        vector::axpy(-vector::dot(&self.means, w), &self.roots, &mut product);
        product
    }

    /// Writes column j of X̃.
    pub fn write(&self, j: usize, out: &mut [f64]) {
        out.iter_mut().zip(&self.roots).for_each(|(out, root)| *out = -self.means[j] * root);
        self.z.row(j).add_to(1.0, out);
    }

    /// X̃X̃ᵀ.
    pub fn outer(&self, monitor: &Monitor) -> Result<Mat<f64>, Error> {
        // ZᵀZ − tqᵀ − qtᵀ + ‖m‖²qqᵀ with t = Zᵀm, as one symmetric update of rank two.
        let mut t = self.z.view().transpose().mul_vec(&self.means);
        vector::axpy(-0.5 * vector::dot(&self.means, &self.means), &self.roots, &mut t);
        let pair = |a: &[f64], b: &[f64]| Mat::from_fn(t.len(), 2, |i, k| [a, b][k][i]);
        let (left, right) = (pair(&t, &self.roots), pair(&self.roots, &t));
        let mut outer = self.z.view().gram_with(None, None, monitor)?;
        dense::add_product(outer.as_mut(), -1.0, left.as_ref(), right.transpose());
        Ok(outer)
    }
}

fn centred_dense(data: &Data<'_>, roots: &[f64]) -> Result<Matrix, Error> {
    /// Columns written together: a few cache lines of each row.
    const BAND: usize = 64;
    let (n, d) = data.shape();
    let filled = data.x.is_sparse().then(|| data.x.to_dense());
    let x = filled.as_ref().map_or(data.x.values(), |x| x.values());
    let mut z = zeroed(n * d);
    let bands = z.par_chunks_mut(BAND * n).with_min_len(TASK.div_ceil(BAND * n));
    bands.enumerate().for_each(|(band, z)| {
        let features = band * BAND..d.min((band + 1) * BAND);
        for (i, (row, root)) in x.chunks(d).zip(roots).enumerate() {
            for (k, j) in features.clone().enumerate() {
                z[k * n + i] = root * (row[j] - data.centre[j]);
            }
        }
    });
    Ok(Matrix::dense(d, n, z)?)
}

fn centred_sparse(data: &Data<'_>, roots: &[f64], means: &mut [f64]) -> Result<Matrix, Error> {
    let n = roots.len();
    let columns = data.x.view().transpose().by_rows();
    let stored = columns.values().len();
    let (mut offsets, mut indices) = (vec![0], Vec::with_capacity(stored));
    let mut values = Vec::with_capacity(stored);
    for (j, column) in columns.rows().enumerate() {
        let (centre, first) = (data.centre[j], values.len());
        if centre != 0.0 && 2 * column.values().len() > n {
            indices.extend(0..n as u32);
            values.extend(roots.iter().map(|root| -root * centre));
            column.iter().for_each(|(i, x)| values[first + i] = roots[i] * (x - centre));
        } else {
            means[j] = centre;
            indices.extend(column.iter().map(|(i, _)| i as u32));
            values.extend(column.iter().map(|(i, x)| roots[i] * x));
        }
        offsets.push(values.len());
    }
    Ok(Matrix::csr(n, offsets, indices, values)?)
}
