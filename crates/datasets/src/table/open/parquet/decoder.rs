//! The library's reader of a column, given its pages one at a time.
//!
//! It hands out a dictionary's values and never their places, and a copy of a text costs more than
//! the rest of its cell. So pages of places go to a reader of integers, whose dictionary is 0, 1, 2 …

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use parquet::basic::Encoding;
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{DataType, Int32Type};
use parquet::errors::Result;
use parquet::schema::types::{ColumnDescriptor, ColumnPath, Type, TypePtr};

use super::damage;
use crate::table::open::typed::{Cells, Logical, Recent, Stored};

pub struct Decoder<T: DataType> {
    pages: Sender<Page>,
    reader: Box<ColumnReaderImpl<T>>,
    /// The level of a row that has a value.
    present: i16,
    levels: Vec<i16>,
    values: Vec<T::T>,
}

impl<T: DataType> Decoder<T> {
    pub fn new(stored: TypePtr, present: i16) -> Self {
        let column = ColumnDescriptor::new(stored, present, 0, ColumnPath::new(Vec::new()));
        let (pages, queue) = channel();
        let reader = Box::new(ColumnReaderImpl::new(Arc::new(column), Box::new(Queue(queue))));
        Self { pages, reader, present, levels: Vec::new(), values: Vec::new() }
    }

    /// The values of a dictionary's page, which is a page of plain values without levels.
    pub fn dictionary(stored: TypePtr, page: &Page) -> Result<Vec<T::T>> {
        if !matches!(page.encoding(), Encoding::PLAIN | Encoding::PLAIN_DICTIONARY) {
            return Err(damage("a dictionary has an unknown encoding"));
        }
        let mut decoder = Self::new(stored, 0);
        decoder.give(Page::DataPage {
            buf: page.buffer().clone(),
            num_values: page.num_values(),
            encoding: Encoding::PLAIN,
            def_level_encoding: Encoding::RLE,
            rep_level_encoding: Encoding::RLE,
            statistics: None,
        });
        decoder.decode(page.num_values() as usize)?;
        Ok(decoder.values)
    }

    pub fn give(&self, page: Page) {
        // The receiver lives as long as the sender.
        _ = self.pages.send(page);
    }

    /// Decodes the next rows of the pages that it has been given.
    pub fn decode(&mut self, rows: usize) -> Result<()> {
        let Self { reader, present, levels, values, .. } = self;
        levels.clear();
        values.clear();
        if reader.read_records(rows, Some(levels), None, values)?.0 != rows {
            return Err(damage("a page has fewer rows than it says"));
        }
        // A column that cannot have missing values has no levels.
        levels.resize(rows, *present);
        match levels.iter().fold(0, |most, &level| level.max(most)) > *present {
            true => Err(damage("a row has no value")),
            false => Ok(()),
        }
    }

    /// Appends the rows that were last decoded. `entry` gives the value that a key stands for.
    #[inline]
    pub fn append<'a, V: Stored + 'a>(
        &'a self,
        cells: &mut Cells,
        logical: &Logical,
        recent: &mut Recent<T::T>,
        entry: impl Fn(&'a T::T) -> &'a V,
    ) -> Result<usize, &'static str>
    where
        T::T: Stored,
    {
        let mut values = self.values.iter().map(move |key| (key, entry(key)));
        if self.values.len() == self.levels.len() {
            return cells.extend::<_, V>(values.map(Some), logical, recent);
        }
        let value = |&level: &i16| if level == self.present { values.next() } else { None };
        cells.extend::<_, V>(self.levels.iter().map(value), logical, recent)
    }
}

impl Decoder<Int32Type> {
    /// One of places in a dictionary of so many values. It refuses any beyond them.
    pub fn of_places(num_values: u32, present: i16) -> Result<Self> {
        let stored = Type::primitive_type_builder("", Int32Type::get_physical_type()).build()?;
        let decoder = Self::new(Arc::new(stored), present);
        let buf = Vec::from_iter((0..num_values).map(u32::to_le_bytes)).into_flattened().into();
        let encoding = Encoding::PLAIN;
        decoder.give(Page::DictionaryPage { buf, num_values, encoding, is_sorted: false });
        Ok(decoder)
    }
}

struct Queue(Receiver<Page>);

impl Iterator for Queue {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.try_recv().ok().map(Ok)
    }
}

impl PageReader for Queue {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        self.next().transpose()
    }

    /// The library looks ahead only to skip rows, and in lists.
    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        Ok(None)
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.get_next_page().map(drop)
    }
}
