//! The data's covariance against a computed factor, with bounds on the rounding in both.
//!
//! Let L be the computed factor of Σ, and S the exact covariance of the data. If Σ is near S, then
//! F = L⁻¹SL⁻ᵀ − I is small, and so is G = L⁻¹ΣL⁻ᵀ − I, the factor's own error.
//!
//! An error of η √(ΣᵢᵢΣⱼⱼ) in each entry changes the trace of F or G, and its Frobenius norm, by at
//! most ηκ, where κ is the [`sensitivity`](Spread::sensitivity). The same error in the entries of a
//! row changes the whitened row by only η√κ. So where κ is large, F is measured on whitened rows.

use dualfit_matrix::{Mat, MatRef, Meter, Stopped, vector};

use crate::spread::Spread;

/// The most that one operation rounds by.
pub const UNIT: f64 = f64::EPSILON / 2.0;
/// An error per dimension that is a thousandth of the default gap, and not worth a pass to lessen.
const HARMLESS: f64 = 1e-9;
/// Below this κ per dimension, a second pass would not gain two digits.
const WELL_CONDITIONED: f64 = 100.0;

/// What is known of F and G.
pub struct Whitened {
    /// The largest entry of F, as computed.
    pub largest: f64,
    /// tr F, as computed.
    trace: f64,
    /// At least the error of that trace.
    error: f64,
    /// At least ‖F‖.
    norm: f64,
    /// At least ‖G‖.
    factor_error: f64,
    /// At least the error of a whitened vector, against its length.
    vector_error: f64,
}

impl Whitened {
    /// Measures S against Σ. `s` is S as computed, with a relative error of `rounding`, unless
    /// that is Σ itself. `from_rows` gives L⁻¹SL⁻ᵀ from whitened rows.
    pub fn new(
        spread: &Spread,
        s: Option<MatRef<f64>>,
        rounding: f64,
        from_rows: impl FnOnce() -> Result<Mat<f64>, Stopped>,
        meter: &Meter,
    ) -> Result<Self, Stopped> {
        let (d, kappa) = (spread.pivots().count() as f64, spread.sensitivity(meter)?);
        // The backward error of a factorisation or a triangular solve, and of centring before it.
        let backward = UNIT * if spread.is_diagonal() { 4.0 } else { d + 4.0 };
        let (factor_error, row_error) = (backward * kappa, backward * kappa.sqrt());
        let by_entries = rounding * kappa + factor_error * if s.is_some() { 2.0 } else { 1.0 };
        let (z, error) = if by_entries > HARMLESS * d && kappa > WELL_CONDITIONED * d {
            (Some(from_rows()?), (rounding + row_error * (2.0 + row_error)) * d)
        } else {
            (s.map(|s| spread.whiten(s, meter)).transpose()?, by_entries)
        };

        let (mut trace, mut squares, mut largest) = (0.0, 0.0, 0.0_f64);
        if let Some(mut f) = z {
            for j in 0..f.ncols() {
                let (i, column) = (j.min(f.nrows() - 1), f.col_as_slice_mut(j));
                column[i] -= 1.0;
                trace += column[i];
                squares += vector::dot(column, column);
                largest = largest.max(vector::norm_max(column));
            }
        }
        // Those errors were for S = Σ, and no direction of S is longer than this many times Σ's.
        let stretch = 1.0 + squares.sqrt();
        let error = stretch * error + d * d * UNIT * largest;
        let (norm, vector_error) =
            (squares.sqrt() + error, stretch * rounding * kappa.sqrt() + row_error);
        Ok(Self { largest, trace, error, norm, factor_error, vector_error })
    }

    /// At most ln det S − ln det LLᵀ, which is ln det (I + F) ≥ tr F − ‖F‖²/(1 − ‖F‖).
    pub fn least_log_determinant(&self) -> f64 {
        self.trace - self.error - self.norm.powi(2) / (1.0 - self.norm).max(0.0)
    }

    /// At least ln det Σ + tr Σ⁻¹S − ln det LLᵀ − d, which is
    /// ln det (I + G) + tr (I + G)⁻¹(I + F) − d ≤ tr F + ‖G‖‖F‖ + ‖G‖²(1 + ‖F‖)/(1 − ‖G‖).
    pub fn most_divergence(&self) -> f64 {
        let (f, g) = (self.norm, self.factor_error);
        self.trace + self.error + g * f + g * g * (1.0 + f) * self.inverse_norm()
    }

    /// At least (μ − m)ᵀΣ⁻¹(μ − m) for the exact mean m of a class, given ‖L⁻¹(μ − m)‖ as computed.
    /// A class with a small `share` of the weight can be spread far wider than a pooled S.
    pub fn most_distance(&self, distance: f64, share: f64) -> f64 {
        (distance + self.vector_error * (distance + share.sqrt().recip())).powi(2)
            * self.inverse_norm()
    }

    /// At least ‖(I + G)⁻¹‖. The bound on G is far above what occurs, so it is capped to keep the
    /// primal finite; a model that reaches the cap is left with a wide gap anyway.
    fn inverse_norm(&self) -> f64 {
        1.0 / (1.0 - self.factor_error.min(0.5))
    }
}
