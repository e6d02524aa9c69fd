//! Where results go: standard output, standard error and files.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use dualfit::{Access, NamedWriter, Note, Source, Status, replaces_file, write_atomic};
use same_file::Handle;
use serde::Serialize;

use crate::exit::Usage;

/// Standard output, buffered. It has to be flushed for its last error to show.
pub fn stdout() -> impl Write {
    io::BufWriter::new(NamedWriter::new(io::stdout().lock(), "standard output"))
}

/// Prints one JSON object on a line of standard output.
pub fn json(object: &impl Serialize) -> Result<()> {
    text(serde_json::to_string(object)? + "\n")
}

/// Prints on standard output. Unlike `print!`, it does not panic when the pipe is closed.
pub fn text(text: impl Display) -> Result<()> {
    let mut out = stdout();
    write!(out, "{text}")?;
    Ok(out.flush()?)
}

/// Prints a warning on standard error.
pub fn warn(warning: impl Display) {
    let _ = writeln!(io::stderr(), "warning: {warning}");
}

/// Prints all the notes on standard error, for a command whose output has no place for them.
pub fn notes<'a>(notes: impl IntoIterator<Item = &'a Note>) {
    for note in notes {
        let _ = writeln!(io::stderr(), "{}: {note}", if note.warning { "warning" } else { "note" });
    }
}

/// Texts as fields of a CSV line, without its end. A text that a spreadsheet would run as a formula
/// gets an apostrophe in front; a number stays as it is, and so do bare signs such as `+` or `+/-`.
pub fn csv_fields(texts: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let inert = |text: &str| {
        let has_operand = text.trim().contains(|c| !"=+-@/".contains(c));
        let formula = text.trim_start().starts_with(['=', '+', '-', '@']) && has_operand;
        let number = text.parse::<f64>().is_ok_and(f64::is_finite);
        if formula && !number { format!("'{text}") } else { text.to_owned() }
    };
    // Some spreadsheets split at semicolons and tabs, so a text that has one is quoted as well.
    let field = |text: String| {
        let special = text.contains([',', ';', '"', '\t', '\r', '\n']);
        if special { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
    };
    let fields: Vec<String> = texts.into_iter().map(|text| field(inert(text.as_ref()))).collect();
    fields.join(",").into()
}

/// Writes the result of work that ended with `status`, and returns where. Cancelled work does not
/// replace a file: it goes beside it, under the first free name like `model.early.json`.
pub fn save(
    path: &Path,
    access: Access,
    status: Status,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<PathBuf> {
    if status != Status::Cancelled || !replaces_file(path) {
        write_atomic(path, access, write)?;
        return Ok(path.into());
    }
    let name = |k: usize| {
        let mark = if k == 1 { "early".into() } else { format!("early-{k}") };
        path.with_extension(mark).with_added_extension(path.extension().unwrap_or_default())
    };
    let beside = (1..).map(name).find(|name| name.symlink_metadata().is_err());
    let beside = beside.expect("the names do not end");
    write_atomic(&beside, access.and(Access::of(path)), write)?;
    warn(format_args!(
        "kept {}, and saved the early result as {}",
        path.display(),
        beside.display()
    ));
    Ok(beside)
}

/// Refuses, before any work is done, outputs that would replace an input or one another, or whose
/// folder does not exist. The input `-` is standard input. Returns who may read all the inputs.
pub fn check_paths<'a>(
    inputs: impl IntoIterator<Item = &'a Path>,
    outputs: impl IntoIterator<Item = &'a Path>,
) -> Result<Access> {
    let inputs = Vec::from_iter(inputs);
    let access = inputs.iter().map(|path| Source::new(path).access()).reduce(Access::and);
    // Only regular files can be overwritten, and opening a named pipe would wait for its writer.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    let input = |path: &Path| if path == "-" { Handle::stdin().ok() } else { open(path) };
    let inputs: Vec<Handle> = inputs.into_iter().filter_map(input).collect();
    let mut taken = Vec::new();
    for path in outputs {
        let name = path.display();
        if path == "-" {
            bail!(Usage("this output needs a file name, not -".into()));
        }
        if open(path).is_some_and(|output| inputs.contains(&output)) {
            bail!("{name} is an input, and an output may not overwrite it; choose another name");
        }
        if path.is_dir() {
            bail!("cannot write {name}: it is a folder");
        }
        let absolute = std::path::absolute(path)?;
        let Some(folder) = absolute.parent().and_then(|folder| folder.canonicalize().ok()) else {
            bail!("cannot write {name}: its folder does not exist");
        };
        let place =
            path.canonicalize().unwrap_or(folder.join(path.file_name().unwrap_or_default()));
        if taken.contains(&place) {
            bail!("{name} is named for two outputs; give each its own file");
        }
        taken.push(place);
    }
    Ok(access.unwrap_or_default())
}
