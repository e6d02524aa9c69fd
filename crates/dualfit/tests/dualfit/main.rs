//! The pipeline, as a program uses it.

mod binary;
mod damage;
mod exact;
mod hard;
mod invariance;
mod judging;
mod pipeline;
mod review;
mod targets;
mod tune;

use std::path::{Path, PathBuf};

/// A path under `fixtures/`.
fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}
