//! What sensors on a frame read: its pose and velocity against another frame, and its acceleration.

use crate::World;
use crate::math::{Motion, Real, Vec3};
use crate::model::links::Probe;
use crate::model::{BodyId, GeomId, ItemKind, Model, NONE, SiteId};
use crate::toolbox::{Attached, FrameId};

impl<S: Real> World<'_, S> {
    pub(super) fn attached<const F: u32>(
        &self,
        model: &Model<'_, S, F>,
        kind: ItemKind,
        item: u32,
    ) -> Attached<S> {
        let frame = match kind {
            ItemKind::Inertial => FrameId::Centre(BodyId(item)),
            ItemKind::Geom => GeomId(item).into(),
            ItemKind::Site => SiteId(item).into(),
            _ => BodyId(item).into(),
        };
        let mut attached = self.dynamics.attached(model, frame);
        if kind == ItemKind::Inertial {
            attached.pose.orientation =
                attached.pose.orientation * model.principals[item as usize].orientation.into();
        }
        attached
    }

    /// A sensor's frame, with its pose and velocity as an observer in its reference frame sees them.
    pub(super) fn relative<const F: u32>(&self, model: &Model<'_, S, F>, probe: &Probe) -> Attached<S> {
        let own = self.attached(model, probe.item_kind, probe.item);
        if probe.reference == NONE {
            return own;
        }
        let other = self.attached(model, probe.reference_kind, probe.reference);
        let (back, carried) =
            (other.pose.inverse(), other.velocity.at(own.pose.position - other.pose.position));
        let (spin, speed) =
            (own.velocity.angular() - other.velocity.angular(), own.velocity.linear() - carried);
        let velocity = Motion::new(back.orientation.rotate(spin), back.orientation.rotate(speed));
        Attached { pose: back * own.pose, velocity, ..own }
    }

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
        frame.classical(&self.sensors.accelerations[frame.body as usize])
            - Motion::new(Vec3::ZERO, model.options.gravity.into())
    }
}
