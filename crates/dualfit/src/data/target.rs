//! From a table's columns to a [`Target`].

use dualfit_datasets::{Clock, Table, is_continuous};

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
/// `columns` is spelt as the table is. With it come the places of the targets that are times.
pub(super) fn for_training(
    table: &mut Table,
    targets: &[usize],
    columns: &Columns,
    model: Option<Family>,
    notes: &mut Vec<Note>,
) -> Result<(Target, Vec<(usize, Clock)>), Error> {
    for &j in targets {
        notes.extend(Note::all(&table.keep_na(j, None)));
    }
    notes.extend(drop_untargeted(table, targets)?);
    let several = (targets.len() > 1).then_some(Task::Regression);
    let (task, mut clocks) = (model.and_then(Family::task).or(several), Vec::new());
    let mut read = |k: usize| {
        let Some((clock, seconds, note)) = times(table, targets[k], columns, task)? else {
            return of_column(table, targets[k], columns, model, notes);
        };
        clocks.push((k, clock));
        notes.extend(Note::all([&note]));
        Ok(Target::Values(seconds))
    };
    if targets.len() == 1 {
        return Ok((read(0)?, clocks));
    }
    if let Some(model) = model.filter(|model| model.task() == Some(Task::Classification)) {
        return Err(Error::OneTarget(model.to_string()));
    }
    let numbers = |(k, &j): (usize, &usize)| {
        let column = table.names()[j].clone();
        let declared = columns.categorical.contains(&column);
        if declared || !(table.is_numeric(j)? || table.clock(j).is_some()) {
            // Numbers that are written as text have an error of their own.
            if !declared {
                table.check_target(j)?;
            }
            return Err(Error::ClassAmongTargets { column, remedy: "fit it on its own" });
        }
        match read(k)? {
            Target::Values(values) => Ok((column, values)),
            _ => {
                let remedy = "fit it on its own, or name it in --numeric";
                Err(Error::ClassAmongTargets { column, remedy })
            }
        }
    };
    let several = targets.iter().enumerate().map(numbers).collect::<Result<_, _>>()?;
    Ok((Target::Several(several), clocks))
}

/// The target that `name` stands for in a later table, which loses the rows that lack one.
pub(super) fn for_model(
    table: &mut Table,
    name: &str,
    wanted: Wanted<'_>,
    clocks: &[(usize, Clock)],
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
    let values = |k: usize| match clocks.iter().find(|&&(place, _)| place == k) {
        Some(&(_, clock)) => table.seconds(targets[k], clock),
        None => table.numbers(targets[k]),
    };
    Ok(match wanted {
        Wanted::Values => Target::Values(values(0)?),
        Wanted::Classes(known) => Target::Classes(table.labels_as(targets[0], known)?),
        Wanted::Several(_) => {
            let numbers = |k: usize| Ok((table.names()[targets[k]].clone(), values(k)?));
            Target::Several((0..targets.len()).map(numbers).collect::<Result<_, Error>>()?)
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

/// A column's times, in seconds, unless they are classes, as the starts of a few shifts are.
fn times(
    table: &Table,
    j: usize,
    columns: &Columns,
    task: Option<Task>,
) -> Result<Option<(Clock, Vec<f64>, dualfit_datasets::Note)>, Error> {
    let name = &table.names()[j];
    let classes = columns.categorical.contains(name) || task == Some(Task::Classification);
    let Some((clock, note)) = table.clock(j).filter(|_| !classes) else { return Ok(None) };
    let seconds = table.seconds(j, clock)?;
    let quantity = task.is_some() || columns.numeric.contains(name) || is_continuous(&seconds);
    Ok(quantity.then_some((clock, seconds, note)))
}

fn of_column(
    table: &Table,
    j: usize,
    columns: &Columns,
    model: Option<Family>,
    notes: &mut Vec<Note>,
) -> Result<Target, Error> {
    let name = &table.names()[j];
    let (categorical, numeric) =
        (columns.categorical.contains(name), columns.numeric.contains(name));
    // Declared categories are classes, however much they look like measurements.
    if !categorical {
        table.check_target(j)?;
    }
    let labels = || if categorical { table.labels_as(j, &[]) } else { table.labels(j) };
    let mut classes = || {
        let labels = labels()?;
        notes.extend(Note::all(&table.recased(j).filter(|_| !categorical)));
        Ok(Target::Classes(labels))
    };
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
            /// More numbered classes than this may well be a quantity.
            const FEW: usize = 4;
            let target = if is_continuous(&y) { Target::Values(y) } else { classes()? };
            let doubt = match &target {
                Target::Values(y) => {
                    may_be_classes(y).then_some("a number; --categorical makes it classes")
                }
                Target::Classes(y) => {
                    (y.classes.len() > FEW).then_some("classes; --numeric makes it a number")
                }
                _ => None,
            };
            notes.extend(doubt.map(|doubt| Note::fact(format!("{name:?} is taken as {doubt}"))));
            Ok(target)
        }
    }
}

/// Whether the numbers are all whole and small, as those of classes are.
fn may_be_classes(y: &[f64]) -> bool {
    const FEW: f64 = 20.0;
    y.iter().all(|y| y.abs() <= FEW && y.fract() == 0.0)
}
