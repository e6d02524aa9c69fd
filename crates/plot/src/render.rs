//! Lays a chart out and draws it.

use crate::axis::Scale;
use crate::canvas::{self, Canvas, Text, shorten, text_width};
use crate::chart::{BANDS, Layer, share};
use crate::grid::interpolate;
use crate::style::{GREY, PAPER, RISING, RULE, shade};
use crate::{Axis, Chart, Grid, Style};

/// The most characters of a tick's label or a legend entry.
const LABEL: usize = 30;
/// The height of a line of the legend, in pixels.
const LEGEND_LINE: f64 = 16.0;

/// The rectangle that holds the data, in pixels.
struct Frame<'a> {
    x: Scale<'a>,
    y: Scale<'a>,
    downward: bool,
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

impl Frame<'_> {
    fn x(&self, value: f64) -> f64 {
        self.left + self.x.share(value) * (self.right - self.left)
    }

    fn y(&self, value: f64) -> f64 {
        let share = if self.downward { self.y.share(value) } else { 1.0 - self.y.share(value) };
        self.top + share * (self.bottom - self.top)
    }

    fn at(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x(x), self.y(y)]
    }

    /// Turns a grid's fractional indices into pixels.
    fn indexer(&self, grid: &Grid) -> impl Fn(&[f64; 2]) -> [f64; 2] {
        let xs: Vec<f64> = grid.xs.iter().map(|&x| self.x(x)).collect();
        let ys: Vec<f64> = grid.ys.iter().map(|&y| self.y(y)).collect();
        move |&[i, j]| [interpolate(&xs, i), interpolate(&ys, j)]
    }
}

fn drawable(point: &[f64; 2]) -> bool {
    point.iter().all(|value| value.is_finite())
}

impl Chart {
    /// The chart as an SVG element, which is also a whole SVG file.
    pub fn to_svg(&self) -> String {
        let [width, height] = self.size;
        let (x, y) = (self.scale(&self.x, 0), self.scale(&self.y, 1));
        let mut y_ticks = y.ticks((height / 50.0) as usize + 1);
        y_ticks.iter_mut().for_each(|(_, label)| *label = shorten(label, LABEL));
        let label_room = if self.y.label.is_empty() { 16.0 } else { 32.0 };
        let left = label_room + widest(&y_ticks);
        let right = width - if self.key.is_some() { 74.0 } else { 18.0 };
        let legend = self.legend(left);
        let top = legend.last().map_or(32.0, |entry| entry.at[1] + 13.0);
        let (bottom, downward) = (height - 42.0, self.y.is_categorical());
        let x_ticks = x_ticks(&x, right - left);
        let frame = Frame { x, y, downward, left, right, top, bottom };

        canvas::svg(self.size, |canvas| {
            canvas.rectangle([0.0, 0.0], self.size, PAPER);
            for &(x, _) in x_ticks.iter().filter(|_| !self.x.is_categorical()) {
                canvas.line(&[[frame.x(x), top], [frame.x(x), bottom]], RULE, 1.0);
            }
            for &(y, _) in y_ticks.iter().filter(|_| !downward) {
                canvas.line(&[[left, frame.y(y)], [right, frame.y(y)]], RULE, 1.0);
            }
            for (layer, style) in &self.layers {
                self.draw_layer(canvas, &frame, layer, style);
            }
            // Painting the margins clips whatever has left the frame.
            canvas.rectangle([0.0, 0.0], [width, top], PAPER);
            canvas.rectangle([0.0, bottom], self.size, PAPER);
            canvas.rectangle([0.0, 0.0], [left, height], PAPER);
            canvas.rectangle([right, 0.0], self.size, PAPER);
            let corners = [[left, top], [right, top], [right, bottom], [left, bottom], [left, top]];
            canvas.line(&corners, GREY, 0.75);

            for (x, label) in &x_ticks {
                canvas.text(label, [frame.x(*x), bottom + 12.0], Text::Centre);
            }
            for (y, label) in &y_ticks {
                canvas.text(label, [left - 6.0, frame.y(*y)], Text::Right);
            }
            let fitted = |text: &str, room: f64| shorten(text, (room / 6.6) as usize);
            let (middle, centre) = ((left + right) / 2.0, (top + bottom) / 2.0);
            canvas.text(&fitted(&self.title, width - 24.0), [8.0, 14.0], Text::Title);
            canvas.text(
                &fitted(&self.x.label, right - left),
                [middle, bottom + 29.0],
                Text::Centre,
            );
            canvas.text(&fitted(&self.y.label, bottom - top), [12.0, centre], Text::Upward);
            legend.iter().for_each(|entry| entry.draw(canvas));
            self.draw_key(canvas, &frame);
        })
    }

    /// The interval of coordinate `k`: that of a smooth surface if there is one, else of the data.
    fn scale<'a>(&self, axis: &'a Axis, k: usize) -> Scale<'a> {
        let (mut values, mut margin) = (Vec::new(), 0.05);
        for (layer, _) in &self.layers {
            match layer {
                Layer::Contour(grid, _) | Layer::Region(grid, _) => {
                    return axis.fit([&grid.xs, &grid.ys][k].iter().copied(), 0.0);
                }
                Layer::Cells(grid, _) => {
                    let nodes = [&grid.xs, &grid.ys][k];
                    values.extend(nodes);
                    margin = 0.5 / (nodes.len().max(2) - 1) as f64;
                }
                Layer::Line(points) | Layer::Points(points) => {
                    values.extend(points.iter().map(|point| point[k]));
                }
                Layer::Note(..) => {}
                Layer::Bars { from, to } if k == 0 => values.extend(to.iter().chain([from])),
                Layer::Bars { to, .. } => values.extend([-0.5, to.len() as f64 - 0.5]),
            }
        }
        axis.fit(values, margin)
    }

    fn draw_layer(&self, canvas: &mut Canvas<'_>, frame: &Frame<'_>, layer: &Layer, style: &Style) {
        let mut line = |points: Vec<[f64; 2]>| {
            for run in points.split(|point| !drawable(point)).filter(|run| run.len() > 1) {
                canvas.line(run, style.colour, 2.0 * style.weight);
            }
        };
        match layer {
            Layer::Line(points) => line(points.iter().map(|&point| frame.at(point)).collect()),
            Layer::Contour(grid, rings) => {
                let place = frame.indexer(grid);
                rings.iter().for_each(|ring| line(ring.iter().map(&place).collect()));
            }
            Layer::Points(points) => {
                for point in points.iter().map(|&point| frame.at(point)).filter(drawable) {
                    canvas.dot(point, 2.75 * style.weight, style.colour, style.hollow);
                }
            }
            Layer::Note(at, text) => {
                let [x, y] = frame.at(*at);
                canvas.text(&shorten(text, LABEL), [x + 5.0, y], Text::Left);
            }
            Layer::Bars { from, to } => {
                for (i, &to) in to.iter().enumerate() {
                    let ends = [[*from, i as f64 - 0.35], [to, i as f64 + 0.35]];
                    let [a, b] = ends.map(|corner| frame.at(corner));
                    if drawable(&a) && drawable(&b) {
                        canvas.rectangle(a, b, style.colour);
                    }
                }
            }
            Layer::Region(grid, rings) => {
                // One polygon keeps the holes open. It returns to its start after each ring, so
                // that the passages between the rings enclose nothing.
                let start = rings.first().and_then(|ring| ring.first());
                let outline = rings.iter().flat_map(|ring| ring.iter().chain(start));
                let outline: Vec<_> = outline.map(frame.indexer(grid)).filter(drawable).collect();
                canvas.polygon(&outline, style.colour);
            }
            Layer::Cells(grid, values) => {
                let (place, range) = (frame.indexer(grid), self.key.map_or([0.0; 2], |key| key.1));
                let nodes =
                    (0..grid.ys.len()).flat_map(|j| (0..grid.xs.len()).map(move |i| (i, j)));
                for ((i, j), &value) in nodes.zip(values).filter(|(_, value)| value.is_finite()) {
                    let [a, b] = [-0.5, 0.5].map(|side| place(&[i as f64 + side, j as f64 + side]));
                    if drawable(&a) && drawable(&b) {
                        canvas.rectangle(a, b, shade(RISING, share(range, value)));
                    }
                }
            }
        }
    }

    /// The named series, in lines under the title.
    fn legend(&self, left: f64) -> Vec<Entry<'_>> {
        /// Further lines would leave too little room for the data.
        const LINES: f64 = 4.0;
        let (mut entries, mut x, mut line) = (Vec::new(), left, 0.0);
        for (layer, style) in &self.layers {
            let Some(label) = style.label.as_ref().map(|label| shorten(label, LABEL)) else {
                continue;
            };
            let room = 20.0 + text_width(&label);
            if x + room > self.size[0] && x > left {
                (x, line) = (left, line + 1.0);
            }
            if line < LINES {
                entries.push(Entry { at: [x, 33.0 + line * LEGEND_LINE], label, layer, style });
            }
            x += room + 8.0;
        }
        entries
    }

    fn draw_key(&self, canvas: &mut Canvas<'_>, frame: &Frame<'_>) {
        let Some((ramp, range)) = self.key else { return };
        let (left, right) = (frame.right + 10.0, frame.right + 21.0);
        let y = |share: f64| frame.bottom + share * (frame.top - frame.bottom);
        for band in 0..BANDS {
            let [start, middle] = [0.0, 0.5].map(|step| (band as f64 + step) / BANDS as f64);
            canvas.rectangle([left, y(start)], [right, frame.top], shade(ramp, middle));
        }
        let axis = Axis::linear("");
        let scale = axis.fit(range, 0.0);
        for (value, label) in scale.ticks(7) {
            canvas.text(&label, [right + 4.0, y(scale.share(value))], Text::Left);
        }
    }
}

struct Entry<'a> {
    at: [f64; 2],
    label: String,
    layer: &'a Layer,
    style: &'a Style,
}

impl Entry<'_> {
    fn draw(&self, canvas: &mut Canvas<'_>) {
        let ([x, y], Style { colour, weight, hollow, .. }) = (self.at, self.style);
        match self.layer {
            Layer::Points(_) => canvas.dot([x + 8.0, y], 3.5, *colour, *hollow),
            Layer::Bars { .. } => canvas.rectangle([x, y - 4.0], [x + 14.0, y + 4.0], *colour),
            _ => canvas.line(&[[x, y], [x + 14.0, y]], *colour, 2.0 * weight),
        }
        canvas.text(&self.label, [x + 18.0, y], Text::Left);
    }
}

fn widest(ticks: &[(f64, String)]) -> f64 {
    ticks.iter().map(|(_, label)| text_width(label)).fold(0.0, f64::max)
}

/// As many ticks as have room for their labels side by side.
fn x_ticks(scale: &Scale<'_>, room: f64) -> Vec<(f64, String)> {
    let label = widest(&scale.ticks(8)) + 16.0;
    let mut ticks = scale.ticks((room / label.max(44.0)) as usize + 1);
    let letters = (room / ticks.len().max(1) as f64 / 6.6) as usize;
    if scale.axis.is_categorical() {
        ticks.iter_mut().for_each(|(_, label)| *label = shorten(label, letters));
    }
    ticks
}
