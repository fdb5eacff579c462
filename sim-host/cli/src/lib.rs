//! The desktop side of kinray: what the `kinray` command does, for use from a program.

mod output;
pub mod rays;
mod table;

pub use kinray_import::{Error, Result};
pub use output::Output;
pub use table::Table;
