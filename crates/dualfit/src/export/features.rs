//! The features of the rows, in a form in which a category costs one number a row.

use std::cell::LazyCell;
use std::ops::Range;
use std::rc::Rc;

use dualfit_matrix::compensated::Sum;
use dualfit_matrix::{Matrix, Row};
use dualfit_onnx::Value;

/// Some neighbouring features.
pub enum Block<'g> {
    /// So many columns.
    Numbers(Value<'g>, usize),
    /// A vector of codes, each of which is a row of the table.
    Coded(Value<'g>, Matrix),
}

/// A matrix of features. Whatever is a sum over them is worked out beforehand for each code of a
/// category, and looked up.
#[derive(Clone)]
pub struct Features<'g> {
    /// The features that are not coded, in their order. If there are none, it only counts the rows.
    pub numbers: Value<'g>,
    pub coded: Vec<Coded<'g>>,
    pub width: usize,
}

#[derive(Clone)]
pub struct Coded<'g> {
    pub codes: Value<'g>,
    pub table: Rc<Matrix>,
    pub features: Range<usize>,
    /// The features that are coded, up to the last of these.
    so_far: usize,
}

impl<'g> Features<'g> {
    pub fn plain(numbers: Value<'g>, width: usize) -> Self {
        Self { numbers, coded: Vec::new(), width }
    }

    /// The blocks side by side, for the rows of some value.
    pub fn of(rows: Value<'g>, blocks: Vec<Block<'g>>) -> Self {
        let (mut numbers, mut coded, mut width, mut so_far) = (Vec::new(), Vec::new(), 0, 0);
        for block in blocks {
            match block {
                Block::Numbers(value, own) => {
                    numbers.push(value);
                    width += own;
                }
                Block::Coded(_, table) if table.ncols() == 0 => {}
                Block::Coded(codes, table) => {
                    let features = width..width + table.ncols();
                    (width, so_far) = (features.end, so_far + features.len());
                    coded.push(Coded { codes, table: table.into(), features, so_far });
                }
            }
        }
        numbers.extend(numbers.is_empty().then(|| rows.repeat_for_rows(&[0.0])));
        Self { numbers: rows.graph().concat(1, &numbers), coded, width }
    }

    /// Where a feature is among the `numbers`, or else the block that codes it.
    pub fn place(&self, feature: usize) -> Result<usize, &Coded<'g>> {
        match self.coded[..self.coded.partition_point(|own| own.features.start <= feature)].last() {
            Some(own) if feature < own.features.end => Err(own),
            before => Ok(feature - before.map_or(0, |own| own.so_far)),
        }
    }

    /// How many features are `numbers`.
    pub fn count_numbers(&self) -> usize {
        self.width - self.coded.last().map_or(0, |own| own.so_far)
    }

    /// The columns of some rising features, which are all `numbers`.
    pub fn select(&self, features: &[usize]) -> Value<'g> {
        match features.len() == self.count_numbers() {
            true => self.numbers,
            false => self.numbers.columns(features.iter().filter_map(|&j| self.place(j).ok())),
        }
    }

    /// Those features among the `numbers` in which some row of a matrix is not zero.
    pub fn used_by(&self, matrix: &Matrix) -> Vec<usize> {
        let mut used = Vec::new();
        if matrix.is_sparse() {
            matrix.view().for_each(|_, j, _| used.push(j));
            used.sort_unstable();
            used.dedup();
        } else {
            used.extend((0..self.width).filter(|&j| matrix.rows().any(|row| entry(row, j) != 0.0)));
        }
        used.retain(|&j| self.place(j).is_ok());
        used
    }

    /// Every feature as a column.
    pub fn dense(&self) -> Value<'g> {
        let graph = self.numbers.graph();
        let spelt = |Coded { codes, table, features, .. }: &Coded<'g>| {
            let values =
                table.rows().flat_map(|row| (0..features.len()).map(move |j| entry(row, j)));
            graph.numbers([table.nrows(), features.len()], values).gather(0, *codes)
        };
        if self.coded.is_empty() {
            return self.numbers;
        }
        let all = Vec::from_iter(self.coded.iter().map(spelt).chain([self.numbers]));
        let column = |j: usize| match self.place(j) {
            Ok(place) => self.width - self.count_numbers() + place,
            Err(own) => own.so_far - (own.features.end - j),
        };
        graph.concat(1, &all).columns((0..self.width).map(column))
    }

    /// Σⱼ term(c, j, xⱼ) in a column for each c below `count`. `of_numbers` is its part over the
    /// `numbers`, if that is not zero, and the rest is looked up.
    pub fn sums(
        &self,
        of_numbers: Option<Value<'g>>,
        count: usize,
        term: impl Fn(usize, usize, f64) -> f64,
    ) -> Value<'g> {
        let looked_up = |Coded { codes, table, features, .. }: &Coded<'g>| {
            // A code exchanges its few terms in the sum at x = 0, which takes doubled precision.
            let origin = |c| {
                let mut sum = Sum::default();
                features.clone().for_each(|j| sum.add(term(c, j, 0.0)));
                sum
            };
            let origins = LazyCell::new(|| Vec::from_iter((0..count).map(origin)));
            let sum = |row: Row<'_>, c: usize| {
                let mut sum = origins[c];
                for (j, x) in row.iter().map(|(k, x)| (features.start + k, x)) {
                    sum.add(-term(c, j, 0.0));
                    sum.add(term(c, j, x));
                }
                sum.value()
            };
            let sums = table.rows().flat_map(|row| (0..count).map(move |c| sum(row, c)));
            codes.graph().numbers([table.nrows(), count], sums).gather(0, *codes)
        };
        let parts = of_numbers.into_iter().chain(self.coded.iter().map(looked_up));
        parts
            .reduce(|a, b| a + b)
            .unwrap_or_else(|| self.numbers.repeat_for_rows(&vec![0.0; count]))
    }

    /// wᵀ(x − centre), in a column for each row w of a matrix.
    pub fn product(&self, w: &Matrix, centre: Option<&[f64]>) -> Value<'g> {
        let used = self.used_by(w);
        let of_numbers = (!used.is_empty()).then(|| {
            let x = self.select(&used);
            let x = centre.map_or(x, |centre| x - x.graph().row(used.iter().map(|&j| centre[j])));
            let entries = used.iter().flat_map(|&j| w.rows().map(move |row| entry(row, j)));
            x.matmul(x.graph().numbers([used.len(), w.nrows()], entries))
        });
        let term = |c, j, x| entry(w.row(c), j) * (x - centre.map_or(0.0, |centre| centre[j]));
        self.sums(of_numbers, w.nrows(), term)
    }

    /// The `width` results that `work` gives for each row, on the way to which a row takes so many
    /// `values`.
    pub fn in_batches(
        &self,
        values: usize,
        width: usize,
        work: impl FnOnce(&Self) -> Value<'g>,
    ) -> Value<'g> {
        /// 2 MiB: enough to hide the cost of starting an operator, and about what a cache holds.
        const VALUES: usize = 1 << 18;
        self.numbers.in_batches(VALUES.div_ceil(values.max(1)), width, |rows| {
            let mut batch = Self { numbers: self.numbers.gather(0, rows), ..self.clone() };
            batch.coded.iter_mut().for_each(|own| own.codes = own.codes.gather(0, rows));
            work(&batch)
        })
    }
}

/// A row's value in a column.
pub fn entry(row: Row<'_>, column: usize) -> f64 {
    match row {
        Row::Dense(values) => values[column],
        Row::Sparse(indices, values) => {
            indices.binary_search(&(column as u32)).map_or(0.0, |k| values[k])
        }
    }
}
