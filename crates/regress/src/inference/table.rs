//! The summaries as text, laid out as R prints them.

use std::fmt;

use super::{GlmSummary, LogisticSummary, Method, Summary, Term};

/// The marks of a p value, each with the bound below which it is given.
const STARS: [(f64, &str); 4] = [(0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, ".")];

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Residuals:")?;
        let heads = ["Min", "1Q", "Median", "3Q", "Max"].map(String::from);
        let quantiles = self.residual_quantiles.map(|value| significant(value, 4));
        writeln!(f, "{}\n", aligned(&[heads, quantiles]).join("\n"))?;
        write_terms(f, &self.terms, &self.method)?;
        writeln!(f, "---\nSignif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1\n")?;

        let (error, free) = (significant(self.noise_variance.sqrt(), 4), self.degrees_of_freedom);
        writeln!(f, "Residual standard error: {error} on {free} degrees of freedom")?;
        let (plain, adjusted) = (self.r_squared, self.adjusted_r_squared);
        write!(f, "Multiple R-squared: {plain:.4}, Adjusted R-squared: {adjusted:.4}")?;
        if let Some((statistic, p)) = self.f_test {
            let (statistic, rank, p) = (significant(statistic, 4), self.rank, p_value(p));
            write!(f, "\nF-statistic: {statistic} on {rank} and {free} DF, p-value: {p}")?;
        }
        Ok(())
    }
}

impl fmt::Display for LogisticSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (terms, class) in self.terms.iter().zip(self.classes.iter().skip(1)) {
            writeln!(f, "Log-odds of {class} against {}", self.classes[0])?;
            write_terms(f, terms, &self.method)?;
            writeln!(f)?;
        }
        let (own, null, aic) = (self.log_likelihood, self.null_log_likelihood, self.aic());
        write!(f, "Log-likelihood: {own:.4} ({null:.4} with no coefficients), AIC: {aic:.4}")
    }
}

impl fmt::Display for GlmSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_terms(f, &self.terms, &self.method)?;
        let figures = [self.deviance, self.null_deviance, self.pearson, self.dispersion];
        let [own, null, pearson, dispersion] = figures.map(|value| significant(value, 6));
        let free = (self.degrees_of_freedom * 100.0).round() / 100.0;
        write!(f, "\nDeviance: {own} on {free} degrees of freedom ")?;
        writeln!(f, "({null} with no coefficients)")?;
        write!(f, "Pearson's chi-squared: {pearson}, dispersion: {dispersion}")
    }
}

fn write_terms(f: &mut fmt::Formatter<'_>, terms: &[Term], method: &Method) -> fmt::Result {
    match (method.errors, method.clusters) {
        (_, Some(count)) => write!(f, "Coefficients, with errors from {count} clusters:")?,
        ("classical", _) => write!(f, "Coefficients:")?,
        (name, _) => write!(f, "Coefficients, with {name} errors:")?,
    }
    let statistic = if method.law.freedom().is_finite() { 't' } else { 'z' };
    match terms.iter().filter(|term| term.estimate.is_none()).count() {
        0 => writeln!(f)?,
        count => writeln!(f, " ({count} not determined because of singularities)")?,
    }
    let (value, p) = (format!("{statistic} value"), format!("Pr(>|{statistic}|)"));
    let mut rows = vec![["Estimate", "Std. Error", &value, &p].map(String::from)];
    rows.extend(terms.iter().map(cells));
    let lines = aligned(&rows);
    let width = terms.iter().map(|term| term.name.chars().count()).max().unwrap_or(0);
    writeln!(f, "{:width$} {}", "", lines[0])?;
    for (term, line) in terms.iter().zip(&lines[1..]) {
        write!(f, "{:width$} {line}", term.name)?;
        match STARS.iter().find(|star| term.estimate.is_some_and(|e| e.p < star.0)) {
            Some((_, stars)) => writeln!(f, " {stars}")?,
            None => writeln!(f)?,
        }
    }
    Ok(())
}

fn cells(term: &Term) -> [String; 4] {
    let value = significant(term.value, 6);
    match term.estimate {
        Some(e) => [value, significant(e.standard_error, 6), significant(e.t, 4), p_value(e.p)],
        None => [value, "NA".into(), "NA".into(), "NA".into()],
    }
}

/// Lines of cells, flush right in their columns.
fn aligned<const N: usize>(rows: &[[String; N]]) -> Vec<String> {
    let width = |k: usize| rows.iter().map(|row| row[k].len()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}"));
        cells.collect::<Vec<_>>().join(" ")
    };
    rows.iter().map(line).collect()
}

fn p_value(p: f64) -> String {
    if p < 2e-16 { "<2e-16".into() } else { significant(p, 3) }
}

/// A number to so many digits, with an exponent only where it is very large or small.
fn significant(value: f64, digits: usize) -> String {
    let before_point = value.abs().log10().floor() + 1.0;
    if value == 0.0 {
        "0".into()
    } else if (-3.0..=6.0).contains(&before_point) {
        format!("{value:.*}", (digits as f64 - before_point).max(0.0) as usize)
    } else {
        format!("{value:.*e}", digits - 1)
    }
}
