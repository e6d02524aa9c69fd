use dualfit::hpo::{Point, Range, Sampler, Score, Search, Space};
use dualfit::regress::Ridge;
use dualfit::tune::{Metric, Tuning};
use dualfit::{Control, Target};

use super::{dataset, iris, linear, moons, search, tight, tuning};

#[test]
fn a_trials_slope_matches_finite_differences_of_its_smooth_loss() {
    const STEP: f64 = 1e-4;
    let cases = [
        (linear(60, 8, 1.0), "model=ridge", vec![("alpha", 5.0, true)]),
        (
            linear(60, 8, 1.0),
            "model=elastic-net",
            vec![("alpha", 0.05, false), ("l1-ratio", 0.4, true)],
        ),
        (linear(60, 8, 1.0), "model=svr", vec![("c", 0.5, true), ("gamma", 0.05, true)]),
        (iris(), "model=logistic", vec![("c", 0.3, false)]),
        (moons(60), "model=svc scale=standard", vec![("c", 2.0, true), ("gamma", 0.7, false)]),
    ];
    for ((x, target), fixed, axes) in cases {
        let data = dataset(x, target);
        // The first trial is at the centre of the ranges, which is moved along one of them.
        let slope = |moved: &str, by: f64| {
            let range = |&(name, centre, log): &(&str, f64, bool)| {
                let centre = if name == moved { centre * by.exp() } else { centre };
                let high =
                    if log { format!("{}:log", 2.0 * centre) } else { (1.5 * centre).to_string() };
                format!("{name}={}..{high} ", 0.5 * centre)
            };
            let params: String = axes.iter().map(range).collect();
            let tuning = Tuning {
                sampler: Some(Sampler::Gradient),
                trials: Some(1),
                ..tuning(fixed, &params)
            };
            search(&tuning, &data).winner.score().unwrap().slope.clone().unwrap()
        };
        for &(name, centre, log) in &axes {
            let expected = (slope(name, STEP).loss - slope(name, -STEP).loss) / (2.0 * STEP);
            let found = slope("", 0.0).gradient[name] * if log { 1.0 } else { centre };
            assert!(
                (found / expected - 1.0).abs() < 0.02,
                "{fixed}, {name}: {found}, not {expected}"
            );
        }
    }
}

#[test]
fn a_few_gradient_steps_match_a_fine_grid() {
    let (x, target) = linear(50, 30, 30.0);
    let (data, metric) = (dataset(x, target), Some(Metric::Mse));
    let grid = Tuning { metric, ..tuning("model=ridge", "alpha=0.001..1000:log:120") };
    let descent = Tuning { sampler: Some(Sampler::Gradient), trials: Some(12), ..grid.clone() };
    assert!(search(&descent, &data).score() <= 1.0001 * search(&grid, &data).score());
}

#[test]
fn a_range_without_a_hypergradient_is_refused() {
    let (x, target) = moons(40);
    let tuning =
        Tuning { sampler: Some(Sampler::Gradient), ..tuning("model=svc kernel=poly", "c=1..10") };
    let error = tuning.search(&dataset(x, target), &Control::default(), |_| ()).unwrap_err();
    assert!(error.is_usage() && error.to_string().contains("no hypergradient in c"), "{error}");
}

#[test]
fn a_penalty_for_each_feature_silences_the_useless_ones() {
    let (x, Target::Values(noise)) = linear(400, 20, 1e6) else { unreachable!() };
    let signal = |i: usize| x.row(i).values()[..3].iter().sum::<f64>();
    let y: Vec<f64> = (0..400).map(|i| signal(i) + noise[i]).collect();
    let part =
        |rows: std::ops::Range<usize>| (x.select_rows(&Vec::from_iter(rows.clone())), &y[rows]);
    let ((x_train, y_train), (x_valid, y_valid), (x_test, y_test)) =
        (part(0..30), part(30..230), part(230..400));

    let test_error = |groups: usize| {
        let names: Vec<String> = (0..groups).map(|j| format!("alpha{j}")).collect();
        let fit = |point: &Point| {
            let factors: Vec<f64> =
                (0..20).map(|j| point.real(&names[j % groups]).unwrap()).collect();
            Ridge::new(1.0).penalty_factors(factors).fit(x_train.view(), y_train).unwrap().model
        };
        let objective = |point: &Point| {
            let found = fit(point)
                .hypergradient(x_train.view(), y_train, x_valid.view(), y_valid, &tight())
                .unwrap();
            let slope = |j: usize| found.log_factors.iter().skip(j).step_by(groups).sum();
            Score::with_gradient(
                found.loss,
                names.iter().enumerate().map(|(j, name)| (name, slope(j))),
            )
        };
        let space =
            names.iter().fold(Space::new(), |space, name| space.with(name, Range::log(1e-2, 1e4)));
        let mut study = Search::new(space, Sampler::Gradient).trials(30).start().unwrap();
        study.run(objective).unwrap();
        let predicted = fit(&study.best().unwrap().point).predict(x_test.view()).unwrap();
        dualfit::datasets::metrics::mse(y_test, &predicted).unwrap()
    };
    assert!(test_error(20) < 0.8 * test_error(1));
}
