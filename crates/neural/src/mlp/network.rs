//! The function that a network computes, and its gradient by backpropagation.

use std::ops::Range;

use chacha20::ChaCha8Rng;
use dualfit_matrix::dense::add_product_serial;
use dualfit_matrix::vector::axpy;
use dualfit_matrix::{MatMut, MatRef, Matrix, MatrixView, Meter, RowMatrix, sum_parts};
use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::Activation;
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

/// A layer's shape, and where it lies among the parameters.
pub(super) struct Layer {
    inputs: usize,
    units: usize,
    pub weights: Range<usize>,
    biases: Range<usize>,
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
        let x = x.by_rows();
        let part = |rows: Range<usize>| -> Vec<f64> {
            batches(rows)
                .flat_map(|rows| self.forward(&self.parameters, &x, rows).pop())
                .flatten()
                .collect()
        };
        let outputs = sum_parts(0..x.nrows(), self.parts(&x), &part, &|a, b| [a, b].concat());
        Matrix::dense(x.nrows(), self.outputs(), outputs).map_err(|_| Error::Overflow)
    }

    /// The sum over the rows of a loss, and its gradient in `parameters`. `loss(i, outputs)` returns
    /// row i's loss, and replaces the outputs with its derivatives in them.
    ///
    /// The sum is NaN if the meter stops the work.
    pub(super) fn backpropagate(
        &self,
        parameters: &[f64],
        x: &RowMatrix,
        loss: &(dyn Fn(usize, &mut [f64]) -> f64 + Sync),
        meter: &Meter<'_>,
    ) -> (f64, Vec<f64>) {
        let layers = self.layers();
        let part = |rows: Range<usize>| {
            let (mut sum, mut gradient) = (0.0, vec![0.0; parameters.len()]);
            for rows in batches(rows) {
                if meter.spend(3 * rows.len() * parameters.len()).is_err() {
                    return (f64::NAN, gradient);
                }
                let mut signals = self.forward(parameters, x, rows.clone());
                let mut delta = signals.pop().unwrap_or_default();
                let outputs = rows.clone().zip(delta.chunks_mut(self.outputs()));
                sum += outputs.map(|(i, outputs)| loss(i, outputs)).sum::<f64>();
                for layer in layers.iter().rev() {
                    let below = signals.pop();
                    layer.learn(Input::new(x, &rows, below.as_deref()), &delta, &mut gradient);
                    if let Some(below) = below {
                        delta = layer.pass_back(parameters, &delta);
                        delta
                            .iter_mut()
                            .zip(below)
                            .for_each(|(d, a)| *d *= self.activation.slope(a));
                    }
                }
            }
            (sum, gradient)
        };
        sum_parts(0..x.nrows(), self.parts(x), &part, &|(a, mut gradient), (b, other)| {
            axpy(1.0, &other, &mut gradient);
            (a + b, gradient)
        })
    }

    /// Each layer's outputs, row after row.
    fn forward(&self, parameters: &[f64], x: &RowMatrix, rows: Range<usize>) -> Vec<Vec<f64>> {
        let mut signals: Vec<Vec<f64>> = Vec::new();
        for layer in self.layers() {
            if let Some(hidden) = signals.last_mut() {
                self.activation.apply(hidden);
            }
            let input = Input::new(x, &rows, signals.last().map(Vec::as_slice));
            signals.push(layer.sums(parameters, input, rows.len()));
        }
        signals
    }

    fn parts(&self, x: &RowMatrix) -> usize {
        let work = x.values().len() * self.widths[1] + x.nrows() * size(&self.widths[1..]);
        (work / TASK.max(8 * self.parameters.len())).min(PARTS)
    }
}

fn batches(rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(BATCH).map(move |start| start..rows.end.min(start + BATCH))
}

/// What a layer reads for a batch.
enum Input<'a> {
    Dense(&'a [f64]),
    Sparse(&'a RowMatrix<'a>, Range<usize>),
}

impl<'a> Input<'a> {
    /// The outputs of the layer below, or for the first layer the rows of the data.
    fn new(x: &'a RowMatrix, rows: &Range<usize>, below: Option<&'a [f64]>) -> Self {
        match below {
            Some(below) => Self::Dense(below),
            None if x.is_sparse() => Self::Sparse(x, rows.clone()),
            None => Self::Dense(&x.values()[rows.start * x.ncols()..rows.end * x.ncols()]),
        }
    }
}

/// In these products each row of the batch is a column.
impl Layer {
    /// Z = W A + b.
    fn sums(&self, parameters: &[f64], input: Input, rows: usize) -> Vec<f64> {
        let (w, mut z) =
            (&parameters[self.weights.clone()], parameters[self.biases.clone()].repeat(rows));
        match input {
            Input::Dense(a) => add_product_serial(
                MatMut::from_column_major_slice_mut(&mut z, self.units, rows),
                1.0,
                MatRef::from_column_major_slice(w, self.units, self.inputs),
                MatRef::from_column_major_slice(a, self.inputs, rows),
            ),
            Input::Sparse(x, range) => {
                for (i, z) in range.zip(z.chunks_mut(self.units)) {
                    x.row(i)
                        .iter()
                        .for_each(|(j, x)| axpy(x, &w[j * self.units..][..self.units], z));
                }
            }
        }
        z
    }

    /// Adds Δ Aᵀ to the weights' gradient and Δ 1 to the biases'.
    fn learn(&self, input: Input, delta: &[f64], gradient: &mut [f64]) {
        let (units, rows) = (self.units, delta.len() / self.units);
        delta.chunks(units).for_each(|delta| axpy(1.0, delta, &mut gradient[self.biases.clone()]));
        let w = &mut gradient[self.weights.clone()];
        match input {
            Input::Dense(a) => add_product_serial(
                MatMut::from_column_major_slice_mut(w, units, self.inputs),
                1.0,
                MatRef::from_column_major_slice(delta, units, rows),
                MatRef::from_row_major_slice(a, rows, self.inputs),
            ),
            Input::Sparse(x, range) => {
                for (i, delta) in range.zip(delta.chunks(units)) {
                    x.row(i).iter().for_each(|(j, x)| axpy(x, delta, &mut w[j * units..][..units]));
                }
            }
        }
    }

    /// Wᵀ Δ.
    fn pass_back(&self, parameters: &[f64], delta: &[f64]) -> Vec<f64> {
        let rows = delta.len() / self.units;
        let mut below = vec![0.0; self.inputs * rows];
        add_product_serial(
            MatMut::from_column_major_slice_mut(&mut below, self.inputs, rows),
            1.0,
            MatRef::from_row_major_slice(
                &parameters[self.weights.clone()],
                self.inputs,
                self.units,
            ),
            MatRef::from_column_major_slice(delta, self.units, rows),
        );
        below
    }
}
