//! The inner products that the lasso's methods ask for, from X̃ᵀX̃ or from the columns.

use dualfit_matrix::{Mat, MatRef, Monitor, Row, dense, simd, vector};
use rayon::prelude::*;

use crate::Error;
use crate::columns::Columns;
use crate::data::{Data, TASK, gather};
use crate::residual::Residual;
use crate::squares::inverse::MATRICES;

/// With more features than this, most of X̃ᵀX̃ would never be read.
const GRAM_ORDER: usize = 2048;
/// Sparse columns are multiplied by this many others at once, a cache line for each entry.
const LANES: usize = 8;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([f64; LANES]);

pub(super) enum Products {
    /// X̃ᵀX̃ and X̃ᵀỹ. Once they are made, nothing depends on the number of rows.
    Gram(Mat<f64>, Vec<f64>),
    Columns(Box<Design>),
}

/// X̃ and ỹ, with the inner products of the columns that were used lately.
pub(super) struct Design {
    pub columns: Columns,
    pub y: Vec<f64>,
    known: Vec<usize>,
    /// Each feature's place in `known`.
    places: Vec<Option<u32>>,
    /// For each known feature, its products with those up to it.
    triangle: Vec<Vec<f64>>,
}

impl Products {
    pub fn new(data: &Data<'_>, monitor: &Monitor) -> Result<Self, Error> {
        let (n, d) = data.shape();
        if d <= n.min(GRAM_ORDER) && MATRICES * d * d * size_of::<f64>() <= monitor.memory() {
            return Ok(Self::Gram(
                data.gram(monitor)?,
                Residual::at_zero(data).evidence.correlations,
            ));
        }
        let (columns, places) = (Columns::new(data)?, vec![None; d]);
        let design =
            Design { columns, y: data.centred_targets(), known: vec![], places, triangle: vec![] };
        Ok(Self::Columns(Box::new(design)))
    }

    /// The correlations of `features` with the residual of w, which is zero outside `support`.
    pub fn correlations(&self, w: &[f64], support: &[usize], features: &[usize]) -> Vec<f64> {
        match self {
            Self::Gram(gram, pull) => gather(&gram_correlations(gram, pull, w, support), features),
            Self::Columns(design) => design.correlations(&design.residual(w, support), features),
        }
    }

    /// The multiply-adds that it takes to add one feature to a factor on these.
    pub fn cost(&self, features: &[usize]) -> usize {
        let products = if let Self::Columns(design) = self { design.stored(features) } else { 0 };
        products + features.len().pow(2) / 2
    }

    /// The products of each of `all` with each of its entries from `first` on.
    pub fn cross(&mut self, all: &[usize], first: usize) -> Mat<f64> {
        let fresh = &all[first..];
        match self {
            Self::Gram(gram, _) => {
                Mat::from_fn(all.len(), fresh.len(), |k, l| gram[(all[k], fresh[l])])
            }
            Self::Columns(design) => {
                let places = design.learn(all);
                Mat::from_fn(all.len(), fresh.len(), |k, l| {
                    design.product(places[k], places[first + l])
                })
            }
        }
    }
}

/// The features whose coefficient is not zero.
pub(crate) fn support(w: &[f64]) -> Vec<usize> {
    (0..w.len()).filter(|&j| w[j] != 0.0).collect()
}

/// X̃ᵀỹ − X̃ᵀX̃w.
pub(super) fn gram_correlations(
    gram: &Mat<f64>,
    pull: &[f64],
    w: &[f64],
    support: &[usize],
) -> Vec<f64> {
    let mut g = pull.to_vec();
    support.iter().for_each(|&j| vector::axpy(-w[j], gram.col_as_slice(j), &mut g));
    g
}

impl Design {
    /// The values stored in these columns.
    pub fn stored(&self, features: &[usize]) -> usize {
        features.iter().map(|&j| self.columns.z.row(j).values().len()).sum()
    }

    /// How many of these columns are worth a task.
    fn task_length(&self, features: &[usize]) -> usize {
        (TASK * features.len()).div_ceil(self.stored(features).max(1)).max(1)
    }

    /// ỹ − X̃w.
    pub fn residual(&self, w: &[f64], support: &[usize]) -> Vec<f64> {
        let Columns { z, means, roots } = &self.columns;
        let mut r = self.y.clone();
        support.iter().for_each(|&j| z.row(j).add_to(-w[j], &mut r));
        vector::axpy(support.iter().map(|&j| means[j] * w[j]).sum(), roots, &mut r);
        r
    }

    /// The correlations of `features` with a centred r, to which the columns' means add nothing.
    pub fn correlations(&self, r: &[f64], features: &[usize]) -> Vec<f64> {
        let tasks = features.par_iter().with_min_len(self.task_length(features));
        tasks.map(|&j| self.columns.z.row(j).dot(r)).collect()
    }

    fn product(&self, a: usize, b: usize) -> f64 {
        self.triangle[a.max(b)][a.min(b)]
    }

    /// Makes the products among `features` known, and returns their places.
    fn learn(&mut self, features: &[usize]) -> Vec<usize> {
        if self.known.len() > 2 * features.len() + LANES {
            self.keep_only(features);
        }
        let first = self.known.len();
        for &j in features {
            if self.places[j].is_none() {
                self.places[j] = Some(self.known.len() as u32);
                self.known.push(j);
            }
        }
        let rows = if self.columns.z.is_sparse() {
            self.sparse_rows(first)
        } else {
            self.dense_rows(first)
        };
        self.triangle.extend(rows);
        self.places_of(features)
    }

    fn places_of(&self, features: &[usize]) -> Vec<usize> {
        features.iter().filter_map(|&j| self.places[j]).map(|place| place as usize).collect()
    }

    fn keep_only(&mut self, features: &[usize]) {
        let kept = self.places_of(features);
        let row = |k: usize| kept[..=k].iter().map(|&b| self.product(kept[k], b)).collect();
        self.triangle = (0..kept.len()).map(row).collect();
        self.known.iter().for_each(|&j| self.places[j] = None);
        self.known = kept.iter().map(|&place| self.known[place]).collect();
        self.known.iter().zip(0..).for_each(|(&j, place)| self.places[j] = Some(place));
    }

    /// The rows of the triangle from `first` on, for dense columns.
    fn dense_rows(&self, first: usize) -> Vec<Vec<f64>> {
        let (z, known, n) = (&self.columns.z, &self.known, self.y.len());
        if known.len() - first < LANES {
            let row = |k: usize| {
                known[..=k].iter().map(|&j| z.row(j).dot(z.row(known[k]).values())).collect()
            };
            return (first..known.len()).map(row).collect();
        }
        let packed = z.select_rows(known);
        let all = MatRef::from_column_major_slice(packed.values(), n, known.len());
        let block = dense::product(all.transpose(), all.get(.., first..));
        (first..known.len()).map(|k| block.col_as_slice(k - first)[..=k].to_vec()).collect()
    }

    /// The rows of the triangle from `first` on, for sparse columns.
    fn sparse_rows(&self, first: usize) -> Vec<Vec<f64>> {
        let (z, n) = (&self.columns.z, self.y.len());
        let (mut rows, mut column) = (Vec::new(), vec![0.0; n]);
        let mut panel = vec![Lanes([0.0; LANES]); n];
        for fresh in self.known[first..].chunks(LANES) {
            // Writing the fresh columns centred takes care of the others' means too.
            for (lane, &j) in fresh.iter().enumerate() {
                self.columns.write(j, &mut column);
                panel.iter_mut().zip(&column).for_each(|(lanes, &x)| lanes.0[lane] = x);
            }
            let start = first + rows.len();
            let earlier = &self.known[..start + fresh.len()];
            let tasks = earlier.par_iter().with_min_len(self.task_length(earlier));
            let products: Vec<Lanes> = tasks.map(|&j| dot_lanes(z.row(j), &panel)).collect();
            let row =
                |lane: usize| products[..=start + lane].iter().map(|sums| sums.0[lane]).collect();
            rows.extend((0..fresh.len()).map(row));
        }
        rows
    }
}

fn dot_lanes(column: Row<'_>, panel: &[Lanes]) -> Lanes {
    let entries = column.iter();
    simd::arch().dispatch(
        #[inline(always)]
        || {
            // Two sums in turn hide the latency of an addition.
            let (mut sums, mut other) = ([0.0; LANES], [0.0; LANES]);
            for (i, x) in entries {
                (sums, other) = (other, std::array::from_fn(|k| sums[k] + x * panel[i].0[k]));
            }
            Lanes(std::array::from_fn(|k| sums[k] + other[k]))
        },
    )
}
