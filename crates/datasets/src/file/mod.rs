//! A data file, whose first bytes tell what it holds.

#[cfg(any(feature = "compression", feature = "parquet", feature = "workbooks"))]
pub(crate) mod allowance;
#[cfg(feature = "compression")]
mod compressed;
mod signature;

use std::fmt;
use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read};
use std::path::Path;

pub(crate) use signature::Signature;

use crate::{Error, Fault};

type Stream = Box<dyn Read + Send>;

/// A file or a stream of data in any format that this crate reads. Its content decides, not its name.
///
/// | Content | Cargo feature |
/// |---|---|
/// | delimited text, LIBSVM | |
/// | any of these, compressed with gzip or zstd | `compression` |
/// | Parquet | `parquet` |
/// | Excel's `.xlsx`, `.xlsm` and `.xls` | `workbooks` |
///
/// ```
/// use dualfit_datasets::{DataFile, Header};
///
/// let file = DataFile::from_stream("x,y\n1,2\n".as_bytes(), "input")?;
/// assert_eq!(file.table(Header::Auto)?.names(), ["x", "y"]);
/// # Ok::<(), dualfit_datasets::Error>(())
/// ```
pub struct DataFile {
    pub(crate) name: String,
    pub(crate) signature: Signature,
    stream: Stream,
    /// The same bytes, if they can be read in any order.
    file: Option<File>,
    /// The bytes of the regular file that they come from, compressed or not.
    pub(crate) stored: Option<u64>,
}

impl DataFile {
    /// Takes an open file, which may be a pipe. `name` stands for it in messages.
    pub fn new(file: File, name: &str) -> Result<Self, Error> {
        let stored = file.metadata().ok().filter(Metadata::is_file).map(|metadata| metadata.len());
        let again = stored.and_then(|_| file.try_clone().ok());
        Self { stored, ..Self::recognise(Box::new(file), again, name)? }.unpacked()
    }

    /// Takes a stream. Parquet and workbooks, which are read from their end, are copied from it
    /// to a temporary file.
    pub fn from_stream(stream: impl Read + Send + 'static, name: &str) -> Result<Self, Error> {
        Self::recognise(Box::new(stream), None, name)?.unpacked()
    }

    /// Whether a file holds a table, as its name's ending says or else the first bytes of Parquet
    /// or a workbook. Nothing is read from a pipe.
    pub fn is_table(path: &Path) -> bool {
        const TABLES: [&str; 9] =
            ["csv", "tsv", "txt", "parquet", "pq", "xlsx", "xlsm", "xlsb", "xls"];
        const PACKED: [&str; 4] = ["gz", "gzip", "zst", "zstd"];
        let ends_in = |path: &Path, endings: &[&str]| {
            let ending = path.extension().unwrap_or_default();
            endings.iter().any(|known| ending.eq_ignore_ascii_case(known))
        };
        let inner = if ends_in(path, &PACKED) { path.with_extension("") } else { path.into() };
        let signature = || File::open(path).and_then(|mut file| Signature::read(&mut file));
        ends_in(&inner, &TABLES)
            || (path.is_file() && signature().is_ok_and(|(signature, _)| signature.is_table()))
    }

    /// The text, decompressed, for a reader such as [`libsvm::read`](crate::libsvm::read).
    pub fn text(self) -> Result<impl Read + Send, Error> {
        match self.signature {
            Signature::Text => Ok(self.stream),
            table if table.is_table() => Err(self.refuse(format!(
                "this is {table}, not a LIBSVM file; a table needs --format table, or a model \
                 that was fitted to a table"
            ))),
            _ => Err(self.unsupported()),
        }
    }

    /// The bytes that there are to read, if that is known.
    pub(crate) fn length(&self) -> Option<u64> {
        self.file.as_ref().and(self.stored)
    }

    fn recognise(mut stream: Stream, file: Option<File>, name: &str) -> Result<Self, Error> {
        let (signature, head) =
            Signature::read(&mut stream).map_err(|error| Fault::Io(error).in_file(name))?;
        // A terminal that has ended its input would wait for more if it were asked again.
        if head.len() < Signature::BYTES {
            stream = Box::new(io::empty());
        }
        let stream = Box::new(Cursor::new(head).chain(stream));
        Ok(Self { name: name.to_owned(), signature, stream, file, stored: None })
    }

    /// Takes off one layer of compression.
    fn unpacked(self) -> Result<Self, Error> {
        #[cfg(feature = "compression")]
        if matches!(self.signature, Signature::Gzip | Signature::Zstd) {
            let stream = compressed::Unpacked::new(self.stream, self.signature);
            let stream = stream.map_err(|error| Fault::Io(error).in_file(&self.name))?;
            let inner = Self::recognise(Box::new(stream), None, &self.name)?;
            return match inner.signature {
                Signature::Gzip | Signature::Zstd => {
                    Err(inner.refuse("the file is compressed twice; decompress it first".into()))
                }
                _ => Ok(Self { stored: self.stored, ..inner }),
            };
        }
        Ok(self)
    }

    /// The bytes as a file that can seek, and its length.
    #[cfg(any(feature = "parquet", feature = "workbooks"))]
    pub(crate) fn seekable(mut self) -> Result<(File, u64), Error> {
        let mut copy = || {
            let mut copy = tempfile::tempfile().map_err(|error| {
                io::Error::other(format!("cannot make a temporary copy: {error}"))
            })?;
            io::copy(&mut self.stream, &mut copy).map(|_| copy)
        };
        let file = self.file.map_or_else(&mut copy, Ok);
        let sized = file.and_then(|file| file.metadata().map(|metadata| (file, metadata.len())));
        sized.map_err(|error| Fault::Io(error).in_file(&self.name))
    }

    /// The error for a format that has no reader, or whose reader is not compiled in.
    pub(crate) fn unsupported(&self) -> Error {
        self.refuse(format!("this is {}; {}", self.signature, self.signature.remedy()))
    }

    fn refuse(&self, message: String) -> Error {
        Fault::Unreadable(message).in_file(&self.name)
    }
}

impl fmt::Debug for DataFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("DataFile")
            .field("name", &self.name)
            .field("signature", &self.signature)
            .field("seekable", &self.file.is_some())
            .finish_non_exhaustive()
    }
}
