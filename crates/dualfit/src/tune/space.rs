//! The models and options that a search ranges over, as one conditional space.

use dualfit_hpo::{Domain, Point, Sampler, Space, Value};
use dualfit_matrix::Monitor;

use super::validation::Plan;
use super::{Metric, Param, Scheme, Tuning, defaults};
use crate::{Dataset, Error, Family, Preprocessing, Settings};

/// The options on whose values it depends whether others matter.
const SELECTORS: [&str; 2] = ["kernel", "penalty"];

/// A space, and what it takes to turn its points into settings.
pub(super) struct Candidates {
    /// With several models, its first parameter is `model`.
    pub space: Space,
    /// The options that no point sets, with the model if there is only one.
    pub fixed: Settings,
    /// Each model under each of its kernels or penalties, with the params that it searches.
    pub branches: Vec<(Settings, Vec<Param>)>,
    logistic_is_linear: bool,
}

impl Candidates {
    pub fn settings(&self, point: &Point) -> Result<Settings, Error> {
        let mut settings = Settings::default();
        point.iter().try_for_each(|(name, value)| settings.set(name, &value.to_string()))?;
        Ok(merged(&settings, &self.fixed, self.logistic_is_linear))
    }
}

/// A trial's own settings, with those that are `fixed` for all.
fn merged(own: &Settings, fixed: &Settings, logistic_is_linear: bool) -> Settings {
    if logistic_is_linear && own.model.or(fixed.model) == Some(Family::Logistic) {
        return own.or(&Settings { kernel: None, ..fixed.clone() });
    }
    own.or(fixed)
}

impl Tuning {
    pub(super) fn candidates(
        &self,
        dataset: &Dataset,
        plan: &Plan,
        metric: Metric,
        monitor: &Monitor,
    ) -> Result<Candidates, Error> {
        let mut fixed = Settings { model: None, ..self.settings.clone() };
        fixed.check()?;
        let models = self.models(dataset, &fixed)?;
        fixed.probability |= metric.needs_probabilities();

        let (mut space, mut branches) = (Space::new(), Vec::new());
        let names: Vec<Value> = models.iter().map(|model| Value::Text(model.to_string())).collect();
        if models.len() > 1 {
            space = space.with("model", Domain::Choice(names.clone()));
        }
        for (&model, name) in models.iter().zip(names) {
            let (selector, variants) = self.variants(model, &fixed)?;
            for (_, settings) in &variants {
                dataset.check_domain(settings)?;
                if settings.named_columns().next().is_some() {
                    let steps = Preprocessing::fit_with(dataset, None, settings, monitor)?.0;
                    steps.check_names(settings, dataset)?;
                    steps.numbered(settings, dataset)?;
                }
            }
            let used =
                |param: &&Param| variants.iter().any(|(_, settings)| settings.uses(&param.name));
            let mut params: Vec<Param> = self.params.iter().filter(used).cloned().collect();
            if params.is_empty() && !variants.is_empty() {
                params = defaults::params(&variants[0].1, dataset, plan, monitor)?;
            }
            params.sort_by_key(|param| Some(param.name.as_str()) != selector);
            for Param { name: option, domain } in &params {
                space = space.with(option, domain.clone());
                if models.len() > 1 {
                    space = space.when("model", [name.clone()]);
                }
                let users = variants.iter().filter(|(_, settings)| settings.uses(option));
                let users: Vec<Value> = users.map(|(value, _)| value.clone()).collect();
                if let Some(selector) = selector.filter(|_| users.len() < variants.len()) {
                    space = space.when(selector, users);
                }
            }
            branches.extend(variants.into_iter().map(|(_, settings)| {
                let own =
                    params.iter().filter(|param| settings.uses(&param.name)).cloned().collect();
                (settings, own)
            }));
        }
        fixed.model = (models.len() == 1).then(|| models[0]);
        Ok(Candidates { space, fixed, branches, logistic_is_linear: self.logistic_is_linear() })
    }

    /// Beside other models, logistic regression is the linear one to beat, unless centres are asked for.
    fn logistic_is_linear(&self) -> bool {
        let has_centres =
            self.settings.centres.is_some() || self.params.iter().any(|p| p.name == "centres");
        self.named_models() != [Family::Logistic] && !has_centres
    }

    /// The models to choose between, once it is sure that they suit the target and that every
    /// option given matters to one of them.
    pub(super) fn models(&self, dataset: &Dataset, fixed: &Settings) -> Result<Vec<Family>, Error> {
        let given = fixed.given();
        for Param { name, .. } in &self.params {
            if name == "model" {
                return Err(Error::Tuning("to choose between models, repeat --model".into()));
            } else if Settings::DECISIONS.contains(&name.as_str()) {
                return Err(Error::Tuning(format!(
                    "{name} changes no fit, and cannot be searched"
                )));
            } else if given.contains_key(name) {
                return Err(Error::Tuning(format!("{name} is both fixed and searched")));
            }
        }
        let options = || given.keys().chain(self.params.iter().map(|param| &param.name));
        let uses = |model: Family, option: &str| {
            // A model drops a fixed penalty or loss that is not among its own.
            let takes = |(_, settings): &Variant| match given.contains_key(option) {
                true => settings.given().contains_key(option),
                false => settings.uses(option),
            };
            self.variants(model, fixed).is_ok_and(|(_, variants)| variants.iter().any(takes))
        };
        let mut models = self.named_models();
        let (of_metric, own_model) = self.metric.and_then(Metric::option_and_model).unzip();
        if models.is_empty() {
            // A blend has no hypergradient, and takes too long to fit once for each row.
            let blends = self.sampler() != Sampler::Gradient
                && self.validation.scheme != Scheme::LeaveOneOut;
            let (usual, others) = defaults::models(dataset, own_model, blends);
            let is_able =
                |&model: &Family| dataset.response().check_exposure_is_used(model).is_ok();
            let suits =
                |model: &Family| is_able(model) && options().all(|option| uses(*model, option));
            models = usual.iter().copied().filter(suits).collect();
            if models.is_empty() {
                models.push(others.into_iter().find(suits).unwrap_or(usual[0]));
            }
        }
        let task = dataset.response().task();
        if let Some(model) = models.iter().find(|model| model.task().is_some_and(|own| own != task))
        {
            let why = "the models must all predict classes, or all numbers, as the target does";
            return Err(Error::Tuning(format!("{model} does not suit this search: {why}")));
        }
        let is_scoring = |option: &str| of_metric == Some(option) && given.contains_key(option);
        let is_idle =
            |option: &&String| !is_scoring(option) && !models.iter().any(|&m| uses(m, option));
        if let Some(option) = options().find(is_idle) {
            let names = crate::text::some_of(&models);
            let by = format!("a search of {names} with these options");
            return Err(Error::Unused { option: option.clone(), by });
        }
        Ok(models)
    }

    /// A model's settings under each value of the selector that is searched, if one is.
    fn variants(
        &self,
        model: Family,
        fixed: &Settings,
    ) -> Result<(Option<&str>, Vec<Variant>), Error> {
        let is_linear = model == Family::Logistic && self.logistic_is_linear();
        let takes = |name: &str| model.uses(name) && !(is_linear && name == "kernel");
        let is_selector = |p: &&Param| SELECTORS.contains(&p.name.as_str()) && takes(&p.name);
        let Some(Param { name, domain: Domain::Choice(values) }) =
            self.params.iter().find(is_selector)
        else {
            return Ok((None, vec![("".into(), merged(&Settings::new(model), fixed, is_linear))]));
        };
        let variant = |value: &Value| {
            let mut settings = Settings::new(model);
            settings.set(name, &value.to_string())?;
            Ok((value.clone(), merged(&settings, fixed, is_linear)))
        };
        Ok((Some(name), values.iter().map(variant).collect::<Result<_, Error>>()?))
    }
}

/// A selector's value, and the settings that it leads to.
type Variant = (Value, Settings);
