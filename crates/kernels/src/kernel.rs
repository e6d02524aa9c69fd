use std::fmt;
use std::sync::Arc;

use dualfit_matrix::{Matrix, MatrixView, Row, Targets, forms, zeroed};

use crate::features::check_size;
use crate::{Error, Points};

/// A kernel function k(x, z).
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the fields are the symbols of each formula")]
pub enum Kernel {
    /// xᵀz.
    Linear,
    /// (γ xᵀz + coef0)^degree.
    Poly { gamma: f64, coef0: f64, degree: u32 },
    /// exp(−γ ‖x − z‖²).
    Rbf { gamma: f64 },
    /// tanh(γ xᵀz + coef0), which in general is not positive semidefinite.
    Sigmoid { gamma: f64, coef0: f64 },
    /// Π (1 + xᵢzᵢ).
    Product,
    /// The data are kernel values already: column j holds k(x, training row j).
    Precomputed,
    /// The user's own function. A model that holds one cannot be serialised.
    Custom(Arc<dyn KernelFunction>),
    /// exp(−γ ‖x − z‖), with the Euclidean distance.
    Laplace { gamma: f64 },
}

forms! {
    [serde(tag = "kind", rename_all = "kebab-case")] enum Kernel = "Kernel" {
        Linear,
        Poly { gamma: f64, coef0: f64, degree: u32 },
        Rbf { gamma: f64 },
        Sigmoid { gamma: f64, coef0: f64 },
        Product,
        Precomputed,
        Laplace { gamma: f64 },
        #[serde(skip)] Custom => Arc<dyn KernelFunction>,
    }
}

/// A symmetric function of two rows. Closures implement it.
pub trait KernelFunction: Send + Sync {
    /// k(x, z).
    fn eval(&self, x: &[f64], z: &[f64]) -> f64;
}

impl<F: Fn(&[f64], &[f64]) -> f64 + Send + Sync> KernelFunction for F {
    fn eval(&self, x: &[f64], z: &[f64]) -> f64 {
        self(x, z)
    }
}

impl fmt::Debug for dyn KernelFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("KernelFunction")
    }
}

impl PartialEq for dyn KernelFunction {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self, other)
    }
}

impl Kernel {
    /// (γ xᵀz + coef0)^degree.
    pub fn poly(gamma: f64, coef0: f64, degree: u32) -> Self {
        Self::Poly { gamma, coef0, degree }
    }

    /// exp(−γ ‖x − z‖²).
    pub fn rbf(gamma: f64) -> Self {
        Self::Rbf { gamma }
    }

    /// exp(−γ ‖x − z‖), with the Euclidean distance. A γ that suits the data is the root of
    /// [`default_gamma`](Self::default_gamma).
    pub fn laplace(gamma: f64) -> Self {
        Self::Laplace { gamma }
    }

    /// tanh(γ xᵀz + coef0).
    pub fn sigmoid(gamma: f64, coef0: f64) -> Self {
        Self::Sigmoid { gamma, coef0 }
    }

    /// The user's own function.
    pub fn custom(function: impl KernelFunction + 'static) -> Self {
        Self::Custom(Arc::new(function))
    }

    /// γ = 1/(d · Var X), the variance taken over all entries, or 1 if they are all equal.
    pub fn default_gamma(x: MatrixView<'_>, weights: Option<&[f64]>) -> Result<f64, Error> {
        let rows = Targets { values: &vec![(); x.nrows()], weights };
        rows.check(x.nrows())?;
        let (x, d) = (x.by_rows(), x.ncols() as f64);
        let total: f64 = (0..x.nrows()).map(|i| rows.weight(i)).sum();
        let mean_of = |term: &dyn Fn(&[f64]) -> f64| {
            let terms = x.rows().enumerate().map(|(i, row)| rows.weight(i) * term(row.values()));
            terms.sum::<f64>() / (total * d)
        };
        let mean = mean_of(&|stored| stored.iter().sum());
        let variance = mean_of(&|stored| {
            let zeros = (d - stored.len() as f64) * mean * mean;
            zeros + stored.iter().map(|x| (x - mean).powi(2)).sum::<f64>()
        });
        let gamma = 1.0 / (d * variance);
        Ok(if gamma.is_normal() { gamma } else { 1.0 })
    }

    /// Refuses parameters out of range.
    pub fn check(&self) -> Result<(), Error> {
        let refuse = |name, expected, value| Err(Error::Setting { name, expected, value });
        match *self {
            Self::Poly { gamma, .. }
            | Self::Rbf { gamma }
            | Self::Laplace { gamma }
            | Self::Sigmoid { gamma, .. }
                if !(gamma > 0.0 && gamma.is_finite()) =>
            {
                refuse("gamma", "a finite number above 0", gamma)
            }
            Self::Poly { coef0, .. } | Self::Sigmoid { coef0, .. } if !coef0.is_finite() => {
                refuse("coef0", "a finite number", coef0)
            }
            _ => Ok(()),
        }
    }

    /// Whether every Gram matrix of this kernel is positive semidefinite, whatever the data.
    pub fn is_always_positive_semidefinite(&self) -> bool {
        match *self {
            Self::Linear | Self::Rbf { .. } | Self::Laplace { .. } | Self::Product => true,
            Self::Poly { coef0, .. } => coef0 >= 0.0,
            Self::Sigmoid { .. } | Self::Precomputed | Self::Custom(_) => false,
        }
    }

    /// Refuses a kernel that cannot have a model on centres, whose bounds need it to be semidefinite.
    pub fn check_centres(&self) -> Result<(), Error> {
        self.check()?;
        if self.is_always_positive_semidefinite() { Ok(()) } else { Err(Error::NoCentres) }
    }

    /// k(x, z), straight from its definition.
    pub fn eval(&self, x: &[f64], z: &[f64]) -> Result<f64, Error> {
        let row = |x| MatrixView::row_major(1, <[f64]>::len(x), x);
        row(z)?.expect_features(row(x)?.ncols())?;
        self.check()?;
        if *self == Self::Precomputed {
            return Err(Error::Precomputed);
        }
        Ok(self.of_rows(Row::Dense(x), Row::Dense(z)))
    }

    /// The matrix of k(xᵢ, zⱼ).
    pub fn gram(&self, x: MatrixView<'_>, z: MatrixView<'_>) -> Result<Matrix, Error> {
        let (m, n) = (x.nrows(), z.nrows());
        check_size(m, n)?;
        let (points, z) = (Points::new(self, x, usize::MAX)?, z.by_rows());
        let columns = points.columns_of(&z, &Vec::from_iter(0..n))?;
        let mut values = zeroed(m * n);
        columns.fill(&Vec::from_iter(0..m), values.chunks_mut(n.max(1)).collect());
        Ok(Matrix::dense(m, n, values)?)
    }

    /// The definition of each kernel. A custom one needs dense rows.
    pub(crate) fn of_rows(&self, x: Row<'_>, z: Row<'_>) -> f64 {
        let dot = || pairs(x, z).map(|(x, z)| x * z).sum::<f64>();
        match self {
            Self::Linear | Self::Precomputed => dot(),
            Self::Poly { gamma, coef0, degree } => (gamma * dot() + coef0).powf((*degree).into()),
            Self::Rbf { gamma } => (-gamma * distance(x, z)).exp(),
            Self::Laplace { gamma } => (-gamma * distance(x, z).sqrt()).exp(),
            Self::Sigmoid { gamma, coef0 } => (gamma * dot() + coef0).tanh(),
            Self::Product => pairs(x, z).map(|(x, z)| 1.0 + x * z).product(),
            Self::Custom(function) => function.eval(x.values(), z.values()),
        }
    }
}

/// ‖x − z‖².
pub(crate) fn distance(x: Row<'_>, z: Row<'_>) -> f64 {
    pairs(x, z).map(|(x, z)| (x - z).powi(2)).sum()
}

/// (xₖ, zₖ) for each column k that either row stores.
pub(crate) fn pairs<'a>(x: Row<'a>, z: Row<'a>) -> impl Iterator<Item = (f64, f64)> + 'a {
    let (mut x, mut z) = (x.iter().peekable(), z.iter().peekable());
    std::iter::from_fn(move || {
        let k = x.peek().into_iter().chain(z.peek()).map(|entry| entry.0).min()?;
        let value = |entry: Option<(usize, f64)>| entry.map_or(0.0, |entry| entry.1);
        Some((value(x.next_if(|entry| entry.0 == k)), value(z.next_if(|entry| entry.0 == k))))
    })
}
