//! Ray casting through bounding volume hierarchies of 64-byte nodes, with no heap.
//!
//! The node test is specified to the bit, so that every CPU and the RTU report the same hits.
//! `docs/rays.md` has the formats and the arithmetic.

mod float;
mod format;
mod node;
mod query;

pub use float::{Float, FloatRay};
pub use format::{BoxHits, Format, Key, LaneHit, Span};
pub use node::{
    BoxFrame, Boxes, GRID_BITS, GRID_MAX, Instance, Label, Node, NodeKind, NodeView, StepBox, Triangles,
};
pub use query::{Ray, RayError, Transform};
