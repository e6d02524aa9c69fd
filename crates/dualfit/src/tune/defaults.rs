//! What is searched where the user does not say.

use dualfit_hpo::Range;
use dualfit_kernels::Kernel;
use dualfit_matrix::Monitor;

use super::Param;
use super::validation::Plan;
use crate::settings::{Span, Unit};
use crate::{
    Dataset, Error, Family, KernelKind, PenaltyKind, Preprocessing, Response, Settings, Task,
};

/// A default search makes some two hundred kernel fits, which take minutes beyond this many rows.
const KERNEL_ROWS: usize = 10_000;

/// The models that are compared by default, the quickest first; and all that could be asked for.
/// `own` is the model whose loss the metric is, if there is one, and `blends` whether `auto` suits
/// the kind of search.
pub(super) fn models(
    dataset: &Dataset,
    own: Option<Family>,
    blends: bool,
) -> (Vec<Family>, Vec<Family>) {
    use Family::*;
    let task = dataset.response().task();
    let mut usual = if task == Task::Regression { vec![Ridge, Lasso] } else { vec![Logistic] };
    usual.extend(
        Some(dataset.choose_model(&Settings::default())).filter(|&own| own == Auto && blends),
    );
    let first_guess = dataset.choose_single(&Settings::default());
    if Settings::new(first_guess).uses("kernel") && dataset.rows() <= KERNEL_ROWS {
        usual.push(first_guess);
    }
    let usual = own.map_or(usual, |own| vec![own]);
    let all = [first_guess].into_iter().chain(Family::ALL.iter().copied());
    (usual, all.filter(|model| model.task().is_none_or(|own| own == task)).collect())
}

/// The ranges of the options that matter most to a model, but for those that are fixed. They are
/// set by the size of the features and the targets, so their units do not matter.
pub(super) fn params(
    settings: &Settings,
    dataset: &Dataset,
    plan: &Plan,
    monitor: &Monitor,
) -> Result<Vec<Param>, Error> {
    let (steps, prepared) = Preprocessing::fit_with(dataset, Some(&plan.rows), settings, monitor)?;
    let (x, response) = (prepared.x.view(), dataset.response().select(&plan.rows));
    // 1/(d · Var X), the reciprocal of a row's squared length.
    let unit = Kernel::default_gamma(x, response.weights.as_deref())?;
    let kernel = settings.uses("kernel").then(|| settings.kernel_kind());
    let per_kernel =
        if kernel.is_none_or(|kernel| kernel == KernelKind::Linear) { unit } else { 1.0 };
    let family = settings.model.ok_or(Error::NoModel)?;

    let of_target = |unit: Unit, y: &Response| match unit {
        Unit::One => Ok(1.0),
        Unit::Default if family.uses("c") => Ok(settings.resolve(x, y)?.c() * per_kernel),
        Unit::Default => Ok(settings.resolve(x, y)?.alpha() / per_kernel),
        Unit::PathStart => {
            let solver = steps.numbered(&settings.resolve(x, y)?, dataset)?.solver()?;
            Ok(solver.as_path().ok_or(Error::NoPath(family))?.weights(x, y, 1, 1.0)?[0])
        }
    };
    let around = |unit: Unit, low: i32, high: i32, steps: usize| {
        let units = response.parts().map(|y| of_target(unit, &y));
        Ok::<_, Error>(decades(&units.collect::<Result<Vec<_>, Error>>()?, low, high, steps))
    };
    let given = settings.given();
    let is_open = |name: &str| settings.uses(name) && !given.contains_key(name);

    let mut ranges = vec![("l1-ratio", Range::real(0.1, 1.0).points(4))];
    if let Some((name, span)) = family.row().search.filter(|(name, _)| is_open(name)) {
        let range = match span {
            Span::Decades(unit, low, high, steps) => around(unit, low, high, steps)?,
            Span::Path if settings.penalty_kind() == PenaltyKind::L2 => {
                around(Unit::Default, -3, 3, 2)?
            }
            // Wide data is fitted exactly far below the start.
            Span::Path => {
                around(Unit::PathStart, if x.ncols() > x.nrows() { -2 } else { -4 }, 0, 4)?
            }
            Span::Even(low, high, points) => Range::real(low, high).points(points),
            Span::Log(low, high, points) => Range::log(low, high).points(points),
        };
        ranges.insert(0, (name, range));
    }
    ranges.extend(match kernel {
        Some(KernelKind::Rbf | KernelKind::Laplace | KernelKind::Sigmoid) => {
            Some(("gamma", decades(&[settings.usual_gamma(unit)], -2, 1, 2)))
        }
        Some(KernelKind::Poly) => Some(("degree", Range::integer(2, 4))),
        _ => None,
    });
    ranges.retain(|(name, _)| is_open(name));
    Ok(ranges
        .into_iter()
        .map(|(name, range)| Param { name: name.into(), domain: range.into() })
        .collect())
}

/// From 10^`low` to 10^`high` times the power of ten nearest to each of the `units`, with `steps`
/// points a decade.
fn decades(units: &[f64], low: i32, high: i32, steps: usize) -> Range {
    let powers = || units.iter().map(|unit| unit.log10().round() as i32);
    let (low, high) = (powers().min().unwrap_or(0) + low, powers().max().unwrap_or(0) + high);
    Range::log(10f64.powi(low), 10f64.powi(high)).points(high.abs_diff(low) as usize * steps + 1)
}
