//! Batched evaluation of many machines, with each kernel value computed once.

use dualfit_kernels::Columns;
use dualfit_matrix::{Matrix, vector, zeroed};
use rayon::prelude::*;

use crate::{Error, Machine};

/// Turns the machines' terms from rows into positions in the sorted list of rows that it returns.
pub(crate) fn renumber(machines: &mut [Machine], rows: usize) -> Vec<usize> {
    let mut place = vec![None; rows];
    machines.iter().flat_map(|m| &m.terms).for_each(|&row| place[row] = Some(0));
    let support: Vec<_> = (0..rows).filter(|&row| place[row].is_some()).collect();
    support.iter().enumerate().for_each(|(k, &row)| place[row] = Some(k));
    for term in machines.iter_mut().flat_map(|m| &mut m.terms) {
        *term = place[*term].unwrap_or_default();
    }
    support
}

/// The machines that each support vector has a share in, so that its kernel values are computed
/// once for all of them.
pub(crate) struct Shares {
    /// Each support vector as one of the [`Points`].
    points: Vec<usize>,
    /// Machines and multipliers, for one support vector after another,
    shares: Vec<(usize, f64)>,
    /// and where each one's begin.
    starts: Vec<usize>,
    machines: usize,
}

impl Shares {
    pub(crate) fn new(machines: &[Machine], points: Vec<usize>) -> Self {
        let mut starts = vec![0; points.len() + 1];
        machines.iter().flat_map(|machine| &machine.terms).for_each(|&t| starts[t + 1] += 1);
        (0..points.len()).for_each(|t| starts[t + 1] += starts[t]);
        let (mut shares, mut next) = (vec![(0, 0.0); starts[points.len()]], starts.clone());
        for (m, machine) in machines.iter().enumerate() {
            for (&t, &beta) in machine.terms.iter().zip(&machine.multipliers) {
                shares[next[t]] = (m, beta);
                next[t] += 1;
            }
        }
        Self { points, shares, starts, machines: machines.len() }
    }

    /// Σ βᵢ k(xᵢ, zⱼ) for the `count` packed points z, machine after machine.
    pub(crate) fn sums(&self, columns: &Columns<'_>, count: usize) -> Vec<f64> {
        /// Support vectors whose kernel values are held at once, in the second-level cache.
        const CHUNK: usize = 96;
        let (mut sums, mut tile) = (vec![0.0; self.machines * count], vec![0.0; CHUNK * count]);
        for (points, first) in self.points.chunks(CHUNK).zip((0..).step_by(CHUNK)) {
            columns.fill(points, tile.chunks_mut(count).take(points.len()).collect());
            for (values, t) in tile.chunks(count).zip(first..first + points.len()) {
                for &(m, beta) in &self.shares[self.starts[t]..self.starts[t + 1]] {
                    match values {
                        [value] => sums[m] += beta * value,
                        _ => vector::axpy(beta, values, &mut sums[m * count..][..count]),
                    }
                }
            }
        }
        sums
    }
}

/// Σ βᵢ k(xᵢ, z) on a batch of rows z, machine after machine.
type Sums<'a> = dyn Fn(&[usize]) -> Result<Vec<f64>, Error> + Sync + 'a;

/// Gives `finish` the values of all machines on each of `rows`, from the `sums` of each batch.
pub(crate) fn in_batches(
    rows: &[usize],
    machines: &[Machine],
    width: usize,
    sums: &Sums<'_>,
    finish: &(dyn Fn(&mut [f64], &mut [f64]) + Sync),
) -> Result<Matrix, Error> {
    const BATCH: usize = 128;
    let mut results = zeroed(rows.len() * width);
    let batches = rows.par_chunks(BATCH).zip(results.par_chunks_mut(BATCH * width));
    let outcomes = batches.with_max_len(1).map(|(batch, results)| {
        let (sums, mut values) = (sums(batch)?, vec![0.0; machines.len()]);
        for (j, result) in results.chunks_mut(width).enumerate() {
            for (m, machine) in machines.iter().enumerate() {
                values[m] = sums[m * batch.len() + j] + machine.intercept;
            }
            if !values.iter().all(|value| value.is_finite()) {
                return Err(dualfit_kernels::Error::Overflow { row: batch[j] }.into());
            }
            finish(&mut values, result);
        }
        Ok(())
    });
    outcomes.collect::<Vec<_>>().into_iter().collect::<Result<(), Error>>()?;
    Ok(Matrix::dense(rows.len(), width, results)?)
}
