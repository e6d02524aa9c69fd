//! Numbers and scores as LIBSVM prints them.

use anyhow::Result;
use dualfit::datasets::metrics;

/// A number as C's `%.Ng` prints it.
pub fn general(x: f64, digits: usize) -> String {
    let scientific = format!("{x:.*e}", digits - 1);
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_lowercase();
    };
    let trimmed = |text: &str| match text.contains('.') {
        true => text.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => text.to_owned(),
    };
    let exponent: i32 = exponent.parse().unwrap_or_default();
    match usize::try_from(digits as i32 - 1 - exponent) {
        Ok(decimals) if exponent >= -4 => trimmed(&format!("{x:.decimals$}")),
        _ => format!("{}e{exponent:+03}", trimmed(mantissa)),
    }
}

/// `%g`.
pub fn short(x: f64) -> String {
    general(x, 6)
}

/// `%.17g`, which reads back to the same bits.
pub fn exact(x: f64) -> String {
    general(x, 17)
}

/// The percentage of right labels, and their number.
pub fn accuracy(truth: &[f64], predicted: &[f64]) -> (String, usize) {
    let right = truth.iter().zip(predicted).filter(|(a, b)| a == b).count();
    (short(right as f64 / truth.len() as f64 * 100.0), right)
}

/// The mean squared error, and the squared correlation.
pub fn regression(truth: &[f64], predicted: &[f64]) -> Result<(String, String)> {
    let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
    let covariance = |a: &[f64], b: &[f64]| {
        let (mean_a, mean_b) = (mean(a), mean(b));
        a.iter().zip(b).map(|(a, b)| (a - mean_a) * (b - mean_b)).sum::<f64>()
    };
    let variances = covariance(truth, truth) * covariance(predicted, predicted);
    let correlation = covariance(truth, predicted).powi(2) / variances;
    Ok((short(metrics::mse(truth, predicted)?), short(correlation)))
}

#[cfg(test)]
mod tests {
    use super::{exact, short};

    #[test]
    fn numbers_print_as_printf_prints_them() {
        let found =
            [0.0, 100.0, -2.5, 999_999.5, 123_456.7, 1e-4, 6.026_424e-5, f64::NAN].map(short);
        assert_eq!(found, ["0", "100", "-2.5", "1e+06", "123457", "0.0001", "6.02642e-05", "nan"]);
        assert_eq!(exact(-0.618182), "-0.61818200000000001");
    }
}
