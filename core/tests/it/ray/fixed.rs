//! The fixed-point format against brute force, and at the ends of its range.

use kinray_core::math::Vec3;
use kinray_core::ray::{Fixed, FixedScene, Format, Hit, MeshTree, NoShapes, NodeView, RangeError, Ray, Span};

use super::{Mesh, Random, aimed, assert_near, narrow, wide};

fn closest(tree: &MeshTree, ray: &Ray) -> Option<Hit> {
    FixedScene::new(tree.scene()).unwrap().closest(ray, &NoShapes).unwrap()
}

fn moved_ball(side: u32, scale: f32, shift: f32) -> Mesh {
    let mut mesh = Mesh::ball(side);
    mesh.vertices.iter_mut().for_each(|vertex| *vertex = vertex.map(|value| value * scale + shift));
    mesh
}

/// The distance from a point to the plane of a triangle.
fn off_plane(mesh: &Mesh, triangle: u32, point: Vec3<f64>) -> f64 {
    let [a, b, c] = mesh.triangles[triangle as usize].map(|vertex| wide(mesh.vertices[vertex as usize]));
    (b - a).cross(c - a).normalized().dot(point - a).abs()
}

#[test]
fn hits_lie_on_the_surface_within_the_stated_precision() {
    let random = &mut Random(11);
    for (scale, shift, bits) in
        [(1.0, 0.0, 16), (1.0, 0.0, 24), (1e-3, 0.0, 16), (1e4, 0.0, 16), (1.0, 60.0, 16)]
    {
        let mesh = moved_ball(24, scale, shift);
        let tree = mesh.build_with(mesh.builder().grid_bits(bits));
        let mut differing = 0;
        for _ in 0..2000 {
            let [from, to] = [2.0, 1.0].map(|reach| random.point(reach * scale).map(|value| value + shift));
            let ray = aimed(from, to);
            let (origin, direction) = (wide(ray.origin()), wide(ray.direction()));
            let (hit, want) = (closest(&tree, &ray), mesh.brute_force(origin, direction));
            let triangle = hit.and_then(|hit| tree.triangle_number(hit.primitive));
            differing += usize::from(triangle != want.map(|want| want.1));
            if let Some((hit, triangle)) = hit.zip(triangle) {
                let distance = f64::from(hit.distance);
                let allowed = (2.4 * f64::from(scale) + origin.length() + distance) / 8192.0;
                let error = off_plane(&mesh, triangle, origin + direction * distance);
                assert!(error <= allowed, "{error} against {allowed}: {ray:?}");
            }
        }
        // A ray that passes an edge by less than the precision may take the neighbour.
        assert!(differing <= if shift == 0.0 { 10 } else { 60 }, "{differing} at {scale}, {shift}");
    }
}

#[test]
fn no_ray_leaks_through_a_vertex_or_an_edge() {
    let random = &mut Random(12);
    for (scale, shift, bits) in
        [(1.0, 0.0, 16), (1.0, 0.0, 24), (1e-4, 0.0, 16), (1.0, 900.0, 16), (1.0, 0.0, 10)]
    {
        let mesh = moved_ball(40, scale, shift);
        let tree = mesh.build_with(mesh.builder().grid_bits(bits));
        for primitive in 0..tree.triangle_count() {
            let [a, b, c] = tree.triangle(primitive).unwrap().map(wide);
            for target in [a, b, c, (a + b) * 0.5, (b + c) * 0.5, (c + a) * 0.5].map(narrow) {
                for origin in [[shift; 3], random.point(0.3 * scale).map(|value| value + shift)] {
                    assert!(
                        closest(&tree, &aimed(origin, target)).is_some(),
                        "from {origin:?} to {target:?}"
                    );
                }
            }
        }
    }
}

#[test]
fn boxes_hide_no_triangle_that_the_ray_hits() {
    let random = &mut Random(13);
    for bits in [16, 24] {
        let mesh = Mesh::soup(300, random);
        let tree = mesh.build_with(mesh.builder().grid_bits(bits));
        let span = Span { near: 0, entry: 0, limit: Fixed.key(f32::MAX) };
        let leaves = tree.nodes().iter().filter_map(|node| match node.view() {
            NodeView::Triangles(leaf) => Some(leaf),
            _ => None,
        });
        for &vertex in mesh.vertices.iter().cycle().take(9000) {
            // A triangle's vertices lie on the faces of its box.
            let ray = aimed(random.point(3.0), vertex);
            let local = Fixed.prepare(&ray, &tree.to_grid()).unwrap();
            let nearest =
                leaves.clone().filter_map(|leaf| Some(Fixed.triangles(&local, leaf, span)?.distance)).min();
            // A hit is raised to the entry into its box, by a few units of 2⁻¹⁴ at most.
            let got = closest(&tree, &ray).map(|hit| f64::from(hit.distance));
            assert_near(got, nearest.map(|key| Fixed.distance(key).into()), 8.0 / 16_384.0);
        }
    }
}

#[test]
fn a_scene_or_a_ray_out_of_range_is_refused_and_one_just_within_it_hits() {
    assert_eq!(FixedScene::new(moved_ball(8, 1.0, 30_000.0).build().scene()).unwrap_err(), RangeError::Scene);
    for scale in [1e-3, 0.4, 1.0, 700.0] {
        let scene = FixedScene::new(moved_ball(8, scale, 0.0).build().scene()).unwrap();
        assert!(scene.reach() >= 1000.0 * 2.4 * scale, "{} at {scale}", scene.reach());
        let from = |x: f32| scene.closest(&aimed([x; 3], [0.0; 3]), &NoShapes);
        assert!(from(scene.reach().next_down()).unwrap().is_some());
        assert_eq!(from(-scene.reach()), Err(RangeError::Origin));
    }
}
