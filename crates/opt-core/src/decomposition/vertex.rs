//! From the middle of a flat face, where the interior-point method ends, to one of its corners.
//!
//! With H = VVᵀ, a move that keeps Vᵀx and the sums keeps the gradient, and the objective is linear
//! along it. Taking such moves downhill, as the simplex method does, leaves no more variables
//! between their bounds than there are conditions (Carathéodory's theorem).

use dualfit_matrix::{Monitor, vector};

use super::BoxQp;

/// A pivot below this share of its condition's size is rounding.
const LEAST_PIVOT: f64 = 1e-9;

/// A point as good as `x` with few free variables, given the `columns` of V.
pub(super) fn near(
    problem: &BoxQp,
    mut x: Vec<f64>,
    columns: Vec<Vec<f64>>,
    monitor: &Monitor,
) -> Option<Vec<f64>> {
    let BoxQp { linear, lower, upper, .. } = problem;
    let free = Vec::from_iter((0..x.len()).filter(|&i| lower[i] < x[i] && x[i] < upper[i]));
    let sums = problem.equality_rows().1;
    let all = sums.chunks(x.len().max(1)).chain(columns.iter().map(Vec::as_slice));
    let conditions = all.map(|row| free.iter().map(|&i| row[i]).collect()).collect();
    let (tableau, first) = eliminate(conditions, monitor)?;
    let (k, meter) = (first.len(), monitor.meter());
    let mut basis = Vec::from_iter(first.iter().map(|&j| free[j]));
    // The columns of the inverse of the basis, in the tableau's terms.
    let unit = |c: usize| Vec::from_iter((0..k).map(|r| f64::from(r == c)));
    let mut inverse = Vec::from_iter((0..k).map(unit));
    for (j, &i) in free.iter().enumerate().filter(|(j, _)| !first.contains(j)) {
        meter.spend(2 * k * k).ok()?;
        // As xᵢ rises by 1, the basic variables fall by this.
        let mut fall = vec![0.0; k];
        inverse.iter().zip(&tableau).for_each(|(to, row)| vector::axpy(row[j], to, &mut fall));
        let slope = linear[i] - basis.iter().zip(&fall).map(|(&b, f)| linear[b] * f).sum::<f64>();
        let sign = -slope.signum();
        let end = |i: usize, rate: f64| if rate > 0.0 { upper[i] } else { lower[i] };
        let (mut length, mut blocking) = ((end(i, sign) - x[i]).abs(), None);
        for (r, &b) in basis.iter().enumerate().filter(|&(r, _)| fall[r].abs() > LEAST_PIVOT) {
            let room = ((end(b, -sign * fall[r]) - x[b]) / fall[r]).abs();
            if room < length {
                (length, blocking) = (room, Some(r));
            }
        }
        for (&b, fall) in basis.iter().zip(&fall) {
            x[b] = (x[b] - sign * length * fall).clamp(lower[b], upper[b]);
        }
        let Some(r) = blocking else {
            x[i] = end(i, sign);
            continue;
        };
        x[basis[r]] = end(basis[r], -sign * fall[r]);
        x[i] = (x[i] + sign * length).clamp(lower[i], upper[i]);
        basis[r] = i;
        for column in &mut inverse {
            let entry = column[r] / fall[r];
            vector::axpy(-entry, &fall, column);
            column[r] = entry;
        }
    }
    problem.feasible(&x).ok()
}

/// Gauss-Jordan elimination on each condition's largest entry, which makes a well-conditioned first
/// basis. Returns the independent conditions, and the place of each one's 1.
fn eliminate(conditions: Vec<Vec<f64>>, monitor: &Monitor) -> Option<(Vec<Vec<f64>>, Vec<usize>)> {
    let (mut rows, mut places, meter) =
        (Vec::<Vec<f64>>::new(), Vec::<usize>::new(), monitor.meter());
    for mut row in conditions {
        meter.spend(2 * rows.len() * row.len()).ok()?;
        let negligible = LEAST_PIVOT * vector::norm_max(&row);
        for (earlier, &place) in rows.iter().zip(&places) {
            vector::axpy(-row[place], earlier, &mut row);
        }
        let largest = (0..row.len()).max_by(|&i, &j| row[i].abs().total_cmp(&row[j].abs()));
        let Some(place) = largest.filter(|&j| row[j].abs() > negligible) else { continue };
        let pivot = row[place];
        row.iter_mut().for_each(|entry| *entry /= pivot);
        rows.iter_mut().for_each(|earlier| vector::axpy(-earlier[place], &row, earlier));
        rows.push(row);
        places.push(place);
    }
    Some((rows, places))
}
