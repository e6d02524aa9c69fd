//! The model as a matrix. Its step on a face is exact: it keeps a Cholesky factor, walks towards the
//! minimum, and drops each variable that meets a kink, however correlated the columns are.

use dualfit_matrix::{Mat, Monitor, dense, vector};
use itertools::{Itertools, izip};

use super::{Block, Border, Descent, Model};
use crate::system::{DAMPING, Growing, dampings, factor_cost};
use crate::{Error, Face, Hessian, Result};

/// A multiply-add on a column of the matrix costs as much as this many in a matrix product,
const UNBLOCKED: usize = 8;
/// and a visit to a variable this many.
const VISIT: usize = 1000;

pub(super) struct Dense {
    pub border: Border,
    /// The Hessian with the intercepts eliminated, in the leading corner of a larger matrix.
    matrix: Mat<f64>,
    /// Each variable's curvature before that elimination, which its rounding follows.
    sizes: Vec<f64>,
    pub slopes: Vec<f64>,
    factor: Growing,
    /// The variables of the factor, each with the L2 term that it holds for it. A factor that holds a
    /// group's curvature has no number there.
    factored: Vec<(usize, f64)>,
}

impl Dense {
    /// A model that knows the products of some variables, and those that an `old` one did.
    pub fn extended(
        old: Option<Self>,
        hessian: &Hessian<'_>,
        variables: &[usize],
        damping: impl Fn(usize) -> f64,
    ) -> Result<Self> {
        let fresh =
            old.as_ref().map_or_else(|| variables.to_vec(), |old| old.border.missing(variables));
        let k = if hessian.design.intercept { hessian.outputs } else { 0 };
        let kept = old.iter().flat_map(|old| &old.border.variables);
        let all = (0..k).chain(kept.chain(&fresh).copied()).collect_vec();
        let (m, known) = (all.len() - k, all.len() - k - fresh.len());
        let first = if old.is_some() { k + known } else { 0 };
        let mut columns =
            if first < all.len() { hessian.columns(&all, first)? } else { Mat::zeros(first, 0) };
        (first..all.len()).for_each(|a| columns[(a, a - first)] += damping(all[a]));
        let new = || {
            let border = Border::new(hessian, &columns.get(..k, ..k).to_owned())?;
            let (matrix, factor) = (Mat::new(), Growing { lower: Mat::new(), order: 0 });
            Ok::<_, Error>(Self {
                border,
                matrix,
                sizes: vec![],
                slopes: vec![],
                factor,
                factored: vec![],
            })
        };
        let mut model = old.map_or_else(new, Ok)?;
        let columns = columns.get(.., k + known - first..);
        let Self { border, matrix, sizes, .. } = &mut model;
        border.extend(&fresh, |output, a| columns[(output, a)]);
        if m > matrix.nrows() {
            dense::enlarge(matrix, if known == 0 { m } else { m + m / 4 });
        }
        let (mut own, edge) = (matrix.get_mut(..m, known..m), &border.whitened);
        own.copy_from(columns.get(k.., ..));
        sizes.extend((known..m).map(|a| own[(a, a - known)]));
        dense::add_product(own, -1.0, edge.transpose(), edge.get(.., known..));
        for a in known..m {
            (0..known).for_each(|b| matrix[(a, b)] = matrix[(b, a)]);
            matrix[(a, a)] = matrix[(a, a)].max(f64::EPSILON * sizes[a]);
        }
        Ok(model)
    }

    /// Brings the factor to a face, and returns the place on the face of each of its variables.
    fn factorise(&mut self, face: &Face, monitor: &Monitor) -> Result<Vec<usize>> {
        let places = face.variables.iter().map(|&e| self.border.place(e)).collect_vec();
        let held = |a: usize| if face.groups.is_empty() { face.curvatures[a] } else { f64::NAN };
        let mut new = vec![None; self.sizes.len()];
        places.iter().enumerate().for_each(|(a, &place)| new[place] = Some(a));
        let stays = |(e, c)| new[self.border.place(e)].take_if(|a| held(*a) == c);
        let kept = self.factored.drain(..).map(stays).collect_vec();
        let mut order = kept.iter().flatten().copied().collect_vec();
        // Taking a variable out costs about as much as two hundredths of a new factor of order 1,000.
        let is_worn =
            order.is_empty() || 4 * UNBLOCKED * (kept.len() - order.len()) > kept.len() + 240;
        for k in kept.iter().positions(Option::is_none).rev().take_while(|_| !is_worn) {
            self.factor.remove(k);
        }
        let mut first = if is_worn { 0 } else { order.len() };
        order.extend(new.into_iter().flatten().sorted());
        let (m, places) = (order.len(), vector::gather(&places, &order));
        for share in dampings(DAMPING) {
            let mut columns =
                dense::from_fn(m, m - first, |a, b| self.matrix[(places[a], places[first + b])]);
            for a in first..m {
                let damping = (share * self.sizes[places[a]]).max(f64::MIN_POSITIVE.sqrt());
                columns[(a, a - first)] +=
                    damping + if face.groups.is_empty() { held(order[a]) } else { 0.0 };
            }
            if !face.groups.is_empty() {
                face.for_each_entry(|a, b, value| columns[(a, b)] += value);
            }
            self.factor.order = std::mem::take(&mut first);
            if self.factor.append(columns, monitor)? {
                self.factored = order.iter().map(|&a| (face.variables[a], held(a))).collect();
                return Ok(order);
            }
        }
        Err(Error::Overflow)
    }
}

/// The time of a visit to one of so many variables.
pub(super) fn visit_cost(order: usize) -> usize {
    UNBLOCKED * order + VISIT
}

impl Block for Dense {
    const IS_MATRIX: bool = true;

    fn border(&self) -> &Border {
        &self.border
    }

    fn sizes(&self) -> (usize, usize) {
        (self.sizes.len(), visit_cost(self.sizes.len()))
    }

    fn push(&self, a: usize, step: f64, state: &mut [f64]) {
        vector::axpy(step, &self.matrix.col_as_slice(a)[..state.len()], state);
    }

    fn pull(&self, a: usize, state: &[f64]) -> f64 {
        state[a]
    }

    fn times(&self, places: &[usize], steps: &Mat<f64>) -> Mat<f64> {
        let own =
            Mat::from_fn(places.len(), places.len(), |a, b| self.matrix[(places[a], places[b])]);
        dense::product(steps.as_ref(), own.as_ref())
    }

    fn entry(&self, a: usize, b: usize) -> f64 {
        self.matrix[(a, b)]
    }

    fn damping(&self, a: usize) -> f64 {
        (DAMPING * self.sizes[a]).max(f64::MIN_POSITIVE.sqrt())
    }
}

impl Model for Dense {
    const IS_EXACT: bool = true;
    const KEEPS_PIECES: bool = true;

    fn expansion(&self, e: usize) -> (f64, f64) {
        let a = self.border.place(e);
        (self.slopes[a], self.matrix[(a, a)])
    }

    fn advance(&mut self, e: usize, step: f64) {
        let column = &self.matrix.col_as_slice(self.border.place(e))[..self.slopes.len()];
        if step != 0.0 {
            vector::axpy(step, column, &mut self.slopes);
        }
    }

    fn product(&self, variables: &[usize], direction: &[f64]) -> Vec<f64> {
        let places = variables.iter().map(|&e| self.border.places[e]).collect_vec();
        let entry =
            |&a: &u32| vector::sparse_dot(&places, direction, self.matrix.col_as_slice(a as usize));
        places.iter().map(entry).collect()
    }

    fn face_step(&mut self, from: &Descent<'_>, face: &Face, g: &[f64]) -> Result<Vec<f64>> {
        let (mut order, meter) = (self.factorise(face, from.monitor)?, from.monitor.meter());
        let mut slacks = order.iter().map(|&a| -g[a]).collect_vec();
        let mut walked = vec![0.0; g.len()];
        while vector::norm_max(&slacks) > 0.0 {
            meter.spend(4 * UNBLOCKED * order.len().pow(2))?;
            let step = self.factor.solve(&slacks);
            let reach = |(&a, &step): (&usize, &f64)| {
                let (e, w) = (face.variables[a], from.target[face.variables[a]]);
                let (lower, upper) = from.penalties.of(e).piece(w, face.slopes[a]);
                let room = (if step > 0.0 { upper } else { lower } - w) - walked[a];
                if step == 0.0 { f64::INFINITY } else { (room / step).max(0.0) }
            };
            let reaches = izip!(&order, &step).map(reach).collect_vec();
            let length = reaches.iter().copied().fold(1.0, f64::min);
            for k in (0..step.len()).rev() {
                let way = &mut walked[order[k]];
                (*way, slacks[k]) = (*way + length * step[k], slacks[k] * (1.0 - length));
                if reaches[k] <= length {
                    // Just past the end of its piece, it is put exactly there.
                    *way += (8.0 * f64::EPSILON * *way).copysign(step[k]);
                    self.factor.remove(k);
                    (_, _, _) = (self.factored.remove(k), order.remove(k), slacks.remove(k));
                }
            }
        }
        Ok(walked)
    }

    fn costs(&self, swept: usize, face: usize) -> (usize, usize) {
        let known = self.factored.iter().filter(|(_, c)| !c.is_nan()).count();
        let update = factor_cost(face).min(face.abs_diff(known).saturating_mul(face * face));
        (swept * visit_cost(self.sizes.len()), 2 * face * visit_cost(face) + update)
    }
}
