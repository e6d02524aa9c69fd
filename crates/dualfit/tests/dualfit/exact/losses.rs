//! Linear models with any loss, penalty and bounds. No solver here finds their optimum, so a dual
//! value is held against the least objective that a direct search finds around a close fit.

use dualfit::{Control, Family, LossKind, Model, PenaltyKind, Plane, Settings};
use qd::Quad;

use super::{Optimum, Reference, dot, max, present, q, rows, sum, widen};
use crate::hard::Sample;

pub struct General<'a> {
    sample: &'a Sample,
    settings: &'a Settings,
    x: Vec<Vec<Quad>>,
}

fn positions(names: &[String]) -> Vec<usize> {
    names.iter().map(|name| name.parse::<usize>().unwrap() - 1).collect()
}

impl<'a> General<'a> {
    pub fn new(sample: &'a Sample, settings: &'a Settings) -> Self {
        Self { sample, settings, x: rows(sample) }
    }

    fn loss(&self, i: usize, f: Quad) -> Quad {
        let Settings { model, power, delta, quantile, epsilon, loss, .. } = *self.settings;
        let (zero, one, half) = (Quad::ZERO, Quad::ONE, q(0.5));
        let y = match self.sample.response.classes() {
            Ok(classes) => q(2.0 * classes.values[i] as f64 - 1.0),
            Err(_) => q(self.sample.response.values().unwrap().values[i]),
        };
        let (r, is_squared) = (
            y - f,
            matches!(loss, Some(LossKind::SquaredHinge | LossKind::SquaredEpsilonInsensitive)),
        );
        let raised = |excess: Quad| max(excess, zero) * if is_squared { excess } else { one };
        match model.unwrap() {
            Family::Poisson if y == zero => f.exp(),
            Family::Poisson => f.exp() - y + y * (y.ln() - f),
            Family::Gamma => y / f.exp() - one + f - y.ln(),
            Family::Tweedie => {
                let (a, b) = (one - q(power.unwrap()), q(2.0) - q(power.unwrap()));
                let own = if y == zero { zero } else { (b * y.ln()).exp() / (a * b) };
                own - y * (a * f).exp() / a + (b * f).exp() / b
            }
            Family::Huber if r.abs() <= q(delta.unwrap()) => half * r * r,
            Family::Huber => q(delta.unwrap()) * (r.abs() - half * q(delta.unwrap())),
            Family::Quantile => max(q(quantile.unwrap()) * r, (q(quantile.unwrap()) - one) * r),
            Family::LinearSvr => raised(r.abs() - q(epsilon.unwrap())),
            Family::LinearSvc => raised(one - y * f),
            Family::Logistic => max(-y * f, zero) + (one + (-f.abs()).exp()).ln(),
            Family::Lasso | Family::ElasticNet => half * r * r,
            _ => r * r,
        }
    }

    fn penalty(&self, w: &[Quad]) -> Quad {
        let Settings { model, penalty, l1_ratio, unpenalised, penalty_group, .. } = self.settings;
        let free = positions(unpenalised.as_deref().unwrap_or_default());
        let groups = Vec::from_iter(penalty_group.iter().flatten().map(|names| positions(names)));
        let ratio = q(l1_ratio
            .unwrap_or(f64::from(matches!(penalty, Some(PenaltyKind::L1 | PenaltyKind::Group)))));
        let square = if *model == Some(Family::Ridge) { Quad::ONE } else { q(0.5) };
        let alone = (0..w.len()).filter(|j| !free.contains(j) && !groups.concat().contains(j));
        let of_group = |group: &Vec<usize>| {
            let size = q(group.len() as f64) * sum(group.iter().map(|&j| w[j] * w[j]));
            if size.0 > 0.0 { size.sqrt() } else { size }
        };
        sum(alone.map(|j| ratio * w[j].abs() + (Quad::ONE - ratio) * square * w[j] * w[j]))
            + sum(groups.iter().map(of_group))
    }

    /// `None` outside the bounds.
    fn value(&self, Plane { coefficients, intercept }: &Plane) -> Option<Quad> {
        let Settings { model, c, alpha, non_negative, .. } = *self.settings;
        let within = self.settings.bound.iter().flatten().all(|bound| {
            let j = positions(std::slice::from_ref(&bound.column))[0];
            (bound.lower..=bound.upper).contains(&coefficients[j])
        });
        let (w, weight) = (widen(coefficients), |i: usize| q(self.sample.weight(i)));
        let row = |i: usize| weight(i) * self.loss(i, dot(&self.x[i], &w) + q(*intercept));
        let loss = sum(present(self.sample).map(row));
        let value = match (model?, c, q(alpha.unwrap_or(0.0))) {
            (_, Some(c), _) => q(c) * loss + self.penalty(&w),
            (Family::Ols | Family::Ridge | Family::Logistic, _, alpha) => {
                loss + alpha * self.penalty(&w)
            }
            (_, _, alpha) => {
                loss / sum(present(self.sample).map(weight)) + alpha * self.penalty(&w)
            }
        };
        (within && !(non_negative && coefficients.iter().any(|&w| w < 0.0))).then_some(value)
    }

    /// The planes that turn about the first row, or move, by a share of their own size.
    fn neighbours(&self, plane: &Plane, share: f64) -> Vec<Plane> {
        let spread =
            |j: usize| self.x.iter().map(|x| (x[j] - self.x[0][j]).0.abs()).fold(0.0, f64::max);
        let size = |j: usize| plane.coefficients[j].abs() * spread(j);
        let step = share
            * (0..plane.coefficients.len())
                .map(size)
                .fold(1e-3 * self.sample.unit.min(1.0), f64::max);
        let turned = |j: usize| {
            let mut other = plane.clone();
            other.coefficients[j] += step / spread(j);
            other.intercept -= step / spread(j) * self.x[0][j].0;
            other
        };
        let moved = Plane { intercept: plane.intercept + step, ..plane.clone() };
        (0..plane.coefficients.len()).map(turned).chain([moved]).collect()
    }
}

impl Reference for General<'_> {
    fn optimum(&self, model: Option<&Model>) -> Optimum {
        let (sample, control) = (self.sample, Control::default().gap(1e-12));
        let close = Model::fit(self.settings, sample.x.view(), &sample.response, model, &control);
        let mut planes = Vec::from_iter(model.iter().flat_map(|model| model.planes()));
        for plane in close.iter().flat_map(|fit| fit.model.planes()) {
            let shares = [1e-1, 1e-3, 1e-5].into_iter().flat_map(|share| [share, -share]);
            planes.extend(shares.flat_map(|share| self.neighbours(&plane, share)));
            planes.push(plane);
        }
        let values = planes.iter().filter_map(|plane| self.value(plane));
        let most = values.fold(q(1e300), |least, value| if value < least { value } else { least });
        Optimum { least: most, most, within_reach: true }
    }

    fn objective(&self, model: &Model) -> Option<Quad> {
        self.value(&model.planes()[0])
    }
}
