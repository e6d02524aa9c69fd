use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dualfit::matrix::Stopped;
use dualfit::tune::{Metric, Tuning};
use dualfit::{Pipeline, Status};

use super::{dataset, linear, losses, moons, search, tight, tuning};

#[test]
fn a_grid_over_c_alone_keeps_its_best_so_far_and_resumes() {
    let (x, target) = moons(100);
    let data = dataset(x, target);
    for model in ["model=svc", "model=linear-svc", "model=logistic"] {
        let grid = |cs| Tuning { metric: Some(Metric::Auc), ..tuning(model, cs) };
        let folder = tempfile::tempdir().unwrap();
        let whole = grid("c=0.001,0.01,0.1,1,10,100");
        let recorded = Tuning { journal: Some(folder.path().join("journal")), ..whole.clone() };

        let stop = Arc::new(AtomicBool::new(false));
        let seen = Arc::clone(&stop);
        let control = tight().observer(move |_| match seen.load(Ordering::Relaxed) {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        });
        let early = recorded
            .search(&data, &control, |study| {
                stop.store(study.trials().len() > 1, Ordering::Relaxed)
            })
            .unwrap();
        let first = search(&grid("c=0.001,0.01,0.1"), &data);
        assert_eq!((early.stopped, losses(&early)), (Some(Status::Cancelled), losses(&first)));
        assert_eq!(early.settings, first.settings);

        drop(early);
        assert_eq!(losses(&search(&recorded, &data)), losses(&search(&whole, &data)));
    }
}

#[test]
fn a_lasso_path_goes_in_pieces_only_under_a_time_limit() {
    let (x, target) = linear(40, 3, 1.0);
    let (data, grid) = (dataset(x, target), tuning("model=lasso", "alpha=0.001..1:log:7"));
    let counts = |control| {
        let mut counts = Vec::new();
        grid.search(&data, &control, |study| counts.push(study.trials().len())).unwrap();
        counts
    };
    assert_eq!(counts(tight()), [0, 7]);
    assert_eq!(counts(tight().time_limit(Duration::from_secs(86_400))), [0, 1, 3, 7]);
}

#[test]
fn a_stop_during_preprocessing_is_no_failed_trial() {
    // Enough values for preprocessing to look at the monitor.
    let (x, target) = linear(60_000, 100, 1.0);
    let data = dataset(x, target);
    let folder = tempfile::tempdir().unwrap();
    let journal = folder.path().join("journal");
    let grid = Tuning { journal: Some(journal.clone()), ..tuning("model=ridge", "alpha=1,2") };
    let control = tight().time_limit(Duration::ZERO);
    let searched = grid.search(&data, &control, |_| ()).unwrap_err();
    let fitted = Pipeline::fit(&data, &grid.settings, &control).unwrap_err();
    assert_eq!([searched.stopped(), fitted.stopped()], [Some(Stopped::TimeLimit); 2]);
    assert_eq!(std::fs::read_to_string(journal).unwrap().lines().count(), 1);
}
