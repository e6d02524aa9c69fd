//! Excel's workbooks. A sheet becomes delimited text, so its titles, header and totals are found as
//! in any table, and its rows are the lines that messages name.

mod book;
mod grid;

use std::io::Cursor;
use std::ops::ControlFlow;
use std::sync::Arc;

use calamine::{DataRef, Sheet, SheetVisible};

use self::book::{Book, damaged};
use self::grid::Grid;
use super::contained;
use crate::spelling::quoted;
use crate::table::{Decimal, Notation, ReadOptions, Table, TableReader};
use crate::{DataFile, Error, Fault};

/// All the rows that have a value.
pub fn whole(file: DataFile, options: ReadOptions) -> Result<Table, Error> {
    let delimiter = options.notation.delimiter;
    let mut table = Table::whole(reader(file, options)?.without_empty_rows())?;
    // The separator of the text in between says nothing of a later file's.
    if let Some(source) = Arc::get_mut(&mut table.source) {
        source.notation.delimiter = delimiter;
    }
    Ok(table)
}

/// A reader of the sheet that the options name, or of the only one that holds data.
pub fn reader(file: DataFile, options: ReadOptions) -> Result<TableReader<Cursor<Vec<u8>>>, Error> {
    let (mut name, signature) = (file.name.clone(), file.signature);
    let (file, length) = file.seekable()?;
    let decimal = options.notation.decimal.unwrap_or(Decimal::Point);
    let text = contained(|| {
        let mut book = Book::open(file, length, signature)?;
        let sheets = book.sheets();
        let sheet = choose(&mut book, &sheets, &options)?;
        if sheets.len() > 1 {
            name += &format!(", sheet {sheet:?}");
        }
        let grid = Grid::new(decimal, book.counts_from_1904(), length);
        let grid = fill(grid, &mut book, &sheet)?;
        grid.into_text(&book.merged(&sheet)?).map_err(Fault::Io)
    });
    let text = text.unwrap_or_else(|| Err(damaged("it cannot be decoded")));
    let text = text.map_err(|fault| fault.in_file(&name))?;

    let plain = |notation| Notation { encoding: None, delimiter: None, decimal: None, ..notation };
    let options = ReadOptions {
        notation: Notation {
            delimiter: Some(','),
            decimal: Some(decimal),
            ..plain(options.notation)
        },
        earlier: plain(options.earlier),
        ..options
    };
    TableReader::new(Cursor::new(text), &name, options)
}

fn choose(book: &mut Book, sheets: &[Sheet], options: &ReadOptions) -> Result<String, Fault> {
    let names = Vec::from_iter(sheets.iter().map(|sheet| sheet.name.clone()));
    if let Some(wanted) = &options.notation.sheet {
        return find(&names, wanted).ok_or_else(|| {
            let names = quoted(&names);
            Fault::Unreadable(format!("there is no sheet {wanted:?}; the sheets are {names}"))
        });
    }
    let mut filled = Vec::new();
    for sheet in sheets {
        let first = book.visit(&sheet.name, |_, value| match value {
            Some(DataRef::SharedString("")) => ControlFlow::Continue(()),
            _ => ControlFlow::Break(sheet),
        });
        filled.extend(first?);
    }
    let earlier = options.earlier.sheet.as_ref().and_then(|earlier| find(&names, earlier));
    if let Some(earlier) = earlier.filter(|name| filled.iter().any(|sheet| sheet.name == *name)) {
        return Ok(earlier);
    }
    // Hidden sheets hold the likes of a menu's choices.
    if filled.iter().any(|sheet| sheet.visible == SheetVisible::Visible) {
        filled.retain(|sheet| sheet.visible == SheetVisible::Visible);
    }
    match &Vec::from_iter(filled.iter().map(|sheet| sheet.name.clone()))[..] {
        [] => Err(Fault::Empty),
        [only] => Ok(only.clone()),
        several => Err(Fault::Unreadable(format!(
            "the sheets {} all hold data; choose one with --sheet",
            quoted(several)
        ))),
    }
}

/// The sheet of this name, in any letter case as in Excel, or else of this number from 1.
fn find(names: &[String], wanted: &str) -> Option<String> {
    let key = |name: &str| name.trim().to_lowercase();
    let named = || names.iter().find(|name| key(name) == key(wanted));
    let numbered = || names.get(wanted.parse::<usize>().ok()?.checked_sub(1)?);
    names.iter().find(|name| *name == wanted).or_else(named).or_else(numbered).cloned()
}

fn fill(mut grid: Grid, book: &mut Book, sheet: &str) -> Result<Grid, Fault> {
    let fault = book.visit(sheet, |place, value| {
        let pushed = match value {
            Some(value) => grid.push(place, &value).map_err(Fault::Io),
            None => Err(Fault::Unreadable(format!(
                "the formula in {} has no saved result; open the workbook in a spreadsheet \
                 program and save it",
                address(place)
            ))),
        };
        pushed.err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
    });
    fault?.map_or(Ok(grid), Err)
}

/// A cell's name, such as `AB12`.
fn address((row, column): (u32, u32)) -> String {
    let columns = std::iter::successors(Some(column), |column| (column / 26).checked_sub(1));
    let letters = Vec::from_iter(columns.map(|column| char::from(b'A' + (column % 26) as u8)));
    format!("{}{}", String::from_iter(letters.iter().rev()), u64::from(row) + 1)
}
