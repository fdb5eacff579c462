//! `kinray_hal`'s SPI driver against the Verilog, pin by pin.

use std::convert::Infallible;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use kinray_core::ray::{NoShapes, RangeError, Ray, RayCaster, Transform};
use kinray_hal::rtu::{Bus, Error, Fault, Rtu, Scan, Spi, SpiError, map};
use kinray_hdl::{Config, Number, SpiUnit};

use crate::world::{Room, choosy_rays, expected, hills, lone, noise, rays};

/// The unit that a small board gets.
const NUMBER: Number = Number::Fixed;

fn unit() -> SpiUnit {
    let mut config = Config::new(NUMBER, 1);
    (config.nodes, config.scan) = (512, 256);
    SpiUnit::new(&config, None).unwrap()
}

#[test]
fn a_lidar_on_a_moving_robot_returns_the_scan_of_software() {
    let beam = |index: usize| {
        let (sin, cos) = (index as f32 * 0.0698).sin_cos();
        [cos, sin, [0.05, -0.1, -0.6][index % 3]]
    };
    let beams: [_; 90] = std::array::from_fn(beam);
    let mut rtu = Rtu::new(Spi(unit())).unwrap();
    Room::with_tree(NUMBER, |tree| {
        rtu.upload(&tree.scene()).unwrap();
        let (mut lidar, mut seen) = (rtu.scanner(&beams).unwrap(), Vec::new());
        for time in [0.0_f32, 0.4, 0.8] {
            let (room, (sin, cos)) = (Room(time), (3.0 * time).sin_cos());
            tree.refit(|id| room.place(id)).unwrap();
            let scene = tree.scene();
            let pose =
                Transform::new([[cos, sin, 0.0], [-sin, cos, 0.0], [0.0, 0.0, 1.0], [time, -time, 0.1]]);
            let scan = Scan::from(pose.unwrap()).within(0.05, 6.0).ignoring(2);
            let mut distances = [0.0; 90];
            lidar.update(&scene).unwrap();
            lidar.scan(&scan, &scene, &room, &mut distances).unwrap();

            let wanted = expected(NUMBER, &scene, &beams.map(|beam| scan.ray(beam).unwrap()), &room);
            seen.extend(&wanted);
            assert!(
                distances
                    .into_iter()
                    .eq(wanted.iter().map(|hit| hit.map_or(f32::INFINITY, |hit| hit.distance)))
            );
        }
        assert!(Room::shows_everything(&seen));

        let (scene, room, rays) = (tree.scene(), Room(0.8), choosy_rays(70));
        let mut hits = vec![None; rays.len()];
        rtu.caster(scene, &room).cast(&rays, &mut hits).unwrap();
        assert_eq!(hits, expected(NUMBER, &scene, &rays, &room));
    });
}

/// A link that flips one bit of its next frame: on the way out, or else on the way back.
struct Noisy {
    unit: SpiUnit,
    flip: Option<(usize, bool)>,
}

impl ErrorType for Noisy {
    type Error = Infallible;
}

impl SpiDevice for Noisy {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        let [Operation::TransferInPlace(bytes)] = operations else { panic!("a frame is one transfer") };
        let (bit, outward) = self.flip.take().unzip();
        let flip = |bytes: &mut [u8], way| {
            bit.filter(|_| outward == Some(way)).map(|bit| bytes[bit / 8] ^= 0x80 >> (bit % 8))
        };
        flip(bytes, true);
        self.unit.transfer_in_place(bytes)?;
        flip(bytes, false);
        Ok(())
    }
}

#[test]
fn any_flipped_bit_is_noticed_and_a_damaged_write_changes_nothing() {
    let mut bus = Spi(Noisy { unit: unit(), flip: None });
    let mut word = [0];
    bus.write(map::NODE_COUNT, &[77]).unwrap();
    for bit in 0..80 {
        bus.0.flip = Some((bit, true));
        assert_eq!(bus.write(map::NODE_COUNT, &[5]), Err(SpiError::Checksum), "bit {bit} of a write");
        bus.0.flip = Some((bit, bit < 32));
        assert_eq!(bus.read(map::NODE_COUNT, &mut word), Err(SpiError::Checksum), "bit {bit} of a read");
    }
    bus.read(map::NODE_COUNT, &mut word).unwrap();
    assert_eq!(word, [77]);
}

#[test]
fn noise_and_frames_cut_short_change_nothing_and_the_next_frame_works() {
    let (mut bus, mut word) = (Spi(unit()), [0]);
    let byte = |seed: u32| (noise(seed).to_bits() >> 4) as u8;
    for round in 0..150 {
        bus.write(map::NODE_COUNT, &[round]).unwrap();
        // Every other frame starts as a write of that register does.
        let header = (map::NODE_COUNT | u32::from(map::FRAME_WRITE | byte(round) & 1) << 24).to_be_bytes();
        let junk = (0..u32::from(byte(round + 500) % 20)).map(|index| byte(32 * round + index + 1000));
        let mut frame: Vec<_> = header.into_iter().take(4 * (round as usize % 2)).chain(junk).collect();
        bus.0.transfer_in_place(&mut frame).unwrap();
        bus.read(map::NODE_COUNT, &mut word).unwrap();
        assert_eq!(word, [round]);
    }
}

/// A bus on which a unit that has shown its identity answers noise, with right checksums.
struct Babbling(u32);

impl Bus for Babbling {
    type Error = Infallible;

    fn read(&mut self, offset: u32, words: &mut [u32]) -> Result<(), Infallible> {
        for word in words.iter_mut() {
            self.0 += 2;
            *word = match noise(self.0) {
                ..-0.5 => u32::MAX,
                share => noise(self.0 + 1).to_bits() >> (share.abs() * 31.0) as u32,
            };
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

#[test]
fn no_answer_makes_the_driver_panic_or_hang() {
    let (rays, mut ended) = (rays(5), [0; 2]);
    Room::with_tree(NUMBER, |tree| {
        for seed in 0..2000 {
            let Ok(mut rtu) = Rtu::new(Babbling(seed << 16)) else { continue };
            rtu.set_patience(3);
            let (scene, room, scan) = (tree.scene(), Room(0.0), Scan::from(Transform::IDENTITY));
            let cast = rtu.caster(scene, &room).cast(&rays, &mut [None; 5]);
            let scanner = rtu.scanner(&[[1.0, 0.0, 0.0]; 3]);
            let scanned = scanner.and_then(|mut lidar| lidar.scan(&scan, &scene, &room, &mut [0.0; 3]));
            ended[usize::from(cast.and(scanned).is_ok())] += 1;
        }
    });
    assert!(ended[0] > 100 && ended[1] > 10, "{ended:?}");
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
