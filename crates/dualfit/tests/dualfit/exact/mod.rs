//! Every convex model's certificate against a recomputation in doubled precision.
//!
//! The objective is evaluated at the returned model, and the optimum is found by a solver that
//! shares nothing with the library, or for [`losses`] bounded from above. The claims are compared with both, with no tolerance.

mod barrier;
mod gaussians;
mod losses;
mod machines;
mod planes;

use dualfit::{Certificate, Control, Family, Model, PenaltyKind, Settings, Status};
use qd::Quad;

use crate::hard::{Aim, Kind, Sample, assert_none, seeds};

/// What is known of an optimum.
#[derive(Debug, Clone, Copy)]
struct Optimum {
    least: Quad,
    most: Quad,
    /// Whether double precision is enough to certify it to the default gap.
    within_reach: bool,
}

/// A problem, stated afresh.
trait Reference {
    /// The finished model gives the columns and priors that define a discriminant, or the start of
    /// a direct search.
    fn optimum(&self, model: Option<&Model>) -> Optimum;
    /// The objective at a model; `None` if the model is far from meeting the constraints.
    fn objective(&self, model: &Model) -> Option<Quad>;
}

fn q(x: f64) -> Quad {
    Quad::from_f64(x)
}

fn sum(terms: impl IntoIterator<Item = Quad>) -> Quad {
    terms.into_iter().fold(Quad::ZERO, Quad::add_accurate)
}

fn dot(a: &[Quad], b: &[Quad]) -> Quad {
    sum(a.iter().zip(b).map(|(&a, &b)| a * b))
}

fn max(a: Quad, b: Quad) -> Quad {
    if b > a { b } else { a }
}

fn widen(values: &[f64]) -> Vec<Quad> {
    values.iter().copied().map(q).collect()
}

fn rows(sample: &Sample) -> Vec<Vec<Quad>> {
    sample.x.to_dense().rows().map(|row| widen(row.values())).collect()
}

/// The rows of positive weight.
fn present(sample: &Sample) -> impl Iterator<Item = usize> {
    (0..sample.x.nrows()).filter(|&i| sample.weight(i) > 0.0)
}

/// What is wrong with a certificate, for a model whose objective is `objective`.
fn faults_of(certificate: &Certificate, objective: Option<Quad>, optimum: Optimum) -> Vec<String> {
    let Optimum { least, most, within_reach } = optimum;
    let (primal, mut faults) = (q(certificate.primal), Vec::new());
    let mut require = |holds: bool, what: &str, by: Quad| {
        faults.extend(
            (!holds).then(|| format!("{what} by {:.1e}, at an optimum of {:.3e}", by.0, most.0)),
        );
    };
    let Some(objective) = objective else {
        require(certificate.dual.is_none(), "a model that is not feasible has a gap", Quad::ZERO);
        return faults;
    };
    require(objective <= primal, "the primal is below the objective", objective - primal);
    let (Some(dual), Some(relative)) = (certificate.dual, certificate.relative_gap()) else {
        return faults;
    };
    let gap = certificate.primal - dual;
    require(least <= primal, "the primal is below the optimum", least - primal);
    require(q(dual) <= most, "the dual is above the optimum", q(dual) - most);
    require(relative >= 0.0, "the gap is negative", q(gap));
    // Without this, the two comparisons with the optimum could pass for want of digits.
    let (doubt, size) = (most - least, objective.0.abs().max(gap / relative));
    require(doubt.0 <= (0.01 * gap).max(1e-14 * size), "the reference is in doubt", doubt);
    if within_reach {
        // On its way to a negative optimum, an objective passes through 0.
        let size = size.max(most.0.abs());
        require((primal - objective).0 <= 1e-6 * size, "the primal is loose", primal - objective);
    }
    faults
}

fn is_structured(settings: &Settings) -> bool {
    let Settings { model, penalty, non_negative, bound, penalty_group, unpenalised, .. } = settings;
    let is_sparse_svc = *model == Some(Family::LinearSvc) && *penalty != Some(PenaltyKind::L2);
    let names = bound.is_some() || penalty_group.is_some() || unpenalised.is_some();
    is_sparse_svc || *non_negative || names
}

/// What is wrong with the fits of one problem, run to the end and stopped early.
fn faults_in(sample: &Sample, settings: &Settings) -> Vec<String> {
    use Family::*;
    let reference: Box<dyn Reference> = match settings.model.unwrap() {
        Poisson | Gamma | Tweedie | Huber | Quantile | LinearSvr => {
            Box::new(losses::General::new(sample, settings))
        }
        _ if is_structured(settings) => Box::new(losses::General::new(sample, settings)),
        Ols | Ridge | Lasso | ElasticNet | Logistic => {
            Box::new(planes::Penalised { sample, settings, x: rows(sample) })
        }
        BasisPursuit => Box::new(planes::Pursuit(sample)),
        NearestMean | Lda | Qda | NaiveBayes => Box::new(gaussians::Gaussians { sample, settings }),
        _ => Box::new(machines::Machines::new(sample, settings)),
    };
    let fits = [None, Some(0), Some(1), Some(4)].map(|iteration_limit| {
        let mut control = Control::default();
        control.iteration_limit = iteration_limit;
        (iteration_limit, sample.fit(settings, &control))
    });
    let optimum = reference.optimum(fits[0].1.as_ref().ok().map(|fit| &fit.model));
    let mut faults = Vec::new();
    for (limit, fit) in fits {
        let when = limit.map_or(String::new(), |limit| format!("at the limit {limit}, "));
        let fit = match fit {
            Ok(fit) => fit,
            Err(error) => {
                faults.extend(optimum.within_reach.then(|| format!("{when}refused: {error}")));
                continue;
            }
        };
        let (status, certificate) = (fit.status, fit.certificate);
        let objective = reference.objective(&fit.model);
        let mut found = faults_of(&certificate, objective, optimum);
        let again = fit.model.certify(sample.x.view(), &sample.response).unwrap();
        if again != certificate {
            let faults = faults_of(&again, objective, optimum);
            found.extend(faults.iter().map(|fault| format!("certified again, {fault}")));
        }
        let should_be_optimal = limit.is_none() && optimum.within_reach;
        if if status == Status::Optimal { !certificate.reaches(1e-6) } else { should_be_optimal } {
            found.push(format!("{status} with a gap of {:.1e}", certificate.reached()));
        }
        faults.extend(found.iter().map(|fault| format!("{when}{fault}")));
    }
    faults
}

/// Checks each model on each kind of data. The seed chooses how strong the penalty is.
fn check(aim: Aim, models: &[impl AsRef<str>]) {
    let mut faults = Vec::new();
    for (seed, kind) in seeds().flat_map(|seed| Kind::ALL.map(|kind| (seed, kind))) {
        let sample = Sample::new(kind, aim, seed);
        let strength = if kind == Kind::NearlySeparable {
            1e4
        } else {
            [1.0, 100.0, 0.1][(seed as usize + kind as usize) % 3]
        };
        for model in models {
            let mut settings = sample.settings(model.as_ref());
            settings.c = settings.c.map(|c| c * strength);
            settings.alpha = settings.alpha.map(|alpha| alpha * 0.1 / strength);
            if kind == Kind::Large && settings.degree.is_some() {
                settings.gamma = Some(0.01);
            }
            let case = format!("{}, {kind:?}, seed {seed}", model.as_ref());
            faults.extend(
                faults_in(&sample, &settings).iter().map(|fault| format!("{case}: {fault}")),
            );
        }
    }
    assert_none(faults);
}

fn check_kernels(aim: Aim, model: &str) {
    check(aim, &["linear", "poly", "rbf"].map(|kernel| format!("{model} kernel={kernel}")));
}

#[test]
fn least_squares_certificates_bracket_the_optimum() {
    check(Aim::Values, &["ols", "ridge", "ols no-intercept=true", "ridge no-intercept=true"]);
}

#[test]
fn lasso_certificates_bracket_the_optimum() {
    check(Aim::Values, &["lasso", "elastic-net", "lasso no-intercept=true"]);
    check(Aim::Signal, &["lasso", "elastic-net", "ridge"]);
}

#[test]
fn basis_pursuit_certificates_bracket_the_optimum() {
    check(Aim::Signal, &["basis-pursuit"]);
}

#[test]
fn logistic_certificates_bracket_the_optimum() {
    let penalties = ["l2", "l1", "elastic-net", "l2 no-intercept=true", "none"];
    check(Aim::Overlapping, &penalties.map(|penalty| format!("logistic penalty={penalty}")));
    check(Aim::Separable, &["logistic penalty=l2", "logistic penalty=l1"]);
}

#[test]
fn multinomial_certificates_bracket_the_optimum() {
    check(
        Aim::ThreeClasses,
        &["l2", "l1", "elastic-net"].map(|penalty| format!("logistic penalty={penalty}")),
    );
}

#[test]
fn kernel_ridge_certificates_bracket_the_optimum() {
    check_kernels(Aim::Values, "kernel-ridge");
}

#[test]
fn linear_svc_certificates_bracket_the_optimum() {
    check(
        Aim::Overlapping,
        &["linear-svc", "linear-svc loss=squared-hinge", "linear-svc no-intercept=true"],
    );
    check(Aim::Separable, &["linear-svc", "linear-svc loss=squared-hinge"]);
    check(Aim::ThreeClasses, &["linear-svc"]);
}

#[test]
fn svc_certificates_bracket_the_optimum() {
    check_kernels(Aim::Overlapping, "svc");
    check_kernels(Aim::ThreeClasses, "svc");
}

#[test]
fn hard_margin_certificates_bracket_the_optimum() {
    check_kernels(Aim::Separable, "hard-margin");
}

#[test]
fn nu_svc_certificates_bracket_the_optimum() {
    check_kernels(Aim::Separable, "nu-svc nu=0.3");
}

#[test]
fn svr_certificates_bracket_the_optimum() {
    check_kernels(Aim::Values, "svr");
}

#[test]
fn nu_svr_certificates_bracket_the_optimum() {
    check_kernels(Aim::Values, "nu-svr nu=0.4");
}

#[test]
fn one_class_certificates_bracket_the_optimum() {
    check_kernels(Aim::Novelty, "one-class nu=0.3");
}

#[test]
fn discriminant_certificates_bracket_the_optimum() {
    let models =
        ["nearest-mean", "lda", "qda", "naive-bayes", "lda shrinkage=1e-7", "qda shrinkage=0.2"];
    check(Aim::Overlapping, &models);
    check(Aim::ThreeClasses, &["lda", "qda shrinkage=0.2", "naive-bayes priors=1,2,5"]);
}

const GROUPED: &str = "penalty=group penalty-group=1,3";
const BOUNDED: &str = "bound=1=..0;2=0..;3=-0.1..0.1";

fn check_penalties(aim: Aim, model: &str) {
    let penalties = ["penalty=l2", "penalty=l1", GROUPED, "penalty=elastic-net non-negative=true"];
    let others = [format!("penalty=l2 {BOUNDED}"), "penalty=l1 unpenalised=2".into()];
    let all = penalties.map(String::from).into_iter().chain(others);
    check(aim, &Vec::from_iter(all.map(|penalty| format!("{model} {penalty}"))));
}

#[test]
fn log_link_certificates_bracket_the_optimum() {
    check_penalties(Aim::Counts, "poisson");
    check(Aim::Counts, &["poisson penalty=none", "tweedie power=1.3", "tweedie penalty=l1"]);
    check(Aim::Amounts, &["gamma", "gamma penalty=l1", "gamma penalty=none non-negative=true"]);
}

#[test]
fn huber_certificates_bracket_the_optimum() {
    check_penalties(Aim::Values, "huber");
    check(Aim::Values, &["huber penalty=none"]);
}

#[test]
fn quantile_certificates_bracket_the_optimum() {
    check_penalties(Aim::Values, "quantile quantile=0.8");
    check(Aim::Values, &["quantile penalty=none"]);
}

#[test]
fn linear_svm_certificates_bracket_the_optimum_under_any_penalty() {
    let squared = "linear-svr loss=squared-epsilon-insensitive";
    check(Aim::Values, &["linear-svr", "linear-svr penalty=l1", squared]);
    let svc = ["penalty=l1", "loss=squared-hinge penalty=l1", GROUPED, BOUNDED];
    check(Aim::Overlapping, &svc.map(|options| format!("linear-svc {options}")));
}

#[test]
fn certificates_bracket_the_optimum_under_bounds_and_groups() {
    let squares = [("ols", "non-negative=true"), ("ols", BOUNDED), ("ridge", BOUNDED)];
    let sparse = [("lasso", GROUPED), ("lasso", "unpenalised=2"), ("elastic-net", BOUNDED)];
    let all =
        squares.into_iter().chain(sparse).map(|(model, options)| format!("{model} {options}"));
    check(Aim::Values, &Vec::from_iter(all));
    let logistic = [GROUPED, BOUNDED, "penalty=l1 unpenalised=2", "penalty=none non-negative=true"];
    check(Aim::Overlapping, &logistic.map(|options| format!("logistic {options}")));
}
