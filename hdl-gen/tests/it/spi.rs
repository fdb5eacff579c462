//! `kinray_hal`'s SPI driver against the Verilog, pin by pin.

use std::convert::Infallible;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use kinray_core::ray::{NoShapes, RayCaster, Transform};
use kinray_hal::rtu::{Bus, Error, Fault, Rtu, Scan, Spi, SpiError, map};
use kinray_hdl::{Config, Number, SpiUnit};

use crate::world::{Room, choosy_rays, expected, hills, lone, rays};

fn unit(number: Number) -> SpiUnit {
    let mut config = Config::new(number, 1);
    (config.nodes, config.scan) = (512, 256);
    SpiUnit::new(&config, None).unwrap()
}

fn lidar_on_a_moving_robot(number: Number) {
    let beam = |index: usize| {
        let (sin, cos) = (index as f32 * 0.0698).sin_cos();
        [cos, sin, [0.05, -0.1, -0.6][index % 3]]
    };
    let beams: [_; 90] = std::array::from_fn(beam);
    let mut rtu = Rtu::new(Spi(unit(number))).unwrap();
    Room::with_tree(number, |tree| {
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

            let wanted = expected(number, &scene, &beams.map(|beam| scan.ray(beam).unwrap()), &room);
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
        assert_eq!(hits, expected(number, &scene, &rays, &room));
    });
}

#[test]
fn a_lidar_on_a_moving_robot_returns_the_scan_of_software() {
    lidar_on_a_moving_robot(Number::Float);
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
    let mut bus = Spi(Noisy { unit: unit(Number::Float), flip: None });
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
fn what_does_not_fit_or_is_missing_is_refused_by_name() {
    let mut rtu = Rtu::new(Spi(unit(Number::Float))).unwrap();
    let image = hills(40, Number::Float);
    let scene = lone(&image);
    assert_eq!(rtu.upload(&scene), Err(Error::SceneTooLarge { needed: image.len() + 1, capacity: 512 }));
    assert_eq!(rtu.update(&scene), Err(Error::OtherScene));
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
