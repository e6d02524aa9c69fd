//! Columns of numbers that are no quantities: codes, and the numbers of the rows.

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

    /// Whether the column counts up or down from row to row, and not in years or ages. Rows may have been
    /// taken out since they were numbered.
    pub(crate) fn counts_rows(&self, column: usize) -> bool {
        /// Fewer rows than this count up by chance, and fewer than `GAPS` do so with gaps.
        const TELLING: usize = 10;
        const GAPS: usize = 30;
        const YEARS: std::ops::RangeInclusive<f64> = 1600.0..=2100.0;
        /// Ages, distances and percentages fill such a stretch, where no count of rows would start.
        const AGES: std::ops::RangeInclusive<f64> = 10.0..=100.0;
        let (cells, n) = (&self.columns[column], self.nrows());
        let whole = |x: &f64| x.fract() == 0.0 && *x >= 0.0;
        let number = |row: usize| cells.value(cells.cells[row], Kind::Number).filter(whole);
        let ends = (n >= TELLING).then(|| number(0).zip(number(n - 1))).flatten();
        let Some((first, last)) = ends else { return false };
        let dated = YEARS.contains(&first)
            && (YEARS.contains(&last) || self.names()[column].to_lowercase().contains("year"));
        let onward = |row: usize| {
            number(row - 1).zip(number(row)).is_some_and(|(a, b)| (b - a) * (last - first) > 0.0)
        };
        let span = if n < GAPS { n } else { 2 * n };
        let aged = AGES.contains(&first) && AGES.contains(&last);
        !dated && !aged && (last - first).abs() < span as f64 && (1..n).all(onward)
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
