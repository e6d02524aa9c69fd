//! The Gaussian discriminants. Their optima are the likelihood at the exact moments.

use dualfit::bayes::DiscriminantModel;
use dualfit::{Family, Model, Settings};
use qd::Quad;

use super::{Optimum, Reference, present, q, rows, sum};
use crate::hard::Sample;

type Square = Vec<Vec<Quad>>;

pub struct Gaussians<'a> {
    pub sample: &'a Sample,
    pub settings: &'a Settings,
}

/// The weight, mean and covariance of a class, or its prior, mean and covariance in a model.
struct Class {
    weight: Quad,
    mean: Vec<Quad>,
    covariance: Square,
}

fn square(d: usize, entry: impl Fn(usize, usize) -> Quad) -> Square {
    (0..d).map(|i| (0..d).map(|j| entry(i, j)).collect()).collect()
}

/// ln det Σ + tr Σ⁻¹S, by the same eliminations on both.
fn cross_entropy(mut sigma: Square, mut s: Square) -> Quad {
    let (d, mut total) = (sigma.len(), Quad::ZERO);
    for k in 0..d {
        total += sigma[k][k].ln() + s[k][k] / sigma[k][k];
        let l = Vec::from_iter(sigma.iter().map(|row| row[k] / sigma[k][k]));
        s = square(d, |i, j| s[i][j] - l[i] * s[k][j] - s[i][k] * l[j] + l[i] * l[j] * s[k][k]);
        sigma = square(d, |i, j| sigma[i][j] - l[i] * sigma[k][j]);
    }
    total
}

fn discriminant(model: &Model) -> &DiscriminantModel<usize> {
    let Model::Gaussian(model) = model else { panic!("not a discriminant") };
    model
}

impl Gaussians<'_> {
    /// The moments over some columns, with the covariances shrunk.
    fn moments(&self, columns: &[usize]) -> Vec<Class> {
        let (x, labels, d) =
            (rows(self.sample), self.sample.response.labels().unwrap(), columns.len());
        let class = |k: usize| {
            let members = Vec::from_iter(present(self.sample).filter(|&i| labels.indices[i] == k));
            let total = |term: &dyn Fn(usize) -> Quad| {
                sum(members.iter().map(|&i| q(self.sample.weight(i)) * term(i)))
            };
            let weight = total(&|_| Quad::ONE);
            let mean = Vec::from_iter(columns.iter().map(|&j| total(&|i| x[i][j]) / weight));
            let centred = |i: usize, j: usize| x[i][columns[j]] - mean[j];
            let covariance = square(d, |a, b| total(&|i| centred(i, a) * centred(i, b)) / weight);
            Class { weight, mean, covariance }
        };
        let mut classes = Vec::from_iter((0..labels.classes.len()).map(class));
        let (pooled, s) = (pooled(&classes), q(self.settings.shrinkage.unwrap_or(0.0)));
        for class in &mut classes {
            let target = |i: usize, j: usize| if i == j { pooled[i][i] } else { Quad::ZERO };
            class.covariance =
                square(d, |i, j| (Quad::ONE - s) * class.covariance[i][j] + s * target(i, j));
        }
        classes
    }
}

fn pooled(classes: &[Class]) -> Square {
    let total = sum(classes.iter().map(|class| class.weight));
    square(classes[0].mean.len(), |i, j| {
        sum(classes.iter().map(|c| c.weight * c.covariance[i][j])) / total
    })
}

/// The negative log-likelihood of data with these moments.
fn likelihood(data: &[Class], model: impl Fn(usize) -> Class) -> Quad {
    sum(data.iter().enumerate().map(|(k, data)| {
        let (Class { weight: prior, mean, covariance }, d) = (model(k), data.mean.len());
        let offset = |j: usize| data.mean[j] - mean[j];
        let scatter = square(d, |i, j| data.covariance[i][j] + offset(i) * offset(j));
        let constant = q(d as f64) * (Quad::PI * q(2.0)).ln();
        data.weight * (q(0.5) * (constant + cross_entropy(covariance, scatter)) - prior.ln())
    }))
}

impl Reference for Gaussians<'_> {
    fn optimum(&self, model: Option<&Model>) -> Optimum {
        let model = discriminant(model.expect("every sample has a fit"));
        let data = self.moments(model.columns());
        let (pooled, total) = (pooled(&data), sum(data.iter().map(|class| class.weight)));
        let (d, family) = (pooled.len(), self.settings.model.unwrap());
        let value = likelihood(&data, |k| Class {
            weight: if self.settings.priors.is_some() {
                q(model.priors()[k])
            } else {
                data[k].weight / total
            },
            mean: data[k].mean.clone(),
            covariance: square(d, |i, j| match family {
                Family::NearestMean | Family::NaiveBayes if i != j => Quad::ZERO,
                Family::NearestMean => sum((0..d).map(|j| pooled[j][j])) / q(d as f64),
                Family::Lda => pooled[i][j],
                _ => data[k].covariance[i][j],
            }),
        });
        Optimum { least: value, most: value, within_reach: true }
    }

    fn objective(&self, model: &Model) -> Option<Quad> {
        let model = discriminant(model);
        let (columns, covariances) = (model.columns(), model.covariances());
        Some(likelihood(&self.moments(columns), |k| {
            let sigma = &covariances[k.min(covariances.len() - 1)];
            Class {
                weight: q(model.priors()[k]),
                mean: columns.iter().map(|&j| q(model.means().row(k).values()[j])).collect(),
                covariance: square(columns.len(), |i, j| match sigma.nrows() {
                    1 => q(if i == j { sigma.values()[j] } else { 0.0 }),
                    _ => q(sigma.row(i).values()[j]),
                }),
            }
        }))
    }
}
