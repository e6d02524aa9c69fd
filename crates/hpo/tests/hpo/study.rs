use std::time::Duration;

use dualfit_hpo::{Domain, Error, Outcome, Point, Range, Sampler, Score, Search, Space};

use crate::{SAMPLERS, finished, plane, trials, valley};

#[test]
fn failed_trials_are_recorded_and_never_win() {
    let space = Space::new().with("k", Range::integer(0, 4));
    let mut study = Search::new(space, Sampler::Grid).start().unwrap();
    let losses = [Ok(f64::NAN), Ok(f64::NEG_INFINITY), Err("diverged"), Ok(2.0), Ok(2.0)];
    study.run(|point| losses[point.integer("k").unwrap() as usize]).unwrap();
    let failures = ["the loss is NaN", "the loss is -inf", "diverged"];
    for (trial, failure) in study.trials().zip(failures) {
        assert_eq!(trial.outcome, Outcome::Failure(failure.into()));
    }
    assert_eq!(study.best().unwrap().number, 3);
}

#[test]
fn it_is_an_error_when_every_trial_fails() {
    for sampler in SAMPLERS {
        let mut study = Search::new(plane(), sampler).trials(10).start().unwrap();
        let error = study.run(|point: &Point| point.real("absent")).unwrap_err();
        assert!(matches!(error, Error::AllFailed { first, .. } if first.contains("absent")));
        assert!(study.best().is_none() && study.trials().len() >= 5, "{sampler}");
    }
}

#[test]
fn the_order_of_telling_does_not_matter() {
    for sampler in SAMPLERS {
        let search = Search::new(plane(), sampler).trials(13).batch(3);
        let (mut study, mut waiting) = (search.clone().start().unwrap(), Vec::new());
        waiting.extend(study.ask());
        while let Some(last) = waiting.pop() {
            study.tell([(last.number, valley(&last.point))]).unwrap();
            waiting.extend(study.ask());
        }
        assert_eq!(trials(&study), trials(&finished(search)), "{sampler}");
    }
}

#[test]
fn a_trial_is_told_once() {
    let mut study = Search::new(plane(), Sampler::Random).trials(2).start().unwrap();
    assert!(matches!(study.tell([(0, 1.0)]), Err(Error::NotPending(0))));
    assert_eq!(study.ask().len(), 2);
    assert!(matches!(study.tell([(1, 1.0), (1, 2.0)]), Err(Error::NotPending(1))));
    study.tell([(1, 1.0)]).unwrap();
    assert!(matches!(study.tell([(1, 1.0)]), Err(Error::NotPending(1))));
}

#[test]
fn a_time_limit_ends_an_endless_search() {
    let endless = Search::new(plane(), Sampler::Random).trials(usize::MAX);
    assert_eq!(finished(endless.clone().time_limit(Duration::ZERO)).trials().len(), 0);
    finished(endless.time_limit(Duration::from_millis(20)));
}

#[test]
fn spaces_and_trials_read_back_from_postcard() {
    let space = Space::new()
        .with("kind", Domain::choice(["plain", "sloped", "broken"]))
        .with("k", Range::integer(0, 1))
        .with("x", Range::real(0.0, 1.0).points(2))
        .when("kind", ["sloped"]);
    let mut study = Search::new(space.clone(), Sampler::Grid).start().unwrap();
    let objective = |point: &Point| match point.text("kind").unwrap() {
        "plain" => Ok(Score::new(1.0)),
        "sloped" => {
            Ok(Score { standard_error: Some(0.1), ..Score::with_gradient(2.0, [("x", 3.0)]) })
        }
        _ => Err("diverged"),
    };
    study.run(objective).unwrap();
    let all = (space, Sampler::Grid, Vec::from_iter(study.trials().cloned()));
    assert_eq!(postcard::from_bytes(&postcard::to_allocvec(&all).unwrap()), Ok(all));
}
