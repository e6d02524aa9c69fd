use dualfit_hpo::{Domain, Error, Point, Range, Sampler, Score, Search, Space};

use crate::{SAMPLERS, finished, plane, trials, valley};

#[test]
fn random_draws_follow_their_distributions() {
    let space = plane().with("n", Range::integer(1, 4)).with("k", Domain::choice(["a", "b"]));
    let study = finished(Search::new(space, Sampler::Random).trials(4000));
    let holds = |share: f64, event: fn(&Point) -> bool| {
        let count = study.trials().filter(|trial| event(&trial.point)).count() as f64;
        let deviation = (4000.0 * share * (1.0 - share)).sqrt();
        assert!((count - 4000.0 * share).abs() < 4.0 * deviation, "{count} for a share of {share}");
    };
    holds(1.0 / 6.0, |p| p.real("c").unwrap() < 1e-2);
    holds(0.25, |p| p.real("x").unwrap() > 1.0);
    holds(0.25, |p| p.integer("n").unwrap() == 1);
    holds(0.25, |p| p.integer("n").unwrap() == 4);
    holds(0.5, |p| p.text("k").unwrap() == "a");
}

#[test]
fn a_finite_space_is_tried_once_over() {
    let space = Space::new().with("c", Domain::choice([1.0, 10.0])).with("x", Range::integer(0, 5));
    for sampler in SAMPLERS {
        let study = finished(Search::new(space.clone(), sampler).trials(50));
        let grid = space.grid().unwrap();
        assert_eq!(study.trials().len(), 12, "{sampler}");
        assert!(grid.iter().all(|point| study.trials().any(|trial| trial.point == *point)));
    }
}

#[test]
fn guided_searches_beat_four_times_as_many_random_trials() {
    let median = |sampler, budget, batch| {
        let search = |seed| Search::new(plane(), sampler).seed(seed).trials(budget).batch(batch);
        let mut excess: Vec<f64> = (0..7)
            .map(|seed| finished(search(seed)).best().unwrap().loss().unwrap() - 1.0)
            .collect();
        excess.sort_by(f64::total_cmp);
        excess[3]
    };
    let random = median(Sampler::Random, 100, 1);
    assert!(median(Sampler::Bayes, 25, 1) < random / 3.0);
    assert!(median(Sampler::Bayes, 25, 3) < random);
    assert!(median(Sampler::Gradient, 25, 1) < random / 100.0);
}

#[test]
fn a_descent_slides_along_a_bound_to_the_constrained_minimum() {
    let space = Space::new().with("c", Range::log(1e-3, 1.0)).with("x", Range::real(-2.0, 2.0));
    let study = finished(Search::new(space, Sampler::Gradient).trials(15));
    let best = &study.best().unwrap().point;
    assert_eq!(best.real("c").unwrap(), 1.0);
    assert!((best.real("x").unwrap() - (0.5 - 0.3 * 10f64.ln().tanh())).abs() < 0.01, "{best}");
}

#[test]
fn a_descent_handles_forty_parameters() {
    let name = |j: usize| format!("alpha{j}");
    let space = (0..40).fold(Space::new(), |space, j| space.with(name(j), Range::log(1e-4, 1e4)));
    let mut study = Search::new(space, Sampler::Gradient).trials(30).start().unwrap();
    let bowl = |point: &Point| {
        let off = |j: usize| point.real(&name(j)).unwrap().ln() - (j as f64 / 4.0 - 5.0);
        let curvature = |j: usize| (1 + j % 5) as f64;
        let loss = (0..40).map(|j| 0.5 * curvature(j) * off(j).powi(2)).sum();
        Score::with_gradient(loss, (0..40).map(|j| (name(j), curvature(j) * off(j))))
    };
    study.run(bowl).unwrap();
    assert!(study.best().unwrap().loss().unwrap() < 0.1);
}

#[test]
fn guided_searches_find_the_better_branch_and_avoid_failures() {
    let space = Space::new()
        .with("family", Domain::choice(["flat", "valley"]))
        .with("c", Range::log(1e-3, 1e3))
        .when("family", ["valley"])
        .with("x", Range::real(-2.0, 2.0))
        .when("family", ["valley"]);
    let objective = |point: &Point| -> Result<Score, Error> {
        match point.text("family")? {
            "flat" => Ok(Score::new(1.5)),
            _ if point.real("x")? < -1.0 => Ok(Score::new(f64::NAN)),
            _ => valley(point),
        }
    };
    for sampler in [Sampler::Bayes, Sampler::Gradient] {
        let mut study = Search::new(space.clone(), sampler).trials(35).start().unwrap();
        study.run(objective).unwrap();
        assert!(study.best().unwrap().loss().unwrap() < 1.02, "{sampler}");
        assert!(study.trials().filter(|trial| trial.loss().is_none()).count() <= 6, "{sampler}");
    }
}

#[test]
fn the_seed_and_not_the_thread_count_decides_the_trials() {
    for sampler in SAMPLERS {
        let run = |threads, seed| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let search = Search::new(plane(), sampler).seed(seed).trials(14).batch(3);
            pool.install(|| trials(&finished(search)))
        };
        assert_eq!(run(1, 7), run(4, 7), "{sampler}");
        assert_eq!(run(1, 7) == run(1, 8), sampler == Sampler::Grid, "{sampler}");
    }
}
