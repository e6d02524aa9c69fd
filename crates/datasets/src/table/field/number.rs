//! Plain numbers.

use serde::{Deserialize, Serialize};

/// The decimal mark of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decimal {
    /// As in `1,234.5`.
    Point,
    /// As in `1.234,5`.
    Comma,
}

impl Decimal {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Point => "point",
            Self::Comma => "comma",
        }
    }

    pub(crate) fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    pub(crate) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }

    /// The number that the whole field spells, finite or not.
    #[inline]
    pub(crate) fn parse(self, field: &[u8]) -> Option<f64> {
        /// Longer than any program prints a number.
        const LONGEST: usize = 64;
        if self == Self::Point {
            return fast_float2::parse(field).ok();
        }
        let mut buffer = [0; LONGEST];
        let swapped = buffer.get_mut(..field.len())?;
        for (to, &from) in swapped.iter_mut().zip(field) {
            *to = match from {
                b',' => b'.',
                b'.' => return None,
                other => other,
            };
        }
        fast_float2::parse(swapped).ok()
    }

    /// The finite number in a field, unless it may be a code whose spelling matters: one with a
    /// leading zero, one like `12E3`, or an integer too long for an `f64` to tell from its
    /// neighbours.
    #[inline]
    pub(crate) fn plain_number(self, field: &[u8]) -> Option<f64> {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        if matches!(field, [b'0', b'0'..=b'9', ..]) {
            return None;
        }
        let number = self.parse(field).filter(|x| x.is_finite())?;
        let is_code = field.iter().all(u8::is_ascii_alphanumeric)
            && (number >= EXACT || !field.iter().all(u8::is_ascii_digit));
        (!is_code).then_some(number)
    }
}

/// The zeros at the end of a plain number's fraction; 0 if it has an exponent.
#[inline]
pub fn trailing_zeros(number: &[u8]) -> u8 {
    let zeros = number.iter().rev().take_while(|&&byte| byte == b'0').count();
    let after_mark = || number.iter().rev().find(|byte| !byte.is_ascii_digit());
    if zeros > 0 && matches!(after_mark(), Some(b'.' | b',')) { zeros as u8 } else { 0 }
}
