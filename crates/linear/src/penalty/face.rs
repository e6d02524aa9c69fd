//! The variables in which a regulariser is smooth at a point, and its expansion there.

use std::ops::Range;
use std::sync::Arc;

use dualfit_matrix::vector;
use itertools::{Itertools, izip};

use super::{BlockPenalty, Penalties};

/// Vectors on a face have an entry for each of its variables, in their order.
#[derive(Clone)]
pub(crate) struct Face {
    pub variables: Vec<usize>,
    pub slopes: Vec<f64>,
    /// The L2 terms.
    pub curvatures: Vec<f64>,
    pub groups: Vec<Curved>,
    block: Arc<dyn BlockPenalty>,
    /// The number of all variables.
    length: usize,
}

/// A group at a point, with the members that no bound holds and their places on the face.
#[derive(Clone)]
pub(crate) struct Curved {
    w: Vec<f64>,
    price: f64,
    members: Vec<usize>,
    places: Range<usize>,
}

impl Penalties {
    /// The face of some variables that stand alone, and of those of some `groups` that are smooth.
    pub fn face(&self, variables: Vec<usize>, groups: &[usize], point: &[f64]) -> Face {
        let slopes = variables.iter().map(|&e| self.of(e).subgradient(point[e], 0.0)).collect();
        let curvatures = variables.iter().map(|&e| self.of(e).l2).collect();
        let (block, length) = (self.block.clone(), point.len());
        let mut face = Face { variables, slopes, curvatures, groups: Vec::new(), block, length };
        for group in groups.iter().map(|&place| &self.groups[place]) {
            let ((price, w), first) = (self.priced(group, point), face.variables.len());
            let Some(slopes) = self.block.gradient(&w) else { continue };
            let moves = |&e: &usize| !self.of(e).holds(point[e]);
            let members = group.variables.iter().positions(moves).collect_vec();
            face.variables.extend(vector::gather(&group.variables, &members));
            face.slopes.extend(members.iter().map(|&k| price * slopes[k]));
            face.curvatures.resize(face.variables.len(), 0.0);
            face.groups.push(Curved { w, price, members, places: first..face.variables.len() });
        }
        face
    }

    /// The variables outside groups that no kink or bound holds at a point.
    pub fn moving(&self, point: &[f64]) -> Vec<usize> {
        (0..point.len()).filter(|&e| !self.of(e).holds(point[e]) && !self.is_grouped(e)).collect()
    }

    /// The face of some such variables, and of all groups.
    pub fn with_groups(&self, variables: Vec<usize>, point: &[f64]) -> Face {
        self.face(variables, &Vec::from_iter(0..self.groups.len()), point)
    }

    /// The face of all that moves at a point.
    pub fn support(&self, point: &[f64]) -> Face {
        self.with_groups(self.moving(point), point)
    }
}

impl Face {
    /// The objective's slopes on the face, given the loss's `gradient` in all variables.
    pub fn gradient(&self, gradient: &[f64]) -> Vec<f64> {
        vector::plus(self.gather(gradient), &self.slopes)
    }

    pub fn gather(&self, all: &[f64]) -> Vec<f64> {
        vector::gather(all, &self.variables)
    }

    pub fn scatter(&self, values: &[f64]) -> Vec<f64> {
        vector::scatter(values, &self.variables, self.length)
    }

    /// `image` plus the product of the regulariser's Hessian with a direction.
    pub fn add_product(&self, direction: &[f64], mut image: Vec<f64>) -> Vec<f64> {
        izip!(&mut image, direction, &self.curvatures).for_each(|(out, x, c)| *out += c * x);
        for group in &self.groups {
            let own = self.curve(group, &direction[group.places.clone()]);
            vector::axpy(group.price, &own, &mut image[group.places.clone()]);
        }
        image
    }

    /// Calls `add`(row, column, value) for the entries in the lower triangle of that Hessian.
    pub fn for_each_entry(&self, mut add: impl FnMut(usize, usize, f64)) {
        self.curvatures.iter().enumerate().for_each(|(place, &c)| add(place, place, c));
        for group in &self.groups {
            for (k, column) in group.places.clone().enumerate() {
                let own =
                    self.curve(group, &vector::scatter(&[group.price], &[k], group.members.len()));
                izip!(column.., &own[k..]).for_each(|(row, &value)| add(row, column, value));
            }
        }
    }

    /// That Hessian's diagonal.
    pub fn diagonal(&self) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.variables.len()];
        self.for_each_entry(|a, b, value| diagonal[a] += if a == b { value } else { 0.0 });
        diagonal
    }

    /// That Hessian as a diagonal, less vvᵀ in each group. It is exact for a function of a group's norm,
    /// which curves less along the group than across it.
    pub fn rounded_off(&self) -> [Vec<f64>; 2] {
        let (mut diagonal, mut v) = (self.curvatures.clone(), vec![0.0; self.variables.len()]);
        for group in &self.groups {
            let (w, places) = (vector::gather(&group.w, &group.members), group.places.clone());
            let Some(norm) = Some(vector::norm(&w)).filter(|&norm| norm > 0.0) else { continue };
            let unit = vector::scaled(1.0 / norm, &w);
            let across = vector::dot(&self.slopes[places.clone()], &unit) / norm;
            let along = group.price * vector::dot(&self.curve(group, &unit), &unit);
            diagonal[places.clone()].fill(across);
            vector::axpy((across - along).max(0.0).sqrt(), &unit, &mut v[places]);
        }
        [diagonal, v]
    }

    fn curve(&self, group: &Curved, direction: &[f64]) -> Vec<f64> {
        let mut own = vector::scatter(direction, &group.members, group.w.len());
        self.block.curve(&group.w, &mut own);
        vector::gather(&own, &group.members)
    }

    /// A point moved by `length` · `step`, each variable no further than its piece reaches, and the
    /// length at which the first would stop.
    pub fn advance(
        &self,
        penalties: &Penalties,
        from: &[f64],
        step: &[f64],
        length: f64,
    ) -> (Vec<f64>, f64) {
        let (mut to, mut first) = (from.to_vec(), f64::INFINITY);
        for (&e, &slope, &step) in
            izip!(&self.variables, &self.slopes, step).filter(|v| *v.2 != 0.0)
        {
            let (lower, upper) = penalties.of(e).piece(from[e], slope);
            let end = if step > 0.0 { upper } else { lower };
            let reach = (end - from[e]) / step;
            to[e] =
                if reach <= length { end } else { (from[e] + length * step).clamp(lower, upper) };
            first = first.min(reach);
        }
        // A group meets its kink where the step has taken all of its length along itself.
        for Curved { w, members, places, .. } in &self.groups {
            let own = vector::gather(w, members);
            let along = vector::dot(&own, &step[places.clone()]);
            if along < 0.0 && vector::support(&own).len() == vector::support(w).len() {
                let reach = -vector::dot(w, w) / along;
                let dropped = self.variables[places.clone()].iter().filter(|_| reach <= length);
                dropped.for_each(|&e| to[e] = penalties.of(e).clamp(0.0));
                first = first.min(reach);
            }
        }
        (to, first)
    }
}
