//! Parquet's own types, and its own ways of storing values.

use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;

use crate::table::open::times::{DAY, SECOND};
use crate::table::open::typed::{Logical, Stored, Zone, bytes, integer};

impl Logical {
    /// `None` for lists, maps and bytes, which no cell can hold.
    pub fn of(column: &ColumnDescriptor) -> Option<Self> {
        use ConvertedType::*;
        /// The digits of the widest decimal that Arrow has.
        const DIGITS: usize = 76;
        const MILLISECOND: i128 = SECOND / 1000;
        const MICROSECOND: i128 = MILLISECOND / 1000;
        let nanoseconds = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => MILLISECOND,
            TimeUnit::MICROS => MICROSECOND,
            TimeUnit::NANOS => 1,
        };
        let utc = |unit| Self::Zoned { unit, zone: Zone::UTC };
        if column.max_rep_level() > 0 {
            return None;
        }
        // The older annotation is there wherever it can say what the newer one does.
        Some(match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(stamp)), _) if stamp.is_adjusted_to_u_t_c => {
                utc(nanoseconds(&stamp.unit))
            }
            (Some(LogicalType::Timestamp(stamp)), _) => {
                Self::Instant { unit: nanoseconds(&stamp.unit) }
            }
            (Some(LogicalType::Time(time)), _) => Self::Clock { unit: nanoseconds(&time.unit) },
            (Some(LogicalType::Float16), _) => Self::Float16,
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, UTF8 | ENUM | JSON) => Self::Text,
            (_, UINT_8 | UINT_16 | UINT_32 | UINT_64) => Self::Unsigned,
            (_, DECIMAL) => Self::Decimal {
                scale: usize::try_from(column.type_scale()).ok().filter(|&n| n <= DIGITS)?,
            },
            (_, DATE) => Self::Instant { unit: DAY },
            (_, TIMESTAMP_MILLIS) => utc(MILLISECOND),
            (_, TIMESTAMP_MICROS) => utc(MICROSECOND),
            (_, TIME_MILLIS) => Self::Clock { unit: MILLISECOND },
            (_, TIME_MICROS) => Self::Clock { unit: MICROSECOND },
            _ => match column.physical_type() {
                Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => return None,
                Type::INT96 => Self::Instant { unit: 1 },
                _ => Self::Number,
            },
        })
    }
}

impl Stored for Int96 {
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        /// The Julian day of 1970-01-01.
        const EPOCH: i128 = 2_440_588;
        let (time, day) = self.identity();
        integer((i128::from(day as i32) - EPOCH) * DAY + i128::from(time as i64), logical, text)
    }

    fn identity(&self) -> (u64, u64) {
        let word = |k: usize| u64::from(self.data()[k]);
        (word(1) << 32 | word(0), word(2))
    }
}

impl Stored for ByteArray {
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        bytes(self.data(), logical, text)
    }

    #[inline]
    fn identity(&self) -> (u64, u64) {
        self.data().identity()
    }
}

impl Stored for FixedLenByteArray {
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        ByteArray::spell(self, logical, text)
    }

    fn identity(&self) -> (u64, u64) {
        ByteArray::identity(self)
    }
}
