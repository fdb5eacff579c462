//! Pixels, with lines, boxes and text drawn on them.

use std::convert::Infallible;

use embedded_graphics::mono_font::MonoTextStyle;
use embedded_graphics::mono_font::iso_8859_1::FONT_7X13;
use embedded_graphics::pixelcolor::Rgb888;
use embedded_graphics::prelude::*;
use embedded_graphics::primitives::{Line, PrimitiveStyle, Rectangle};
use embedded_graphics::text::{Baseline, Text};

/// The width of a character, and the height of a line of them.
pub(super) const LETTER: [i32; 2] = [7, 16];

/// Red, green and blue, as `0xRRGGBB`.
pub(super) type Colour = u32;

#[derive(Default)]
pub(super) struct Canvas {
    pub(super) size: [u16; 2],
    pub(super) pixels: Vec<Colour>,
}

fn rgb(colour: Colour) -> Rgb888 {
    let [_, red, green, blue] = colour.to_be_bytes();
    Rgb888::new(red, green, blue)
}

impl Canvas {
    pub(super) fn fill(&mut self, corner: [i32; 2], size: [i32; 2], colour: Colour) {
        let area = Rectangle::new(corner.into(), size.map(|side| side.max(0) as u32).into());
        let Ok(()) = self.fill_solid(&area, rgb(colour));
    }

    pub(super) fn text(&mut self, corner: [i32; 2], text: &str, colour: Colour) {
        let style = MonoTextStyle::new(&FONT_7X13, rgb(colour));
        let Ok(_) = Text::with_baseline(text, corner.into(), style, Baseline::Top).draw(self);
    }

    /// Draws the part of a line that is on the canvas.
    pub(super) fn line(&mut self, from: [f32; 2], to: [f32; 2], width: u32, colour: Colour) {
        let (mut enter, mut leave) = (0.0, 1.0);
        for axis in 0..2 {
            let [a, b] =
                [-1.0, self.size[axis].into()].map(|edge| (edge - from[axis]) / (to[axis] - from[axis]));
            (enter, leave) = (a.min(b).max(enter), a.max(b).min(leave));
        }
        let at = |share: f32| [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]));
        let ends = [at(enter), at(leave)];
        if enter <= leave && ends.as_flattened().iter().all(|along| along.abs() < 1e4) {
            let [start, end] = ends.map(|end| Point::from(end.map(|along| along as i32)));
            let style = PrimitiveStyle::with_stroke(rgb(colour), width);
            let Ok(()) = Line::new(start, end).into_styled(style).draw(self);
        }
    }
}

impl OriginDimensions for Canvas {
    fn size(&self) -> Size {
        self.size.map(u32::from).into()
    }
}

impl DrawTarget for Canvas {
    type Color = Rgb888;
    type Error = Infallible;

    fn draw_iter<I: IntoIterator<Item = Pixel<Rgb888>>>(&mut self, pixels: I) -> Result<(), Infallible> {
        let [width, height] = self.size.map(i32::from);
        for Pixel(Point { x, y }, colour) in pixels {
            if (0..width).contains(&x) && (0..height).contains(&y) {
                self.pixels[(y * width + x) as usize] = colour.into_storage();
            }
        }
        Ok(())
    }
}
