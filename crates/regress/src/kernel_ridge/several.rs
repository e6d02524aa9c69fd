//! Several targets from one factorisation, which also gives their leave-one-out residuals.

use dualfit_compact::{Factor as LowRank, Solution};
use dualfit_matrix::factor::inverse_diagonal;
use dualfit_matrix::{Monitor, RowMatrix, vector};
use itertools::{Itertools, izip};

use super::KernelRidge;
use super::compact::{task, tradeoff};
use super::problem::Problem;
use super::solver::{self, Factor};
use crate::centres::Family;
use crate::{Centres, Certificate, Control, Error, Fit, Kernel, MatrixView, Targets};

/// As a Gaussian process, the model has noise of the variance α. What the centres leave of a kernel's
/// diagonal of 1 acts as more noise, and this share more is not worth further centres.
const NEGLIGIBLE: f64 = 2e-3;

/// A fit, and its residuals on the rows that were left out one at a time.
type Judged = (Fit<Solution>, Vec<f64>);

impl KernelRidge {
    /// Fits a function with an intercept to each of some targets, on two rows or more that all have
    /// `weights` above 0. Beside the fit it gives, for each target, the residual of each of the
    /// rows `left_out` under the fit to all other rows.
    ///
    /// It factorises the whole kernel matrix, unless there are [centres](Self::centres). Of those
    /// it takes only as many as matter beside the noise that α implies.
    pub fn fit_several(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: &[f64],
        left_out: &[usize],
        control: &Control,
    ) -> Result<(Fit<Centres>, Vec<Vec<f64>>), Error> {
        let (control, x) = (control.start()?, x.by_rows());
        self.check_several(x.nrows(), targets, weights)?;
        if let Some(&row) = left_out.iter().find(|&&row| row >= x.nrows()) {
            return Err(Error::Fold { row, rows: x.nrows() });
        }
        let on_centres = |factor: &LowRank<'_>| {
            let found = factor.ridge(targets, weights, self.alpha, left_out, &control)?;
            let certified = |(y, (start, residuals)): (&&[f64], (Solution, _))| {
                let task = task(y, Some(weights.to_vec()));
                let problem = task.problem(factor, tradeoff(self.alpha)?, true)?;
                Ok::<_, Error>((problem.solve(Some(&start), &control)?, residuals))
            };
            Ok((factor.centres().to_vec(), izip!(targets, found).map(certified).try_collect()?))
        };
        let (support, each): (Vec<usize>, Vec<Judged>) = match self.family() {
            Some(family) => {
                let noise = self.alpha * x.nrows() as f64 / vector::sum(weights);
                let is_unit = matches!(self.kernel, Kernel::Rbf { .. } | Kernel::Laplace { .. });
                let family =
                    Family { enough: if is_unit { NEGLIGIBLE * noise } else { 0.0 }, ..family };
                family.with_factor(x.view(), &[targets[0].into()], &control, on_centres)?
            }
            None => {
                ((0..x.nrows()).collect(), self.on_all(&x, targets, weights, left_out, &control)?)
            }
        };
        let (fits, residuals): (Vec<_>, _) = each.into_iter().unzip();
        let fit = Fit::from_iter(fits);
        let all = Solution {
            weights: fit.model.iter().flat_map(|own| &own.weights).copied().collect(),
            intercepts: fit.model.iter().map(|own| own.intercepts[0]).collect(),
            margin: Vec::new(),
        };
        let sums = Centres::new(&self.kernel, &x, &support, all, true)?;
        Ok((fit.map(|_| sums), residuals))
    }

    /// Recomputes the certificate of [`fit_several`](Self::fit_several), from its functions and the
    /// training data alone.
    pub fn certify_several(
        &self,
        sums: &Centres,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: &[f64],
    ) -> Result<Certificate, Error> {
        let (x, terms) = (x.by_rows(), sums.support().len());
        self.check_several(x.nrows(), targets, weights)?;
        let is_whole = self.centres.is_some() || sums.support().iter().copied().eq(0..x.nrows());
        if targets.len() != sums.intercepts().len() || *sums.kernel() != self.kernel || !is_whole {
            return Err(Error::OtherData);
        }
        let function = |c: usize| (&sums.weights()[c * terms..][..terms], sums.intercepts()[c]);
        let each = || targets.iter().enumerate().map(|(c, y)| (y, function(c)));
        let on_centres = |factor: &LowRank<'_>| {
            let certify = |(y, (a, b)): (&&[f64], (&[f64], f64))| {
                let (task, own) = (task(y, Some(weights.to_vec())), one(a, b));
                Ok(task.problem(factor, tradeoff(self.alpha)?, true)?.certify(&own, None)?)
            };
            each().map(certify).collect()
        };
        let on_all = |(y, (beta, b)): (&&[f64], (&[f64], f64))| {
            let problem =
                Problem::new(self, &x, Targets::weighted(y, weights), Monitor::default())?;
            Ok::<_, Error>(problem.certify(beta, b, None)?)
        };
        let certificates: Vec<_> = match self.centres {
            Some(_) => sums.with_factor(x.view(), on_centres)?,
            None => sums.check_rows(&x).and_then(|()| each().map(on_all).collect())?,
        };
        Ok(Certificate::combine(certificates))
    }

    /// With A = K + αS⁻¹ and u = A⁻¹1, the multipliers are β = Gy for G = A⁻¹ − uuᵀ/Σu, and the
    /// residual without row i is βᵢ/Gᵢᵢ.
    fn on_all(
        &self,
        x: &RowMatrix<'_>,
        targets: &[&[f64]],
        weights: &[f64],
        left_out: &[usize],
        control: &Control,
    ) -> Result<Vec<Judged>, Error> {
        let (n, monitor) = (x.nrows(), control.monitor());
        monitor.reserve("the kernel matrix, in place of a few centres,", n.saturating_mul(n))?;
        let problem = |y| Problem::new(self, x, Targets::weighted(y, weights), monitor.clone());
        let factor = Factor::of(&problem(targets[0])?)?;
        let solved = |mut v: Vec<f64>| {
            factor.solve(&mut v);
            v
        };
        let (u, diagonal) =
            (solved(vec![1.0; n]), inverse_diagonal(factor.lower(), &monitor.meter())?);
        let total = vector::sum(&u);
        let fit = |&y| {
            let (problem, mut beta) = (problem(y)?, solved(<[f64]>::to_vec(y)));
            vector::axpy(-vector::sum(&beta) / total, &u, &mut beta);
            let residual = |&i: &usize| beta[i] / (diagonal[i] - u[i] * u[i] / total);
            let fit = solver::solve(&problem, Some(&beta), Some(&factor), control)?;
            let fit = fit.map(|model| one(model.multipliers(), model.intercept()));
            Ok((fit, left_out.iter().map(residual).collect()))
        };
        targets.iter().map(fit).collect()
    }

    fn check_several(&self, rows: usize, targets: &[&[f64]], weights: &[f64]) -> Result<(), Error> {
        tradeoff(self.alpha)?;
        self.kernel.check_centres()?;
        targets.iter().try_for_each(|y| Targets::weighted(y, weights).check_finite(rows))?;
        if targets.is_empty() || !self.intercept || weights.contains(&0.0) {
            let needs = "kernel ridge with a target, an intercept and no weight of 0";
            return Err(Error::WrongModel { what: "a fit of several targets", needs });
        } else if rows < 2 {
            return Err(Error::NoDegreesOfFreedom { rows, parameters: 1 });
        }
        Ok(())
    }
}

fn one(weights: &[f64], intercept: f64) -> Solution {
    Solution { weights: weights.to_vec(), intercepts: vec![intercept], margin: Vec::new() }
}
