//! The pages of a Parquet file. The library allocates whatever a page claims to need, so each claim
//! is checked on its way there.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::data_type::ByteArray;
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use crate::file::allowance;

/// The file that all columns read from, and what it has expanded to so far.
pub struct Shared {
    file: Mutex<File>,
    pub length: u64,
    expanded: AtomicU64,
}

impl Shared {
    pub fn new(file: File, length: u64) -> Self {
        Self { file: Mutex::new(file), length, expanded: AtomicU64::new(0) }
    }

    pub fn expand(&self, bytes: u64) -> io::Result<()> {
        allowance::check(self.expanded.fetch_add(bytes, Relaxed).saturating_add(bytes), self.length)
    }
}

/// A place in the file.
pub struct Position {
    shared: Arc<Shared>,
    at: u64,
}

impl Read for Position {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = self.shared.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(self.at))?;
        file.read(buffer).inspect(|&read| self.at += read as u64)
    }
}

/// The bytes of one column chunk. The library asks for a reader at each page's header, and then
/// for the bytes of its body.
struct Chunk {
    shared: Arc<Shared>,
    gzip: bool,
}

impl Chunk {
    fn position(&self, at: u64) -> Position {
        Position { shared: Arc::clone(&self.shared), at }
    }
}

impl Length for Chunk {
    fn len(&self) -> u64 {
        self.shared.length
    }
}

impl ChunkReader for Chunk {
    type T = BufReader<Position>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        /// More than most headers have.
        const BUFFER: usize = 256;
        let mut header = BufReader::with_capacity(BUFFER, self.position(start));
        let size = expanded_size(io::BufRead::fill_buf(&mut header)?);
        self.shared.expand(size.ok_or_else(|| damage("a page has no header"))?)?;
        Ok(header)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        /// Deflate expands by 1032 at most, so a page below this size stays within 64 MiB.
        const HARMLESS: usize = 1 << 16;
        let mut body = vec![0; length];
        self.position(start).read_exact(&mut body)?;
        // The library inflates a page to its end, whatever its header says.
        if self.gzip && length > HARMLESS {
            let (mut decoder, mut expanded) = (flate2::read::MultiGzDecoder::new(&body[..]), 0);
            let mut buffer = vec![0; HARMLESS];
            while let Ok(read @ 1..) = decoder.read(&mut buffer) {
                expanded += read as u64;
                allowance::check(expanded, self.shared.length)?;
            }
        }
        Ok(body.into())
    }
}

/// The pages of one column chunk.
pub struct Pages {
    pages: SerializedPageReader<Chunk>,
    shared: Arc<Shared>,
    optional: bool,
    rows: usize,
}

impl Pages {
    pub fn new(shared: &Arc<Shared>, chunk: &ColumnChunkMetaData, rows: usize) -> Result<Self> {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let range = u64::try_from(start).ok().zip(u64::try_from(chunk.compressed_size()).ok());
        if range.is_none_or(|(start, size)| start + size > shared.length) {
            return Err(damage("a column lies outside the file"));
        }
        let gzip = chunk.compression_codec() == CompressionCodec::GZIP;
        let bytes = Arc::new(Chunk { shared: Arc::clone(shared), gzip });
        let pages = SerializedPageReader::new(bytes, chunk, rows, None)?;
        let optional = chunk.column_descr().max_def_level() > 0;
        Ok(Self { pages, shared: Arc::clone(shared), optional, rows })
    }

    fn check(&self, page: &mut Page) -> Result<()> {
        let (count, bytes) = (page.num_values() as usize, page.buffer().clone());
        let levels = match *page {
            Page::DictionaryPage { .. } => {
                return Ok(self.shared.expand(count as u64 * size_of::<ByteArray>() as u64)?);
            }
            Page::DataPage { .. } if !self.optional => 0,
            Page::DataPage { .. } => {
                bytes.first_chunk().map_or(0, |&length| 4 + u32::from_le_bytes(length) as usize)
            }
            Page::DataPageV2 { def_levels_byte_len, rep_levels_byte_len, .. } => {
                def_levels_byte_len as usize + rep_levels_byte_len as usize
            }
        };
        let lists = match page.encoding() {
            Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
            Encoding::DELTA_BYTE_ARRAY => 2,
            _ => 0,
        };
        let mut values = bytes.get(levels..).unwrap_or_default();
        // The library cannot be asked for a value of no deltas, as it can for one of no plain values.
        if let Page::DataPage { buf, encoding, .. } | Page::DataPageV2 { buf, encoding, .. } = page
            && *encoding == Encoding::DELTA_BINARY_PACKED
            && skip_deltas(&mut { values }, 0).is_some()
        {
            buf.truncate(levels);
            *encoding = Encoding::PLAIN;
        }
        let lists = if values.is_empty() { 0 } else { lists };
        let lengths =
            Option::<Vec<u64>>::from_iter((0..lists).map(|_| skip_deltas(&mut values, count)));
        if count <= self.rows && lengths.is_some_and(|all| all.first() == all.last()) {
            Ok(())
        } else {
            Err(damage("a page's counts of values do not fit"))
        }
    }
}

impl Iterator for Pages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        let mut page = self.pages.get_next_page()?;
        page.iter_mut().try_for_each(|page| self.check(page))?;
        Ok(page)
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.pages.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.pages.skip_next_page()
    }
}

pub fn damage(what: &str) -> ParquetError {
    ParquetError::General(what.to_owned())
}

/// The second field of a page's header, after its type.
fn expanded_size(header: &[u8]) -> Option<u64> {
    /// Thrift's mark for "the next field, an `i32`".
    const NEXT: u8 = 0x15;
    let [NEXT, _, NEXT, size @ ..] = header else { return None };
    // The lowest bit is the sign.
    Some(varint(&mut &*size)? >> 1)
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = bytes.split_off_first()?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(value);
        }
    }
    None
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
