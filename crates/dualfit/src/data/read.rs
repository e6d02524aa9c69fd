//! From a file to a [`Dataset`].

use dualfit_datasets::{Labels, Notation, Roles, Schema, Table, is_continuous, libsvm};

use super::columns::{find, find_targets};
use super::{Columns, Dataset, Format, Inputs, Origin, Response, Source, Target, Wanted, target};
use crate::{Error, Family, KernelKind, Note, Settings, Task};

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
        let supervised = model.and_then(Family::task) != Some(Task::Novelty);
        let weights = find(&table, columns.weights.as_slice())?.pop();
        let mut ignore = columns.ignored(&table)?;
        ignore.extend(weights);
        let mut notes = Note::all(&table.notes());
        let targets = match &columns.target {
            Some(list) => find_targets(&table, list)?,
            None if supervised => {
                let guess = target::guess(&table, &ignore);
                let text = format!("no --target is given, so {:?} is taken", table.names()[guess]);
                notes.push(Note::warning(text));
                vec![guess]
            }
            None => Vec::new(),
        };
        let columns = columns.spelt_as(&table, &targets)?;

        let (mut target, mut clocks) = (Target::None, Vec::new());
        if supervised {
            (target, clocks) =
                target::for_training(&mut table, &targets, &columns, model, &mut notes)?;
        }
        let response = Response { target, weights: weights.map(|j| table.weights(j)).transpose()? };
        // A later file without a header may lack the schema's target. Of several targets it has to
        // have all, since nothing would tell which one it lacks.
        let only = if let [j] = targets[..] { Some(j) } else { None };
        ignore.extend(targets.iter().filter(|_| only.is_none()));
        let schema =
            Schema::infer(&table, &Roles { target: only, ignore, ..columns.types(&table)? })?;
        notes.extend(Note::all(&schema.notes()));
        notes.extend(response.labels().into_iter().flat_map(|labels| Note::all(&labels.notes())));
        let origin = Origin::Table {
            columns,
            header,
            width: table.names().len(),
            notation: table.notation(),
            clocks,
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
                    (Wanted::Values | Wanted::Several(_), Some(y)) => Target::Values(y),
                    (Wanted::Classes(known), Some(y)) => {
                        Target::Classes(Labels::from_numbers_as(&y, known)?)
                    }
                };
                let notes = Vec::from_iter(ignored_entries(ignored));
                Self::new(Inputs::matrix(x), origin.clone(), target.into(), notes)
            }
            Origin::Table { header, width, notation, clocks, .. } => {
                let mut table = source.table(source.options(*header, notation.clone()))?;
                let (mut notes, mut target) = (Note::all(&table.notes()), Target::None);
                if let Some(name) = &columns.target {
                    if !table.has_header() && table.names().len() != *width {
                        return Err(Error::Target("the column that it had in the training file"));
                    }
                    target = target::for_model(&mut table, name, wanted, clocks, &mut notes)?;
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

pub(crate) fn ignored_entries(count: usize) -> Option<Note> {
    let text = format!("ignored {count} value(s) of features that the training file did not have");
    (count > 0).then(|| Note::warning(text))
}
