//! The viewer's loop: take the user's input, move time on, and draw.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use kinray_core::math::{Scalar, Vec3};
use kinray_core::model::{BodyId, ItemKind};
use kinray_core::scene::Simulation;
use minifb::Key;

use super::canvas::{Canvas, Colour};
use super::grab::Grab;
use super::panel::{self, ACCENT, DIM, LINES, Panel, TEXT};
use super::plot::{self, Plot};
use super::screen::Screen;
use super::window::{Input, Window};
use super::{Viewer, overlay};
use crate::render::{Camera, Stage};
use crate::{Clock, Error, Recording, Result, State};

/// The most that steps may take of each picture's time. Past it, the run falls behind the clock.
const STEPPING: Duration = Duration::from_millis(30);
/// How long nothing must move before the picture is refined.
const REST: Duration = Duration::from_millis(200);
const SLEEPER: [f32; 4] = [0.25, 0.3, 0.6, 1.0];

/// Where states come from.
pub(super) enum Source<'s, 'a, S: Scalar> {
    Steps(&'s mut dyn FnMut(&mut Simulation<'a, S>)),
    Recording(&'s Recording<S>),
    Elsewhere(&'s mut dyn FnMut(&mut Simulation<'a, S>) -> Result<()>),
}

/// What a held button does.
enum Drag<S> {
    Orbit,
    Pan,
    Slider(usize),
    Body(Grab<S>),
    Nothing,
}

/// What is drawn besides the scene.
#[derive(Clone, Copy, PartialEq)]
struct Overlays {
    contacts: bool,
    sleepers: bool,
    rays: bool,
    /// The level of the trees, from 1; 0 is none.
    boxes: u32,
}

/// All that the ray traced picture depends on: the view, each body's pose, and whether it shows as a sleeper.
type Sight<S> = (Camera, [u16; 2], Vec<([S; 7], bool)>);

pub(super) struct Session<'s, 'a, S: Scalar> {
    viewer: &'s Viewer,
    simulation: &'s mut Simulation<'a, S>,
    source: Source<'s, 'a, S>,
    /// A snapshot, which a reset restores.
    start: Vec<u8>,
    paused: bool,
    speed: f64,
    /// The time that the run is behind the clock.
    owed: f64,
    /// Why the last step failed.
    trouble: Option<String>,
    screen: Screen,
    /// What was last traced, and when, unless it has been refined since.
    traced: Option<(Sight<S>, Option<Instant>)>,
    /// Where the tracked entity was at the last picture.
    anchor: Vec3<f32>,
    panel: Panel,
    plots: Vec<Plot>,
    overlays: Overlays,
    drag: Option<Drag<S>>,
    pointer: [f32; 2],
}

impl<'s, 'a, S: Scalar> Session<'s, 'a, S> {
    pub(super) fn new(
        viewer: &'s Viewer,
        simulation: &'s mut Simulation<'a, S>,
        source: Source<'s, 'a, S>,
    ) -> Result<Self> {
        let mut start = vec![0; simulation.world.snapshot_bytes()];
        simulation.world.save(&mut start).map_err(Error::new)?;
        let plots =
            viewer.plots.iter().map(|name| Plot::new(&simulation.model, name)).collect::<Result<_>>()?;
        let mut panel = Panel::new(&simulation.model);
        panel.sliders.retain(|_| matches!(source, Source::Steps(_)));
        Ok(Self {
            viewer,
            simulation,
            source,
            start,
            paused: viewer.paused,
            speed: 1.0,
            owed: 0.0,
            trouble: None,
            screen: Screen::new(viewer.camera, viewer.size),
            traced: None,
            anchor: Vec3::ZERO,
            panel,
            plots,
            overlays: Overlays { contacts: false, sleepers: true, rays: true, boxes: 0 },
            drag: None,
            pointer: [0.0; 2],
        })
    }

    pub(super) fn run(mut self) -> Result<()> {
        let name = self.simulation.model.name(ItemKind::Model, 0).unwrap_or("model");
        let mut window = Window::open(&format!("{} - kinray", name.escape_debug()), self.viewer.size)?;
        let (mut canvas, mut clock) = (Canvas::default(), Instant::now());
        self.lay_out(&mut canvas, window.size());
        self.frame()?;
        self.observe();
        loop {
            self.lay_out(&mut canvas, window.size());
            self.draw(&mut canvas)?;
            let Some(input) = window.show(&canvas)? else { return Ok(()) };
            self.point(&input);
            for &key in &input.keys {
                if matches!(key, Key::Escape | Key::Q) {
                    return Ok(());
                }
                self.press(key)?;
            }
            let elapsed = std::mem::replace(&mut clock, Instant::now()).elapsed();
            if !self.paused {
                self.advance(elapsed.as_secs_f64().min(0.1) * self.speed)?;
            }
        }
    }

    fn lay_out(&mut self, canvas: &mut Canvas, size: [u16; 2]) {
        canvas.size = size;
        canvas.pixels.resize(usize::from(size[0]) * usize::from(size[1]), 0);
        let taken = [panel::WIDTH, if self.plots.is_empty() { 0 } else { plot::HEIGHT }];
        self.screen.size = [0, 1].map(|axis| size[axis].saturating_sub(taken[axis]).max(1));
        self.panel.left = self.screen.size[0].into();
    }

    fn frame(&mut self) -> Result<()> {
        let corners = Stage::of(self.simulation, self.viewer.groups)?.corners(self.viewer.tracked);
        self.screen.camera = self.screen.camera.framing(&corners, self.screen.size);
        // What moves needs room to move in.
        self.screen.zoom(-3.0);
        self.anchor = self.tracked_position();
        Ok(())
    }

    fn tracked_position(&self) -> Vec3<f32> {
        self.viewer.tracked.map_or(Vec3::ZERO, |entity| self.simulation.pose(entity).position.map(S::to_f32))
    }

    fn point(&mut self, input: &Input) {
        let Input { pointer, .. } = *input;
        let moved =
            [0, 1].map(|axis| pointer[axis] - std::mem::replace(&mut self.pointer[axis], pointer[axis]));
        let in_panel = pointer[0] >= self.panel.left as f32;
        if in_panel {
            self.panel.scroll(input.wheel)
        } else {
            self.screen.zoom(input.wheel)
        }
        match &mut self.drag {
            _ if !input.left && !input.right => self.drag = None,
            None => self.drag = Some(self.take_hold(input, in_panel)),
            Some(Drag::Orbit) => self.screen.orbit(moved),
            Some(Drag::Pan) => self.screen.pan(moved),
            Some(Drag::Body(grab)) => {
                grab.goal = self.screen.unproject(pointer, grab.depth);
                grab.carry(self.simulation, self.paused);
            }
            Some(_) => {}
        }
        if let Some(Drag::Slider(slider)) = self.drag {
            self.simulation.world.ctrl_mut()[slider] = S::from_f32(self.panel.value_at(slider, pointer));
        }
    }

    fn take_hold(&mut self, &Input { pointer, left, .. }: &Input, in_panel: bool) -> Drag<S> {
        match (in_panel.then(|| self.panel.slider_at(pointer)), left) {
            (Some(Some(slider)), true) => Drag::Slider(slider),
            (Some(Some(slider)), false) => {
                let name = format!("ctrl.{}", self.panel.sliders[slider].name);
                if self.plots.extract_if(.., |plot| plot.name == name).count() == 0 {
                    self.plots.extend(Plot::new(&self.simulation.model, &name));
                }
                Drag::Nothing
            }
            (Some(None), _) => Drag::Nothing,
            (None, false) => Drag::Pan,
            (None, true) => {
                let picked = self.screen.pick(pointer).filter(|_| matches!(self.source, Source::Steps(_)));
                let grab = picked.and_then(|(geom, depth)| {
                    let body = self.simulation.model.geom(geom).body;
                    Grab::new(self.simulation, body, self.screen.unproject(pointer, depth), depth)
                });
                grab.map_or(Drag::Orbit, Drag::Body)
            }
        }
    }

    fn press(&mut self, key: Key) -> Result<()> {
        let Simulation { model, world, .. } = &mut *self.simulation;
        match key {
            Key::Space => self.paused ^= true,
            Key::Right => {
                (self.paused, self.owed) = (true, 0.0);
                let timestep = model.options.timestep.to_f64();
                self.advance(timestep)?;
            }
            Key::Backspace => {
                world.restore(model, &self.start).map_err(Error::new)?;
                self.observe();
            }
            Key::Up => self.speed = (self.speed * 2.0).min(16.0),
            Key::Down => self.speed = (self.speed / 2.0).max(1.0 / 64.0),
            Key::F => self.frame()?,
            Key::C => self.overlays.contacts ^= true,
            Key::Z => self.overlays.sleepers ^= true,
            Key::R => self.overlays.rays ^= true,
            Key::B => self.overlays.boxes = (self.overlays.boxes + 1) % 6,
            Key::P => {
                let line = serde_json::to_string(&State::of(world)).map_err(Error::new)?;
                // The window is still of use when nothing reads the output.
                let _ = writeln!(io::stdout(), "{line}");
            }
            _ => {}
        }
        Ok(())
    }

    fn advance(&mut self, seconds: f64) -> Result<()> {
        let (timestep, start) = (self.simulation.model.options.timestep.to_f64(), Instant::now());
        self.owed += seconds;
        while self.owed >= timestep {
            self.owed = if start.elapsed() < STEPPING { self.owed - timestep } else { 0.0 };
            match &mut self.source {
                Source::Steps(control) => {
                    control(self.simulation);
                    let stepped = match &self.drag {
                        Some(Drag::Body(grab)) => grab.pulling(self.simulation, Simulation::step),
                        _ => self.simulation.step(),
                    };
                    self.trouble = stepped.err().map(|cause| cause.to_string());
                    if let Some(cause) = &self.trouble {
                        let _ = writeln!(io::stderr(), "warning: paused, since {cause}");
                        (self.paused, self.owed) = (true, 0.0);
                    }
                }
                Source::Recording(run) => {
                    let (time, [first, last]) = (
                        Clock::of(&self.simulation.model).time(self.simulation.world.steps() + 1),
                        run.span(),
                    );
                    run.pose(self.simulation, if time > last + 0.5 * timestep { first } else { time });
                }
                Source::Elsewhere(update) => {
                    self.owed = 0.0;
                    update(self.simulation)?;
                }
            }
            self.record();
        }
        if !matches!(self.source, Source::Steps(_)) {
            self.observe();
        }
        Ok(())
    }

    /// Finds the poses and contacts of a state that was written, not stepped to.
    fn observe(&mut self) {
        let Simulation { model, world, .. } = &mut *self.simulation;
        self.trouble = world.forward(model).err().map(|cause| cause.to_string());
        self.record();
    }

    fn record(&mut self) {
        self.plots.iter_mut().for_each(|plot| plot.record(self.simulation.time(), &self.simulation.world));
    }

    fn trace(&mut self) -> Result<()> {
        let position = self.tracked_position();
        self.screen.camera.target += position - std::mem::replace(&mut self.anchor, position);
        let Simulation { model, world, .. } = &*self.simulation;
        let look = |body| {
            (
                world.dynamics().body_pose(body).to_array(),
                self.overlays.sleepers && world.is_asleep(model, body),
            )
        };
        let bodies = (0..model.count(ItemKind::Body) as u32).map(BodyId).map(look).collect();
        let sight = (self.screen.camera, self.screen.size, bodies);
        let has_moved = match &self.traced {
            Some((old, since)) if *old == sight && since.is_none_or(|since| since.elapsed() < REST) => {
                return Ok(());
            }
            traced => traced.as_ref().is_none_or(|(old, _)| *old != sight),
        };
        let mut stage = Stage::of(self.simulation, self.viewer.groups)?;
        stage
            .props
            .iter_mut()
            .filter(|prop| sight.2[prop.body.index()].1)
            .for_each(|prop| prop.rgba = SLEEPER);
        if has_moved {
            self.screen.sketch(&stage)
        } else {
            self.screen.refine(&stage)
        }
        self.traced = Some((sight, has_moved.then(Instant::now)));
        Ok(())
    }

    fn draw(&mut self, canvas: &mut Canvas) -> Result<()> {
        self.trace()?;
        let (screen, overlays) = (&self.screen, self.overlays);
        screen.paint(canvas);
        if let Some(depth) = overlays.boxes.checked_sub(1) {
            overlay::boxes(self.simulation.rays().map_err(Error::new)?.trees(), depth, screen, canvas);
        }
        if overlays.rays {
            overlay::rays(self.simulation, &self.viewer.scanners, screen, canvas);
        }
        // Without the controls that were applied, the forces of a state from elsewhere are not known.
        let with_forces = matches!(self.source, Source::Steps(_));
        let touching = (!overlays.contacts).then_some(&self.viewer.touching[..]);
        overlay::contacts(self.simulation, touching, with_forces, screen, canvas);
        if let Some(Drag::Body(grab)) = &self.drag {
            screen.line(canvas, [grab.held(self.simulation).map(S::to_f32), grab.goal], 2, ACCENT);
        }
        let [width, height] = screen.size.map(i32::from);
        let edge = |index: usize| width * index as i32 / self.plots.len() as i32;
        for (index, plot) in self.plots.iter().enumerate() {
            plot.draw(canvas, [edge(index), height], edge(index + 1) - edge(index));
        }
        let controls: Vec<_> = self.simulation.world.ctrl().iter().map(|control| control.to_f32()).collect();
        self.panel.draw(canvas, &self.lines(), &controls);
        Ok(())
    }

    fn lines(&self) -> [(String, Colour); LINES] {
        let Overlays { contacts, sleepers, rays, boxes } = self.overlays;
        let switch = |text: &str, is_on: bool| (text.to_owned(), if is_on { ACCENT } else { DIM });
        let state = if self.paused { "paused".into() } else { format!("{}×", self.speed) };
        let touches = self.simulation.world.contacts(&self.simulation.model).count();
        [
            (format!("{:.3} s   {state}", self.simulation.time()), TEXT),
            self.trouble
                .clone()
                .map_or((format!("{touches} contacts"), TEXT), |cause| (cause, overlay::CONTACT)),
            switch("", false),
            switch("space  pause       ->     one step", false),
            switch("up     faster      down   slower", false),
            switch("back   reset       P      print", false),
            switch("F      frame all   Q      quit", false),
            switch("C      all contacts", contacts),
            switch("Z      sleepers in blue", sleepers),
            switch("R      sensor rays", rays),
            switch(&format!("B      BVH boxes, level {boxes}"), boxes > 0),
            switch("", false),
            switch("drag   orbit, or pull a body", false),
            switch("right  drag to pan; on a slider, plot", false),
            switch("wheel  zoom, or scroll the sliders", false),
        ]
    }
}
