//! How far a compressed file may expand.

use std::io;

use crate::limits::{EXPANDED_BYTES, EXPANSION};

/// What `packed` bytes have expanded to, beyond what data commonly does.
pub fn excess(expanded: u64, packed: u64) -> u64 {
    expanded.saturating_sub(packed.saturating_mul(EXPANSION))
}

/// Refuses `packed` bytes that expand beyond the limit, with [`io::ErrorKind::FileTooLarge`].
pub fn check(expanded: u64, packed: u64) -> io::Result<()> {
    if excess(expanded, packed) <= EXPANDED_BYTES {
        return Ok(());
    }
    let message = format!(
        "the file expands to more than {} MiB plus {EXPANSION} times its size, which is the \
         limit; if it really holds that much data, give it as uncompressed text",
        EXPANDED_BYTES >> 20
    );
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}
