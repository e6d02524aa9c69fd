//! (Σ sᵢ lossᵢ + α‖W‖²/2)/Σ sᵢ, for row weights s. Biases are not penalised.

use dualfit_matrix::vector::{axpy, dot, norm, norm_max};
use dualfit_matrix::{Meter, RowMatrix, vectorised};
use dualfit_opt_core::descent::Differentiable;
use dualfit_opt_core::{Certificate, Kkt};

use super::Network;
use super::truth::Truth;
use crate::Error;

/// The objective as a function of the parameters of a network of this shape.
pub(super) struct Objective<'a> {
    pub network: &'a Network,
    pub alpha: f64,
    pub x: RowMatrix<'a>,
    pub truth: Truth<'a>,
}

impl Differentiable for Objective<'_> {
    fn evaluate(&self, parameters: &[f64], gradient: &mut [f64]) -> f64 {
        self.evaluate_metered(parameters, gradient, &Meter::default())
    }
}

impl Objective<'_> {
    /// The value and the gradient. The value is NaN if the meter stops the work.
    pub fn evaluate_metered(
        &self,
        parameters: &[f64],
        gradient: &mut [f64],
        meter: &Meter<'_>,
    ) -> f64 {
        let (mut value, mut sum) =
            self.network.backpropagate(parameters, &self.x, self.truth, meter);
        for layer in self.network.layers() {
            let w = &parameters[layer.weights.clone()];
            value += 0.5 * self.alpha * dot(w, w);
            axpy(self.alpha, w, &mut sum[layer.weights]);
        }
        let total = self.truth.total(self.x.nrows());
        vectorised!(for (mean, sum) in gradient.iter_mut().zip(&sum) {
            *mean = sum / total;
        });
        value / total
    }

    /// Each row's share of the weight.
    pub fn shares(&self) -> Vec<f64> {
        let total = self.truth.total(self.x.nrows());
        (0..self.x.nrows()).map(|i| self.truth.weight(i) / total).collect()
    }

    /// The mean square of each column.
    pub fn squares(&self) -> Vec<f64> {
        let rows = Vec::from_iter(self.shares().into_iter().enumerate());
        let mut squares = vec![[0.0]; self.x.ncols()];
        self.x.fold_columns(&rows, &mut squares, |[sum], x, share| *sum += share * x * x);
        squares.into_flattened()
    }

    /// The size of each parameter at which it matters: 1, but less for the weights of a column of
    /// large values, which would otherwise saturate every unit. Each is a power of two, so changing
    /// to these units is exact.
    pub fn units(&self) -> Vec<f64> {
        /// Standardised columns, and others up to this root mean square, stay as they are.
        const PLAIN: f64 = 2.0;
        let mut units = vec![1.0; self.network.parameters.len()];
        for (units, square) in units.chunks_mut(self.network.widths[1]).zip(self.squares()) {
            if square.sqrt() > PLAIN {
                units.fill(0.5f64.powi(square.sqrt().log2().round().min(1023.0) as i32));
            }
        }
        units
    }

    /// The value and the gradient's largest entry in [`units`](Self::units), at the network's own
    /// parameters.
    pub fn certify(&self) -> Result<Certificate, Error> {
        let mut gradient = vec![0.0; self.network.parameters.len()];
        let value = self.evaluate(&self.network.parameters, &mut gradient);
        gradient.iter_mut().zip(self.units()).for_each(|(g, unit)| *g *= unit);
        let kkt = Kkt { stationarity: norm_max(&gradient), ..Kkt::default() };
        let finite = value.is_finite() && norm(&gradient).is_finite();
        finite.then(|| Certificate::without_dual(value, kkt)).ok_or(Error::Overflow)
    }
}

#[cfg(test)]
mod tests {
    use dualfit_matrix::{Matrix, Targets};
    use dualfit_opt_core::descent::finite_differences;

    use super::*;
    use crate::Activation::{Identity, Logistic, Relu, Softplus, Tanh};

    #[test]
    fn backpropagation_matches_finite_differences() {
        // More rows than one batch holds.
        let values = (0..450).map(|k| if k % 4 == 0 { 0.0 } else { f64::from(k).sin() }).collect();
        let dense = Matrix::dense(150, 3, values).unwrap();
        let weights: Vec<f64> = (0..150).map(|i| f64::from(i % 5)).collect();
        let [two, three] = [2, 3].map(|classes| Vec::from_iter((0..150).map(|i| i % classes)));
        let tasks = [
            (vec![3, 5, 1], Truth::Numbers(Targets::weighted(&dense.values()[..150], &weights))),
            (vec![3, 1], Truth::Classes(Targets::weighted(&two, &weights))),
            (vec![3, 9, 4, 3], Truth::Classes(Targets::weighted(&three, &weights))),
        ];
        for activation in [Tanh, Logistic, Softplus, Relu, Identity] {
            for (widths, truth) in &tasks {
                for x in [dense.clone(), dense.to_sparse()] {
                    let network = Network::random(widths.clone(), activation, 1);
                    let f = Objective { network: &network, alpha: 7.0, x, truth: *truth };
                    let expected = finite_differences(|p| f.value(p), &network.parameters);
                    let mut error = f.gradient(&network.parameters);
                    axpy(-1.0, &expected, &mut error);
                    assert!(norm(&error) <= 1e-7 * norm(&expected), "{activation:?} {widths:?}");
                }
            }
        }
    }
}
