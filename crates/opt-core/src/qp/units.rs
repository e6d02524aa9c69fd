//! The units in which a problem's numbers are all of about one size.

use super::Qp;

/// Passes of each method. One of Ruiz's halves the exponent of an imbalance.
const PASSES: usize = 10;

/// An equilibration of the problem: by geometric means (Curtis and Reid, 1972), which undoes any
/// change of units, and then by largest entries (Ruiz, 2001), which stray tiny ones do not sway.
///
/// Newton's method does not depend on units, so the problem is never rescaled. These only shape
/// what does: the starting point, the regularisation and the norms.
#[derive(Clone)]
pub(super) struct Units {
    /// xⱼ is measured in multiples of `columns[j]`.
    pub columns: Vec<f64>,
    /// Equality i is multiplied by `rows[i]`.
    pub rows: Vec<f64>,
    /// The largest Pⱼⱼ in those units.
    pub curvature: f64,
}

impl Units {
    pub fn of(qp: &Qp) -> Self {
        let (n, m) = (qp.variables(), qp.b.len());
        let diagonal: Vec<f64> = (0..n).map(|j| qp.p.curvature(j).max(0.0)).collect();
        let scaled = |columns: &[f64], j: usize| diagonal[j] * columns[j] * columns[j];
        let largest = |columns: &[f64]| (0..n).map(|j| scaled(columns, j)).fold(0.0, f64::max);
        let (mut columns, mut rows) = geometric(qp, &diagonal);
        let objective = largest(&columns).max(f64::MIN_POSITIVE);
        for _ in 0..PASSES {
            // No entry of a semidefinite matrix exceeds those on its diagonal.
            let mut down = Vec::from_iter((0..n).map(|j| scaled(&columns, j) / objective));
            let mut across = vec![0.0; m];
            qp.a.view().for_each(|i, j, value| {
                let size: f64 = value.abs() * rows[i] * columns[j];
                (down[j], across[i]) = (size.max(down[j]), size.max(across[i]));
            });
            let all = rows.iter_mut().zip(across).chain(columns.iter_mut().zip(down));
            all.filter(|(_, size)| *size > 0.0).for_each(|(unit, size)| *unit /= size.sqrt());
        }
        Self { curvature: largest(&columns), columns, rows }
    }

    /// The units of a problem that keeps some of the variables.
    pub fn select(&self, kept: &[usize]) -> Self {
        Self { columns: kept.iter().map(|&j| self.columns[j]).collect(), ..self.clone() }
    }

    /// The largest entry of a point.
    pub fn primal(&self, x: &[f64]) -> f64 {
        x.iter().zip(&self.columns).fold(0.0, |most, (x, unit)| most.max(x.abs() / unit))
    }

    /// The largest entry of a gradient.
    pub fn dual(&self, g: &[f64]) -> f64 {
        g.iter().zip(&self.columns).fold(0.0, |most, (g, unit)| most.max(g.abs() * unit))
    }
}

/// A mean of logarithms of sizes, to which zeros add nothing.
#[derive(Clone, Copy, Default)]
struct Mean {
    sum: f64,
    count: f64,
}

impl Mean {
    fn add(&mut self, logarithm: f64) {
        if logarithm.is_finite() {
            (self.sum, self.count) = (self.sum + logarithm, self.count + 1.0);
        }
    }

    fn value(&self) -> f64 {
        self.sum / self.count.max(1.0)
    }
}

/// Column and row factors that give each row and column of [A; qᵀ; √diag(P)ᵀ] a geometric mean of 1.
fn geometric(qp: &Qp, diagonal: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let (n, m) = (qp.variables(), qp.b.len());
    let mut entries = Vec::new();
    qp.a.view()
        .for_each(|i, j, value| entries.extend((value != 0.0).then(|| (i, j, value.abs().ln()))));
    entries.extend(
        (0..n).flat_map(|j| [(m, j, qp.q[j].abs().ln()), (m + 1, j, diagonal[j].ln() / 2.0)]),
    );
    let (mut down, mut across) = (vec![Mean::default(); n], Vec::new());
    for _ in 0..PASSES {
        across = vec![Mean::default(); m + 2];
        entries.iter().for_each(|&(i, j, size)| across[i].add(size - down[j].value()));
        down.fill(Mean::default());
        entries.iter().for_each(|&(i, j, size)| down[j].add(size - across[i].value()));
    }
    let factors = |means: &[Mean]| means.iter().map(|mean| (-mean.value()).exp()).collect();
    (factors(&down), factors(&across[..m]))
}
