//! Tests of the neuron, the perceptron and the network.

mod mlp;
mod perceptron;

use dualfit_neural::{Error, Matrix, Mlp, MlpClassifierModel, Neuron, Perceptron, PerceptronModel};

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

#[test]
fn models_read_back_from_postcard() {
    let (x, y) = sectors(30, 3);
    let model = Perceptron::new().fit(x.view(), &y).unwrap().model;
    assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&model).unwrap()), Ok(model));
    let model = Mlp::new(&[2]).classifier().fit(x.view(), &y).unwrap().model;
    assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&model).unwrap()), Ok(model));
    let model = Mlp::new(&[2]).regressor().fit(x.view(), &x.values()[..30]).unwrap().model;
    assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&model).unwrap()), Ok(model));
}

#[test]
fn a_score_of_zero_gives_the_first_class() {
    let ((x, y), origin) = (sectors(30, 2), Matrix::from_rows(&[[0.0, 0.0]]).unwrap());
    let model = Perceptron::new().intercept(false).fit(x.view(), &y).unwrap().model;
    assert_eq!(model.predict(origin.view()).unwrap(), [0]);
    let saved = r#"{"classes": [0, 1], "alpha": 0,
        "network": {"widths": [2, 1], "activation": "tanh", "parameters": [1, 1, 0]}}"#;
    let model: MlpClassifierModel<usize> = serde_json::from_str(saved).unwrap();
    assert_eq!(model.predict(origin.view()).unwrap(), [0]);
}

#[test]
fn a_saved_perceptron_without_an_intercept_cannot_have_one() {
    let (x, y) = sectors(30, 2);
    let model = Perceptron::new().intercept(false).fit(x.view(), &y).unwrap().model;
    let mut saved = serde_json::to_value(model).unwrap();
    saved["intercepts"][0] = 1.into();
    assert!(serde_json::from_value::<PerceptronModel<usize>>(saved).is_err());
}

#[test]
fn a_network_learns_a_target_of_any_magnitude() {
    let (x, _) = sectors(30, 3);
    let predictions = |unit: f64| {
        let y = Vec::from_iter(x.rows().map(|row| unit * row.values()[0]));
        let model = Mlp::new(&[2]).regressor().fit(x.view(), &y).unwrap().model;
        Vec::from_iter(model.predict(x.view()).unwrap().iter().map(|f| f / unit))
    };
    for exponent in [-700, 700] {
        assert_eq!(predictions(2f64.powi(exponent)), predictions(1.0));
    }
}

#[test]
fn a_huge_column_index_is_refused_before_memory_is_taken() {
    let x = Matrix::csr(1 << 30, vec![0, 1, 2, 3, 4], vec![(1 << 30) - 1, 0, 1, 2], vec![1.0; 4])
        .unwrap();
    assert!(matches!(Perceptron::new().fit(x.view(), &XOR), Err(Error::Memory { .. })));
    assert!(matches!(Mlp::default().classifier().fit(x.view(), &XOR), Err(Error::Memory { .. })));
}
