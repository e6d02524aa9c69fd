//! The values of Arrow's arrays, to cells.

use std::convert::identity;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal256Type, Float16Type};
use arrow_array::{Array, RecordBatch};
use arrow_schema::DataType;

use super::fields::Leaf;
use crate::table::open::typed::{Cells, Logical, Recent, Stored};

/// Appends the rows that a batch has of one leaf. An error says what is wrong with a value.
pub fn append(batch: &RecordBatch, leaf: &Leaf, cells: &mut Cells) -> Result<(), &'static str> {
    let mut array: &dyn Array = batch.column(leaf.path[0]);
    let mut valid = array.logical_nulls().map(|nulls| nulls.into_inner());
    // A member is missing wherever a struct around it is.
    for &member in &leaf.path[1..] {
        array = array.as_struct().column(member);
        if let Some(own) = array.logical_nulls().map(|nulls| nulls.into_inner()) {
            valid = Some(valid.map_or_else(|| own.clone(), |outer| &outer & &own));
        }
    }
    let count = array.len();
    if valid.as_ref().map_or(count, |valid| valid.count_set_bits()) == 0 {
        (0..count).for_each(|_| cells.push_missing());
        return Ok(());
    }
    let dictionary = array.as_any_dictionary_opt();
    let keys = dictionary.map(|dictionary| dictionary.normalized_keys());
    let position = |row: usize| {
        let is_valid = valid.as_ref().is_none_or(|valid| valid.value(row));
        is_valid.then(|| keys.as_ref().map_or(row, |keys| keys[row]))
    };
    let rows = Rows { positions: (0..count).map(position), logical: &leaf.logical, cells };
    rows.of(dictionary.map_or(array, |dictionary| dictionary.values()))
}

/// The rows to append: the position of each one's value, unless it has none.
struct Rows<'a, P> {
    positions: P,
    logical: &'a Logical,
    cells: &'a mut Cells,
}

impl<P: ExactSizeIterator<Item = Option<usize>>> Rows<'_, P> {
    fn of(self, values: &dyn Array) -> Result<(), &'static str> {
        use DataType::*;
        let data = values.to_data();
        /// Many types are stored alike, so their values are taken straight from the buffer.
        macro_rules! numbers {
            ($native:ty, $stored:expr) => {{
                let values = data.buffer::<$native>(0);
                self.push(|i| $stored(values[i]))
            }};
        }
        macro_rules! each {
            ($array:expr, $stored:expr) => {{
                let values = $array;
                self.push(|i| $stored(values.value(i)))
            }};
        }
        match values.data_type() {
            Boolean => each!(values.as_boolean(), identity),
            Int8 => numbers!(i8, i32::from),
            Int16 => numbers!(i16, i32::from),
            UInt8 => numbers!(u8, i32::from),
            UInt16 => numbers!(u16, i32::from),
            Int32 | UInt32 | Date32 | Time32(_) | Decimal32(..) => numbers!(i32, identity),
            Int64 | UInt64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) | Decimal64(..) => {
                numbers!(i64, identity)
            }
            Float16 => each!(values.as_primitive::<Float16Type>(), identity),
            Float32 => numbers!(f32, identity),
            Float64 => numbers!(f64, identity),
            Decimal128(..) => numbers!(i128, Some),
            Decimal256(..) => {
                let values = values.as_primitive::<Decimal256Type>();
                self.push(|i| values.value(i).to_i128())
            }
            Utf8 => each!(values.as_string::<i32>(), str::as_bytes),
            LargeUtf8 => each!(values.as_string::<i64>(), str::as_bytes),
            Utf8View => each!(values.as_string_view(), str::as_bytes),
            FixedSizeBinary(_) => each!(values.as_fixed_size_binary(), identity),
            _ => Err("its type cannot be read"),
        }
    }

    fn push<T: Stored>(self, value: impl Fn(usize) -> T) -> Result<(), &'static str> {
        let mut recent = Recent::new(self.positions.len());
        let rows = self.positions.map(|position| position.map(&value).map(|v| (v.clone(), v)));
        self.cells.extend::<T, T>(rows, self.logical, &mut recent).map(drop)
    }
}
