//! The weighted Gram matrix of centred columns.

use std::ops::Range;

use faer::Mat;

use crate::dense::{add_outer_lower_metered, mirror_lower};
use crate::monitor::unlimited;
use crate::products::PARTS;
use crate::{Error, MatrixView, Meter, Monitor, Row, RowMatrix, Stopped, sum_parts, vector};

/// Enough rows for a product to run at full speed, and few enough to stay in cache.
const PANEL: usize = 128;
/// A scattered multiply-add costs about as much as this many in a dense product.
const SCATTER_COST: usize = 40;

/// The rows of positive weight, with their weights.
type Weighted = [(usize, f64)];
/// The lower triangle of a sum, unless the work was stopped.
type Lower = Result<Mat<f64>, Stopped>;

impl MatrixView<'_> {
    /// Σᵢ sᵢ (xᵢ − c)(xᵢ − c)ᵀ over the rows xᵢ, for weights s ≥ 0 (default 1) and a centre c
    /// (default 0). Rows of weight 0 cost nothing.
    ///
    /// A column that lies far from 0 is centred before it is multiplied, so nothing cancels. A
    /// sparse matrix is never dense as a whole.
    pub fn gram(self, weights: Option<&[f64]>, centre: Option<&[f64]>) -> Mat<f64> {
        unlimited(self.gram_with(weights, centre, &Monitor::default()))
    }

    /// The same, within the monitor's limits. The bits are the same too, unless the memory is too
    /// little for the partial sums of several threads.
    pub fn gram_with(
        self,
        weights: Option<&[f64]>,
        centre: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Mat<f64>, Error> {
        let d = self.ncols();
        monitor.reserve("multiplying all pairs of columns", d * d)?;
        let (x, meter) = (self.by_rows(), monitor.meter());
        let weighted = (0..x.nrows()).map(|i| (i, weights.map_or(1.0, |s| s[i])));
        let rows: Vec<_> = weighted.filter(|&(_, weight)| weight > 0.0).collect();
        let centre = centre.map_or_else(|| vec![0.0; d], <[f64]>::to_vec);
        let pairs: usize = rows.iter().map(|&(i, _)| x.row(i).values().len().pow(2)).sum();
        let parts = count_parts(rows.len(), d, monitor.memory());
        let mut sum = if pairs < rows.len() * d * d / SCATTER_COST {
            by_pairs(&x, &rows, &centre, parts, &meter)?
        } else {
            in_parts(&rows, parts, &|rows| by_panels(&x, rows, &centre, &meter))?
        };
        mirror_lower(sum.as_mut());
        Ok(sum)
    }
}

/// How many pieces of the rows are summed side by side.
fn count_parts(rows: usize, d: usize, memory: usize) -> usize {
    // A part holds d² values of its own, so it has to stand for several times as many.
    let worthwhile = rows / (4 * d.max(2 * PANEL));
    let affordable = memory / size_of::<f64>() / (d * d).max(1);
    // A power of two of them are equally long, and keep any usual number of threads equally busy.
    1 << worthwhile.min(affordable).clamp(1, PARTS).ilog2()
}

/// Adds up the lower triangles that `part` makes of pieces of the rows.
fn in_parts(rows: &Weighted, parts: usize, part: &(impl Fn(&Weighted) -> Lower + Sync)) -> Lower {
    let add = |a: Lower, b: Lower| {
        let (mut a, b) = (a?, b?);
        for j in 0..a.ncols() {
            vector::axpy(1.0, &b.col_as_slice(j)[j..], &mut a.col_as_slice_mut(j)[j..]);
        }
        Ok(a)
    };
    sum_parts(0..rows.len(), parts, &|range: Range<usize>| part(&rows[range]), &add)
}

/// The lower triangle, from dense panels of centred rows.
fn by_panels(x: &RowMatrix<'_>, rows: &Weighted, centre: &[f64], meter: &Meter<'_>) -> Lower {
    let d = centre.len();
    let mut sum = Mat::zeros(d, d);
    let mut panel = Mat::zeros(d, PANEL.min(rows.len()));
    for chosen in rows.chunks(PANEL) {
        for (k, &(i, weight)) in chosen.iter().enumerate() {
            x.row(i).write_centred(centre, weight.sqrt(), panel.col_as_slice_mut(k));
        }
        add_outer_lower_metered(sum.as_mut(), 1.0, panel.subcols(0, chosen.len()), meter)?;
    }
    Ok(sum)
}

/// The lower triangle, from the pairs of entries that sparse rows store.
///
/// Columns that are mostly filled are centred outright, which gives rows z. The rest of the
/// centre, m, is taken out afterwards: Σ s zzᵀ − tmᵀ − mtᵀ + (Σ s) mmᵀ with t = Σ s z.
fn by_pairs(
    x: &RowMatrix<'_>,
    rows: &Weighted,
    centre: &[f64],
    parts: usize,
    meter: &Meter<'_>,
) -> Lower {
    let d = centre.len();
    let mut stored = vec![0; d];
    rows.iter().flat_map(|&(i, _)| x.row(i).iter()).for_each(|(j, _)| stored[j] += 1);
    let outright = |j: usize| centre[j] != 0.0 && 2 * stored[j] > rows.len();
    let filled: Vec<usize> = (0..d).filter(|&j| outright(j)).collect();
    let shifted = |row: Row<'_>, z: &mut Vec<(usize, f64)>| {
        z.clear();
        z.extend(row.iter().chain(filled.iter().map(|&j| (j, -centre[j]))));
        z.sort_by_key(|&(j, _)| j);
        z.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            earlier.1 += if same { later.1 } else { 0.0 };
            same
        });
    };
    // Row d of each part holds t.
    let mut sum = in_parts(rows, parts, &|rows| {
        let (mut sum, mut z) = (Mat::zeros(d + 1, d), Vec::new());
        for chosen in rows.chunks(PANEL) {
            let lengths = chosen.iter().map(|&(i, _)| x.row(i).values().len() + filled.len());
            meter.spend(lengths.map(|length| SCATTER_COST * length * length / 2).sum())?;
            for &(i, weight) in chosen {
                shifted(x.row(i), &mut z);
                z.push((d, 1.0));
                for (k, &(j, value)) in z[..z.len() - 1].iter().enumerate() {
                    let (column, scale) = (sum.col_as_slice_mut(j), weight * value);
                    z[k..].iter().for_each(|&(l, other)| column[l] += scale * other);
                }
            }
        }
        Ok(sum)
    })?;
    let t: Vec<f64> = sum.row(d).iter().copied().collect();
    let m: Vec<f64> = (0..d).map(|j| if outright(j) { 0.0 } else { centre[j] }).collect();
    let total: f64 = rows.iter().map(|&(_, weight)| weight).sum();
    sum.truncate(d, d);
    for j in 0..d {
        let column = &mut sum.col_as_slice_mut(j)[j..];
        vector::axpy(total * m[j] - t[j], &m[j..], column);
        vector::axpy(-m[j], &t[j..], column);
    }
    Ok(sum)
}
