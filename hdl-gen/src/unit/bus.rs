//! The plain bus that AXI4-Lite and SPI both drive.
//!
//! It has a word `address`, `write` and `data`. `read_data` follows the address by [`READ_CLOCKS`], and
//! reading has no side effects.

use kinray_hal::rtu::map;

use crate::netlist::Wire;

/// What a host drives.
pub(super) const SIGNALS: [&str; 3] = ["address", "write", "data"];
pub(super) const ADDRESS_BITS: u32 = 28;
pub(super) const READ_CLOCKS: u32 = 2;

/// Whether an address lies in the window at byte offset `window`, which is not the scene's.
pub(super) fn in_window(address: Wire<'_>, window: u32) -> Wire<'_> {
    let gaps = map::WINDOWS.iter().filter_map(|other| other.offset.checked_sub(window));
    let bytes = gaps.filter(|&gap| gap > 0).fold(map::TABLE.min(1 << window.trailing_zeros()), u32::min);
    address.above((bytes / 4).ilog2()).is(window / bytes)
}
