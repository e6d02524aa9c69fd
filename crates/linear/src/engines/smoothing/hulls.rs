//! The witness that no plane separates two classes: a point in the convex hulls of both.

use dualfit_matrix::{Matrix, vector};
use dualfit_opt_core::{Control, Hessian, Qp, Status};

use crate::Objective;
use crate::certificate::STORED;

/// The most entries in the linear program that thins a witness out, which then takes a second or so.
const MOST_ENTRIES: usize = 4 << 20;

/// The rows, as given, whose hulls meet, if the multipliers show that they do.
///
/// Σβᵢxᵢ/Σ|βᵢ| is half the difference of a point from each hull. Without an intercept, it is a
/// point in the hull of the yᵢxᵢ, and no plane through the origin separates if that is 0. A margin
/// as thin as the tolerance could not be certified either.
pub(super) fn meeting(objective: &Objective<'_>, beta: &[f64]) -> Option<Vec<usize>> {
    let (design, norm) = (objective.design, vector::norm(beta));
    let mut features = design.pull_back(beta).into_iter().zip(design.lengths()).skip(1);
    if norm == 0.0 || features.any(|(v, length)| v.abs() > STORED * norm * length) {
        return None;
    }
    let support = vector::support(beta);
    let fewest = thin_out(objective, &support).unwrap_or(support);
    Some(fewest.into_iter().map(|i| design.given.row(i)).collect())
}

/// At most d + 2 rows that are a witness too (Carathéodory): a vertex of the set of all witnesses.
fn thin_out(objective: &Objective<'_>, support: &[usize]) -> Option<Vec<usize>> {
    let (design, y) = (objective.design, &objective.problem.y);
    let (n, d) = (support.len(), design.shape().1);
    if n * (d + 2) > MOST_ENTRIES {
        return None;
    }
    let mut a = vec![0.0; (d + 2) * n];
    for (k, &i) in support.iter().enumerate() {
        design.rows().row(i).iter().for_each(|(j, value)| a[j * n + k] = y[i] * value);
        a[d * n + k] = if design.intercept { y[i] } else { 0.0 };
        a[(d + 1) * n + k] = 1.0;
    }
    let b = (0..d + 2).map(|j| f64::from(j == d + 1)).collect();
    // Costs with no ties single out one vertex.
    let program = Qp::new(Hessian::zero(n), (1..=n).map(|k| (k as f64).sqrt()).collect())
        .equalities(Matrix::dense(d + 2, n, a).ok()?, b)
        .bounds(vec![0.0; n], vec![f64::INFINITY; n]);
    let control = Control::default().memory(objective.control.memory);
    let fit = program.solve_with(&control).ok()?.solved()?;
    let used = support.iter().zip(fit.model.x).filter(|&(_, share)| share > f64::EPSILON);
    (fit.status == Status::Optimal).then(|| used.map(|(&i, _)| i).collect())
}
