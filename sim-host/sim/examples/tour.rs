//! A first look: a quadruped trots across a room, and maps it with a lidar on its back.
//!
//! `cargo run --release --example tour`

mod gait;
mod room;

use std::f32::consts::PI;
use std::time::Instant;

use anyhow::Result;
use kinray::scene::{Material, Scene, Surface, example};
use kinray_core::Scanner;
use kinray_core::math::{Pose, Vec3};

const SECONDS: f64 = 10.0;

/// What the robot did and saw.
struct Tour {
    steps: u64,
    rays: usize,
    ram_bytes: usize,
    /// Where its trunk was at each scan.
    path: Vec<Vec3<f32>>,
    /// Where the lidar's beams ended.
    points: Vec<Vec3<f32>>,
}

fn tour() -> Result<Tour> {
    let mut scene = Scene::new();
    scene.options.max_contacts = Some(16);
    let robot = scene.add_entity(example("quadruped")?, Material::RIGID, Surface::default())?;
    room::furnish(&mut scene)?;
    let mut simulation = scene.build::<f32>()?;
    simulation.set_pose(robot, Pose::at([-2.5, 0.0, 0.33]))?;

    let lidar = Scanner::planar_lidar(robot.base(), 360, [-PI, PI])
        .offset(Pose::at([0.0, 0.0, 0.1]))
        .range(0.1, 12.0);
    let mut ranges = vec![0.0; lidar.readings()];
    let mut path = Vec::new();
    let mut points = Vec::new();
    while simulation.time() < SECONDS {
        gait::trot(simulation.time() as f32, simulation.world.ctrl_mut());
        simulation.step()?;
        if simulation.world.steps() % 50 == 0 {
            simulation.scan(&lidar, &mut ranges)?;
            let pose = simulation.scanner_pose(&lidar);
            let hits = ranges.iter().enumerate().filter(|(_, range)| range.is_finite());
            points.extend(hits.map(|(beam, &range)| pose.transform(lidar.direction(beam) * range)));
            path.push(simulation.pose(robot).position);
        }
    }
    let steps = simulation.world.steps();
    let rays = path.len() * lidar.readings();
    Ok(Tour { steps, rays, ram_bytes: simulation.model.world_bytes(), path, points })
}

/// The room from above, in characters twice as high as they are wide.
fn map(tour: &Tour) -> String {
    const PER_METRE: [f32; 2] = [8.0, -4.0];
    let mut rows = [[' '; 65]; 17];
    // What is low is the floor, which a beam meets when the trunk tilts.
    let walls = tour.points.iter().filter(|point| point.z > 0.05).map(|point| (point, '#'));
    let end = tour.path.last().map(|point| (point, '@'));
    for (point, mark) in walls.chain(tour.path.iter().map(|point| (point, '.'))).chain(end) {
        let column = 32.5 + point.x * PER_METRE[0];
        let row = 8.5 + point.y * PER_METRE[1];
        rows[(row as usize).min(16)][(column as usize).min(64)] = mark;
    }
    rows.map(|row| String::from_iter(row).trim_end().to_owned()).join("\n")
}

fn main() -> Result<()> {
    let start = Instant::now();
    let tour = tour()?;
    let seconds = start.elapsed().as_secs_f64();
    let walked = tour.path[tour.path.len() - 1] - tour.path[0];
    println!("A quadruped (@) trots across a room (.), and maps it with a lidar (#):\n\n{}\n", map(&tour));
    println!("It went {:.2} m in {SECONDS} s.", walked.length());
    println!("{} steps and {} rays took {seconds:.2} s here.", tour.steps, tour.rays);
    println!("The steps used {} bytes of working memory, and no heap.", tour.ram_bytes);
    Ok(())
}

#[test]
fn the_robot_crosses_the_room_and_its_lidar_finds_the_walls_and_the_pillar() -> Result<()> {
    use room::{PILLAR, ROOM};
    let tour = tour()?;
    assert!(tour.path.iter().all(|trunk| trunk.z > 0.25), "it fell");
    assert!(tour.path[tour.path.len() - 1].x > 1.0, "it ended at {:?}", tour.path.last());
    let points = || tour.points.iter().map(|point| point.map(f64::from));
    assert!(points().all(|point| point.x.abs() < ROOM[0] + 1e-3 && point.y.abs() < ROOM[1] + 1e-3));
    let from_axis = points().map(|point| (point.x - PILLAR[0]).hypot(point.y - PILLAR[1]));
    let near: Vec<_> = from_axis.filter(|&distance| distance < 0.6).collect();
    assert!(near.len() > 1000 && near.iter().all(|distance| (distance - 0.4).abs() < 1e-3));
    Ok(())
}
