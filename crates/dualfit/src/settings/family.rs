//! The models by name, and what each of them takes.

use super::choices::choice;

choice! {
    /// A model, under the name that `--model` takes. `docs/models.md` has the objectives.
    Family, "model" {
        /// Least squares.
        Ols = "ols",
        /// Least squares with an L2 penalty.
        Ridge = "ridge",
        /// Ridge in a kernel's feature space.
        KernelRidge = "kernel-ridge",
        /// Least squares with an L1 penalty.
        Lasso = "lasso",
        /// Least squares with both penalties.
        ElasticNet = "elastic-net",
        /// The exact fit of least L1 norm.
        BasisPursuit = "basis-pursuit",
        /// Logistic and softmax regression.
        Logistic = "logistic",
        /// The soft-margin kernel classifier.
        Svc = "svc",
        /// The linear classifier with the hinge or its square.
        LinearSvc = "linear-svc",
        /// The maximum-margin classifier for separable classes.
        HardMargin = "hard-margin",
        /// ε-insensitive kernel regression.
        Svr = "svr",
        /// The kernel classifier with ν in place of C.
        NuSvc = "nu-svc",
        /// Kernel regression with ν in place of ε.
        NuSvr = "nu-svr",
        /// The support of one distribution, for finding outliers.
        OneClass = "one-class",
        /// Gaussian classes with the covariance σ²I.
        NearestMean = "nearest-mean",
        /// Gaussian classes with one covariance.
        Lda = "lda",
        /// Gaussian classes with a covariance each.
        Qda = "qda",
        /// Gaussian classes with diagonal covariances.
        NaiveBayes = "naive-bayes",
        /// Rosenblatt's perceptron.
        Perceptron = "perceptron",
        /// A feed-forward network.
        Mlp = "mlp",
    }
}

/// What a model learns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
        use Family::*;
        match self {
            Ols | Ridge | KernelRidge | Lasso | ElasticNet | BasisPursuit | Svr | NuSvr => {
                Some(Task::Regression)
            }
            Logistic | Svc | LinearSvc | HardMargin | NuSvc => Some(Task::Classification),
            NearestMean | Lda | Qda | NaiveBayes | Perceptron => Some(Task::Classification),
            OneClass => Some(Task::Novelty),
            Mlp => None,
        }
    }

    /// Whether the option of this name can matter to this model.
    pub fn uses(self, option: &str) -> bool {
        use Family::*;
        let own: &[&str] = match self {
            Ols | BasisPursuit | Perceptron => &["no-intercept"],
            Ridge | Lasso => &["alpha", "no-intercept"],
            KernelRidge => &["alpha", "kernel", "no-intercept"],
            ElasticNet => &["alpha", "l1-ratio", "no-intercept"],
            Logistic => &["c", "penalty", "l1-ratio", "no-intercept"],
            Svc => &["c", "kernel", "probability", "no-intercept"],
            LinearSvc => &["c", "loss", "no-intercept"],
            HardMargin => &["kernel", "no-intercept"],
            Svr => &["c", "epsilon", "kernel", "no-intercept"],
            NuSvc => &["nu", "kernel", "probability"],
            NuSvr => &["nu", "c", "kernel"],
            OneClass => &["nu", "kernel"],
            NearestMean | Lda | Qda | NaiveBayes => &["shrinkage", "priors"],
            Mlp => &["hidden", "alpha"],
        };
        match option {
            "model" | "scale" | "pca" | "features" => true,
            "gamma" | "degree" | "coef0" => own.contains(&"kernel"),
            "class-weight" => self.task().is_none_or(|task| task == Task::Classification),
            _ => own.contains(&option),
        }
    }

    /// Sound models for data of this shape, the best guess first. `classes` is 0 for regression.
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
