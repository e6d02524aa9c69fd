//! Fitted models in LIBSVM's terms.

use std::borrow::Cow;

use dualfit_matrix::Row;
use dualfit_matrix::vector::{axpy, norm_max};

use super::{Kind, Model, slot, sparse};
use crate::{
    Error, Expansion, Kernel, Label, Machine, Matrix, OneClassModel, SvcModel, SvrModel,
    class_pairs,
};

/// What the columns of the training matrix were in LIBSVM's data file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Columns<'a> {
    /// The indices from this one on: 1, or for some files 0.
    From(u32),
    /// For a precomputed kernel, these serial numbers.
    Serials(&'a [u32]),
}

/// The same machines as sums over support vectors alone. A linear solver's w is Σ βᵢxᵢ only as
/// nearly as the gap requires, so what the sum lacks becomes one more vector.
fn as_sums(expansion: &Expansion) -> Result<Cow<'_, Expansion>, Error> {
    /// A share of w that changes no digit that LIBSVM's own files keep.
    const NEGLIGIBLE: f64 = 1e-10;
    if *expansion.kernel() != Kernel::Linear {
        return check_sums(expansion).map(|()| Cow::Borrowed(expansion));
    }
    let (vectors, mut machines) = (expansion.vectors(), expansion.machines().to_vec());
    let mut rests = Vec::new();
    for machine in &mut machines {
        let Some(mut rest) = machine.coefficients.take() else { continue };
        let size = norm_max(&rest);
        for (&term, beta) in machine.terms.iter().zip(&machine.multipliers) {
            vectors.row(term).add_to(-beta, &mut rest);
        }
        if norm_max(&rest) > NEGLIGIBLE * size {
            machine.terms.push(vectors.nrows() + rests.len());
            machine.multipliers.push(1.0);
            rests.push(rest);
        }
    }
    if rests.is_empty() {
        return Ok(Cow::Borrowed(expansion));
    }
    let rows = vectors.rows().chain(rests.iter().map(|rest| Row::Dense(rest)));
    let vectors = sparse(rows, 0, vectors.ncols())?;
    Ok(Cow::Owned(Expansion::new(Kernel::Linear, vec![0; vectors.nrows()], vectors, machines)?))
}

/// Refuses planes over a kernel's features that the sums over their support vectors do not give.
fn check_sums(expansion: &Expansion) -> Result<(), Error> {
    /// The share of the largest value by which a sum may be off.
    const TOLERANCE: f64 = 0.02;
    if expansion.planes().is_none() {
        return Ok(());
    }
    let (kernel, vectors) = (expansion.kernel().clone(), expansion.vectors());
    let sum = |machine: &Machine| Machine { coefficients: None, ..machine.clone() };
    let machines = expansion.machines().iter().map(sum).collect();
    let sums = Expansion::new(kernel, expansion.support().to_vec(), vectors.clone(), machines)?;
    let (expected, mut misses) =
        (expansion.values(vectors.view())?, sums.values(vectors.view())?.into_values());
    axpy(-1.0, expected.values(), &mut misses);
    if norm_max(&misses) > TOLERANCE * norm_max(expected.values()) {
        return Err(Error::Libsvm(
            "on values this large, rounding spoils the kernel's sums; scale the data",
        ));
    }
    Ok(())
}

impl Model {
    /// Converts a classifier. The file keeps its order of classes, under the names that `label`
    /// gives them.
    pub fn from_classifier<L: Label>(
        model: &SvcModel<L>,
        label: impl Fn(&L) -> i32,
        columns: Columns<'_>,
    ) -> Result<Self, Error> {
        if model.expansion().margins().is_some() {
            return Err(Error::Libsvm(
                "it gives each support vector a class, and centres have none",
            ));
        }
        let (expansion, classes) = (&*as_sums(model.expansion())?, model.classes().len());
        let (machines, vectors) = (expansion.machines(), expansion.support().len());
        // The sign of a multiplier shows its row's class. LIBSVM's f is −f/ρ of ours.
        let (mut class_of, mut rows) = (vec![0; vectors], vec![vec![0.0; classes - 1]; vectors]);
        for ((first, second), machine) in class_pairs(classes).zip(machines) {
            for (&term, &beta) in machine.terms.iter().zip(&machine.multipliers) {
                let (own, other) = if beta > 0.0 { (second, first) } else { (first, second) };
                class_of[term] = own;
                rows[term][slot(own, other)] = -beta / machine.width.unwrap_or(1.0);
            }
        }
        let mut order = Vec::from_iter(0..vectors);
        order.sort_by_key(|&term| class_of[term]);
        let mut counts = vec![0; classes];
        class_of.iter().for_each(|&class| counts[class] += 1);

        let kind = if machines[0].width.is_some() { Kind::NuSvc } else { Kind::CSvc };
        let coefficients = Matrix::dense(vectors, classes - 1, rows.concat())?.select_rows(&order);
        let sigmoids = model.sigmoids().unwrap_or_default();
        Ok(Self {
            labels: model.classes().iter().map(label).collect(),
            counts,
            rho: machines.iter().map(|m| m.intercept / m.width.unwrap_or(1.0)).collect(),
            prob_a: sigmoids.iter().map(|sigmoid| -sigmoid.slope).collect(),
            prob_b: sigmoids.iter().map(|sigmoid| sigmoid.offset).collect(),
            ..Self::of_terms(kind, expansion, &order, coefficients, columns)?
        })
    }

    /// Converts a regressor. `error_scale` is for `svm-predict -b 1`.
    pub fn from_regressor(
        model: &SvrModel,
        error_scale: Option<f64>,
        columns: Columns<'_>,
    ) -> Result<Self, Error> {
        let nu = model.expansion().machines()[0].width.is_some();
        let kind = if nu { Kind::NuSvr } else { Kind::EpsilonSvr };
        let prob_a = Vec::from_iter(error_scale);
        Ok(Self { prob_a, ..Self::of_machine(kind, model.expansion(), columns)? })
    }

    /// Converts a novelty detector.
    pub fn from_one_class(model: &OneClassModel, columns: Columns<'_>) -> Result<Self, Error> {
        /// LIBSVM puts f = 0 outside, so rounding would decide the side of the free support
        /// vectors. Lowering ρ by this share, far less than any gap, keeps them inside.
        const ROUNDING: f64 = 1e-11;
        let mut converted = Self::of_machine(Kind::OneClass, model.expansion(), columns)?;
        converted.rho[0] -= ROUNDING * converted.rho[0].abs();
        Ok(converted)
    }

    fn of_machine(kind: Kind, expansion: &Expansion, columns: Columns<'_>) -> Result<Self, Error> {
        let expansion = &*as_sums(expansion)?;
        let machine = &expansion.machines()[0];
        let coefficients = Matrix::dense(machine.terms.len(), 1, machine.multipliers.clone())?;
        let model = Self::of_terms(kind, expansion, &machine.terms, coefficients, columns)?;
        Ok(Self { rho: vec![-machine.intercept], ..model })
    }

    /// A model that has the given support vectors, and nothing else yet.
    fn of_terms(
        kind: Kind,
        expansion: &Expansion,
        terms: &[usize],
        coefficients: Matrix,
        columns: Columns<'_>,
    ) -> Result<Self, Error> {
        let kernel = expansion.kernel().clone();
        let numbered = |serial: &dyn Fn(usize) -> f64| {
            let serials = terms.iter().map(|&term| serial(expansion.support()[term]));
            Matrix::dense(terms.len(), 1, serials.collect())
        };
        let (vectors, first_index) = match (&kernel, columns) {
            (Kernel::Product | Kernel::Laplace { .. } | Kernel::Custom(_), _) => {
                return Err(Error::Libsvm("it has no such kernel"));
            }
            (Kernel::Precomputed, Columns::From(1)) => (numbered(&|row| (row + 1) as f64)?, 0),
            (Kernel::Precomputed, Columns::Serials(serials))
                if serials.len() == expansion.vectors().ncols() && !serials.contains(&0) =>
            {
                (numbered(&|row| serials[row].into())?, 0)
            }
            (Kernel::Precomputed, _) | (_, Columns::Serials(_) | Columns::From(2..)) => {
                return Err(Error::Libsvm("the columns' indices do not suit the kernel"));
            }
            (_, Columns::From(first)) => (expansion.vectors().select_rows(terms), first),
        };
        Ok(Self {
            kind,
            kernel,
            labels: Vec::new(),
            counts: Vec::new(),
            rho: Vec::new(),
            prob_a: Vec::new(),
            prob_b: Vec::new(),
            marks: Vec::new(),
            coefficients,
            vectors,
            first_index,
        })
    }
}
