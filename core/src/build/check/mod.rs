//! Refuses a description whose indices, order or numbers make no sense, before anything relies on them.

mod actuators;
mod sensors;
mod tendons;

use super::{BuildError, wrong};
use crate::math::ShapeKind;
use crate::math::{Pose, Vec3};
use crate::model::spec::*;
use crate::model::{BodyId, ItemKind, JointId, JointKind, MAX_CONTACTS, MAX_DEPTH, MAX_ITEMS};

type Check = Result<(), &'static str>;

fn require(holds: bool, problem: &'static str) -> Check {
    if holds { Ok(()) } else { Err(problem) }
}

/// Every number must survive rounding to `f32`, squared.
fn finite(groups: &[&[f64]]) -> Check {
    require(
        groups.iter().copied().flatten().all(|number| number.abs() < 1e18),
        "a number is not finite, or is above 1e18",
    )
}

fn not_negative(numbers: &[f64], problem: &'static str) -> Check {
    finite(&[numbers])?;
    require(numbers.iter().all(|&number| number >= 0.0), problem)
}

fn pose(pose: &Pose<f64>) -> Check {
    finite(&[&pose.to_array()])?;
    require(pose.orientation.to_array().iter().any(|part| part.abs() > 1e-10), "its quaternion is zero")
}

fn range(range: Option<[f64; 2]>) -> Check {
    require(range.is_none_or(|[low, high]| low <= high), "a range's lower end is above its upper end")
}

fn softness(softness: &Softness) -> Check {
    finite(&[&softness.packed()])?;
    let [first, second] = softness.reference;
    require((first > 0.0) == (second > 0.0), "the two numbers of solref must both be positive, or neither")
}

fn contact(dimension: u8, friction: &[f64], given: &Softness, margin: f64, gap: f64) -> Check {
    require(matches!(dimension, 1 | 3 | 4 | 6), "condim must be 1, 3, 4 or 6")?;
    not_negative(friction, "friction is negative")?;
    finite(&[&[margin, gap]])?;
    softness(given)
}

fn primitive(shape: ShapeKind, size: Vec3<f64>) -> Check {
    let used = match shape {
        ShapeKind::Sphere => 1,
        ShapeKind::Capsule | ShapeKind::Cylinder => 2,
        ShapeKind::Ellipsoid | ShapeKind::Box => 3,
        _ => 0,
    };
    finite(&[&size.to_array()])?;
    require(size.to_array()[..used].iter().all(|&length| length > 0.0), "its size must be positive")
}

fn each<T>(kind: ItemKind, items: &[T], mut check: impl FnMut(usize, &T) -> Check) -> Result<(), BuildError> {
    if items.len() > MAX_ITEMS {
        return Err(wrong(kind, MAX_ITEMS, "a model can have at most 262,144 items of one kind"));
    }
    items.iter().enumerate().try_for_each(|(index, item)| {
        check(index, item)
            .map_err(|problem| wrong(kind, if kind == ItemKind::Model { 0 } else { index }, problem))
    })
}

pub(super) fn check(spec: &Spec<'_>) -> Result<(), BuildError> {
    each(ItemKind::Model, &[spec.options], |_, options| spec.check_options(options))?;
    each(ItemKind::Body, spec.bodies, |index, body| spec.check_body(index, body))?;
    each(ItemKind::Joint, spec.joints, |index, joint| spec.check_joint(index, joint))?;
    each(ItemKind::Mesh, spec.meshes, |_, mesh| check_mesh(mesh))?;
    each(ItemKind::Geom, spec.geoms, |index, geom| spec.check_geom(index, geom))?;
    each(ItemKind::Site, spec.sites, |_, site| {
        spec.exists(ItemKind::Body, site.body.0)?;
        require(
            (ShapeKind::Sphere..=ShapeKind::Box).contains(&site.shape),
            "a site must be a primitive solid",
        )?;
        finite(&[&site.size.to_array()])?;
        pose(&site.pose)
    })?;
    each(ItemKind::Model, spec.terrains, |_, terrain| {
        let samples = terrain.heights.len();
        let columns = terrain.columns as usize;
        require(
            columns >= 2 && samples % columns == 0 && samples / columns >= 2,
            "a height field needs 2×2 samples or more",
        )?;
        require(
            terrain.heights.iter().all(|height| (0.0..=1.0).contains(height)),
            "heights must be from 0 to 1",
        )?;
        finite(&[&terrain.size])?;
        require(terrain.size.iter().all(|&size| size > 0.0), "a height field's size must be positive")
    })?;
    each(ItemKind::Model, spec.pairs, |_, pair| {
        pair.geoms.iter().try_for_each(|geom| spec.exists(ItemKind::Geom, geom.0))?;
        require(pair.geoms[0] != pair.geoms[1], "a contact pair names one geom twice")?;
        let reference = pair.friction_reference.unwrap_or(pair.softness.reference);
        finite(&[&reference])?;
        contact(pair.contact_dimension, &pair.friction, &pair.softness, pair.margin, pair.gap)
    })?;
    each(ItemKind::Model, spec.excludes, |_, pair| {
        pair.iter().try_for_each(|body| spec.exists(ItemKind::Body, body.0))
    })?;
    let mut steps = spec.tendon_steps;
    each(ItemKind::Tendon, spec.tendons, |_, tendon| {
        spec.check_tendon(tendon, steps.split_off(..tendon.steps as usize).ok_or("its path is missing")?)
    })?;
    each(ItemKind::Equality, spec.equalities, |_, equality| spec.check_equality(equality))?;
    each(ItemKind::Actuator, spec.actuators, |index, actuator| spec.check_actuator(index, actuator))?;
    each(ItemKind::Sensor, spec.sensors, |_, sensor| spec.check_sensor(sensor))?;
    each(ItemKind::Model, spec.portions, |_, portion| {
        spec.exists(ItemKind::Site, portion.site.0)?;
        require(
            spec.bodies.get(portion.bodies.start as usize..portion.bodies.end as usize).is_some(),
            "a portion's bodies are missing",
        )
    })?;
    each(ItemKind::Key, spec.keys, |_, key| {
        let steps = key.time / spec.options.timestep;
        require((0.0..u32::MAX.into()).contains(&steps), "its time is negative, or over 2³² steps")?;
        finite(&[key.qpos, key.qvel, key.act, key.ctrl, key.mocap])
    })
}

fn check_mesh(mesh: &MeshSpec<'_>) -> Check {
    finite(&[&mesh.half_size.to_array(), &[mesh.inertial.mass], &mesh.inertial.tensor.0])?;
    require(mesh.hull_vertices.as_flattened().iter().all(|x| x.is_finite()), "a vertex is not finite")?;
    let corners = mesh.hull_triangles.as_flattened();
    require(
        corners.iter().all(|&corner| (corner as usize) < mesh.hull_vertices.len()),
        "a face of its hull has no vertex",
    )
}

impl Spec<'_> {
    fn exists(&self, kind: ItemKind, index: u32) -> Check {
        let count = match kind {
            ItemKind::Body | ItemKind::Inertial | ItemKind::Subtree => self.bodies.len(),
            ItemKind::Joint => self.joints.len(),
            ItemKind::Geom => self.geoms.len(),
            ItemKind::Site => self.sites.len(),
            ItemKind::Tendon => self.tendons.len(),
            ItemKind::Actuator => self.actuators.len(),
            ItemKind::Mesh => self.meshes.len(),
            ItemKind::Model => 1,
            _ => 0,
        };
        require((index as usize) < count, "it refers to an item that the model does not have")
    }

    fn in_avatar(&self, body: BodyId) -> bool {
        self.lineage(body).any(|body| self.bodies[body.index()].avatar)
    }

    /// A hinge or a slide that forces can move.
    fn axis(&self, id: JointId) -> Check {
        self.exists(ItemKind::Joint, id.0)?;
        let joint = &self.joints[id.index()];
        require(joint.kind.dofs() == 1, "it needs a hinge or slide joint")?;
        require(!self.in_avatar(joint.body), "it cannot act on an avatar's joint")
    }

    fn check_options(&self, options: &OptionsSpec) -> Check {
        require(!self.bodies.is_empty(), "the first body must be the world")?;
        finite(&[&options.gravity.to_array(), &options.wind.to_array(), &options.magnetic.to_array()])?;
        finite(&[&[options.timestep, options.impedance_ratio, options.total_mass.unwrap_or(0.0)]])?;
        require(options.timestep > 0.0, "the time step must be positive")?;
        require(options.impedance_ratio > 0.0, "impratio must be positive")?;
        require(options.total_mass.is_none_or(|mass| mass > 0.0), "the total mass must be positive")?;
        require(
            options.max_contacts.is_none_or(|count| count <= MAX_CONTACTS),
            "at most 1,048,576 contacts fit",
        )?;
        not_negative(&[options.density, options.viscosity], "the fluid's density or viscosity is negative")?;
        not_negative(
            &[options.tolerance, options.sleep_speed, options.sleep_acceleration],
            "a tolerance is negative",
        )?;
        if let Some(all) = &options.contact_override {
            contact(1, &all.friction, &all.softness, all.margin, 0.0)?;
        }
        not_negative(&[options.least_mass, options.least_inertia], "a bound on mass or inertia is negative")
    }

    fn check_body(&self, index: usize, body: &BodySpec) -> Check {
        if index == 0 {
            let fixed =
                body.parent == BodyId::WORLD && body.pose == Pose::IDENTITY && !body.mocap && !body.avatar;
            return require(fixed, "the first body must be the world");
        }
        let depth_first = body.parent == BodyId::WORLD
            || self.lineage(BodyId(index as u32 - 1)).any(|id| id == body.parent);
        require(depth_first, "bodies must come depth first")?;
        require(self.lineage(body.parent).count() < MAX_DEPTH, "it is more than 512 bodies from the world")?;
        require(!body.mocap || body.parent == BodyId::WORLD, "a mocap body must be a child of the world")?;
        pose(&body.pose)?;
        finite(&[&[body.gravity_compensation]])?;
        body.inertial.iter().try_for_each(|inertial| {
            not_negative(&[inertial.mass], "its mass is negative")?;
            finite(&[&inertial.tensor.0])?;
            pose(&inertial.pose)
        })
    }

    fn check_joint(&self, index: usize, joint: &JointSpec) -> Check {
        self.exists(ItemKind::Body, joint.body.0)?;
        let body = &self.bodies[joint.body.index()];
        let earlier = self.joints[..index].last();
        require(
            earlier.is_none_or(|earlier| earlier.body <= joint.body),
            "joints must come in the order of their bodies",
        )?;
        require(joint.body != BodyId::WORLD && !body.mocap, "the world and mocap bodies cannot have joints")?;
        let free = joint.kind == JointKind::Free;
        if let Some(earlier) = earlier.filter(|earlier| earlier.body == joint.body) {
            require(!free && earlier.kind != JointKind::Free, "a free joint must be its body's only joint")?;
            require(
                earlier.kind != JointKind::Ball || joint.kind == JointKind::Slide,
                "only slides can follow a ball joint",
            )?;
        }
        require(!free || body.parent == BodyId::WORLD, "a free joint's body must be a child of the world")?;
        finite(&[
            &joint.anchor.to_array(),
            &joint.axis.to_array(),
            &[joint.reference, joint.spring_reference],
        ])?;
        finite(&[
            &[joint.stiffness, joint.damping, joint.margin],
            &joint.stiffness_curve,
            &joint.damping_curve,
        ])?;
        require(joint.kind.dofs() > 1 || joint.axis.length() > 1e-10, "its axis is zero")?;
        not_negative(&[joint.armature, joint.friction_loss], "its armature or friction loss is negative")?;
        require(
            joint.spring_damper.is_none_or(|pair| pair[0] > 0.0 && pair[1] > 0.0),
            "springdamper must be positive",
        )?;
        finite(&[joint.start.as_slice()])?;
        require(joint.speed_limit.is_none_or(|limit| limit > 0.0), "its speed limit is not positive")?;
        range(joint.range)?;
        range(joint.force_range)?;
        softness(&joint.limit_softness)?;
        softness(&joint.friction_softness)
    }

    fn check_geom(&self, index: usize, geom: &GeomSpec) -> Check {
        self.exists(ItemKind::Body, geom.body.0)?;
        require(
            index == 0 || self.geoms[index - 1].body <= geom.body,
            "geoms must come in the order of their bodies",
        )?;
        if geom.tessellated {
            require(geom.shape != ShapeKind::HeightField, "a height field cannot be tessellated")?;
            self.exists(ItemKind::Mesh, geom.asset)?;
        }
        match geom.shape {
            ShapeKind::Mesh | ShapeKind::Sdf => self.exists(ItemKind::Mesh, geom.asset)?,
            ShapeKind::HeightField => {
                require((geom.asset as usize) < self.terrains.len(), "its height field is missing")?
            }
            ShapeKind::Plane => {
                require(self.chain_length(geom.body) == 0, "a plane's body cannot have a joint above it")?
            }
            _ => {}
        }
        primitive(geom.shape, geom.size)?;
        pose(&geom.pose)?;
        finite(&[&geom.fluid.unwrap_or_default(), &geom.surface_motion.to_array()])?;
        not_negative(&[geom.mass.unwrap_or(0.0), geom.density], "its mass or density is negative")?;
        contact(geom.contact_dimension, &geom.friction, &geom.softness, geom.margin, geom.gap)
    }

    fn check_equality(&self, equality: &EqualitySpec) -> Check {
        let two_bodies = |[first, second]: [BodyId; 2]| {
            self.exists(ItemKind::Body, first.0.max(second.0))?;
            require(first != second, "it names one body twice")
        };
        match equality.kind {
            EqualityKind::Connect { bodies, first, second } => {
                two_bodies(bodies)?;
                finite(&[&first.to_array(), &second.unwrap_or_default().to_array()])?;
            }
            EqualityKind::Weld { bodies, first, second, torque_scale } => {
                two_bodies(bodies)?;
                first.iter().chain([&second]).try_for_each(pose)?;
                finite(&[&[torque_scale]])?;
            }
            EqualityKind::Joint(first, second, polynomial) => {
                second.into_iter().chain([first]).try_for_each(|joint| self.axis(joint))?;
                finite(&[&polynomial])?;
            }
            EqualityKind::Tendon(first, second, polynomial) => {
                self.exists(ItemKind::Tendon, first.max(second.unwrap_or(first)).0)?;
                finite(&[&polynomial])?;
            }
        }
        softness(&equality.softness)
    }
}
