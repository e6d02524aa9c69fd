//! The Newton system (I + Σ cᵢxᵢxᵢᵀ) Δw = −g over the rows in their zones, bordered by the intercept.

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Error, Mat, Matrix, Monitor, RowMatrix, Stopped, vector};
use dualfit_opt_core::descent::conjugate;

use super::moments::Moments;
use super::rows::Rows;

/// A dense factorisation does about this many multiply-adds in the time that a pass over the data
/// does one.
const DENSE_SPEED: usize = 30;
/// A factorisation is cheap if it takes no longer than this many passes.
const CHEAP: usize = 4;
/// Conjugate gradients are not worth trying with time for fewer steps than this,
const FEWEST_STEPS: usize = 20;
/// and get no more than this many.
const MOST_STEPS: usize = 2000;
/// They stop once the residual is this share of the first, and one step gains this times ten of
/// the mean gain (Nash's rule), which an ill-conditioned system meets much later.
const ACCURACY: f64 = 1e-2;
/// A column is scaled for them if it is this many times heavier than a typical one.
const HEAVY: f64 = 100.0;
/// A matrix that rounding has made indefinite gets this share of its diagonal added, and a hundred
/// times as much after each further failure.
const DAMPING: f64 = 1e-15;
/// Eliminating Δw cancels about as many digits as the largest cᵢ‖xᵢ‖² has.
const MOST_CANCELLATION: f64 = 1e11;

fn factorisation_cost(order: usize) -> usize {
    order.saturating_pow(3) / (6 * DENSE_SPEED)
}

/// Whether a Newton step costs little more than a pass over the data.
pub(super) fn is_cheap(x: &RowMatrix<'_>) -> bool {
    factorisation_cost(x.ncols()) <= CHEAP * x.values().len()
}

pub(super) struct System<'a> {
    rows: &'a Rows<'a>,
    /// The largest order of a matrix that fits in memory three times.
    largest: usize,
    moments: Option<Moments>,
    monitor: Monitor,
    /// Whether conjugate gradients have once taken longer than a factorisation would have.
    stubborn: bool,
}

impl<'a> System<'a> {
    pub fn new(rows: &'a Rows<'a>, monitor: Monitor) -> Self {
        Self {
            rows,
            largest: (monitor.memory() / (3 * size_of::<f64>())).isqrt(),
            moments: None,
            monitor,
            stubborn: false,
        }
    }

    /// (Δw, Δb), for cᵢ = `curvature` · Cᵢ, the gradient g in w, and the gradient −`excess` in b.
    pub fn direction(
        &mut self,
        zone: &[usize],
        curvature: f64,
        g: &[f64],
        excess: f64,
    ) -> Result<(Vec<f64>, f64), Error> {
        let (rows, d) = (self.rows, g.len());
        let mut right: Vec<f64> = g.iter().map(|g| -g).collect();
        if zone.is_empty() {
            // The objective is linear in b, and the line search finds how far that lasts.
            return Ok((right, excess / (curvature * rows.costs[0])));
        }
        right.extend(rows.intercept.then_some(excess));
        let mut step = if is_cheap(&rows.x) && d <= self.largest {
            self.by_columns(zone, curvature, right)
        } else {
            self.by_fastest(zone, curvature, right)
        }?;
        let db = step.split_off(d).pop().unwrap_or(0.0);
        Ok((step, db))
    }

    fn by_columns(
        &mut self,
        zone: &[usize],
        curvature: f64,
        mut right: Vec<f64>,
    ) -> Result<Vec<f64>, Error> {
        let moments = self.moments.get_or_insert_with(|| Moments::new(self.rows));
        moments.update(self.rows, zone, &self.monitor)?;
        // Dividing by the curvature leaves just the diagonal to change.
        let identity = |j: usize| if j < self.rows.x.ncols() { 1.0 / curvature } else { 0.0 };
        right.iter_mut().for_each(|r| *r /= curvature);
        if let Some(factors) = factorise(&moments.lower, identity, &self.monitor)? {
            factors.solve(&mut right);
        }
        Ok(right)
    }

    /// Gives conjugate gradients as long as the cheaper factorisation would take, and then runs that.
    fn by_fastest(
        &mut self,
        zone: &[usize],
        curvature: f64,
        right: Vec<f64>,
    ) -> Result<Vec<f64>, Error> {
        let x = self.rows.x.select_rows(zone);
        let (n, d, stored) = (x.nrows(), x.ncols(), x.values().len());
        let weights: Vec<f64> = zone.iter().map(|&i| curvature * self.rows.costs[i]).collect();
        let mild =
            x.rows().zip(&weights).all(|(row, c)| c * row.norm_squared() < MOST_CANCELLATION);
        let cost = |possible: bool, cost: usize| if possible { cost } else { usize::MAX };
        let rows =
            cost(mild && n <= self.largest, factorisation_cost(n) + n * stored / DENSE_SPEED);
        let columns = cost(d <= self.largest, factorisation_cost(d));
        let steps = rows.min(columns) / (2 * stored + 8 * d);
        let impossible = rows.min(columns) == usize::MAX;
        if steps >= if self.stubborn { MOST_STEPS } else { FEWEST_STEPS } {
            let (step, converged) =
                conjugate_gradients(&x, &weights, &right, steps.min(MOST_STEPS), &self.monitor)?;
            if converged || impossible {
                return Ok(step);
            }
            self.stubborn = true;
        }
        if rows < columns {
            by_rows(&x, &weights, right, &self.monitor)
        } else {
            self.by_columns(zone, curvature, right)
        }
    }
}

/// The factors of a semidefinite matrix plus a diagonal, unless its numbers overflow.
fn factorise(
    lower: &Mat<f64>,
    diagonal: impl Fn(usize) -> f64,
    monitor: &Monitor,
) -> Result<Option<Cholesky>, Stopped> {
    let dampings = std::iter::successors(Some(DAMPING), |damping| Some(100.0 * damping));
    let attempt = |damping: f64| {
        let mut matrix = lower.clone();
        (0..matrix.nrows())
            .for_each(|j| matrix[(j, j)] = (1.0 + damping) * lower[(j, j)].abs() + diagonal(j));
        Cholesky::new_with(matrix, monitor).map(Result::ok).transpose()
    };
    dampings.take_while(|&damping| damping < 1e2).find_map(attempt).transpose()
}

/// Solves through the zone's Gram matrix: Δw = r − Xᵀt, where (XXᵀ + C⁻¹)t = Xr + Δb and Σt is the
/// intercept's right-hand side.
fn by_rows(
    x: &Matrix,
    weights: &[f64],
    mut right: Vec<f64>,
    monitor: &Monitor,
) -> Result<Vec<f64>, Error> {
    let (x, d) = (x.view(), x.ncols());
    let gram = x.transpose().gram_with(None, None, monitor)?;
    let Some(factors) = factorise(&gram, |i| 1.0 / weights[i], monitor)? else {
        return Ok(right);
    };
    let mut t = x.mul_vec(&right[..d]);
    factors.solve(&mut t);
    if let Some(b) = right.get_mut(d) {
        let mut ones = vec![1.0; t.len()];
        factors.solve(&mut ones);
        *b = (*b - t.iter().sum::<f64>()) / ones.iter().sum::<f64>();
        vector::axpy(*b, &ones, &mut t);
    }
    vector::axpy(-1.0, &x.transpose().mul_vec(&t), &mut right[..d]);
    Ok(right)
}

/// Solves roughly and with no matrix, and tells whether that many steps were enough.
fn conjugate_gradients(
    x: &Matrix,
    weights: &[f64],
    right: &[f64],
    steps: usize,
    monitor: &Monitor,
) -> Result<(Vec<f64>, bool), Stopped> {
    let (d, order) = (x.ncols(), right.len());
    let mut diagonal = vec![0.0; order];
    for (row, weight) in x.rows().zip(weights) {
        row.iter().for_each(|(j, value)| diagonal[j] += weight * value * value);
    }
    diagonal[d..].fill(weights.iter().sum());
    // The matrix is the identity off the span of the rows, which scaling every column would spoil.
    // So only the heavy ones are scaled.
    let mut sizes: Vec<f64> = diagonal.iter().copied().filter(|&size| size > 0.0).collect();
    let middle = sizes.len() / 2;
    let typical = if sizes.is_empty() {
        0.0
    } else {
        *sizes.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let typical = 1.0 + typical * HEAVY;
    let scales: Vec<f64> = diagonal.iter().map(|size| 1.0 / (1.0 + size / typical)).collect();

    let product = |direction: &[f64]| {
        let db = direction.get(d).copied().unwrap_or(0.0);
        let mut t = x.view().mul_vec(&direction[..d]);
        t.iter_mut().zip(weights).for_each(|(t, weight)| *t = weight * (*t + db));
        let mut image = x.view().transpose().mul_vec(&t);
        vector::axpy(1.0, &direction[..d], &mut image);
        image.resize(order, t.iter().sum());
        image
    };
    let error = |r: &[f64]| r.iter().zip(&scales).map(|(r, scale)| r * r * scale).sum::<f64>();
    let target = ACCURACY * ACCURACY * error(right);
    let (mut step, mut before, mut cut_short) = (0, 0.0, false);
    let (meter, mut leave) = (monitor.meter(), Ok(()));
    let stop = |residual: &[f64], gain: f64| {
        step += 1;
        let last = gain - std::mem::replace(&mut before, gain);
        let converged = step as f64 * last <= 10.0 * ACCURACY * gain && error(residual) <= target;
        cut_short = !converged && step >= steps;
        leave = meter.spend(2 * DENSE_SPEED * x.values().len());
        converged || cut_short || leave.is_err()
    };
    let solution = conjugate::solve(product, |r| conjugate::times(&scales, r), right, stop);
    leave.map(|()| (solution, !cut_short))
}
