//! Finding columns by their names.

use super::Source;
use crate::error::FRAME;
use crate::spelling::{did_you_mean, identity, likeness, quoted};
use crate::{Error, Fault, Note, Reason};

/// Leaves a repeated name to its first column, and calls the others `name.1`, `name.2` and so on,
/// as pandas does.
pub fn make_distinct(names: &mut [String]) -> Option<Note> {
    let mut uses = foldhash::HashMap::<_, _>::from_iter(names.iter().map(|name| (name.clone(), 0)));
    let mut renamed = Vec::new();
    for name in names {
        let first = uses[name];
        let numbered =
            |number: usize| if number == 0 { name.clone() } else { format!("{name}.{number}") };
        let free = (first..).find(|&n| n == 0 || !uses.contains_key(&numbered(n)))?;
        let new = numbered(free);
        uses.insert(std::mem::replace(name, new), free + 1);
        renamed.extend((free > 0).then(|| name.clone()));
    }
    (!renamed.is_empty()).then_some(Note::Renamed { names: renamed })
}

impl Source {
    fn names(&self) -> &[String] {
        &self.dialect.names
    }

    pub fn has_header(&self) -> bool {
        !self.dialect.notes.contains(&Note::NoHeader)
    }

    /// The column of this name, or else of this number from 1.
    pub fn column(&self, name: &str) -> Result<usize, Error> {
        let numbered = name.parse::<usize>().ok().filter(|n| (1..=self.names().len()).contains(n));
        let numbered = numbered.filter(|_| self.nested(name).is_none());
        let found = self.find(&[name])[0].or(numbered.map(|number| number - 1));
        found.ok_or_else(|| self.no_column(name))
    }

    /// The column for each name: the one so spelt, or the only one that differs just in case and
    /// spaces, or failing that in punctuation and the `#` of a comment.
    pub fn find(&self, wanted: &[&str]) -> Vec<Option<usize>> {
        let keys: [fn(&str) -> String; 4] = [
            str::to_owned,
            |name| identity(name).to_lowercase(),
            likeness,
            |name| likeness(name.trim_start_matches('#')),
        ];
        let (mut found, mut taken) = (vec![None; wanted.len()], vec![false; self.names().len()]);
        for key in keys {
            if !found.contains(&None) {
                break;
            }
            let mut index = foldhash::HashMap::<String, Option<usize>>::default();
            for (j, name) in self.names().iter().enumerate().filter(|&(j, _)| !taken[j]) {
                index.entry(key(name)).and_modify(|twice| *twice = None).or_insert(Some(j));
            }
            for (found, name) in found.iter_mut().zip(wanted).filter(|(found, _)| found.is_none()) {
                *found = index.remove(&key(name)).flatten().inspect(|&j| taken[j] = true);
            }
        }
        found
    }

    /// The file's own name for a column that no cell can hold, if `name` stands for no other.
    pub fn nested(&self, name: &str) -> Option<&str> {
        let nested = self.dialect.notes.iter().filter_map(|note| match note {
            Note::LeftOut { column, reason: Reason::Nested } => Some(column.as_str()),
            _ => None,
        });
        let alike = nested.filter(|column| likeness(column) == likeness(name));
        alike.min_by_key(|&column| column != name).filter(|_| self.find(&[name])[0].is_none())
    }

    pub fn no_column(&self, name: &str) -> Error {
        if let Some(column) = self.nested(name) {
            let why = format!("column {column:?} cannot be used: {}", Reason::Nested);
            return Fault::Unreadable(why).in_file(&self.file);
        }
        let hint = match did_you_mean(name, self.names().iter().map(String::as_str)) {
            _ if !self.has_header() => {
                format!("the file has no header, so its columns are 1 to {}", self.names().len())
            }
            Some(question) => question,
            None => format!("the columns are {}", quoted(self.names())),
        };
        let hint = hint + self.unseparated();
        Fault::NoColumn { name: name.to_owned(), hint }.in_file(&self.file)
    }

    /// What to add to an error if the file was not split into columns at all.
    pub fn unseparated(&self) -> &'static str {
        if self.names().len() > 1 || self.file == FRAME {
            return "";
        }
        "; the file reads as one column, so give what separates its columns to --delimiter \
         (a LIBSVM file needs --format libsvm)"
    }
}
