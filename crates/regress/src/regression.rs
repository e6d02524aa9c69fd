//! What the regressions have in common: each is a loss and a penalty for the linear core.

use dualfit_linear::{
    Design, Kinked, Penalty, Problem, Regulariser, Solution, Structure, Tradeoff, geometric,
};
use dualfit_matrix::{MatrixView, forms};
use dualfit_opt_core::{Control, Fit};

use crate::{Error, GlmLoss, LinearModel, Observations};

/// A path that is mostly L2 starts where that term curves this many times as much as the loss.
const PATH_START: f64 = 10.0;

/// What a model minimises, with whatever else it needs for its certificate.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Objective {
    LeastSquares { rank: Option<usize> },
    Ridge { alpha: f64, noise_variance: Option<f64> },
    ElasticNet { alpha: f64, l1_ratio: f64 },
    BasisPursuit { multipliers: Vec<f64> },
    GroupLasso { alpha: f64 },
    Glm { alpha: f64, loss: GlmLoss, penalty: Penalty, scale: Option<f64>, multipliers: Vec<f64> },
}

forms! {
    [serde(tag = "kind", rename_all = "kebab-case")] enum Objective = "Objective" {
        LeastSquares { rank: Option<usize> },
        Ridge { alpha: f64, noise_variance: Option<f64> },
        ElasticNet { alpha: f64, l1_ratio: f64 },
        BasisPursuit { multipliers: Vec<f64> },
        GroupLasso { alpha: f64 },
        Glm { alpha: f64, loss: GlmLoss, penalty: Penalty, scale: Option<f64>, multipliers: Vec<f64> },
    }
}

impl Objective {
    /// α, and the penalty that it weighs.
    pub fn penalty(&self) -> (f64, Penalty) {
        match *self {
            Self::LeastSquares { .. } | Self::BasisPursuit { .. } => (0.0, Penalty::None),
            Self::Ridge { alpha, .. } => (alpha, Penalty::L2),
            Self::ElasticNet { alpha, l1_ratio } => (alpha, Penalty::ElasticNet(l1_ratio)),
            Self::GroupLasso { alpha } => (alpha, Penalty::Group),
            Self::Glm { alpha, penalty, .. } => (alpha, penalty),
        }
    }

    /// The same at another α.
    pub fn at(&self, other: f64) -> Result<Self, Error> {
        let mut own = self.clone();
        if let Self::Ridge { alpha, .. }
        | Self::ElasticNet { alpha, .. }
        | Self::GroupLasso { alpha }
        | Self::Glm { alpha, .. } = &mut own
        {
            *alpha = other;
        }
        own.check().map(|()| own)
    }

    pub fn check(&self) -> Result<(), Error> {
        let (alpha, penalty) = self.penalty();
        match *self {
            Self::ElasticNet { .. } | Self::GroupLasso { .. } => Error::check_setting(
                "alpha",
                alpha,
                alpha > 0.0,
                "above 0 (least squares has no penalty)",
            )?,
            Self::Ridge { noise_variance: Some(noise), .. } => {
                Error::check_setting("the noise variance", noise, noise > 0.0, "above 0")?
            }
            _ => {}
        }
        Error::check_setting("alpha", alpha, alpha >= 0.0, "at least 0")?;
        Ok(penalty.check()?)
    }

    /// Least squares and ridge sum the squared residuals; the others take the mean loss.
    pub fn tradeoff(&self, design: &Design<'_>) -> Tradeoff {
        let alpha = self.penalty().0;
        match self {
            Self::LeastSquares { .. } | Self::Ridge { .. } => {
                Tradeoff { cost: 2.0, strength: 2.0 * alpha }
            }
            Self::Glm { loss: GlmLoss::ScaledHuber { .. }, .. } => {
                Tradeoff { cost: 1.0, strength: 2.0 * alpha }
            }
            _ => Tradeoff::mean(design, alpha),
        }
    }
}

/// The settings of any regression.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Regression {
    pub objective: Objective,
    pub factors: Option<Vec<f64>>,
    pub structure: Structure,
    pub intercept: bool,
}

impl Regression {
    pub fn new(objective: Objective) -> Self {
        Self { objective, factors: None, structure: Structure::new(), intercept: true }
    }

    pub fn regulariser(&self) -> Regulariser {
        Regulariser::new(self.objective.penalty().1)
            .factors(self.factors.as_deref())
            .structure(&self.structure)
    }

    /// The rows, with the `used` columns even if they are empty.
    pub fn design<'a>(
        &self,
        x: MatrixView<'a>,
        weights: Option<&[f64]>,
        used: impl Iterator<Item = usize>,
    ) -> Result<Design<'a>, Error> {
        Ok(Design::covering(x, weights, self.intercept, used.chain(self.structure.bounded()))?)
    }

    pub fn problem<'a>(
        &self,
        design: &'a Design<'a>,
        y: &'a [f64],
        offsets: Option<&'a [f64]>,
    ) -> Result<Problem<'a>, Error> {
        let problem = match self.objective {
            Objective::Glm { loss, scale, .. } => loss.problem(design, y, offsets, scale)?,
            _ => Problem::kinked(design, Kinked::SQUARES, y)?,
        };
        Ok(problem.regulariser(self.regulariser())?)
    }

    /// Calls `work` on the problem of some data.
    pub fn with_problem<T>(
        &self,
        x: MatrixView<'_>,
        y: Observations<'_>,
        used: impl Iterator<Item = usize>,
        work: impl FnOnce(&Problem<'_>, &Design<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (design, offsets) = (self.design(x, y.targets.weights, used)?, y.offsets()?);
        work(&self.problem(&design, y.targets.values, offsets.as_deref())?, &design)
    }

    pub fn solve(
        &self,
        start: Option<&LinearModel>,
        x: MatrixView<'_>,
        y: Observations<'_>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        Ok(self.path(start, x, y, &[self.objective.penalty().0], control)?.remove(0))
    }

    pub fn path(
        &self,
        start: Option<&LinearModel>,
        x: MatrixView<'_>,
        y: Observations<'_>,
        alphas: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        let (control, start) =
            (control.start()?, start.map(|start| start.solution_for(x)).transpose()?);
        let objectives =
            alphas.iter().map(|&alpha| self.objective.at(alpha)).collect::<Result<Vec<_>, _>>()?;
        self.with_problem(x, y, std::iter::empty(), |problem, design| {
            let tradeoffs =
                Vec::from_iter(objectives.iter().map(|objective| objective.tradeoff(design)));
            let fits = problem
                .path(&tradeoffs, start.as_ref(), &control)?
                .into_iter()
                .zip(objectives)
                .zip(tradeoffs);
            let finish = |((mut fit, objective), tradeoff): ((Fit<Solution>, _), _)| {
                // Huber's loss has no kink to leave its multipliers open, so the model need not hold them.
                if let Objective::Glm { loss: GlmLoss::Huber { .. }, .. } = objective {
                    let bare = Solution { multipliers: Vec::new(), ..fit.model.clone() };
                    let certificate =
                        problem.audit(tradeoff, &bare, Some(control.gap))?.0.certificate();
                    fit = if certificate.reaches(control.gap) {
                        Fit { model: bare, certificate, ..fit }
                    } else {
                        fit
                    };
                }
                self.model(objective, fit)
            };
            fits.map(finish).collect()
        })
    }

    pub fn solve_each(
        &self,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        let (control, design) = (control.start()?, self.design(x, weights, std::iter::empty())?);
        self.objective.check()?;
        let problems = targets
            .iter()
            .map(|y| self.problem(&design, y, None))
            .collect::<Result<Vec<_>, _>>()?;
        let fits = Problem::solve_each(&problems, self.objective.tradeoff(&design), &control)?;
        fits.into_iter().map(|fit| self.model(self.objective.clone(), fit)).collect()
    }

    pub fn alphas(
        &self,
        x: MatrixView<'_>,
        y: Observations<'_>,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error> {
        let unit = self.objective.at(1.0)?;
        let first = self.with_problem(x, y, std::iter::empty(), |problem, design| {
            let Tradeoff { cost, strength } = unit.tradeoff(design);
            Ok(problem.first_strength(PATH_START)?.map_or(1.0, |ratio| ratio * cost / strength))
        })?;
        Ok(geometric(first, points, min_ratio)?)
    }
}
