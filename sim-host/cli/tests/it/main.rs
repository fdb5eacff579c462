//! Tests of the command and the desktop library.

mod rays;
mod simulate;
