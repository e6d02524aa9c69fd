//! A model on a matrix, with nothing around it.

use dualfit_auto::Link;
use dualfit_matrix::Matrix;
use dualfit_onnx::{Graph, Onnx};

use super::answer::{Answer, OUTPUTS, Scores};
use super::{MATRIX, Voting, blend, model, refuse, steps};
use crate::{Error, Model};

/// A model on a matrix. Its graph has the one input `X`.
///
/// ```
/// use dualfit::export::{Function, Predictor};
/// use dualfit::{Model, datasets::iris, regress::Logistic};
///
/// let (x, species) = iris();
/// let model = Model::Logistic(Logistic::new().fit(x.view(), &species.indices)?.model);
/// let predictor = Predictor::new(Function::Models(vec![&model]), x.ncols());
/// let onnx = Predictor { classes: &species.classes, ..predictor }.to_onnx()?;
/// assert_eq!(onnx.outputs()[2].to_string(), "\"probability\": double [n, 3]");
/// # Ok::<(), dualfit::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Predictor<'a> {
    /// What is computed.
    pub function: Function<'a>,
    /// The columns of `X`.
    pub features: usize,
    /// The name of each class that it predicts. A regression has none.
    pub classes: &'a [String],
    /// Whether the predictions of a single target are a column, and not a vector.
    pub column: bool,
    /// What a kernel SVM makes of its pairs.
    pub voting: Voting,
}

/// What a [`Predictor`] computes.
#[derive(Debug, Clone)]
pub enum Function<'a> {
    /// A model, or a regression for each target.
    Models(Vec<&'a Model>),
    /// Linear functions: one for each target or class, or one for two classes.
    Planes {
        /// A row for each function.
        coefficients: &'a Matrix,
        /// One for each function.
        intercepts: &'a [f64],
        /// That of a regression's mean. Under [`Link::Logit`] a classifier has probabilities.
        link: Link,
    },
}

impl<'a> Predictor<'a> {
    /// A regression on so many features, until it is given [`classes`](Self::classes).
    pub fn new(function: Function<'a>, features: usize) -> Self {
        Self { function, features, classes: &[], column: false, voting: Voting::default() }
    }

    /// The model as an ONNX graph.
    pub fn to_onnx(&self) -> Result<Onnx, Error> {
        let targets = self.check()?;
        let graph = Graph::new(OUTPUTS.into_iter().chain([MATRIX]));
        let x = steps::matrix(&graph, self.features);
        let answer = match self.function {
            Function::Models(ref models) if models.len() == 1 => {
                models[0].export(&x, self.voting)?
            }
            Function::Models(ref models) => model::several(&x, models.iter().copied())?,
            Function::Planes { coefficients, intercepts, link } => {
                let scores = x.product(coefficients, None) + intercepts;
                match (self.classes, link) {
                    ([], _) => Answer::Numbers(blend::mean(scores, link)),
                    (_, Link::Logit) => Answer::Classes(Scores::logits(scores, targets)),
                    _ => Answer::Classes(Scores::highest(scores, targets)),
                }
            }
        };
        let classes = Vec::from_iter(self.classes.iter().map(String::as_str));
        answer.write(&classes, (self.column || targets > 1).then_some(targets));
        Ok(graph.finish()?)
    }

    /// Checks that the parts fit together, and counts the targets or the planes.
    fn check(&self) -> Result<usize, Error> {
        let (count, fits) = match &self.function {
            Function::Models(models) => {
                let no_rows = Matrix::csr(self.features, vec![0], Vec::new(), Vec::new())?;
                models.iter().try_for_each(|model| model.predict(no_rows.view()).map(drop))?;
                let named = models.iter().all(|model| model.classes().len() == self.classes.len());
                (models.iter().map(|model| model.parts().len()).sum(), named)
            }
            Function::Planes { coefficients, intercepts, .. } => {
                coefficients.view().expect_features(self.features)?;
                let shape = (self.classes.len(), coefficients.nrows());
                let named = matches!(shape, (0, _) | (2, 1)) || (shape.0 > 2 && shape.0 == shape.1);
                (shape.1, named && intercepts.len() == shape.1)
            }
        };
        let error = || refuse("its functions, intercepts and classes do not match in number");
        (count > 0 && fits).then_some(count).ok_or_else(error)
    }
}
