//! Tests that cross crates.

mod conformance;
