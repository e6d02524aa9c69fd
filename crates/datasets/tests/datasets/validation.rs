use dualfit_datasets::{Folds, Labels, Note, Split};

use crate::{assert_says, fixture, prepare};

fn labels(case: &str) -> Labels {
    prepare(fixture(&format!("cases/{case}/data.csv")), "y").unwrap().labels
}

fn is_partition(parts: &[Vec<usize>], rows: usize) -> bool {
    let mut all = parts.concat();
    all.sort_unstable();
    all.into_iter().eq(0..rows)
}

#[test]
fn every_row_is_tested_once_and_otherwise_trained_on() {
    let keys = Vec::from_iter((0..23).map(|i| i * i % 11));
    let plans = [
        Folds::shuffled(23, 4, 1),
        Folds::stratified(&keys, 4, 1),
        Folds::grouped(&keys, 4, 1),
        Folds::leave_one_out(23),
    ];
    for folds in plans.map(Result::unwrap) {
        assert!(is_partition(&Vec::from_iter(folds.iter().map(|fold| fold.test)), 23));
        assert!(
            folds
                .iter()
                .all(|fold| !fold.test.is_empty() && is_partition(&[fold.train, fold.test], 23))
        );
    }
    let shuffled = |seed| Folds::shuffled(23, 4, seed).unwrap();
    assert!(shuffled(1) == shuffled(1) && shuffled(1) != shuffled(2));
}

#[test]
fn classes_are_spread_evenly_and_groups_never_parted() {
    let classes = Vec::from_iter((0..100).map(|i| usize::from(i % 5 == 0)));
    let minority = |rows: &[usize]| rows.iter().map(|&row| classes[row]).sum::<usize>();
    assert!(
        Folds::stratified(&classes, 5, 3).unwrap().iter().all(|fold| minority(&fold.test) == 4)
    );
    let split = Split::stratified(&classes, 0.2, 0.1, 3).unwrap();
    assert_eq!(
        [&split.train, &split.validation, &split.test].map(|rows| minority(rows)),
        [14, 4, 2]
    );
    assert!(is_partition(&[split.train, split.validation, split.test], 100));

    let groups = Vec::from_iter((0..100).map(|i| i % 13));
    let apart =
        |a: &[usize], b: &[usize]| a.iter().all(|&i| b.iter().all(|&j| groups[i] != groups[j]));
    assert!(
        Folds::grouped(&groups, 4, 3).unwrap().iter().all(|fold| apart(&fold.train, &fold.test))
    );
    let split = Split::grouped(&groups, 0.0, 0.2, 3).unwrap();
    assert!(apart(&split.train, &split.test) && (20..28).contains(&split.test.len()));
}

#[test]
fn the_groups_of_a_rare_class_go_to_different_folds() {
    let groups = Vec::from_iter((0..100).map(|i| i / 5));
    let classes = Vec::from_iter(groups.iter().map(|&group| usize::from(group % 7 == 3)));
    let rare = |rows: &[usize]| rows.iter().map(|&row| classes[row]).sum::<usize>();
    for seed in 0..20 {
        let folds = Folds::stratified_groups(&groups, &classes, 3, seed).unwrap();
        assert!(folds.iter().all(|fold| rare(&fold.test) == 5 && fold.test.len() >= 30));
        let split = Split::stratified_groups(&groups, &classes, 0.0, 0.3, seed).unwrap();
        assert_eq!((rare(&split.test), split.test.len()), (5, 30));
    }
}

#[test]
fn time_ordered_folds_train_on_the_past() {
    let folds = Vec::from_iter(
        Folds::time_ordered(7, 2).unwrap().iter().map(|fold| (fold.train, fold.test)),
    );
    assert_eq!(folds, [(vec![0, 1, 2], vec![3, 4]), (vec![0, 1, 2, 3, 4], vec![5, 6])]);
    let split = Split::time_ordered(5, 0.2, 0.4).unwrap();
    assert_eq!((split.train, split.validation, split.test), (vec![0, 1], vec![2], vec![3, 4]));
}

#[test]
fn a_rare_class_is_named_and_kept_in_every_training_set() {
    let labels = labels("cv-rare-class");
    for seed in 0..20 {
        let folds = Folds::stratified(&labels.indices, 5, seed).unwrap();
        let note = Note::RareClass { class: "2".into(), rows: 2, folds: 5, untrained: 0 };
        assert_eq!(folds.check_classes(&labels).unwrap(), [note]);
        assert!(folds.iter().all(|fold| fold.train.iter().any(|&row| labels.indices[row] == 2)));
    }
}

#[test]
fn a_plan_that_trains_on_one_class_is_refused() {
    let labels = labels("cv-singleton-class");
    let rows = labels.indices.len();
    for folds in [Folds::stratified(&labels.indices, 5, 0), Folds::leave_one_out(rows)] {
        assert_says(folds.unwrap().check_classes(&labels), "class \"1\" has 1 row");
    }
    let late = Labels::from_numbers(&[0.0, 0.0, 1.0, 0.0, 1.0, 1.0]).unwrap();
    assert_says(Folds::time_ordered(6, 2).unwrap().check_classes(&late), "fold 1 would train");
}

#[test]
fn impossible_plans_are_refused() {
    assert_says(Folds::shuffled(3, 4, 0), "3 rows are too few for 4 folds");
    assert_says(Folds::shuffled(3, 1, 0), "at least 2");
    assert_says(Folds::grouped(&[1, 1, 2, 2], 3, 0), "2 groups are too few");
    assert_says(Split::new(10, 0.6, 0.4, 0), "below 1");
    assert_says(Split::new(2, 0.0, 0.1, 0), "too few");
}
