//! Runs a design in Verilator, clock by clock.

#![allow(unsafe_code, reason = "the compiled model is a C library")]

mod axi;
mod bits;
mod build;
mod memory;
mod spi;

use std::ffi::{CString, c_char, c_void};
use std::path::Path;

pub use self::axi::AxiUnit;
pub(crate) use self::bits::{Bits, hex};
pub(crate) use self::build::Sources;
pub use self::spi::SpiUnit;
use crate::Design;
use crate::error::{Error, Result};

type Harness = *mut c_void;

/// A port of a [`Model`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pin(usize);

/// The first of every design's ports.
const RESET: Pin = Pin(0);

struct Port {
    name: String,
    /// Its value, little-endian.
    bytes: *mut [u8],
}

/// A running design.
pub(crate) struct Model {
    harness: Harness,
    clock: unsafe extern "C" fn(Harness, bool),
    close: unsafe extern "C" fn(Harness),
    ports: Vec<Port>,
    /// The level of the reset pin that resets.
    reset_level: bool,
    _library: libloading::Library,
}

impl Design {
    pub(crate) fn sources(&self) -> Sources {
        let [clock, reset] = if self.has_axi_clocking() { ["aclk", "aresetn"] } else { ["clk", "rst"] };
        let ports = [reset.to_owned()].into_iter().chain(self.ports().iter().map(|port| port.name.clone()));
        Sources {
            top: self.top().to_owned(),
            files: self.verilog(),
            clock,
            ports: ports.collect(),
            flags: vec![],
        }
    }
}

impl Model {
    /// Compiles or loads a design, zeroes its inputs and resets it. Every clock goes to `waveform` as VCD.
    pub(crate) fn new(mut sources: Sources, waveform: Option<&Path>) -> Result<Self> {
        sources.flags.extend(waveform.map(|_| "--trace".to_owned()));
        let path = build::library(&sources)?;
        let damaged =
            |cause| Error::Simulation(format!("cannot load {}: {cause}; delete it", path.display()));
        let unwritable =
            || Error::Simulation(format!("cannot write {}", waveform.unwrap_or(&path).display()));
        let name = waveform.map(|path| CString::new(path.as_os_str().as_encoded_bytes()));
        let name = name.transpose().map_err(|_| unwritable())?;
        // SAFETY: the library was built from `harness.cpp`, whose functions have these signatures. A
        // port's bytes live as long as the harness, which this model owns, as it does the library.
        let mut model = unsafe {
            let library = libloading::Library::new(&path).map_err(damaged)?;
            let open: unsafe extern "C" fn(*const c_char) -> Harness =
                *library.get(b"kinray_open").map_err(damaged)?;
            let port: unsafe extern "C" fn(Harness, usize, &mut usize) -> *mut u8 =
                *library.get(b"kinray_port").map_err(damaged)?;
            let clock = *library.get(b"kinray_clock").map_err(damaged)?;
            let close = *library.get(b"kinray_close").map_err(damaged)?;
            let harness = open(name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr()));
            if harness.is_null() {
                return Err(unwritable());
            }
            let reset_level = sources.ports[RESET.0] == "rst";
            let ports = sources.ports.into_iter().enumerate().map(|(index, name)| {
                let mut size = 0;
                let start = port(harness, index, &mut size);
                Port { name, bytes: std::ptr::slice_from_raw_parts_mut(start, size) }
            });
            Self { harness, clock, close, ports: ports.collect(), reset_level, _library: library }
        };
        (0..model.ports.len()).for_each(|index| model.write(Pin(index), &[]));
        // A reset that needs no clock acts, in a simulator, only if it is seen to begin.
        for is_reset in [false, true] {
            model.set(RESET, is_reset == model.reset_level);
            model.tick();
        }
        model.set(RESET, !model.reset_level);
        Ok(model)
    }

    pub(crate) fn find(&self, name: &str) -> Option<Pin> {
        self.ports.iter().position(|port| port.name == name).map(Pin)
    }

    #[track_caller]
    pub(crate) fn pin(&self, name: &str) -> Pin {
        self.find(name).unwrap_or_else(|| panic!("no port {name}"))
    }

    /// The ports whose names are `prefix` and each of `names`.
    pub(crate) fn pins<const N: usize>(&self, prefix: &str, names: [&str; N]) -> [Pin; N] {
        names.map(|name| self.pin(&format!("{prefix}{name}")))
    }

    pub(crate) fn read(&self, pin: Pin) -> &[u8] {
        // SAFETY: the bytes are the harness's, and only `&mut self` can change them.
        unsafe { &*self.ports[pin.0].bytes }
    }

    /// Sets a port from as many of `bytes` as it holds, and clears the rest of it.
    pub(crate) fn write(&mut self, pin: Pin, bytes: &[u8]) {
        // SAFETY: as in `read`, and `self` is borrowed exclusively.
        let port = unsafe { &mut *self.ports[pin.0].bytes };
        let (given, rest) = port.split_at_mut(bytes.len().min(port.len()));
        given.copy_from_slice(&bytes[..given.len()]);
        rest.fill(0);
    }

    /// The low 64 bits of a port.
    pub(crate) fn get(&self, pin: Pin) -> u64 {
        self.read(pin).iter().take(8).rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub(crate) fn is_high(&self, pin: Pin) -> bool {
        self.get(pin) != 0
    }

    pub(crate) fn set(&mut self, pin: Pin, value: impl Into<u64>) {
        self.write(pin, &value.into().to_le_bytes());
    }

    /// The first half of a clock, after which outputs show what the coming edge will see.
    pub(crate) fn settle(&mut self) {
        // SAFETY: the harness is open until `drop`.
        unsafe { (self.clock)(self.harness, false) }
    }

    /// The rising edge that follows [`Self::settle`]. Called again, it only lets new inputs take effect.
    pub(crate) fn edge(&mut self) {
        // SAFETY: as in `settle`.
        unsafe { (self.clock)(self.harness, true) }
    }

    /// A whole clock.
    pub(crate) fn tick(&mut self) {
        self.settle();
        self.edge();
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: nothing uses the harness after this, and the library is unloaded later.
        unsafe { (self.close)(self.harness) }
    }
}
