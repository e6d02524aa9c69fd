//! A model together with everything between it and a data file.

mod claims;
mod coefficients;
mod cut;
mod evaluate;
mod explain;
mod export;
mod file;
mod fingerprint;
mod intervals;
mod loss;
mod predict;
mod statistics;
mod targets;
mod validate;
mod verify;

use dualfit_datasets::{Counts, Encoder};
use dualfit_opt_core::{Certificate, Control, Fit, Status};
use serde::{Deserialize, Serialize};

pub use cut::Cut;
pub use evaluate::{ClassScores, Evaluation, Scores, TargetScores};
pub use loss::LossScores;
pub use predict::{Outputs, Predictions};
pub use statistics::{Statistics, TermInterval};
pub use targets::FittedTarget;
pub use verify::Verification;

use crate::data::Origin;
use crate::{
    Access, Columns, Dataset, Error, Family, HeldOutScore, Model, Note, Prepared, Preprocessing,
    Response, Settings, Source, Task, Threshold,
};
use intervals::Intervals;
use validate::Fresh;

/// A fitted model with its schema, preprocessing, classes and certificate: all of a model file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct Pipeline {
    format: String,
    version: u64,
    #[serde(serialize_with = "file::given")]
    settings: Settings,
    status: Status,
    certificate: Certificate,
    training: Training,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    validation: Option<HeldOutScore>,
    input: Origin,
    classes: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    positive: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cut: Option<Cut>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    targets: Vec<FittedTarget>,
    preprocessing: Preprocessing,
    model: Model,
    /// For each target, if there are any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    intervals: Vec<Intervals>,
    #[serde(skip)]
    fresh: Fresh,
    #[serde(skip)]
    notes: Vec<Note>,
    #[serde(skip)]
    access: Access,
}

/// The record of a fit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Training {
    /// The rows that it was given.
    pub rows: usize,
    /// The features that the model saw, after preprocessing.
    pub features: usize,
    /// The steps that the solver took.
    pub iterations: usize,
    /// The relative gap that it was asked to reach.
    pub target_gap: f64,
    /// Of the data, the settings, the preprocessing and the model, in hexadecimal.
    fingerprint: String,
}

/// Training data as a model's crate takes it, with the settings made complete.
pub(crate) struct Fitting<'a> {
    pub dataset: &'a Dataset,
    pub settings: Settings,
    pub preprocessing: Preprocessing,
    pub prepared: Prepared<'a>,
    pub response: std::borrow::Cow<'a, Response>,
}

impl<'a> Fitting<'a> {
    pub fn new(
        dataset: &'a Dataset,
        settings: &Settings,
        control: &Control,
    ) -> Result<Self, Error> {
        let settings =
            Settings { scale: Some(settings.scale_for(dataset)), ..with_model(dataset, settings) };
        settings.check()?;
        dataset.check_domain(&settings)?;
        let response = dataset.response().class_weighted(&settings)?;
        if let Some(labels) = response.labels() {
            let classes = labels.classes.iter().zip(response.class_totals());
            let present: Vec<_> = classes.filter(|(_, total)| *total > 0.0).take(2).collect();
            if let [(only, _)] = present[..] {
                return Err(Error::OneClass(only.clone()));
            }
        }
        let (preprocessing, prepared) =
            Preprocessing::fit_with(dataset, None, &settings, &control.monitor())?;
        preprocessing.check_names(&settings, dataset)?;
        let settings = settings.resolve_shared(prepared.x.view(), dataset.response())?;
        Ok(Self { dataset, settings, preprocessing, prepared, response })
    }

    /// Fits the only target, and adds what there is to say of that to `notes`.
    fn fit(
        &mut self,
        mut start: Option<&Model>,
        control: &Control,
        notes: &mut Vec<Note>,
    ) -> Result<Fit<Model>, Error> {
        let fit = loop {
            let settings = self.preprocessing.numbered(&self.settings, self.dataset)?;
            let fit = Model::fit(&settings, self.prepared.x.view(), &self.response, start, control);
            let Err(error) = &fit else { break fit };
            let Some(note) = self.mend(error, control)? else { break fit };
            notes.push(note);
            start = start.filter(|_| self.settings.shrinkage.is_some());
        };
        let fit = fit.map_err(|error| self.explain(error))?;
        notes.extend(self.doubts(&fit.model, fit.status));
        Ok(fit)
    }

    pub fn feature_names(&self) -> Vec<String> {
        self.preprocessing.feature_names(&self.dataset.origin)
    }

    /// What the encoding pooled or had to make up, and the targets that look mistyped.
    pub fn notes(&self) -> Vec<Note> {
        let pooled = Vec::from_iter(self.preprocessing.encoder.iter().flat_map(Encoder::notes));
        let mut notes = [Note::all(&pooled), Note::of_counts(&self.prepared.counts)].concat();
        notes.extend(self.mistyped());
        notes
    }
}

/// The settings with a model.
pub(crate) fn with_model(dataset: &Dataset, settings: &Settings) -> Settings {
    let model = settings.model.unwrap_or_else(|| dataset.choose_model(settings));
    Settings { model: Some(model), ..settings.clone() }
}

impl Note {
    /// What to say of the cells that were imputed or held an unseen category.
    pub fn of_counts(counts: &Counts) -> Vec<Self> {
        Self::all(&counts.notes())
    }
}

impl Pipeline {
    /// Fits the preprocessing and then the model.
    ///
    /// If no model is named, or a threshold is to be chosen, it is also [validated](Self::validate).
    /// Stopping short of the gap is no error: see [`status`](Self::status).
    pub fn fit(dataset: &Dataset, settings: &Settings, control: &Control) -> Result<Self, Error> {
        let (control, named) = (&control.start()?, settings.model.is_some());
        Self::fit_from(None, dataset, settings, control)?.judged(named, dataset, control)
    }

    /// Fits, starting from this pipeline's model. What `settings` leaves out stays as it was.
    pub fn resume(
        &self,
        dataset: &Dataset,
        settings: &Settings,
        control: &Control,
    ) -> Result<Self, Error> {
        let (control, settings) = (&control.start()?, &self.resumed_settings(settings)?);
        Self::fit_from(Some(self), dataset, settings, control)?.judged(true, dataset, control)
    }

    /// The settings that [`resume`](Self::resume) works with.
    pub fn resumed_settings(&self, settings: &Settings) -> Result<Settings, Error> {
        let earlier = self.family();
        match settings.model {
            Some(model) if model != earlier => Err(Error::Resume { model, earlier }),
            _ => Ok(settings.or(&self.settings)),
        }
    }

    /// The fit alone, without any folds.
    pub(crate) fn fit_from(
        earlier: Option<&Self>,
        dataset: &Dataset,
        settings: &Settings,
        control: &Control,
    ) -> Result<Self, Error> {
        let control = control.start()?;
        let mut asked = with_model(dataset, settings);
        let cut = match asked.threshold {
            Some(Threshold::Probability(least)) => Some(Cut::Probability(least)),
            _ => None,
        };
        asked.probability |= cut.is_some() && asked.uses("probability");
        let mut fitting = Fitting::new(dataset, &asked, &control)?;
        let positive = asked.positive_for(dataset.response())?;
        let several = dataset.response().several().unwrap_or_default();
        let names = Vec::from_iter(several.iter().map(|(name, _)| name.clone()));
        // Other columns in use give the coefficients another meaning.
        let names_in = |steps: &Preprocessing| steps.encoder.as_ref().map(Encoder::feature_names);
        let alike = |earlier: &&Self| {
            names_in(&earlier.preprocessing) == names_in(&fitting.preprocessing)
                && earlier.preprocessing.wide == fitting.preprocessing.wide
                && earlier.target_names() == names
        };
        let start = earlier.filter(alike).map(|earlier| &earlier.model);
        let mut notes = fitting.notes();
        let (Fit { model, certificate, status, iterations }, targets) = if names.is_empty() {
            (fitting.fit(start, &control, &mut notes)?, Vec::new())
        } else {
            fitting.fit_targets(&names, start, &control, &mut notes)?
        };
        let classes = match (dataset.response().labels(), model.classes()) {
            (_, []) => Vec::new(),
            (Some(labels), _) if fitting.settings.model != Some(Family::OneClass) => {
                labels.classes.clone()
            }
            _ => vec!["-1".into(), "1".into()],
        };
        let training = Training {
            rows: fitting.prepared.x.nrows(),
            features: fitting.prepared.x.ncols(),
            iterations,
            target_gap: control.gap,
            fingerprint: String::new(),
        };
        let Fitting { settings, preprocessing, prepared, .. } = fitting;
        let (format, version, input) = (file::FORMAT.into(), Self::VERSION, dataset.origin.clone());
        let mut pipeline = Self {
            format,
            version,
            settings,
            status,
            certificate,
            training,
            validation: None,
            input,
            classes,
            positive: positive.filter(|_| asked.model != Some(Family::OneClass)),
            cut,
            targets,
            preprocessing,
            model,
            intervals: Vec::new(),
            fresh: Fresh::new(asked),
            notes,
            access: dataset.access.and(earlier.map(|earlier| earlier.access).unwrap_or_default()),
        };
        if cut.is_some() {
            // A model without probabilities is refused now, not when it predicts.
            pipeline.predict_prepared(prepared.x.select_rows(&[]).view(), None)?;
        }
        pipeline.training.fingerprint = pipeline.fingerprint(&prepared, dataset.response());
        Ok(pipeline)
    }

    /// The kind of model.
    pub fn family(&self) -> Family {
        self.settings.model.expect("fitting names the model, and loading checks it")
    }

    /// What the model has learnt.
    pub fn task(&self) -> Task {
        let by_target =
            if self.classes.is_empty() { Task::Regression } else { Task::Classification };
        self.family().task().unwrap_or(by_target)
    }

    /// The settings, with every default filled in.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Why the solver stopped.
    pub fn status(&self) -> Status {
        self.status
    }

    /// How far from optimal the model can be.
    pub fn certificate(&self) -> &Certificate {
        &self.certificate
    }

    /// The record of the fit.
    pub fn training(&self) -> &Training {
        &self.training
    }

    /// The roles that the training table's columns had; all empty if it was no table.
    pub fn columns(&self) -> Columns {
        match &self.input {
            Origin::Table { columns, .. } => columns.clone(),
            _ => Columns::default(),
        }
    }

    /// The classes' names, which the model's labels are positions in. Regression has none.
    pub fn classes(&self) -> &[String] {
        &self.classes
    }

    /// The steps before the model.
    pub fn preprocessing(&self) -> &Preprocessing {
        &self.preprocessing
    }

    /// The model, which takes prepared features.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// What the user should know about a fresh fit. A loaded pipeline has no notes.
    pub fn notes(&self) -> &[Note] {
        &self.notes
    }

    /// `source`, to be read as the training file was where it does not say otherwise.
    pub fn like_training(&self, source: &Source) -> Source {
        let header = if let Origin::Table { header, .. } = self.input { header } else { None };
        Source {
            format: source.format.or(self.input.format()),
            header: source.header.or(header),
            ..source.clone()
        }
    }
}
