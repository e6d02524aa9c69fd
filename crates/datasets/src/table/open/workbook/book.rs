//! A workbook's sheets and their cells, in either of Excel's formats.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::ops::ControlFlow;

use calamine::{
    Data, DataRef, Dimensions, Reader, Sheet, SheetType, Xls, XlsOptions, Xlsx, XlsxError,
};
use zip::ZipArchive;

use crate::Fault;
use crate::file::{Signature, allowance};

pub enum Book {
    /// With whether any of its sheets may have merged cells, which take a second parse to find.
    Xlsx(Box<Xlsx<BufReader<File>>>, bool),
    Xls(Box<Xls<BufReader<File>>>),
}

/// A cell's value; `None` for a formula whose result was never saved.
pub type Value<'a> = Option<DataRef<'a>>;

impl Book {
    pub fn open(file: File, length: u64, signature: Signature) -> Result<Self, Fault> {
        /// The library lays out each sheet of an `.xls` file densely, at 32 bytes a cell.
        const XLS_CELLS: usize = 1 << 23;
        let mut file = BufReader::new(file);
        if signature == Signature::Zip {
            let mut merges = Search::new(b"mergeCell");
            check_archive(&mut file, length, &mut merges)?;
            return Ok(Self::Xlsx(Box::new(Xlsx::new(file).map_err(damaged)?), merges.found));
        }
        // With a password, an `.xlsx` file is wrapped in a compound file.
        if let Err(XlsxError::Password) = Xlsx::new(&mut file) {
            return Err(Fault::Unreadable("the workbook has a password; save it without".into()));
        }
        let mut options = XlsOptions::default();
        options.max_cells = XLS_CELLS;
        Ok(Self::Xls(Box::new(Xls::new_with_options(file, options).map_err(damaged)?)))
    }

    /// Those that have cells, as charts do not.
    pub fn sheets(&self) -> Vec<Sheet> {
        let all = match self {
            Self::Xlsx(book, _) => book.sheets_metadata(),
            Self::Xls(book) => book.sheets_metadata(),
        };
        all.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet).cloned().collect()
    }

    pub fn counts_from_1904(&self) -> bool {
        match self {
            Self::Xlsx(book, _) => book.has_1904_epoch(),
            Self::Xls(book) => book.has_1904_epoch(),
        }
    }

    /// The ranges of a sheet that are each shown as one cell.
    pub fn merged(&mut self, sheet: &str) -> Result<Vec<Dimensions>, Fault> {
        match self {
            Self::Xlsx(_, false) => Ok(Vec::new()),
            Self::Xlsx(book, true) => book.merge_cells_by_sheet_name(sheet).map_err(damaged),
            Self::Xls(book) => book.merge_cells_by_sheet_name(sheet).map_err(damaged),
        }
    }

    /// Visits the cells that are not empty, each with its row and column from 0, until `visit` breaks.
    pub fn visit<B>(
        &mut self,
        sheet: &str,
        mut visit: impl FnMut((u32, u32), Value) -> ControlFlow<B>,
    ) -> Result<Option<B>, Fault> {
        match self {
            Self::Xlsx(book, _) => {
                let mut cells = book.worksheet_cells_reader(sheet).map_err(damaged)?;
                while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
                    let value = Some(cell.value).filter(|value| *value != DataRef::Empty);
                    if (value.is_some() || cell.formula.is_some())
                        && let ControlFlow::Break(reason) = visit(cell.pos, value)
                    {
                        return Ok(Some(reason));
                    }
                }
                Ok(None)
            }
            Self::Xls(book) => {
                let range = book.worksheet_range(sheet).map_err(damaged)?;
                let (top, left) = range.start().unwrap_or_default();
                let visited = range.used_cells().try_for_each(|(row, column, value)| {
                    visit((top + row as u32, left + column as u32), Some(borrowed(value)))
                });
                Ok(visited.break_value())
            }
        }
    }
}

fn borrowed(value: &Data) -> DataRef<'_> {
    match value {
        Data::Empty => DataRef::Empty,
        Data::Int(number) => DataRef::Int(*number),
        Data::Float(number) => DataRef::Float(*number),
        Data::Bool(truth) => DataRef::Bool(*truth),
        Data::DateTime(time) => DataRef::DateTime(*time),
        Data::Error(error) => DataRef::Error(error.clone()),
        Data::String(text) | Data::DateTimeIso(text) | Data::DurationIso(text) => {
            DataRef::SharedString(text)
        }
    }
}

/// Looks for a word in the bytes that are written to it.
struct Search {
    word: &'static [u8],
    /// The last bytes so far, in which the word may start.
    tail: Vec<u8>,
    found: bool,
}

impl Search {
    fn new(word: &'static [u8]) -> Self {
        Self { word, tail: Vec::new(), found: false }
    }
}

impl Write for Search {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.tail.extend_from_slice(bytes);
        self.found = self.found || memchr::memmem::find(&self.tail, self.word).is_some();
        self.tail.drain(..self.tail.len().saturating_sub(self.word.len()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Holds the parts of an archive to the limit and to their checksums. The library has no limit, and
/// stops reading a sheet before its checksum. The parts are written to `out`.
fn check_archive(
    file: &mut BufReader<File>,
    length: u64,
    out: &mut impl Write,
) -> Result<(), Fault> {
    let mut archive = ZipArchive::new(&mut *file).map_err(damaged)?;
    let (mut expanded, mut is_workbook, mut names) = (0_u64, false, Vec::new());
    for index in 0..archive.len() {
        let part = archive.by_index_raw(index).map_err(damaged)?;
        let name = part.name_raw().to_ascii_lowercase();
        is_workbook |= name.ends_with(b".xml") && name.windows(8).any(|word| word == b"workbook");
        expanded = expanded.saturating_add(part.size());
        names.push((part.header_start(), part.name_raw().to_vec()));
    }
    if !is_workbook {
        return Err(Fault::Unreadable(
            "this zip archive is no .xlsx workbook; save an .ods or .xlsb file as .xlsx, and take \
             any other table out of the archive"
                .into(),
        ));
    }
    allowance::check(expanded, length).map_err(Fault::Io)?;
    for index in 0..archive.len() {
        let part = archive.by_index(index).map_err(damaged)?;
        let size = part.size();
        if io::copy(&mut part.take(size + 1), out).map_err(damaged)? != size {
            return Err(damaged("a part has another size than its entry says"));
        }
    }
    // No checksum covers a name, and without its styles a workbook's dates would be numbers.
    for (header, name) in names {
        /// Where a part's own header repeats its name.
        const NAME: u64 = 30;
        let mut repeated = vec![0; name.len()];
        file.seek(SeekFrom::Start(header + NAME)).map_err(damaged)?;
        if file.read_exact(&mut repeated).is_err() || repeated != name {
            return Err(damaged("a part has another name than its entry says"));
        }
    }
    Ok(())
}

pub fn damaged(cause: impl Display) -> Fault {
    Fault::Unreadable(format!("the workbook is damaged or cut short ({cause})"))
}
