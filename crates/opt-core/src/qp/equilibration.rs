//! Scaling the rows and columns of [A; √diag(P)ᵀ; qᵀ] until its entries are of about one size.
//!
//! Geometric means (Curtis and Reid, 1972) undo any change of units, but a few stray tiny entries
//! pull them anywhere. Largest entries (Ruiz, 2001) ignore those, but many scalings balance them,
//! and they settle on one near their start. So the two are used in turn.

use super::Qp;

/// Passes of each method. One of Ruiz's halves the exponent of an imbalance.
const PASSES: usize = 10;
/// ln 100. Geometric means that leave an entry above this were pulled by tiny ones.
const SWAYED: f64 = 4.6;
/// An entry whose logarithm is this far below zero has a quarter of the say in a robust mean, and
/// its say falls with the fourth power from there.
const STRAY: f64 = 3.0;
/// ln 1e14. Entries this far below their row's slack are noise, and not a choice of units.
const NOISE: f64 = 32.2;

/// The matrix and its scaling, all as logarithms of sizes. Fixed variables are left out.
pub(super) struct Equilibration {
    entries: Vec<(usize, usize, f64)>,
    pub rows: Vec<f64>,
    pub columns: Vec<f64>,
    /// The row of √diag(P), which that of q follows.
    curvature: usize,
}

impl Equilibration {
    /// The problem in the caller's units.
    pub fn new(qp: &Qp) -> Self {
        let (n, m) = (qp.variables(), qp.b.len());
        let mut entries = Vec::new();
        let mut add = |i: usize, j: usize, value: f64| {
            if value.is_normal() && !qp.is_fixed(j) {
                entries.push((i, j, value.abs().ln()));
            }
        };
        qp.a.view().for_each(&mut add);
        for j in 0..n {
            add(m, j, qp.p.curvature(j).sqrt());
            add(m + 1, j, qp.q[j]);
        }
        Self { entries, rows: vec![0.0; m + 2], columns: vec![0.0; n], curvature: m }
    }

    /// Scales by geometric means, and tells whether they can be trusted.
    pub fn scale_by_means(&mut self) -> bool {
        self.balance_means(|_| 1.0);
        self.scaled().all(|(_, _, size)| size <= SWAYED)
    }

    /// Scales by means in which the entries that are tiny in the caller's units have little say.
    pub fn scale_by_robust_means(&mut self) {
        self.rows.fill(0.0);
        self.columns.fill(0.0);
        let mut counts = vec![0; self.columns.len()];
        self.entries.iter().for_each(|&(_, j, _)| counts[j] += 1);
        self.normalise(self.curvature + 1);
        // A slack has one entry, which its own unit can make anything, so it sets no row's unit.
        self.balance_largest(|j| if counts[j] == 1 { NOISE } else { 0.0 });
        self.balance_means(|size| (1.0 + (size.min(0.0) / STRAY).powi(2)).powi(-2));
    }

    /// Brings the largest entry of each row and column to 1.
    pub fn scale_by_largest(&mut self) {
        self.balance_largest(|_| 0.0);
    }

    fn scaled(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        self.entries.iter().map(|&(i, j, size)| (i, j, size + self.rows[i] + self.columns[j]))
    }

    /// Brings the largest entry of one row to 1.
    fn normalise(&mut self, row: usize) {
        let sizes = self.scaled().filter(|&(i, ..)| i == row).map(|(.., size)| size);
        self.rows[row] -= sizes.reduce(f64::max).unwrap_or(0.0);
    }

    /// Takes the weighted mean out of each row and each column in turn.
    fn balance_means(&mut self, weight: impl Fn(f64) -> f64) {
        for by_rows in [true, false].repeat(PASSES) {
            let mut sums = vec![(0.0, 0.0); if by_rows { &self.rows } else { &self.columns }.len()];
            for (i, j, size) in self.scaled() {
                let ((sum, total), weight) = (&mut sums[if by_rows { i } else { j }], weight(size));
                (*sum, *total) = (*sum + weight * size, *total + weight);
            }
            let units = if by_rows { &mut self.rows } else { &mut self.columns };
            let filled = units.iter_mut().zip(sums).filter(|(_, (_, total))| *total > 0.0);
            filled.for_each(|(unit, (sum, total))| *unit -= sum / total);
        }
    }

    /// Ruiz's method. An entry of column j sets its row's size only if it exceeds the row's others
    /// by its `handicap`.
    fn balance_largest(&mut self, handicap: impl Fn(usize) -> f64) {
        self.normalise(self.curvature);
        for _ in 0..PASSES {
            let mut across = vec![(f64::NEG_INFINITY, f64::NEG_INFINITY); self.rows.len()];
            let mut down = vec![f64::NEG_INFINITY; self.columns.len()];
            for (i, j, size) in self.scaled() {
                if i == self.curvature {
                    // No entry of a semidefinite matrix exceeds those on its diagonal.
                    down[j] = down[j].max(2.0 * size);
                    continue;
                }
                down[j] = down[j].max(size);
                if size - handicap(j) > across[i].0 {
                    across[i] = (size - handicap(j), size);
                }
            }
            let across = across.into_iter().map(|(_, size)| size);
            let all = self.rows.iter_mut().zip(across).chain(self.columns.iter_mut().zip(down));
            all.filter(|(_, size)| size.is_finite()).for_each(|(unit, size)| *unit -= size / 2.0);
        }
    }
}
