//! Plots of chosen values against time.

use std::collections::VecDeque;

use kinray_core::World;
use kinray_core::math::Scalar;
use kinray_core::model::{ItemKind, Model};

use super::canvas::{Canvas, LETTER};
use super::panel::{ACCENT, BACKGROUND, DIM, TEXT, TRACK};
use crate::rollout::{sensor_columns, state_columns};
use crate::{Error, Result, label};

/// The time that a plot spans, in s.
const SPAN: f64 = 5.0;
pub(super) const HEIGHT: u16 = 130;

pub(super) struct Plot {
    pub(super) name: String,
    /// Its place in `qpos`, `qvel`, `ctrl` and the readings, one after the other.
    index: usize,
    /// Times and values.
    points: VecDeque<(f64, f32)>,
}

impl Plot {
    pub(super) fn new<S: Scalar>(model: &Model<'_, S>, name: &str) -> Result<Self> {
        let controls =
            (0..model.nu() as u32).map(|index| format!("ctrl.{}", label(model, ItemKind::Actuator, index)));
        let names = [state_columns(model), controls.collect(), sensor_columns(model)].concat();
        let index = names.iter().position(|other| other == name).ok_or_else(|| {
            Error::new(format!(
                "there is no value {name:?} to plot; the model has {:.2000}",
                names.join(", ")
            ))
        })?;
        Ok(Self { name: name.into(), index, points: VecDeque::new() })
    }

    pub(super) fn record<S: Scalar>(&mut self, time: f64, world: &World<'_, S>) {
        let mut values = world.qpos().iter().chain(world.qvel()).chain(world.ctrl()).chain(world.readings());
        while self.points.pop_back_if(|point| point.0 >= time).is_some() {}
        while self.points.pop_front_if(|point| point.0 < time - SPAN).is_some() {}
        self.points.extend(values.nth(self.index).map(|value| (time, value.to_f32())));
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, [left, top]: [i32; 2], width: i32) {
        const MARGIN: i32 = 8;
        canvas.fill([left, top], [width, HEIGHT.into()], BACKGROUND);
        let Some(&(now, latest)) = self.points.back() else { return };
        let (low, high) =
            self.points.iter().fold((latest, latest), |(low, high), p| (p.1.min(low), p.1.max(high)));
        let (corner, size) = (
            [left + MARGIN, top + MARGIN + LETTER[1]],
            [width - 2 * MARGIN, i32::from(HEIGHT) - 2 * MARGIN - LETTER[1]],
        );
        canvas.fill(corner, size, TRACK);
        canvas.text([corner[0], top + MARGIN], &format!("{} = {latest:.4}", self.name), TEXT);
        canvas.text(corner, &format!("{high:.4}"), DIM);
        canvas.text([corner[0], corner[1] + size[1] - LETTER[1]], &format!("{low:.4}"), DIM);
        let place = |&(time, value): &(f64, f32)| {
            let shares = [
                1.0 - ((now - time) / SPAN) as f32,
                if high > low { (high - value) / (high - low) } else { 0.5 },
            ];
            [0, 1].map(|axis| corner[axis] as f32 + shares[axis] * (size[axis] - 1) as f32)
        };
        for (from, to) in self.points.iter().zip(self.points.iter().skip(1)) {
            canvas.line(place(from), place(to), 1, ACCENT);
        }
    }
}
