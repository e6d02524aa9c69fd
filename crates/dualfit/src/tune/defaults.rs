//! What is searched where the user does not say.

use dualfit_hpo::Range;
use dualfit_kernels::Kernel;
use dualfit_matrix::Monitor;

use super::Param;
use super::validation::Plan;
use crate::{Dataset, Error, Family, KernelKind, Preprocessing, Response, Settings, Task};

/// A default search makes some two hundred kernel fits, which take minutes beyond this many rows.
const KERNEL_ROWS: usize = 10_000;

/// The models that are compared by default, the simplest first; and all that could be asked for.
pub(super) fn models(dataset: &Dataset) -> (Vec<Family>, Vec<Family>) {
    use Family::*;
    let task = dataset.response().task();
    let mut usual = if task == Task::Regression { vec![Ridge, Lasso] } else { vec![Logistic] };
    let first_guess = dataset.choose_model(&Settings::default());
    if first_guess.uses("kernel") && dataset.rows() <= KERNEL_ROWS {
        usual.push(first_guess);
    }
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
    use Family::*;
    let (x, response) = (
        Preprocessing::fit_with(dataset, Some(&plan.rows), settings, monitor)?.1.x,
        dataset.response(),
    );
    let (x, response) = (x.view(), response.select(&plan.rows));
    // 1/(d · Var X), the reciprocal of a row's squared length.
    let unit = Kernel::default_gamma(x, response.weights.as_deref())?;
    let kernel = settings.uses("kernel").then(|| settings.kernel_kind());
    let per_kernel = if kernel == Some(KernelKind::Linear) { unit } else { 1.0 };

    let for_each_target = |unit: &dyn Fn(&Response) -> Result<f64, Error>| {
        response.parts().map(|y| unit(&y)).collect::<Result<Vec<_>, _>>()
    };

    let mut ranges = match settings.model.ok_or(Error::NoModel)? {
        Ridge => {
            let top =
                for_each_target(&|y| Ok(settings.ridge().alphas(x, y.values()?, 1, 1.0)?[0]))?;
            vec![("alpha", decades_of_all(&top, -7, 1, 2))]
        }
        Lasso | ElasticNet => {
            // Every coefficient is zero from here up. Wide data is fitted exactly far below it.
            let net = settings.elastic_net();
            let top = for_each_target(&|y| Ok(net.alphas(x, y.values()?, 1, 1.0)?[0]))?;
            let depth = if x.ncols() > x.nrows() { -2 } else { -4 };
            vec![
                ("alpha", decades_of_all(&top, depth, 0, 4)),
                ("l1-ratio", Range::real(0.1, 1.0).points(4)),
            ]
        }
        Logistic => {
            vec![("c", decades(unit, -2, 5, 2)), ("l1-ratio", Range::real(0.1, 1.0).points(4))]
        }
        LinearSvc => vec![("c", decades(unit, -2, 3, 2))],
        Svc => vec![("c", decades(per_kernel, -1, 3, 1))],
        Svr | NuSvr => {
            let usual = for_each_target(&|y| Ok(settings.resolve(x, y)?.c() * per_kernel))?;
            vec![("c", decades_of_all(&usual, -2, 2, 1))]
        }
        KernelRidge => vec![("alpha", decades(1.0 / per_kernel, -4, 2, 1))],
        NuSvc => vec![("nu", Range::log(0.02, 0.64).points(6))],
        NearestMean | Lda | Qda | NaiveBayes => {
            vec![("shrinkage", Range::real(0.0, 1.0).points(11))]
        }
        Mlp => vec![("alpha", decades(1.0, -4, 2, 1))],
        Ols | BasisPursuit | HardMargin | OneClass | Perceptron => vec![],
    };
    ranges.extend(match kernel {
        Some(KernelKind::Rbf | KernelKind::Sigmoid) => Some(("gamma", decades(unit, -2, 1, 2))),
        Some(KernelKind::Poly) => Some(("degree", Range::integer(2, 4))),
        _ => None,
    });
    let given = settings.given();
    ranges.retain(|(name, _)| settings.uses(name) && !given.contains_key(*name));
    Ok(ranges
        .into_iter()
        .map(|(name, range)| Param { name: name.into(), domain: range.into() })
        .collect())
}

/// From 10^`low` to 10^`high` times the power of ten nearest to `unit`, with `steps` points a decade.
fn decades(unit: f64, low: i32, high: i32, steps: usize) -> Range {
    decades_of_all(&[unit], low, high, steps)
}

/// The least range that holds the [`decades`] of every unit.
fn decades_of_all(units: &[f64], low: i32, high: i32, steps: usize) -> Range {
    let powers = || units.iter().map(|unit| unit.log10().round() as i32);
    let (low, high) = (powers().min().unwrap_or(0) + low, powers().max().unwrap_or(0) + high);
    Range::log(10f64.powi(low), 10f64.powi(high)).points(high.abs_diff(low) as usize * steps + 1)
}
