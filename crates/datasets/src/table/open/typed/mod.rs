//! Columns that come with their types, as those of Parquet and Arrow do.

mod cells;
mod index;
mod period;
mod value;
mod zone;

pub use self::cells::{Cells, Recent};
pub use self::index::Index;
pub use self::period::Period;
pub use self::value::{Logical, Stored};
#[cfg(feature = "parquet")]
pub use self::{
    value::{bytes, integer},
    zone::Zone,
};
use crate::table::{Column, Dialect, Table};
use crate::{Fault, Note, Reason};

/// That of columns with these names. `left_out` has the names of those that no cell can hold.
pub(in crate::table) fn dialect(names: &[&str], left_out: Vec<String>) -> Result<Dialect, Fault> {
    let Some(first) = names.first() else {
        return Err(Fault::Unreadable("no column holds numbers, texts or times".into()));
    };
    let name = |(&name, number): (&&str, usize)| match name {
        "" => format!("column{number}"),
        name => name.to_owned(),
    };
    let mut dialect = Dialect::plain(names.iter().zip(1..).map(name).collect())?;
    dialect.unnamed_first = first.is_empty();
    let note = |column| Note::LeftOut { column, reason: Reason::Nested };
    dialect.notes.extend(left_out.into_iter().map(note));
    Ok(dialect)
}

/// The fault of a column that has `what` for its type.
pub fn unusable(column: &str, what: &str) -> Fault {
    Fault::Unreadable(format!("column {column:?} has {what}"))
}

impl Table {
    pub(super) fn without_empty_rows(mut self) -> Self {
        if !self.columns.iter().all(Column::has_missing) {
            return self;
        }
        let has_value = |row: usize| self.columns.iter().any(|c| !c.cells[row].is_missing());
        let keep = Vec::from_iter((0..self.nrows()).map(has_value));
        self.retain(|row| keep[row]);
        self
    }
}
