//! Exact leave-one-out for squares on fixed centres: at many α from one eigendecomposition, or for
//! many targets from one Cholesky factor.
//!
//! Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), where hᵢ is its leverage.

use dualfit_matrix::dense::product;
use dualfit_matrix::factor::{Eigen, solve_lower, solve_upper};
use dualfit_matrix::{Mat, MatMut, Stopped, Targets, vector};
use dualfit_opt_core::Control;
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::{Factor, Loss, Problem, Result, Solution};

/// Rows that are rotated together.
const PANEL: usize = 256;

impl Factor<'_> {
    /// For each of some targets, the sum with an intercept that minimises Σ sᵢrᵢ² + α‖f‖² over all
    /// points, and at each of the points `left_out` its residual without that point.
    pub fn ridge(
        &self,
        targets: &[&[f64]],
        s: &[f64],
        alpha: f64,
        left_out: &[usize],
        control: &Control,
    ) -> Result<Vec<(Solution, Vec<f64>)>> {
        /// The error that the Gram matrix may have, as a share of α.
        const NOISE: f64 = 1e-4;
        let (all, monitor) = (Vec::from_iter(0..self.points.count()), control.start()?.monitor());
        let gram = self.gram(&all, s, [1.0, NOISE * alpha], &monitor)?;
        let (system, meter) = (self.factorise(&gram, alpha, &monitor)?, monitor.meter());
        let panel = |rows: &[usize]| {
            let (order, mut z) = (self.order(), vec![0.0; rows.len() * self.order()]);
            meter.spend(rows.len() * order * order)?;
            self.write_features(rows, 1.0, &mut z);
            let columns = MatMut::from_column_major_slice_mut(&mut z, order, rows.len());
            solve_lower(system.lower(), columns);
            Ok(izip!(rows, z.chunks(order)).map(|(&i, z)| s[i] * vector::dot(z, z)).collect_vec())
        };
        let panels: Vec<_> =
            left_out.par_chunks(PANEL).map(panel).collect::<Result<_, Stopped>>()?;
        let leverages = panels.concat();
        let fit = |y: &&[f64]| {
            let weighted = izip!(s, *y).map(|(s, y)| s * y).collect_vec();
            let mut point = self.pull(&all, &weighted, 1, &monitor)?;
            system.solve(&mut point);
            let fitted = izip!(left_out, self.scores(left_out, &point, &monitor)?, &leverages);
            let residuals = fitted.map(|(&i, f, h)| (y[i] - f) / (1.0 - h)).collect();
            let (intercepts, weights) = self.split(&point);
            Ok((Solution { weights, intercepts, margin: Vec::new() }, residuals))
        };
        targets.iter().map(fit).collect()
    }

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
