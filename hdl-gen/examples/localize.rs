//! A robot finds itself in a building with a particle filter, whose poses are scored in software or on an RTU.
//!
//! `cargo run --release --example localize` uses software. With `-- --rtu`, the same calls go over SPI to the
//! Verilog, which takes a few minutes and prints the same numbers.

use std::error::Error;
use std::f32::consts::{PI, TAU};

use kinray_core::ray::{FixedScene, Hierarchy, MeshBuilder, NoShapes, Node, Transform};
use kinray_hal::rtu::{BeamModel, Measurement, Outline, PoseScorer, Rtu, Scan, Spi};
use kinray_hdl::{Number, Part, SpiUnit};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The walls' ends, in m: a corridor, four rooms off it with their doors, and a counter.
const WALLS: [[f32; 4]; 15] = [
    [0.0, 0.0, 16.0, 0.0],
    [0.0, 10.0, 16.0, 10.0],
    [0.0, 0.0, 0.0, 10.0],
    [16.0, 0.0, 16.0, 10.0],
    [0.0, 4.0, 3.0, 4.0],
    [4.0, 4.0, 10.5, 4.0],
    [12.0, 4.0, 16.0, 4.0],
    [0.0, 6.0, 1.0, 6.0],
    [2.0, 6.0, 7.5, 6.0],
    [8.5, 6.0, 16.0, 6.0],
    [6.5, 0.0, 6.5, 4.0],
    [5.0, 6.0, 5.0, 10.0],
    [12.5, 1.5, 15.0, 1.5],
    [12.5, 0.0, 12.5, 1.5],
    [11.0, 8.0, 11.0, 10.0],
];
const BEAMS: usize = 36;
const PARTICLES: usize = 500;
const RANGE: [f32; 2] = [0.1, 12.0];
const STEPS: usize = 24;

/// A place on the floor, and a heading.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Pose {
    x: f32,
    y: f32,
    heading: f32,
}

impl Pose {
    fn moved(self, ahead: f32, turn: f32) -> Self {
        let (sin, cos) = self.heading.sin_cos();
        Self { x: self.x + ahead * cos, y: self.y + ahead * sin, heading: self.heading + turn }
    }

    fn lidar(self) -> Result<Transform> {
        let (sin, cos) = self.heading.sin_cos();
        let columns = [[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0], [self.x, self.y, 0.3]];
        Ok(Transform::new(columns).ok_or("the pose is out of range")?)
    }
}

/// From −1 to 1, and more often near 0.
fn noise(random: &mut fastrand::Rng) -> f32 {
    random.f32() - random.f32()
}

fn building(image: &mut Vec<Node>) -> Result<Hierarchy<'_>> {
    let corners =
        WALLS.map(|[x, y, to_x, to_y]| [[x, y, 0.0], [to_x, to_y, 0.0], [to_x, to_y, 2.5], [x, y, 2.5]]);
    let firsts = (0..4 * WALLS.len() as u32).step_by(4);
    let triangles = Vec::from_iter(
        firsts.flat_map(|first| [[0, 1, 2], [0, 2, 3]].map(|corners| corners.map(|corner| first + corner))),
    );
    image.resize(MeshBuilder::image_nodes(triangles.len()), Node::ZERO);
    let builder = MeshBuilder::new(corners.as_flattened(), &triangles).grid_bits(Number::Fixed.grid_bits());
    Ok(builder.build(&mut vec![0; MeshBuilder::scratch_bytes(triangles.len())], image)?.scene())
}

/// What a lidar with 3 cm of noise reads. One beam in twelve meets something that is not on the map.
fn measure(
    world: &Hierarchy,
    pose: Pose,
    beams: &[[f32; 3]],
    random: &mut fastrand::Rng,
) -> Result<Vec<f32>> {
    let scan = Scan::from(pose.lidar()?).within(RANGE[0], RANGE[1]);
    let read = |&beam| {
        let distance = world.closest(&scan.ray(beam)?, &NoShapes).map_or(f32::INFINITY, |hit| hit.distance);
        Ok(if random.usize(..12) == 0 { distance * random.f32() } else { distance + 0.07 * noise(random) })
    };
    beams.iter().map(read).collect()
}

/// Draws particles in proportion to their weights, at even steps through the sum of those.
fn resample(particles: &[Pose], scores: &[f32], random: &mut fastrand::Rng) -> Vec<Pose> {
    // Neighbouring beams err alike, so a scan counts for less than its beams would one by one.
    const TRUST: f32 = 0.15;
    let best = scores.iter().copied().fold(f32::MIN, f32::max);
    let weights = scores.iter().map(|score| (TRUST * (score - best)).exp());
    let sums =
        Vec::from_iter(weights.scan(0.0, |sum, weight| Some(*sum + weight).inspect(|&next| *sum = next)));
    let offset = random.f32();
    let draw = |index: usize| {
        let target = sums[PARTICLES - 1] * (index as f32 + offset) / PARTICLES as f32;
        particles[sums.partition_point(|&sum| sum < target).min(PARTICLES - 1)]
    };
    (0..PARTICLES).map(draw).collect()
}

/// Drives along the corridor and into a room. Returns how far off the filter's estimate is after each step.
fn localize(world: &Hierarchy, scorer: &mut impl PoseScorer<Error: Error + 'static>) -> Result<Vec<f32>> {
    let random = &mut fastrand::Rng::with_seed(1);
    let beams: [_; BEAMS] = std::array::from_fn(|beam| {
        let (sin, cos) = (TAU * beam as f32 / BEAMS as f32).sin_cos();
        [cos, sin, 0.0]
    });
    let model = BeamModel::gaussian(RANGE[0], RANGE[1], 0.25, 0.05).ok_or("no such sensor")?;
    // The robot knows only that it is somewhere in the corridor, and looks roughly along it.
    let mut truth = Pose { x: 2.75, y: 5.0, heading: 0.0 };
    let mut guess = |_| Pose { x: 16.0 * random.f32(), y: 5.0 + noise(random), heading: 0.4 * noise(random) };
    let mut particles = Vec::from_iter((0..PARTICLES).map(&mut guess));
    let mut scores = [0.0; PARTICLES];
    let mut errors = Vec::new();
    for step in 0..STEPS {
        let turn = if step == 16 { -PI / 2.0 } else { 0.0 };
        truth = truth.moved(0.5, turn);
        for particle in &mut particles {
            *particle = particle.moved(0.5 + 0.2 * noise(random), turn + 0.1 * noise(random));
            particle.y += 0.1 * noise(random);
        }
        let distances = measure(world, truth, &beams, random)?;
        let poses = particles.iter().map(|particle| particle.lidar()).collect::<Result<Vec<_>>>()?;
        scorer.score(&Measurement::new(&model, &beams, &distances), &poses, &mut scores)?;
        particles = resample(&particles, &scores, random);

        let mean = |part: fn(&Pose) -> f32| particles.iter().map(part).sum::<f32>() / PARTICLES as f32;
        let error = (mean(|pose| pose.x) - truth.x).hypot(mean(|pose| pose.y) - truth.y);
        println!("at ({:5.2}, {:4.2}), the estimate is {error:.3} m off", truth.x, truth.y);
        errors.push(error);
    }
    Ok(errors)
}

fn main() -> Result<()> {
    let mut image = Vec::new();
    let world = building(&mut image)?;
    if std::env::args().any(|argument| argument == "--rtu") {
        let mut rtu = Rtu::new(Spi(SpiUnit::new(&Part::Ecp5_85F.config(Number::Fixed, 4), None)?))?;
        rtu.upload(&world)?;
        localize(&world, &mut rtu.scorer(&Outline::of(&world))?)?;
    } else {
        localize(&world, &mut FixedScene::new(world)?.caster(&NoShapes))?;
    }
    Ok(())
}

#[test]
fn the_filter_finds_the_robot_and_follows_it_into_the_room() -> Result<()> {
    let mut image = Vec::new();
    let world = building(&mut image)?;
    let errors = localize(&world, &mut FixedScene::new(world)?.caster(&NoShapes))?;
    assert!(errors[4..].iter().all(|&error| error < 0.15), "{errors:?}");
    Ok(())
}
