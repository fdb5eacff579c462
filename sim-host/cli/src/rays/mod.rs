//! Ray casting at the desk: vector instructions chosen at run time, threads, and files of rays.
//!
//! Every hit has the bits that `kinray_core::ray` gives on a microcontroller.

mod caster;
mod file;
mod mesh;
mod packet;
mod vector;

pub use caster::Caster;
pub use file::read_rays;
pub use mesh::MeshImage;
