//! The generated hardware, in Verilator, Icarus and Yosys, against software.

mod axi;
mod flows;
mod pipeline;
mod spi;
mod world;
