//! One stored column, read a piece at a time through all the row groups.

use std::sync::Arc;

use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::data_type::{
    BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType, Int32Type,
    Int64Type, Int96Type,
};
use parquet::errors::Result;
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::ColumnDescPtr;

use super::chunk::Shared;
use super::damage;
use super::decoder::Decoder;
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
        let mut leaf = Leaf::<T> { column: self, groups: 0, group: None };
        Box::new(move |rows, cells| leaf.fill(rows, cells))
    }
}

struct Leaf<T: DataType> {
    column: Column,
    /// The row groups that have been started.
    groups: usize,
    group: Option<Box<Group<T>>>,
}

impl<T: DataType<T: Stored>> Leaf<T> {
    fn fill(&mut self, mut rows: usize, cells: &mut Cells) -> Result<()> {
        while rows > 0 {
            let Some(group) = &mut self.group else {
                self.next_group()?;
                continue;
            };
            let wanted = rows.min(group.left);
            group.fill(wanted, &self.column, cells)?;
            rows -= wanted;
            self.group.take_if(|group| group.left == 0);
        }
        Ok(())
    }

    fn next_group(&mut self) -> Result<()> {
        let Column { shared, metadata, leaf, .. } = &self.column;
        let group = metadata.row_groups().get(self.groups);
        let group = group.ok_or_else(|| damage("the row groups end early"))?;
        self.groups += 1;
        let left = usize::try_from(group.num_rows())?;
        if left > 0 {
            let chunk = group.column(*leaf);
            let (pages, stored) = (Pages::new(shared, chunk, left)?, chunk.column_descr_ptr());
            let values = Decoder::new(stored.self_type_ptr(), stored.max_def_level());
            let (dictionary, in_page, has_places) = (None, 0, false);
            let group = Group { pages, stored, values, dictionary, left, in_page, has_places };
            self.group = Some(Box::new(group));
        }
        Ok(())
    }
}

/// The column's part of a row group.
struct Group<T: DataType> {
    pages: Pages,
    stored: ColumnDescPtr,
    values: Decoder<T>,
    /// Its values, and the decoder of places among them.
    dictionary: Option<(Vec<T::T>, Decoder<Int32Type>)>,
    /// The rows that it still has, and those of them in the current page.
    left: usize,
    in_page: usize,
    /// Whether that page holds places in the dictionary.
    has_places: bool,
}

impl<T: DataType<T: Stored>> Group<T> {
    fn fill(&mut self, mut rows: usize, column: &Column, cells: &mut Cells) -> Result<()> {
        /// Few enough values to stay in cache until they are cells.
        const PIECE: usize = 1 << 10;
        let (mut recent_values, mut recent_places) = (None, None);
        while rows > 0 {
            if self.in_page == 0 {
                self.next_page()?;
            }
            let wanted = rows.min(self.in_page).min(PIECE);
            let spelt = match &mut self.dictionary {
                Some((values, places)) if self.has_places => {
                    places.decode(wanted)?;
                    let recent = recent_places.get_or_insert_with(|| Recent::new(rows));
                    let values = &values[..];
                    places.append(cells, &column.logical, recent, move |&k| &values[k as usize])
                }
                _ => {
                    self.values.decode(wanted)?;
                    let recent = recent_values.get_or_insert_with(|| Recent::new(rows));
                    self.values.append(cells, &column.logical, recent, |value| value)
                }
            };
            column.shared.expand(spelt.map_err(damage)? as u64)?;
            rows -= wanted;
            self.in_page -= wanted;
            self.left -= wanted;
        }
        // At the end of a group, one more page is asked for, which must not be there.
        if self.left == 0 { self.next_page() } else { Ok(()) }
    }

    /// Goes on to a page that has rows, or to the end if no row is left.
    fn next_page(&mut self) -> Result<()> {
        let miscount = || damage("a column has another number of rows than the footer says");
        while let Some(page) = self.pages.next().transpose()? {
            if page.is_dictionary_page() {
                self.take_dictionary(&page)?;
                continue;
            }
            self.in_page = page.num_values() as usize;
            self.has_places =
                matches!(page.encoding(), Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY);
            match &self.dictionary {
                _ if self.in_page == 0 => continue,
                _ if self.in_page > self.left => return Err(miscount()),
                _ if !self.has_places => self.values.give(page),
                Some((_, places)) => places.give(page),
                None => return Err(damage("a column lacks its dictionary")),
            }
            return Ok(());
        }
        if self.left == 0 { Ok(()) } else { Err(miscount()) }
    }

    fn take_dictionary(&mut self, page: &Page) -> Result<()> {
        let values = Decoder::<T>::dictionary(self.stored.self_type_ptr(), page)?;
        let places = Decoder::of_places(page.num_values(), self.stored.max_def_level())?;
        match self.dictionary.replace((values, places)) {
            Some(_) => Err(damage("a column has two dictionaries")),
            None => Ok(()),
        }
    }
}
