//! The constant description of a scene, its builder and its image format.

#[allow(dead_code)]
mod ids;
mod kinds;
pub mod spec;

pub use ids::*;
pub use kinds::*;
