//! `<inertial>`: the masses of links, summed into bodies, and what is done where a file leaves them out.

use kinray_core::math::{Inertia, Motion, Pose, Quat, Sym3, Vec3};
use kinray_core::model::spec::InertialSpec;
use kinray_core::model::{BodyId, JointKind};

use super::{Reader, origin, setting};
use crate::Result;
use crate::error::quote;
use crate::mass::obeys_triangle_inequality;
use crate::xml::Element;

/// What a body gets if its joint would otherwise move nothing: a gram, within a few centimetres.
const LEAST_MASS: f64 = 1e-3;
const LEAST_MOMENT: f64 = 1e-6;

impl Reader<'_> {
    pub(super) fn mass(&mut self, link: &Element, body: BodyId, frame: Pose<f64>) -> Result<()> {
        let Some(inertial) = link.child("inertial") else { return Ok(()) };
        let Some(mass) = setting(inertial, "mass", "value")? else {
            self.warn(link, "its <inertial> has no <mass>, so it is left out");
            return Ok(());
        };
        let mut tensor = Sym3([0.0; 6]);
        for (entry, key) in tensor.0.iter_mut().zip(["ixx", "iyy", "izz", "ixy", "ixz", "iyz"]) {
            *entry = setting(inertial, "inertia", key)?.unwrap_or(0.0);
        }
        if mass < 0.0 || !tensor.0.iter().chain([&mass]).all(|x| x.is_finite()) {
            return Err(link.error("its mass is negative, or its mass or inertia is not finite"));
        }
        let (axes, moments) = tensor.principal_axes();
        if moments.z < -1e-9 * moments.x {
            self.warn(link, "its inertia has a negative principal moment, which is taken as zero");
            tensor = Sym3::diagonal(moments.larger(Vec3::ZERO)).rotated(&axes.to_matrix());
        } else if !obeys_triangle_inequality(moments) {
            self.warn(link, "no real body has this inertia, as one moment exceeds the sum of the others");
        }
        self.masses[body.index()].push(InertialSpec { mass, pose: frame * origin(inertial)?, tensor });
        Ok(())
    }

    /// Gives each body the sum of its links' masses. Where a joint then moves nothing, its body takes the
    /// mass of its collision shapes, or else a token one.
    pub(super) fn sum_masses(&mut self) {
        let mut shapes = vec![false; self.model.bodies.len()];
        self.model.geoms.iter().for_each(|geom| shapes[geom.spec.body.index()] |= geom.spec.mass.is_none());
        let mut carried = vec![Vec::new(); self.model.bodies.len()];
        let mut joints = self.model.joints.iter().rev().peekable();
        for (index, body) in self.model.bodies.iter_mut().enumerate().skip(1).rev() {
            let mut own = sum(&self.masses[index]);
            // Only what the file gives is carried up, so each link of a massless chain gets its own mass.
            let subtree = sum(&[&carried[index][..], &[own]].concat());
            let own_joints: Vec<_> =
                std::iter::from_fn(|| joints.next_if(|joint| joint.body.index() == index)).collect();
            let mut from_shapes = false;
            if own_joints.iter().any(|joint| !resists(&subtree, joint.kind, joint.axis)) {
                from_shapes = own.mass == 0.0 && shapes[index];
                let cure = if from_shapes { "that of its collision shapes, as water" } else { "a small one" };
                let cause = format!(
                    "the link {} moves but lacks mass or inertia, so it gets {cure}",
                    quote(&body.name)
                );
                self.model.warnings.push(body.origin.error(cause));
                own.mass = own.mass.max(LEAST_MASS);
                own.tensor.0[..3].iter_mut().for_each(|moment| *moment += LEAST_MOMENT);
            }
            body.inertial = (!from_shapes).then_some(own);
            carried[body.parent.index()].push(InertialSpec { pose: body.pose * subtree.pose, ..subtree });
        }
    }
}

fn about(point: Vec3<f64>, part: &InertialSpec) -> Inertia<f64> {
    Inertia::new(
        part.mass,
        part.pose.position - point,
        part.tensor.rotated(&part.pose.orientation.to_matrix()),
    )
}

fn sum(parts: &[InertialSpec]) -> InertialSpec {
    if let [only] = parts {
        return *only;
    }
    let mass: f64 = parts.iter().map(|part| part.mass).sum();
    let moment = parts.iter().fold(Vec3::ZERO, |moment, part| moment + part.pose.position * part.mass);
    let centre = if mass > 0.0 { moment * (1.0 / mass) } else { Vec3::ZERO };
    let mut total = Inertia::new(0.0, Vec3::ZERO, Sym3([0.0; 6]));
    parts.iter().for_each(|part| total += about(centre, part));
    InertialSpec { mass, pose: Pose::new(centre, Quat::IDENTITY), tensor: total.tensor() }
}

/// Whether a load resists every motion of a joint at its frame's origin.
fn resists(load: &InertialSpec, kind: JointKind, axis: Vec3<f64>) -> bool {
    const NOTHING: f64 = 1e-14;
    let inertia = about(Vec3::ZERO, load);
    let turn = Motion::new(axis, Vec3::ZERO);
    match kind {
        JointKind::Slide => load.mass > NOTHING,
        JointKind::Hinge => turn.dot(&inertia.times(&turn)) > NOTHING,
        JointKind::Ball => inertia.tensor().principal_axes().1.z > NOTHING,
        _ => load.mass > NOTHING && load.tensor.principal_axes().1.z > NOTHING,
    }
}
