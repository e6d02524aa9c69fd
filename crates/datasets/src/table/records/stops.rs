//! The places of the bytes that mean something to the splitter, found 64 bytes at a time.

use dualfit_matrix::simd::Arch;

use super::Syntax;

const STRIDE: usize = u64::BITS as usize;

/// Replaces `stops` by the place of each separator, quote and line end.
pub fn find(arch: Arch, text: &[u8], syntax: Syntax, stops: &mut Vec<u32>) {
    let other = if syntax.runs { b'\t' } else { syntax.delimiter };
    let wanted = [syntax.delimiter, other, b'"', b'\n', b'\r'];
    match arch {
        #[cfg(target_arch = "x86_64")]
        Arch::V3(simd) => find_avx2(simd, text, wanted, stops),
        #[cfg(target_arch = "x86_64")]
        Arch::V4(simd) => find_avx2(*simd, text, wanted, stops),
        _ => list(text, stops, |stride| mark(stride, wanted)),
    }
}

/// Lists the bytes whose bits `mark` sets.
#[inline(always)]
fn list(text: &[u8], stops: &mut Vec<u32>, mark: impl Fn(&[u8; STRIDE]) -> u64) {
    /// Places are written this many at once, past the last if need be, which spares most branches.
    const GROUP: usize = 8;
    let (strides, rest) = text.as_chunks::<STRIDE>();
    let last = std::array::from_fn(|k| rest.get(k).copied().unwrap_or(0));
    let mut count = 0;
    for k in 0..=strides.len() {
        let mut bits = match strides.get(k) {
            Some(stride) => mark(stride),
            None => mark(&last) & ((1 << rest.len()) - 1),
        };
        if stops.len() < count + STRIDE {
            stops.resize(count + STRIDE * STRIDE, 0);
        }
        let found = bits.count_ones() as usize;
        for group in &mut stops[count..].as_chunks_mut::<GROUP>().0[..found.div_ceil(GROUP)] {
            for place in group {
                *place = (k * STRIDE) as u32 + bits.trailing_zeros();
                bits &= bits.wrapping_sub(1);
            }
        }
        count += found;
    }
    stops.truncate(count);
}

/// A bit for each byte that is wanted.
fn mark(bytes: &[u8; STRIDE], wanted: [u8; 5]) -> u64 {
    /// Multiplying by this gathers the lowest bit of each of eight bytes in the highest byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    // Without branches, the comparisons become vector instructions.
    let mut flags = [0; STRIDE];
    for (flag, &byte) in flags.iter_mut().zip(bytes) {
        *flag = wanted.iter().fold(0, |any, &wanted| any | u8::from(byte == wanted));
    }
    let eights = flags.as_chunks().0.iter().rev();
    eights.fold(0, |bits, &eight| bits << 8 | u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56)
}

/// [`find`], by the instruction that gathers bits.
#[cfg(target_arch = "x86_64")]
fn find_avx2(simd: pulp::x86::V3, text: &[u8], wanted: [u8; 5], stops: &mut Vec<u32>) {
    let pulp::x86::V3 { avx, avx2, .. } = simd;
    simd.vectorize(
        #[inline(always)]
        || {
            list(
                text,
                stops,
                #[inline(always)]
                |&stride| {
                    let mut bits = 0;
                    for (k, half) in pulp::cast::<_, [_; 2]>(stride).into_iter().enumerate() {
                        let mut any = avx._mm256_setzero_si256();
                        for byte in wanted {
                            let byte = avx._mm256_set1_epi8(byte as i8);
                            any = avx2._mm256_or_si256(any, avx2._mm256_cmpeq_epi8(half, byte));
                        }
                        bits |= u64::from(avx2._mm256_movemask_epi8(any) as u32) << (32 * k);
                    }
                    bits
                },
            )
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_instruction_set_finds_the_stops_of_a_plain_search() {
        let text = Vec::from_iter((0..3001_usize).map(|i| b"a,\"\n\r \t\xac;"[i * i / 7 % 9]));
        for (name, arch) in dualfit_matrix::simd::available() {
            for syntax in [Syntax::of(b','), Syntax::BLANKS] {
                let mut stops = vec![7; 5];
                find(arch, &text, syntax, &mut stops);
                let is_stop = |&at: &usize| text[at] == b'"' || syntax.ends_field(text[at]);
                let expected = (0..text.len()).filter(is_stop);
                assert!(stops.iter().map(|&at| at as usize).eq(expected), "{name}");
            }
        }
    }
}
