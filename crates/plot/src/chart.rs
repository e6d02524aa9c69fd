//! What a chart shows.

use crate::axis::extent;
use crate::style::{PAPER, RISING, Ramp, SIGNED, blend, shade};
use crate::{Axis, Grid, Style, linspace};

/// The steps of colour in a heat map. The number is even, so that zero is an edge of a signed one.
pub(crate) const BANDS: usize = 14;

/// Two axes and the layers drawn on them, each over those before it.
#[derive(Debug, Clone)]
pub struct Chart {
    pub(crate) title: String,
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) size: [f64; 2],
    pub(crate) layers: Vec<(Layer, Style)>,
    /// The colours of the heat map, and the values at their two ends.
    pub(crate) key: Option<(Ramp, [f64; 2])>,
}

#[derive(Debug, Clone)]
pub(crate) enum Layer {
    Line(Vec<[f64; 2]>),
    Points(Vec<[f64; 2]>),
    Note([f64; 2], String),
    Bars { from: f64, to: Vec<f64> },
    Contour(Grid, Vec<Vec<[f64; 2]>>),
    Region(Grid, Vec<Vec<[f64; 2]>>),
    Cells(Grid, Vec<f64>),
}

impl Chart {
    /// An empty chart of 480 by 360 pixels.
    pub fn new(title: impl Into<String>, x: Axis, y: Axis) -> Self {
        Self { title: title.into(), x, y, size: [480.0, 360.0], layers: Vec::new(), key: None }
    }

    /// Sets the size in pixels.
    pub fn size(self, width: u32, height: u32) -> Self {
        Self { size: [width.into(), height.into()], ..self }
    }

    /// Joins points by a line, which breaks at any that cannot be shown.
    pub fn line(self, points: impl IntoIterator<Item = [f64; 2]>, style: Style) -> Self {
        self.with(Layer::Line(points.into_iter().collect()), style)
    }

    /// Draws a function over an interval.
    pub fn curve(self, range: [f64; 2], f: impl Fn(f64) -> f64, style: Style) -> Self {
        /// A sample for every other pixel.
        const SAMPLES: usize = 201;
        self.line(linspace(range, SAMPLES).into_iter().map(|x| [x, f(x)]), style)
    }

    /// Marks points.
    pub fn points(self, points: impl IntoIterator<Item = [f64; 2]>, style: Style) -> Self {
        self.with(Layer::Points(points.into_iter().collect()), style)
    }

    /// Writes a short text just to the right of a point.
    pub fn note(self, at: [f64; 2], text: impl Into<String>) -> Self {
        self.with(Layer::Note(at, text.into()), Style::ink())
    }

    /// Draws level bars: the i-th at y = i, from x = `from` to the i-th value.
    pub fn bars(self, from: f64, to: impl IntoIterator<Item = f64>, style: Style) -> Self {
        self.with(Layer::Bars { from, to: to.into_iter().collect() }, style)
    }

    /// Draws the curve on which a surface equals `level`.
    pub fn contour(self, grid: &Grid, values: &[f64], level: f64, style: Style) -> Self {
        self.with(Layer::Contour(grid.clone(), grid.rings(values, level)), style)
    }

    /// Tints each class's region in its [series](Style::series) colour, and draws the boundaries.
    ///
    /// `scores` holds a row for each point of the grid: either a score per class, of which the
    /// greatest wins, or a single decision value, which is positive for the second of two classes.
    pub fn regions(mut self, grid: &Grid, scores: &[f64]) -> Self {
        let width = (scores.len() / (grid.xs.len() * grid.ys.len()).max(1)).max(1);
        let lead = |row: &[f64], class: usize| match row {
            [decision] => [-decision, *decision][class],
            _ => {
                let rivals = row.iter().enumerate().filter(|&(other, _)| other != class);
                row[class] - rivals.fold(f64::MIN, |best, (_, &score)| best.max(score))
            }
        };
        let mut boundaries = Vec::new();
        for class in 0..width.max(2) {
            let leads: Vec<f64> = scores.chunks_exact(width).map(|row| lead(row, class)).collect();
            let rings = grid.rings(&leads, 0.0);
            if class > 0 {
                boundaries.extend(rings.clone());
            }
            let colour = blend(PAPER, Style::series(class).colour, 0.16);
            self = self.with(Layer::Region(grid.clone(), rings), Style { colour, ..Style::ink() });
        }
        self.with(Layer::Contour(grid.clone(), boundaries), Style::ink().weight(0.75))
    }

    /// Draws a smooth surface as bands of colour, with a key.
    pub fn heat(self, grid: &Grid, values: &[f64]) -> Self {
        self.bands(grid, values, RISING, extent(values.iter().copied()).unwrap_or_default())
    }

    /// A [`heat`](Self::heat) map in two hues, which meet at zero.
    pub fn signed_heat(self, grid: &Grid, values: &[f64]) -> Self {
        let [_, size] = extent(values.iter().map(|value| value.abs())).unwrap_or_default();
        self.bands(grid, values, SIGNED, [-size, size])
    }

    /// Draws a coarse surface as a cell of colour around each point, with a key.
    pub fn cells(self, grid: &Grid, values: &[f64]) -> Self {
        let key = Some((RISING, extent(values.iter().copied()).unwrap_or_default()));
        Self { key, ..self }.with(Layer::Cells(grid.clone(), values.to_vec()), Style::ink())
    }

    /// Marks scattered points in the colours of their values, with a key.
    pub fn spots(mut self, points: &[[f64; 2]], values: &[f64]) -> Self {
        let range = extent(values.iter().copied()).unwrap_or_default();
        for (&point, &value) in points.iter().zip(values).filter(|(_, value)| value.is_finite()) {
            let spot = Style { colour: shade(RISING, share(range, value)), ..Style::ink() };
            self = self.points([point], spot.weight(2.2));
            self = self.points([point], Style::guide().hollow().weight(2.2));
        }
        Self { key: Some((RISING, range)), ..self }
    }

    fn bands(mut self, grid: &Grid, values: &[f64], ramp: Ramp, range: [f64; 2]) -> Self {
        for (band, level) in linspace(range, BANDS + 1).into_iter().take(BANDS).enumerate() {
            let colour = shade(ramp, (band as f64 + 0.5) / BANDS as f64);
            let region = Layer::Region(grid.clone(), grid.rings(values, level));
            self = self.with(region, Style { colour, ..Style::ink() });
        }
        Self { key: Some((ramp, range)), ..self }
    }

    fn with(mut self, layer: Layer, style: Style) -> Self {
        self.layers.push((layer, style));
        self
    }
}

/// How far along `range` a value lies; half way if the range is a point.
pub(crate) fn share([low, high]: [f64; 2], value: f64) -> f64 {
    if high > low { (value - low) / (high - low) } else { 0.5 }
}
