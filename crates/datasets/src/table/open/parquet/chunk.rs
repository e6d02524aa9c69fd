//! The bytes of a Parquet file, held to the limit on what they expand to.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use parquet::basic::CompressionCodec;
use parquet::errors::Result;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::damage;
use crate::file::allowance;

/// The file that all columns read from, and what it has expanded to so far.
pub struct Shared {
    file: Mutex<File>,
    length: u64,
    expanded: AtomicU64,
    /// The memory of bodies that are done with. Fresh memory takes longer to touch than to fill.
    spare: Mutex<Vec<Vec<u8>>>,
}

impl Shared {
    pub fn new(file: File, length: u64) -> Self {
        Self {
            file: Mutex::new(file),
            length,
            expanded: AtomicU64::new(0),
            spare: Mutex::default(),
        }
    }

    pub fn expand(&self, bytes: u64) -> io::Result<()> {
        allowance::check(self.expanded.fetch_add(bytes, Relaxed).saturating_add(bytes), self.length)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A page as the file has it.
struct Body {
    bytes: Vec<u8>,
    shared: Arc<Shared>,
}

impl AsRef<[u8]> for Body {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        locked(&self.shared.spare).push(std::mem::take(&mut self.bytes));
    }
}

/// A place in the file.
pub struct Position {
    shared: Arc<Shared>,
    at: u64,
}

impl Read for Position {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut file = locked(&self.shared.file);
        file.seek(SeekFrom::Start(self.at))?;
        file.read(buffer).inspect(|&read| self.at += read as u64)
    }
}

/// The bytes of one column chunk. The library asks for a reader at each page's header, and then
/// for the bytes of its body.
pub struct Chunk {
    shared: Arc<Shared>,
    gzip: bool,
}

impl Chunk {
    pub fn new(shared: &Arc<Shared>, chunk: &ColumnChunkMetaData) -> Result<Self> {
        let start = chunk.dictionary_page_offset().unwrap_or(chunk.data_page_offset());
        let range = u64::try_from(start).ok().zip(u64::try_from(chunk.compressed_size()).ok());
        if range.is_none_or(|(start, size)| start + size > shared.length) {
            return Err(damage("a column lies outside the file"));
        }
        let gzip = chunk.compression_codec() == CompressionCodec::GZIP;
        Ok(Self { shared: Arc::clone(shared), gzip })
    }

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
        let size = expanded_size(header.fill_buf()?);
        self.shared.expand(size.ok_or_else(|| damage("a page has no header"))?)?;
        Ok(header)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        /// Deflate expands by 1032 at most, so a page below this size stays within 64 MiB.
        const HARMLESS: usize = 1 << 16;
        let mut body = locked(&self.shared.spare).pop().unwrap_or_default();
        body.resize(length, 0);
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
        Ok(Bytes::from_owner(Body { bytes: body, shared: Arc::clone(&self.shared) }))
    }
}

/// The second field of a page's header, after its type.
fn expanded_size(header: &[u8]) -> Option<u64> {
    /// Thrift's mark for "the next field, an `i32`".
    const NEXT: u8 = 0x15;
    let [NEXT, _, NEXT, size @ ..] = header else { return None };
    // The lowest bit is the sign.
    Some(varint(&mut &*size)? >> 1)
}

pub fn varint(bytes: &mut &[u8]) -> Option<u64> {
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
