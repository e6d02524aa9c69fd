//! Exact leave-one-out for squares on fixed centres, at many α from one eigendecomposition.
//!
//! Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), where hᵢ is its leverage.

use dualfit_matrix::dense::product;
use dualfit_matrix::factor::{Eigen, solve_upper};
use dualfit_matrix::{Mat, Stopped, Targets, vector};
use dualfit_opt_core::Control;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::{Factor, Loss, Problem, Result};

/// Rows that are rotated together.
const PANEL: usize = 256;

impl Factor<'_> {
    /// For each α, and for each point: its target less the prediction of the sum that minimises
    /// Σ sᵢrᵢ² + α‖f‖² without it, or 0 if it weighs nothing. Two have to weigh something.
    pub fn leave_one_out(
        &self,
        y: Targets<'_>,
        intercept: bool,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<f64>>> {
        let (all, at) =
            (Vec::from_iter(0..self.points.count()), dualfit_linear::Tradeoff::cost(1.0));
        let Problem { rows, y, weights: s, .. } =
            Problem::new(self, Loss::Squares, &all, y, at, intercept)?;
        let (m, monitor) = (self.centres.len(), control.start()?.monitor());
        monitor.reserve("leave-one-out", (2 * all.len()).saturating_mul(alphas.len()))?;
        let central = f64::from(intercept) / vector::sum(&s);
        let mean = central * vector::dot(&s, &y);
        let y = y.iter().map(|y| y - mean).collect_vec();
        let gram = self.gram(&rows, &s, [1.0, 0.0], &monitor)?;
        let sums = &gram.col_as_slice(0)[1..];
        let centred = Mat::from_fn(m, m, |j, l| {
            gram[(j.max(l) + 1, j.min(l) + 1)] - central * sums[j] * sums[l]
        });
        let Eigen { values, mut vectors } = Eigen::new_with(centred.as_ref(), &monitor)??;
        let rotate =
            |v: &[f64]| (0..m).map(|j| vector::dot(vectors.col_as_slice(j), v)).collect_vec();
        let pull =
            self.pull(&rows, &izip!(&s, &y).map(|(s, y)| s * y).collect_vec(), 1, &monitor)?;
        let (pull, middle) = (rotate(&pull[1..]), rotate(&vector::scaled(central, sums)));
        let resolvents =
            Mat::from_fn(m, alphas.len(), |j, k| 1.0 / (values[j].max(0.0) + alphas[k]));
        let solutions = Mat::from_fn(m, alphas.len(), |j, k| pull[j] * resolvents[(j, k)]);
        // From kernel values straight to the eigenvectors' coordinates.
        solve_upper(self.lower.transpose(), vectors.as_mut());

        let meter = monitor.meter();
        let panel = |(rows, (y, s)): (&[usize], (&[f64], &[f64]))| {
            meter.spend(rows.len() * m * (m + 2 * alphas.len()))?;
            let mut q = product(self.tile(rows, &mut Vec::new()).transpose(), vectors.as_ref());
            (0..m).for_each(|j| q.col_as_slice_mut(j).iter_mut().for_each(|q| *q -= middle[j]));
            let fitted = product(q.as_ref(), solutions.as_ref());
            (0..m).for_each(|j| q.col_as_slice_mut(j).iter_mut().for_each(|q| *q *= *q));
            let spread = product(q.as_ref(), resolvents.as_ref());
            let residual =
                |i: usize, k| (y[i] - fitted[(i, k)]) / (1.0 - s[i] * (central + spread[(i, k)]));
            Ok(Mat::from_fn(rows.len(), alphas.len(), residual))
        };
        let panels = rows.par_chunks(PANEL).zip(y.par_chunks(PANEL).zip(s.par_chunks(PANEL)));
        let panels: Vec<_> = panels.map(panel).collect::<Result<_, Stopped>>()?;
        let column =
            |k: usize| panels.iter().flat_map(|panel| panel.col_as_slice(k)).copied().collect_vec();
        Ok((0..alphas.len()).map(|k| vector::scatter(&column(k), &rows, all.len())).collect())
    }
}
