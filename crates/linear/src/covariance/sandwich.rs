//! Covariances that take the spread of the gradients from the data, and not from the model.

use dualfit_matrix::dense::{add_product, panels, product};
use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, vector};
use itertools::Itertools;

use super::{Covariance, PANEL};
use crate::{Error, Hessian, Problem, Result, check_setting};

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
) -> Result<Covariance> {
    let (design, k, m, rank) = (hessian.design, problem.outputs, bread.functions, bread.rank());
    let (rows, s, meter) = (design.weights.len(), &design.weights, hessian.monitor.meter());
    let copies = |i: usize| if problem.is_squares() { 1.0 } else { s[i] };
    let (n, more) = ((0..rows).map(copies).sum(), "above that of the parameters");
    check_setting("the number of observations", n, n > rank as f64, more)?;
    // Adds a multiple of row i to the part of a form that belongs to a function.
    let add_row = |i: usize, function: usize, times: f64, form: &mut [f64]| {
        let (form, ones) = (&mut form[function * bread.width()..], usize::from(design.intercept));
        form[..ones].iter_mut().for_each(|sum| *sum += times);
        design.entries(i).for_each(|(column, x)| form[column + ones - 1] += times * x);
    };
    let (mut slopes, own) = (problem.slopes(scores), |i: usize| (i + 1) * k - m..(i + 1) * k);
    for panel in panels(if errors == Errors::Hc3 { rows } else { 0 }, PANEL.div_ceil(m)) {
        meter.spend(PANEL * rank * rank)?;
        let roots = bread
            .roots(panel.start * m..panel.end * m, &|e, form| add_row(e / m, e % m, 1.0, form));
        for (place, i) in panel.enumerate() {
            let (h, roots) = (&hessian.curvatures[own(i)], roots.subcols(place * m, m));
            let p = |a: usize| hessian.probabilities[own(i).start + a];
            // What is left out is one copy, or the whole of a row that weighs less.
            let w = Mat::from_fn(m, m, |a, b| if a == b { h[a] } else { -s[i] * p(a) * p(b) });
            let (w, row) = (w / copies(i).max(1.0), design.given.row(i));
            let expected =
                "below 1 for HC3 errors (HC0 allows a row that alone decides a coefficient)";
            let refusal = Error::Domain { row, value: 1.0, what: "leverage", expected };
            leave_out(&mut slopes[own(i)], &product(roots.transpose(), roots), &w)
                .ok_or(refusal)?;
        }
    }
    let (mut labels, mut order) = (Vec::from_iter(0..rows), Vec::from_iter(0..rows));
    if let Errors::Clustered(all) = errors {
        let (count, fits) = (all.len() as f64, all.len() == design.given.rows);
        check_setting("the number of cluster labels", count, fits, "that of the rows")?;
        labels = design.given.gather(all).into();
    }
    order.sort_by_key(|&i| labels[i]);
    let units = order.chunk_by(|&a, &b| labels[a] == labels[b]).collect_vec();
    let g = units.len() as f64;
    let clusters = matches!(errors, Errors::Clustered(_)).then_some(units.len());
    check_setting("the number of clusters", g, clusters != Some(1), "at least 2")?;
    let gradient = |unit: usize, form: &mut [f64]| {
        for &i in units[unit] {
            // A row's copies share its cluster, and are otherwise independent.
            let share = if clusters.is_some() { 1.0 } else { copies(i).sqrt().recip() };
            own(i).enumerate().for_each(|(a, e)| add_row(i, a, share * slopes[e], form));
        }
    };
    let mut meat = Mat::zeros(rank, rank);
    for roots in panels(units.len(), PANEL).map(|panel| bread.roots(panel, &gradient)) {
        meter.spend(2 * PANEL * rank * rank)?;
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
        let moved = (0..slopes.len()).map(|k| vector::dot(a.col_as_slice(k), slopes)).collect_vec();
        slopes.copy_from_slice(&moved);
        Cholesky::new(a - awa).ok()?.solve(slopes);
    }
    Some(())
}
