/// A vector of zeros, for buffers that may be large.
///
/// The first touch of fresh memory costs a fault per page. On Linux this asks for huge pages, which
/// makes the faults 512 times fewer.
pub fn zeroed(len: usize) -> Vec<f64> {
    #[allow(unused_mut, reason = "only Linux takes advice")]
    let mut buffer = vec![0.0; len];
    #[cfg(target_os = "linux")]
    advise_huge_pages(&mut buffer);
    buffer
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "docs/performance.md has the measured gain")]
fn advise_huge_pages(buffer: &mut [f64]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = buffer.as_mut_ptr().cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let whole = size_of_val(buffer).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies inside `buffer`, which is borrowed exclusively, and this advice
        // changes neither its contents nor its validity. If it fails, the pages stay small.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}
