use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use dualfit::datasets::libsvm;
use dualfit::matrix::StoredColumns;
use dualfit::{Matrix, write_atomic};

use super::results::{exact, short};
use crate::exit::Usage;
use crate::output;

/// Scale each feature to a range, onto standard output, as svm-scale does
#[derive(clap::Args)]
#[command(args_override_self = true, mut_args = super::take_next_word)]
pub struct Args {
    /// The lower end of the range
    #[arg(short, default_value_t = -1.0)]
    lower: f64,
    /// The upper end of the range
    #[arg(short, default_value_t = 1.0)]
    upper: f64,
    /// Scale the labels too, to this range
    #[arg(short, num_args = 2, value_names = ["LOWER", "UPPER"], action = clap::ArgAction::Set)]
    y: Option<Vec<f64>>,
    /// Save the ranges to this file
    #[arg(short, value_name = "FILE", conflicts_with = "restore")]
    save: Option<PathBuf>,
    /// Take the ranges from this file, as saved for the training data
    #[arg(short, value_name = "FILE")]
    restore: Option<PathBuf>,
    /// The rows to scale
    data_file: PathBuf,
}

/// The two ends of an interval.
type Range = [f64; 2];

/// What a range file holds: for the labels and the features, a range to reach and those found.
struct Ranges {
    y: Option<(Range, Range)>,
    target: Range,
    /// By index. A constant feature has none, and is left out of the output.
    features: BTreeMap<usize, Range>,
}

fn rises([low, high]: Range) -> bool {
    low < high && (high - low).is_finite()
}

fn widen([low, high]: Range, value: f64) -> Range {
    [low.min(value), high.max(value)]
}

/// Maps one range onto another, and its ends exactly.
fn map(value: f64, [min, max]: Range, [lower, upper]: Range) -> f64 {
    match value {
        _ if value == min => lower,
        _ if value == max => upper,
        _ => lower + (upper - lower) * (value - min) / (max - min),
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (target, y_target) = ([self.lower, self.upper], self.y.as_ref().map(|y| [y[0], y[1]]));
        if !(rises(target) && y_target.is_none_or(rises)) {
            bail!(Usage("a range's lower end must be below its upper end".into()));
        }
        let inputs = [&self.data_file].into_iter().chain(&self.restore);
        let access = output::check_paths(inputs.map(PathBuf::as_path), self.save.as_deref())?;
        let (x, y, layout) = super::read(&self.data_file, libsvm::read_even_featureless)?;
        let first = layout.first_index() as usize;

        let y_range = y.iter().fold([y[0]; 2], |range, &label| widen(range, label));
        let y_ranges = y_target.map(|target| (target, y_range));
        let mut ranges = Ranges { y: y_ranges, target, features: feature_ranges(&x, first)? };
        if let Some(path) = &self.restore {
            let restored = Ranges::parse(&super::read_text(path)?);
            let restored =
                restored.with_context(|| format!("{} is not a range file", path.display()))?;
            let mut unknown = ranges.features.keys().filter(|j| !restored.features.contains_key(j));
            if let Some(index) = unknown.next() {
                let (count, name) = (1 + unknown.count(), path.display());
                output::warn(format!(
                    "{name} lacks {count} feature(s), such as {index}; they become 0"
                ));
            }
            ranges = Ranges { y: restored.y.or(y_ranges), ..restored };
        }
        if let Some(path) = &self.save {
            write_atomic(path, access, |file| ranges.write(file))?;
        }
        ranges.apply(&x, first, &y, &mut output::stdout())?;
        Ok(ExitCode::SUCCESS)
    }
}

/// The range of each feature that varies. An entry that a row lacks is a zero.
fn feature_ranges(x: &Matrix, first: usize) -> Result<BTreeMap<usize, Range>> {
    if let Some(stored) = StoredColumns::of(x.view()) {
        let ranges = feature_ranges(&stored.select(x.view())?, 0)?.into_iter();
        return Ok(ranges
            .map(|(k, range)| (first + stored.columns()[k] as usize, range))
            .collect());
    }
    let mut columns = vec![(0, [0.0; 2]); x.ncols()];
    x.view().for_each(|_, j, value| {
        let (rows, range) = columns[j];
        columns[j] = (rows + 1, if rows == 0 { [value; 2] } else { widen(range, value) });
    });
    let range = |(rows, range)| if rows < x.nrows() { widen(range, 0.0) } else { range };
    Ok((first..).zip(columns.into_iter().map(range)).filter(|(_, [min, max])| min < max).collect())
}

impl Ranges {
    fn parse(text: &str) -> Result<Self> {
        let range = |words: &[&str]| {
            let number = |word: &str| word.parse().ok().filter(|x: &f64| x.is_finite());
            let range = words.iter().map(|word| number(word)).collect::<Option<Vec<f64>>>();
            let range = range.and_then(|ends| Range::try_from(ends).ok());
            range
                .filter(|[low, high]| low <= high)
                .with_context(|| format!("{words:.20?} is no range"))
        };
        let words: Vec<&str> = text.split_ascii_whitespace().collect();
        let (y, rest) = match words.split_first_chunk::<5>() {
            Some((y, rest)) if y[0] == "y" => (Some((range(&y[1..3])?, range(&y[3..])?)), rest),
            _ => (None, &words[..]),
        };
        let (head, rest) = rest.split_first_chunk::<3>().context("it is cut short")?;
        ensure!(head[0] == "x", "it does not start with x or y");
        let mut features = BTreeMap::new();
        for feature in rest.chunks(3) {
            features.insert(
                feature[0].parse().context("an index is no integer")?,
                range(&feature[1..])?,
            );
        }
        features.retain(|_, [min, max]| min < max);
        Ok(Self { y, target: range(&head[1..])?, features })
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let ends = |range: Range| range.map(exact).join(" ");
        if let Some((target, found)) = self.y {
            writeln!(out, "y\n{}\n{}", ends(target), ends(found))?;
        }
        writeln!(out, "x\n{}", ends(self.target))?;
        self.features
            .iter()
            .try_for_each(|(index, &range)| writeln!(out, "{index} {}", ends(range)))
    }

    fn apply(&self, x: &Matrix, first: usize, y: &[f64], out: &mut dyn Write) -> io::Result<()> {
        let scaled = |index: usize, value: f64| {
            (index, self.features.get(&index).map_or(0.0, |&range| map(value, range, self.target)))
        };
        // What a row of zeros becomes. Where that is zeros again, rows cost only their entries.
        let blank = self.features.keys().map(|&index| scaled(index, 0.0));
        let blank: Vec<_> = blank.filter(|&(_, value)| value != 0.0).collect();
        if x.is_sparse() && blank.len() * x.nrows() > 4 * x.values().len() {
            output::warn("scaling fills in the zeros of this sparse data; -l 0 would keep them");
        }
        for (row, &label) in x.rows().zip(y) {
            let label = self.y.map_or(label, |(target, found)| map(label, found, target));
            write!(out, "{} ", exact(label))?;
            let mut entries: Vec<_> =
                row.iter().map(|(j, value)| scaled(j + first, value)).collect();
            entries.extend(&blank);
            entries.sort_by_key(|&(index, _)| index);
            entries.dedup_by_key(|&mut (index, _)| index);
            for (index, value) in entries.into_iter().filter(|&(_, value)| value != 0.0) {
                write!(out, "{index}:{} ", short(value))?;
            }
            writeln!(out)?;
        }
        out.flush()
    }
}
