//! From options to the settings that each model's crate takes.

use dualfit_bayes::{Covariance, Discriminant};
use dualfit_kernels::Kernel;
use dualfit_matrix::MatrixView;
use dualfit_regress::{
    ElasticNet, Glm, GlmLoss, KernelLogistic, KernelRidge, Logistic, Ols, Penalty, Ridge, Structure,
};
use dualfit_svm::{LinearSvc, LinearSvr, Loss, Svc, Svr};

use super::spread::spread;
use super::{Family, KernelKind, LossKind, PenaltyKind, Settings};
use crate::{Error, Response};

impl Settings {
    /// These settings with every hyperparameter that the model uses filled in, some of them from
    /// the prepared features and the targets.
    pub fn resolve(&self, x: MatrixView<'_>, response: &Response) -> Result<Self, Error> {
        let mut all = self.clone();
        if self.uses("gamma") && self.gamma.is_none() {
            all.gamma =
                Some(self.usual_gamma(Kernel::default_gamma(x, response.weights.as_deref())?));
        }
        if matches!(self.model, Some(Family::Svr | Family::NuSvr | Family::LinearSvr)) {
            // Both follow the target's units, so that the fit does not depend on them.
            let spread = spread(response.values()?);
            let of_loss = if self.is_squared() { spread } else { 1.0 };
            let of_penalty = match self.penalty_kind() {
                PenaltyKind::L2 => spread,
                PenaltyKind::ElasticNet => spread.max(1.0),
                _ => 1.0,
            };
            all.c = self.c.or(Some(of_penalty / of_loss));
            all.epsilon = self.epsilon.or(self.uses("epsilon").then_some(spread / 10.0));
        }
        all.resolve_loss(response)?;
        let losses = self.model.map_or(LossKind::ALL, |family| family.row().losses);
        Ok(Self {
            c: self.uses("c").then(|| all.c()),
            alpha: self.uses("alpha").then(|| all.alpha()),
            l1_ratio: self.uses("l1-ratio").then(|| self.l1_ratio()),
            nu: self.uses("nu").then(|| self.nu()),
            loss: self.uses("loss").then(|| self.loss.unwrap_or(losses[0])),
            power: self.uses("power").then(|| self.power()),
            quantile: self.uses("quantile").then(|| self.quantile()),
            penalty: self.uses("penalty").then(|| self.penalty_kind()),
            kernel: self.uses("kernel").then(|| self.kernel_kind()),
            centres: self.most_centres().filter(|_| self.uses("centres")),
            degree: self.uses("degree").then(|| self.degree()),
            coef0: self.uses("coef0").then(|| self.coef0.unwrap_or(0.0)),
            hidden: self.uses("hidden").then(|| self.hidden().to_vec()),
            ..all
        })
    }

    pub(crate) fn c(&self) -> f64 {
        self.c.unwrap_or(1.0)
    }

    pub(crate) fn alpha(&self) -> f64 {
        self.alpha.unwrap_or(if self.model == Some(Family::Mlp) { 0.1 } else { 1.0 })
    }

    pub(crate) fn nu(&self) -> f64 {
        self.nu.unwrap_or(0.5)
    }

    fn l1_ratio(&self) -> f64 {
        if self.penalty_kind() == PenaltyKind::L1 { 1.0 } else { self.l1_ratio.unwrap_or(0.5) }
    }

    fn degree(&self) -> u32 {
        self.degree.unwrap_or(3)
    }

    pub(super) fn intercept(&self) -> bool {
        !self.no_intercept
    }

    pub(super) fn hidden(&self) -> &[usize] {
        self.hidden.as_deref().unwrap_or(&[16])
    }

    /// The penalty of a linear model. Any other counts as having L2.
    pub(crate) fn penalty_kind(&self) -> PenaltyKind {
        let own = self.model.map_or(PenaltyKind::ALL, |family| family.row().penalties);
        let given = self.penalty.filter(|penalty| own.contains(penalty));
        given.or(own.first().copied()).unwrap_or(PenaltyKind::L2)
    }

    /// C if the model has one, or else α.
    pub(crate) fn path_weight(&self) -> f64 {
        if self.uses("c") { self.c() } else { self.alpha() }
    }

    pub(crate) fn kernel_kind(&self) -> KernelKind {
        let is_plane = match self.model {
            Some(Family::Logistic) => self.centres.is_none(),
            model => model == Some(Family::HardMargin),
        };
        self.kernel.unwrap_or(if is_plane { KernelKind::Linear } else { KernelKind::Rbf })
    }

    pub(crate) fn is_kernel_logistic(&self) -> bool {
        self.model == Some(Family::Logistic) && self.kernel_kind() != KernelKind::Linear
    }

    /// The most centres, if the model is compact.
    pub fn most_centres(&self) -> Option<usize> {
        self.centres.or(self.is_kernel_logistic().then_some(KernelLogistic::CENTRES))
    }

    /// The γ that suits rows whose squared length is 1/`unit`.
    pub(crate) fn usual_gamma(&self, unit: f64) -> f64 {
        if self.kernel_kind() == KernelKind::Laplace { unit.sqrt() } else { unit }
    }

    /// The kernel of resolved settings.
    pub(crate) fn kernel(&self) -> Kernel {
        let (gamma, coef0) = (self.gamma.unwrap_or(1.0), self.coef0.unwrap_or(0.0));
        match self.kernel_kind() {
            KernelKind::Linear => Kernel::Linear,
            KernelKind::Poly => Kernel::poly(gamma, coef0, self.degree()),
            KernelKind::Rbf => Kernel::rbf(gamma),
            KernelKind::Sigmoid => Kernel::sigmoid(gamma, coef0),
            KernelKind::Laplace => Kernel::laplace(gamma),
            KernelKind::Product => Kernel::Product,
            KernelKind::Precomputed => Kernel::Precomputed,
        }
    }

    fn penalty(&self) -> Penalty {
        match self.penalty_kind() {
            PenaltyKind::L2 => Penalty::L2,
            PenaltyKind::L1 => Penalty::L1,
            PenaltyKind::ElasticNet => Penalty::ElasticNet(self.l1_ratio()),
            PenaltyKind::None => Penalty::None,
            PenaltyKind::Group => Penalty::Group,
        }
    }

    pub(crate) fn is_squared(&self) -> bool {
        matches!(self.loss, Some(LossKind::SquaredHinge | LossKind::SquaredEpsilonInsensitive))
    }

    pub(super) fn ols(&self) -> Ols {
        Ols::new().intercept(self.intercept()).structure(self.structure())
    }

    pub(crate) fn ridge(&self) -> Ridge {
        Ridge::new(self.alpha()).intercept(self.intercept()).structure(self.structure())
    }

    /// The kernel ridge regression that resolved settings describe.
    pub fn kernel_ridge(&self) -> KernelRidge {
        KernelRidge::new(self.kernel(), self.alpha())
            .centres(self.centres)
            .intercept(self.intercept())
    }

    pub(super) fn kernel_logistic(&self) -> KernelLogistic {
        let logistic = KernelLogistic::new(self.kernel()).c(self.c()).intercept(self.intercept());
        logistic.centres(self.centres.unwrap_or(KernelLogistic::CENTRES))
    }

    pub(super) fn elastic_net(&self) -> ElasticNet {
        let net = match self.penalty_kind() {
            PenaltyKind::Group => ElasticNet::group_lasso(self.alpha()),
            _ => ElasticNet::new(self.alpha(), self.l1_ratio()),
        };
        net.intercept(self.intercept()).structure(self.structure())
    }

    pub(super) fn glm(&self) -> Glm {
        let loss: GlmLoss = self.glm_loss().expect("a row with this solver has a loss");
        let glm = Glm::new(loss).alpha(self.alpha()).penalty(self.penalty());
        glm.intercept(self.intercept()).structure(self.structure())
    }

    pub(super) fn logistic(&self) -> Logistic<Structure> {
        let logistic = Logistic::new().c(self.c()).penalty(self.penalty());
        logistic.intercept(self.intercept()).structure(self.structure())
    }

    /// The classifier that resolved settings describe, as a [`Grid`](dualfit_svm::Grid) takes it.
    pub fn svc(&self) -> Svc {
        let svc = Svc::new(self.kernel()).c(self.c()).centres(self.centres);
        svc.probability(self.probability).intercept(self.intercept())
    }

    pub(crate) fn svr(&self) -> Svr {
        let svr = Svr::new(self.kernel()).c(self.c()).centres(self.centres);
        svr.epsilon(self.epsilon.unwrap_or(0.0)).intercept(self.intercept())
    }

    pub(super) fn linear_svc(&self) -> LinearSvc<Structure> {
        let loss = if self.is_squared() { Loss::SquaredHinge } else { Loss::Hinge };
        let svc = LinearSvc::new().c(self.c()).loss(loss).penalty(self.penalty());
        svc.intercept(self.intercept()).structure(self.structure())
    }

    pub(super) fn linear_svr(&self) -> LinearSvr<Structure> {
        let svr = LinearSvr::new().c(self.c()).epsilon(self.epsilon.unwrap_or(0.0));
        let svr = svr.squared(self.is_squared()).penalty(self.penalty());
        svr.intercept(self.intercept()).structure(self.structure())
    }

    pub(crate) fn discriminant(&self, covariance: Covariance) -> Discriminant {
        let model = Discriminant::new(covariance).shrinkage(self.shrinkage.unwrap_or(0.0));
        match &self.priors {
            Some(priors) => model.priors(priors.clone()),
            None => model,
        }
    }
}
