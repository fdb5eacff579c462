//! Where on its triangle a hit lies, and on which face. It is worked out after the hit, so other rays pay nothing.

use super::traverse::{DONE, Leaves, walk};
use super::{Format, Hierarchy, Hit, Instance, Key, NodeView, Ray, Span, Triangles};

/// The place of a hit on a triangle with the corners `a`, `b` and `c`: `(1 − u − v)·a + u·b + v·c`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[doc(alias = "barycentric")]
pub struct Facet {
    /// The weight of the second corner, from 0 to 1.
    pub u: f32,
    /// The weight of the third.
    pub v: f32,
    /// Whether the ray comes from the side from which the corners run anticlockwise.
    pub is_front: bool,
}

/// A format that can place a hit on its triangle, with the bits of an RTU's wide hit.
pub trait Facets: Format {
    /// Where a ray's line crosses the triangle in one lane of a leaf, if it does.
    fn facet(self, ray: &Self::Ray, leaf: &Triangles, lane: usize) -> Option<Facet>;
}

impl Hierarchy<'_> {
    /// Where on its triangle a ray's hit lies, in the format that found it. `None` for a shape.
    ///
    /// ```
    /// use kinray_core::ray::{Float, MeshBuilder, Node, Ray};
    ///
    /// let vertices = [[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    /// let mut scratch = [0; MeshBuilder::scratch_bytes(1)];
    /// let mut image = [Node::ZERO; MeshBuilder::image_nodes(1)];
    /// let tree = MeshBuilder::new(&vertices, &[[0, 1, 2]]).build(&mut scratch, &mut image)?;
    ///
    /// let ray = Ray::new([0.5, 0.25, 2.0], [0.0, 0.0, -1.0])?;
    /// let facet = tree.closest(&ray).and_then(|hit| tree.scene().facet(Float, &ray, &hit));
    /// assert!(facet.is_some_and(|facet| facet.u == 0.5 && facet.v == 0.25 && facet.is_front));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn facet<F: Facets>(&self, format: F, ray: &Ray, hit: &Hit) -> Option<Facet> {
        let entry = self.entry();
        let NodeView::Instance(entry) = entry.view() else { return None };
        let mut search = Search { format, scene: self, ray, hit, found: None };
        let Some(top) = self.top else { return search.within(entry) };
        let near = format.key(ray.near());
        let span = Span { near, entry: near, limit: format.key(hit.distance) };
        walk(format, &format.prepare(ray, entry.to_grid())?, top, 0, span, &mut search);
        search.found
    }
}

/// Looks along a ray for the instance that it has hit.
struct Search<'a, F> {
    format: F,
    scene: &'a Hierarchy<'a>,
    ray: &'a Ray,
    hit: &'a Hit,
    found: Option<Facet>,
}

impl<F: Facets> Search<'_, F> {
    fn within(&self, instance: &Instance) -> Option<Facet> {
        if instance.label().id != self.hit.id || !self.ray.sees(instance.label()) {
            return None;
        }
        let (leaf, lane) = self.scene.meshes.at_root(instance.root())?.leaf(self.hit.primitive)?;
        self.format.facet(&self.format.prepare(self.ray, instance.to_grid())?, leaf, lane)
    }
}

impl<F: Facets> Leaves for Search<'_, F> {
    fn test(&mut self, leaf: NodeView, span: Span) -> Key {
        if let NodeView::Instance(instance) = leaf {
            self.found = self.within(instance);
        }
        if self.found.is_some() { DONE } else { span.limit }
    }

    fn count_node(&mut self) {}
}
