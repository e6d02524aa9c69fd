//! Evidence for the certificate that reads only the columns that could matter.
//!
//! For any t ≥ 0, |x̃ⱼᵀr| ≤ t |x̃ⱼᵀr₀| + ‖x̃ⱼ‖ ‖r − t r₀‖. So a bound on each correlation can be
//! carried from one residual to the next, and while it stays below the feature's penalty, the
//! feature neither enters nor changes the certificate.

use dualfit_matrix::vector;

use super::products::{Products, gram_correlations};
use crate::data::Data;
use crate::penalty::Penalty;
use crate::residual::Evidence;

pub(super) struct Screen {
    /// In plain precision, with the residual as the dual point. The correlations of the `known`
    /// features are exact; the others' entries bound their magnitudes.
    pub evidence: Evidence,
    pub known: Vec<usize>,
    is_known: Vec<bool>,
    residual: Vec<f64>,
    /// Work space, with a place for each feature.
    doubtful: Vec<usize>,
}

impl Screen {
    /// Knows nothing until it is [`moved`](Self::moved) to a point, with every feature stale.
    pub fn new(data: &Data<'_>) -> Self {
        let (n, d) = data.shape();
        let evidence =
            Evidence { loss: 0.0, squares: 0.0, alignment: 0.0, correlations: vec![0.0; d] };
        Self {
            evidence,
            known: Vec::new(),
            is_known: vec![false; d],
            residual: vec![0.0; n],
            doubtful: vec![0; d],
        }
    }

    /// Follows w to a new value. The `stale` features, which include its support, lose their
    /// bounds. `rounding` is the norm of the residual's error.
    pub fn moved(
        &mut self,
        data: &Data<'_>,
        products: &Products,
        w: &[f64],
        stale: &[usize],
        rounding: f64,
    ) {
        let support: Vec<usize> = stale.iter().copied().filter(|&j| w[j] != 0.0).collect();
        let Evidence { loss, squares, alignment, correlations } = &mut self.evidence;
        match products {
            Products::Gram(gram, pull) => {
                *correlations = gram_correlations(gram, pull, w, &support);
                *alignment = data.y_squares - vector::dot(w, pull);
                *loss = *alignment - vector::dot(w, correlations);
                self.known = (0..w.len()).collect();
            }
            Products::Columns(design) => {
                let r = design.residual(w, &support);
                let t = if *loss > 0.0 {
                    vector::dot(&r, &self.residual).max(0.0) / *loss
                } else {
                    0.0
                };
                let moves = r.iter().zip(&self.residual).map(|(r, r0)| (r - t * r0).powi(2));
                let drift = moves.sum::<f64>().sqrt() + rounding;
                let bounds = correlations.iter_mut().zip(&data.norms);
                bounds.for_each(|(g, norm)| *g = t * g.abs() + drift * norm);
                stale.iter().for_each(|&j| correlations[j] = f64::INFINITY);
                self.known.drain(..).for_each(|j| self.is_known[j] = false);
                (*loss, *alignment) = (vector::dot(&r, &r), vector::dot(&r, &design.y));
                self.residual = r;
            }
        }
        *squares = *loss;
    }

    /// Computes the correlations whose bounds exceed this penalty.
    pub fn sharpen(&mut self, products: &Products, penalty: Penalty<'_>) {
        let Products::Columns(design) = products else { return };
        let g = &mut self.evidence.correlations;
        // About one test in four passes, which no branch predicts: count instead.
        let (doubtful, mut count) = (&mut self.doubtful, 0);
        for (j, (g, known)) in g.iter().zip(&self.is_known).enumerate() {
            doubtful[count] = j;
            count += usize::from((g.abs() > penalty.of(j).0) & !known);
        }
        let doubtful = &doubtful[..count];
        for (&j, exact) in doubtful.iter().zip(design.correlations(&self.residual, doubtful)) {
            (g[j], self.is_known[j]) = (exact, true);
        }
        self.known.extend(doubtful);
    }
}
