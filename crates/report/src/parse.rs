//! Times, sizes and folds, as people write them.

use std::time::Duration;

use dualfit::tune::Scheme;

/// Why a text is refused.
pub type Refusal = Box<dyn std::error::Error + Send + Sync>;

/// Seconds, or a time such as `500ms`, `10m` or `2h`.
pub fn duration(text: &str) -> Result<Duration, Refusal> {
    match text.parse() {
        Ok(seconds) => Ok(Duration::try_from_secs_f64(seconds)?),
        Err(_) => Ok(humantime::parse_duration(text)?),
    }
}

/// The bytes in a size such as `512MiB` or `4GB`.
pub fn size(text: &str) -> Result<usize, Refusal> {
    /// A bare number below this was not meant as bytes.
    const LEAST_BARE: u64 = 1 << 20;
    let bytes = parse_size::parse_size(text).or(Err("write it like 512MiB"))?;
    if text.parse::<f64>().is_ok() && bytes < LEAST_BARE {
        return Err(format!("give a unit, as in {text}MiB").into());
    }
    Ok(usize::try_from(bytes)?)
}

/// A number of folds, or `loo`.
pub fn folds(text: &str) -> Result<Scheme, Refusal> {
    if text.eq_ignore_ascii_case("loo") {
        return Ok(Scheme::LeaveOneOut);
    }
    let count = text.parse().ok().filter(|&count| count >= 2);
    Ok(count.map(Scheme::Folds).ok_or("give a number of at least 2, or loo")?)
}
