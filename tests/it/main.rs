//! Tests that cross crates.

mod conformance;
mod errors;
mod lanes;
mod mechanics;
mod shapes;
mod sleep;
mod snapshots;
mod support;
