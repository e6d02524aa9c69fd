//! Hyperparameter search, from the thesis's chapter 6.

use anyhow::{Context, Result};
use dualfit::Control;
use dualfit::datasets::metrics::accuracy;
use dualfit::hpo::{Domain, Point, Range, Sampler, Search, Space, Study};
use dualfit::opt_core::descent;
use dualfit::svm::{Hypergradient, Kernel, Svc, SvcModel};
use dualfit_plot::{Axis, Chart, Grid, Style, linspace};

use super::prepared::{Prepared, prepare};
use super::{RESOLUTION, Section};
use crate::fixtures::thesis::Set;

/// The grid of Example 6.1.
const COSTS: [f64; 4] = [0.1, 1.0, 10.0, 100.0];
const GAMMAS: [f64; 5] = [0.1, 0.5, 1.0, 1.5, 2.0];
/// How many of the 150 validation rows scikit-learn's `SVC(tol=1e-9)` gets right, per γ and Γ.
const RECORDED: [[u8; 4]; 5] = [
    [123, 126, 136, 137],
    [135, 137, 137, 137],
    [135, 137, 136, 136],
    [138, 136, 136, 134],
    [139, 136, 136, 137],
];

/// The range of Γ and of γ over which the validation surface is drawn.
const BOX: [f64; 2] = [0.01, 100.0];

/// A study's points and their losses, in the order of its trials.
struct Trials {
    points: Vec<[f64; 2]>,
    losses: Vec<f64>,
    best: [f64; 2],
    least: f64,
}

/// Searches a space of the two parameters "x" and "y".
fn search(search: Search, loss: impl Fn([f64; 2]) -> Result<f64> + Sync) -> Result<Trials> {
    let at = |point: &Point| anyhow::Ok([point.real("x")?, point.real("y")?]);
    let mut study: Study = search.start()?;
    study.run(|point| loss(at(point)?))?;
    let points = study.trials().map(|trial| at(&trial.point)).collect::<Result<_>>()?;
    let losses: Option<_> = study.trials().map(|trial| trial.loss()).collect();
    let best = study.best().context("no trial succeeded")?;
    let (losses, least) = losses.zip(best.loss()).context("a trial failed")?;
    Ok(Trials { points, losses, best: at(&best.point)?, least })
}

fn space(x: impl Into<Domain>, y: impl Into<Domain>) -> Space {
    Space::new().with("x", x).with("y", y)
}

fn winner(chart: Chart, trials: &Trials) -> Chart {
    chart.points([trials.best], Style::series(1).hollow().weight(3.2).label("best"))
}

fn fit(moons: &Prepared, [c, gamma]: [f64; 2]) -> Result<SvcModel<usize>> {
    let (svc, control) = (Svc::new(Kernel::rbf(gamma)).c(c), Control::default().gap(1e-9));
    Ok(svc.fit_with(moons.train.x.view(), &moons.train.classes(), &control)?.model)
}

pub fn examples() -> Result<Section> {
    let mut section = Section::new(
        "Examples 6.1 and 6.3: grid search and random search",
        "The RBF machine's Γ and γ on the two moons, by validation accuracy.",
    );
    let moons = prepare(Set::Moons)?;
    let score = |point| {
        let predicted = fit(&moons, point)?.predict(moons.validation.x.view())?;
        anyhow::Ok(accuracy(&moons.validation.classes(), &predicted)?)
    };
    let loss = |point| score(point).map(|accuracy| -accuracy);
    let describe = |Trials { best: [c, gamma], least, .. }: &Trials| {
        format!("its best is Γ = {c:.2}, γ = {gamma:.3}, with accuracy {:.3}", -least)
    };

    let choices = space(Domain::choice(COSTS), Domain::choice(GAMMAS));
    let trials = search(Search::new(choices, Sampler::Grid), loss)?;
    let (_, losses) = Grid::gather(&trials.points, &trials.losses);
    let scores: Vec<f64> = losses.iter().map(|loss| -loss).collect();
    let right: Vec<u8> = scores.iter().map(|score| (150.0 * score).round() as u8).collect();
    section.claim(
        right == RECORDED.concat() && trials.best == [0.1, 2.0],
        format!("the grid's 20 accuracies are scikit-learn's; {}", describe(&trials)),
    );
    let (x, y) = (Axis::categories("Γ", COSTS), Axis::categories("γ", GAMMAS));
    let cells = Grid::new(linspace([0.0, 3.0], 4), linspace([0.0, 4.0], 5));
    let chart = Chart::new("Example 6.1: grid search", x, y).cells(&cells, &scores);
    section.draw("example-6.1", chart);

    let ranges = space(Range::real(1.0, 10.0), Range::log(0.001, 1.0));
    let trials = search(Search::new(ranges, Sampler::Random).trials(9), loss)?;
    let inside =
        |&[c, gamma]: &[f64; 2]| (1.0..=10.0).contains(&c) && (1e-3..=1.0).contains(&gamma);
    section.claim(
        trials.points.iter().filter(|point| inside(point)).count() == 9 && -trials.least > 0.84,
        format!("random search's 9 draws improve on Figure 7.21; {}", describe(&trials)),
    );
    let scores: Vec<f64> = trials.losses.iter().map(|loss| -loss).collect();
    let (x, y) = (Axis::linear("Γ").range([0.5, 10.5]), Axis::log("γ").range([7e-4, 1.4]));
    let chart = Chart::new("Example 6.3: random search", x, y).spots(&trials.points, &scores);
    section.draw("example-6.3", winner(chart, &trials));
    Ok(section)
}

pub fn log_uniform() -> Result<Section> {
    const DRAWS: usize = 1000;
    const EDGES: [f64; 4] = [0.1, 1.0, 10.0, 100.0];
    let mut section = Section::new(
        "Example 6.2: log-uniform sampling",
        "Random search draws ridge's Ψ from [0.1, 100]. Uniform draws fall in a decade in proportion \
         to its length, and log-uniform draws fall in each as often.",
    );
    section.table.push(["Draws", "0.1 to 1", "1 to 10", "10 to 100"].map(String::from).into());
    let (x, y) = (Axis::log("Ψ").range([0.1, 100.0]), Axis::linear("share of the draws below Ψ"));
    let mut chart = Chart::new("Example 6.2: where the draws fall", x, y);
    for (k, name, range, expected) in [
        (0, "uniform", Range::real(0.1, 100.0), [0.9, 9.0, 90.0].map(|length| length / 99.9)),
        (1, "log-uniform", Range::log(0.1, 100.0), [1.0 / 3.0; 3]),
    ] {
        let plan = Search::new(Space::new().with("psi", range), Sampler::Random);
        let mut study = plan.trials(DRAWS).start()?;
        study.run(|point| point.real("psi"))?;
        let mut draws = Vec::from_iter(study.trials().filter_map(|trial| trial.loss()));
        draws.sort_by(f64::total_cmp);
        let below = EDGES.map(|edge| draws.partition_point(|&psi| psi < edge));
        let shares =
            [0, 1, 2].map(|decade| (below[decade + 1] - below[decade]) as f64 / DRAWS as f64);
        let agrees = |(share, p): (&f64, f64)| {
            (share - p).abs() <= 4.0 * (p * (1.0 - p) / DRAWS as f64).sqrt()
        };
        section.claim(
            below[3] - below[0] == DRAWS && shares.iter().zip(expected).all(agrees),
            format!("the shares of {DRAWS} {name} draws are within four standard errors of {expected:.3?}"),
        );
        let cells = shares.map(|share| format!("{share:.3}"));
        section.table.push([&[name.to_owned()][..], &cells].concat());
        let curve = (1..).zip(draws).map(|(rank, psi)| [psi, f64::from(rank) / DRAWS as f64]);
        chart = chart.line(curve, Style::series(k).label(name));
    }
    section.draw("example-6.2", chart);
    Ok(section)
}

pub fn grid_against_random() -> Result<Section> {
    /// Places of the peak over which the two searches are compared.
    const PEAKS: usize = 200;
    let mut section = Section::new(
        "Figure 6.1: grid against random search",
        "Where one parameter matters and the other hardly does, nine points on a grid try three \
         values of the one that matters, and nine random points try nine.",
    );
    let score = |peak: f64, [x, y]: [f64; 2]| (-((x - peak) / 0.1).powi(2)).exp() + 0.1 * y;
    let thirds = || Domain::choice([1.0 / 6.0, 0.5, 5.0 / 6.0]);
    let unit = || Range::real(0.0, 1.0);
    let surface = Grid::uniform([0.0, 1.0], [0.0, 1.0], RESOLUTION);
    let values: Vec<f64> = surface.points().into_iter().map(|point| score(0.68, point)).collect();

    let mut means = Vec::new();
    for (name, plan) in [
        ("grid", Search::new(space(thirds(), thirds()), Sampler::Grid)),
        ("random", Search::new(space(unit(), unit()), Sampler::Random).trials(9)),
    ] {
        let run = |seed, peak| search(plan.clone().seed(seed), |point| Ok(-score(peak, point)));
        let peaks = (0..).zip(linspace([0.0, 1.0], PEAKS));
        let best = peaks.map(|(seed, peak)| Ok(-run(seed, peak)?.least));
        means.push(best.sum::<Result<f64>>()? / PEAKS as f64);

        let trials = run(0, 0.68)?;
        let title = format!("6.1: {name} search; its best score is {:.2}", -trials.least);
        let axes = ["the parameter that matters", "the other"].map(Axis::linear);
        let chart = Chart::new(title, axes[0].clone(), axes[1].clone())
            .heat(&surface, &values)
            .points(trials.points.clone(), Style::ink().weight(1.5).label("trials"));
        section.draw(format!("figure-6.1-{name}"), winner(chart, &trials));
    }
    section.claim(
        means[1] > means[0],
        format!(
            "over {PEAKS} places of the peak, random search's best is {:.2} on average and the \
             grid's {:.2}",
            means[1], means[0]
        ),
    );
    Ok(section)
}

pub fn hypergradient() -> Result<Section> {
    /// The step in ln Γ and ln γ of the central differences.
    const STEP: f64 = 1e-4;
    let mut section = Section::new(
        "The hypergradient's route",
        "Tuning is a bilevel problem, (6.7). Differentiating the inner problem's KKT conditions \
         gives the slope of the validation log-loss in Γ and γ, which L-BFGS follows. The outer \
         problem is not convex, so a route may end in a hollow that is not the deepest.",
    );
    let moons = prepare(Set::Moons)?;
    let (train, valid) = (&moons.train, &moons.validation);
    let slope = |point| -> Result<Hypergradient> {
        let (y, y_valid) = (train.classes(), valid.classes());
        Ok(fit(&moons, point)?.hypergradient(train.x.view(), &y, valid.x.view(), &y_valid)?)
    };

    let at = slope([1.0, 1.0])?;
    let loss = |logs: [f64; 2]| slope(logs.map(f64::exp)).map(|there| there.loss);
    let in_c = (loss([STEP, 0.0])? - loss([-STEP, 0.0])?) / (2.0 * STEP);
    let in_gamma = (loss([0.0, STEP])? - loss([0.0, -STEP])?) / (2.0 * STEP);
    section.claim(
        (at.log_c - in_c).hypot(at.log_gamma - in_gamma) <= 0.01 * in_c.hypot(in_gamma),
        format!(
            "at Γ = γ = 1 the hypergradient is ({:.5}, {:.5}), and central differences give \
             ({in_c:.5}, {in_gamma:.5})",
            at.log_c, at.log_gamma
        ),
    );

    let range = Range::log(BOX[0], BOX[1]).points(13);
    let plan = Search::new(space(range, range), Sampler::Grid);
    let surface = search(plan, |point| Ok(slope(point)?.loss))?;
    let route = descend(slope);
    let (first, last) = (route[0].value, route[route.len() - 1].value);
    let better = surface.losses.iter().filter(|&&loss| loss < last).count();
    section.claim(
        10 * better < surface.losses.len(),
        format!(
            "{} steps take the loss from {first:.3} to {last:.3}, within the best tenth of a 13 × 13 \
             grid: {better} of its points are lower, the lowest {:.3}",
            route.len() - 1,
            surface.least
        ),
    );

    let logarithms: Vec<f64> = surface.losses.iter().map(|loss| loss.ln()).collect();
    let (grid, values) = Grid::gather(&surface.points, &logarithms);
    let points = || route.iter().map(|at| [at.x[0].exp(), at.x[1].exp()]);
    let chart = Chart::new("The logarithm of the validation loss", Axis::log("Γ"), Axis::log("γ"))
        .heat(&grid, &values)
        .line(points(), Style::ink().weight(0.75).label("route"))
        .points(points(), Style::ink())
        .points(points().next_back(), Style::series(1).weight(1.5).label("its end"))
        .points([surface.best], Style::series(1).hollow().weight(2.0).label("the grid's best"));
    section.draw("hypergradient-route", chart);
    let level = [0.0, (route.len() - 1) as f64].map(|step| [step, surface.least]);
    let history = (0..).zip(&route).map(|(step, at)| [f64::from(step), at.value]);
    let chart = Chart::new("Along the route", Axis::count("step"), Axis::linear("validation loss"))
        .line(history, Style::series(0).label("route"))
        .line(level, Style::series(1).weight(0.75).label("the grid's best"));
    section.draw("hypergradient-history", chart);
    Ok(section)
}

/// Up to ten L-BFGS steps in (ln Γ, ln γ), from a poor corner of the box.
fn descend(slope: impl Fn([f64; 2]) -> Result<Hypergradient>) -> Vec<descent::Point> {
    let loss = |logarithms: &[f64], gradient: &mut [f64]| {
        let point = [logarithms[0].exp(), logarithms[1].exp()];
        let inside = point.iter().all(|value| (BOX[0]..=BOX[1]).contains(value));
        // The line search steps back from an infinite value.
        inside.then(|| slope(point).ok()).flatten().map_or(f64::INFINITY, |at| {
            gradient.copy_from_slice(&[at.log_c, at.log_gamma]);
            at.loss
        })
    };
    let mut curvature = descent::Curvature::new(10);
    let step = |here: &descent::Point| {
        let next = here.search(&loss, &curvature.direction(&here.gradient))?;
        curvature.learn(here, &next);
        Some(next)
    };
    let start = descent::Point::new(&loss, vec![0.03f64.ln(), 0.02f64.ln()]);
    std::iter::successors(Some(start), step).take(11).collect()
}
