//! Who may read an input, and so what is made from it.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::path::Path;

use super::destination::Destination;

const OWNER: u32 = 0o700;
const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
/// The bits that let both the group and all others read.
const PUBLIC: u32 = 0o044;
/// What a new file asks for, before the umask.
const NEW: u32 = 0o666;

/// The most that a file may allow, if it is to be no more open than those it was made from. The
/// default allows anything, and so do files that everyone can read.
///
/// It goes by Unix modes and groups. On other systems a file inherits its folder's rules.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Access {
    /// The permission bits that a file of any group may have.
    mode: u32,
    /// The one group whose files may have more, and those bits.
    group: Option<(u32, u32)>,
}

impl Default for Access {
    fn default() -> Self {
        Self { mode: u32::MAX, group: None }
    }
}

/// A pipe or a device sets no limit: its mode says nothing of the data that passes through it.
impl From<&Metadata> for Access {
    fn from(file: &Metadata) -> Self {
        match mode_and_group(file) {
            Some((mode, group)) if file.is_file() && mode & PUBLIC != PUBLIC => {
                Self::exactly(mode, group)
            }
            _ => Self::default(),
        }
    }
}

impl Access {
    /// That of a file. One that is not there sets no limit.
    pub fn of(path: impl AsRef<Path>) -> Self {
        fs::metadata(path).as_ref().map(Self::from).unwrap_or_default()
    }

    /// What both allow.
    pub fn and(self, other: Self) -> Self {
        let groups = [self.group, other.group].into_iter().flatten();
        let bits = groups.map(|(group, _)| (group, self.mode_in(group) & other.mode_in(group)));
        Self { mode: self.mode & other.mode, group: bits.max_by_key(|&(_, bits)| bits) }
    }

    fn exactly(mode: u32, group: u32) -> Self {
        // In a file of another group, anyone may be a member or not, so gets what both had.
        let anyone = (mode >> 3) & mode & OTHERS;
        let own = (mode & GROUP != anyone << 3 || mode & OTHERS != anyone).then_some(OWNER | mode);
        Self { mode: OWNER | anyone << 3 | anyone, group: own.map(|bits| (group, bits)) }
    }

    fn mode_in(self, group: u32) -> u32 {
        self.group.filter(|&(own, _)| own == group).map_or(self.mode, |(_, bits)| bits)
    }

    /// The options that make a new file beside `sibling`, a new file whose group it will share.
    pub(super) fn creating(self, sibling: &File) -> io::Result<OpenOptions> {
        let mut options = File::options();
        options.write(true).create_new(true);
        #[cfg(unix)]
        if let Some((_, group)) = mode_and_group(&sibling.metadata()?) {
            std::os::unix::fs::OpenOptionsExt::mode(&mut options, NEW & self.mode_in(group));
        }
        Ok(options)
    }

    /// For a file that no one else is to open yet.
    pub(super) const PRIVATE: Self = Self { mode: OWNER, group: None };

    /// Gives a file the group and the permissions of `old`, as far as they are allowed.
    pub(super) fn inherit(self, file: &File, old: &Metadata) -> io::Result<()> {
        #[cfg(unix)]
        if let Some((mode, group)) = mode_and_group(old) {
            use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
            // Only a member can give a file to a group. If this fails, the mode makes up for it.
            let _ = fchown(file, None, Some(group));
            let allowed = self.and(Self::exactly(mode, group)).mode_in(file.metadata()?.gid());
            return file.set_permissions(fs::Permissions::from_mode(mode & allowed));
        }
        file.set_permissions(old.permissions())
    }

    /// Makes an empty file for something else to fill, unless there is one.
    pub(crate) fn create(self, path: &Path) -> io::Result<()> {
        if let Destination::File { place, old: None } = Destination::of(path)? {
            let sibling = tempfile::tempfile_in(place.parent().unwrap_or(&place))?;
            self.creating(&sibling)?.open(place)?;
        }
        Ok(())
    }

    /// Takes from a file that is there whatever it allows beyond this.
    pub(crate) fn restrict(self, path: &Path) -> io::Result<()> {
        let old = fs::metadata(path)?;
        match mode_and_group(&old) {
            Some((mode, group)) if mode & !self.mode_in(group) != 0 => {
                self.inherit(&File::open(path)?, &old)
            }
            _ => Ok(()),
        }
    }
}

#[cfg(unix)]
fn mode_and_group(file: &Metadata) -> Option<(u32, u32)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.mode() & (OWNER | GROUP | OTHERS), file.gid()))
}

#[cfg(not(unix))]
fn mode_and_group(_: &Metadata) -> Option<(u32, u32)> {
    None
}

#[cfg(test)]
mod tests {
    use super::Access;

    #[test]
    fn a_group_may_read_only_what_it_could_read_in_every_input() {
        let (staff, guests) = (50, 60);
        let shared = Access::exactly(0o640, staff);
        assert_eq!([staff, guests].map(|group| shared.mode_in(group)), [0o740, 0o700]);
        assert_eq!(shared.and(Access::default()), shared);
        assert_eq!(shared.and(Access::exactly(0o660, staff)).mode_in(staff), 0o740);
        assert_eq!(shared.and(Access::exactly(0o600, staff)).mode_in(staff), 0o700);
        let both = shared.and(Access::exactly(0o640, guests));
        assert_eq!([staff, guests].map(|group| both.mode_in(group)), [0o700, 0o700]);
        // This mode shuts out the staff, who are "others" to a file of another group.
        assert_eq!(Access::exactly(0o604, staff).mode_in(guests), 0o700);
    }
}
