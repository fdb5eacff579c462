//! Embassy's time, from the board's timer, with SysTick to wake tasks. Delete it if your HAL brings a driver.

use core::cell::RefCell;
use core::task::Waker;

use cortex_m::peripheral::syst::SystClkSource;
use critical_section::Mutex;
use embassy_time_driver::Driver;
use embassy_time_queue_utils::Queue;

use crate::board;

/// How often timers are looked at.
pub const TICK_MICROS: u32 = 100;

/// The microseconds since the start, and the tasks that wait.
struct Clock(Mutex<RefCell<(u64, Queue)>>);

embassy_time_driver::time_driver_impl!(static CLOCK: Clock = Clock(Mutex::new(RefCell::new((0, Queue::new())))));

impl Driver for Clock {
    fn now(&self) -> u64 {
        critical_section::with(|section| {
            let time = &mut self.0.borrow_ref_mut(section).0;
            *time += u64::from(board::micros().wrapping_sub(*time as u32));
            *time
        })
    }

    fn schedule_wake(&self, at: u64, waker: &Waker) {
        critical_section::with(|section| self.0.borrow_ref_mut(section).1.schedule_wake(at, waker));
    }
}

pub fn start() {
    let mut tick = defmt::unwrap!(cortex_m::Peripherals::take()).SYST;
    tick.set_clock_source(SystClkSource::Core);
    tick.set_reload(board::MEGAHERTZ * TICK_MICROS - 1);
    tick.clear_current();
    tick.enable_counter();
    tick.enable_interrupt();
}

#[cortex_m_rt::exception]
fn SysTick() {
    let now = CLOCK.now();
    critical_section::with(|section| CLOCK.0.borrow_ref_mut(section).1.next_expiration(now));
}
