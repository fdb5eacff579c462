//! Compiles MJCF, URDF and mesh files into kinray model images.
//!
//! A file is read into an editable [`Description`]. Compiling that reads its meshes and gives an
//! [`Image`], which `kinray-core` opens on a desktop or a chip.

mod compile;
mod description;
mod edit;
mod error;
pub mod file;
pub mod limits;
mod mass;
pub mod mesh;
mod mjcf;
mod urdf;
mod xml;

pub use compile::{CompileOptions, Hulls, Image, Prepared};
pub use description::{
    Description, Fit, Geom, Item, Key, MeshAsset, MeshInertia, MeshSource, ReadOptions, Tendon, Terrain,
};
pub use error::{Error, Origin, Result};
