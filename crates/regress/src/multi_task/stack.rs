//! Several regressions on the same rows as one, whose matrix has a block for each on its diagonal.

use dualfit_linear::check_setting;
use dualfit_linear::{BlockPenalty, Design, Kinked, Problem, Regulariser, Solution, Tradeoff};
use dualfit_matrix::{compensated, vector};
use itertools::{Itertools, izip};

use super::MultiTask;
use crate::{Control, Error, Matrix, MatrixView, Penalty, Structure, Targets};

/// The solver's vectors as long as a point, and the lists of the groups.
const VECTORS: usize = 24;
/// Rows that store at least one value in so many are centred, although that fills them. The solver
/// takes some twenty times as long over columns that are not penalised.
const WORTH_FILLING: usize = 8;

/// Centring the targets and the columns takes the intercepts out of the problem. Very sparse columns
/// stay as they are, and each block then ends in a column of ones that is not penalised.
pub(super) struct Stack {
    x: Matrix,
    y: Vec<f64>,
    weights: Option<Vec<f64>>,
    /// What was taken from each column, and from each target.
    centre: Vec<f64>,
    means: Vec<f64>,
    settings: MultiTask,
    /// The weight of the rows of one block.
    pub total: f64,
}

impl Stack {
    pub fn new(
        settings: &MultiTask,
        x: MatrixView<'_>,
        targets: &[&[f64]],
        weights: Option<&[f64]>,
        control: &Control,
    ) -> Result<Self, Error> {
        let (n, d, k) = (x.nrows(), x.ncols(), targets.len());
        let all = n.saturating_mul(d);
        let is_centred = settings.intercept && x.stored() >= all / WORTH_FILLING;
        let has_ones = settings.intercept && !is_centred;
        let width = d + usize::from(has_ones);
        let stored = if is_centred { all } else { x.stored() + n };
        let columns = width.saturating_mul(k);
        check_setting("the number of targets", k as f64, k > 0, "at least 1")?;
        let is_counted = u32::try_from(columns).is_ok();
        check_setting("the number of coefficients", columns as f64, is_counted, "below 2³²")?;
        targets.iter().try_for_each(|&values| Targets { values, weights }.check_finite(n))?;
        let values = (2 * stored + VECTORS * width).saturating_mul(k);
        control.monitor().reserve("a copy of the rows for each target", values)?;

        let (x, rows) = (x.by_rows(), Targets { values: targets[0], weights });
        let total = compensated::sum((0..n).map(|i| rows.weight(i)));
        let (mut centre, mut means) = (vec![0.0; d], vec![0.0; k]);
        if settings.intercept {
            let first = (0..n).find(|&i| rows.weight(i) > 0.0).unwrap_or(0);
            for (mean, y) in izip!(&mut means, targets) {
                // Measured from one of its values, a constant is centred exactly.
                let offsets = (0..n).map(|i| rows.weight(i) / total * (y[i] - y[first]));
                *mean = y[first] + compensated::sum(offsets);
            }
            for (i, row) in x.rows().enumerate().filter(|_| is_centred) {
                row.add_to(rows.weight(i) / total, &mut centre);
            }
        }
        let x = if is_centred && x.is_sparse() { x.to_dense() } else { x };
        let (mut offsets, mut indices, mut values) =
            (vec![0], Vec::with_capacity(k * stored), Vec::with_capacity(k * stored));
        for (block, row) in (0..k).cartesian_product(x.rows()) {
            let entries = row.iter().map(|(j, value)| (j, value - centre[j]));
            for (j, value) in entries.chain(has_ones.then_some((d, 1.0))) {
                indices.push((block * width + j) as u32);
                values.push(value);
            }
            offsets.push(values.len());
        }
        let y =
            izip!(targets, &means).flat_map(|(y, mean)| y.iter().map(move |y| y - mean)).collect();
        let x = Matrix::csr(columns, offsets, indices, values).map_err(|_| Error::Overflow)?;
        let weights = weights.map(|weights| weights.repeat(k));
        Ok(Self { x, y, weights, centre, means, settings: *settings, total })
    }

    fn width(&self) -> usize {
        self.x.ncols() / self.means.len()
    }

    pub fn problem(&self) -> Result<Problem<'_>, Error> {
        let (d, ratio) = (self.centre.len(), self.settings.l1_ratio);
        let across = |j: usize| (j..self.x.ncols()).step_by(self.width());
        let groups = (0..d).map(|j| across(j).collect()).fold(Structure::new(), Structure::group);
        let structure = (d..self.width()).flat_map(across).fold(groups, Structure::unpenalised);
        let regulariser = match ratio {
            0.0 => Regulariser::new(Penalty::L2),
            _ => Regulariser::custom(GroupNet(ratio)),
        };
        let design = Design::new(self.x.view(), self.weights.as_deref(), false)?;
        let problem = Problem::kinked(design, Kinked::SQUARES, &self.y)?;
        Ok(problem.regulariser(regulariser.structure(&structure))?)
    }

    pub fn tradeoff(&self, alpha: f64) -> Tradeoff {
        Tradeoff { cost: 1.0 / self.total, strength: alpha }
    }

    /// The point of coefficients with a row for each target, and what their `intercepts` add to its
    /// objective. Without those, each target's function meets its mean at the centre.
    pub fn solution(
        &self,
        w: &Matrix,
        intercepts: Option<&[f64]>,
    ) -> Result<(Solution, f64), Error> {
        let (k, expected) = (w.nrows() as f64, "that of the rows of coefficients");
        check_setting("the number of targets", k, w.nrows() == self.means.len(), expected)?;
        w.view().expect_features(self.centre.len())?;
        let (mut point, mut excess) = (vec![0.0; self.x.ncols()], 0.0);
        for (t, block, w) in izip!(0.., point.chunks_mut(self.width().max(1)), w.rows()) {
            w.add_to(1.0, &mut block[..self.centre.len()]);
            if let Some(b) = intercepts.filter(|_| self.settings.intercept) {
                let miss = b[t] + w.dot(&self.centre) - self.means[t];
                match block.get_mut(self.centre.len()) {
                    Some(own) => *own = miss,
                    None => excess += miss * miss / 2.0,
                }
            }
        }
        Ok((Solution::of(&point, 0.0), excess))
    }

    /// The coefficients and the intercepts of a point.
    pub fn planes(&self, solution: &Solution) -> Result<(Matrix, Vec<f64>), Error> {
        let (d, mut coefficients, mut intercepts) = (self.centre.len(), Vec::new(), Vec::new());
        for (t, mean) in self.means.iter().enumerate() {
            let (w, rest) = solution.coefficients[t * self.width()..][..self.width()].split_at(d);
            coefficients.extend(w);
            intercepts.push(mean - vector::dot(w, &self.centre) + rest.first().unwrap_or(&0.0));
        }
        Ok((Matrix::dense(self.means.len(), d, coefficients)?, intercepts))
    }
}

/// ρ‖w‖ + (1 − ρ)‖w‖²/2, for a ρ above 0.
struct GroupNet(f64);

impl BlockPenalty for GroupNet {
    fn value(&self, w: &[f64]) -> f64 {
        let norm = vector::norm(w);
        norm * (self.0 + (1.0 - self.0) * norm / 2.0)
    }

    fn prox(&self, step: f64, w: &mut [f64]) {
        let share = (1.0 - step * self.0 / vector::norm(w)) / (1.0 + step * (1.0 - self.0));
        w.iter_mut().for_each(|w| *w = if share > 0.0 { share * *w } else { 0.0 });
    }

    fn conjugate(&self, v: &[f64]) -> f64 {
        // Where a feature is just about to enter, the norm's rounding must not pass for a gain.
        let rounding = if self.0 < 1.0 { 16.0 * f64::EPSILON * self.0 } else { 0.0 };
        let excess = vector::norm(v) - self.0;
        if excess > rounding { excess * excess / (2.0 * (1.0 - self.0)) } else { 0.0 }
    }

    fn gauge(&self, v: &[f64]) -> f64 {
        if self.0 == 1.0 { vector::norm(v) } else { 0.0 }
    }

    fn gradient(&self, w: &[f64]) -> Option<Vec<f64>> {
        let norm = vector::norm(w);
        (norm > 0.0).then(|| vector::scaled(self.0 / norm + 1.0 - self.0, w))
    }

    fn curve(&self, w: &[f64], direction: &mut [f64]) {
        let norm = vector::norm(w);
        let (across, along) = (self.0 / norm, vector::dot(w, direction) / norm / norm);
        for (x, w) in direction.iter_mut().zip(w) {
            *x = across * (*x - along * w) + (1.0 - self.0) * *x;
        }
    }
}
