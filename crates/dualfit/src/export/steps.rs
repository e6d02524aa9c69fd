//! The steps before the model.

use dualfit_datasets::{Notation, Scaler};
use dualfit_kernels::monomials;
use dualfit_onnx::{Graph, Kind, Value};

use super::features::Features;
use super::{MATRIX, cells};
use crate::data::Origin;
use crate::{Error, Preprocessing};

impl Preprocessing {
    /// Adds the inputs to a graph, and gives the features that the model sees.
    pub(crate) fn export<'g>(
        &self,
        graph: &'g Graph,
        origin: &Origin,
    ) -> Result<Features<'g>, Error> {
        let mut x = match (&self.encoder, origin) {
            (Some(encoder), Origin::Table { notation, .. }) => {
                cells::encoded(graph, encoder, notation)?
            }
            (Some(encoder), _) => cells::encoded(graph, encoder, &Notation::default())?,
            (None, _) => matrix(graph, origin.features(None)),
        };
        x = match &self.wide {
            None => scaled(x, self.scaler.as_ref()),
            Some(wide) => {
                let stored = || wide.stored.columns().iter().map(|&j| j as usize);
                let narrow = Features::plain(x.numbers.columns(stored()), stored().len());
                match scaled(narrow, self.scaler.as_ref()) {
                    narrow if !wide.keep_others => narrow,
                    narrow => {
                        Features::plain(x.numbers.with_columns(stored(), narrow.numbers), x.width)
                    }
                }
            }
        };
        if let Some(pca) = &self.pca {
            x = Features::plain(
                x.product(pca.components(), Some(pca.mean())),
                pca.variances().len(),
            );
        }
        if let Some(map) = self.polynomial {
            x = Features::plain(products(&x, map.degree as usize, 0), map.features(x.width)?);
        }
        Ok(x)
    }
}

/// Adds the one input of a model that was not fitted to a table.
pub fn matrix(graph: &Graph, width: usize) -> Features<'_> {
    Features::plain(graph.input(MATRIX, Kind::Double, width), width)
}

/// (x − shift)/scale.
fn scaled<'g>(x: Features<'g>, scaler: Option<&Scaler>) -> Features<'g> {
    let Some((shift, scale)) = scaler.map(|own| (own.shift(), own.scale())) else { return x };
    // Only early model files scale indicators.
    let stays = |j: usize| x.place(j).is_ok() || (shift[j], scale[j]) == (0.0, 1.0);
    let x = if (0..x.width).all(stays) { x } else { Features::plain(x.dense(), x.width) };
    let own =
        |all: &[f64]| Vec::from_iter((0..x.width).filter(|&j| x.place(j).is_ok()).map(|j| all[j]));
    match x.count_numbers() {
        0 => x,
        _ => Features { numbers: (x.numbers - &own(shift)[..]) / &own(scale)[..], ..x },
    }
}

/// The [`monomials`]: those of each degree are those of the one before, each times a variable.
pub fn products<'g>(x: &Features<'g>, degree: usize, step: usize) -> Value<'g> {
    let (all, variables) = (monomials(x.width, degree, step), x.dense());
    let (mut degrees, mut last) = (vec![variables], 0..x.width);
    while last.end < all.len() {
        let later = &all[last.end..];
        let own = &later[..later.partition_point(|&(parent, _)| parent < Some(last.end))];
        let parents = own.iter().filter_map(|&(parent, _)| Some(parent? - last.start));
        let factors = variables.columns(own.iter().map(|&(_, k)| k));
        degrees.push(degrees[degrees.len() - 1].columns(parents) * factors);
        last = last.end..last.end + own.len();
    }
    variables.graph().concat(1, &degrees)
}
