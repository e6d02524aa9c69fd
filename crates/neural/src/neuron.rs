use crate::Error;

/// The McCulloch-Pitts neuron, with Hebb's weights: it fires when the weights of its active inputs
/// sum to its threshold or more. It does not learn.
///
/// ```
/// use dualfit_neural::Neuron;
///
/// let majority = Neuron::new(vec![1.0; 3], 2.0)?;
/// assert!(majority.fires(&[true, false, true])?);
/// assert!(!Neuron::and(2).fires(&[true, false])?);
/// # Ok::<(), dualfit_neural::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Neuron {
    weights: Vec<f64>,
    threshold: f64,
}

impl Neuron {
    /// A neuron with a weight for each input.
    pub fn new(weights: Vec<f64>, threshold: f64) -> Result<Self, Error> {
        weights.iter().try_for_each(|&w| Error::check_setting("a weight", w, true, "finite"))?;
        Error::check_setting("the threshold", threshold, true, "finite")?;
        Ok(Self { weights, threshold })
    }

    /// Fires when all inputs are active.
    pub fn and(inputs: usize) -> Self {
        Self { weights: vec![1.0; inputs], threshold: inputs as f64 }
    }

    /// Fires when any input is active.
    pub fn or(inputs: usize) -> Self {
        Self { weights: vec![1.0; inputs], threshold: 1.0 }
    }

    /// Fires when no input is active.
    pub fn nor(inputs: usize) -> Self {
        Self { weights: vec![-1.0; inputs], threshold: 0.0 }
    }

    /// The weight of each input.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// The sum at which it fires.
    pub fn threshold(&self) -> f64 {
        self.threshold
    }

    /// Whether these inputs make it fire.
    pub fn fires(&self, inputs: &[bool]) -> Result<bool, Error> {
        let (expected, found) = (self.weights.len(), inputs.len());
        if found != expected {
            return Err(dualfit_matrix::Error::Features { expected, found }.into());
        }
        let active = self.weights.iter().zip(inputs).filter(|&(_, &active)| active);
        Ok(active.map(|(weight, _)| weight).sum::<f64>() >= self.threshold)
    }
}
