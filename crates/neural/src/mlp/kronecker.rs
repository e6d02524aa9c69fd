//! An estimate of the inverse Hessian, from which L-BFGS starts each step.
//!
//! A layer's block of the Gauss-Newton matrix is the mean of aaᵀ ⊗ G over the rows, for its inputs
//! a with a last 1 and the curvature G in its sums. It is taken as the product A ⊗ G of the two
//! means, and the G of the layer below as WᵀGW times, entry by entry, the mean outer product of
//! the units' slopes. That is the recursive approximation of Botev, Ritter and Barber (2017).

use std::ops::Range;

use dualfit_matrix::dense::{add_product_serial, product};
use dualfit_matrix::factor::Eigen;
use dualfit_matrix::{Mat, MatMut, MatRef, Meter, sum_parts, vector};

use super::network::{PARTS, batches};
use super::objective::Objective;
use super::truth::{Truth, probabilities};

/// A factor up to the first order is held whole, and above the second as its diagonal. Between
/// them it is whole if its cube is within the work of a pass, since it has to be decomposed.
const WHOLE: (usize, usize) = (32, 256);

/// The most numbers that whole factors take, with their partial sums.
pub(super) fn size(widths: &[usize]) -> usize {
    widths.iter().map(|&width| 3 * PARTS * (width.min(WHOLE.1) + 1).pow(2)).sum()
}

/// A positive semidefinite matrix by its eigenvalues, and its eigenvectors unless it is diagonal.
struct Factor {
    values: Vec<f64>,
    vectors: Option<Mat<f64>>,
}

impl Factor {
    /// Of a square matrix, or of a diagonal that is stored as one column.
    fn new(mean: &Mat<f64>) -> Self {
        let eigen = (mean.ncols() > 1).then(|| Eigen::new(mean.as_ref()).ok()).flatten();
        let (values, vectors) = match eigen {
            Some(Eigen { values, vectors }) => (values, Some(vectors)),
            None => (diagonal(mean), None),
        };
        Self { values: values.iter().map(|value| value.max(0.0)).collect(), vectors }
    }
}

fn diagonal(a: &Mat<f64>) -> Vec<f64> {
    (0..a.nrows()).map(|j| a[(j, j.min(a.ncols() - 1))]).collect()
}

/// (A ⊗ G + λI)⁻¹ for each layer, in the [units](Objective::units) of the descent.
pub(super) struct Kronecker<'a> {
    objective: &'a Objective<'a>,
    /// The roots of the rows' shares of the weight.
    roots: Vec<f64>,
    /// The largest order of a factor that is held whole.
    whole: usize,
    inputs: Vec<Factor>,
    sums: Vec<Factor>,
}

impl<'a> Kronecker<'a> {
    /// It has the first layer's A, which never changes, and needs a [`refresh`](Self::refresh).
    pub fn new(objective: &'a Objective<'a>, units: &[f64]) -> Self {
        let Objective { network, x, .. } = objective;
        let whole = ((network.work(x) as f64).cbrt() as usize).clamp(WHOLE.0, WHOLE.1);
        let (shares, d) = (objective.shares(), x.ncols());
        let unit = |j: usize| units[j * network.widths[1]];
        let first = if d < whole {
            let gram = x.view().gram(Some(&shares), None);
            let mean = x.view().transpose().mul_vec(&shares);
            let entry = |i: usize, j: usize| match (i < d, j < d) {
                (true, true) => gram[(i, j)],
                _ => *mean.get(i.min(j)).unwrap_or(&1.0),
            };
            Mat::from_fn(d + 1, d + 1, |i, j| unit(i) * entry(i, j) * unit(j))
        } else {
            let squares = objective.squares();
            Mat::from_fn(d + 1, 1, |j, _| unit(j) * squares.get(j).unwrap_or(&1.0) * unit(j))
        };
        let roots = shares.iter().map(|share| share.sqrt()).collect();
        Self { objective, roots, whole, inputs: vec![Factor::new(&first)], sums: Vec::new() }
    }

    /// Measures the other factors at these parameters.
    pub fn refresh(&mut self, parameters: &[f64], meter: &Meter<'_>) {
        let Objective { network, x, truth, .. } = self.objective;
        let layers = network.layers();
        let zeros = |order: usize| Mat::zeros(order, if order <= self.whole { order } else { 1 });
        // For each hidden layer the means of its outputs' and its slopes' products, and then G.
        let part = |rows: Range<usize>| {
            let hidden = layers[1..].iter().flat_map(|layer| [layer.inputs + 1, layer.inputs]);
            let mut means = Vec::from_iter(hidden.chain([network.outputs()]).map(zeros));
            let (mut signals, mut spare) = (vec![Vec::new(); layers.len()], Vec::new());
            for rows in batches(rows) {
                if meter.spend(network.work(x) / x.nrows() * 3 * rows.len()).is_err() {
                    break;
                }
                network.forward(&layers, parameters, x, &rows, &mut signals);
                let roots = &self.roots[rows];
                for (signal, means) in signals.iter_mut().zip(means.chunks_mut(2)) {
                    match means {
                        [outputs, slopes] => {
                            add_products(outputs, signal, roots, &mut spare);
                            spare.fill(1.0);
                            network.activation.slopes_times(signal, &spare);
                            add_products(slopes, signal, roots, &mut spare);
                        }
                        last => add_curvature(&mut last[0], *truth, signal, roots, &mut spare),
                    }
                }
            }
            means
        };
        let plus =
            |a: Vec<Mat<f64>>, b: Vec<Mat<f64>>| a.iter().zip(b).map(|(a, b)| a + b).collect();
        let mut means = sum_parts(0..x.nrows(), network.parts(x), &part, &plus);

        let Some(mut g) = means.pop() else { return };
        self.inputs.truncate(1);
        self.inputs.extend(means.iter().step_by(2).map(Factor::new));
        self.sums = vec![Factor::new(&g)];
        for (layer, slopes) in layers[1..].iter().zip(means.iter().skip(1).step_by(2)).rev() {
            let w = layer.matrix(parameters);
            let gw = match g.ncols() {
                1 => Mat::from_fn(w.nrows(), w.ncols(), |k, j| g[(k, 0)] * w[(k, j)]),
                _ => product(g.as_ref(), w),
            };
            let own =
                |j: usize| &parameters[layer.weights.start + j * layer.units..][..layer.units];
            g = Mat::from_fn(slopes.nrows(), slopes.ncols(), |i, j| {
                let other = if slopes.ncols() == 1 { i } else { j };
                slopes[(i, j)] * vector::dot(own(i), gw.col_as_slice(other))
            });
            self.sums.insert(0, Factor::new(&g));
        }
    }

    /// q ← (A ⊗ G + λI)⁻¹ q.
    pub fn solve(&self, damping: f64, mut q: &mut [f64]) {
        for (a, g) in self.inputs.iter().zip(&self.sums) {
            let (rows, columns) = (g.values.len(), a.values.len());
            let own;
            (own, q) = q.split_at_mut(rows * columns);
            let [left, right] = [g, a].map(|factor| factor.vectors.as_ref().map(Mat::as_ref));
            turn(left.map(MatRef::transpose), own, right, (rows, columns));
            for (column, a) in own.chunks_mut(rows).zip(&a.values) {
                column.iter_mut().zip(&g.values).for_each(|(q, g)| *q /= a * g + damping);
            }
            turn(left, own, right.map(MatRef::transpose), (rows, columns));
        }
    }
}

/// Q ← L Q R, where a missing factor is the identity.
fn turn(
    left: Option<MatRef<f64>>,
    q: &mut [f64],
    right: Option<MatRef<f64>>,
    (m, n): (usize, usize),
) {
    for (factor, is_left) in [(left, true), (right, false)] {
        let Some(factor) = factor else { continue };
        let before = q.to_vec();
        let before = MatRef::from_column_major_slice(&before, m, n);
        let (a, b) = if is_left { (factor, before) } else { (before, factor) };
        q.fill(0.0);
        add_product_serial(MatMut::from_column_major_slice_mut(q, m, n), 1.0, a, b);
    }
}

/// Adds Σ s zzᵀ, or its diagonal, over the rows z of a batch. A longer sum gives them a last 1.
fn add_products(sum: &mut Mat<f64>, z: &[f64], roots: &[f64], weighted: &mut Vec<f64>) {
    let (order, width) = (sum.nrows(), z.len() / roots.len());
    weighted.resize(order * roots.len(), 0.0);
    for ((to, z), &root) in weighted.chunks_mut(order).zip(z.chunks(width)).zip(roots) {
        to[order - 1] = root;
        to.iter_mut().zip(z).for_each(|(to, z)| *to = if root > 0.0 { root * z } else { 0.0 });
    }
    if sum.ncols() == order {
        let z = MatRef::from_column_major_slice(weighted, order, roots.len());
        return add_product_serial(sum.as_mut(), 1.0, z, z.transpose());
    }
    for z in weighted.chunks(order) {
        sum.col_as_slice_mut(0).iter_mut().zip(z).for_each(|(sum, z)| *sum += z * z);
    }
}

/// Adds the losses' curvature in the outputs: 1 for a number, and diag p − ppᵀ for classes.
fn add_curvature(
    sum: &mut Mat<f64>,
    truth: Truth,
    outputs: &mut [f64],
    roots: &[f64],
    spare: &mut Vec<f64>,
) {
    if let Truth::Numbers(_) = truth {
        return sum[(0, 0)] += vector::dot(roots, roots);
    }
    let k = sum.nrows();
    probabilities(outputs, k, spare);
    let mut products = Mat::zeros(k, sum.ncols());
    add_products(&mut products, outputs, roots, spare);
    *sum -= products;
    for (p, root) in outputs.chunks(k).zip(roots).filter(|(_, root)| **root > 0.0) {
        let last = sum.ncols() - 1;
        (0..k).for_each(|j| sum[(j, j.min(last))] += root * root * p[j]);
    }
}

#[cfg(test)]
mod tests {
    use dualfit_matrix::{Matrix, Targets};
    use dualfit_opt_core::descent::Differentiable;

    use super::*;
    use crate::{Activation, Network};

    /// With linear units and the same curvature in every row, the blocks are exact.
    #[test]
    fn it_inverts_each_layers_hessian_where_that_is_a_kronecker_product() {
        const STEP: f64 = 1e-5;
        let values = Vec::from_iter((0..450).map(|k| 0.5 + f64::from(k * k).sin()));
        let weights = Vec::from_iter((0..150).map(|i| f64::from(i % 5)));
        let (x, classes) = (Matrix::dense(150, 3, values.clone()).unwrap(), [0, 1, 1].repeat(50));
        let (numbers, classes) =
            (Targets::weighted(&values[..150], &weights), Targets::weighted(&classes, &weights));
        for (widths, truth, spread) in [
            (vec![3, 4, 2, 1], Truth::Numbers(numbers), 1.0),
            (vec![3, 1], Truth::Classes(classes), 0.0),
            (vec![3, 4], Truth::Classes(classes), 0.0),
        ] {
            let mut network = Network::random(widths, Activation::Identity, 1);
            network.parameters = vector::scaled(spread, &network.parameters);
            let (at, x) = (&network.parameters, x.view().by_rows());
            let f = Objective { network: &network, alpha: 0.0, x, truth };
            let mut kronecker = Kronecker::new(&f, &f.units());
            kronecker.refresh(at, &Meter::default());
            for layer in network.layers() {
                let own = layer.weights.start..layer.biases.end;
                let entry = |j: usize| if own.contains(&j) { (j as f64).cos() } else { 0.0 };
                let v = Vec::from_iter((0..at.len()).map(entry));
                let gradient = |t: f64| f.gradient(&vector::plus(vector::scaled(t, &v), at));
                let change = vector::minus(&gradient(STEP), &gradient(-STEP));
                let mut q = vector::plus(vector::scaled(0.5 / STEP, &change), &v);
                kronecker.solve(1.0, &mut q);
                assert!(vector::norm(&vector::minus(&q, &v)[own.clone()]) < 1e-8, "{own:?}");
            }
        }
    }
}
