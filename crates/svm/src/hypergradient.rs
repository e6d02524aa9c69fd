//! The derivative of a validation loss in ln C and ln γ, by implicit differentiation.
//!
//! Near a solution the free support vectors F stay on their margins, the bounded ones B move with
//! C, and Σβ stays 0. With u = ∂loss/∂f on the validation rows V, one adjoint system
//!
//! ```text
//! K_FF a + a₀ 1 = K_FV u,   1ᵀa = 1ᵀu
//! ```
//!
//! serves both. For r = (u on V, −a on F), the derivative in ln C is rᵀK β_B − a₀ Σβ_B, and that
//! in ln γ is rᵀ(K ∘ ln K) β.

use dualfit_kernels::Kernel;
use dualfit_matrix::factor::Cholesky;
use dualfit_matrix::{Mat, Matrix, MatrixView, vector};
use dualfit_opt_core::descent::Loss;

use crate::training::Task;
use crate::{Error, Expansion};

/// Added to the diagonal of K_FF, which duplicate rows make singular.
const JITTER: f64 = 1e-11;
/// Rows whose kernel values are held at once.
const BATCH: usize = 512;

/// A validation loss, and how it changes with the hyperparameters.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub struct Hypergradient {
    /// The mean loss.
    pub loss: f64,
    /// Its derivative in ln C.
    pub log_c: f64,
    /// Its derivative in ln γ.
    pub log_gamma: f64,
}

/// ln(1 + exp(−2yf)), and its derivative in f. The 2 reads a point on the margin as 88% certain.
pub(crate) fn logistic(f: f64, y: f64) -> (f64, f64) {
    let [loss, slope, _] = Loss::Logistic.at(2.0 * f, y);
    (loss, 2.0 * slope)
}

pub(crate) fn squared(f: f64, y: f64) -> (f64, f64) {
    ((f - y).powi(2), 2.0 * (f - y))
}

pub(crate) fn of(
    expansion: &Expansion,
    (c, intercept): (f64, bool),
    training: &[Task],
    x_valid: MatrixView<'_>,
    validation: &[Task],
    loss: fn(f64, f64) -> (f64, f64),
) -> Result<Hypergradient, Error> {
    let (kernel @ Kernel::Rbf { .. }, None) = (expansion.kernel(), expansion.margins()) else {
        return Err(Error::NoHypergradient);
    };
    let (values, x_valid) = (expansion.values(x_valid)?, x_valid.by_rows());
    let total: f64 = validation.iter().flat_map(|task| &task.weights).sum();
    let mut result = Hypergradient::default();
    for (m, machine) in expansion.machines().iter().enumerate() {
        let (task, valid, beta) = (&training[m], &validation[m], &machine.multipliers);
        let mut u = Vec::new();
        for ((&row, &y), weight) in valid.rows.iter().zip(&valid.y).zip(&valid.weights) {
            let (loss, slope) = loss(values.row(row).values()[m], y);
            result.loss += weight / total * loss;
            u.push(weight / total * slope);
        }
        let (mut free, mut bounded) = (Vec::new(), beta.clone());
        for (k, &term) in machine.terms.iter().enumerate() {
            let row = expansion.support()[term];
            let i = task.rows.binary_search(&row).map_err(|_| Error::OtherData { row })?;
            if beta[k].abs() < c * task.weights[i] {
                free.push(k);
                bounded[k] = 0.0;
            }
        }
        let support = expansion.vectors().select_rows(&machine.terms);
        let on_margin = support.select_rows(&free);
        let mut pull = Pull {
            kernel,
            support: &support,
            plain: vec![0.0; beta.len()],
            stretched: vec![0.0; beta.len()],
        };
        pull.add(&x_valid.select_rows(&valid.rows), &u)?;

        let gram = kernel.gram(on_margin.view(), on_margin.view())?;
        let entry = |i: usize, j| gram.row(i).values()[j] + if i == j { JITTER } else { 0.0 };
        let factor = Cholesky::new(Mat::from_fn(free.len(), free.len(), entry))
            .map_err(|_| Error::NoHypergradient)?;
        let (mut a, mut ones) =
            (Vec::from_iter(free.iter().map(|&k| pull.plain[k])), vec![1.0; free.len()]);
        factor.solve(&mut a);
        factor.solve(&mut ones);
        // With no free support vector nothing ties b down, and it is taken as fixed.
        let sum = |values: &[f64]| values.iter().sum::<f64>();
        let a0 = if intercept && !free.is_empty() { (sum(&a) - sum(&u)) / sum(&ones) } else { 0.0 };
        pull.add(&on_margin, &Vec::from_iter(a.iter().zip(&ones).map(|(a, one)| a0 * one - a)))?;

        result.log_c += vector::dot(&pull.plain, &bounded) - a0 * sum(&bounded);
        result.log_gamma += vector::dot(&pull.stretched, beta);
    }
    Ok(result)
}

/// Kᵀr and (K ∘ ln K)ᵀr on the support vectors, summed over the rows of r.
struct Pull<'a> {
    kernel: &'a Kernel,
    support: &'a Matrix,
    plain: Vec<f64>,
    stretched: Vec<f64>,
}

impl Pull<'_> {
    fn add(&mut self, rows: &Matrix, r: &[f64]) -> Result<(), Error> {
        for batch in Vec::from_iter(0..r.len()).chunks(BATCH) {
            let gram = self.kernel.gram(rows.select_rows(batch).view(), self.support.view())?;
            for (row, &i) in gram.rows().zip(batch) {
                row.add_to(r[i], &mut self.plain);
                let positive = row.iter().filter(|&(_, k)| k > 0.0);
                positive.for_each(|(j, k)| self.stretched[j] += r[i] * k * k.ln());
            }
        }
        Ok(())
    }
}
