use foldhash::{HashMap, HashSet};

use crate::spelling::{Known, look_alikes, number_name};
use crate::{Error, Note, limits};

/// The class of each row.
///
/// Classes are sorted by value when all are numbers (`+1`, `1` and `1.0` are one class, named
/// `1`), and otherwise as text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Labels {
    /// The classes' names.
    pub classes: Vec<String>,
    /// Each row's position in `classes`.
    pub indices: Vec<usize>,
}

impl Labels {
    /// Takes each different number as a class, and refuses numbers that are plainly measurements.
    pub fn from_numbers(y: &[f64]) -> Result<Self, Error> {
        let levels = Levels::of(y);
        if levels.are_measurements() {
            return Err(Error::Continuous { distinct: levels.values.len(), rows: y.len() });
        }
        Self::from_levels(y, levels)
    }

    /// Takes numbers as a model's classes, [aligned](Self::align) with them, however rare each is.
    pub fn from_numbers_as(y: &[f64], known: &[String]) -> Result<Self, Error> {
        Ok(Self::from_levels(y, Levels::of(y))?.align(known))
    }

    fn from_levels(y: &[f64], levels: Levels) -> Result<Self, Error> {
        if let Some(row) = y.iter().position(|y| !y.is_finite()) {
            return Err(dualfit_matrix::Error::Target { row, value: y[row] }.into());
        }
        limits::check("classes", levels.values.len(), limits::CLASSES)?;
        Ok(Self {
            indices: y.iter().map(|y| levels.values.partition_point(|value| value < y)).collect(),
            classes: levels.values.into_iter().map(number_name).collect(),
        })
    }

    /// The rows in each class.
    pub fn counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.classes.len()];
        self.indices.iter().for_each(|&class| counts[class] += 1);
        counts
    }

    /// A warning for each set of classes that differ only in case or punctuation.
    pub fn notes(&self) -> Vec<Note> {
        look_alikes(None, &self.classes)
    }

    /// The same labels in terms of a model's classes. Those that it lacks come after its own.
    pub fn align(&self, known: &[String]) -> Self {
        // Another program may have saved "01" as "1", or "1" as "1.0".
        let by_value = |name: &String| name.parse().ok().map(number_name);
        let numbers: HashMap<_, _> =
            known.iter().zip(0..).filter_map(|(name, i)| Some((by_value(name)?, i))).collect();
        let (names, mut classes) = (Known::new(known), known.to_vec());
        let position = |name: &String| {
            let found = names.exact(name).or_else(|| numbers.get(&by_value(name)?).copied());
            found.or_else(|| names.in_any_case(name)).unwrap_or_else(|| {
                classes.push(name.clone());
                classes.len() - 1
            })
        };
        let positions: Vec<usize> = self.classes.iter().map(position).collect();
        Self { classes, indices: self.indices.iter().map(|&class| positions[class]).collect() }
    }
}

/// Whether a numeric target is better taken as a quantity than as classes.
///
/// This is for choosing a model. [`Labels::from_numbers`] refuses only the clear cases.
pub fn is_continuous(y: &[f64]) -> bool {
    // One fraction among very many whole numbers is a slip.
    let slips = usize::from(y.len() >= Levels::MANY_ROWS);
    if y.iter().filter(|&&y| !is_whole(y)).nth(slips).is_some() {
        let mut seen = HashSet::default();
        return y.iter().any(|y| seen.insert((y + 0.0).to_bits()) && seen.len() > 2);
    }
    let levels = Levels::of(y);
    let many = levels.values.len() > Levels::FEW && !(levels.are_codes() && levels.rare() == 0);
    // Such integers are identifiers: an `f64` cannot even hold them.
    let long = levels.values.iter().all(|value| value.abs() >= 2f64.powi(53));
    let many = many && !long;
    let unrepeated = levels.values.len() == y.len() && !levels.are_codes();
    levels.values.len() > 2
        && (many || unrepeated || levels.are_measurements() || levels.are_counts())
}

/// A cast is one instruction, where `fract` is a call on older processors.
fn is_whole(x: f64) -> bool {
    x as i64 as f64 == x || x.fract() == 0.0
}

/// The different values of a target, rising, and how often each occurs.
struct Levels {
    values: Vec<f64>,
    counts: Vec<usize>,
}

impl Levels {
    /// Up to this many integers can well be classes, whatever they are.
    const FEW: usize = 20;
    const MANY_ROWS: usize = 50;

    fn of(y: &[f64]) -> Self {
        /// Small whole numbers are counted in place, and only the others have to be sorted.
        const SMALL: usize = 256;
        let (mut small, mut others) = ([0; SMALL], Vec::new());
        for &value in y {
            match value as u8 {
                k if f64::from(k) == value => small[usize::from(k)] += 1,
                _ => others.push(value),
            }
        }
        others.sort_unstable_by(f64::total_cmp);
        let small = (0..SMALL).filter(|&k| small[k] > 0).map(|k| (k as f64, small[k]));
        let runs = others.chunk_by(|a, b| a == b).map(|run| (run[0], run.len()));
        let mut levels = Vec::from_iter(runs.chain(small));
        levels.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (values, counts) = levels.into_iter().unzip();
        Self { values, counts }
    }

    fn has_fractions(&self) -> bool {
        !self.values.iter().copied().all(is_whole)
    }

    /// Whether the values count up from 0 or 1, as an enumeration of classes does.
    fn are_codes(&self) -> bool {
        matches!(self.values.first(), Some(0.0 | 1.0))
            && self.values.windows(2).all(|pair| pair[1] - pair[0] == 1.0)
    }

    /// The values that occur once, as they do in the tails of a quantity.
    fn rare(&self) -> usize {
        self.counts.iter().filter(|&&count| count == 1).count()
    }

    /// Whether the values are whole numbers that grow ever rarer beyond the commonest, until they
    /// run out. Classes that are merely numbered have no such order.
    fn are_counts(&self) -> bool {
        /// Fewer values than this, or one less if they start at 0, are as well served as classes.
        const LEAST: usize = 5;
        /// The last value has at most this share of the commonest one's rows, and is left with a
        /// few rows or one in a hundred.
        const FALL: usize = 8;
        const END: (usize, usize) = (8, 100);
        /// Each side of a bell falls to this share.
        const BELL: usize = 3;
        let Self { values, counts } = self;
        let (n, distinct) = (counts.iter().sum::<usize>(), values.len());
        let from_zero = values.first() == Some(&0.0);
        if distinct + usize::from(from_zero) < LEAST || self.has_fractions() || values[0] < 0.0 {
            return false;
        }
        let (last, most) = (counts[distinct - 1], counts.iter().max().copied().unwrap_or(0));
        // A short table has too few rows for a steep fall, but ends in values of one row.
        let runs_out = (FALL * last <= most && last <= END.0.max(n / END.1))
            || (last == 1 && distinct > LEAST);
        // Zero is often a case of its own, so the hump is looked for after it.
        let falls =
            hump(&counts[usize::from(from_zero)..]).is_some_and(|(_, after)| after.len() > 2);
        // People round the counts that they report, so a long tail need not fall evenly.
        let tail: usize = counts[distinct - distinct / 3..].iter().sum();
        let long_tail = distinct > Self::FEW / 2 && (tail * Self::FEW < n || self.rare() > 1);
        // Counts that were cut off pile up at the ends, but are a bell between them.
        let bell = hump(&counts[1..distinct - 1]).is_some_and(|(before, after)| {
            [before, after]
                .iter()
                .all(|side| side.len() > 2 && side.iter().any(|count| count * BELL <= most))
        });
        // The commonest values of a count are neighbours; codes like 200, 404 and 500 are not.
        let dense = values[distinct / 2] - values[0] <= 2.0 * distinct as f64;
        dense && (bell || (runs_out && (falls || long_tail)))
    }

    fn are_measurements(&self) -> bool {
        /// Classes that are too few to judge, even if each has one row.
        const TINY: usize = 5;
        /// Among many values, one in this many being rare makes a tail.
        const TAIL: usize = 20;
        let (distinct, rare) = (self.values.len(), self.rare());
        let mostly_rare = 2 * rare > distinct;
        if self.has_fractions() {
            distinct > Self::FEW / 2 || (distinct > 2 && mostly_rare)
        } else if distinct > Self::FEW && !self.are_codes() {
            TAIL * rare > distinct
        } else {
            distinct > TINY && mostly_rare
        }
    }
}

/// The counts up to and from the largest, if they fall away from it on both sides but for chance.
fn hump(counts: &[usize]) -> Option<(&[usize], &[usize])> {
    fn falls<'a>(counts: impl Iterator<Item = &'a usize>) -> bool {
        /// A count may rise by this many standard deviations.
        const NOISE: f64 = 3.0;
        let mut least = f64::INFINITY;
        counts.map(|&count| count as f64).all(|count| {
            least = least.min(count);
            count - least <= NOISE * (count + least).sqrt()
        })
    }
    let peak = (0..counts.len()).rev().max_by_key(|&k| counts[k])?;
    let (before, after) = (&counts[..=peak], &counts[peak..]);
    (falls(before.iter().rev()) && falls(after.iter())).then_some((before, after))
}
