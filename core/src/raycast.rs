//! Rays against a model's geoms, as MuJoCo's `mj_ray`, with no heap.
//!
//! A hit's id is its geom. A geom's mask is `1 << group` and its owner is its body, so
//! [`Ray::masked`] picks groups and [`Ray::ignoring`] leaves a body out. Meshes are hit on their
//! triangles, and fully transparent geoms not at all.

use crate::math::ShapeKind;
use crate::math::{Frame, Pose, Real, Scalar, Vec3};
use crate::model::{GeomId, Model, links};
use crate::ray::storage::{carve, room_for};
use crate::ray::{
    BuildError, Hierarchy, Hit, Label, MeshSet, Object, Placement, Ray, RayCaster, RayError, Shapes, Surface,
    Terrain, TopTree, UnequalLengths, shape_distance, shape_half_sizes, shape_normal,
};

/// The tables of a model that rays read.
#[derive(Clone, Copy)]
struct Geoms<'a, S> {
    links: &'a [links::Geom],
    /// Empty until the scene has its buffer.
    sizes: &'a [Vec3<S>],
    meshes: &'a [links::Mesh],
    terrains: &'a [links::Terrain],
    heights: &'a [f32],
}

impl<'a, S: Scalar> Geoms<'a, S> {
    fn of<L, const F: u64>(model: &Model<'a, L, F>) -> Self {
        let meshes = model.meshes;
        let terrains = model.terrains;
        let heights = model.heights;
        Self { links: model.geoms, sizes: &[], meshes, terrains, heights }
    }

    /// The visible geoms that are planes with no triangles, or the others.
    fn visible(self, planes: bool) -> impl Iterator<Item = u32> + Clone {
        let is_plane = |geom: &links::Geom| geom.shape == ShapeKind::Plane && !geom.tessellated;
        let wanted = move |geom: &links::Geom| geom.visible && is_plane(geom) == planes;
        (0..).zip(self.links).filter_map(move |(id, geom)| wanted(geom).then_some(id))
    }

    fn label(&self, id: u32) -> Label {
        let geom = &self.links[id as usize];
        Label { id, mask: 1 << (geom.group % 32), owner: geom.body }
    }

    fn is_mesh(&self, id: u32) -> bool {
        let geom = &self.links[id as usize];
        geom.tessellated || matches!(geom.shape, ShapeKind::Mesh | ShapeKind::Sdf)
    }

    /// The place of a geom's mesh among those that have a tree; past them all if it has none.
    fn tree(&self, id: u32) -> Option<u32> {
        let asset = self.is_mesh(id).then(|| self.links[id as usize].asset as usize)?;
        let has_tree = |mesh: &&links::Mesh| !mesh.ray_nodes.range().is_empty();
        let own = self.meshes.get(asset).filter(has_tree);
        Some(own.map_or(u32::MAX, |_| self.meshes[..asset].iter().filter(has_tree).count() as u32))
    }

    fn size(&self, id: u32) -> Vec3<S> {
        self.sizes[id as usize]
    }

    fn terrain(&self, id: u32) -> Option<Terrain<'a, S>> {
        let geom = Some(&self.links[id as usize]).filter(|geom| geom.shape == ShapeKind::HeightField)?;
        let terrain = self.terrains.get(geom.asset as usize)?;
        let samples = self.heights.get(terrain.heights.range())?;
        Terrain::new(samples, terrain.columns as usize, self.size(id), S::from_f32(terrain.base))
    }

    /// How many visible shapes, planes aside, and how many visible meshes there are.
    fn solid_counts(self) -> [usize; 2] {
        let meshes = self.visible(false).filter(|&id| self.is_mesh(id)).count();
        [self.visible(false).count() - meshes, meshes]
    }

    fn buffer_bytes(self) -> usize {
        let [shapes, meshes] = self.solid_counts();
        room_for::<Frame<S>>(self.links.len())
            + room_for::<Vec3<S>>(self.links.len())
            + room_for::<u32>(self.visible(true).count())
            + TopTree::buffer_bytes(shapes, meshes)
    }
}

/// What a scene's buffer holds before its tree.
struct Arrays<'a, S> {
    frames: &'a mut [Frame<S>],
    sizes: &'a mut [Vec3<S>],
    planes: &'a mut [u32],
}

impl<'a, S: Scalar> Arrays<'a, S> {
    fn carve(geoms: Geoms<'_, S>, buffer: &mut &'a mut [u8]) -> Result<Self, BuildError> {
        let needed = geoms.buffer_bytes();
        let short = BuildError::Buffer { needed, given: buffer.len() };
        if buffer.len() < needed {
            return Err(short);
        }
        Ok(Self {
            frames: carve(buffer, geoms.links.len()).ok_or(short)?,
            sizes: carve(buffer, geoms.links.len()).ok_or(short)?,
            planes: carve(buffer, geoms.visible(true).count()).ok_or(short)?,
        })
    }
}

fn narrow<S: Scalar>(vector: Vec3<S>) -> [f32; 3] {
    vector.map(S::to_f32).into()
}

fn widen<S: Scalar>(vector: [f32; 3]) -> Vec3<S> {
    Vec3::from(vector).map(S::from_f32)
}

/// A model's geoms, placed for rays, in the caller's buffer.
pub struct RayScene<'a, S> {
    geoms: Geoms<'a, S>,
    frames: &'a mut [Frame<S>],
    /// They may have no bounds, so they stay out of the tree.
    planes: &'a [u32],
    meshes: MeshSet<'a>,
    tree: TopTree<'a>,
    is_grouped: bool,
    is_placed: bool,
}

impl<'a, S: Scalar> RayScene<'a, S> {
    /// The buffer that a model's scene needs, at any alignment.
    pub fn buffer_bytes<L: Real<Lane = S>, const F: u64>(model: &Model<'_, L, F>) -> usize {
        Geoms::<S>::of(model).buffer_bytes()
    }

    /// Lays out a model's scene. Rays miss it until [`Self::place`].
    ///
    /// # Errors
    /// If the buffer is too small, or the model was compiled without the tree of a visible mesh.
    pub fn new<const F: u64>(model: &Model<'a, S, F>, buffer: &'a mut [u8]) -> Result<Self, BuildError> {
        Self::of_lanes(model, buffer)
    }

    /// The same for a model in lanes, whose shapes are alike in all.
    pub(crate) fn of_lanes<L: Real<Lane = S>, const F: u64>(
        model: &Model<'a, L, F>,
        mut buffer: &'a mut [u8],
    ) -> Result<Self, BuildError> {
        let mut geoms = Geoms::of(model);
        let Arrays { frames, sizes, planes } = Arrays::carve(geoms, &mut buffer)?;
        for (size, shape) in sizes.iter_mut().zip(model.geom_shapes) {
            *size = Vec3::from(shape.size).lane(0);
        }
        for (plane, id) in planes.iter_mut().zip(geoms.visible(true)) {
            *plane = id;
        }
        geoms.sizes = sizes;
        let meshes = MeshSet::opened_before(model.ray_nodes);
        let objects = geoms.visible(false).map(|id| Object { label: geoms.label(id), mesh: geoms.tree(id) });
        let tree = TopTree::new(buffer, meshes, objects)?;
        Ok(Self { geoms, frames, planes, meshes, tree, is_grouped: false, is_placed: false })
    }

    /// The scene that was laid out and grouped in `buffer` before.
    pub(crate) fn reopen<L: Real<Lane = S>, const F: u64>(
        model: &Model<'a, L, F>,
        mut buffer: &'a mut [u8],
    ) -> Result<Self, BuildError> {
        let mut geoms = Geoms::of(model);
        let Arrays { frames, sizes, planes } = Arrays::carve(geoms, &mut buffer)?;
        geoms.sizes = sizes;
        let meshes = MeshSet::opened_before(model.ray_nodes);
        let tree = TopTree::carve(buffer, meshes, geoms.solid_counts())?;
        Ok(Self { geoms, frames, planes, meshes, tree, is_grouped: true, is_placed: false })
    }

    /// Gives the top tree a grid of this many bits, from 8 to 24 (the default), from the next placing on.
    pub fn set_grid_bits(&mut self, bits: u32) -> Result<(), BuildError> {
        self.tree.set_grid_bits(bits)
    }

    /// The trees of the model's meshes.
    pub fn meshes(&self) -> MeshSet<'a> {
        self.meshes
    }

    /// Moves every geom to its pose in the world, in time linear in their number.
    /// The first call also groups them by where they are. After an error, rays miss the scene.
    pub fn place(&mut self, pose: impl Fn(GeomId) -> Pose<S>) -> Result<(), BuildError> {
        for (id, frame) in (0..).zip(self.frames.iter_mut()) {
            *frame = pose(GeomId(id)).to_frame();
        }
        let geoms = &self.geoms;
        let frames = &*self.frames;
        let placement = |id: u32| {
            let frame = &frames[id as usize];
            let half = shape_half_sizes(geoms.links[id as usize].shape, geoms.size(id));
            Placement {
                position: narrow(frame.position()),
                axes: [0, 1, 2].map(|axis| narrow(frame.axis(axis))),
                bounds: geoms.terrain(id).map_or([-half, half], |terrain| terrain.bounds()).map(narrow),
            }
        };
        self.is_placed = false;
        if self.is_grouped {
            self.tree.refit(placement)?
        } else {
            self.tree.rebuild(placement)?
        }
        self.is_grouped = true;
        self.is_placed = true;
        Ok(())
    }

    /// Has the next [`Self::place`] group the geoms anew. Worth doing when many free bodies have mingled.
    pub fn regroup(&mut self) {
        self.is_grouped = false;
    }

    /// The trees of all geoms but the planes that are not tessellated, for another engine to traverse with this scene as its
    /// [`Shapes`]. [`Self::add_planes`] or [`Self::with_planes`] then completes the hits.
    pub fn trees(&self) -> Hierarchy<'_> {
        self.tree.scene()
    }

    /// Replaces each hit by one on a plane, where that is nearer.
    ///
    /// # Errors
    /// If the slices differ in length.
    pub fn add_planes(&self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), UnequalLengths> {
        UnequalLengths::check(rays, hits)?;
        self.merge_planes(rays, hits);
        Ok(())
    }

    fn merge_planes(&self, rays: &[Ray], hits: &mut [Option<Hit>]) {
        for (ray, hit) in rays.iter().zip(hits) {
            *hit = Hit::nearer(*hit, self.plane_hit(ray, self));
        }
    }

    /// Makes a caster of [`Self::trees`], such as an RTU's, into one of the whole scene, for a range sensor.
    pub fn with_planes<C: RayCaster>(&self, caster: C) -> impl RayCaster<Error = C::Error> {
        WithPlanes { scene: self, caster }
    }

    fn plane_hit(&self, ray: &Ray, shapes: &impl Shapes) -> Option<Hit> {
        let seen = self.planes.iter().filter(|&&id| self.is_placed && ray.sees(&self.geoms.label(id)));
        let hit = |id| {
            shapes
                .distance(id, ray)
                .filter(|&distance| distance <= ray.far())
                .map(|distance| Hit::new(distance, id, 0))
        };
        seen.fold(None, |best, &id| Hit::nearer(best, hit(id)))
    }

    fn closest_of(&self, ray: &Ray, shapes: &impl Shapes) -> Option<Hit> {
        let plane = self.plane_hit(ray, shapes);
        let shortened = plane.map_or(*ray, |plane| ray.within(ray.near(), plane.distance));
        Hit::nearer(self.trees().closest(&shortened, shapes), plane)
    }

    /// The closest hit.
    pub fn closest(&self, ray: &Ray) -> Option<Hit> {
        self.closest_of(ray, self)
    }

    /// Whether the ray hits anything.
    pub fn is_blocked(&self, ray: &Ray) -> bool {
        self.plane_hit(ray, self).is_some() || self.trees().is_blocked(ray, self)
    }

    /// The closest geom and its distance at the model's own precision (for a mesh, at f32's).
    /// `limit` may give the ray a range, a mask or a body to ignore.
    pub fn measure(
        &self,
        origin: Vec3<S>,
        direction: Vec3<S>,
        limit: impl FnOnce(Ray) -> Ray,
    ) -> Result<Option<(GeomId, S)>, RayError> {
        Ok(self.measure_hit(origin, direction, limit)?.map(|(hit, distance)| (GeomId(hit.id), distance)))
    }

    pub(crate) fn measure_hit(
        &self,
        origin: Vec3<S>,
        direction: Vec3<S>,
        limit: impl FnOnce(Ray) -> Ray,
    ) -> Result<Option<(Hit, S)>, RayError> {
        let ray = limit(Ray::new(narrow(origin), narrow(direction))?);
        let exact = Exact { scene: self, origin, direction };
        let refine = |hit: Hit| exact.measure(hit.id, &ray).unwrap_or(S::from_f32(hit.distance));
        Ok(self.closest_of(&ray, &exact).map(|hit| (hit, refine(hit))))
    }

    /// The normal in the world, and for a mesh the triangle, at a ray's hit.
    pub fn surface(&self, ray: &Ray, hit: &Hit) -> Option<Surface> {
        let point = widen(ray.origin()) + widen(ray.direction()) * S::from_f32(hit.distance);
        let (normal, of_mesh) = self.surface_at(hit, point)?;
        Some(Surface { normal: narrow(normal), triangle: of_mesh.and_then(|surface| surface.triangle) })
    }

    /// The outward normal in the world at a hit's point, and for a mesh, the surface in its own frame.
    pub(crate) fn surface_at(&self, hit: &Hit, point: Vec3<S>) -> Option<(Vec3<S>, Option<Surface>)> {
        let frame = self.frames.get(hit.id as usize)?;
        if let Some(tree) = self.geoms.tree(hit.id) {
            let local = self.meshes.iter().nth(tree as usize)?.surface(hit.primitive)?;
            return Some((frame.rotate(widen(local.normal)), Some(local)));
        }
        let point = frame.untransform(point);
        let normal = match self.geoms.terrain(hit.id) {
            Some(terrain) => terrain.normal(point),
            None => shape_normal(self.geoms.links[hit.id as usize].shape, self.geoms.size(hit.id), point),
        };
        Some((frame.rotate(normal), None))
    }
}

/// A ray at the model's precision. The trees cull with its rounded twin, which their padding allows for.
struct Exact<'s, 'a, S> {
    scene: &'s RayScene<'a, S>,
    origin: Vec3<S>,
    direction: Vec3<S>,
}

impl<S: Scalar> Exact<'_, '_, S> {
    fn measure(&self, id: u32, ray: &Ray) -> Option<S> {
        let geoms = &self.scene.geoms;
        let frame = self.scene.frames.get(id as usize)?;
        let near = S::from_f32(ray.near());
        let direction = frame.unrotate(self.direction);
        let origin = frame.untransform(self.origin) + direction * near;
        let beyond = match geoms.terrain(id) {
            Some(terrain) => terrain.distance(origin, direction),
            None if geoms.is_mesh(id) => None,
            None => shape_distance(geoms.links[id as usize].shape, geoms.size(id), origin, direction),
        };
        Some(near + beyond?)
    }
}

impl<S: Scalar> Shapes for Exact<'_, '_, S> {
    fn distance(&self, id: u32, ray: &Ray) -> Option<f32> {
        self.measure(id, ray).map(S::to_f32)
    }
}

impl<S: Scalar> Shapes for RayScene<'_, S> {
    fn distance(&self, id: u32, ray: &Ray) -> Option<f32> {
        Exact { scene: self, origin: widen(ray.origin()), direction: widen(ray.direction()) }
            .distance(id, ray)
    }
}

impl<S: Scalar> RayCaster for &RayScene<'_, S> {
    type Error = UnequalLengths;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), UnequalLengths> {
        UnequalLengths::check(rays, hits)?;
        rays.iter().zip(hits).for_each(|(ray, hit)| *hit = self.closest(ray));
        Ok(())
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), UnequalLengths> {
        UnequalLengths::check(rays, blocked)?;
        rays.iter().zip(blocked).for_each(|(ray, blocked)| *blocked = self.is_blocked(ray));
        Ok(())
    }
}

impl<S: Scalar> RayCaster for RayScene<'_, S> {
    type Error = UnequalLengths;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), UnequalLengths> {
        (&*self).cast(rays, hits)
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), UnequalLengths> {
        (&*self).test(rays, blocked)
    }
}

struct WithPlanes<'s, 'a, S, C> {
    scene: &'s RayScene<'a, S>,
    caster: C,
}

impl<S: Scalar, C: RayCaster> RayCaster for WithPlanes<'_, '_, S, C> {
    type Error = C::Error;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), C::Error> {
        self.caster.cast(rays, hits)?;
        self.scene.merge_planes(rays, hits);
        Ok(())
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), C::Error> {
        self.caster.test(rays, blocked)?;
        for (ray, blocked) in rays.iter().zip(blocked).filter(|(_, blocked)| !**blocked) {
            *blocked = self.scene.plane_hit(ray, self.scene).is_some();
        }
        Ok(())
    }
}
