//! Dictionaries of basis functions, for sparse representations.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use dualfit_matrix::{Matrix, MatrixView, Row, zeroed};
use rayon::prelude::*;

use crate::Error;
use crate::features::{check_features, check_size, times};
use crate::kernel::distance;

type Function = dyn Fn(&[f64]) -> f64 + Send + Sync;

/// A list of functions φⱼ of a row, called atoms. The constant is left to the model's intercept.
///
/// ```
/// use dualfit_kernels::{Dictionary, Matrix};
///
/// let dictionary = Dictionary::new().polynomial(0, 2).atom("|x1|", |x| x[0].abs());
/// assert_eq!(dictionary.names()?, ["x1", "x1^2", "|x1|"]);
/// let atoms = dictionary.transform(Matrix::from_rows(&[[-3.0]])?.view())?;
/// assert_eq!(atoms.values(), [-3.0, 9.0, 3.0]);
/// # Ok::<(), dualfit_kernels::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
pub struct Dictionary(Vec<Family>);

#[derive(Debug, Clone)]
enum Family {
    Polynomial { feature: usize, degree: u32 },
    Fourier { feature: usize, period: f64, harmonics: u32 },
    Gaussian { centres: Matrix, width: f64 },
    Custom(Custom),
}

#[derive(Clone)]
struct Custom(String, Arc<Function>);

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl Dictionary {
    /// A dictionary with no atoms.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds the powers 1 to `degree` of one feature. For mixed terms there is
    /// [`PolynomialFeatures`](crate::PolynomialFeatures).
    pub fn polynomial(self, feature: usize, degree: u32) -> Self {
        self.with(Family::Polynomial { feature, degree })
    }

    /// Adds cos(2πkx/period) and sin(2πkx/period) of one feature, for k from 1 to `harmonics`.
    pub fn fourier(self, feature: usize, period: f64, harmonics: u32) -> Self {
        self.with(Family::Fourier { feature, period, harmonics })
    }

    /// Adds exp(−‖x − c‖²/(2 width²)) for each row c of `centres`.
    pub fn gaussian(self, centres: MatrixView<'_>, width: f64) -> Self {
        self.with(Family::Gaussian { centres: centres.to_matrix(), width })
    }

    /// Adds the user's own function of a row.
    pub fn atom(
        self,
        name: impl Into<String>,
        function: impl Fn(&[f64]) -> f64 + Send + Sync + 'static,
    ) -> Self {
        self.with(Family::Custom(Custom(name.into(), Arc::new(function))))
    }

    fn with(mut self, family: Family) -> Self {
        self.0.push(family);
        self
    }

    /// The number of atoms.
    pub fn atoms(&self) -> Result<usize, Error> {
        check_features(self.0.iter().map(|family| family.atoms() as f64).sum())
    }

    /// The name of each atom, in order. Features are `x1`, `x2`, …
    pub fn names(&self) -> Result<Vec<String>, Error> {
        self.names_from(|j| format!("x{}", j + 1))
    }

    /// The same, where feature j is called `input(j)`.
    pub fn names_from(&self, input: impl Fn(usize) -> String) -> Result<Vec<String>, Error> {
        self.atoms()?;
        let all = self.0.iter().flat_map(|family| (0..family.atoms()).map(move |k| (family, k)));
        Ok(all.map(|(family, k)| family.name(k, &input)).collect())
    }

    /// Φ: every atom at every row, dense.
    pub fn transform(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        /// Fewer values than this are made sooner than a thread wakes.
        const TASK: usize = 1 << 12;
        let (atoms, rows) = (self.atoms()?, x.by_rows());
        check_size(x.nrows(), atoms)?;
        self.0.iter().try_for_each(|family| family.check(x))?;
        let mut values = zeroed(x.nrows() * atoms);
        let mapped = values.par_chunks_mut(atoms.max(1)).with_min_len(TASK / (atoms + 1) + 1);
        mapped.enumerate().for_each_init(Vec::new, |row, (i, mut mapped)| {
            row.clear();
            row.resize(x.ncols(), 0.0);
            rows.row(i).add_to(1.0, row);
            for family in &self.0 {
                let own;
                (own, mapped) = mapped.split_at_mut(family.atoms());
                family.fill(row, own);
            }
        });
        match Matrix::dense(x.nrows(), atoms, values) {
            Err(dualfit_matrix::Error::NotFinite { row, column, .. }) => {
                Err(Error::Atom { atom: column, row })
            }
            matrix => Ok(matrix?),
        }
    }
}

impl Family {
    fn atoms(&self) -> usize {
        match self {
            Self::Polynomial { degree, .. } => *degree as usize,
            Self::Fourier { harmonics, .. } => 2 * *harmonics as usize,
            Self::Gaussian { centres, .. } => centres.nrows(),
            Self::Custom(_) => 1,
        }
    }

    fn check(&self, x: MatrixView<'_>) -> Result<(), Error> {
        let refuse = |name, expected, value| Err(Error::Setting { name, expected, value });
        let positive = |value: f64| value > 0.0 && value.is_finite();
        match *self {
            Self::Polynomial { feature, .. } | Self::Fourier { feature, .. }
                if feature >= x.ncols() =>
            {
                refuse("an atom's feature", "below the number of features", feature as f64)
            }
            Self::Fourier { period, .. } if !positive(period) => {
                refuse("the period", "above 0", period)
            }
            Self::Gaussian { width, .. } if !positive(width) => {
                refuse("the width", "above 0", width)
            }
            Self::Gaussian { ref centres, .. } => Ok(x.expect_features(centres.ncols())?),
            _ => Ok(()),
        }
    }

    /// Writes every atom at the row x.
    fn fill(&self, x: &[f64], atoms: &mut [f64]) {
        match self {
            Self::Polynomial { feature, .. } => {
                let mut power = (1.0, 0.0);
                for atom in atoms {
                    power = times(power, x[*feature]);
                    *atom = power.0;
                }
            }
            Self::Fourier { feature, period, .. } => {
                // The remainder is exact, so a late timestamp loses no phase.
                let (sin, cos) = (TAU * (x[*feature] % period / period)).sin_cos();
                // Each harmonic is the last, turned by the first. The k-th is off by some k
                // roundings, as the cosine of k times a rounded angle would be.
                let mut wave = [1.0, 0.0];
                for pair in atoms.chunks_mut(2) {
                    wave = [wave[0] * cos - wave[1] * sin, wave[1] * cos + wave[0] * sin];
                    pair.copy_from_slice(&wave);
                }
            }
            Self::Gaussian { centres, width } => {
                for (atom, centre) in atoms.iter_mut().zip(centres.rows()) {
                    *atom = (-0.5 * distance(Row::Dense(x), centre) / (width * width)).exp();
                }
            }
            Self::Custom(Custom(_, function)) => atoms[0] = function(x),
        }
    }

    fn name(&self, k: usize, input: &dyn Fn(usize) -> String) -> String {
        match self {
            Self::Polynomial { feature, .. } if k == 0 => input(*feature),
            Self::Polynomial { feature, .. } => format!("{}^{}", input(*feature), k + 1),
            Self::Fourier { feature, period, .. } => {
                let (wave, harmonic) = (["cos", "sin"][k % 2], k / 2 + 1);
                format!("{wave}(2π·{harmonic}·{}/{period})", input(*feature))
            }
            Self::Gaussian { width, .. } => format!("gaussian(centre {}, width {width})", k + 1),
            Self::Custom(Custom(name, _)) => name.clone(),
        }
    }
}
