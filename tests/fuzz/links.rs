//! What comes over a wire: the serial link's frames, and the words that an RTU answers with.

use std::convert::Infallible;

use kinray_core::Model;
use kinray_core::ray::{MeshTree, NoShapes, RayCaster};
use kinray_hal::Plant;
use kinray_hal::link::{self, Layout, Machine, Receiver, Refusal, Reply, Request, Server, Status};
use kinray_hal::rtu::{Bus, Rtu, map};
use kinray_import::Image;

use super::{compile, rays, trees};

/// A plant that cuts long runs short, since each input should be quick.
struct Hasty<'a>(Plant<'a>);

impl Machine for Hasty<'_> {
    fn layout(&self) -> Layout {
        self.0.layout()
    }

    fn obey(&mut self, request: Request<'_>) -> Result<(), Refusal> {
        self.0.obey(if let Request::Step(count, controls) = request {
            Request::Step(count % 3, controls)
        } else {
            request
        })
    }

    fn state(&self) -> (Status, [&[f32]; 3]) {
        self.0.state()
    }
}

/// The bytes go to a board as noise, and then as frames: each a length, a kind, a sequence number and a payload.
/// They have opened if the board answers each frame with its state.
pub(super) fn serial(mut bytes: &[u8]) -> bool {
    thread_local! {
        static IMAGE: Image = compile(include_bytes!("seeds/sleepers.xml"), "model.xml").unwrap();
    }
    IMAGE.with(|image| {
        let model = Model::open(image.bytes()).unwrap();
        let mut buffer = vec![0; model.world_bytes() + 64];
        let start = buffer.as_ptr().align_offset(64);
        let mut plant = Hasty(Plant::new(model, &mut buffer[start..]).unwrap());
        let mut board = Server::new(vec![0; 128], vec![0; 512]);
        let mut desk = Receiver::new([0; 512]);
        let mut wire = [0; 512];
        let greeting = Request::Describe.encode(0, &mut wire).unwrap();
        bytes.iter().chain(&wire[..greeting]).for_each(|&byte| board.receive(byte, &mut plant));
        board.sent(usize::MAX);
        let mut all_answered = true;
        while let Some((&[length, kind, sequence, _], rest)) = bytes.split_first_chunk() {
            let payload;
            (payload, bytes) = rest.split_at(rest.len().min(length.into()));
            let length = link::encode(kind, sequence.into(), &[payload], &mut wire).unwrap();
            wire[..length].iter().for_each(|&byte| board.receive(byte, &mut plant));
            let is_state = |&byte: &u8| {
                desk.push(byte).map(|frame| matches!(Reply::parse(&frame.unwrap()), Some(Reply::State(..))))
            };
            all_answered &= board.outgoing().iter().find_map(is_state) == Some(true);
            board.sent(usize::MAX);
            plant.0.tick();
        }
        all_answered
    })
}

pub(super) fn requests() -> Vec<Vec<u8>> {
    let look = [0, 1, 1, 0];
    let run = [4, 5, 2, 0, 0, 0, 128, 63];
    let step = [6, 6, 3, 0, 2, 0, 0, 0, 0, 64];
    vec![[&look[..], &run, &[0, 2, 4, 0], &step].concat()]
}

/// A unit that says whatever the input does, as one would whose frames pass their checksums.
struct Babbler<'a>(&'a [[u8; 4]]);

impl Bus for Babbler<'_> {
    type Error = Infallible;

    fn read(&mut self, _: u32, words: &mut [u32]) -> Result<(), Infallible> {
        words.fill_with(|| self.0.split_off_first().map_or(0, |&word| u32::from_le_bytes(word)));
        Ok(())
    }

    fn write(&mut self, _: u32, _: &[u32]) -> Result<(), Infallible> {
        Ok(())
    }
}

pub(super) fn rtu(bytes: &[u8]) -> bool {
    thread_local! {
        static IMAGE: Image = Image::from_bytes(&trees()[1]);
    }
    let Ok(mut rtu) = Rtu::new(Babbler(bytes.as_chunks().0)) else { return false };
    rtu.set_patience(20);
    IMAGE.with(|image| {
        let scene = MeshTree::open(image.bytes()).unwrap().scene();
        let rays = Vec::from_iter(rays());
        let _ = (rtu.upload(&scene), rtu.take_counters());
        let _ = rtu.caster(scene, &NoShapes).cast(&rays, &mut [None; 3]);
        let _ = rtu.caster(scene, &NoShapes).test(&rays, &mut [false; 3]);
        let scan = kinray_core::ray::Transform::IDENTITY.into();
        let _ = rtu
            .scanner(&[[1.0; 3]; 3])
            .and_then(|mut scanner| scanner.scan(&scan, &scene, &NoShapes, &mut [0.0; 3]));
    });
    true
}

pub(super) fn answers() -> Vec<Vec<u8>> {
    vec![
        [map::IDENTITY_VALUE, 0, 16, 64, map::feature::RANGES]
            .into_iter()
            .chain([0; 60])
            .flat_map(u32::to_le_bytes)
            .collect(),
    ]
}
