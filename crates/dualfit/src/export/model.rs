//! Each kind of model, on prepared features.

use dualfit_matrix::Matrix;
use dualfit_neural::{Activation, Network};
use dualfit_onnx::Value;

use super::answer::{Answer, Scores};
use super::features::Features;
use super::{Voting, blend, gaussian, kernel, pairs, refuse};
use crate::{Error, Model};

impl Model {
    /// Adds the model to the graph of its features.
    pub(crate) fn export<'g>(&self, x: &Features<'g>, voting: Voting) -> Result<Answer<'g>, Error> {
        use Answer::{Classes, Numbers};
        let width = if self.classes().len() > 2 { self.classes().len() } else { 1 };
        let planes = || {
            let each = self.planes().into_iter().map(|own| (own.coefficients, own.intercept));
            let (w, b): (Vec<_>, Vec<_>) = each.unzip();
            Ok::<_, Error>(x.product(&Matrix::from_rows(&w)?, None) + &b[..])
        };
        let in_units = |f: Value<'g>, (origin, unit): (f64, f64)| Numbers(f * unit + origin);
        Ok(match self {
            Self::Glm(model) if model.loss().has_log_link() => Numbers(planes()?.exp()),
            Self::Linear(_) | Self::LinearSvr(_) | Self::Glm(_) => Numbers(planes()?),
            Self::Logistic(_) => Classes(Scores::logits(planes()?, width)),
            Self::LinearSvc(_) | Self::Perceptron(_) => Classes(Scores::highest(planes()?, width)),
            Self::KernelRidge(model) => Numbers(kernel::ridge(x, model)?),
            Self::KernelLogistic(model) => {
                Classes(Scores::logits(kernel::centres(x, model.centres())?, width))
            }
            Self::Svc(model) => Classes(pairs::scores(x, model, voting)?),
            Self::Svr(model) => Numbers(kernel::machines(x, model.expansion())?),
            Self::OneClass(model) => {
                Classes(Scores::by_sign(kernel::machines(x, model.expansion())?))
            }
            Self::Gaussian(model) => Classes(gaussian::scores(x, model)?),
            Self::MlpClassifier(model) => {
                Classes(Scores::logits(forward(x, model.network())?, width))
            }
            Self::MlpRegressor(model) => in_units(forward(x, model.network())?, model.units()),
            Self::AutoClassifier(model) => {
                let odds = blend::estimates(x, model.blend())?;
                Classes(Scores::logits(
                    if width == 1 { odds } else { blend::log_probability(odds) },
                    width,
                ))
            }
            Self::AutoRegressor(model) => {
                in_units(blend::estimates(x, model.blend())?, model.units())
            }
            Self::Several(models) => several(x, models)?,
        })
    }
}

/// A column for each regression.
pub fn several<'a, 'g>(
    x: &Features<'g>,
    models: impl IntoIterator<Item = &'a Model>,
) -> Result<Answer<'g>, Error> {
    let column = |model: &Model| match model.export(x, Voting::default())? {
        Answer::Numbers(y) => Ok(y),
        Answer::Classes(_) => Err(refuse("one of its several targets holds classes")),
    };
    let columns: Vec<_> = models.into_iter().map(column).collect::<Result<_, _>>()?;
    Ok(Answer::Numbers(x.numbers.graph().concat(1, &columns)))
}

/// A network's outputs.
fn forward<'g>(x: &Features<'g>, network: &Network) -> Result<Value<'g>, Error> {
    let (mut sums, mut parameters) = (None, network.parameters());
    for &[inputs, units] in network.widths().array_windows() {
        let (layer, later) = parameters.split_at((inputs + 1) * units);
        let (weights, biases) = layer.split_at(inputs * units);
        let weights = dualfit_matrix::MatrixView::column_major(units, inputs, weights)?.to_matrix();
        let hidden = sums.map(|z| Features::plain(activate(z, network.activation()), inputs));
        sums = Some(hidden.as_ref().unwrap_or(x).product(&weights, None) + biases);
        parameters = later;
    }
    sums.ok_or_else(|| refuse("the network has no layer"))
}

fn activate(z: Value<'_>, activation: Activation) -> Value<'_> {
    match activation {
        Activation::Tanh => z.tanh(),
        Activation::Logistic => z.sigmoid(),
        Activation::Softplus => softplus(z),
        Activation::Relu => z.max(0.0),
        Activation::Identity => z,
    }
}

/// ln(1 + eᶻ). onnxruntime has ONNX's own in single precision only.
pub fn softplus(z: Value<'_>) -> Value<'_> {
    z.max(0.0) + ((-z.abs()).exp() + 1.0).ln()
}
