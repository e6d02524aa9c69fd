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

/// The [plain number](Decimal::plain_number) in the first `len` bytes and its [`trailing_zeros`],
/// if it is digits with at most a minus and a `mark`. All eight bytes are worked on at once.
#[inline]
pub fn short_number(bytes: [u8; 8], len: usize, mark: Option<u8>) -> Option<(f64, u8)> {
    const EACH: u64 = u64::MAX / 0xff;
    const POWERS: [f64; 8] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7];
    let negative = bytes[0] == b'-';
    let unsigned = len.wrapping_sub(negative.into());
    let leading_zero = (bytes[0] == b'0') & bytes[1].is_ascii_digit() & (len > 1);
    if len > 8 || unsigned.wrapping_sub(1) >= 8 || leading_zero {
        return None;
    }
    // The last digit goes to the highest byte, and zeros come in before the first.
    let values = u64::from_le_bytes(bytes) ^ (EACH * u64::from(b'0'));
    let mut digits = values >> (8 * u32::from(negative)) << (64 - 8 * unsigned);
    let others = (digits.wrapping_add(EACH * (0x80 - 10)) | digits) & (EACH * 0x80);
    let sign = u64::from(negative) << 63;
    if others == 0 {
        return Some((f64::from_bits(eight_digits(digits).to_bits() | sign), 0));
    }
    let shift = others.trailing_zeros() - 7;
    if others & (others - 1) != 0 || Some((digits >> shift) as u8 ^ b'0') != mark || unsigned == 1 {
        return None;
    }
    let whole = digits & ((1 << shift) - 1);
    digits = (digits >> shift >> 8 << 8 << shift) | whole << 8;
    let places = 7 - shift / 8;
    // Both are exact, so their quotient is rounded correctly.
    let number = eight_digits(digits) / POWERS[places as usize];
    Some((f64::from_bits(number.to_bits() | sign), places.min(digits.leading_zeros() / 8) as u8))
}

/// The number that has a digit in each byte, the first in the lowest.
#[inline]
fn eight_digits(digits: u64) -> f64 {
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    f64::from((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_numbers_agree_with_the_general_parser() {
        const ALPHABET: &[u8] = b"0079.,-e:/ \xb5";
        let mut read = 0;
        for seed in 0..300_000_u64 {
            let random = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_be_bytes();
            let letters = [5, ALPHABET.len()][seed as usize % 2];
            let bytes = random.map(|byte| ALPHABET[usize::from(byte) % letters]);
            let field = &bytes[..seed as usize % 9];
            for decimal in [Decimal::Point, Decimal::Comma] {
                if let Some((x, zeros)) = short_number(bytes, field.len(), Some(decimal.byte())) {
                    let expected = decimal.plain_number(field).map(f64::to_bits);
                    assert_eq!((Some(x.to_bits()), zeros), (expected, trailing_zeros(field)));
                    read += 1;
                }
            }
        }
        assert!(read > 100_000);
    }
}
