//! The worked analysis of the manual.

use super::*;

/// Words are the same. Numbers are near, since the search behind them rounds by the processor.
fn agrees(shown: &str, found: &str) -> bool {
    let number = |word: &str| word.trim_end_matches([',', ';']).parse::<f64>().ok();
    let same = |(a, b): (&str, &str)| {
        number(a).zip(number(b)).map_or(a == b, |(a, b)| (a - b).abs() <= 0.02)
    };
    let words = |line| str::split_whitespace(line);
    words(shown).count() == words(found).count() && words(shown).zip(words(found)).all(same)
}

#[test]
fn the_worked_analysis_runs_and_prints_what_it_shows() {
    let page = fs::read_to_string(fixture("../docs/analysis.md")).unwrap();
    let (sandbox, mut printed, mut compared) = (Sandbox::new(), String::new(), 0);
    for (kind, block) in page.split("```").skip(1).step_by(2).filter_map(|b| b.split_once('\n')) {
        if kind == "sh" {
            let run = |line: &str| sandbox.ok(line.strip_prefix("dualfit ").unwrap()).stdout;
            printed = block.lines().map(run).collect();
            continue;
        }
        for shown in block.lines() {
            assert!(printed.lines().any(|found| agrees(shown, found)), "{shown}\nin\n{printed}");
            compared += 1;
        }
    }
    assert!(compared >= 6);
    let birds = sandbox.read("birds.csv");
    assert_eq!((birds.lines().count(), birds.matches(",NA,").count()), (345, 11));
    assert!(sandbox.read("masses.csv").starts_with("prediction,lower,upper\n"));
}
