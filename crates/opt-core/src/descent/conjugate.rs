//! Preconditioned conjugate gradients, for systems too large to factorise.

use dualfit_matrix::vector;

/// The reduction of the residual's energy at which a run ends. Much further, rounding in the
/// product takes over, and on a singular system it would lead away from the solution.
const REDUCTION: f64 = 1e-18;

/// Approaches the solution of Hx = b from 0, for a positive semidefinite H that `product` applies.
/// `precondition` applies an approximation of H⁻¹.
///
/// After each step `stop` sees the residual b − Hx, and how far xᵀHx − 2bᵀx has fallen.
pub fn solve(
    product: impl Fn(&[f64]) -> Vec<f64>,
    precondition: impl Fn(&[f64]) -> Vec<f64>,
    b: &[f64],
    mut stop: impl FnMut(&[f64], f64) -> bool,
) -> Vec<f64> {
    let (mut x, mut direction, mut residual) = (vec![0.0; b.len()], vec![0.0; b.len()], b.to_vec());
    let mut steepest = precondition(b);
    let first = vector::dot(b, &steepest);
    let (mut energy, mut previous, mut fallen) = (first, f64::INFINITY, 0.0);
    // Exact arithmetic ends in as many steps as there are unknowns; rounding delays it.
    for _ in 0..10 * (b.len() + 100) {
        if energy <= REDUCTION * first {
            break;
        }
        direction.iter_mut().zip(&steepest).for_each(|(p, z)| *p = z + energy / previous * *p);
        let image = product(&direction);
        let length = energy / vector::dot(&direction, &image);
        if !(length > 0.0 && length.is_finite()) {
            break;
        }
        vector::axpy(length, &direction, &mut x);
        vector::axpy(-length, &image, &mut residual);
        fallen += length * energy;
        if stop(&residual, fallen) {
            break;
        }
        steepest = precondition(&residual);
        (previous, energy) = (energy, vector::dot(&residual, &steepest));
    }
    x
}

/// The entrywise product, which applies a diagonal matrix.
pub fn times(diagonal: &[f64], v: &[f64]) -> Vec<f64> {
    diagonal.iter().zip(v).map(|(m, v)| m * v).collect()
}
