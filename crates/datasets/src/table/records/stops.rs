//! The places of the bytes that mean something to the splitter, found 64 bytes at a time.

use super::Syntax;

const STRIDE: usize = u64::BITS as usize;

/// Yields the place of each separator, quote and line end.
pub struct Stops<'a> {
    pub text: &'a [u8],
    pub syntax: Syntax,
    base: usize,
    /// A bit for each stop still to come in the stride at `base`.
    bits: u64,
}

impl<'a> Stops<'a> {
    pub fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Self { text, syntax, base: 0, bits: stride_bits(text, syntax) }
    }

    #[inline]
    pub fn peek(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.base += STRIDE;
            self.bits = stride_bits(self.text.get(self.base..)?, self.syntax);
        }
        Some(self.base + self.bits.trailing_zeros() as usize)
    }

    #[inline]
    pub fn next(&mut self) -> Option<usize> {
        let stop = self.peek()?;
        self.bits &= self.bits - 1;
        Some(stop)
    }

    /// Passes over the stops before `place`.
    #[inline]
    pub fn skip_to(&mut self, place: usize) {
        match place.checked_sub(self.base) {
            Some(offset @ ..STRIDE) => self.bits &= u64::MAX << offset,
            _ => (self.base, self.bits) = (place, stride_bits(&self.text[place..], self.syntax)),
        }
    }
}

/// A bit for each stop in the first stride of a text.
#[inline(never)]
fn stride_bits(text: &[u8], syntax: Syntax) -> u64 {
    /// Multiplying by this gathers the lowest bit of each of eight bytes in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let Some(stride) = text.first_chunk::<STRIDE>() else {
        let is_stop = |byte| u64::from(byte == b'"' || syntax.ends_field(byte));
        return text.iter().rev().fold(0, |bits, &byte| bits << 1 | is_stop(byte));
    };
    let (one, other) = (syntax.delimiter, if syntax.runs { b'\t' } else { syntax.delimiter });
    // Without branches, the comparisons become vector instructions.
    let mut flags = [0; STRIDE];
    for (flag, &b) in flags.iter_mut().zip(stride) {
        *flag = u8::from((b == one) | (b == other) | (b == b'"') | (b == b'\n') | (b == b'\r'));
    }
    let eights = flags.as_chunks().0.iter().rev();
    eights.fold(0, |bits, &eight| bits << 8 | u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56)
}
