//! Scores of poses and 16-bit ranges, against software's.

use kinray_core::ray::{FixedScene, Hierarchy, NoShapes, Transform};
use kinray_hal::rtu::{BeamModel, Error, Fault, Measurement, Outline, PoseScorer, Rtu, Scan, Spi};
use kinray_hdl::Number;

use crate::world::{Room, beams, hills, lone, pose};

/// What a sensor at the first pose reads.
fn scan(number: Number, scene: &Hierarchy, from: &Scan, beams: &[[f32; 3]]) -> Vec<f32> {
    let hit = |&beam| number.trace(scene, &from.ray(beam).unwrap(), &NoShapes).hit;
    beams.iter().map(hit).map(|hit| hit.map_or(f32::INFINITY, |hit| hit.distance)).collect()
}

fn model(sigma: f32) -> BeamModel {
    BeamModel::gaussian(0.05, 5.0, sigma, 0.01).unwrap()
}

#[test]
fn scores_have_the_bits_of_software_and_the_true_pose_has_the_best() {
    let image = hills(16, Number::Float);
    let scene = lone(&image);
    let mut unit = crate::axi::unit();
    unit.load(&scene).unwrap();
    let mut rtu = Rtu::new(&mut unit).unwrap();
    // The ring of poses wraps, runs start in its middle, and the last pattern fills the table.
    for (count, poses, sigma) in [(37, 70, 0.1), (1, 150, 0.01), (1024, 2, 1.0)] {
        let beams = beams(count);
        let poses = Vec::from_iter((0..poses).map(pose));
        let distances = scan(Number::Float, &scene, &Scan::from(poses[0]), &beams);
        let model = model(sigma);
        let measured = Measurement::new(&model, &beams, &distances);
        let mut scores = vec![1.0; poses.len()];
        let mut wanted = scores.clone();
        rtu.scorer(&Outline::of(&scene)).unwrap().score(&measured, &poses, &mut scores).unwrap();
        scene.caster(&NoShapes).score(&measured, &poses, &mut wanted).unwrap();
        assert_eq!(scores, wanted);
        assert!(
            scores[0] > -0.01 * count as f32 && scores.iter().any(|&score| score < scores[0] - 1.0),
            "{scores:?}"
        );
    }
}

#[test]
fn a_fixed_point_unit_scores_over_spi_as_its_software_does() {
    let image = hills(8, Number::Fixed);
    let scene = lone(&image);
    let mut rtu = Rtu::new(Spi(crate::spi::unit())).unwrap();
    rtu.upload(&scene).unwrap();
    let beams = beams(12);
    let poses = Vec::from_iter((0..70).map(pose));
    let distances = scan(Number::Fixed, &scene, &Scan::from(poses[0]), &beams);
    let model = model(0.1);
    let measured = Measurement::new(&model, &beams, &distances);
    let mut scores = [1.0; 70];
    let mut wanted = [2.0; 70];
    rtu.scorer(&Outline::of(&scene)).unwrap().score(&measured, &poses, &mut scores).unwrap();
    FixedScene::new(scene).unwrap().caster(&NoShapes).score(&measured, &poses, &mut wanted).unwrap();
    assert_eq!(scores, wanted);
}

#[test]
fn a_shape_or_a_pose_that_makes_no_ray_is_an_error_and_not_a_score() {
    let mut unit = crate::axi::unit();
    let beams = beams(30);
    let model = model(0.1);
    let measured = Measurement::new(&model, &beams, &[1.0; 30]);
    let mut score = |scene: &Hierarchy, poses: [Transform; 3]| {
        unit.load(scene).unwrap();
        Rtu::new(&mut unit).unwrap().scorer(&Outline::of(scene)).unwrap().score(
            &measured,
            &poses,
            &mut [0.0; 3],
        )
    };
    Room::with_tree(Number::Float, |tree| {
        assert_eq!(score(&tree.scene(), [Transform::IDENTITY; 3]), Err(Error::Shape))
    });
    let image = hills(4, Number::Float);
    let collapsed = Transform::new([[0.0; 3]; 4]).unwrap();
    assert_eq!(
        score(&lone(&image), [pose(0), collapsed, pose(1)]),
        Err(Error::Ray { ray: 1, fault: Fault::BadRay })
    );
    assert_eq!(score(&lone(&image), [pose(0); 3]), Ok(()));
}

#[test]
fn a_range_is_the_distance_to_the_nearest_unit_at_any_scale() {
    let image = hills(16, Number::Float);
    let scene = lone(&image);
    let beams = beams(301);
    let mut unit = crate::axi::unit();
    unit.load(&scene).unwrap();
    let mut rtu = Rtu::new(&mut unit).unwrap();
    let mut lidar = rtu.scanner(&beams).unwrap();
    for far in [0.9, 3.99, 4.0, 1e4, 6e4, 1e9] {
        let from = Scan::from(pose(1)).within(0.0, far);
        let mut ranges = [7; 301];
        let unit = lidar.start(&from, &Outline::of(&scene)).unwrap().ranges(&mut ranges).unwrap();
        let distances = scan(Number::Float, &scene, &from, &beams);
        assert!(distances.iter().any(|distance| distance.is_finite()) && distances.contains(&f32::INFINITY));
        for (range, distance) in ranges.into_iter().zip(distances) {
            assert_eq!(range, unit.range(distance));
            assert!(
                distance == unit.distance(range)
                    || (distance - unit.distance(range)).abs() <= unit.length() / 2.0
            );
        }
    }
    let endless = lidar.start(&Scan::from(pose(1)), &Outline::of(&scene)).unwrap();
    assert_eq!(endless.ranges(&mut [0; 301]), Err(Error::Endless));
}
