use dualfit_matrix::vector::{axpy, dot};

/// The share of the decrease promised by the slope that a step must deliver (Armijo's condition).
const DECREASE: f64 = 1e-4;
/// The share of the slope that may remain after a step. Below 1 it gives sᵀy > 0, which
/// quasi-Newton updates need; near 1 it accepts most unit steps.
const CURVATURE: f64 = 0.9;
/// Values that agree to this fraction may differ by rounding alone.
pub(super) const ROUNDING: f64 = 1e-13;
/// Each trial rescales the step or narrows its bracket, so these span some fifty decades.
const TRIALS: usize = 80;
/// How much a step grows while the function still falls steeply.
const GROWTH: f64 = 4.0;
/// An interpolated step keeps this fraction of its bracket from both ends, so the bracket shrinks.
const MARGIN: f64 = 0.1;

/// A point, with the value and gradient of a function there.
#[derive(Debug, Clone, PartialEq)]
pub struct Point {
    /// x.
    pub x: Vec<f64>,
    /// f(x).
    pub value: f64,
    /// ∇f(x).
    pub gradient: Vec<f64>,
}

impl Point {
    /// Evaluates `f`, which returns its value and writes its gradient.
    pub fn new(mut f: impl FnMut(&[f64], &mut [f64]) -> f64, x: Vec<f64>) -> Self {
        let mut gradient = vec![0.0; x.len()];
        Self { value: f(&x, &mut gradient), x, gradient }
    }

    /// Searches x + t · `direction` from t = 1 for a point that meets Wolfe's conditions. The point
    /// returned is the last that `f` saw. `None` means that no step can be told to descend.
    ///
    /// Near a minimum, values differ by less than their rounding while slopes are still accurate,
    /// so there the slope decides (Hager and Zhang's approximate Wolfe conditions).
    pub fn search(
        &self,
        mut f: impl FnMut(&[f64], &mut [f64]) -> f64,
        direction: &[f64],
    ) -> Option<Self> {
        let first_slope = dot(&self.gradient, direction);
        if !(f64::MIN..0.0).contains(&first_slope) {
            return None;
        }
        let mut at = |t: f64| {
            let mut x = self.x.clone();
            axpy(t, direction, &mut x);
            Self::new(&mut f, x)
        };
        let (mut short, mut long, mut t) = ((0.0, first_slope), None, 1.0);
        for _ in 0..TRIALS {
            let trial = at(t);
            let (rise, slope) = (trial.value - self.value, dot(&trial.gradient, direction));
            let descends = if rise.abs() <= ROUNDING * self.value.abs() {
                slope <= -CURVATURE * first_slope
            } else {
                rise <= DECREASE * t * first_slope
            };
            if !(descends && rise.is_finite() && slope.is_finite()) {
                long = Some((t, slope));
            } else if slope < CURVATURE * first_slope {
                short = (t, slope);
            } else {
                return Some(trial);
            }
            t = long.map_or(GROWTH * t, |long| between(short, long));
            if long.is_some_and(|long| long.0 - short.0 <= ROUNDING.sqrt() * long.0) {
                break;
            }
        }
        // The function falls up to a kink, to the edge of its domain, or for ever.
        (short.0 > 0.0).then(|| at(short.0)).filter(|point| point.value < self.value)
    }
}

/// The next step to try between two (step, slope) pairs: where the slopes' secant is zero.
fn between(short: (f64, f64), long: (f64, f64)) -> f64 {
    let root = short.1 / (short.1 - long.1);
    let share = if long.1 > 0.0 { root.clamp(MARGIN, 1.0 - MARGIN) } else { 0.5 };
    short.0 + share * (long.0 - short.0)
}
