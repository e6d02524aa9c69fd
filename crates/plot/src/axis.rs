//! Axes: their ranges, their ticks, and how numbers are written on them.

/// What one direction of a chart measures.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(crate) label: String,
    kind: Kind,
    range: Option<[f64; 2]>,
}

#[derive(Debug, Clone, PartialEq)]
enum Kind {
    Linear,
    Count,
    Log,
    Categories(Vec<String>),
}

impl Axis {
    /// An axis on which equal differences are equal lengths.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), kind: Kind::Linear, range: None }
    }

    /// A linear axis with ticks at whole numbers only.
    pub fn count(label: impl Into<String>) -> Self {
        Self { kind: Kind::Count, ..Self::linear(label) }
    }

    /// An axis on which equal ratios are equal lengths.
    pub fn log(label: impl Into<String>) -> Self {
        Self { kind: Kind::Log, ..Self::linear(label) }
    }

    /// An axis on which the value i stands for the i-th name. It runs rightward or downward.
    pub fn categories(label: impl Into<String>, names: impl IntoIterator<Item: ToString>) -> Self {
        let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
        let range = Some([-0.5, names.len() as f64 - 0.5]);
        Self { label: label.into(), kind: Kind::Categories(names), range }
    }

    /// Shows this interval, in place of one that holds all the data.
    pub fn range(self, range: [f64; 2]) -> Self {
        Self { range: Some(range), ..self }
    }

    pub(crate) fn is_categorical(&self) -> bool {
        matches!(self.kind, Kind::Categories(_))
    }

    fn transform(&self, value: f64) -> f64 {
        if self.kind == Kind::Log { value.log10() } else { value }
    }

    /// Fixes the interval: the one asked for, or that of `values`, widened by `margin` of itself.
    pub(crate) fn fit(&self, values: impl IntoIterator<Item = f64>, margin: f64) -> Scale<'_> {
        /// Ticks closer than this, relative to their size, would not have labels of their own.
        const NARROWEST: f64 = 1e-12;
        /// Steps across a narrower interval would underflow.
        const TINY: f64 = 1e-300;
        let (ends, margin) = match self.range {
            Some(range) => (extent(range.map(|end| self.transform(end))), 0.0),
            None => (extent(values.into_iter().map(|value| self.transform(value))), margin),
        };
        let [low, high] = ends.unwrap_or([0.0, 1.0]);
        let size = low.abs().max(high.abs());
        let room = match high - low {
            width if width > TINY.max(NARROWEST * size) => margin * width,
            _ if size > TINY && self.kind == Kind::Linear => size / 10.0,
            _ => 1.0,
        };
        Scale { axis: self, low: low - room, high: high + room }
    }
}

/// The least and the greatest finite value.
pub(crate) fn extent(values: impl IntoIterator<Item = f64>) -> Option<[f64; 2]> {
    let finite = values.into_iter().filter(|value| value.is_finite());
    finite.map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
}

/// An axis and its interval, which on a logarithmic axis is one of exponents.
pub(crate) struct Scale<'a> {
    pub axis: &'a Axis,
    low: f64,
    high: f64,
}

impl Scale<'_> {
    /// 0 at the start of the axis and 1 at its end.
    pub fn share(&self, value: f64) -> f64 {
        (self.axis.transform(value) - self.low) / self.width()
    }

    fn width(&self) -> f64 {
        self.high - self.low
    }

    /// About `wanted` round values, with their labels.
    pub fn ticks(&self, wanted: usize) -> Vec<(f64, String)> {
        let step = round_step(self.width() / wanted as f64);
        let values: Vec<f64> = match &self.axis.kind {
            Kind::Categories(names) => {
                return names
                    .iter()
                    .enumerate()
                    .map(|(i, name)| (i as f64, name.clone()))
                    .collect();
            }
            Kind::Linear => multiples(step, self.low, self.high).collect(),
            Kind::Count => multiples(step.max(1.0), self.low, self.high).collect(),
            Kind::Log if self.width() > 2.5 => {
                multiples(step.max(1.0), self.low, self.high).map(|e| 10f64.powf(e)).collect()
            }
            Kind::Log if self.width() > 0.8 => multiples(1.0, self.low - 1.0, self.high)
                .flat_map(|e| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powf(e)))
                .filter(|&value| (0.0..=1.0).contains(&self.share(value)))
                .collect(),
            Kind::Log => {
                let [low, high] = [self.low, self.high].map(|e| 10f64.powf(e));
                multiples(round_step((high - low) / wanted as f64), low, high).collect()
            }
        };
        // Fourteen digits tell any two ticks apart, and hide the rounding of step × k.
        values
            .into_iter()
            .filter(|value| value.is_finite())
            .map(|value| (value, number(value, 14)))
            .collect()
    }
}

/// The least of 1, 2 or 5 times a power of ten that is not below `least`.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powf(least.log10().floor());
    power * [1.0, 2.0, 5.0].into_iter().find(|digit| digit * power >= least).unwrap_or(10.0)
}

fn multiples(step: f64, low: f64, high: f64) -> impl Iterator<Item = f64> {
    /// Keeps a tick that rounding has put just beyond an end.
    const SLACK: f64 = 1e-9;
    /// No axis has more ticks, unless its step has overflowed or underflowed.
    const MOST: usize = 40;
    ((low / step - SLACK).ceil() as i64..=(high / step + SLACK).floor() as i64)
        .take(MOST)
        .map(move |k| k as f64 * step)
}

/// A number for people: at most `digits` significant digits, with an exponent only where it helps.
///
/// ```
/// use dualfit_plot::number;
///
/// assert_eq!([number(0.30000000004, 4), number(1.26e-7, 2)], ["0.3", "1.3e-7"]);
/// ```
pub fn number(value: f64, digits: usize) -> String {
    let rounded = format!("{value:.*e}", digits.saturating_sub(1)).parse().unwrap_or(value);
    if rounded == 0.0 {
        "0".into()
    } else if (1e-3..1e6).contains(&rounded.abs()) {
        rounded.to_string()
    } else {
        format!("{rounded:e}")
    }
}
