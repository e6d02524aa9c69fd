use rayon::prelude::*;

use crate::spelling::look_alikes;
use crate::table::{Kind, exceeds};
use crate::{Error, Fault, Note, Reason, Table, limits};

/// The columns of a table that are not left to [`Schema::infer`].
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Roles {
    /// The column to predict.
    pub target: Option<usize>,
    /// Other columns that are no features, such as weights and groups.
    pub ignore: Vec<usize>,
    /// Columns that hold categories, whatever they look like.
    pub categorical: Vec<usize>,
}

/// Which columns of a table give features, and whether each holds numbers, dates or categories.
///
/// It learns no value, so one schema serves every fold.
#[derive(Debug, Clone)]
pub struct Schema {
    pub(crate) columns: Vec<(usize, Kind)>,
    pub(crate) target: Option<usize>,
    notes: Vec<Note>,
}

impl Schema {
    /// Types the columns. Identifiers, free text and empty columns are left out, and a stray word
    /// among numbers is an error, as are ambiguous dates and quantities that are written as text.
    pub fn infer(table: &Table, roles: &Roles) -> Result<Self, Error> {
        /// Fewer cells than this are typed sooner than a thread wakes.
        const TASK: usize = 1 << 15;
        let width = table.names().len();
        let (mut used, mut categorical) = (vec![true; width], vec![false; width]);
        for &j in roles.target.iter().chain(&roles.ignore) {
            Error::check_index("column", j, width)?;
            used[j] = false;
        }
        for &j in &roles.categorical {
            Error::check_index("column", j, width)?;
            categorical[j] = true;
        }
        if table.nrows() == 0 {
            return Err(Fault::NoRows.in_file(table.file()));
        }
        let chosen = (0..width).into_par_iter().with_min_len(TASK.div_ceil(table.nrows()));
        let typed = chosen.filter(|&j| used[j]).map(|j| (j, examine(table, j, categorical[j])));

        let (mut columns, mut notes) = (Vec::new(), Vec::new());
        for (j, examined) in typed.collect::<Vec<_>>() {
            let (verdict, remarks) = examined?;
            match verdict {
                Ok(kind) => columns.push((j, kind)),
                // A separator at the end of each line is not worth a word.
                Err(Reason::Empty) if table.names()[j] == format!("column{}", j + 1) => {}
                Err(reason) => {
                    notes.push(Note::LeftOut { column: table.names()[j].clone(), reason })
                }
            }
            notes.extend(remarks);
        }
        if columns.is_empty() {
            let causes: String = notes.iter().take(3).map(|note| format!("; {note}")).collect();
            return Err(Fault::NoFeatures(causes + table.unseparated()).in_file(table.file()));
        }
        Ok(Self { columns, target: roles.target, notes })
    }

    /// The columns that were left out, and warnings about the others.
    pub fn notes(&self) -> Vec<Note> {
        self.notes.clone()
    }
}

/// A column's kind or the reason to leave it out, and what else to say of it.
type Examined = (Result<Kind, Reason>, Vec<Note>);

fn examine(table: &Table, j: usize, categorical: bool) -> Result<Examined, Error> {
    /// Up to this many different texts are categories, unless none of them repeats.
    const FEW: usize = 10;
    /// Up to this many rows, even texts that never repeat may be.
    const TINY: usize = 4;
    /// Twice this many cells show whether most of a column's texts differ.
    const SAMPLE: usize = 5 * limits::CATEGORIES;
    let (name, cells) = (&table.names()[j], table.cells(j)?);
    let categories = |names: &[String]| {
        let mut notes = look_alikes(Some(name), names);
        notes.extend(cells.has_code_na().then(|| Note::CodeNa { column: name.clone() }));
        (Ok(Kind::Text), notes)
    };
    if categorical {
        return Ok(categories(&table.categories(j, "categories", limits::CATEGORIES)?.names));
    }
    match table.kind(j).map_err(offer_other_roles)? {
        Kind::Text => table.check_text(j).map_err(offer_other_roles)?,
        Kind::Empty => return Ok((Err(Reason::Empty), Vec::new())),
        _ if table.numbers_rows(j) => return Ok((Err(Reason::RowNumber), Vec::new())),
        kind => return Ok((Ok(kind), Vec::new())),
    }
    let present = cells.present().count();
    let most = (present / 2).max(FEW).min((present - 1).max(TINY));
    Ok(match cells.categories(0..table.nrows(), most.min(limits::CATEGORIES)) {
        Some(found) => categories(&found.names),
        None if exceeds(cells.present().take(2 * SAMPLE), most.min(SAMPLE)) => {
            (Err(Reason::Identifier), Vec::new())
        }
        None => (Err(Reason::ManyCategories), Vec::new()),
    })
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
