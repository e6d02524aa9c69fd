//! Estimates of the inverse Hessian, from a diagonal up to the exact one.
//!
//! Which is fastest depends on conditioning, which is not known beforehand. So the solver buys the
//! best that costs about as much as its passes over the data have so far: an easy problem never
//! pays for a Hessian, and a hard one soon runs Newton's method.

use rayon::prelude::*;

use super::hessian::{self, Factor};
use super::problem::Problem;
use crate::Error;

/// Work below this many flops, some 50 µs, is not worth saving.
pub(super) const TRIFLE: f64 = 5e6;
/// How much more than the work so far a new estimate may cost.
const ALLOWANCE: f64 = 2.0;
/// The share of the remaining passes that a new estimate can be expected to save.
const SAVED: f64 = 0.5;
/// An estimate is renewed when the rows' curvatures have changed by this share of their sum.
const DRIFT: f64 = 0.1;

/// The kinds of estimate, from worst to best.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Plan {
    Diagonal,
    /// Each output's own block, from about this many rows.
    Blocks(usize),
    Exact,
}

enum Inverse {
    Diagonal(Diagonal),
    Factors(Vec<Factor>),
}

/// The current estimate and the account of work. A path carries it from one C to the next.
#[derive(Default)]
pub(super) struct Preconditioner {
    built: Option<(Plan, Inverse)>,
    /// The rows' curvatures when it was built.
    curvatures: Vec<f64>,
    /// Flops spent in passes.
    spent: f64,
    /// The value of `spent` at which it will have paid for itself.
    paid: f64,
}

impl Preconditioner {
    /// Accounts for one pass, and builds a new estimate if one is due and costs less than the
    /// `remaining` passes that it could save. Says whether it did.
    pub fn update(
        &mut self,
        problem: &Problem,
        p: &[f64],
        remaining: f64,
        memory: usize,
    ) -> Result<bool, Error> {
        let pass = pass_flops(problem).max(TRIFLE);
        self.spent += pass;
        if self.spent < self.paid {
            return Ok(false);
        }
        let (plan, flops) = plan(problem, ALLOWANCE * (self.spent + pass), memory);
        let curvatures = problem.curvatures(p);
        if let Some((built, _)) = self.built {
            let change: f64 =
                curvatures.iter().zip(&self.curvatures).map(|(a, b)| (a - b).abs()).sum();
            let better = match (built, plan) {
                (Plan::Blocks(old), Plan::Blocks(new)) => new >= 4 * old,
                _ => plan > built,
            };
            let stale = change > DRIFT * curvatures.iter().sum::<f64>();
            if flops > TRIFLE && (!(better || stale) || flops > SAVED * remaining * pass) {
                return Ok(false);
            }
        }
        self.built = None;
        let inverse = match plan {
            Plan::Diagonal => Inverse::Diagonal(Diagonal::new(problem, &curvatures)),
            Plan::Blocks(rows) => Inverse::Factors(blocks(problem, p, &curvatures, rows)?),
            Plan::Exact => {
                Inverse::Factors(vec![Factor::exact(problem, p, problem.free().collect())?])
            }
        };
        (self.built, self.curvatures, self.paid) =
            (Some((plan, inverse)), curvatures, self.spent + flops);
        Ok(true)
    }

    /// Makes the next update build the best estimate that memory allows after this much work.
    pub fn discard(&mut self) {
        (self.built, self.paid, self.spent) = (None, 0.0, 2.0 * self.spent);
    }

    /// Whether the estimate has only the Hessian's shape, and leaves its size to the caller.
    pub fn is_rough(&self) -> bool {
        matches!(self.built, Some((Plan::Diagonal, _)))
    }

    /// g ← H⁻¹g, approximately.
    pub fn solve(&self, problem: &Problem, g: &mut [f64]) {
        match self.built.as_ref().map(|built| &built.1) {
            Some(Inverse::Diagonal(diagonal)) => diagonal.solve(g),
            Some(Inverse::Factors(factors)) => {
                let solutions: Vec<_> = factors.par_iter().map(|factor| factor.solve(g)).collect();
                for (factor, solution) in factors.iter().zip(solutions) {
                    factor.variables.iter().zip(solution).for_each(|(&e, value)| g[e] = value);
                }
            }
            None => {}
        }
        problem.balance(g);
    }
}

/// The time of one iteration's pass over the data, in flops of a matrix product. Reading a value
/// from memory takes as long as some 40 of those, and an exponential 1,000.
pub(super) fn pass_flops(problem: &Problem) -> f64 {
    let (values, rows, k) = (problem.x.values().len(), problem.x.nrows(), problem.outputs());
    let per_value = if problem.x.is_sparse() { 30 + 30 * k } else { 30 + 5 * k };
    (values * per_value + 1000 * rows * k + 1000 * problem.coefficients()) as f64
}

/// The best estimate within an allowance of flops and of memory, and its cost.
fn plan(problem: &Problem, allowance: f64, memory: usize) -> (Plan, f64) {
    /// A sample's Hessian is no guide unless it has more rows than variables.
    const ROWS_PER_VARIABLE: f64 = 1.25;
    let (n, k) = (problem.x.nrows(), problem.outputs());
    let order = problem.x.ncols() + usize::from(problem.intercept);
    let room = memory / size_of::<f64>();
    let exact = hessian::flops(n, k * order);
    if exact <= allowance && hessian::work_space(k * order) <= room {
        return (Plan::Exact, exact);
    }
    let cost = |rows| k as f64 * hessian::flops(rows, order);
    let rows = (((allowance - cost(0)) / (cost(1) - cost(0))) as usize).min(n);
    let enough = rows == n || rows as f64 >= ROWS_PER_VARIABLE * order as f64;
    if enough && hessian::work_space(order).saturating_mul(k) <= room {
        return (Plan::Blocks(rows), cost(rows));
    }
    (Plan::Diagonal, 4.0 * pass_flops(problem))
}

/// Each output's block of the Hessian, from rows drawn in proportion to their curvature.
fn blocks(
    problem: &Problem,
    p: &[f64],
    curvatures: &[f64],
    rows: usize,
) -> Result<Vec<Factor>, Error> {
    /// A diagonal entry that the sample has under this share of belongs to a rare feature.
    const MISSED: f64 = 0.25;
    let (k, squares) = (problem.outputs(), problem.design().pull_back_squares(curvatures));
    let block = |output: usize| {
        let own: Vec<f64> = curvatures[output..].iter().step_by(k).copied().collect();
        let mut weights = sample(&own, rows);
        weights.iter_mut().zip(&problem.weights).for_each(|(factor, weight)| *factor *= weight);
        let variables: Vec<usize> = problem.free().filter(|e| e % k == output).collect();
        let mut hessian = problem.hessian(p, &variables, &weights)?;
        for (a, &e) in variables.iter().enumerate() {
            let exact = squares[e] + problem.penalty_on(e).1;
            if hessian[(a, a)] < MISSED * exact {
                hessian[(a, a)] = exact;
            }
        }
        Factor::new(problem, &hessian, variables)
    };
    (0..k).into_par_iter().map(block).collect()
}

/// A systematic sample of at most `rows` rows, with chances in proportion to `sizes`: for each row,
/// 0 or the inverse of its chance.
fn sample(sizes: &[f64], rows: usize) -> Vec<f64> {
    if rows >= sizes.len() {
        return vec![1.0; sizes.len()];
    }
    let (rate, mut due) = (rows as f64 / sizes.iter().sum::<f64>(), 0.5);
    let draw = |size: &f64| {
        let chance = (rate * size).min(1.0);
        due += chance;
        if due < 1.0 {
            return 0.0;
        }
        due -= 1.0;
        chance.recip()
    };
    sizes.iter().map(draw).collect()
}

/// For each output, the Hessian as a diagonal D plus the one large direction that the columns' means
/// give it: s [μ, 1][μ, 1]ᵀ, where s is the sum of the rows' curvatures.
struct Diagonal {
    /// D⁻¹, for the coefficients.
    inverse: Vec<f64>,
    /// D⁻¹μ.
    scaled_means: Vec<f64>,
    /// For each output, 1/s + μᵀD⁻¹μ.
    pivots: Vec<f64>,
    intercept: bool,
}

impl Diagonal {
    fn new(problem: &Problem, curvatures: &[f64]) -> Self {
        /// Wide data leaves many eigenvalues at exactly l2. The whole diagonal would spread that
        /// cluster, and none would ignore the columns' units.
        const SHARE: f64 = 0.2;
        /// A floor under a variance, as a share of the mean square, that keeps the solve accurate.
        const FLOOR: f64 = 1e-8;
        let (k, m) = (problem.outputs(), problem.coefficients());
        let mut scaled_means = problem.design().pull_back(curvatures);
        let mut inverse = problem.design().pull_back_squares(curvatures);
        let masses: Vec<f64> = scaled_means.drain(m..).map(|s| s.max(f64::MIN_POSITIVE)).collect();
        let mut pivots: Vec<f64> = masses.iter().map(|s| s.recip()).collect();
        inverse.truncate(m);
        for ((sum, square), output) in scaled_means.iter_mut().zip(&mut inverse).zip((0..k).cycle())
        {
            let mean = *sum / masses[output];
            *square = (problem.l2 + SHARE * (*square - *sum * mean).max(FLOOR * *square)).recip();
            *sum = mean * *square;
            pivots[output] += mean * *sum;
        }
        Self { inverse, scaled_means, pivots, intercept: problem.intercept }
    }

    /// Eliminates the intercept, or without one applies the formula of Sherman and Morrison.
    fn solve(&self, g: &mut [f64]) {
        let (w, b) = g.split_at_mut(self.inverse.len());
        let k = b.len();
        let mut shares = vec![0.0; k];
        for (w, means) in w.chunks_exact(k).zip(self.scaled_means.chunks_exact(k)) {
            shares.iter_mut().zip(w).zip(means).for_each(|((along, w), mean)| *along += w * mean);
        }
        for ((b, share), pivot) in b.iter_mut().zip(&mut shares).zip(&self.pivots) {
            (*b, *share) =
                if self.intercept { (*b * pivot - *share, *b) } else { (0.0, *share / pivot) };
        }
        let terms = self.inverse.iter().zip(&self.scaled_means).zip(shares.iter().cycle());
        w.iter_mut()
            .zip(terms)
            .for_each(|(w, ((inverse, mean), share))| *w = inverse * *w - share * mean);
    }
}
