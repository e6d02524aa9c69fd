//! Applying a pipeline to new rows.

use std::ops::Range;

use std::borrow::Cow;

use dualfit_datasets::{Counts, Encoded, Fault, ReadOptions, Table, libsvm};
use dualfit_matrix::{Matrix, MatrixView, RowMatrix};

use super::Pipeline;
use crate::data::{Origin, exposures, ignored_entries};
use crate::{Columns, Error, Note, Predicted, Source};

/// What to work out beside the predictions.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Outputs {
    /// A classifier's scores.
    pub decision: bool,
    /// The classes' probabilities.
    pub probabilities: bool,
    /// For a regression, intervals that cover a new target with this probability.
    pub interval: Option<f64>,
}

/// The results for some rows, in their order.
#[derive(Debug, Clone, PartialEq)]
pub struct Predictions {
    /// Numbers, or positions in [`Pipeline::classes`].
    pub predicted: Predicted,
    /// One column for two classes, positive for the later; otherwise a column for each of
    /// [`Pipeline::predicted_classes`].
    pub decision: Option<Matrix>,
    /// A column for each of [`Pipeline::predicted_classes`].
    pub probabilities: Option<Matrix>,
    /// The lower and the upper end of the interval, in two columns for each target.
    pub intervals: Option<Matrix>,
    /// The cells that were missing or held an unseen category.
    pub counts: Counts,
    /// The name and the cells of each column that was kept, as the input has them.
    pub kept: Vec<(String, Vec<String>)>,
}

impl Pipeline {
    /// The classes that the model can predict: all but those whose rows all weighed 0.
    pub fn predicted_classes(&self) -> Vec<&str> {
        self.model.classes().iter().map(|&class| self.classes[class].as_str()).collect()
    }

    /// Predicts for a table that has the training columns, in any order and among any others.
    /// [`Table::read_every_row`] keeps the rows in step with the file's. The training file's marks of
    /// missing values hold, unless the table was read with its own. A model that was fitted with an
    /// exposure needs that column too, and multiplies its predictions by it.
    pub fn predict_table(&self, table: &Table, outputs: Outputs) -> Result<Predictions, Error> {
        let mut marked = Cow::Borrowed(table);
        if let Origin::Table { notation, .. } = &self.input
            && !notation.missing.is_empty()
            && table.notation().missing.is_empty()
        {
            marked.to_mut().mark_missing(&notation.missing);
        }
        let encoded = self.encode(&marked)?;
        let (counts, kept) = (encoded.counts, kept(table, 0..table.nrows()));
        Ok(Predictions {
            counts,
            kept,
            ..self.predict_rows(encoded.x, self.exposures(&marked)?.as_deref(), outputs)?
        })
    }

    /// Predicts for rows of the [`input_names`](Self::input_names), in their own units. Very
    /// wide sparse rows come at the full width of the training rows. Every exposure is 1.
    pub fn predict(&self, x: MatrixView<'_>, outputs: Outputs) -> Result<Predictions, Error> {
        self.predict_rows(x.by_rows(), None, outputs)
    }

    /// Predicts for a file of any length in constant memory, handing each batch of results to
    /// `take`. Returns what was skipped, imputed or not known.
    pub fn predict_file<E: From<Error>>(
        &self,
        source: &Source,
        outputs: Outputs,
        take: impl FnMut(Predictions) -> Result<(), E>,
    ) -> Result<Vec<Note>, E> {
        self.predict_file_keeping(source, &[], outputs, take)
    }

    /// The same, with some columns of a table, such as a key, [`kept`](Predictions::kept) beside
    /// the results. `keep` has their names, or their numbers from 1.
    pub fn predict_file_keeping<E: From<Error>>(
        &self,
        source: &Source,
        keep: &[String],
        outputs: Outputs,
        mut take: impl FnMut(Predictions) -> Result<(), E>,
    ) -> Result<Vec<Note>, E> {
        self.input.admit(source)?;
        match &self.input {
            Origin::Table { header, notation, .. } => {
                let (mut counts, mut skipped) = (Counts::default(), Vec::new());
                let options = source.options(*header, notation.clone());
                for table in source.batches(ReadOptions { keep: keep.to_vec(), ..options })? {
                    let table = table.map_err(Error::from)?;
                    let encoded = self.encode(&table)?;
                    counts.add(&encoded.counts);
                    skipped = table.notes();
                    let exposure = self.exposures(&table)?;
                    self.predict_pieces(encoded.x, exposure.as_deref(), outputs, |rows, piece| {
                        take(Predictions { kept: kept(&table, rows), ..piece })
                    })?;
                }
                Ok([Note::all(&skipped), Note::of_counts(&counts)].concat())
            }
            Origin::Libsvm(_) if !keep.is_empty() => {
                Err(Error::NothingToKeep(source.name()).into())
            }
            Origin::Libsvm(layout) => {
                let mut ignored = 0;
                for batch in libsvm::Reader::new(source.open()?, &source.name(), layout.clone()) {
                    let batch = batch.map_err(Error::from)?;
                    ignored += batch.ignored;
                    self.predict_pieces(batch.x, None, outputs, |_, piece| take(piece))?;
                }
                Ok(Vec::from_iter(ignored_entries(ignored)))
            }
            Origin::Matrix { .. } => {
                Err(self.input.refuse(Some(source.format_for(&Columns::default()))).into())
            }
        }
    }

    fn encode(&self, table: &Table) -> Result<Encoded, Error> {
        match self.preprocessing.table_encoder()?.encode(table) {
            Err(dualfit_datasets::Error::File {
                place,
                fault: Fault::Width { found, expected },
            }) if !self.targets.is_empty() => Err(Error::Described(format!(
                "{place}: a file without a header must have all {expected} columns of the \
                     training file, but this one has {found}; the targets' cells may be empty"
            ))),
            other => Ok(other?),
        }
    }

    fn exposures(&self, table: &Table) -> Result<Option<Vec<f64>>, Error> {
        let Origin::Table { columns, width, .. } = &self.input else { return Ok(None) };
        columns.exposure.as_ref().map(|name| exposures(table, name, *width)).transpose()
    }

    /// A batch is small as it is read, but a feature map or many classes can make it wide.
    fn predict_pieces<E: From<Error>>(
        &self,
        x: Matrix,
        exposure: Option<&[f64]>,
        outputs: Outputs,
        mut take: impl FnMut(Range<usize>, Predictions) -> Result<(), E>,
    ) -> Result<(), E> {
        /// The most values that a piece is made into: 64 MiB of them.
        const VALUES: usize = 1 << 23;
        let mapped = if self.preprocessing.is_mapped() { self.training.features } else { 0 };
        let most = VALUES.div_ceil(mapped.max(self.classes.len()).max(self.model.parts().len()));
        if x.nrows() <= most {
            return take(0..x.nrows(), self.predict_rows(x, exposure, outputs)?);
        }
        (0..x.nrows()).step_by(most).try_for_each(|first| {
            let rows = first..x.nrows().min(first + most);
            let piece = x.select_rows(&Vec::from_iter(rows.clone()));
            let exposure = exposure.map(|all| &all[rows.clone()]);
            take(rows, self.predict_rows(piece, exposure, outputs)?)
        })
    }

    fn predict_rows(
        &self,
        x: RowMatrix<'_>,
        exposure: Option<&[f64]>,
        outputs: Outputs,
    ) -> Result<Predictions, Error> {
        let x = self.preprocessing.apply(x)?;
        let (model, x) = (&self.model, x.view());
        let predicted = self.predict_prepared(x, exposure)?;
        Ok(Predictions {
            probabilities: outputs.probabilities.then(|| model.probabilities(x)).transpose()?,
            decision: outputs.decision.then(|| model.decision(x)).transpose()?,
            intervals: outputs.interval.map(|at| self.bounds(x, &predicted, at)).transpose()?,
            predicted,
            counts: Counts::default(),
            kept: Vec::new(),
        })
    }
}

fn kept(table: &Table, rows: Range<usize>) -> Vec<(String, Vec<String>)> {
    table.kept().map(|(name, cells)| (name.to_owned(), cells[rows.clone()].to_vec())).collect()
}
