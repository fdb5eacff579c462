//! Builds kinray's firmware outside its checkout, and runs it in QEMU.
//!
//! This crate serves the `kinray` command, and its API is not stable.

mod cargo;
mod chip;
mod cpu;
mod emulator;
mod profile;
mod sources;

pub use chip::{Firmware, Outcome, Record, Subject};
pub use cpu::Cpu;
pub use profile::{Grain, Rows};
