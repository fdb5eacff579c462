//! Generates, simulates and synthesises kinray's ray tracing unit (RTU) in Verilog.
//!
//! A [`Config`] generates a [`Design`], and [`package`] adds what takes it into a system. [`Check`] holds its node pipeline against software, and
//! [`AxiUnit`] and [`SpiUnit`] run the whole unit in Verilator, under `kinray_hal`'s real driver if
//! need be. `docs/rtu.md` tells how to integrate it.

mod check;
mod config;
mod error;
mod float;
mod kit;
mod netlist;
mod node;
mod package;
mod prove;
mod random;
mod sim;
mod synth;
mod tools;
mod unit;

pub use check::{Check, Report};
pub use config::{Config, Interface, Number};
pub use error::{Error, Result};
pub use kit::kit;
pub use netlist::Design;
pub use package::{Package, package};
pub use prove::provable_designs;
pub use sim::{AxiUnit, SpiUnit};
pub use synth::{BITSTREAM, BOARD_MHZ, Part, Resources, SCK_MHZ, Sharing, Synthesis, route, synthesize};
pub use tools::{Tool, write_files};
pub use unit::register_table;
