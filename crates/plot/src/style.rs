//! Colours, and how a series looks.

use plotters::style::RGBColor;

pub(crate) const INK: RGBColor = RGBColor(0x22, 0x28, 0x33);
pub(crate) const GREY: RGBColor = RGBColor(0x7a, 0x82, 0x90);
pub(crate) const RULE: RGBColor = RGBColor(0xe6, 0xe9, 0xee);
pub(crate) const PAPER: RGBColor = RGBColor(0xff, 0xff, 0xff);

/// Okabe and Ito's colours, which stay distinct to colour-blind readers, and four more.
const SERIES: [RGBColor; 10] = [
    RGBColor(0x00, 0x72, 0xb2),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x5b, 0x3c, 0x99),
    RGBColor(0x8c, 0x6d, 0x31),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x88, 0x22, 0x55),
];

/// Colours from a low value to a high one. All are light enough for ink to show on them.
pub(crate) type Ramp = [RGBColor; 3];
pub(crate) const RISING: Ramp =
    [RGBColor(0xfd, 0xf8, 0xd8), RGBColor(0x7f, 0xcd, 0xbb), RGBColor(0x2f, 0x6d, 0xb5)];
pub(crate) const SIGNED: Ramp =
    [RGBColor(0x3b, 0x8f, 0xc6), RGBColor(0xf8, 0xf8, 0xf6), RGBColor(0xe8, 0x86, 0x3c)];

/// The colour at `share` of the way along a ramp.
pub(crate) fn shade([low, middle, high]: Ramp, share: f64) -> RGBColor {
    let t = 2.0 * share.clamp(0.0, 1.0);
    if t <= 1.0 { blend(low, middle, t) } else { blend(middle, high, t - 1.0) }
}

pub(crate) fn blend(from: RGBColor, to: RGBColor, share: f64) -> RGBColor {
    let mix = |a: u8, b: u8| (f64::from(a) * (1.0 - share) + f64::from(b) * share).round() as u8;
    RGBColor(mix(from.0, to.0), mix(from.1, to.1), mix(from.2, to.2))
}

/// The colour, weight and legend entry of a series.
#[derive(Debug, Clone)]
pub struct Style {
    pub(crate) colour: RGBColor,
    pub(crate) weight: f64,
    pub(crate) hollow: bool,
    pub(crate) label: Option<String>,
}

impl Style {
    /// The i-th colour of the palette, which repeats after ten.
    pub fn series(i: usize) -> Self {
        Self { colour: SERIES[i % SERIES.len()], ..Self::ink() }
    }

    /// Nearly black, for boundaries and marks.
    pub fn ink() -> Self {
        Self { colour: INK, weight: 1.0, hollow: false, label: None }
    }

    /// Thin and grey, for reference lines.
    pub fn guide() -> Self {
        Self { colour: GREY, weight: 0.5, ..Self::ink() }
    }

    /// Multiplies the width of a line or the size of a point.
    pub fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Draws points as rings.
    pub fn hollow(self) -> Self {
        Self { hollow: true, ..self }
    }

    /// Names the series in the legend.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }
}
