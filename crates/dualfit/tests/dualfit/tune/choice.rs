use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dualfit::tune::{Metric, Order, Param, Tuning, Validation};
use dualfit::{Control, Family, Matrix, Status, Target};

use super::{dataset, iris, linear, losses, moons, search, tuning};

#[test]
fn a_search_chooses_the_family_that_suits_the_data() {
    use Family::*;
    let winner = |models: &[Family], (x, target)| {
        let tuning = Tuning { models: models.to_vec(), ..Tuning::default() };
        search(&tuning, &dataset(x, target)).settings.model.unwrap()
    };
    assert_eq!(winner(&[Logistic, Svc], moons(200)), Svc);
    assert!([Ridge, Lasso].contains(&winner(&[Ridge, Lasso, Svr], linear(60, 20, 0.1))));
    let (x, y) = dualfit::datasets::generate::cubic_sine(80, 10.0, 0).unwrap();
    assert_eq!(winner(&[Ridge, Lasso, Svr], (x, Target::Values(y))), Svr);
}

#[test]
fn the_default_search_keeps_the_default_model_unless_another_is_clearly_ahead() {
    let tuned = |(x, target)| search(&Tuning::default(), &dataset(x, target));
    assert_eq!(tuned(moons(200)).settings.model, Some(Family::Auto));
    // Rows of one group are twins, which leaving one out cannot see through, but grouped folds can.
    let wave = |i: usize| ((i * i) as f64 * 0.37).sin();
    let x = Matrix::dense(160, 3, (0..480).map(|e| wave(e / 12 * 3 + e % 3)).collect()).unwrap();
    let y = Vec::from_iter((0..160).map(|i| wave(i / 4 * 3) + wave(500 + i / 4)));
    let order = Order::Grouped((0..160).map(|i| i / 4).collect());
    let tuning =
        Tuning { validation: Validation { order, ..Validation::default() }, ..Tuning::default() };
    assert_ne!(search(&tuning, &dataset(x, Target::Values(y))).settings.model, Some(Family::Auto));
}

#[test]
fn default_ranges_follow_the_units_of_the_data() {
    let (x, Target::Values(y)) = linear(50, 4, 20.0) else { unreachable!() };
    let scaled = |values: &[f64], factor: f64| Vec::from_iter(values.iter().map(|v| v * factor));
    let other = dataset(
        Matrix::dense(50, 4, scaled(x.values(), 1e3)).unwrap(),
        Target::Values(scaled(&y, 1e-4)),
    );
    let run = |data| losses(&search(&Tuning::default(), &data));
    let (found, expected) = (run(other), run(dataset(x, Target::Values(y))));
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(expected).all(|(found, loss)| (found - loss).abs() < 1e-5));
}

#[test]
fn an_option_is_searched_only_where_it_matters() {
    let (x, target) = moons(40);
    let models = vec![Family::Svc, Family::Logistic];
    let tuning = Tuning { models, ..tuning("coef0=1", "degree=2,3 c=5 kernel=poly,linear") };
    let tuned = search(&tuning, &dataset(x, target));
    let expected = [
        "c=5 degree=2 kernel=poly model=svc",
        "c=5 degree=3 kernel=poly model=svc",
        "c=5 kernel=linear model=svc",
        "c=5 model=logistic",
    ];
    assert_eq!(Vec::from_iter(tuned.study.trials().map(|trial| trial.point.to_string())), expected);
    assert_eq!(tuned.leaderboard().len(), 4);
}

#[test]
fn the_one_standard_error_rule_takes_the_strongest_penalty_within_it() {
    let (x, target) = linear(60, 10, 50.0);
    let tuning =
        Tuning { one_standard_error: true, ..tuning("model=lasso", "alpha=0.0001..1:log:30") };
    let data = dataset(x, target);
    let tuned = search(&tuning, &data);
    let best = tuned.study.best().unwrap();
    let bar = best.loss().unwrap() + best.score().unwrap().standard_error.unwrap();
    let last_within = losses(&tuned).iter().rposition(|&loss| loss <= bar).unwrap();
    assert!(last_within > best.number);
    assert_eq!(tuned.winner.number, last_within);
    let by_mse = search(&Tuning { metric: Some(Metric::Mse), ..tuning }, &data);
    assert_eq!(by_mse.winner.number, last_within);
}

#[test]
fn a_best_point_on_the_edge_gets_a_warning() {
    let (x, target) = linear(60, 5, 1.0);
    let data = dataset(x, target);
    let notes = |params| search(&tuning("model=ridge", params), &data).notes;
    assert!(notes("alpha=100,1000,10000")[0].text.contains("alpha is at the lower edge"));
    assert_eq!(notes("alpha=0,1000,10000"), []);
}

#[test]
fn a_bad_value_fails_alone_and_all_bad_is_an_error() {
    let (x, target) = iris();
    let data = dataset(x, target);
    let tuned = search(&tuning("model=svc", "c=1,-1,10"), &data);
    assert_eq!(tuned.leaderboard().len(), 2);
    assert!(tuned.notes[0].text.starts_with("1 of 3 trials failed, the first at c=-1"));
    let error =
        tuning("model=svc", "c=-1,0").search(&data, &Control::default(), |_| ()).unwrap_err();
    assert!(error.to_string().starts_with("2 of 2 trials failed"), "{error}");
}

#[test]
fn a_cancelled_search_keeps_the_best_so_far() {
    let ((x, target), stop) = (moons(60), Arc::new(AtomicBool::new(false)));
    let seen = stop.clone();
    let control = Control::default().observer(move |_| match seen.load(Ordering::Relaxed) {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    });
    let tuned = tuning("model=svc", "c=1,10 gamma=0.1,1,10")
        .search(&dataset(x, target), &control, |study| {
            stop.store(study.trials().len() >= 4, Ordering::Relaxed)
        })
        .unwrap();
    assert_eq!((tuned.stopped, losses(&tuned).len()), (Some(Status::Cancelled), 4));
}

#[test]
fn a_search_that_makes_no_sense_is_refused() {
    let (x, target) = moons(40);
    let data = dataset(x, target);
    let cases = [
        (tuning("model=svc", "alpha=1,2"), "does not use --alpha"),
        (tuning("model=svc", "degree=2,3"), "does not use --degree"),
        (tuning("model=logistic gamma=1", ""), "does not use --gamma"),
        (tuning("c=1", "c=1,2"), "both fixed and searched"),
        (tuning("model=svc", "c=1,2 c=3,4"), "given twice"),
        (tuning("model=svc", "c=0..1:log"), "above 0"),
        (tuning("model=ridge", ""), "ridge does not suit"),
        (Tuning { metric: Some(Metric::Mse), ..Tuning::default() }, "mse scores numbers"),
    ];
    for (tuning, words) in cases {
        let error = tuning.search(&data, &Control::default(), |_| ()).unwrap_err();
        assert!(error.is_usage() && error.to_string().contains(words), "{error}");
    }
    let faults = [
        ("gama=1", "gamma"),
        ("c", "like c="),
        ("c=1..2:lin", "like c="),
        ("degree=1.5", "whole"),
        ("kernel=rbg", "rbf"),
    ];
    for (text, words) in faults {
        let error = text.parse::<Param>().unwrap_err();
        assert!(error.to_string().contains(words), "{error}");
    }
}
