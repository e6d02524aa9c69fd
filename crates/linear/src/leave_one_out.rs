//! Ridge's exact leave-one-out residuals, for many α and targets from one eigendecomposition.
//!
//! Leaving row i out turns its residual rᵢ into rᵢ/(1 − hᵢ), where hᵢ is its leverage. Below, X̃ has
//! the rows √sᵢ(xᵢ − mean).

use dualfit_matrix::factor::{Eigen, Svd};
use dualfit_matrix::{Mat, MatRef, Monitor, Stopped, dense, vector};
use dualfit_opt_core::Control;
use rayon::prelude::*;

use crate::system::{MATRICES, Tall, WELL_CONDITIONED};
use crate::{Design, Error, Kinked, Problem};

/// Rows that are rotated together.
const PANEL: usize = 256;

impl Design<'_> {
    /// For each of the `targets` and each α, yᵢ less its prediction by ridge without row i, for the
    /// rows of positive weight. Feature j has the penalty α · `factors[j]`. All have to be above 0,
    /// and there have to be two rows.
    pub fn leave_one_out(
        &self,
        targets: &[&[f64]],
        alphas: &[f64],
        factors: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Vec<Vec<f64>>>, Error> {
        let ((n, d), monitor) = (self.shape(), control.start()?.monitor());
        let is_wide = d + 1 >= n && factors.is_none();
        let (order, count) = (if is_wide { n } else { d }, alphas.len() * targets.len());
        monitor.reserve(
            "leave-one-out",
            (MATRICES * order).saturating_mul(order).saturating_add((2 * n).saturating_mul(count)),
        )?;
        let centred = |y: &&[f64]| {
            let problem = Problem::kinked(self, Kinked::SQUARES, y)?;
            let mean = problem.baseline().intercepts[0];
            Ok(Vec::from_iter(problem.y.iter().map(|y| y - mean)))
        };
        let y = targets.iter().map(centred).collect::<Result<Vec<_>, Error>>()?;
        let sums = self.pull_back(&self.weights);
        let means = Vec::from_iter(
            sums[1..].iter().map(|sum| if self.intercept { sum / sums[0] } else { 0.0 }),
        );
        let ridge = Ridge { design: self, means, y, alphas, monitor };
        // In these units every feature has the same penalty.
        let units = Vec::from_iter(
            (0..d).map(|j| factors.map_or(1.0, |f| 1.0 / f[self.given_feature(j)].sqrt())),
        );
        let panels = if is_wide { vec![ridge.by_rows()?] } else { ridge.by_columns(&units)? };
        let column =
            |k: usize| Vec::from_iter(panels.iter().map(|panel| panel.col_as_slice(k))).concat();
        Ok((0..targets.len())
            .into_par_iter()
            .map(|target| (0..alphas.len()).map(|k| column(target * alphas.len() + k)).collect())
            .collect())
    }
}

struct Ridge<'a> {
    design: &'a Design<'a>,
    means: Vec<f64>,
    /// The centred targets.
    y: Vec<Vec<f64>>,
    alphas: &'a [f64],
    monitor: Monitor,
}

impl Ridge<'_> {
    /// The eigenvectors of `gram`, and 1/(λ + α) for each eigenvalue and α. Where forming the matrix
    /// from terms of some `size` has lost small eigenvalues that matter, they come from its
    /// `triangle` R instead.
    fn resolvents(
        &self,
        gram: &Mat<f64>,
        size: f64,
        triangle: impl FnOnce() -> Result<Mat<f64>, Stopped>,
    ) -> Result<(Mat<f64>, Mat<f64>), Error> {
        if !size.is_finite() {
            return Err(Error::Overflow);
        } else if gram.nrows() == 0 {
            return Ok((Mat::new(), Mat::zeros(0, self.alphas.len())));
        }
        let Eigen { mut values, mut vectors } = Eigen::new_with(gram.as_ref(), &self.monitor)??;
        let least = values[0] + self.alphas.iter().copied().fold(f64::INFINITY, f64::min);
        if least < WELL_CONDITIONED * vector::norm_max(&values).max(size) {
            let svd = Svd::new_with(triangle()?.as_ref(), &self.monitor)??;
            (values, vectors) = (svd.values.iter().map(|value| value * value).collect(), svd.right);
        }
        Ok((
            vectors,
            Mat::from_fn(values.len(), self.alphas.len(), |j, k| {
                1.0 / (values[j] + self.alphas[k])
            }),
        ))
    }

    /// For each target and α, the resolvents times the target's `pulls` in the eigenvectors' basis.
    fn solutions(
        &self,
        vectors: &Mat<f64>,
        pulls: MatRef<'_, f64>,
        resolvents: &Mat<f64>,
    ) -> Mat<f64> {
        let (rotated, count) = (dense::product(vectors.transpose(), pulls), self.alphas.len());
        Mat::from_fn(rotated.nrows(), self.y.len() * count, |j, k| {
            rotated[(j, k / count)] * resolvents[(j, k % count)]
        })
    }

    /// The residuals of each panel of rows, from X̃ᵀX̃ = VΛVᵀ.
    fn by_columns(&self, units: &[f64]) -> Result<Vec<Mat<f64>>, Error> {
        let (design, (n, d), count) = (self.design, self.design.shape(), self.alphas.len());
        let features = Vec::from_iter(1..=d);
        let selection = design.select(&features);
        let write = |rows: &[usize], out: &mut [f64]| {
            selection.write(rows, d.max(1), out);
            out.chunks_mut(d.max(1)).for_each(|x| {
                x.iter_mut()
                    .zip(&self.means)
                    .zip(units)
                    .for_each(|((x, mean), unit)| *x = (*x - mean) * unit)
            });
        };
        let whole = selection.gram(0, &design.weights, &[], &self.monitor)?;
        let entry = |j: usize, l: usize| {
            units[j]
                * units[l]
                * (whole[(j.max(l), j.min(l))] - design.total * self.means[j] * self.means[l])
        };
        let size = (0..d).map(|j| units[j] * units[j] * whole[(j, j)]).fold(0.0, f64::max);
        let weighted = |i: usize, out: &mut [f64]| {
            write(&[i], out);
            out.iter_mut().for_each(|x| *x *= design.weights[i].sqrt());
        };
        let triangle =
            || Tall { count: n, width: d, write: &weighted }.triangle(&vec![0.0; d], &self.monitor);
        let (vectors, resolvents) = self.resolvents(&Mat::from_fn(d, d, entry), size, triangle)?;
        let targets = self.y.len();
        let sums = design.pull_back(&Vec::from_iter(
            (0..n).flat_map(|i| self.y.iter().map(move |y| design.weights[i] * y[i])),
        ));
        let pulls = Mat::from_fn(d, targets, |j, target| {
            units[j] * (sums[(j + 1) * targets + target] - self.means[j] * sums[target])
        });
        let (solutions, meter) =
            (self.solutions(&vectors, pulls.as_ref(), &resolvents), self.monitor.meter());
        let central = if design.intercept { 1.0 / design.total } else { 0.0 };
        let panel = |first: usize| {
            meter.spend(PANEL * d * (d + (targets + 1) * count))?;
            let rows = Vec::from_iter(first..n.min(first + PANEL));
            let mut centred = vec![0.0; rows.len() * d];
            write(&rows, &mut centred);
            let q = dense::product(
                MatRef::from_row_major_slice(&centred, rows.len(), d),
                vectors.as_ref(),
            );
            let (mut residuals, mut leverages) = smoothed(q, &solutions, &resolvents);
            for k in 0..count {
                let own = leverages.col_as_slice_mut(k).iter_mut().zip(&design.weights[first..]);
                own.for_each(|(h, s)| *h = 1.0 / (1.0 - s * (central + *h)));
            }
            for k in 0..targets * count {
                let rows = self.y[k / count][first..].iter().zip(leverages.col_as_slice(k % count));
                let mean = central * sums[k / count];
                residuals
                    .col_as_slice_mut(k)
                    .iter_mut()
                    .zip(rows)
                    .for_each(|(fitted, (y, factor))| *fitted = (y - mean - *fitted) * factor);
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
    fn by_rows(&self) -> Result<Mat<f64>, Error> {
        let (design, (n, d), count) = (self.design, self.design.shape(), self.alphas.len());
        let (gram, roots) = (
            design.row_gram(&self.monitor)?,
            Vec::from_iter(design.weights.iter().map(|s| s.sqrt())),
        );
        let (along, own) = (
            design.products(&[&[0.0][..], &self.means].concat()),
            vector::dot(&self.means, &self.means),
        );
        let centred = |i: usize, j: usize| gram[(i.max(j), i.min(j))] - along[i] - along[j] + own;
        // The mean eigenvalue lies inside the spectrum, so it leaves the condition number alone.
        let mean = (0..n).map(|i| design.weights[i] * centred(i, i)).sum::<f64>() / n as f64;
        let size = (0..n).map(|i| design.weights[i] * gram[(i, i)]).fold(0.0, f64::max);
        let lift = if !design.intercept {
            0.0
        } else if mean > 0.0 {
            mean / design.total
        } else {
            1.0
        };
        let triangle = || {
            let features = design.features();
            let write = |j: usize, out: &mut [f64]| {
                out.fill(if j < d { -self.means[j] } else { lift.sqrt() });
                features.rows().nth(j).inspect(|column| column.add_to(1.0, out));
                out.iter_mut().zip(&roots).for_each(|(x, root)| *x *= root);
            };
            Tall { count: d + 1, width: n, write: &write }.triangle(&vec![0.0; n], &self.monitor)
        };
        let (mut vectors, resolvents) = self.resolvents(
            &Mat::from_fn(n, n, |i, j| roots[i] * roots[j] * (centred(i, j) + lift)),
            size,
            triangle,
        )?;
        for j in (0..n).filter(|_| design.intercept) {
            // The intercept takes all that lies along √s.
            let along = vector::dot(vectors.col_as_slice(j), &roots);
            vector::axpy(-along / design.total, &roots, vectors.col_as_slice_mut(j));
        }
        let solutions = self.solutions(
            &vectors,
            Mat::from_fn(n, self.y.len(), |i, target| roots[i] * self.y[target][i]).as_ref(),
            &resolvents,
        );
        let (solved, diagonal) = smoothed(vectors, &solutions, &resolvents);
        Ok(Mat::from_fn(n, solved.ncols(), |i, k| {
            solved[(i, k)] / (diagonal[(i, k % count)] * roots[i])
        }))
    }
}

/// Q times the solutions, and the squares of Q times the resolvents.
fn smoothed(mut q: Mat<f64>, solutions: &Mat<f64>, resolvents: &Mat<f64>) -> (Mat<f64>, Mat<f64>) {
    let linear = dense::product(q.as_ref(), solutions.as_ref());
    (0..q.ncols()).for_each(|j| q.col_as_slice_mut(j).iter_mut().for_each(|q| *q *= *q));
    (linear, dense::product(q.as_ref(), resolvents.as_ref()))
}
