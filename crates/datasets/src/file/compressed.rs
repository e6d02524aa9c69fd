//! gzip and zstd streams, held to the limit on what they expand to.

use std::io::{self, Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Signature, Stream, allowance};

/// The bytes of all the members or frames of a compressed stream.
pub struct Unpacked {
    decoder: Decoder,
    /// A second decoder for the start of the stream. If that expands suspiciously, this one runs
    /// ahead and keeps nothing, so the refusal comes before a reader has filled the memory.
    scout: Option<Decoder>,
}

impl Unpacked {
    pub fn new(mut packed: Stream, signature: Signature) -> io::Result<Self> {
        /// With gzip at its best, this expands to many times the limit.
        const SCOUTED: u64 = 8 << 20;
        let mut start = Vec::new();
        packed.by_ref().take(SCOUTED).read_to_end(&mut start)?;
        let start = Cursor::new(Arc::<[u8]>::from(start));
        let scout = Some(Decoder::new(start.clone(), signature)?);
        Ok(Self { decoder: Decoder::new(start.chain(packed), signature)?, scout })
    }
}

impl Read for Unpacked {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// An excess that a reader can still store at little cost.
        const SUSPICIOUS: u64 = 4 << 20;
        let excess = allowance::excess(self.decoder.expanded, self.decoder.packed.load(Relaxed));
        // The scout's bytes end early, so its other errors mean nothing.
        if let Some(mut scout) = self.scout.take_if(|_| excess > SUSPICIOUS)
            && let Err(error) = io::copy(&mut scout, &mut io::sink())
            && error.kind() == ErrorKind::FileTooLarge
        {
            return Err(error);
        }
        self.decoder.read(buffer)
    }
}

struct Decoder {
    stream: Stream,
    signature: Signature,
    packed: Arc<AtomicU64>,
    expanded: u64,
}

impl Decoder {
    fn new(source: impl Read + Send + 'static, signature: Signature) -> io::Result<Self> {
        let packed = Arc::default();
        let source = Counted { source, bytes: Arc::clone(&packed) };
        let stream: Stream = match signature {
            Signature::Gzip => Box::new(flate2::read::MultiGzDecoder::new(source)),
            _ => Box::new(zstd::Decoder::new(source)?),
        };
        Ok(Self { stream, signature, packed, expanded: 0 })
    }
}

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stream.read(buffer).map_err(|error| match error.raw_os_error() {
            Some(_) => error,
            None => io::Error::new(
                ErrorKind::InvalidData,
                format!("this is {}, but it is damaged or cut short ({error})", self.signature),
            ),
        })?;
        self.expanded += read as u64;
        allowance::check(self.expanded, self.packed.load(Relaxed))?;
        Ok(read)
    }
}

struct Counted<R> {
    source: R,
    bytes: Arc<AtomicU64>,
}

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.source.read(buffer)?;
        self.bytes.fetch_add(read as u64, Relaxed);
        Ok(read)
    }
}
