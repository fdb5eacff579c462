//! `<keyframe>`.

use kinray_core::model::{Activation, ItemKind, JointKind};

use super::Reader;
use super::budget::Size;
use super::defaults::overwrite;
use crate::{Item, Key, Result};

impl Reader<'_> {
    /// A list that is too short keeps the rest of the default state.
    pub(super) fn keys(&mut self) -> Result<()> {
        let model = &self.model;
        let mut rest = Key { ctrl: vec![0.0; model.actuators.len()], ..Key::default() };
        for joint in &model.joints {
            match joint.kind {
                JointKind::Free => rest.qpos.extend(model.bodies[joint.body.index()].pose.to_array()),
                JointKind::Ball => rest.qpos.extend([1.0, 0.0, 0.0, 0.0]),
                _ => rest.qpos.push(joint.reference),
            }
        }
        rest.qvel = vec![0.0; model.joints.iter().map(|joint| joint.kind.dofs()).sum()];
        rest.act = model.actuators.iter().filter(|a| a.activation != Activation::None).map(|_| 0.0).collect();
        let mocaps: Vec<_> = model.bodies.iter().filter(|body| body.mocap).map(|body| body.pose).collect();
        for element in self.section("keyframe") {
            self.budget.spend(
                element,
                Size::ELEMENT,
                (rest.qpos.len() + rest.ctrl.len() + mocaps.len()) / 100,
            )?;
            let mut key = rest.clone();
            let mut positions: Vec<_> = mocaps.iter().map(|pose| pose.position.to_array()).collect();
            let mut turns: Vec<_> = mocaps.iter().map(|pose| pose.orientation.to_array()).collect();
            overwrite(element, "qpos", &mut key.qpos)?;
            overwrite(element, "qvel", &mut key.qvel)?;
            overwrite(element, "act", &mut key.act)?;
            overwrite(element, "ctrl", &mut key.ctrl)?;
            overwrite(element, "mpos", positions.as_flattened_mut())?;
            overwrite(element, "mquat", turns.as_flattened_mut())?;
            key.mocap =
                positions.iter().zip(&turns).flat_map(|(at, turn)| at.iter().chain(turn)).copied().collect();
            self.model.keys.push(Item::of(element, key));
        }
        self.index(&[ItemKind::Key])
    }
}
