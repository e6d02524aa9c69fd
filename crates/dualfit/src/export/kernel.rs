//! Sums of kernel values.

use dualfit_kernels::Kernel;
use dualfit_matrix::{Matrix, vector};
use dualfit_onnx::Value;
use dualfit_regress::{Centres, KernelRidgeModel};
use dualfit_svm::{Expansion, Machine};

use super::features::{Features, entry};
use super::refuse;
use super::steps::products;
use crate::Error;

/// While γ‖p‖² is below this, the RBF kernel's expansion has a relative error near 1e-14.
const EXPANSION_LIMIT: f64 = 100.0;
/// An expanded ‖x − p‖² below this share of ‖x‖² + ‖p‖² has lost more than two digits.
const CANCELLED: f64 = 1.0 / 128.0;
/// A batch's rows may all be near all the points, and then each pair takes a whole row of
/// differences. That may take this many times a batch's usual memory.
const WORST_CASE: usize = 32;

/// f(x) of each machine of an SVM.
pub fn machines<'g>(x: &Features<'g>, expansion: &Expansion) -> Result<Value<'g>, Error> {
    let (kernel, machines, points) =
        (expansion.kernel(), expansion.machines(), expansion.vectors());
    let planes: Option<Vec<_>> = machines.iter().map(|own| own.coefficients.as_deref()).collect();
    let values = match planes {
        Some(planes) => explicit(x, kernel, &Matrix::from_rows(&planes)?)?,
        None => {
            let weights = |Machine { terms, multipliers, .. }: &Machine| {
                let mut all = vec![0.0; points.nrows()];
                terms.iter().zip(multipliers).for_each(|(&t, beta)| all[t] += beta);
                all
            };
            let weights = machines.iter().flat_map(weights);
            sums(x, kernel, (expansion.support(), points), machines.len(), weights)?
        }
    };
    Ok(values + values.graph().row(machines.iter().map(|own| own.intercept)))
}

/// Each function of a model on centres.
pub fn centres<'g>(x: &Features<'g>, of: &Centres) -> Result<Value<'g>, Error> {
    let (points, weights) = ((of.support(), of.vectors()), of.weights().iter().copied());
    Ok(sums(x, of.kernel(), points, of.intercepts().len(), weights)? + of.intercepts())
}

/// f(x) of kernel ridge.
pub fn ridge<'g>(x: &Features<'g>, model: &KernelRidgeModel) -> Result<Value<'g>, Error> {
    let multipliers = model.multipliers().unwrap_or_default();
    let values = match (model.centres(), model.coefficients(), model.rows()) {
        (Some(sum), ..) => return centres(x, sum),
        (_, Some(w), _) => explicit(x, model.kernel(), &Matrix::from_rows(&[w])?)?,
        (.., Some((rows, points))) => {
            sums(x, model.kernel(), (&rows, points), 1, vector::gather(multipliers, &rows))?
        }
        // The kernel is precomputed.
        _ => x.product(&Matrix::from_rows(&[multipliers])?, None),
    };
    Ok(values + model.intercept())
}

/// wᵀφ(x) for each row w of a matrix, where φ is the kernel's feature map.
fn explicit<'g>(x: &Features<'g>, kernel: &Kernel, w: &Matrix) -> Result<Value<'g>, Error> {
    let (degree, step) = match *kernel {
        Kernel::Poly { degree, .. } => (degree as usize, 0),
        Kernel::Product => (x.width, 1),
        _ => return Ok(x.product(w, None)),
    };
    // Each feature is a multiple of a monomial, and so is that multiple at x = 1.
    let ones = Matrix::from_rows(&[vec![1.0; x.width]])?;
    let multiples = kernel.features(ones.view())?;
    let monomials = [x.numbers.repeat_for_rows(&[1.0]), products(x, degree, step)];
    let features = x.numbers.graph().concat(1, &monomials) * multiples.values();
    Ok(Features::plain(features, w.ncols()).product(w, None))
}

/// Σⱼ aⱼ k(pⱼ, x) for so many functions, from the `weights` a of one after another. The points p
/// come after their numbers among the training rows.
fn sums<'g>(
    x: &Features<'g>,
    kernel: &Kernel,
    (support, points): (&[usize], &Matrix),
    functions: usize,
    weights: impl IntoIterator<Item = f64>,
) -> Result<Value<'g>, Error> {
    let (graph, m) = (x.numbers.graph(), points.nrows());
    if m == 0 {
        return Ok(x.numbers.repeat_for_rows(&vec![0.0; functions]));
    }
    let weights = graph.numbers([functions, m], weights).transpose();
    let summed = |per_point: usize, values: &dyn Fn(&Features<'g>) -> Value<'g>| {
        let per_row = m.saturating_mul(per_point.max(1)).max(x.count_numbers());
        x.in_batches(per_row, functions, |x| values(x).matmul(weights))
    };
    let dots = |x: &Features<'g>| x.product(points, None);
    let apart = || x.used_by(points).len() / WORST_CASE;
    Ok(match *kernel {
        Kernel::Linear => summed(1, &dots),
        Kernel::Poly { gamma, coef0, degree } => {
            summed(1, &|x| (dots(x) * gamma + coef0).pow(f64::from(degree)))
        }
        Kernel::Sigmoid { gamma, coef0 } => summed(1, &|x| (dots(x) * gamma + coef0).tanh()),
        Kernel::Rbf { gamma } => {
            let reach = EXPANSION_LIMIT / gamma;
            summed(apart(), &|x| (distances(x, points, reach) * -gamma).exp())
        }
        // The root would magnify the expansion's error between near rows, whatever their size.
        Kernel::Laplace { gamma } => {
            summed(apart(), &|x| (distances(x, points, 0.0).max(0.0).sqrt() * -gamma).exp())
        }
        Kernel::Product => summed(x.width, &|x| {
            let entries = points.rows().flat_map(|p| (0..x.width).map(move |j| entry(p, j)));
            let rows = x.dense().reshape([-1, 1, x.width as i64]);
            let factors = rows * graph.numbers([m, x.width], entries) + 1.0;
            factors.product(2).reshape([-1, m as i64])
        }),
        Kernel::Precomputed => x.dense().columns(support.iter().copied()).matmul(weights),
        _ => {
            return Err(refuse("its kernel is a function of your own, which no operator can call"));
        }
    })
}

/// ‖x − p‖², in a column for each point p.
fn distances<'g>(x: &Features<'g>, points: &Matrix, reach: f64) -> Value<'g> {
    let used = x.used_by(points);
    let of_used = (!used.is_empty()).then(|| expanded(x.select(&used), points, &used, reach));
    // Where every point is zero, x counts the same against all.
    let of_others = (used.len() < x.count_numbers()).then(|| {
        let places = used.iter().filter_map(|&j| x.place(j).ok());
        let zeros = || x.numbers.repeat_for_rows(&vec![0.0; used.len()]);
        let others =
            if used.is_empty() { x.numbers } else { x.numbers.with_columns(places, zeros()) };
        others.square().sum(1)
    });
    let term = |c, j, x: f64| (x - entry(points.row(c), j)).powi(2);
    let sums = x.sums(of_used, points.nrows(), term);
    of_others.map_or(sums, |others| sums + others)
}

/// The same over the `used` features, as ‖x‖² + ‖p‖² − 2xᵀp from the points' mean. Unless all
/// ‖p‖² are within `reach`, the pairs for which that cancels are taken again, as differences.
fn expanded<'g>(x: Value<'g>, points: &Matrix, used: &[usize], reach: f64) -> Value<'g> {
    let (graph, m) = (x.graph(), points.nrows());
    let entries = points.rows().flat_map(|p| used.iter().map(move |&j| entry(p, j)));
    let p = graph.numbers([m, used.len()], entries);
    let mut mean = vec![0.0; used.len()];
    points
        .view()
        .for_each(|_, j, p| used.binary_search(&j).iter().for_each(|&k| mean[k] += p / m as f64));

    let (x_moved, p_moved) = (x - &mean[..], (p - &mean[..]).transpose());
    let norms = x_moved.square().sum(1) + p_moved.square().sum(0);
    let rough = norms + x_moved.matmul(p_moved * -2.0);
    if reach > 0.0 && is_within(points, used, &mean, reach) {
        return rough;
    }
    let near = rough.above(norms * CANCELLED).is_false().nonzero();
    let differences = x.gather(0, near.gather(0, 0)) - p.gather(0, near.gather(0, 1));
    rough.with_entries(near, differences.square().sum(1).reshape([-1]))
}

/// Whether ‖p − mean‖² is surely within `reach` for every point.
fn is_within(points: &Matrix, used: &[usize], mean: &[f64], reach: f64) -> bool {
    /// Bounds the rounding in the sum below, for each unit of ‖mean‖².
    const ROUNDING: f64 = 1e-12;
    let origin = vector::dot(mean, mean);
    let term =
        |(j, p): (usize, f64)| used.binary_search(&j).map_or(0.0, |k| p * (p - 2.0 * mean[k]));
    points.rows().all(|p| p.iter().map(term).sum::<f64>() + origin * (1.0 + ROUNDING) <= reach)
}
