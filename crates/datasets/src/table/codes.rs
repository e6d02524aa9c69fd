//! Columns of numbers that are no quantities: codes, and the numbers of the rows.

use foldhash::HashSet;

use super::column::Cell;
use super::field::Meaning;
use super::{Column, Kind, Table};
use crate::spelling::is_digits;

impl Column {
    /// Whether the texts among a column's numbers are codes, such as `136A` or `V57.1`.
    pub fn has_codes(&self) -> bool {
        /// Those that stand for a digit in a slip of the hand, and those that are units.
        const SLIPS: &str = "OI";
        const UNITS: &str = "CFGHKLMSTVW";
        /// A lone code among more cells than this is a slip.
        const ALONE: usize = 10;
        let (counts, numbers) = self.census();
        let (mut endings, mut prefixed, mut cells) = (Vec::new(), false, 0);
        let words = self.words().iter().zip(counts);
        for (word, count) in
            words.filter(|(word, count)| *count > 0 && word.meaning == Meaning::Text)
        {
            let is_letter = |c: char| c.is_ascii_uppercase() && !SLIPS.contains(c);
            let stem = word.text.strip_suffix(|c| is_letter(c) || "abc".contains(c));
            let rest = word.text.trim_start_matches(is_letter);
            if stem.is_some_and(is_digits) {
                endings.extend(word.text.chars().next_back().filter(|c| !endings.contains(c)));
            } else if rest.len() < word.text.len() && rest.splitn(2, '.').all(is_digits) {
                prefixed = true;
            } else {
                return false;
            }
            cells += count;
        }
        // `B` is billions beside thousands or millions.
        let sizes = endings.contains(&'K') || endings.contains(&'M');
        let is_unit = |&ending: &char| UNITS.contains(ending) || (sizes && ending == 'B');
        let fits = |x: f64| x >= 0.0 && (prefixed || x.fract() == 0.0);
        (prefixed || !endings.iter().all(is_unit))
            && (cells > 1 || numbers < ALONE)
            && self.cells.iter().filter_map(|cell| cell.number()).all(fits)
    }

    /// The numbers, if all are whole, not negative and less than `span` apart, and the first cells
    /// have at most `slips` blanks and repeats, and no more than a few. Most columns show at once
    /// that they are no serials.
    fn serials(&self, span: f64, slips: usize) -> Option<Vec<f64>> {
        const FIRST: usize = 300;
        const FEW: usize = 10;
        let serials = |cells: &[Cell]| {
            let (mut least, mut most) = (f64::INFINITY, 0.0_f64);
            let mut fits = |&x: &f64| {
                (least, most) = (least.min(x), most.max(x));
                x.fract() == 0.0 && x >= 0.0 && most - least < span
            };
            let present = cells.iter().filter(|cell| !cell.is_missing());
            present
                .map(|&cell| self.value(cell, Kind::Number).filter(&mut fits))
                .collect::<Option<Vec<_>>>()
        };
        let first = &self.cells[..self.cells.len().min(FIRST)];
        let distinct = HashSet::from_iter(serials(first)?.into_iter().map(f64::to_bits)).len();
        (distinct + slips.min(FEW) >= first.len()).then(|| serials(&self.cells))?
    }
}

impl Table {
    /// Whether the column has whole numbers and is the index that pandas or R wrote, in which
    /// numbers may repeat, or is named as identifiers are and has another number in each row.
    pub(crate) fn identifies_rows(&self, column: usize) -> bool {
        let name = &self.names()[column];
        let index = (column == 0 && self.source.dialect.unnamed_first) || name == "Unnamed: 0";
        let numbered = |mut numbers: Vec<f64>| {
            numbers.sort_unstable_by(f64::total_cmp);
            let whole = numbers.iter().all(|x| x.fract() == 0.0 && *x >= 0.0);
            whole && (index || numbers.is_sorted_by(|a, b| a < b))
        };
        (index || names_identifier(name)) && self.numbers(column).is_ok_and(numbered)
    }

    /// Whether the column counts the rows, and not years or ages. A long table may have lost rows
    /// or been shuffled since, and may have a few slips: no measurement fills its range with so
    /// few repeats.
    pub(crate) fn counts_rows(&self, column: usize) -> bool {
        /// Fewer rows than the first count up by chance. From the second on, a count that starts
        /// where counts do may have gaps and any order, and from the third on, any count may.
        const ROWS: [usize; 3] = [10, 30, 100];
        const START: f64 = 3.0;
        /// One cell in this many may be blank or repeat a number.
        const SLIPS: usize = 30;
        const YEARS: std::ops::RangeInclusive<f64> = 1600.0..=2100.0;
        /// Ages, distances and percentages fill such a stretch, where no count of rows would start.
        const AGES: std::ops::RangeInclusive<f64> = 10.0..=100.0;
        let (cells, n) = (&self.columns[column], self.nrows());
        if n < ROWS[0] {
            return false;
        }
        // Rows without a target have gone, and had their numbers.
        let lines = (self.line(n - 1) - self.line(0) + 1) as f64;
        let Some(mut numbers) = cells.serials(2.0 * lines, n / SLIPS) else { return false };
        let in_order = numbers.is_sorted() || numbers.iter().rev().is_sorted();
        numbers.sort_unstable_by(f64::total_cmp);
        numbers.dedup();
        let (least, most) = (numbers[0], numbers[numbers.len() - 1]);
        let name = self.names()[column].to_lowercase();
        let quantity = (YEARS.contains(&least) && (YEARS.contains(&most) || name.contains("year")))
            || (AGES.contains(&least) && AGES.contains(&most))
            || (!in_order && name.contains("rank"));
        let loose = n >= ROWS[2] || (n >= ROWS[1] && least <= START);
        let fills = loose || (in_order && most - least < lines);
        fills && !quantity && numbers.len() + n / SLIPS >= n
    }
}

/// Whether a name is like `id`, `user_id` or `PassengerId`, or is what pandas and R call an index.
fn names_identifier(name: &str) -> bool {
    const INDICES: [&str; 7] =
        ["index", "level_0", "rownames", "rowname", "row.names", "rowid", "...1"];
    let last_word = name.rsplit([' ', '_', '-', '.']).next().unwrap_or(name);
    let stem = name.strip_suffix("Id").or_else(|| name.strip_suffix("ID"));
    let camel = stem.is_some_and(|stem| stem.ends_with(char::is_lowercase));
    last_word.eq_ignore_ascii_case("id") || camel || INDICES.contains(&name)
}
