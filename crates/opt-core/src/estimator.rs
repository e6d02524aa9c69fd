//! What every supervised model has in common.

use dualfit_matrix::{MatrixView, Targets};

use crate::{Control, Fit};

/// Settings that fit a model to targets of the type `T`: `f64`, or a classifier's labels.
///
/// Each type has methods of the same names, so only generic code needs this trait. The crate
/// `dualfit` opens with a cross-validation that is written over it.
pub trait Estimator<T = f64> {
    /// What a fit gives.
    type Model: Predict<T, Error = Self::Error>;
    /// Why there may be none.
    type Error: std::error::Error + Send + Sync + 'static;

    /// Fits under a [`Control`].
    fn fit_with(
        &self,
        x: MatrixView<'_>,
        y: Targets<'_, T>,
        control: &Control,
    ) -> Result<Fit<Self::Model>, Self::Error>;

    /// Fits to the default gap.
    fn fit(&self, x: MatrixView<'_>, y: Targets<'_, T>) -> Result<Fit<Self::Model>, Self::Error> {
        self.fit_with(x, y, &Control::default())
    }
}

/// A fitted model, which predicts targets of the type `T`.
pub trait Predict<T = f64> {
    /// Why rows may be refused.
    type Error: std::error::Error + Send + Sync + 'static;

    /// The prediction for each row.
    fn predict(&self, x: MatrixView<'_>) -> Result<Vec<T>, Self::Error>;
}

/// Implements the two traits by the types' own methods, with the `Error` that is in scope. Each
/// line has the generics, the type of the targets, a model, and the settings that fit it.
#[doc(hidden)]
#[macro_export]
macro_rules! estimators {
    (@predict [$($generics:tt)*] $target:ty, $model:ty) => {
        impl<$($generics)*> $crate::Predict<$target> for $model {
            type Error = Error;

            fn predict(&self, x: $crate::matrix::MatrixView<'_>) -> Result<Vec<$target>, Error> {
                <$model>::predict(self, x)
            }
        }
    };
    (@fit [$($generics:tt)*] $target:ty, $model:ty, $settings:ty $(, $own:ident: $bound:path)?) => {
        impl<$($own: $bound,)? $($generics)*> $crate::Estimator<$target> for $settings {
            type Model = $model;
            type Error = Error;

            fn fit_with(
                &self,
                x: $crate::matrix::MatrixView<'_>,
                y: $crate::matrix::Targets<'_, $target>,
                control: &$crate::Control,
            ) -> Result<$crate::Fit<$model>, Error> {
                <$settings>::fit_with(self, x, y, control)
            }
        }
    };
    ($($generics:tt $target:ty: $model:ty = $($settings:ty $(where $own:ident: $bound:path)?),+;)+) => {$(
        $crate::estimators!(@predict $generics $target, $model);
        $($crate::estimators!(@fit $generics $target, $model, $settings $(, $own: $bound)?);)+
    )+};
}
