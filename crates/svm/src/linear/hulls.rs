//! The witness that no plane separates two classes: a point in the convex hulls of both.

use dualfit_matrix::{Matrix, vector};
use dualfit_opt_core::{Control, Hessian, Qp, Status};

use super::rows::{Dual, Rows};

/// Hulls closer than this share of each column's size meet. A margin that thin could not be
/// certified either, since decision values round at 1e-16 of that size.
pub(super) const TOUCHING: f64 = 1e-11;
/// The most entries in the linear program that thins a witness out, which then takes a second or so.
const MOST_ENTRIES: usize = 4 << 20;

/// The rows, as given, whose hulls meet, if the multipliers show that they do.
///
/// Σβᵢxᵢ/Σ|βᵢ| is half the difference of a point from each hull. Without an intercept, it is a
/// point in the hull of the yᵢxᵢ, and no plane through the origin separates if that is 0.
pub(super) fn meeting(rows: &Rows<'_>, dual: &Dual, control: &Control) -> Option<Vec<usize>> {
    let mass = vector::norm_one(&dual.beta);
    if mass == 0.0
        || dual.w.iter().zip(rows.sizes()).any(|(w, size)| w.abs() > TOUCHING * mass * size)
    {
        return None;
    }
    let support: Vec<usize> = (0..dual.beta.len()).filter(|&i| dual.beta[i] != 0.0).collect();
    let fewest = thin_out(rows, &support, control).unwrap_or(support);
    Some(fewest.into_iter().map(|i| rows.present[i]).collect())
}

/// At most d + 2 rows that are a witness too (Carathéodory): a vertex of the set of all witnesses.
fn thin_out(rows: &Rows<'_>, support: &[usize], control: &Control) -> Option<Vec<usize>> {
    let (n, d) = (support.len(), rows.x.ncols());
    if n * (d + 2) > MOST_ENTRIES {
        return None;
    }
    let mut a = vec![0.0; (d + 2) * n];
    for (k, &i) in support.iter().enumerate() {
        rows.x.row(i).iter().for_each(|(j, value)| a[j * n + k] = rows.y[i] * value);
        a[d * n + k] = if rows.intercept { rows.y[i] } else { 0.0 };
        a[(d + 1) * n + k] = 1.0;
    }
    let b = (0..d + 2).map(|j| f64::from(j == d + 1)).collect();
    // Costs with no ties single out one vertex.
    let program = Qp::new(Hessian::zero(n), (1..=n).map(|k| (k as f64).sqrt()).collect())
        .equalities(Matrix::dense(d + 2, n, a).ok()?, b)
        .bounds(vec![0.0; n], vec![f64::INFINITY; n]);
    let fit = program.solve_with(&Control::default().memory(control.memory)).ok()?.solved()?;
    let used = support.iter().zip(fit.model.x).filter(|&(_, share)| share > f64::EPSILON);
    (fit.status == Status::Optimal).then(|| used.map(|(&i, _)| i).collect())
}
