//! `<sensor>`.

use kinray_core::model::spec::SensorSpec;
use kinray_core::model::{ItemKind, SensorKind};

use super::{Reader, noun};
use crate::xml::Element;
use crate::{Item, Result};

/// Each kind's tag is its name in lower case.
#[rustfmt::skip]
const KINDS: [SensorKind; 38] = {
    use SensorKind::*;
    [
        Touch, Accelerometer, Velocimeter, Gyro, Force, Torque, Magnetometer, Rangefinder, JointPos, JointVel,
        JointActuatorFrc, JointLimitPos, JointLimitVel, JointLimitFrc, BallQuat, BallAngVel, TendonPos, TendonVel,
        TendonActuatorFrc, TendonLimitPos, TendonLimitVel, TendonLimitFrc, ActuatorPos, ActuatorVel, ActuatorFrc,
        FramePos, FrameQuat, FrameXAxis, FrameYAxis, FrameZAxis, FrameLinVel, FrameAngVel, FrameLinAcc,
        FrameAngAcc, SubtreeCom, SubtreeLinVel, SubtreeAngMom, Clock,
    ]
};

const FRAMES: &[(&str, ItemKind)] = &[
    ("body", ItemKind::Inertial),
    ("xbody", ItemKind::Body),
    ("geom", ItemKind::Geom),
    ("site", ItemKind::Site),
];

impl Reader<'_> {
    pub(super) fn sensor(&mut self, element: &Element) -> Result<()> {
        let kind = KINDS.into_iter().find(|kind| format!("{kind:?}").eq_ignore_ascii_case(&element.tag));
        let kind = kind.ok_or_else(|| element.error("this sensor is not supported"))?;
        let frame = |type_key, name_key| match element.keyword(type_key, FRAMES)? {
            Some(kind) => Ok(Some((kind, self.required(element, name_key, kind)?))),
            None if element.get(name_key).is_some() => {
                Err(element.error(format!("{name_key} needs {type_key}")))
            }
            None => Ok(None),
        };
        let targets = [ItemKind::Site, ItemKind::Joint, ItemKind::Tendon, ItemKind::Actuator, ItemKind::Body];
        let (item, index) = match targets.into_iter().find(|&item| kind.accepts(item)) {
            _ if kind.accepts(ItemKind::Geom) => {
                frame("objtype", "objname")?.ok_or_else(|| element.error("it needs objtype and objname"))?
            }
            Some(item) => (item, self.required(element, &noun(item), item)?),
            None => (ItemKind::Model, 0),
        };
        let mut sensor = SensorSpec::new(kind, item, index);
        sensor.reference = frame("reftype", "refname")?;
        sensor.cutoff = element.number("cutoff")?.unwrap_or(0.0);
        element.keyword("data", &[("dist", ())])?;
        self.model.sensors.push(Item::of(element, sensor));
        Ok(())
    }
}
