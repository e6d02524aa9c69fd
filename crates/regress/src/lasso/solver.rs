//! The outer loop: certify, choose a working set, minimise over it.

use dualfit_matrix::factor::NotPositiveDefinite;
use dualfit_matrix::vector;
use dualfit_opt_core::{Control, Fit, Progress, Status};

use super::active_set::ActiveSet;
use super::coordinate::Sweeps;
use super::polish::polish;
use super::products::Products;
use super::screen::Screen;
use crate::Error;
use crate::data::{Data, TASK};
use crate::penalty::Penalty;
use crate::residual::Point;

/// A feature is a candidate once its correlation is this share of its bound. That is the strong
/// rule for a step of a tenth in α.
const CANDIDATE: f64 = 0.9;
/// The working set takes as many candidates as the support has features, or this many.
const LEAST_CANDIDATES: usize = 128;
/// A correlation may exceed its bound by this share of the gap, relatively; the dual point then
/// shrinks by no more.
const EXCESS: f64 = 0.1;
/// A working set of this size is always factorised.
const SMALL_SET: usize = 512;
/// So is one whose factor is at most this many times its columns' entries, since a Newton step
/// then costs no more than a sweep or two.
const FACTOR_SIZE: usize = 8;
/// The square matrices that the factor and the known products take, as they grow.
const MATRICES: usize = 4;
/// Rounds in which the gap does not halve, after which sweeps give way to the exact method.
const SLOW_SWEEPS: usize = 8;
/// Such rounds after which plain precision gives up, even though features still enter.
const SLOW_ROUNDS: usize = 100;
/// Plain precision is trusted while its rounding errors are below this share of the gap.
const TRUSTED: f64 = 1e-3;

enum Method {
    Exact,
    Sweeps,
}

/// Solves one data set at one penalty after another, each from the last.
pub(crate) struct Solver<'a> {
    data: &'a Data<'a>,
    control: &'a Control,
    products: Products,
    active: ActiveSet,
    w: Vec<f64>,
    /// The features where w is not zero, rising.
    support: Vec<usize>,
    screen: Screen<'a>,
}

impl<'a> Solver<'a> {
    pub fn new(
        data: &'a Data<'a>,
        control: &'a Control,
        start: Option<&[f64]>,
    ) -> Result<Self, Error> {
        let products = Products::new(data, &control.monitor())?;
        let first = |j: usize| start.filter(|_| data.norms[j] > 0.0).map_or(0.0, |start| start[j]);
        let w: Vec<f64> = (0..data.x.ncols()).map(first).collect();
        let (active, screen, all) =
            (ActiveSet::new(), Screen::new(data), Vec::from_iter(0..w.len()));
        let mut solver = Self { data, control, products, active, w, support: Vec::new(), screen };
        solver.moved(&all);
        Ok(solver)
    }

    /// Minimises under a penalty with an L1 part.
    pub fn fit(&mut self, penalty: Penalty<'_>) -> Result<Fit<Point>, Error> {
        let (data, control) = (self.data, self.control);
        let (mut iterations, mut slow, mut best_gap) = (0, 0, f64::INFINITY);
        let (mut exhausted, mut last_primal) = (false, f64::INFINITY);
        let (certificate, status) = loop {
            self.screen.sharpen(&self.products, penalty);
            let Screen { evidence, known, lengths, .. } = &self.screen;
            let certificate =
                penalty.certificate_on(known.iter().copied(), lengths, data, &self.w, evidence);
            if let Some(status) = control.verdict(iterations, &certificate) {
                break (certificate, status);
            }
            let gap = certificate.reached();
            (slow, best_gap) = if 2.0 * gap < best_gap { (0, gap) } else { (slow + 1, best_gap) };
            let falling = certificate.primal < last_primal;
            if slow > 0 && exhausted || slow > SLOW_SWEEPS && !falling {
                break (certificate, Status::PrecisionLimit);
            }
            let (before, working) = (self.support.clone(), self.working_set(penalty));
            let method =
                self.improve(penalty, &working, slow, Progress::new(iterations, &certificate));
            self.moved(&working);
            exhausted = match method {
                Ok(Method::Sweeps) => false,
                Ok(Method::Exact) => slow > SLOW_ROUNDS || self.support == before,
                Err(_) => true,
            };
            (iterations, last_primal) = (iterations + 1, certificate.primal);
        };
        // The bound on plain rounding is far above the truth. Where it may show in the gap and a
        // pass is cheap, doubled precision does without it.
        let blurred = data.x.values().len() <= TASK && !certificate.reaches(TRUSTED * control.gap);
        if status != Status::PrecisionLimit
            && !blurred
            && self.is_trusted(penalty, certificate.primal)
        {
            return Ok(Fit { model: Point::new(data, &self.w), certificate, status, iterations });
        }
        let stopped = Some(status).filter(|&status| status > Status::PrecisionLimit);
        let fit = polish(data, penalty, &self.w, &self.active, control, iterations, stopped)?;
        self.w = fit.model.coefficients().to_vec();
        self.moved(&Vec::from_iter(0..self.w.len()));
        Ok(fit)
    }

    /// Takes note that w has changed, and is zero outside the rising `working` features.
    fn moved(&mut self, working: &[usize]) {
        self.support = working.iter().copied().filter(|&j| self.w[j] != 0.0).collect();
        self.screen.moved(self.data, &self.products, &self.w, working);
    }

    /// One round on a working set, after `slow` rounds that did not halve the gap.
    fn improve(
        &mut self,
        penalty: Penalty<'_>,
        working: &[usize],
        slow: usize,
        progress: Progress,
    ) -> Result<Method, NotPositiveDefinite> {
        let (data, control, rounding) = (self.data, self.control, f64::EPSILON * self.size());
        let tolerance =
            |j: usize| (EXCESS * control.gap * penalty.of(j).0).max(rounding * data.norms[j]);
        if let Products::Columns(design) = &self.products {
            let entries = working.len().saturating_pow(2);
            let fits = entries <= control.memory / (MATRICES * size_of::<f64>());
            let pays =
                working.len() <= SMALL_SET || entries <= FACTOR_SIZE * design.stored(working);
            if !(fits && (pays || slow > SLOW_SWEEPS)) {
                let sweeps = Sweeps { data, design, penalty, working };
                sweeps.run(&mut self.w, tolerance, &control.nested(progress).monitor());
                return Ok(Method::Sweeps);
            }
        }
        let state = (&mut self.w[..], &mut self.screen.evidence.correlations[..]);
        let stop = || control.interrupt(progress).is_some();
        self.active.minimise(&mut self.products, penalty, working, state, tolerance, stop)?;
        Ok(Method::Exact)
    }

    /// The support and the features that are nearest to joining it, rising.
    fn working_set(&self, penalty: Penalty<'_>) -> Vec<usize> {
        let (g, support) = (&self.screen.evidence.correlations, &self.support);
        let near = |&j: &usize| {
            g[j].abs() > CANDIDATE * penalty.of(j).0 && self.w[j] == 0.0 && self.data.norms[j] > 0.0
        };
        let mut working: Vec<usize> = self.screen.known.iter().copied().filter(near).collect();
        let room = LEAST_CANDIDATES.max(support.len());
        if working.len() > room {
            let order =
                |&j: &usize, &l: &usize| penalty.urge(l, g[l]).total_cmp(&penalty.urge(j, g[j]));
            working.select_nth_unstable_by(room, order);
            working.truncate(room);
        }
        working.extend(support);
        working.sort_unstable();
        working
    }

    /// The size of the terms that cancel in the residual: ‖ỹ‖ + Σ |wⱼ| ‖x̃ⱼ‖.
    fn size(&self) -> f64 {
        let terms = self.support.iter().map(|&j| self.w[j].abs() * self.data.norms[j]);
        self.data.y_squares.sqrt() + terms.sum::<f64>()
    }

    /// Whether rounding in the loss, the intercept and the correlations is too small to matter to
    /// the certificate, so that doubled precision would find the same.
    fn is_trusted(&self, penalty: Penalty<'_>, primal: f64) -> bool {
        let (data, support) = (self.data, &self.support);
        let (size, allowed) = (self.size(), TRUSTED * self.control.gap);
        let terms: Vec<f64> = support.iter().map(|&j| data.centre[j] * self.w[j]).collect();
        let offset = f64::EPSILON * (vector::norm(&terms) + data.y_centre.abs());
        let loss_error = f64::EPSILON * size * size + data.total * offset * offset;
        let resolved = |j: usize| f64::EPSILON * size * data.norms[j] <= allowed * penalty.of(j).0;
        penalty.unit * loss_error <= allowed * primal
            && self.screen.known.iter().copied().all(resolved)
    }
}
