//! What the trials of a search are scored by.

use super::{Metric, Tuning};
use crate::settings::scoring;
use crate::{Dataset, Error, Family, Response, Settings, Task};

impl Tuning {
    /// The metric that was asked for, if it suits the target, or else the default for that.
    pub fn metric_for(&self, dataset: &Dataset) -> Result<Metric, Error> {
        let (task, refuse) = (dataset.response().task(), |why| Err(Error::Tuning(why)));
        match (self.metric, task) {
            (_, Task::Novelty) => refuse("one-class has no target to validate against".into()),
            (Some(metric), _) if metric.task() == task => Ok(metric),
            (Some(metric), Task::Regression) => {
                refuse(format!("{metric} scores classes, not numbers"))
            }
            (Some(metric), _) => refuse(format!("{metric} scores numbers, not classes")),
            (None, Task::Regression) => {
                let own = Vec::from_iter(self.fixed_settings(dataset)?.iter().map(own_metric));
                Ok(if own.iter().all(|&metric| metric == own[0]) { own[0] } else { Metric::R2 })
            }
            (None, _) => Ok(Metric::Accuracy),
        }
    }

    /// The metric's power, quantile or δ, for each target. They are the same in every trial, even
    /// where that option is searched, since losses of different shapes cannot be compared.
    pub(super) fn parameters(&self, metric: Metric, dataset: &Dataset) -> Result<Vec<f64>, Error> {
        let models = self.fixed_settings(dataset)?;
        let own =
            models.iter().filter_map(Settings::glm_loss).map(scoring).find(|of| of.0 == metric);
        let power = self.settings.power.or(own.map(|(_, power)| power)).unwrap_or(1.0);
        if metric == Metric::Deviance {
            dataset
                .check_domain(&Settings { power: Some(power), ..Settings::new(Family::Tweedie) })?;
        }
        let of = |y: &Response| match metric {
            Metric::Deviance => Ok(power),
            Metric::Pinball => Ok(self.settings.quantile()),
            Metric::Huber => Ok(self.settings.delta_for(y.values()?)),
            _ => Ok(0.0),
        };
        dataset.response().parts().map(|y| of(&y)).collect()
    }

    /// Each model, with the options that are fixed for it.
    fn fixed_settings(&self, dataset: &Dataset) -> Result<Vec<Settings>, Error> {
        let fixed = Settings { model: None, ..self.settings.clone() };
        fixed.check()?;
        let models = self.models(dataset, &fixed)?;
        Ok(models.into_iter().map(|model| Settings::new(model).or(&fixed)).collect())
    }
}

/// The metric that is nearest to a regression's own loss.
fn own_metric(settings: &Settings) -> Metric {
    match settings.glm_loss() {
        Some(loss) => scoring(loss).0,
        None if settings.model == Some(Family::LinearSvr) && !settings.is_squared() => Metric::Mae,
        None => Metric::R2,
    }
}
