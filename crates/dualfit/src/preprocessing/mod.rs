//! From rows as they were given to the features that a model sees.

mod numbering;
mod wide;

use dualfit_datasets::{Coding, Counts, Encoder, Feature, Pca, Scaler, Scaling, Table};
use dualfit_kernels::{Kernel, PolynomialFeatures};
use dualfit_matrix::{Monitor, RowMatrix};
use serde::{Deserialize, Serialize};

use crate::data::{Inputs, fingerprint};
use crate::{Dataset, Error, Family, FeatureMap, Format, KernelKind, PenaltyKind, Scale, Settings};
use wide::Wide;

/// The fitted steps before the model, in their order. A step that was not asked for costs nothing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preprocessing {
    pub(crate) encoder: Option<Encoder>,
    #[serde(default)]
    pub(crate) wide: Option<Wide>,
    pub(crate) scaler: Option<Scaler>,
    pub(crate) pca: Option<Pca>,
    pub(crate) polynomial: Option<PolynomialFeatures>,
}

/// Rows as a model sees them.
#[derive(Debug, Clone)]
pub struct Prepared<'a> {
    /// The features. They are the dataset's own, not a copy, if nothing had to change.
    pub x: RowMatrix<'a>,
    /// The cells that were missing or held an unseen category.
    pub counts: Counts,
    /// That of all the encoded rows; 0 for a selection.
    pub(crate) fingerprint: u64,
}

impl Preprocessing {
    /// Fits each step to `rows` (by default all), and returns those rows prepared.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn fit<'a>(
        dataset: &'a Dataset,
        rows: Option<&[usize]>,
        settings: &Settings,
    ) -> Result<(Self, Prepared<'a>), Error> {
        Self::fit_with(dataset, rows, settings, &Monitor::default())
    }

    /// The same, within a monitor's time and memory.
    pub fn fit_with<'a>(
        dataset: &'a Dataset,
        rows: Option<&[usize]>,
        settings: &Settings,
        monitor: &Monitor,
    ) -> Result<(Self, Prepared<'a>), Error> {
        let mut encoder = dataset.encoder(rows, coding(settings))?;
        if let (Some(Family::Qda | Family::NaiveBayes), Some(encoder), Some(table)) =
            (settings.model, &mut encoder, dataset.table())
        {
            drop_rare_gaps(encoder, table, rows)?;
            encoder.impute_commonest();
        }
        Self::fit_after(encoder, dataset, rows, settings, monitor)
    }

    /// Fits the steps that follow the encoder.
    pub(crate) fn fit_after<'a>(
        encoder: Option<Encoder>,
        dataset: &'a Dataset,
        rows: Option<&[usize]>,
        settings: &Settings,
        monitor: &Monitor,
    ) -> Result<(Self, Prepared<'a>), Error> {
        /// A step on this many values takes some tens of milliseconds. On fewer it is not worth
        /// stopping after, and so a small problem has a model under any limit.
        const LONG: usize = 1 << 22;
        let check =
            |x: &RowMatrix<'_>| if x.values().len() < LONG { Ok(()) } else { monitor.check() };
        let wide = Wide::of(dataset, settings);
        let mut steps = Self { encoder, wide, scaler: None, pca: None, polynomial: None };
        let Prepared { mut x, counts, fingerprint } = steps.encode(dataset, rows)?;
        check(&x)?;
        let weights = dataset.response().weights.as_ref().map(|all| match rows {
            Some(rows) => rows.iter().map(|&row| all[row]).collect(),
            None => all.clone(),
        });

        let scaling = match settings.scale_for(dataset) {
            Scale::Standard => Some(Scaling::Standard),
            Scale::MinMax => Some(Scaling::MinMax),
            Scale::MaxAbs => Some(Scaling::MaxAbs),
            Scale::None => None,
        };
        // Of a table's features only the quantities have units. Scaled, the indicator of a rare
        // category would outweigh all else in its rows.
        let has_units =
            || steps.encoder.iter().flat_map(Encoder::kinds).map(|kind| kind == Feature::Quantity);
        if let Some(scaling) =
            scaling.filter(|_| steps.encoder.is_none() || has_units().any(|has| has))
        {
            let stored =
                steps.wide.as_ref().map(|wide| wide.stored.select(x.view())).transpose()?;
            let columns = stored.as_ref().map_or(x.view(), |stored| stored.view());
            let scaler =
                Scaler::fit_with(scaling, columns, weights.as_deref(), monitor)?.only(has_units());
            // A shift would bring the intercept back.
            steps.scaler =
                Some(if settings.no_intercept { scaler.without_shift() } else { scaler });
        }
        x = steps.scale(x)?;
        check(&x)?;
        if let Some(components) = settings.pca {
            let pca = Pca::fit_with(x.view(), components, weights.as_deref(), monitor)?;
            x = steps.pca.insert(pca).transform_with(x.view(), monitor)?;
        }
        if let Some(FeatureMap::Poly(degree)) = settings.features {
            let map = steps.polynomial.insert(PolynomialFeatures::new(degree));
            let (rows, features) = (dataset.rows(), map.features(x.ncols())?);
            let bytes = rows.saturating_mul(features * size_of::<f64>());
            if bytes > monitor.memory() {
                return Err(Error::MapTooLarge { rows, features, needed: bytes.div_ceil(1 << 20) });
            }
            x = map.transform(x.view())?;
        }
        Ok((steps, Prepared { x, counts, fingerprint }))
    }

    /// Prepares `rows` (by default all) of a dataset.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn transform<'a>(
        &self,
        dataset: &'a Dataset,
        rows: Option<&[usize]>,
    ) -> Result<Prepared<'a>, Error> {
        let encoded = self.encode(dataset, rows)?;
        Ok(Prepared { x: self.apply(encoded.x)?, ..encoded })
    }

    /// Whether any step has learnt something from the rows that it was fitted to.
    pub fn is_fitted(&self) -> bool {
        self.encoder.is_some() || self.scaler.is_some() || self.pca.is_some()
    }

    /// Whether it was fitted to a table, and so knows its columns by name.
    pub fn takes_tables(&self) -> bool {
        self.encoder.is_some()
    }

    /// The first step alone, which leaves the features in the units of the input columns.
    ///
    /// # Panics
    /// If there is no such row.
    pub fn encode<'a>(
        &self,
        dataset: &'a Dataset,
        rows: Option<&[usize]>,
    ) -> Result<Prepared<'a>, Error> {
        let plain = |x, fingerprint| Prepared { x, counts: Counts::default(), fingerprint };
        Ok(match (&dataset.inputs, rows) {
            (Inputs::Matrix { x, fingerprint }, None) => plain(x.view().by_rows(), *fingerprint),
            (Inputs::Matrix { x, .. }, Some(rows)) => plain(x.select_rows(rows), 0),
            (Inputs::Table { table, .. }, None) => {
                let encoded = self.table_encoder()?.encode(table)?;
                let fingerprint = fingerprint::of_features(&encoded.x);
                Prepared { x: encoded.x, counts: encoded.counts, fingerprint }
            }
            (Inputs::Table { table, .. }, Some(rows)) => {
                let encoded = self.table_encoder()?.encode_rows(table, rows)?;
                Prepared { x: encoded.x, counts: encoded.counts, fingerprint: 0 }
            }
        })
    }

    pub(crate) fn table_encoder(&self) -> Result<&Encoder, Error> {
        let found = Format::describe(Some(Format::Table));
        self.encoder.as_ref().ok_or(Error::Input { expected: "features without names", found })
    }

    /// Every step after the encoding.
    pub fn apply<'a>(&self, mut x: RowMatrix<'a>) -> Result<RowMatrix<'a>, Error> {
        x = self.scale(x)?;
        if let Some(pca) = &self.pca {
            x = pca.transform(x.view())?;
        }
        if let Some(polynomial) = &self.polynomial {
            x = polynomial.transform(x.view())?;
        }
        Ok(x)
    }

    /// Leaves out the empty columns of very wide rows, unless the model is to see them.
    pub(crate) fn narrow<'a>(&self, x: RowMatrix<'a>) -> Result<RowMatrix<'a>, Error> {
        match &self.wide {
            Some(Wide { stored, keep_others: false }) => Ok(stored.select(x.view())?),
            _ => Ok(x),
        }
    }

    fn scale<'a>(&self, x: RowMatrix<'a>) -> Result<RowMatrix<'a>, Error> {
        match (&self.scaler, &self.wide) {
            (None, _) => self.narrow(x),
            (Some(scaler), Some(wide @ Wide { stored, keep_others: true })) => {
                wide.replace(&x, &scaler.transform_owned(stored.select(x.view())?)?)
            }
            (Some(scaler), _) => Ok(scaler.transform_owned(self.narrow(x)?)?),
        }
    }

    /// Whether the model sees other features than the input's own, scaled or not.
    pub fn is_mapped(&self) -> bool {
        self.pca.is_some() || self.polynomial.is_some()
    }
}

/// Without a penalty, a full set of indicators is collinear with the intercept; and it always
/// makes a full covariance singular.
pub(crate) fn coding(settings: &Settings) -> Coding {
    let unpenalised = settings.penalty_kind() == PenaltyKind::None;
    let covariance = matches!(settings.model, Some(Family::Lda | Family::Qda));
    if covariance || (unpenalised && !settings.no_intercept) {
        Coding::Reference
    } else {
        Coding::OneHot
    }
}

/// A class that happens to have no missing value would get a variance near 0 from its indicator,
/// and with that a likelihood that draws the rows of other classes.
fn drop_rare_gaps(
    encoder: &mut Encoder,
    table: &Table,
    rows: Option<&[usize]>,
) -> Result<(), Error> {
    /// Of the rows: a class of sixty is then unlikely to have none.
    const RARE: f64 = 0.05;
    if !encoder.kinds().any(|kind| matches!(kind, Feature::Missing | Feature::Indicator)) {
        return Ok(());
    }
    let x = rows.map_or_else(|| encoder.encode(table), |rows| encoder.encode_rows(table, rows))?.x;
    let mut sums = vec![0.0; x.ncols()];
    x.view().for_each(|_, j, value| sums[j] += value);
    for j in (0..x.ncols()).rev().filter(|&j| sums[j] < RARE * x.nrows() as f64) {
        encoder.drop_missing(j);
    }
    Ok(())
}

impl Settings {
    pub(crate) fn scale_for(&self, dataset: &Dataset) -> Scale {
        let has_units = dataset.table().is_some() && self.kernel != Some(KernelKind::Precomputed);
        let usual = if self.needs_origin() { Scale::MaxAbs } else { Scale::Standard };
        // A blend scales each column for itself, in a way that one wild cell does not spoil.
        let is_own =
            self.model == Some(Family::Auto) && self.pca.is_none() && self.features.is_none();
        self.scale.unwrap_or(if has_units && !is_own { usual } else { Scale::None })
    }

    /// A one-class SVM parts the rows from the origin of its feature space. Under these kernels
    /// centred rows surround that, and then a constant is optimal.
    fn needs_origin(&self) -> bool {
        self.model == Some(Family::OneClass)
            && match self.kernel() {
                Kernel::Poly { coef0, degree, .. } => {
                    degree == 1 || (degree % 2 == 1 && coef0 == 0.0)
                }
                kernel => {
                    matches!(kernel, Kernel::Linear | Kernel::Sigmoid { .. } | Kernel::Product)
                }
            }
    }
}
