//! The 64-byte nodes that software and hardware both read. `docs/rays.md` draws their layouts.
//!
//! Coordinates are whole cells of the tree's grid, which is 2²⁴ cells wide.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, transmute, transmute_ref};

use super::Transform;

/// Bits in a grid coordinate.
pub const GRID_BITS: u32 = 24;
/// The largest grid coordinate.
pub const GRID_MAX: u32 = (1 << GRID_BITS) - 1;

/// What a node holds: its two lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum NodeKind {
    /// [`Boxes`] around child nodes.
    Inner = 0,
    /// [`Triangles`].
    Triangles = 1,
    /// An [`Instance`] of a mesh.
    Instance = 2,
    /// [`Boxes`] around shapes that software intersects.
    Procedural = 3,
}

/// The first word of every node: its kind, a count from 1 to 8, and a 26-bit index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(transparent)]
struct Header(u32);

impl Header {
    fn new(kind: NodeKind, count: usize, index: u32) -> Self {
        assert!((1..=8).contains(&count) && index <= Node::MAX_INDEX);
        Self(kind as u32 | (count as u32 - 1) << 2 | index << 6)
    }

    #[inline(always)]
    fn count(self) -> usize {
        (self.0 >> 2 & 7) as usize + 1
    }

    #[inline(always)]
    fn index(self) -> u32 {
        self.0 >> 6
    }
}

/// A node of any kind, on a cache line of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub struct Node {
    header: Header,
    body: [u32; 15],
}

/// A node seen as what it holds.
#[derive(Clone, Copy, Debug)]
pub enum NodeView<'a> {
    /// Box `i` surrounds the node that lies `first() + i` nodes after this one.
    Inner(&'a Boxes),
    /// A leaf of a mesh's tree.
    Triangles(&'a Triangles),
    /// A leaf of the top tree that leads into a mesh's tree.
    Instance(&'a Instance),
    /// Box `i` surrounds the shape in slot `first() + i` of the top tree, or that part of a tree below it.
    Procedural(&'a Boxes),
}

impl Node {
    /// All zero bits, to fill storage with.
    pub const ZERO: Self = Self { header: Header(0), body: [0; 15] };
    /// The largest child offset, primitive number, root index or shape slot.
    pub const MAX_INDEX: u32 = (1 << 26) - 1;

    /// An inner node whose children start `child_offset` nodes after it.
    ///
    /// # Panics
    /// Unless there are 1 to 8 boxes and the offset is at most [`Self::MAX_INDEX`].
    pub fn inner(child_offset: u32, frame: BoxFrame, boxes: &[StepBox]) -> Self {
        Boxes::node(Header::new(NodeKind::Inner, boxes.len(), child_offset), frame, boxes)
    }

    /// A node of boxes around the shapes in the slots from `first_slot` on.
    ///
    /// # Panics
    /// As [`Self::inner`].
    pub fn procedural(first_slot: u32, frame: BoxFrame, boxes: &[StepBox]) -> Self {
        Boxes::node(Header::new(NodeKind::Procedural, boxes.len(), first_slot), frame, boxes)
    }

    /// A leaf of triangles, numbered from `first_primitive`, whose corners index `vertices`.
    ///
    /// # Panics
    /// Unless there are 1 to 4 triangles over at most 6 vertices, all on the grid.
    pub fn triangles(first_primitive: u32, vertices: &[[u32; 3]], triangles: &[[u8; 3]]) -> Self {
        assert!(vertices.len() <= Triangles::VERTICES && triangles.len() <= Triangles::CAPACITY);
        let header = Header::new(NodeKind::Triangles, triangles.len(), first_primitive);
        let mut leaf = Triangles { header, coordinates: [[[0; 3]; 6]; 3], corners: [0; 3] };
        for (index, vertex) in vertices.iter().enumerate() {
            for (row, &coordinate) in leaf.coordinates.iter_mut().zip(vertex) {
                assert!(coordinate <= GRID_MAX);
                row[index].copy_from_slice(&coordinate.to_le_bytes()[..3]);
            }
        }
        for (lane, triangle) in triangles.iter().enumerate() {
            for (nibbles, &vertex) in leaf.corners.iter_mut().zip(triangle) {
                assert!(usize::from(vertex) < vertices.len());
                *nibbles |= u16::from(vertex) << (4 * lane);
            }
        }
        transmute!(leaf)
    }

    /// An instance of the mesh whose tree starts at index `root` of the scene's mesh nodes.
    ///
    /// # Panics
    /// If `root` is above [`Self::MAX_INDEX`].
    pub fn instance(root: u32, to_grid: Transform, label: Label) -> Self {
        transmute!(Instance { header: Header::new(NodeKind::Instance, 1, root), label, to_grid })
    }

    /// What the node holds.
    #[inline(always)]
    pub fn kind(&self) -> NodeKind {
        match self.header.0 & 3 {
            0 => NodeKind::Inner,
            1 => NodeKind::Triangles,
            2 => NodeKind::Instance,
            _ => NodeKind::Procedural,
        }
    }

    /// The node as what it holds.
    #[inline(always)]
    pub fn view(&self) -> NodeView<'_> {
        match self.kind() {
            NodeKind::Inner => NodeView::Inner(transmute_ref!(self)),
            NodeKind::Triangles => NodeView::Triangles(transmute_ref!(self)),
            NodeKind::Instance => NodeView::Instance(transmute_ref!(self)),
            NodeKind::Procedural => NodeView::Procedural(transmute_ref!(self)),
        }
    }

    /// Whether every field is in the range for which the node test is specified.
    pub fn is_well_formed(&self) -> bool {
        match self.view() {
            NodeView::Inner(boxes) | NodeView::Procedural(boxes) => {
                boxes.axes.iter().all(|word| word >> GRID_BITS <= u32::from(BoxFrame::MAX_EXPONENT))
            }
            NodeView::Triangles(leaf) => {
                let is_vertex =
                    |nibbles: u16, lane: u32| usize::from(nibbles >> (4 * lane) & 15) < Triangles::VERTICES;
                leaf.header.count() <= Triangles::CAPACITY
                    && leaf.corners.iter().all(|&nibbles| (0..4).all(|lane| is_vertex(nibbles, lane)))
            }
            NodeView::Instance(instance) => instance.to_grid.is_in_range(),
        }
    }
}

/// The lattice on which a node's boxes lie: plane `q` of an axis is at `corner + (q << exponent)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BoxFrame {
    /// Plane 0 of each axis, at most [`GRID_MAX`].
    pub corner: [u32; 3],
    /// The base-2 logarithm of each axis's step, at most [`Self::MAX_EXPONENT`].
    pub exponent: [u8; 3],
}

impl BoxFrame {
    /// With this exponent, 255 steps span the grid.
    pub const MAX_EXPONENT: u8 = 17;
}

/// A box in steps of a [`BoxFrame`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StepBox {
    /// The lower plane of each axis.
    pub low: [u8; 3],
    /// The upper plane of each axis.
    pub high: [u8; 3],
}

/// Up to eight boxes: the content of an inner or a procedural node.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub struct Boxes {
    header: Header,
    /// The corner in the low 24 bits, the exponent above.
    axes: [u32; 3],
    planes: [[[u8; 8]; 2]; 3],
}

impl Boxes {
    /// The most boxes in a node.
    pub const CAPACITY: usize = 8;

    fn node(header: Header, frame: BoxFrame, boxes: &[StepBox]) -> Node {
        let mut node = Self { header, axes: [0; 3], planes: [[[0; 8]; 2]; 3] };
        for axis in 0..3 {
            assert!(frame.corner[axis] <= GRID_MAX && frame.exponent[axis] <= BoxFrame::MAX_EXPONENT);
            node.axes[axis] = frame.corner[axis] | u32::from(frame.exponent[axis]) << GRID_BITS;
            for (slot, steps) in boxes.iter().enumerate() {
                node.planes[axis][0][slot] = steps.low[axis];
                node.planes[axis][1][slot] = steps.high[axis];
            }
        }
        transmute!(node)
    }

    /// How many boxes there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.header.count()
    }

    /// The offset of the first child, or the slot of the first shape.
    #[inline(always)]
    pub fn first(&self) -> u32 {
        self.header.index()
    }

    /// The lattice of the planes.
    #[inline(always)]
    pub fn frame(&self) -> BoxFrame {
        let [x, y, z] = self.axes;
        BoxFrame {
            corner: [x & GRID_MAX, y & GRID_MAX, z & GRID_MAX],
            exponent: [(x >> GRID_BITS) as u8, (y >> GRID_BITS) as u8, (z >> GRID_BITS) as u8],
        }
    }

    /// The planes, indexed by axis, then lower or upper, then slot.
    #[inline(always)]
    pub fn planes(&self) -> &[[[u8; 8]; 2]; 3] {
        &self.planes
    }
}

/// Up to four triangles over six vertices.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub struct Triangles {
    header: Header,
    /// Little-endian 24-bit numbers, by axis and then by vertex.
    coordinates: [[[u8; 3]; 6]; 3],
    /// For each corner, one nibble a triangle that names its vertex.
    corners: [u16; 3],
}

impl Triangles {
    /// The most triangles in a node.
    pub const CAPACITY: usize = 4;
    /// The most vertices in a node.
    pub const VERTICES: usize = 6;

    /// How many triangles there are.
    #[inline(always)]
    pub fn count(&self) -> usize {
        (self.header.count() - 1) % Self::CAPACITY + 1
    }

    /// The primitive number of the first triangle; the others follow on.
    #[inline(always)]
    pub fn first(&self) -> u32 {
        self.header.index()
    }

    /// One coordinate of one of the six vertices.
    #[inline(always)]
    pub fn coordinate(&self, vertex: usize, axis: usize) -> u32 {
        // One word load that ends on the coordinate is cheaper than three byte loads.
        let start = 3 + 18 * axis + 3 * vertex;
        self.as_bytes()[start..].first_chunk().map_or(0, |&word| u32::from_le_bytes(word) >> 8)
    }

    /// One of the six vertices.
    #[inline(always)]
    pub fn vertex(&self, vertex: usize) -> [u32; 3] {
        [self.coordinate(vertex, 0), self.coordinate(vertex, 1), self.coordinate(vertex, 2)]
    }

    /// The vertices at the corners of the triangle in `lane`.
    #[inline(always)]
    pub fn corners(&self, lane: usize) -> [usize; 3] {
        let vertex = |corner: usize| usize::from(self.corners[corner] >> (4 * lane) & 7);
        [vertex(0), vertex(1), vertex(2)]
    }
}

/// What names an object of a scene, and decides which rays see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(C)]
pub struct Label {
    /// Reported with a hit. The lowest wins among hits at one distance.
    pub id: u32,
    /// A ray sees the object only if their masks share a bit.
    pub mask: u32,
    /// What the object belongs to, such as a body. A ray may ignore one owner.
    pub owner: u32,
}

/// A mesh placed in the world.
#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub struct Instance {
    header: Header,
    label: Label,
    to_grid: Transform,
}

impl Instance {
    /// Where the mesh's tree starts among the scene's mesh nodes.
    #[inline(always)]
    pub fn root(&self) -> u32 {
        self.header.index()
    }

    /// The instance's id, mask and owner.
    #[inline(always)]
    pub fn label(&self) -> &Label {
        &self.label
    }

    /// From the world to the mesh's grid.
    #[inline(always)]
    pub fn to_grid(&self) -> &Transform {
        &self.to_grid
    }
}
