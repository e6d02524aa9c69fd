//! Covariances that take the spread of the gradients from the data, and not from the model.

use dualfit_matrix::dense::{add_product, product};
use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, Monitor, vector};

use super::{Covariance, PANEL, panels};
use crate::system::Hessian;
use crate::{Error, Problem};

/// A leverage above this is 1 as far as a factor that keeps seven digits can tell.
const FULL_LEVERAGE: f64 = 1.0 - 1e-7;

/// What standard errors assume of the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
#[non_exhaustive]
pub enum Errors<'a> {
    /// They are independent, and vary as the model says.
    #[default]
    Classical,
    /// They are independent, with any variances: the sandwich of the rows' gradients.
    Hc0,
    /// The same with each gradient over 1 − its row's leverage, which is safer in small samples.
    Hc3,
    /// Rows with different labels are independent: the sandwich of each cluster's gradient, times
    /// G/(G − 1) · (n − 1)/(n − k) for G clusters and k parameters.
    Clustered(&'a [usize]),
}

impl Errors<'_> {
    /// The name of its kind.
    pub fn name(self) -> &'static str {
        match self {
            Self::Classical => "classical",
            Self::Hc0 => "HC0",
            Self::Hc3 => "HC3",
            Self::Clustered(_) => "clustered",
        }
    }
}

/// The sandwich whose bread is the inverse of a Hessian at some scores.
pub(super) fn of(
    problem: &Problem<'_>,
    bread: Covariance,
    (hessian, scores): (&Hessian<'_>, &[f64]),
    errors: Errors<'_>,
    monitor: &Monitor,
) -> Result<Covariance, Error> {
    let (design, k, m, rank) = (problem.design, problem.outputs, bread.functions, bread.rank());
    let rows = design.weights.len();
    let copies = |i: usize| if problem.is_squares() { 1.0 } else { design.weights[i] };
    let n: f64 = (0..rows).map(copies).sum();
    Error::check_setting(
        "the number of observations",
        n,
        n > rank as f64,
        "above that of the parameters",
    )?;
    // Adds a multiple of row i to the part of a form that belongs to a function.
    let add_row = |i: usize, function: usize, times: f64, form: &mut [f64]| {
        let (form, ones) = (&mut form[function * bread.width()..], usize::from(design.intercept));
        form[..ones].iter_mut().for_each(|sum| *sum += times);
        design.for_each_in_row(i, |column, x| form[column + ones - 1] += times * x);
    };
    let (mut slopes, own) = (problem.slopes(scores), |i: usize| (i + 1) * k - m..(i + 1) * k);
    for panel in panels(if errors == Errors::Hc3 { rows } else { 0 }, PANEL.div_ceil(m)) {
        let forms = panel.start * m..panel.end * m;
        let roots = bread.roots(forms, |e, form| add_row(e / m, e % m, 1.0, form), monitor)?;
        for (place, i) in panel.enumerate() {
            let (h, roots) = (&hessian.curvatures[own(i)], roots.subcols(place * m, m));
            let p = |a: usize| hessian.probabilities[own(i).start + a];
            // What is left out is one copy, or the whole of a row that weighs less.
            let curvature = Mat::from_fn(m, m, |a, b| {
                (if a == b { h[a] } else { -design.weights[i] * p(a) * p(b) }) / copies(i).max(1.0)
            });
            leave_out(&mut slopes[own(i)], &product(roots.transpose(), roots), &curvature).ok_or(
                Error::Domain {
                    row: design.given_row(i),
                    value: 1.0,
                    what: "leverage",
                    expected: "below 1 for HC3 errors (HC0 allows a row that alone decides a coefficient)",
                },
            )?;
        }
    }
    let labels = match errors {
        Errors::Clustered(labels) => {
            let (count, fits) = (labels.len() as f64, labels.len() == design.given_shape().0);
            Error::check_setting("the number of cluster labels", count, fits, "that of the rows")?;
            Some(design.gather(labels))
        }
        _ => None,
    };
    let (label, mut order) =
        (|&i: &usize| labels.as_ref().map_or(i, |all| all[i]), Vec::from_iter(0..rows));
    order.sort_by_key(label);
    let units = Vec::from_iter(order.chunk_by(|a, b| label(a) == label(b)));
    let (g, clusters) = (units.len() as f64, labels.is_some().then_some(units.len()));
    Error::check_setting("the number of clusters", g, clusters != Some(1), "at least 2")?;
    let gradient = |unit: usize, form: &mut [f64]| {
        for &i in units[unit] {
            // A row's copies share its cluster, and are otherwise independent.
            let share = if clusters.is_some() { 1.0 } else { copies(i).sqrt().recip() };
            slopes[own(i)]
                .iter()
                .enumerate()
                .for_each(|(a, slope)| add_row(i, a, share * slope, form));
        }
    };
    let mut meat = Mat::zeros(rank, rank);
    for panel in panels(units.len(), PANEL) {
        let roots = bread.roots(panel, gradient, monitor)?;
        add_product(meat.as_mut(), 1.0, roots.as_ref(), roots.transpose());
    }
    let scale = clusters.map_or(1.0, |_| g / (g - 1.0) * (n - 1.0) / (n - rank as f64));
    Ok(Covariance { meat: Some(meat), scale, clusters, ..bread })
}

/// Turns a row's slopes r into (I − WA)⁻¹r, for its curvature W and the inverse Hessian A of its
/// scores. With one score WA is the leverage, and there is no answer if that is 1.
fn leave_out(slopes: &mut [f64], a: &Mat<f64>, w: &Mat<f64>) -> Option<()> {
    // A row of zeros moves nothing.
    if a[(0, 0)] > 0.0 {
        // Multiplied by A the system is symmetric.
        let awa = product(product(a.as_ref(), w.as_ref()).as_ref(), a.as_ref());
        Cholesky::new(a * FULL_LEVERAGE - &awa).ok()?;
        let given = slopes.to_vec();
        slopes
            .iter_mut()
            .enumerate()
            .for_each(|(k, r)| *r = vector::dot(a.col_as_slice(k), &given));
        Cholesky::new(a - awa).ok()?.solve(slopes);
    }
    Some(())
}
