//! A primal-dual interior-point method in doubled precision, for small problems.

use qd::Quad;

use super::{dot, max, q, sum};

/// What doubled precision may lose of a sum's terms.
const NOISE: f64 = 1e-30;

/// A smooth convex function around a point.
pub struct Local {
    pub value: Quad,
    /// The sum of the magnitudes of the value's terms.
    pub size: f64,
    pub gradient: Vec<Quad>,
    pub hessian: Vec<Vec<Quad>>,
}

impl Local {
    /// This function plus ½ (aᵀz)².
    pub fn plus_square(mut self, a: &[Quad], z: &[Quad]) -> Self {
        let product = dot(a, z);
        self.value += q(0.5) * product * product;
        self.size += product.0.abs() * a.iter().zip(z).map(|(a, z)| (a.0 * z.0).abs()).sum::<f64>();
        for (k, row) in self.hessian.iter_mut().enumerate() {
            self.gradient[k] += a[k] * product;
            row.iter_mut().zip(a).for_each(|(entry, &other)| *entry += a[k] * other);
        }
        self
    }
}

/// Finite bounds for each variable, and equalities aᵀz = b.
pub struct Constraints {
    pub bounds: Vec<(Quad, Quad)>,
    pub equalities: Vec<(Vec<Quad>, Quad)>,
}

pub struct Minimum {
    pub least: Quad,
    pub most: Quad,
    pub point: Vec<Quad>,
}

/// Brackets a minimum. The upper end is the value at a feasible point. The lower end is the least
/// of the Lagrangian's tangent over the box, so neither relies on the steps being right.
pub fn minimise(f: impl Fn(&[Quad]) -> Local, constraints: &Constraints) -> Minimum {
    let Constraints { bounds, equalities } = constraints;
    let (n, m) = (bounds.len(), equalities.len());
    let mut z = Vec::from_iter(bounds.iter().map(|&(l, u)| (l + u) * q(0.5)));
    let (mut lambda, mut at) = (vec![Quad::ZERO; m], f(&z));
    let start = sum((0..n).map(|j| at.gradient[j].abs() * (bounds[j].1 - z[j]))) + q(at.size);
    // The multipliers of each variable's lower and upper bounds.
    let mut pulls = Vec::from_iter((0..n).map(|j| [start / (bounds[j].1 - z[j]); 2]));
    let mut best = Minimum { least: q(-1e300), most: q(1e300), point: z.clone() };

    for _ in 0..200 {
        let room = Vec::from_iter((0..n).map(|j| [z[j] - bounds[j].0, bounds[j].1 - z[j]]));
        let misses = Vec::from_iter(equalities.iter().map(|(a, b)| dot(a, &z) - *b));
        let slope = |j: usize| at.gradient[j] + sum((0..m).map(|e| lambda[e] * equalities[e].0[j]));
        let fall = sum((0..n).map(|j| max(slope(j) * room[j][0], -slope(j) * room[j][1])));
        let (value, noise) = (at.value + dot(&lambda, &misses), q(NOISE * at.size));
        best.least = max(best.least, value - fall - noise);
        let is_met = |((a, _), miss): (&(Vec<Quad>, Quad), &Quad)| {
            miss.0.abs()
                <= 100.0 * NOISE * a.iter().zip(&z).map(|(a, z)| (a.0 * z.0).abs()).sum::<f64>()
        };
        if equalities.iter().zip(&misses).all(is_met) && value + noise < best.most {
            (best.most, best.point) = (value + noise, z.clone());
        }
        let slack = sum((0..n).map(|j| dot(&room[j], &pulls[j])));
        if (best.most - best.least).0 <= 1e-20 * best.most.0.abs() || slack.0 < 1e-3 * noise.0 {
            break;
        }

        // Newton's step towards the point of the central path with a tenth of the slack.
        let mu = slack * q(0.05 / n as f64);
        let mut system = Vec::from_iter((0..n).map(|j| {
            let mut row = at.hessian[j].clone();
            row[j] = row[j] * (Quad::ONE + q(NOISE))
                + pulls[j][0] / room[j][0]
                + pulls[j][1] / room[j][1];
            row.extend(equalities.iter().map(|(a, _)| a[j]));
            row.push(mu / room[j][0] - mu / room[j][1] - slope(j));
            row
        }));
        system.extend(
            (0..m).map(|e| [&equalities[e].0[..], &vec![Quad::ZERO; m], &[-misses[e]]].concat()),
        );
        let step = solve(system);
        let moves = |j: usize| [step[j], -step[j]];
        let change =
            |j: usize, s: usize| (mu - pulls[j][s] * moves(j)[s]) / room[j][s] - pulls[j][s];
        let sides = || (0..n).flat_map(|j| [(j, 0), (j, 1)]);
        let rates =
            sides().flat_map(|(j, s)| [moves(j)[s] / room[j][s], change(j, s) / pulls[j][s]]);
        let mut length = 0.99 / rates.fold(0.99_f64, |most, rate| most.max(-rate.0));
        if !step.iter().all(|step| step.is_finite()) {
            break;
        }
        (z, at) = loop {
            let next = Vec::from_iter((0..n).map(|j| z[j] + q(length) * step[j]));
            let there = f(&next);
            // Only the problems without equalities are not quadratic, and can overshoot.
            let logs: f64 =
                sides().map(|(j, s)| (length * (moves(j)[s] / room[j][s]).0).ln_1p()).sum();
            if m > 0 || length < 1e-9 || there.value - at.value <= mu * q(logs) + q(1e3) * noise {
                break (next, there);
            }
            length /= 2.0;
        };
        pulls =
            Vec::from_iter((0..n).map(|j| [0, 1].map(|s| pulls[j][s] + q(length) * change(j, s))));
        (0..m).for_each(|e| lambda[e] += q(length) * step[n + e]);
    }
    best
}

/// Gaussian elimination on rows that end in their right-hand sides.
fn solve(mut rows: Vec<Vec<Quad>>) -> Vec<Quad> {
    let n = rows.len();
    for k in 0..n {
        let largest = (k..n).max_by(|&a, &b| rows[a][k].0.abs().total_cmp(&rows[b][k].0.abs()));
        rows.swap(k, largest.unwrap());
        let (done, rest) = rows.split_at_mut(k + 1);
        for row in rest {
            let factor = row[k] / done[k][k];
            row[k..].iter_mut().zip(&done[k][k..]).for_each(|(a, &b)| *a -= factor * b);
        }
    }
    let mut x = vec![Quad::ZERO; n];
    for k in (0..n).rev() {
        x[k] = (rows[k][n] - dot(&rows[k][k + 1..n], &x[k + 1..])) / rows[k][k];
    }
    x
}

/// ½ zᵀHz + pᵀz.
pub fn quadratic(hessian: &[Vec<Quad>], p: &[Quad], z: &[Quad]) -> Local {
    let products = Vec::from_iter(hessian.iter().map(|row| dot(row, z)));
    let reach = |row: &[Quad]| row.iter().zip(z).map(|(h, z)| (h.0 * z.0).abs()).sum::<f64>();
    Local {
        value: q(0.5) * dot(z, &products) + dot(p, z),
        size: hessian.iter().zip(z).map(|(row, z)| z.0.abs() * reach(row)).sum::<f64>() + reach(p),
        gradient: products.iter().zip(p).map(|(&a, &b)| a + b).collect(),
        hessian: hessian.to_vec(),
    }
}
