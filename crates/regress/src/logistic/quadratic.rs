//! Proximal Newton's inner problem: the smooth part's quadratic model, plus the L1 term.
//!
//! Coordinate descent on the data's columns needs no Hessian, but crawls where columns are nearly
//! dependent. Once it has cost as much as the Hessian would, an active-set method takes over.

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::vector::axpy;
use dualfit_matrix::{Mat, Meter, Row, RowMatrix, Stopped};
use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::certificate::slope;
use super::hessian;
use super::preconditioner::TRIFLE;
use super::problem::{Problem, Smooth};

/// The factor by which a solve cuts its squared subgradient.
const FORCING: f64 = 1e-3;
/// The most sweeps of one solve; the outer iteration then renews the model.
const SWEEPS: usize = 100;
/// The most rounds on the Hessian, likewise. Together they can admit the whole working set.
const SOLVES: usize = 50;
/// Sweeps on the Hessian between exact solves. They are cheap, and settle most signs.
const SWEEPS_PER_SOLVE: usize = 10;
/// What visiting one stored value costs a sweep, in flops of a matrix product.
const VISIT: f64 = 150.0;

pub(super) struct Quadratic<'a> {
    problem: &'a Problem<'a>,
    theta: &'a [f64],
    at: &'a Smooth,
    /// The working set, output after output.
    variables: Vec<usize>,
    /// The current point on the working set, and the L1 weights there.
    w: Vec<f64>,
    l1: Vec<f64>,
}

impl<'a> Quadratic<'a> {
    pub fn new(
        problem: &'a Problem,
        theta: &'a [f64],
        at: &'a Smooth,
        variables: Vec<usize>,
    ) -> Self {
        let w = variables.iter().map(|&e| theta[e]).collect();
        let l1 = variables.iter().map(|&e| problem.penalty_on(e).0).collect();
        Self { problem, theta, at, variables, w, l1 }
    }

    /// An approximate minimiser, as a whole θ. `hard` remembers that coordinate descent was too slow.
    pub fn minimise(mut self, columns: &RowMatrix, hard: &mut bool) -> Result<Vec<f64>, Stopped> {
        let (problem, m) = (self.problem, self.variables.len());
        let fits = hessian::work_space(m) <= problem.monitor.memory() / size_of::<f64>();
        let flops = if fits { hessian::flops(problem.y.len(), m) } else { f64::INFINITY };
        let ones = vec![1.0; problem.y.len()];
        let column = |&e: &usize| match e / problem.outputs() {
            j if j < columns.nrows() => columns.row(j),
            _ => Row::Dense(&ones),
        };
        let columns: Vec<Row> = self.variables.iter().map(column).collect();
        let sweep =
            VISIT * columns.iter().map(|column| column.values().len()).sum::<usize>() as f64;
        let affordable = (flops / sweep) as usize;
        let meter = problem.monitor.meter();
        let pace = || meter.spend(sweep as usize);
        if affordable >= SWEEPS {
            self.by_columns(&columns, SWEEPS, pace)?;
        } else if *hard || flops <= TRIFLE || !self.by_columns(&columns, affordable, pace)? {
            *hard = true;
            self.by_hessian(&meter)?;
        }
        let mut target = self.theta.to_vec();
        self.variables.iter().zip(self.w).for_each(|(&e, w)| target[e] = w);
        Ok(target)
    }

    /// Coordinate descent that keeps the change uᵢₖ in each score, and each row's mean change
    /// Σₖ pᵢₖuᵢₖ. Says whether it converged. `pace` is called before each sweep.
    fn by_columns(
        &mut self,
        columns: &[Row],
        sweeps: usize,
        pace: impl Fn() -> Result<(), Stopped>,
    ) -> Result<bool, Stopped> {
        let (problem, probabilities) = (self.problem, &self.at.probabilities);
        let (n, k) = (problem.y.len(), problem.outputs());
        let by_output = |values: &[f64], first: usize, stride: usize| -> Vec<Vec<f64>> {
            (0..k).map(|o| values[first + o..].iter().step_by(stride).copied().collect()).collect()
        };
        let h = by_output(&problem.curvatures(probabilities), 0, k);
        let p = by_output(probabilities, problem.first(), problem.classes);
        let curvature = |(&e, column): (&usize, &Row)| {
            let h = &h[e % k];
            column.iter().map(|(i, x)| h[i] * x * x).sum::<f64>() + problem.penalty_on(e).1
        };
        let diagonal: Vec<f64> = self.variables.iter().zip(columns).map(curvature).collect();
        let goal = self.goal(&diagonal);
        // With one output there is no mean to keep, and u holds hᵢuᵢ.
        let (mut u, mut mean) = (vec![vec![0.0; n]; k], vec![0.0; n]);
        // A fixed order crawls along the direction that correlated columns share.
        let (mut order, mut rng) = (Vec::from_iter(0..columns.len()), ChaCha8Rng::seed_from_u64(0));
        for _ in 0..sweeps {
            pace()?;
            let mut seen = 0.0;
            order.shuffle(&mut rng);
            for &a in &order {
                let (e, column) = (self.variables[a], columns[a]);
                let (u, h, p) = (&mut u[e % k], &h[e % k], &p[e % k]);
                let bend = match k {
                    1 => column.dot(u),
                    _ => column
                        .iter()
                        .map(|(i, x)| x * problem.cost(i) * p[i] * (u[i] - mean[i]))
                        .sum(),
                };
                let g = self.at.gradient[e]
                    + bend
                    + problem.penalty_on(e).1 * (self.w[a] - self.theta[e]);
                seen += violation(self.w[a], g, diagonal[a], self.l1[a]);
                match coordinate(&mut self.w[a], g, diagonal[a], self.l1[a]) {
                    0.0 => {}
                    step if k == 1 => column.iter().for_each(|(i, x)| u[i] += step * x * h[i]),
                    step => column.iter().for_each(|(i, x)| {
                        u[i] += step * x;
                        mean[i] += step * x * p[i];
                    }),
                }
            }
            if seen <= goal {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Coordinate descent on the Hessian, with exact solves on the support in between.
    fn by_hessian(&mut self, meter: &Meter<'_>) -> Result<(), Stopped> {
        let (problem, m) = (self.problem, self.variables.len());
        let mut hessian =
            problem.hessian(&self.at.probabilities, &self.variables, &problem.weights)?;
        mirror_lower(hessian.as_mut());
        let diagonal: Vec<f64> = (0..m).map(|a| hessian[(a, a)]).collect();
        let goal = self.goal(&diagonal);
        let mut g: Vec<f64> = self.variables.iter().map(|&e| self.at.gradient[e]).collect();
        for (a, &e) in self.variables.iter().enumerate() {
            axpy(self.w[a] - self.theta[e], hessian.col_as_slice(a), &mut g);
        }
        for solve in 0..SOLVES {
            let violation = |a: usize| violation(self.w[a], g[a], diagonal[a], self.l1[a]);
            if (0..m).map(violation).sum::<f64>() <= goal && solve > 0 {
                break;
            }
            let (mut swept, mut zeros): (Vec<_>, Vec<_>) = (0..m).partition(|&a| self.w[a] != 0.0);
            zeros.sort_by(|&a, &b| violation(b).total_cmp(&violation(a)));
            // Among dependent columns most that enter leave again, each at the cost of a solve.
            swept.extend(zeros.iter().take(if solve == 0 { m } else { m.div_ceil(SOLVES) }));
            for &a in std::iter::repeat_n(&swept, SWEEPS_PER_SOLVE).flatten() {
                let step = coordinate(&mut self.w[a], g[a], diagonal[a], self.l1[a]);
                if step != 0.0 {
                    axpy(step, hessian.col_as_slice(a), &mut g);
                }
            }
            meter.spend(SWEEPS_PER_SOLVE * swept.len() * m)?;
            while self.step_on_support(&hessian, &mut g)? {
                meter.spend(m * m * m / 6)?;
            }
        }
        Ok(())
    }

    /// Newton's step with the signs held, cut short where that zeroes a variable. Says whether it
    /// was cut short, which leaves a smaller support to solve on.
    fn step_on_support(&mut self, hessian: &Mat<f64>, g: &mut Vec<f64>) -> Result<bool, Stopped> {
        let (w, l1) = (&self.w, &self.l1);
        let support: Vec<usize> = (0..w.len()).filter(|&a| w[a] != 0.0 || l1[a] == 0.0).collect();
        let block =
            Mat::from_fn(support.len(), support.len(), |i, j| hessian[(support[i], support[j])]);
        let Some(factor) = hessian::factorise(&block, &self.problem.monitor)? else {
            return Ok(false);
        };
        let mut step: Vec<f64> = support.iter().map(|&a| -slope(w[a], g[a], l1[a])).collect();
        factor.solve(&mut step);
        let reach = |a: usize, step: f64| {
            if l1[a] > 0.0 && w[a] * step < 0.0 { -w[a] / step } else { f64::INFINITY }
        };
        let first = support.iter().zip(&step).map(|(&a, &step)| reach(a, step)).fold(1.0, f64::min);
        // A longer step may zero many variables at once. The one to the first zero always descends.
        let longer = [1.0, 0.5, 0.25, 0.1, 0.01].into_iter().filter(|&t| t > first);
        for t in longer.chain([first]) {
            let (mut next, mut next_g) = (w.clone(), g.clone());
            for (&a, &step) in support.iter().zip(&step) {
                next[a] = if reach(a, step) <= t { 0.0 } else { w[a] + t * step };
                axpy(next[a] - w[a], hessian.col_as_slice(a), &mut next_g);
            }
            let rise = |&a: &usize| {
                g[a].midpoint(next_g[a]) * (next[a] - w[a]) + l1[a] * (next[a].abs() - w[a].abs())
            };
            if support.iter().map(rise).sum::<f64>() <= 0.0 {
                (self.w, *g) = (next, next_g);
                return Ok(first < 1.0);
            }
        }
        Ok(false)
    }

    /// The sum of violations at which to stop.
    fn goal(&self, diagonal: &[f64]) -> f64 {
        let at_start = |(a, &e): (usize, &usize)| {
            violation(self.theta[e], self.at.gradient[e], diagonal[a], self.l1[a])
        };
        FORCING * self.variables.iter().enumerate().map(at_start).sum::<f64>()
    }
}

/// The squared subgradient of a variable with slope g, in the units that its curvature h gives.
fn violation(w: f64, g: f64, h: f64, l1: f64) -> f64 {
    if h > 0.0 { slope(w, g, l1).powi(2) / h } else { 0.0 }
}

/// Minimises over one variable, and returns the step.
fn coordinate(w: &mut f64, g: f64, h: f64, l1: f64) -> f64 {
    let before = *w;
    if h > 0.0 {
        let pull = h * before - g;
        *w = if pull.abs() > l1 { before - (g + l1.copysign(pull)) / h } else { 0.0 };
    } else if g.abs() < l1 {
        *w = 0.0;
    }
    *w - before
}
