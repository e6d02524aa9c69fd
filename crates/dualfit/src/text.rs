//! Words and numbers for people.

use std::fmt;

use serde::Serialize;

/// Something that the user should know about the data or the fit.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Note {
    /// Whether it may be a mistake, rather than a fact for the summary.
    pub warning: bool,
    /// The sentence.
    pub text: String,
}

impl Note {
    pub(crate) fn fact(text: String) -> Self {
        Self { warning: false, text }
    }

    pub(crate) fn warning(text: String) -> Self {
        Self { warning: true, text }
    }

    pub(crate) fn all<'a>(
        notes: impl IntoIterator<Item = &'a dualfit_datasets::Note>,
    ) -> Vec<Self> {
        let note = |note: &dualfit_datasets::Note| Self {
            warning: note.is_warning(),
            text: note.to_string(),
        };
        notes.into_iter().map(note).collect()
    }
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A number to six significant digits, without trailing zeros.
pub fn significant(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let plain = rounded == 0.0 || (1e-4..1e9).contains(&rounded.abs());
    if plain { (rounded + 0.0).to_string() } else { format!("{rounded:e}") }
}

/// The first few items, parted by commas, and the number of the rest.
pub(crate) fn some_of(items: impl IntoIterator<Item = impl fmt::Display>) -> String {
    /// More than this is not read.
    const SHOWN: usize = 24;
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
