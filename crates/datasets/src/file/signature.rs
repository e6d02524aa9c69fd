//! The bytes that each format starts with.

use std::fmt;
use std::io::{self, Read};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signature {
    Text,
    Gzip,
    Zstd,
    Parquet,
    /// A zip archive, as `.xlsx` is.
    Zip,
    /// Microsoft's compound file, as `.xls` is, and any workbook with a password.
    Compound,
    /// A format that has no reader here, and what to do about it.
    Foreign(&'static str, &'static str),
}

impl Signature {
    /// As many as the longest signature has.
    pub const BYTES: usize = 8;

    /// The signature of a stream, and the bytes that were taken from it.
    pub fn read(stream: &mut impl Read) -> io::Result<(Self, Vec<u8>)> {
        let mut head = Vec::new();
        stream.take(Self::BYTES as u64).read_to_end(&mut head)?;
        Ok((Self::of(&head), head))
    }

    fn of(head: &[u8]) -> Self {
        const UNPACK: &str = "decompress it first, or use gzip or zstd";
        const CONVERT: &str = "save the table as Parquet or CSV";
        match head {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // A frame, or one that decoders skip, as pzstd starts with.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            // A table of text may start with a column called PAR1, but with no control byte then.
            [b'P', b'A', b'R', b'1', 0..=8 | 0x0e..=0x1f, ..] => Self::Parquet,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::Compound,
            [b'B', b'Z', b'h', b'1'..=b'9', b'1', b'A', b'Y', b'&'] => {
                Self::Foreign("a bzip2 file", UNPACK)
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Self::Foreign("an xz file", UNPACK),
            b"ARROW1\0\0" => Self::Foreign("an Arrow or Feather file", CONVERT),
            _ => Self::Text,
        }
    }

    pub fn is_table(self) -> bool {
        matches!(self, Self::Parquet | Self::Zip | Self::Compound)
    }

    /// What to do about a file that cannot be read.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Text => "",
            Self::Gzip | Self::Zstd => "to read it, turn on the cargo feature `compression`",
            Self::Parquet => "to read it, turn on the cargo feature `parquet`",
            Self::Zip | Self::Compound => "to read it, turn on the cargo feature `workbooks`",
            Self::Foreign(_, remedy) => remedy,
        }
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "text",
            Self::Gzip => "a gzip file",
            Self::Zstd => "a zstd file",
            Self::Parquet => "a Parquet file",
            Self::Zip => "a workbook or another zip archive",
            Self::Compound => "a workbook",
            Self::Foreign(name, _) => name,
        })
    }
}
