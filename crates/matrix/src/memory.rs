use faer::Mat;

/// A vector of zeros, for buffers that may be large.
///
/// The first touch of fresh memory costs a fault per page. On Linux this asks for huge pages, which
/// makes the faults 512 times fewer.
pub fn zeroed(len: usize) -> Vec<f64> {
    let mut buffer = vec![0.0; len];
    advise_huge_pages(buffer.as_mut_ptr(), len);
    buffer
}

/// The matrix of these entries, likewise.
pub fn from_fn(rows: usize, columns: usize, entry: impl FnMut(usize, usize) -> f64) -> Mat<f64> {
    let mut matrix = Mat::with_capacity(rows, columns);
    advise_huge_pages(matrix.as_ptr_mut(), rows * columns);
    matrix.resize_with(rows, columns, entry);
    matrix
}

#[cfg(not(target_os = "linux"))]
fn advise_huge_pages(_: *mut f64, _: usize) {}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "docs/performance.md has the measured gain")]
fn advise_huge_pages(start: *mut f64, len: usize) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = start.cast::<u8>();
    let skip = start.align_offset(HUGE_PAGE);
    let whole = (len * size_of::<f64>()).saturating_sub(skip) / HUGE_PAGE * HUGE_PAGE;
    if whole > 0 {
        // SAFETY: this advice changes neither the contents of any memory nor its validity. If it
        // fails, the pages stay small.
        unsafe { libc::madvise(start.wrapping_add(skip).cast(), whole, libc::MADV_HUGEPAGE) };
    }
}
