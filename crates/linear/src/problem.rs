//! The statement: rows, a loss and a regulariser.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use dualfit_matrix::{Targets, vector};

use crate::baseline::Baseline;
use crate::evaluation::interleaved;
use crate::loss::{OfResidual, RowLoss, SeveralSquares, Softmax};
use crate::{
    Design, Domain, Error, Gamma, Kinked, Logistic, Loss, Penalty, Poisson, Regulariser, Result,
    Tweedie, check_setting,
};

/// With weights s, offsets o and an intercept b that is never penalised:
///
/// Primal: min Σ sᵢ ℓ(yᵢ, xᵢᵀw + b + oᵢ) + g(w).
///
/// Dual: max −Σ sᵢ ℓ*(yᵢ, −θᵢ/sᵢ) − θᵀo − g*(Xᵀθ) with Σθᵢ = 0.
///
/// A [`Tradeoff`] weighs the two terms. The regulariser g is ‖w‖²/2 unless another is set.
pub struct Problem<'a> {
    pub(crate) design: Arc<Design<'a>>,
    pub(crate) loss: Box<dyn RowLoss>,
    pub(crate) domain: Domain,
    /// The loss, if it is one of these. Its scores have the target taken from them.
    pub(crate) kinked: Option<Kinked>,
    pub(crate) outputs: usize,
    /// For the squares of several targets, the problem of each.
    pub(crate) tasks: Vec<Problem<'a>>,
    /// A target for each row: of several, the first.
    pub(crate) y: Cow<'a, [f64]>,
    /// What is taken from each score: −o, or a kinked loss's target. Empty means zeros.
    pub(crate) origins: Cow<'a, [f64]>,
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
    pub(crate) fn ratio(self) -> Result<f64> {
        let Self { cost, strength } = self;
        check_setting("the weight of the penalty", strength, strength >= 0.0, "at least 0")?;
        check_setting("the weight of the loss", cost, cost > 0.0, "above 0")?;
        Some(strength / cost).filter(|ratio| ratio.is_finite()).ok_or(Error::Overflow)
    }
}

impl<'a> Problem<'a> {
    /// A smooth loss, with a target for each given row. Problems can share a design in an [`Arc`].
    pub fn new(
        design: impl Into<Arc<Design<'a>>>,
        loss: impl Loss + 'static,
        y: &'a [f64],
    ) -> Result<Self> {
        let (design, domain) = (design.into(), loss.domain());
        Targets::from(y).check_finite(design.given.rows)?;
        let y = design.given.gather(y);
        if let Some((i, expected)) = domain.objection(&y) {
            let row = design.given.row(i);
            return Err(Error::Domain { row, value: y[i], what: "target", expected });
        }
        Ok(Self { domain, ..Self::of(design, Box::new(loss), y) })
    }

    /// Half the Tweedie deviance of the mean eᶠ, at a power from Poisson's 1 to gamma's 2.
    pub fn deviance(design: impl Into<Arc<Design<'a>>>, power: f64, y: &'a [f64]) -> Result<Self> {
        match power {
            1.0 => Self::new(design, Poisson, y),
            2.0 => Self::new(design, Gamma, y),
            _ => Self::new(design, Tweedie::new(power)?, y),
        }
    }

    /// A loss of the residual that is piecewise linear or quadratic.
    pub fn kinked(design: impl Into<Arc<Design<'a>>>, loss: Kinked, y: &'a [f64]) -> Result<Self> {
        let problem = Self::new(design, OfResidual(loss), y)?;
        Ok(Self { kinked: Some(loss), origins: problem.y.clone(), ..problem })
    }

    /// The sum of the squares of several targets, each with a value for every given row and a function
    /// of its own. Only the regulariser joins them: a group holds its columns for all targets.
    pub fn squares(design: Design<'a>, targets: &[&'a [f64]]) -> Result<Self> {
        let (design, k) = (Arc::new(design), targets.len());
        check_setting("the number of targets", k as f64, k > 0, "at least 1")?;
        let task = |&y: &&'a [f64]| Self::kinked(design.clone(), Kinked::SQUARES, y);
        let mut tasks = targets.iter().map(task).collect::<Result<Vec<_>>>()?;
        if k == 1 {
            return Ok(tasks.remove(0));
        }
        let origins = interleaved(&Vec::from_iter(tasks.iter().map(|task| &*task.y))).into();
        let own = Self::of(design, Box::new(SeveralSquares(k)), tasks[0].y.clone());
        Ok(Self { kinked: Some(Kinked::SQUARES), outputs: k, tasks, origins, ..own })
    }

    /// The log-loss of each given row's class, a number below `classes`. Two classes have one
    /// function, the log-odds of the later. More have one each, joined by the softmax.
    pub fn classes(design: Design<'a>, y: &[usize], classes: usize) -> Result<Self> {
        Targets::from(y).check(design.given.rows)?;
        check_setting("the number of classes", classes as f64, classes >= 2, "at least 2")?;
        if let Some(row) = y.iter().position(|&class| class >= classes) {
            let (value, expected) = (y[row] as f64, "one of the classes");
            return Err(Error::Domain { row, value, what: "class", expected });
        }
        let code = |&y: &usize| if classes == 2 { 2.0 * y as f64 - 1.0 } else { y as f64 };
        let (y, design) = (design.given.gather(y).iter().map(code).collect(), Arc::new(design));
        Ok(match classes {
            2 => Self { domain: Domain::Signs, ..Self::of(design, Box::new(Logistic), y) },
            _ => Self { outputs: classes, ..Self::of(design, Box::new(Softmax { classes }), y) },
        })
    }

    fn of(design: Arc<Design<'a>>, loss: Box<dyn RowLoss>, y: Cow<'a, [f64]>) -> Self {
        let (regulariser, baseline) = (Regulariser::new(Penalty::L2), OnceLock::new());
        let (domain, kinked, tasks, origins) = (Domain::Real, None, Vec::new(), Cow::default());
        Self { design, loss, domain, kinked, outputs: 1, tasks, y, origins, regulariser, baseline }
    }

    /// Sets each given row's offset, for a smooth loss of one score.
    pub fn offsets(self, offsets: &[f64]) -> Result<Self> {
        Targets::from(offsets).check_finite(self.design.given.rows)?;
        if self.kinked.is_some() || self.is_softmax() {
            return Err(Error::Mismatch("its loss takes no offsets"));
        }
        let origins = vector::scaled(-1.0, &self.design.given.gather(offsets)).into();
        Ok(Self { origins, baseline: OnceLock::new(), ..self })
    }

    /// Sets g.
    pub fn regulariser(self, regulariser: Regulariser) -> Result<Self> {
        regulariser.check(self.design.given.columns)?;
        let own = |task: Self| Self { regulariser: regulariser.clone(), ..task };
        Ok(Self { tasks: self.tasks.into_iter().map(own).collect(), regulariser, ..self })
    }

    /// The rows.
    pub fn design(&self) -> &Arc<Design<'a>> {
        &self.design
    }

    /// The targets of the rows of positive weight.
    pub fn targets(&self) -> &[f64] {
        &self.y
    }

    /// The same squares on only some rising features.
    pub(crate) fn narrowed(&self, features: &[usize]) -> Result<Problem<'_>> {
        let (design, y) = (self.design.narrowed(features)?.into(), Cow::from(&*self.y));
        let own = Problem::of(design, Box::new(OfResidual(Kinked::SQUARES)), y.clone());
        Ok(Problem {
            kinked: self.kinked,
            origins: y,
            regulariser: self.regulariser.clone(),
            ..own
        })
    }

    pub(crate) fn is_squares(&self) -> bool {
        self.kinked == Some(Kinked::SQUARES)
    }

    /// Whether the loss couples a row's scores, and is blind to a constant that is added to all.
    pub(crate) fn is_softmax(&self) -> bool {
        self.outputs > 1 && !self.is_squares()
    }

    /// For squares, the problem of each target.
    pub(crate) fn each_target(&self) -> &[Self] {
        if self.tasks.is_empty() { std::slice::from_ref(self) } else { &self.tasks }
    }

    /// Refuses the squares of several targets, for work that takes one.
    pub(crate) fn expect_one_target(&self) -> Result<()> {
        if self.tasks.is_empty() { Ok(()) } else { Err(Error::Mismatch("it has several targets")) }
    }

    /// The loss, if it has kinks in its value or in its slope.
    pub(crate) fn kinks(&self) -> Option<Kinked> {
        self.kinked.filter(|_| !self.is_squares())
    }

    /// The sign of the direction in one of row i's scores along which its loss falls for ever, or 0.
    pub(crate) fn recession(&self, i: usize, output: usize) -> f64 {
        let of_class = || if self.y[i] == output as f64 { 1.0 } else { -1.0 };
        if self.is_softmax() { of_class() } else { self.domain.recession(self.y[i]) }
    }
}
