//! Logistic regression in a kernel's feature space, on a few centres.

use dualfit_compact::Loss;
use dualfit_linear::{Tradeoff, check_setting};
use dualfit_matrix::Classes;
use dualfit_opt_core::descent::probabilities;
use itertools::{Itertools, izip};
use serde::{Deserialize, Serialize};

use crate::centres::{Family, Task, fold_weights};
use crate::{
    Centres, Certificate, Control, Error, Fit, Kernel, Label, Matrix, MatrixView, Targets,
};

/// Kernel logistic regression. Above two classes it is the softmax, with a function per class.
///
/// Primal: min ½‖f‖² + C Σ log-loss over the sums f = Σ aⱼ k(cⱼ, ·) on some training rows c, with an
/// unpenalised intercept. Its dual is [`Logistic`](crate::Logistic)'s, on the centres' features.
///
/// ```
/// use dualfit_regress::{Kernel, KernelLogistic, Matrix};
///
/// let x = Matrix::from_rows(&[[0.0, 0.0], [1.0, 1.0], [0.0, 1.0], [1.0, 0.0]])?;
/// let y = ["even", "even", "odd", "odd"];
/// let fit = KernelLogistic::new(Kernel::rbf(1.0)).c(10.0).fit(x.view(), &y)?;
/// assert_eq!(fit.model.predict(x.view())?, y);
/// # Ok::<(), dualfit_regress::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct KernelLogistic {
    kernel: Kernel,
    c: f64,
    centres: usize,
    intercept: bool,
}

/// A fitted [`KernelLogistic`] regression.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Parts<L>", bound(deserialize = "L: Label + Deserialize<'de>"))]
pub struct KernelLogisticModel<L>(Parts<L>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(bound(deserialize = "L: Label + Deserialize<'de>"))]
struct Parts<L> {
    classes: Classes<L>,
    c: f64,
    sum: Centres,
}

impl<L: Label> TryFrom<Parts<L>> for KernelLogisticModel<L> {
    type Error = Error;

    fn try_from(parts: Parts<L>) -> Result<Self, Error> {
        tradeoff(parts.c)?;
        let fits = parts.sum.intercepts().len() == parts.classes.outputs();
        if fits {
            Ok(Self(parts))
        } else {
            Err(Error::Damaged("the weights do not match the classes"))
        }
    }
}

impl KernelLogistic {
    /// The most centres, unless another number is set.
    pub const CENTRES: usize = 1000;

    /// C = 1, with an intercept.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, c: 1.0, centres: Self::CENTRES, intercept: true }
    }

    /// Sets C, the weight of the loss against the penalty.
    pub fn c(self, c: f64) -> Self {
        Self { c, ..self }
    }

    /// Sets the most centres. With as many as there are rows, the model is not restricted.
    pub fn centres(self, centres: usize) -> Self {
        Self { centres, ..self }
    }

    /// Sets whether there is an intercept.
    pub fn intercept(self, intercept: bool) -> Self {
        Self { intercept, ..self }
    }

    /// Fits under the default [`Control`].
    pub fn fit<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
    ) -> Result<Fit<KernelLogisticModel<L>>, Error> {
        self.fit_with(x, y, &Control::default())
    }

    /// Fits.
    pub fn fit_with<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        control: &Control,
    ) -> Result<Fit<KernelLogisticModel<L>>, Error> {
        let y = y.into();
        Ok(self.solve(None, x, &[y], &[self.c], control)?.remove(0).remove(0))
    }

    /// Fits from an earlier model of the same classes.
    pub fn resume<'y, L: Label + 'y>(
        &self,
        start: &KernelLogisticModel<L>,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        control: &Control,
    ) -> Result<Fit<KernelLogisticModel<L>>, Error> {
        let y = y.into();
        if start.classes() != &*Classes::of(y, x.nrows())? {
            return Err(Error::OtherClasses);
        }
        Ok(self.solve(Some(&start.0.sum), x, &[y], &[self.c], control)?.remove(0).remove(0))
    }

    /// For each of the `folds`, which list their training rows, a fit at each of `cs` in place of this
    /// C. Each begins at the one before, and all share one factor.
    pub fn fit_folds<'y, L: Label + 'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        folds: &[&[usize]],
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<Fit<KernelLogisticModel<L>>>>, Error> {
        let y = y.into();
        let weights: Vec<_> = folds.iter().map(|rows| fold_weights(y, rows)).try_collect()?;
        let folds =
            weights.iter().map(|weights| Targets::weighted(y.values, weights)).collect_vec();
        self.solve(None, x, &folds, cs, control)
    }

    fn solve<L: Label>(
        &self,
        start: Option<&Centres>,
        x: MatrixView<'_>,
        folds: &[Targets<'_, L>],
        cs: &[f64],
        control: &Control,
    ) -> Result<Vec<Vec<Fit<KernelLogisticModel<L>>>>, Error> {
        let tradeoffs: Vec<_> = cs.iter().map(|&c| tradeoff(c)).try_collect()?;
        let classes: Vec<_> = folds.iter().map(|&y| Classes::of(y, x.nrows())).try_collect()?;
        let tasks: Vec<_> = izip!(&classes, folds)
            .map(|(classes, &y)| task(classes, y, x.nrows()))
            .try_collect()?;
        let family = Family {
            enough: 0.0,
            kernel: &self.kernel,
            most: self.centres,
            intercept: self.intercept,
        };
        let models = |(path, classes): (Vec<Fit<Centres>>, Classes<L>)| {
            let model = |sum, c| KernelLogisticModel(Parts { classes: classes.clone(), c, sum });
            izip!(path, cs).map(|(fit, &c)| fit.map(|sum| model(sum, c))).collect()
        };
        Ok(izip!(family.fit(start, x, &tasks, &tradeoffs, control)?, classes).map(models).collect())
    }
}

impl<L: Label> KernelLogisticModel<L> {
    /// The classes, sorted.
    pub fn classes(&self) -> &[L] {
        &self.0.classes
    }

    /// The functions: one for two classes, and otherwise one per class.
    pub fn centres(&self) -> &Centres {
        &self.0.sum
    }

    /// The scores: for two classes one column, the log-odds of the later; otherwise one per class.
    pub fn decision(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        self.0.sum.values(x)
    }

    /// The probability of each class, one row per row of `x`.
    pub fn probabilities(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        Ok(probabilities(&self.decision(x)?)?)
    }

    /// The most probable class of each row. A tie goes to the earlier class.
    pub fn predict(&self, x: MatrixView<'_>) -> Result<Vec<L>, Error> {
        Ok(self.0.classes.highest(&self.decision(x)?))
    }

    /// Recomputes the certificate from the model and the training data alone.
    pub fn certify<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
    ) -> Result<Certificate, Error>
    where
        L: 'y,
    {
        self.0.sum.certify(
            x,
            &task(&self.0.classes, y.into(), x.nrows())?,
            tradeoff(self.0.c)?,
            None,
        )
    }

    /// The same against the optimum over all functions, not only sums over the centres. That takes a
    /// product with the whole kernel matrix for each function.
    pub fn certify_unrestricted<'y>(
        &self,
        x: MatrixView<'_>,
        y: impl Into<Targets<'y, L>>,
        control: &Control,
    ) -> Result<Certificate, Error>
    where
        L: 'y,
    {
        self.0.sum.certify(
            x,
            &task(&self.0.classes, y.into(), x.nrows())?,
            tradeoff(self.0.c)?,
            Some(control),
        )
    }
}

fn task<L: Label>(classes: &Classes<L>, y: Targets<'_, L>, rows: usize) -> Result<Task, Error> {
    let numbers = classes.encode(y, rows)?.into_iter().map(|class| class as f64).collect();
    Ok(Task {
        loss: Loss::Classes(classes.len()),
        y: numbers,
        weights: y.weights.map(<[f64]>::to_vec),
    })
}

fn tradeoff(c: f64) -> Result<Tradeoff, Error> {
    check_setting("c", c, c > 0.0, "a finite number above 0")?;
    Ok(Tradeoff::cost(c))
}
