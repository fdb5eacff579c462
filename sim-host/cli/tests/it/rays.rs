//! The desktop's ray casting against the core's, and `kinray cast` against closed forms.

use std::path::Path;
use std::process::Command;

use kinray::rays::{Caster, MeshImage, read_rays};
use kinray::{Loader, World};
use kinray_core::ShapeKind;
use kinray_core::math::{Quat, Vec3};
use kinray_core::ray::{
    GRID_BITS, Hierarchy, Label, MeshBuilder, NoShapes, Node, Object, Placement, Ray, RayCaster, Shapes,
    TopTree, shape_distance,
};
use kinray_core::raycast::RayScene;
use kinray_import::mesh::Mesh;
use npyz::WriterBuilder;

/// A repeatable number from -1 to 1.
fn noise(index: usize) -> f32 {
    let mixed = (index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / (1 << 23) as f32 - 1.0
}

fn point(index: usize) -> [f32; 3] {
    [0, 1, 2].map(|axis| noise(3 * index + axis))
}

/// Terraces from -1 to 1, with every seventh triangle twice over so that hits tie.
fn terraces() -> MeshImage {
    let height =
        |i: u32, j: u32| (4.0 * (f64::from(i) * 0.3).sin() * (f64::from(j) * 0.2).cos()).round() / 16.0;
    let vertices = (0..33 * 33)
        .map(|n| [f64::from(n / 33) / 16.0 - 1.0, f64::from(n % 33) / 16.0 - 1.0, height(n / 33, n % 33)]);
    let cells = (0..32 * 33).filter(|n| n % 33 < 32);
    let mut triangles: Vec<_> = cells.flat_map(|n| [[n, n + 33, n + 34], [n, n + 34, n + 1]]).collect();
    triangles.extend(triangles.clone().into_iter().step_by(7));
    MeshImage::build(&Mesh { vertices: vertices.collect(), triangles }, GRID_BITS).unwrap()
}

/// Cameras, lattices that run through vertices and along edges, and rays of no pattern.
fn rays() -> Vec<Ray> {
    let place = |n: usize| [(n % 96) as f32 / 32.0 - 1.5, (n / 96) as f32 / 32.0 - 1.5];
    let mut rays = Vec::new();
    for eye in [[0.0, 0.0, 2.0], [3.0, 0.5, 1.0], [0.25, -900.0, 300.0], [0.0, 0.0, 3e7]] {
        let toward = |[x, y]: [f32; 2]| (Vec3::new(x, y, 0.0) - eye.into()).normalized().into();
        rays.extend((0..96 * 96).map(|n| Ray::new(eye, toward(place(n))).unwrap()));
    }
    rays.extend((0..96 * 96).map(place).map(|[x, y]| Ray::new([x, y, 0.125], [-0.0, 0.0, -1.0]).unwrap()));
    rays.extend(
        (0..96 * 96).map(place).map(|[y, z]| Ray::new([-2.0, y, z / 4.0], [1.0, -0.0, 1e-9]).unwrap()),
    );
    rays.extend((0..20_003).map(|n| Ray::new(point(2 * n), point(2 * n + 1)).unwrap()));
    let vary = |(n, ray): (usize, Ray)| match n % 11 {
        0 => ray.within(1.0 + noise(n), 2.5 + noise(n + 1)),
        1 => ray.masked(n as u32 % 4),
        2 => ray.ignoring(n as u32 % 3),
        _ => ray,
    };
    rays.into_iter().enumerate().map(vary).collect()
}

fn assert_same_bits(scene: Hierarchy, shapes: &(impl Shapes + Sync), rays: &[Ray]) {
    let want: Vec<_> = rays.iter().map(|ray| scene.closest(ray, shapes)).collect();
    assert!(want.iter().flatten().count() > rays.len() / 5);
    for threads in [1, 3] {
        let mut caster = Caster::new(scene, shapes).threads(threads.try_into().unwrap());
        let mut hits = vec![None; rays.len()];
        let mut blocked = vec![false; rays.len()];
        caster.cast(rays, &mut hits).unwrap();
        caster.test(rays, &mut blocked).unwrap();
        for (index, want) in want.iter().enumerate() {
            // Printing tells zero from negative zero, and reads back exactly.
            assert_eq!(format!("{:?}", hits[index]), format!("{want:?}"), "{:?}", rays[index]);
            assert_eq!(blocked[index], want.is_some());
        }
    }
}

#[test]
fn vectors_packets_and_threads_give_the_scalar_bits_on_a_mesh() {
    assert_same_bits(terraces().tree().scene(), &NoShapes, &rays());
}

/// Each part fills its box, so a ray that meets the box hits the part on entering it.
struct Bricks;

impl Shapes for Bricks {
    fn distance(&self, _: u32, _: &Ray) -> Option<f32> {
        None
    }

    fn part_distance(&self, _: u32, primitive: u32, ray: &Ray) -> Option<f32> {
        (!primitive.is_multiple_of(5)).then_some(ray.near())
    }
}

#[test]
fn vectors_packets_and_threads_give_the_scalar_bits_on_a_tree_of_parts() {
    let boxes =
        Vec::from_iter((0..200).map(|n| [-0.1, 0.1].map(|side| point(n).map(|middle| middle + side))));
    let mut image = vec![Node::ZERO; MeshBuilder::image_nodes(200)];
    let tree = MeshBuilder::of_boxes(&boxes)
        .build(&mut vec![0; MeshBuilder::scratch_bytes(200)], &mut image)
        .unwrap();
    assert_same_bits(tree.scene(), &Bricks, &rays());
}

/// Each fan of rays lies in the triangle's plane or within 0.1 mm of it, and is narrow enough to travel in packets.
#[test]
fn vectors_and_packets_give_the_scalar_bits_on_a_triangle_seen_edge_on() {
    let vertices = vec![[4.0, 4.0, 1.0], [-5.0, 3.0, 1.0], [5.0, 0.0, -4.0]];
    let [a, b, c] = [0, 1, 2].map(|corner| Vec3::from(vertices[corner]).map(|x: f64| x as f32));
    let in_plane = |s: f32, t: f32| a + (b - a) * s + (c - a) * t;
    let ray = |n: usize| {
        let eye = in_plane((n / 400) as f32 - 12.0, -3.0) + Vec3::Z * (2e-5 * (n / 400 % 5) as f32);
        let target = in_plane((n % 400) as f32 / 400.0, 0.25);
        Ray::new(eye.into(), (target - eye).normalized().into()).unwrap()
    };
    let image = MeshImage::build(&Mesh { vertices, triangles: vec![[0, 1, 2]] }, GRID_BITS).unwrap();
    assert_same_bits(image.tree().scene(), &NoShapes, &(0..10_003).map(ray).collect::<Vec<_>>());
}

#[test]
fn slices_of_unequal_length_are_refused() {
    let model = Loader::default().load::<f32>("quadruped").unwrap();
    let mut buffer = vec![0; RayScene::buffer_bytes(&model.view())];
    let mut scene = RayScene::new(&model.view(), &mut buffer).unwrap();
    let image = terraces();
    let mut caster = Caster::new(image.tree().scene(), &NoShapes);
    let rays = [Ray::new([0.0; 3], [1.0; 3]).unwrap(); 2];
    for places in [1, 3] {
        let mut hits = vec![None; places];
        let mut blocked = vec![false; places];
        let refusals = [
            caster.cast(&rays, &mut hits).unwrap_err().to_string(),
            caster.test(&rays, &mut blocked).unwrap_err().to_string(),
            caster.cast_fixed(&rays, &mut hits).unwrap_err().to_string(),
            scene.cast(&rays, &mut hits).unwrap_err().to_string(),
            scene.test(&rays, &mut blocked).unwrap_err().to_string(),
            scene.add_planes(&rays, &mut hits).unwrap_err().to_string(),
            scene.with_planes(caster).cast(&rays, &mut hits).unwrap_err().to_string(),
        ];
        for refusal in refusals {
            assert_eq!(refusal, format!("there are 2 rays, but places for {places} results"));
        }
    }
}

#[test]
fn a_tree_is_the_same_on_any_number_of_threads() {
    let vertices = (0..200 * 200).map(|n| [(n / 200) as f64, (n % 200) as f64, noise(n).into()]).collect();
    let cells = (0..199 * 200).filter(|n| n % 200 < 199);
    let triangles = cells.flat_map(|n| [[n, n + 200, n + 201], [n, n + 201, n + 1]]).collect();
    let mesh = Mesh { vertices, triangles };
    let build = |threads: usize| MeshImage::build_on(&mesh, GRID_BITS, threads.try_into().unwrap()).unwrap();
    assert!(build(1).as_bytes() == build(5).as_bytes());
}

struct Balls;

impl Shapes for Balls {
    fn distance(&self, id: u32, ray: &Ray) -> Option<f32> {
        let origin = Vec3::from(ray.origin()) - point(id as usize / 4).into();
        shape_distance(ShapeKind::Sphere, [0.2; 3].into(), origin, ray.direction().into())
    }
}

#[test]
fn vectors_packets_and_threads_give_the_scalar_bits_on_two_levels() {
    let image = terraces();
    let mut buffer = vec![0; TopTree::buffer_bytes(20, 20)];
    let object = |id| Object {
        label: Label { id, mask: 1 + id % 3, owner: id % 3 },
        mesh: (id % 2 == 0).then_some(0),
    };
    let mut tree = TopTree::new(&mut buffer, image.tree().as_set(), (0..40).map(object)).unwrap();
    // Objects come in coincident pairs.
    let place = |id: u32| {
        let turn = Quat::from_rotation_vector(Vec3::from(point(id as usize / 4 + 50)) * (id / 8) as f32);
        let axes =
            [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]].map(|axis| turn.rotate(axis.into()).into());
        Placement { position: point(id as usize / 4), axes, bounds: [[-0.2; 3], [0.2; 3]] }
    };
    tree.rebuild(place).unwrap();
    assert_same_bits(tree.scene(), &Balls, &rays());
}

fn write_array<T: npyz::AutoSerialize + Copy>(path: &Path, shape: &[u64], order: npyz::Order, numbers: &[T]) {
    let options = npyz::WriteOptions::new().default_dtype().shape(shape).order(order);
    let mut array = options.writer(std::fs::File::create(path).unwrap()).begin_nd().unwrap();
    array.extend(numbers.iter().copied()).unwrap();
    array.finish().unwrap();
}

#[test]
fn arrays_of_either_width_and_order_read_as_the_table_does() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("rays.csv");
    let array = folder.path().join("rays.NPY");
    std::fs::write(&table, "\u{feff}X;Y;Z;DX;DY;DZ\r\n1;2;3;0;0;-2\r\n\r\n4;5;6;3;4;0\r\n").unwrap();
    let want = read_rays(&table).unwrap();
    assert_eq!(want[1], Ray::new([4.0, 5.0, 6.0], [0.6, 0.8, 0.0]).unwrap());
    write_array(&array, &[2, 6], npyz::Order::C, &[1, 2, 3, 0, 0, -2, 4, 5, 6, 3, 4, 0].map(|n| n as f32));
    assert_eq!(read_rays(&array).unwrap(), want);
    write_array(&array, &[2, 6], npyz::Order::Fortran, &[1, 4, 2, 5, 3, 6, 0, 3, 0, 4, -2, 0].map(f64::from));
    assert_eq!(read_rays(&array).unwrap(), want);

    let assert_says = |path: &Path, cause: &str| {
        let message = read_rays(path).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    };
    let bytes = std::fs::read(&array).unwrap();
    std::fs::write(&array, &bytes[..bytes.len() - 3]).unwrap();
    assert_says(&array, "cut short");
    write_array(&array, &[2, 3], npyz::Order::C, &[0.0; 6]);
    assert_says(&array, "N×6");
    write_array(&array, &[1, 6], npyz::Order::C, &[1; 6]);
    assert_says(&array, "float32 or float64");
    std::fs::write(&table, "x,y,z,dx,dy,dz\n0,0,0,1,0,0\n0,0,0,0,0,0\n").unwrap();
    assert_says(&table, "rays.csv:3: the ray's direction");
}

#[test]
fn without_a_header_a_damaged_first_row_is_refused_and_a_title_is_skipped() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("rays.csv");
    let read = |first: &str| {
        std::fs::write(&table, format!("{first}\n4,5,6,3,4,0\n")).unwrap();
        read_rays(&table).map(|rays| rays.len()).map_err(|error| error.to_string())
    };
    for damaged in
        ["n/a,2,3,0,0,1", "NaN,2,3,0,0,1", ",2,3,0,0,1", "#N/A,2,3,0,0,1", "1,2,3,0,0", "1,2,3,0,0,1,7"]
    {
        assert!(read(damaged).is_err_and(|message| message.contains("rays.csv:1: ")), "{damaged}");
    }
    for title in ["Scan 3 of 12, 2026", "# 1,2,3,0,0,1"] {
        assert_eq!(read(title), Ok(1), "{title}");
    }
}

#[test]
fn cast_writes_a_table_an_array_and_statistics() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    std::fs::write(path("square.obj"), "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nf 1 2 3\nf 1 3 4\n").unwrap();
    std::fs::write(path("rays.csv"), "0.75,0.25,0.5,0,0,-1\n0.25,0.75,-1,0,0,5\n2,2,0,0,0,1\n").unwrap();
    let cast = |flags: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_kinray"));
        let output = command
            .current_dir(&folder)
            .args(["cast", "square.obj", "--rays", "rays.csv"])
            .args(flags)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    assert_eq!(cast(&[]), "distance,geom,triangle,nx,ny,nz\n0.5,0,0,0,0,1\n1,0,1,0,0,1\ninf,-1,-1,0,0,0\n");
    cast(&["--out", "hits.npy", "--stats", "stats.json"]);
    let array = npyz::NpyFile::new(std::fs::File::open(path("hits.npy")).unwrap()).unwrap();
    assert_eq!(array.into_vec::<f32>().unwrap(), [0.5, 1.0, f32::INFINITY]);
    let stats: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path("stats.json")).unwrap()).unwrap();
    assert_eq!(["rays", "hits", "bytes"].map(|key| stats[key].as_u64().unwrap()), [3, 2, 192]);
}

/// A probe that slides along x over a floor, a ball, a ghost, a ramp of a mesh and a ramp of heights.
const COURSE: &str = r#"<mujoco>
  <asset>
    <mesh name="wedge" vertex="0 -1 0  1 -1 0  1 1 0  0 1 0  1 -1 1  1 1 1"
      face="0 2 1  0 3 2  0 4 5  0 5 3  1 2 5  1 5 4  0 1 4  3 5 2"/>
    <hfield name="ramp" nrow="2" ncol="2" size="0.5 1 1 0.1" elevation="0 1 0 1"/>
  </asset>
  <default><geom contype="0" conaffinity="0"/></default>
  <worldbody>
    <geom type="plane" size="9 9 1" pos="0 0 -1"/>
    <geom type="sphere" size="0.5" pos="1 0 0" group="1"/>
    <geom type="box" size="0.4 0.4 0.4" pos="2 0 0" rgba="1 1 1 0"/>
    <geom type="mesh" mesh="wedge" pos="3 0 0"/>
    <geom type="hfield" hfield="ramp" pos="5.5 0 0"/>
    <body pos="0 0 3">
      <joint type="slide" axis="1 0 0"/>
      <geom type="sphere" size="0.1"/>
      <site name="eye" zaxis="0 0 -1"/>
    </body>
  </worldbody>
  <sensor><rangefinder site="eye"/></sensor>
</mujoco>"#;

#[test]
fn a_rangefinder_and_a_ray_scene_see_every_kind_of_geom() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("course.xml");
    std::fs::write(&path, COURSE).unwrap();
    let model = Loader::default().load::<f64>(&path).unwrap();
    let mut world = World::new(&model).unwrap();
    let mut buffer = vec![0; RayScene::buffer_bytes(&model.view())];
    let mut scene = RayScene::new(&model.view(), &mut buffer).unwrap();
    let up = Vec3::Z;
    let slope = Vec3::new(-1.0, 0.0, 1.0).normalized();
    for (x, geom, distance, normal, tolerance) in [
        (0.0, 0, 4.0, up, 1e-12),
        (1.3, 1, 2.6, Vec3::new(0.6, 0.0, 0.8), 1e-12),
        (2.0, 0, 4.0, up, 1e-12),
        (3.7, 3, 2.3, slope, 1e-6),
        (5.2, 4, 2.8, slope, 1e-12),
    ] {
        world.qpos_mut()[0] = x;
        world.forward(&model).unwrap();
        assert!((world.readings()[0] - distance).abs() < tolerance, "{} at {x}", world.readings()[0]);

        scene.place(|geom| world.dynamics().geom_pose(&model, geom)).unwrap();
        let ray = Ray::new([x as f32, 0.0, 3.0], [0.0, 0.0, -1.0]).unwrap();
        assert_eq!(scene.closest(&ray).unwrap().id, 5, "the probe's own geom");
        let hit = scene.closest(&ray.ignoring(1)).unwrap();
        assert_eq!(hit.id, geom);
        assert!((Vec3::from(scene.surface(&ray, &hit).unwrap().normal) - normal).length() < 1e-5);
        assert_eq!(scene.is_blocked(&ray.masked(1 << 1)), geom == 1);
        assert!(!scene.is_blocked(&ray.within(0.2, distance as f32 - 0.01)));
    }
    world.qpos_mut()[0] = 10.0;
    world.forward(&model).unwrap();
    assert_eq!(world.readings(), [-1.0]);
}

#[test]
fn a_mesh_in_map_coordinates_keeps_its_shape() {
    let x = 500_123.37;
    let y = 4_649_776.22;
    let z = 103.1;
    let corner = |index: u32| {
        let side = |axis: u32, half: f64| if index >> axis & 1 == 0 { -half } else { half };
        format!("v {} {} {}\n", x + side(2, 1.03), y + side(1, 0.71), z + side(0, 0.16))
    };
    let faces = "f 1 2 4 3\nf 5 7 8 6\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf 2 6 8 4\n";
    let rays = |x: f64, y: f64, z: f64| format!("{},{y},{z},-1,0,0\n{x},{},{z},0,-1,0\n", x + 3.0, y + 3.0);
    let placed =
        format!("[[entity]]\nfile = 'slab.obj'\nposition = [{}, {}, {}]\n", 0.4 - x, 0.1 - y, 0.16 - z);
    let model = r#"<mujoco><asset><mesh file="slab.obj"/></asset><worldbody><geom type="mesh" mesh="slab"/></worldbody></mujoco>"#;
    let desk = crate::desk::Desk::with(&[
        ("slab.obj", &((0..8).map(corner).collect::<String>() + faces)),
        ("slab.xml", model),
        ("placed.toml", &format!("[[entity]]\nshape = 'plane'\n{placed}")),
        ("far.csv", &rays(x, y, z)),
        ("near.csv", &rays(0.4, 0.1, 0.16)),
    ]);
    for line in ["slab.obj --rays far.csv", "slab.xml --rays far.csv", "placed.toml --rays near.csv"] {
        let output = desk.output(&format!("cast {line}"));
        for (row, want) in output.lines().skip(1).zip([1.97, 2.29]) {
            let distance: f64 = row.split(',').next().unwrap().parse().unwrap();
            assert!((distance - want).abs() < 1e-5, "{line}: {output}");
        }
    }
    let rest = desk.output("run placed.toml --steps 500 --every 500");
    let height: f64 = rest.lines().last().unwrap().split(',').nth(4).unwrap().parse().unwrap();
    assert!((height - 0.16).abs() < 1e-3, "{rest}");
}
