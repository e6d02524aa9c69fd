mod saved;

use dualfit_matrix::{Matrix, Targets, compensated};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::counts::Tally;
use crate::spelling::Known;
use crate::storage::stays_sparse;
use crate::table::{Column, Kind, Order, Orders};
use crate::{Counts, Error, Fault, Schema, Table, limits};

/// Fewer cells than this are encoded sooner than a thread wakes.
const TASK: usize = 1 << 15;

/// How a category becomes features.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coding {
    /// An indicator for every category.
    #[default]
    OneHot,
    /// None for the first category, so that the indicators are not collinear with an intercept.
    Reference,
}

/// Turns the columns of a table into features, with what it learnt from the training rows.
///
/// A missing number or date becomes the training mean, and a missing category the commonest one.
/// An unseen category sets no indicator. Dates become days since 1970.
#[derive(Debug, Clone, PartialEq)]
pub struct Encoder(Fitted);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Fitted {
    columns: Vec<Input>,
    coding: Coding,
    /// Set if the training file had no header, so that its columns are known by position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    headerless: Option<Positions>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Input {
    name: String,
    #[serde(flatten)]
    encoding: Encoding,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
enum Encoding {
    Number {
        mean: f64,
    },
    Date {
        mean: f64,
        /// How the training file ordered day and month, for later files that do not show it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        order: Option<Order>,
    },
    Category {
        categories: Vec<String>,
        commonest: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Positions {
    width: usize,
    target: Option<usize>,
}

/// Features, and what had to be made up for them.
#[derive(Debug, Clone, PartialEq)]
pub struct Encoded {
    /// A row for each row asked for. It is sparse if it is wide and mostly indicators.
    pub x: Matrix,
    /// The cells that were missing or held an unseen category.
    pub counts: Counts,
}

impl Encoder {
    /// Learns means and categories from the given rows of the table that `schema` describes.
    /// `weights` has an entry for each of those rows, and a row of weight 0 teaches nothing.
    pub fn fit(
        schema: &Schema,
        table: &Table,
        rows: &[usize],
        weights: Option<&[f64]>,
        coding: Coding,
    ) -> Result<Self, Error> {
        check_rows(table, rows)?;
        if rows.is_empty() {
            return Err(Fault::NoRows.in_file(table.file()));
        }
        let given = Targets { values: rows, weights };
        given.check(rows.len())?;
        // Relative to the largest, the weights have a finite sum.
        let largest = (0..rows.len()).map(|i| given.weight(i)).fold(0.0, f64::max);
        let relative = rows.iter().enumerate().map(|(i, &row)| (row, given.weight(i) / largest));
        let counted: Vec<_> = relative.filter(|&(_, weight)| weight > 0.0).collect();
        let input = |&(j, kind): &(usize, Kind)| {
            let encoding = Encoding::fit(table.cells(j)?, kind, &counted);
            Ok(Input { name: table.names()[j].clone(), encoding })
        };
        let columns = schema.columns.par_iter().with_min_len(TASK.div_ceil(rows.len()));
        let columns = columns.map(input).collect::<Result<_, Error>>()?;
        let positions = Positions { width: table.names().len(), target: schema.target };
        Fitted { columns, coding, headerless: (!table.has_header()).then_some(positions) }
            .try_into()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.0.columns.iter().map(|input| input.encoding.width(self.0.coding)).sum()
    }

    /// The features' names: a column's own, or `column=category` for an indicator.
    pub fn feature_names(&self) -> Vec<String> {
        let names = |Input { name, encoding }: &Input| match encoding {
            Encoding::Category { categories, .. } => {
                let coded = categories.iter().skip(self.0.coding.skipped());
                coded.map(|category| format!("{name}={category}")).collect()
            }
            _ => vec![name.clone()],
        };
        self.0.columns.iter().flat_map(names).collect()
    }

    /// Whether a feature is the indicator of a category.
    pub fn is_indicator(&self, feature: usize) -> bool {
        let encodings = self.0.columns.iter().map(|input| &input.encoding);
        let mut of_features =
            encodings.flat_map(|e| std::iter::repeat_n(e, e.width(self.0.coding)));
        matches!(of_features.nth(feature), Some(Encoding::Category { .. }))
    }

    /// Encodes a table that has the training columns, in any order and among any others.
    pub fn encode(&self, table: &Table) -> Result<Encoded, Error> {
        self.encode_rows(table, &Vec::from_iter(0..table.nrows()))
    }

    /// Encodes the given rows, in the order given.
    pub fn encode_rows(&self, table: &Table, rows: &[usize]) -> Result<Encoded, Error> {
        check_rows(table, rows)?;
        let bind = |(input, j): (&Input, usize)| input.encoding.bind(table, j, rows, self.0.coding);
        let inputs = self.0.columns.par_iter().zip(self.locate(table)?);
        let bound: Vec<_> = inputs.with_min_len(TASK.div_ceil(rows.len() + 1)).map(bind).collect();

        let (mut counts, mut sources, mut features) = (Counts::default(), Vec::new(), 0);
        for (input, bound) in self.0.columns.iter().zip(bound) {
            let (source, tally) = bound?;
            counts.record(&input.name, &tally);
            sources.push((features, source));
            features += input.encoding.width(self.0.coding);
        }
        let x = if stays_sparse(sources.len(), 1, features) {
            sparse(&sources, rows, features)
        } else {
            dense(&sources, rows, features)
        };
        Ok(Encoded { x: x?, counts })
    }

    /// Where each input is in a table.
    fn locate(&self, table: &Table) -> Result<Vec<usize>, Error> {
        let mut names: Vec<String> = self.0.columns.iter().map(|c| c.name.clone()).collect();
        if let Some(Positions { width, target }) = self.0.headerless.filter(|_| !table.has_header())
        {
            let found = table.names().len();
            match target {
                _ if found == width => {}
                Some(target) if found + 1 == width => {
                    names.iter_mut().for_each(|name| close_gap(name, target));
                }
                _ => return Err(Fault::Width { found, expected: width }.in_file(table.file())),
            }
        }
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        table.find(&names)
    }
}

/// Renames a column that is known by position, for a file that lacks the column at `gap`.
fn close_gap(name: &mut String, gap: usize) {
    let number = name.strip_prefix("column").and_then(|number| number.parse::<usize>().ok());
    if let Some(before) = number.map(|n| n.saturating_sub(1)).filter(|&before| before > gap) {
        *name = format!("column{before}");
    }
}

fn check_rows(table: &Table, rows: &[usize]) -> Result<(), Error> {
    rows.iter().max().map_or(Ok(()), |&last| Error::check_index("row", last, table.nrows()))
}

impl Coding {
    fn skipped(self) -> usize {
        usize::from(self == Self::Reference)
    }
}

impl Encoding {
    /// Each row comes with its weight.
    fn fit(column: &Column, kind: Kind, rows: &[(usize, f64)]) -> Self {
        if kind == Kind::Text {
            let column = column.with_markers(|_| column.has_code_na());
            let found =
                column.categories(rows.iter().map(|&(row, _)| row), usize::MAX).unwrap_or_default();
            let mut totals = vec![0.0; found.names.len()];
            for (index, (_, weight)) in found.indices.iter().zip(rows) {
                index.iter().for_each(|&k| totals[k as usize] += weight);
            }
            let commonest =
                (0..totals.len()).rev().max_by(|&a, &b| f64::total_cmp(&totals[a], &totals[b]));
            return Self::Category { categories: found.names, commonest: commonest.unwrap_or(0) };
        }
        let value =
            |&(row, weight): &(usize, f64)| Some((column.value(column.cells[row], kind)?, weight));
        let values = || rows.iter().filter_map(value);
        // Measured from the first value, the mean of a constant is that constant. Halves and
        // shares keep every term finite.
        let half = values().next().map_or(0.0, |(x, _)| x / 2.0);
        let total: f64 = values().map(|(_, weight)| weight).sum();
        let terms = values().map(|(x, weight)| (x / 2.0 - half) * (weight / total));
        let mean = 2.0 * (half + compensated::sum(terms));
        match kind {
            Kind::Date(orders) => Self::Date { mean, order: orders.settled() },
            _ => Self::Number { mean },
        }
    }

    fn width(&self, coding: Coding) -> usize {
        match self {
            Self::Category { categories, .. } => categories.len().saturating_sub(coding.skipped()),
            _ => 1,
        }
    }

    /// Checks a column's cells against this encoding.
    fn bind<'a>(
        &self,
        table: &'a Table,
        j: usize,
        rows: &[usize],
        coding: Coding,
    ) -> Result<(Source<'a>, Tally), Error> {
        let (column, mut tally) = (table.cells(j)?, Tally::default());
        let (kind, mean) = match *self {
            Self::Number { mean } => (Kind::Number, mean),
            Self::Date { mean, order } => {
                (Kind::Date(column.orders.unwrap_or(Orders::ANY).prefer(order)), mean)
            }
            Self::Category { ref categories, commonest } => {
                let known = Known::new(categories);
                let column = column.with_markers(|marker| known.exact(marker).is_some());
                let found = column.categories(rows.iter().copied(), usize::MAX).unwrap_or_default();
                tally.imputed = found.indices.iter().filter(|index| index.is_none()).count();
                let mut position = |(name, cells): (&String, usize)| {
                    let position = known.exact(name).or_else(|| {
                        known
                            .in_any_case(name)
                            .inspect(|&k| tally.add_recased(name, &categories[k]))
                    });
                    position.is_none().then(|| tally.add_unseen(name, cells));
                    position.map(|k| k as u32)
                };
                let positions: Vec<_> =
                    found.names.iter().zip(found.counts()).map(&mut position).collect();
                let fill = (!categories.is_empty()).then_some(commonest as u32);
                let indicator = |index: Option<u32>| {
                    index
                        .map_or(fill, |k| positions[k as usize])?
                        .checked_sub(coding.skipped() as u32)
                };
                let indicators = found.indices.into_iter().map(indicator).collect();
                return Ok((Source::Indicators(indicators), tally));
            }
        };
        tally.imputed = rows.iter().filter(|&&row| column.cells[row].is_missing()).count();
        let misfit = |&&row: &&usize| {
            let cell = column.cells[row];
            column.value(cell, kind).is_none() && !cell.is_missing()
        };
        match rows.iter().find(misfit) {
            Some(&row) => Err(table.misfit(row, j, kind)),
            None => Ok((Source::Values { column, kind, mean }, tally)),
        }
    }
}

/// A column that is ready to be written out.
enum Source<'a> {
    Values {
        column: &'a Column,
        kind: Kind,
        mean: f64,
    },
    /// The indicator that each of the chosen rows sets.
    Indicators(Vec<Option<u32>>),
}

impl Source<'_> {
    /// The one entry of the `i`th chosen row, as its place among this column's features.
    #[inline]
    fn entry(&self, i: usize, rows: &[usize]) -> Option<(usize, f64)> {
        match self {
            Self::Values { column, kind, mean } => {
                Some((0, column.value(column.cells[rows[i]], *kind).unwrap_or(*mean)))
            }
            Self::Indicators(indicators) => indicators[i].map(|k| (k as usize, 1.0)),
        }
    }
}

fn dense(sources: &[(usize, Source)], rows: &[usize], features: usize) -> Result<Matrix, Error> {
    /// Columns become rows in tiles of this many rows, whose cache lines all stay at hand.
    const TILE: usize = 64;
    let mut values = limits::dense_zeros(rows.len(), features)?;
    let size = TILE * features.max(1);
    let tiles = values.par_chunks_mut(size).enumerate().with_min_len(TASK.div_ceil(size));
    tiles.for_each(|(t, tile)| {
        for (first, source) in sources {
            for (row, i) in tile.chunks_exact_mut(features).zip(t * TILE..) {
                source.entry(i, rows).into_iter().for_each(|(k, value)| row[first + k] = value);
            }
        }
    });
    Ok(Matrix::dense(rows.len(), features, values)?)
}

fn sparse(sources: &[(usize, Source)], rows: &[usize], features: usize) -> Result<Matrix, Error> {
    let (mut offsets, mut indices, mut values) = (vec![0], Vec::new(), Vec::new());
    for i in 0..rows.len() {
        for (first, source) in sources {
            if let Some((k, value)) = source.entry(i, rows).filter(|&(_, value)| value != 0.0) {
                indices.push((first + k) as u32);
                values.push(value);
            }
        }
        offsets.push(values.len());
    }
    Ok(Matrix::csr(features, offsets, indices, values)?)
}

impl TryFrom<Fitted> for Encoder {
    type Error = Error;

    fn try_from(fitted: Fitted) -> Result<Self, Error> {
        let sound = |input: &Input| match &input.encoding {
            Encoding::Number { mean } | Encoding::Date { mean, .. } => mean.is_finite(),
            Encoding::Category { categories, commonest } => *commonest < categories.len().max(1),
        };
        if !fitted.columns.iter().all(sound) {
            return Err(Error::Damaged("encoder"));
        }
        let encoder = Self(fitted);
        limits::check("features", encoder.features(), limits::FEATURES)?;
        Ok(encoder)
    }
}
