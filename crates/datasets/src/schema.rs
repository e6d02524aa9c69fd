use rayon::prelude::*;

use crate::spelling::{Known, did_you_mean, look_alikes, quoted};
use crate::table::{Alike, Column, Kind, NA};
use crate::{Error, Fault, Note, Reason, Table};

/// The columns of a table that are not left to [`Schema::infer`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Roles {
    /// The column to predict.
    pub target: Option<usize>,
    /// Other columns that are no features, such as weights and groups.
    pub ignore: Vec<usize>,
    /// Columns that hold categories, whatever they look like. Each spelling is one.
    pub categorical: Vec<usize>,
    /// Columns that hold quantities, even if they count the rows.
    pub numeric: Vec<usize>,
    /// Columns of free text.
    pub text: Vec<usize>,
    /// Columns of categories, each with the one that the others are compared with.
    pub reference: Vec<(usize, String)>,
}

/// Which columns of a table give features, and whether each holds numbers, dates, times,
/// categories or free text.
///
/// It learns no value, so one schema serves every fold.
#[derive(Debug, Clone)]
pub struct Schema {
    pub(crate) columns: Vec<(usize, Type)>,
    pub(crate) target: Option<usize>,
    notes: Vec<Note>,
}

/// How a column is to be encoded.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Type {
    /// Numbers, dates or times.
    Values(Kind),
    Categories {
        alike: Alike,
        reference: Option<String>,
        /// Whether `NA` is one of them.
        code_na: bool,
    },
    Prose,
    /// Only whether a cell is blank.
    Presence,
}

/// What [`Roles`] say of one column.
#[derive(Clone, Copy, PartialEq)]
enum Declared {
    Categorical,
    Numeric,
    Text,
}

impl Roles {
    /// What is declared of each of the table's columns. None may have two types.
    fn declared(&self, table: &Table) -> Result<Vec<Option<Declared>>, Error> {
        let width = table.names().len();
        let mut declared = vec![None; width];
        let compared = Vec::from_iter(self.reference.iter().map(|&(j, _)| j));
        for (columns, role) in [
            (&self.categorical, Declared::Categorical),
            (&self.numeric, Declared::Numeric),
            (&self.text, Declared::Text),
        ] {
            for &j in columns {
                Error::check_index("column", j, width)?;
                let other = declared[j].replace(role).is_some_and(|other| other != role);
                if other || (role != Declared::Categorical && compared.contains(&j)) {
                    return Err(table.error(Fault::TwoTypes, None, j));
                }
            }
        }
        compared.iter().try_for_each(|&j| Error::check_index("column", j, width))?;
        Ok(declared)
    }
}

/// A column's type or the reason to leave it out, and what else to say of it.
type Examined = (Result<Type, Reason>, Vec<Note>);

impl Schema {
    /// Up to this many categories of a column each have an indicator, however rare they are.
    pub(crate) const UNPOOLED: usize = 100;

    /// Types the columns. Identifiers, the numbers of the rows and empty columns are left out. A
    /// stray word among numbers is an error, as are ambiguous dates and numbers with units.
    pub fn infer(table: &Table, roles: &Roles) -> Result<Self, Error> {
        /// Fewer cells than this are typed sooner than a thread wakes.
        const TASK: usize = 1 << 15;
        let width = table.names().len();
        let mut used = vec![true; width];
        for &j in roles.target.iter().chain(&roles.ignore) {
            Error::check_index("column", j, width)?;
            used[j] = false;
        }
        let declared = roles.declared(table)?;
        if table.nrows() == 0 {
            return Err(Fault::NoRows.in_file(table.file()));
        }
        let examine = |j: usize| {
            let reference = roles.reference.iter().rfind(|(column, _)| *column == j);
            (j, examine(table, j, declared[j], reference.map(|(_, level)| level.as_str())))
        };
        let chosen = (0..width).into_par_iter().with_min_len(TASK.div_ceil(table.nrows()));
        let examined: Vec<_> = chosen.filter(|&j| used[j]).map(examine).collect();
        // A table of x = 1, 2, 3 … and y is there to be fitted.
        let counts_rows = |j: usize| declared[j].is_none() && table.counts_rows(j);
        let is_other =
            |(j, e): &(usize, Result<Examined, _>)| matches!(e, Ok((Ok(_), _))) && !counts_rows(*j);
        let has_others = examined.iter().any(is_other);

        let (mut columns, mut notes) = (Vec::new(), Vec::new());
        for (j, examined) in examined {
            let (verdict, remarks) = examined?;
            let left_out = |reason| Note::LeftOut { column: table.names()[j].clone(), reason };
            match verdict {
                Ok(Type::Values(_)) if has_others && counts_rows(j) => {
                    notes.push(left_out(Reason::Counter))
                }
                Ok(kind) => columns.push((j, kind)),
                // A separator at the end of each line is not worth a word.
                Err(Reason::Empty) if table.names()[j] == format!("column{}", j + 1) => {}
                Err(reason) => notes.push(left_out(reason)),
            }
            notes.extend(remarks);
        }
        if columns.is_empty() {
            let causes: String = notes.iter().take(3).map(|note| format!("; {note}")).collect();
            return Err(Fault::NoFeatures(causes + table.unseparated()).in_file(table.file()));
        }
        Ok(Self { columns, target: roles.target, notes })
    }

    /// The columns that were left out, and what there is to say of the others.
    pub fn notes(&self) -> Vec<Note> {
        self.notes.clone()
    }

    /// The number of columns of free text, and of the different words in them.
    pub fn text(&self, table: &Table) -> (usize, usize) {
        let texts = self
            .columns
            .iter()
            .filter(|(j, kind)| *kind == Type::Prose && *j < table.names().len());
        texts.fold((0, 0), |(columns, words), &(j, _)| {
            (columns + 1, words + table.bags(j).terms.len())
        })
    }
}

fn examine(
    table: &Table,
    j: usize,
    declared: Option<Declared>,
    reference: Option<&str>,
) -> Result<Examined, Error> {
    let (name, cells) = (&table.names()[j], table.cells(j)?);
    let kind = match declared {
        Some(Declared::Text) => return Ok((Ok(Type::Prose), Vec::new())),
        Some(Declared::Categorical) => {
            return categories(table, j, Alike::Exactly, reference, true);
        }
        None if reference.is_some() => {
            return categories(table, j, Alike::InAnyCase, reference, true);
        }
        Some(Declared::Numeric) => {
            let kind = if let clock @ Kind::Clock(_) = cells.kind() { clock } else { Kind::Number };
            table.check_kind(j, kind).map(|()| kind)?
        }
        None => table.kind(j).map_err(offer_other_roles)?,
    };
    let verdict = match kind {
        Kind::Empty => Err(Reason::Empty),
        Kind::Number if declared.is_none() && table.identifies_rows(j) => Err(Reason::RowNumber),
        Kind::Clock(clock) => {
            return Ok((Ok(Type::Values(kind)), Vec::from_iter(table.clock_note(j, clock))));
        }
        Kind::Text
            if cells.is_prose()
                && cells.exceeds(cells.present(), repeated(cells).min(Schema::UNPOOLED)) =>
        {
            return Ok((Ok(Type::Prose), vec![Note::Prose { column: name.clone() }]));
        }
        Kind::Text => {
            table.check_text(j).map_err(offer_other_roles)?;
            return categories(table, j, Alike::InAnyCase, None, false);
        }
        kind => Ok(Type::Values(kind)),
    };
    Ok((verdict, Vec::new()))
}

/// The most different texts that a column can have if, on the whole, they repeat.
fn repeated(cells: &Column) -> usize {
    /// Up to this many different texts are categories, unless none of them repeats.
    const FEW: usize = 10;
    /// Up to this many rows, even texts that never repeat may be.
    const TINY: usize = 4;
    let present = cells.present().count();
    (present / 2).max(FEW).min(present.saturating_sub(1).max(TINY))
}

/// A column of categories, unless it is not `declared` one and its texts identify the rows.
fn categories(
    table: &Table,
    j: usize,
    alike: Alike,
    reference: Option<&str>,
    declared: bool,
) -> Result<Examined, Error> {
    let (name, cells) = (&table.names()[j], table.cells(j)?);
    // With more than this, over half of the cells have a text of their own.
    let most = (3 * table.nrows() / 4).max(Schema::UNPOOLED);
    let may_have_more = cells.words().len() > most / 2;
    if !declared && may_have_more && cells.exceeds(cells.present(), most) {
        return Ok(identifiers(name, cells));
    }
    // Few texts in twice as many cells are categories, whatever follows.
    let few = cells.words().len() <= Schema::UNPOOLED && reference.is_none();
    let rows = few.then(|| cells.telling_rows(2 * Schema::UNPOOLED)).flatten();
    let found = cells.categories(0..rows.unwrap_or(table.nrows()), alike);
    let (levels, present) = (found.names.len(), found.counts.iter().sum::<usize>());
    let identifies = match levels > Schema::UNPOOLED {
        true => 2 * found.counts.iter().filter(|&&cells| cells == 1).count() > present,
        false => 2 * levels > present && levels > repeated(cells),
    };
    if !declared && identifies {
        return Ok(identifiers(name, cells));
    }
    let code_na = cells.has_code_na();
    let mut notes = look_alikes(Some(name), &found.names);
    notes.extend(code_na.then(|| Note::CodeNa { column: name.clone() }));

    let mut names = found.names;
    names.extend(code_na.then(|| NA.to_owned()));
    names.extend((present < table.nrows()).then(String::new));
    if let Some(level) = reference.filter(|level| Known::new(&names).find(level).is_none()) {
        let hint = did_you_mean(level, names.iter().map(String::as_str))
            .unwrap_or_else(|| format!("its categories are {}", quoted(&names)));
        return Err(table.error(Fault::NoLevel { level: level.to_owned(), hint }, None, j));
    }
    Ok((Ok(Type::Categories { alike, reference: reference.map(str::to_owned), code_na }), notes))
}

/// Identifiers say nothing, but that only some rows have one does.
fn identifiers(name: &str, cells: &Column) -> Examined {
    /// Of the rows, and in all: fewer blanks or identifiers than this are accidents.
    const RARE: usize = 20;
    const FEW: usize = 5;
    let (rows, present) = (cells.cells.len(), cells.present().count());
    match present.min(rows - present) >= FEW.max(rows / RARE) {
        true => (Ok(Type::Presence), vec![Note::Presence { column: name.to_owned() }]),
        false => (Err(Reason::Identifier), Vec::new()),
    }
}

/// Adds the way out for a column that cannot be read as what it seems to hold.
fn offer_other_roles(error: Error) -> Error {
    match error {
        Error::File { place, fault }
            if !matches!(fault, Fault::StrayWord(_) | Fault::NotFinite(_)) =>
        {
            Error::File { place, fault: Fault::InFeature(Box::new(fault)) }
        }
        other => other,
    }
}
