//! The span of some constraint gradients, which need not be independent.

use dualfit_matrix::dense::{add_product_metered, product};
use dualfit_matrix::factor::Svd;
use dualfit_matrix::{Mat, MatRef, Monitor, Stopped, vector};

use crate::QpError;

/// Rows of unit length are dependent if a unit combination of them is shorter than this. Rounding
/// leaves about 1e-15 of a dependence that is exact on paper.
pub(crate) const DEPENDENT: f64 = 1e-10;

/// The rows of A, as A = N U Σ Vᵀ with N their lengths, so that the rank ignores their units.
pub(crate) struct RowSpace {
    /// N⁻¹ U Σ⁻¹, so that `basis` · `weights`ᵀ is a pseudo-inverse of A.
    weights: Mat<f64>,
    /// V: orthonormal columns that span the rows.
    pub basis: Mat<f64>,
}

impl RowSpace {
    /// Takes Aᵀ: a gradient in each column.
    pub fn new(mut gradients: Mat<f64>, monitor: &Monitor) -> Result<Self, QpError> {
        let (n, m) = gradients.shape();
        if n == 0 || m == 0 {
            return Ok(Self { weights: Mat::zeros(m, 0), basis: Mat::zeros(n, 0) });
        }
        let length =
            |i| Some(vector::norm(gradients.col_as_slice(i))).filter(|&length| length > 0.0);
        let lengths: Vec<f64> = (0..m).map(|i| length(i).unwrap_or(1.0)).collect();
        (0..m)
            .for_each(|i| gradients.col_as_slice_mut(i).iter_mut().for_each(|g| *g /= lengths[i]));
        let Svd { left, values, right } = Svd::new_with(gradients.as_ref(), monitor)??;
        let rank = values.partition_point(|&value| value > DEPENDENT);
        let weights = Mat::from_fn(m, rank, |i, k| right[(i, k)] / (lengths[i] * values[k]));
        Ok(Self { weights, basis: left.subcols(0, rank).to_owned() })
    }

    /// The shortest x with Ax = b, if there is one.
    pub fn point(&self, b: &[f64]) -> Vec<f64> {
        apply(self.basis.as_ref(), self.weights.as_ref(), b)
    }

    /// A y that minimises ‖g + Aᵀy‖.
    pub fn multipliers(&self, g: &[f64]) -> Vec<f64> {
        apply(self.weights.as_ref(), self.basis.as_ref(), g).iter().map(|y| -y).collect()
    }

    /// Πv, where Π projects on the null space of A.
    pub fn project(&self, v: &[f64]) -> Vec<f64> {
        let mut v = v.to_vec();
        vector::axpy(-1.0, &apply(self.basis.as_ref(), self.basis.as_ref(), &v), &mut v);
        v
    }

    /// M ← Π M Π.
    pub fn project_matrix(&self, m: &mut Mat<f64>, monitor: &Monitor) -> Result<(), Stopped> {
        let (v, meter) = (self.basis.as_ref(), monitor.meter());
        let mut across = Mat::zeros(v.nrows(), v.ncols());
        add_product_metered(across.as_mut(), 1.0, m.as_ref(), v, &meter)?;
        add_product_metered(m.as_mut(), -1.0, across.as_ref(), v.transpose(), &meter)?;
        let mut down = Mat::zeros(v.ncols(), v.nrows());
        add_product_metered(down.as_mut(), 1.0, v.transpose(), m.as_ref(), &meter)?;
        add_product_metered(m.as_mut(), -1.0, v, down.as_ref(), &meter)
    }
}

/// L Rᵀ v.
fn apply(l: MatRef<'_, f64>, r: MatRef<'_, f64>, v: &[f64]) -> Vec<f64> {
    let inner = product(r.transpose(), MatRef::from_column_major_slice(v, v.len(), 1));
    product(l, inner.as_ref()).col_as_slice(0).to_vec()
}
