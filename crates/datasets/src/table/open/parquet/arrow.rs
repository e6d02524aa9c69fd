//! What the Arrow schema in a Parquet footer adds: the zone of a timestamp, and whether an integer
//! is a duration or a period, for which Parquet has no types.
//!
//! The schema is a FlatBuffer in base64, laid out by Arrow's `Message.fbs` and `Schema.fbs`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::table::open::times::SECOND;
use crate::table::open::typed::Period;

/// The slots of `Message.header`, `Schema.fields` and four of `Field`'s.
const HEADER: usize = 2;
const FIELDS: usize = 1;
const TYPE_TAG: usize = 2;
const TYPE: usize = 3;
const CHILDREN: usize = 5;
const METADATA: usize = 6;

/// Its methods take the path of a field, which has its position at each depth.
#[derive(Default)]
pub struct ArrowSchema(Vec<u8>);

impl ArrowSchema {
    pub const KEY: &str = "ARROW:schema";

    pub fn decode(text: &str) -> Option<Self> {
        let bytes = STANDARD.decode(text).ok()?;
        // The message follows its length and, since Arrow 0.15, a marker.
        let sized = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes);
        Some(Self(sized.get(4..)?.to_vec()))
    }

    /// The nanoseconds in the unit of a duration.
    pub fn duration(&self, path: &[usize]) -> Option<i128> {
        /// Its place in the union `Type`, and the slot of its unit.
        const DURATION: u8 = 18;
        const UNIT: usize = 0;
        let unit = self.slot(self.typed(path, DURATION)?, UNIT);
        // Seconds are 0, and each next unit is a thousandth. The default is milliseconds.
        let unit = unit.map_or(Some(1), |at| self.bytes(at).map(u16::from_le_bytes))?;
        (unit <= 3).then(|| SECOND / 1000_i128.pow(unit.into()))
    }

    /// The name of a timestamp's zone.
    pub fn zone(&self, path: &[usize]) -> Option<&str> {
        /// Its place in the union `Type`, and the slot of its zone.
        const TIMESTAMP: u8 = 10;
        const ZONE: usize = 1;
        self.text(self.typed(path, TIMESTAMP)?, ZONE).filter(|name| !name.is_empty())
    }

    /// The frequency of a period of pandas.
    pub fn frequency(&self, path: &[usize]) -> Option<String> {
        Period::frequency(|key| self.metadata(path, key))
    }

    fn metadata(&self, path: &[usize], key: &str) -> Option<&str> {
        /// The slots of `KeyValue`.
        const KEY: usize = 0;
        const VALUE: usize = 1;
        /// Writers give a field a few entries. Fields can share a list, so a long one is slow.
        const ENTRIES: usize = 64;
        let field = self.field(path)?;
        let mut entries = (0..ENTRIES).map_while(|k| self.item(field, METADATA, k));
        self.text(entries.find(|&entry| self.text(entry, KEY) == Some(key))?, VALUE)
    }

    fn field(&self, path: &[usize]) -> Option<usize> {
        let (&first, deeper) = path.split_first()?;
        let top = self.item(self.follow(self.slot(self.follow(0)?, HEADER)?)?, FIELDS, first)?;
        deeper.iter().try_fold(top, |field, &position| self.item(field, CHILDREN, position))
    }

    /// The table of a field's type, if that has this tag.
    fn typed(&self, path: &[usize], tag: u8) -> Option<usize> {
        let field = self.field(path)?;
        self.bytes(self.slot(field, TYPE_TAG)?).filter(|&found| found == [tag])?;
        self.follow(self.slot(field, TYPE)?)
    }

    /// The start and the length of the list or the text in a slot.
    fn list(&self, table: usize, slot: usize) -> Option<(usize, usize)> {
        let list = self.follow(self.slot(table, slot)?)?;
        let length = u32::from_le_bytes(self.bytes(list)?);
        Some((list + 4, length as usize))
    }

    fn item(&self, table: usize, slot: usize, position: usize) -> Option<usize> {
        let (start, _) = self.list(table, slot).filter(|&(_, length)| position < length)?;
        self.follow(start + 4 * position)
    }

    fn text(&self, table: usize, slot: usize) -> Option<&str> {
        let (start, length) = self.list(table, slot)?;
        str::from_utf8(self.0.get(start..)?.get(..length)?).ok()
    }

    fn bytes<const N: usize>(&self, at: usize) -> Option<[u8; N]> {
        self.0.get(at..)?.first_chunk().copied()
    }

    /// Where the offset at a place leads.
    fn follow(&self, at: usize) -> Option<usize> {
        at.checked_add(u32::from_le_bytes(self.bytes(at)?) as usize)
    }

    /// Where a table has the value of a slot, unless that is left at its default.
    fn slot(&self, table: usize, slot: usize) -> Option<usize> {
        let layout = table.checked_sub_signed(i32::from_le_bytes(self.bytes(table)?) as isize)?;
        let entry = |at| self.bytes(layout + at).map(|bytes| u16::from_le_bytes(bytes) as usize);
        let at = 4 + 2 * slot;
        let offset = if at < entry(0)? { entry(at)? } else { 0 };
        (offset > 0).then_some(table + offset)
    }
}
