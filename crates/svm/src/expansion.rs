//! Fitted functions as sums over support vectors, and their values on new rows.

use dualfit_compact::{Factor, Solution};
use dualfit_kernels::{Kernel, Points, Vectors};
use dualfit_matrix::{Matrix, MatrixView, Monitor, Row, compensated, forms, vector};
use dualfit_opt_core::{Certificate, Control};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::compact::{self, Margin, OnCentres};
use crate::evaluation::{Shares, in_batches, renumber};
use crate::reduction::{Point, Reduction};
use crate::training::{Data, Task};

/// One function f(x) = Σ βᵢ k(xᵢ, x) + b.
#[derive(Debug, Clone, PartialEq)]
pub struct Machine {
    /// The support vector of each term, as a position in the [`Expansion`]'s list.
    pub terms: Vec<usize>,
    /// β, one for each term. For a classifier βᵢ = yᵢαᵢ.
    pub multipliers: Vec<f64>,
    /// b.
    pub intercept: f64,
    /// What a ν-SVM chose: the margin ρ of a classifier, or the half-width ε of a tube.
    pub width: Option<f64>,
    /// w over the kernel's [features](Kernel::features), where the solver kept it, as it does for
    /// the linear kernel. It then takes the place of the sum.
    pub coefficients: Option<Vec<f64>>,
}

forms! {
    struct Machine = "Machine" {
        terms: Vec<usize>,
        multipliers: Vec<f64>,
        intercept: f64,
        [serde(default, skip_serializing_if = "Option::is_none")] width: Option<f64>,
        [serde(default, skip_serializing_if = "Option::is_none")] coefficients: Option<Vec<f64>>,
    }
}

impl Machine {
    /// The machine of a point on `rows`, with those rows or its centres for its terms.
    pub(crate) fn of(rows: &[usize], point: Point) -> (Self, Option<Margin>) {
        let Point { multipliers, intercept, width, coefficients, compact, .. } = point;
        let ((terms, multipliers), margin) = match compact {
            Some(OnCentres { centres, margin }) => ((centres, multipliers), Some(margin)),
            None => (rows.iter().zip(multipliers).filter(|(_, beta)| *beta != 0.0).unzip(), None),
        };
        (Self { terms, multipliers, intercept, width, coefficients }, margin)
    }
}

/// Machines that share a kernel and one list of support vectors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Expansion {
    kernel: Kernel,
    support: Vec<usize>,
    vectors: Vectors,
    machines: Vec<Machine>,
    margins: Option<Vec<Margin>>,
}

#[derive(Deserialize)]
struct Unchecked {
    kernel: Kernel,
    support: Vec<usize>,
    vectors: Matrix,
    machines: Vec<Machine>,
    margins: Option<Vec<Margin>>,
}

impl TryFrom<Unchecked> for Expansion {
    type Error = Error;

    fn try_from(parts: Unchecked) -> Result<Self, Error> {
        Self::new(parts.kernel, parts.support, parts.vectors, parts.machines)?.with(parts.margins)
    }
}

impl Expansion {
    /// Checks and assembles the parts. `support` holds the training row of each row of `vectors`.
    /// Under a precomputed kernel those rows are empty, and as wide as the training set was long.
    pub fn new(
        kernel: Kernel,
        support: Vec<usize>,
        vectors: Matrix,
        machines: Vec<Machine>,
    ) -> Result<Self, Error> {
        kernel.check()?;
        let require = |holds: bool, what| if holds { Ok(()) } else { Err(Error::Damaged(what)) };
        require(support.len() == vectors.nrows(), "each support vector needs its row number")?;
        let in_range =
            kernel != Kernel::Precomputed || support.iter().all(|&i| i < vectors.ncols());
        require(in_range, "a support vector lies outside the precomputed kernel")?;
        require(!machines.is_empty(), "there is no machine")?;
        for Machine { terms, multipliers, intercept, width, coefficients } in &machines {
            require(terms.len() == multipliers.len(), "each term needs one multiplier")?;
            require(terms.iter().all(|&t| t < support.len()), "a term has no support vector")?;
            let fits = |w: &Vec<f64>| kernel.feature_count(vectors.ncols()) == Some(w.len());
            require(
                coefficients.as_ref().is_none_or(fits),
                "the coefficients do not fit the kernel",
            )?;
            let mut numbers = multipliers
                .iter()
                .chain([intercept])
                .chain(width)
                .chain(coefficients.iter().flatten());
            require(numbers.all(|x| x.is_finite()), "a number is not finite")?;
            require(width.is_none_or(|width| width >= 0.0), "a width is negative")?;
        }
        Ok(Self { kernel, support, vectors: vectors.into(), machines, margins: None })
    }

    fn with(self, margins: Option<Vec<Margin>>) -> Result<Self, Error> {
        if let Some(margins) = &margins {
            self.kernel.check_centres()?;
            if margins.len() != self.machines.len()
                || self.machines.iter().any(|m| m.coefficients.is_some())
            {
                return Err(Error::Damaged(
                    "each machine on centres needs its margin, and no plane",
                ));
            }
        }
        Ok(Self { margins, ..self })
    }

    /// Reads an expansion that must have exactly one machine.
    pub(crate) fn deserialize_one<'de, D: serde::Deserializer<'de>>(
        source: D,
    ) -> Result<Self, D::Error> {
        let expansion = Self::deserialize(source)?;
        match expansion.machines.len() {
            1 => Ok(expansion),
            found => Err(serde::de::Error::invalid_length(found, &"one machine")),
        }
    }

    /// Gathers machines whose terms are training rows.
    pub(crate) fn gather(
        data: &Data<'_>,
        machines: Vec<(Machine, Option<Margin>)>,
    ) -> Result<Self, Error> {
        let (mut machines, margins): (Vec<_>, Vec<_>) = machines.into_iter().unzip();
        let support = renumber(&mut machines, data.x.nrows());
        let kernel = data.kernel.clone();
        let vectors = match kernel {
            Kernel::Precomputed => {
                Matrix::csr(data.x.ncols(), vec![0; support.len() + 1], vec![], vec![])?
            }
            _ => data.x.select_rows(&support),
        };
        Self::new(kernel, support, vectors, machines)?.with(margins.into_iter().collect())
    }

    /// The kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// The training row of each support vector.
    pub fn support(&self) -> &[usize] {
        &self.support
    }

    /// The support vectors, one in each row.
    pub fn vectors(&self) -> &Matrix {
        &self.vectors
    }

    /// The machines.
    pub fn machines(&self) -> &[Machine] {
        &self.machines
    }

    /// Each machine's margin, if the support vectors are the centres of a compact model. The
    /// multipliers are then weights on the centres, and no variables of a dual.
    pub fn margins(&self) -> Option<&[Margin]> {
        self.margins.as_deref()
    }

    /// f(x), with a row for each row of `x` and a column for each machine.
    pub fn values(&self, x: MatrixView<'_>) -> Result<Matrix, Error> {
        let width = self.machines.len();
        self.map_values(x, width, |values, out| out.copy_from_slice(values))
    }

    /// A row of `width` results for each row of `x`, which `finish` makes from its values f(x).
    pub(crate) fn map_values(
        &self,
        x: MatrixView<'_>,
        width: usize,
        finish: impl Fn(&mut [f64], &mut [f64]) + Sync,
    ) -> Result<Matrix, Error> {
        x.expect_features(self.vectors.ncols())?;
        let (x, machines) = (x.by_rows(), &self.machines);
        let all = Vec::from_iter(0..x.nrows());
        if let Some(planes) = self.planes() {
            let sums = |batch: &[usize]| Ok(self.kernel.plane_values(&x, batch, &planes)?);
            return in_batches(&all, machines, width, &sums, &finish);
        }
        if self.kernel == Kernel::Precomputed {
            let sum = |m: &Machine, row: Row<'_>| {
                let terms = m.terms.iter().zip(&m.multipliers);
                terms.map(|(&t, beta)| beta * entry(row, self.support[t])).sum()
            };
            let sums = |batch: &[usize]| {
                Ok(machines.iter().flat_map(|m| batch.iter().map(|&i| sum(m, x.row(i)))).collect())
            };
            return in_batches(&all, machines, width, &sums, &finish);
        }
        if all.is_empty() {
            return Ok(Matrix::dense(0, width, Vec::new())?);
        }
        let shares = Shares::new(machines, Vec::from_iter(0..self.support.len()));
        self.vectors.with_points(&self.kernel, |points| {
            let sums =
                |batch: &[usize]| Ok(shares.sums(&points.columns_of(&x, batch)?, batch.len()));
            in_batches(&all, machines, width, &sums, &finish)
        })?
    }

    /// Each machine's w, if they all keep it.
    pub(crate) fn planes(&self) -> Option<Vec<&[f64]>> {
        self.machines.iter().map(|machine| machine.coefficients.as_deref()).collect()
    }

    /// Machine `m` on the rows of its task. Fails if it has a term on any other row.
    pub(crate) fn point(&self, m: usize, task: &Task) -> Result<Point, Error> {
        let Machine { terms, multipliers: beta, intercept, width, coefficients } =
            self.machines[m].clone();
        let mut multipliers = vec![0.0; task.rows.len()];
        for (row, beta) in terms.into_iter().map(|t| self.support[t]).zip(beta) {
            multipliers[task.rows.binary_search(&row).map_err(|_| Error::OtherData { row })?] +=
                beta;
        }
        Ok(Point { multipliers, intercept, width, coefficients, ..Point::default() })
    }

    /// Machine `m`'s multipliers on the rows of a task, as a warm start. Any data will do.
    pub(crate) fn start(&self, m: usize, task: &Task) -> Vec<f64> {
        let mut start = vec![0.0; task.rows.len()];
        for (&t, &beta) in self.machines[m].terms.iter().zip(&self.machines[m].multipliers) {
            task.rows.binary_search(&self.support[t]).into_iter().for_each(|i| start[i] = beta);
        }
        start
    }

    /// The function on a factor's centres that is nearest to machine `m`, in data of so many `rows`.
    pub(crate) fn on_centres(&self, m: usize, factor: &Factor<'_>, rows: usize) -> Solution {
        let Machine { terms, multipliers, intercept, .. } = &self.machines[m];
        let terms = terms.iter().map(|&t| self.support[t]).zip(multipliers.iter().copied());
        let (rows, terms): (Vec<_>, Vec<_>) = terms.filter(|&(row, _)| row < rows).unzip();
        let margin = self.margins.as_ref().map(|all| all[m].clone()).unwrap_or_default();
        Solution { weights: factor.project(&rows, &terms), intercepts: vec![*intercept], margin }
    }

    /// Fails unless the support vectors are the rows of `x` that they claim to be.
    pub(crate) fn check_training_rows(
        &self,
        x: &dualfit_matrix::RowMatrix<'_>,
    ) -> Result<(), Error> {
        x.view().expect_features(self.vectors.ncols())?;
        let nonzero = |entry: &(usize, f64)| entry.1 != 0.0;
        let same = |&(&row, vector): &(&usize, Row<'_>)| {
            row < x.nrows()
                && (self.kernel == Kernel::Precomputed
                    || vector.iter().filter(nonzero).eq(x.row(row).iter().filter(nonzero)))
        };
        let stranger = self.support.iter().zip(self.vectors.rows()).find(|pair| !same(pair));
        stranger.map_or(Ok(()), |(&row, _)| Err(Error::OtherData { row }))
    }

    /// The certificate of all machines, one for each task, from the data alone. With a control, that
    /// of machines on centres is for the `unrestricted` problem.
    pub(crate) fn certify(
        &self,
        reduction: &dyn Reduction,
        x: MatrixView<'_>,
        tasks: &[Task],
        unrestricted: Option<&Control>,
    ) -> Result<Certificate, Error> {
        reduction.check()?;
        let (x, started) = (x.by_rows(), unrestricted.map(Control::start).transpose()?);
        let unrestricted = started.as_ref();
        self.check_training_rows(&x)?;
        if self.margins.is_some() {
            let points = Points::new(&self.kernel, x.view(), Control::default().memory)?;
            let factor = Factor::on(&points, self.support.clone(), &Monitor::default())?;
            let part = |(m, task): (usize, &Task)| {
                let problem = compact::problem(&factor, reduction, &task.rows, task.sample())?;
                if self.machines[m].terms.iter().copied().ne(0..self.support.len()) {
                    return Err(Error::Damaged("a machine needs one weight for each centre"));
                }
                Ok(problem.certify(&self.on_centres(m, &factor, x.nrows()), unrestricted)?)
            };
            let parts = tasks.iter().enumerate().map(part);
            return Ok(Certificate::combine(parts.collect::<Result<Vec<_>, _>>()?));
        }
        let data = if self.planes().is_some() {
            Data::of_features(&self.kernel, &x)?
        } else {
            let points = Points::new(&self.kernel, x.view(), Control::default().memory)?;
            Data::of_points(&self.kernel, &x, points, tasks, &Monitor::default())?
        };
        let parts = tasks.iter().enumerate().map(|(m, task)| {
            data.certify(reduction, (m, task), self.point(m, task)?, unrestricted)
        });
        Ok(Certificate::combine(parts.collect::<Result<Vec<_>, _>>()?))
    }

    /// ‖w‖ of machine `m`, given its values f on the training rows.
    pub(crate) fn norm(&self, m: usize, values: impl Fn(usize) -> f64) -> f64 {
        let Machine { terms, multipliers, intercept, coefficients, .. } = &self.machines[m];
        let products = terms
            .iter()
            .zip(multipliers)
            .map(|(&t, beta)| beta * (values(self.support[t]) - intercept));
        coefficients
            .as_deref()
            .map_or_else(|| compensated::sum(products).max(0.0).sqrt(), vector::norm)
    }
}

fn entry(row: Row<'_>, column: usize) -> f64 {
    match row {
        Row::Dense(values) => values[column],
        Row::Sparse(indices, values) => {
            indices.binary_search(&(column as u32)).map_or(0.0, |k| values[k])
        }
    }
}
