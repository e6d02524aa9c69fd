//! LIBSVM's data files: a row per line, as `label index:value index:value …`.
//!
//! Comments, `qid:` entries and blank lines are skipped, and indices may come in any order. They
//! count from 1, unless the training file mentions index 0. A matrix comes back dense if at least
//! a quarter of its entries are stored, and as compressed rows otherwise.
//!
//! ```
//! use dualfit_datasets::libsvm;
//!
//! let train = libsvm::read("+1 1:0.5 3:2\n-1 2:1\n".as_bytes(), "train")?;
//! assert_eq!(train.y, Some(vec![1.0, -1.0]));
//!
//! // A later file gets the same columns, whichever indices it happens to use.
//! let test = libsvm::read_as("+1 2:4\n".as_bytes(), "test", &train.layout)?;
//! assert_eq!(test.x.values(), [0.0, 4.0, 0.0]);
//! # Ok::<(), dualfit_datasets::Error>(())
//! ```

mod assemble;
mod parse;

use std::io::{BufRead, Read};
use std::ops::RangeInclusive;

use dualfit_matrix::Matrix;
use parse::Rows;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use crate::lines::Lines;
use crate::text::{Text, text};
use crate::{Error, Fault, limits};

/// Every index that a file may use.
const ANY: RangeInclusive<u32> = 0..=limits::INDEX as u32;

/// The rows of a file, or a batch of them.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Data {
    /// The features, or the kernel's values against the training rows.
    pub x: Matrix,
    /// The labels; `None` if the lines have none.
    pub y: Option<Vec<f64>>,
    /// How the indices became columns.
    pub layout: Layout,
    /// The entries left out because their indices lie beyond the layout.
    pub ignored: usize,
    /// The line of each row.
    pub lines: Lines,
}

/// How the indices of a training file became columns. Keep it with the model, for later files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Layout(Columns);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
enum Columns {
    Features {
        first_index: u32,
        features: usize,
    },
    /// The index at which each training row's kernel values stand.
    Kernel {
        serials: Vec<u32>,
    },
}

/// In text, the fields tell the two kinds apart.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Columns", untagged)]
enum Untagged {
    Features { first_index: u32, features: usize },
    Kernel { serials: Vec<u32> },
}

impl Layout {
    /// `features` columns, for the indices from `first_index` on, which is 0 or 1.
    pub fn new(first_index: u32, features: usize) -> Result<Self, Error> {
        Columns::Features { first_index, features }.try_into()
    }

    /// The number of columns.
    pub fn features(&self) -> usize {
        match &self.0 {
            Columns::Features { features, .. } => *features,
            Columns::Kernel { serials } => serials.len(),
        }
    }

    /// The index of the first column: 0 or 1.
    pub fn first_index(&self) -> u32 {
        match self.0 {
            Columns::Features { first_index, .. } => first_index,
            Columns::Kernel { .. } => 1,
        }
    }

    /// For a precomputed kernel, the serial number of each training row.
    pub fn serials(&self) -> Option<&[u32]> {
        match &self.0 {
            Columns::Features { .. } => None,
            Columns::Kernel { serials } => Some(serials),
        }
    }

    fn wanted(&self) -> RangeInclusive<u32> {
        match self.0 {
            Columns::Features { first_index, features } => {
                first_index..=first_index + features as u32 - 1
            }
            Columns::Kernel { .. } => ANY,
        }
    }

    fn arrange(self, mut rows: Rows, file: &str) -> Result<Data, Error> {
        let labels = std::mem::take(&mut rows.labels);
        let y = match rows.unlabelled {
            None => Some(labels),
            Some(_) if labels.is_empty() => None,
            line => return Err(Fault::NoLabel.at(file, line, None)),
        };
        let ignored = rows.ignored;
        let lines = std::mem::take(&mut rows.places);
        let x = match &self.0 {
            Columns::Features { first_index, features } => {
                rows.into_features(*first_index, *features)
            }
            Columns::Kernel { serials } => {
                let expected = serials.iter().max().map_or(0, |&last| last as usize);
                if rows.width <= expected && !rows.ends.is_empty() {
                    let found = rows.width.saturating_sub(1);
                    return Err(Fault::ShortKernel { found, expected }.in_file(file));
                }
                rows.into_kernel(serials)
            }
        };
        Ok(Data { x: x?, y, layout: self, ignored, lines })
    }
}

impl TryFrom<Columns> for Layout {
    type Error = Error;

    fn try_from(columns: Columns) -> Result<Self, Error> {
        let sound = match &columns {
            Columns::Features { first_index, features } => {
                *first_index <= 1 && (1..=limits::INDEX + 1).contains(features)
            }
            Columns::Kernel { serials } => !serials.is_empty() && !serials.contains(&0),
        };
        if sound { Ok(Self(columns)) } else { Err(Error::Damaged("layout of the features")) }
    }
}

impl Serialize for Layout {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() { Untagged::serialize(&self.0, to) } else { self.0.serialize(to) }
    }
}

impl<'de> Deserialize<'de> for Layout {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let text = from.is_human_readable();
        let columns = if text { Untagged::deserialize(from) } else { Columns::deserialize(from) }?;
        columns.try_into().map_err(serde::de::Error::custom)
    }
}

/// Reads a training file, and finds its layout. `name` stands for the file in messages.
pub fn read(input: impl Read, name: &str) -> Result<Data, Error> {
    let rows = read_rows(input, name, &ANY)?;
    if rows.width == 0 {
        return Err(Fault::NoFeatures(": no line has an index:value entry".into()).in_file(name));
    }
    in_own_layout(rows, name)
}

/// As [`read`], but labels alone are data too, as for LIBSVM's tools: one column of zeros.
pub fn read_even_featureless(input: impl Read, name: &str) -> Result<Data, Error> {
    in_own_layout(read_rows(input, name, &ANY)?, name)
}

fn in_own_layout(rows: Rows, name: &str) -> Result<Data, Error> {
    let first_index = u32::from(!rows.mentions_zero);
    let features = rows.width.saturating_sub(first_index as usize).max(1);
    Layout::new(first_index, features)?.arrange(rows, name)
}

/// Reads a training file of kernel values, `label 0:i 1:K(xᵢ, x₁) 2:K(xᵢ, x₂) …`, into the square
/// matrix of its own rows.
pub fn read_precomputed(input: impl Read, name: &str) -> Result<Data, Error> {
    let rows = read_rows(input, name, &ANY)?;
    let columns = rows.width.saturating_sub(1);
    let serial = |row: usize| match rows.row(row) {
        ([0, ..], &[n, ..]) if n.fract() == 0.0 && (1.0..=columns as f64).contains(&n) => {
            Ok(n as u32)
        }
        _ => Err(Fault::Serial { row: row + 1, columns }.in_file(name)),
    };
    let serials = (0..rows.ends.len()).map(serial).collect::<Result<_, _>>()?;
    Layout(Columns::Kernel { serials }).arrange(rows, name)
}

/// Reads a whole file into the columns of a training file.
pub fn read_as(input: impl Read, name: &str, layout: &Layout) -> Result<Data, Error> {
    layout.clone().arrange(read_rows(input, name, &layout.wanted())?, name)
}

fn read_rows(input: impl Read, name: &str, wanted: &RangeInclusive<u32>) -> Result<Rows, Error> {
    let (mut blocks, mut rows) = (Blocks::new(input, name), Rows::default());
    while blocks.append_to(&mut rows, wanted)? {
        limits::check("rows", rows.ends.len(), limits::ROWS)?;
    }
    if rows.ends.is_empty() { Err(Fault::NoRows.in_file(name)) } else { Ok(rows) }
}

/// Reads a file into the columns of a training file, in batches of bounded size. It yields at
/// least one, which may have no rows.
pub struct Reader<R> {
    blocks: Blocks<R>,
    layout: Layout,
    /// The lines read; `None` after the last batch.
    lines: Option<u64>,
}

impl<R: Read> Reader<R> {
    /// Starts reading. `name` stands for the file in messages.
    pub fn new(input: R, name: &str, layout: Layout) -> Self {
        Self { blocks: Blocks::new(input, name), layout, lines: Some(0) }
    }
}

impl<R: Read> Iterator for Reader<R> {
    type Item = Result<Data, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut rows = Rows { lines: self.lines.take()?, ..Rows::default() };
        Some(self.blocks.append_to(&mut rows, &self.layout.wanted()).and_then(|more| {
            let lines = rows.lines;
            let batch = self.layout.clone().arrange(rows, &self.blocks.file)?;
            self.lines = more.then_some(lines);
            Ok(batch)
        }))
    }
}

/// A file, as blocks of whole lines.
struct Blocks<R> {
    text: Text<R>,
    file: String,
    buffer: Vec<u8>,
}

impl<R: Read> Blocks<R> {
    fn new(input: R, name: &str) -> Self {
        Self { text: text(input), file: name.to_owned(), buffer: Vec::new() }
    }

    /// Parses the next block, and says whether more may follow.
    fn append_to(&mut self, rows: &mut Rows, wanted: &RangeInclusive<u32>) -> Result<bool, Error> {
        /// Enough for every thread to parse, and for a model to predict at full speed.
        const BYTES: usize = 8 << 20;
        let Self { text, file, buffer } = self;
        buffer.clear();
        let read = text.by_ref().take(BYTES as u64).read_to_end(buffer);
        let more = read.and_then(|read| Ok(read == BYTES && text.read_until(b'\n', buffer)? > 0));
        let more = more.map_err(|error| Fault::Io(error).in_file(file))?;
        rows.extend(buffer, wanted).map_err(|(line, fault)| fault.at(file, Some(line), None))?;
        Ok(more)
    }
}
