//! The exact method: with the signs fixed the objective is a quadratic, so take Newton steps,
//! drop a coefficient when it reaches zero, and admit the features that most want to move.
//!
//! It ends after finitely many steps whatever the correlations, where coordinate descent crawls.

use dualfit_matrix::factor::NotPositiveDefinite;
use dualfit_matrix::{Monitor, vector};

use super::cholesky::Growing;
use super::products::Products;
use crate::penalty::Penalty;

/// The share by which the Hessian's diagonal is raised, a thousand times its rounding. Dependent
/// columns then give a long step along their dependence, which ends where one of them drops out.
const DAMPING: f64 = 1e-12;
/// Features enter in batches of half the active ones, or this many. Most of a batch stays, and
/// its products are made together.
const LEAST_BATCH: usize = 16;
/// The most multiply-adds for a larger batch, since a fit can stop only between two.
const BATCH_WORK: usize = Monitor::PIECE.saturating_mul(16);

/// The features that may move, their signs, and the Hessian's factor on them.
pub(super) struct ActiveSet {
    pub features: Vec<usize>,
    signs: Vec<f64>,
    pub factor: Growing,
    /// The L2 penalty that the factor holds.
    l2: f64,
}

impl ActiveSet {
    pub fn new() -> Self {
        Self { features: Vec::new(), signs: Vec::new(), factor: Growing::new(), l2: 0.0 }
    }

    /// Whether the factor is that of this penalty on the support of w.
    pub fn matches(&self, penalty: Penalty<'_>, w: &[f64], support: usize) -> bool {
        self.l2 == penalty.l2
            && self.features.len() == support
            && self.features.iter().all(|&j| w[j] != 0.0)
    }

    /// Minimises over the `working` features, which include the support of w, until no other's
    /// correlation exceeds its bound by more than `tolerance`, or `stop` says so. `g` holds the
    /// correlations at w, and is kept current on the working features only.
    pub fn minimise(
        &mut self,
        products: &mut Products,
        penalty: Penalty<'_>,
        working: &[usize],
        (w, g): (&mut [f64], &mut [f64]),
        tolerance: impl Fn(usize) -> f64,
        mut stop: impl FnMut() -> bool,
    ) -> Result<(), NotPositiveDefinite> {
        self.follow(products, penalty, working, w)?;
        let slack = |j: usize, sign: f64, w: &[f64], g: &[f64]| g[j] - penalty.slope(j, w[j], sign);
        let mut slacks: Vec<f64> =
            self.features.iter().zip(&self.signs).map(|(&j, &s)| slack(j, s, w, g)).collect();
        // Each round lowers the objective, so only rounding could use up this many.
        for _ in 0..2 * working.len() + LEAST_BATCH {
            self.descend(penalty, w, slacks);
            let mut entering: Vec<usize> =
                working.iter().copied().filter(|&j| w[j] == 0.0).collect();
            let correlations = products.correlations(w, &self.features, &entering);
            entering.iter().zip(correlations).for_each(|(&j, correlation)| g[j] = correlation);
            entering.retain(|&j| g[j].abs() - penalty.of(j).0 > tolerance(j));
            if entering.is_empty() || stop() {
                break;
            }
            entering.sort_by(|&j, &l| penalty.urge(l, g[l]).total_cmp(&penalty.urge(j, g[j])));
            let affordable = BATCH_WORK / products.cost(&self.features).max(1);
            entering.truncate(LEAST_BATCH.max(affordable.min(self.features.len() / 2)));
            // The step just taken left no slack on the active features.
            slacks = vec![0.0; self.features.len()];
            slacks.extend(entering.iter().map(|&j| slack(j, g[j].signum(), w, g)));
            self.admit(products, penalty, &entering, g)?;
        }
        Ok(())
    }

    /// Makes the active features the support of w.
    fn follow(
        &mut self,
        products: &mut Products,
        penalty: Penalty<'_>,
        working: &[usize],
        w: &[f64],
    ) -> Result<(), NotPositiveDefinite> {
        if self.l2 != penalty.l2 || self.features.iter().any(|&j| w[j] == 0.0) {
            self.features.clear();
            self.factor.clear();
            self.l2 = penalty.l2;
        }
        self.signs = self.features.iter().map(|&j| w[j].signum()).collect();
        let mut present = self.features.clone();
        present.sort_unstable();
        let missing = |j: &usize| w[*j] != 0.0 && present.binary_search(j).is_err();
        self.admit(
            products,
            penalty,
            &working.iter().copied().filter(missing).collect::<Vec<_>>(),
            w,
        )
    }

    /// Adds features, each with the sign of its entry in `signed`.
    fn admit(
        &mut self,
        products: &mut Products,
        penalty: Penalty<'_>,
        entering: &[usize],
        signed: &[f64],
    ) -> Result<(), NotPositiveDefinite> {
        if entering.is_empty() {
            return Ok(());
        }
        let first = self.features.len();
        let mut columns = products.cross(&[&self.features, entering].concat(), first);
        for (l, &j) in entering.iter().enumerate() {
            let diagonal = &mut columns[(first + l, l)];
            *diagonal += DAMPING * *diagonal + penalty.of(j).1;
        }
        self.factor.append(columns)?;
        self.features.extend(entering);
        self.signs.extend(entering.iter().map(|&j| signed[j].signum()));
        Ok(())
    }

    /// Moves w to the minimum over the active features, dropping each that would change its sign.
    fn descend(&mut self, penalty: Penalty<'_>, w: &mut [f64], mut slacks: Vec<f64>) {
        while vector::norm_max(&slacks) > 0.0 {
            let step = self.factor.solve(&slacks);
            let reach = |k: usize| {
                let j = self.features[k];
                penalty.reach(j, w[j], self.signs[k], step[k])
            };
            let reaches: Vec<f64> = (0..step.len()).map(reach).collect();
            let length = reaches.iter().copied().fold(1.0, f64::min);
            for k in (0..step.len()).rev() {
                let j = self.features[k];
                w[j] += length * step[k];
                slacks[k] *= 1.0 - length;
                if reaches[k] <= length {
                    w[j] = 0.0;
                    self.factor.remove(k);
                    self.features.remove(k);
                    self.signs.remove(k);
                    slacks.remove(k);
                }
            }
        }
    }
}
