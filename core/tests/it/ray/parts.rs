//! Trees of boxes around parts that software intersects, against brute force.

use kinray_core::ShapeKind;
use kinray_core::math::Vec3;
use kinray_core::ray::{
    BuildError, FixedScene, Label, MeshBuilder, MeshTree, Node, Object, Placement, Ray, Shapes, TopTree,
    shape_distance,
};
use proptest::collection::vec;

use super::images::aligned;
use super::{any_ray, sample};

const RADIUS: f32 = 0.06;
/// How far along x each instance is from the one before.
const SHIFT: f32 = 0.5;

fn centre(number: u32) -> Vec3<f32> {
    Vec3::new(37, 59, 83).map(|stride| (number * stride % 1009) as f32 / 504.0 - 1.0)
}

fn build(builder: MeshBuilder, count: usize) -> Result<MeshTree<'static>, BuildError> {
    let image = vec![Node::ZERO; MeshBuilder::image_nodes(count)].leak();
    builder.build(&mut vec![0; MeshBuilder::scratch_bytes(count)], image)
}

fn boxes(count: u32) -> Vec<[[f32; 3]; 2]> {
    let around = |number| [-RADIUS, RADIUS].map(|side| centre(number).map(|middle| middle + side).into());
    (0..count).map(around).collect()
}

struct Balls(MeshTree<'static>);

impl Shapes for Balls {
    fn distance(&self, _: u32, _: &Ray) -> Option<f32> {
        None
    }

    fn part_distance(&self, id: u32, primitive: u32, ray: &Ray) -> Option<f32> {
        let centre = centre(self.0.triangle_number(primitive)?) + Vec3::new(SHIFT * id as f32, 0.0, 0.0);
        let origin = Vec3::from(ray.origin()) - centre;
        shape_distance(ShapeKind::Sphere, [RADIUS; 3].into(), origin, ray.direction().into())
    }
}

impl Balls {
    /// Distance, id and primitive.
    fn brute_force(&self, instances: u32, ray: &Ray) -> Option<(u32, u32, u32)> {
        let all = (0..instances).flat_map(|id| (0..self.0.triangle_count()).map(move |part| (id, part)));
        all.filter_map(|(id, part)| Some((self.part_distance(id, part, ray)?.to_bits(), id, part))).min()
    }

    /// Returns how many rays hit.
    fn assert_right(&self) -> usize {
        let tree = MeshTree::open(self.0.as_bytes()).unwrap();
        let objects = (0..3).map(|id| Object { label: Label { id, mask: 1, owner: 0 }, mesh: Some(0) });
        let mut buffer = vec![0; TopTree::buffer_bytes(0, 3)];
        let mut top = TopTree::new(&mut buffer, tree.as_set(), objects).unwrap();
        let axes = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        top.rebuild(|id| Placement { position: [SHIFT * id as f32, 0.0, 0.0], axes, bounds: [[0.0; 3]; 2] })
            .unwrap();
        let mut hits = 0;
        for (scene, instances) in [(tree.scene(), 1), (top.scene(), 3)] {
            for ray in sample(vec(any_ray(1.0), 300)) {
                let wanted = self.brute_force(instances, &ray);
                let hit = scene.closest(&ray, self);
                assert_eq!(hit.map(|hit| (hit.distance.to_bits(), hit.id, hit.primitive)), wanted);
                assert_eq!(scene.is_blocked(&ray, self), wanted.is_some());
                let fixed = FixedScene::new(scene).unwrap().closest(&ray, self).unwrap();
                assert_eq!(fixed.map(|hit| (hit.id, hit.primitive)), hit.map(|hit| (hit.id, hit.primitive)));
                hits += usize::from(wanted.is_some());
            }
        }
        hits
    }
}

#[test]
fn clouds_of_any_size_and_depth_give_the_hits_of_brute_force() {
    let mut hits = 0;
    for (count, depth) in [(1, 12), (8, 12), (9, 12), (500, 12), (500, 3)] {
        let tree = build(MeshBuilder::of_boxes(&boxes(count)).max_depth(depth), count as usize).unwrap();
        assert!(tree.depth() <= depth && tree.nodes().len() <= 1 + count as usize / 3, "{count}");
        hits += Balls(tree).assert_right();
    }
    assert!(hits > 400, "{hits}");
}

#[test]
fn a_stored_image_of_version_2_opens_whole() {
    let tree = MeshTree::open(aligned(include_bytes!("../../../../tests/stored/v2.bvh"))).unwrap();
    assert_eq!(tree.triangle_count(), 100);
    assert!(Balls(tree).assert_right() > 50);
}

#[test]
fn a_box_that_is_inside_out_or_not_finite_is_named() {
    let error = |corners| build(MeshBuilder::of_boxes(&[[[0.0; 3]; 2], corners]), 2).unwrap_err();
    assert_eq!(error([[0.0, 1.0, 0.0], [0.5; 3]]), BuildError::InsideOut(1));
    assert_eq!(error([[0.0; 3], [f32::NAN; 3]]), BuildError::Vertex(3));
    assert_eq!(build(MeshBuilder::of_boxes(&[]), 0).unwrap_err(), BuildError::Empty);
}
