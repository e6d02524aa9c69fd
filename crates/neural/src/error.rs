use dualfit_opt_core::ControlError;

/// Why a model could not be fitted, applied or loaded.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Data(#[from] dualfit_matrix::Error),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error("{name} must be {expected}, not {value}")]
    Setting { name: &'static str, expected: &'static str, value: f64 },
    #[error("sums of these values are out of floating-point range; scale the data")]
    Overflow,
    #[error("the model needs {needed} MiB of work space, but the memory limit is {allowed} MiB")]
    Memory { needed: usize, allowed: usize },
    #[error("the model to resume from has other {0}")]
    Resume(&'static str),
    #[error("the saved model is inconsistent: {0}")]
    Damaged(&'static str),
}

impl Error {
    /// Refuses a setting that is not `valid`.
    pub(crate) fn check_setting(
        name: &'static str,
        value: f64,
        valid: bool,
        expected: &'static str,
    ) -> Result<(), Self> {
        (valid && value.is_finite()).then_some(()).ok_or(Self::Setting { name, expected, value })
    }

    /// Refuses a work space of `values` numbers that does not fit in `memory` bytes.
    pub(crate) fn check_memory(values: usize, memory: usize) -> Result<(), Self> {
        let bytes = values.saturating_mul(size_of::<f64>());
        let refusal = Self::Memory { needed: bytes.div_ceil(1 << 20), allowed: memory >> 20 };
        (bytes <= memory).then_some(()).ok_or(refusal)
    }
}
