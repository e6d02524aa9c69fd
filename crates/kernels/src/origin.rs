use dualfit_matrix::{Error, Matrix, RowMatrix};

use crate::points::{EXPANSION_LIMIT, SKIP_ZEROS};

/// The rows that are looked at to find each column's usual value.
const SAMPLE: usize = 64;

/// Each column's usual value. Scaling turns the zeros of an indicator column into some other
/// constant; distances are the same from any origin, and from this one the rows are sparse again.
#[derive(Debug)]
pub(crate) struct Origin(Vec<f64>);

impl Origin {
    /// The rows from a new origin, if that makes dense rows sparse for the RBF kernel of this γ.
    pub(crate) fn sparsify(
        rows: RowMatrix<'_>,
        gamma: f64,
        memory: usize,
    ) -> (Option<Self>, RowMatrix<'_>) {
        let fits =
            !rows.is_sparse() && rows.nrows() >= SAMPLE && size_of_val(rows.values()) <= memory / 2;
        let moved = fits.then(|| Self::of(&rows)).flatten().and_then(|origin| {
            let moved = origin.subtract(&rows, &Vec::from_iter(0..rows.nrows())).ok()?;
            // Far from the origin the subtraction would round away what tells near rows apart.
            let near = moved.rows().all(|row| gamma * row.norm_squared() <= EXPANSION_LIMIT);
            near.then_some((Some(origin), moved))
        });
        moved.unwrap_or((None, rows))
    }

    fn of(rows: &RowMatrix<'_>) -> Option<Self> {
        let sample: Vec<_> =
            (0..SAMPLE).map(|k| rows.row(k * rows.nrows() / SAMPLE).values()).collect();
        // Boyer and Moore's vote finds a value that has a majority.
        let vote = |(leader, lead): (f64, usize), x: f64| match lead {
            0 => (x, 1),
            _ if x == leader => (leader, lead + 1),
            _ => (leader, lead - 1),
        };
        let (mut origin, mut nonzeros) = (Vec::new(), 0);
        for j in 0..rows.ncols() {
            let column = sample.iter().map(|row| row[j]);
            let leader = column.clone().fold((0.0, 0), vote).0;
            let votes = column.clone().filter(|&x| x == leader).count();
            let usual = if 2 * votes > SAMPLE { leader } else { 0.0 };
            nonzeros += column.filter(|&x| x != usual).count();
            origin.push(usual);
        }
        let sparse = (nonzeros as f64) < SKIP_ZEROS * (SAMPLE * rows.ncols()) as f64;
        (sparse && origin.iter().any(|&usual| usual != 0.0)).then_some(Self(origin))
    }

    /// The `chosen` rows less the origin, sparse.
    pub(crate) fn subtract(&self, rows: &RowMatrix<'_>, chosen: &[usize]) -> Result<Matrix, Error> {
        let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
        let mut moved = vec![0.0; self.0.len()];
        for &i in chosen {
            moved.iter_mut().zip(&self.0).for_each(|(x, usual)| *x = -usual);
            rows.row(i).add_to(1.0, &mut moved);
            for (j, &x) in moved.iter().enumerate().filter(|(_, x)| **x != 0.0) {
                indices.push(j as u32);
                values.push(x);
            }
            offsets.push(values.len());
        }
        Matrix::csr(self.0.len(), offsets, indices, values)
    }
}
