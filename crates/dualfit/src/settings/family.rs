//! The table of models. A row names a model, and says what it takes, what fits it and how it is
//! tuned.

use dualfit_bayes::Covariance;
use dualfit_neural::{Mlp, Perceptron};
use dualfit_regress::{BasisPursuit, GlmLoss};
use dualfit_svm::{HardMargin, NuSvc, NuSvr, OneClass};

use super::LossKind::{EpsilonInsensitive, Hinge, SquaredEpsilonInsensitive, SquaredHinge};
use super::PenaltyKind::{self, Group, L1, L2};
use super::choices::choice;
use super::row::Span::{Decades, Even, Log, Path};
use super::row::{Row, Unit};

macro_rules! families {
    ($($(#[$about:meta])* $variant:ident = $name:literal => $row:expr,)*) => {
        choice! {
            /// A model, under the name that `--model` takes. `docs/models.md` has the objectives.
            Family, "model" { $($(#[$about])* $variant = $name,)* }
        }

        impl Family {
            pub(crate) fn row(self) -> Row {
                match self { $(Self::$variant => $row,)* }
            }
        }
    };
}

families! {
    /// Least squares.
    Ols = "ols" => Row::numbers(|s| Box::new(s.ols()))
        .linear(&[PenaltyKind::None]),
    /// Least squares with an L2 penalty.
    Ridge = "ridge" => Row::numbers(|s| Box::new(s.ridge()))
        .takes(&["alpha"])
        .linear(&[L2])
        .search("alpha", Decades(Unit::PathStart, -7, 1, 2))
        .hypergradients(&["alpha"]),
    /// Ridge in a kernel's feature space.
    KernelRidge = "kernel-ridge" => Row::numbers(|s| Box::new(s.kernel_ridge()))
        .takes(&["alpha", "kernel", "centres", "no-intercept"])
        .search("alpha", Decades(Unit::Default, -4, 2, 1)),
    /// Least squares with an L1 or a group penalty.
    Lasso = "lasso" => Row::numbers(|s| Box::new(s.elastic_net()))
        .takes(&["alpha"])
        .linear(&[L1, Group])
        .search("alpha", Path)
        .hypergradients(&["alpha"]),
    /// Least squares with both penalties.
    ElasticNet = "elastic-net" => Row::numbers(|s| Box::new(s.elastic_net()))
        .takes(&["alpha"])
        .linear(&[PenaltyKind::ElasticNet])
        .search("alpha", Path)
        .hypergradients(&["alpha", "l1-ratio"]),
    /// The exact fit of least L1 norm.
    BasisPursuit = "basis-pursuit" => Row::numbers(|s| {
            Box::new(BasisPursuit::new().intercept(s.intercept()))
        })
        .takes(&["no-intercept"]),
    /// Logistic and softmax regression, on the features or with a kernel.
    Logistic = "logistic" => Row::classes(|s| match s.is_kernel_logistic() {
            true => Box::new(s.kernel_logistic()),
            false => Box::new(s.logistic()),
        })
        .takes(&["c", "kernel", "centres"])
        .linear(PenaltyKind::ALL)
        .search("c", Decades(Unit::Default, -2, 5, 2))
        .hypergradients(&["c"]),
    /// The soft-margin kernel classifier.
    Svc = "svc" => Row::classes(|s| Box::new(s.svc()))
        .takes(&["c", "kernel", "centres", "probability", "no-intercept"])
        .search("c", Decades(Unit::Default, -1, 3, 1))
        .hypergradients(&["c", "gamma"]),
    /// The linear classifier with the hinge or its square.
    LinearSvc = "linear-svc" => Row::classes(|s| Box::new(s.linear_svc()))
        .takes(&["c"])
        .losses(&[Hinge, SquaredHinge])
        .linear(&[L2, L1, PenaltyKind::ElasticNet, Group])
        .search("c", Decades(Unit::Default, -2, 3, 2)),
    /// The maximum-margin classifier for separable classes.
    HardMargin = "hard-margin" => Row::classes(|s| {
            Box::new(HardMargin::new(s.kernel()).intercept(s.intercept()))
        })
        .takes(&["kernel", "no-intercept"]),
    /// ε-insensitive kernel regression.
    Svr = "svr" => Row::numbers(|s| Box::new(s.svr()))
        .takes(&["c", "epsilon", "kernel", "centres", "no-intercept"])
        .search("c", Decades(Unit::Default, -2, 2, 1))
        .hypergradients(&["c", "gamma"]),
    /// The kernel classifier with ν in place of C.
    NuSvc = "nu-svc" => Row::classes(|s| {
            Box::new(NuSvc::new(s.kernel()).nu(s.nu()).probability(s.probability))
        })
        .takes(&["nu", "kernel", "probability"])
        .search("nu", Log(0.02, 0.64, 6)),
    /// Kernel regression with ν in place of ε.
    NuSvr = "nu-svr" => Row::numbers(|s| Box::new(NuSvr::new(s.kernel()).c(s.c()).nu(s.nu())))
        .takes(&["nu", "c", "kernel"])
        .search("c", Decades(Unit::Default, -2, 2, 1)),
    /// The support of one distribution, for finding outliers.
    OneClass = "one-class" => Row::new(Some(Task::Novelty), |s| {
            Box::new(OneClass::new(s.kernel()).nu(s.nu()))
        })
        .takes(&["nu", "kernel"]),
    /// Gaussian classes with the covariance σ²I.
    NearestMean = "nearest-mean" => gaussian(|s| Box::new(s.discriminant(Covariance::Spherical))),
    /// Gaussian classes with one covariance.
    Lda = "lda" => gaussian(|s| Box::new(s.discriminant(Covariance::Shared))),
    /// Gaussian classes with a covariance each.
    Qda = "qda" => gaussian(|s| Box::new(s.discriminant(Covariance::Free))),
    /// Gaussian classes with diagonal covariances.
    NaiveBayes = "naive-bayes" => gaussian(|s| Box::new(s.discriminant(Covariance::Diagonal))),
    /// Rosenblatt's perceptron.
    Perceptron = "perceptron" => Row::classes(|s| {
            Box::new(Perceptron::new().intercept(s.intercept()))
        })
        .takes(&["no-intercept"]),
    /// A feed-forward network.
    Mlp = "mlp" => Row::new(None, |s| Box::new(Mlp::new(s.hidden()).alpha(s.alpha())))
        .takes(&["hidden", "alpha"])
        .search("alpha", Decades(Unit::One, -4, 2, 1)),
    /// Linear regression with the ε-insensitive loss or its square.
    LinearSvr = "linear-svr" => Row::numbers(|s| Box::new(s.linear_svr()))
        .takes(&["c", "epsilon"])
        .losses(&[EpsilonInsensitive, SquaredEpsilonInsensitive])
        .linear(&[L2, L1, PenaltyKind::ElasticNet, Group])
        .search("c", Decades(Unit::Default, -2, 3, 2)),
    /// Counts, with a log link.
    Poisson = "poisson" => Row::glm(|_| GlmLoss::Poisson).takes(&["exposure"]),
    /// Positive amounts, with a log link.
    Gamma = "gamma" => Row::glm(|_| GlmLoss::Gamma).takes(&["exposure"]),
    /// Amounts that may be zero, with a log link.
    Tweedie = "tweedie" => Row::glm(|s| GlmLoss::Tweedie { power: s.power() })
        .takes(&["power", "exposure"]),
    /// Squares for small residuals, and absolute values for large ones.
    Huber = "huber" => Row::glm(|s| s.huber()).takes(&["delta", "epsilon"]),
    /// A quantile of the target, by the pinball loss.
    Quantile = "quantile" => Row::glm(|s| GlmLoss::Quantile { level: s.quantile() })
        .takes(&["quantile"]),
    /// A blend of linear, additive and kernel models, which finds its own hyperparameters.
    Auto = "auto" => Row::new(None, |_| Box::new(crate::model::Auto)).takes(&["probability"]),
}

fn gaussian(solver: super::row::MakeSolver) -> Row {
    Row::classes(solver).takes(&["shrinkage", "priors"]).search("shrinkage", Even(0.0, 1.0, 11))
}

/// What a model learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// A number.
    Regression,
    /// A class.
    Classification,
    /// Whether a row is like the training rows, which need no target.
    Novelty,
}

impl Family {
    /// What this model learns; `None` if the target decides.
    pub fn task(self) -> Option<Task> {
        self.row().task
    }

    /// Whether the option of this name can matter to this model.
    pub fn uses(self, option: &str) -> bool {
        let Row { task, options, penalties, losses, loss, .. } = self.row();
        match option {
            "model" | "scale" | "pca" | "features" => true,
            "gamma" | "degree" | "coef0" => options.contains(&"kernel"),
            "class-weight" | "positive-class" | "threshold" | "cost" => {
                task.is_none_or(|task| task == Task::Classification)
            }
            "penalty" => penalties.len() > 1,
            "l1-ratio" => penalties.contains(&PenaltyKind::ElasticNet),
            "penalty-group" => penalties.contains(&Group),
            "unpenalised" => self.has_path(),
            "non-negative" | "bound" => !penalties.is_empty(),
            "loss" => losses.len() > 1,
            "no-intercept" if !penalties.is_empty() => true,
            "alpha" if loss.is_some() => true,
            _ => options.contains(&option),
        }
    }

    /// Whether it has a [`RegularisationPath`](crate::RegularisationPath).
    pub fn has_path(self) -> bool {
        self.row().penalties.iter().any(|&penalty| penalty != PenaltyKind::None)
    }

    /// Sound models with options of their own for data of this shape, the best guess first.
    /// `classes` is 0 for regression.
    pub(crate) fn candidates(rows: usize, features: usize, classes: usize) -> Vec<Self> {
        use Family::*;
        /// Up to here a kernel fit takes seconds; its time grows as the square of the rows.
        const KERNEL_ROWS: usize = 50_000;
        /// With this many features, as in text, a plane separates as well as a kernel does.
        const KERNEL_FEATURES: usize = 10_000;
        /// One-vs-one fits a machine for each pair of classes.
        const KERNEL_CLASSES: usize = 100;
        let mut candidates = match classes {
            0 => vec![Svr, Ridge, ElasticNet, KernelRidge, NuSvr],
            _ => vec![Svc, Logistic, LinearSvc, NuSvc, Lda],
        };
        if rows > KERNEL_ROWS || features > rows.min(KERNEL_FEATURES) || classes > KERNEL_CLASSES {
            candidates.swap(0, 1);
        }
        candidates
    }
}
