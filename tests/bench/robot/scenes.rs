//! The scenes, and where the sensor is in them.

#[path = "../../../sim-host/sim/examples/gait/mod.rs"]
mod gait;
#[path = "../../../sim-host/sim/examples/room/mod.rs"]
mod room;

use std::f32::consts::TAU;
use std::path::Path;

use anyhow::Result;
use kinray::Loader;
use kinray::rays::MeshImage;
use kinray::scene::{Material, Primitive, Scene, Simulation, Surface, example};
use kinray_core::math::{Pose, Vec3};
use kinray_core::model::{GeomId, ItemKind};
use kinray_hdl::Number;
use kinray_import::mesh::Mesh;

const SCANS: usize = 4;
const POSES: usize = 500;

/// A sensor's axes and its position.
type Frame = [[f32; 3]; 4];

/// The files that the firmware reads.
#[derive(Default)]
pub(crate) struct Job {
    /// The image that suits software best, and the one for the RTU.
    pub(crate) images: [Vec<u8>; 2],
    /// Each geom's pose at each scan; none for a mesh.
    pub(crate) geom_poses: Vec<[f32; 7]>,
    pub(crate) beams: Vec<[f32; 3]>,
    pub(crate) sensors: Vec<Frame>,
    pub(crate) scored_beams: Vec<[f32; 3]>,
    pub(crate) candidates: Vec<Frame>,
}

/// Rings of beams all round, each so steep.
fn rings(count: usize, slopes: &[f32]) -> Vec<[f32; 3]> {
    let beam = |index: usize| {
        let (sin, cos) = (TAU * (index / slopes.len()) as f32 / (count / slopes.len()) as f32).sin_cos();
        Vec3::new(cos, sin, slopes[index % slopes.len()]).normalized().into()
    };
    (0..count).map(beam).collect()
}

fn level(position: [f32; 3], heading: f32) -> Frame {
    let (sin, cos) = heading.sin_cos();
    [[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0], position]
}

/// Poses within a metre of a point, with any heading.
fn cloud([x, y, z]: [f32; 3]) -> Vec<Frame> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut noise = || 2.0 * random.f32() - 1.0;
    (0..POSES).map(|_| level([x + noise(), y + noise(), z], 3.1 * noise())).collect()
}

/// A lidar of eight rings, which flies over a terrain and looks down at it.
pub(crate) fn terrain(file: &Path, with_scoring: bool) -> Result<Job> {
    let mesh = Mesh::load(file)?;
    let [exact, meshes] =
        [Number::Float, Number::Fixed].map(|number| MeshImage::build(&mesh, number.grid_bits()));
    let slopes = [-0.4, -0.5, -0.6, -0.7, -0.85, -1.0, -1.3, -1.7];
    Ok(Job {
        images: [exact?, meshes?].map(|image| image.tree().as_bytes().to_vec()),
        beams: rings(1024, &slopes),
        sensors: (0..SCANS)
            .map(|scan| level([2.8 + 0.2 * scan as f32, 3.1, 1.3], 0.1 * scan as f32))
            .collect(),
        scored_beams: rings(36, &slopes[2..6]),
        candidates: if with_scoring { cloud([3.1, 3.1, 1.3]) } else { vec![] },
        ..Job::default()
    })
}

/// The image with primitives, and the one with triangles.
fn images(scene: &Scene) -> Result<[Vec<u8>; 2]> {
    let image = |is_tessellated: bool| -> Result<Vec<u8>> {
        let mut loader = Loader::default();
        loader.compile.tessellate = is_tessellated.then_some(32);
        loader.compile.tessellate_planes = is_tessellated.then_some(30);
        Ok(loader.compile::<f32>((**scene).clone())?.bytes().to_vec())
    };
    Ok([image(false)?, image(true)?])
}

fn geom_poses(simulation: &Simulation<f32>) -> impl Iterator<Item = [f32; 7]> {
    let geoms = (0..simulation.model.count(ItemKind::Geom) as u32).map(GeomId);
    geoms.map(|geom| simulation.world.dynamics().geom_pose(&simulation.model, geom).to_array())
}

/// The tour: a quadruped trots across its room, with a planar lidar on its back.
pub(crate) fn tour() -> Result<Job> {
    let mut scene = Scene::new();
    scene.options.max_contacts = Some(16);
    let robot = scene.add_entity(example("quadruped")?, Material::RIGID, Surface::default())?;
    room::furnish(&mut scene)?;
    let mut job = Job { images: images(&scene)?, beams: rings(1024, &[0.0]), ..Job::default() };
    let mut simulation = scene.build::<f32>()?;
    simulation.set_pose(robot, Pose::at([-2.5, 0.0, 0.33]))?;
    for scan in 1..=SCANS {
        while simulation.time() < 2.0 * scan as f64 {
            gait::trot(simulation.time() as f32, simulation.world.ctrl_mut());
            simulation.step()?;
        }
        job.geom_poses.extend(geom_poses(&simulation));
        let lidar = (simulation.pose(robot) * Pose::at([0.0, 0.0, 0.1])).to_frame();
        job.sensors.push([lidar.axis(0), lidar.axis(1), lidar.axis(2), lidar.position()].map(Into::into));
    }
    Ok(job)
}

/// The same room with no robot in it, as the map of a particle filter.
pub(crate) fn map() -> Result<Job> {
    let mut scene = Scene::new();
    scene.add_entity(Primitive::plane(), Material::RIGID, Surface::default())?;
    room::furnish(&mut scene)?;
    Ok(Job {
        images: images(&scene)?,
        geom_poses: geom_poses(&scene.build::<f32>()?).collect(),
        scored_beams: rings(36, &[0.0]),
        candidates: cloud([-2.0, -0.4, 0.4]),
        ..Job::default()
    })
}
