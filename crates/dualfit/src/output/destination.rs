//! What the name of an output stands for.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// As many symbolic links in a row as Linux follows.
const LINKS: usize = 40;

pub(super) enum Destination {
    /// A regular file, which may not be there yet, under its name without links.
    File { place: PathBuf, old: Option<Metadata> },
    /// A device, a pipe, or what another process has open.
    Stream,
    /// What this process has open under a number, as `/dev/stdout` and `/dev/fd/3` name it.
    Descriptor(i32),
}

impl Destination {
    /// Follows links one at a time: the one that stands for a descriptor leads on to the file
    /// behind it, which is not this program's to replace.
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut place = std::path::absolute(path)?;
        for _ in 0..LINKS {
            let (Some(folder), Some(name)) = (place.parent(), place.file_name()) else { break };
            let folder = folder.canonicalize()?;
            let number = name.to_str().and_then(|name| name.parse().ok());
            let in_proc = folder.starts_with("/proc") && folder.ends_with("fd");
            if let Some(number) = number.filter(|_| in_proc || folder == Path::new("/dev/fd")) {
                fs::metadata(&place)?;
                let own = Path::new("/proc/self").canonicalize();
                let own = !in_proc || own.is_ok_and(|own| folder.starts_with(own));
                return Ok(if own { Self::Descriptor(number) } else { Self::Stream });
            }
            place = folder.join(name);
            match fs::symlink_metadata(&place).ok() {
                Some(link) if link.is_symlink() => place = folder.join(place.read_link()?),
                Some(other) if !other.is_file() => break,
                old => return Ok(Self::File { place, old }),
            }
        }
        Ok(Self::Stream)
    }

    /// Opens a stream or a descriptor to write on from where it stands.
    pub fn open(&self, path: &Path) -> io::Result<File> {
        #[cfg(unix)]
        if let Self::Descriptor(number) = *self {
            // A copy shares the position with whatever else writes to the descriptor, where
            // opening its name would start a position of its own.
            #[allow(unsafe_code, reason = "no safe function takes a descriptor by its number")]
            // SAFETY: `of` has found it open, and it is borrowed only to be copied.
            let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(number) };
            return descriptor.try_clone_to_owned().map(File::from);
        }
        File::options().append(true).open(path)
    }
}

/// Whether [`write_atomic`](crate::write_atomic) to this path would replace a file that holds
/// something.
pub fn replaces_file(path: impl AsRef<Path>) -> bool {
    let found = Destination::of(path.as_ref());
    matches!(found, Ok(Destination::File { old: Some(old), .. }) if old.len() > 0)
}
