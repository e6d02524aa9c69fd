//! The statement: rows, a loss and a regulariser.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use dualfit_matrix::Targets;

use crate::baseline::Baseline;
use crate::loss::{OfResidual, RowLoss, Softmax};
use crate::penalty::Penalties;
use crate::{Design, Error, Kinked, Loss, Penalty, Regulariser};

/// With weights s, offsets o and an intercept b that is never penalised:
///
/// Primal: min Σ sᵢ ℓ(yᵢ, xᵢᵀw + b + oᵢ) + g(w).
///
/// Dual: max −Σ sᵢ ℓ*(yᵢ, −θᵢ/sᵢ) − θᵀo − g*(Xᵀθ) with Σθᵢ = 0.
///
/// A [`Tradeoff`] weighs the two terms. The regulariser g is ‖w‖²/2 unless another is set.
pub struct Problem<'a> {
    pub(crate) design: &'a Design<'a>,
    pub(crate) loss: Arc<dyn RowLoss + 'a>,
    /// The loss, if it is one of these. Its scores have the target taken from them.
    pub(crate) kinked: Option<Kinked>,
    pub(crate) outputs: usize,
    pub(crate) y: Cow<'a, [f64]>,
    pub(crate) offsets: Option<Cow<'a, [f64]>>,
    pub(crate) regulariser: Regulariser,
    pub(crate) baseline: OnceLock<Baseline>,
}

/// The objective is `cost` · Σ sᵢℓᵢ + `strength` · g(w).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Tradeoff {
    /// Above 0.
    pub cost: f64,
    /// At least 0.
    pub strength: f64,
}

impl Tradeoff {
    /// C Σ sᵢℓᵢ + g(w), as an SVM has it.
    pub fn cost(c: f64) -> Self {
        Self { cost: c, strength: 1.0 }
    }

    /// The weighted mean loss + α g(w), as the lasso has it.
    pub fn mean(design: &Design<'_>, alpha: f64) -> Self {
        Self { cost: 1.0 / design.total, strength: alpha }
    }

    /// λ, the weight of g against the plain sum.
    pub(crate) fn ratio(self) -> Result<f64, Error> {
        Error::check_setting(
            "the weight of the penalty",
            self.strength,
            self.strength >= 0.0,
            "at least 0",
        )?;
        Error::check_setting("the weight of the loss", self.cost, self.cost > 0.0, "above 0")?;
        let ratio = self.strength / self.cost;
        if ratio.is_finite() { Ok(ratio) } else { Err(Error::Overflow) }
    }
}

impl<'a> Problem<'a> {
    /// A smooth loss, with a target and perhaps an offset for each given row.
    pub fn new(
        design: &'a Design<'a>,
        loss: impl Loss + 'a,
        y: &'a [f64],
        offsets: Option<&'a [f64]>,
    ) -> Result<Self, Error> {
        let gather = |values: &'a [f64]| {
            Targets::from(values)
                .check_finite(design.given_shape().0)
                .map(|()| design.gather(values))
        };
        let (y, offsets) = (gather(y)?, offsets.map(gather).transpose()?);
        if let Some((i, expected)) =
            y.iter().enumerate().find_map(|(i, &y)| Some((i, loss.objection(y)?)))
        {
            return Err(Error::Domain {
                row: design.given_row(i),
                value: y[i],
                what: "target",
                expected,
            });
        }
        Ok(Self { offsets, ..Self::of(design, Arc::new(loss), y) })
    }

    /// A loss of the residual that is piecewise linear or quadratic.
    pub fn kinked(design: &'a Design<'a>, loss: Kinked, y: &'a [f64]) -> Result<Self, Error> {
        Ok(Self { kinked: Some(loss), ..Self::new(design, OfResidual(loss), y, None)? })
    }

    /// The log-loss of each given row's class, a number below `classes`. Two classes have one
    /// function, the log-odds of the later. More have one each, joined by the softmax.
    pub fn classes(design: &'a Design<'a>, y: &[usize], classes: usize) -> Result<Self, Error> {
        Targets::from(y).check(design.given_shape().0)?;
        Error::check_setting("the number of classes", classes as f64, classes >= 2, "at least 2")?;
        if let Some(row) = y.iter().position(|&class| class >= classes) {
            return Err(Error::Domain {
                row,
                value: y[row] as f64,
                what: "class",
                expected: "one of the classes",
            });
        }
        let coded = |code: fn(f64) -> f64| {
            design.gather(y).iter().map(|&class| code(class as f64)).collect()
        };
        Ok(match classes {
            2 => Self::of(design, Arc::new(crate::Logistic), coded(|class| 2.0 * class - 1.0)),
            _ => Self {
                outputs: classes,
                ..Self::of(design, Arc::new(Softmax { classes }), coded(|class| class))
            },
        })
    }

    fn of(design: &'a Design<'a>, loss: Arc<dyn RowLoss + 'a>, y: Cow<'a, [f64]>) -> Self {
        let (regulariser, baseline) = (Regulariser::new(Penalty::L2), OnceLock::new());
        Self { design, loss, kinked: None, outputs: 1, y, offsets: None, regulariser, baseline }
    }

    /// Sets g.
    pub fn regulariser(self, regulariser: Regulariser) -> Result<Self, Error> {
        regulariser.check(self.design.given_shape().1)?;
        Ok(Self { regulariser, ..self })
    }

    /// The targets of the rows of positive weight.
    pub fn targets(&self) -> &[f64] {
        &self.y
    }

    pub(crate) fn penalties(&self, tradeoff: Tradeoff) -> Result<Penalties, Error> {
        Ok(Penalties::new(&self.regulariser, self.design, self.outputs).at(tradeoff.ratio()?))
    }

    pub(crate) fn is_squares(&self) -> bool {
        self.kinked == Some(Kinked::SQUARES)
    }

    /// The sign of the direction in one of row i's scores along which its loss falls for ever, or 0.
    pub(crate) fn recession(&self, i: usize, output: usize) -> f64 {
        let of_class = || if self.y[i] == output as f64 { 1.0 } else { -1.0 };
        self.loss.scalar().map_or_else(of_class, |loss| loss.recession(self.y[i]))
    }
}
