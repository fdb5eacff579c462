//! The BVH image: a mesh's tree as bytes, checked once when it is opened.
//!
//! An image is a 64-byte header, the nodes, and the file's number of each primitive, packed into as
//! few bits as hold it and padded to 64 bytes.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, transmute, transmute_ref};

use super::grid::{CellBox, Grid};
use super::{GRID_BITS, MAX_DEPTH, MAX_PRIMITIVES, MIN_GRID_BITS, Node, NodeView, Transform, Triangles};

const MAGIC: [u8; 4] = *b"KBVH";
/// The version of an image whose leaves are triangles,
const OF_TRIANGLES: u16 = 1;
/// and of one whose leaves are boxes around parts.
const OF_PARTS: u16 = 2;

/// Why bytes are not a BVH image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ImageError {
    /// The bytes do not start on a multiple of 64.
    #[error("a BVH image must be aligned to 64 bytes")]
    Misaligned,
    /// The bytes do not start as an image does.
    #[error("this is not a BVH image")]
    NotAnImage,
    /// The image is from a later release.
    #[error("the BVH image has version {0}, and this release reads versions up to {OF_PARTS}")]
    Version(u16),
    /// There are fewer or more bytes than the header says.
    #[error("the BVH image is not as long as its header says")]
    Length,
    /// The content has changed since it was written.
    #[error("the BVH image is damaged: its checksum is wrong")]
    Checksum,
    /// The header or the table of triangle numbers holds a value out of range.
    #[error("the BVH image has a grid, a count or a triangle number out of range")]
    Range,
    /// A node is malformed, out of place or too deep.
    #[error("node {0} of the BVH image is malformed, out of place or too deep")]
    Node(usize),
}

#[derive(Clone, Copy, Debug, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C, align(64))]
pub(crate) struct ImageHeader {
    magic: [u8; 4],
    /// Of every word after this one.
    checksum: u32,
    version: u16,
    depth: u16,
    nodes: u32,
    triangles: u32,
    pub(crate) grid: Grid,
    pub(crate) bounds: CellBox,
}

/// FNV-1a over words, with a rotation so that high bits reach low ones.
fn checksum(image: &[Node]) -> u32 {
    let words = image.as_bytes().as_chunks().0.iter().skip(2).map(|&word| u32::from_le_bytes(word));
    words.fold(0x811c_9dc5, |hash, word| (hash ^ word).wrapping_mul(0x0100_0193).rotate_left(15))
}

impl ImageHeader {
    pub(crate) fn new(grid: Grid, bounds: CellBox, nodes: usize, triangles: usize, depth: u32) -> Self {
        let nodes = nodes as u32;
        let triangles = triangles as u32;
        let depth = depth as u16;
        Self { magic: MAGIC, checksum: 0, version: OF_TRIANGLES, depth, nodes, triangles, grid, bounds }
    }

    /// The same for a tree whose primitives are parts.
    pub(crate) fn of_parts(self) -> Self {
        Self { version: OF_PARTS, ..self }
    }

    fn number_bits(&self) -> usize {
        self.triangles.next_power_of_two().trailing_zeros() as usize
    }

    /// The image's length in nodes.
    fn length(&self) -> usize {
        1 + self.nodes as usize + (self.triangles as usize * self.number_bits()).div_ceil(512)
    }

    /// Completes an image whose nodes are in place. `None` if it is too short.
    pub(crate) fn seal<'a>(mut self, image: &'a mut [Node], numbers: &[u32]) -> Option<MeshTree<'a>> {
        let image = image.get_mut(..self.length())?;
        let table = image[1 + self.nodes as usize..].as_mut_bytes();
        table.fill(0);
        for (primitive, &number) in numbers.iter().enumerate() {
            let start = primitive * self.number_bits();
            for (byte, bits) in table[start / 8..].iter_mut().zip((number << (start % 8)).to_le_bytes()) {
                *byte |= bits;
            }
        }
        image[0] = transmute!(self);
        self.checksum = checksum(image);
        image[0] = transmute!(self);
        Some(MeshTree { image })
    }
}

/// The tree of one mesh: a view of its BVH image.
#[derive(Clone, Copy, Debug)]
pub struct MeshTree<'a> {
    image: &'a [Node],
}

impl<'a> MeshTree<'a> {
    /// Opens an image, without copying it. Whatever opens can be traversed with no panic or hang.
    pub fn open(bytes: &'a [u8]) -> Result<Self, ImageError> {
        let image = as_nodes(bytes)?;
        let tree = Self::check(image)?;
        if tree.image.len() == image.len() { Ok(tree) } else { Err(ImageError::Length) }
    }

    /// Opens a copy of an image that [`open`](Self::open) has accepted, in constant time. With any other image,
    /// later calls may panic or hang.
    pub fn open_copy(bytes: &'a [u8]) -> Result<Self, ImageError> {
        Ok(Self { image: as_nodes(bytes)? })
    }

    /// Checks the image at the start of `nodes`.
    fn check(nodes: &'a [Node]) -> Result<Self, ImageError> {
        let header: &ImageHeader = transmute_ref!(nodes.first().ok_or(ImageError::NotAnImage)?);
        if header.magic != MAGIC {
            return Err(ImageError::NotAnImage);
        }
        if !(OF_TRIANGLES..=OF_PARTS).contains(&header.version) {
            return Err(ImageError::Version(header.version));
        }
        if header.nodes > Node::MAX_INDEX || header.triangles as usize > MAX_PRIMITIVES {
            return Err(ImageError::Range);
        }
        let tree = Self { image: nodes.get(..header.length()).ok_or(ImageError::Length)? };
        if checksum(tree.image) != header.checksum {
            return Err(ImageError::Checksum);
        }
        let mut walk = Walk {
            nodes: tree.nodes(),
            has_parts: header.version == OF_PARTS,
            next_node: 1,
            next_primitive: 0,
        };
        walk.check(0, tree.depth().min(MAX_DEPTH))?;
        let is_in_range = header.grid.unused_bits <= GRID_BITS - MIN_GRID_BITS
            && header.grid.scale > 0.0
            && header.grid.transform().is_in_range()
            && (walk.next_node, walk.next_primitive) == (header.nodes as usize, header.triangles)
            && (0..header.triangles)
                .all(|primitive| tree.triangle_number(primitive) < Some(header.triangles));
        if is_in_range { Ok(tree) } else { Err(ImageError::Range) }
    }

    pub(crate) fn header(&self) -> &'a ImageHeader {
        transmute_ref!(&self.image[0])
    }

    /// The image, to store or to append to a [`MeshSet`]'s bytes.
    pub fn as_bytes(&self) -> &'a [u8] {
        self.image.as_bytes()
    }

    /// The nodes, the root first.
    pub fn nodes(&self) -> &'a [Node] {
        &self.image[1..][..self.header().nodes as usize]
    }

    /// How many triangles the mesh has, or how many parts.
    pub fn triangle_count(&self) -> u32 {
        self.header().triangles
    }

    /// The most inner nodes on a path.
    pub fn depth(&self) -> u32 {
        self.header().depth.into()
    }

    /// The bits of its grid that the tree uses.
    pub fn grid_bits(&self) -> u32 {
        GRID_BITS - self.header().grid.unused_bits
    }

    /// The map from the mesh's frame to its grid.
    pub fn to_grid(&self) -> Transform {
        self.header().grid.transform()
    }

    /// The lowest and the highest corner of the mesh's box.
    pub fn bounds(&self) -> [[f32; 3]; 2] {
        let ImageHeader { grid, bounds, .. } = self.header();
        [grid.point(bounds.low), grid.point(bounds.high)]
    }

    /// The place of a hit's primitive in the list of triangles or boxes that the tree was built from.
    pub fn triangle_number(&self, primitive: u32) -> Option<u32> {
        let header = self.header();
        let start = (primitive < header.triangles).then(|| primitive as usize * header.number_bits())?;
        let table = self.image[1 + header.nodes as usize..].as_bytes();
        let word = table[start / 8..].iter().take(4).rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        Some(word >> (start % 8) & ((1 << header.number_bits()) - 1))
    }

    /// The corners of a hit's primitive, in the mesh's frame and in their first order.
    pub fn triangle(&self, primitive: u32) -> Option<[[f32; 3]; 3]> {
        let (leaf, lane) = self.leaf(primitive)?;
        Some(leaf.corners(lane).map(|vertex| self.header().grid.point(leaf.vertex(vertex))))
    }

    /// The leaf that holds a triangle, and its lane there.
    pub(crate) fn leaf(&self, primitive: u32) -> Option<(&'a Triangles, usize)> {
        let nodes = self.nodes();
        let mut index = 0;
        // Primitives are numbered depth first, so each child holds a run of them.
        while let NodeView::Inner(boxes) = nodes[index].view() {
            let children = index + boxes.first() as usize;
            index = (children..children + boxes.count())
                .rfind(|&child| first_primitive(nodes, child) <= primitive)?;
        }
        let NodeView::Triangles(leaf) = nodes[index].view() else { return None };
        let lane = Some(primitive.checked_sub(leaf.first())? as usize).filter(|&lane| lane < leaf.count())?;
        Some((leaf, lane))
    }

    /// A set of this one mesh.
    pub fn as_set(&self) -> MeshSet<'a> {
        MeshSet { nodes: self.image }
    }
}

fn first_primitive(nodes: &[Node], mut index: usize) -> u32 {
    loop {
        match nodes[index].view() {
            NodeView::Inner(boxes) => index += boxes.first() as usize,
            NodeView::Triangles(leaf) => return leaf.first(),
            NodeView::Instance(_) | NodeView::Procedural(_) => return u32::MAX,
        }
    }
}

fn as_nodes(bytes: &[u8]) -> Result<&[Node], ImageError> {
    if bytes.is_empty() {
        return Ok(&[]);
    }
    if !bytes.starts_with(&MAGIC) {
        return Err(ImageError::NotAnImage);
    }
    if !bytes.as_ptr().addr().is_multiple_of(align_of::<Node>()) {
        return Err(ImageError::Misaligned);
    }
    <[Node]>::ref_from_bytes(bytes).map_err(|_| ImageError::Length)
}

/// Checks that nodes and primitives are laid out depth first, which leaves no cycle or shared node.
struct Walk<'a> {
    nodes: &'a [Node],
    has_parts: bool,
    next_node: usize,
    next_primitive: u32,
}

impl Walk<'_> {
    fn check(&mut self, index: usize, max_depth: u32) -> Result<(), ImageError> {
        match self.nodes.get(index).filter(|node| node.is_well_formed()).map(Node::view) {
            Some(NodeView::Inner(boxes))
                if max_depth > 0 && index + boxes.first() as usize == self.next_node =>
            {
                let first = self.next_node;
                self.next_node += boxes.count();
                (first..first + boxes.count()).try_for_each(|child| self.check(child, max_depth - 1))
            }
            Some(NodeView::Triangles(leaf)) if !self.has_parts && leaf.first() == self.next_primitive => {
                self.next_primitive += leaf.count() as u32;
                Ok(())
            }
            Some(NodeView::Procedural(leaf)) if self.has_parts && leaf.first() == self.next_primitive => {
                self.next_primitive += leaf.count() as u32;
                Ok(())
            }
            _ => Err(ImageError::Node(index)),
        }
    }
}

/// The trees of a scene's meshes: their images, back to back.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshSet<'a> {
    nodes: &'a [Node],
}

impl<'a> MeshSet<'a> {
    /// Opens any number of images, as [`MeshTree::open`] does one.
    pub fn open(bytes: &'a [u8]) -> Result<Self, ImageError> {
        let nodes = as_nodes(bytes)?;
        if nodes.len() > Node::MAX_INDEX as usize {
            return Err(ImageError::Range);
        }
        let mut rest = nodes;
        while !rest.is_empty() {
            rest = &rest[MeshTree::check(rest)?.image.len()..];
        }
        Ok(Self { nodes })
    }

    /// A set whose bytes [`Self::open`] has accepted.
    pub(crate) fn opened_before(nodes: &'a [Node]) -> Self {
        Self { nodes }
    }

    /// The images as one array of 64-byte lines, which an instance's root indexes.
    pub fn nodes(&self) -> &'a [Node] {
        self.nodes
    }

    /// The trees in order.
    pub fn iter(&self) -> impl Iterator<Item = MeshTree<'a>> + use<'a> {
        let set = *self;
        self.roots().filter_map(move |root| set.at_root(root))
    }

    /// The index of each tree's root.
    pub(crate) fn roots(&self) -> impl Iterator<Item = u32> + use<'a> {
        let set = *self;
        let mut next = 1;
        core::iter::from_fn(move || {
            let root = next;
            next += set.at_root(root)?.image.len() as u32;
            Some(root)
        })
    }

    /// The tree of one of [`Self::roots`].
    pub(crate) fn at_root(&self, root: u32) -> Option<MeshTree<'a>> {
        let rest = self.nodes.get(root as usize - 1..)?;
        let header: &ImageHeader = transmute_ref!(rest.first()?);
        Some(MeshTree { image: rest.get(..header.length())? })
    }
}
