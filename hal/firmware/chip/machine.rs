//! QEMU's machines: counting instructions, measuring the stack, and ending on a fault.
//!
//! QEMU runs with `-icount shift=7`, under which every instruction takes 128 ns. Each machine has a 32-bit timer
//! that ticks at least twice in that time, so a difference of readings rounds to the exact count.

use core::hint::black_box;

#[cfg(target_arch = "arm")]
pub use cortex_m_rt::entry;
use defmt_semihosting as _;
#[cfg(target_arch = "riscv32")]
pub use riscv_rt::entry;

const INSTRUCTION_PICOSECONDS: u64 = 128_000;
const PAINT: u32 = 0xdead_beef;
const PAINTED_WORDS: usize = 64 * 1024;

/// The MPS2's first CMSDK timer, which counts down at 25 MHz, or at 20 with the AN505.
#[cfg(all(target_arch = "arm", target_abi = "eabihf"))]
mod timer {
    use cortex_m as _;

    pub const TICK_PICOSECONDS: u64 = if cfg!(feature = "an505") { 50_000 } else { 40_000 };
    const CONTROL: *mut u32 = 0x4000_0000 as _;
    const VALUE: *mut u32 = 0x4000_0004 as _;
    const RELOAD: *mut u32 = 0x4000_0008 as _;

    pub fn start() {
        // SAFETY: these are the timer's registers, and nothing else uses it.
        unsafe {
            RELOAD.write_volatile(u32::MAX);
            CONTROL.write_volatile(1);
        }
    }

    #[inline(always)]
    pub fn ticks() -> u32 {
        // SAFETY: as above.
        !unsafe { VALUE.read_volatile() }
    }
}

/// The nRF51's first timer, at 16 MHz.
#[cfg(all(target_arch = "arm", not(target_abi = "eabihf")))]
mod timer {
    use cortex_m as _;

    pub const TICK_PICOSECONDS: u64 = 62_500;
    const START: *mut u32 = 0x4000_8000 as _;
    const CAPTURE: *mut u32 = 0x4000_8040 as _;
    const WIDTH: *mut u32 = 0x4000_8508 as _;
    const PRESCALER: *mut u32 = 0x4000_8510 as _;
    const CAPTURED: *mut u32 = 0x4000_8540 as _;

    pub fn start() {
        // SAFETY: these are the timer's registers, and nothing else uses it.
        unsafe {
            WIDTH.write_volatile(3);
            PRESCALER.write_volatile(0);
            START.write_volatile(1);
        }
    }

    #[inline(always)]
    pub fn ticks() -> u32 {
        // SAFETY: as above.
        unsafe {
            CAPTURE.write_volatile(1);
            CAPTURED.read_volatile()
        }
    }
}

/// `mcycle`, which QEMU advances once a nanosecond.
#[cfg(target_arch = "riscv32")]
mod timer {
    pub const TICK_PICOSECONDS: u64 = 1_000 << SHIFT;
    /// Keeps a wrap of 32 bits as far off as on the other machines.
    const SHIFT: u32 = 6;

    pub fn start() {}

    #[inline(always)]
    pub fn ticks() -> u32 {
        (riscv::register::mcycle::read64() >> SHIFT) as u32
    }
}

unsafe extern "C" {
    /// The top of the stack, from the linker script.
    static mut _stack_start: u32;
}

fn stack_floor() -> *mut u32 {
    (&raw mut _stack_start).wrapping_sub(PAINTED_WORDS)
}

/// Starts the timer, and paints the unused stack.
#[inline(never)]
pub fn start() {
    timer::start();
    let marker = 0u32;
    let mut word = stack_floor();
    let end = black_box(&raw const marker).wrapping_sub(32);
    while word.cast_const() < end {
        // SAFETY: the word is below this function's frame, and `kinray chip` keeps static memory lower still.
        unsafe { word.write_volatile(PAINT) };
        word = word.wrapping_add(1);
    }
}

/// The most bytes of stack that have been in use.
pub fn stack_used() -> usize {
    // SAFETY: the words are those of the stack, and are read as plain numbers.
    let is_painted = |&index: &usize| unsafe { stack_floor().wrapping_add(index).read_volatile() } == PAINT;
    4 * (PAINTED_WORDS - (0..PAINTED_WORDS).take_while(is_painted).count())
}

/// Does the work, and gives its result and its instructions.
#[inline(always)]
pub fn count<R>(work: impl FnOnce() -> R) -> (R, u32) {
    /// A call of its own keeps the compiler from moving any of the work out from between the readings.
    #[inline(never)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        black_box(work())
    }
    let work = black_box(work);
    let start = count_start();
    let result = apart(work);
    (result, count_stop(start))
}

/// A profile covers what runs between this and [`count_stop`], which it finds by their names.
#[inline(never)]
#[unsafe(no_mangle)]
pub fn count_start() -> u32 {
    timer::ticks()
}

#[inline(never)]
#[unsafe(no_mangle)]
pub fn count_stop(start: u32) -> u32 {
    let ticks = timer::ticks().wrapping_sub(start);
    ((u64::from(ticks) * timer::TICK_PICOSECONDS + INSTRUCTION_PICOSECONDS / 2) / INSTRUCTION_PICOSECONDS)
        as u32
}

#[defmt::panic_handler]
fn fail() -> ! {
    semihosting::process::exit(1)
}

/// Neither the message nor its place is logged, since they would count towards the flash.
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    defmt::panic!("the firmware panicked")
}

#[cfg(target_arch = "arm")]
#[cortex_m_rt::exception]
unsafe fn HardFault(frame: &cortex_m_rt::ExceptionFrame) -> ! {
    defmt::panic!("a fault at {=u32:#x}", frame.pc())
}

#[cfg(target_arch = "riscv32")]
#[unsafe(export_name = "ExceptionHandler")]
fn fault(_: &riscv_rt::TrapFrame) -> ! {
    defmt::panic!("a fault at {=usize:#x}", riscv::register::mepc::read())
}
