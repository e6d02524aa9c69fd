//! Passes over the rows, each of which makes its kernel values a tile at a time.
//!
//! Values that belong to rows lie row after row, and those of the centres function after function.

use std::ops::Range;

use dualfit_matrix::dense::{add_product_serial, mirror_lower};
use dualfit_matrix::factor::solve_lower;
use dualfit_matrix::vector;
use dualfit_matrix::{Mat, MatMut, MatRef, Monitor, Outer, Stopped, sum_parts, sum_parts_into};
use itertools::{Itertools, izip};

use crate::{Factor, Result};

/// The rows whose kernel values are held at once.
pub(crate) const TILE: usize = 96;
/// The multiply-adds that are worth a thread's while.
const TASK: f64 = 4e6;

impl Factor<'_> {
    /// K(rows, centres) times the `weights` of k functions.
    pub(crate) fn values(
        &self,
        rows: &[usize],
        weights: &[f64],
        k: usize,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Stopped> {
        let (m, meter, mut values) =
            (self.centres.len(), monitor.meter(), vec![0.0; rows.len() * k]);
        let is_fused = k == 1 && self.stored.is_empty();
        let (step, work) = (if is_fused { 8 * TILE } else { TILE }, m * self.cost() as usize);
        let part = |range: Range<usize>, out: &mut [f64]| {
            let mut tile = Vec::new();
            for (rows, out) in izip!(rows[range].chunks(step), out.chunks_mut(step * k)) {
                meter.spend(rows.len() * work)?;
                if is_fused {
                    self.points.columns(rows).add_combination(&self.centres, weights, out);
                } else {
                    let out = MatMut::from_column_major_slice_mut(out, k, rows.len());
                    let weights = MatRef::from_row_major_slice(weights, k, m);
                    add_product_serial(out, 1.0, weights, self.tile(rows, &mut tile));
                }
            }
            Ok(())
        };
        if weights.iter().any(|&weight| weight != 0.0) {
            sum_parts_into(
                0..rows.len(),
                self.parts(rows.len()),
                &mut values,
                &part,
                &Result::and,
            )?;
        }
        Ok(values)
    }

    /// K(centres, rows) times k `multipliers` for each row. Rows with zeros cost nothing.
    pub(crate) fn sums(
        &self,
        rows: &[usize],
        multipliers: &[f64],
        k: usize,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Stopped> {
        let (mut kept, mut terms) = (Vec::new(), Vec::new());
        for (&i, own) in
            izip!(rows, multipliers.chunks(k)).filter(|(_, own)| own.iter().any(|&t| t != 0.0))
        {
            kept.push(i);
            terms.extend_from_slice(own);
        }
        let (m, meter) = (self.centres.len(), monitor.meter());
        let part = |range: Range<usize>| {
            let (mut sums, mut run, mut tile) = (vec![0.0; m * k], vec![0.0; m * k], Vec::new());
            let terms = terms[range.start * k..range.end * k].chunks(TILE * k);
            for (rows, terms) in izip!(kept[range].chunks(TILE), terms).filter(|_| m > 0) {
                meter.spend(rows.len() * m * self.cost() as usize)?;
                run.fill(0.0);
                if k == 1 && self.stored.is_empty() {
                    self.packed.add_combination(rows, terms, &mut run);
                } else {
                    let terms = MatRef::from_row_major_slice(terms, rows.len(), k);
                    let run = MatMut::from_column_major_slice_mut(&mut run, m, k);
                    add_product_serial(run, 1.0, self.tile(rows, &mut tile), terms);
                }
                vector::axpy(1.0, &run, &mut sums);
            }
            Ok(sums)
        };
        let plus =
            |a: Result<Vec<f64>, Stopped>, b: Result<Vec<f64>, Stopped>| Ok(vector::plus(a?, b?));
        sum_parts(0..kept.len(), self.parts(kept.len()), &part, &plus)
    }

    /// The most additions that follow one another in one of those sums.
    pub(crate) fn depth(&self, rows: usize) -> usize {
        TILE + rows / self.parts(rows) / TILE + 8
    }

    /// [1 Z] times a point, which has k functions.
    pub(crate) fn scores(
        &self,
        rows: &[usize],
        point: &[f64],
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Stopped> {
        let ((intercepts, weights), k) = (self.split(point), point.len() / self.order());
        let mut scores = self.values(rows, &weights, k, monitor)?;
        izip!(&mut scores, intercepts.iter().cycle()).for_each(|(f, b)| *f += b);
        Ok(scores)
    }

    /// [1 Z]ᵀθ.
    pub(crate) fn pull(
        &self,
        rows: &[usize],
        theta: &[f64],
        k: usize,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Stopped> {
        let (m, mut sums) = (self.centres.len(), self.sums(rows, theta, k, monitor)?);
        self.whiten(&mut sums);
        let total = |c: usize| vector::sum(&vector::column(theta, c, k));
        Ok((0..k).map(|c| [&[total(c)], &sums[c * m..][..m]].concat()).concat())
    }

    /// A point's intercepts, and its weights on the centres.
    pub(crate) fn split(&self, point: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let functions = || point.chunks(self.order());
        let mut weights = functions().flat_map(|own| &own[1..]).copied().collect_vec();
        self.unwhiten(&mut weights);
        (functions().map(|own| own[0]).collect(), weights)
    }

    /// The lower triangle of Σ sᵢz̄ᵢz̄ᵢᵀ, where z̄ᵢ is a `constant` and then the features.
    ///
    /// It takes half the time to sum the kernel values themselves and solve with L afterwards. That
    /// magnifies their rounding, so it is done only where the result may be off by so much `noise`.
    pub(crate) fn gram(
        &self,
        rows: &[usize],
        s: &[f64],
        [constant, noise]: [f64; 2],
        monitor: &Monitor,
    ) -> Result<Mat<f64>> {
        let (order, outer) = (self.order(), Outer::new(s, monitor));
        let size: f64 = izip!(rows, s).map(|(&i, s)| s * self.points.diagonal(i)).sum();
        let is_late = rows.len() > 3 * order && f64::EPSILON * size * self.growth <= noise;
        let write = |places: &[usize], out: &mut [f64]| {
            let rows = vector::gather(rows, places);
            if is_late {
                self.write_values(&rows, constant, out)
            } else {
                self.write_features(&rows, constant, out)
            }
        };
        let mut sum = outer.by_panels(order, 0, write)?;
        if is_late {
            mirror_lower(sum.as_mut());
            solve_lower(self.lower.as_ref(), sum.as_mut().subrows_mut(1, order - 1));
            solve_lower(
                self.lower.as_ref(),
                sum.as_mut().transpose_mut().subrows_mut(1, order - 1),
            );
        }
        Ok(sum)
    }

    /// Writes a `constant` and then the features, for one row after another.
    pub(crate) fn write_features(&self, rows: &[usize], constant: f64, out: &mut [f64]) {
        self.write_values(rows, constant, out);
        let all = MatMut::from_column_major_slice_mut(out, self.order(), rows.len());
        solve_lower(self.lower.as_ref(), all.subrows_mut(1, self.centres.len()));
    }

    /// The same with the kernel values.
    fn write_values(&self, rows: &[usize], constant: f64, out: &mut [f64]) {
        out.iter_mut().step_by(self.order()).for_each(|first| *first = constant);
        self.write(rows, out.chunks_mut(self.order()).map(|own| &mut own[1..]));
    }

    /// K(centres, rows).
    pub(crate) fn tile<'t>(&self, rows: &[usize], space: &'t mut Vec<f64>) -> MatRef<'t, f64> {
        let m = self.centres.len();
        space.resize(rows.len() * m, 0.0);
        self.write(rows, space.chunks_mut(m.max(1)));
        MatRef::from_column_major_slice(space, m, rows.len())
    }

    fn write<'o>(&self, rows: &[usize], out: impl Iterator<Item = &'o mut [f64]>) {
        let (m, mut missing, mut places) = (self.centres.len(), Vec::new(), Vec::new());
        for (&i, out) in izip!(rows, out) {
            if let Some(values) = self.stored.get(i * m..(i + 1) * m) {
                out.copy_from_slice(values);
            } else {
                missing.push(i);
                places.push(out);
            }
        }
        if !missing.is_empty() {
            self.packed.fill(&missing, places);
        }
    }

    fn parts(&self, rows: usize) -> usize {
        let worthwhile = ((rows * self.centres.len()) as f64 * self.cost() / TASK) as usize;
        1 << worthwhile.min(rows / TILE).clamp(1, 64).ilog2()
    }
}
