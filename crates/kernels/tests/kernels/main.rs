//! Kernels and feature maps against their definitions.

mod blocks;
mod maps;
mod products;
