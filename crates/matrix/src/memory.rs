/// A vector of zeros, for buffers that may be large.
///
/// The first touch of fresh memory costs a fault per page. On Linux this asks for huge pages, which
/// makes the faults 512 times fewer.
pub fn zeroed(len: usize) -> Vec<f64> {
    #[allow(unused_mut, reason = "only Linux takes advice")]
    let mut buffer = vec![0.0; len];
    #[cfg(target_os = "linux")]
    advise_huge_pages(buffer.as_mut_ptr(), len);
    buffer
}

/// A matrix of zeros, likewise.
pub fn zeroed_matrix(rows: usize, columns: usize) -> faer::Mat<f64> {
    let mut matrix = faer::Mat::with_capacity(rows, columns);
    #[cfg(target_os = "linux")]
    advise_huge_pages(matrix.as_ptr_mut(), rows * columns);
    matrix.resize_with(rows, columns, |_, _| 0.0);
    matrix
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "docs/performance.md has the measured gain")]
fn advise_huge_pages(buffer: *mut f64, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = buffer.cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let whole = (len * size_of::<f64>()).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: the range lies inside the caller's own allocation, and this advice
        // changes neither its contents nor its validity. If it fails, the pages stay small.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}
