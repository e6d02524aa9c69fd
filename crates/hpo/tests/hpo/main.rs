//! Searches as a user runs them.

mod journal;
mod samplers;
mod space;
mod study;

use dualfit_hpo::{Error, Point, Range, Sampler, Score, Search, Space, Study, Trial};

const SAMPLERS: [Sampler; 4] = [Sampler::Grid, Sampler::Random, Sampler::Bayes, Sampler::Gradient];

fn plane() -> Space {
    Space::new().with("c", Range::log(1e-3, 1e3)).with("x", Range::real(-2.0, 2.0))
}

/// A curved valley over [`plane`], whose least value is 1, at c = 10 and x = 0.5.
fn valley(point: &Point) -> Result<Score, Error> {
    let (u, v) = ((point.real("c")? / 10.0).ln(), point.real("x")? - 0.5);
    let across = v - 0.3 * u.tanh();
    let loss = 1.0 + 0.05 * u * u + 4.0 * across * across;
    let by_u = 0.1 * u - 2.4 * across / u.cosh().powi(2);
    Ok(Score::with_gradient(loss, [("c", by_u), ("x", 8.0 * across)]))
}

fn finished(search: Search) -> Study {
    let mut study = search.start().unwrap();
    study.run(valley).unwrap();
    study
}

fn trials(study: &Study) -> Vec<Trial> {
    study.trials().cloned().collect()
}
