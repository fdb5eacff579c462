//! Up to eight brushed motors, each behind a bridge that takes a duty and a direction, with a quadrature encoder.
//!
//! | Device    | 0     | 1     | 2     | 3     | 4     | 5       | 6       | 7       |
//! |-----------|-------|-------|-------|-------|-------|---------|---------|---------|
//! | Duty      | PA6   | PA7   | PB0   | PB1   | PB6   | PB7     | PB8     | PB9     |
//! | Direction | PA0   | PA1   | PA4   | PA5   | PB12  | PB13    | PB14    | PB15    |
//! | Encoder   | PC0,1 | PC2,3 | PC4,5 | PC6,7 | PC8,9 | PC10,11 | PC12,13 | PC14,15 |
//!
//! Pull the duty lines down: they float during a reset. For other hardware, return your own `JointBus` from
//! [`start`].

use core::convert::Infallible;

use cortex_m::peripheral::scb::SystemHandler;
use cortex_m::peripheral::syst::SystClkSource;
use cortex_m_rt::{ExceptionFrame, exception};
use defmt::unwrap;
use embedded_hal::pwm::{ErrorType, SetDutyCycle};
use kinray_hal::Actuation;
use kinray_hal::joints::{DeviceError, JointBus, MotorSpec, PwmMotor, Quadrature, Wiring};
use stm32f4xx_hal::pac;
use stm32f4xx_hal::prelude::*;
use stm32f4xx_hal::rcc::Enable;

use crate::board::{MEGAHERTZ, Spare};
use crate::system::robot::NV;

// Replace these three with your arm's figures before you power the motors.

/// Stall torque, free speed and counts in a turn, each at the joint.
const MOTORS: [MotorSpec; NV] = [MotorSpec::new(100.0, 5.0, 20_000.0); NV];
/// The most torque that each joint may be given.
pub const ACTUATION: Actuation<NV> = Actuation::Torque([1.0; NV]);

/// Each joint of the model in turn, as in `Wiring::to(2).reversed().offset(0.5)`. An encoder's zero is where
/// the joint is at power-up.
pub fn wiring() -> [Wiring; NV] {
    core::array::from_fn(Wiring::to)
}

const _: () = assert!(NV <= 8, "this wiring has pins for 8 motors");
/// 20 kHz, from the timers' 84 MHz.
const FULL_DUTY: u16 = 4200;
/// An encoder may give no more than one edge in this time.
const SAMPLE_MICROS: u32 = 20;

static ENCODERS: [Quadrature; NV] = [const { Quadrature::new() }; NV];

pub fn start(spare: Spare) -> impl JointBus<NV, Error = DeviceError> {
    let Spare { mut rcc, outputs, pa6, pa7, gpiob, gpioc, tim3, tim4, watchdog } = spare;
    pac::TIM3::enable(&mut rcc);
    pac::TIM4::enable(&mut rcc);
    for timer in [&*tim3, &*tim4] {
        timer.arr().write(|w| w.arr().set(FULL_DUTY - 1));
        // SAFETY: the bits choose PWM mode 1 with preloading for all four channels, and turn their outputs on.
        unsafe {
            timer.ccmr1_output().write(|w| w.bits(0x6868));
            timer.ccmr2_output().write(|w| w.bits(0x6868));
            timer.ccer().write(|w| w.bits(0x1111));
        }
        timer.cr1().write(|w| w.cen().set_bit());
    }
    let (b, _inputs) = (gpiob.split(&mut rcc), gpioc.split(&mut rcc));
    macro_rules! to_timers {
        ($($pin:expr),*) => { $($pin.into_alternate::<2>();)* };
    }
    to_timers!(pa6, pa7, b.pb0, b.pb1, b.pb6, b.pb7, b.pb8, b.pb9);
    let mut directions = outputs.into_iter().chain([
        b.pb12.into_push_pull_output().erase(),
        b.pb13.into_push_pull_output().erase(),
        b.pb14.into_push_pull_output().erase(),
        b.pb15.into_push_pull_output().erase(),
    ]);

    let mut core = unwrap!(cortex_m::Peripherals::take());
    // SAFETY: no critical section relies on priorities. The serial port has no FIFO, so it must come first.
    unsafe { core.SCB.set_priority(SystemHandler::SysTick, 0x80) };
    core.SYST.set_clock_source(SystClkSource::Core);
    core.SYST.set_reload(MEGAHERTZ * SAMPLE_MICROS - 1);
    core.SYST.clear_current();
    core.SYST.enable_counter();
    core.SYST.enable_interrupt();

    // If no duty is set for about 50 ms, the watchdog resets the chip.
    watchdog.kr().write(|w| w.key().start());
    watchdog.kr().write(|w| w.key().unlock());
    watchdog.rlr().write(|w| w.rl().set(400));

    core::array::from_fn::<_, NV, _>(|device| {
        PwmMotor::new(
            Duty(device),
            unwrap!(directions.next()),
            &ENCODERS[device],
            MOTORS[device],
            crate::PERIOD,
        )
    })
}

/// A channel of TIM3 or TIM4.
struct Duty(usize);

impl ErrorType for Duty {
    type Error = Infallible;
}

impl SetDutyCycle for Duty {
    fn max_duty_cycle(&self) -> u16 {
        FULL_DUTY
    }

    fn set_duty_cycle(&mut self, duty: u16) -> Result<(), Infallible> {
        // SAFETY: `start` has taken both timers and the watchdog, and each write is a single store.
        let (timer, watchdog) =
            unsafe { (&*if self.0 < 4 { pac::TIM3::ptr() } else { pac::TIM4::ptr() }, pac::IWDG::steal()) };
        timer.ccr(self.0 % 4).write(|w| w.ccr().set(duty));
        watchdog.kr().write(|w| w.key().feed());
        Ok(())
    }
}

#[exception]
fn SysTick() {
    // SAFETY: reading the inputs changes nothing.
    let mut levels = unsafe { pac::GPIOC::steal() }.idr().read().bits();
    for encoder in &ENCODERS {
        encoder.sample(levels & 1 != 0, levels & 2 != 0);
        levels >>= 2;
    }
}

/// A fault or a panic stops the motors at once, and the watchdog then resets the chip.
#[exception]
unsafe fn HardFault(_: &ExceptionFrame) -> ! {
    for device in 0..NV {
        let Ok(()) = Duty(device).set_duty_cycle(0);
    }
    loop {
        cortex_m::asm::wfi();
    }
}
