use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use super::Access;
use super::destination::Destination;

/// Writes a file whole or not at all: what `write` gives goes into a temporary file beside it,
/// which then takes its name. If `write` fails, whatever was at `path` stays. While `write` runs
/// there is no file with a name, so a process that is killed then leaves nothing behind.
///
/// The file is never more open than `access` allows, nor than a file that it replaces. A symbolic
/// link is followed. A device, a pipe or an open descriptor such as `/dev/stdout` is written
/// directly, after what it already holds.
pub fn write_atomic<T, E: From<io::Error>>(
    path: impl AsRef<Path>,
    access: Access,
    write: impl FnOnce(&mut dyn Write) -> Result<T, E>,
) -> Result<T, E> {
    let path = path.as_ref();
    let named = |error| cannot_write(path.display(), error);
    let fill = |file: &File| {
        let mut writer = BufWriter::new(NamedWriter::new(file, path.display()));
        let result = write(&mut writer)?;
        writer.flush()?;
        Ok::<T, E>(result)
    };
    let (place, old) = match Destination::of(path).map_err(named)? {
        Destination::File { place, old } => (place, old),
        stream => return fill(&stream.open(path).map_err(named)?),
    };
    let folder = place.parent().unwrap_or(&place);
    let mut nameless = tempfile::tempfile_in(folder).map_err(named)?;
    let result = fill(&nameless)?;
    let mut publish = || {
        let options = if old.is_some() { Access::PRIVATE } else { access }.creating(&nameless)?;
        let temporary = tempfile::Builder::new().make_in(folder, |name| options.open(name))?;
        old.iter().try_for_each(|old| access.inherit(temporary.as_file(), old))?;
        nameless.rewind()?;
        io::copy(&mut nameless, &mut temporary.as_file())?;
        temporary.as_file().sync_all()?;
        temporary.persist(&place).map_err(|failure| failure.error)
    };
    publish().map_err(named)?;
    Ok(result)
}

/// A writer whose errors say what could not be written.
#[derive(Debug)]
pub struct NamedWriter<W> {
    writer: W,
    name: String,
}

impl<W> NamedWriter<W> {
    /// `name` stands for `writer` in messages.
    pub fn new(writer: W, name: impl Display) -> Self {
        Self { writer, name: name.to_string() }
    }
}

impl<W: Write> Write for NamedWriter<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| cannot_write(&self.name, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| cannot_write(&self.name, error))
    }
}

pub(crate) fn cannot_write(name: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}
