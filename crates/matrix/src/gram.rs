//! The weighted Gram matrix of centred columns.

use faer::Mat;

use crate::dense::mirror_lower;
use crate::monitor::unlimited;
use crate::{Error, MatrixView, Monitor, Outer, RowMatrix, vector};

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
        // The refusal comes before any vector of that width is made.
        monitor.reserve("multiplying all pairs of columns", d * d)?;
        let x = self.by_rows();
        let weights = weights.map_or_else(|| vec![1.0; x.nrows()], <[f64]>::to_vec);
        let centre = centre.map_or_else(|| vec![0.0; d], <[f64]>::to_vec);
        let (rows, outer) = (vector::support(&weights), Outer::new(&weights, monitor));
        let pairs: usize = rows.iter().map(|&i| x.row(i).values().len().pow(2)).sum();
        let cost = Outer::SCATTER * pairs / rows.len().max(1) / 2;
        let mut sum = match cost < d * d / 2 {
            true => by_pairs(&x, &rows, &centre, outer, cost)?,
            false => outer.by_panels(d, 0, |rows, panel| {
                for (&i, z) in rows.iter().zip(panel.chunks_mut(d)) {
                    x.row(i).write_centred(&centre, 1.0, z);
                }
            })?,
        };
        mirror_lower(sum.as_mut());
        Ok(sum)
    }
}

/// The lower triangle, from the pairs of entries that sparse rows store.
///
/// Columns that are mostly filled are centred outright, which gives rows z. The rest of the
/// centre, m, is taken out afterwards: Σ s zzᵀ − tmᵀ − mtᵀ + (Σ s) mmᵀ with t = Σ s z.
fn by_pairs(
    x: &RowMatrix<'_>,
    rows: &[usize],
    centre: &[f64],
    outer: Outer<'_>,
    cost: usize,
) -> Result<Mat<f64>, Error> {
    let d = centre.len();
    let mut stored = vec![0; d];
    rows.iter().flat_map(|&i| x.row(i).iter()).for_each(|(j, _)| stored[j] += 1);
    let outright = |j: usize| centre[j] != 0.0 && 2 * stored[j] > rows.len();
    let filled: Vec<usize> = (0..d).filter(|&j| outright(j)).collect();
    // A last column of ones gives t and Σ s.
    let cost = cost + Outer::SCATTER * filled.len().pow(2) / 2;
    let mut sum = outer.by_pairs(d + 1, cost, |i, z| {
        z.extend(x.row(i).iter().chain(filled.iter().map(|&j| (j, -centre[j]))));
        z.sort_by_key(|&(j, _)| j);
        z.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            earlier.1 += if same { later.1 } else { 0.0 };
            same
        });
        z.push((d, 1.0));
    })?;
    let t: Vec<f64> = sum.row(d).iter().copied().collect();
    let m: Vec<f64> = (0..d).map(|j| if outright(j) { 0.0 } else { centre[j] }).collect();
    sum.truncate(d, d);
    for j in 0..d {
        let column = &mut sum.col_as_slice_mut(j)[j..];
        vector::axpy(t[d] * m[j] - t[j], &m[j..], column);
        vector::axpy(-m[j], &t[j..d], column);
    }
    Ok(sum)
}
