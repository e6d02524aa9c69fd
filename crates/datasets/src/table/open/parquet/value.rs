//! What the values of a Parquet column stand for, as numbers or as text.

use std::fmt::Write;

use half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::schema::types::ColumnDescriptor;

use super::period::Period;
use super::zone::Zone;
use crate::table::open::times::{self, DAY, SECOND};

/// The type of a column, from which its way of storing values is left out. Units are nanoseconds.
#[derive(Debug, Clone, PartialEq)]
pub enum Logical {
    Number,
    Unsigned,
    Decimal { scale: usize },
    Float16,
    Text,
    Uuid,
    Instant { unit: i128 },
    Zoned { unit: i128, zone: Zone },
    Period(Period),
    Clock { unit: i128 },
}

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

/// A value as Parquet stores it.
pub trait Stored: Clone {
    /// The number, if that is all there is to it.
    fn number(&self, _: &Logical) -> Option<f64> {
        None
    }

    /// The text of any other value, for which `text` is empty room; `None` if it is out of range.
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]>;

    /// What no other value has while this one lives. Bytes are known by their address, which the
    /// cells that take them from a dictionary share.
    fn identity(&self) -> (u64, u64);
}

impl Stored for bool {
    fn spell<'a>(&'a self, _: &Logical, _: &'a mut String) -> Option<&'a [u8]> {
        Some(if *self { b"True" } else { b"False" })
    }

    fn identity(&self) -> (u64, u64) {
        ((*self).into(), 0)
    }
}

macro_rules! integer {
    ($signed:ty, $unsigned:ty) => {
        impl Stored for $signed {
            #[inline]
            fn number(&self, logical: &Logical) -> Option<f64> {
                /// From here on an `f64` stands for several integers, so their digits are kept.
                const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
                let number = match logical {
                    Logical::Number => *self as f64,
                    Logical::Unsigned => *self as $unsigned as f64,
                    _ => return None,
                };
                (number.abs() < EXACT).then_some(number)
            }

            fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
                let unsigned = matches!(logical, Logical::Unsigned);
                integer(
                    if unsigned { (*self as $unsigned).into() } else { (*self).into() },
                    logical,
                    text,
                )
            }

            fn identity(&self) -> (u64, u64) {
                (*self as u64, 0)
            }
        }
    };
}
integer!(i32, u32);
integer!(i64, u64);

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

impl Stored for f64 {
    #[inline]
    fn number(&self, _: &Logical) -> Option<f64> {
        Some(*self)
    }

    fn spell<'a>(&'a self, _: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        write!(text, "{self:?}").ok().map(|()| text.as_bytes())
    }

    fn identity(&self) -> (u64, u64) {
        (self.to_bits(), 0)
    }
}

/// It is read by its shortest digits, as from a CSV file: 0.1 and not 0.10000000149.
impl Stored for f32 {
    fn spell<'a>(&'a self, _: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        write!(text, "{self:?}").ok().map(|()| text.trim_end_matches(".0").as_bytes())
    }

    fn identity(&self) -> (u64, u64) {
        (self.to_bits().into(), 0)
    }
}

impl Stored for ByteArray {
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        let bytes = self.data();
        match logical {
            Logical::Decimal { .. } => {
                // Big-endian, in two's complement.
                let sign = i128::from(*bytes.first()? as i8);
                let next = |high: i128, &low: &u8| Some(high.checked_mul(256)? + i128::from(low));
                return integer(bytes[1..].iter().try_fold(sign, next)?, logical, text);
            }
            Logical::Float16 => {
                /// Enough for any of them.
                const DIGITS: usize = 5;
                let value = f16::from_le_bytes(bytes.try_into().ok()?);
                let rounded = |decimals| format!("{:.decimals$e}", value.to_f64()).parse().ok();
                let shortest = (0..DIGITS).filter_map(rounded).find(|&x| f16::from_f64(x) == value);
                write!(text, "{}", shortest.unwrap_or(f64::NAN)).ok()?;
            }
            Logical::Uuid => {
                for (k, byte) in bytes.iter().enumerate() {
                    let dash = if matches!(k, 4 | 6 | 8 | 10) { "-" } else { "" };
                    write!(text, "{dash}{byte:02x}").ok()?;
                }
            }
            _ => return Some(bytes.trim_ascii()),
        }
        Some(text.as_bytes())
    }

    #[inline]
    fn identity(&self) -> (u64, u64) {
        (self.data().as_ptr().addr() as u64, self.len() as u64)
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

fn integer<'a>(value: i128, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
    match *logical {
        Logical::Instant { unit } => times::instant(text, value * unit),
        Logical::Zoned { unit, ref zone } => zone.spell(text, value * unit),
        Logical::Period(period) => period.spell(text, value),
        Logical::Clock { unit } => times::clock(text, value * unit),
        Logical::Decimal { scale: scale @ 1.. } => {
            let sign = if value < 0 { "-" } else { "" };
            write!(text, "{sign}{:01$}", value.unsigned_abs(), scale + 1).ok()?;
            text.insert(text.len() - scale, '.');
        }
        _ => write!(text, "{value}").ok()?,
    }
    Some(text.as_bytes())
}
