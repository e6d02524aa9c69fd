//! The pages of a column chunk. The library allocates for as many values as a page claims, and
//! panics if some kinds of page have too few, so each page is looked at on its way there.

use std::sync::Arc;

use parquet::basic::{Encoding, Type};
use parquet::column::page::Page;
use parquet::data_type::ByteArray;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::SerializedPageReader;

use super::chunk::{Chunk, Shared, varint};
use super::damage;

pub struct Pages {
    pages: SerializedPageReader<Chunk>,
    shared: Arc<Shared>,
    optional: bool,
    /// Whether each plain value starts with its length.
    sized: bool,
    rows: usize,
}

impl Pages {
    pub fn new(shared: &Arc<Shared>, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let bytes = Arc::new(Chunk::new(shared, chunk)?);
        Ok(Self {
            pages: SerializedPageReader::new(bytes, chunk, rows, None)?,
            shared: Arc::clone(shared),
            optional: chunk.column_descr().max_def_level() > 0,
            sized: chunk.column_type() == Type::BYTE_ARRAY,
            rows,
        })
    }

    /// Where the values start, after the levels that say which rows have one.
    fn values_start(&self, page: &Page) -> usize {
        match page {
            Page::DataPage { buf, def_level_encoding: Encoding::RLE, .. } if self.optional => {
                buf.len() - after_sized(buf).map_or(0, <[u8]>::len)
            }
            // The first writers packed a bit for each row.
            Page::DataPage { num_values, .. } if self.optional => num_values.div_ceil(8) as usize,
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                *def_levels_byte_len as usize + *rep_levels_byte_len as usize
            }
            _ => 0,
        }
    }

    fn make_safe(&self, page: &mut Page) -> Result<()> {
        let (count, is_dictionary) = (page.num_values() as usize, page.is_dictionary_page());
        let misfit = || damage("a page's counts of values do not fit");
        if is_dictionary {
            self.shared.expand(count as u64 * size_of::<ByteArray>() as u64)?;
        } else if count > self.rows {
            return Err(misfit());
        }
        let start = self.values_start(page);
        let (Page::DictionaryPage { buf, encoding, .. }
        | Page::DataPage { buf, encoding, .. }
        | Page::DataPageV2 { buf, encoding, .. }) = page;
        let mut values = buf.get(start..).ok_or_else(misfit)?;
        match *encoding {
            // After the last whole value comes a length that no page has, which is an error.
            _ if self.sized && (is_dictionary || *encoding == Encoding::PLAIN) => {
                while let Some(rest) = after_sized(values) {
                    values = rest;
                }
                *buf = [&buf[..buf.len() - values.len()], &i32::MAX.to_le_bytes()].concat().into();
            }
            // So is a value from no plain values, unlike one from no deltas.
            Encoding::DELTA_BINARY_PACKED if skip_deltas(&mut values, 0).is_some() => {
                buf.truncate(start);
                *encoding = Encoding::PLAIN;
            }
            Encoding::DELTA_LENGTH_BYTE_ARRAY if !values.is_empty() => {
                skip_deltas(&mut values, count).ok_or_else(misfit)?;
            }
            Encoding::DELTA_BYTE_ARRAY if !values.is_empty() => {
                let prefixes = skip_deltas(&mut values, count).ok_or_else(misfit)?;
                skip_deltas(&mut values, count).filter(|&n| n == prefixes).ok_or_else(misfit)?;
            }
            _ => {}
        }
        Ok(())
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        let page = self.pages.next()?;
        Some(page.and_then(|mut page| self.make_safe(&mut page).map(|()| page)))
    }
}

/// What follows a length of four bytes, and that many more.
fn after_sized(bytes: &[u8]) -> Option<&[u8]> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.get(u32::from_le_bytes(*length) as usize..)
}

/// Steps over integers in the encoding `DELTA_BINARY_PACKED`, and counts them if there are at most
/// `most`.
fn skip_deltas(bytes: &mut &[u8], most: usize) -> Option<u64> {
    let (block, parts) = (varint(bytes)?, varint(bytes)?);
    let count = varint(bytes).filter(|&count| count <= most as u64)?;
    let part = block.checked_div(parts).filter(|&part| part > 0)?;
    // The header ends with the first value. A block starts with its least step.
    varint(bytes)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        varint(bytes)?;
        for &bits in bytes.split_off(..usize::try_from(parts).ok()?)? {
            let length = if left > 0 { part.checked_mul(bits.into())? / 8 } else { 0 };
            bytes.split_off(..usize::try_from(length).ok()?)?;
            left = left.saturating_sub(part);
        }
    }
    Some(count)
}
