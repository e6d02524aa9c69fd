//! Rows to learn from, or to score a model on.

mod columns;
mod digest;
mod domain;
pub(crate) mod fingerprint;
mod origin;
mod read;
mod response;
mod select;
mod source;
mod target;

use dualfit_datasets::{Coding, Encoder, Schema, Table, libsvm};
use dualfit_matrix::Matrix;

pub use columns::Columns;
pub(crate) use columns::exposures;
pub(crate) use digest::digest;
pub(crate) use origin::Origin;
pub(crate) use read::ignored_entries;
pub(crate) use response::find_class;
pub use response::{Response, Target};
pub use source::{Format, Source};
pub(crate) use target::Wanted;

use crate::{Access, Error, Family, Note, Settings};

/// Rows with their targets and weights, as a file or a program gave them.
#[derive(Debug, Clone)]
pub struct Dataset {
    pub(crate) inputs: Inputs,
    pub(crate) origin: Origin,
    response: Response,
    notes: Vec<Note>,
    /// The name of a LIBSVM file, and the lines of its rows.
    lines: Option<(String, libsvm::Lines)>,
    pub(crate) access: Access,
}

#[derive(Debug, Clone)]
pub(crate) enum Inputs {
    /// A table that was read for a fitted pipeline has no schema of its own.
    Table {
        table: Table,
        schema: Option<Schema>,
    },
    Matrix {
        x: Matrix,
        fingerprint: u64,
    },
}

impl Dataset {
    /// Takes features that are numbers already.
    pub fn from_matrix(x: Matrix, response: impl Into<Response>) -> Result<Self, Error> {
        let origin = Origin::Matrix { features: x.ncols() };
        Self::new(Inputs::matrix(x), origin, response.into(), Vec::new())
    }

    fn new(
        inputs: Inputs,
        origin: Origin,
        response: Response,
        notes: Vec<Note>,
    ) -> Result<Self, Error> {
        let mut dataset =
            Self { inputs, origin, response, notes, lines: None, access: Access::default() };
        dataset.access =
            dataset.table().and_then(Table::metadata).map(Access::from).unwrap_or_default();
        dataset.response.check(dataset.rows())?;
        Ok(dataset)
    }

    /// The number of rows, after those without a target were left out.
    pub fn rows(&self) -> usize {
        match &self.inputs {
            Inputs::Table { table, .. } => table.nrows(),
            Inputs::Matrix { x, .. } => x.nrows(),
        }
    }

    /// The targets and weights.
    pub fn response(&self) -> &Response {
        &self.response
    }

    /// The table, if the rows came from one.
    pub fn table(&self) -> Option<&Table> {
        if let Inputs::Table { table, .. } = &self.inputs { Some(table) } else { None }
    }

    /// What was left out, assumed or found doubtful in reading.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// A number that other rows, targets or weights are all but sure to change.
    pub fn fingerprint(&self) -> u64 {
        let features = match &self.inputs {
            Inputs::Matrix { fingerprint, .. } => Some(*fingerprint),
            Inputs::Table { table, .. } => {
                let encoder = self.encoder(None, Coding::OneHot).ok().flatten();
                let encoded = encoder.and_then(|encoder| encoder.encode(table).ok());
                encoded.map(|encoded| fingerprint::of_features(&encoded.x))
            }
        };
        features.unwrap_or(0).wrapping_add(fingerprint::of_response(&self.response))
    }

    /// A group for each row, if some rows look like [copies](dualfit_auto::copies) of others.
    pub(crate) fn copies(&self) -> Option<Vec<usize>> {
        let rows = self.response.counted(self.rows());
        let x = match &self.inputs {
            Inputs::Matrix { x, .. } => x.select_rows(&rows),
            Inputs::Table { table, .. } => {
                self.encoder(None, Coding::OneHot).ok()??.encode_rows(table, &rows).ok()?.x
            }
        };
        let same = |i: usize, l: usize| match &self.response.target {
            Target::Values(y) => y[rows[i]] == y[rows[l]],
            Target::Several(all) => all.iter().all(|(_, y)| y[rows[i]] == y[rows[l]]),
            Target::Classes(y) => y.indices[rows[i]] == y.indices[rows[l]],
            Target::None => true,
        };
        let mut groups = vec![0; self.rows()];
        rows.iter()
            .zip(dualfit_auto::copies(x.view(), same)?)
            .for_each(|(&i, first)| groups[i] = first);
        Some(groups)
    }

    /// The model where none is named: `auto`, unless an option in `settings` or an exposure calls
    /// for another.
    pub fn choose_model(&self, settings: &Settings) -> Family {
        /// A blend validates a function for each class, which takes too long beyond this many.
        const CLASSES: usize = 100;
        let takes = |model| Settings { model: Some(model), ..settings.clone() }.check().is_ok();
        let suits = match &self.response.target {
            Target::None => false,
            // Of the options that `auto` takes, some are for classes alone.
            Target::Values(_) | Target::Several(_) => takes(Family::Ridge),
            Target::Classes(labels) => labels.classes.len() <= CLASSES,
        };
        let is_able = self.response.check_exposure_is_used(Family::Auto).is_ok();
        if suits && takes(Family::Auto) && is_able {
            Family::Auto
        } else {
            self.choose_single(settings)
        }
    }

    /// A sound model other than a blend for this target and this much data, which uses every option
    /// in `settings` if any such model does.
    pub(crate) fn choose_single(&self, settings: &Settings) -> Family {
        let classes = match &self.response.target {
            Target::None => return Family::OneClass,
            Target::Values(_) | Target::Several(_) => 0,
            Target::Classes(labels) => labels.classes.len(),
        };
        // A network is no sound guess, so only its own option leads to it.
        if settings.hidden.is_some() {
            return Family::Mlp;
        }
        /// Where one column in this many is free text, its words are most of what there is to
        /// learn from, however few they are.
        const TEXT: usize = 10;
        let width = match &self.inputs {
            Inputs::Table { table, schema } => {
                let (texts, words) = schema.as_ref().map_or((0, 0), |schema| schema.text(table));
                let columns = table.names().len() - 1;
                if texts > 0 && texts * TEXT >= columns { usize::MAX } else { columns + words }
            }
            Inputs::Matrix { x, .. } => x.ncols(),
        };
        let candidates = Family::candidates(self.rows(), settings.pca.unwrap_or(width), classes);
        let task = Some(self.response.task());
        let others = Family::ALL.iter().filter(|model| model.task() == task);
        let is_able = |model: &&Family| self.response.check_exposure_is_used(**model).is_ok();
        let able = || candidates.iter().chain(others.clone()).filter(is_able);
        let suits = |&&model: &&Family| {
            let own = Settings { model: Some(model), ..settings.clone() };
            // A kernel alone asks for an exact model, and kernel logistic regression is compact.
            own.check().is_ok()
                && !(model == Family::Logistic && own.kernel.is_some() && own.centres.is_none())
        };
        *able().find(suits).or(able().next()).unwrap_or(&candidates[0])
    }

    /// An encoder fitted to `rows` (by default all), by their weights; `None` for a matrix.
    pub(crate) fn encoder(
        &self,
        rows: Option<&[usize]>,
        coding: Coding,
    ) -> Result<Option<Encoder>, Error> {
        let Inputs::Table { table, schema } = &self.inputs else { return Ok(None) };
        let schema = schema.as_ref().ok_or(Error::NotForTraining)?;
        let rows = rows.map_or_else(|| (0..table.nrows()).collect(), <[usize]>::to_vec);
        let chosen = |all: &Vec<f64>| Vec::from_iter(rows.iter().map(|&row| all[row]));
        let weights = self.response.weights.as_ref().map(chosen);
        Ok(Some(Encoder::fit(schema, table, &rows, weights.as_deref(), coding)?))
    }
}

impl Inputs {
    fn matrix(x: Matrix) -> Self {
        Self::Matrix { fingerprint: fingerprint::of_features(&x), x }
    }
}
