//! The dual form, for more features than rows: w = X̃ᵀβ with (X̃X̃ᵀ + αI)β = ỹ.

use dualfit_matrix::{Mat, Monitor, Stopped, vector};

use super::factor::Factor;
use super::qr::Rows;
use crate::Error;
use crate::columns::Columns;
use crate::data::Data;

/// X̃ᵀ with one more row, p.
///
/// Centring leaves √s in the null space of X̃X̃ᵀ. No right-hand side has a part along it, so p,
/// a multiple of √s, lifts that eigenvalue and changes no solution.
pub(crate) struct Dual {
    pub columns: Columns,
    /// p; zeros without an intercept.
    pub lift: Vec<f64>,
    /// X̃X̃ᵀ + ppᵀ.
    pub gram: Mat<f64>,
}

impl Dual {
    pub fn new(data: &Data<'_>, monitor: &Monitor) -> Result<Self, Error> {
        let columns = Columns::new(data)?;
        let mut gram = columns.outer(monitor)?;
        let n = gram.nrows();
        // The mean eigenvalue lies inside the spectrum, so it leaves the condition number alone.
        let mean = vector::dot(&data.norms, &data.norms) / n as f64;
        let length = if mean > 0.0 { (mean / data.total).sqrt() } else { 1.0 };
        let length = if data.intercept { length } else { 0.0 };
        let lift: Vec<f64> = columns.roots.iter().map(|root| length * root).collect();
        (0..n).for_each(|i| vector::axpy(lift[i], &lift, gram.col_as_slice_mut(i)));
        Ok(Self { columns, lift, gram })
    }

    /// Factorises X̃X̃ᵀ + ppᵀ + αI. Without a penalty the rows have to be clearly independent,
    /// since only the columns can decide a rank.
    pub fn factor(&self, alpha: f64, monitor: &Monitor) -> Result<Option<Factor>, Stopped> {
        let n = self.lift.len();
        let rounding = |i: usize| f64::EPSILON * (self.gram[(i, i)] + alpha).sqrt();
        let noise: Vec<f64> = (0..n).map(rounding).collect();
        match Factor::cholesky(&self.gram, &vec![alpha; n], &noise, (0..n).collect(), monitor)? {
            None if alpha > 0.0 => {
                Factor::qr(self.triangle(alpha, monitor)?, &noise, monitor).map(Some)
            }
            factor => Ok(factor),
        }
    }

    /// R with RᵀR = X̃X̃ᵀ + ppᵀ + αI.
    pub fn triangle(&self, alpha: f64, monitor: &Monitor) -> Result<Mat<f64>, Stopped> {
        let (d, n) = (self.columns.means.len(), self.lift.len());
        let write = |j: usize, out: &mut [f64]| {
            if j < d { self.columns.write(j, out) } else { out.copy_from_slice(&self.lift) }
        };
        Rows { count: d + 1, width: n, write: &write }.triangle(&vec![alpha; n], monitor)
    }
}
