//! A plant in this program, behind a line of its own.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use kinray_core::Model;
use kinray_hal::Plant;
use kinray_hal::link::{Machine, Server};

use crate::Memory;

pub(super) struct Simulated<'a> {
    plant: Plant<'a>,
    server: Server<Vec<u8>>,
    period: Duration,
    /// When the next step in real time is.
    due: Instant,
}

impl<'a> Simulated<'a> {
    pub(super) fn new(model: Model<'a, f32>, memory: &'a mut Memory) -> io::Result<Self> {
        let buffer = memory.aligned(model.world_bytes()).map_err(io::Error::other)?;
        let plant = Plant::new(model, buffer).map_err(io::Error::other)?;
        let layout = plant.layout();
        let server = Server::new(vec![0; layout.frame_bytes()], vec![0; layout.frame_bytes()]);
        let period = Duration::from_micros(layout.period_micros.max(1).into());
        Ok(Self { plant, server, period, due: Instant::now() })
    }

    /// Takes the steps that a board would have taken since the last request, or the first second of them.
    fn catch_up(&mut self) {
        let now = Instant::now();
        let end = now.min(self.due + Duration::from_secs(1));
        while self.plant.is_running() && self.due <= end {
            self.plant.tick();
            self.due += self.period;
        }
        if !self.plant.is_running() || end < now {
            self.due = now + self.period;
        }
    }
}

impl Write for Simulated<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.catch_up();
        bytes.iter().for_each(|&byte| self.server.receive(byte, &mut self.plant));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Simulated<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let count = self.server.outgoing().read(bytes)?;
        self.server.sent(count);
        Ok(count)
    }
}
