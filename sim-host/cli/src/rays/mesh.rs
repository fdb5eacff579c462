//! A mesh's tree on the heap.

use std::num::NonZeroUsize;

use kinray_core::ray::{MeshBuilder, MeshTree, Node};
use kinray_import::mesh::Mesh;
use zerocopy::IntoBytes;

use crate::{Error, Result};

/// An owned, aligned BVH image.
#[derive(Clone, Debug)]
pub struct MeshImage(Vec<Node>);

impl MeshImage {
    /// Builds the tree of a mesh, on a grid of 8 to 24 bits. A large one uses every core.
    pub fn build(mesh: &Mesh, grid_bits: u32) -> Result<Self> {
        Self::build_on(mesh, grid_bits, std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN))
    }

    /// Builds the same tree on at most this many threads.
    pub fn build_on(mesh: &Mesh, grid_bits: u32, threads: NonZeroUsize) -> Result<Self> {
        let vertices: Vec<_> = mesh.vertices.iter().map(|vertex| vertex.map(|value| value as f32)).collect();
        let count = mesh.triangles.len();
        let mut image = vec![Node::ZERO; MeshBuilder::image_nodes(count)];
        let builder = MeshBuilder::new(&vertices, &mesh.triangles).grid_bits(grid_bits).threads(threads);
        let tree =
            builder.build(&mut vec![0; MeshBuilder::scratch_bytes(count)], &mut image).map_err(Error::new)?;
        let length = tree.as_bytes().len() / size_of::<Node>();
        image.truncate(length);
        image.shrink_to_fit();
        Ok(Self(image))
    }

    /// The image, as [`MeshTree::open`] takes it.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    /// Opens the tree. That checks the whole image, so keep the result.
    pub fn tree(&self) -> MeshTree<'_> {
        MeshTree::open(self.as_bytes()).expect("the builder writes valid images")
    }
}
