//! Evidence for the certificate that reads only the columns that could matter.
//!
//! For any t ≥ 0, |x̃ⱼᵀr| ≤ t |x̃ⱼᵀr₀| + ‖x̃ⱼ‖ ‖r − t r₀‖. So a bound on each correlation can be
//! carried from one residual to the next, and while it stays below the feature's penalty, the
//! feature neither enters nor changes the certificate.

use dualfit_matrix::vector;

use super::products::{Products, gram_correlations};
use crate::data::{Data, sum_error};
use crate::penalty::Penalty;
use crate::residual::Evidence;

pub(super) struct Screen<'a> {
    /// In plain precision, with the residual as the dual point. The correlations of the `known`
    /// features are exact; the others' entries bound their magnitudes.
    pub evidence: Evidence,
    pub known: Vec<usize>,
    /// The lengths of the columns as they are multiplied: sparse ones may not be centred.
    pub lengths: &'a [f64],
    is_known: Vec<bool>,
    residual: Vec<f64>,
    /// Work space, with a place for each feature.
    doubtful: Vec<usize>,
}

impl<'a> Screen<'a> {
    /// Knows nothing until it is [`moved`](Self::moved) to a point, with every feature stale.
    pub fn new(data: &'a Data<'_>) -> Self {
        let (n, d) = data.shape();
        Self {
            evidence: Evidence { correlations: vec![0.0; d], ..Evidence::default() },
            known: Vec::new(),
            lengths: if data.x.is_sparse() { &data.lengths } else { &data.norms },
            is_known: vec![false; d],
            residual: vec![0.0; n],
            doubtful: vec![0; d],
        }
    }

    /// Follows w to a new value. The `stale` features, which include its support, lose their
    /// bounds.
    pub fn moved(&mut self, data: &Data<'_>, products: &Products, w: &[f64], stale: &[usize]) {
        let support: Vec<usize> = stale.iter().copied().filter(|&j| w[j] != 0.0).collect();
        let fitted: f64 = support.iter().map(|&j| w[j].abs() * self.lengths[j]).sum();
        let (n, size) = (data.y.len(), data.y_squares.sqrt() + fitted);
        // The norm of the constant that rounding the means and the intercept adds to the residual.
        let offset = f64::EPSILON * data.size(w, support.iter().copied());
        let Evidence { squares, loss_error, correlations, correlation_error, .. } =
            &mut self.evidence;
        match products {
            Products::Gram(gram, pull) => {
                *correlations = gram_correlations(gram, pull, w, &support);
                let explained = vector::dot(w, pull) + vector::dot(w, correlations);
                *squares = (data.y_squares - explained).max(0.0);
                let error = sum_error(n + 2 * support.len());
                *loss_error = error * size * size;
                *correlation_error = error * fitted + sum_error(support.len()) * size + offset;
                self.known = (0..w.len()).collect();
            }
            Products::Columns(design) => {
                let r = design.residual(w, &support);
                let along = vector::dot(&r, &self.residual).max(0.0);
                let t = if *squares > 0.0 { along / *squares } else { 0.0 };
                let moves = r.iter().zip(&self.residual).map(|(r, r0)| (r - t * r0).powi(2));
                let drift = moves.sum::<f64>().sqrt();

                *squares = vector::dot(&r, &r);
                let (norm, error) = (squares.sqrt(), sum_error(support.len()) * size);
                *loss_error = sum_error(n) * *squares + error * (2.0 * norm + error);
                let before = t * *correlation_error;
                *correlation_error = sum_error(n) * norm + 2.0 * error + offset;
                let blur = 2.0 * before + *correlation_error;

                for ((g, norm), length) in
                    correlations.iter_mut().zip(&data.norms).zip(self.lengths)
                {
                    *g = t * g.abs() + drift * norm + blur * length;
                }
                stale.iter().for_each(|&j| correlations[j] = f64::INFINITY);
                self.known.drain(..).for_each(|j| self.is_known[j] = false);
                self.residual = r;
            }
        }
        let evidence = &mut self.evidence;
        evidence.mismatch = offset * offset;
        evidence.loss = evidence.squares + evidence.mismatch;
        evidence.loss_error += 2.0 * evidence.mismatch;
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
