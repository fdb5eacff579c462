//! Casting a ray through both levels of a scene.

use super::query::largest;
use super::top::Slot;
use super::traverse::{DONE, Leaves, walk};
use super::{Boxes, Float, Format, Key, Label, MeshSet, MeshTree, Node, NodeView, Ray, Span, Transform};
use crate::math::Vec3;

/// Where a ray ends.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Hit {
    /// How far along the ray, in lengths of its direction.
    pub distance: f32,
    /// The id of the object's [`Label`].
    pub id: u32,
    /// Which triangle or part, in its tree's order (see [`MeshTree::triangle_number`]); 0 for a shape.
    pub primitive: u32,
}

impl Hit {
    /// A hit, as a driver reports one.
    pub fn new(distance: f32, id: u32, primitive: u32) -> Self {
        Self { distance, id, primitive }
    }

    /// The one that a ray reports of two hits: the least by distance, then id, then primitive.
    pub fn nearer(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        let rank = |hit: Self| (hit.distance.to_bits(), hit.id, hit.primitive);
        match (first, second) {
            (Some(a), Some(b)) if rank(b) < rank(a) => second,
            _ => first.or(second),
        }
    }
}

/// What a ray met at its hit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct Surface {
    /// The unit normal: outward for a shape, and for a triangle the side from which it is anticlockwise.
    pub normal: [f32; 3],
    /// For a mesh, the triangle's place in the list that its tree was built from.
    pub triangle: Option<u32>,
}

/// Which hit a ray looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub enum Goal {
    /// The least by distance, then id, then primitive.
    Closest,
    /// The first one found. Only whether there is one is the same in every engine.
    Any,
}

/// The result of a ray, and the work that it took.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trace {
    /// `None` for a miss.
    pub hit: Option<Hit>,
    /// The nodes of all kinds that were tested.
    pub nodes_visited: u32,
}

/// Intersects the shapes of a scene that are not meshes.
pub trait Shapes {
    /// The least distance from `ray.near()` on at which the ray meets the shape with this id.
    fn distance(&self, id: u32, ray: &Ray) -> Option<f32>;

    /// The same for one part of an object whose tree is from [`MeshBuilder::of_boxes`](super::MeshBuilder::of_boxes).
    /// The ray is in the world, and [`MeshTree::triangle_number`] tells which box a `primitive` was.
    #[inline(always)]
    fn part_distance(&self, id: u32, primitive: u32, ray: &Ray) -> Option<f32> {
        let _ = (id, primitive, ray);
        None
    }
}

/// The [`Shapes`] of a scene of meshes only.
#[derive(Clone, Copy, Debug)]
pub struct NoShapes;

impl Shapes for NoShapes {
    #[inline(always)]
    fn distance(&self, _: u32, _: &Ray) -> Option<f32> {
        None
    }
}

impl<S: Shapes + ?Sized> Shapes for &S {
    #[inline(always)]
    fn distance(&self, id: u32, ray: &Ray) -> Option<f32> {
        S::distance(self, id, ray)
    }

    #[inline(always)]
    fn part_distance(&self, id: u32, primitive: u32, ray: &Ray) -> Option<f32> {
        S::part_distance(self, id, primitive, ray)
    }
}

/// A slice of results is not as long as its slice of rays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[error("there are {rays} rays, but places for {results} results")]
#[non_exhaustive]
pub struct UnequalLengths {
    /// The number of rays.
    pub rays: usize,
    /// The number of places for results.
    pub results: usize,
}

impl UnequalLengths {
    /// Refuses results that are not one for each ray.
    pub fn check<T>(rays: &[Ray], results: &[T]) -> Result<(), Self> {
        if rays.len() == results.len() {
            Ok(())
        } else {
            Err(Self { rays: rays.len(), results: results.len() })
        }
    }
}

/// Casts rays through a scene, in software or on an RTU. A range sensor takes either.
pub trait RayCaster {
    /// What can go wrong: slices of unequal length, and whatever can on the way to the hardware.
    type Error;

    /// Finds the closest hit of each ray. It is an error if `hits` is not as long as `rays`.
    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), Self::Error>;

    /// Finds whether each ray hits anything. It is an error if `blocked` is not as long as `rays`.
    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), Self::Error>;
}

/// Trees that rays can be cast through: a [`TopTree`](super::TopTree)'s, or one mesh.
#[derive(Clone, Copy, Debug)]
pub struct Hierarchy<'a> {
    /// From the world to the grid of the top tree, or of the one mesh.
    pub(crate) to_grid: Transform,
    /// `None` for one mesh.
    pub(crate) top: Option<&'a [Node]>,
    pub(crate) slots: &'a [Slot],
    pub(crate) meshes: MeshSet<'a>,
}

/// The label of a scene as a whole, and of a mesh that is a scene by itself.
const WHOLE: Label = Label { id: 0, mask: u32::MAX, owner: Ray::NO_OWNER - 1 };

impl<'a> MeshTree<'a> {
    /// The scene of this mesh alone, in its own frame and with id 0.
    pub fn scene(&self) -> Hierarchy<'a> {
        Hierarchy { to_grid: self.to_grid(), top: None, slots: &[], meshes: self.as_set() }
    }

    /// The normal, in the mesh's frame, and the number of a hit's primitive.
    pub fn surface(&self, primitive: u32) -> Option<Surface> {
        let [a, b, c] = self.triangle(primitive)?.map(Vec3::from);
        // Dividing by the largest component keeps tiny triangles in range, and axes exact.
        let shrink =
            |vector: Vec3<f32>| vector.map(|part| part / f32::from_bits(largest(vector.into()).max(1)));
        let normal = shrink(shrink(b - a).cross(shrink(c - a))).normalized();
        Some(Surface { normal: normal.into(), triangle: self.triangle_number(primitive) })
    }

    /// The closest hit of one ray. For many, keep [`Self::scene`].
    pub fn closest(&self, ray: &Ray) -> Option<Hit> {
        self.scene().closest(ray, &NoShapes)
    }
}

impl<'a> Hierarchy<'a> {
    /// The closest hit, in the f32 format.
    pub fn closest(&self, ray: &Ray, shapes: &impl Shapes) -> Option<Hit> {
        self.trace_float(ray, Goal::Closest, shapes)
    }

    /// Whether the ray hits anything, in the f32 format.
    pub fn is_blocked(&self, ray: &Ray, shapes: &impl Shapes) -> bool {
        self.trace_float(ray, Goal::Any, shapes).is_some()
    }

    fn trace_float(&self, ray: &Ray, goal: Goal, shapes: &impl Shapes) -> Option<Hit> {
        self.trace(Float, ray, goal, shapes).hit
    }

    /// Casts a ray in any number format.
    #[inline(always)]
    pub fn trace<F: Format>(&self, format: F, ray: &Ray, goal: Goal, shapes: &impl Shapes) -> Trace {
        let mut search = Search { format, ray, goal, scene: self, shapes, best: None, nodes_visited: 0 };
        let near = format.key(ray.near());
        let span = Span { near, entry: near, limit: format.key(ray.far()) };
        if ray.sees(&WHOLE) {
            match self.top {
                None => _ = search.mesh(&self.to_grid, 1, WHOLE.id, span),
                Some(nodes) => {
                    if let Some(local) = format.prepare(ray, &self.to_grid) {
                        walk(
                            format,
                            &local,
                            nodes,
                            0,
                            span,
                            &mut TopLeaves { search: &mut search, local: &local },
                        );
                    }
                }
            }
        }
        let hit = search.best.map(|(key, id, primitive)| Hit::new(format.distance(key), id, primitive));
        Trace { hit, nodes_visited: search.nodes_visited }
    }

    /// Finishes the shape in one slot of a procedural node, whose box the ray enters at `entry`.
    ///
    /// A driver calls this for each candidate that an RTU hands back, and keeps [`Hit::nearer`].
    #[inline(always)]
    pub fn shape_hit(&self, ray: &Ray, slot: u32, entry: f32, shapes: &impl Shapes) -> Option<Hit> {
        let label = self.slots.get(slot as usize).map(|slot| &slot.label).filter(|label| ray.sees(label))?;
        let distance = accepted(shapes.distance(label.id, ray)?, ray, entry)?;
        Some(Hit::new(distance, label.id, 0))
    }

    /// As [`Self::shape_hit`], in a tree of either level. `within` is the id of the instance that the ray is in,
    /// if it is in one. The `index` is then that of a part, as it is in a tree that is a scene by itself.
    #[inline(always)]
    pub fn finish(
        &self,
        ray: &Ray,
        within: Option<u32>,
        index: u32,
        entry: f32,
        shapes: &impl Shapes,
    ) -> Option<Hit> {
        let Some(id) = within.or(self.top.is_none().then_some(WHOLE.id)) else {
            return self.shape_hit(ray, index, entry, shapes);
        };
        let distance = accepted(shapes.part_distance(id, index, ray)?, ray, entry)?;
        Some(Hit::new(distance, id, index))
    }

    /// The scene as one memory for an RTU: [`Self::mesh_nodes`], [`Self::top_nodes`] and last
    /// [`Self::entry`]. All roots index this sequence.
    pub fn flat_nodes(&self) -> impl Iterator<Item = Node> + use<'a> {
        self.mesh_nodes().iter().chain(self.top_nodes()).copied().chain([self.entry()])
    }

    /// The mesh images, which never change.
    pub fn mesh_nodes(&self) -> &'a [Node] {
        self.meshes.nodes()
    }

    /// The top tree, which a refit rewrites. Empty for one mesh alone.
    pub fn top_nodes(&self) -> &'a [Node] {
        self.top.unwrap_or_default()
    }

    /// The instance node at which every ray starts. In an empty scene, no ray sees it.
    pub fn entry(&self) -> Node {
        match self.top {
            None => Node::instance(1, self.to_grid, WHOLE),
            Some([]) => Node::instance(0, self.to_grid, Label { mask: 0, ..WHOLE }),
            Some(_) => Node::instance(self.mesh_nodes().len() as u32, self.to_grid, WHOLE),
        }
    }

    /// The bytes of its nodes and tables.
    pub fn bytes(&self) -> usize {
        size_of_val(self.meshes.nodes()) + self.top.map_or(0, size_of_val) + size_of_val(self.slots)
    }
}

/// The distance of a hit that was `found` in a box, unless it is outside the ray's range.
#[inline(always)]
fn accepted(found: f32, ray: &Ray, entry: f32) -> Option<f32> {
    let distance = if found > entry { found } else { entry };
    (found >= ray.near() && distance <= ray.far()).then_some(distance)
}

/// One ray on its way.
struct Search<'a, F, S> {
    format: F,
    ray: &'a Ray,
    goal: Goal,
    scene: &'a Hierarchy<'a>,
    shapes: &'a S,
    /// Distance, id and primitive.
    best: Option<(Key, u32, u32)>,
    nodes_visited: u32,
}

impl<F: Format, S: Shapes> Search<'_, F, S> {
    /// Takes in a hit that is within the limit, and returns the new limit.
    #[inline(always)]
    fn offer(&mut self, hit: (Key, u32, u32)) -> Key {
        if self.best.is_none_or(|best| hit < best) {
            self.best = Some(hit);
        }
        if self.goal == Goal::Any { DONE } else { hit.0 }
    }

    /// Has `finish` test what is in each box that the ray meets, and returns the new limit.
    #[inline(always)]
    fn procedural(
        &mut self,
        local: &F::Ray,
        boxes: &Boxes,
        span: Span,
        finish: impl Fn(u32, f32) -> Option<Hit>,
    ) -> Key {
        let format = self.format;
        let mut limit = span.limit;
        for (slot, entry) in format.boxes(local, boxes, span).iter() {
            if entry <= limit
                && let Some(hit) = finish(boxes.first() + slot as u32, format.distance(entry))
                && let distance = format.key(hit.distance).max(entry)
                && distance <= limit
            {
                limit = self.offer((distance, hit.id, hit.primitive));
            }
        }
        limit
    }

    #[inline(always)]
    fn mesh(&mut self, to_grid: &Transform, root: u32, id: u32, span: Span) -> Key {
        self.format.apart(
            #[inline(always)]
            move || {
                let format = self.format;
                let nodes = self.scene.meshes.nodes();
                let Some(local) = format.prepare(self.ray, to_grid) else { return span.limit };
                walk(format, &local, nodes, root, span, &mut MeshLeaves { search: self, local: &local, id })
            },
        )
    }
}

struct MeshLeaves<'s, 'a, F: Format, S> {
    search: &'s mut Search<'a, F, S>,
    local: &'s F::Ray,
    id: u32,
}

impl<F: Format, S: Shapes> Leaves for MeshLeaves<'_, '_, F, S> {
    #[inline(always)]
    fn test(&mut self, leaf: NodeView, span: Span) -> Key {
        let Search { format, ray, scene, shapes, .. } = *self.search;
        let id = self.id;
        match leaf {
            NodeView::Triangles(leaf) => match format.triangles(self.local, leaf, span) {
                Some(hit) => self.search.offer((hit.distance, id, leaf.first() + hit.lane)),
                None => span.limit,
            },
            NodeView::Procedural(boxes) => self.search.procedural(self.local, boxes, span, |part, entry| {
                scene.finish(ray, Some(id), part, entry, shapes)
            }),
            _ => span.limit,
        }
    }

    #[inline(always)]
    fn count_node(&mut self) {
        self.search.nodes_visited = self.search.nodes_visited.wrapping_add(1);
    }
}

struct TopLeaves<'s, 'a, F: Format, S> {
    search: &'s mut Search<'a, F, S>,
    local: &'s F::Ray,
}

impl<F: Format, S: Shapes> Leaves for TopLeaves<'_, '_, F, S> {
    #[inline(always)]
    fn test(&mut self, leaf: NodeView, span: Span) -> Key {
        let Search { ray, scene, shapes, .. } = *self.search;
        match leaf {
            NodeView::Instance(instance) if ray.sees(instance.label()) => {
                self.search.mesh(instance.to_grid(), instance.root(), instance.label().id, span)
            }
            NodeView::Procedural(boxes) => self
                .search
                .procedural(self.local, boxes, span, |slot, entry| scene.shape_hit(ray, slot, entry, shapes)),
            _ => span.limit,
        }
    }

    #[inline(always)]
    fn count_node(&mut self) {
        self.search.nodes_visited = self.search.nodes_visited.wrapping_add(1);
    }
}
