//! The parameters of a unit.

use std::fmt;

use kinray_core::ray::{Facet, Fixed, Float, GRID_BITS, Goal, Hierarchy, Hit, MAX_DEPTH, Ray, Shapes, Trace};
use kinray_hal::rtu::map;

use crate::netlist::index_bits;
use crate::{Design, Error, Result, node, unit};

/// The arithmetic of the node test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Number {
    /// IEEE 754 binary32, as `kinray_core::ray::Float`.
    Float,
    /// Integers sized for 18×18 multipliers, as `kinray_core::ray::Fixed`.
    Fixed,
}

impl Number {
    /// The bits of a grid that it reads. A tree built with this many loses least.
    pub fn grid_bits(self) -> u32 {
        match self {
            Self::Float => GRID_BITS,
            Self::Fixed => Fixed::GRID_BITS,
        }
    }

    /// The closest hit as software finds it in this arithmetic, which is the unit's reference.
    pub fn trace(self, scene: &Hierarchy, ray: &Ray, shapes: &impl Shapes) -> Trace {
        match self {
            Self::Float => scene.trace(Float, ray, Goal::Closest, shapes),
            Self::Fixed => scene.trace(Fixed, ray, Goal::Closest, shapes),
        }
    }

    /// Where on its triangle such a hit lies, as a wide hit tells.
    pub fn facet(self, scene: &Hierarchy, ray: &Ray, hit: &Hit) -> Option<Facet> {
        match self {
            Self::Float => scene.facet(Float, ray, hit),
            Self::Fixed => scene.facet(Fixed, ray, hit),
        }
    }
}

/// How a unit meets the rest of a system.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interface {
    /// AXI4-Lite registers, rays and hits on AXI4-Stream or by DMA, and a cached AXI4 master for nodes.
    Axi,
    /// Four SPI pins and a ready pin. The scene is in the unit's own block RAM, or in [`Config::memory`].
    Spi,
}

/// The parameters of a unit. Start from [`Config::new`], and change fields.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Config {
    /// The arithmetic.
    pub number: Number,
    /// 1, 2 or 4. A node takes `4 / lanes` clocks.
    pub lanes: u32,
    /// AXI or SPI.
    pub interface: Interface,
    /// The rays in flight: a power of two from 8 to 1,024.
    pub rays: u32,
    /// The entries of each ray's stack, one for each level of inner nodes: 2 to 32.
    pub stack: u32,
    /// The nodes in block RAM, as a cache or as the whole scene: a power of two from 16 to 65,536.
    pub nodes: u32,
    /// Behind SPI, the nodes of an outside memory on an AXI4 master: a power of two from 16 to 2²³.
    pub memory: Option<u32>,
    /// Whether it scores poses.
    pub scoring: bool,
    /// Behind AXI, whether a hit has eight words, with its place on the triangle and the side that it is on.
    pub wide_hits: bool,
    /// The most directions in a scan: a power of two from 16 to 2,048.
    pub scan: u32,
    /// The width of the AXI master's data: a power of two from 32 to 512.
    pub axi_data_bits: u32,
    /// The width of its addresses: 32 to 64.
    pub axi_address_bits: u32,
    /// The width of its IDs, 1 to 8. It has a read outstanding for each ID.
    pub axi_id_bits: u32,
}

impl Config {
    /// A unit behind AXI of this arithmetic and number of lanes, with sizes that suit them.
    pub fn new(number: Number, lanes: u32) -> Self {
        Self {
            number,
            lanes,
            interface: Interface::Axi,
            rays: lanes.saturating_mul(32),
            stack: 2 * MAX_DEPTH,
            nodes: 2048,
            memory: None,
            scoring: true,
            wide_hits: false,
            scan: 1024,
            axi_data_bits: if lanes == 1 { 64 } else { 512 },
            axi_address_bits: 32,
            axi_id_bits: if lanes == 1 { 4 } else { 6 },
        }
    }

    /// The clocks from one node to the next.
    pub(crate) fn beats(&self) -> u32 {
        4 / self.lanes
    }

    /// The bits of a tag inside the unit. The top one marks the scanner's rays, and behind AXI the next DMA's.
    pub(crate) fn tag_bits(&self) -> u32 {
        1 + if self.interface == Interface::Axi { map::TAG_BITS + 1 } else { index_bits(self.scan) }
    }

    pub(crate) fn has_cache(&self) -> bool {
        self.interface == Interface::Axi || self.memory.is_some()
    }

    /// The nodes that a host can write through the scene window.
    pub(crate) fn scene_capacity(&self) -> u32 {
        if self.interface == Interface::Axi { 0 } else { self.memory.unwrap_or(self.nodes) }
    }

    /// The clocks from a request for a node that is at hand to its reply.
    pub(crate) fn fetch_clocks(&self) -> u32 {
        if self.has_cache() { 3 } else { 0 }
    }

    /// The bits of a hit on the stream or in memory.
    pub(crate) fn hit_bits(&self) -> u32 {
        if self.wide_hits { 256 } else { 128 }
    }

    /// The width of the DMA master's data.
    pub(crate) fn dma_bits(&self) -> u32 {
        self.axi_data_bits.min(128)
    }

    fn validate(&self) -> Result<()> {
        let ranges = [
            ("lanes", self.lanes, 1..=4, true),
            ("rays in flight", self.rays, 8..=1024, true),
            ("the stack's depth", self.stack, 2..=32, false),
            ("the nodes of the cache or scene memory", self.nodes, 16..=65_536, true),
            ("the nodes of the outside memory", self.memory.unwrap_or(16), 16..=1 << 23, true),
            ("the directions of a scan", self.scan, 16..=2048, true),
            ("the AXI data width", self.axi_data_bits, 32..=512, true),
            ("the AXI address width", self.axi_address_bits, 32..=64, false),
            ("the AXI ID width", self.axi_id_bits, 1..=8, false),
        ];
        for (name, value, range, is_power) in ranges {
            if !range.contains(&value) || (is_power && !value.is_power_of_two()) {
                let kind = if is_power { "a power of two " } else { "" };
                let (low, high) = range.into_inner();
                return Err(Error::Config(format!("{name} must be {kind}from {low} to {high}, not {value}")));
            }
        }
        match self.interface {
            Interface::Spi if self.wide_hits => Err(Error::Config("wide hits need a unit behind AXI".into())),
            Interface::Axi if self.memory.is_some() => {
                Err(Error::Config("only a unit behind SPI writes its own memory".into()))
            }
            _ => Ok(()),
        }
    }

    /// The whole unit.
    pub fn unit(&self) -> Result<Design> {
        self.validate()?;
        Ok(unit::design(self))
    }

    /// The node pipeline by itself.
    pub(crate) fn node_pipeline(&self) -> Result<Design> {
        self.validate()?;
        Ok(Design::build(node::PIPELINE, |m| node::pipeline(m, self)))
    }
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { lanes, rays, stack, nodes, axi_data_bits, .. } = self;
        let number = if self.number == Number::Float { "f32" } else { "fixed point" };
        let plural = if *lanes == 1 { "" } else { "s" };
        write!(f, "{number}, {lanes} lane{plural}, {rays} rays in flight, stacks of {stack}, ")?;
        match (self.has_cache(), self.memory) {
            (false, _) => write!(f, "{nodes} nodes of scene")?,
            (true, None) => write!(f, "{nodes} nodes of cache, {axi_data_bits}-bit memory")?,
            (true, Some(all)) => write!(f, "{nodes} nodes of cache, {all} in {axi_data_bits}-bit memory")?,
        }
        f.write_str(if self.wide_hits { ", wide hits" } else { "" })
    }
}
