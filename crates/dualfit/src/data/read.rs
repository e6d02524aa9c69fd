//! From a file to a [`Dataset`].

use dualfit_datasets::{Labels, Notation, Roles, Schema, Table, is_continuous, libsvm};

use super::{Columns, Dataset, Format, Inputs, Origin, Response, Source, Target};
use crate::{Error, Family, KernelKind, Note, Settings, Task};

/// How a fitted model takes its target.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Values,
    /// Classes, to be numbered as these are.
    Classes(&'a [String]),
}

impl Dataset {
    /// Reads training data. The model in `settings` decides whether the target holds numbers or
    /// classes; without one, the target does.
    pub fn read(source: &Source, columns: &Columns, settings: &Settings) -> Result<Self, Error> {
        Ok(Self { access: source.access(), ..Self::parse(source, columns, settings)? })
    }

    fn parse(source: &Source, columns: &Columns, settings: &Settings) -> Result<Self, Error> {
        if source.format_for(columns) == Format::Table {
            let table = source.table(source.options(None, Notation::default()))?;
            return Self::for_training(table, columns, source.header, settings.model);
        }
        let (input, name) = (source.open()?, source.name());
        refuse_columns(source, columns)?;
        let libsvm::Data { x, y, layout, .. } = match settings.kernel {
            Some(KernelKind::Precomputed) => libsvm::read_precomputed(input, &name)?,
            _ => libsvm::read(input, &name)?,
        };
        let target = match (settings.model.and_then(Family::task), y) {
            (Some(Task::Novelty), _) => Target::None,
            (_, None) => return Err(Error::Target("a label on each line")),
            (Some(Task::Regression), Some(y)) => Target::Values(y),
            (None, Some(y)) if is_continuous(&y) => Target::Values(y),
            (_, Some(y)) => Target::Classes(Labels::from_numbers(&y)?),
        };
        Self::new(Inputs::matrix(x), Origin::Libsvm(layout), target.into(), Vec::new())
    }

    /// Takes a table as training data, as [`read`](Self::read) does.
    pub fn from_table(table: Table, columns: &Columns, settings: &Settings) -> Result<Self, Error> {
        Self::for_training(table, columns, None, settings.model)
    }

    fn for_training(
        mut table: Table,
        columns: &Columns,
        header: Option<bool>,
        model: Option<Family>,
    ) -> Result<Self, Error> {
        let task = model.and_then(Family::task);
        let find = |names: &[String]| -> Result<Vec<usize>, Error> {
            names.iter().map(|name| Ok(table.column(name)?)).collect()
        };
        let (ignore, categorical) = (find(&columns.ignore)?, find(&columns.categorical)?);
        let weights = find(columns.weights.as_slice())?.pop();
        let others: Vec<usize> = ignore.iter().copied().chain(weights).collect();
        let mut notes = Note::all(&table.notes());
        let mut column = find(columns.target.as_slice())?.pop();
        if column.is_none() && task != Some(Task::Novelty) {
            let guess = guess_target(&table, &others);
            let text = format!("no --target is given, so {:?} is taken", table.names()[guess]);
            notes.push(Note::warning(text));
            column = Some(guess);
        }
        let name = |j: &usize| table.names()[*j].clone();
        if let Some(twice) = column.filter(|j| others.contains(j)) {
            return Err(Error::TwoRoles(name(&twice)));
        }
        let columns = Columns {
            target: column.as_ref().map(name),
            weights: weights.as_ref().map(name),
            ignore: ignore.iter().map(name).collect(),
            categorical: categorical.iter().map(name).collect(),
        };

        let mut target = Target::None;
        if let Some(j) = column.filter(|_| task != Some(Task::Novelty)) {
            notes.extend(Note::all(&table.keep_na(j, None)));
            notes.extend(drop_untargeted(&mut table, j)?);
            target = training_target(&table, j, model, categorical.contains(&j))?;
        }
        let response = Response { target, weights: weights.map(|j| table.weights(j)).transpose()? };
        let schema = Schema::infer(&table, &Roles { target: column, ignore: others, categorical })?;
        notes.extend(Note::all(&schema.notes()));
        notes.extend(response.labels().into_iter().flat_map(|labels| Note::all(&labels.notes())));
        let origin = Origin::Table {
            columns,
            header,
            width: table.names().len(),
            notation: table.notation(),
        };
        Self::new(Inputs::Table { table, schema: Some(schema) }, origin, response, notes)
    }

    /// Reads rows in the terms of an earlier training file. Only the target and the weights of
    /// `columns` matter.
    pub(crate) fn read_like(
        origin: &Origin,
        source: &Source,
        columns: &Columns,
        wanted: Wanted<'_>,
    ) -> Result<Self, Error> {
        origin.admit(source)?;
        match origin {
            Origin::Matrix { .. } => Err(origin.refuse(Some(source.format_for(columns)))),
            Origin::Libsvm(layout) => {
                refuse_columns(source, columns)?;
                let libsvm::Data { x, y, ignored, .. } =
                    libsvm::read_as(source.open()?, &source.name(), layout)?;
                let target = match (wanted, y) {
                    (_, None) => Target::None,
                    (Wanted::Values, Some(y)) => Target::Values(y),
                    (Wanted::Classes(known), Some(y)) => {
                        Target::Classes(Labels::from_numbers_as(&y, known)?)
                    }
                };
                let notes = Vec::from_iter(ignored_entries(ignored));
                Self::new(Inputs::matrix(x), origin.clone(), target.into(), notes)
            }
            Origin::Table { header, width, notation, .. } => {
                let mut table = source.table(source.options(*header, notation.clone()))?;
                let (mut notes, mut target) = (Note::all(&table.notes()), Target::None);
                if let Some(name) = &columns.target {
                    if !table.has_header() && table.names().len() != *width {
                        return Err(Error::Target("the column that it had in the training file"));
                    }
                    let j = table.column(name)?;
                    if let Wanted::Classes(known) = wanted {
                        table.keep_na(j, Some(known));
                    }
                    notes.extend(drop_untargeted(&mut table, j)?);
                    target = match wanted {
                        Wanted::Classes(known) => Target::Classes(table.labels_as(j, known)?),
                        Wanted::Values => Target::Values(table.numbers(j)?),
                    };
                }
                let weights =
                    columns.weights.as_ref().map(|name| table.weights(table.column(name)?));
                let response = Response { target, weights: weights.transpose()? };
                Self::new(Inputs::Table { table, schema: None }, origin.clone(), response, notes)
            }
        }
    }
}

fn refuse_columns(source: &Source, columns: &Columns) -> Result<(), Error> {
    let refusal =
        |column: &String| Error::NoColumns { file: source.name(), column: column.clone() };
    columns.first().map(refusal).map_or(Ok(()), Err)
}

fn guess_target(table: &Table, taken: &[usize]) -> usize {
    let free = || (0..table.names().len()).filter(|j| !taken.contains(j));
    let named = |name: &str| free().find(|&j| table.names()[j].eq_ignore_ascii_case(name));
    ["target", "label", "class", "y"]
        .into_iter()
        .find_map(named)
        .or(free().next_back())
        .unwrap_or(0)
}

fn drop_untargeted(table: &mut Table, target: usize) -> Result<Option<Note>, Error> {
    let dropped = table.drop_missing(target);
    let name = &table.names()[target];
    if table.nrows() == 0 {
        return Err(Error::Described(format!("the target column {name:?} is empty in every row")));
    }
    let text = format!("left out {dropped} row(s) with no {name:?} (empty, NA, null or the like)");
    Ok((dropped > 0).then(|| Note::fact(text)))
}

fn training_target(
    table: &Table,
    j: usize,
    model: Option<Family>,
    categorical: bool,
) -> Result<Target, Error> {
    // Declared categories are classes, however much they look like measurements.
    if !categorical {
        table.check_target(j)?;
    }
    let labels = || if categorical { table.labels_as(j, &[]) } else { table.labels(j) };
    let classes = || Ok(Target::Classes(labels()?));
    match model.map(|model| (model, model.task())) {
        Some((model, Some(Task::Regression))) => {
            // A column of text; a stray word among numbers has an error of its own.
            if table.is_numeric(j).is_ok_and(|numeric| !numeric) {
                return Err(Error::TextTarget { model, column: table.names()[j].clone() });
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

pub(crate) fn ignored_entries(count: usize) -> Option<Note> {
    let text = format!("ignored {count} value(s) of features that the training file did not have");
    (count > 0).then(|| Note::warning(text))
}
