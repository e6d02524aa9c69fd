use serde::{Deserialize, Serialize};

use crate::{Domain, Error, GRID_LIMIT, Point, Value};

/// A continuous value within this fraction of its range from an end counts as on the edge:
/// a sampler that is drawn to an end comes this close, though it seldom lands on it.
const EDGE: f64 = 0.02;

/// The parameters to search. It is checked when a search starts.
///
/// ```
/// use dualfit_hpo::{Domain, Range, Space};
///
/// let space = Space::new()
///     .with("c", Range::log(0.1, 100.0).points(4))
///     .with("kernel", Domain::choice(["rbf", "poly"]))
///     .with("degree", Range::integer(2, 4))
///     .when("kernel", ["poly"]);
/// assert_eq!(space.grid()?.len(), 4 * (1 + 3));
/// # Ok::<(), dualfit_hpo::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Space(Vec<Parameter>);

/// One dimension of a [`Space`].
#[derive(Debug, Clone, PartialEq)]
pub struct Parameter {
    /// The name under which a point holds its value.
    pub name: String,
    /// The values that it may take.
    pub domain: Domain,
    pub(crate) when: Vec<Condition>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Condition {
    parent: String,
    values: Vec<Value>,
}

impl Parameter {
    fn is_active(&self, point: &Point) -> bool {
        self.when.iter().all(|c| point.get(&c.parent).is_some_and(|v| c.values.contains(v)))
    }

    /// Whether no point can hold both parameters.
    fn excludes(&self, other: &Self) -> bool {
        let clash = |a: &Condition, b: &Condition| {
            a.parent == b.parent && !a.values.iter().any(|value| b.values.contains(value))
        };
        self.when.iter().any(|a| other.when.iter().any(|b| clash(a, b)))
    }

    fn fault(&self, earlier: &[Self]) -> Option<String> {
        if earlier.iter().any(|other| other.name == self.name && !self.excludes(other)) {
            return Some("it is given twice".into());
        }
        let unmet = self.when.iter().find_map(|Condition { parent, values }| {
            let parents = || earlier.iter().filter(|other| other.name == *parent);
            let possible = |value| parents().any(|p| p.domain.coordinate(value).is_some());
            let value = values.iter().find(|value| !possible(value))?;
            Some(format!("it depends on {parent}={value}, which no earlier parameter offers"))
        });
        unmet.or_else(|| self.domain.fault())
    }
}

impl Space {
    /// A space with no parameters, whose one point is empty.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a parameter. A name may come again under a condition that excludes the first.
    pub fn with(mut self, name: impl Into<String>, domain: impl Into<Domain>) -> Self {
        self.0.push(Parameter { name: name.into(), domain: domain.into(), when: Vec::new() });
        self
    }

    /// Makes the parameter just added active only where an earlier one has one of `values`.
    pub fn when(
        mut self,
        parent: impl Into<String>,
        values: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        if let Some(last) = self.0.last_mut() {
            let values = values.into_iter().map(Into::into).collect();
            last.when.push(Condition { parent: parent.into(), values });
        }
        self
    }

    /// The parameters, in the order in which they were added.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0
    }

    /// The parameters that a point holds.
    pub fn active<'a>(&'a self, point: &'a Point) -> impl Iterator<Item = &'a Parameter> {
        self.0.iter().filter(|parameter| parameter.is_active(point))
    }

    /// Every point of the grid, with the last parameter changing fastest.
    pub fn grid(&self) -> Result<Vec<Point>, Error> {
        self.check()?;
        self.product(Domain::grid)
    }

    /// The parameters on whose least or greatest value a point lies. If it is the best point, a
    /// better one may lie beyond. A list needs three numbers to have an inside.
    pub fn edges<'a>(&'a self, point: &'a Point) -> impl Iterator<Item = &'a Parameter> {
        self.active(point).filter(|Parameter { name, domain, .. }| {
            let Some((value, (low, high))) = point.get(name).zip(domain.bounds()) else {
                return false;
            };
            if domain.continuous().is_some() {
                return domain.coordinate(value).is_some_and(|u| u.min(1.0 - u) <= EDGE);
            }
            domain.grid().len() >= 3 && value.as_real().is_some_and(|v| v == low || v == high)
        })
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        self.0.iter().enumerate().try_for_each(|(k, parameter)| {
            let refuse = |fault| Err(Error::Parameter { name: parameter.name.clone(), fault });
            parameter.fault(&self.0[..k]).map_or(Ok(()), refuse)
        })
    }

    /// Every combination of the given values of the active parameters.
    pub(crate) fn product(
        &self,
        values: impl Fn(&Domain) -> Vec<Value>,
    ) -> Result<Vec<Point>, Error> {
        self.0.iter().try_fold(vec![Point::default()], |points, parameter| {
            let values = values(&parameter.domain);
            let active = points.iter().filter(|point| parameter.is_active(point)).count();
            if active.saturating_mul(values.len()) > GRID_LIMIT - (points.len() - active) {
                return Err(Error::GridTooLarge(GRID_LIMIT));
            }
            let extend = |point: Point| {
                if !parameter.is_active(&point) {
                    return vec![point];
                }
                let with = |value: &Value| {
                    let mut point = point.clone();
                    point.0.insert(parameter.name.clone(), value.clone());
                    point
                };
                values.iter().map(with).collect()
            };
            Ok(points.into_iter().flat_map(extend).collect())
        })
    }

    /// The point at a coordinate in [0, 1] for each parameter.
    pub(crate) fn at(&self, coordinates: &[f64]) -> Point {
        let mut point = Point::default();
        for (parameter, &coordinate) in self.0.iter().zip(coordinates) {
            if parameter.is_active(&point) {
                point.0.insert(parameter.name.clone(), parameter.domain.at(coordinate));
            }
        }
        point
    }

    /// The inverse of [`at`](Self::at), with `None` for the inactive parameters.
    pub(crate) fn coordinates(&self, point: &Point) -> Vec<Option<f64>> {
        let coordinate = |parameter: &Parameter| {
            let value = point.get(&parameter.name).filter(|_| parameter.is_active(point))?;
            parameter.domain.coordinate(value)
        };
        self.0.iter().map(coordinate).collect()
    }

    pub(crate) fn contains(&self, point: &Point) -> bool {
        let placed = self.coordinates(point).into_iter().flatten().count();
        placed == point.0.len() && placed == self.active(point).count()
    }
}
