//! Gaussian discriminants.

use dualfit_bayes::{DiscriminantModel, Form};
use dualfit_matrix::factor::solve_lower;
use dualfit_matrix::{Mat, Matrix, vector};
use dualfit_onnx::Value;

use super::answer::Scores;
use super::features::Features;
use crate::Error;

pub fn scores<'g>(x: &Features<'g>, model: &DiscriminantModel<usize>) -> Result<Scores<'g>, Error> {
    let mean = |k: usize| model.means().row(k).values();
    let widened = |values: &[f64]| vector::scatter(values, model.columns(), x.width);
    let discriminant = |(k, (constant, form)): (usize, (f64, Form<'_>))| {
        let rest = match form {
            Form::Linear { w } => x.product(&Matrix::from_rows(&[widened(&w)])?, Some(mean(0))),
            Form::Diagonal { precisions, .. } => distance(x, mean(k), &precisions) * -0.5,
            Form::Full { lower } => {
                let mut inverse = Mat::identity(lower.nrows(), lower.nrows());
                solve_lower(lower, inverse.as_mut());
                let rows =
                    inverse.row_iter().map(|row| widened(&Vec::from_iter(row.iter().copied())));
                let whitened = x.product(&Matrix::from_rows(&Vec::from_iter(rows))?, Some(mean(k)));
                whitened.square().sum(1) * -0.5
            }
        };
        Ok(rest + constant)
    };
    let each: Vec<_> =
        model.discriminants().enumerate().map(discriminant).collect::<Result<_, Error>>()?;
    let g = x.numbers.graph().concat(1, &each);
    let g = g - g.highest(1);
    let logs = g - g.exp().sum(1).ln();
    let scores = match each.len() {
        2 => Scores::highest(logs.columns([1]) - logs.columns([0]), 1),
        classes => Scores::highest(logs, classes),
    };
    Ok(Scores { probability: Some(logs.exp()), ..scores })
}

/// Σⱼ pⱼ (xⱼ − μⱼ)².
fn distance<'g>(x: &Features<'g>, mean: &[f64], precisions: &[f64]) -> Value<'g> {
    let used = Vec::from_iter((0..x.width).filter(|&j| x.place(j).is_ok()));
    let of_numbers = (!used.is_empty()).then(|| {
        let [mean, precisions] = [mean, precisions].map(|all| vector::gather(all, &used));
        ((x.numbers - &mean[..]).square() * &precisions[..]).sum(1)
    });
    x.sums(of_numbers, 1, |_, j, x| (x - mean[j]).powi(2) * precisions[j])
}
