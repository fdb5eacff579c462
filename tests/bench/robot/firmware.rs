//! Does a robot's ray jobs in software and on an RTU. The host, `main.rs`, is the other end of its SPI.

#![no_std]
#![no_main]

#[allow(dead_code)]
mod machine;

use core::cell::RefCell;
use core::convert::Infallible;
use core::ffi::CStr;

use embedded_hal::spi::{ErrorType, Operation, SpiDevice};
use kinray_core::Model;
use kinray_core::ray::{FixedScene, Hierarchy, Hit, MeshTree, NoShapes, Ray, RayCaster, Shapes, Transform};
use kinray_core::raycast::RayScene;
use kinray_hal::rtu::{BeamModel, Measurement, Outline, PoseScorer, Rtu, Scan, Spi};
use semihosting::fs::File;
use semihosting::io::{Read, Write};
use zerocopy::{FromBytes, Immutable, IntoBytes};

const BEAMS: usize = 1024;
const POSES: usize = 500;
const NEAR: f32 = 0.1;
const FAR: f32 = 12.0;
/// The body that the room's lidar is on.
const TRUNK: u32 = 1;

/// The pipes to the host. A message is its kind, the instructions since the last one, and a count of bytes.
struct Host {
    from: File,
    to: File,
    resumed: u32,
}

impl Host {
    const START: u32 = 0;
    const STOP: u32 = 1;
    /// Plus the number of its transfers.
    const FRAME: u32 = 2;

    /// What is done in here counts for nothing.
    fn tell(&mut self, kind: u32, bytes: usize, rest: impl FnOnce(&mut Self)) {
        let instructions = machine::count_stop(self.resumed);
        self.to.write_all([kind, instructions, bytes as u32].as_bytes()).unwrap();
        rest(self);
        self.resumed = machine::count_start();
    }
}

#[derive(Clone, Copy)]
struct Link<'a>(&'a RefCell<Host>);

impl Link<'_> {
    fn time<T>(self, label: &str, work: impl FnOnce() -> T) -> T {
        self.0.borrow_mut().tell(Host::START, 0, |_| ());
        let result = machine::count(work).0;
        self.0
            .borrow_mut()
            .tell(Host::STOP, label.len(), |host| host.to.write_all(label.as_bytes()).unwrap());
        result
    }
}

impl ErrorType for Link<'_> {
    type Error = Infallible;
}

impl SpiDevice for Link<'_> {
    fn transaction(&mut self, operations: &mut [Operation<'_, u8>]) -> Result<(), Infallible> {
        self.0.borrow_mut().tell(Host::FRAME + operations.len() as u32, 0, |host| {
            for operation in operations.iter() {
                let bytes: &[u8] = match operation {
                    Operation::Write(bytes) => bytes,
                    Operation::Read(bytes) | Operation::TransferInPlace(bytes) => bytes,
                    _ => unreachable!(),
                };
                let is_read = !matches!(operation, Operation::Write(_));
                host.to.write_all([u32::from(is_read), bytes.len() as u32].as_bytes()).unwrap();
                host.to.write_all(bytes).unwrap();
            }
            for operation in operations {
                if let Operation::Read(bytes) | Operation::TransferInPlace(bytes) = operation {
                    host.from.read_exact(bytes).unwrap();
                }
            }
        });
        Ok(())
    }
}

/// Memory that has not been given out.
struct Arena(&'static mut [u8]);

impl Arena {
    fn take(&mut self, bytes: usize) -> &'static mut [u8] {
        &mut self.0.split_off_mut(..bytes.next_multiple_of(64)).unwrap()[..bytes]
    }

    fn file<T: FromBytes + Immutable>(&mut self, name: &CStr) -> &'static [T] {
        let mut file = File::open(name).unwrap();
        let bytes = self.take(file.metadata().unwrap().len() as usize);
        file.read_exact(bytes).unwrap();
        <[T]>::ref_from_bytes(bytes).ok().unwrap()
    }
}

/// A mesh, or a model's geoms.
trait Scene {
    /// Moves the geoms to where they are at a scan.
    fn go_to(&mut self, _scan: usize) {}
    fn moves(&self) -> bool {
        false
    }
    fn trees(&self) -> Hierarchy<'_>;
    fn shapes(&self) -> &impl Shapes;
    fn closest(&self, ray: &Ray) -> Option<Hit>;
    fn score(&mut self, measured: &Measurement, poses: &[Transform], scores: &mut [f32]);
}

impl Scene for MeshTree<'_> {
    fn trees(&self) -> Hierarchy<'_> {
        self.scene()
    }

    fn shapes(&self) -> &impl Shapes {
        &NoShapes
    }

    fn closest(&self, ray: &Ray) -> Option<Hit> {
        MeshTree::closest(self, ray)
    }

    fn score(&mut self, measured: &Measurement, poses: &[Transform], scores: &mut [f32]) {
        self.scene().caster(&NoShapes).score(measured, poses, scores).unwrap();
    }
}

struct Geoms {
    scene: RayScene<'static, f32>,
    /// Each geom's pose at each scan.
    poses: &'static [[f32; 7]],
    count: usize,
}

impl Geoms {
    fn new(arena: &mut Arena, image: &'static [u8], poses: &'static [[f32; 7]]) -> Self {
        let model = Model::<f32>::open(image).unwrap();
        let scene = RayScene::new(&model, arena.take(RayScene::buffer_bytes(&model))).unwrap();
        let mut geoms = Self { scene, poses, count: model.count(kinray_core::model::ItemKind::Geom) };
        geoms.go_to(0);
        geoms
    }
}

impl Scene for Geoms {
    fn go_to(&mut self, scan: usize) {
        let poses = &self.poses[scan * self.count..];
        self.scene.place(|geom| poses[geom.index()].into()).unwrap();
    }

    fn moves(&self) -> bool {
        true
    }

    fn trees(&self) -> Hierarchy<'_> {
        self.scene.trees()
    }

    fn shapes(&self) -> &impl Shapes {
        &self.scene
    }

    fn closest(&self, ray: &Ray) -> Option<Hit> {
        self.scene.closest(ray)
    }

    fn score(&mut self, measured: &Measurement, poses: &[Transform], scores: &mut [f32]) {
        self.scene.score(measured, poses, scores).unwrap();
    }
}

/// What a scene is used for. A list is empty if its job is not wanted.
struct Jobs<'a> {
    link: Link<'a>,
    rtu: Rtu<Spi<Link<'a>>>,
    beams: &'a [[f32; 3]],
    sensors: &'a [[[f32; 3]; 4]],
    scored_beams: &'a [[f32; 3]],
    candidates: &'a [[[f32; 3]; 4]],
}

fn scan_from(pose: [[f32; 3]; 4]) -> Scan {
    Scan::from(Transform::new(pose).unwrap()).within(NEAR, FAR).ignoring(TRUNK)
}

/// A scan with no more work than it must have.
fn scan_with(
    pose: [[f32; 3]; 4],
    beams: &[[f32; 3]],
    distances: &mut [f32],
    closest: impl Fn(&Ray) -> Option<Hit>,
) {
    let turn = Transform::new(pose).unwrap();
    for (&beam, distance) in beams.iter().zip(distances) {
        let ray = Ray::new(pose[3], turn.vector(beam)).unwrap().within(NEAR, FAR).ignoring(TRUNK);
        *distance = closest(&ray).map_or(f32::INFINITY, |hit| hit.distance);
    }
}

impl Jobs<'_> {
    /// `exact` is the scene that suits software best, and `meshes` the same for the RTU.
    fn run<S: Scene>(&mut self, mut exact: S, mut meshes: S) {
        self.rtu.upload(&meshes.trees()).unwrap();
        self.scan(&mut exact, &mut meshes);
        if !self.candidates.is_empty() {
            self.score(&mut exact, &mut meshes);
        }
        if !self.sensors.is_empty() {
            self.other_rays(&mut exact, &mut meshes);
        }
    }

    fn scan<S: Scene>(&mut self, exact: &mut S, meshes: &mut S) {
        let Self { link, beams, .. } = *self;
        let mut lidar = self.rtu.scanner(beams).unwrap();
        let mut outline = Outline::of(&meshes.trees());
        let [mut wanted, mut distances] = [[0.0; BEAMS]; 2];
        let mut ranges = [0; BEAMS];
        for (number, &pose) in self.sensors.iter().enumerate() {
            link.time("Scan: software, f32", || {
                exact.go_to(number);
                scan_with(pose, beams, &mut wanted, |ray| exact.closest(ray));
            });
            link.time("Scan: software, fixed point", || {
                meshes.go_to(number);
                let fixed = FixedScene::new(meshes.trees()).unwrap();
                scan_with(pose, beams, &mut wanted, |ray| fixed.closest(ray, &NoShapes).unwrap());
            });
            // The first of these finds the cache as the scan from the pose before has left it.
            let unit = link.time("Scan: RTU, 16-bit ranges", || {
                if meshes.moves() {
                    meshes.go_to(number);
                    lidar.update(&meshes.trees()).unwrap();
                    outline = Outline::of(&meshes.trees());
                }
                lidar.start(&scan_from(pose), &outline).unwrap().ranges(&mut ranges).unwrap()
            });
            assert!(wanted.iter().map(|&distance| unit.range(distance)).eq(ranges));
            assert!(wanted.iter().filter(|distance| distance.is_finite()).count() > BEAMS / 2);
        }
        for (number, &pose) in self.sensors.iter().enumerate() {
            link.time("Scan: RTU, f32 distances", || {
                if meshes.moves() {
                    meshes.go_to(number);
                    lidar.update(&meshes.trees()).unwrap();
                    outline = Outline::of(&meshes.trees());
                }
                lidar.start(&scan_from(pose), &outline).unwrap().distances(&mut distances).unwrap();
            });
        }
        assert!(distances == wanted);
    }

    fn score<S: Scene>(&mut self, exact: &mut S, meshes: &mut S) {
        let link = self.link;
        let poses: [_; POSES] = core::array::from_fn(|index| Transform::new(self.candidates[index]).unwrap());
        let distances = &mut [0.0; BEAMS][..self.scored_beams.len()];
        scan_with(self.candidates[0], self.scored_beams, distances, |ray| exact.closest(ray));
        let model = BeamModel::gaussian(NEAR, FAR, 0.1, 0.01).unwrap();
        let measured = Measurement::new(&model, self.scored_beams, distances);
        let [mut wanted, mut scores] = [[0.0; POSES]; 2];
        link.time("Scoring: software, f32", || exact.score(&measured, &poses, &mut wanted));
        let mut fixed = FixedScene::new(meshes.trees()).unwrap().caster(&NoShapes);
        link.time("Scoring: software, fixed point", || fixed.score(&measured, &poses, &mut wanted).unwrap());
        let outline = Outline::of(&meshes.trees());
        link.time("Scoring: RTU", || {
            self.rtu.scorer(&outline).unwrap().score(&measured, &poses, &mut scores).unwrap()
        });
        assert!(scores == wanted);
    }

    /// The work for which the link is too slow.
    fn other_rays<S: Scene>(&mut self, exact: &mut S, meshes: &mut S) {
        let Self { link, beams, sensors, .. } = *self;
        let pose = sensors[sensors.len() - 1];
        let mut distances = [0.0; BEAMS];
        let rays: [_; BEAMS] = core::array::from_fn(|beam| scan_from(pose).ray(beams[beam]).unwrap());
        let mut hits = [None; BEAMS];
        link.time("Any rays: software, f32", || {
            hits.iter_mut().zip(&rays).for_each(|(hit, ray)| *hit = exact.closest(ray))
        });
        link.time("Any rays: RTU", || {
            self.rtu.caster(meshes.trees(), &NoShapes).cast(&rays, &mut hits).unwrap()
        });

        let outline = Outline::of(&meshes.trees());
        let mut few = self.rtu.scanner(&beams[..4]).unwrap();
        link.time("Four beams: software, f32", || {
            scan_with(pose, &beams[..4], &mut distances, |ray| exact.closest(ray))
        });
        link.time("Four beams: RTU", || {
            few.start(&scan_from(pose), &outline).unwrap().distances(&mut distances[..4]).unwrap()
        });

        if exact.moves() {
            self.rtu.upload(&exact.trees()).unwrap();
            let mut lidar = self.rtu.scanner(beams).unwrap();
            link.time("Scan: RTU, not tessellated", || {
                exact.go_to(sensors.len() - 1);
                lidar.update(&exact.trees()).unwrap();
                lidar.scan(&scan_from(pose), &exact.trees(), exact.shapes(), &mut distances).unwrap();
            });
        }
    }
}

#[machine::entry]
fn main() -> ! {
    static mut MEMORY: kinray_core::Aligned<[u8; 4 << 20]> = kinray_core::Aligned([0; 4 << 20]);
    let mut arena = Arena(&mut MEMORY.0);
    machine::start();
    let [from, to] = [File::open(c"/dev/stdin"), File::create(c"/dev/stdout")].map(Result::unwrap);
    let host = RefCell::new(Host { from, to, resumed: machine::count_start() });
    let link = Link(&host);
    let mut jobs = Jobs {
        link,
        rtu: Rtu::new(Spi(link)).unwrap(),
        beams: arena.file(c"beams"),
        sensors: arena.file(c"sensors"),
        scored_beams: arena.file(c"scored_beams"),
        candidates: arena.file(c"candidates"),
    };
    let images: [&[u8]; 2] = [arena.file(c"exact"), arena.file(c"meshes")];
    let geom_poses = arena.file(c"geom_poses");
    if geom_poses.is_empty() {
        let [exact, meshes] = images.map(|image| MeshTree::open(image).unwrap());
        jobs.run(exact, meshes);
    } else {
        let [exact, meshes] = images.map(|image| Geoms::new(&mut arena, image, geom_poses));
        jobs.run(exact, meshes);
    }
    semihosting::process::exit(0)
}
