//! One JSON object a line: a header that names the search, then the trials as they finish.

use std::collections::BTreeMap;
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{Error, Sampler, Search, Space, Trial};

const FORMAT: &str = "dualfit-journal";
const VERSION: u32 = 1;
const NO_FILE: &str = "a journal has to be a file, not a device or a pipe";

/// The part of the header that every version shares.
#[derive(Serialize, Deserialize)]
struct Stamp {
    format: String,
    version: u32,
}

/// All that decides which trials a search makes. Budgets do not, so they may change.
#[derive(Serialize, Deserialize)]
struct Header {
    #[serde(flatten)]
    stamp: Stamp,
    objective: String,
    sampler: Sampler,
    seed: u64,
    batch: usize,
    space: Space,
}

/// What a journal holds, whichever search wrote it.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Record {
    /// The text that was given to [`Search::journal`].
    pub objective: String,
    /// The finished trials, by their numbers.
    pub trials: Vec<Trial>,
}

impl Record {
    /// Reads a journal, and leaves it as it is.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |cause| Error::Io { path: path.into(), cause };
        let refused = |fault| Error::Journal { path: path.into(), fault };
        if !path.metadata().map_err(failed)?.is_file() {
            return Err(refused(NO_FILE.into()));
        }
        let bytes = std::fs::read(path).map_err(failed)?;
        let header = Header::parse(whole_lines(&bytes)).map_err(refused)?;
        let trials = header.trials(whole_lines(&bytes)).map_err(refused)?;
        Ok(Self { objective: header.objective, trials: trials.into_values().collect() })
    }
}

/// An open journal, locked against other searches.
#[derive(Debug)]
pub(crate) struct Journal {
    path: PathBuf,
    file: File,
}

impl Journal {
    /// Opens or starts the journal of a search, and returns the trials that it holds.
    pub fn open(
        path: &Path,
        objective: &str,
        search: &Search,
    ) -> Result<(Self, BTreeMap<usize, Trial>), Error> {
        let failed = |cause| Error::Io { path: path.into(), cause };
        let refused = |fault| Error::Journal { path: path.into(), fault };
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(path);
        let mut file = opened.map_err(failed)?;
        if !file.metadata().map_err(failed)?.is_file() {
            return Err(refused(NO_FILE.into()));
        }
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => refused("another search is writing this journal".into()),
            TryLockError::Error(cause) => failed(cause),
        })?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).map_err(failed)?;

        let header = Header {
            stamp: Stamp { format: FORMAT.into(), version: VERSION },
            objective: objective.into(),
            sampler: search.sampler,
            seed: search.seed,
            batch: search.batch,
            space: search.space.clone(),
        };
        let first_line = lines([&header]).map_err(failed)?;
        if let Some(unwritten) = first_line.strip_prefix(&bytes[..]) {
            file.write_all(unwritten).map_err(failed)?;
            return Ok((Self { path: path.into(), file }, BTreeMap::new()));
        }
        let whole = whole_lines(&bytes);
        Header::parse(whole).and_then(|found| header.compare(&found)).map_err(refused)?;
        let trials = header.trials(whole).map_err(refused)?;
        file.set_len(whole.len() as u64)
            .and_then(|()| file.seek(SeekFrom::End(0)))
            .map_err(failed)?;
        Ok((Self { path: path.into(), file }, trials))
    }

    /// Adds trials in one unbuffered write, so that they outlive the process together.
    pub fn append<'a>(&mut self, trials: impl Iterator<Item = &'a Trial>) -> Result<(), Error> {
        let written = lines(trials).and_then(|bytes| self.file.write_all(&bytes));
        written.map_err(|cause| Error::Io { path: self.path.clone(), cause })
    }
}

impl Header {
    /// The trials of a journal that has this header.
    fn trials(&self, bytes: &[u8]) -> Result<BTreeMap<usize, Trial>, String> {
        let mut trials = BTreeMap::new();
        for (line, number) in bytes.split_inclusive(|&byte| byte == b'\n').zip(1..).skip(1) {
            let damaged = |fault| format!("line {number} is damaged ({fault}); delete it to go on");
            let trial: Trial = serde_json::from_slice(line).map_err(|_| damaged("not a trial"))?;
            if !self.space.contains(&trial.point) {
                return Err(damaged("its point is not in the space"));
            }
            if trials.insert(trial.number, trial).is_some() {
                return Err(damaged("its trial is there twice"));
            }
        }
        Ok(trials)
    }

    /// The first line of a journal.
    fn parse(bytes: &[u8]) -> Result<Self, String> {
        let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let stamp = serde_json::from_slice::<Stamp>(line).ok().filter(|s| s.format == FORMAT);
        let version = stamp.ok_or("this is not a search journal; name a new file")?.version;
        if version > VERSION {
            return Err(format!("the journal has version {version}; this build reads {VERSION}"));
        }
        serde_json::from_slice(line).map_err(|error| format!("damaged header: {error}"))
    }

    fn compare(&self, found: &Self) -> Result<(), String> {
        let differences = [
            (found.objective != self.objective, "of other data or with other settings"),
            (found.space != self.space, "of another space"),
            (found.sampler != self.sampler || found.batch != self.batch, "by another method"),
            (found.seed != self.seed, "with another seed"),
        ];
        differences.iter().find(|(differs, _)| *differs).map_or(Ok(()), |(_, how)| {
            Err(format!("the journal is from a search {how}; name a new file"))
        })
    }
}

/// A line counts once its line end is written. What follows the last was torn by a kill.
fn whole_lines(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)]
}

fn lines(items: impl IntoIterator<Item = impl Serialize>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for item in items {
        serde_json::to_writer(&mut bytes, &item)?;
        bytes.push(b'\n');
    }
    Ok(bytes)
}
