//! Whether a symmetric matrix is a Gram matrix, and of which vectors.

use dualfit_matrix::factor::{Eigen, cholesky_in_place_metered};
use dualfit_matrix::{
    MatMut, MatRef, Matrix, MatrixView, Monitor, RowMatrix, Stopped, vector, zeroed,
};
use rayon::prelude::*;

use crate::features::check_size;
use crate::{Error, Kernel, Points};

/// An indefinite kernel nearly always shows it on this many rows.
const FIRST_LOOK: usize = 256;
/// The relative error of a value that was computed in single precision.
const SINGLE: f64 = 2.0 * f32::EPSILON as f64;
/// The same where its terms have cancelled, as they do in ‖x‖² − 2xᵀz + ‖z‖² far from the origin.
const CANCELLED: f64 = 256.0 * SINGLE;
/// Values of fewer digits than this are taken as exact, as counts and scores are, and not as cut short.
const FEWEST_DIGITS: usize = 4;
/// The factor between the amounts that are tried on a diagonal.
const RUNG: f64 = 8.0;

/// Rounding n² entries and factorising them moves an eigenvalue by about this much.
fn rounding(order: usize, largest: f64) -> f64 {
    (4.0 * order as f64 * f64::EPSILON * largest).max(f64::MIN_POSITIVE)
}

/// The relative error that values can have from the digits that they were kept to.
fn coarseness(values: &[f64]) -> f64 {
    /// The values that are looked at.
    const SAMPLE: usize = 257;
    let digits = |value: &f64| {
        format!("{value:e}").bytes().take_while(|&c| c != b'e').filter(u8::is_ascii_digit).count()
    };
    /// Written as a double, a single has more digits than this unless it is a round number.
    const ROUND: usize = 12;
    let sample = values.iter().filter(|value| **value != 0.0).step_by((values.len() / SAMPLE) | 1);
    let is_single = sample.clone().all(|&value| f64::from(value as f32) == value);
    match sample.map(digits).max() {
        Some(digits) if is_single && digits > ROUND => CANCELLED,
        Some(digits @ FEWEST_DIGITS..) => SINGLE.max(5.0 * 0.1_f64.powi(digits as i32)),
        _ => SINGLE,
    }
}

/// Whether no eigenvalue of a symmetric matrix is below −4nε max|Kᵢⱼ|, which is as near to zero
/// as rounding can tell. It takes one Cholesky factorisation.
pub fn is_positive_semidefinite(gram: MatrixView<'_>) -> Result<bool, Error> {
    let points = Points::new(&Kernel::Precomputed, gram, usize::MAX)?;
    Ok(points.is_definite(&Vec::from_iter(0..gram.nrows()), 0.0, &Monitor::default())?)
}

impl Points<'_> {
    /// Tells for each set of points whether its Gram matrix is positive semidefinite. Unless the
    /// kernel always is, that takes a factorisation, and the memory for one such matrix.
    ///
    /// A precomputed matrix that falls short by no more than the digits of its entries explain
    /// counts too. Its diagonal is raised until it is semidefinite, so that bounds on it are true.
    pub fn ensure_semidefinite(
        &mut self,
        sets: &[&[usize]],
        monitor: &Monitor,
    ) -> Result<Vec<bool>, Error> {
        if self.kernel.is_always_positive_semidefinite() {
            return Ok(vec![true; sets.len()]);
        }
        let lifts = sets.iter().map(|members| self.least_lift(members, monitor));
        let lifts = lifts.collect::<Result<Vec<_>, _>>()?;
        let lift = lifts.iter().flatten().fold(0.0, |most, lift| lift.max(most));
        if lift > 0.0 {
            let (n, mut values) = (self.rows.nrows(), self.rows.values().to_vec());
            values.iter_mut().step_by(n + 1).for_each(|value| *value += lift);
            self.rows = Matrix::dense(n, n, values)?;
        }
        Ok(lifts.iter().map(Option::is_some).collect())
    }

    /// About the least amount on the diagonal that makes a Gram matrix semidefinite, if its digits
    /// allow that much.
    fn least_lift(&self, members: &[usize], monitor: &Monitor) -> Result<Option<f64>, Error> {
        monitor.reserve("checking this kernel's definiteness", members.len().pow(2))?;
        let holds = |lift: f64| -> Result<bool, Stopped> {
            let first = &members[..members.len().min(FIRST_LOOK)];
            Ok((first.len() == members.len() || self.is_definite(first, lift, monitor)?)
                && self.is_definite(members, lift, monitor)?)
        };
        if holds(0.0)? {
            return Ok(Some(0.0));
        }
        if self.kernel != Kernel::Precomputed {
            return Ok(None);
        }
        // Relative errors δ in the entries move an eigenvalue by at most δ‖K‖_F.
        let (n, values) = (self.rows.nrows(), self.rows.values());
        let most = coarseness(values) * vector::norm(values);
        if !(most.is_finite() && holds(most)?) {
            return Ok(None);
        }
        let rungs = (most / rounding(n, vector::norm_max(values))).log(RUNG) as i32;
        for lift in (1..=rungs).rev().map(|rung| most / RUNG.powi(rung)) {
            if holds(lift)? {
                return Ok(Some(lift));
            }
        }
        Ok(Some(most))
    }

    /// Whether the Gram matrix plus `lift` on its diagonal is definite, but for rounding.
    fn is_definite(
        &self,
        members: &[usize],
        lift: f64,
        monitor: &Monitor,
    ) -> Result<bool, Stopped> {
        let (n, mut gram) = (members.len(), zeroed(members.len().pow(2)));
        self.fill_block(members, members, &mut gram, monitor)?;
        let lift = lift + rounding(n, vector::norm_max(&gram));
        gram.iter_mut().step_by(n + 1).for_each(|value| *value += lift);
        let gram = MatMut::from_column_major_slice_mut(&mut gram, n, n);
        Ok(cholesky_in_place_metered(gram, &monitor.meter())?.is_ok())
    }
}

/// Vectors φᵢ, one in each row, with φᵢᵀφⱼ = Kᵢⱼ (Naasen 2024, Proposition 5.3).
///
/// From K = P E Pᵀ they are the rows of P E^½, with one column for each eigenvalue that is not
/// zero, the largest first.
pub fn feature_map_of(gram: MatrixView<'_>) -> Result<Matrix, Error> {
    let (n, gram) = (gram.nrows(), symmetric(gram.by_rows())?);
    let zero = rounding(n, vector::norm_max(gram.values()));
    let Eigen { values, vectors } =
        Eigen::new(MatRef::from_column_major_slice(gram.values(), n, n))?;
    if let Some(&eigenvalue) = values.first().filter(|&&least| least < -zero) {
        return Err(Error::Indefinite { eigenvalue });
    }
    let kept: Vec<_> = (0..n).rev().take_while(|&k| values[k] > zero).collect();
    let entry = |i, k: usize| vectors[(i, k)] * values[k].sqrt();
    let map = (0..n).flat_map(|i| kept.iter().map(move |&k| entry(i, k))).collect();
    Ok(Matrix::dense(n, kept.len(), map)?)
}

/// A square matrix, dense and exactly symmetric. Triangles that differ by no more than the digits
/// of the entries explain are averaged.
pub(crate) fn symmetric(gram: RowMatrix<'_>) -> Result<RowMatrix<'_>, Error> {
    let n = gram.nrows();
    check_size(n, gram.ncols())?;
    if gram.ncols() != n {
        return Err(Error::NotSquare { rows: n, columns: gram.ncols() });
    }
    let gram = if gram.is_sparse() { gram.to_dense() } else { gram };
    let below = || (0..n).flat_map(|i| (0..i).map(move |j| (i, j)));
    if is_symmetric(gram.values(), n) {
        return Ok(gram);
    }
    let slack = 2.0 * coarseness(gram.values()) * vector::norm_max(gram.values());
    let mut values = gram.into_values();
    for (row, column) in below() {
        let (lower, upper) = (values[row * n + column], values[column * n + row]);
        if (lower - upper).abs() > slack {
            return Err(Error::NotSymmetric { row, column });
        }
        (values[row * n + column], values[column * n + row]) =
            (lower.midpoint(upper), lower.midpoint(upper));
    }
    Ok(Matrix::dense(n, n, values)?)
}

fn is_symmetric(values: &[f64], n: usize) -> bool {
    /// Rows that are compared together, so that their mirror images share cache lines.
    const BAND: usize = 32;
    (0..n).into_par_iter().step_by(BAND).all(|first| {
        let band = first..n.min(first + BAND);
        (0..band.end).all(|j| band.clone().all(|i| values[i * n + j] == values[j * n + i]))
    })
}
