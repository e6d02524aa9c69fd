use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use dualfit_hpo::{Domain, Range, Sampler, Search};

use crate::{SAMPLERS, finished, plane, trials, valley};

#[test]
fn a_journal_cut_anywhere_resumes_to_the_same_trials_and_repeats_none() {
    let folder = tempfile::tempdir().unwrap();
    for sampler in SAMPLERS {
        let path = folder.path().join(sampler.to_string());
        let search = Search::new(plane(), sampler).trials(11).batch(2).journal(&path, "valley");
        let expected = trials(&finished(search.clone()));
        let whole = fs::read(&path).unwrap();
        let line_ends = (0..whole.len()).filter(|&k| whole[k] == b'\n');
        for cut in line_ends.flat_map(|end| [end - 40, end, end + 1]).chain([0]) {
            fs::write(&path, &whole[..cut]).unwrap();
            let kept = whole[..cut].iter().filter(|&&byte| byte == b'\n').count().saturating_sub(1);
            let (mut study, calls) = (search.clone().start().unwrap(), AtomicUsize::new(0));
            let counted = |point: &_| {
                calls.fetch_add(1, Ordering::Relaxed);
                valley(point)
            };
            study.run(counted).unwrap();
            assert_eq!(trials(&study), expected, "{sampler}, cut at {cut}");
            assert_eq!(calls.into_inner(), 11 - kept);
            drop(study);
            assert_eq!(trials(&search.clone().start().unwrap()), expected);
        }
    }
}

#[test]
fn a_larger_budget_extends_a_finished_search() {
    let folder = tempfile::tempdir().unwrap();
    for sampler in SAMPLERS {
        let search = Search::new(plane(), sampler);
        let kept = search.clone().journal(folder.path().join(sampler.to_string()), "valley");
        finished(kept.clone().trials(8));
        assert_eq!(trials(&finished(kept.trials(12))), trials(&finished(search.trials(12))));
    }
}

#[test]
fn a_foreign_or_damaged_file_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let search = |space, sampler| Search::new(space, sampler).trials(3).journal(&path, "valley");
    let same = search(plane(), Sampler::Random);
    finished(same.clone());
    let good = fs::read_to_string(&path).unwrap();
    let last = good.lines().last().unwrap();
    let cases = [
        (same.clone().journal(&path, "hill"), good.clone(), "other data"),
        (search(plane().with("n", Range::integer(0, 1)), Sampler::Random), good.clone(), "space"),
        (search(plane(), Sampler::Bayes), good.clone(), "another method"),
        (same.clone().seed(1), good.clone(), "another seed"),
        (same.clone(), good.replace("\"version\":1", "\"version\":2"), "version 2"),
        (same.clone(), good.replacen("\"point\"", "", 1), "line 2 is damaged"),
        (same.clone(), good.replacen("\"x\":", "\"y\":", 1), "not in the space"),
        (same.clone(), format!("{good}{last}\n"), "line 5 is damaged"),
        (same.clone(), "a,b\n1,2".into(), "not a search journal"),
        (same.clone(), "one line with no end".into(), "not a search journal"),
    ];
    for (search, contents, words) in cases {
        fs::write(&path, &contents).unwrap();
        let message = search.start().unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
        assert_eq!(fs::read_to_string(&path).unwrap(), contents);
    }
}

#[test]
#[cfg(unix)]
fn a_device_is_no_journal() {
    let search = Search::new(plane(), Sampler::Random).journal("/dev/null", "valley");
    assert!(search.start().unwrap_err().to_string().contains("has to be a file"));
}

#[test]
fn two_searches_cannot_share_a_journal() {
    let folder = tempfile::tempdir().unwrap();
    let search = Search::new(plane(), Sampler::Grid).journal(folder.path().join("journal"), "");
    let _first = search.clone().start().unwrap();
    assert!(search.start().unwrap_err().to_string().contains("another search"));
}

#[test]
fn a_journal_of_version_1_opens_and_carries_on() {
    let saved =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures/journals/version-1.jsonl");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let space = plane()
        .with("kernel", Domain::choice(["rbf", "poly"]))
        .with("degree", Range::integer(2, 4))
        .when("kernel", ["poly"]);
    fs::write(&path, fs::read(saved).unwrap()).unwrap();
    let study =
        finished(Search::new(space, Sampler::Bayes).seed(3).trials(12).journal(path, "valley"));
    let trials = trials(&study);
    assert_eq!((trials.len(), trials[0].loss()), (12, None));
    assert_eq!(trials[1].score().unwrap().slope.as_ref().unwrap().gradient.len(), 2);
    let best = study.best().unwrap().score().unwrap();
    assert_eq!((best.loss, best.standard_error), (0.75, Some(0.125)));
}
