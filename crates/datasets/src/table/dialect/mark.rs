//! Whether points or commas mark the decimals.

use crate::spelling::excerpt;
use crate::table::field::{Amount, Decimal, LONGEST_VALUE, clean};
use crate::table::records::Record;
use crate::{Fault, Note};
use Decimal::{Comma, Point};

/// The decimal mark that a file is read with, and how well it is known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Mark {
    /// No number has had a point or a comma, so a later one may still show the other mark.
    Open(Decimal),
    /// It is the likelier one. The other is not taken to separate thousands.
    Assumed(Decimal),
    Sure(Decimal),
}

impl Mark {
    pub fn decimal(self) -> Decimal {
        let (Self::Open(decimal) | Self::Assumed(decimal) | Self::Sure(decimal)) = self;
        decimal
    }
}

/// What one number shows.
#[derive(Clone, Copy)]
pub enum Sign {
    /// `2.5`: the decimal mark.
    Plain(Decimal),
    /// `$2.50` or `1,234,567`: the decimal mark, unless it is a code that looks like an amount.
    Amount(Decimal),
    /// `2.500`: the mark that it has, which may be either kind.
    Ambiguous(Decimal),
}

impl Sign {
    pub fn of(field: &[u8]) -> Option<Self> {
        let first = field.iter().take(LONGEST_VALUE).find(|byte| matches!(byte, b'.' | b','))?;
        let has = if *first == b'.' { Point } else { Comma };
        let plain = has.parse(field).is_some();
        if field.len() > LONGEST_VALUE || (plain && !matches!(field, [.., b'.' | b',', _, _, _])) {
            return plain.then_some(Self::Plain(has));
        }
        let text = clean(str::from_utf8(field).ok()?);
        let amount = Amount::new(&text);
        let reads = |decimal| amount.and_then(|amount| amount.value(decimal)).is_some();
        // An internet address can look like billions.
        let address = text.matches('.').count() == 3 && !text.contains(',');
        match (reads(Point), reads(Comma)) {
            // Prices that start with a dollar or a pound do not have three decimals after a comma.
            (true, true) if has == Comma && text.starts_with(['$', '£']) => {
                Some(Self::Amount(Point))
            }
            (true, true) => {
                amount.filter(|amount| amount.is_ambiguous()).map(|_| Self::Ambiguous(has))
            }
            _ if plain => Some(Self::Plain(has)),
            (true, false) => Some(Self::Amount(Point)),
            (false, true) if !address => Some(Self::Amount(Comma)),
            _ => None,
        }
    }
}

/// The [`Sign`]s of some rows. Each array has the point's first, and then the comma's.
#[derive(Default)]
pub struct Tally {
    plain: [usize; 2],
    amounts: [usize; 2],
    ambiguous: [usize; 2],
    /// An ambiguous number, if possible one of those that stand among hundreds.
    examples: [Option<Example>; 2],
}

struct Example {
    line: u32,
    text: String,
    /// Whether its column also has one like `950`, as integers with thousands separators do.
    among_hundreds: bool,
}

impl Tally {
    pub fn of(rows: &[Record], columns: impl Iterator<Item = usize>) -> Self {
        let mut tally = Self::default();
        for j in columns {
            let (mut firsts, mut among_hundreds) = ([None; 2], false);
            for row in rows {
                let field = row.field(j);
                let digits = field.strip_prefix(b"-").unwrap_or(field);
                among_hundreds |= matches!(digits, [b'1'..=b'9', b'0'..=b'9', b'0'..=b'9']);
                match Sign::of(field) {
                    Some(Sign::Plain(mark)) => tally.plain[mark as usize] += 1,
                    Some(Sign::Amount(mark)) => tally.amounts[mark as usize] += 1,
                    Some(Sign::Ambiguous(mark)) => {
                        tally.ambiguous[mark as usize] += 1;
                        firsts[mark as usize].get_or_insert((row.start.line, field));
                    }
                    None => {}
                }
            }
            for (example, first) in tally.examples.iter_mut().zip(firsts) {
                if let Some((line, field)) = first
                    && example.as_ref().is_none_or(|old| among_hundreds && !old.among_hundreds)
                {
                    let text = excerpt(&String::from_utf8_lossy(field));
                    *example = Some(Example { line, text, among_hundreds });
                }
            }
        }
        tally
    }

    /// The mark, and a warning if numbers may be read a thousand times off. `earlier` is that of
    /// an earlier file. An error comes with its row's line.
    pub fn settle(
        &self,
        delimiter: u8,
        earlier: Option<Decimal>,
    ) -> Result<(Mark, Option<Note>), (u32, Fault)> {
        let mark =
            self.shown(delimiter, earlier).map_or_else(|| self.unshown(delimiter, earlier), Ok)?;
        let example = |mark: Decimal| self.examples[mark as usize].as_ref().map(|e| e.text.clone());
        // Semicolons go with decimal commas, and other separators with points.
        let customary = if delimiter == b';' { Comma } else { Point };
        let note = match mark {
            Mark::Sure(decimal) if decimal != customary => {
                example(customary).map(|example| Note::Grouped { example })
            }
            Mark::Assumed(decimal) if delimiter == b';' && self.plain == [0; 2] => {
                example(decimal).map(|example| Note::Thousands { example })
            }
            _ => None,
        };
        Ok((mark, note))
    }

    /// The mark, if some number can be read in one way only.
    fn shown(&self, delimiter: u8, earlier: Option<Decimal>) -> Option<Mark> {
        let [points, commas] = if self.plain == [0; 2] { self.amounts } else { self.plain };
        let semicolons = delimiter == b';';
        let more_commas =
            commas + if semicolons { self.ambiguous[1] } else { 0 } > points + self.ambiguous[0];
        // A list such as `1,2` in one column does not make thousands of all the numbers in others.
        let telling = semicolons || more_commas || (self.plain == [0; 2] && delimiter != b',');
        Some(match (points, commas, earlier) {
            (0, 0, _) => return None,
            (_, 0, _) => Mark::Sure(Point),
            (0, _, _) if telling => Mark::Sure(Comma),
            (0, _, Some(Point)) => Mark::Assumed(Point),
            (_, _, Some(earlier)) => Mark::Sure(earlier),
            _ => Mark::Assumed(if more_commas { Comma } else { Point }),
        })
    }

    /// The mark, if every number that has one can be read in both ways.
    fn unshown(&self, delimiter: u8, earlier: Option<Decimal>) -> Result<Mark, (u32, Fault)> {
        let refuse = |mark: Decimal, example: &Example| {
            Err((example.line, Fault::Thousands { value: example.text.clone(), mark: mark.name() }))
        };
        match (delimiter, earlier, &self.examples) {
            (_, _, [None, None]) => Ok(Mark::Open(earlier.unwrap_or(Point))),
            (b',', Some(Comma), [Some(example), _]) => refuse(Point, example),
            (_, Some(earlier), _) => Ok(Mark::Sure(earlier)),
            (b',', _, [Some(_), None] | [None, Some(Example { among_hundreds: true, .. })]) => {
                Ok(Mark::Sure(Point))
            }
            (b';' | b'\t', ..) => {
                let [points, commas] = self.ambiguous;
                let likelier = if delimiter == b';' && commas > points { Comma } else { Point };
                match &self.examples[likelier as usize] {
                    Some(example) if example.among_hundreds => refuse(likelier, example),
                    _ => Ok(Mark::Assumed(likelier)),
                }
            }
            _ => Ok(Mark::Assumed(Point)),
        }
    }
}
