//! Tests that cross crates.

mod conformance;
mod errors;
mod lanes;
mod mechanics;
mod sleep;
mod snapshots;
mod support;
