//! The solvers of the models' crates, behind one interface.

use dualfit_bayes::Discriminant;
use dualfit_matrix::MatrixView;
use dualfit_neural::{Mlp, MlpClassifier, MlpRegressor, Perceptron};
use dualfit_opt_core::{Control, Fit};
use dualfit_regress::{
    BasisPursuit, Cluster, ElasticNet, Glm, KernelLogistic, KernelRidge, Logistic, Ols, Ridge,
    Structure,
};
use dualfit_svm::{HardMargin, LinearSvc, LinearSvr, NuSvc, NuSvr, OneClass, Svc, Svr};

use super::Model;
use crate::{Error, Response, Task};

/// The settings that a model's crate takes, whatever their type.
pub(crate) trait Solver {
    fn solve(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        start: Option<&Model>,
        control: &Control,
    ) -> Result<Fit<Model>, Error>;

    /// Whether its fits are of this kind.
    fn makes(&self, model: &Model) -> bool;

    /// Fits several targets at once, if they can share most of the work.
    fn solve_several(
        &self,
        _: MatrixView<'_>,
        _: &[&[f64]],
        _: Option<&[f64]>,
        _: &Control,
    ) -> Result<Option<Vec<Fit<Model>>>, Error> {
        Ok(None)
    }

    /// For each fold, given by its training rows, a fit at each of the `weights`, if they can share
    /// a factor of the kernel.
    fn solve_folds(
        &self,
        _: MatrixView<'_>,
        _: &Response,
        _: &[&[usize]],
        _: &[f64],
        _: &Control,
    ) -> Result<Vec<Vec<Fit<Model>>>, Error> {
        Ok(Vec::new())
    }

    /// Fits to rows that lie on a cluster, if it can. A classifier's have so many classes.
    fn solve_on(
        &self,
        _: &dyn Cluster,
        _: usize,
        _: Option<&Model>,
        _: &Control,
    ) -> Result<Option<Fit<Model>>, Error> {
        Ok(None)
    }

    fn as_path(&self) -> Option<&dyn PathSolver> {
        None
    }
}

/// A solver that follows a path. Its weights are values of C if the model has one, or else of α.
pub(crate) trait PathSolver {
    /// From the strongest penalty that matters down to `min_ratio` of it.
    fn weights(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        points: usize,
        min_ratio: f64,
    ) -> Result<Vec<f64>, Error>;

    fn follow(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        weights: &[f64],
        control: &Control,
    ) -> Result<Vec<Fit<Model>>, Error>;
}

/// Each line has a solver, the [`Response`]'s method that gives its targets, its kind of [`Model`],
/// the method that gives the weights of any path, any that fits several targets, any that fits
/// several folds, and any that fits on a cluster.
macro_rules! solvers {
    ($($solver:ty: $targets:ident -> $kind:ident $(along $weights:ident)? $(; $several:ident)? $(| $folds:ident)? $(& $on:ident)?,)*) => {$(
        impl Solver for $solver {
            fn solve(
                &self,
                x: MatrixView<'_>,
                y: &Response,
                start: Option<&Model>,
                control: &Control,
            ) -> Result<Fit<Model>, Error> {
                let fit = match start {
                    Some(Model::$kind(start)) => self.resume(start, x, y.$targets()?, control),
                    _ => self.fit_with(x, y.$targets()?, control),
                };
                Ok(fit?.map(Model::$kind))
            }

            fn makes(&self, model: &Model) -> bool {
                matches!(model, Model::$kind(_))
            }

            $(solvers!(@as_path $weights);)?
            $(solvers!(@several $several);)?
            $(solvers!(@folds $folds, $targets, $kind);)?
            $(solvers!(@on $on, $targets, $kind);)?
        }
        solvers!(@path $solver, $targets, $kind $(, $weights)?);
    )*};
    (@several $several:ident) => {
        fn solve_several(
            &self,
            x: MatrixView<'_>,
            targets: &[&[f64]],
            weights: Option<&[f64]>,
            control: &Control,
        ) -> Result<Option<Vec<Fit<Model>>>, Error> {
            let fits = self.$several(x, targets, weights, control)?;
            Ok(Some(fits.into_iter().map(|fit| fit.map(Model::Linear)).collect()))
        }
    };
    (@folds $folds:ident, $targets:ident, $kind:ident) => {
        fn solve_folds(
            &self,
            x: MatrixView<'_>,
            y: &Response,
            folds: &[&[usize]],
            weights: &[f64],
            control: &Control,
        ) -> Result<Vec<Vec<Fit<Model>>>, Error> {
            let paths = self.$folds(x, y.$targets()?, folds, weights, control)?.into_iter();
            Ok(paths.map(|fits| fits.into_iter().map(|fit| fit.map(Model::$kind)).collect()).collect())
        }
    };
    (@on $on:ident, classes, $kind:ident) => {
        solvers!(@on $on, $kind, |classes| &Vec::from_iter(0..classes));
    };
    (@on $on:ident, $targets:ident, $kind:ident) => {
        solvers!(@on $on, $kind, |_classes|);
    };
    (@on $on:ident, $kind:ident, |$classes:ident| $($labels:expr)?) => {
        fn solve_on(
            &self,
            cluster: &dyn Cluster,
            $classes: usize,
            start: Option<&Model>,
            control: &Control,
        ) -> Result<Option<Fit<Model>>, Error> {
            let start = if let Some(Model::$kind(start)) = start { Some(start) } else { None };
            Ok(Some(self.$on(cluster, $($labels,)? start, control)?.map(Model::$kind)))
        }
    };
    (@as_path $weights:ident) => {
        fn as_path(&self) -> Option<&dyn PathSolver> {
            Some(self)
        }
    };
    (@path $solver:ty, $targets:ident, $kind:ident) => {};
    (@path $solver:ty, $targets:ident, $kind:ident, $weights:ident) => {
        impl PathSolver for $solver {
            fn weights(
                &self,
                x: MatrixView<'_>,
                y: &Response,
                points: usize,
                min_ratio: f64,
            ) -> Result<Vec<f64>, Error> {
                Ok(self.$weights(x, y.$targets()?, points, min_ratio)?)
            }

            fn follow(
                &self,
                x: MatrixView<'_>,
                y: &Response,
                weights: &[f64],
                control: &Control,
            ) -> Result<Vec<Fit<Model>>, Error> {
                let fits = self.path(x, y.$targets()?, weights, control)?;
                Ok(fits.into_iter().map(|fit| fit.map(Model::$kind)).collect())
            }
        }
    };
}

solvers! {
    Ols: values -> Linear; fit_several & fit_on,
    Ridge: values -> Linear along alphas; fit_several & fit_on,
    ElasticNet: values -> Linear along alphas; fit_several & fit_on,
    BasisPursuit: values -> Linear,
    KernelRidge: values -> KernelRidge | fit_folds,
    KernelLogistic: classes -> KernelLogistic | fit_folds,
    Glm: observations -> Glm along alphas & fit_on,
    Logistic<Structure>: classes -> Logistic along cs & fit_on,
    LinearSvc<Structure>: classes -> LinearSvc along cs,
    LinearSvr<Structure>: values -> LinearSvr along cs,
    Svc: classes -> Svc,
    HardMargin: classes -> Svc,
    NuSvc: classes -> Svc,
    Svr: values -> Svr,
    NuSvr: values -> Svr,
    OneClass: weights_alone -> OneClass,
    Perceptron: classes -> Perceptron,
    MlpClassifier: classes -> MlpClassifier,
    MlpRegressor: values -> MlpRegressor,
}

impl Response {
    fn weights_alone(&self) -> Result<Option<&[f64]>, Error> {
        Ok(self.weights.as_deref())
    }
}

/// A closed form needs no start.
impl Solver for Discriminant {
    fn solve(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        _: Option<&Model>,
        control: &Control,
    ) -> Result<Fit<Model>, Error> {
        Ok(self.fit_with(x, y.classes()?, control)?.map(Model::Gaussian))
    }

    fn makes(&self, model: &Model) -> bool {
        matches!(model, Model::Gaussian(_))
    }
}

impl Solver for Mlp {
    fn solve(
        &self,
        x: MatrixView<'_>,
        y: &Response,
        start: Option<&Model>,
        control: &Control,
    ) -> Result<Fit<Model>, Error> {
        match y.task() {
            Task::Regression => self.clone().regressor().solve(x, y, start, control),
            _ => self.clone().classifier().solve(x, y, start, control),
        }
    }

    fn makes(&self, model: &Model) -> bool {
        matches!(model, Model::MlpClassifier(_) | Model::MlpRegressor(_))
    }
}
