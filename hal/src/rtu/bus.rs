//! The two ways to an RTU's address map: SPI frames, and memory-mapped registers.

use core::convert::Infallible;
use core::ptr::NonNull;

use crc::{CRC_16_IBM_3740, Crc};
use embedded_hal::spi::{Operation, SpiDevice};
use zerocopy::IntoBytes;

use super::map::{FRAME_ACCEPTED, FRAME_BURST, FRAME_WORDS, FRAME_WRITE, TABLE};

/// Reads and writes runs of words at byte offsets of the [`map`](super::map).
pub trait Bus {
    /// What can go wrong on the way.
    type Error;

    /// Fills `words` from `offset` on.
    fn read(&mut self, offset: u32, words: &mut [u32]) -> Result<(), Self::Error>;

    /// Writes `words` from `offset` on, in order.
    fn write(&mut self, offset: u32, words: &[u32]) -> Result<(), Self::Error>;
}

impl<B: Bus> Bus for &mut B {
    type Error = B::Error;

    fn read(&mut self, offset: u32, words: &mut [u32]) -> Result<(), Self::Error> {
        B::read(self, offset, words)
    }

    fn write(&mut self, offset: u32, words: &[u32]) -> Result<(), Self::Error> {
        B::write(self, offset, words)
    }
}

/// Why an SPI frame failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SpiError<E> {
    /// The SPI peripheral failed.
    #[error("the SPI transfer failed: {0:?}")]
    Transfer(E),
    /// A frame was damaged on the wire, or the unit could not keep up with it. That changes no register, and
    /// no word of a window but those that the frame was meant for. Any call can be repeated.
    #[error(
        "an SPI frame was damaged; check the wiring, mode 0, that SCK is no faster than the unit's clock, and \
         that the unit is of this release"
    )]
    Checksum,
}

/// An RTU on SPI, in mode 0 with the most significant bit first.
///
/// Windows are read and written in place, so a device with DMA moves them with no copy.
#[derive(Debug)]
pub struct Spi<D>(pub D);

static CRC: Crc<u16> = Crc::<u16>::new(&CRC_16_IBM_3740);
/// The CRC finds any three wrong bits in so many words.
const BURST_WORDS: usize = 1008;

fn burst_header(kind: u8, offset: u32, words: usize) -> [u8; 8] {
    let mut header = [0; 8];
    header[..4].copy_from_slice(&(u32::from(kind | FRAME_BURST) << 24 | offset).to_be_bytes());
    header[4..6].copy_from_slice(&(words as u16 - 1).to_be_bytes());
    let checksum = CRC.checksum(&header[..6]);
    header[6..].copy_from_slice(&checksum.to_be_bytes());
    header
}

impl<D: SpiDevice> Spi<D> {
    fn read_burst(&mut self, offset: u32, words: &mut [u32]) -> Result<(), SpiError<D::Error>> {
        let header = burst_header(0, offset, words.len());
        let mut checksum = [0; 2];
        let mut frame = [
            Operation::Write(&header),
            Operation::Read(words.as_mut_bytes()),
            Operation::Read(&mut checksum),
        ];
        self.0.transaction(&mut frame).map_err(SpiError::Transfer)?;
        if CRC.checksum(words.as_bytes()).to_be_bytes() == checksum {
            Ok(())
        } else {
            Err(SpiError::Checksum)
        }
    }

    fn write_burst(&mut self, offset: u32, words: &[u32]) -> Result<(), SpiError<D::Error>> {
        let header = burst_header(FRAME_WRITE, offset, words.len());
        let [high, low] = CRC.checksum(words.as_bytes()).to_be_bytes();
        let mut end = [high, low, 0];
        let mut frame = [
            Operation::Write(&header),
            Operation::Write(words.as_bytes()),
            Operation::TransferInPlace(&mut end),
        ];
        self.0.transaction(&mut frame).map_err(SpiError::Transfer)?;
        if end[2] == FRAME_ACCEPTED { Ok(()) } else { Err(SpiError::Checksum) }
    }

    /// A write that takes effect whole or not at all.
    fn write_short(&mut self, offset: u32, words: &[u32]) -> Result<(), SpiError<D::Error>> {
        let header = u32::from(FRAME_WRITE | (words.len() - 1) as u8) << 24 | offset;
        let mut frame = [[0; 4]; 1 + FRAME_WORDS + 1];
        for (bytes, word) in frame.iter_mut().zip([header].iter().chain(words)) {
            *bytes = word.to_be_bytes();
        }
        let end = 4 * (1 + words.len());
        let frame = &mut frame.as_flattened_mut()[..end + 3];
        let checksum = CRC.checksum(&frame[..end]);
        frame[end..end + 2].copy_from_slice(&checksum.to_be_bytes());
        self.0.transfer_in_place(frame).map_err(SpiError::Transfer)?;
        if frame[end + 2] == FRAME_ACCEPTED { Ok(()) } else { Err(SpiError::Checksum) }
    }
}

impl<D: SpiDevice> Bus for Spi<D> {
    type Error = SpiError<D::Error>;

    fn read(&mut self, offset: u32, words: &mut [u32]) -> Result<(), Self::Error> {
        let mut bursts = words.chunks_mut(BURST_WORDS).zip((offset..).step_by(4 * BURST_WORDS));
        bursts.try_for_each(|(words, offset)| self.read_burst(offset, words))
    }

    fn write(&mut self, offset: u32, words: &[u32]) -> Result<(), Self::Error> {
        let are_registers = offset < TABLE;
        let most = if are_registers { FRAME_WORDS } else { BURST_WORDS };
        words.chunks(most).zip((offset..).step_by(4 * most)).try_for_each(|(words, offset)| {
            if are_registers { self.write_short(offset, words) } else { self.write_burst(offset, words) }
        })
    }
}

/// An RTU whose AXI4-Lite port is in this processor's address space.
#[derive(Debug)]
pub struct Mmio(NonNull<u32>);

#[allow(unsafe_code, reason = "registers are reached through a raw pointer")]
impl Mmio {
    /// The bytes that the port takes up.
    pub const BYTES: usize = 0x4_0000;

    /// The unit whose port starts at `base`.
    ///
    /// # Safety
    /// [`Self::BYTES`] from `base` on must be mapped as device memory, and nothing else may use them
    /// while this value lives.
    pub const unsafe fn new(base: NonNull<u32>) -> Self {
        Self(base)
    }

    /// # Panics
    /// If the words are not all in the port.
    fn words(&self, offset: u32, count: usize) -> impl Iterator<Item = *mut u32> {
        let first = offset as usize / 4;
        assert!(first + count <= Self::BYTES / 4, "an access past the end of the RTU's port");
        (first..first + count).map(|index| self.0.as_ptr().wrapping_add(index))
    }
}

#[allow(unsafe_code, reason = "as above")]
// SAFETY: the value has its registers to itself, whichever thread holds it.
unsafe impl Send for Mmio {}

#[allow(unsafe_code, reason = "as above")]
impl Bus for Mmio {
    type Error = Infallible;

    fn read(&mut self, offset: u32, words: &mut [u32]) -> Result<(), Infallible> {
        for (place, word) in self.words(offset, words.len()).zip(words) {
            // SAFETY: `words` keeps to the range that `new` was promised.
            *word = unsafe { place.read_volatile() };
        }
        Ok(())
    }

    fn write(&mut self, offset: u32, words: &[u32]) -> Result<(), Infallible> {
        for (place, &word) in self.words(offset, words.len()).zip(words) {
            // SAFETY: as in `read`.
            unsafe { place.write_volatile(word) };
        }
        Ok(())
    }
}
