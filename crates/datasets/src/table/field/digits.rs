//! The commonest numbers, which are digits with at most a minus and a decimal mark, read eight
//! bytes at a time.

use crate::table::records::WINDOW;

/// A one in each byte.
const EACH: u64 = u64::MAX / 0xff;

const ZEROS: u64 = EACH * b'0' as u64;

/// The most bytes of a [`long`] number, after its sign.
const LONG: u64 = 24;

/// The [plain number](super::Decimal::plain_number) in the first `len` of eight bytes and its
/// [trailing zeros](super::trailing_zeros), and whether there is one. A digit as the `mark`
/// admits only integers.
///
/// It has no branch, so a loop of it becomes vector instructions.
#[inline(always)]
pub fn short(bytes: u64, len: u64, mark: u8) -> (f64, u8, bool) {
    let negative = u64::from(bytes as u8 == b'-');
    let (values, length) = ((bytes ^ ZEROS) >> (8 * negative), len.wrapping_sub(negative));
    // The last digit goes to the highest byte, and zeros come before the first.
    let digits = values << (length.wrapping_neg().wrapping_mul(8) & 63);
    // A one in the byte of the mark. As digits, it is the power of ten to divide by.
    let place = others(digits) >> 7;
    let (whole, fraction) = (digits & place.wrapping_sub(1), digits & (place << 8).wrapping_neg());
    let marked = (digits ^ (EACH * u64::from(mark ^ b'0'))) & (place << 8).wrapping_sub(place) == 0;
    let sound = marked & (place & place.wrapping_sub(1) == 0) & (place >> 56 == 0);
    let sized = (len <= 8) & (length.wrapping_sub(1) < 8);
    let (integer, scale, zeros) = match place {
        0 => (digits, 1 << 56, 0),
        _ => (fraction | whole << 8, place, digits.leading_zeros() / 8),
    };
    // Both are exact, so their quotient is rounded correctly.
    let number = f64::from(eight(integer)) / f64::from(eight(scale));
    let number = f64::from_bits(number.to_bits() | negative << 63);
    (number, zeros as u8, sound & sized & !starts_code(values, length))
}

/// A field as [`long`] takes it: whether it has a minus, the bytes after that, and how many.
#[inline(always)]
pub fn unsigned(bytes: &[u8; WINDOW], len: usize) -> (u64, [u64; 3], u64) {
    let start = usize::from(bytes[0] == b'-');
    let part = |k: usize| u64::from_le_bytes(bytes[start..].as_chunks().0[k]);
    (start as u64, [part(0), part(1), part(2)], len.wrapping_sub(start) as u64)
}

/// The same as [`short`], for a number that has the mark among its first eight bytes.
#[inline(always)]
pub fn long(negative: u64, bytes: [u64; 3], length: u64, mark: u8) -> (f64, u8, bool) {
    /// Several times the relative error of the correction below.
    const DOUBT: f64 = 4.0 * f64::EPSILON;
    // Zeros follow the last digit.
    let part = |k: usize| {
        let count = length.saturating_sub(8 * k as u64);
        (bytes[k] ^ ZEROS) & if count < 8 { (1 << (8 * (count & 7))) - 1 } else { u64::MAX }
    };
    let (first, second, third) = (part(0), part(1), part(2));
    let place = others(first) >> 7;
    let (whole, fraction) = (first & place.wrapping_sub(1), first & (place << 8).wrapping_neg());
    let marked = (first ^ (EACH * u64::from(mark ^ b'0'))) & (place << 8).wrapping_sub(place) == 0;
    let sound = marked & (place > 1) & (place & place.wrapping_sub(1) == 0);
    let sized = (length <= LONG) & (others(second) | others(third) == 0);

    // The number is (high + low) / scale. All three are exact, as is the quotient's remainder.
    let upper = f64::from(eight(fraction | whole << 8)) * 1e8 + f64::from(eight(second));
    let high = upper * 1e8;
    let low = upper.mul_add(1e8, -high) + f64::from(eight(third));
    let scale = f64::from(eight(place)) * 1e16;
    let quotient = high / scale;
    let correction = (quotient.mul_add(-scale, high) + low) / scale;
    // If both ends of its range round alike, so does the number.
    let number = quotient + correction * (1.0 - DOUBT);
    let certain = number == quotient + correction * (1.0 + DOUBT);

    let (last, end) = match (second, third) {
        (0, 0) => (first, 8),
        (_, 0) => (second, 16),
        _ => (third, LONG),
    };
    let zeros = length.wrapping_add(u64::from(last.leading_zeros() / 8)).wrapping_sub(end);
    let number = f64::from_bits(number.to_bits() | negative << 63);
    (number, zeros as u8, sound & sized & certain & !starts_code(first, length))
}

/// Whether a zero comes before another digit.
#[inline(always)]
fn starts_code(values: u64, length: u64) -> bool {
    (values & 0xf0ff == 0) & (length > 1)
}

/// The highest bit of the first byte that is no digit's value, and of any later ones at least.
#[inline(always)]
fn others(values: u64) -> u64 {
    (values.wrapping_add(EACH * (0x80 - 10)) | values) & (EACH * 0x80)
}

/// The number that has a digit in each byte, the first in the lowest.
#[inline(always)]
fn eight(digits: u64) -> i32 {
    let twos = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    (fours.wrapping_mul(10_000 << 32 | 1) >> 32) as i32
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::table::field::{Decimal, trailing_zeros};

    #[test]
    fn numbers_agree_with_the_general_parser_to_the_bit() {
        let mut random = chacha20::ChaCha8Rng::seed_from_u64(0);
        let mut read = [0; 2];
        for case in 0..400_000 {
            let digits: &[u8] = [&b"0123456789"[..], b"00005", b"09"][case % 3];
            let mut bytes = [0; WINDOW].map(|_| digits[random.random_range(0..digits.len())]);
            let (len, decimal) =
                (random.random_range(0..28), [Decimal::Point, Decimal::Comma][case % 2]);
            for (byte, reach) in [(decimal.byte(), 10), (b'-', 2), (b".,-e:/ \xb5"[case % 8], 200)]
            {
                let at = random.random_range(0..reach);
                if at < WINDOW && (byte, at) != (b'-', 1) {
                    bytes[at] = byte;
                }
            }
            let (negative, parts, length) = unsigned(&bytes, len);
            let both = [
                short(u64::from_le_bytes(bytes.as_chunks().0[0]), len as u64, decimal.byte()),
                long(negative, parts, length, decimal.byte()),
            ];
            for (count, (x, zeros, _)) in read.iter_mut().zip(both).filter(|(_, found)| found.2) {
                let field = &bytes[..len];
                let expected =
                    (decimal.plain_number(field).map(f64::to_bits), trailing_zeros(field));
                assert_eq!((Some(x.to_bits()), zeros), expected, "{}", field.escape_ascii());
                *count += 1;
            }
        }
        assert!(read.iter().all(|&count| count > 30_000), "{read:?}");
    }

    #[test]
    fn numbers_beside_the_middle_of_two_neighbours_are_rounded_correctly() {
        let mut random = chacha20::ChaCha8Rng::seed_from_u64(0);
        for _ in 0..20_000 {
            // The middle is `odd / 2^bits`, with at most seven digits before the mark.
            let (odd, bits) =
                (random.random_range(1_u128 << 53..1 << 54) | 1, random.random_range(31..55));
            let whole = (odd >> bits).to_string();
            let places = LONG as usize - whole.len() - 1;
            let below = (odd % (1 << bits) * 10_u128.pow(places as u32)) >> bits;
            for fraction in [below, below + 1] {
                let text = format!("{whole}.{fraction:0places$}");
                let bytes = std::array::from_fn(|k| *text.as_bytes().get(k).unwrap_or(&b'7'));
                let (negative, parts, length) = unsigned(&bytes, text.len());
                let (number, _, read) = long(negative, parts, length, b'.');
                assert_eq!((number, read), (text.parse().unwrap(), true), "{text}");
            }
        }
    }
}
