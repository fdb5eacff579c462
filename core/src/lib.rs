//! Heap-free rigid-body physics and ray casting, with the same bits on every CPU.

#![no_std]

#[cfg(any(test, feature = "std"))]
extern crate std;
pub mod ray;

pub mod math;
pub mod model;
mod shape;

pub use shape::ShapeKind;
