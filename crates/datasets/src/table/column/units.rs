//! A column's numbers have one unit.

use super::Column;
use crate::Fault;
use crate::spelling::excerpt;
use crate::table::field::{Amount, Decimal, Meaning, Word};

impl Column {
    /// Finds the column's unit, unless earlier rows have, and takes their value from the words in
    /// another. A currency need not be on every number, but `12` among percentages may be 12% or
    /// 1200%.
    pub(super) fn settle_unit(&mut self) {
        fn unit(word: &Word) -> Option<&str> {
            // Zero is the same in any unit.
            matches!(word.meaning, Meaning::Number(x) if x != 0.0)
                .then(|| Amount::new(&word.text).map_or("", |amount| amount.unit))
        }
        let bare = (self.may_have_numbers
            && self.cells.iter().any(|&cell| f64::from_bits(cell.0).abs() > 0.0))
            || self.words.iter().any(|word| unit(word) == Some(""));
        if self.unit.as_ref().is_none_or(String::is_empty) {
            let bare = bare || self.unit.is_some();
            let fits = |unit: &&str| !unit.is_empty() && (*unit != "%" || !bare);
            let found = self.words.iter().filter_map(unit).find(fits);
            self.unit = found.or(bare.then_some("")).map(String::from);
        }
        let own = self.unit.clone().unwrap_or_default();
        if own == "%" && bare {
            self.spell_numbers();
        }
        for word in &mut self.words {
            if unit(word).is_some_and(|unit| unit != own && (own == "%" || !unit.is_empty())) {
                word.meaning = Meaning::Formatted;
            }
        }
    }

    /// Makes a word of each plain number but zero.
    fn spell_numbers(&mut self) {
        for cell in self.cells.iter_mut() {
            if let Some(x) = cell.number().filter(|&x| x != 0.0) {
                *cell = super::Cell::word(self.words.len());
                self.words.push(Word { text: x.to_string(), meaning: Meaning::Number(x) });
            }
        }
    }

    /// Why the text of a [`Meaning::Formatted`] word of this column was not read as a number.
    pub fn unread_number(&self, text: &str, decimal: Decimal) -> Fault {
        let (value, own) = (excerpt(text), self.unit.as_deref().unwrap_or_default());
        let fits = |unit: &str| own.is_empty() || unit == own || (unit.is_empty() && own != "%");
        match Amount::new(text).filter(|amount| amount.value(decimal).is_some()) {
            Some(amount) if amount.is_ambiguous() && fits(amount.unit) => {
                let mark = if text.contains(',') { Decimal::Comma } else { Decimal::Point };
                Fault::Thousands { value, mark: mark.name() }
            }
            Some(_) if own.is_empty() => Fault::MixedUnits { value, others: "have none".into() },
            Some(_) => Fault::MixedUnits { value, others: format!("are in {own}") },
            None => Fault::Formatted { value, mark: decimal.name() },
        }
    }
}
