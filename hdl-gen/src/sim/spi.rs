//! The unit behind SPI in Verilator, driven pin by pin.

use std::convert::Infallible;
use std::path::Path;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use kinray_core::ray::Node;

use super::memory::Memory;
use super::{Model, Pin, Sources};
use crate::{BOARD_MHZ, Config, Interface, Result, SCK_MHZ};

/// A simulated unit behind SPI, as the `SpiDevice` that `kinray_hal`'s driver takes.
pub struct SpiUnit {
    model: Model,
    memory: Memory,
    sck: Pin,
    select: Pin,
    mosi: Pin,
    miso: Pin,
    bytes: u64,
    unit_mhz: u32,
    sck_mhz: u32,
    /// The time since the unit's last clock, of which a period of that clock is `2 * sck_mhz`.
    lag: u32,
}

impl SpiUnit {
    /// Builds the unit, or loads an earlier build. Every clock goes to `waveform`, as VCD, if it is given.
    pub fn new(config: &Config, waveform: Option<&Path>) -> Result<Self> {
        let sources = Config { interface: Interface::Spi, ..config.clone() }.unit()?.sources();
        Self::of(sources, config.memory.unwrap_or(0), waveform)
    }

    /// A unit whose AXI4 master, if it has one, finds a memory of `nodes`.
    pub(crate) fn of(sources: Sources, nodes: u32, waveform: Option<&Path>) -> Result<Self> {
        let mut model = Model::new(sources, waveform)?;
        let mut memory = Memory::new(&mut model, 0);
        memory.lines = vec![Node::ZERO; nodes as usize];
        let [sck, select, mosi, miso] = model.pins("spi_", ["sck", "cs_n", "mosi", "miso"]);
        let mut unit = Self {
            model,
            memory,
            sck,
            select,
            mosi,
            miso,
            bytes: 0,
            unit_mhz: BOARD_MHZ,
            sck_mhz: SCK_MHZ,
            lag: 0,
        };
        unit.hold(select, true);
        unit.wait(2);
        Ok(unit)
    }

    /// Sets the unit's clock and SCK, each to 1 MHz or more. At first they are [`BOARD_MHZ`] and [`SCK_MHZ`].
    pub fn set_clocks(&mut self, unit_mhz: u16, sck_mhz: u16) {
        self.unit_mhz = unit_mhz.max(1).into();
        self.sck_mhz = sck_mhz.max(1).into();
    }

    /// The bytes that have crossed the link.
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    /// The clocks that the unit has had.
    pub fn clocks(&self) -> u64 {
        self.memory.clock
    }

    /// The level of the ready pin.
    pub fn is_ready(&self) -> bool {
        self.model.is_high(self.model.pin("spi_ready"))
    }

    /// Lets the unit run for so many of its clocks.
    pub fn wait(&mut self, clocks: u64) {
        (0..clocks).for_each(|_| self.memory.cycle(&mut self.model, |_| ()));
    }

    /// Sets a pin for half a period of SCK.
    fn hold(&mut self, pin: Pin, level: bool) {
        self.model.set(pin, level);
        self.model.edge();
        self.lag += self.unit_mhz;
        self.wait((self.lag / (2 * self.sck_mhz)).into());
        self.lag %= 2 * self.sck_mhz;
    }

    fn exchange(&mut self, sent: u8) -> u8 {
        self.bytes += 1;
        (0..8).rev().fold(0, |received, bit| {
            self.model.set(self.mosi, sent >> bit & 1);
            self.hold(self.sck, false);
            let level = self.model.is_high(self.miso);
            self.hold(self.sck, true);
            received << 1 | u8::from(level)
        })
    }
}

impl ErrorType for SpiUnit {
    type Error = Infallible;
}

impl SpiDevice for SpiUnit {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> std::result::Result<(), Infallible> {
        self.model.set(self.select, false);
        for operation in operations {
            match operation {
                Operation::Read(bytes) => bytes.fill_with(|| self.exchange(0)),
                Operation::Write(bytes) => bytes.iter().for_each(|&byte| _ = self.exchange(byte)),
                Operation::TransferInPlace(bytes) => {
                    bytes.iter_mut().for_each(|byte| *byte = self.exchange(*byte))
                }
                Operation::Transfer(read, written) => {
                    for index in 0..read.len().max(written.len()) {
                        let received = self.exchange(written.get(index).copied().unwrap_or(0));
                        if let Some(byte) = read.get_mut(index) {
                            *byte = received;
                        }
                    }
                }
                Operation::DelayNs(time) => {
                    self.wait((u64::from(*time) * u64::from(self.unit_mhz)).div_ceil(1000))
                }
            }
        }
        self.hold(self.sck, false);
        self.hold(self.select, true);
        Ok(())
    }
}
