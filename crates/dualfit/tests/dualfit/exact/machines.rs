//! Support vector machines and kernel ridge. Their optima come from the dual.

use dualfit::svm::class_pairs;
use dualfit::{Family, KernelKind, LossKind, Model, Settings, Target};
use qd::Quad;

use super::barrier::{Constraints, minimise, quadratic};
use super::planes::Penalised;
use super::{Optimum, Reference, dot, max, present, q, rows, sum, widen};
use crate::hard::Sample;

/// One machine's rows, each with its target: a number, or ±1.
type Task = Vec<(usize, Quad)>;

pub struct Machines<'a> {
    sample: &'a Sample,
    settings: &'a Settings,
    family: Family,
    x: Vec<Vec<Quad>>,
    gram: Vec<Vec<Quad>>,
    tasks: Vec<Task>,
}

/// A fitted function on all rows.
struct Function {
    values: Vec<Quad>,
    /// ‖w‖².
    norm: Quad,
    intercept: Quad,
    /// ρ or ε, where the machine chose it.
    width: Option<f64>,
}

impl<'a> Machines<'a> {
    pub fn new(sample: &'a Sample, settings: &'a Settings) -> Self {
        let (family, x) = (settings.model.unwrap(), rows(sample));
        let (gamma, coef0) = (q(settings.gamma.unwrap_or(0.0)), q(settings.coef0.unwrap_or(0.0)));
        let less = |a: &[Quad], b: &[Quad]| Vec::from_iter(a.iter().zip(b).map(|(&a, &b)| a - b));
        let kernel = |a: &[Quad], b: &[Quad]| match settings.kernel {
            Some(KernelKind::Rbf) => (-gamma * dot(&less(a, b), &less(a, b))).exp(),
            Some(KernelKind::Poly) => (0..settings.degree.unwrap())
                .fold(Quad::ONE, |power, _| power * (gamma * dot(a, b) + coef0)),
            _ => dot(a, b),
        };
        let gram = x.iter().map(|a| x.iter().map(|b| kernel(a, b)).collect()).collect();

        let sign = |positive: bool| q(if positive { 1.0 } else { -1.0 });
        let tasks = match &sample.response.target {
            Target::Values(y) => vec![present(sample).map(|i| (i, q(y[i]))).collect()],
            Target::None => vec![present(sample).map(|i| (i, Quad::ONE)).collect()],
            Target::Classes(labels) => {
                let (y, classes) = (&labels.indices, labels.classes.len());
                let rest = |k: usize| present(sample).map(|i| (i, sign(y[i] == k))).collect();
                let pair = |(first, second): (usize, usize)| {
                    let members = present(sample).filter(|&i| y[i] == first || y[i] == second);
                    members.map(|i| (i, sign(y[i] == second))).collect()
                };
                if family == Family::LinearSvc && classes > 2 {
                    (0..classes).map(rest).collect()
                } else {
                    class_pairs(classes).map(pair).collect()
                }
            }
            _ => unreachable!("a sample has one target"),
        };
        Self { sample, settings, family, x, gram, tasks }
    }

    /// C, ν, ε and α.
    fn constants(&self) -> [Quad; 4] {
        let Settings { c, nu, epsilon, alpha, .. } = *self.settings;
        [c.unwrap_or(1.0), nu.unwrap_or(0.0), epsilon.unwrap_or(0.0), alpha.unwrap_or(0.0)].map(q)
    }

    fn is_squared(&self) -> bool {
        self.settings.loss == Some(LossKind::SquaredHinge)
    }

    /// Minimises ½ βᵀKβ + Σ (pᵥzᵥ + ½ dᵥzᵥ²), where each variable zᵥ adds to its row's β with a sign.
    fn solve(&self, task: &Task) -> Optimum {
        use Family::*;
        let ([c, nu, epsilon, alpha], zero, one, two) =
            (self.constants(), Quad::ZERO, Quad::ONE, q(2.0));
        let weight = |i: usize| q(self.sample.weight(i));
        let total = sum(task.iter().map(|&(i, _)| weight(i)));
        let squares = sum(task.iter().map(|&(i, y)| weight(i) * y * y));
        // Each is (row, sign, p, d, bounds). Where the dual has no bound, this one is twice what the
        // objective at w = 0 implies.
        let variables = Vec::from_iter(task.iter().flat_map(|&(i, y)| {
            let cost = c * weight(i);
            match self.family {
                LinearSvc if self.is_squared() => {
                    vec![(
                        i,
                        y,
                        -one,
                        (two * cost).recip(),
                        (zero, q(4.0) * (cost * c * total).sqrt()),
                    )]
                }
                LinearSvc | Svc => vec![(i, y, -one, zero, (zero, cost))],
                HardMargin => vec![(i, y, zero, zero, (zero, two))],
                NuSvc | OneClass => vec![(i, y, zero, zero, (zero, cost))],
                Svr | NuSvr => Vec::from(
                    [one, -one].map(|sign| (i, sign, epsilon - sign * y, zero, (zero, cost))),
                ),
                _ => {
                    let bound = two * (weight(i) * squares).sqrt() / alpha;
                    vec![(i, one, -y, alpha / weight(i), (-bound, bound))]
                }
            }
        }));
        let side = |sign: f64, sum: Quad| {
            (variables.iter().map(|v| q(f64::from(v.1.0 == sign))).collect(), sum)
        };
        let sides = |sum: Quad| vec![side(1.0, sum), side(-1.0, sum)];
        let equalities = match self.family {
            HardMargin => sides(one),
            NuSvc | NuSvr => sides(c * nu * total / two),
            OneClass => vec![side(1.0, nu * total)],
            _ if self.settings.no_intercept => vec![],
            _ => vec![(variables.iter().map(|v| v.1).collect(), zero)],
        };
        // Where Σβ = 0, the origin of the feature space can be moved to the first row.
        let is_free = self.family != OneClass && !self.settings.no_intercept;
        let is_linear = matches!(self.settings.kernel, None | Some(KernelKind::Linear));
        let is_rbf = self.settings.kernel == Some(KernelKind::Rbf);
        // Where a kernel has features, their products are formed last, so that less cancels.
        let x = Vec::from_iter(self.x.iter().map(|x| self.features(x)));
        let features = Vec::from_iter((0..x[0].len()).filter(|_| !is_rbf).map(|k| {
            let origin = if is_free { x[0][k] } else { zero };
            Vec::from_iter(variables.iter().map(|v| v.1 * (x[v.0][k] - origin)))
        }));
        let kernel = |i: usize, j: usize| if is_rbf { self.gram[i][j] } else { zero };
        let row = |v: &(usize, Quad, _, _, _)| {
            Vec::from_iter(variables.iter().map(|u| v.1 * u.1 * kernel(v.0, u.0)))
        };
        let mut hessian = Vec::from_iter(variables.iter().map(row));
        variables.iter().enumerate().for_each(|(k, v)| hessian[k][k] += v.3);
        let p = Vec::from_iter(variables.iter().map(|v| v.2));
        let dual = |z: &[Quad]| {
            features.iter().fold(quadratic(&hessian, &p, z), |f, a| f.plus_square(a, z))
        };
        let constraints =
            Constraints { bounds: variables.iter().map(|v| v.4).collect(), equalities };
        let found = minimise(dual, &constraints);

        // A sum of kernel values rounds by ε of its terms, and a row's loss magnifies that by its
        // cost. A plane has no such sums, and needs only a margin.
        let (z, centred) = (&found.point, dual(&found.point).hessian);
        let entry = |k: usize, l: usize| {
            if is_linear { centred[k][l] } else { self.gram[variables[k].0][variables[l].0] }
        };
        let cost =
            |k: usize| if variables[k].3.0 > 0.0 { z[k].0.abs() } else { variables[k].4.1.0 };
        let terms = |k: usize| (0..z.len()).map(|l| (entry(k, l).0 * z[l].0).abs()).sum::<f64>();
        let rounding = f64::EPSILON * (0..z.len()).map(|k| cost(k) * terms(k)).sum::<f64>();
        let within_reach = if is_linear {
            self.family != NuSvc || found.least.0 > 1e-6 * rounding
        } else {
            rounding <= 1e-9 * found.most.0.abs()
        };
        let (least, most) = match self.family {
            HardMargin => (found.most.recip(), max(found.least, q(1e-200)).recip()),
            KernelRidge => (-two * alpha * found.most, -two * alpha * found.least),
            _ => (-found.most, -found.least),
        };
        Optimum { least, most, within_reach }
    }

    /// The row itself or, for a polynomial kernel, the terms of the multinomial theorem.
    fn features(&self, x: &[Quad]) -> Vec<Quad> {
        let Settings { kernel: Some(KernelKind::Poly), gamma, coef0, degree, .. } = *self.settings
        else {
            return x.to_vec();
        };
        let factorial = |k: usize| q((1..=k).product::<usize>() as f64);
        let (degree, mut monomials) = (degree.unwrap() as usize, vec![vec![]]);
        for order in 0..degree {
            let last = monomials.iter().filter(|factors: &&Vec<usize>| factors.len() == order);
            let longer = last.flat_map(|factors| {
                (factors.last().copied().unwrap_or(0)..x.len())
                    .map(|k| [&factors[..], &[k]].concat())
            });
            monomials.extend(Vec::from_iter(longer));
        }
        let feature = |factors: &Vec<usize>| {
            let powers =
                factors.chunk_by(|a, b| a == b).map(<[usize]>::len).chain([degree - factors.len()]);
            let count = powers.fold(factorial(degree), |count, power| count / factorial(power));
            let base = |k: usize| q(if k < factors.len() { gamma } else { coef0 }.unwrap());
            let square = (0..degree).fold(count, |square, k| square * base(k));
            factors
                .iter()
                .fold(if square.0 > 0.0 { square.sqrt() } else { square }, |value, &k| value * x[k])
        };
        monomials.iter().map(feature).collect()
    }

    fn functions(&self, model: &Model) -> Vec<Function> {
        let plane = |w: &[f64], b: f64, width| {
            let (w, intercept) = (widen(w), q(b));
            let values = self.x.iter().map(|x| dot(&self.features(x), &w) + intercept).collect();
            Function { values, norm: dot(&w, &w), intercept, width }
        };
        let expansion = |beta: &[Quad], b: f64, width| {
            let (sums, intercept) = (Vec::from_iter(self.gram.iter().map(|k| dot(k, beta))), q(b));
            let values = sums.iter().map(|&sum| sum + intercept).collect();
            Function { values, norm: dot(beta, &sums), intercept, width }
        };
        if let Some(all) = model.expansion() {
            let function = |machine: &dualfit::svm::Machine| {
                let mut beta = vec![Quad::ZERO; self.x.len()];
                let terms = machine.terms.iter().zip(&machine.multipliers);
                terms.for_each(|(&term, &value)| beta[all.support()[term]] += q(value));
                match &machine.coefficients {
                    Some(w) => plane(w, machine.intercept, machine.width),
                    None => expansion(&beta, machine.intercept, machine.width),
                }
            };
            return all.machines().iter().map(function).collect();
        }
        match model {
            Model::KernelRidge(ridge) => vec![match ridge.coefficients() {
                Some(w) => plane(w, ridge.intercept(), None),
                None => expansion(&widen(ridge.multipliers().unwrap()), ridge.intercept(), None),
            }],
            _ => model.planes().iter().map(|f| plane(&f.coefficients, f.intercept, None)).collect(),
        }
    }

    fn primal(&self, task: &Task, f: &Function) -> Option<Quad> {
        use Family::*;
        let ([c, nu, epsilon, alpha], one) = (self.constants(), Quad::ONE);
        let (width, plus) = (f.width.map_or(epsilon, q), |x: Quad| max(x, Quad::ZERO));
        let loss = |y: Quad, value: Quad| match self.family {
            LinearSvc if self.is_squared() => plus(one - y * value) * plus(one - y * value),
            LinearSvc | Svc => plus(one - y * value),
            NuSvc => plus(width - y * value) - nu * width,
            Svr | NuSvr => plus((y - value).abs() - width) + nu * width,
            OneClass => plus(-value) + nu * f.intercept,
            _ => (y - value) * (y - value),
        };
        let losses =
            sum(task.iter().map(|&(i, y)| q(self.sample.weight(i)) * loss(y, f.values[i])));
        match self.family {
            // The function, stretched just enough to meet the constraints.
            HardMargin => {
                let margin = -task.iter().map(|&(i, y)| -y * f.values[i]).fold(-one, max);
                (margin.0 > 0.0).then(|| q(0.5) * f.norm / (margin * margin))
            }
            KernelRidge => Some(losses + alpha * f.norm),
            _ => Some(q(0.5) * f.norm + c * losses),
        }
    }
}

impl Reference for Machines<'_> {
    fn optimum(&self, _: Option<&Model>) -> Optimum {
        let parts = Vec::from_iter(self.tasks.iter().map(|task| self.solve(task)));
        if self.family == Family::KernelRidge && self.settings.kernel != Some(KernelKind::Rbf) {
            // As ridge on the kernel's features, the primal gives more digits than the dual.
            let x = self.x.iter().map(|x| self.features(x)).collect();
            let ridge = Penalised { sample: self.sample, settings: self.settings, x };
            return Optimum { within_reach: parts[0].within_reach, ..ridge.optimum(None) };
        }
        Optimum {
            least: sum(parts.iter().map(|part| part.least)),
            most: sum(parts.iter().map(|part| part.most)),
            within_reach: parts.iter().all(|part| part.within_reach),
        }
    }

    fn objective(&self, model: &Model) -> Option<Quad> {
        let functions = self.functions(model);
        assert_eq!(functions.len(), self.tasks.len());
        let parts = self.tasks.iter().zip(&functions).map(|(task, f)| self.primal(task, f));
        parts.collect::<Option<Vec<_>>>().map(sum)
    }
}
