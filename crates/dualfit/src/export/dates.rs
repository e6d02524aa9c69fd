//! Dates and times, from their usual spellings. Any other makes the run fail.

use std::f64::consts::{FRAC_PI_2, TAU};

use dualfit_datasets::{Clock, Dates};
use dualfit_onnx::{Kind, Value};

use super::features::Block;

const MICROSECONDS_A_DAY: f64 = 86_400e6;
const MONTHS: &str =
    "january february march april may june july august september october november december";

/// Spellings of dates in the letters of [`pattern`], whose order is that of the fields.
const LAYOUTS: [&str; 14] = [
    "Y-M-D", "Y/M/D", "Y_N_D", "D_N_y", "N_D_y", "D.M.y", "Y-M", "Y/M", "M/Y", "M-Y", "Y_N", "N_Y",
    "Y~Q", "Q_Y",
];
const DAY_FIRST: [&str; 2] = ["D/M/y", "D-M-y"];
const MONTH_FIRST: [&str; 2] = ["M/D/y", "M-D-y"];

/// A layout as a regular expression. One that has a day may have a time, and then a zone.
fn pattern(layout: &str) -> String {
    const TIME: &str = r"((T|,? )([01]?\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?( ?([AP]M|[ap]m))?( ?(Z|UTC|GMT|[+-]\d\d:?\d\d))?)?";
    let names = Vec::from_iter(month_names().map(|(name, _)| name)).join("|");
    let part = |letter| match letter {
        'Y' => r"\d{4}".into(),
        'y' => r"(\d{4}|[0-27-9]\d)".into(),
        'M' => "(0?[1-9]|1[0-2])".into(),
        'N' => format!("(?i:{names})"),
        'Q' => "[Qq][1-4]".into(),
        'D' => r"(0?[1-9]|[12]\d|3[01])".into(),
        '_' => "[ ,./-]+".into(),
        '~' => "[ /-]?".into(),
        separator => format!("[{separator}]"),
    };
    format!(
        " *{}{} *",
        String::from_iter(layout.chars().map(part)),
        if layout.contains('D') { TIME } else { "" }
    )
}

fn month_names() -> impl Iterator<Item = (String, usize)> {
    let both = MONTHS.split(' ').zip(1..).flat_map(|(name, k)| [(&name[..3], k), (name, k)]);
    let mut all = Vec::from_iter(both.chain([("sept", 9)]));
    all.dedup();
    all.into_iter().map(|(name, k)| (name.into(), k))
}

/// A column's cells, checked against a pattern.
struct Checked<'g> {
    /// With an example in place of each missing one, and once more at the end: strings cannot be
    /// split unless there are some.
    cells: Value<'g>,
    missing: Value<'g>,
}

impl<'g> Checked<'g> {
    fn new(name: &str, input: Value<'g>, missing: Value<'g>, pattern: &str, example: &str) -> Self {
        let (graph, cells) = (input.graph(), missing.choose(example, input));
        let complaint =
            format!("column {name:?} has a cell that cannot be read; write it like {example}");
        // The cells depend on the check, so that it is the first thing to fail.
        let cells = cells.matches(pattern).require(&complaint).is_nan().choose(example, cells);
        Self { cells: graph.concat(0, &[cells, graph.strings([example]).reshape([1, 1])]), missing }
    }

    /// The result for each of the input's cells, with NaN for the missing ones.
    fn of_input(&self, results: Value<'g>) -> Value<'g> {
        self.missing.choose(f64::NAN, results.first(self.missing.count()))
    }

    /// The hours of the day that these are, if their cells have AM or PM.
    fn hours(&self, hours: Value<'g>) -> Value<'g> {
        let has = |half: &str| {
            self.cells.matches(&format!(r"(?i).*:[\d.]* ?{half}m.*")).cast(Kind::Double)
        };
        // The twelve-hour clock counts 12, 1, 2 …
        hours + (has("p") - has("[ap]") * hours.at_least(12.0).cast(Kind::Double)) * 12.0
    }
}

/// The first pieces of each string, with `filler` for those that it lacks. An empty `delimiter`
/// stands for any run of spaces.
fn pieces<'g, const N: usize>(text: Value<'g>, delimiter: &str, filler: &str) -> [Value<'g>; N] {
    let more = format!("{}{filler}", if delimiter.is_empty() { " " } else { delimiter });
    let all = text.append(&*more.repeat(N - 1)).split(delimiter);
    std::array::from_fn(|k| all.columns([k]))
}

/// The number that each string starts with, whatever letters or zone follow.
fn leading(text: Value<'_>) -> Value<'_> {
    let before = |text, end| pieces::<1>(text, end, "")[0];
    let ends = [" ", "+", "-", "a", "p", "z", "u", "g"];
    ends.into_iter().fold(text.ascii_lowercase(), before).cast(Kind::Double)
}

/// Times, in seconds.
pub fn time<'g>(name: &str, input: Value<'g>, missing: Value<'g>, clock: Clock) -> Value<'g> {
    const CLOCK: &str = r"\d+(:[0-5]\d){1,2}(\.\d+)?( ?(?i:[ap]m))?";
    const SPAN: &str = r"-?\d+ days?(,? \+?\d+(:[0-5]\d){2}(\.\d+)?)?";
    let checked = Checked::new(name, input, missing, &format!(" *({CLOCK}|{SPAN}) *"), "14:30:15");
    let bare =
        [" ", "s", ",", "+"].into_iter().fold(checked.cells, |text, by| text.replace(by, ""));
    let (has_days, [head, tail]) = (bare.matches(".*day.*"), pieces(bare, "day", ""));
    let days = has_days.choose(head, "0").cast(Kind::Double);
    let cells = has_days.choose(tail.equals("").choose("0:00:00", tail), head);
    let [a, b, c] = pieces(cells, ":", "0").map(leading);
    let in_seconds = if clock == Clock::HoursMinutes { r"\d+:\d+\.\d+" } else { r"\d+:[\d.]+" };
    let first_two = checked.hours(a) * 60.0 + b;
    let seconds = cells.matches(in_seconds).choose(first_two, first_two * 60.0 + c);
    checked.of_input(days * 86_400.0 + seconds)
}

/// Dates in days since 1970, and the features of their cycles.
pub fn date<'g>(
    name: &str,
    input: Value<'g>,
    missing: Value<'g>,
    dates: &Dates,
) -> (Value<'g>, Vec<Block<'g>>) {
    let ordered = dates.day_first.map(|day_first| if day_first { DAY_FIRST } else { MONTH_FIRST });
    let layouts = Vec::from_iter(LAYOUTS.into_iter().chain(ordered.into_iter().flatten()));
    let any = Vec::from_iter(layouts.iter().map(|layout| pattern(layout))).join("|");
    let checked = Checked::new(name, input, missing, &any, "2024-01-31T14:30:15");
    let cells = checked.cells;

    let [start, minute, second] = pieces(cells, ":", "0");
    let [a, b, c, hour] = fields(start);
    let second = cells.matches(r"[^:]*:\d\d:.*").choose(leading(second), 0.0);
    let minutes = checked.hours(hour) * 60.0 + leading(minute);
    let time = minutes * 60e6 + ((second * 1e9).round() / 1e3).floor();
    let local = day(cells, &layouts, [a, b, c]) * MICROSECONDS_A_DAY + time;

    let days = |microseconds: Value<'g>| checked.of_input(microseconds / MICROSECONDS_A_DAY);
    (days(local - minutes_ahead(cells) * 60e6), cycles(days(local), missing, dates))
}

/// The numbers and months up to a time's first colon, and 0 for those that are not there.
fn fields(text: Value<'_>) -> [Value<'_>; 4] {
    let text = text.matches(r".*\dT\d+").choose(text.replace("T", " "), text).ascii_lowercase();
    let text = ["-", "/", ".", ",", "q"].into_iter().fold(text, |text, by| text.replace(by, " "));
    let months = Vec::from_iter(month_names());
    pieces(text, "", "0").map(|field| {
        let month = field.look_up(&months, 0);
        month.equals(0).choose(field, "0").cast(Kind::Double) + month.cast(Kind::Double)
    })
}

/// The days from 1970 to the date that some `fields` are in the layout of their cell.
fn day<'g>(cells: Value<'g>, layouts: &[&str], fields: [Value<'g>; 3]) -> Value<'g> {
    /// From 1 March of the year 0 to 1 January 1970, counting both.
    const EPOCH: f64 = 719_469.0;
    let read = |mut date: [Value<'g>; 3], layout: &&str| {
        let fits = cells.matches(&pattern(layout));
        for (letter, field) in layout.chars().filter(char::is_ascii_alphabetic).zip(fields) {
            let (part, value) = match letter {
                'Y' => (0, field),
                'y' => (
                    0,
                    field
                        + field.below(30.0).choose(2000.0, field.below(100.0).choose(1900.0, 0.0)),
                ),
                'Q' => (1, field * 3.0 - 2.0),
                'D' => (2, field),
                _ => (1, field),
            };
            date[part] = fits.choose(value, date[part]);
        }
        date
    };
    let [year, month, day] = layouts.iter().fold([cells.graph().row([1.0]); 3], read);
    // In a year that starts in March, the leap day comes last, and five months have 153 days.
    let early = month.below(3.0).cast(Kind::Double);
    let (year, month) = (year - early, month - 3.0 + early * 12.0);
    let leap_days = (year / 4.0).floor() - (year / 100.0).floor() + (year / 400.0).floor();
    year * 365.0 + leap_days + ((month * 153.0 + 2.0) / 5.0).floor() + day - EPOCH
}

/// How far each cell's zone is ahead of UTC.
fn minutes_ahead(cells: Value<'_>) -> Value<'_> {
    let [_, rest, more, last] = pieces(cells, ":", "");
    let after = |sign| pieces::<2>(rest.append(more).append(last), sign, "")[1];
    let number = |sign| after(sign).equals("").choose("0", after(sign)).cast(Kind::Double);
    let minutes = |hhmm| hhmm - Value::floor(hhmm / 100.0) * 40.0;
    minutes(number("+")) - minutes(number("-"))
}

/// The weekday and the waves of some `days` by the local clock.
fn cycles<'g>(days: Value<'g>, missing: Value<'g>, dates: &Dates) -> Vec<Block<'g>> {
    let (graph, mut blocks) = (days.graph(), Vec::new());
    if let Some(table) = &dates.weekdays {
        let weekday = days.floor() - (days.floor() / 7.0).floor() * 7.0;
        let codes = missing.choose(7.0, weekday).cast(Kind::Int64).reshape([-1]);
        blocks.push(Block::Coded(codes, table.clone()));
    }
    for &(period, k) in &dates.waves {
        let phase = days / period - (days / period).floor();
        let waves = (phase * (TAU * k) + graph.row([0.0, FRAC_PI_2])).sin() / k;
        blocks.push(Block::Numbers(missing.choose(0.0, waves), 2));
    }
    blocks
}
