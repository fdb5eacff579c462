//! The driver of the ray tracing unit (RTU), over SPI or memory-mapped registers.
//!
//! The unit finds triangles. Primitive shapes come back as candidates, which the driver finishes in
//! software, so every hit is the one that [`Hierarchy::trace`] gives. Nothing here allocates.
//!
//! ```no_run
//! # use kinray_core::ray::{Hierarchy, NoShapes, Transform};
//! # use kinray_hal::rtu::{Error, Rtu, Scan, Spi, SpiError};
//! # fn lidar<D: embedded_hal::spi::SpiDevice>(device: D, scene: Hierarchy, pose: Transform, beams: &[[f32; 3]; 360])
//! #     -> Result<(), Error<SpiError<D::Error>>> {
//! let mut rtu = Rtu::new(Spi(device))?;
//! rtu.upload(&scene)?;
//! let mut lidar = rtu.scanner(beams)?;
//! let mut distances = [0.0; 360];
//! // After each refit:
//! lidar.update(&scene)?;
//! lidar.scan(&Scan::from(pose).within(0.1, 12.0), &scene, &NoShapes, &mut distances)?;
//! # Ok(()) }
//! ```

mod beams;
mod bus;
mod cast;
mod dma;
mod follow;
pub mod map;
mod outline;
mod scan;
mod score;

use kinray_core::ray::{Hierarchy, Node, RangeError};
use zerocopy::transmute_ref;

pub use self::beams::{BeamModel, RangeUnit};
pub use self::bus::{Bus, Mmio, Spi, SpiError};
pub use self::cast::Caster;
pub use self::map::Fault;
use self::map::{command, feature};
pub use self::outline::Outline;
pub use self::scan::{Scan, Scanner, Started};
pub use self::score::{Measurement, PoseScorer, ScoreError, Scorer};

/// Why the driver failed. `E` is its bus's error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error<E> {
    /// The bus failed.
    #[error("{0}")]
    Bus(#[from] E),
    /// What answers is not an RTU with this version of the map.
    #[error("no RTU answers: its identity register reads {0:#010x}")]
    Identity(u32),
    /// The unit was generated without what the call needs.
    #[error("the unit has no {0}; generate it anew")]
    Lacks(&'static str),
    /// The unit's memory is too small for the scene. A unit behind AXI has none: use [`Rtu::attach`].
    #[error("the scene has {needed} nodes, but the unit holds {capacity}")]
    SceneTooLarge {
        /// The scene's nodes.
        needed: usize,
        /// The unit's.
        capacity: usize,
    },
    /// The scene is not the one that was uploaded.
    #[error("the scene is not the one that the unit holds; upload it")]
    OtherScene,
    /// What [`Rtu::load`] was given is not a whole file of nodes.
    #[error("this is not a whole file of nodes; write it anew with `kinray rtu nodes`")]
    File,
    /// A ray came to a shape, in a call that has no software to finish it.
    #[error("a ray came to a shape that is no mesh; tessellate the scene's primitives and planes")]
    Shape,
    /// 16-bit ranges were asked of a scan whose rays have no end.
    #[error("16-bit ranges need a greatest distance; give the scan one with `within`")]
    Endless,
    /// The memory answered DMA with an error, or an address is no multiple of 64.
    #[error("the rays and their hits must be in memory that the unit can reach, at multiples of 64")]
    Memory,
    /// The unit's table is too small for the pattern.
    #[error("the pattern has {needed} directions, but the unit holds {capacity}")]
    PatternTooLarge {
        /// The pattern's directions.
        needed: usize,
        /// The unit's.
        capacity: usize,
    },
    /// There are not as many places for results as there are rays.
    #[error("there must be one result for each ray")]
    Length,
    /// The unit gave up on a ray.
    #[error("the unit gave up on ray {ray}: {fault}")]
    Ray {
        /// Its index.
        ray: usize,
        /// Why.
        fault: Fault,
    },
    /// The unit computes in fixed point, and the scene or a ray is outside that format's range.
    #[error("{0}")]
    Range(RangeError),
    /// The unit stayed busy for all the polls that [`Rtu::set_patience`] allows.
    #[error("the unit stays busy; check that its memory answers and that its hit stream is read")]
    Timeout,
}

/// What the unit has counted since they were cleared. Each wraps at 2³².
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Rays finished.
    pub rays: u32,
    /// Nodes tested.
    pub nodes: u32,
    /// Nodes read over AXI.
    pub misses: u32,
    /// Turns in which the unit held rays but its pipeline got nothing.
    pub stalls: u32,
    /// Clocks in which the unit held rays.
    pub clocks: u32,
}

/// An RTU on a bus.
#[derive(Debug)]
pub struct Rtu<B> {
    bus: B,
    is_fixed_point: bool,
    features: u32,
    scan_capacity: usize,
    scene_capacity: usize,
    /// The mesh nodes and all the nodes of the scene that was uploaded.
    uploaded: Option<(usize, usize)>,
    patience: u32,
}

type Result<T, B> = core::result::Result<T, Error<<B as Bus>::Error>>;

impl<B: Bus> Rtu<B> {
    /// Checks that a unit answers, and reads its sizes.
    pub fn new(mut bus: B) -> Result<Self, B> {
        let mut words = [0; 4];
        bus.read(map::IDENTITY, &mut words)?;
        let [identity, number, scan, scene] = words;
        if identity != map::IDENTITY_VALUE || scan < 4 {
            return Err(Error::Identity(identity));
        }
        let mut rtu = Self {
            bus,
            is_fixed_point: number == 1,
            features: 0,
            scan_capacity: scan as usize,
            scene_capacity: scene as usize,
            uploaded: None,
            patience: 1 << 22,
        };
        rtu.features = rtu.register(map::FEATURES)?;
        rtu.require(feature::RANGES, "`PROGRESS` register")?;
        Ok(rtu)
    }

    fn register(&mut self, offset: u32) -> Result<u32, B> {
        let mut word = [0];
        self.bus.read(offset, &mut word)?;
        Ok(word[0])
    }

    fn require(&self, feature: u32, name: &'static str) -> Result<(), B> {
        if self.features & feature != 0 { Ok(()) } else { Err(Error::Lacks(name)) }
    }

    /// The bus, for registers that the driver leaves alone.
    pub fn bus(&mut self) -> &mut B {
        &mut self.bus
    }

    /// Gives the bus back.
    pub fn release(self) -> B {
        self.bus
    }

    /// Whether the unit computes in fixed point, and so gives the hits of a
    /// [`FixedScene`](kinray_core::ray::FixedScene).
    pub fn is_fixed_point(&self) -> bool {
        self.is_fixed_point
    }

    /// A fixed-point unit misses a tree that is out of a ray's range, so the driver refuses such rays.
    fn check_range(&self, scene: &Outline, origins: impl IntoIterator<Item = [f32; 3]>) -> Result<(), B> {
        if self.is_fixed_point { scene.check_fixed(origins).map_err(Error::Range) } else { Ok(()) }
    }

    /// Sets how many times a call polls a busy unit before it gives up: 2²² at first.
    pub fn set_patience(&mut self, polls: u32) {
        self.patience = polls;
    }

    /// Sends a whole scene to a unit behind SPI.
    pub fn upload(&mut self, scene: &Hierarchy) -> Result<(), B> {
        let sizes = sizes(scene);
        self.make_room(sizes.1)?;
        self.send(0, scene.mesh_nodes())?;
        self.send_top(scene)?;
        self.uploaded = Some(sizes);
        Ok(())
    }

    /// Sends only what a refit changes: the top tree, with the instances' poses.
    pub fn update(&mut self, scene: &Hierarchy) -> Result<(), B> {
        if self.uploaded != Some(sizes(scene)) {
            return Err(Error::OtherScene);
        }
        self.detach()?;
        self.send_top(scene)
    }

    /// Sends a file of `kinray rtu nodes` to a unit behind SPI, 64 bytes at a time, so the scene need not fit in
    /// this processor's memory. A file that is cut short or damaged leaves the unit with no scene.
    pub fn load(&mut self, file: impl IntoIterator<Item = [u8; 64]>) -> Result<Outline, B> {
        let mut lines = file.into_iter();
        let mut reader = lines.next().as_ref().and_then(outline::Reader::new).ok_or(Error::File)?;
        let count = reader.outline.nodes();
        self.make_room(count as usize)?;
        for (line, index) in lines.take(count as usize).zip(0..) {
            self.send(index, &[reader.node(line)])?;
        }
        let outline = reader.finish().ok_or(Error::File)?;
        self.bus.write(map::NODE_COUNT, &[count])?;
        Ok(outline)
    }

    fn make_room(&mut self, needed: usize) -> Result<(), B> {
        if needed > self.scene_capacity {
            return Err(Error::SceneTooLarge { needed, capacity: self.scene_capacity });
        }
        self.uploaded = None;
        self.detach()
    }

    /// Until the last node has arrived the unit has no scene, so a failure cannot leave half of one.
    fn detach(&mut self) -> Result<(), B> {
        self.settle()?;
        Ok(self.bus.write(map::NODE_COUNT, &[0])?)
    }

    fn send(&mut self, first: usize, nodes: &[Node]) -> Result<(), B> {
        Ok(self.bus.write(map::SCENE + (first * size_of::<Node>()) as u32, transmute_ref!(nodes))?)
    }

    fn send_top(&mut self, scene: &Hierarchy) -> Result<(), B> {
        let (meshes, all) = sizes(scene);
        self.send(meshes, scene.top_nodes())?;
        self.send(all - 1, &[scene.entry()])?;
        Ok(self.bus.write(map::NODE_COUNT, &[all as u32])?)
    }

    /// Points a unit behind AXI at `count` nodes of [`Hierarchy::flat_nodes`], at a bus address that is a
    /// multiple of 64. The caller has put them there, and cleaned the processor's cache of them.
    pub fn attach(&mut self, address: u64, count: u32) -> Result<(), B> {
        self.settle()?;
        self.bus.write(map::NODE_COUNT, &[count, address as u32, (address >> 32) as u32])?;
        self.invalidate()
    }

    /// Empties the cache, as is needed after nodes in memory have changed. Later rays wait for it.
    pub fn invalidate(&mut self) -> Result<(), B> {
        Ok(self.bus.write(map::COMMAND, &[command::INVALIDATE])?)
    }

    /// Reads the counters, and clears them.
    pub fn take_counters(&mut self) -> Result<Counters, B> {
        let mut words = [0; 5];
        self.bus.read(map::RAYS, &mut words)?;
        self.bus.write(map::COMMAND, &[command::CLEAR_COUNTERS])?;
        let [rays, nodes, misses, stalls, clocks] = words;
        Ok(Counters { rays, nodes, misses, stalls, clocks })
    }
}

/// The mesh nodes and all the nodes of a scene.
fn sizes(scene: &Hierarchy) -> (usize, usize) {
    let meshes = scene.mesh_nodes().len();
    (meshes, meshes + scene.top_nodes().len() + 1)
}
