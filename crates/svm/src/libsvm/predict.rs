//! Predictions by LIBSVM's own rules, so that both programs give one label.

use dualfit_matrix::vector;

use super::{Kind, Model, slot, sparse};
use crate::{Error, Expansion, Kernel, Machine, Matrix, MatrixView, class_pairs};

impl Model {
    /// Each row's label, its value, or for one class 1 inside and −1 outside. A tie of votes goes
    /// to the class that comes first in the model.
    ///
    /// The rows may have any number of columns: what they or the model lack is zero.
    pub fn predict(&self, x: MatrixView<'_>, first_index: u32) -> Result<Vec<f64>, Error> {
        let finish = |values: &mut [f64], out: &mut [f64]| {
            out[0] = match self.kind {
                Kind::EpsilonSvr | Kind::NuSvr => values[0],
                Kind::OneClass if values[0] > 0.0 => 1.0,
                Kind::OneClass => -1.0,
                Kind::CSvc | Kind::NuSvc => {
                    let mut votes = vec![0.0; self.labels.len()];
                    for ((first, second), value) in class_pairs(votes.len()).zip(values) {
                        votes[if *value > 0.0 { first } else { second }] += 1.0;
                    }
                    self.labels[vector::argmax(&votes)].into()
                }
            }
        };
        Ok(self.map_values(x, first_index, 1, &finish)?.into_values())
    }

    /// The probability of each of the [`labels`](Self::labels), in a column each. For one class,
    /// those of being normal and of being an outlier.
    pub fn probabilities(&self, x: MatrixView<'_>, first_index: u32) -> Result<Matrix, Error> {
        if !self.marks.is_empty() {
            return self.normality(x, first_index);
        }
        if self.prob_b.is_empty() {
            return Err(Error::NoProbabilities);
        }
        self.map_values(x, first_index, self.labels.len(), &|values, probabilities| {
            for ((value, a), b) in values.iter_mut().zip(&self.prob_a).zip(&self.prob_b) {
                *value = 1.0 / (1.0 + (a * *value + b).exp());
            }
            couple_by_sweeps(values, probabilities);
        })
    }

    pub(super) fn map_values(
        &self,
        x: MatrixView<'_>,
        first_index: u32,
        width: usize,
        finish: &(dyn Fn(&mut [f64], &mut [f64]) + Sync),
    ) -> Result<Matrix, Error> {
        if first_index > 1 {
            return Err(Error::Libsvm("its indices start at 0 or 1"));
        }
        // Both sides go into the columns of the indices that either uses.
        let first = first_index.min(self.first_index);
        let end = |first_index: u32, columns: usize| (first_index - first) as usize + columns;
        let (x, rows) = (x.by_rows(), self.vectors.nrows());
        let mut columns = end(first_index, x.ncols());
        let (support, vectors) = if self.kernel == Kernel::Precomputed {
            let column = |&serial: &f64| serial as usize - first as usize;
            let support = Vec::from_iter(self.vectors.values().iter().map(column));
            if support.iter().any(|&column| column >= columns) {
                return Err(Error::Libsvm("the rows lack kernel values for some support vectors"));
            }
            (support, Matrix::csr(columns, vec![0; rows + 1], Vec::new(), Vec::new())?)
        } else {
            columns = columns.max(end(self.first_index, self.vectors.ncols()));
            ((0..rows).collect(), sparse(self.vectors.rows(), self.first_index - first, columns)?)
        };
        let x =
            if columns == x.ncols() { x } else { sparse(x.rows(), first_index - first, columns)? };
        Expansion::new(self.kernel.clone(), support, vectors, self.machines())?.map_values(
            x.view(),
            width,
            finish,
        )
    }

    fn machines(&self) -> Vec<Machine> {
        let machine = |rho: f64, terms: Vec<(usize, usize)>| {
            let terms = terms.into_iter().map(|(i, k)| (i, self.coefficients.row(i).values()[k]));
            let (terms, multipliers) = terms.filter(|&(_, c)| c != 0.0).unzip();
            Machine { terms, multipliers, intercept: -rho, width: None, coefficients: None }
        };
        match self.labels.len() {
            0 => {
                return vec![machine(
                    self.rho[0],
                    (0..self.vectors.nrows()).map(|i| (i, 0)).collect(),
                )];
            }
            // A model of one class has no machine, and nothing reads this one.
            1 => return vec![machine(0.0, Vec::new())],
            _ => {}
        }
        let ends = self.counts.iter().scan(0, |end, count| {
            *end += count;
            Some(*end - count..*end)
        });
        let members: Vec<_> = ends.collect();
        let side =
            |own: usize, other: usize| members[own].clone().map(move |i| (i, slot(own, other)));
        let pairs = class_pairs(members.len()).zip(&self.rho);
        pairs.map(|((i, j), &rho)| machine(rho, side(i, j).chain(side(j, i)).collect())).collect()
    }
}

/// What [`couple`](crate::couple) solves exactly, by the coordinate sweeps of Wu, Lin and Weng.
/// LIBSVM stops them early, which decides between classes that are nearly as probable, so this
/// stops where it does. `pairwise` holds the probability of each pair's earlier class.
fn couple_by_sweeps(pairwise: &[f64], p: &mut [f64]) {
    const LEAST_PROBABILITY: f64 = 1e-7;
    const TOLERANCE: f64 = 0.005;
    const SWEEPS: usize = 100;
    let k = p.len();
    let mut q = vec![vec![0.0; k]; k];
    for ((i, j), r) in class_pairs(k).zip(pairwise) {
        let r = r.clamp(LEAST_PROBABILITY, 1.0 - LEAST_PROBABILITY);
        if k == 2 {
            return p.copy_from_slice(&[r, 1.0 - r]);
        }
        q[i][i] += (1.0 - r) * (1.0 - r);
        q[j][j] += r * r;
        (q[i][j], q[j][i]) = (-r * (1.0 - r), -r * (1.0 - r));
    }
    p.fill(1.0 / k as f64);
    for _ in 0..SWEEPS.max(k) {
        // At the optimum, every entry of Qp equals pᵀQp.
        let mut qp: Vec<f64> = q.iter().map(|row| vector::dot(row, p)).collect();
        let level = vector::dot(p, &qp);
        if qp.iter().all(|entry| (entry - level).abs() < TOLERANCE / k as f64) {
            break;
        }
        for t in 0..k {
            let step = (vector::dot(p, &qp) - qp[t]) / q[t][t];
            p[t] += step;
            vector::axpy(step, &q[t], &mut qp);
            p.iter_mut().chain(&mut qp).for_each(|entry| *entry /= 1.0 + step);
        }
    }
}
