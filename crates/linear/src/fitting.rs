/// The methods that the settings of every linear model have, for an `impl` block. They need a field
/// or path of fields for the intercept, and a method `solve(start, x, y, control)`.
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
            &self,
            x: MatrixView<'_>,
            y: impl Into<$targets>,
        ) -> Result<Fit<$model>, Error> {
            self.fit_with(x, y, &Control::default())
        }

        /// Fits under a [`Control`].
        pub fn fit_with<'y $(, $label: Label + 'y)?>(
            &self,
            x: MatrixView<'_>,
            y: impl Into<$targets>,
            control: &Control,
        ) -> Result<Fit<$model>, Error> {
            self.solve(None, x, y.into(), control)
        }

        /// Fits from an earlier model with the same features, and any classes the same. Its
        /// settings and rows may have been others.
        pub fn resume<'y $(, $label: Label + 'y)?>(
            &self,
            start: &$model,
            x: MatrixView<'_>,
            y: impl Into<$targets>,
            control: &Control,
        ) -> Result<Fit<$model>, Error> {
            self.solve(Some(start), x, y.into(), control)
        }
    };
}
