//! From a table's columns to a [`Target`].

use dualfit_datasets::{Table, is_continuous};

use super::columns::{find, find_targets};
use super::{Columns, Target};
use crate::text::some_of;
use crate::{Error, Family, Note, Task};

/// How a fitted model takes its target.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Values,
    /// Classes, to be numbered as these are.
    Classes(&'a [String]),
    /// Numbers for each of these targets.
    Several(&'a [String]),
}

pub(super) fn guess(table: &Table, taken: &[usize]) -> usize {
    let free = || (0..table.names().len()).filter(|j| !taken.contains(j));
    let named = |name: &str| free().find(|&j| table.names()[j].eq_ignore_ascii_case(name));
    ["target", "label", "class", "y"]
        .into_iter()
        .find_map(named)
        .or(free().next_back())
        .unwrap_or(0)
}

/// The target in the columns `targets` of a training table, which loses the rows that lack one.
/// `columns` is spelt as the table is.
pub(super) fn for_training(
    table: &mut Table,
    targets: &[usize],
    columns: &Columns,
    model: Option<Family>,
    notes: &mut Vec<Note>,
) -> Result<Target, Error> {
    for &j in targets {
        notes.extend(Note::all(&table.keep_na(j, None)));
    }
    notes.extend(drop_untargeted(table, targets)?);
    if let [j] = *targets {
        return of_column(table, j, columns, model);
    }
    if let Some(model) = model.filter(|model| model.task() == Some(Task::Classification)) {
        return Err(Error::OneTarget(model.to_string()));
    }
    let numbers = |&j: &usize| {
        let column = table.names()[j].clone();
        let declared = columns.categorical.contains(&column);
        if declared || !table.is_numeric(j)? {
            // Numbers that are written as text have an error of their own.
            if !declared {
                table.check_target(j)?;
            }
            return Err(Error::ClassAmongTargets { column, remedy: "fit it on its own" });
        }
        match of_column(table, j, columns, model)? {
            Target::Values(values) => Ok((column, values)),
            _ => {
                let remedy = "fit it on its own, or name it in --numeric";
                Err(Error::ClassAmongTargets { column, remedy })
            }
        }
    };
    targets.iter().map(numbers).collect::<Result<_, _>>().map(Target::Several)
}

/// The target that `name` stands for in a later table, which loses the rows that lack one.
pub(super) fn for_model(
    table: &mut Table,
    name: &str,
    wanted: Wanted<'_>,
    notes: &mut Vec<Note>,
) -> Result<Target, Error> {
    let targets = match wanted {
        Wanted::Several(names) if names.join(",") == name => find(table, names)?,
        Wanted::Several(_) => find_targets(table, name)?,
        _ => vec![table.column(name)?],
    };
    if let Wanted::Classes(known) = wanted {
        table.keep_na(targets[0], Some(known));
    }
    notes.extend(drop_untargeted(table, &targets)?);
    Ok(match wanted {
        Wanted::Values => Target::Values(table.numbers(targets[0])?),
        Wanted::Classes(known) => Target::Classes(table.labels_as(targets[0], known)?),
        Wanted::Several(_) => {
            let numbers = |&j: &usize| Ok((table.names()[j].clone(), table.numbers(j)?));
            Target::Several(targets.iter().map(numbers).collect::<Result<_, Error>>()?)
        }
    })
}

fn drop_untargeted(table: &mut Table, targets: &[usize]) -> Result<Option<Note>, Error> {
    let (mut dropped, mut lacking) = (0, Vec::new());
    for &j in targets {
        let (count, name) = (table.drop_missing(j), &table.names()[j]);
        if table.nrows() == 0 {
            let others = if dropped > 0 { " that has the other targets" } else { "" };
            let text = format!("the target column {name:?} is empty in every row{others}");
            return Err(Error::Described(text));
        }
        dropped += count;
        lacking.push(format!("{name:?}"));
    }
    let what = match &lacking[..] {
        [name] => format!("with no {name}"),
        names => format!("that lack one of {}", some_of(names)),
    };
    let text = format!("left out {dropped} row(s) {what} (empty, NA, null or the like)");
    Ok((dropped > 0).then(|| Note::fact(text)))
}

fn of_column(
    table: &Table,
    j: usize,
    columns: &Columns,
    model: Option<Family>,
) -> Result<Target, Error> {
    let name = &table.names()[j];
    let (categorical, numeric) =
        (columns.categorical.contains(name), columns.numeric.contains(name));
    // Declared categories are classes, however much they look like measurements.
    if !categorical {
        table.check_target(j)?;
    }
    let labels = || if categorical { table.labels_as(j, &[]) } else { table.labels(j) };
    let classes = || Ok(Target::Classes(labels()?));
    match model.map(|model| (model, model.task())) {
        Some((model, Some(Task::Classification))) if numeric => {
            Err(Error::NumericTarget { model, column: name.clone() })
        }
        _ if numeric => Ok(Target::Values(table.numbers(j)?)),
        Some((model, Some(Task::Regression))) => {
            // A column of text; a stray word among numbers has an error of its own.
            if table.is_numeric(j).is_ok_and(|numeric| !numeric) {
                return Err(Error::TextTarget { model, column: name.clone() });
            }
            Ok(Target::Values(table.numbers(j)?))
        }
        Some((_, Some(_))) => classes(),
        _ if categorical || !table.is_numeric(j)? => classes(),
        _ => {
            let y = table.numbers(j)?;
            if is_continuous(&y) { Ok(Target::Values(y)) } else { classes() }
        }
    }
}
