//! The gap of a sum over centres, from two passes.
//!
//! The first gives the scores. On those, as the only features, the linear core finds a dual point θ
//! and the rows' Fenchel-Young terms. The second gives the term of the features, ½‖w − Zᵀθ‖².

use dualfit_linear::Certificate;
use dualfit_matrix::{MatrixView, Monitor, compensated, vector};
use dualfit_opt_core::Control;
use dualfit_opt_core::audit::{Audit, FEW_ROUNDINGS};
use itertools::{Itertools, izip};

use crate::{Problem, Result, Solution};

/// With this target the core keeps to plain arithmetic, and leaves θ as the scores give it.
const PLAIN: f64 = 0.5;
/// A function that the others span to this share of its norm gets no direction of its own.
const SPANNED: f64 = 1e-13;

/// The values of a solution's functions on the rows, and a bound on their errors.
#[derive(Clone)]
pub(crate) struct Values {
    pub values: Vec<f64>,
    pub error: f64,
}

impl Values {
    /// The values with the solution's intercepts.
    pub fn scores(&self, solution: &Solution) -> Vec<f64> {
        izip!(&self.values, solution.intercepts.iter().cycle()).map(|(f, b)| f + b).collect()
    }
}

impl Problem<'_> {
    /// Recomputes a solution's certificate from it and the data alone.
    ///
    /// With a control it is the certificate in the `unrestricted` problem, over all functions of the
    /// kernel's space, which takes one product with the whole Gram matrix. θ is feasible there too,
    /// and its dual value is less by at most ½‖Σθᵢφ(xᵢ) − f‖².
    pub fn certify(
        &self,
        solution: &Solution,
        unrestricted: Option<&Control>,
    ) -> Result<Certificate> {
        self.check(solution)?;
        let monitor = unrestricted
            .map(Control::start)
            .transpose()?
            .map(|own| own.monitor())
            .unwrap_or_default();
        let (mut audit, theta) =
            self.audit(solution, &self.evaluate(solution, &monitor)?, &monitor)?;
        if unrestricted.is_none() {
            return Ok(audit.certificate());
        }
        monitor.check()?;
        let centres = &self.factor.centres;
        let members = self.rows.iter().merge(centres).copied().dedup().collect_vec();
        let places =
            |rows: &[usize]| rows.iter().map(|i| members.partition_point(|j| j < i)).collect_vec();
        for c in 0..self.outputs {
            let theta = vector::column(&theta, c, self.outputs);
            let delta = vector::minus(
                &vector::scatter(&theta, &places(&self.rows), members.len()),
                &vector::scatter(self.function(solution, c), &places(centres), members.len()),
            );
            let product = self.factor.points.product(&members, &delta, &monitor)?;
            let doubt: f64 = izip!(&delta, &product.errors).map(|(d, error)| d.abs() * error).sum();
            let distance =
                0.5 * self.at.strength * (compensated::dot(&delta, &product.values) + 2.0 * doubt);
            audit.dual = audit.dual.map(|dual| (dual - distance).max(0.0));
            (audit.gap, audit.gain) = (audit.gap + distance, audit.gain + distance);
        }
        Ok(audit.certificate())
    }

    pub(crate) fn evaluate(&self, solution: &Solution, monitor: &Monitor) -> Result<Values> {
        let values = self.factor.values(&self.rows, &solution.weights, self.outputs, monitor)?;
        Ok(Values { values, error: self.error(&self.rows, solution) })
    }

    /// Bounds the error in a solution's values on some rows.
    pub(crate) fn error(&self, rows: &[usize], solution: &Solution) -> f64 {
        let (points, centres) = (self.factor.points, &self.factor.centres);
        let m = centres.len();
        let largest = |j: usize| vector::norm_max(&vector::column(&solution.weights, j, m));
        let largest = (0..m).map(largest).collect_vec();
        vector::norm_max(&points.rounding_on(rows, centres, &largest, m, 0.0))
    }

    /// The audit, and θ. If the second pass is stopped, the dual point is 0.
    pub(crate) fn audit(
        &self,
        solution: &Solution,
        at: &Values,
        monitor: &Monitor,
    ) -> Result<(Audit, Vec<f64>)> {
        let (factor, unit, k) = (self.factor, self.at.strength, self.outputs);
        let (points, centres, point) = (factor.points, &factor.centres, self.point(solution));
        let (mut audit, theta) = self.audit_rows(solution, &point, at)?;
        // The error of an entry of the centres' Gram matrix, for a unit diagonal.
        let sizes = centres.iter().map(|&j| points.diagonal(j).sqrt()).collect_vec();
        let relative =
            |errors: Vec<f64>| izip!(errors, &sizes).map(|(e, size)| e / size).fold(0.0, f64::max);
        let even = sizes.iter().map(|size| 1.0 / (size * sizes.len() as f64)).collect_vec();
        let entry = relative(points.rounding(centres, &even, centres.len(), 0.0));
        // That matrix is at least this share of LLᵀ.
        let share = 1.0 - entry * factor.growth;

        let pull = factor.pull(&self.rows, &theta, k, monitor).ok().filter(|_| share > 0.5);
        let (mut gap, mut bound, mut floor, mut in_norm) = (0.0, 0.0, 0.0, 0.0);
        for (c, own) in point.chunks(factor.order()).enumerate() {
            let mass: f64 =
                izip!(self.function(solution, c), &sizes).map(|(a, size)| a.abs() * size).sum();
            in_norm += 0.5 * entry * mass * mass;
            let Some(pull) = &pull else { continue };
            let miss = vector::minus(&own[1..], &pull[c * own.len() + 1..][..centres.len()]);
            let depth = factor.depth(self.rows.len());
            let in_sums =
                points.rounding_on(centres, &self.rows, &vector::column(&theta, c, k), depth, 0.0);
            let (norm, error) =
                (vector::norm(&miss), factor.growth.sqrt() * (relative(in_sums) + entry * mass));
            gap += 0.5 * norm * norm;
            bound += 0.5 * (norm + error).powi(2) / share;
            floor += 4.0 * error * error;
            audit.kkt.stationarity = audit.kkt.stationarity.max(unit * vector::norm_max(&miss));
        }
        audit.primal += unit * in_norm;
        let lower = |dual: f64| (dual - unit * (in_norm + bound * (1.0 + FEW_ROUNDINGS))).max(0.0);
        audit.dual = Some(audit.dual.filter(|_| pull.is_some()).map_or(0.0, lower));
        audit.charge += unit * (2.0 * in_norm + bound - gap);
        audit.gap = if pull.is_some() { audit.gap + unit * gap } else { audit.primal };
        (audit.doubt, audit.floor) =
            (audit.doubt + unit * (bound - gap), audit.floor + unit * floor);
        Ok((audit, theta))
    }

    /// The core's audit and θ, on orthonormal directions that span the solution's functions.
    fn audit_rows(
        &self,
        solution: &Solution,
        point: &[f64],
        at: &Values,
    ) -> Result<(Audit, Vec<f64>)> {
        let (n, k) = (self.rows.len(), self.outputs);
        let (mut directions, mut features) = (Vec::<Vec<f64>>::new(), Vec::<Vec<f64>>::new());
        let (mut coefficients, mut unspanned) = (Vec::new(), 0.0_f64);
        for (c, own) in point.chunks(self.factor.order()).enumerate() {
            let (mut w, mut f) = (own[1..].to_vec(), vector::column(&at.values, c, k));
            let mut along = Vec::new();
            for (direction, feature) in izip!(&directions, &features) {
                let length = vector::dot(&w, direction);
                vector::axpy(-length, direction, &mut w);
                vector::axpy(-length, feature, &mut f);
                along.push(length);
            }
            let length = vector::norm(&w);
            if length > SPANNED * vector::norm(&own[1..]) && length.is_normal() {
                directions.push(vector::scaled(1.0 / length, &w));
                features.push(vector::scaled(1.0 / length, &f));
                along.push(length);
            } else {
                unspanned = unspanned.max(vector::norm_max(&f));
            }
            coefficients.push(along);
        }
        let p = features.len();
        let x = (0..n).flat_map(|i| features.iter().map(move |feature| feature[i])).collect_vec();
        let error = at.error + unspanned + k as f64 * FEW_ROUNDINGS * vector::norm_max(&at.values);
        let mut plane = dualfit_linear::Solution {
            coefficients: coefficients
                .into_iter()
                .flat_map(|own| own.into_iter().pad_using(p, |_| 0.0))
                .collect(),
            intercepts: solution.intercepts.clone(),
            ..Default::default()
        };
        if let Some(loss) = self.kinked {
            let shares = self.shares(loss, &at.scores(solution), &solution.margin);
            plane.multipliers =
                izip!(shares, &self.weights).map(|(u, s)| self.at.cost * s * u).collect();
        }
        let core = self.core(MatrixView::row_major(n, p, &x)?, error)?;
        let (audit, theta) = core.audit(self.at, &plane, Some(PLAIN))?;
        Ok((audit, vector::scaled(1.0 / self.at.strength, &theta)))
    }
}
