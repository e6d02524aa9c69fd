//! The score surface and the history of a search.

use dualfit::hpo::{Domain, Parameter, Point, Trial};
use dualfit::significant;
use dualfit::tune::Tuned;
use dualfit_plot::{Axis, Chart, Grid, Page, Style};

/// The parameter by which a search chooses between models.
const MODEL: &str = "model";
/// A list of values that spans more than this factor is drawn on a logarithmic axis.
const WIDE: f64 = 30.0;
/// The most trials that are drawn, best first. A grid can have far more than a page should hold.
const TRIALS: usize = 2500;

/// A parameter that took several values, as an axis.
struct Direction<'a> {
    name: &'a str,
    axis: Axis,
    /// The values of a parameter that is not numeric.
    categories: Vec<String>,
}

impl<'a> Direction<'a> {
    fn new(Parameter { name, domain, .. }: &'a Parameter, trials: &[&Trial]) -> Option<Self> {
        let values: Vec<_> = trials.iter().filter_map(|trial| trial.point.get(name)).collect();
        values.iter().find(|value| **value != values[0])?;
        let mut categories = Vec::new();
        let axis = match (values[0].as_real(), domain.bounds(), domain) {
            (Some(_), _, Domain::Range(range)) if range.log => Axis::log(name),
            (Some(_), _, Domain::Range(_)) => Axis::linear(name),
            (Some(_), Some((low, high)), _) if low > 0.0 && high > WIDE * low => Axis::log(name),
            (Some(_), Some(_), _) => Axis::linear(name),
            _ => {
                categories.extend(values.iter().map(ToString::to_string));
                categories.sort();
                categories.dedup();
                Axis::categories(name, &categories)
            }
        };
        Some(Self { name, axis, categories })
    }

    /// NaN for a point that lacks the parameter.
    fn place(&self, point: &Point) -> f64 {
        let place = point.get(self.name).and_then(|value| {
            let category = self.categories.binary_search(&value.to_string());
            category.ok().map(|i| i as f64).or(value.as_real())
        });
        place.unwrap_or(f64::NAN)
    }
}

pub fn add(page: Page, tuned: &Tuned) -> Page {
    let Tuned { study, metric, winner, .. } = tuned;
    let drawn: Vec<&Trial> = tuned.leaderboard().take(TRIALS).collect();
    // Two models may have parameters of the same name, but those mean different things.
    let mut models: Vec<Vec<&Trial>> = Vec::new();
    for &trial in &drawn {
        match models.iter_mut().find(|kin| kin[0].point.get(MODEL) == trial.point.get(MODEL)) {
            Some(kin) => kin.push(trial),
            None => models.push(vec![trial]),
        }
    }

    let mut charts = vec![history(tuned, &drawn)];
    let model = study.space().parameters().iter().find(|parameter| parameter.name == MODEL);
    let model = model.and_then(|parameter| Direction::new(parameter, &drawn));
    charts.extend(model.map(|direction| profile(tuned, "", &direction, &drawn)));
    for kin in &models {
        let name = kin[0].point.get(MODEL).map(|name| format!("{name}: ")).unwrap_or_default();
        let active = study.space().active(&kin[0].point);
        let directions: Vec<_> = active.filter_map(|known| Direction::new(known, kin)).collect();
        if let [x, y, ..] = &directions[..] {
            charts.push(surface(tuned, &name, [x, y], kin));
        }
        charts.extend(directions.iter().map(|direction| profile(tuned, &name, direction, kin)));
    }

    let page = page.heading("Search").facts([
        (&*format!("validated {metric}"), significant(tuned.score())),
        ("trials", study.trials().len().to_string()),
        ("chosen", format!("{:.4}", winner.point)),
    ]);
    super::warnings(page, &tuned.notes).charts(&charts)
}

fn score(tuned: &Tuned, trial: &Trial) -> f64 {
    trial.loss().map_or(f64::NAN, |loss| tuned.metric.score(loss))
}

fn score_axis(tuned: &Tuned) -> Axis {
    Axis::linear(format!("validated {}", tuned.metric))
}

/// Rings the winner, if it is among `trials`.
fn ring(
    chart: Chart,
    tuned: &Tuned,
    trials: &[&Trial],
    place: impl Fn(&Trial) -> [f64; 2],
) -> Chart {
    if !trials.contains(&&tuned.winner) {
        return chart;
    }
    chart.points([place(&tuned.winner)], Style::series(1).hollow().weight(3.2).label("chosen"))
}

fn history(tuned: &Tuned, trials: &[&Trial]) -> Chart {
    let place = |trial: &Trial| [trial.number as f64 + 1.0, score(tuned, trial)];
    let (mut least, mut record) = (f64::INFINITY, Vec::<[f64; 2]>::new());
    for trial in tuned.study.trials() {
        record.extend(record.last().map(|best| [place(trial)[0], best[1]]));
        if let Some(loss) = trial.loss().filter(|&loss| loss < least) {
            least = loss;
            record.push(place(trial));
        }
    }
    let chart = Chart::new("The search's history", Axis::count("trial"), score_axis(tuned))
        .line(record, Style::ink().weight(0.75).label("best so far"))
        .points(trials.iter().map(|trial| place(trial)), Style::series(0));
    ring(chart, tuned, trials, place)
}

/// The score against one parameter.
fn profile(tuned: &Tuned, model: &str, x: &Direction<'_>, trials: &[&Trial]) -> Chart {
    let place = |trial: &Trial| [x.place(&trial.point), score(tuned, trial)];
    let title = format!("{model}{} by {}", tuned.metric, x.name);
    let chart = Chart::new(title, x.axis.clone(), score_axis(tuned))
        .points(trials.iter().map(|trial| place(trial)), Style::series(0));
    ring(chart, tuned, trials, place)
}

/// The score over two parameters. Of trials that differ only in others, the best stands for all.
fn surface(tuned: &Tuned, model: &str, [x, y]: [&Direction<'_>; 2], trials: &[&Trial]) -> Chart {
    let place = |trial: &Trial| [x.place(&trial.point), y.place(&trial.point)];
    let (mut points, mut scores) = (Vec::new(), Vec::new());
    for trial in trials {
        let point = place(trial);
        if point.iter().all(|value| value.is_finite()) && !points.contains(&point) {
            // The best come last, and so lie on top.
            points.insert(0, point);
            scores.insert(0, score(tuned, trial));
        }
    }
    let title = format!("{model}{} by {} and {}", tuned.metric, x.name, y.name);
    let chart = Chart::new(title, x.axis.clone(), y.axis.clone());
    let (grid, cells) = Grid::gather(&points, &scores);
    let mostly_filled = cells.len() > 3 && 3 * points.len() > 2 * cells.len();
    let chart =
        if mostly_filled { chart.cells(&grid, &cells) } else { chart.spots(&points, &scores) };
    ring(chart, tuned, trials, place)
}
