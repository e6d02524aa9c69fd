//! Bytes to lines of text, for every reader.

use std::io::{self, BufReader, Read};

use encoding_rs::{Encoding, UTF_8};
use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::Fault;

/// UTF-8 without a byte-order mark.
pub(crate) type Decoded<R> = DecodeReaderBytes<R, Vec<u8>>;

pub(crate) fn encoding(label: &str) -> Result<&'static Encoding, Fault> {
    Encoding::for_label_no_replacement(label.as_bytes())
        .ok_or_else(|| Fault::Encoding(label.into()))
}

/// A byte-order mark overrules the `encoding`. UTF-8 passes unchecked, so that a reader can say
/// where it is wrong.
pub(crate) fn decoded<R: Read>(source: R, encoding: Option<&'static Encoding>) -> Decoded<R> {
    let encoding = encoding.filter(|&encoding| encoding != UTF_8);
    let mut builder = DecodeReaderBytesBuilder::new();
    builder.encoding(encoding).bom_override(true).utf8_passthru(encoding.is_none());
    builder.strip_bom(true).build(source)
}

/// UTF-8 without a byte-order mark, whose lines end in `\n`.
pub(crate) type Text<R> = BufReader<LineEnds<Decoded<R>>>;

pub(crate) fn text<R: Read>(source: R) -> Text<R> {
    const BUFFER: usize = 1 << 16;
    BufReader::with_capacity(
        BUFFER,
        LineEnds { source: decoded(source, None), after_return: false },
    )
}

/// Turns `\r\n` and `\r` into `\n`, so that lines are counted as an editor counts them.
pub(crate) struct LineEnds<R> {
    source: R,
    after_return: bool,
}

impl<R: Read> Read for LineEnds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.source.read(buffer)?;
            if read == 0 || !(self.after_return || buffer[..read].contains(&b'\r')) {
                return Ok(read);
            }
            let mut kept = 0;
            for i in 0..read {
                let byte = buffer[i];
                buffer[kept] = if byte == b'\r' { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
            }
            if kept > 0 {
                return Ok(kept);
            }
        }
    }
}
