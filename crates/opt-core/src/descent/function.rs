use dualfit_matrix::Mat;

/// A real function of a vector, with its derivatives.
///
/// A closure `|x: &[f64], gradient: &mut [f64]| -> f64` is one. Outside its domain a function
/// returns infinity, and line searches step back.
pub trait Differentiable {
    /// Returns f(x), and writes ∇f(x) to `gradient`. At a kink, any subgradient will do.
    ///
    /// This crate always hands over a `gradient` of zeros, so only its other entries need writing.
    fn evaluate(&self, x: &[f64], gradient: &mut [f64]) -> f64;

    /// f(x).
    fn value(&self, x: &[f64]) -> f64 {
        self.evaluate(x, &mut vec![0.0; x.len()])
    }

    /// ∇f(x).
    fn gradient(&self, x: &[f64]) -> Vec<f64> {
        let mut gradient = vec![0.0; x.len()];
        self.evaluate(x, &mut gradient);
        gradient
    }

    /// ∇²f(x), both triangles. The default takes central differences of the gradient, which are
    /// good to about ten digits where the variables are of order 1 or more.
    fn hessian(&self, x: &[f64]) -> Mat<f64> {
        let columns: Vec<Vec<f64>> = (0..x.len())
            .map(|j| {
                let (ahead, behind, width) = straddle(x, j);
                let (ahead, behind) = (self.gradient(&ahead), self.gradient(&behind));
                ahead.iter().zip(behind).map(|(a, b)| (a - b) / width).collect()
            })
            .collect();
        Mat::from_fn(x.len(), x.len(), |i, j| columns[i][j].midpoint(columns[j][i]))
    }
}

impl<F: Fn(&[f64], &mut [f64]) -> f64> Differentiable for F {
    fn evaluate(&self, x: &[f64], gradient: &mut [f64]) -> f64 {
        self(x, gradient)
    }
}

/// The gradient of `f` by central differences, to check a gradient that was derived by hand.
pub fn finite_differences(f: impl Fn(&[f64]) -> f64, x: &[f64]) -> Vec<f64> {
    let slope =
        |(ahead, behind, width): (Vec<f64>, Vec<f64>, f64)| (f(&ahead) - f(&behind)) / width;
    (0..x.len()).map(|j| slope(straddle(x, j))).collect()
}

/// Two points either side of `x` along axis `j`, and their distance.
fn straddle(x: &[f64], j: usize) -> (Vec<f64>, Vec<f64>, f64) {
    /// The cube root of the machine precision balances truncation against rounding.
    const STEP: f64 = 6e-6;
    let (mut ahead, mut behind) = (x.to_vec(), x.to_vec());
    ahead[j] += STEP * x[j].abs().max(1.0);
    behind[j] -= STEP * x[j].abs().max(1.0);
    let width = ahead[j] - behind[j];
    (ahead, behind, width)
}
