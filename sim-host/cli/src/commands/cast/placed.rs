//! A model as a scene that stands still.

use std::path::Path;

use kinray::{Dynamics, Error, Loader, Model};
use kinray_core::ShapeKind;
use kinray_core::math::{Pose, Vec3};
use kinray_core::model::{GeomId, ItemKind};
use kinray_core::ray::BuildError;
use kinray_core::raycast::RayScene;
use kinray_import::mesh::local_origin;

use crate::commands::model::Tessellation;

/// A model's geoms in its default pose.
pub(crate) struct Placed<'a> {
    pub(super) model: &'a Model,
    pub(super) poses: &'a [Pose<f32>],
    pub(crate) scene: RayScene<'a, f32>,
}

/// Loads a model, and hands over its geoms in the default pose, with their origin and the importer's warnings.
pub(crate) fn with_model(
    path: &Path,
    tessellation: Tessellation,
    grid_bits: u32,
    work: impl FnOnce(&Placed<'_>, [f64; 3], &[Error]) -> anyhow::Result<()>,
) -> anyhow::Result<()> {
    // Rays need neither contacts nor sensors, so neither may keep a model from loading.
    let mut loader = Loader::default();
    loader.no_contacts = true;
    loader.no_sensors = true;
    loader.compile.sections.collision = false;
    tessellation.apply(&mut loader.compile);
    let exact = loader.load::<f64>(path)?;
    let (origin, poses) = local_poses(&exact)?;
    let rounded = exact.convert::<f32>()?;
    let model = rounded.view();

    let in_file = |error: BuildError| Error::new(error).in_file(path);
    let mut buffer = vec![0; RayScene::buffer_bytes(&model)];
    let mut scene = RayScene::new(&model, &mut buffer).map_err(in_file)?;
    scene.set_grid_bits(grid_bits).map_err(in_file)?;
    scene.place(|geom| poses[geom.index()]).map_err(in_file)?;
    work(&Placed { model: &rounded, poses: &poses, scene }, origin, exact.warnings())
}

/// A point near a model's geoms, and their default poses as seen from there. `f32` holds those in a map's
/// coordinates too.
fn local_poses(model: &Model<f64>) -> kinray::Result<([f64; 3], Vec<Pose<f32>>)> {
    let dynamics = Dynamics::new(model)?;
    let geoms = (0..model.count(ItemKind::Geom) as u32).map(GeomId);
    let bounded = geoms.clone().filter(|&geom| model.geom(geom).shape != ShapeKind::Plane);
    let origin = local_origin(bounded.map(|geom| dynamics.geom_pose(model, geom).position.into()));
    let local = |geom| (Pose::at(-Vec3::from(origin)) * dynamics.geom_pose(model, geom)).to_array();
    Ok((origin, geoms.map(|geom| local(geom).map(|number| number as f32).into()).collect()))
}
