//! The pose, velocity and acceleration of a frame that is fixed to a body.

use crate::World;
use crate::dynamics::Dynamics;
use crate::math::{Motion, Pose, Real, Vec3};
use crate::model::{BodyId, ItemKind, Model};

pub(super) struct Attached<S> {
    pub(super) body: u32,
    pub(super) pose: Pose<S>,
    /// At the frame's origin.
    pub(super) velocity: Motion<S>,
}

impl<S: Real> Attached<S> {
    pub(super) fn new<const F: u32>(
        model: &Model<'_, S, F>,
        dynamics: &Dynamics<'_, S>,
        kind: ItemKind,
        item: u32,
    ) -> Self {
        let index = item as usize;
        let (body, local) = match kind {
            ItemKind::Inertial => (
                item,
                Pose::new(model.inertials[index].centre.into(), model.principals[index].orientation.into()),
            ),
            ItemKind::Geom => (model.geoms[index].body, model.geom_shapes[index].pose.into()),
            ItemKind::Site => (model.sites[index].body, model.site_shapes[index].pose.into()),
            _ => (item, Pose::IDENTITY),
        };
        let pose = dynamics.body_pose(BodyId(body)) * local;
        Self { body, pose, velocity: dynamics.velocity_at(model, BodyId(body), pose.position) }
    }

    /// This frame's pose and velocity as an observer in another one sees them.
    pub(super) fn seen_from(&self, other: &Self) -> Self {
        let (back, carried) =
            (other.pose.inverse(), other.velocity.at(self.pose.position - other.pose.position));
        let (spin, speed) =
            (self.velocity.angular() - other.velocity.angular(), self.velocity.linear() - carried);
        let velocity = Motion::new(back.orientation.rotate(spin), back.orientation.rotate(speed));
        Self { body: self.body, pose: back * self.pose, velocity }
    }
}

impl<S: Real> World<'_, S> {
    pub(super) fn find_accelerations<const F: u32>(&mut self, model: &Model<'_, S, F>) {
        let (dynamics, accelerations) = (&self.dynamics, &mut *self.sensors.accelerations);
        stage!(S, {
            for (index, body) in model.bodies.iter().enumerate().take(accelerations.len()).skip(1) {
                let parent = body.parent as usize;
                let mut acceleration =
                    accelerations[parent] + (dynamics.drifts[index] - dynamics.drifts[parent]);
                for dof in body.dofs.range() {
                    acceleration += dynamics.axes[dof] * self.forces.acceleration[dof];
                }
                accelerations[index] = acceleration;
            }
        });
    }

    /// A frame's acceleration less gravity, which is what an accelerometer feels, in the world's axes.
    pub(super) fn felt_acceleration<const F: u32>(
        &self,
        model: &Model<'_, S, F>,
        frame: &Attached<S>,
    ) -> Motion<S> {
        let (spatial, velocity) = (&self.sensors.accelerations[frame.body as usize], &frame.velocity);
        let classical = spatial.at(self.dynamics.offset(model, frame.body, frame.pose.position))
            + velocity.angular().cross(velocity.linear());
        Motion::new(spatial.angular(), classical - Vec3::from(model.options.gravity))
    }
}
