//! The minimum of a convex function of one variable.

/// Newton's method on a rising `slope`, which also gives its derivative, until it `is_level`.
///
/// Until the root is bracketed a step is at most `reach` long, and that grows. After that a step
/// that would leave the bracket, or that does not halve, bisects it instead.
#[inline]
pub(crate) fn root(
    mut slope: impl FnMut(f64) -> (f64, f64),
    (mut x, mut reach): (f64, f64),
    (mut low, mut high): (f64, f64),
    mut is_level: impl FnMut(f64, f64) -> bool,
) -> f64 {
    /// Enough to cross the range of floating point that matters, and then to bisect.
    const STEPS: usize = 200;
    let mut steps = [f64::INFINITY; 2];
    for _ in 0..STEPS {
        let (value, curvature) = slope(x);
        if value == 0.0 || is_level(value, curvature) {
            break;
        }
        // A slope that has overflowed belongs to the side away from the last finite one.
        if value < 0.0 || (value.is_nan() && low.is_infinite()) {
            low = x
        } else {
            high = x
        }
        let mut next = x - value / curvature;
        if (high - low).is_infinite() {
            next = if (next - x).abs() <= reach {
                next
            } else if x == low {
                x + reach
            } else {
                x - reach
            };
            reach *= 4.0;
        } else if !(low < next && next < high && 2.0 * (next - x).abs() <= steps[0]) {
            next = low.midpoint(high);
        }
        if next == low || next == high {
            break;
        }
        (steps, x) = ([steps[1], (next - x).abs()], next);
    }
    x
}

/// No bracket.
pub(crate) const ANYWHERE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
