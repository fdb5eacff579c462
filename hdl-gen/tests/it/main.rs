//! The generated hardware, in Verilator, Icarus and Yosys, against software.

mod axi;
mod dma;
mod flows;
mod frames;
mod package;
mod pipeline;
mod scoring;
mod spi;
mod world;
