//! The values of a large matrix as blocks of bytes, which are read and written at the speed of memory.
//!
//! A block is its number of levels in two bytes, those levels, and the position of each value among
//! them: in one byte if there are at most 256, and else in two. A block of no levels has the values
//! themselves. All is little-endian, and a text format holds a block in base64.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

use base64::Engine;
use base64::engine::general_purpose::PAD;
use rayon::prelude::*;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{vectorised, zeroed};

/// The values of a block. The last may have fewer.
const BLOCK: usize = 1 << 16;
/// Text has up to so many values as a list that people can read, in any case.
const READABLE: usize = 1 << 17;
/// A block with more distinct values than this is not worth a list of them.
const LEVELS: usize = 1 << 12;

thread_local!(static PACKS_TEXT: Cell<bool> = const { Cell::new(false) });

/// Serialises as what it holds does, except that text too has large matrices in blocks of bytes, as a
/// binary format always does. A matrix reads either form.
#[derive(Debug)]
pub struct Packed<T>(pub T);

impl<T: Serialize> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        // serde has no other way to tell something to a value deep inside.
        with_packing(true, || self.0.serialize(to))
    }
}

fn with_packing<T>(packs: bool, work: impl FnOnce() -> T) -> T {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            PACKS_TEXT.set(self.0);
        }
    }

    let _restore = Restore(PACKS_TEXT.replace(packs));
    work()
}

/// A value or an index.
pub(crate) trait Word:
    bytemuck::Pod + Send + Sync + Serialize + for<'de> Deserialize<'de>
{
    const BYTES: usize = size_of::<Self>();

    fn bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
    fn zeros(count: usize) -> Vec<Self>;

    #[inline]
    fn read(bytes: &[u8]) -> Self {
        let mut word = [0; 8];
        word[..Self::BYTES].copy_from_slice(bytes);
        Self::from_bits(u64::from_le_bytes(word))
    }
}

impl Word for f64 {
    #[inline]
    fn bits(self) -> u64 {
        self.to_bits()
    }

    #[inline]
    fn from_bits(bits: u64) -> Self {
        Self::from_bits(bits)
    }

    fn zeros(count: usize) -> Vec<Self> {
        zeroed(count)
    }
}

impl Word for u32 {
    #[inline]
    fn bits(self) -> u64 {
        self.into()
    }

    #[inline]
    fn from_bits(bits: u64) -> Self {
        bits as Self
    }

    fn zeros(count: usize) -> Vec<Self> {
        vec![0; count]
    }
}

/// The distinct values in the order of their first use, and each value's position among them.
fn levels<T: Word>(values: &[T]) -> Option<(Vec<T>, Vec<u16>)> {
    const SLOTS: usize = 2 * LEVELS;
    /// Neither a finite number nor an index has these bits.
    const EMPTY: u64 = u64::MAX;
    // Open addressing in a table that stays in cache: a few times as fast as a `HashMap`.
    let (mut keys, mut places) = ([EMPTY; SLOTS], [0; SLOTS]);
    let (mut levels, mut codes) = (Vec::new(), vec![0; values.len()]);
    for (code, value) in codes.iter_mut().zip(values) {
        let key = value.bits();
        let mut slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize;
        while keys[slot] != key {
            std::hint::cold_path();
            if keys[slot] != EMPTY {
                slot = (slot + 1) % SLOTS;
            } else if levels.len() < LEVELS.min(values.len() / 4) {
                (keys[slot], places[slot]) = (key, levels.len() as u16);
                levels.push(*value);
            } else {
                return None;
            }
        }
        *code = places[slot];
    }
    Some((levels, codes))
}

fn encode<T: Word>(values: &[T]) -> Vec<u8> {
    let (levels, codes) = levels(values).unwrap_or_default();
    let words = if levels.is_empty() { values } else { &levels };
    let mut block = vec![0; 2 + size_of_val(words)];
    block[..2].copy_from_slice(&(levels.len() as u16).to_le_bytes());
    for (bytes, word) in block[2..].chunks_exact_mut(T::BYTES).zip(words) {
        bytes.copy_from_slice(&word.bits().to_le_bytes()[..T::BYTES]);
    }
    if levels.len() <= 256 {
        block.extend(codes.iter().map(|&code| code as u8));
    } else {
        block.extend(codes.iter().flat_map(|code| code.to_le_bytes()));
    }
    block
}

fn decode<T: Word>(block: &[u8], values: &mut [T]) -> Option<()> {
    fn fill<T: Copy, const N: usize>(
        values: &mut [T],
        levels: &[T],
        codes: &[u8],
        read: impl Fn([u8; N]) -> u16,
    ) -> Option<()> {
        let places = || codes.as_chunks().0.iter().map(|&code| read(code));
        let last = vectorised!(places().fold(0, u16::max));
        (codes.len() == N * values.len() && usize::from(last) < levels.len()).then(|| {
            values
                .iter_mut()
                .zip(places())
                .for_each(|(to, place)| *to = levels[usize::from(place)]);
        })
    }

    let (count, rest) = block.split_first_chunk()?;
    let (levels, codes) =
        rest.split_at_checked(T::BYTES * usize::from(u16::from_le_bytes(*count)))?;
    let levels = Vec::from_iter(levels.chunks_exact(T::BYTES).map(T::read));
    match levels.len() {
        0 => (codes.len() == size_of_val(values)).then(|| {
            let words = codes.chunks_exact(T::BYTES).map(T::read);
            values.iter_mut().zip(words).for_each(|(value, word)| *value = word);
        }),
        1..=256 => fill(values, &levels, codes, |[code]| code.into()),
        _ => fill(values, &levels, codes, u16::from_le_bytes),
    }
}

fn base64() -> impl Engine {
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    return base64::engine::Simd::standard(PAD);
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    base64::engine::GeneralPurpose::new(&base64::alphabet::STANDARD, PAD)
}

#[derive(Serialize, Deserialize)]
struct Blocks<B> {
    count: usize,
    blocks: Vec<B>,
}

#[derive(Deserialize)]
struct Base64<'a>(#[serde(borrow)] Cow<'a, str>);

#[derive(Serialize, Deserialize)]
struct Bytes<'a>(#[serde(borrow, with = "serde_bytes")] Cow<'a, [u8]>);

impl<B: Send + Sync> Blocks<B> {
    fn of<T: Word>(values: &[T], form: fn(Vec<u8>) -> B) -> Self {
        // While this thread waits it may take up other work, which has not asked for packing.
        let pack = || values.par_chunks(BLOCK).map(|block| form(encode(block))).collect();
        Self { count: values.len(), blocks: with_packing(false, pack) }
    }

    fn values<T: Word, E: Error>(
        &self,
        length: fn(&B) -> usize,
        bytes: fn(&B) -> Option<Cow<'_, [u8]>>,
    ) -> Result<Vec<T>, E> {
        // A value takes a byte at least, so a false count cannot ask for much memory.
        let room: usize = self.blocks.iter().map(length).sum();
        if self.count > room || self.count.div_ceil(BLOCK) != self.blocks.len() {
            return Err(E::custom(format!("the blocks do not hold {} values", self.count)));
        }
        let mut values = T::zeros(self.count);
        let blocks = values.par_chunks_mut(BLOCK).zip(&self.blocks);
        let fault =
            blocks.position_first(|(to, from)| bytes(from).and_then(|b| decode(&b, to)).is_none());
        fault.map_or(Ok(values), |block| Err(E::custom(format!("block {block} is damaged"))))
    }
}

pub(crate) fn serialize<T: Word, S: Serializer>(values: &[T], to: S) -> Result<S::Ok, S::Error> {
    if !to.is_human_readable() {
        Blocks::of(values, |block| Bytes(block.into())).serialize(to)
    } else if values.len() > READABLE && PACKS_TEXT.get() {
        Blocks::of(values, |block| base64().encode(block)).serialize(to)
    } else {
        values.serialize(to)
    }
}

pub(crate) fn deserialize<'de, T: Word, V: From<Vec<T>>, D: Deserializer<'de>>(
    from: D,
) -> Result<V, D::Error> {
    struct Either<T>(PhantomData<T>);

    impl<'de, T: Word> Visitor<'de> for Either<T> {
        type Value = Vec<T>;

        fn expecting(&self, to: &mut fmt::Formatter<'_>) -> fmt::Result {
            to.write_str("a list of numbers, or blocks of them")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Vec<T>, A::Error> {
            Blocks::<Base64>::deserialize(MapAccessDeserializer::new(map))?
                .values(|text| text.0.len(), |text| Some(base64().decode(&*text.0).ok()?.into()))
        }
    }

    let values = if from.is_human_readable() {
        from.deserialize_any(Either(PhantomData))
    } else {
        Blocks::<Bytes>::deserialize(from)?.values(|own| own.0.len(), |own| Some(own.0[..].into()))
    };
    values.map(V::from)
}
