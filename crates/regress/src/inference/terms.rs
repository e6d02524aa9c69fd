//! What every summary has: a table of terms, with their tests and intervals.

use dualfit_linear::{Covariance, Problem, Solution, Tradeoff, check_setting};
use serde::Serialize;
use statrs::distribution::{Continuous, ContinuousCDF, StudentsT};

use crate::{Control, Error, Errors};

/// Far from a quantile each Newton step about halves the tail or better, so this
/// many reach any level that `f64` holds.
const QUANTILE_STEPS: usize = 80;

/// The refusal of a fit whose coefficients are biased, or may sit on a bound.
pub(super) const NOT_FREE: Error =
    Error::WrongModel { what: "standard errors", needs: "a fit with no penalty and no bounds" };

/// A line of the table of coefficients.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Term {
    /// `(Intercept)`, or the feature's name: `x1`, `x2`, … unless the summary's `named` gave others.
    pub name: String,
    /// The fitted value.
    pub value: f64,
    /// `None` for a term that takes part in a dependence, so that the data do not determine it.
    pub estimate: Option<Estimate>,
}

/// How well the data determine a coefficient.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Estimate {
    /// The standard error.
    pub standard_error: f64,
    /// The value over its standard error: a t value, or a z value under the normal law.
    pub t: f64,
    /// The two-sided p value against a true value of 0.
    pub p: f64,
}

/// A confidence or prediction interval.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Interval {
    /// The lower end.
    pub lower: f64,
    /// The upper end.
    pub upper: f64,
}

/// How a summary's standard errors were found.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Method {
    /// The kind of [`Errors`]: `classical`, `HC0`, `HC3` or `clustered`.
    pub errors: &'static str,
    /// The number of clusters, if there are any.
    pub clusters: Option<usize>,
    /// The law of each value over its error. At infinite degrees of freedom it is the normal law.
    #[serde(skip)]
    pub(super) law: StudentsT,
    #[serde(skip)]
    intercept: bool,
}

/// The kind of errors that a summary is to have, and the limits on its work.
pub(super) type Request<'a> = (Errors<'a>, &'a Control);

/// The covariance of an unpenalised fit, at a dispersion of 1.
pub(super) fn covariance(
    problem: &Problem<'_>,
    solution: &Solution,
    (errors, control): Request<'_>,
) -> Result<Covariance, Error> {
    match problem.covariance(Tradeoff { cost: 1.0, strength: 0.0 }, solution, errors, control) {
        Err(dualfit_linear::Error::Mismatch(_)) => Err(NOT_FREE),
        found => Ok(found?),
    }
}

impl Method {
    /// The method, and the terms of some functions in turn, each an intercept and coefficients. The
    /// tests are t tests with so many degrees of `freedom`, which may be infinite.
    pub(super) fn tabulate(
        functions: &[(Option<f64>, &[f64])],
        covariance: &Covariance,
        freedom: f64,
        (errors, control): Request<'_>,
    ) -> Result<(Self, Vec<Term>), Error> {
        let law = StudentsT::new(0.0, 1.0, freedom).map_err(|_| Error::Overflow)?;
        let values = functions.iter().flat_map(|&(intercept, coefficients)| {
            let features = coefficients.iter().zip(1..).map(|(&w, j)| (format!("x{j}"), w));
            intercept.map(|b| ("(Intercept)".into(), b)).into_iter().chain(features)
        });
        let term = |((name, value), variance): ((String, f64), Option<f64>)| {
            let estimate = variance.map(f64::sqrt).map(|standard_error| {
                let t = value / standard_error;
                Estimate { standard_error, t, p: 2.0 * tail(&law, t.abs()) }
            });
            Term { name, value, estimate }
        };
        let terms = values.zip(covariance.variances(&control.monitor())?).map(term).collect();
        let (clusters, intercept) = (covariance.clusters(), functions[0].0.is_some());
        Ok((Self { errors: errors.name(), clusters, law, intercept }, terms))
    }

    pub(super) fn name(&self, terms: &mut [Term], names: &[impl AsRef<str>]) {
        let features = terms.iter_mut().skip(usize::from(self.intercept));
        features.zip(names).for_each(|(term, name)| term.name = name.as_ref().to_owned());
    }

    pub(super) fn intervals(
        &self,
        terms: &[Term],
        level: f64,
    ) -> Result<Vec<Option<Interval>>, Error> {
        let about = self.interval(level)?;
        Ok(terms
            .iter()
            .map(|term| Some(about(term.value, term.estimate?.standard_error)))
            .collect())
    }

    /// The interval at a level, as a function of a value and its standard error.
    pub(super) fn interval(&self, level: f64) -> Result<impl Fn(f64, f64) -> Interval, Error> {
        let t = critical_value(&self.law, level)?;
        Ok(move |value, error| Interval { lower: value - t * error, upper: value + t * error })
    }
}

/// The t for which a law has the probability `level` between −t and t.
pub(super) fn critical_value(law: &StudentsT, level: f64) -> Result<f64, Error> {
    check_setting("the level", level, level > 0.0 && level < 1.0, "between 0 and 1")?;
    // statrs's own inverse loses digits as the degrees of freedom grow. The tail is convex, so
    // Newton's method rises to the quantile from 0.
    let newton = |t: f64, _| t + (law.sf(t) - 0.5 * (1.0 - level)) / law.pdf(t);
    Ok((0..QUANTILE_STEPS).fold(0.0, newton))
}

/// The probability of a larger statistic. An exact fit makes statistics of x/0 and 0/0.
pub(super) fn tail(law: &impl ContinuousCDF<f64, f64>, statistic: f64) -> f64 {
    match statistic {
        f64::INFINITY => 0.0,
        _ if statistic.is_nan() => statistic,
        _ => law.sf(statistic),
    }
}
