//! Compiles MJCF, URDF and mesh files into kinray model images.

mod error;
pub mod file;
pub mod mesh;

pub use error::{Error, Result};
