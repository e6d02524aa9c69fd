//! The manual's commands, and the output that it shows.

use super::*;

/// Words are the same. Numbers are near, since the search behind them rounds by the processor.
/// Of a gap, only that it is within the default target is the same everywhere.
fn agrees(shown: &str, found: &str) -> bool {
    let is_gap = shown.starts_with("gap ");
    let near = |(a, b): (f64, f64)| if is_gap { a.max(b) <= 1e-6 } else { (a - b).abs() <= 0.02 };
    let number = |word: &str| word.trim_end_matches([',', ';']).parse::<f64>().ok();
    let same = |(a, b): (&str, &str)| number(a).zip(number(b)).map_or(a == b, near);
    let words = |line| str::split_whitespace(line);
    words(shown).count() == words(found).count() && words(shown).zip(words(found)).all(same)
}

/// Runs a page's `dualfit` commands. Each line of a `text` block has to be in what the commands
/// before it printed, and each of a `csv` block in the penguins' table. Returns how many there were.
fn follow(page: &str, sandbox: &Sandbox) -> usize {
    let page = fs::read_to_string(fixture("..").join(page)).unwrap().replace("fixtures/", "");
    let (mut printed, mut compared) = (String::new(), 0);
    for (kind, block) in page.split("```").skip(1).step_by(2).filter_map(|b| b.split_once('\n')) {
        let source = match kind {
            "sh" => {
                let commands = block.lines().filter_map(|line| line.split(" #").next());
                let arguments = commands.filter_map(|command| command.strip_prefix("dualfit "));
                printed = arguments.map(|arguments| sandbox.ok(arguments).stdout).collect();
                continue;
            }
            "text" => &printed,
            "csv" => &sandbox.read("penguins.csv"),
            _ => continue,
        };
        for shown in block.lines() {
            assert!(source.lines().any(|found| agrees(shown, found)), "{shown}\nin\n{source}");
            compared += 1;
        }
    }
    compared
}

#[test]
fn the_readme_runs_and_prints_what_it_shows() {
    let sandbox = Sandbox::new();
    assert!(follow("README.md", &sandbox) >= 6);
    assert!(sandbox.path("penguins.onnx").exists() && sandbox.path("tuning.html").exists());
}

#[test]
fn the_worked_analysis_runs_and_prints_what_it_shows() {
    let sandbox = Sandbox::new();
    assert!(follow("docs/analysis.md", &sandbox) >= 6);
    let birds = sandbox.read("birds.csv");
    assert_eq!((birds.lines().count(), birds.matches(",NA,").count()), (345, 11));
    assert!(sandbox.read("masses.csv").starts_with("prediction,lower,upper\n"));
}
