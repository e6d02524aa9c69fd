//! One stored column, read a piece at a time through all the row groups.

use std::sync::Arc;

use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ParquetMetaData;

use super::chunk::Shared;
use super::damage;
use super::pages::Pages;
use crate::table::open::typed::{Cells, Logical, Recent, Stored};

/// Appends so many further rows of a column.
pub type Fill = Box<dyn FnMut(usize, &mut Cells) -> Result<()> + Send>;

pub fn fill(
    shared: &Arc<Shared>,
    metadata: &Arc<ParquetMetaData>,
    leaf: usize,
    logical: Logical,
) -> Fill {
    let column = Column { shared: shared.clone(), metadata: metadata.clone(), leaf, logical };
    match metadata.file_metadata().schema_descr().column(leaf).physical_type() {
        Type::BOOLEAN => column.typed::<BoolType>(),
        Type::INT32 => column.typed::<Int32Type>(),
        Type::INT64 => column.typed::<Int64Type>(),
        Type::INT96 => column.typed::<Int96Type>(),
        Type::FLOAT => column.typed::<FloatType>(),
        Type::DOUBLE => column.typed::<DoubleType>(),
        Type::BYTE_ARRAY => column.typed::<ByteArrayType>(),
        Type::FIXED_LEN_BYTE_ARRAY => column.typed::<FixedLenByteArrayType>(),
    }
}

struct Column {
    shared: Arc<Shared>,
    metadata: Arc<ParquetMetaData>,
    leaf: usize,
    logical: Logical,
}

impl Column {
    fn typed<T: DataType<T: Stored>>(self) -> Fill {
        let mut leaf = Leaf::<T> { column: self, groups: 0, reader: None, left: 0 };
        Box::new(move |rows, cells| leaf.fill(rows, cells))
    }
}

struct Leaf<T: DataType> {
    column: Column,
    /// The row groups that have been started.
    groups: usize,
    reader: Option<Box<ColumnReaderImpl<T>>>,
    /// The rows that the current group still has.
    left: usize,
}

impl<T: DataType<T: Stored>> Leaf<T> {
    fn fill(&mut self, mut rows: usize, cells: &mut Cells) -> Result<()> {
        /// Few enough values to stay in cache until they are cells.
        const PIECE: usize = 1 << 10;
        let schema = self.column.metadata.file_metadata().schema_descr();
        let present = schema.column(self.column.leaf).max_def_level();
        let (mut levels, mut values, mut recent) = (Vec::new(), Vec::new(), Recent::new(rows));
        while rows > 0 {
            let Some(reader) = &mut self.reader else {
                self.next_group()?;
                continue;
            };
            let wanted = rows.min(self.left).min(PIECE);
            // At the end of a group, one more is asked for, which must not be there.
            let asked = wanted + usize::from(wanted == self.left);
            levels.clear();
            values.clear();
            if reader.read_records(asked, Some(&mut levels), None, &mut values)?.0 != wanted {
                return Err(damage("a column has another number of rows than the footer says"));
            }
            // A column that cannot have missing values has no levels.
            levels.resize(wanted, present);
            let (mut values, mut spelt) = (values.iter(), 0);
            for &level in &levels {
                if level < present {
                    cells.push_missing();
                    continue;
                }
                let value = values.next().filter(|_| level == present);
                let value = value.ok_or_else(|| damage("a row has no value"))?;
                spelt += cells.push(value, &self.column.logical, &mut recent).map_err(damage)?;
            }
            self.column.shared.expand(spelt as u64)?;
            (rows, self.left) = (rows - wanted, self.left - wanted);
            self.reader.take_if(|_| self.left == 0);
        }
        Ok(())
    }

    fn next_group(&mut self) -> Result<(), ParquetError> {
        let Column { shared, metadata, leaf, .. } = &self.column;
        let group = metadata.row_groups().get(self.groups);
        let group = group.ok_or_else(|| damage("the row groups end early"))?;
        self.groups += 1;
        self.left = usize::try_from(group.num_rows())?;
        if self.left > 0 {
            let chunk = group.column(*leaf);
            let pages = Box::new(Pages::new(shared, chunk, self.left)?);
            self.reader = Some(Box::new(ColumnReaderImpl::new(chunk.column_descr_ptr(), pages)));
        }
        Ok(())
    }
}
