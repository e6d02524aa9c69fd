//! From a file to a [`Dataset`].

use dualfit_datasets::{Labels, Notation, Roles, Schema, Table, is_continuous, libsvm};

use super::columns::{exposures, find, find_targets};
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
            return Self::for_training(table, columns, source.header, settings);
        }
        let (input, name) = (source.open()?, source.name());
        refuse_columns(source, columns)?;
        let libsvm::Data { x, y, layout, lines, .. } = match settings.kernel {
            Some(KernelKind::Precomputed) => libsvm::read_precomputed(input, &name)?,
            _ => libsvm::read(input, &name)?,
        };
        let target = match (implied_model(settings, columns).and_then(Family::task), y) {
            (Some(Task::Novelty), _) => Target::None,
            (_, None) => return Err(Error::Target("a label on each line")),
            (Some(Task::Regression), Some(y)) => Target::Values(y),
            (None, Some(y)) if is_continuous(&y) => Target::Values(y),
            (_, Some(y)) => Target::Classes(Labels::from_numbers(&y)?),
        };
        let dataset =
            Self::new(Inputs::matrix(x), Origin::Libsvm(layout), target.into(), Vec::new())?;
        Ok(Self { lines: Some((name, lines)), ..dataset })
    }

    /// Takes a table as training data, as [`read`](Self::read) does.
    pub fn from_table(table: Table, columns: &Columns, settings: &Settings) -> Result<Self, Error> {
        Self::for_training(table, columns, None, settings)
    }

    fn for_training(
        mut table: Table,
        columns: &Columns,
        header: Option<bool>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let model = implied_model(settings, columns);
        let supervised = model.and_then(Family::task) != Some(Task::Novelty);
        let weights = find(&table, columns.weights.as_slice())?.pop();
        let mut ignore = columns.ignored(&table)?;
        ignore.extend(weights);
        ignore.extend(find(&table, columns.exposure.as_slice())?);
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
        let exposure =
            columns.exposure.as_ref().map(|name| exposures(&table, name, table.names().len()));
        let (weights, exposure) =
            (weights.map(|j| table.weights(j)).transpose()?, exposure.transpose()?);
        let response = Response { target, weights, exposure };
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

    /// Reads rows in the terms of an earlier training file. Only the target, the weights and the
    /// exposure of `columns` matter.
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
                let libsvm::Data { x, y, ignored, lines, .. } =
                    libsvm::read_as(source.open()?, &source.name(), layout)?;
                let target = match (wanted, y) {
                    (_, None) => Target::None,
                    (Wanted::Values | Wanted::Several(_), Some(y)) => Target::Values(y),
                    (Wanted::Classes(known), Some(y)) => {
                        Target::Classes(Labels::from_numbers_as(&y, known)?)
                    }
                };
                let notes = Vec::from_iter(ignored_entries(ignored));
                let dataset = Self::new(Inputs::matrix(x), origin.clone(), target.into(), notes)?;
                Ok(Self { lines: Some((source.name(), lines)), ..dataset })
            }
            Origin::Table { columns: own, header, width, notation, clocks } => {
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
                let exposure = columns.exposure.as_ref().or(own.exposure.as_ref());
                let exposure = exposure.map(|name| exposures(&table, name, *width)).transpose()?;
                let response = Response { target, weights: weights.transpose()?, exposure };
                Self::new(Inputs::Table { table, schema: None }, origin.clone(), response, notes)
            }
        }
    }
}

/// The model that is named, or else one that stands for them all if only regressions take the
/// options. Under `--quantile` or `--exposure`, small counts are no classes.
fn implied_model(settings: &Settings, columns: &Columns) -> Option<Family> {
    let given = settings.given();
    let options =
        given.keys().map(String::as_str).chain(columns.exposure.iter().map(|_| "exposure"));
    let able = Family::ALL.iter().filter(|model| options.clone().all(|option| model.uses(option)));
    let numeric = able.clone().all(|model| model.task() == Some(Task::Regression));
    settings.model.or(able.copied().next().filter(|_| numeric))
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
