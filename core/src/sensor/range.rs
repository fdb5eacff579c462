//! Rangefinders.

use crate::World;
use crate::math::{Real, Vec3};
use crate::model::{Model, SensorKind, SiteId, features};
use crate::raycast::RayScene;

/// The memory that a model's rangefinders need.
pub(super) fn scene_bytes<S: Real, const F: u32>(model: &Model<'_, S, F>) -> usize {
    if model.uses(features::RANGEFINDERS) { RayScene::<S::Lane>::buffer_bytes(model) } else { 0 }
}

impl<S: Real> World<'_, S> {
    /// Leaves as each rangefinder's reading the distance along its site's z axis to the nearest visible
    /// geom of another body: −1 if there is none, and NaN if a pose is not finite.
    pub(super) fn find_ranges<const F: u32>(&mut self, model: &Model<'_, S, F>) {
        if !model.uses(features::RANGEFINDERS) {
            return;
        }
        for lane in 0..S::LANES {
            let scene = RayScene::of_lane(model, lane, self.sensors.ray_scene).and_then(|mut scene| {
                scene.place(|geom| self.dynamics.geom_pose(model, geom).lane(lane)).map(|()| scene)
            });
            for probe in model.probes.iter().filter(|probe| probe.kind == SensorKind::Rangefinder) {
                let (pose, body) = (
                    self.dynamics.site_pose(model, SiteId(probe.item)).lane(lane),
                    model.site(SiteId(probe.item)).0,
                );
                let measure = |scene: &RayScene<_>| {
                    scene
                        .measure(pose.position, pose.orientation.rotate(Vec3::Z), |ray| ray.ignoring(body.0))
                        .ok()
                };
                let reading = match scene.as_ref().ok().and_then(measure) {
                    Some(hit) => hit.map_or(-S::Lane::ONE, |(_, distance)| distance),
                    None => S::Lane::of(f64::NAN),
                };
                self.sensors.readings[probe.start as usize].set_lane(lane, reading);
            }
        }
    }
}
