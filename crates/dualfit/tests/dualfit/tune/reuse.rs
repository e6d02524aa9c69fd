use dualfit::datasets::{Fold, Folds};
use dualfit::tune::{Metric, Scheme, Tuning};
use dualfit::{Dataset, Matrix, Pipeline, Response, Scores, Settings, Target};

use super::{dataset, iris, linear, losses, moons, search, tight, tuning};

/// The loss of each fold, from a pipeline that is fitted from nothing and never sees other rows.
fn cold(x: &Matrix, y: &Response, settings: &Settings, folds: &Folds, metric: Metric) -> Vec<f64> {
    let part = |rows: &[usize]| Dataset::from_matrix(x.select_rows(rows), y.select(rows)).unwrap();
    let loss = |Fold { train, test }| {
        let pipeline = Pipeline::fit(&part(&train), settings, &tight()).unwrap();
        match (pipeline.evaluate(&part(&test)).unwrap().scores, metric) {
            (Scores::Regression { mse, .. }, _) => mse,
            (Scores::Classification { auc, .. }, Metric::Auc) => 1.0 - auc.unwrap(),
            (Scores::Classification { log_loss, .. }, Metric::LogLoss) => log_loss.unwrap(),
            (Scores::Classification { accuracy, .. }, _) => 1.0 - accuracy,
            _ => unreachable!(),
        }
    };
    folds.iter().map(loss).collect()
}

fn assert_like_cold_fits((x, target): (Matrix, Target), tuning: &Tuning, folds: &Folds) {
    let tuned = search(tuning, &dataset(x.clone(), target.clone()));
    for trial in tuned.study.trials() {
        let mut settings = tuning.settings.clone();
        trial
            .point
            .iter()
            .for_each(|(name, value)| settings.set(name, &value.to_string()).unwrap());
        let expected = cold(&x, &target.clone().into(), &settings, folds, tuned.metric);
        let k = expected.len() as f64;
        let mean = expected.iter().sum::<f64>() / k;
        let variance = expected.iter().map(|loss| (loss - mean).powi(2)).sum::<f64>() / (k - 1.0);
        let score = trial.score().unwrap_or_else(|| panic!("{trial:?}"));
        let errors = [score.loss - mean, score.standard_error.unwrap() - (variance / k).sqrt()];
        assert!(errors.iter().all(|error| error.abs() < 1e-5), "{settings:?}: {errors:?}");
    }
}

#[test]
fn a_grid_of_classifiers_scores_as_separate_cold_fits() {
    let cases = [
        (iris(), "model=svc", "c=100,0.1,1 gamma=0.05,0.5", Metric::Accuracy),
        (iris(), "model=svc scale=standard", "c=0.1,10 pca=2,3", Metric::Accuracy),
        (iris(), "model=svc", "c=0.1,10 kernel=linear,rbf", Metric::Accuracy),
        (moons(100), "model=svc class-weight=1=3", "c=0.1,10 gamma=0.5,5", Metric::Auc),
        (moons(100), "model=svc probability=true", "c=0.1,10", Metric::LogLoss),
        (moons(100), "model=linear-svc", "c=10,0.1", Metric::Auc),
        (iris(), "model=logistic class-weight=balanced", "c=1,0.1 penalty=l1,l2", Metric::LogLoss),
        // This kernel is indefinite, so a warm start would end at another stationary point.
        (moons(100), "model=svc kernel=poly gamma=1 coef0=-1", "c=0.1,1,10", Metric::Auc),
        (iris(), "model=qda", "shrinkage=0,0.5", Metric::Auc),
    ];
    for (data, fixed, params, metric) in cases {
        let Target::Classes(labels) = &data.1 else { unreachable!() };
        let folds = Folds::stratified(&labels.indices, 5, 0).unwrap();
        let tuning = Tuning { metric: Some(metric), ..tuning(fixed, params) };
        assert_like_cold_fits(data, &tuning, &folds);
    }
}

#[test]
fn a_grid_of_regressions_scores_as_separate_cold_fits() {
    let cases = [
        ("model=svr epsilon=0.05", "c=0.1,10 gamma=0.01,0.1"),
        ("model=svr", "c=0.1,10"),
        ("model=ridge scale=minmax", "alpha=0.1,10,1"),
        ("model=lasso", "alpha=0.001..0.1:log:3"),
        ("model=elastic-net", "alpha=0.01,0.1 l1-ratio=0.2,0.8"),
        ("model=kernel-ridge", "alpha=0.01,1"),
    ];
    for (fixed, params) in cases {
        let tuning = Tuning { metric: Some(Metric::Mse), ..tuning(fixed, params) };
        assert_like_cold_fits(linear(60, 6, 1.0), &tuning, &Folds::shuffled(60, 5, 0).unwrap());
    }
}

#[test]
fn leave_one_out_scores_as_a_fit_for_each_row() {
    let cases = [("model=ridge", "alpha=0.1,10"), ("model=svr epsilon=0.1 gamma=0.1", "c=1,10")];
    for (fixed, params) in cases {
        let (x, target) = linear(40, 4, 1.0);
        let mut tuning = Tuning { metric: Some(Metric::Mse), ..tuning(fixed, params) };
        tuning.validation.scheme = Scheme::LeaveOneOut;
        let tuned = search(&tuning, &dataset(x.clone(), target.clone()));
        let folds = Folds::leave_one_out(40).unwrap();
        let rows = cold(&x, &target.into(), &tuned.settings, &folds, Metric::Mse);
        assert!((tuned.score() - rows.iter().sum::<f64>() / 40.0).abs() < 1e-6, "{fixed}");
    }
}

#[test]
fn a_precomputed_kernel_scores_as_the_kernel_itself() {
    let (x, target) = moons(60);
    let gram = dualfit::kernels::Kernel::rbf(2.0).gram(x.view(), x.view()).unwrap();
    for (model, param) in [("svc", "c=0.1,10"), ("nu-svc", "nu=0.3,0.6")] {
        let run = |x: &Matrix, kernel: &str| {
            let tuning = tuning(&format!("model={model} {kernel}"), param);
            losses(&search(&tuning, &dataset(x.clone(), target.clone())))
        };
        assert_eq!(run(&gram, "kernel=precomputed"), run(&x, "gamma=2"));
    }
}

#[test]
fn threads_change_no_bit_and_little_memory_no_score() {
    let (x, target) = linear(200, 70, 1.0);
    let (data, tuning) =
        (dataset(x, target), tuning("model=svr scale=standard", "c=0.1,1 gamma=0.001,0.01"));
    let run = |threads, memory| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| losses(&tuning.search(&data, &tight().memory(memory), |_| ()).unwrap()))
    };
    let expected = run(1, 1 << 30);
    assert_eq!(run(4, 1 << 30), expected);
    assert!(run(2, 1 << 20).iter().zip(expected).all(|(found, loss)| (found - loss).abs() < 1e-6));
}
