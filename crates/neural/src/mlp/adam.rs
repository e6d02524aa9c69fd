//! Descent on small batches of rows.

use chacha20::ChaCha8Rng;
use dualfit_matrix::{Meter, Targets, vector, vectorised};
use dualfit_opt_core::{Control, Fit, Progress, Status};
use rand::{SeedableRng, seq::SliceRandom};

use super::Network;
use super::objective::Objective;
use super::truth::Truth;
use crate::Error;

/// Kingma and Ba's method, for [`Mlp::adam`](super::Mlp::adam). It seeks no stationary point, and
/// stopping short of one guards against overfitting.
///
/// Each batch pays the whole penalty, and an iteration is an epoch. A fit ends as at the iteration
/// limit, which is 200 unless the control has one.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Adam {
    /// About the most that a step moves a parameter.
    pub rate: f64,
    /// The share that each step keeps of the mean gradient, and of its mean square.
    pub decays: (f64, f64),
    /// What is added to the root of that mean square.
    pub epsilon: f64,
    /// The rows of a step.
    pub batch: usize,
    /// Whether each epoch takes the rows in a new order.
    pub shuffle: bool,
    /// The epochs in a row that may fail to lower the least loss by the network's tolerance.
    pub patience: usize,
    /// The share of the rows that is held out. If there are any, their loss is the one that has to
    /// fall, and the fit is the network at which it was least.
    pub held_out: f64,
}

impl Default for Adam {
    /// Kingma and Ba's constants, shuffled batches of 200 rows, and a patience of 10 epochs.
    fn default() -> Self {
        let (rate, decays, epsilon) = (1e-3, (0.9, 0.999), 1e-8);
        Self { rate, decays, epsilon, batch: 200, shuffle: true, patience: 10, held_out: 0.0 }
    }
}

impl Adam {
    fn check(&self) -> Result<(), Error> {
        let (first, second) = self.decays;
        for (name, share) in
            [("a decay", first), ("a decay", second), ("the share held out", self.held_out)]
        {
            Error::check_setting(name, share, (0.0..1.0).contains(&share), "from 0 to below 1")?;
        }
        let sizes =
            [("the rate", self.rate), ("epsilon", self.epsilon), ("a batch", self.batch as f64)];
        sizes
            .into_iter()
            .try_for_each(|(name, size)| Error::check_setting(name, size, size > 0.0, "above 0"))
    }

    /// Descends from the objective's network.
    pub(super) fn train(
        &self,
        objective: &Objective<'_>,
        tolerance: f64,
        control: &Control,
    ) -> Result<Fit<Network>, Error> {
        const EPOCHS: usize = 200;
        self.check()?;
        let Objective { network, alpha, x, truth } = objective;
        let mut rng = ChaCha8Rng::seed_from_u64(control.seed);
        // The start was drawn from the first stream.
        rng.set_stream(1);
        let mut rows = Vec::from_iter((0..x.nrows()).filter(|&i| truth.weight(i) > 0.0));
        let held = (self.held_out * rows.len() as f64).ceil() as usize;
        Error::check_setting(
            "the rows held out",
            held as f64,
            held < rows.len(),
            "fewer than all",
        )?;
        if held > 0 {
            rows.shuffle(&mut rng);
        }
        let (held, rows) = rows.split_at_mut(held);
        let weight = |rows: &[usize]| rows.iter().map(|&i| truth.weight(i)).sum::<f64>();
        let (total, monitor) = (weight(rows), control.monitor());
        let meter = monitor.meter();
        let (mut now, mut best) = (network.parameters.clone(), network.parameters.clone());
        let [mut gradient, mut means, mut squares] = [(); 3].map(|()| vec![0.0_f64; now.len()]);
        let (mut losses, mut least, mut idle) = (Vec::new(), f64::INFINITY, 0);
        // The weight that the running means still give to their start at 0.
        let (mut unseen, (first, second)) = ((1.0_f64, 1.0_f64), self.decays);
        let status = 'epochs: loop {
            let progress = Progress { iteration: losses.len(), primal: least, relative_gap: None };
            let is_spent =
                idle > self.patience || losses.len() >= control.iteration_limit.unwrap_or(EPOCHS);
            if let Some(status) =
                control.interrupt(progress).or(is_spent.then_some(Status::IterationLimit))
            {
                break status;
            } else if self.shuffle {
                rows.shuffle(&mut rng);
            }
            let mut loss = 0.0;
            for batch in rows.chunks(self.batch) {
                let value = on_rows(objective, *alpha, batch, &now, &mut gradient, &meter);
                if let Err(stopped) = meter.spend(0) {
                    break 'epochs stopped.into();
                }
                loss += value * weight(batch) / total;
                unseen = (unseen.0 * first, unseen.1 * second);
                let rate = self.rate * (1.0 - unseen.1).sqrt() / (1.0 - unseen.0);
                let moments = means.iter_mut().zip(&mut squares);
                vectorised!(for ((w, g), (mean, square)) in
                    now.iter_mut().zip(&gradient).zip(moments)
                {
                    *mean = first * *mean + (1.0 - first) * g;
                    *square = second * *square + (1.0 - second) * g * g;
                    *w -= rate * *mean / (square.sqrt() + self.epsilon);
                });
            }
            if !loss.is_finite() {
                return Err(Error::Overflow);
            }
            losses.push(loss);
            if !held.is_empty() {
                loss = on_rows(objective, 0.0, held, &now, &mut gradient, &meter);
            }
            idle = if loss < least - tolerance { 0 } else { idle + 1 };
            if loss < least {
                least = loss;
                best.clone_from(&now);
            }
        };
        let (parameters, iterations) = (if held.is_empty() { now } else { best }, losses.len());
        let model = Network { parameters, losses, ..(*network).clone() };
        let certificate =
            Objective { network: &model, x: x.view().by_rows(), ..*objective }.certify()?;
        Ok(Fit { model, certificate, status, iterations })
    }
}

/// The objective and its gradient on some of the rows, under a penalty of `alpha`.
fn on_rows(
    whole: &Objective<'_>,
    alpha: f64,
    rows: &[usize],
    parameters: &[f64],
    gradient: &mut [f64],
    meter: &Meter<'_>,
) -> f64 {
    let weights = whole.truth.weights().map(|weights| vector::gather(weights, rows));
    let weights = weights.as_deref();
    let (classes, numbers);
    let truth = match whole.truth {
        Truth::Classes(y) => {
            classes = vector::gather(y.values, rows);
            Truth::Classes(Targets { values: &classes, weights })
        }
        Truth::Numbers(y) => {
            numbers = vector::gather(y.values, rows);
            Truth::Numbers(Targets { values: &numbers, weights })
        }
    };
    let x = whole.x.select_rows(rows);
    Objective { network: whole.network, alpha, x, truth }
        .evaluate_metered(parameters, gradient, meter)
}
