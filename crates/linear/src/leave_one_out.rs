//! Ridge's exact leave-one-out residuals, for many α and targets from one tridiagonal form.
//!
//! Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), where hᵢ is its leverage. Below, X̃ has
//! the rows √sᵢ(xᵢ − mean).

use dualfit_matrix::dense::{self, product};
use dualfit_matrix::factor::{Svd, Tridiagonal};
use dualfit_matrix::{Mat, MatRef, Monitor, Outer, Stopped, vector};
use itertools::{Itertools, izip};
use rayon::prelude::*;

use crate::system::{MATRICES, Resolvents, Tall, WELL_CONDITIONED};
use crate::{Control, Design, Error, Problem, Result};

/// Rows that are rotated together.
const PANEL: usize = 256;

impl Problem<'_> {
    /// For each of some problems of squares on one design, and for each α: every given yᵢ less its
    /// prediction by ridge without row i. Feature j has the penalty α · `factors[j]`. All have to be
    /// above 0, and there have to be two rows.
    pub fn leave_one_out(
        problems: &[Self],
        alphas: &[f64],
        factors: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Vec<f64>>> {
        problems.iter().try_for_each(Self::expect_one_target)?;
        let Some(Self { design, .. }) = problems.first() else { return Ok(Vec::new()) };
        let ((n, d), monitor) = (design.shape(), control.start()?.monitor());
        let is_wide = d + 1 >= n && factors.is_none();
        let (order, count) = (if is_wide { n } else { d }, alphas.len() * problems.len());
        let squares = (MATRICES * order).saturating_mul(order);
        monitor.reserve("leave-one-out", squares.saturating_add((2 * n).saturating_mul(count)))?;
        let origins = problems.iter().map(|problem| problem.baseline().intercepts[0]).collect_vec();
        let y = Mat::from_fn(n, problems.len(), |i, k| problems[k].y[i] - origins[k]);
        let sums = design.pull_back(&design.weights);
        let means = vector::scaled(f64::from(design.intercept) / sums[0], &sums[1..]);
        let ridge = Ridge { design, means, y, alphas, monitor };
        // In these units every feature has the same penalty.
        let unit = |j: usize| factors.map_or(1.0, |f| 1.0 / f[design.given.column(j)].sqrt());
        let panels = if is_wide {
            vec![ridge.by_rows()?]
        } else {
            ridge.by_columns((0..d).map(unit).collect())?
        };
        let column =
            |k: usize| panels.iter().map(|panel| panel.col_as_slice(k)).collect_vec().concat();
        Ok((0..count).into_par_iter().map(|k| design.scatter(column(k))).collect())
    }
}

struct Ridge<'a> {
    design: &'a Design<'a>,
    means: Vec<f64>,
    /// The centred targets.
    y: Mat<f64>,
    alphas: &'a [f64],
    monitor: Monitor,
}

impl Ridge<'_> {
    /// The Q for which `gram` is QTQᵀ, and the inverse of T + αI for each α. Where forming the matrix
    /// from terms of some `size` has lost small eigenvalues that matter, they come from the triangle
    /// of its `root` instead.
    fn resolvents(
        &self,
        gram: Mat<f64>,
        size: f64,
        root: Tall<'_>,
    ) -> Result<(Mat<f64>, Resolvents)> {
        if !size.is_finite() {
            return Err(Error::Overflow);
        }
        let Self { alphas, monitor, .. } = self;
        let form = Tridiagonal::new(gram, &monitor.meter())??;
        let Tridiagonal { diagonal, beside, .. } = &form;
        // No eigenvalue is above this (Gershgorin).
        let largest = vector::norm_max(diagonal) + 2.0 * vector::norm_max(beside);
        let least = alphas.iter().copied().fold(f64::MAX, f64::min);
        let shift = least - WELL_CONDITIONED * largest.max(size);
        if Resolvents::new(diagonal, beside, &[shift]).is_definite() {
            return Ok((form.basis(&monitor.meter())?, Resolvents::new(diagonal, beside, alphas)));
        }
        drop(form);
        let triangle = root.triangle(&vec![0.0; root.width], monitor)?;
        let Svd { values, right, .. } = Svd::new_with(triangle.as_ref(), monitor)??;
        let squares = values.iter().map(|value| value * value).collect_vec();
        Ok((right, Resolvents::new(&squares, &vec![0.0; squares.len()], alphas)))
    }

    /// The residuals of each panel of rows, from X̃ᵀX̃.
    fn by_columns(&self, units: Vec<f64>) -> Result<Vec<Mat<f64>>> {
        let Self { design, means, y, alphas, monitor } = self;
        let ((n, d), s, targets) = (design.shape(), &design.weights, y.ncols());
        let count = alphas.len();
        let features = Vec::from_iter(1..=d);
        let selection = design.select(&features);
        let write = |rows: &[usize], scale: f64, out: &mut [f64]| {
            selection.write(rows, d.max(1), out);
            for x in out.chunks_mut(d.max(1)) {
                izip!(x, means, &units).for_each(|(x, mean, unit)| *x = (*x - mean) * unit * scale);
            }
        };
        let whole = selection.gram(Outer::new(s, monitor), 0, &[])?;
        let centred =
            |j: usize, l: usize| whole[(j.max(l), j.min(l))] - design.total * means[j] * means[l];
        let gram = dense::from_fn(d, d, |j, l| units[j] * units[l] * centred(j, l));
        let size = (0..d).map(|j| units[j] * units[j] * whole[(j, j)]).fold(0.0, f64::max);
        let root = Tall { count: n, width: d, write: &|i, out| write(&[i], s[i].sqrt(), out) };
        let (basis, resolvents) = self.resolvents(gram, size, root)?;
        let weighted = (0..n).flat_map(|i| (0..targets).map(move |k| s[i] * y[(i, k)]));
        let sums = design.pull_back(&weighted.collect_vec());
        let pull =
            |j: usize, k: usize| units[j] * (sums[(j + 1) * targets + k] - means[j] * sums[k]);
        let pulls = Mat::from_fn(d, targets, pull);
        let solutions = resolvents.solve(&product(basis.transpose(), pulls.as_ref()));
        let (central, meter) = (f64::from(design.intercept) / design.total, monitor.meter());
        let panel = |first: usize| {
            meter.spend(PANEL * d * (d + (targets + 1) * count))?;
            let rows = Vec::from_iter(first..n.min(first + PANEL));
            let mut x = vec![0.0; rows.len() * d];
            write(&rows, 1.0, &mut x);
            let q = product(MatRef::from_row_major_slice(&x, rows.len(), d), basis.as_ref());
            let mut residuals = product(q.as_ref(), solutions.as_ref());
            let mut factors = resolvents.forms(&q);
            for k in 0..count {
                let own = izip!(factors.col_as_slice_mut(k), &s[first..]);
                own.for_each(|(h, s)| *h = 1.0 / (1.0 - s * (central + *h)));
            }
            for k in 0..targets * count {
                let (mean, y) = (central * sums[k / count], &y.col_as_slice(k / count)[first..]);
                let own = izip!(residuals.col_as_slice_mut(k), y, factors.col_as_slice(k % count));
                own.for_each(|(fitted, y, factor)| *fitted = (y - mean - *fitted) * factor);
            }
            Ok(residuals)
        };
        Ok((0..n).into_par_iter().step_by(PANEL).map(panel).collect::<Result<_, Stopped>>()?)
    }

    /// The residuals from G = (X̃X̃ᵀ + αI)⁻¹: they are (Gỹ)ᵢ/(Gᵢᵢ √sᵢ), a form in which nothing
    /// cancels as the leverages near 1.
    ///
    /// Centring leaves √s in the null space of X̃X̃ᵀ. No right-hand side has a part along it, so one
    /// more column, a multiple of √s, lifts that eigenvalue and changes no solution.
    fn by_rows(&self) -> Result<Mat<f64>> {
        let Self { design, means, y, alphas, monitor } = self;
        let ((n, d), s, gram) = (design.shape(), &design.weights, design.row_gram(monitor)?);
        let along = design.products(&[&[0.0][..], means].concat());
        let own = vector::dot(means, means);
        let centred = |i: usize, j: usize| gram[(i, j)] - along[i] - along[j] + own;
        // The mean eigenvalue lies inside the spectrum, so it leaves the condition number alone.
        let mean = (0..n).map(|i| s[i] * centred(i, i)).sum::<f64>() / n as f64;
        let lift = f64::from(design.intercept) * if mean > 0.0 { mean / design.total } else { 1.0 };
        let size = (0..n).map(|i| s[i] * gram[(i, i)]).fold(0.0, f64::max);
        let q = s.iter().map(|s| s.sqrt()).collect_vec();
        let write = |j: usize, out: &mut [f64]| {
            out.fill(if j < d { -means[j] } else { lift.sqrt() });
            if j < d {
                design.features().row(j).add_to(1.0, out);
            }
            izip!(out, &q).for_each(|(x, q)| *x *= q);
        };
        let lifted =
            dense::from_fn(
                n,
                n,
                |i, j| if i < j { 0.0 } else { q[i] * q[j] * (centred(i, j) + lift) },
            );
        let root = Tall { count: d + 1, width: n, write: &write };
        let (mut basis, resolvents) = self.resolvents(lifted, size, root)?;
        for j in (0..n).filter(|_| design.intercept) {
            // The intercept takes all that lies along √s.
            let v = basis.col_as_slice_mut(j);
            vector::axpy(-vector::dot(v, &q) / design.total, &q, v);
        }
        let pulls = Mat::from_fn(n, y.ncols(), |i, k| q[i] * y[(i, k)]);
        let solutions = resolvents.solve(&product(basis.transpose(), pulls.as_ref()));
        let solved = product(basis.as_ref(), solutions.as_ref());
        let diagonal = resolvents.forms(&basis);
        let residual = |i: usize, k| solved[(i, k)] / (diagonal[(i, k % alphas.len())] * q[i]);
        Ok(Mat::from_fn(n, solved.ncols(), residual))
    }
}
