//! The minimum of a convex function of one variable.

/// No bracket for a [`root`].
pub const ANYWHERE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

/// Newton's method on a rising `slope`, which also gives its derivative, and is 0 where it is level
/// enough.
///
/// Until the root is bracketed a step is at most `reach` long, and that grows. After that a step
/// that would leave the bracket, or that does not halve, bisects it instead.
#[inline]
pub fn root(
    mut slope: impl FnMut(f64) -> (f64, f64),
    (mut x, mut reach): (f64, f64),
    (mut low, mut high): (f64, f64),
) -> f64 {
    /// Enough to cross the range of floating point that matters, and then to bisect.
    const STEPS: usize = 200;
    let mut steps = [f64::INFINITY; 2];
    for _ in 0..STEPS {
        let (value, curvature) = slope(x);
        // A slope that has overflowed belongs to the side away from the last finite one.
        let is_low = value < 0.0 || (value.is_nan() && low.is_infinite());
        *if is_low { &mut low } else { &mut high } = x;
        let mut next = x - value / curvature;
        if (high - low).is_infinite() {
            let furthest = if is_low { x + reach } else { x - reach };
            (next, reach) = (if (next - x).abs() <= reach { next } else { furthest }, 4.0 * reach);
        } else if !(low < next && next < high && 2.0 * (next - x).abs() <= steps[0]) {
            next = low.midpoint(high);
        }
        if value == 0.0 || next == low || next == high {
            break;
        }
        (steps, x) = ([steps[1], (next - x).abs()], next);
    }
    x
}
