//! What a model is to learn from each row, and how much the row counts.

use std::borrow::Cow;

use dualfit_datasets::Labels;
use dualfit_matrix::Targets;
use dualfit_regress::Observations;

use crate::settings::slips;
use crate::{ClassWeight, Error, Settings, Task};

/// The target of each row.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Target {
    /// Numbers, for regression.
    Values(Vec<f64>),
    /// Several targets of numbers, each with its name.
    Several(Vec<(String, Vec<f64>)>),
    /// Classes.
    Classes(Labels),
    /// None, for a one-class model.
    None,
}

/// The rows' targets, weights and exposures.
#[derive(Debug, Clone, PartialEq)]
pub struct Response {
    /// The targets.
    pub target: Target,
    /// A weight for each row; `None` weighs every row 1.
    pub weights: Option<Vec<f64>>,
    /// For a model with a log link, what multiplies each row's rate, such as the time at risk.
    pub exposure: Option<Vec<f64>>,
}

impl From<Target> for Response {
    fn from(target: Target) -> Self {
        Self { target, weights: None, exposure: None }
    }
}

impl Response {
    /// What there is to learn.
    pub fn task(&self) -> Task {
        match self.target {
            Target::Values(_) | Target::Several(_) => Task::Regression,
            Target::Classes(_) => Task::Classification,
            Target::None => Task::Novelty,
        }
    }

    /// The classes, if the target has any.
    pub fn labels(&self) -> Option<&Labels> {
        if let Target::Classes(labels) = &self.target { Some(labels) } else { None }
    }

    /// The names and the numbers of the targets, if there are several.
    pub fn several(&self) -> Option<&[(String, Vec<f64>)]> {
        if let Target::Several(targets) = &self.target { Some(targets) } else { None }
    }

    /// The response for each target alone.
    pub fn parts(&self) -> impl ExactSizeIterator<Item = Cow<'_, Self>> {
        (0..self.several().map_or(1, <[_]>::len)).map(|k| self.part(k))
    }

    pub(crate) fn part(&self, k: usize) -> Cow<'_, Self> {
        let Some(targets) = self.several() else { return Cow::Borrowed(self) };
        let target = Target::Values(targets[k].1.clone());
        Cow::Owned(self.with_target(target))
    }

    /// The same rows, with another target.
    pub(crate) fn with_target(&self, target: Target) -> Self {
        Self { target, weights: self.weights.clone(), exposure: self.exposure.clone() }
    }

    /// The targets as a regression model takes them. Of several, each of the
    /// [`parts`](Self::parts) has its own.
    pub fn values(&self) -> Result<Targets<'_>, Error> {
        match &self.target {
            Target::Values(values) => Ok(Targets { values, weights: self.weights.as_deref() }),
            Target::Several(_) => Err(Error::OneTarget("this model".into())),
            _ => Err(Error::Target("numbers")),
        }
    }

    /// The [`values`](Self::values) with their exposures, as a generalised linear model takes them.
    pub fn observations(&self) -> Result<Observations<'_>, Error> {
        Ok(match &self.exposure {
            Some(exposure) => Observations::exposed(self.values()?, exposure),
            None => self.values()?.into(),
        })
    }

    /// The targets as a classifier takes them: positions in [`Labels::classes`].
    pub fn classes(&self) -> Result<Targets<'_, usize>, Error> {
        let labels = self.labels().ok_or(Error::Target("classes"))?;
        Ok(Targets { values: &labels.indices, weights: self.weights.as_deref() })
    }

    /// The chosen rows, in the order given. The classes keep their positions.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn select(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(all: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| all[row]).collect()
        }
        let target = match &self.target {
            Target::Values(values) => Target::Values(pick(values, rows)),
            Target::Several(targets) => Target::Several(
                targets.iter().map(|(name, values)| (name.clone(), pick(values, rows))).collect(),
            ),
            Target::Classes(Labels { classes, indices }) => {
                Target::Classes(Labels { classes: classes.clone(), indices: pick(indices, rows) })
            }
            Target::None => Target::None,
        };
        let chosen = |all: &Option<Vec<f64>>| all.as_ref().map(|all| pick(all, rows));
        Self { target, weights: chosen(&self.weights), exposure: chosen(&self.exposure) }
    }

    /// The same targets, with the class weights of `settings` multiplied into the rows' own.
    pub fn class_weighted(&self, settings: &Settings) -> Result<Cow<'_, Self>, Error> {
        let Some(class_weight) = &settings.class_weight else { return Ok(Cow::Borrowed(self)) };
        let labels = self.labels().ok_or(Error::Target("classes"))?;
        let factors = match class_weight {
            ClassWeight::Balanced => balanced(&self.class_totals()),
            ClassWeight::Given(given) => named(given, &labels.classes)?,
        };
        let rows = self.classes()?;
        let weights = labels.indices.iter().enumerate().map(|(i, &k)| rows.weight(i) * factors[k]);
        Ok(Cow::Owned(Self { weights: Some(weights.collect()), ..self.clone() }))
    }

    /// The rows in which a numeric target looks mistyped, rising.
    pub(crate) fn slips(&self) -> Vec<usize> {
        let of = |values: &[f64]| slips(Targets { values, weights: self.weights.as_deref() });
        let mut rows = match &self.target {
            Target::Values(values) => of(values),
            Target::Several(targets) => targets.iter().flat_map(|(_, values)| of(values)).collect(),
            _ => Vec::new(),
        };
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    /// The total weight of each class.
    pub(crate) fn class_totals(&self) -> Vec<f64> {
        let (Some(labels), Ok(rows)) = (self.labels(), self.classes()) else { return Vec::new() };
        let mut totals = vec![0.0; labels.classes.len()];
        labels.indices.iter().enumerate().for_each(|(i, &k)| totals[k] += rows.weight(i));
        totals
    }

    pub(crate) fn check(&self, rows: usize) -> Result<(), Error> {
        if let Some(exposure) = &self.exposure {
            if exposure.len() != rows {
                let (what, found) = ("exposures", exposure.len());
                return Err(dualfit_matrix::Error::Length { what, rows, found }.into());
            }
            if let Some(row) = exposure.iter().position(|value| !value.is_finite()) {
                let text =
                    format!("the exposure of row {} (counting from 1) is not finite", row + 1);
                return Err(Error::Described(text));
            }
        }
        match &self.target {
            Target::Values(_) => self.values()?.check_finite(rows)?,
            Target::Several(targets) if targets.is_empty() => return Err(Error::Target("numbers")),
            Target::Several(_) => self.parts().try_for_each(|part| part.check(rows))?,
            Target::Classes(Labels { classes, indices }) => {
                if let Some(row) = indices.iter().position(|&k| k >= classes.len()) {
                    let label = indices[row].to_string();
                    return Err(dualfit_matrix::Error::UnknownClass { row, label }.into());
                }
                self.classes()?.check(rows)?;
            }
            Target::None => {
                Targets { values: &vec![(); rows], weights: self.weights.as_deref() }
                    .check(rows)?;
            }
        }
        Ok(())
    }
}

fn balanced(totals: &[f64]) -> Vec<f64> {
    let present = totals.iter().filter(|&&total| total > 0.0).count();
    let share = totals.iter().sum::<f64>() / present as f64;
    totals.iter().map(|&total| if total > 0.0 { share / total } else { 0.0 }).collect()
}

fn named(given: &[(String, f64)], classes: &[String]) -> Result<Vec<f64>, Error> {
    let mut factors = vec![1.0; classes.len()];
    for (name, factor) in given {
        factors[find_class(classes, name)?] = *factor;
    }
    Ok(factors)
}

/// The position of the class that a user names. `+1` names the class `1`.
pub(crate) fn find_class(classes: &[String], name: &str) -> Result<usize, Error> {
    let value = name.parse::<f64>().ok();
    let by_value = || classes.iter().position(|c| value.is_some() && c.parse().ok() == value);
    let found = classes.iter().position(|class| class == name).or_else(by_value);
    let known = || Vec::from_iter(classes.iter().map(String::as_str));
    found.ok_or_else(|| Error::unknown("class", name, &known()))
}
