//! The function that a network computes, and its gradient by backpropagation.

use std::ops::Range;

use chacha20::ChaCha8Rng;
use dualfit_matrix::vector::plus;
use dualfit_matrix::{Matrix, MatrixView, Meter, RowMatrix, sum_parts, sum_parts_into};
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::Activation;
use super::layer::{Input, Layer};
use super::truth::Truth;
use crate::Error;

/// The rows that go through the layers together: enough for a matrix product, and in cache.
pub(super) const BATCH: usize = 128;
/// The most partial sums that a pass keeps, which bounds its memory and its threads.
pub(super) const PARTS: usize = 8;
/// A pass of fewer multiplications than this stays on one thread.
const TASK: usize = 1 << 17;

/// Fully connected layers. The last is linear.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Network {
    pub(super) widths: Vec<usize>,
    pub(super) activation: Activation,
    /// Layer after layer: for each input its weight to each unit, and then each unit's bias.
    pub(super) parameters: Vec<f64>,
    #[serde(skip)]
    pub(super) losses: Vec<f64>,
}

#[derive(Deserialize)]
struct Unchecked {
    widths: Vec<usize>,
    activation: Activation,
    parameters: Vec<f64>,
}

impl TryFrom<Unchecked> for Network {
    type Error = Error;

    fn try_from(Unchecked { widths, activation, parameters }: Unchecked) -> Result<Self, Error> {
        let shaped = widths.len() >= 2 && !widths[1..].contains(&0);
        if shaped && size(&widths) == parameters.len() && parameters.iter().all(|p| p.is_finite()) {
            Ok(Self { widths, activation, parameters, losses: Vec::new() })
        } else {
            Err(Error::Damaged("the parameters do not fill the layers"))
        }
    }
}

/// The number of parameters of layers of these widths, or `usize::MAX`.
pub(super) fn size(widths: &[usize]) -> usize {
    let layer = |pair: &[usize]| pair[0].saturating_add(1).saturating_mul(pair[1]);
    widths.windows(2).map(layer).fold(0, usize::saturating_add)
}

impl Network {
    /// Uniform weights whose range keeps a signal's size from layer to layer (Glorot and Bengio).
    pub(super) fn random(widths: Vec<usize>, activation: Activation, seed: u64) -> Self {
        let (mut rng, mut parameters) = (ChaCha8Rng::seed_from_u64(seed), Vec::new());
        for pair in widths.windows(2) {
            let bound = (6.0 / (pair[0] + pair[1]) as f64).sqrt();
            parameters.extend((0..size(pair)).map(|_| rng.random_range(-bound..bound)));
        }
        Self { widths, activation, parameters, losses: Vec::new() }
    }

    /// The number of inputs, of units in each hidden layer, and of outputs.
    pub fn widths(&self) -> &[usize] {
        &self.widths
    }

    /// The hidden units' activation.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// Layer after layer: for each input its weight to each unit, and then each unit's bias.
    pub fn parameters(&self) -> &[f64] {
        &self.parameters
    }

    /// The mean objective of the batches in each epoch of a fit by [`Adam`](super::Adam). They are
    /// not saved.
    pub fn losses(&self) -> &[f64] {
        &self.losses
    }

    pub(super) fn outputs(&self) -> usize {
        self.widths[self.widths.len() - 1]
    }

    pub(super) fn layers(&self) -> Vec<Layer> {
        let mut end = 0;
        let layer = |pair: &[usize]| {
            let (start, middle) = (end, end + pair[0] * pair[1]);
            end = middle + pair[1];
            Layer { inputs: pair[0], units: pair[1], weights: start..middle, biases: middle..end }
        };
        self.widths.windows(2).map(layer).collect()
    }

    /// The outputs for each row.
    pub(super) fn apply(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        x.expect_features(self.widths[0])?;
        let (x, layers) = (x.by_rows(), self.layers());
        let part = |rows: Range<usize>, outputs: &mut [f64]| {
            let mut signals = vec![Vec::new(); layers.len()];
            for (rows, outputs) in batches(rows).zip(outputs.chunks_mut(BATCH * self.outputs())) {
                self.forward(&layers, &self.parameters, &x, &rows, &mut signals);
                outputs.copy_from_slice(&signals[layers.len() - 1]);
            }
        };
        let mut outputs = vec![0.0; x.nrows() * self.outputs()];
        sum_parts_into(0..x.nrows(), self.parts(&x), &mut outputs, &part, &|(), ()| ());
        Matrix::dense(x.nrows(), self.outputs(), outputs).map_err(|_| Error::Overflow)
    }

    /// The sum over the rows of a loss, and its gradient in `parameters`.
    ///
    /// The sum is NaN if the meter stops the work.
    pub(super) fn backpropagate(
        &self,
        parameters: &[f64],
        x: &RowMatrix,
        truth: Truth<'_>,
        meter: &Meter<'_>,
    ) -> (f64, Vec<f64>) {
        let layers = self.layers();
        let part = |rows: Range<usize>| {
            let (mut sum, mut gradient) = (0.0, vec![0.0; parameters.len()]);
            let (mut signals, mut spare) = (vec![Vec::new(); layers.len()], Vec::new());
            for rows in batches(rows) {
                if meter.spend(self.work(x) / x.nrows() * 3 * rows.len()).is_err() {
                    return (f64::NAN, gradient);
                }
                self.forward(&layers, parameters, x, &rows, &mut signals);
                // From the top down, each layer's outputs give way to the derivatives in its sums.
                sum += truth.loss(rows.clone(), &mut signals[layers.len() - 1], &mut spare);
                for (l, layer) in layers.iter().enumerate().rev() {
                    let (below, delta) = signals.split_at_mut(l);
                    if l > 0 {
                        layer.pass_back(parameters, &delta[0], &mut spare);
                    }
                    layer.learn(Input::new(x, &rows, below), &mut delta[0], &mut gradient);
                    if let Some(below) = below.last_mut() {
                        self.activation.slopes_times(below, &spare);
                    }
                }
            }
            (sum, gradient)
        };
        sum_parts(0..x.nrows(), self.parts(x), &part, &|a, b| (a.0 + b.0, plus(a.1, b.1)))
    }

    /// Writes each layer's outputs for a batch, row after row.
    pub(super) fn forward(
        &self,
        layers: &[Layer],
        parameters: &[f64],
        x: &RowMatrix,
        rows: &Range<usize>,
        signals: &mut [Vec<f64>],
    ) {
        for (l, layer) in layers.iter().enumerate() {
            let (below, z) = signals.split_at_mut(l);
            layer.sums(parameters, Input::new(x, rows, below), rows.len(), &mut z[0]);
            if l + 1 < layers.len() {
                self.activation.apply(&mut z[0]);
            }
        }
    }

    /// The multiply-adds that the outputs for all rows take as long as.
    pub(super) fn work(&self, x: &RowMatrix) -> usize {
        /// The cost of a unit's activation or loss.
        const UNIT: usize = 16;
        let per_row = size(&self.widths[1..]) + UNIT * self.widths[1..].iter().sum::<usize>();
        x.values().len() * self.widths[1] + x.nrows() * per_row
    }

    pub(super) fn parts(&self, x: &RowMatrix) -> usize {
        (self.work(x) / TASK.max(32 * self.parameters.len())).min(PARTS)
    }
}

pub(super) fn batches(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BATCH).map(move |start| start..rows.end.min(start + BATCH))
}
