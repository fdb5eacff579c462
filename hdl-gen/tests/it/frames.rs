//! SPI frames under noise, at every ratio of the two clocks, and as the first release sent them.

use std::cell::RefCell;
use std::convert::Infallible;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use kinray_core::ray::NoShapes;
use kinray_hal::rtu::{Bus, Rtu, Spi, SpiError, map};
use kinray_hdl::{Number, SpiUnit};
use proptest::collection::vec;
use proptest::prelude::*;
use zerocopy::transmute_ref;

use crate::spi::{seeded, unit};
use crate::world::{expected, hills, lone, rays};

/// A link that flips one bit of its next frame: on the way out, or else on the way back.
struct Noisy {
    unit: SpiUnit,
    flip: Option<(usize, bool)>,
}

impl ErrorType for Noisy {
    type Error = Infallible;
}

impl SpiDevice for Noisy {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let sent = |operation: &Operation<u8>| match operation {
            Operation::Read(bytes) => vec![0; bytes.len()],
            Operation::Write(bytes) => bytes.to_vec(),
            Operation::TransferInPlace(bytes) => bytes.to_vec(),
            _ => unreachable!("the driver has no use for it"),
        };
        let parts = Vec::from_iter(operations.iter().map(sent));
        let wanted = self.flip.take();
        let flip = |bytes: &mut [u8], way| {
            if let Some((bit, _)) = wanted.filter(|&(_, outward)| outward == way) {
                bytes[bit / 8] ^= 0x80 >> (bit % 8);
            }
        };
        let mut frame = parts.concat();
        flip(&mut frame, true);
        self.unit.transfer_in_place(&mut frame)?;
        flip(&mut frame, false);
        for (operation, part) in operations.iter_mut().zip(parts) {
            let received = Vec::from_iter(frame.drain(..part.len()));
            if let Operation::Read(bytes) | Operation::TransferInPlace(bytes) = operation {
                bytes.copy_from_slice(&received);
            }
        }
        Ok(())
    }
}

#[test]
fn any_flipped_bit_is_noticed_and_a_damaged_write_changes_no_register() {
    let mut bus = Spi(Noisy { unit: unit(), flip: None });
    let mut word = [0];
    bus.write(map::NODE_COUNT, &[77]).unwrap();
    for bit in 0..112 {
        if bit < 80 {
            bus.0.flip = Some((bit, true));
            assert_eq!(bus.write(map::NODE_COUNT, &[5]), Err(SpiError::Checksum), "bit {bit} of a write");
        }
        bus.0.flip = Some((bit, true));
        // One wrong bit would send this burst to `NODE_COUNT`.
        assert_eq!(
            bus.write(map::TABLE + map::NODE_COUNT, &[5]),
            Err(SpiError::Checksum),
            "bit {bit} of a burst"
        );
        bus.0.flip = Some((bit, bit < 64));
        assert_eq!(bus.read(map::NODE_COUNT, &mut word), Err(SpiError::Checksum), "bit {bit} of a read");
    }
    bus.read(map::NODE_COUNT, &mut word).unwrap();
    assert_eq!(word, [77]);
}

/// Frames of junk. Half of them start as a write of one or two words to `NODE_COUNT` does.
fn junk_frames() -> impl Strategy<Value = Vec<u8>> {
    let header = (0..2_u8).prop_map(|more_words| {
        let command = map::FRAME_WRITE | more_words;
        (u32::from(command) << 24 | map::NODE_COUNT).to_be_bytes().to_vec()
    });
    let start = prop_oneof![Just(vec![]), header];
    (start, vec(any::<u8>(), 0..20)).prop_map(|(start, junk)| [start, junk].concat())
}

#[test]
fn noise_and_frames_cut_short_change_nothing_and_the_next_frame_works() {
    let bus = RefCell::new(Spi(unit()));
    proptest!(seeded(150), |(count in 0..1_u32 << 26, mut frame in junk_frames())| {
        let mut bus = bus.borrow_mut();
        let mut word = [0];
        bus.write(map::NODE_COUNT, &[count]).unwrap();
        bus.0.transfer_in_place(&mut frame).unwrap();
        bus.read(map::NODE_COUNT, &mut word).unwrap();
        prop_assert_eq!(word, [count]);
    });
}

#[test]
fn sck_may_be_as_fast_as_the_clock_and_a_faster_one_fails_but_never_lies() {
    let mut bus = Spi(unit());
    let mut held = [0; 3];
    let mut failures = 0;
    for sck in [3, 17, 31, 42, 59, 60].into_iter().chain((61..400).step_by(7)) {
        let words = [1, 0x0123_4567, 0x89ab_cdef].map(|word: u32| word.wrapping_mul(sck.into()));
        let mut read = [0; 3];
        bus.0.set_clocks(60, sck);
        let wrote = bus.write(map::NODE_COUNT, &words);
        held = wrote.map_or(held, |()| words);
        let was_read = bus.read(map::NODE_COUNT, &mut read);
        assert!(was_read.is_err() || read == held, "{sck} MHz: {read:x?} for {held:x?}");
        assert!(sck > 60 || wrote.and(was_read).is_ok(), "{sck} MHz");
        failures += u32::from(wrote.is_err()) + u32::from(was_read.is_err());
    }
    assert!(failures > 20);
}

/// CRC-16/IBM-3740, bit by bit.
fn crc(bytes: &[u8]) -> [u8; 2] {
    let bits = bytes.iter().flat_map(|byte| (0..8).rev().map(move |bit| u16::from(byte >> bit & 1)));
    bits.fold(0xffff_u16, |crc, bit| (crc << 1) ^ (0x1021 * (crc >> 15 ^ bit))).to_be_bytes()
}

/// A host that knows only short frames.
struct FirstRelease(SpiUnit);

impl FirstRelease {
    fn exchange(&mut self, command: u8, offset: u32, words: &[u32]) -> Vec<u8> {
        let header = u32::from(command | (words.len() - 1) as u8) << 24 | offset;
        let mut frame = Vec::from_iter([header].iter().chain(words).flat_map(|word| word.to_be_bytes()));
        frame.extend(crc(&frame));
        frame.extend((command != 0).then_some(0));
        self.0.transfer_in_place(&mut frame).unwrap();
        frame[..4].copy_from_slice(&header.to_be_bytes());
        frame
    }

    fn write(&mut self, offset: u32, words: &[u32]) {
        for (words, offset) in words.chunks(64).zip((offset..).step_by(256)) {
            assert_eq!(self.exchange(0x80, offset, words).last(), Some(&0x5a));
        }
    }

    fn read(&mut self, offset: u32, count: usize) -> Vec<u32> {
        let frame = self.exchange(0, offset, &vec![0; count]);
        assert_eq!(crc(&frame), [0; 2]);
        frame[4..].as_chunks().0.iter().map(|&bytes| u32::from_be_bytes(bytes)).collect()
    }
}

#[test]
fn a_host_of_the_first_release_still_casts_and_so_does_the_driver_after_it() {
    let image = hills(2, Number::Fixed);
    let scene = lone(&image);
    let nodes = Vec::from_iter(scene.flat_nodes());
    let rays = rays(8);
    let mut host = FirstRelease(unit());
    host.0.set_clocks(64, 8);
    assert_eq!(host.read(0, 4), [0x4b52_5401, 1, 256, 512]);
    host.write(0x80_0000, transmute_ref!(&nodes[..]));
    host.write(0x24, &[nodes.len() as u32]);
    host.write(0x8000, Vec::from_iter(rays.iter().map(map::ray_words)).as_flattened());
    host.write(0xc0, &[0, 8]);
    host.write(0x10, &[0x10]);
    assert!((0..100).any(|_| host.read(0x14, 1) == [0]));
    let wanted = expected(Number::Fixed, &scene, &rays, &NoShapes);
    assert!(wanted.iter().any(Option::is_some));
    let distances = wanted.iter().map(|hit| hit.map_or(f32::INFINITY, |hit| hit.distance).to_bits());
    assert_eq!(host.read(0x1_0000, 8), Vec::from_iter(distances));
    assert_eq!(Rtu::new(Spi(host.0)).unwrap().take_counters().unwrap().rays, 8);
}
