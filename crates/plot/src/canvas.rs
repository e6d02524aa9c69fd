//! Shapes and text at positions in pixels, written as SVG by plotters.

use plotters::prelude::{Color, DrawingBackend, IntoFont, RGBColor, SVGBackend, ShapeStyle};
use plotters::style::text_anchor::{HPos, Pos, VPos};
use plotters::style::{FontStyle, FontTransform};

use crate::style::INK;

/// plotters takes whole coordinates, so this many of its units make one pixel.
const UNITS: f64 = 4.0;
/// plotters divides a font's size by this.
const FONT_RATIO: f64 = 1.24;

pub(crate) struct Canvas<'a>(SVGBackend<'a>);

/// How a piece of text is set.
#[derive(Clone, Copy)]
pub(crate) enum Text {
    Title,
    Left,
    Centre,
    Right,
    Upward,
}

/// The SVG of whatever `draw` draws.
pub(crate) fn svg(size: [f64; 2], draw: impl FnOnce(&mut Canvas<'_>)) -> String {
    let (width, height) = units(size);
    let mut svg = String::new();
    draw(&mut Canvas(SVGBackend::with_string(&mut svg, (width as u32, height as u32))));
    let in_units = format!(r#"width="{width}" height="{height}""#);
    let in_pixels = format!(
        r#"width="{}" height="{}" font-family="sans-serif" stroke-linejoin="round""#,
        size[0], size[1]
    );
    // Quotes in text are escaped, so these patterns match attributes only.
    [r#" opacity="1""#, r#" stroke="none""#, r#" stroke-width="1""#, r#" font-family="sans-serif""#]
        .iter()
        .fold(svg, |svg, default| svg.replace(default, ""))
        .replacen(&in_units, &in_pixels, 1)
}

/// About how wide a label is, in pixels. The reader's browser chooses the font.
pub(crate) fn text_width(text: &str) -> f64 {
    text.chars().map(|c| if c.is_ascii() { 6.6 } else { 9.0 }).sum()
}

/// At most `most` characters of `text`, without the control characters that XML forbids.
pub(crate) fn shorten(text: &str, most: usize) -> String {
    let forbidden = |c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}');
    let shown = text.chars().map(|c| if forbidden(c) { ' ' } else { c });
    if text.chars().count() <= most {
        shown.collect()
    } else {
        shown.take(most.saturating_sub(1)).chain(['…']).collect()
    }
}

fn units([x, y]: [f64; 2]) -> (i32, i32) {
    /// Browsers misdraw lines to points that are much farther away than this many pixels.
    const FAR: f64 = 1e5;
    let unit = |pixels: f64| (pixels.clamp(-FAR, FAR) * UNITS).round() as i32;
    (unit(x), unit(y))
}

fn path(points: &[[f64; 2]]) -> Vec<(i32, i32)> {
    let mut kept: Vec<(i32, i32)> = Vec::new();
    for next in points.iter().copied().map(units) {
        // A level or upright run needs only its two ends.
        if let [.., a, b] = kept[..]
            && (a.0.min(next.0)..=a.0.max(next.0)).contains(&b.0)
            && (a.1.min(next.1)..=a.1.max(next.1)).contains(&b.1)
            && (a.0 == next.0 || a.1 == next.1)
        {
            kept.pop();
        }
        kept.push(next);
    }
    kept
}

fn stroke(colour: RGBColor, width: f64) -> ShapeStyle {
    colour.stroke_width((width * UNITS).round() as u32)
}

// Writing to a string cannot fail, so the results are dropped.
impl Canvas<'_> {
    pub fn line(&mut self, points: &[[f64; 2]], colour: RGBColor, width: f64) {
        _ = self.0.draw_path(path(points), &stroke(colour, width));
    }

    pub fn polygon(&mut self, points: &[[f64; 2]], colour: RGBColor) {
        _ = self.0.fill_polygon(path(points), &colour.filled());
    }

    pub fn rectangle(&mut self, [x0, y0]: [f64; 2], [x1, y1]: [f64; 2], colour: RGBColor) {
        self.polygon(&[[x0, y0], [x1, y0], [x1, y1], [x0, y1]], colour);
    }

    pub fn dot(&mut self, centre: [f64; 2], radius: f64, colour: RGBColor, hollow: bool) {
        let style = if hollow { stroke(colour, 1.0) } else { colour.mix(0.85).filled() };
        _ = self.0.draw_circle(units(centre), (radius * UNITS).round() as u32, &style, !hollow);
    }

    pub fn text(&mut self, text: &str, at: [f64; 2], kind: Text) {
        let font = |pixels: f64| ("sans-serif", pixels * UNITS * FONT_RATIO).into_font();
        let (font, anchor) = match kind {
            Text::Title => (font(12.5).style(FontStyle::Bold), HPos::Left),
            Text::Left => (font(11.0), HPos::Left),
            Text::Centre => (font(11.0), HPos::Center),
            Text::Right => (font(11.0), HPos::Right),
            Text::Upward => (font(11.0).transform(FontTransform::Rotate270), HPos::Center),
        };
        let style = font.color(&INK).pos(Pos::new(anchor, VPos::Center));
        _ = self.0.draw_text(text, &style, units(at));
    }
}
