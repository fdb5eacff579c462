//! The whole unit: an engine of registers, scanner and ring, behind AXI or SPI.

mod axi;
mod bus;
mod counters;
mod engine;
mod fetch;
mod fifo;
mod records;
mod registers;
mod ring;
mod scan;
mod spi;

pub use self::registers::register_table;
use crate::{Config, Design, Interface, Number};

pub(crate) fn design(config: &Config) -> Design {
    match config.interface {
        Interface::Axi => Design::build("kinray_rtu", |m| axi::top(m, config)),
        Interface::Spi => Design::build("kinray_rtu_spi", |m| spi::top(m, config)),
    }
}

/// The modules that carry formal properties, each as a design of its own, at sizes quick to prove.
pub(crate) fn provable() -> Vec<Design> {
    let config = Config { axi_id_bits: 3, axi_data_bits: 256, ..Config::new(Number::Float, 1) };
    let channel = axi::writer::Channel { prefix: "m_axi_", id_bits: 1, address_bits: 8, data_bits: 8 };
    let queue = |rate, depth| Design::build(&fifo::module(rate, 4, depth), |m| fifo::fifo(m, rate, 4, depth));
    vec![
        queue(fifo::Rate::EveryClock, 2),
        queue(fifo::Rate::EveryClock, 8),
        queue(fifo::Rate::EveryOtherClock, 4),
        Design::build(axi::lite::MODULE, axi::lite::slave),
        Design::build(fetch::reader::MODULE, |m| fetch::reader::reader(m, &config)),
        Design::build(axi::writer::MODULE, |m| axi::writer::writer(m, channel, 2)),
        Design::build(spi::crossing::MODULE, |m| spi::crossing::crossing(m, 2, 2)),
    ]
}
