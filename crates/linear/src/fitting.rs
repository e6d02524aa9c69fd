/// The methods that the settings of every linear model have, for an `impl` block. They need a method
/// `follow(start, x, y, values, control)`, which fits at each of the values of α or C, or at its own.
///
/// A model that has a path also names those values, and gives the power of the penalty's weight that
/// each is. Its method `first(x, y)` gives the first weight.
#[doc(hidden)]
#[macro_export]
macro_rules! fitting {
    ($targets:ty => $model:ty, $($intercept:tt).+ $(, $label:ident)?) => {
        /// Sets whether there is an intercept.
        pub fn intercept(mut self, intercept: bool) -> Self {
            self.$($intercept).+ = intercept;
            self
        }

        /// Fits to the default gap.
        pub fn fit<'y $(, $label: Label + 'y)?>(
            &self, x: MatrixView<'_>, y: impl Into<$targets>,
        ) -> Result<Fit<$model>, Error> {
            self.fit_with(x, y, &Control::default())
        }

        /// Fits under a [`Control`].
        pub fn fit_with<'y $(, $label: Label + 'y)?>(
            &self, x: MatrixView<'_>, y: impl Into<$targets>, control: &Control,
        ) -> Result<Fit<$model>, Error> {
            Ok(self.follow(None, x, y.into(), None, &control.start()?)?.remove(0))
        }

        /// Fits from an earlier model with the same features, and any classes the same. Its
        /// settings and rows may have been others.
        pub fn resume<'y $(, $label: Label + 'y)?>(
            &self, start: &$model, x: MatrixView<'_>, y: impl Into<$targets>, control: &Control,
        ) -> Result<Fit<$model>, Error> {
            Ok(self.follow(Some(start), x, y.into(), None, &control.start()?)?.remove(0))
        }
    };
    ($(#[$doc:meta])* fn $values:ident ^ $power:literal, $targets:ty => $model:ty $(, $label:ident)?) => {
        /// A fit at each of some values of α or C, in the order given. They are solved from the
        /// strongest penalty down, each from the last, and share one time limit.
        pub fn path<'y $(, $label: Label + 'y)?>(
            &self, x: MatrixView<'_>, y: impl Into<$targets>, $values: &[f64], control: &Control,
        ) -> Result<Vec<Fit<$model>>, Error> {
            self.follow(None, x, y.into(), Some($values), &control.start()?)
        }

        $(#[$doc])*
        pub fn $values<'y $(, $label: Label + 'y)?>(
            &self, x: MatrixView<'_>, y: impl Into<$targets>, points: usize, min_ratio: f64,
        ) -> Result<Vec<f64>, Error> {
            let weights = $crate::geometric(self.first(x, y.into())?.unwrap_or(1.0), points, min_ratio)?;
            Ok(weights.into_iter().map(|weight| weight.powi($power)).collect())
        }
    };
}
