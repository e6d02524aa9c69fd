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
    let named = |error: io::Error| {
        io::Error::new(error.kind(), format!("cannot write {}: {error}", path.display()))
    };
    let fill = |file: &File| {
        let mut writer = BufWriter::new(file);
        let result = write(&mut writer)?;
        writer.flush().map_err(named)?;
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
