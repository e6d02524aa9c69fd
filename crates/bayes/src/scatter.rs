//! The products of centred columns, within classes.

use dualfit_matrix::dense::mirror_lower;
use dualfit_matrix::simd::prefetch;
use dualfit_matrix::{Error, Mat, Meter, Monitor, Outer, RowMatrix, vector, vectorised};

use crate::shrinkage::ledoit_wolf;
use crate::{Covariance, Shrinkage};

/// The rows of every class, and what they are centred on.
pub struct Scatter<'a> {
    pub rows: &'a RowMatrix<'a>,
    pub classes: &'a [usize],
    /// Each row's share of the weight of the rows that have its covariance.
    pub shares: &'a [f64],
    /// Each class's mean, and what rounding took from it.
    pub means: &'a [Vec<f64>],
    pub remainders: &'a [Vec<f64>],
    pub monitor: &'a Monitor,
}

/// The pooled covariance, one per class, or none.
pub struct Covariances {
    pub covariances: Vec<Mat<f64>>,
    /// The share of each class's covariance that its own shrinkage has left in them.
    pub kept: Vec<f64>,
    /// The most additions that follow one another, if all classes went into one sum.
    pub depth: usize,
}

impl Scatter<'_> {
    /// What this kind of model needs, given each class's rows and variances.
    pub fn covariances(
        &self,
        (kind, shrinkage): (Covariance, Shrinkage),
        members: &[Vec<(usize, f64)>],
        variances: &[Vec<f64>],
        meter: &Meter,
    ) -> Result<Covariances, Error> {
        let (rows, d) = (self.rows, self.rows.ncols());
        let (mut covariances, mut kept, mut depth) = (Vec::new(), vec![1.0; members.len()], 0);
        if kind == Covariance::Shared && shrinkage != Shrinkage::LedoitWolf && !rows.is_sparse() {
            let pooled;
            (pooled, depth) = self.pooled()?;
            covariances.push(pooled);
        } else if kind.is_full() {
            for (k, members) in members.iter().enumerate() {
                let stored: usize = members.iter().map(|&(i, _)| rows.row(i).values().len()).sum();
                meter.spend((stored + d) * d / 2)?;
                let mut own = self.of_class(k, members)?;
                if shrinkage == Shrinkage::LedoitWolf {
                    kept[k] -=
                        ledoit_wolf(rows, members, (&self.means[k], &variances[k]), own.as_ref());
                    (0..d).for_each(|j| {
                        own.col_as_slice_mut(j).iter_mut().for_each(|s| *s *= kept[k])
                    });
                }
                match covariances.first_mut().filter(|_| kind == Covariance::Shared) {
                    Some(pooled) => add(pooled, &own),
                    None => covariances.push(own),
                }
            }
        }
        Ok(Covariances { covariances, kept, depth })
    }

    /// Σ sᵢ(xᵢ − mₖ)(xᵢ − mₖ)ᵀ over the `members` of class k.
    fn of_class(&self, k: usize, members: &[(usize, f64)]) -> Result<Mat<f64>, Error> {
        let list = Vec::from_iter(members.iter().map(|member| member.0));
        if !self.rows.is_sparse() {
            return self.by_panels(Outer { list: Some(&list), ..self.outer() });
        }
        let (x, shares) = (self.rows.select_rows(&list), vector::gather(self.shares, &list));
        let mut sum = x.view().gram_with(Some(&shares), Some(&self.means[k]), self.monitor)?;
        // Moves the centre from the rounded mean to the exact one.
        let (share, remainder) = (vector::sum(&shares), &self.remainders[k]);
        for j in 0..sum.ncols() {
            let entries = sum.col_as_slice_mut(j).iter_mut().zip(remainder);
            entries.for_each(|(s, r)| *s -= share * (r * remainder[j]));
        }
        Ok(sum)
    }

    /// The same over all rows at once, which are dense, with the most additions that follow one another in it.
    fn pooled(&self) -> Result<(Mat<f64>, usize), Error> {
        let (outer, d) = (self.outer(), self.rows.ncols());
        let depth = outer.depth(d) + outer.parts(d);
        Ok((self.by_panels(outer)?, depth.min(self.rows.nrows())))
    }

    fn outer(&self) -> Outer<'_> {
        Outer::new(self.shares, self.monitor)
    }

    fn by_panels(&self, outer: Outer<'_>) -> Result<Mat<f64>, Error> {
        /// A class's rows lie far apart, so each is asked for this many rows early.
        const AHEAD: usize = 4;
        let d = self.rows.ncols();
        let mut sum = outer.by_panels(d, 0, |rows, panel| {
            vectorised!(for (place, z) in panel.chunks_mut(d).enumerate() {
                if let Some(&later) = rows.get(place + AHEAD) {
                    prefetch(self.rows.row(later).values());
                }
                let (x, k) = (self.rows.row(rows[place]).values(), self.classes[rows[place]]);
                let centre = self.means[k].iter().zip(&self.remainders[k]);
                for ((z, x), (mean, remainder)) in z.iter_mut().zip(x).zip(centre) {
                    *z = (x - mean) - remainder;
                }
            })
        })?;
        mirror_lower(sum.as_mut());
        Ok(sum)
    }
}

/// `sum` += `term`.
pub fn add(sum: &mut Mat<f64>, term: &Mat<f64>) {
    (0..sum.ncols()).for_each(|j| vector::axpy(1.0, term.col_as_slice(j), sum.col_as_slice_mut(j)));
}
