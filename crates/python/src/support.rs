//! A kernel SVM's support vectors and multipliers, laid out as scikit-learn has them.

use dualfit::Matrix;
use dualfit::matrix::{Error, Storage};
use dualfit::svm::{Expansion, class_pairs};
use pyo3::prelude::*;

use crate::arrays::{Dense, Flat};

/// Support vectors come class by class. The signs are the library's: positive for the later class.
#[derive(IntoPyObject)]
pub struct Support {
    /// Each one's position among the [`Vectors`].
    order: Flat<usize>,
    /// Each one's training row.
    rows: Flat<usize>,
    /// How many each class has.
    counts: Flat<usize>,
    /// A column for each, with its multiplier against each of the other classes.
    multipliers: Dense,
    intercepts: Flat,
}

impl Support {
    /// `classes` is their number, for a classifier.
    pub fn new(expansion: &Expansion, classes: Option<usize>) -> Result<Self, Error> {
        if expansion.margins().is_some() {
            return Self::of_centres(expansion);
        }
        let (n, k) = (expansion.support().len(), classes.unwrap_or(2));
        let (mut class_of, mut multipliers) = (vec![0; n], vec![vec![0.0; n]; k - 1]);
        let mut intercepts = Vec::new();
        for ((first, second), machine) in class_pairs(k).zip(expansion.machines()) {
            // A ν-classifier's values are in units of its margin.
            let unit = classes.and(machine.width).unwrap_or(1.0);
            intercepts.push(machine.intercept / unit);
            for (&term, &beta) in machine.terms.iter().zip(&machine.multipliers) {
                let later = classes.is_some() && beta > 0.0;
                let (class, against) = if later { (second, first) } else { (first, second - 1) };
                (class_of[term], multipliers[against][term]) = (class, beta / unit);
            }
        }
        let mut order = Vec::from_iter(0..n);
        order.sort_by_key(|&term| (class_of[term], expansion.support()[term]));
        let mut counts = vec![0; classes.unwrap_or(1)];
        class_of.iter().for_each(|&class| counts[class] += 1);
        let sorted = multipliers.iter().flat_map(|row| order.iter().map(|&term| row[term]));
        Ok(Self {
            multipliers: Dense(Matrix::dense(k - 1, n, sorted.collect())?),
            rows: Flat(order.iter().map(|&term| expansion.support()[term]).collect()),
            order: Flat(order),
            counts: Flat(counts),
            intercepts: Flat(intercepts),
        })
    }

    /// Centres have no class, and each machine has a weight on all of them.
    fn of_centres(expansion: &Expansion) -> Result<Self, Error> {
        let (n, machines) = (expansion.support().len(), expansion.machines());
        let weights = machines.iter().flat_map(|machine| &machine.multipliers).copied().collect();
        Ok(Self {
            order: Flat((0..n).collect()),
            rows: Flat(expansion.support().into()),
            counts: Flat(vec![n]),
            multipliers: Dense(Matrix::dense(machines.len(), n, weights)?),
            intercepts: Flat(machines.iter().map(|machine| machine.intercept).collect()),
        })
    }
}

/// A dense array, or the values, indices and offsets of a CSR matrix.
#[derive(IntoPyObject)]
pub enum Vectors {
    Dense(Dense),
    Sparse(Flat, Flat<u32>, Flat<usize>),
}

impl From<&Matrix> for Vectors {
    fn from(x: &Matrix) -> Self {
        match x.view().storage() {
            Storage::Csr(x) => {
                Self::Sparse(Flat(x.values.into()), Flat(x.indices.into()), Flat(x.offsets.into()))
            }
            _ => Self::Dense(Dense(x.clone())),
        }
    }
}
