//! Tests that cross crates.

mod conformance;
mod errors;
mod findings;
mod lanes;
mod mechanics;
mod shapes;
mod sleep;
mod snapshots;
mod support;
mod toolbox;
