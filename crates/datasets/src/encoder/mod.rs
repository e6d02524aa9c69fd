mod assemble;
mod calendar;
mod encoding;
mod levels;
mod recipe;
mod saved;
mod vocabulary;

use dualfit_matrix::{Matrix, Targets};
use foldhash::HashSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::schema::Type;
use crate::{Counts, Error, Fault, Note, Schema, Table, limits};
use assemble::Assembly;
use encoding::Encoding;
pub use recipe::{Cells, Dates, Recipe, Spellings};

/// Training rows, each with a positive weight.
type Rows<'a> = &'a [(usize, f64)];

/// Fewer cells than this are encoded sooner than a thread wakes.
const TASK: usize = 1 << 15;

/// How a category becomes features.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coding {
    /// An indicator for every category.
    #[default]
    OneHot,
    /// None for the commonest category, so that the indicators are not collinear with an intercept.
    Reference,
}

/// What an encoded feature is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feature {
    /// A column's numbers, days or seconds. The other kinds have no units, and lie within ±1.
    Quantity,
    /// The indicator of a category or a weekday.
    Indicator,
    /// The indicator that a quantity is missing.
    Missing,
    /// A sine or cosine of the season or the time of day.
    Wave,
    /// The weight of a word in a text.
    Term,
}

/// What an encoder takes a column to hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Content {
    /// Numbers. They are the column's first feature.
    Number,
    /// Dates, clock times or durations. The first feature rises with them.
    Time,
    /// Categories.
    Category,
    /// Free text.
    Text,
    /// Nothing of use but whether a cell is blank.
    Presence,
}

/// Turns the columns of a table into features, with what it learnt from the training rows.
///
/// A missing number, date or time becomes the training mean, and sets an indicator. A blank is a
/// category of its own, and an unseen category is that of a typical row. Dates become days since
/// 1970, a weekday and waves of the season and the time of day. Free text becomes TF-IDF weights.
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
        let input = |(j, kind): &(usize, Type)| {
            let encoding = Encoding::fit(table, *j, kind, &counted, coding)?;
            Ok(Input { name: table.names()[*j].clone(), encoding })
        };
        let columns = schema.columns.par_iter().with_min_len(TASK.div_ceil(rows.len()));
        let mut columns: Vec<_> = columns.map(input).collect::<Result<_, Error>>()?;
        drop_repeated_indicators(&mut columns, schema, table, &counted)?;
        let positions = Positions { width: table.names().len(), target: schema.target };
        Fitted { columns, coding, headerless: (!table.has_header()).then_some(positions) }
            .try_into()
    }

    /// The number of features.
    pub fn features(&self) -> usize {
        self.0.columns.iter().map(|input| input.encoding.width(self.0.coding)).sum()
    }

    /// The features' names: a column's own, `column=category` for an indicator, and `column:part`
    /// for the others.
    pub fn feature_names(&self) -> Vec<String> {
        let names = |Input { name, encoding }: &Input| encoding.names(name, self.0.coding);
        self.0.columns.iter().flat_map(names).collect()
    }

    /// Each column's name, and the positions of its features.
    pub fn columns(&self) -> impl Iterator<Item = (&str, std::ops::Range<usize>)> {
        self.0.columns.iter().scan(0, |end, Input { name, encoding }| {
            let start = std::mem::replace(end, *end + encoding.width(self.0.coding));
            Some((name.as_str(), start..*end))
        })
    }

    /// What each of the [`columns`](Self::columns) holds.
    pub fn contents(&self) -> impl Iterator<Item = Content> {
        self.0.columns.iter().map(|input| match input.encoding {
            Encoding::Number(_) => Content::Number,
            Encoding::Date(_) | Encoding::Time(_) => Content::Time,
            Encoding::Category(_) => Content::Category,
            Encoding::Text(_) => Content::Text,
            Encoding::Presence => Content::Presence,
        })
    }

    /// What each feature is.
    pub fn kinds(&self) -> impl Iterator<Item = Feature> {
        let runs = self.0.columns.iter().flat_map(|input| input.encoding.layout(self.0.coding));
        runs.flat_map(|(feature, width)| std::iter::repeat_n(feature, width))
    }

    /// Whether a feature is an indicator.
    pub fn is_indicator(&self, feature: usize) -> bool {
        matches!(self.kinds().nth(feature), Some(Feature::Indicator | Feature::Missing))
    }

    /// Removes a feature if it is the indicator of a missing value, or of a blank category beside a
    /// reference, and says whether it was. Such cells are then only imputed.
    pub fn drop_missing(&mut self, mut feature: usize) -> bool {
        for Input { encoding, .. } in &mut self.0.columns {
            let width = encoding.width(self.0.coding);
            match encoding {
                _ if feature >= width => feature -= width,
                Encoding::Category(levels) => return feature == 0 && levels.drop_blank(),
                Encoding::Number(values) | Encoding::Date(values) | Encoding::Time(values) => {
                    return feature + 1 == width && std::mem::take(&mut values.indicator);
                }
                Encoding::Text(_) | Encoding::Presence => break,
            }
        }
        false
    }

    /// Gives an unseen category the commonest level, for a model to which a mixture of levels is an
    /// outlier.
    pub fn impute_commonest(&mut self) {
        for Input { encoding, .. } in &mut self.0.columns {
            if let Encoding::Category(levels) = encoding {
                levels.impute_commonest();
            }
        }
    }

    /// A note for each column whose rarest categories share an indicator.
    pub fn notes(&self) -> Vec<Note> {
        let note = |Input { name, encoding }: &Input| match encoding {
            Encoding::Category(levels) if levels.pooled() > 0 => {
                Some(Note::Pooled { column: name.clone(), categories: levels.pooled() })
            }
            _ => None,
        };
        self.0.columns.iter().filter_map(note).collect()
    }

    /// Encodes a table that has the training columns, in any order and among any others.
    pub fn encode(&self, table: &Table) -> Result<Encoded, Error> {
        self.encode_rows(table, &Vec::from_iter(0..table.nrows()))
    }

    /// Encodes the given rows, in the order given.
    pub fn encode_rows(&self, table: &Table, rows: &[usize]) -> Result<Encoded, Error> {
        check_rows(table, rows)?;
        let Fitted { columns: inputs, coding, .. } = &self.0;
        let located = inputs.par_iter().zip(self.locate(table)?);
        let located = located.with_min_len(TASK.div_ceil(rows.len() + 1));
        let bound: Vec<_> = located.map(|(input, j)| input.encoding.bind(table, j, rows)).collect();

        let mut counts = Counts::default();
        let mut assembly = Assembly { columns: Vec::new(), features: 0, rows, coding: *coding };
        for (input, bound) in inputs.iter().zip(bound) {
            let (column, tally) = bound?;
            counts.record(&input.name, &tally);
            assembly.columns.push((assembly.features, column));
            assembly.features += input.encoding.width(*coding);
        }
        Ok(Encoded { x: assembly.matrix()?, counts })
    }

    /// Where each of the [`columns`](Self::columns) is in a table.
    pub fn locate(&self, table: &Table) -> Result<Vec<usize>, Error> {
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

/// Of the columns that are missing in the very same rows, one says so: a category if there is one,
/// and otherwise the first.
fn drop_repeated_indicators(
    inputs: &mut [Input],
    schema: &Schema,
    table: &Table,
    rows: Rows,
) -> Result<(), Error> {
    let mut flagged = Vec::new();
    for (input, (j, _)) in inputs.iter_mut().zip(&schema.columns) {
        match &mut input.encoding {
            Encoding::Category(levels) if levels.has_blank() => {
                flagged.push((None, table.cells(*j)?))
            }
            Encoding::Number(values) | Encoding::Date(values) | Encoding::Time(values)
                if values.indicator =>
            {
                flagged.push((Some(&mut values.indicator), table.cells(*j)?))
            }
            _ => {}
        }
    }
    flagged.sort_by_key(|(indicator, _)| indicator.is_some());
    let mut seen = HashSet::default();
    for (indicator, column) in flagged {
        let missing =
            rows.iter().map(|&(row, _)| row).filter(|&row| column.cells[row].is_missing());
        let new = seen.insert(Vec::from_iter(missing));
        indicator.into_iter().for_each(|indicator| *indicator = new);
    }
    Ok(())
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

impl TryFrom<Fitted> for Encoder {
    type Error = Error;

    fn try_from(fitted: Fitted) -> Result<Self, Error> {
        if !fitted.columns.iter().all(|input| input.encoding.is_sound()) {
            return Err(Error::Damaged("encoder"));
        }
        let encoder = Self(fitted);
        limits::check("features", encoder.features(), limits::FEATURES)?;
        Ok(encoder)
    }
}
