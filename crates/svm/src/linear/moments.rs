//! The part of the Hessian that the rows in their zones contribute.

use dualfit_matrix::{Error, Mat, MatRef, Monitor, dense, vector};

use super::rows::Rows;

/// Σ Cᵢzᵢzᵢᵀ over a zone, where zᵢ is xᵢ and then a 1 for the intercept. From one step to the next
/// few rows enter or leave, so it is updated.
pub(super) struct Moments {
    /// The lower triangle.
    pub lower: Mat<f64>,
    counted: Vec<bool>,
    /// The rows that have entered or left since the sum was made afresh.
    turnover: usize,
}

impl Moments {
    pub fn new(rows: &Rows<'_>) -> Self {
        let order = rows.x.ncols() + usize::from(rows.intercept);
        Self { lower: Mat::zeros(order, order), counted: vec![false; rows.y.len()], turnover: 0 }
    }

    pub fn update(
        &mut self,
        rows: &Rows<'_>,
        zone: &[usize],
        monitor: &Monitor,
    ) -> Result<(), Error> {
        let mut counted = vec![false; self.counted.len()];
        zone.iter().for_each(|&i| counted[i] = true);
        let entering: Vec<usize> = zone.iter().copied().filter(|&i| !self.counted[i]).collect();
        let leaving: Vec<usize> =
            (0..counted.len()).filter(|&i| self.counted[i] & !counted[i]).collect();
        let changes = entering.len() + leaving.len();
        self.turnover += changes;
        // Starting afresh now and then keeps the rounding of rows that have left from piling up.
        if changes >= zone.len() || self.turnover >= 4 * zone.len() {
            (self.lower, self.turnover) = (Mat::zeros(self.lower.nrows(), self.lower.ncols()), 0);
            self.add(rows, zone, 1.0, monitor)?;
        } else {
            self.add(rows, &entering, 1.0, monitor)?;
            self.add(rows, &leaving, -1.0, monitor)?;
        }
        self.counted = counted;
        Ok(())
    }

    fn add(
        &mut self,
        rows: &Rows<'_>,
        chosen: &[usize],
        sign: f64,
        monitor: &Monitor,
    ) -> Result<(), Error> {
        /// Up to this many rows go straight into the sum.
        const PANEL: usize = 256;
        let (d, order) = (rows.x.ncols(), self.lower.nrows());
        if chosen.len() <= PANEL {
            let mut panel = vec![0.0; chosen.len() * order];
            for (&i, z) in chosen.iter().zip(panel.chunks_mut(order.max(1))) {
                rows.x.row(i).add_to(rows.costs[i].sqrt(), &mut z[..d]);
                z[d..].fill(rows.costs[i].sqrt());
            }
            let panel = MatRef::from_column_major_slice(&panel, order, chosen.len());
            dense::add_outer_lower(self.lower.as_mut(), sign, panel);
            return Ok(());
        }
        let (x, mut weights) = (rows.x.view(), vec![0.0; rows.y.len()]);
        chosen.iter().for_each(|&i| weights[i] = rows.costs[i]);
        let gram = x.gram_with(Some(&weights), None, monitor)?;
        (0..d).for_each(|j| {
            vector::axpy(
                sign,
                &gram.col_as_slice(j)[j..],
                &mut self.lower.col_as_slice_mut(j)[j..d],
            )
        });
        if rows.intercept {
            let sums = x.transpose().mul_vec(&weights).into_iter().chain([weights.iter().sum()]);
            sums.enumerate().for_each(|(j, sum)| self.lower[(d, j)] += sign * sum);
        }
        Ok(())
    }
}
