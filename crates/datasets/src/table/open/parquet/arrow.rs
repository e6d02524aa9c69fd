//! What the Arrow schema in a Parquet footer adds. Parquet has no type for a duration, so pandas
//! and polars store an integer, and give its unit there.
//!
//! The schema is a FlatBuffer in base64, laid out by Arrow's `Message.fbs` and `Schema.fbs`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::table::open::times::SECOND;

pub struct ArrowSchema(Vec<u8>);

impl ArrowSchema {
    pub const KEY: &str = "ARROW:schema";

    pub fn decode(text: &str) -> Option<Self> {
        let bytes = STANDARD.decode(text).ok()?;
        // The message follows its length and, since Arrow 0.15, a marker.
        let sized = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes);
        Some(Self(sized.get(4..)?.to_vec()))
    }

    /// The nanoseconds in the unit of a duration. `path` has the field's position at each depth.
    pub fn duration(&self, path: &[usize]) -> Option<i128> {
        /// The slots of `Message.header`, `Schema.fields`, three of `Field`'s and `Duration.unit`.
        const HEADER: usize = 2;
        const FIELDS: usize = 1;
        const TYPE_TAG: usize = 2;
        const TYPE: usize = 3;
        const CHILDREN: usize = 5;
        const UNIT: usize = 0;
        /// Its place in the union `Type`.
        const DURATION: u8 = 18;
        let mut field = self.follow(self.slot(self.follow(0)?, HEADER)?)?;
        for (depth, position) in path.iter().enumerate() {
            let list =
                self.follow(self.slot(field, if depth == 0 { FIELDS } else { CHILDREN })?)?;
            let length = u32::from_le_bytes(self.bytes(list)?) as usize;
            field = self.follow(list + 4 + 4 * (*position < length).then_some(position)?)?;
        }
        self.bytes(self.slot(field, TYPE_TAG)?).filter(|&tag| tag == [DURATION])?;
        let unit = self.slot(self.follow(self.slot(field, TYPE)?)?, UNIT);
        // Seconds are 0, and each next unit is a thousandth. The default is milliseconds.
        let unit = unit.map_or(Some(1), |at| self.bytes(at).map(u16::from_le_bytes))?;
        (unit <= 3).then(|| SECOND / 1000_i128.pow(unit.into()))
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
