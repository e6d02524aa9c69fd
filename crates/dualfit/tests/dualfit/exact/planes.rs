//! Linear models with a smooth loss, and basis pursuit. Their optima come from the primal.

use dualfit::{Family, Model, PenaltyKind, Settings, Target};
use qd::Quad;

use super::barrier::{Constraints, Local, minimise, quadratic};
use super::{Optimum, Reference, dot, max, present, q, rows, sum, widen};
use crate::hard::Sample;

/// No coefficient of a standardised column comes near this many units of the target.
const BOUND: f64 = 1e6;

/// cost · Σ sᵢ loss(yᵢ, f(xᵢ)) + l1 ‖w‖₁ + l2 ‖w‖²/2.
pub struct Penalised<'a> {
    pub sample: &'a Sample,
    pub settings: &'a Settings,
    /// The rows' features.
    pub x: Vec<Vec<Quad>>,
}

/// A coefficient of a column for one output, or its positive or negative part.
struct Variable {
    output: usize,
    column: Vec<Quad>,
    l1: Quad,
    l2: Quad,
}

/// Each column that varies, measured from the first row if `centred`, over its largest magnitude;
/// and that size.
fn standardised(x: &[Vec<Quad>], centred: bool) -> Vec<(Vec<Quad>, Quad)> {
    let column = |j: usize| {
        let origin = if centred { x[0][j] } else { Quad::ZERO };
        let size = x.iter().map(|x| (x[j] - origin).abs()).fold(Quad::ZERO, max);
        (x.iter().map(|x| (x[j] - origin) / size).collect(), size)
    };
    (0..x[0].len()).map(column).filter(|(_, size)| size.0 > 0.0).collect()
}

impl Penalised<'_> {
    /// The cost, l1 and l2.
    fn factors(&self) -> [Quad; 3] {
        let Settings { alpha, c, l1_ratio, penalty, .. } = *self.settings;
        let (zero, one, alpha) = (Quad::ZERO, Quad::ONE, q(alpha.unwrap_or(0.0)));
        let (c, ratio) = (q(c.unwrap_or(1.0)), q(l1_ratio.unwrap_or(1.0)));
        let total = sum(present(self.sample).map(|i| q(self.sample.weight(i))));
        match (self.settings.model.unwrap(), penalty) {
            (Family::Ols | Family::Ridge | Family::KernelRidge, _) => [one, zero, alpha + alpha],
            (Family::Lasso | Family::ElasticNet, _) => {
                [q(0.5) / total, alpha * ratio, alpha * (one - ratio)]
            }
            (_, Some(PenaltyKind::None)) => [one, zero, zero],
            (_, Some(PenaltyKind::L2)) => [c, zero, one],
            _ => [c, ratio, one - ratio],
        }
    }

    fn outputs(&self) -> usize {
        self.sample
            .response
            .labels()
            .map(|labels| labels.classes.len())
            .filter(|&k| k > 2)
            .unwrap_or(1)
    }

    /// Row i's loss as a function of its outputs f.
    fn loss(&self, i: usize, f: &[Quad]) -> Local {
        let class = match &self.sample.response.target {
            Target::Values(y) => {
                let r = f[0] - q(y[i]);
                let size = r.0.abs() * (f[0].0.abs() + y[i].abs());
                return Local {
                    value: r * r,
                    size,
                    gradient: vec![r + r],
                    hessian: vec![vec![q(2.0)]],
                };
            }
            _ => self.sample.response.classes().unwrap().values[i],
        };
        // Of two classes, the first scores 0.
        let first = usize::from(f.len() == 1);
        let scores = [&[Quad::ZERO][..first], f].concat();
        let top = scores.iter().copied().reduce(max).unwrap();
        let powers = Vec::from_iter(scores.iter().map(|&score| (score - top).exp()));
        let total = sum(powers.iter().copied());
        let p = Vec::from_iter(powers[first..].iter().map(|&power| power / total));
        let (outputs, is) = (0..f.len(), |same: bool| q(f64::from(same)));
        Local {
            value: total.ln() + (top - scores[class]),
            size: 1.0 + (top - scores[class]).0,
            gradient: outputs.clone().map(|k| p[k] - is(k + first == class)).collect(),
            hessian: outputs
                .clone()
                .map(|k| outputs.clone().map(|l| p[k] * (is(k == l) - p[l])).collect())
                .collect(),
        }
    }

    fn local(&self, variables: &[Variable], z: &[Quad]) -> Local {
        let (n, [cost, ..]) = (z.len(), self.factors());
        let diagonal =
            |v: usize| (0..n).map(move |u| if u == v { variables[v].l2 } else { Quad::ZERO });
        let hessian = Vec::from_iter((0..n).map(|v| diagonal(v).collect()));
        let mut all = quadratic(&hessian, &Vec::from_iter(variables.iter().map(|v| v.l1)), z);
        for i in present(self.sample) {
            let mut f = vec![Quad::ZERO; self.outputs()];
            variables.iter().zip(z).for_each(|(v, &z)| f[v.output] += z * v.column[i]);
            let (loss, cost) = (self.loss(i, &f), cost * q(self.sample.weight(i)));
            all.value += cost * loss.value;
            all.size += cost.0 * loss.size;
            for (k, v) in variables.iter().enumerate() {
                let (factor, curvatures) = (cost * v.column[i], &loss.hessian[v.output]);
                all.gradient[k] += factor * loss.gradient[v.output];
                for (entry, u) in all.hessian[k].iter_mut().zip(variables) {
                    *entry += factor * curvatures[u.output] * u.column[i];
                }
            }
        }
        all
    }
}

impl Reference for Penalised<'_> {
    fn optimum(&self, _: Option<&Model>) -> Optimum {
        let ([_, l1, l2], intercept) = (self.factors(), !self.settings.no_intercept);
        let (mut variables, mut bounds, bound) =
            (Vec::new(), Vec::new(), q(BOUND * self.sample.unit));
        for output in 0..self.outputs() {
            for (column, size) in standardised(&self.x, intercept) {
                let (signs, lower) =
                    if l1.0 > 0.0 { (&[1.0, -1.0][..], Quad::ZERO) } else { (&[1.0][..], -bound) };
                for &sign in signs {
                    let column = column.iter().map(|&x| x * q(sign)).collect();
                    variables.push(Variable {
                        output,
                        column,
                        l1: l1 / size,
                        l2: l2 / (size * size),
                    });
                    bounds.push((lower, bound));
                }
            }
            if intercept {
                let column = vec![Quad::ONE; self.sample.x.nrows()];
                variables.push(Variable { output, column, l1: Quad::ZERO, l2: Quad::ZERO });
                bounds.push((-bound, bound));
            }
        }
        let found =
            minimise(|z| self.local(&variables, z), &Constraints { bounds, equalities: vec![] });
        Optimum { least: found.least, most: found.most, within_reach: true }
    }

    fn objective(&self, model: &Model) -> Option<Quad> {
        let ([cost, l1, l2], x, planes) = (self.factors(), &self.x, model.planes());
        let loss = |i: usize| {
            let f = planes.iter().map(|f| dot(&x[i], &widen(&f.coefficients)) + q(f.intercept));
            q(self.sample.weight(i)) * self.loss(i, &Vec::from_iter(f)).value
        };
        let w = planes.iter().flat_map(|f| widen(&f.coefficients));
        Some(
            cost * sum(present(self.sample).map(loss))
                + sum(w.map(|w| l1 * w.abs() + l2 * w * w * q(0.5))),
        )
    }
}

/// ‖w‖₁ with Xw + b = y.
pub struct Pursuit<'a>(pub &'a Sample);

impl Reference for Pursuit<'_> {
    fn optimum(&self, _: Option<&Model>) -> Optimum {
        let (x, y, columns) = (
            rows(self.0),
            self.0.response.values().unwrap().values,
            standardised(&rows(self.0), true),
        );
        // Differences from the first row do without the intercept. A repeated row adds nothing.
        let equality = |i: usize| {
            let parts = columns.iter().flat_map(|(column, _)| [column[i], -column[i]]);
            (parts.collect(), q(y[i]) - q(y[0]))
        };
        let equalities =
            present(self.0).skip(1).filter(|&i| !x[..i].contains(&x[i])).map(equality).collect();
        let costs = Vec::from_iter(columns.iter().flat_map(|(_, size)| [size.recip(); 2]));
        let (n, bound) = (costs.len(), q(BOUND * self.0.unit));
        let flat = vec![vec![Quad::ZERO; n]; n];
        let constraints = Constraints { bounds: vec![(Quad::ZERO, bound); n], equalities };
        let found = minimise(|z| quadratic(&flat, &costs, z), &constraints);
        Optimum { least: found.least, most: found.most, within_reach: true }
    }

    fn objective(&self, model: &Model) -> Option<Quad> {
        let (x, y, plane) =
            (rows(self.0), self.0.response.values().unwrap().values, model.planes().remove(0));
        let w = widen(&plane.coefficients);
        let meets = |i: usize| {
            (dot(&x[i], &w) + q(plane.intercept) - q(y[i])).0.abs() <= 1e-6 * self.0.unit
        };
        present(self.0).all(meets).then(|| sum(w.iter().map(|w| w.abs())))
    }
}
