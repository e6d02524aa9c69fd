//! Cyclic coordinate descent with Anderson extrapolation, for working sets too large to factorise.

use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, Monitor, vector};

use super::products::Design;
use crate::data::{Data, gather};
use crate::penalty::Penalty;
use crate::squares::qr::UNBLOCKED;

/// The sweeps that one extrapolation combines.
const DEPTH: usize = 5;
/// Extrapolations between certificates, so that a certificate costs a small part of the time.
const CYCLES: usize = 4;
/// Raises the diagonal of the extrapolation's system, which nears singularity as it converges.
const REGULARISATION: f64 = 1e-10;

/// Coefficients of the working features, with the residual ỹ − X̃w = `rest` + `shift` · q. Keeping
/// the two apart lets an update touch only the entries that its column stores.
struct Iterate {
    w: Vec<f64>,
    rest: Vec<f64>,
    shift: f64,
}

pub(super) struct Sweeps<'a> {
    pub data: &'a Data<'a>,
    pub design: &'a Design,
    pub penalty: Penalty<'a>,
    /// The features that may move, which include the support.
    pub working: &'a [usize],
}

impl Sweeps<'_> {
    /// Improves w for a while, or until no update is larger than its `tolerance` or the
    /// monitor stops it.
    pub fn run(&self, w: &mut [f64], tolerance: impl Fn(usize) -> f64, monitor: &Monitor) {
        let (meter, work) = (monitor.meter(), 2 * UNBLOCKED * self.design.stored(self.working));
        let mut at = self.iterate(gather(w, self.working));
        'cycles: for _ in 0..CYCLES {
            let mut history = vec![at.w.clone()];
            for _ in 0..DEPTH {
                if meter.spend(work).is_err() || self.sweep(&mut at, &tolerance) {
                    break 'cycles;
                }
                history.push(at.w.clone());
            }
            let guess = extrapolate(&history).map(|w| self.iterate(w));
            at = guess.filter(|guess| self.objective(guess) < self.objective(&at)).unwrap_or(at);
        }
        // An extrapolation has no exact zeros of its own.
        self.sweep(&mut at, &tolerance);
        self.working.iter().zip(at.w).for_each(|(&j, value)| w[j] = value);
    }

    fn iterate(&self, w: Vec<f64>) -> Iterate {
        let (columns, mut rest, mut shift) = (&self.design.columns, self.design.y.clone(), 0.0);
        for (&j, &w) in self.working.iter().zip(&w).filter(|(_, w)| **w != 0.0) {
            columns.z.row(j).add_to(-w, &mut rest);
            shift += columns.means[j] * w;
        }
        Iterate { w, rest, shift }
    }

    fn objective(&self, at: &Iterate) -> f64 {
        let loss = vector::dot(&at.rest, &at.rest) - self.data.total * at.shift * at.shift;
        loss + self.working.iter().zip(&at.w).map(|(&j, &w)| self.penalty.value(j, w)).sum::<f64>()
    }

    /// Minimises along each coordinate in turn. Returns whether all were settled already.
    fn sweep(&self, at: &mut Iterate, tolerance: impl Fn(usize) -> f64) -> bool {
        let (columns, mut settled) = (&self.design.columns, true);
        for (&j, w) in self.working.iter().zip(&mut at.w) {
            let (z, mean, (a, c)) = (columns.z.row(j), columns.means[j], self.penalty.of(j));
            let curvature = self.data.norms[j].powi(2);
            let pull = z.dot(&at.rest) + at.shift * mean * self.data.total + curvature * *w;
            let best =
                if pull.abs() > a { (pull - a.copysign(pull)) / (curvature + c) } else { 0.0 };
            if best != *w {
                settled &= (best - *w).abs() * (curvature + c) <= tolerance(j);
                z.add_to(*w - best, &mut at.rest);
                at.shift += mean * (best - *w);
                *w = best;
            }
        }
        settled
    }
}

/// The affine combination of the iterates whose steps cancel best.
fn extrapolate(history: &[Vec<f64>]) -> Option<Vec<f64>> {
    let step = |pair: &[Vec<f64>]| pair[1].iter().zip(&pair[0]).map(|(a, b)| a - b).collect();
    let steps: Vec<Vec<f64>> = history.windows(2).map(step).collect();
    let entry = |k: usize, l: usize| {
        vector::dot(&steps[k], &steps[l]) * if k == l { 1.0 + REGULARISATION } else { 1.0 }
    };
    let mut shares = vec![1.0; steps.len()];
    Cholesky::new(Mat::from_fn(steps.len(), steps.len(), entry)).ok()?.solve(&mut shares);
    let (total, mut w) = (shares.iter().sum::<f64>(), vec![0.0; history[0].len()]);
    shares
        .iter()
        .zip(&history[1..])
        .for_each(|(share, at)| vector::axpy(share / total, at, &mut w));
    Some(w)
}
