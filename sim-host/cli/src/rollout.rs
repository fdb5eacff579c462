//! Steps many environments of one model, and writes their states as CSV.

use std::io::{self, Write};
use std::num::NonZero;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;

use kinray_core::World;
use kinray_core::math::Scalar;
use kinray_core::model::{ItemKind, JointId, JointKind, KeyId, Model, SensorId};

use crate::{Clock, Memory, Schedule, State, label};

/// Rows are handed on in pieces of about this size.
const CHUNK_BYTES: usize = 1 << 16;
/// How many pieces a thread may be ahead of the output.
const CHUNKS_AHEAD: usize = 256;

/// A run of any number of environments under the same controls.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rollout<S> {
    /// The steps that each environment takes.
    pub steps: u64,
    /// A row is written for the start and for every step whose number is a multiple of this.
    pub every: NonZero<u64>,
    /// The keyframe that each environment starts from, in place of the default state.
    pub key: Option<KeyId>,
    /// One state for each environment, laid over that start.
    pub starts: Vec<State>,
    /// The controls.
    pub controls: Schedule<S>,
    /// Adds the sensors' readings to each row.
    pub sensors: bool,
    /// The threads that share the environments. The output does not depend on it.
    pub threads: NonZero<usize>,
}

/// What a run found besides its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Summary {
    /// The steps that had more contacts than room, and kept the deepest.
    pub crowded_steps: u64,
}

/// What a thread sends: rows, then how its environment ended.
enum Message {
    Rows(Vec<u8>),
    End(io::Result<Summary>),
}

impl<S: Scalar + Send + Sync> Rollout<S> {
    /// One environment from the default state, on one thread, with a row for every step.
    pub fn new(steps: u64) -> Self {
        let (every, threads) = (NonZero::<u64>::MIN, NonZero::<usize>::MIN);
        Self {
            steps,
            every,
            key: None,
            starts: vec![State::default()],
            controls: Schedule::default(),
            sensors: false,
            threads,
        }
    }

    /// Writes a header, then the rows of each environment in turn.
    ///
    /// # Errors
    /// If `out` fails, a start does not fit the model, or an environment diverges.
    pub fn write_csv(&self, model: &Model<'_, S>, out: &mut impl Write) -> io::Result<Summary> {
        self.starts.iter().try_for_each(|start| start.check(model)).map_err(io::Error::other)?;
        let mut header = csv::Writer::from_writer(Vec::new());
        header.write_record(self.columns(model))?;
        out.write_all(&header.into_inner().map_err(|error| error.into_error())?)?;

        let (threads, stop) = (self.threads.get().min(self.starts.len()), AtomicBool::new(false));
        std::thread::scope(|scope| {
            let spawn = |first: usize| {
                let (sender, receiver) = sync_channel(CHUNKS_AHEAD);
                let stop = &stop;
                std::thread::Builder::new().spawn_scoped(scope, move || {
                    let mut memory = Memory::default();
                    for env in (first..self.starts.len()).step_by(threads) {
                        let emit = |rows| {
                            sender.send(Message::Rows(rows)).map_err(|_| io::ErrorKind::Interrupted.into())
                        };
                        let end = self.environment(model, &mut memory, env, stop, emit);
                        if sender.send(Message::End(end)).is_err() {
                            break;
                        }
                    }
                })?;
                Ok(receiver)
            };
            let mut gather = || {
                let receivers = (0..threads).map(spawn).collect::<io::Result<Vec<_>>>()?;
                let mut total = Summary::default();
                for receiver in receivers.iter().cycle().take(self.starts.len()) {
                    total.crowded_steps += loop {
                        match receiver.recv().map_err(io::Error::other)? {
                            Message::Rows(rows) => out.write_all(&rows)?,
                            Message::End(end) => break end?.crowded_steps,
                        }
                    };
                }
                Ok(total)
            };
            let total = gather();
            stop.store(true, Ordering::Relaxed);
            total
        })
    }

    /// Runs one environment, and hands its rows to `emit`.
    fn environment(
        &self,
        model: &Model<'_, S>,
        memory: &mut Memory,
        env: usize,
        stop: &AtomicBool,
        mut emit: impl FnMut(Vec<u8>) -> io::Result<()>,
    ) -> io::Result<Summary> {
        /// The most steps between two looks at `stop`.
        const STRIDE: u64 = 4096;
        let clock = Clock::of(model);
        let failure = |step: u64, cause: &dyn std::fmt::Display| {
            io::Error::other(format!("environment {env} failed at {} s: {cause}", clock.time(step)))
        };
        let mut world = memory.world(model).map_err(io::Error::other)?;
        if let Some(key) = self.key {
            world.reset_to(model, key);
        }
        self.starts[env].apply(&mut world);
        let (mut rows, mut step, mut summary) = (Vec::new(), 0, Summary::default());
        while !stop.load(Ordering::Relaxed) {
            let (controls, change) = self.controls.at(step);
            if let Some(controls) = controls {
                world.ctrl_mut().copy_from_slice(controls);
            }
            if step % self.every == 0 {
                if self.sensors {
                    world.forward(model).map_err(|cause| failure(step, &cause))?;
                }
                self.push_row(&mut rows, env, clock.time(step), &world);
            }
            if rows.len() >= CHUNK_BYTES || step == self.steps {
                emit(std::mem::take(&mut rows))?;
            }
            if step == self.steps {
                break;
            }
            let next_row = (step - step % self.every).saturating_add(self.every.get());
            let until = self.steps.min(change).min(next_row).min(step.saturating_add(STRIDE));
            while step < until {
                match world.step(model) {
                    Ok(report) => summary.crowded_steps += u64::from(report.dropped_contacts > 0),
                    Err(cause) => return emit(rows).and(Err(failure(step, &cause))),
                }
                step += 1;
            }
        }
        Ok(summary)
    }

    fn push_row(&self, rows: &mut Vec<u8>, env: usize, time: f64, world: &World<'_, S>) {
        let mut digits = ryu::Buffer::new();
        rows.extend_from_slice(env.to_string().as_bytes());
        rows.push(b',');
        rows.extend_from_slice(digits.format(time).as_bytes());
        let readings = if self.sensors { world.readings() } else { &[] };
        for &number in world.qpos().iter().chain(world.qvel()).chain(readings) {
            let text = if size_of::<S>() == 4 {
                digits.format(number.to_f32())
            } else {
                digits.format(number.to_f64())
            };
            rows.push(b',');
            rows.extend_from_slice(text.as_bytes());
        }
        rows.push(b'\n');
    }

    /// The names of the columns. Each starts with a word of ours, so a spreadsheet takes none as a formula.
    fn columns(&self, model: &Model<'_, S>) -> Vec<String> {
        let mut columns = vec!["env".to_owned(), "time".to_owned()];
        for (list, is_position) in [("qpos", true), ("qvel", false)] {
            for index in 0..model.count(ItemKind::Joint) as u32 {
                let parts: &[&str] = match (model.joint(JointId(index)).kind, is_position) {
                    (JointKind::Free, true) => &[".x", ".y", ".z", ".qw", ".qx", ".qy", ".qz"],
                    (JointKind::Free, false) => &[".x", ".y", ".z", ".wx", ".wy", ".wz"],
                    (JointKind::Ball, true) => &[".qw", ".qx", ".qy", ".qz"],
                    (JointKind::Ball, false) => &[".wx", ".wy", ".wz"],
                    _ => &[""],
                };
                let name = label(model, ItemKind::Joint, index);
                columns.extend(parts.iter().map(|part| format!("{list}.{name}{part}")));
            }
        }
        for index in (0..model.count(ItemKind::Sensor) as u32).filter(|_| self.sensors) {
            let (name, width) =
                (label(model, ItemKind::Sensor, index), model.sensor(SensorId(index)).readings.len());
            columns.extend(
                (0..width).map(|k| {
                    if width == 1 { format!("sensor.{name}") } else { format!("sensor.{name}.{k}") }
                }),
            );
        }
        columns
    }
}
