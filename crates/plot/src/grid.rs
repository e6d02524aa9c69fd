//! The points at which a surface is sampled, and its level curves.

use contour::ContourBuilder;

use crate::axis::extent;

/// `count` evenly spaced values, from one end of `range` to the other.
pub fn linspace([low, high]: [f64; 2], count: usize) -> Vec<f64> {
    let last = count.saturating_sub(1).max(1) as f64;
    (0..count).map(|i| low + (high - low) * i as f64 / last).collect()
}

/// Every pair of an x and a y. A surface is one value for each of its [`points`](Self::points).
#[derive(Debug, Clone)]
pub struct Grid {
    pub(crate) xs: Vec<f64>,
    pub(crate) ys: Vec<f64>,
}

impl Grid {
    /// The grid on these rising coordinates.
    pub fn new(xs: Vec<f64>, ys: Vec<f64>) -> Self {
        Self { xs, ys }
    }

    /// `count` by `count` evenly spaced points.
    pub fn uniform(x: [f64; 2], y: [f64; 2], count: usize) -> Self {
        Self::new(linspace(x, count), linspace(y, count))
    }

    /// A uniform grid that holds `points`, with a twelfth of their extent to spare on each side.
    pub fn around(points: &[[f64; 2]], count: usize) -> Self {
        let [x, y] = [0, 1].map(|k| {
            let [low, high] = extent(points.iter().map(|point| point[k])).unwrap_or_default();
            let room = if high > low { (high - low) / 12.0 } else { 1.0 };
            [low - room, high + room]
        });
        Self::uniform(x, y, count)
    }

    /// The grid on the coordinates that occur in `points`, and the surface on it: the greatest of
    /// the `values` at each point, or NaN where there is none.
    pub fn gather(points: &[[f64; 2]], values: &[f64]) -> (Self, Vec<f64>) {
        let [xs, ys] = [0, 1].map(|k| {
            let mut nodes: Vec<f64> = points.iter().map(|point| point[k]).collect();
            nodes.sort_by(f64::total_cmp);
            nodes.dedup_by(|a, b| a.total_cmp(b).is_eq());
            nodes
        });
        let index =
            |nodes: &[f64], x: &f64| nodes.partition_point(|node| node.total_cmp(x).is_lt());
        let mut surface = vec![f64::NAN; xs.len() * ys.len()];
        for ([x, y], value) in points.iter().zip(values) {
            let cell = &mut surface[index(&ys, y) * xs.len() + index(&xs, x)];
            *cell = value.max(*cell);
        }
        (Self { xs, ys }, surface)
    }

    /// The least and the greatest x, and the same of y.
    pub fn ranges(&self) -> [[f64; 2]; 2] {
        [&self.xs, &self.ys].map(|nodes| extent(nodes.iter().copied()).unwrap_or_default())
    }

    /// The points, with x changing fastest.
    pub fn points(&self) -> Vec<[f64; 2]> {
        self.ys.iter().flat_map(|&y| self.xs.iter().map(move |&x| [x, y])).collect()
    }

    /// The closed curves around the points whose value is at least `level`, as fractional indices.
    /// A hole runs against the curve around it, and curves close half a step outside the grid.
    pub(crate) fn rings(&self, values: &[f64], level: f64) -> Vec<Vec<[f64; 2]>> {
        if values.is_empty() {
            return Vec::new();
        }
        let builder = ContourBuilder::new(self.xs.len(), self.ys.len(), true);
        let lines = builder.lines(values, &[level]).unwrap_or_default();
        let rings = lines.iter().flat_map(|line| line.geometry());
        rings.map(|ring| ring.coords().map(|at| [at.x - 0.5, at.y - 0.5]).collect()).collect()
    }
}

/// The value at a fractional index, continuing the end segments beyond the ends.
pub(crate) fn interpolate(values: &[f64], index: f64) -> f64 {
    let i = (index as usize).min(values.len().saturating_sub(2));
    match values[i..] {
        [a, b, ..] => a + (b - a) * (index - i as f64),
        _ => f64::NAN,
    }
}
