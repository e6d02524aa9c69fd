//! Bytes to lines of text, for every reader.

use std::io::{self, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

/// UTF-8 without a byte-order mark, whose lines end in `\n`.
pub(crate) type Text<R> = BufReader<LineEnds<DecodeReaderBytes<R, Vec<u8>>>>;

pub(crate) fn text<R: Read>(source: R) -> Text<R> {
    const BUFFER: usize = 1 << 16;
    let source = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    BufReader::with_capacity(BUFFER, LineEnds { source, after_return: false })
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
