//! What the regressions have in common: each is a loss and a penalty for the linear core.

use std::sync::Arc;

use dualfit_linear::{
    Cluster, Design, Kinked, Likelihood, Problem, Regulariser, Solution, Spread, Tradeoff,
    check_setting,
};
use dualfit_matrix::forms;
use itertools::{Itertools, izip};

use crate::{
    Control, Error, Fit, GlmLoss, LinearModel, MatrixView, Observations, Penalty, Structure,
};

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
    pub fn at(&self, other: f64) -> Self {
        let mut own = self.clone();
        match &mut own {
            Self::Ridge { alpha, .. } | Self::ElasticNet { alpha, .. } => *alpha = other,
            Self::GroupLasso { alpha } | Self::Glm { alpha, .. } => *alpha = other,
            Self::LeastSquares { .. } | Self::BasisPursuit { .. } => {}
        }
        own
    }

    pub fn check(&self) -> Result<(), Error> {
        let (alpha, penalty) = self.penalty();
        if let Self::ElasticNet { .. } | Self::GroupLasso { .. } = self {
            check_setting("alpha", alpha, alpha > 0.0, "above 0 (least squares has no penalty)")?;
        } else if let Self::Ridge { noise_variance: Some(noise), .. } = *self {
            check_setting("the noise variance", noise, noise > 0.0, "above 0")?;
        }
        Ok(check_setting("alpha", alpha, alpha >= 0.0, "at least 0").and(penalty.check())?)
    }

    /// Least squares and ridge sum the squared residuals; the others take the mean loss.
    pub fn tradeoff(&self, design: &Design<'_>) -> Tradeoff {
        let cost = match self {
            Self::LeastSquares { .. } | Self::Ridge { .. } => 2.0,
            Self::Glm { loss: GlmLoss::ScaledHuber { .. }, .. } => 1.0,
            _ => return Tradeoff::mean(design, self.penalty().0),
        };
        Tradeoff { cost, strength: 2.0 * self.penalty().0 }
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
        let regulariser = Regulariser::new(self.objective.penalty().1);
        regulariser.factors(self.factors.as_deref()).structure(&self.structure)
    }

    /// The problem of some data, with the `used` columns even if they are empty.
    pub fn problem<'a>(
        &self,
        x: MatrixView<'a>,
        y: Observations<'a>,
        used: Vec<usize>,
    ) -> Result<Problem<'a>, Error> {
        let used = used.into_iter().chain(self.structure.bounded());
        self.on(&Design::covering(x, y.targets.weights, self.intercept, used)?.into(), y)
    }

    /// The problem of some targets on rows that are prepared.
    pub fn on<'a>(
        &self,
        design: &Arc<Design<'a>>,
        y: Observations<'a>,
    ) -> Result<Problem<'a>, Error> {
        let problem = match self.objective {
            Objective::Glm { loss, scale, .. } => loss.problem(design.clone(), y, scale)?,
            _ => Problem::kinked(design.clone(), Kinked::SQUARES, y.targets.values)?,
        };
        Ok(problem.regulariser(self.regulariser())?)
    }

    /// The problems of several targets on the same rows.
    pub fn each<'a>(
        &self,
        x: MatrixView<'a>,
        targets: &[&'a [f64]],
        weights: Option<&[f64]>,
    ) -> Result<Vec<Problem<'a>>, Error> {
        let design = Design::covering(x, weights, self.intercept, self.structure.bounded())?.into();
        targets.iter().map(|&y| self.on(&design, y.into())).collect()
    }

    pub fn follow(
        &self,
        start: Option<&LinearModel>,
        x: MatrixView<'_>,
        y: Observations<'_>,
        alphas: Option<&[f64]>,
        control: &Control,
    ) -> Result<Vec<Fit<LinearModel>>, Error> {
        let start = start.map(|start| start.solution_for(x)).transpose()?;
        let own = [self.objective.penalty().0];
        let objectives =
            alphas.unwrap_or(&own).iter().map(|&alpha| self.objective.at(alpha)).collect_vec();
        objectives.iter().try_for_each(Objective::check)?;
        if let Objective::BasisPursuit { .. } = self.objective {
            let fit = self.pursuit(x, y.targets, Vec::new())?.solve(start.as_ref(), control)?;
            return Ok(vec![self.model(self.objective.clone(), fit)?]);
        }
        let problem = self.problem(x, y, Vec::new())?;
        if let Objective::Glm { loss: GlmLoss::ScaledHuber { .. }, .. } = self.objective {
            let at = |objective| {
                Self { objective, ..self.clone() }.fit_scaled(&problem, y, start.clone(), control)
            };
            return objectives.into_iter().map(at).collect();
        }
        let tradeoffs =
            objectives.iter().map(|objective| objective.tradeoff(problem.design())).collect_vec();
        let mut fits = problem.path(&tradeoffs, start.as_ref(), control)?;
        // Huber's loss has no kink to leave its multipliers open, so the model need not hold them.
        let is_huber = matches!(self.objective, Objective::Glm { loss: GlmLoss::Huber { .. }, .. });
        for (fit, tradeoff) in izip!(&mut fits, tradeoffs).filter(|_| is_huber) {
            let bare = Solution { multipliers: Vec::new(), ..fit.model.clone() };
            let certificate = problem.audit(tradeoff, &bare, Some(control.gap))?.0.certificate();
            if certificate.reaches(control.gap) {
                (fit.model, fit.certificate) = (bare, certificate);
            }
        }
        izip!(objectives, fits).map(|(objective, fit)| self.model(objective, fit)).collect()
    }

    pub fn fit_on(
        &self,
        cluster: &dyn Cluster,
        start: Option<&LinearModel>,
        control: &Control,
    ) -> Result<Fit<LinearModel>, Error> {
        self.objective.check()?;
        let likelihood = match self.objective {
            Objective::Glm { loss, .. } => loss.likelihood()?,
            _ => Likelihood::Squares,
        };
        let problem =
            Spread { likelihood, intercept: self.intercept, regulariser: self.regulariser() };
        let start = start.map(|start| Solution::of(start.coefficients(), start.intercept()));
        let fit = problem.solve(
            cluster,
            |rows| self.objective.tradeoff(rows),
            start.as_ref(),
            control,
        )?;
        self.model(self.objective.clone(), fit)
    }

    /// The α at which a path begins.
    pub fn first(&self, x: MatrixView<'_>, y: Observations<'_>) -> Result<Option<f64>, Error> {
        let problem = self.problem(x, y, Vec::new())?;
        let Tradeoff { cost, strength } = self.objective.at(1.0).tradeoff(problem.design());
        Ok(problem.first_strength(PATH_START)?.map(|ratio| ratio * cost / strength))
    }
}
