//! A feed-forward network, fitted to all rows at once by L-BFGS, or to small batches by Adam.

mod activation;
mod adam;
mod classifier;
mod kronecker;
mod layer;
mod lbfgs;
mod network;
mod objective;
mod regressor;
mod truth;

pub use activation::Activation;
pub use adam::Adam;
pub use classifier::{MlpClassifier, MlpClassifierModel};
use dualfit_matrix::MatrixView;
use dualfit_opt_core::{Control, Fit};
pub use network::Network;
use objective::Objective;
pub use regressor::{MlpRegressor, MlpRegressorModel};
use truth::Truth;

use crate::Error;

/// The settings of a feed-forward network. It minimises (Σ loss + α‖W‖²/2)/n over its weights W and
/// its unpenalised biases, from a start that the control's seed draws.
///
/// The problem is not convex: other seeds find other minima.
#[derive(Debug, Clone, PartialEq)]
pub struct Mlp {
    hidden: Vec<usize>,
    alpha: f64,
    activation: Activation,
    tolerance: f64,
    adam: Option<Adam>,
}

impl Default for Mlp {
    /// One hidden layer of 16 units.
    fn default() -> Self {
        Self::new(&[16])
    }
}

impl Mlp {
    /// Hidden layers of these widths, with tanh units, α = 0.1 and a tolerance of 1e-4.
    pub fn new(hidden: &[usize]) -> Self {
        Self {
            hidden: hidden.to_vec(),
            alpha: 0.1,
            activation: Activation::Tanh,
            tolerance: 1e-4,
            adam: None,
        }
    }

    /// Sets α, the weight of the penalty.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Sets the hidden units' activation.
    pub fn activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// Sets the largest entry of the gradient at which a fit counts as stationary.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { tolerance, ..self }
    }

    /// Descends by Adam, in place of L-BFGS. The tolerance is then the least gain of an epoch.
    pub fn adam(self, adam: Adam) -> Self {
        Self { adam: Some(adam), ..self }
    }

    /// The network for classes, under the log-loss.
    pub fn classifier(self) -> MlpClassifier {
        MlpClassifier(self)
    }

    /// The network for a number, under half the squared error.
    pub fn regressor(self) -> MlpRegressor {
        MlpRegressor { settings: self, standardise: true }
    }

    fn train(
        &self,
        from: Option<&Network>,
        x: MatrixView<'_>,
        truth: Truth<'_>,
        outputs: usize,
        control: &Control,
    ) -> Result<Fit<Network>, Error> {
        let control = control.start()?;
        check_alpha(self.alpha)?;
        Error::check_setting("the tolerance", self.tolerance, self.tolerance >= 0.0, "at least 0")?;
        Error::check_setting(
            "a hidden layer's width",
            0.0,
            !self.hidden.contains(&0),
            "at least 1",
        )?;
        let widths = [&[x.ncols()], &self.hidden[..], &[outputs]].concat();
        let units = widths[1..].iter().copied().fold(0, usize::saturating_add);
        let signals = units.saturating_mul(2 * network::BATCH * network::PARTS);
        let vectors = network::size(&widths).saturating_mul(lbfgs::VECTORS + network::PARTS);
        let factors = if self.adam.is_none() { kronecker::size(&widths) } else { 0 };
        Error::check_memory(
            vectors.saturating_add(signals).saturating_add(factors),
            control.memory,
        )?;

        let network = match from {
            None => Network::random(widths, self.activation, control.seed),
            Some(from) if from.widths == widths && from.activation == self.activation => {
                Network { losses: Vec::new(), ..from.clone() }
            }
            Some(_) => return Err(Error::Resume("features, layers or activation")),
        };
        let objective = Objective { network: &network, alpha: self.alpha, x: x.by_rows(), truth };
        let train = || match self.adam {
            Some(adam) => adam.train(&objective, self.tolerance, &control),
            None => lbfgs::train(&objective, from.is_none(), self.tolerance, &control),
        };
        // Within the pool, a pass is shared without putting the caller to sleep and waking it.
        if network.parts(&objective.x) > 1 { rayon::scope(|_| train()) } else { train() }
    }
}

fn check_alpha(alpha: f64) -> Result<(), Error> {
    Error::check_setting("alpha", alpha, alpha >= 0.0, "a finite number of at least 0")
}
