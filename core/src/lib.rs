//! Heap-free rigid-body physics and ray casting, with the same bits on every CPU.

#![no_std]

#[cfg(test)]
extern crate std;
pub mod ray;
