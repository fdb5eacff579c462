//! The plant under Embassy: one task keeps time and another serves the link. Your own tasks go beside them.

#![no_std]
#![no_main]

mod board;
mod clock;
mod system;

use core::cell::RefCell;

use defmt::{info, unwrap};
use embassy_executor::Spawner;
use embassy_futures::yield_now;
use embassy_time::{Duration, Ticker, Timer};
use kinray_core::Aligned;
use kinray_hal::link::{Layout, Server};
use static_cell::{ConstStaticCell, StaticCell};

use crate::system::{Port, robot};

type Plant = kinray_hal::Plant<'static, { robot::FEATURES }>;

const FRAME_BYTES: usize = Layout::new([robot::NQ, robot::NV, robot::READINGS, robot::NU], 0).frame_bytes();

#[embassy_executor::main]
async fn main(spawner: Spawner) {
    static WORLD: ConstStaticCell<Aligned<[u8; robot::WORLD_BYTES]>> = ConstStaticCell::new(Aligned([0; _]));
    static PLANT: StaticCell<RefCell<Plant>> = StaticCell::new();

    let port = Port(board::start().0);
    clock::start();
    let plant = &*PLANT.init(RefCell::new(unwrap!(Plant::new(unwrap!(robot::open()), &mut WORLD.take().0))));
    spawner.spawn(unwrap!(keep_time(plant).ok()));
    spawner.spawn(unwrap!(serve(plant, port).ok()));
    info!("a plant of {=usize} degrees of freedom is ready", robot::NV);
}

#[embassy_executor::task]
async fn keep_time(plant: &'static RefCell<Plant>) {
    let mut ticker = Ticker::every(Duration::from_micros(robot::TIMESTEP_MICROS.into()));
    loop {
        ticker.next().await;
        plant.borrow_mut().tick();
        // A ticker that is behind never waits, and would starve the link.
        yield_now().await;
    }
}

#[embassy_executor::task]
async fn serve(plant: &'static RefCell<Plant>, mut port: Port) {
    let mut server = Server::new([0; FRAME_BYTES], [0; FRAME_BYTES]);
    loop {
        // With an async UART, hand bytes to `server.receive` and take them from `server.outgoing` instead.
        let Ok(()) = server.poll(&mut port, &mut *plant.borrow_mut());
        if server.outgoing().is_empty() {
            Timer::after_micros(clock::TICK_MICROS.into()).await;
        } else {
            yield_now().await;
        }
    }
}
