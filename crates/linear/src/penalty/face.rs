//! The variables in which a regulariser is smooth at a point, and its expansion there.

use std::sync::Arc;

use dualfit_matrix::{Mat, vector};

use super::{BlockPenalty, Penalties};

/// Vectors on a face have an entry for each of its variables, in their order.
#[derive(Clone)]
pub(crate) struct Face {
    pub variables: Vec<usize>,
    pub slopes: Vec<f64>,
    /// The L2 terms.
    pub curvatures: Vec<f64>,
    groups: Vec<Curved>,
    block: Arc<dyn BlockPenalty>,
}

/// A group at a point, with the place on the face of each member that no bound holds.
#[derive(Clone)]
struct Curved {
    w: Vec<f64>,
    price: f64,
    places: Vec<Option<usize>>,
}

impl Penalties {
    /// The face of some variables that stand alone, and of those of some `groups` that are smooth.
    /// A variable on a kink takes the slope on the side to which the `gradient` sends it.
    pub fn face(
        &self,
        variables: Vec<usize>,
        groups: impl IntoIterator<Item = usize>,
        point: &[f64],
        gradient: &[f64],
    ) -> Face {
        let slopes =
            variables.iter().map(|&e| self.of(e).subgradient(point[e], -gradient[e])).collect();
        let curvatures = variables.iter().map(|&e| self.of(e).l2).collect();
        let mut face =
            Face { variables, slopes, curvatures, groups: Vec::new(), block: self.block.clone() };
        for group in groups.into_iter().map(|place| &self.groups[place]) {
            let (w, price) = (vector::gather(point, &group.variables), self.price(group));
            let Some(slopes) = self.block.gradient(&w) else { continue };
            let mut places = vec![None; w.len()];
            for (k, &e) in
                group.variables.iter().enumerate().filter(|&(k, &e)| !self.of(e).holds(w[k]))
            {
                places[k] = Some(face.variables.len());
                face.variables.push(e);
                face.slopes.push(price * slopes[k]);
                face.curvatures.push(0.0);
            }
            face.groups.push(Curved { w, price, places });
        }
        face
    }

    /// The variables outside groups that no kink or bound holds at a point.
    pub fn moving(&self, point: &[f64]) -> Vec<usize> {
        (0..point.len()).filter(|&e| !self.of(e).holds(point[e]) && !self.is_grouped(e)).collect()
    }

    /// The face of all that moves at a point.
    pub fn support(&self, point: &[f64]) -> Face {
        self.face(self.moving(point), 0..self.groups.len(), point, point)
    }
}

impl Face {
    /// The same with the groups taken to first order.
    pub fn flattened(self) -> Self {
        Self { groups: Vec::new(), ..self }
    }

    pub fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    /// The objective's slopes on the face, given the loss's `gradient` in all variables.
    pub fn gradient(&self, gradient: &[f64]) -> Vec<f64> {
        self.variables.iter().zip(&self.slopes).map(|(&e, slope)| gradient[e] + slope).collect()
    }

    /// A vector on the face, with zeros for the rest of so many variables.
    pub fn scatter(&self, values: &[f64], variables: usize) -> Vec<f64> {
        let mut all = vec![0.0; variables];
        self.variables.iter().zip(values).for_each(|(&e, &value)| all[e] = value);
        all
    }

    /// Adds the product of the regulariser's Hessian with a direction.
    pub fn add_product(&self, direction: &[f64], out: &mut [f64]) {
        out.iter_mut().zip(direction).zip(&self.curvatures).for_each(|((out, x), c)| *out += c * x);
        for group in &self.groups {
            self.curve(group, |place| direction[place], |place, value| out[place] += value);
        }
    }

    /// Calls `add`(row, column, value) for the entries in the lower triangle of that Hessian.
    pub fn for_each_entry(&self, mut add: impl FnMut(usize, usize, f64)) {
        self.curvatures.iter().enumerate().for_each(|(place, &c)| add(place, place, c));
        for group in &self.groups {
            for &column in group.places.iter().flatten() {
                let below = |row: usize, value: f64| {
                    if row >= column {
                        add(row, column, value)
                    }
                };
                self.curve(group, |place| f64::from(place == column), below);
            }
        }
    }

    pub fn add_to(&self, lower: &mut Mat<f64>) {
        self.for_each_entry(|row, column, value| lower[(row, column)] += value);
    }

    /// That Hessian's diagonal.
    pub fn diagonal(&self) -> Vec<f64> {
        let mut diagonal = vec![0.0; self.variables.len()];
        self.for_each_entry(|row, column, value| {
            diagonal[row] += if row == column { value } else { 0.0 }
        });
        diagonal
    }

    fn curve(
        &self,
        group: &Curved,
        direction: impl Fn(usize) -> f64,
        mut add: impl FnMut(usize, f64),
    ) {
        let mut own =
            Vec::from_iter(group.places.iter().map(|place| place.map_or(0.0, &direction)));
        self.block.curve(&group.w, &mut own);
        for (place, value) in group.places.iter().zip(own) {
            place.inspect(|&place| add(place, group.price * value));
        }
    }

    /// Moves the variables of `point` by `length` · `step`, each no further than its piece reaches.
    /// Returns the length at which the first would stop.
    pub fn advance(
        &self,
        penalties: &Penalties,
        point: &mut [f64],
        step: &[f64],
        length: f64,
    ) -> f64 {
        let mut first = f64::INFINITY;
        for ((&e, &slope), &step) in
            self.variables.iter().zip(&self.slopes).zip(step).filter(|(_, step)| **step != 0.0)
        {
            let (lower, upper) = penalties.of(e).piece(point[e], slope);
            let end = if step > 0.0 { upper } else { lower };
            let reach = (end - point[e]) / step;
            point[e] =
                if reach <= length { end } else { (point[e] + length * step).clamp(lower, upper) };
            first = first.min(reach);
        }
        // A group meets its kink where the step has taken all of its length along itself.
        for Curved { w, places, .. } in self.groups.iter().filter(|group| {
            group.places.iter().zip(&group.w).all(|(place, &w)| place.is_some() || w == 0.0)
        }) {
            let along: f64 =
                w.iter().zip(places).filter_map(|(w, &place)| Some(w * step[place?])).sum();
            let reach = if along < 0.0 { -vector::dot(w, w) / along } else { f64::INFINITY };
            for e in places
                .iter()
                .flatten()
                .map(|&place| self.variables[place])
                .filter(|_| reach <= length)
            {
                point[e] = penalties.of(e).clamp(0.0);
            }
            first = first.min(reach);
        }
        first
    }
}
