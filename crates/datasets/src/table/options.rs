//! What a caller can say of a table that the file itself leaves open.

use serde::{Deserialize, Serialize};

use super::Decimal;
use crate::Fault;

/// Whether a table's first row names its columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Header {
    /// Tell from the rows: a header has text above columns of numbers.
    #[default]
    Auto,
    /// It does, even if the names are numbers.
    Present,
    /// It does not, and nothing above the data is skipped.
    Absent,
}

/// How a table is written. What is not set, the file has to show.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notation {
    /// The WHATWG label of the text's encoding. By default it is UTF-8, or what a byte-order mark
    /// says.
    pub encoding: Option<String>,
    /// What separates the columns, in ASCII. A space stands for any run of spaces and tabs.
    pub delimiter: Option<char>,
    /// The decimal mark.
    pub decimal: Option<Decimal>,
    /// Texts that mark a missing value, beside the usual ones.
    pub missing: Vec<String>,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
}

/// How to read a table. A [`Header`] converts to it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ReadOptions {
    /// Whether the first row names the columns.
    pub header: Header,
    /// What is known of this file.
    pub notation: Notation,
    /// That of an earlier file like it, such as a model's training file. Its encoding, delimiter
    /// and missing values hold unless `notation` has others, and its decimal mark unless the file's
    /// numbers show the other.
    pub earlier: Notation,
    /// Columns whose cells are also [kept](super::Table::kept) as they are written.
    pub keep: Vec<String>,
}

impl ReadOptions {
    /// What the caller has said of this file or, failing that, of the earlier one. The earlier
    /// decimal mark and sheet are not among it, since a file can show others.
    pub(super) fn told(&self) -> Notation {
        let (own, earlier) = (self.notation.clone(), self.earlier.clone());
        Notation {
            encoding: own.encoding.or(earlier.encoding),
            delimiter: own.delimiter.or(earlier.delimiter),
            missing: if own.missing.is_empty() { earlier.missing } else { own.missing },
            ..own
        }
    }
}

impl Notation {
    pub(super) fn delimiter_byte(&self) -> Result<Option<u8>, Fault> {
        let byte = |c: char| match c {
            '"' | '\\' | '\n' | '\r' | '\u{80}'.. => Err(Fault::Delimiter(c)),
            _ => Ok(c as u8),
        };
        self.delimiter.map(byte).transpose()
    }
}

impl From<Header> for ReadOptions {
    fn from(header: Header) -> Self {
        Self { header, ..Self::default() }
    }
}
