//! Implicit differentiation against central differences.

use dualfit_regress::{Control, ElasticNet, Hypergradient, Ridge};

use crate::sample::{Sample, assert_close};

/// ln α, the L1 ratio (0 for plain ridge), and the logarithm of feature 1's factor, if any.
fn at(train: &Sample, [log_alpha, l1_ratio, log_factor]: [f64; 3], memory: usize) -> Hypergradient {
    let (x, y, d) = (train.x.view(), train.targets(), train.x.ncols());
    let control = Control::default().gap(1e-12);
    let factors = (log_factor != 0.0)
        .then(|| (0..d).map(|j| if j == 1 { log_factor.exp() } else { 1.0 }).collect());
    let fit = if l1_ratio == 0.0 {
        factors.into_iter().fold(Ridge::new(log_alpha.exp()), Ridge::penalty_factors).fit(x, y)
    } else {
        let net = ElasticNet::new(log_alpha.exp(), l1_ratio);
        factors.into_iter().fold(net, ElasticNet::penalty_factors).fit_with(x, y, &control)
    };
    let (model, valid) = (fit.unwrap().model, Sample::random(25, d, 1.0, 99));
    model.hypergradient(x, y, valid.x.view(), valid.targets(), &control.memory(memory)).unwrap()
}

#[test]
fn hypergradients_are_the_slopes_of_the_validation_error() {
    const STEP: f64 = 1e-5;
    for train in [Sample::random(40, 8, 1.0, 1), Sample::random(20, 50, 0.3, 2).sparse()] {
        for (point, varied) in [
            ([1.0, 0.0, 0.0], &[0][..]),
            ([1.0, 0.0, 0.5], &[0, 2]),
            ([-3.0, 1.0, -0.5], &[0, 2]),
            ([-3.0, 0.6, 0.0], &[0, 1]),
        ] {
            for (&k, memory) in varied.iter().flat_map(|k| [(k, 0), (k, usize::MAX)]) {
                let [below, above] = [-STEP, STEP].map(|step| {
                    let mut moved = point;
                    moved[k] += step;
                    at(&train, moved, memory).loss
                });
                let found = at(&train, point, memory);
                let found = [found.log_alpha, found.l1_ratio, found.log_factors[1]][k];
                assert_close(&[found], &[(above - below) / (2.0 * STEP)], 1e-5);
            }
        }
    }
}
