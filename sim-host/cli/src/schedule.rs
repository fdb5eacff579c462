//! Controls that change over time.

use std::path::Path;

use kinray_core::math::Scalar;
use kinray_core::model::{ItemKind, Model};

use crate::{Error, Result, Table, label};

/// Counts steps in seconds, by the time step as the model's file wrote it rather than as `S` rounds it.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    timestep: f64,
}

impl Clock {
    /// The clock of a model.
    pub fn of<S: Scalar>(model: &Model<'_, S>) -> Self {
        let stored = model.options.timestep.to_f64();
        let is_f32 = f64::from(stored as f32) == stored;
        Self { timestep: (stored as f32).to_string().parse().ok().filter(|_| is_f32).unwrap_or(stored) }
    }

    /// The time after this many steps.
    pub fn time(self, steps: u64) -> f64 {
        // Dividing by a whole rate gives 0.018, where multiplying gives 0.018000000000000002.
        let rate = self.timestep.recip().round();
        if rate.recip() == self.timestep { steps as f64 / rate } else { steps as f64 * self.timestep }
    }

    /// The first step that starts at or after a time.
    pub fn first_step_from(self, time: f64) -> u64 {
        (time / self.timestep - 1e-6).ceil() as u64
    }
}

/// Rows of controls, each of which holds from its step until the next row's. The default has none.
#[derive(Clone, Debug)]
pub struct Schedule<S> {
    /// Ascending.
    steps: Vec<u64>,
    /// One run of `width` for each step.
    controls: Vec<S>,
    width: usize,
    warnings: Vec<Error>,
}

impl<S> Default for Schedule<S> {
    fn default() -> Self {
        Self { steps: Vec::new(), controls: Vec::new(), width: 0, warnings: Vec::new() }
    }
}

impl<S: Scalar> Schedule<S> {
    /// Reads a CSV file with a `time` column and a column for each actuator, by name.
    pub fn read(path: &Path, model: &Model<'_, S>) -> Result<Self> {
        let names: Vec<_> =
            (0..model.nu() as u32).map(|index| label(model, ItemKind::Actuator, index)).collect();
        Self::read_named(path, &names, Clock::of(model))
    }

    pub(crate) fn read_named(path: &Path, names: &[String], clock: Clock) -> Result<Self> {
        let table = Table::open(path, &["time"])?;
        let (found, missing): (Vec<_>, Vec<_>) =
            (0..names.len()).partition(|&i| table.column(&names[i]).is_some());
        let columns: Vec<&str> =
            ["time"].into_iter().chain(found.iter().map(|&i| names[i].as_str())).collect();
        let used: Vec<_> = columns.iter().filter_map(|name| table.column(name)).collect();
        let mut unused = (0..).zip(table.names()).filter(|(i, name)| !used.contains(i) && !name.is_empty());
        let mut schedule = Self { width: names.len(), ..Self::default() };
        match (unused.next(), missing.first().map(|&i| &names[i])) {
            (Some((_, column)), Some(name)) => {
                let cause =
                    format!("the column {column:.40?} names no actuator, and the actuator {name:?} has none");
                return Err(table.header_error(cause));
            }
            (Some((_, column)), None) => {
                schedule
                    .warnings
                    .push(table.header_error(format!("the column {column:.40?} names no actuator")));
            }
            (None, Some(name)) => {
                let cause = format!(
                    "{} of the actuators, {name:?} first, have no column and get zero",
                    missing.len()
                );
                schedule.warnings.push(table.header_error(cause));
            }
            (None, None) => {}
        }
        let mut latest = f64::MIN;
        table.for_each_row(&columns, |row| {
            if row[0] < latest {
                return Err(Error::new(format!(
                    "the time {} comes after {latest}; sort the rows by time",
                    row[0]
                )));
            }
            latest = row[0];
            schedule.steps.push(clock.first_step_from(latest));
            let start = schedule.controls.len();
            schedule.controls.resize(start + schedule.width, S::ZERO);
            found.iter().zip(&row[1..]).for_each(|(&i, &x)| schedule.controls[start + i] = S::of(x));
            Ok(())
        })?;
        if schedule.steps.is_empty() {
            Err(table.header_error("no row follows the header"))
        } else {
            Ok(schedule)
        }
    }

    /// Columns that were ignored, and actuators that have none.
    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// The controls of a step, unless it is before the first row, and the next step at which they change.
    pub fn at(&self, step: u64) -> (Option<&[S]>, u64) {
        let next = self.steps.partition_point(|&start| start <= step);
        let controls = next.checked_sub(1).map(|row| &self.controls[row * self.width..][..self.width]);
        (controls, self.steps.get(next).copied().unwrap_or(u64::MAX))
    }
}
