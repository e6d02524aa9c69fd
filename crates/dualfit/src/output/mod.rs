//! Writing files: whole or not at all, and for no one who may not read the inputs.

mod access;
mod atomic;
mod destination;

pub use access::Access;
pub(crate) use atomic::cannot_write;
pub use atomic::{NamedWriter, write_atomic};
pub use destination::replaces_file;
