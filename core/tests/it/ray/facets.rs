//! Barycentric coordinates and sides, against the triangle's own corners and normal.

use kinray_core::math::{Pose, Quat};
use kinray_core::ray::{Facets, Fixed, Float, Goal, Label, NoShapes, Object, Placement, TopTree};
use proptest::collection::vec;

use super::{Mesh, any_ray, narrow, sample, wide};

fn assert_facets_are_where_rays_end(format: impl Facets, tolerance: f64) {
    let mesh = Mesh::ball(9);
    let tree = mesh.build();
    let frame = |id: u32| {
        let turn = Quat::from_rotation_vector(wide([0.3, 1.1, -0.7]) * f64::from(id));
        Pose::new(wide([0.6, -0.2, 0.1]) * f64::from(id), turn).to_frame()
    };
    let objects = (0..3).map(|id| Object { label: Label { id, mask: 1, owner: 0 }, mesh: Some(0) });
    let mut buffer = vec![0; TopTree::buffer_bytes(0, 3)];
    let mut top = TopTree::new(&mut buffer, tree.as_set(), objects).unwrap();
    let place = |id| Placement {
        position: narrow(frame(id).position()),
        axes: [0, 1, 2].map(|axis| narrow(frame(id).axis(axis))),
        bounds: [[0.0; 3]; 2],
    };
    top.rebuild(place).unwrap();

    for scene in [tree.scene(), top.scene()] {
        let mut sides = [0; 2];
        for ray in sample(vec(any_ray(1.0), 3000)) {
            let Some(hit) = scene.trace(format, &ray, Goal::Closest, &NoShapes).hit else { continue };
            let facet = scene.facet(format, &ray, &hit).unwrap();
            let corners = mesh.triangles[tree.triangle_number(hit.primitive).unwrap() as usize];
            let [a, b, c] =
                corners.map(|vertex| frame(hit.id).transform(wide(mesh.vertices[vertex as usize])));
            let point = a + (b - a) * f64::from(facet.u) + (c - a) * f64::from(facet.v);
            let direction = wide(ray.direction());
            let end = wide(ray.origin()) + direction * f64::from(hit.distance);
            assert!((point - end).length() < tolerance, "{facet:?} is at {point:?}, not {end:?}");
            let facing = (b - a).cross(c - a).normalized().dot(direction);
            assert!(facing.abs() < 0.01 || facet.is_front == (facing < 0.0), "{facet:?} at {facing}");
            sides[usize::from(facet.is_front)] += 1;
        }
        assert!(sides[0] > 100 && sides[1] > 100, "{sides:?}");
    }
}

#[test]
fn a_facet_is_where_the_ray_ends_and_on_the_side_that_it_comes_from() {
    assert_facets_are_where_rays_end(Float, 1e-5);
    assert_facets_are_where_rays_end(Fixed, 1e-3);
}
