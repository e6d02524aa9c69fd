//! What the values of a typed column stand for, as numbers or as text.

use std::fmt::Write;

use half::f16;

use super::period::Period;
use super::zone::Zone;
use crate::spelling::excerpt;
use crate::table::open::times;

/// The type of a column, from which its way of storing values is left out. Units are nanoseconds.
#[derive(Debug, Clone, PartialEq)]
pub enum Logical {
    Number,
    Unsigned,
    Decimal {
        scale: usize,
    },
    Float16,
    Text,
    /// Text that says nothing of its type, as in a delimited file.
    #[cfg_attr(not(feature = "arrow"), allow(dead_code, reason = "only a data frame has it"))]
    Untyped,
    Uuid,
    Instant {
        unit: i128,
    },
    Zoned {
        unit: i128,
        zone: Zone,
    },
    Period(Period),
    Clock {
        unit: i128,
    },
}

impl Logical {
    /// Timestamps in the zone of this name. An error says what the column has.
    pub fn zoned(unit: i128, name: &str) -> Result<Self, String> {
        let zone = Zone::named(name).ok_or_else(|| {
            format!("the unknown time zone {:?}; save it in a zone such as \"Europe/Oslo\", \"+01:00\" or \"UTC\"", excerpt(name))
        });
        Ok(Self::Zoned { unit, zone: zone? })
    }

    /// Periods of pandas. An error says what the column has.
    pub fn period(frequency: &str) -> Result<Self, String> {
        Period::of(frequency).map(Self::Period).ok_or_else(|| {
            format!(
                "periods of the unknown frequency {:?}; save them as timestamps",
                excerpt(frequency)
            )
        })
    }
}

/// A value as Parquet or Arrow stores it.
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

/// The digits of a decimal. Wider ones than this are out of range.
impl Stored for Option<i128> {
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        integer((*self)?, logical, text)
    }

    fn identity(&self) -> (u64, u64) {
        let bits = self.unwrap_or(i128::MIN);
        (bits as u64, (bits >> 64) as u64)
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

impl Stored for f16 {
    fn spell<'a>(&'a self, _: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        /// Enough for any of them.
        const DIGITS: usize = 5;
        let rounded = |decimals| format!("{:.decimals$e}", self.to_f64()).parse().ok();
        let shortest = (0..DIGITS).filter_map(rounded).find(|&x| f16::from_f64(x) == *self);
        write!(text, "{}", shortest.unwrap_or(f64::NAN)).ok().map(|()| text.as_bytes())
    }

    fn identity(&self) -> (u64, u64) {
        (self.to_bits().into(), 0)
    }
}

impl Stored for &[u8] {
    fn spell<'a>(&'a self, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
        bytes(self, logical, text)
    }

    #[inline]
    fn identity(&self) -> (u64, u64) {
        (self.as_ptr().addr() as u64, self.len() as u64)
    }
}

/// [Spells](Stored::spell) a value that is stored as bytes.
pub fn bytes<'a>(bytes: &'a [u8], logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
    match logical {
        Logical::Decimal { .. } => {
            // Big-endian, in two's complement.
            let sign = i128::from(*bytes.first()? as i8);
            let next = |high: i128, &low: &u8| Some(high.checked_mul(256)? + i128::from(low));
            return integer(bytes[1..].iter().try_fold(sign, next)?, logical, text);
        }
        Logical::Float16 => {
            f16::from_le_bytes(bytes.try_into().ok()?).spell(logical, text)?;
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

/// [Spells](Stored::spell) a value that is stored as a whole number.
pub fn integer<'a>(value: i128, logical: &Logical, text: &'a mut String) -> Option<&'a [u8]> {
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
