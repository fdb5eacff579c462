//! What a driver must know of a scene that it does not hold, and the file that carries a scene's nodes with it.
//!
//! The file is a header of 64 bytes, and then [`Hierarchy::flat_nodes`] as the unit reads them.

use crc::{CRC_32_ISO_HDLC, Crc, Digest};
use kinray_core::ray::{FixedScene, Hierarchy, Node, RangeError};
use zerocopy::{FromBytes, Immutable, IntoBytes, transmute};

const MAGIC: [u8; 4] = *b"KRTN";
const VERSION: u32 = 1;
static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct Header {
    magic: [u8; 4],
    version: u32,
    /// Of all that follows it in the file.
    checksum: u32,
    nodes: u32,
    /// [`FixedScene::reach`], or zero for a scene that is out of that format's range.
    reach: f32,
    zeros: [u32; 11],
}

impl Header {
    fn digest(&self) -> Digest<'static, u32> {
        let mut digest = CRC.digest();
        digest.update(&self.as_bytes()[core::mem::offset_of!(Self, nodes)..]);
        digest
    }
}

/// A scene's count of nodes, and how far out a ray may start in fixed point. Take it anew after a refit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outline {
    nodes: u32,
    reach: Result<f32, RangeError>,
}

impl Outline {
    /// That of a scene, in time linear in its objects.
    pub fn of(scene: &Hierarchy) -> Self {
        Self {
            nodes: super::sizes(scene).1 as u32,
            reach: FixedScene::new(*scene).map(|scene| scene.reach()),
        }
    }

    /// That of a file of nodes. `None` unless the file is whole. The nodes start at its byte 64.
    pub fn of_file(file: &[u8]) -> Option<Self> {
        let ([header, lines @ ..], []) = file.as_chunks() else { return None };
        let mut reader = Reader::new(header)?;
        lines.iter().for_each(|&line| _ = reader.node(line));
        reader.finish()
    }

    /// The file of a scene's nodes, 64 bytes at a time.
    pub fn file<'a>(scene: &Hierarchy<'a>) -> impl Iterator<Item = [u8; 64]> + use<'a> {
        let Self { nodes, reach } = Self::of(scene);
        let reach = reach.unwrap_or(0.0);
        let mut header = Header { magic: MAGIC, version: VERSION, checksum: 0, nodes, reach, zeros: [0; _] };
        let mut digest = header.digest();
        scene.flat_nodes().for_each(|node| digest.update(node.as_bytes()));
        header.checksum = digest.finalize();
        [transmute!(header)].into_iter().chain(scene.flat_nodes().map(|node| transmute!(node)))
    }

    /// The count for [`Rtu::attach`](super::Rtu::attach).
    pub fn nodes(&self) -> u32 {
        self.nodes
    }

    /// Refuses what a [`FixedScene`] would: the scene itself, or a ray from one of these origins.
    pub fn check_fixed(&self, origins: impl IntoIterator<Item = [f32; 3]>) -> Result<(), RangeError> {
        let reach = self.reach?;
        let is_in_reach = origins.into_iter().flatten().all(|coordinate| coordinate.abs() < reach);
        if is_in_reach { Ok(()) } else { Err(RangeError::Origin) }
    }
}

/// Checks a file as it passes.
pub(super) struct Reader {
    pub(super) outline: Outline,
    checksum: u32,
    digest: Digest<'static, u32>,
    seen: usize,
}

impl Reader {
    pub(super) fn new(header: &[u8; 64]) -> Option<Self> {
        let header: Header = transmute!(*header);
        let reach = if header.reach > 0.0 { Ok(header.reach) } else { Err(RangeError::Scene) };
        let outline = Outline { nodes: header.nodes, reach };
        let reader = Self { outline, checksum: header.checksum, digest: header.digest(), seen: 0 };
        (header.magic == MAGIC && header.version == VERSION).then_some(reader)
    }

    pub(super) fn node(&mut self, line: [u8; 64]) -> Node {
        self.digest.update(&line);
        self.seen += 1;
        transmute!(line)
    }

    pub(super) fn finish(self) -> Option<Outline> {
        let is_whole = self.seen == self.outline.nodes as usize && self.digest.finalize() == self.checksum;
        is_whole.then_some(self.outline)
    }
}
