//! Rays and hits in memory, and the interrupt.

use kinray_core::ray::{Goal, Hierarchy, NoShapes, Node, Ray};
use kinray_hal::rtu::{Bus, Error, Rtu, map};
use kinray_hdl::{AxiUnit, Number};
use zerocopy::{IntoBytes, transmute_ref};

use crate::axi::unit;
use crate::world::{Room, choosy_rays, expected, hills, lone, rays};

/// What fills the hits' memory at first.
const UNWRITTEN: u32 = 0xa5a5_a5a5;

/// Loads a scene, and puts rays and room for their hits after it. Returns the index of each one's first line.
fn lay_out(unit: &mut AxiUnit, scene: &Hierarchy, rays: &[Ray]) -> [usize; 2] {
    unit.load(scene).unwrap();
    let beats = Vec::from_iter(rays.iter().map(|ray| map::ray_beat(ray, 77, Goal::Closest)));
    let memory = unit.memory_mut();
    let first_ray = memory.len();
    let first_hit = first_ray + beats.as_bytes().len().div_ceil(64);
    memory.resize(first_hit + rays.len() / 4 + 1, zerocopy::transmute!([UNWRITTEN; 16]));
    memory[first_ray..].as_mut_bytes()[..beats.as_bytes().len()].copy_from_slice(beats.as_bytes());
    [first_ray, first_hit]
}

fn address(line: usize) -> u64 {
    AxiUnit::BASE + (line * size_of::<Node>()) as u64
}

#[test]
fn each_hit_lands_at_its_rays_index_and_then_the_interrupt_rises() {
    let mut unit = unit();
    let image = hills(24, Number::Float);
    let scene = lone(&image);
    for count in [1001, 0, 1, 2, 3, 4] {
        let rays = choosy_rays(count);
        let [first_ray, first_hit] = lay_out(&mut unit, &scene, &rays);
        let mut rtu = Rtu::new(&mut unit).unwrap();
        rtu.start_dma(address(first_ray), address(first_hit), count).unwrap();
        assert!(count == 0 || !rtu.bus().is_interrupting());
        let Ok(()) = (0..20_000).try_for_each(|_| {
            if rtu.bus().is_interrupting() { Ok(()) } else { rtu.bus().read(map::STATUS, &mut [0]) }
        });
        assert!(rtu.bus().is_interrupting());

        let written: &[[u32; 4]] = transmute_ref!(&rtu.bus().memory_mut()[first_hit..]);
        let words =
            expected(Number::Float, &scene, &rays, &NoShapes).into_iter().zip(0..).map(|(hit, tag)| {
                hit.map_or([tag, f32::INFINITY.to_bits(), 0, 0], |hit| {
                    [tag | 1 << 24, hit.distance.to_bits(), hit.id, hit.primitive]
                })
            });
        assert_eq!(written[..=rays.len()], Vec::from_iter(words.chain([[UNWRITTEN; 4]])));
        assert_eq!(rtu.finish_dma(), Ok(false));
        assert!(!rtu.bus().is_interrupting());
    }
}

#[test]
fn a_wrong_address_a_shape_or_a_fault_is_reported_and_the_next_run_works() {
    let mut unit = unit();
    let rays = rays(40);
    let run = |unit: &mut AxiUnit, lines: [usize; 2]| {
        let mut rtu = Rtu::new(unit).unwrap();
        rtu.start_dma(address(lines[0]), address(lines[1]), 40).and_then(|()| rtu.finish_dma())
    };
    Room::with_tree(Number::Float, |tree| {
        let lines = lay_out(&mut unit, &tree.scene(), &rays);
        assert_eq!(run(&mut unit, lines), Err(Error::Shape));
    });
    let image = hills(4, Number::Float);
    let [first_ray, first_hit] = lay_out(&mut unit, &lone(&image), &rays);
    assert_eq!(run(&mut unit, [1 << 20, first_hit]), Err(Error::Memory));
    assert_eq!(run(&mut unit, [first_ray, 1 << 20]), Err(Error::Memory));
    assert_eq!(run(&mut unit, [first_ray, first_hit]), Ok(false));
    unit.memory_mut()[first_ray] = Node::ZERO;
    assert_eq!(run(&mut unit, [first_ray, first_hit]), Ok(true));
}
