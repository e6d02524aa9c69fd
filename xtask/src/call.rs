//! Times one fit by the library, for the survey's calls from Rust.
//!
//! The working directory holds `x`, `y` and `x_test` as little-endian `f64`, row after row. The
//! survey checks the predictions for `x_test`, which are printed as JSON with the time and status.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result};
use dualfit::regress::{Logistic, Ridge};
use dualfit::svm::{Kernel, Svc};
use dualfit::{Estimator, Matrix, MatrixView, Predict};
use serde::Serialize;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// The fit is repeated for so long, and its median time counts
    #[arg(long)]
    seconds: f64,
    #[command(subcommand)]
    model: Model,
}

#[derive(clap::Subcommand)]
enum Model {
    Svc {
        #[arg(long)]
        gamma: f64,
    },
    Logistic,
    Ridge,
}

impl Args {
    pub fn run(self) -> Result<()> {
        let y = read("y")?;
        let classes: Vec<i64> = y.iter().map(|&class| class as i64).collect();
        match self.model {
            Model::Svc { gamma } => self.time(&Svc::new(Kernel::rbf(gamma)).c(1.0), &classes),
            Model::Logistic => self.time(&Logistic::new().c(1.0), &classes),
            Model::Ridge => self.time(&Ridge::new(1.0), &y),
        }
    }

    /// The check of the matrix is timed too, as a peer's check of its input is.
    fn time<T: Serialize>(&self, settings: &impl Estimator<T>, y: &[T]) -> Result<()> {
        let (x, x_test) = (read("x")?, read("x_test")?);
        let columns = x.len() / y.len();
        let (begun, mut times) = (Instant::now(), Vec::new());
        let fit = loop {
            let start = Instant::now();
            let fit = settings.fit(MatrixView::row_major(y.len(), columns, &x)?, y.into())?;
            times.push(start.elapsed().as_secs_f64());
            if begun.elapsed().as_secs_f64() >= self.seconds {
                break fit;
            }
        };
        times.sort_by(f64::total_cmp);
        let x_test = Matrix::dense(x_test.len() / columns, columns, x_test)?;
        let printed = json!({
            "seconds": times[times.len() / 2],
            "status": fit.status.to_string(),
            "predictions": fit.model.predict(x_test.view())?,
        });
        println!("{printed}");
        Ok(())
    }
}

fn read(file: &str) -> Result<Vec<f64>> {
    let bytes = fs::read(file).with_context(|| format!("cannot read {file}"))?;
    Ok(bytes.as_chunks().0.iter().map(|&value| f64::from_le_bytes(value)).collect())
}
