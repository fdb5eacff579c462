//! Adds to a model, by name, what a URDF lacks.

use std::path::Path;

use kinray_core::math::Pose;
use kinray_core::model::spec::{ActuatorSpec, EqualityKind, JointSpec, SensorSpec, SiteSpec, Transmission};
use kinray_core::model::{ActuatorId, BodyId, ItemKind, JointId, SensorId, SensorKind, SiteId};
use kinray_core::scene::Rotor;

use crate::error::quote;
use crate::mjcf::noun;
use crate::xml::Element;
use crate::{Description, Error, Item, Result};

/// What the control of a joint's actuator stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Servo {
    /// The force itself.
    Force,
    /// A velocity: the force is `kv·(control − v)`.
    Velocity {
        /// The force for a unit of error in velocity.
        kv: f64,
    },
    /// A position: the force is `kp·(control − q) − kv·v`.
    Position {
        /// The force for a unit of error in position.
        kp: f64,
        /// The force against a unit of velocity.
        kv: f64,
    },
}

impl Servo {
    /// The `kp` that files and flags get if they give none.
    pub const KP: f64 = 100.0;
    /// The `kv` that files and flags get if they give none.
    pub const KV: f64 = 10.0;
}

/// A *place* is the name of a body, or of a frame on one, such as a URDF's link on a fixed joint. The empty
/// name stands for the first body.
impl Description {
    /// The joint of this name, to set its armature, damping, friction or force range.
    pub fn joint_mut(&mut self, name: &str) -> Result<&mut JointSpec> {
        let index = self.named(ItemKind::Joint, name)?;
        Ok(&mut self.joints[index as usize])
    }

    /// Fixes a frame at a pose in a place. Compiling renumbers frames, so find it in the model by its name.
    pub fn add_frame(&mut self, name: &str, place: &str, pose: Pose<f64>) -> Result<()> {
        self.add_site(name, place, pose).map(drop)
    }

    fn add_site(&mut self, name: &str, place: &str, pose: Pose<f64>) -> Result<SiteId> {
        let (body, frame) = self.place(place)?;
        self.require_new(ItemKind::Site, name)?;
        self.sites.push(Item::new(name, SiteSpec::new(body, frame * pose)));
        Ok(SiteId(self.sites.len() as u32 - 1))
    }

    /// Gives a hinge or slide an actuator of the joint's name.
    pub fn add_actuator(&mut self, joint: &str, servo: Servo) -> Result<ActuatorId> {
        let joint = JointId(self.named(ItemKind::Joint, joint)?);
        self.push_servo(joint, servo)
    }

    /// Gives an actuator to each hinge and slide that has none, and that mimics no other joint.
    pub fn actuate(&mut self, servo: Servo) -> Result<()> {
        let mut wanted: Vec<_> = self.joints.iter().map(|joint| joint.kind.dofs() == 1).collect();
        let driven = self.actuators.iter().filter_map(|actuator| match actuator.transmission {
            Transmission::Joint(joint) => Some(joint),
            _ => None,
        });
        let followers = self.equalities.iter().filter_map(|equality| match equality.kind {
            EqualityKind::Joint(follower, ..) => Some(follower),
            _ => None,
        });
        driven.chain(followers).for_each(|joint| wanted[joint.index()] = false);
        let mut joints = (0..).zip(wanted).filter(|&(_, wanted)| wanted);
        joints.try_for_each(|(joint, _)| self.push_servo(JointId(joint), servo).map(drop))
    }

    /// Adds a rotor at its pose in a place, with a frame and an actuator of this name.
    pub fn add_rotor(&mut self, name: &str, place: &str, rotor: Rotor) -> Result<ActuatorId> {
        if !(rotor.kf > 0.0 && rotor.km >= 0.0 && rotor.drag.iter().all(|&drag| drag >= 0.0)) {
            return Err(Error::new("a rotor's kf must be positive, and its km and drag not negative"));
        }
        self.require_new(ItemKind::Actuator, name)?;
        let site = self.add_site(name, place, rotor.pose)?;
        self.actuators.push(Item::new(name, rotor.actuator(site)));
        Ok(ActuatorId(self.actuators.len() as u32 - 1))
    }

    /// Adds an ideal sensor on the place, joint, tendon or actuator `on`. Its noise, bias and resolution can
    /// then be set in [`sensors`](Self::sensors).
    pub fn add_sensor(&mut self, name: &str, kind: SensorKind, on: &str) -> Result<SensorId> {
        use ItemKind::*;
        self.require_new(Sensor, name)?;
        let (item, index) = match [Site, Joint, Tendon, Actuator, Body]
            .into_iter()
            .find(|&item| kind.accepts(item))
        {
            Some(Site) if self.find(Site, on).is_none() => (Site, self.add_site("", on, Pose::IDENTITY)?.0),
            Some(item) => (item, self.named(item, on)?),
            None => (Model, 0),
        };
        self.sensors.push(Item::new(name, SensorSpec::new(kind, item, index)));
        Ok(SensorId(self.sensors.len() as u32 - 1))
    }

    /// Keeps the bodies of two places from colliding.
    pub fn exclude(&mut self, first: &str, second: &str) -> Result<()> {
        let pair = [self.place(first)?.0, self.place(second)?.0];
        self.excludes.extend((pair[0] != pair[1]).then_some(pair));
        Ok(())
    }

    /// Excludes the pairs in the `<disable_collisions>` of an SRDF file, whose links have `prefix` before their
    /// names here. A link that the model lacks is a warning.
    pub fn exclude_from_srdf(&mut self, path: impl AsRef<Path>, prefix: &str) -> Result<()> {
        let root = Element::load(path.as_ref())?;
        if root.tag != "robot" {
            return Err(root.error("an SRDF file starts with <robot>"));
        }
        let is_unsupported = |element: &&Element| {
            element.tag == "disable_default_collisions" || element.tag.starts_with("xacro:")
        };
        if let Some(element) = root.descendants().find(is_unsupported) {
            return Err(element.error("this is not supported; list each pair in <disable_collisions>"));
        }
        for pair in root.all("disable_collisions") {
            let [first, second] =
                [pair.required("link1")?, pair.required("link2")?].map(|link| format!("{prefix}{link}"));
            if let Err(problem) = self.exclude(&first, &second) {
                self.warnings.push(pair.error(problem.cause()));
            }
        }
        Ok(())
    }

    fn named(&self, kind: ItemKind, name: &str) -> Result<u32> {
        self.find(kind, name)
            .ok_or_else(|| Error::new(format!("there is no {} named {}", noun(kind), quote(name))))
    }

    fn require_new(&self, kind: ItemKind, name: &str) -> Result<()> {
        let taken = |_| Err(Error::new(format!("another {} is named {} too", noun(kind), quote(name))));
        self.find(kind, name).map_or(Ok(()), taken)
    }

    pub(crate) fn place(&self, name: &str) -> Result<(BodyId, Pose<f64>)> {
        let site = self.find(ItemKind::Site, name).map(|site| &self.sites[site as usize]);
        let body = self
            .find(ItemKind::Body, name)
            .or((name.is_empty() && self.bodies.len() > 1).then_some(1))
            .map(|body| (BodyId(body), Pose::IDENTITY));
        body.or(site.map(|site| (site.body, site.pose)))
            .ok_or_else(|| Error::new(format!("there is no body, link or frame named {}", quote(name))))
    }

    fn push_servo(&mut self, id: JointId, servo: Servo) -> Result<ActuatorId> {
        let (joint, through) = (&self.joints[id.index()], Transmission::Joint(id));
        if joint.kind.dofs() > 1 {
            return Err(Error::new(format!("the joint {} is not a hinge or a slide", quote(&joint.name))));
        }
        self.require_new(ItemKind::Actuator, &joint.name)?;
        let mut actuator = match servo {
            Servo::Force => ActuatorSpec::motor(through),
            Servo::Velocity { kv } => ActuatorSpec::velocity(through, kv),
            Servo::Position { kp, kv } => ActuatorSpec::position(through, kp, kv),
        };
        if !actuator.bias.iter().all(|&gain| gain <= 0.0) {
            return Err(Error::new("kp and kv cannot be negative"));
        }
        actuator.force_range = joint.force_range;
        self.actuators.push(Item { name: joint.name.clone(), origin: joint.origin.clone(), value: actuator });
        // A keyframe needs a control for the new actuator too.
        self.keys.iter_mut().filter(|key| !key.ctrl.is_empty()).for_each(|key| key.ctrl.push(0.0));
        Ok(ActuatorId(self.actuators.len() as u32 - 1))
    }
}
