//! Arrow's record batches, whose columns are read as those of a Parquet file are.

mod array;
mod fields;

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::Schema;
use rayon::prelude::*;

use self::fields::{Leaf, leaves};
use super::typed::{Cells, dialect};
use crate::error::FRAME;
use crate::lines::Lines;
use crate::table::column::{Builder, Column};
use crate::table::{ReadOptions, Source, Table};
use crate::{Error, Fault};

impl Table {
    /// The key, in the metadata of an Arrow field of texts, which says that they are to be read as
    /// the cells of a delimited file are. Without it, strings of digits are categories.
    pub const UNTYPED: &str = "dualfit:untyped";

    /// Takes a data frame as a table to learn from, as [`Table::read`] takes a file. Its columns
    /// are read as those of a Parquet file, and an index that pandas had no name for is left out.
    pub fn from_arrow(
        schema: &Schema,
        batches: &[RecordBatch],
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        Self::from_arrow_every_row(schema, batches, options)?.without_empty_rows().for_learning()
    }

    /// The same with every row, to predict for.
    pub fn from_arrow_every_row(
        schema: &Schema,
        batches: &[RecordBatch],
        options: &ReadOptions,
    ) -> Result<Self, Error> {
        let in_frame = |fault: Fault| fault.in_file(FRAME);
        if batches.iter().any(|batch| batch.schema_ref().fields() != schema.fields()) {
            return Err(in_frame(Fault::Unreadable(
                "a batch has other columns than the schema".into(),
            )));
        }
        let (leaves, left_out) = leaves(schema).map_err(in_frame)?;
        let names = Vec::from_iter(leaves.iter().map(|leaf| leaf.name.as_str()));
        let source = Source::new(FRAME, dialect(&names, left_out).map_err(in_frame)?, options)?;
        let rows = batches.iter().map(RecordBatch::num_rows).fold(0, usize::saturating_add);
        Self::check_size(rows, leaves.len())?;

        let read = |(j, (leaf, builder)): (usize, (&Leaf, Builder))| {
            let mut cells = Cells::new(builder, source.kept.contains(&j), rows, leaves.len());
            for batch in batches {
                array::append(batch, leaf, &mut cells).map_err(|cause| {
                    let (row, name) = (cells.rows() as u64 + 1, &source.dialect.names[j]);
                    Fault::Unreadable(cause.into()).at(FRAME, Some(row), Some(name))
                })?;
            }
            Ok(cells.finish(&leaf.logical, None))
        };
        let columns = leaves.par_iter().zip(source.builders()).enumerate().map(read);
        // The error is the first column's, whichever thread is quickest.
        let columns: Vec<Result<Column, Error>> = columns.collect();
        let columns = columns.into_iter().collect::<Result<_, _>>()?;
        Ok(Self::new(Arc::new(source), columns, Lines::consecutive(1, rows)))
    }
}
