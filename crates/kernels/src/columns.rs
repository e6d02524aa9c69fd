use dualfit_matrix::{Matrix, Monitor, Row, RowMatrix, Stopped, sum_parts, vector};
use rayon::prelude::*;

use crate::features::check_size;
use crate::kernel::distance;
use crate::panels::{Panels, TASK};
use crate::points::Method;
use crate::sweep::{Job, MOST_LANES, Sink};
use crate::{Error, Kernel, Points};

/// A job is cut into at most this many tasks: enough to balance threads, and few enough that each
/// runs long loops.
const TASKS: usize = 32;

/// A set of points zⱼ, repacked so that k(xᵢ, zⱼ) is quick for any of the [`Points`] xᵢ.
#[derive(Debug)]
pub struct Columns<'a> {
    points: &'a Points<'a>,
    /// ‖zⱼ‖².
    norms: Vec<f64>,
    layout: Layout,
}

#[derive(Debug)]
enum Layout {
    Panels(Panels),
    /// The transpose: for each feature, the points that use it.
    Inverted(Matrix),
    Rows(Matrix),
    /// Positions in the table.
    Positions(Vec<usize>),
}

impl Points<'_> {
    /// Packs some of these points themselves.
    pub fn columns(&self, chosen: &[usize]) -> Columns<'_> {
        self.pack(&self.rows, chosen, chosen.iter().map(|&j| self.norms[j]).collect())
    }

    /// Packs some rows of another matrix.
    pub fn columns_of(&self, z: &RowMatrix<'_>, chosen: &[usize]) -> Result<Columns<'_>, Error> {
        if self.method == Method::Table {
            return Err(Error::Precomputed);
        }
        if let Some(stored) = &self.stored {
            // A column that only z uses adds to its norm, and to no inner product.
            let norms = chosen.iter().map(|&j| z.row(j).norm_squared()).collect();
            let z = stored.select(z.select_rows(chosen).view())?;
            return Ok(self.pack(&z, &Vec::from_iter(0..chosen.len()), norms));
        }
        z.view().expect_features(self.rows.ncols())?;
        if !self.rows.is_sparse() || matches!(self.method, Method::Panels(_)) {
            check_size(chosen.len(), z.ncols())?;
        }
        let pack = |z: &RowMatrix<'_>, chosen: &[usize]| {
            self.pack(z, chosen, chosen.iter().map(|&j| z.row(j).norm_squared()).collect())
        };
        Ok(match &self.origin {
            Some(origin) => pack(&origin.subtract(z, chosen)?, &Vec::from_iter(0..chosen.len())),
            None => pack(z, chosen),
        })
    }

    /// Σᵣ `coefficients[r]` · k(x at `rows[r]`, x at j), for each j of `columns`.
    pub fn combination(&self, rows: &[usize], coefficients: &[f64], columns: &[usize]) -> Vec<f64> {
        let (batch, mut sums) = (self.batch(), vec![0.0; columns.len()]);
        let batches = columns.par_chunks(batch).zip(sums.par_chunks_mut(batch)).with_max_len(1);
        batches
            .for_each(|(batch, sum)| self.columns(batch).add_combination(rows, coefficients, sum));
        sums
    }

    /// Writes k(x at `rows[r]`, x at `columns[j]`), row after row, unless the monitor stops it.
    pub fn fill_block(
        &self,
        rows: &[usize],
        columns: &[usize],
        out: &mut [f64],
        monitor: &Monitor,
    ) -> Result<(), Stopped> {
        /// Rows that are filled together: enough to keep the threads busy.
        const ROWS: usize = 768;
        let (packed, width, meter) = (self.columns(columns), columns.len().max(1), monitor.meter());
        rows.chunks(ROWS).zip(out.chunks_mut(ROWS * width)).try_for_each(|(rows, out)| {
            meter.spend(out.len() * self.cost() as usize)?;
            packed.fill(rows, out.chunks_mut(width).collect());
            Ok(())
        })
    }

    /// So many points stay in the processor's cache when they are packed.
    pub(crate) fn batch(&self) -> usize {
        if self.is_wide() { 128 } else { 1024 }
    }

    fn pack(&self, z: &RowMatrix<'_>, chosen: &[usize], norms: Vec<f64>) -> Columns<'_> {
        let layout = match self.method {
            Method::Panels(_) => Layout::Panels(Panels::pack(self.arch, z, chosen, &norms)),
            Method::InvertedIndex => {
                Layout::Inverted(z.select_rows(chosen).to_sparse().view().transpose().to_matrix())
            }
            Method::Pairwise if self.rows.is_sparse() => Layout::Rows(z.select_rows(chosen)),
            Method::Pairwise => Layout::Rows(z.select_rows(chosen).to_dense()),
            Method::Table => Layout::Positions(chosen.to_vec()),
        };
        Columns { points: self, norms, layout }
    }
}

impl Columns<'_> {
    pub(crate) fn count(&self) -> usize {
        self.norms.len()
    }

    /// `out[r][j]` = k(x at `rows[r]`, zⱼ). The slices are equally long, and may stop short.
    pub fn fill(&self, rows: &[usize], out: Vec<&mut [f64]>) {
        let Some(nonzeros) = &self.points.nonzeros else {
            return self.evaluate(rows, Sink::Rows(out));
        };
        // Rows with about as many zeros tend to have them in the same places.
        let mut sorted = Vec::from_iter(rows.iter().zip(out));
        sorted.sort_by_cached_key(|&(&i, _)| nonzeros.count(i));
        let (rows, out): (Vec<usize>, _) = sorted.into_iter().unzip();
        self.evaluate(&rows, Sink::Rows(out));
    }

    /// `sum[j]` += Σᵣ `coefficients[r]` · k(x at `rows[r]`, zⱼ), without storing a kernel value.
    pub fn add_combination(&self, rows: &[usize], coefficients: &[f64], sum: &mut [f64]) {
        self.evaluate(rows, Sink::Sum(coefficients, sum));
    }

    /// That combination, and for each row Σⱼ `weights[j]` · k(x, zⱼ) from the same kernel values.
    /// The points have to be in panels.
    pub(crate) fn mirrored_combination(
        &self,
        rows: &[usize],
        coefficients: &[f64],
        weights: &[f64],
    ) -> (Vec<f64>, Vec<f64>) {
        let (mut sum, mut lanes) = (vec![0.0; weights.len()], vec![[0.0; MOST_LANES]; rows.len()]);
        let weights = [weights, &[0.0; 4 * MOST_LANES]].concat();
        self.evaluate(
            rows,
            Sink::Mirrored { coefficients, sum: &mut sum, weights: &weights, lanes: &mut lanes },
        );
        (sum, lanes.iter().map(|lanes| lanes.iter().sum()).collect())
    }

    fn evaluate(&self, rows: &[usize], sink: Sink<'_>) {
        let Points { rows: x, norms, nonzeros, link, method, .. } = self.points;
        let (cost, width) = (self.points.cost(), sink.width());
        let work = (rows.len() * width) as f64 * cost;
        let parts = ((work / TASK) as usize).clamp(1, TASKS);
        match (&self.layout, *method, sink) {
            (Layout::Panels(panels), Method::Panels(pairing), sink) => {
                let patterns = nonzeros.iter().flat_map(|all| rows.iter().map(|&i| all.row(i)));
                let patterns = &Vec::from_iter(patterns);
                let rows = &Vec::from_iter(rows.iter().map(|&i| (x.row(i), norms[i])));
                let task = 2.0 * work / parts as f64;
                panels.evaluate(Job { rows, patterns, pairing, link: *link, cost, task }, sink);
            }
            (.., Sink::Mirrored { .. }) => unreachable!("only panels are mirrored"),
            (.., Sink::Rows(out)) => {
                let rows = out.into_par_iter().zip(rows).with_min_len(rows.len().div_ceil(parts));
                rows.for_each(|(out, &i)| self.fill_row(i, out));
            }
            (.., Sink::Sum(coefficients, sum)) => {
                let part = |range: std::ops::Range<usize>| {
                    let (mut sum, mut row) = (vec![0.0; width], vec![0.0; width]);
                    for r in range {
                        self.fill_row(rows[r], &mut row);
                        vector::axpy(coefficients[r], &row, &mut sum);
                    }
                    sum
                };
                let add = |mut a: Vec<f64>, b: Vec<f64>| {
                    vector::axpy(1.0, &b, &mut a);
                    a
                };
                vector::axpy(1.0, &sum_parts(0..rows.len(), parts, &part, &add), sum);
            }
        }
    }

    /// One row of values, for the layouts that have no panels.
    fn fill_row(&self, i: usize, out: &mut [f64]) {
        let Points { kernel, rows, norms, link, arch, .. } = self.points;
        let x = rows.row(i);
        match &self.layout {
            Layout::Inverted(users) => {
                out.fill(0.0);
                for (k, x) in x.iter() {
                    let Row::Sparse(places, values) = users.row(k) else { continue };
                    for (&j, z) in places.iter().zip(values) {
                        let Some(sum) = out.get_mut(j as usize) else { break };
                        *sum += x * z;
                    }
                }
            }
            Layout::Rows(z) => out.iter_mut().zip(z.rows()).for_each(|(t, z)| {
                *t = match kernel {
                    Kernel::Rbf { .. } | Kernel::Laplace { .. } => distance(x, z),
                    _ => kernel.of_rows(x, z),
                };
            }),
            Layout::Positions(positions) => {
                out.iter_mut().zip(positions).for_each(|(t, &j)| *t = x.values()[j]);
            }
            Layout::Panels(_) => unreachable!("panels are evaluated a tile at a time"),
        }
        link.apply_to(*arch, out, norms[i], &self.norms);
    }
}
