//! One column of the quadratic model.
//!
//! The column of feature j and output k is scaled to z = xⱼ√hₖ. For a softmax hₖ is spₖ, and the
//! classes are coupled through each row's Σₖ √pₖ uₖ, where uₖ is the sum of the steps' columns.

use std::borrow::Cow;

use dualfit_matrix::{Row, simd, vector};
use itertools::izip;

use crate::Hessian;

pub(super) struct Column<'a> {
    values: Values<'a>,
    /// Where its output's u begins in a state.
    first: usize,
    /// The root mean square of its given values, weighted by h.
    pub size: f64,
    /// Its own curvature, and what is added to that.
    pub curvature: f64,
    pub damping: f64,
    /// The slope at the start, and what the damping has added.
    pub slope: f64,
}

enum Values<'a> {
    Dense(Cow<'a, [f64]>),
    /// Rows and values, and the unit of those. A sweep waits for memory, so they are in single
    /// precision. That changes the curvature of a flat direction by no more than a Gram matrix's
    /// rounding does, and the model's first slopes not at all.
    Sparse(Box<[(u32, f32)]>, f64),
}

impl<'a> Column<'a> {
    /// The `scales` are √h, output after output, or empty if all are 1. `space` is for work.
    pub fn new(
        hessian: &Hessian<'_>,
        given: Row<'a>,
        output: usize,
        scales: &[f64],
        space: &mut Vec<f64>,
    ) -> Self {
        let (n, k, h) = (hessian.design.weights.len(), hessian.outputs, &hessian.curvatures);
        let own = scales.get(output * n..(output + 1) * n);
        space.clear();
        let mass = match (given, own) {
            (Row::Dense(x), Some(own)) => {
                space.extend(izip!(x, own).map(|(x, by)| x * by));
                vector::dot(own, own)
            }
            (Row::Sparse(rows, x), Some(own)) => {
                space.extend(rows.iter().map(|&i| own[i as usize]));
                let mass = vector::dot(space, space);
                izip!(&mut *space, x).for_each(|(z, x)| *z *= x);
                mass
            }
            (_, None) => given.values().len() as f64,
        };
        let z = if own.is_some() { space } else { given.values() };
        let squares = vector::dot(z, z);
        let curvature = match k {
            1 => squares,
            _ => given.iter().map(|(i, x)| x * x * h[i * k + output]).sum(),
        };
        let values = match given {
            Row::Dense(x) => {
                Values::Dense(if own.is_some() { z.to_vec().into() } else { x.into() })
            }
            Row::Sparse(rows, _) => {
                let unit = vector::power_of_two_below(vector::norm_max(z));
                let inverse = 1.0 / unit;
                Values::Sparse(
                    izip!(rows, z).map(|(&i, z)| (i, (z * inverse) as f32)).collect(),
                    unit,
                )
            }
        };
        let size = if mass > 0.0 { (squares / mass).sqrt() } else { 0.0 };
        Self { values, first: output * n, size, damping: 0.0, curvature, slope: 0.0 }
    }

    pub fn is_dense(&self) -> bool {
        matches!(self.values, Values::Dense(_))
    }

    /// The number of its values.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Dense(z) => z.len(),
            Values::Sparse(z, _) => z.len(),
        }
    }

    /// Asks for the first values of a column that will soon be read.
    #[inline(always)]
    pub fn prefetch(&self) {
        const AHEAD: usize = 32;
        if let Values::Sparse(z, _) = &self.values {
            simd::prefetch(&z[..z.len().min(AHEAD)]);
        }
    }

    #[inline(always)]
    fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match &self.values {
            Values::Dense(z) => z.iter().enumerate().for_each(|(i, &z)| visit(i, z)),
            Values::Sparse(z, unit) => {
                z.iter().for_each(|&(i, z)| visit(i as usize, unit * f64::from(z)));
            }
        }
    }

    /// Adds a step to a state. `roots` is √p, output after output, or empty for one output.
    #[inline(always)]
    pub fn push(&self, step: f64, roots: &[f64], state: &mut [f64]) {
        let u = &mut state[self.first..];
        match &self.values {
            Values::Dense(z) => vector::axpy(step, z, &mut u[..z.len()]),
            Values::Sparse(z, unit) => {
                let step = step * unit;
                z.iter().for_each(|&(i, z)| u[i as usize] += step * f64::from(z));
            }
        }
        if !roots.is_empty() {
            self.for_each(|i, z| state[roots.len() + i] += step * z * roots[self.first + i]);
        }
    }

    /// What the steps of a state have added to its slope.
    #[inline(always)]
    pub fn pull(&self, roots: &[f64], state: &[f64]) -> f64 {
        let (u, mut sums) = (&state[self.first..], [0.0; 4]);
        match &self.values {
            _ if !roots.is_empty() => {
                let (own, coupled) = (&roots[self.first..], &state[roots.len()..]);
                self.for_each(|i, z| sums[0] += z * (u[i] - own[i] * coupled[i]));
                sums[0]
            }
            Values::Dense(z) => vector::dot(z, &u[..z.len()]),
            Values::Sparse(z, unit) => {
                let ((body, tail), term) =
                    (z.as_chunks::<4>(), |&(i, z): &(u32, f32)| f64::from(z) * u[i as usize]);
                body.iter().for_each(|z| (0..4).for_each(|k| sums[k] += term(&z[k])));
                unit * ((sums[0] + sums[1])
                    + (sums[2] + sums[3])
                    + tail.iter().map(term).sum::<f64>())
            }
        }
    }
}
