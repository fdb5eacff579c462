//! From a description to an image: reads the meshes that are needed, then calls the core's builder.

mod far;
mod fit;
mod frames;
mod image;
mod lengths;
mod meshes;
mod overlaps;
mod parts;
mod scenery;
mod skin;
mod tessellate;

use std::collections::BTreeSet;

use kinray_core::ShapeKind;
use kinray_core::math::{Pose, Scalar};
use kinray_core::model::spec::{InertialSpec, Sections};
use kinray_core::model::{ItemKind, SensorKind};

pub use self::image::Image;
use self::meshes::{Needs, PreparedMesh};
pub use self::scenery::{Look, Scenery};
pub use self::skin::{Dye, Skin};
use crate::description::mass::{gives_mass, has_mass};
use crate::description::{Description, Geom, Item};
use crate::input::{Error, Result, file};

/// What goes into an image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompileOptions {
    /// The optional sections. A model with a rangefinder gets the ray section regardless.
    pub sections: Sections,
    /// What stands for a mesh in contacts.
    pub hulls: Hulls,
    /// Has rays hit spheres, capsules, ellipsoids, cylinders and boxes as triangles, with this many
    /// segments to a circle (4 to 256, rounded up to a multiple of 4). An RTU then needs no software for them.
    pub tessellate: Option<usize>,
    /// Has rays hit planes as two triangles, from either side, so that an RTU has them too. A plane with no size
    /// ends this many metres from its origin, along each of its axes.
    pub tessellate_planes: Option<u32>,
}

/// What stands for a mesh in contacts. Masses and rays still come from the mesh itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hulls {
    /// Its convex hull.
    #[default]
    Full,
    /// A hull of at most this many of its vertices (4 or more).
    Capped(usize),
    /// A capsule that encloses it.
    Capsule,
    /// A box that encloses it.
    Box,
}

/// A description whose meshes have been read, from which images of any scalar can be written.
#[derive(Debug)]
pub struct Prepared {
    model: Description,
    /// One for each of the model's meshes, then the tessellated primitives. One that nothing needs is empty.
    meshes: Vec<PreparedMesh>,
    sections: Sections,
    overlaps: Vec<[u32; 2]>,
}

impl Description {
    /// Compiles the model into an image with numbers of type `S`. [`prepare`](Self::prepare) also gives
    /// the warnings.
    pub fn compile<S: Scalar>(self, options: &CompileOptions) -> Result<Image> {
        self.prepare(options)?.image::<S>()
    }

    /// Reads the meshes that the options call for, and derives their masses, hulls and trees.
    pub fn prepare(mut self, options: &CompileOptions) -> Result<Prepared> {
        self.meshes.iter().filter_map(|mesh| mesh.source.path()).for_each(file::note_input);
        self.gather_keys();
        self.split_convex_parts()?;
        self.place_massless_bodies();
        let mut sections = options.sections;
        let measures_range = self.sensors.iter().any(|sensor| sensor.kind == SensorKind::Rangefinder);
        sections.ray |= measures_range && self.options.flags.sensor;
        let needs = self.mesh_needs(sections)?;
        let cap = if let Hulls::Capped(cap) = options.hulls { Some(cap) } else { None };
        let mut meshes = meshes::prepare_all(&self.meshes, &needs, cap, &mut self.warnings)?;
        for geom in self.geoms.iter_mut().filter(|geom| uses_mesh(geom)) {
            let mesh = &meshes[geom.spec.asset as usize];
            geom.reframe(mesh.frame);
            if sections.ray && geom.fit.is_none() && !mesh.has_tree() {
                geom.make_transparent();
            }
            if let Some(how) = geom.fit.take() {
                let (centre, size) = fit::as_mujoco(mesh, geom.spec.shape, how);
                geom.reframe(Pose::at(centre));
                geom.spec.size = size;
            }
        }
        if matches!(options.hulls, Hulls::Capsule | Hulls::Box) {
            self.replace_hulls(&mut meshes, options.hulls, sections);
        }
        if sections.ray {
            tessellate::primitives(&mut self.geoms, options, &mut meshes)?;
        }
        self.sort();
        self.bring_origins_near();
        let mut prepared = Prepared { model: self, meshes, sections, overlaps: Vec::new() };
        prepared.fuse_and_align()?;
        prepared.find_length_ranges()?;
        prepared.overlaps = prepared.find_overlaps()?;
        prepared.model.links.excluded.extend(&prepared.overlaps);
        Ok(prepared)
    }

    /// Gives the bodies that still have no mass the inertial frames that were noted for them.
    fn place_massless_bodies(&mut self) {
        let solids = self.geoms.iter().map(|geom| &geom.spec).filter(|geom| has_mass(geom, &self.bodies));
        let massive: BTreeSet<_> = solids.map(|geom| geom.body).collect();
        for (body, pose) in self.massless_frames.drain(..).filter(|(body, _)| !massive.contains(body)) {
            if let Some(body) = self.bodies.get_mut(body.index()) {
                body.inertial.get_or_insert(InertialSpec { pose, ..InertialSpec::default() });
            }
        }
    }

    /// The geoms whose frames sensors read.
    fn sensed_geoms(&self) -> BTreeSet<u32> {
        let items = self.sensors.iter().flat_map(|sensor| [Some(sensor.item), sensor.reference]).flatten();
        items.filter(|&(kind, _)| kind == ItemKind::Geom).map(|(_, index)| index).collect()
    }

    /// Whether a sensor measures a distance to each geom.
    fn measured_geoms(&self) -> Vec<bool> {
        let sensors = self.sensors.iter().filter(|sensor| sensor.kind.measures_distance());
        let items: BTreeSet<_> =
            sensors.flat_map(|sensor| [Some(sensor.item), sensor.reference]).flatten().collect();
        let is_measured = |(index, geom): (u32, &Item<Geom>)| {
            items.contains(&(ItemKind::Geom, index)) || items.contains(&(ItemKind::Body, geom.spec.body.0))
        };
        (0..).zip(&self.geoms).map(is_measured).collect()
    }

    fn mesh_needs(&self, sections: Sections) -> Result<Vec<Needs>> {
        let mut needs = vec![Needs::default(); self.meshes.len()];
        let sensed = self.sensed_geoms();
        let measured = self.measured_geoms();
        for ((index, geom), collides) in (0..).zip(&self.geoms).zip(self.colliding(sections)) {
            if !uses_mesh(geom) {
                continue;
            }
            let unknown =
                || geom.origin.error(format!("geom {index} uses a mesh that the model does not have"));
            let needs = needs.get_mut(geom.spec.asset as usize).ok_or_else(unknown)?;
            needs.frame |= sensed.contains(&index) || self.has_fluid() && geom.spec.fluid.is_some();
            if geom.fit.is_some() {
                needs.mass = true;
            } else {
                needs.mass |= gives_mass(&geom.spec, &self.bodies);
                needs.hull |= collides || measured[index as usize];
                needs.triangles |= collides && geom.spec.shape == ShapeKind::Sdf;
                needs.rays |= sections.ray && geom.opacity() > 0.0;
                needs.skin = needs.rays && sections.visual;
            }
        }
        Ok(needs)
    }

    /// Makes each colliding mesh a primitive. A mesh that is still needed for its mass or by rays stays,
    /// and the primitive is added to its body as a transparent geom.
    fn replace_hulls(&mut self, meshes: &mut [PreparedMesh], hulls: Hulls, sections: Sections) {
        let enclose = if hulls == Hulls::Box { fit::enclosing_box } else { fit::enclosing_capsule };
        let sensed = self.sensed_geoms();
        let mut shapes = vec![None; meshes.len()];
        let mut keeps_hull = vec![false; meshes.len()];
        let measured = self.measured_geoms();
        for (geom, _) in
            self.geoms.iter().zip(&measured).filter(|&(geom, &is_measured)| is_measured && uses_mesh(geom))
        {
            keeps_hull[geom.spec.asset as usize] = true;
        }
        for (index, collides) in self.colliding(sections).into_iter().enumerate() {
            let original = self.geoms[index].spec;
            let asset = self.geoms[index].spec.asset as usize;
            if !collides || !uses_mesh(&self.geoms[index]) {
                continue;
            } else if original.shape == ShapeKind::Sdf {
                keeps_hull[asset] = true;
                continue;
            }
            let fit::Primitive { shape, pose, size, .. } =
                *shapes[asset].get_or_insert_with(|| enclose(&meshes[asset].hull_points()));
            let mut primitive = self.geoms[index].clone();
            primitive.reframe(pose);
            let spec = &mut primitive.spec;
            spec.shape = shape;
            spec.size = size;
            spec.mass = Some(0.0);
            spec.asset = 0;
            let is_sensed = sensed.contains(&(index as u32)) || measured[index];
            if !gives_mass(&original, &self.bodies) && !sections.ray && !is_sensed {
                self.geoms[index] = primitive;
                continue;
            }
            primitive.make_transparent();
            primitive.name.clear();
            primitive.spec.fluid = None;
            let added = self.geoms.len() as u32;
            self.geoms.push(primitive);
            self.geoms[index].clear_contact_bits();
            let paired = self.pairs.iter_mut().flat_map(|pair| &mut pair.geoms);
            paired.filter(|geom| geom.index() == index).for_each(|geom| geom.0 = added);
            for Item { value: sensor, .. } in
                self.sensors.iter_mut().filter(|sensor| sensor.kind == SensorKind::Contact)
            {
                let items = [&mut sensor.item].into_iter().chain(&mut sensor.reference);
                items.filter(|item| **item == (ItemKind::Geom, index as u32)).for_each(|item| item.1 = added);
            }
        }
        for (mesh, keeps_hull) in meshes.iter_mut().zip(keeps_hull) {
            if !keeps_hull {
                mesh.drop_hull();
            }
        }
    }
}

impl Prepared {
    /// The model as it is compiled: geoms and sites are in their final order.
    pub fn description(&self) -> &Description {
        &self.model
    }

    /// What reading the model and its meshes left out or mended.
    pub fn warnings(&self) -> &[Error] {
        &self.model.warnings
    }

    /// The names of the URDFs' links that overlap at the start, in pairs. They do not collide.
    pub fn overlapping_links(&self) -> impl Iterator<Item = [&str; 2]> {
        self.overlaps.iter().map(|pair| pair.map(|link| self.model.links.all[link as usize].name.as_str()))
    }
}

fn uses_mesh(geom: &Geom) -> bool {
    geom.fit.is_some() || matches!(geom.spec.shape, ShapeKind::Mesh | ShapeKind::Sdf)
}
