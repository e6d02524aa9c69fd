//! Gaussian-process regression with a Matérn 5/2 kernel and a length scale for each axis
//! (Rasmussen and Williams, *Gaussian Processes for Machine Learning*, sections 2.2 and 5.4).

use dualfit_matrix::Mat;
use dualfit_matrix::factor::{Cholesky, solve_lower};
use dualfit_matrix::vector::dot;
use dualfit_opt_core::Control;
use dualfit_opt_core::descent::Descent;

/// Log-normal priors, each a median and the deviation of the logarithm. A few dozen trials cannot
/// pin the kernel down unaided. The targets have variance 1 and the axes length 1.
const SIGNAL_PRIOR: (f64, f64) = (1.0, 1.0);
/// A loss on fixed folds has no noise, so the process must be pushed to see any.
const NOISE_PRIOR: (f64, f64) = (3e-5, 2.0);
/// The median is multiplied by √d, as distances in the cube are.
const LENGTH_PRIOR: (f64, f64) = (0.2, 0.75);
/// The least noise variance. It keeps the covariance definite when points nearly coincide.
const JITTER: f64 = 1e-6;
/// The posterior of the kernel's settings is broad, so a rough mode serves as well as a sharp one.
const TOLERANCE: f64 = 1e-2;
const ITERATIONS: usize = 40;

/// A fitted process.
pub(super) struct GaussianProcess<'a> {
    kernel: Matern<'a>,
    inputs: Vec<Vec<f64>>,
    factor: Cholesky,
    /// K⁻¹y.
    weights: Vec<f64>,
}

#[derive(Clone)]
struct Matern<'a> {
    /// Along these axes two inputs are either equal or a distance of 1 apart.
    categorical: &'a [bool],
    signal: f64,
    noise: f64,
    /// 1/ℓ² for each axis.
    precisions: Vec<f64>,
}

impl<'a> Matern<'a> {
    /// From the logarithms of the signal variance, the noise variance and the length scales.
    fn new(categorical: &'a [bool], logs: &[f64]) -> Self {
        let precisions = logs[2..].iter().map(|length| (-2.0 * length).exp()).collect();
        Self { categorical, signal: logs[0].exp(), noise: logs[1].exp(), precisions }
    }

    /// Each axis's share of r², the squared distance in length scales.
    fn shares(&self, a: &[f64], b: &[f64]) -> impl Iterator<Item = f64> {
        let apart =
            |j: usize| if self.categorical[j] { f64::from(a[j] != b[j]) } else { a[j] - b[j] };
        self.precisions.iter().enumerate().map(move |(j, precision)| precision * apart(j).powi(2))
    }

    /// k = σ²(1 + s + s²/3)e⁻ˢ with s = √5 r, and −2 ∂k/∂r².
    fn at(&self, a: &[f64], b: &[f64]) -> (f64, f64) {
        let s = (5.0 * self.shares(a, b).sum::<f64>()).sqrt();
        let decay = self.signal * (-s).exp();
        ((1.0 + s + s * s / 3.0) * decay, 5.0 / 3.0 * (1.0 + s) * decay)
    }

    fn factorise(&self, inputs: &[Vec<f64>]) -> Option<Cholesky> {
        let entry = |i: usize, j: usize| match i.cmp(&j) {
            std::cmp::Ordering::Less => 0.0,
            std::cmp::Ordering::Equal => self.signal + self.noise + JITTER,
            std::cmp::Ordering::Greater => self.at(&inputs[i], &inputs[j]).0,
        };
        Cholesky::new(Mat::from_fn(inputs.len(), inputs.len(), entry)).ok()
    }

    /// −ln p(y) = ½ yᵀK⁻¹y + ½ ln det K, up to a constant. Its derivative by a setting θ is
    /// ½ tr((K⁻¹ − ααᵀ) ∂K/∂θ), with α = K⁻¹y.
    fn surprise(&self, inputs: &[Vec<f64>], targets: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(0.0);
        let Some(factor) = self.factorise(inputs) else { return f64::INFINITY };
        let (mut alpha, mut inverse) =
            (targets.to_vec(), Mat::identity(inputs.len(), inputs.len()));
        factor.solve(&mut alpha);
        factor.solve_columns(inverse.as_mut());
        for (j, b) in inputs.iter().enumerate() {
            let diagonal = 0.5 * (inverse[(j, j)] - alpha[j] * alpha[j]);
            gradient[0] += diagonal * self.signal;
            gradient[1] += diagonal * self.noise;
            for (i, a) in inputs.iter().enumerate().skip(j + 1) {
                let (weight, (k, fall)) = (inverse[(i, j)] - alpha[i] * alpha[j], self.at(a, b));
                gradient[0] += weight * k;
                for (slope, share) in gradient[2..].iter_mut().zip(self.shares(a, b)) {
                    *slope += weight * fall * share;
                }
            }
        }
        0.5 * (dot(targets, &alpha) + factor.log_determinant())
    }
}

impl<'a> GaussianProcess<'a> {
    /// Fits standardised targets, with the kernel's settings at the mode of their posterior.
    pub fn fit(categorical: &'a [bool], inputs: Vec<Vec<f64>>, targets: &[f64]) -> Option<Self> {
        let length = (LENGTH_PRIOR.0 * (categorical.len() as f64).sqrt(), LENGTH_PRIOR.1);
        let priors = [vec![SIGNAL_PRIOR, NOISE_PRIOR], vec![length; categorical.len()]].concat();
        let objective = |logs: &[f64], gradient: &mut [f64]| {
            let mut value = Matern::new(categorical, logs).surprise(&inputs, targets, gradient);
            for ((log, (median, deviation)), slope) in logs.iter().zip(&priors).zip(gradient) {
                let z = (log - median.ln()) / deviation;
                value += 0.5 * z * z;
                *slope += z / deviation;
            }
            value
        };
        let start: Vec<f64> = priors.iter().map(|(median, _)| median.ln()).collect();
        let control = Control::default().iteration_limit(ITERATIONS);
        let mode = Descent::new().tolerance(TOLERANCE).control(&control).lbfgs(&objective, &start);
        let kernel = Matern::new(categorical, &mode.ok()?.model.x);
        let (factor, mut weights) = (kernel.factorise(&inputs)?, targets.to_vec());
        factor.solve(&mut weights);
        Some(Self { kernel, inputs, factor, weights })
    }

    /// Takes the mean at a point as observed there. The mean stays and the doubt goes, which
    /// keeps the points of a batch apart.
    pub fn believe(mut self, input: Vec<f64>) -> Option<Self> {
        self.inputs.push(input);
        self.weights.push(0.0);
        Some(Self { factor: self.kernel.factorise(&self.inputs)?, ..self })
    }

    /// The least posterior mean at an observed point.
    pub fn least_mean(&self) -> f64 {
        self.predict(&self.inputs).iter().fold(f64::INFINITY, |least, (mean, _)| mean.min(least))
    }

    /// The posterior mean and standard deviation at each point.
    pub fn predict(&self, points: &[Vec<f64>]) -> Vec<(f64, f64)> {
        let covariance = |i: usize, j: usize| self.kernel.at(&self.inputs[i], &points[j]).0;
        let mut k = Mat::from_fn(self.inputs.len(), points.len(), covariance);
        let means: Vec<f64> =
            (0..points.len()).map(|j| dot(k.col_as_slice(j), &self.weights)).collect();
        solve_lower(self.factor.lower(), k.as_mut());
        let deviation = |j: usize| {
            (self.kernel.signal - dot(k.col_as_slice(j), k.col_as_slice(j))).max(JITTER).sqrt()
        };
        means.into_iter().enumerate().map(|(j, mean)| (mean, deviation(j))).collect()
    }
}

#[cfg(test)]
mod tests {
    use dualfit_opt_core::descent::finite_differences;

    use super::*;

    #[test]
    fn the_likelihood_gradient_matches_finite_differences() {
        let inputs: Vec<_> = (0..9).map(|i| vec![f64::from(i) / 9.0, f64::from(i % 3)]).collect();
        let targets: Vec<_> = inputs.iter().map(|x| (5.0 * x[0]).sin() + 0.3 * x[1]).collect();
        let surprise = |logs: &[f64], gradient: &mut [f64]| {
            Matern::new(&[false, true], logs).surprise(&inputs, &targets, gradient)
        };
        let (logs, mut gradient) = ([0.3, -3.0, -1.0, 0.5], [0.0; 4]);
        surprise(&logs, &mut gradient);
        let expected = finite_differences(|logs| surprise(logs, &mut [0.0; 4]), &logs);
        for (found, expected) in gradient.iter().zip(expected) {
            assert!((found - expected).abs() < 1e-7, "{found} is not {expected}");
        }
    }
}
