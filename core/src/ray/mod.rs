//! Ray casting through bounding volume hierarchies of 64-byte nodes, with no heap.
//!
//! The node test is specified to the bit, so that every CPU and the RTU report the same hits.
//! `docs/rays.md` has the formats and the arithmetic.

mod build;
mod caster;
mod facet;
mod fixed;
mod fixed_scene;
mod float;
mod format;
mod grid;
mod image;
mod node;
mod overlap;
mod query;
mod scene;
mod shapes;
pub(crate) mod storage;
mod terrain;
mod top;
mod traverse;

pub use build::{BuildError, MAX_PRIMITIVES, MeshBuilder};
pub use facet::{Facet, Facets};
pub use fixed::{Fixed, FixedLine, FixedRay};
pub use fixed_scene::{FixedScene, RangeError};
pub use float::{Float, FloatRay, steps};
pub use format::{BoxHits, Format, Key, LaneHit, Span};
pub use grid::{MAX_COORDINATE, MIN_GRID_BITS};
pub use image::{ImageError, MeshSet, MeshTree};
pub use node::{
    BoxFrame, Boxes, GRID_BITS, GRID_MAX, Instance, Label, Node, NodeKind, NodeView, StepBox, Triangles,
};
pub use query::{Ray, RayError, Transform};
pub use scene::{Goal, Hierarchy, Hit, NoShapes, RayCaster, Shapes, Surface, Trace, UnequalLengths};
pub use shapes::{shape_distance, shape_half_sizes, shape_normal};
pub use terrain::Terrain;
pub use top::{Object, Placement, TopTree};
pub use traverse::MAX_DEPTH;
