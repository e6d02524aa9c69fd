//! Kernel ridge with learnt scales, on the targets or on what another member leaves of them.

use dualfit_compact::Factor;
use dualfit_matrix::{Matrix, vector};
use dualfit_regress::Kernel;
use itertools::{Itertools, izip};

use super::columns::{fullest, without_words};
use super::scales::Likelihood;
use super::{Candidate, Draw, Search, random};
use crate::member::{Link, Map, Member, Squares, Sums};
use crate::{Control, Kind, Result, Status};

/// A kernel sees at least and at most this many columns: between them, as many as leave one value in
/// `EMPTY` filled. Rarer columns cost as much and say little. It never sees more `VALUES` in all.
const COLUMNS: [usize; 2] = [128, 1024];
const EMPTY: usize = 8;
const VALUES: usize = 1 << 25;
/// The scales are learnt on batches of a tenth of the rows, within these bounds.
const BATCH: [usize; 2] = [400, 1000];
/// Up to this many rows, every row is a centre.
const EXACT: usize = 8000;
/// Beyond, there are at most this many centres, and at most as many as make rows × centres² this.
const CENTRES: usize = 3000;
const WORK: f64 = 3e11;
/// On centres, a smaller α than this for each row gains nothing, and loses digits.
const ALPHA_PER_ROW: f64 = 1e-7;
/// α grows by this factor while rounding hides the gap.
const STRONGER: f64 = 30.0;

/// A kernel's problem, once its hyperparameters are known.
pub(super) struct Tuned<'c> {
    kind: Kind,
    map: Map,
    alpha: f64,
    squares: Squares,
    base: Option<&'c Candidate>,
}

fn kernel_of(kind: Kind) -> Kernel {
    let is_smooth = matches!(kind, Kind::SmoothKernel | Kind::SmoothInteractions);
    if is_smooth { Kernel::rbf(1.0) } else { Kernel::laplace(1.0) }
}

impl Search<'_> {
    /// The kernel members that are worth their time. Only a single function has residuals with one
    /// set of weights.
    pub(super) fn kernel_kinds(&self) -> Vec<Kind> {
        match (self.data.targets.len(), self.centres()) {
            (1, None) => vec![Kind::Kernel, Kind::SmoothInteractions, Kind::Interactions],
            (1, Some(_)) => vec![Kind::Kernel, Kind::SmoothInteractions],
            _ => vec![Kind::Kernel, Kind::SmoothKernel],
        }
    }

    /// Finds the scales and the penalty. Interactions are fitted to what the `best` planes leave.
    pub(super) fn tune<'c>(&self, kind: Kind, best: &'c Candidate) -> Result<Tuned<'c>> {
        let base = matches!(kind, Kind::Interactions | Kind::SmoothInteractions).then_some(best);
        let (n, Member { link, planes, .. }) = (self.data.rows(), &best.fit.model);
        let scores =
            base.and(planes.as_ref()).map(|planes| planes.scores(&self.data.x)).transpose()?;
        let squares = Squares::of(self.data, scores.as_ref().map(|scores| (*link, &scores[0][..])));
        let judged = Squares {
            targets: squares.targets.iter().map(|y| vector::gather(y, &self.judges)).collect(),
            weights: vector::gather(&squares.weights, &self.judges),
        };

        let columns = without_words(&self.columns);
        let filled = columns.iter().map(|own| if own.is_quantity() { n } else { own.filled });
        let most = (EMPTY * filled.sum::<usize>() / n).clamp(COLUMNS[0], COLUMNS[1]);
        let columns = fullest(columns.into_iter(), most.min(VALUES / self.judges.len()));
        let distinct = columns.iter().map(|column| column.group).sorted().dedup().collect_vec();
        let groups =
            columns.iter().map(|own| distinct.partition_point(|&g| g < own.group)).collect_vec();
        let mut map = Map(columns.iter().map(|column| column.squashed()).collect());
        let z = map.apply(&self.judged.x)?.to_dense();
        let means = z.view().transpose().mul_vec(&vec![1.0 / z.nrows() as f64; z.nrows()]);
        let z = z.map(|j, z| z - means[j])?;

        let likelihood =
            Likelihood { kernel: &kernel_of(kind), z: &z, groups: &groups, squares: &judged };
        let (batch, draws) =
            ((n / 10).clamp(BATCH[0], BATCH[1]), random(&self.control, Draw::Batches));
        let (scales, alpha) = likelihood.maximise(batch, draws, &self.control.monitor())?;
        izip!(&mut map.0, &scales).for_each(|(term, scale)| term.scale *= scale);
        let kept = widest(&z, &scales, (VALUES / n).max(1));
        let map = Map(kept.into_iter().map(|j| map.0[j].clone()).collect());
        Ok(Tuned { kind, map, alpha, squares, base })
    }

    pub(super) fn kernel(
        &self,
        Tuned { kind, map, alpha, squares, base }: Tuned<'_>,
    ) -> Result<Candidate> {
        let (centres, z) = (self.centres(), map.apply(&self.data.x)?);
        let least = centres.map_or(0.0, |_| ALPHA_PER_ROW * z.nrows() as f64);
        let (mut alpha, targets) = (alpha.max(least), squares.slices());
        let (fit, residuals) = loop {
            let settings = Sums::settings(&kernel_of(kind), alpha, centres);
            let (fit, residuals) = settings.fit_several(
                z.view(),
                &targets,
                &squares.weights,
                &self.judges,
                &self.control,
            )?;
            // Large weights that cancel hide the gap in their rounding. A stronger penalty shrinks them.
            let is_hidden = fit.status == Status::PrecisionLimit
                && !fit.certificate.reaches(Control::default().gap);
            if !is_hidden || alpha > 1.0 {
                break (fit, residuals);
            }
            alpha *= STRONGER;
        };
        let without = |(y, residuals): (&Vec<f64>, Vec<f64>)| {
            vector::minus(&vector::gather(y, &self.judges), &residuals)
        };
        let mut held_out = izip!(&squares.targets, residuals).map(without).collect_vec();
        let (link, planes) = base.map_or((Link::Identity, None), |base| {
            vector::axpy(1.0, &base.held_out[0], &mut held_out[0]);
            (base.fit.model.link, base.fit.model.planes.clone())
        });
        let sums = |functions| Some(Sums { map, alpha, compact: centres.is_some(), functions });
        let fit = fit.map(|functions| Member { kind, link, planes, sums: sums(functions) });
        Ok(Candidate { fit, base: base.map(|base| base.fit.clone().map(drop)), held_out })
    }

    /// The most centres, unless every row can be one.
    fn centres(&self) -> Option<usize> {
        let (n, memory) = (self.data.rows(), self.control.memory);
        let most = CENTRES.min((WORK / n as f64).sqrt() as usize).min(Factor::capacity(memory));
        (n > EXACT || n * n > memory / size_of::<f64>()).then_some(most.max(1))
    }
}

/// At most so many centred features, rising: those that vary most once they are scaled.
fn widest(z: &Matrix, scales: &[f64], most: usize) -> Vec<usize> {
    let mut widths = vec![0.0; scales.len()];
    z.view().for_each(|_, j, z| widths[j] += (scales[j] * z).powi(2));
    (0..scales.len())
        .sorted_by(|&a, &b| widths[b].total_cmp(&widths[a]))
        .take(most)
        .sorted()
        .collect()
}
