//! The model as a matrix. Its step on a face is exact: it keeps a Cholesky factor, walks towards the
//! minimum, and drops each variable that meets a kink, however correlated the columns are.

use dualfit_matrix::{Mat, Monitor, vector};

use super::{Border, Model, intercepts};
use crate::Error;
use crate::penalty::{Face, Penalties};
use crate::system::{DAMPING, Growing, Hessian, factor_cost};

const ABSENT: u32 = u32::MAX;
/// A multiply-add on a column of the matrix costs as much as this many in a matrix product,
const UNBLOCKED: usize = 8;
/// and a visit to a variable this many.
const VISIT: usize = 1000;

pub(super) struct Dense {
    pub variables: Vec<usize>,
    /// Each variable's place among those.
    places: Vec<u32>,
    /// The Hessian with the intercepts eliminated, in the leading corner of a larger matrix.
    matrix: Mat<f64>,
    pub border: Option<Border>,
    /// Each variable's curvature before that elimination, which its rounding follows.
    sizes: Vec<f64>,
    slopes: Vec<f64>,
    factor: Growing,
    /// The variables of the factor, each with the L2 term that it holds for it.
    factored: Vec<(usize, f64)>,
}

impl Dense {
    pub fn new(variables: usize) -> Self {
        let (places, matrix, factor) = (vec![ABSENT; variables], Mat::new(), Growing::new());
        Self {
            variables: vec![],
            places,
            matrix,
            border: None,
            sizes: vec![],
            slopes: vec![],
            factor,
            factored: vec![],
        }
    }

    pub fn missing(&self, variables: &[usize]) -> Vec<usize> {
        variables.iter().copied().filter(|&e| self.places[e] == ABSENT).collect()
    }

    /// Makes the products of some variables known.
    pub fn extend(
        &mut self,
        hessian: &Hessian<'_>,
        variables: &[usize],
        damping: impl Fn(usize) -> f64,
        monitor: &Monitor,
    ) -> Result<(), Error> {
        let (fresh, known, k) =
            (self.missing(variables), self.variables.len(), intercepts(hessian));
        if fresh.is_empty() && self.border.is_some() {
            return Ok(());
        }
        let all = Vec::from_iter((0..k).chain(self.variables.iter().chain(&fresh).copied()));
        let first = if self.border.is_some() { k + known } else { 0 };
        let mut columns = hessian.columns(&all, first, monitor)?;
        (first..all.len()).for_each(|a| columns[(a, a - first)] += damping(all[a]));
        let border = match &mut self.border {
            Some(border) => border,
            None => self.border.insert(Border::new(columns.get(..k, ..k), monitor)?),
        };
        let columns = columns.get(.., k + known - first..);
        border.extend(columns.get(..k, ..).to_owned());

        let m = known + fresh.len();
        if m > self.matrix.nrows() {
            let room = if known == 0 { m } else { m + m / 2 };
            self.matrix.resize_with(room, room, |_, _| 0.0);
        }
        let mut own = self.matrix.get_mut(..m, known..m);
        own.copy_from(columns.get(k.., ..));
        self.sizes.extend((known..m).map(|a| own[(a, a - known)]));
        dualfit_matrix::dense::add_product(
            own,
            -1.0,
            border.whitened.transpose(),
            border.whitened.get(.., known..),
        );
        for a in known..m {
            (0..known).for_each(|b| self.matrix[(a, b)] = self.matrix[(b, a)]);
            self.matrix[(a, a)] = self.matrix[(a, a)].max(f64::EPSILON * self.sizes[a]);
            self.places[fresh[a - known]] = a as u32;
        }
        self.variables.extend(fresh);
        Ok(())
    }

    /// Puts the model at a point that has this gradient.
    pub fn start(&mut self, gradient: &[f64]) {
        let Some(border) = &self.border else { return };
        let along = border.slopes(gradient);
        self.slopes = self
            .variables
            .iter()
            .enumerate()
            .map(|(place, &e)| gradient[e] - border.along(place, &along))
            .collect();
    }

    fn column(&self, e: usize) -> &[f64] {
        &self.matrix.col_as_slice(self.places[e] as usize)[..self.variables.len()]
    }

    /// Brings the factor to a face, and returns the place on the face of each of its variables.
    fn factorise(&mut self, face: &Face, monitor: &Monitor) -> Result<Vec<usize>, Error> {
        let mut on_face = vec![None; self.variables.len()];
        face.variables
            .iter()
            .enumerate()
            .for_each(|(a, &e)| on_face[self.places[e] as usize] = Some(a));
        let place = |&(e, c): &(usize, f64)| {
            on_face[self.places[e] as usize]
                .filter(|&a| face.curvatures[a] == c && !face.has_groups())
        };
        let mut order = Vec::from_iter(self.factored.iter().map(place));
        // Taking a variable out costs about as much as two hundredths of a new factor of order 1,000.
        if order.iter().filter(|place| place.is_none()).count() * 4 * UNBLOCKED > order.len() + 240
            || face.has_groups()
        {
            order.clear();
            self.factor.clear();
        }
        (0..order.len()).rev().filter(|&k| order[k].is_none()).for_each(|k| self.factor.remove(k));
        let (mut order, mut is_known) =
            (Vec::from_iter(order.into_iter().flatten()), vec![false; face.variables.len()]);
        order.iter().for_each(|&a| is_known[a] = true);
        let mut first = order.len();
        order.extend((0..is_known.len()).filter(|&a| !is_known[a]));

        let places = Vec::from_iter(order.iter().map(|&a| self.places[face.variables[a]] as usize));
        self.factored.clear();
        for damping in
            std::iter::successors(Some(DAMPING), |last| Some(100.0 * last)).take_while(|&d| d < 1e2)
        {
            let mut columns = Mat::from_fn(order.len(), order.len() - first, |a, b| {
                self.matrix[(places[a], places[first + b])]
            });
            for a in first..order.len() {
                columns[(a, a - first)] +=
                    (damping * self.sizes[places[a]]).max(f64::MIN_POSITIVE.sqrt());
            }
            match first {
                0 if order.is_sorted() => face.add_to(&mut columns),
                _ => (first..order.len())
                    .for_each(|a| columns[(a, a - first)] += face.curvatures[order[a]]),
            }
            if self.factor.append(columns, monitor)?.is_ok() {
                let held = |a: usize| if face.has_groups() { f64::NAN } else { face.curvatures[a] };
                self.factored = order.iter().map(|&a| (face.variables[a], held(a))).collect();
                return Ok(order);
            }
            self.factor.clear();
            first = 0;
        }
        Err(Error::Overflow)
    }
}

impl Model for Dense {
    fn slope(&self, e: usize) -> f64 {
        self.slopes[self.places[e] as usize]
    }

    fn curvature(&self, e: usize) -> f64 {
        self.column(e)[self.places[e] as usize]
    }

    fn advance(&mut self, e: usize, step: f64) {
        let column = &self.matrix.col_as_slice(self.places[e] as usize)[..self.variables.len()];
        vector::axpy(step, column, &mut self.slopes);
    }

    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64> {
        let entry = |column: &[f64]| {
            variables.iter().zip(direction).map(|(&e, x)| column[self.places[e] as usize] * x).sum()
        };
        variables.iter().map(|&e| entry(self.column(e))).collect()
    }

    fn face_step(
        &mut self,
        face: &Face,
        (penalties, point): (&Penalties, &[f64]),
        g: Vec<f64>,
        _: f64,
        monitor: &Monitor,
    ) -> Result<Vec<f64>, Error> {
        let (mut order, meter) = (self.factorise(face, monitor)?, monitor.meter());
        let (mut slacks, mut walked) =
            (Vec::from_iter(order.iter().map(|&a| -g[a])), vec![0.0; g.len()]);
        while vector::norm_max(&slacks) > 0.0 {
            meter.spend(4 * UNBLOCKED * order.len().pow(2))?;
            let step = self.factor.solve(&slacks);
            let reach = |(&a, &step): (&usize, &f64)| {
                let (e, w) = (face.variables[a], point[face.variables[a]]);
                let (lower, upper) = penalties.of(e).piece(w, face.slopes[a]);
                let room = (if step > 0.0 { upper } else { lower } - w) - walked[a];
                if step == 0.0 { f64::INFINITY } else { (room / step).max(0.0) }
            };
            let reaches = Vec::from_iter(order.iter().zip(&step).map(reach));
            let length = reaches.iter().copied().fold(1.0, f64::min);
            for k in (0..step.len()).rev() {
                (walked[order[k]], slacks[k]) =
                    (walked[order[k]] + length * step[k], slacks[k] * (1.0 - length));
                if reaches[k] <= length {
                    // Just past the end of its piece, it is put exactly there.
                    walked[order[k]] += (8.0 * f64::EPSILON * walked[order[k]]).copysign(step[k]);
                    self.factor.remove(k);
                    (_, _, _) = (self.factored.remove(k), order.remove(k), slacks.remove(k));
                }
            }
        }
        Ok(walked)
    }

    fn costs(&self, swept: usize, face: usize) -> (usize, usize) {
        let solve = face * (2 * UNBLOCKED * face + 2 * VISIT);
        let changed = if self.factored.iter().any(|(_, c)| c.is_nan()) {
            face
        } else {
            face.abs_diff(self.factored.len())
        };
        (
            swept * (UNBLOCKED * self.variables.len() + VISIT),
            solve + factor_cost(face).min(changed.saturating_mul(face * face)),
        )
    }

    fn is_exact(&self) -> bool {
        true
    }
}
