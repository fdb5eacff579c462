//! The panel at the window's right: the state of the run, the keys, and a slider for each control.

use std::f32::consts::PI;

use kinray_core::math::Scalar;
use kinray_core::model::{Actuator, ItemKind, JointId, Model};

use super::canvas::{Canvas, Colour, LETTER};
use crate::label;

pub(super) const BACKGROUND: Colour = 0x20_24_2c;
pub(super) const TRACK: Colour = 0x30_36_42;
pub(super) const TEXT: Colour = 0xe8_ea_ee;
pub(super) const DIM: Colour = 0x98_a0_b0;
pub(super) const ACCENT: Colour = 0xf2_a0_20;

pub(super) const WIDTH: u16 = 280;
const MARGIN: i32 = 12;
const INSIDE: i32 = WIDTH as i32 - 2 * MARGIN;
/// The lines of text above the sliders.
pub(super) const LINES: usize = 15;
const FIRST_SLIDER: i32 = 2 * MARGIN + LINES as i32 * LETTER[1];
const SLIDER_HEIGHT: i32 = 22;

pub(super) struct Slider {
    pub(super) name: String,
    range: [f32; 2],
}

pub(super) struct Panel {
    pub(super) sliders: Vec<Slider>,
    /// Where the panel starts.
    pub(super) left: i32,
    /// The slider at the top.
    first: usize,
}

impl Panel {
    /// A control with no range takes that of its joint if it is a position, and that of its force if it is one.
    pub(super) fn new<S: Scalar>(model: &Model<'_, S>) -> Self {
        let slider = |(index, actuator): (u32, &Actuator<S>)| {
            let name = label(model, ItemKind::Actuator, index);
            let joint =
                model.find(ItemKind::Joint, &name).and_then(|joint| model.joint(JointId(joint)).range);
            let implied = match actuator.bias.map(|gain| gain != S::ZERO) {
                [_, true, _] => joint,
                [_, false, false] if actuator.gain[0] == S::ONE => Some(actuator.force_range),
                _ => None,
            };
            let ranges = [Some(actuator.control_range), implied].into_iter().flatten();
            let bounded =
                ranges.map(|range| range.map(S::to_f32)).find(|[low, high]| (high - low).is_finite());
            // Only a rotor has one bound.
            let otherwise = if actuator.control_range[0] == S::ZERO { [0.0, 30_000.0] } else { [-PI, PI] };
            Slider { name, range: bounded.unwrap_or(otherwise) }
        };
        Self { sliders: (0..).zip(model.actuators()).map(slider).collect(), left: 0, first: 0 }
    }

    pub(super) fn scroll(&mut self, notches: f32) {
        let moved = self.first.saturating_add_signed(-notches.round() as isize);
        self.first = moved.min(self.sliders.len().saturating_sub(1));
    }

    /// The slider under a pointer that is in the panel.
    pub(super) fn slider_at(&self, [_, y]: [f32; 2]) -> Option<usize> {
        let row = usize::try_from((y as i32 - FIRST_SLIDER).div_euclid(SLIDER_HEIGHT)).ok()?;
        Some(self.first + row).filter(|&slider| slider < self.sliders.len())
    }

    pub(super) fn value_at(&self, slider: usize, [x, _]: [f32; 2]) -> f32 {
        let [low, high] = self.sliders[slider].range;
        low + (high - low) * ((x - (self.left + MARGIN) as f32) / INSIDE as f32).clamp(0.0, 1.0)
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, lines: &[(String, Colour); LINES], controls: &[f32]) {
        let (left, height) = (self.left + MARGIN, i32::from(canvas.size[1]));
        canvas.fill([self.left, 0], [WIDTH.into(), height], BACKGROUND);
        for (top, (line, colour)) in (MARGIN..).step_by(LETTER[1] as usize).zip(lines) {
            canvas.text([left, top], line, *colour);
        }
        let rows = self.sliders.iter().zip(controls).skip(self.first);
        for (top, (Slider { name, range: [low, high] }, value)) in
            (FIRST_SLIDER..height).step_by(SLIDER_HEIGHT as usize).zip(rows)
        {
            let knob = (((value - low) / (high - low)).clamp(0.0, 1.0) * (INSIDE - 3) as f32) as i32;
            canvas.fill([left, top], [INSIDE, SLIDER_HEIGHT - 3], TRACK);
            canvas.fill([left, top], [knob, SLIDER_HEIGHT - 3], 0x50_48_3c);
            canvas.fill([left + knob, top], [3, SLIDER_HEIGHT - 3], ACCENT);
            canvas.text([left + 5, top + 3], &format!("{name:25.25}{value:10.3}"), TEXT);
        }
    }
}
