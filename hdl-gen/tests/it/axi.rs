//! The whole unit behind AXI, against software's traversal.

use kinray_core::ray::{BoxFrame, Goal, Hit, Label, NoShapes, Node, Ray, RayCaster, StepBox, Transform};
use kinray_hal::rtu::{Bus, Fault, Rtu, map};
use kinray_hdl::{AxiUnit, Config, Error, Number};
use zerocopy::IntoBytes;

use crate::world::{Cloud, Room, choosy_rays, expected, hills, lone, rays};

pub(crate) fn unit() -> AxiUnit {
    AxiUnit::new(&Config::new(Number::Float, 4), None).unwrap()
}

#[test]
fn a_moving_scene_of_meshes_and_shapes_gives_the_hits_of_software() {
    let mut unit = unit();
    let rays = choosy_rays(3000);
    let mut hits = vec![None; rays.len()];
    Room::with_tree(Number::Float, |tree| {
        for room in [Room(0.0), Room(0.8)] {
            tree.refit(|id| room.place(id)).unwrap();
            let scene = tree.scene();
            let wanted = expected(Number::Float, &scene, &rays, &room);
            assert!(Room::shows_everything(&wanted));
            unit.load(&scene).unwrap();
            unit.cast(&scene, &room, &rays, Goal::Closest, &mut hits).unwrap();
            assert_eq!(hits, wanted);
            let closest = unit.take_counters().unwrap();

            unit.cast(&scene, &room, &rays, Goal::Any, &mut hits).unwrap();
            assert!(hits.iter().map(Option::is_some).eq(wanted.iter().map(Option::is_some)));
            let any = unit.take_counters().unwrap();
            assert_eq!((closest.rays, any.rays, any.misses), (3000, 3000, 0));
            assert!(any.nodes < closest.nodes);
        }
    });
}

#[test]
fn the_register_driver_casts_as_software_does() {
    let mut unit = unit();
    let rays = choosy_rays(150);
    let room = Room(0.0);
    Room::with_tree(Number::Float, |tree| {
        let scene = tree.scene();
        let wanted = expected(Number::Float, &scene, &rays, &room);
        unit.load(&scene).unwrap();
        let mut rtu = Rtu::new(&mut unit).unwrap();
        let mut hits = vec![None; rays.len()];
        let mut blocked = vec![false; rays.len()];
        rtu.caster(scene, &room).cast(&rays, &mut hits).unwrap();
        rtu.caster(scene, &room).test(&rays, &mut blocked).unwrap();
        assert_eq!(hits, wanted);
        assert!(blocked.into_iter().eq(wanted.iter().map(Option::is_some)));
    });
}

#[test]
fn the_parts_of_a_bottom_level_tree_come_back_as_candidates_of_their_object() {
    let mut unit = unit();
    let rays = rays(200);
    let mut objects = Vec::new();
    Cloud::with_scenes(Number::Float, |scene, cloud| {
        let wanted = expected(Number::Float, &scene, &rays, cloud);
        objects.extend(wanted.iter().flatten().map(|hit| hit.id));
        let mut streamed = vec![None; rays.len()];
        let mut batched = vec![None; rays.len()];
        unit.load(&scene).unwrap();
        unit.cast(&scene, cloud, &rays, Goal::Closest, &mut streamed).unwrap();
        Rtu::new(&mut unit).unwrap().caster(scene, cloud).cast(&rays, &mut batched).unwrap();
        assert_eq!([&streamed, &batched], [&wanted; 2]);
    });
    assert!(objects.len() > 100 && objects.contains(&1), "{objects:?}");
}

#[test]
fn rays_that_miss_the_cache_on_one_node_share_one_read() {
    let mut unit = unit();
    let image = hills(32, Number::Float);
    let scene = lone(&image);
    let down = [Ray::new([0.5, 0.5, 3.0], [0.1, 0.0, -1.0]).unwrap(); 300];
    let mut hits = [None; 300];
    unit.load(&scene).unwrap();
    unit.cast(&scene, &NoShapes, &down, Goal::Closest, &mut hits).unwrap();
    let counters = unit.take_counters().unwrap();
    assert_eq!(hits, [scene.closest(&down[0], &NoShapes); _]);
    assert_eq!(300 * counters.misses, counters.nodes);
}

#[test]
fn it_takes_nearly_a_node_a_clock_and_visits_little_more_than_software() {
    // The small mesh fits the cache. The large one is ten times its size, and 30 clocks away.
    for (side, least_rate) in [(32, 0.95), (180, 0.65)] {
        let mut unit = unit();
        let image = hills(side, Number::Float);
        let rays = rays(8000);
        let scene = lone(&image);
        let mut hits = vec![None; rays.len()];
        unit.load(&scene).unwrap();
        let clocks = unit.cast(&scene, &NoShapes, &rays, Goal::Closest, &mut hits).unwrap();
        assert_eq!(hits, expected(Number::Float, &scene, &rays, &NoShapes));
        let counters = unit.take_counters().unwrap();
        assert!(f64::from(counters.nodes) > least_rate * clocks as f64, "{counters:?} in {clocks} clocks");
        assert_eq!(counters.nodes + counters.stalls, counters.clocks);
        // Software does not count the entry node, whose work it does too.
        let software: u32 =
            rays.iter().map(|ray| 1 + Number::Float.trace(&scene, ray, &NoShapes).nodes_visited).sum();
        assert!(counters.nodes < software + software / 50, "{counters:?} against {software}");
    }
}

#[test]
fn a_corrupt_tree_or_a_bus_error_ends_in_a_fault_and_the_unit_goes_on() {
    let mut unit = unit();
    let image = hills(4, Number::Float);
    let scene = lone(&image);
    let down = [Ray::new([0.5, 0.5, 3.0], [0.0, 0.0, -1.0]).unwrap(); 200];
    let mut hits: [Option<Hit>; 200] = [None; _];
    let frame = BoxFrame { corner: [0; 3], exponent: [17; 3] };
    let whole = StepBox { low: [0; 3], high: [255; 3] };
    let mut malformed = Node::inner(1, frame, &[whole]);
    malformed.as_mut_bytes()[7] = 18;
    let into_itself = Node::instance(1, Transform::IDENTITY, Label { id: 1, mask: 1, owner: 0 });
    let count = image.len() as u32 + 1;
    let cases = [
        (Node::inner(count, frame, &[whole]), Fault::BadNode),
        (malformed, Fault::BadNode),
        (into_itself, Fault::BadNode),
        (Node::inner(0, frame, &[whole]), Fault::StepLimit),
        (Node::inner(0, frame, &[whole; 2]), Fault::StackOverflow),
        (Node::ZERO, Fault::Bus),
    ];
    let Ok(()) = unit.write(map::STEP_LIMIT, &[40]);
    for (root, wanted) in cases {
        unit.load(&scene).unwrap();
        unit.memory_mut()[1] = root;
        if wanted == Fault::Bus {
            unit.memory_mut().clear();
        }
        let result = unit.cast(&scene, &NoShapes, &down, Goal::Closest, &mut hits);
        assert!(
            matches!(result, Err(Error::Ray { fault, .. }) if fault == wanted),
            "{result:?}, not {wanted:?}"
        );
        assert_eq!(hits, [None; _]);
        let mut faults = [0];
        let Ok(()) = unit.read(map::FAULTS, &mut faults);
        assert_eq!(faults, [1 << (wanted as u32 - 3)]);
        let Ok(()) = unit.write(map::COMMAND, &[map::command::CLEAR_FAULTS]);
    }
    unit.load(&scene).unwrap();
    unit.cast(&scene, &NoShapes, &down, Goal::Closest, &mut hits).unwrap();
    assert!(hits[0].is_some() && hits == [scene.closest(&down[0], &NoShapes); _]);
}
