use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

/// Writes a file whole or not at all: what `write` gives goes into a temporary file beside it,
/// which then takes its name. If `write` fails, whatever was at `path` stays. While `write` runs
/// there is no file with a name, so a process that is killed then leaves nothing behind.
///
/// A symbolic link is followed, a replaced file keeps its permissions, and a device or pipe, which
/// cannot be replaced, is written directly.
pub fn write_atomic<T, E: From<io::Error>>(
    path: impl AsRef<Path>,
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
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fill(&File::create(path).map_err(named)?);
    }
    let place = path.canonicalize().or_else(|_| std::path::absolute(path)).map_err(named)?;
    let folder = place.parent().unwrap_or(&place);
    let mut nameless = tempfile::tempfile_in(folder).map_err(named)?;
    let result = fill(&nameless)?;
    let mut builder = tempfile::Builder::new();
    // Without this the file would be private; with it, the umask decides, as for any new file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let temporary = builder.tempfile_in(folder).map_err(named)?;
    if let Some(old) = old {
        temporary.as_file().set_permissions(old.permissions()).map_err(named)?;
    }
    nameless
        .rewind()
        .and_then(|()| io::copy(&mut nameless, &mut temporary.as_file()))
        .map_err(named)?;
    temporary.as_file().sync_all().map_err(named)?;
    temporary.persist(&place).map_err(|failure| named(failure.error))?;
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

fn cannot_write(name: impl Display, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}
