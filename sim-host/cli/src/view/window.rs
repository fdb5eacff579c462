//! The window itself: pixels out, keys and the mouse in.

use std::sync::mpsc::{Receiver, Sender, channel};

use minifb::{InputCallback, Key, MouseButton, MouseMode, WindowOptions};

use super::canvas::Canvas;
use crate::{Error, Result};

/// What the user did since the last picture.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Input {
    pub(super) keys: Vec<Key>,
    pub(super) pointer: [f32; 2],
    pub(super) left: bool,
    pub(super) right: bool,
    /// Notches away from the user.
    pub(super) wheel: f32,
}

pub(super) struct Window {
    window: minifb::Window,
    keys: Receiver<Key>,
}

/// Queues keys, so that one which is pressed and let go during a picture is not lost.
struct Keys(Sender<Key>);

impl InputCallback for Keys {
    fn add_char(&mut self, _: u32) {}

    fn set_key_state(&mut self, key: Key, is_down: bool) {
        if is_down {
            let _ = self.0.send(key);
        }
    }
}

impl Window {
    pub(super) fn open(title: &str, [width, height]: [u16; 2]) -> Result<Self> {
        let options = WindowOptions { resize: true, ..WindowOptions::default() };
        let mut window =
            minifb::Window::new(title, width.into(), height.into(), options).map_err(|cause| {
                Error::new(format!(
                    "cannot open a window ({cause:?}); with no display, `kinray render` draws to a file"
                ))
            })?;
        let (sender, keys) = channel();
        window.set_input_callback(Box::new(Keys(sender)));
        window.set_target_fps(60);
        Ok(Self { window, keys })
    }

    pub(super) fn size(&self) -> [u16; 2] {
        <[usize; 2]>::from(self.window.get_size()).map(|pixels| pixels.clamp(1, 8192) as u16)
    }

    /// Shows a picture, and gives what the user did, unless they closed the window.
    pub(super) fn show(&mut self, canvas: &Canvas) -> Result<Option<Input>> {
        let (window, [width, height]) = (&mut self.window, canvas.size.map(usize::from));
        window.update_with_buffer(&canvas.pixels, width, height).map_err(Error::new)?;
        Ok(window.is_open().then(|| Input {
            keys: self.keys.try_iter().collect(),
            pointer: window.get_mouse_pos(MouseMode::Pass).unwrap_or_default().into(),
            left: window.get_mouse_down(MouseButton::Left),
            right: window.get_mouse_down(MouseButton::Right) || window.get_mouse_down(MouseButton::Middle),
            wheel: window.get_scroll_wheel().map_or(0.0, |(_, turn)| turn.clamp(-1.0, 1.0)),
        }))
    }
}
