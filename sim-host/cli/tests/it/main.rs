//! Tests of the command and the desktop library.

mod chip;
mod rays;
mod rtu;
mod simulate;
