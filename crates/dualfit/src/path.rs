//! One model at many strengths of its penalty.

use dualfit_opt_core::{Certificate, Control, Fit, Status};

use crate::data::Origin;
use crate::pipeline::Fitting;
use crate::{Dataset, Error, Family, Model, Note, PenaltyKind, Plane, Preprocessing, Settings};

/// A regularisation path: fits from the strongest penalty that matters to a fraction of it, each
/// started from the last and each with its certificate.
#[derive(Debug, Clone)]
pub struct RegularisationPath {
    /// The model.
    pub family: Family,
    /// The fits, by falling α.
    pub points: Vec<PathPoint>,
    /// What was imputed.
    pub notes: Vec<Note>,
    preprocessing: Preprocessing,
    origin: Origin,
}

/// One fit of a [`RegularisationPath`].
#[derive(Debug, Clone)]
pub struct PathPoint {
    /// The weight of the penalty; for a model with a C, it is 1/C.
    pub alpha: f64,
    /// The model there.
    pub fit: Fit<Model>,
}

impl RegularisationPath {
    /// The most points of a path.
    pub const MAX_POINTS: usize = 10_000;

    /// Fits `points` models, at values of α that fall geometrically to `min_ratio` of the first.
    /// Unless `settings` names the model, it is `lasso`, `logistic`, or one that takes the options.
    pub fn fit(
        dataset: &Dataset,
        settings: &Settings,
        points: usize,
        min_ratio: f64,
        control: &Control,
    ) -> Result<Self, Error> {
        if dataset.response().several().is_some() {
            return Err(Error::OneTarget("a path".into()));
        }
        let family = settings.model.unwrap_or_else(|| usual_model(dataset, settings));
        check(settings, family, points, min_ratio)?;
        let control = control.start()?;
        let fitting =
            Fitting::new(dataset, &Settings { model: Some(family), ..settings.clone() }, &control)?;
        let points = follow(&fitting, points, min_ratio, &control)
            .map_err(|error| fitting.explain(error))?;
        let (notes, origin) = (fitting.notes(), dataset.origin.clone());
        Ok(Self { family, points, notes, preprocessing: fitting.preprocessing, origin })
    }

    /// The worst status of any point.
    pub fn status(&self) -> Status {
        self.points.iter().map(|point| point.fit.status).max().unwrap_or(Status::Optimal)
    }

    /// The worst relative gap of any point.
    pub fn relative_gap(&self) -> Option<f64> {
        Certificate::combine(self.points.iter().map(|point| point.fit.certificate)).relative_gap()
    }

    /// The features that the coefficients belong to.
    pub fn feature_names(&self) -> Vec<String> {
        self.preprocessing.feature_names(&self.origin)
    }

    /// A point's linear functions, as [`Pipeline::planes`](crate::Pipeline::planes) gives them.
    pub fn planes(&self, point: &PathPoint) -> Vec<Plane> {
        point
            .fit
            .model
            .planes()
            .into_iter()
            .map(|plane| self.preprocessing.unscaled(plane))
            .collect()
    }
}

impl PathPoint {
    /// The number of coefficients that are not zero.
    pub fn nonzeros(&self) -> usize {
        let planes = self.fit.model.planes();
        planes.iter().flat_map(|plane| &plane.coefficients).filter(|&&w| w != 0.0).count()
    }
}

fn usual_model(dataset: &Dataset, settings: &Settings) -> Family {
    let response = dataset.response();
    let usual = if response.labels().is_some() { Family::Logistic } else { Family::Lasso };
    let suits = |&model: &Family| {
        let takes_all = Settings { model: Some(model), ..settings.clone() }.check().is_ok()
            && response.check_exposure_is_used(model).is_ok();
        takes_all && model.has_path() && model.task() == usual.task()
    };
    [usual].into_iter().chain(Family::ALL.iter().copied()).find(suits).unwrap_or(usual)
}

fn check(settings: &Settings, family: Family, points: usize, min_ratio: f64) -> Result<(), Error> {
    if (Settings { model: Some(family), ..settings.clone() }).is_kernel_logistic() {
        let option = if settings.kernel.is_some() { "kernel" } else { "centres" };
        return Err(Error::Unused { option: option.into(), by: "a path".into() });
    } else if !family.has_path() || settings.penalty == Some(PenaltyKind::None) {
        return Err(Error::NoPath(family));
    }
    let (given, mut idle) =
        (settings.given(), ["alpha", "c"].into_iter().chain(Settings::DECISIONS));
    if let Some(option) = idle.find(|&option| given.contains_key(option)) {
        return Err(Error::Unused { option: option.into(), by: "a path".into() });
    }
    if !(1..=RegularisationPath::MAX_POINTS).contains(&points) {
        return Err(Error::value("points", &points.to_string(), "from 1 to 10000"));
    }
    if !(min_ratio > 0.0 && min_ratio < 1.0) {
        return Err(Error::value("min-ratio", &min_ratio.to_string(), "above 0 and below 1"));
    }
    Ok(())
}

fn follow(
    fitting: &Fitting<'_>,
    points: usize,
    min_ratio: f64,
    control: &Control,
) -> Result<Vec<PathPoint>, Error> {
    let settings = &fitting.preprocessing.numbered(&fitting.settings, fitting.dataset)?;
    let (x, y) = (fitting.prepared.x.view(), &fitting.response);
    let weights = Model::path_weights(settings, x, y, points, min_ratio)?;
    let point = |(&weight, fit): (&f64, _)| PathPoint {
        alpha: if settings.uses("c") { 1.0 / weight } else { weight },
        fit,
    };
    Ok(weights.iter().zip(Model::path(settings, x, y, &weights, control)?).map(point).collect())
}
