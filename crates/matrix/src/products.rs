//! Products with a data matrix of any layout.

use std::ops::Range;

use crate::{MatrixView, RowMatrix, Storage, vector};

/// A pass over fewer stored values than this stays on one thread.
const TASK: usize = 1 << 16;
/// The most partial sums that one product keeps, which bounds its memory and its threads.
pub(crate) const PARTS: usize = 16;

impl MatrixView<'_> {
    /// X w. `x.transpose().mul_vec(r)` gives Xᵀr.
    pub fn mul_vec(self, w: &[f64]) -> Vec<f64> {
        assert_eq!(w.len(), self.ncols());
        let by_columns = matches!(self.storage(), Storage::Csc(_))
            || (self.as_row_major().is_none() && self.transpose().as_row_major().is_some());
        if by_columns {
            return combine_rows(&self.transpose().by_rows(), w);
        }
        let mut product = vec![0.0; self.nrows()];
        dot_rows(&self.by_rows(), w, 0, &mut product);
        product
    }
}

fn dot_rows(x: &RowMatrix<'_>, w: &[f64], first: usize, product: &mut [f64]) {
    if product.len() > 1 && x.values().len() / x.nrows() * product.len() > TASK {
        let middle = product.len() / 2;
        let (head, tail) = product.split_at_mut(middle);
        rayon::join(|| dot_rows(x, w, first, head), || dot_rows(x, w, first + middle, tail));
    } else {
        product.iter_mut().zip(first..).for_each(|(value, i)| *value = x.row(i).dot(w));
    }
}

/// Σᵢ rᵢ xᵢ.
fn combine_rows(x: &RowMatrix<'_>, r: &[f64]) -> Vec<f64> {
    let part = |range: Range<usize>| {
        let mut sum = vec![0.0; x.ncols()];
        range.filter(|&i| r[i] != 0.0).for_each(|i| x.row(i).add_to(r[i], &mut sum));
        sum
    };
    let parts = (x.values().len() / TASK.max(8 * x.ncols())).min(PARTS);
    sum_parts(0..x.nrows(), parts, &part, &vector::plus)
}

/// Sums `part` over at most `parts` pieces of a range, in parallel and in a fixed order.
pub fn sum_parts<T: Send>(
    range: Range<usize>,
    parts: usize,
    part: &(impl Fn(Range<usize>) -> T + Sync),
    add: &(impl Fn(T, T) -> T + Sync),
) -> T {
    sum_parts_into(range, parts, &mut [], &|range, _| part(range), add)
}

/// The same, where each piece also gets its share of `out`, which holds equally many values for each row.
pub fn sum_parts_into<T: Send>(
    rows: Range<usize>,
    parts: usize,
    out: &mut [f64],
    part: &(impl Fn(Range<usize>, &mut [f64]) -> T + Sync),
    add: &(impl Fn(T, T) -> T + Sync),
) -> T {
    if parts < 2 || rows.len() < 2 {
        return part(rows, out);
    }
    let (half, width) = (rows.len() / 2, out.len() / rows.len());
    let (head, tail) = out.split_at_mut(half * width);
    let (a, b) = rayon::join(
        || sum_parts_into(rows.start..rows.start + half, parts / 2, head, part, add),
        || sum_parts_into(rows.start + half..rows.end, parts / 2, tail, part, add),
    );
    add(a, b)
}
