//! A loss and a penalty that the crate does not have, with a solver and a gap.
//!
//! `cargo run -p dualfit-linear --example own_model`

use dualfit_linear::{
    BlockPenalty, Control, Design, Error, Loss, Matrix, Problem, Regulariser, Structure, Tradeoff,
};

/// The pseudo-Huber loss √(1 + r²) − 1 of the residual r.
struct PseudoHuber;

impl Loss for PseudoHuber {
    fn value(&self, y: f64, f: f64) -> f64 {
        (f - y).powi(2) / ((f - y).hypot(1.0) + 1.0)
    }

    fn slope(&self, y: f64, f: f64) -> f64 {
        (f - y) / (f - y).hypot(1.0)
    }

    fn curvature(&self, y: f64, f: f64) -> f64 {
        (f - y).hypot(1.0).powi(-3)
    }

    fn conjugate(&self, y: f64, u: f64) -> f64 {
        if u.abs() <= 1.0 { u * y + u * u / (1.0 + (1.0 - u * u).sqrt()) } else { f64::INFINITY }
    }
}

/// The group elastic net ‖w‖ + ‖w‖²/2.
struct GroupNet;

fn norm(w: &[f64]) -> f64 {
    w.iter().map(|w| w * w).sum::<f64>().sqrt()
}

impl BlockPenalty for GroupNet {
    fn value(&self, w: &[f64]) -> f64 {
        norm(w) + 0.5 * norm(w).powi(2)
    }

    fn prox(&self, step: f64, w: &mut [f64]) {
        let share = (1.0 - step / norm(w)).max(0.0) / (1.0 + step);
        w.iter_mut().for_each(|w| *w *= share);
    }

    fn conjugate(&self, v: &[f64]) -> f64 {
        0.5 * (norm(v) - 1.0).max(0.0).powi(2)
    }
}

fn main() -> Result<(), Error> {
    // The first two of four waves make the target, and one row in twenty is wild.
    let waves = |i: u32| [1.0, 2.3, 3.7, 5.1].map(|rate| (rate * f64::from(i)).sin());
    let target = |i: u32| 2.0 * waves(i)[0] - waves(i)[1] + if i % 20 == 7 { 50.0 } else { 0.0 };
    let x = Matrix::from_rows(&Vec::from_iter((0..200).map(waves)))?;
    let y = Vec::from_iter((0..200).map(target));

    let design = Design::new(x.view(), None, true)?;
    let groups = Structure::new().group(vec![0, 1]).group(vec![2, 3]);
    let tradeoff = Tradeoff::mean(&design, 0.03);
    let problem = Problem::new(design, PseudoHuber, &y)?
        .regulariser(Regulariser::custom(GroupNet).structure(&groups))?;
    let fit = problem.solve(tradeoff, None, &Control::default())?;

    let certificate = problem.certify(tradeoff, &fit.model)?;
    println!("coefficients {:.3?}", fit.model.coefficients);
    println!("primal {}, dual {:?}", certificate.primal, certificate.dual);
    assert!(certificate.reaches(1e-6));
    assert!(fit.model.coefficients[0] > 1.5 && fit.model.coefficients[2..] == [0.0, 0.0]);
    Ok(())
}

#[test]
fn the_example_is_certified() -> Result<(), Error> {
    main()
}
