use dualfit::datasets::{Fold, Folds, Header, Labels, Table, generate};
use dualfit::tune::{Metric, Order, Scheme, Tuning, Validation};
use dualfit::{Columns, Dataset, Matrix, Pipeline, Response, Scores, Target};

use super::{dataset, linear, losses, moons, search, tight, tuning};

/// The chosen rows of a table with missing cells, a category and an outlier that moves every mean.
fn table(rows: impl IntoIterator<Item = usize>) -> Table {
    let (x, y, _) = generate::linear(40, 3, 1.0, 5).unwrap();
    let line = |i: usize| {
        let &[a, b, c] = x.row(i).values() else { unreachable!() };
        let a = if i.is_multiple_of(6) {
            String::new()
        } else {
            (a + if i == 7 { 30.0 } else { 0.0 }).to_string()
        };
        format!("{a},{b},{c},{},{}\n", ["north", "south", "east"][i % 3], y[i])
    };
    let text = "a,b,c,side,y\n".to_owned() + &rows.into_iter().map(line).collect::<String>();
    Table::read(text.as_bytes(), "table.csv", Header::Present).unwrap()
}

#[test]
fn imputing_scaling_and_pca_learn_nothing_from_validation_rows() {
    let tuning = Tuning { metric: Some(Metric::Mse), ..tuning("model=ridge pca=3", "alpha=2") };
    let read =
        |table| Dataset::from_table(table, &Columns::target("y"), &tuning.reading()).unwrap();
    let all = read(table(0..40));
    let tuned = search(&tuning, &all);

    let (folds, whole) = (
        Folds::shuffled(40, 5, 0).unwrap(),
        Pipeline::fit(&all, &tuned.settings, &tight()).unwrap(),
    );
    let sealed = |Fold { train, test }| {
        let pipeline = Pipeline::fit(&read(table(train)), &tuned.settings, &tight()).unwrap();
        mse(&pipeline, &read(table(test)))
    };
    let leaky = |Fold { train, test }| {
        let part = |rows: &[usize]| {
            let x = whole.preprocessing().transform(&all, Some(rows)).unwrap().x.into_owned();
            Dataset::from_matrix(x, all.response().select(rows)).unwrap()
        };
        let ridge = super::tuning("model=ridge alpha=2", "").settings;
        mse(&Pipeline::fit(&part(&train), &ridge, &tight()).unwrap(), &part(&test))
    };
    let ratio = |losses: Vec<f64>| losses.iter().sum::<f64>() / 5.0 / tuned.score();
    assert!((ratio(folds.iter().map(sealed).collect()) - 1.0).abs() < 1e-9);
    assert!((ratio(folds.iter().map(leaky).collect()) - 1.0).abs() > 0.01, "a leak would not show");
}

fn mse(pipeline: &Pipeline, rows: &Dataset) -> f64 {
    let Scores::Regression { mse, .. } = pipeline.evaluate(rows).unwrap().scores else {
        unreachable!()
    };
    mse
}

#[test]
fn the_search_never_sees_the_test_set_and_the_winner_is_scored_on_it() {
    let (x, Target::Values(y)) = linear(50, 3, 1.0) else { unreachable!() };
    let spoilt = |values: &[f64], from: usize| {
        Vec::from_iter(values.iter().enumerate().map(|(i, &v)| if i < from { v } else { 1e4 * v }))
    };
    let clean = dataset(x.clone(), Target::Values(y.clone()));
    let other = dataset(
        Matrix::dense(50, 3, spoilt(x.values(), 120)).unwrap(),
        Target::Values(spoilt(&y, 40)),
    );
    for scheme in [Scheme::Folds(3), Scheme::HoldOut(0.2)] {
        let validation = Validation { scheme, order: Order::TimeOrdered, test: 0.2 };
        let tuning =
            Tuning { validation, metric: Some(Metric::Mse), ..tuning("scale=standard", "") };
        let tuned = search(&tuning, &clean);
        assert!(tuned.study.trials().eq(search(&tuning, &other).study.trials()));

        let part = |rows: Vec<usize>| {
            Dataset::from_matrix(x.select_rows(&rows), clean.response().select(&rows)).unwrap()
        };
        let pipeline = Pipeline::fit(&part((0..40).collect()), &tuned.settings, &tight()).unwrap();
        let score = tuning.test(&tuned, &clean, &tight()).unwrap().unwrap();
        assert!((score / mse(&pipeline, &part((40..50).collect())) - 1.0).abs() < 1e-5);
    }
}

#[test]
fn groups_keep_a_model_from_scoring_by_memory() {
    // Five copies of each row, whose class has nothing to do with its place.
    let groups: Vec<usize> = (0..200).map(|row| row % 40).collect();
    let x = linear(40, 4, 1.0).0.select_rows(&groups);
    let labels = Labels {
        classes: vec!["a".into(), "b".into()],
        indices: groups.iter().map(|g| g % 2).collect(),
    };
    let data = dataset(x, Target::Classes(labels));
    let accuracy = |scheme, order| {
        let validation = Validation { scheme, order, test: 0.0 };
        search(&Tuning { validation, ..tuning("model=svc gamma=20", "c=10") }, &data).score()
    };
    assert_eq!(accuracy(Scheme::Folds(5), Order::Shuffled), 1.0);
    for scheme in [Scheme::Folds(5), Scheme::LeaveOneOut, Scheme::HoldOut(0.5)] {
        assert!(accuracy(scheme, Order::Grouped(groups.clone())) <= 0.75, "{scheme:?}");
    }
}

#[test]
fn rows_of_weight_zero_act_as_if_absent() {
    let (x, target) = moons(80);
    let weights = Some((0..80).map(|row| f64::from(row % 4)).collect());
    let response = Response { weights, ..target.into() };
    let counted: Vec<usize> = (0..80).filter(|row| row % 4 > 0).collect();
    let fewer = Dataset::from_matrix(x.select_rows(&counted), response.select(&counted)).unwrap();
    let (all, tuning) = (Dataset::from_matrix(x, response).unwrap(), tuning("", ""));
    assert_eq!(losses(&search(&tuning, &all)), losses(&search(&tuning, &fewer)));
}

#[test]
fn a_class_of_one_row_among_three_leaves_every_metric_finite() {
    let (x, Target::Classes(mut labels)) = moons(40) else { unreachable!() };
    labels.indices.iter_mut().for_each(|class| *class += 1);
    (labels.indices[3], labels.classes) = (0, ["a", "b", "c"].map(String::from).into());
    let data = dataset(x, Target::Classes(labels));
    for &metric in
        Metric::ALL.iter().filter(|metric| metric.task() == dualfit::Task::Classification)
    {
        let tuned = search(&Tuning { metric: Some(metric), ..tuning("", "c=1,10") }, &data);
        assert!(losses(&tuned).iter().all(|loss| loss.is_finite()), "{metric}");
        assert!(tuned.notes[0].text.contains("\"a\""), "{:?}", tuned.notes);
    }
}
