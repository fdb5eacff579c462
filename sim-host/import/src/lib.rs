//! Compiles MJCF, URDF and mesh files into kinray model images.

mod error;
pub mod file;
pub mod limits;
pub mod mesh;
mod xml;

pub use error::{Error, Origin, Result};
