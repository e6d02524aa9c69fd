//! Dictionaries, and basis pursuit.

use dualfit::Targets;
use dualfit::kernels::Dictionary;
use dualfit::regress::BasisPursuit;
use pyo3::prelude::*;

use crate::arrays::{Array, Dense, Vector, expect_room, optional};
use crate::model::Model;
use crate::run::{Limits, value_error};

/// `dualfit.dictionary.Atoms`.
#[derive(FromPyObject)]
pub struct Atoms<'py> {
    /// The degree, the period and the harmonics of each column.
    columns: Vec<(u32, f64, u32)>,
    centres: Option<Array<'py>>,
    width: f64,
}

impl Atoms<'_> {
    fn dictionary(&self) -> PyResult<Dictionary> {
        let mut dictionary = Dictionary::new();
        for (j, &(degree, period, harmonics)) in self.columns.iter().enumerate() {
            dictionary = dictionary.polynomial(j, degree);
            if harmonics > 0 {
                dictionary = dictionary.fourier(j, period, harmonics);
            }
        }
        if let Some(centres) = &self.centres {
            dictionary = dictionary.gaussian(centres.to_matrix()?.view(), self.width);
        }
        Ok(dictionary)
    }
}

/// Every atom at every row.
#[pyfunction]
pub fn atom_values(x: Array<'_>, atoms: Atoms<'_>) -> PyResult<Dense> {
    let dictionary = atoms.dictionary()?;
    expect_room(x.nrows().saturating_mul(dictionary.atoms().map_err(value_error)?), "the atoms")?;
    x.read(|x| Ok(Dense(dictionary.transform(x)?)))
}

/// The atoms' names, from those of the columns.
#[pyfunction]
pub fn atom_names(atoms: Atoms<'_>, columns: Vec<String>) -> PyResult<Vec<String>> {
    atoms.dictionary()?.names_from(|j| columns[j].clone()).map_err(value_error)
}

/// The best fit of least L1 norm, and whether it meets the targets.
#[pyfunction]
pub fn pursue(
    x: Array<'_>,
    y: Vector<'_>,
    weights: Option<Vector<'_>>,
    intercept: bool,
    limits: Limits,
) -> PyResult<(Model, bool)> {
    let y = Targets { values: y.as_slice()?, weights: optional(&weights)? };
    x.run(limits.control()?, |x, control| {
        let (fit, is_exact) = BasisPursuit::new().intercept(intercept).nearest(x, y, control)?;
        Ok((Model(fit.map(dualfit::Model::Linear)), is_exact))
    })
}
