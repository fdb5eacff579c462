//! A netlist builder and the Verilog ray tracing unit (RTU) of kinray.
//!
//! [`Config`] generates a [`Design`], and [`Check`] holds its node pipeline against software.
//! `docs/rtu.md` tells how to integrate the unit.

mod check;
mod config;
mod error;
mod float;
mod netlist;
mod node;
mod random;
mod sim;
mod tools;

pub use check::{Check, Report};
pub use config::{Config, Number};
pub use error::{Error, Result};
pub use netlist::Design;
pub use tools::{Tool, write_files};
