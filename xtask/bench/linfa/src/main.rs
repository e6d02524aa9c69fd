//! Prints the seconds that linfa takes to fit: `linfa-peer LIBSVM_FILE OPTIONS_AS_JSON`.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, bail};
use linfa::prelude::*;
use linfa_logistic::LogisticRegression;
use linfa_svm::Svm;
use ndarray::{Array1, Array2};
use serde_json::Value;

fn read(path: &str) -> Result<(Array2<f64>, Array1<f64>)> {
    let (mut y, mut entries) = (Vec::new(), Vec::new());
    for (i, line) in std::fs::read_to_string(path)?.lines().enumerate() {
        let mut words = line.split(' ');
        y.push(words.next().context("no label")?.parse()?);
        for (j, value) in words.filter_map(|word| word.split_once(':')) {
            entries.push((i, j.parse::<usize>()?, value.parse()?));
        }
    }
    let mut x = Array2::zeros((y.len(), entries.iter().map(|entry| entry.1).max().unwrap_or(0)));
    entries.into_iter().for_each(|(i, j, value)| x[(i, j - 1)] = value);
    Ok((x, y.into()))
}

fn main() -> Result<()> {
    let [_, path, options] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: linfa-peer LIBSVM_FILE OPTIONS_AS_JSON");
    };
    let options: Value = serde_json::from_str(options)?;
    let c = options["c"].as_f64().context("no c")?;
    // linfa's Gaussian kernel divides by what others call 1/γ.
    let width = options["gamma"].as_f64().map(f64::recip);
    let (x, y) = read(path)?;
    let classes = Dataset::new(x.clone(), y.mapv(|label| label > 0.0));
    let values = Dataset::new(x, y);

    let start = Instant::now();
    match (options["model"].as_str(), width) {
        (Some("svc"), _) => {
            let svm = Svm::<f64, bool>::params().eps(1e-3).pos_neg_weights(c, c);
            let svm = width.map_or(svm.clone().linear_kernel(), |width| svm.gaussian_kernel(width));
            black_box(svm.fit(&classes)?);
        }
        (Some("svr"), Some(width)) => {
            let svm = Svm::<f64, f64>::params().eps(1e-3).c_svr(c, options["epsilon"].as_f64());
            black_box(svm.gaussian_kernel(width).fit(&values)?);
        }
        (Some("logistic"), _) => {
            let logistic = LogisticRegression::new().alpha(c.recip()).with_intercept(false);
            black_box(logistic.max_iterations(2000).fit(&classes)?);
        }
        _ => bail!("linfa has no counterpart of {options}"),
    }
    println!("{}", start.elapsed().as_secs_f64());
    Ok(())
}
