//! Tests of the neuron, the perceptron and the network.

mod mlp;
mod perceptron;

use dualfit_neural::{Matrix, Neuron};

const CORNERS: [[f64; 2]; 4] = [[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]];
const XOR: [bool; 4] = [false, true, true, false];

/// Points near the unit circle, in classes that each hold a narrow sector of it.
fn sectors(rows: usize, classes: usize) -> (Matrix, Vec<usize>) {
    let point = |i: usize| {
        let turn = ((i % classes) as f64 + 0.3 * (i as f64).sin()) / classes as f64;
        let (sin, cos) = (std::f64::consts::TAU * turn).sin_cos();
        ([cos, sin], i % classes)
    };
    let (x, y): (Vec<_>, _) = (0..rows).map(point).unzip();
    (Matrix::from_rows(&x).unwrap(), y)
}

#[test]
fn neurons_are_logic_gates() {
    for [a, b] in CORNERS.map(|corner| corner.map(|x| x == 1.0)) {
        let [and, or, nor] =
            [Neuron::and, Neuron::or, Neuron::nor].map(|gate| gate(2).fires(&[a, b]));
        assert_eq!([and, or, nor], [Ok(a && b), Ok(a || b), Ok(!(a || b))]);
    }
    assert!(Neuron::and(2).fires(&[true]).is_err());
    assert!(Neuron::new(vec![f64::NAN], 0.0).is_err());
}
