//! A fit, from its options to all that follows it.

use std::time::Instant;

use dualfit::{Columns, Control, Dataset, Pipeline, Settings};

use crate::front::follow_up;
use crate::history::recorded;
use crate::{Fitted, Front, FullGap, Judging, Result, StandardErrors};

/// What is asked of a fit.
#[derive(Debug, Clone, Default)]
pub struct FitPlan {
    /// The model and its options.
    pub settings: Settings,
    /// A fit to start from, whose columns and options hold unless others are given.
    pub earlier: Option<Pipeline>,
    /// What rows are held out for.
    pub judging: Judging,
    /// The standard errors.
    pub errors: StandardErrors,
    /// Whether to find the [`FullGap`].
    pub full_gap: bool,
}

impl FitPlan {
    /// Completes the settings, and refuses what is wrong whatever the data. Gives the columns that
    /// the data is to be read with.
    pub fn prepare(&mut self, mut columns: Columns) -> Result<Columns> {
        if let Some(earlier) = &self.earlier {
            columns = inherit(columns, earlier.columns());
            self.settings = earlier.resumed_settings(&self.settings)?;
        }
        self.settings.check()?;
        if self.full_gap {
            FullGap::check(&self.settings)?;
        }
        self.errors.prepare(&self.settings, &mut columns)?;
        Ok(columns)
    }

    /// Fits, and does what is to follow. The time limit is for all of it.
    pub fn run(&self, dataset: Dataset, control: &Control, front: &impl Front) -> Result<Fitted> {
        let (control, clusters) = (control.start()?, self.errors.clusters(&dataset)?);
        front.warnings(dataset.notes());
        let started = Instant::now();
        let (result, history) = recorded(front, &control, |control| match &self.earlier {
            Some(earlier) => earlier.resume(&dataset, &self.settings, control),
            None => Pipeline::fit(&dataset, &self.settings, control),
        });
        let mut fitted = Fitted::new(result?, dataset, control, history, started);
        fitted.is_chosen = self.settings.model.is_none();
        fitted.judge(self.judging, front);

        let Fitted { pipeline, dataset, control, .. } = &fitted;
        let inference =
            self.errors.infer(pipeline, dataset, clusters.as_deref(), &follow_up(control));
        let full_gap = self.full_gap.then(|| FullGap::find(pipeline, dataset, control, front));
        front.warnings(pipeline.notes());
        Ok(Fitted { inference, full_gap, ..fitted })
    }
}

fn inherit(given: Columns, earlier: Columns) -> Columns {
    fn either<T>(given: Vec<T>, earlier: Vec<T>) -> Vec<T> {
        if given.is_empty() { earlier } else { given }
    }
    Columns {
        target: given.target.or(earlier.target),
        weights: given.weights.or(earlier.weights),
        exposure: given.exposure.or(earlier.exposure),
        ignore: either(given.ignore, earlier.ignore),
        categorical: either(given.categorical, earlier.categorical),
        numeric: either(given.numeric, earlier.numeric),
        text: either(given.text, earlier.text),
        reference: either(given.reference, earlier.reference),
    }
}
