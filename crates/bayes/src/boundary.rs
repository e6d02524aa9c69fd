//! Where two classes are equally probable.

use std::cmp::Ordering;
use std::fmt;

use dualfit_matrix::{Mat, Matrix, vector};

use crate::Error;
use crate::model::Densities;
use crate::spread::Spread;

/// The function xᵀAx + bᵀx + c.
#[derive(Debug, Clone, PartialEq)]
pub struct Quadric {
    /// A, which is symmetric. It is sparse, and empty if the classes share their covariance.
    pub quadratic: Matrix,
    /// b.
    pub linear: Vec<f64>,
    /// c.
    pub constant: f64,
}

/// The shape of a boundary in the plane.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conic {
    /// The covariances are equal.
    Line,
    /// One covariance is the larger in every direction.
    Ellipse,
    /// Each covariance is the larger in some direction.
    Hyperbola,
    /// The covariances agree in one direction, and the means differ in it.
    Parabola,
    /// A hyperbola's asymptotes.
    CrossingLines,
    /// The classes differ in one direction only.
    ParallelLines,
    /// One class is nowhere the more probable.
    None,
}

impl fmt::Display for Conic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Line => "line",
            Self::Ellipse => "ellipse",
            Self::Hyperbola => "hyperbola",
            Self::Parabola => "parabola",
            Self::CrossingLines => "crossing lines",
            Self::ParallelLines => "parallel lines",
            Self::None => "no boundary",
        })
    }
}

impl Densities {
    fn check_class(&self, class: usize) -> Result<(), Error> {
        let classes = self.classes();
        if class < classes { Ok(()) } else { Err(Error::NoClass { class, classes }) }
    }

    /// g₁ − g₀ as a function of x − `origin`, with P = Σ⁻¹ and μ measured from the origin too:
    /// A = ½(P₀ − P₁), b = P₁μ₁ − P₀μ₀, and c is the value at the origin.
    pub(crate) fn boundary(
        &self,
        first: usize,
        second: usize,
        origin: &[f64],
    ) -> Result<Quadric, Error> {
        self.check_class(first.max(second))?;
        let [m0, m1] = [first, second].map(|k| self.mean_from(k, origin));
        let combine = |sign: f64| Vec::from_iter(m1.iter().zip(&m0).map(|(a, b)| a + sign * b));
        let (linear, distances) = if self.parameters.covariance.is_shared() {
            // The difference of the means first: it is small where they are large.
            let w = self.spread(0).solve(&combine(-1.0));
            let distances = vector::dot(&w, &combine(1.0));
            (w, distances)
        } else {
            let (w0, mut w) = (self.spread(first).solve(&m0), self.spread(second).solve(&m1));
            let distances = vector::dot(&w, &m1) - vector::dot(&w0, &m0);
            vector::axpy(-1.0, &w0, &mut w);
            (w, distances)
        };
        Ok(Quadric {
            quadratic: self.quadratic(first, second)?,
            linear: self.widen(linear),
            constant: self.peak(second) - self.peak(first) - distances / 2.0,
        })
    }

    fn quadratic(&self, first: usize, second: usize) -> Result<Matrix, Error> {
        let (columns, d) = (&self.parameters.columns, self.parameters.means.ncols());
        let (mut offsets, mut indices, mut values) = (vec![0; d + 1], Vec::new(), Vec::new());
        let mut push = |i: usize, j: usize, p0: f64, p1: f64| {
            offsets[columns[i] + 1] += 1;
            indices.push(columns[j] as u32);
            values.push((p0 - p1) / 2.0);
        };
        let m = columns.len();
        match (self.spread(first), self.spread(second)) {
            _ if self.parameters.covariance.is_shared() => {}
            (Spread::Full(s0), Spread::Full(s1)) => {
                let [p0, p1] = [s0, s1].map(|factor| {
                    let mut precision = Mat::identity(m, m);
                    factor.solve_columns(precision.as_mut());
                    precision
                });
                for (i, j) in (0..m).flat_map(|i| (0..m).map(move |j| (i, j))) {
                    let lower = (i.max(j), i.min(j));
                    push(i, j, p0[lower], p1[lower]);
                }
            }
            (s0, s1) => {
                let [p0, p1] = [s0, s1].map(|spread| spread.solve(&vec![1.0; m]));
                (0..m).for_each(|j| push(j, j, p0[j], p1[j]));
            }
        }
        (0..d).for_each(|i| offsets[i + 1] += offsets[i]);
        Matrix::csr(d, offsets, indices, values).map_err(|_| Error::Overflow)
    }

    /// Classifies the boundary about the first class's mean and in units of its deviations, so
    /// that neither an offset nor a unit changes the answer.
    pub(crate) fn conic(&self, first: usize, second: usize) -> Result<Conic, Error> {
        self.parameters.means.view().expect_features(2)?;
        self.check_class(first)?;
        let q = self.boundary(first, second, self.parameters.means.row(first).values())?;
        let m = self.parameters.columns.len();
        let precision =
            |j| self.spread(first).solve(&Vec::from_iter((0..m).map(|i| f64::from(i == j))))[j];
        let unit = self.widen((0..m).map(|j| precision(j).sqrt().recip()));
        let a = q.quadratic.to_dense();
        let a = |i: usize, j: usize| a.values()[2 * i + j] * unit[i] * unit[j];
        Ok(classify([a(0, 0), a(0, 1), a(1, 1)], [0, 1].map(|j| q.linear[j] * unit[j]), q.constant))
    }
}

/// Turns to the axes of A, and completes the square along each that is curved.
fn classify([a00, a01, a11]: [f64; 3], b: [f64; 2], mut c: f64) -> Conic {
    /// In standard deviations: far above rounding, and far below what a sample could show.
    const ZERO: f64 = 1e-9;
    let sign = |x: f64| if x.abs() <= ZERO { Ordering::Equal } else { x.total_cmp(&0.0) };
    let (sin, cos) = ((2.0 * a01).atan2(a00 - a11) / 2.0).sin_cos();
    let (mut curvatures, mut sloped) = (Vec::new(), false);
    for [u, v] in [[cos, sin], [-sin, cos]] {
        let (curvature, slope) =
            (a00 * u * u + 2.0 * a01 * u * v + a11 * v * v, b[0] * u + b[1] * v);
        if sign(curvature).is_eq() {
            sloped |= sign(slope).is_ne();
        } else {
            c -= slope * slope / (4.0 * curvature);
            curvatures.push(sign(curvature));
        }
    }
    match curvatures[..] {
        [] if sloped => Conic::Line,
        [_] if sloped => Conic::Parabola,
        [one] if one == sign(-c) => Conic::ParallelLines,
        [one, other] if one != other && sign(c).is_eq() => Conic::CrossingLines,
        [one, other] if one != other => Conic::Hyperbola,
        [one, _] if one == sign(-c) => Conic::Ellipse,
        _ => Conic::None,
    }
}
