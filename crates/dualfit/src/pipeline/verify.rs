//! Holding a model file's claims against its training data.

use dualfit_matrix::{RowMatrix, vector};
use dualfit_opt_core::{Certificate, Control};

use super::Pipeline;
use crate::data::Wanted;
use crate::{Columns, Dataset, Error, Model, Response, Source, Task};

/// What a model and its training data show, beside what its file claims.
#[derive(Debug, Clone, PartialEq)]
pub struct Verification {
    /// The certificate, recomputed; `None` if the model does not even apply to the data.
    pub certificate: Option<Certificate>,
    /// Each claim that is not borne out.
    pub faults: Vec<String>,
}

impl Verification {
    /// Whether every claim is borne out.
    pub fn passed(&self) -> bool {
        self.faults.is_empty()
    }
}

impl Pipeline {
    /// Reads the training file again, for [`verify`](Self::verify).
    pub fn read_training(&self, source: &Source) -> Result<Dataset, Error> {
        if self.task() != Task::Novelty {
            return self.read(source, &self.columns());
        }
        Dataset::read_like(
            &self.input,
            source,
            &Columns { target: None, ..self.columns() },
            Wanted::Values,
        )
    }

    /// Recomputes the certificate from the model and the data alone, and checks that what the file
    /// claims is true. It may claim less than the data shows.
    pub fn verify(&self, dataset: &Dataset) -> Result<Verification, Error> {
        let prepared = self.preprocessing.transform(dataset, None)?;
        let response = self.as_fitted(dataset);
        let mut faults = Vec::new();
        if dataset.rows() != self.training.rows {
            let (found, claimed) = (dataset.rows(), self.training.rows);
            faults.push(format!(
                "this is other data: it has {found} rows, and the model was fitted to {claimed}"
            ));
        } else if self.fingerprint(&prepared, &response) != self.training.fingerprint {
            faults
                .push("the fingerprint differs: this is other data, or the file was edited".into());
        }
        let weighted = response.class_weighted(&self.settings)?;
        let models = self.model.parts().iter();
        let x = models.fold(prepared.x, |x, model| self.with_held_rows(model, x));
        // An exact model needs no more precision than bears out its claim.
        let claimed =
            Control::default().gap(self.certificate.reached().clamp(f64::MIN_POSITIVE, 0.5));
        let certificate = match self.model.centres() {
            None => self.model.certify_unrestricted(x.view(), &weighted, &claimed),
            Some(_) => self.model.certify(x.view(), &weighted),
        };
        match &certificate {
            Ok(found) => {
                let in_doubt =
                    self.version == 1 && faults.is_empty() && self.claims_higher_dual(found);
                let other = in_doubt.then(|| self.second_opinion(&x, &weighted)).flatten();
                faults.extend(self.false_claims(found, other.as_ref()));
            }
            Err(error) => faults.push(format!("the certificate cannot be recomputed: {error}")),
        }
        Ok(Verification { certificate: certificate.ok(), faults })
    }

    /// A compact model's certificate against the optimum over all functions of its kernel's space,
    /// from its training data. It takes a product with the whole kernel matrix.
    pub fn certify_unrestricted(
        &self,
        dataset: &Dataset,
        control: &Control,
    ) -> Result<Certificate, Error> {
        let (x, response) =
            (self.preprocessing.transform(dataset, None)?.x, self.aligned(dataset.response()));
        let x = self.model.parts().iter().fold(x, |x, model| self.with_held_rows(model, x));
        self.model.certify_unrestricted(
            x.view(),
            &*response.class_weighted(&self.settings)?,
            control,
        )
    }

    /// A dual value that was charged no rounding may be true or false, where the model's own
    /// certificate falls short of it. That of a closer fit tells which.
    fn second_opinion(&self, x: &RowMatrix<'_>, response: &Response) -> Option<Certificate> {
        /// Below the agreement that is asked of two values.
        const GAP: f64 = 1e-9;
        /// These pass a claim that is far from the optimum. One near it gets as many as its fit took.
        const STEPS: usize = 20;
        let steps = STEPS.saturating_add(if self.status.is_interrupted() {
            0
        } else {
            self.training.iterations
        });
        let control = Control::default().gap(GAP).iteration_limit(steps);
        let fit =
            Model::fit(&self.settings, x.view(), response, Some(&self.model), &control).ok()?;
        fit.model.certify(x.view(), response).ok()
    }

    /// The last digits of principal components depend on the processor. Where a row that the model
    /// holds differs from the prepared one by no more, it takes that one's place.
    fn with_held_rows<'a>(&self, model: &Model, x: RowMatrix<'a>) -> RowMatrix<'a> {
        /// Of the largest feature: thousands of roundings, and far less than would move the gap.
        const ROUNDING: f64 = 1e-12;
        let held = self.preprocessing.pca.as_ref().and_then(|_| model.held_rows());
        let Some((places, held)) = held.filter(|(_, held)| held.ncols() == x.ncols()) else {
            return x;
        };
        x.with_near_rows(&places, held, ROUNDING * vector::norm_max(x.values()))
    }
}
