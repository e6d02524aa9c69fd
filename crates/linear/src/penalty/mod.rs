//! What the coefficients pay, and where they may lie.

mod block;
mod face;
mod scalar;
mod structure;
mod terms;
mod working;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use block::BlockPenalty;
pub(crate) use face::Face;
pub(crate) use scalar::Scalar;
pub use structure::{Structure, Unstructured};
pub(crate) use terms::{Group, Penalties};
pub(crate) use working::Working;

use crate::{Error, Result, check_setting};

/// A penalty that has a name.
#[derive(Debug, Clone, Copy, PartialEq, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Penalty {
    /// ‖w‖²/2.
    #[default]
    L2,
    /// ‖w‖₁, which sets coefficients to exactly zero.
    L1,
    /// ρ‖w‖₁ + (1 − ρ)‖w‖²/2, for the given ρ from 0 to 1.
    ElasticNet(f64),
    /// None at all.
    None,
    /// Σ√|g|·‖w_g‖ over the groups g of a [`Structure`], which sets whole groups to zero.
    Group,
}

impl Penalty {
    /// Refuses an L1 ratio out of range.
    pub fn check(self) -> Result<()> {
        let ratio = self.weights().0;
        check_setting("the L1 ratio", ratio, (0.0..=1.0).contains(&ratio), "from 0 to 1")
    }

    /// The weights of ‖w‖₁ and of ‖w‖²/2 on a coefficient that stands alone.
    fn weights(self) -> (f64, f64) {
        match self {
            Self::L2 => (0.0, 1.0),
            Self::L1 | Self::Group => (1.0, 0.0),
            Self::ElasticNet(ratio) => (ratio, 1.0 - ratio),
            Self::None => (0.0, 0.0),
        }
    }
}

/// The function g(w): a penalty on the columns of a [`Structure`], within its bounds.
#[derive(Clone)]
pub struct Regulariser {
    penalty: Penalty,
    /// What each group pays, in place of the penalty.
    own: Option<Arc<dyn BlockPenalty>>,
    factors: Option<Vec<f64>>,
    structure: Structure,
}

impl Regulariser {
    /// The same penalty on every column.
    pub fn new(penalty: Penalty) -> Self {
        Self { penalty, own: None, factors: None, structure: Structure::new() }
    }

    /// A penalty of your own on each group, and on each column that is in none. Their bounds have to
    /// be at 0.
    pub fn custom(penalty: impl BlockPenalty + 'static) -> Self {
        Self { own: Some(Arc::new(penalty)), ..Self::new(Penalty::None) }
    }

    /// Sets the bounds, the groups and the columns that are not penalised.
    pub fn structure(self, structure: &Structure) -> Self {
        Self { structure: structure.clone(), ..self }
    }

    /// Multiplies the penalty on column j by `factors[j]`. A group takes their root mean square.
    pub fn factors(self, factors: Option<&[f64]>) -> Self {
        Self { factors: factors.map(<[f64]>::to_vec), ..self }
    }

    /// Refuses what does not suit a matrix with so many columns.
    pub fn check(&self, features: usize) -> Result<()> {
        self.penalty.check()?;
        self.structure.check(features)?;
        let Structure { bounds, unpenalised, .. } = &self.structure;
        let off_zero =
            bounds.iter().filter(|b| [b.lower, b.upper].iter().flatten().any(|&w| w != 0.0));
        let mut own = off_zero.map(|bound| bound.column).filter(|_| self.own.is_some());
        if let Some(column) = own.find(|column| !unpenalised.contains(column)) {
            let fault = "has a bound other than 0, and a penalty of your own";
            return Err(Error::Column { column, fault });
        }
        let Some(factors) = &self.factors else { return Ok(()) };
        if factors.len() != features {
            return Err(Error::PenaltyFactors { features, found: factors.len() });
        }
        let check = |&f: &f64| check_setting("a penalty factor", f, f >= 0.0, "at least 0");
        factors.iter().try_for_each(check)
    }
}
