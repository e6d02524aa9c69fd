//! What a column remembers a field by.

use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::FixedState;

use crate::table::records::Field;

const BYTES: usize = 32;

/// A short field's bytes or a long one's hash, and in the last byte the length, up to `BYTES`.
#[derive(Clone, Copy, Eq)]
pub struct Key([u64; 4]);

impl Key {
    pub fn of(field: &[u8]) -> Self {
        if field.len() >= BYTES {
            return Self([FixedState::default().hash_one(field), 0, 0, (BYTES as u64) << 56]);
        }
        let mut bytes = [0; BYTES];
        bytes[..field.len()].copy_from_slice(field);
        Self::short(&bytes, field.len())
    }

    /// That of the field without the spaces around it.
    #[inline(always)]
    pub fn of_field(field: Field) -> Self {
        let (window, len) = (field.window(), field.len());
        match (1..BYTES).contains(&len) && window[0].min(window[len - 1]) > b' ' {
            true => Self::short(window, len),
            false => Self::of(field.bytes().trim_ascii()),
        }
    }

    #[inline(always)]
    fn short(bytes: &[u8], len: usize) -> Self {
        /// From `len` bytes before its middle on, it has `len` bytes of ones.
        const MASKS: [[u8; BYTES]; 2] = [[0xff; BYTES], [0; BYTES]];
        let part = |bytes: &[u8], k: usize| u64::from_le_bytes(bytes.as_chunks().0[k]);
        let mask = &MASKS.as_flattened()[BYTES - len..][..BYTES];
        let masked = |k| part(bytes, k) & part(mask, k);
        Self([masked(0), masked(1), masked(2), masked(3) | (len as u64) << 56])
    }

    /// One of `slots`, quickly. Nothing keeps chosen keys from sharing one.
    #[inline(always)]
    pub fn slot(&self, slots: usize) -> usize {
        let [a, b, c, d] = self.0;
        slot(a ^ b.rotate_left(5) ^ c.rotate_left(10) ^ d.rotate_left(15), slots)
    }

    /// Whether no other field has this key.
    #[inline(always)]
    pub fn is_exact(&self) -> bool {
        self.0[3] >> 56 < BYTES as u64
    }
}

impl PartialEq for Key {
    /// Part by part, since a key that was just made is in registers.
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |differ, (a, b)| differ | (a ^ b)) == 0
    }
}

impl Hash for Key {
    #[inline(always)]
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.iter().for_each(|&part| hasher.write_u64(part));
    }
}

/// The one of `slots` that some bits fall in.
#[inline(always)]
pub fn slot(bits: u64, slots: usize) -> usize {
    /// 2⁶⁴ over the golden ratio, which spreads evenly spaced keys over the high bits.
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    (((bits.wrapping_mul(SPREAD) >> 32) * slots as u64) >> 32) as usize
}
