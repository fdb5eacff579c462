//! Rangefinders.

use crate::World;
use crate::math::{Real, Vec3};
use crate::model::{GeomId, Model, SiteId};
use crate::ray::shape_distance;

impl<S: Real> World<'_, S> {
    /// The distance along a site's z axis to the nearest visible geom of another body, or −1.
    pub(super) fn read_range<const F: u32>(&self, model: &Model<'_, S, F>, site: u32) -> S {
        let (pose, mut nearest) = (self.dynamics.site_pose(model, SiteId(site)), S::INFINITY);
        for (index, geom) in model.geoms.iter().enumerate() {
            if geom.visible && geom.body != model.sites[site as usize].body {
                let frame = self.dynamics.geom_pose(model, GeomId(index as u32)).to_frame();
                let (origin, direction) =
                    (frame.untransform(pose.position), frame.unrotate(pose.orientation.rotate(Vec3::Z)));
                for lane in 0..S::LANES {
                    let size = Vec3::from(model.geom_shapes[index].size).lane(lane);
                    if let Some(distance) =
                        shape_distance(geom.shape, size, origin.lane(lane), direction.lane(lane))
                    {
                        nearest.set_lane(lane, nearest.lane(lane).smaller(distance));
                    }
                }
            }
        }
        S::select(nearest.less(S::INFINITY), nearest, -S::ONE)
    }
}
