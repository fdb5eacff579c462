//! `kinray_hal`'s SPI driver against the Verilog, pin by pin.

use std::cell::Cell;
use std::convert::Infallible;

use kinray_core::ray::{NoShapes, RangeError, Ray, RayCaster, Transform};
use kinray_hal::rtu::{BeamModel, Bus, Error, Fault, Measurement, Outline, PoseScorer, Rtu, Scan, Spi, map};
use kinray_hdl::{Config, Number, SpiUnit};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::world::{Room, beams, choosy_rays, expected, hills, lone, pose, rays};

/// The unit that a small board gets.
const NUMBER: Number = Number::Fixed;

pub(crate) fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Its cache is smaller than the scenes, which are in outside memory.
pub(crate) fn unit() -> SpiUnit {
    let mut config = Config::new(NUMBER, 1);
    config.nodes = 64;
    config.memory = Some(512);
    config.scan = 256;
    SpiUnit::new(&config, None).unwrap()
}

#[test]
fn a_lidar_on_a_moving_robot_returns_the_scan_of_software() {
    let beams = beams(90);
    let mut rtu = Rtu::new(Spi(unit())).unwrap();
    Room::with_tree(NUMBER, |tree| {
        rtu.upload(&tree.scene()).unwrap();
        let mut lidar = rtu.scanner(&beams).unwrap();
        let mut seen = Vec::new();
        for time in [0.0_f32, 0.4, 0.8] {
            let room = Room(time);
            let (sin, cos) = (3.0 * time).sin_cos();
            tree.refit(|id| room.place(id)).unwrap();
            let scene = tree.scene();
            let pose =
                Transform::new([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0], [time, -time, 0.1]]);
            let scan = Scan::from(pose.unwrap()).within(0.05, 6.0).ignoring(2);
            let mut distances = [0.0; 90];
            lidar.update(&scene).unwrap();
            lidar.scan(&scan, &scene, &room, &mut distances).unwrap();

            let wanted = expected(
                NUMBER,
                &scene,
                &Vec::from_iter(beams.iter().map(|&beam| scan.ray(beam).unwrap())),
                &room,
            );
            seen.extend(&wanted);
            assert!(
                distances
                    .into_iter()
                    .eq(wanted.iter().map(|hit| hit.map_or(f32::INFINITY, |hit| hit.distance)))
            );
        }
        assert!(Room::shows_everything(&seen));

        let scene = tree.scene();
        let room = Room(0.8);
        let rays = choosy_rays(70);
        let mut hits = vec![None; rays.len()];
        rtu.caster(scene, &room).cast(&rays, &mut hits).unwrap();
        assert_eq!(hits, expected(NUMBER, &scene, &rays, &room));
    });
}

#[test]
fn the_ready_pin_is_low_while_a_scan_of_a_scene_from_a_file_runs() {
    let image = hills(8, NUMBER);
    let scene = lone(&image);
    let file = Vec::from_iter(Outline::file(&scene));
    let mut unit = unit();
    let mut rtu = Rtu::new(Spi(&mut unit)).unwrap();
    let mut damaged = file.clone();
    damaged[3][9] ^= 1;
    assert_eq!(rtu.load(damaged), Err(Error::File));
    assert_eq!(rtu.load(file[..file.len() - 1].to_vec()), Err(Error::File));
    let outline = rtu.load(file).unwrap();
    let beams = beams(200);
    let scan = Scan::from(pose(0));
    let mut distances = [0.0; 200];
    rtu.scanner(&beams).unwrap().start(&scan, &outline).unwrap().distances(&mut distances).unwrap();
    let hits = beams.iter().map(|&beam| NUMBER.trace(&scene, &scan.ray(beam).unwrap(), &NoShapes).hit);
    assert!(hits.map(|hit| hit.map_or(f32::INFINITY, |hit| hit.distance)).eq(distances));

    assert!(unit.is_ready());
    Spi(&mut unit).write(map::COMMAND, &[map::command::SCAN]).unwrap();
    let start = unit.clocks();
    while !unit.is_ready() && unit.clocks() < start + 100_000 {
        unit.wait(1);
    }
    assert!((2000..100_000).contains(&(unit.clocks() - start)));
    let mut progress = [0];
    Spi(&mut unit).read(map::PROGRESS, &mut progress).unwrap();
    assert_eq!(progress, [200]);
}

#[test]
fn a_scene_that_the_memory_refuses_gives_faults_and_not_stale_hits() {
    let image = hills(2, NUMBER);
    let scene = lone(&image);
    let mut rtu = Rtu::new(Spi(unit())).unwrap();
    rtu.upload(&scene).unwrap();
    rtu.bus().write(map::NODE_BASE, &[1 << 24]).unwrap();
    rtu.upload(&scene).unwrap();
    rtu.bus().write(map::NODE_BASE, &[0]).unwrap();
    let result = rtu.caster(scene, &NoShapes).cast(&rays(1), &mut [None]);
    assert_eq!(result, Err(Error::Ray { ray: 0, fault: Fault::Bus }));
}

/// A bus on which a unit that has shown its identity answers with these words, and with right checksums.
struct Babbling<I>(I);

impl<I: Iterator<Item = u32>> Bus for Babbling<I> {
    type Error = Infallible;

    fn read(&mut self, offset: u32, words: &mut [u32]) -> Result<(), Infallible> {
        for (word, answer) in words.iter_mut().zip(&mut self.0) {
            *word = answer;
        }
        if offset == map::IDENTITY {
            words[0] = map::IDENTITY_VALUE;
        }
        Ok(())
    }

    fn write(&mut self, _: u32, _: &[u32]) -> Result<(), Infallible> {
        Ok(())
    }
}

/// Words of every magnitude, and often the largest.
fn any_word() -> impl Strategy<Value = u32> {
    prop_oneof![3 => (any::<u32>(), 0..32_u32).prop_map(|(word, shift)| word >> shift), 1 => Just(u32::MAX)]
}

#[test]
fn no_answer_makes_the_driver_panic_or_hang() {
    let rays = rays(5);
    let room = Room(0.0);
    let scan = Scan::from(Transform::IDENTITY);
    let failures = Cell::new(0);
    let successes = Cell::new(0);
    Room::with_tree(NUMBER, |tree| {
        let scene = tree.scene();
        proptest!(seeded(2000), |(words in vec(any_word(), 1..100))| {
            let Ok(mut rtu) = Rtu::new(Babbling(words.into_iter().cycle())) else { return Ok(()) };
            rtu.set_patience(3);
            let cast = rtu.caster(scene, &room).cast(&rays, &mut [None; 5]);
            let scanner = rtu.scanner(&[[1.0, 0.0, 0.0]; 3]);
            let scanned = scanner.and_then(|mut lidar| lidar.scan(&scan, &scene, &room, &mut [0.0; 3]));
            let model = BeamModel::gaussian(0.0, 9.0, 0.1, 0.1).unwrap();
            let measured = Measurement::new(&model, &[[1.0; 3]], &[1.0]);
            let scorer = rtu.scorer(&Outline::of(&scene));
            _ = scorer.and_then(|mut scorer| scorer.score(&measured, &[Transform::IDENTITY; 70], &mut [0.0; 70]));
            let tally = if cast.and(scanned).is_ok() { &successes } else { &failures };
            tally.update(|count| count + 1);
        });
    });
    assert!(failures.get() > 100 && successes.get() > 10, "{failures:?} {successes:?}");
}

#[test]
fn what_does_not_fit_or_is_missing_is_refused_by_name() {
    let mut rtu = Rtu::new(Spi(unit())).unwrap();
    let image = hills(40, NUMBER);
    let scene = lone(&image);
    assert_eq!(rtu.upload(&scene), Err(Error::SceneTooLarge { needed: image.len() + 1, capacity: 512 }));
    assert_eq!(rtu.update(&scene), Err(Error::OtherScene));
    let distant = [Ray::new([1e6; 3], [-1.0; 3]).unwrap()];
    assert_eq!(
        rtu.caster(scene, &NoShapes).cast(&distant, &mut [None]),
        Err(Error::Range(RangeError::Origin))
    );
    assert_eq!(
        rtu.scanner(&[[1.0; 3]; 257]).err(),
        Some(Error::PatternTooLarge { needed: 257, capacity: 256 })
    );
    assert_eq!(rtu.scanner(&[[1.0; 3], [0.0; 3]]).err(), Some(Error::Ray { ray: 1, fault: Fault::BadRay }));
    let no_scene = rtu.caster(scene, &NoShapes).cast(&rays(1), &mut [None]);
    assert_eq!(no_scene, Err(Error::Ray { ray: 0, fault: Fault::BadNode }));

    // The unit itself refuses a ray whose direction the pose has turned to nothing.
    let collapsed = Scan::from(Transform::new([[0.0; 3]; 4]).unwrap());
    let result = rtu.scanner(&[[1.0; 3]]).unwrap().scan(&collapsed, &scene, &NoShapes, &mut [0.0]);
    assert_eq!(result, Err(Error::Ray { ray: 0, fault: Fault::BadRay }));
}
