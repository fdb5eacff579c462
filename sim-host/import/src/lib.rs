//! Compiles MJCF, URDF and mesh files into kinray model images.

#[allow(dead_code, reason = "the MJCF reader uses the rest")]
mod error;
pub mod file;
pub mod limits;
pub mod mesh;
#[allow(dead_code, reason = "the MJCF reader uses the rest")]
mod xml;

pub use error::{Error, Origin, Result};
