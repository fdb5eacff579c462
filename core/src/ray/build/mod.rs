//! Builds a mesh's tree in the caller's storage: triangles into patches, patches into a binary tree
//! by the surface area heuristic, and that into 8-wide nodes.

mod binary;
mod patches;
mod share;
mod wide;

use super::grid::{CellBox, Grid, enclose, is_in_range};
use super::image::ImageHeader;
use super::storage::{carve, room_for};
use super::{GRID_BITS, MAX_DEPTH, MIN_GRID_BITS, MeshTree, Node, Triangles};
use binary::Fork;
use patches::{Link, Patch};
use share::Share;
use wide::Content;

/// Why a tree could not be built or refitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum BuildError {
    /// The mesh has no triangles.
    #[error("the mesh has no triangles")]
    Empty,
    /// There are more triangles or objects than a tree can number.
    #[error("there are {0} triangles or objects, and a tree holds at most 2^25")]
    TooMany(usize),
    /// A triangle names a vertex that does not exist.
    #[error("triangle {0} names a vertex that the mesh does not have")]
    MissingVertex(usize),
    /// A vertex is not finite, or too far out.
    #[error("vertex {0} must be finite and within 2^36 of zero")]
    Vertex(u32),
    /// A box's lowest corner is above its highest.
    #[error("box {0} has its lowest corner above its highest")]
    InsideOut(usize),
    /// An object's pose or size is not finite, or too far out.
    #[error("object {0} must have a finite pose and size, within 2^36 of zero")]
    Placement(u32),
    /// An object names a mesh that the set does not have.
    #[error("object {0} is a mesh that has no ray tree")]
    MissingMesh(u32),
    /// The grid's bit count is out of range.
    #[error("a grid has 8 to 24 bits, not {0}")]
    GridBits(u32),
    /// The depth limit is too low for this many triangles, or above [`MAX_DEPTH`].
    #[error("the depth limit for this mesh must be from {least} to {MAX_DEPTH}")]
    Depth {
        /// The least limit that would do.
        least: u32,
    },
    /// A buffer is too small.
    #[error("a ray tree needs a buffer of {needed} bytes, and was given {given}")]
    Buffer {
        /// The size that is enough.
        needed: usize,
        /// The size that it has.
        given: usize,
    },
}

/// The most triangles in a mesh, and the most objects in a scene.
pub const MAX_PRIMITIVES: usize = 1 << 25;

pub(crate) fn check_grid_bits(bits: u32) -> Result<(), BuildError> {
    if (MIN_GRID_BITS..=GRID_BITS).contains(&bits) { Ok(()) } else { Err(BuildError::GridBits(bits)) }
}

/// Builds the tree of a triangle mesh, in `O(n log n)` time and with no heap.
///
/// ```
/// use kinray_core::ray::{MeshBuilder, Node, Ray};
///
/// let vertices = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
/// let mut scratch = [0; MeshBuilder::scratch_bytes(1)];
/// let mut image = [Node::ZERO; MeshBuilder::image_nodes(1)];
/// let tree = MeshBuilder::new(&vertices, &[[0, 1, 2]]).build(&mut scratch, &mut image)?;
///
/// let hit = tree.closest(&Ray::new([0.25, 0.25, 2.0], [0.0, 0.0, -1.0])?);
/// assert!(hit.is_some_and(|hit| (hit.distance - 2.0).abs() < 1e-6));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct MeshBuilder<'a> {
    vertices: &'a [[f32; 3]],
    /// `None` if the vertices are the corners of boxes, two by two.
    triangles: Option<&'a [[u32; 3]]>,
    grid_bits: u32,
    max_depth: u32,
    threads: Share,
}

/// A mesh whose vertices are read on its grid.
struct Snapped<'a> {
    vertices: &'a [[f32; 3]],
    triangles: &'a [[u32; 3]],
    grid: Grid,
}

impl Snapped<'_> {
    fn corners(&self, triangle: u32) -> [[u32; 3]; 3] {
        let [a, b, c] = self.triangles[triangle as usize];
        let corner = |vertex: u32| self.grid.snap(self.vertices[vertex as usize]);
        [corner(a), corner(b), corner(c)]
    }
}

impl<'a> MeshBuilder<'a> {
    /// A builder for triangles whose corners index `vertices`. Equal vertices need not be merged.
    pub fn new(vertices: &'a [[f32; 3]], triangles: &'a [[u32; 3]]) -> Self {
        let triangles = Some(triangles);
        Self { vertices, triangles, grid_bits: GRID_BITS, max_depth: MAX_DEPTH, threads: Share::ONE }
    }

    /// A builder for an object of many parts that are no triangles, such as a cloud of balls, from the lowest and
    /// highest corner of each. [`Shapes::part_distance`](super::Shapes::part_distance) intersects them.
    /// For the sizes of buffers, a box counts as a triangle.
    pub fn of_boxes(boxes: &'a [[[f32; 3]; 2]]) -> Self {
        Self { triangles: None, ..Self::new(boxes.as_flattened(), &[]) }
    }

    fn boxes(&self) -> &'a [[[f32; 3]; 2]] {
        self.vertices.as_chunks().0
    }

    fn count(&self) -> usize {
        self.triangles.map_or(self.boxes().len(), <[_]>::len)
    }

    /// Rounds vertices to a grid of this many bits, from 8 to 24 (the default).
    pub fn grid_bits(self, grid_bits: u32) -> Self {
        Self { grid_bits, ..self }
    }

    /// Allows at most this many inner nodes on a path, for a unit with a shorter stack.
    pub fn max_depth(self, max_depth: u32) -> Self {
        Self { max_depth, ..self }
    }

    /// Builds a large mesh on up to this many threads, and not on one. The tree is the same.
    #[cfg(feature = "std")]
    pub fn threads(self, threads: core::num::NonZeroUsize) -> Self {
        Self { threads: Share(threads.get()), ..self }
    }

    /// The scratch space that a mesh of this many triangles needs.
    pub const fn scratch_bytes(triangles: usize) -> usize {
        room_for::<Patch>(triangles)
            .saturating_add(room_for::<u32>(triangles))
            .saturating_add(room_for::<Link>(triangles.saturating_mul(3)))
            .saturating_add(room_for::<Fork>(triangles))
    }

    /// A length of `image` that is enough for any mesh of this many triangles.
    /// A connected mesh uses about a fifth of it.
    pub const fn image_nodes(triangles: usize) -> usize {
        triangles.saturating_mul(2).saturating_add(triangles / 16 + 2)
    }

    /// Writes the tree's image at the start of `image`.
    pub fn build<'i>(
        &self,
        mut scratch: &mut [u8],
        image: &'i mut [Node],
    ) -> Result<MeshTree<'i>, BuildError> {
        let grid = self.grid()?;
        let mesh = self.triangles.map(|triangles| Snapped { vertices: self.vertices, triangles, grid });
        let count = self.count();
        let short = BuildError::Buffer { needed: Self::scratch_bytes(count), given: scratch.len() };
        let patches = carve(&mut scratch, count).ok_or(short)?;
        let owners = carve(&mut scratch, count).ok_or(short)?;
        let links = carve(&mut scratch, 3 * count).ok_or(short)?;
        let forks = carve(&mut scratch, count).ok_or(short)?;

        let patches = match &mesh {
            Some(mesh) => patches::grow(mesh, patches, owners, links, self.threads),
            None => patches::around(self.boxes(), &grid, patches),
        };
        let least = binary::least_height(patches.len()).div_ceil(wide::LEVELS_A_NODE);
        if !(least..=MAX_DEPTH).contains(&self.max_depth) {
            return Err(BuildError::Depth { least });
        }
        let tree = binary::Tree::build(patches, forks, self.max_depth * wide::LEVELS_A_NODE, self.threads);

        let short = BuildError::Buffer {
            needed: Self::image_nodes(count) * size_of::<Node>(),
            given: size_of_val(image),
        };
        let numbers = owners;
        let content = mesh.as_ref().map_or(Content::Parts, Content::Triangles);
        let (nodes, depth) =
            wide::write(content, &grid, &tree, self.max_depth, image.get_mut(1..).ok_or(short)?, numbers)
                .ok_or(short)?;
        let bounds: CellBox = tree.bounds(tree.root());
        let header = ImageHeader::new(grid, bounds, nodes, count, depth);
        let header = if mesh.is_some() { header } else { header.of_parts() };
        header.seal(image, numbers).ok_or(short)
    }

    /// Checks the mesh and the options, and lays a grid over the vertices in use.
    fn grid(&self) -> Result<Grid, BuildError> {
        check_grid_bits(self.grid_bits)?;
        match self.count() {
            0 => return Err(BuildError::Empty),
            count if count > MAX_PRIMITIVES => return Err(BuildError::TooMany(count)),
            _ => {}
        }
        let mut bounds = [[f32::MAX; 3], [f32::MIN; 3]];
        let mut take_in = |vertex: u32, user: usize| {
            let point = *self.vertices.get(vertex as usize).ok_or(BuildError::MissingVertex(user))?;
            enclose(&mut bounds, point);
            if is_in_range(point) { Ok(()) } else { Err(BuildError::Vertex(vertex)) }
        };
        if let Some(triangles) = self.triangles {
            for (number, triangle) in triangles.iter().enumerate() {
                triangle.iter().try_for_each(|&vertex| take_in(vertex, number))?;
            }
        } else {
            for (number, [low, high]) in self.boxes().iter().enumerate() {
                (0..2).try_for_each(|corner| take_in(2 * number as u32 + corner, number))?;
                if (0..3).any(|axis| low[axis] > high[axis]) {
                    return Err(BuildError::InsideOut(number));
                }
            }
        }
        Ok(Grid::around(bounds, self.grid_bits))
    }
}

/// A leaf's content: distinct vertices, and triangles that index them.
#[derive(Default)]
struct Leaf {
    vertices: heapless::Vec<[u32; 3], { Triangles::VERTICES }>,
    triangles: heapless::Vec<[u8; 3], { Triangles::CAPACITY }>,
}

impl Leaf {
    /// `None` if the triangles do not fit in a node.
    fn of<'t>(mesh: &Snapped, triangles: impl IntoIterator<Item = &'t u32>) -> Option<Self> {
        let mut leaf = Self::default();
        for &triangle in triangles {
            let mut corners = [0; 3];
            for (corner, cell) in corners.iter_mut().zip(mesh.corners(triangle)) {
                if !leaf.vertices.contains(&cell) {
                    leaf.vertices.push(cell).ok()?;
                }
                *corner = leaf.vertices.iter().position(|&vertex| vertex == cell)? as u8;
            }
            leaf.triangles.push(corners).ok()?;
        }
        Some(leaf)
    }
}
