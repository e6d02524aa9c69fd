//! The principal axes of centred rows Z, by the cheapest way that keeps their digits.

use dualfit_matrix::dense::add_product_metered;
use dualfit_matrix::factor::{Eigen, Svd};
use dualfit_matrix::{Mat, MatRef, Meter, Monitor, vector};

use super::centred::Centred;
use super::{Axis, lanczos};
use crate::moments::Moments;
use crate::{Error, limits};

/// The first `k` axes, with their variances in the unit of Z.
pub(super) fn principal(
    z: &Centred,
    columns: &[Moments],
    k: usize,
    monitor: &Monitor,
) -> Result<Vec<Axis>, Error> {
    /// An eigenvalue below this share of the largest has lost half its digits.
    const SMALL: f64 = 1e-7;
    let (mut formed, meter, (n, d)) = (None, monitor.meter(), z.shape());
    let iterated = iterate(z, k, &mut formed, monitor, &meter)?;
    let axes = match iterated {
        Some(axes) => axes,
        None => {
            let gram = formed.take().map_or_else(|| gram(z, monitor), Ok)?;
            let Eigen { values, vectors } = eigen(formed.insert(gram).as_ref(), monitor)?;
            let axis = |j: usize| (values[j], vectors.col_as_slice(j).to_vec());
            (0..z.order()).rev().take(k).map(axis).collect()
        }
    };

    let small = SMALL * axes[0].0;
    let is_small = |c: &Moments| c.deviation > 0.0 && (c.deviation / z.unit).powi(2) < small;
    match (z.is_tall(), axes[k - 1].0 > small) {
        (true, false) if columns.iter().any(is_small) => {
            let covariance = formed.map_or_else(|| gram(z, monitor), Ok)?;
            singular_axes(root(covariance, monitor)?.as_ref(), k, monitor)
        }
        (true, _) => Ok(axes),
        // An eigenvector u of ZZᵀ gives the direction Zᵀu.
        (false, true) => {
            let directions = z.combine(Mat::from_fn(n, k, |i, j| axes[j].1[i]).as_ref(), &meter)?;
            let axis = |j: usize| {
                let direction = vector::column(&directions, j, k);
                (axes[j].0, vector::scaled(vector::norm(&direction).recip(), &direction))
            };
            Ok((0..k).map(axis).collect())
        }
        (false, false) => {
            drop(formed);
            check_order(z)?;
            limits::check("values for a full PCA of wide rows", n * d, limits::FITTED_VALUES)?;
            monitor.reserve("a dense copy of the rows for PCA", n * d)?;
            singular_axes(MatRef::from_column_major_slice(&z.to_dense(), d, n), k, monitor)
        }
    }
}

/// Lanczos's method on the Gram matrix of Z, which is `formed` once that pays.
fn iterate(
    z: &Centred,
    k: usize,
    formed: &mut Option<Mat<f64>>,
    monitor: &Monitor,
    meter: &Meter,
) -> Result<Option<Vec<Axis>>, Error> {
    /// A product with a few columns takes this many times as long as its multiply-adds.
    const NARROW: usize = 3;
    let (order, cost) = (z.order(), z.cost_of_gram());
    let fits = check_order(z).is_ok() && monitor.reserve("", 2 * order * order).is_ok();
    let saving = z.cost_of_product().saturating_sub(NARROW * order * order);
    // So many products are usual where the variances fall. Where they do not, the ones so far are
    // the best guess of those to come.
    let (usual, mut products) = (3 * k + 80, 0);
    let mut times = |q: MatRef<f64>| {
        if formed.is_none() && fits && saving.saturating_mul(usual.max(products / 2)) >= cost {
            *formed = Some(z.gram(monitor)?);
        }
        products += q.ncols();
        let Some(gram) = formed else { return Ok(z.gram_times(q, meter)?) };
        // As the right factor, the symmetric matrix is not copied.
        let (mut product, q) = (Mat::zeros(q.ncols(), order), q.transpose().to_owned());
        add_product_metered(product.as_mut(), 1.0, q.as_ref(), gram.as_ref(), meter)
            .map_err(dualfit_matrix::Error::from)?;
        Ok(product.transpose().to_owned())
    };
    // Within the pool, a product is shared without putting the caller to sleep and waking it.
    rayon::scope(|_| lanczos::largest((order, k), &mut times, monitor, meter))
}

fn check_order(z: &Centred) -> Result<(), Error> {
    limits::check("rows and features alike for a full PCA", z.order(), limits::PCA_ORDER)
}

fn gram(z: &Centred, monitor: &Monitor) -> Result<Mat<f64>, Error> {
    check_order(z)?;
    Ok(z.gram(monitor)?)
}

pub(super) fn eigen(a: MatRef<f64>, monitor: &Monitor) -> Result<Eigen, Error> {
    Eigen::new_with(a, monitor)?.map_err(|_| Error::Overflow)
}

/// B with BBᵀ = S, in which small columns of the data keep their digits beside large ones: for the
/// deviations D and the correlations D⁻¹SD⁻¹ = VΛVᵀ, it is DV√Λ.
fn root(mut s: Mat<f64>, monitor: &Monitor) -> Result<Mat<f64>, Error> {
    let d = s.ncols();
    let deviations: Vec<f64> = (0..d).map(|j| s[(j, j)].sqrt()).collect();
    for (i, j) in (0..d).flat_map(|j| (j..d).map(move |i| (i, j))) {
        let size = deviations[i] * deviations[j];
        s[(i, j)] = if size > 0.0 { s[(i, j)] / size } else { 0.0 };
    }
    let Eigen { values, vectors } = eigen(s.as_ref(), monitor)?;
    // What rounding leaves of a zero would pass for variance between two equal, large columns.
    let zero = 4.0 * d as f64 * f64::EPSILON * values[d - 1];
    let roots = Vec::from_iter(values.iter().map(|&v| if v > zero { v.sqrt() } else { 0.0 }));
    Ok(Mat::from_fn(d, d, |i, j| deviations[i] * vectors[(i, j)] * roots[j]))
}

/// The first axes of the covariance BBᵀ.
fn singular_axes(b: MatRef<f64>, k: usize, monitor: &Monitor) -> Result<Vec<Axis>, Error> {
    let svd = Svd::new_with(b, monitor)?.map_err(|_| Error::Overflow)?;
    Ok((0..k).map(|j| (svd.values[j].powi(2), svd.left.col_as_slice(j).to_vec())).collect())
}
