//! Ray casting against brute force and closed forms.

mod edge_on;
mod facets;
mod fixed;
mod images;
mod meshes;
mod parts;
mod scenes;
mod shapes;

use kinray_core::math::Vec3;
use kinray_core::ray::{MeshBuilder, MeshTree, Node, Ray};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner};

/// So many cases of a property, and the same on every run.
fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// One value of a strategy, for what is built once and then tried many times.
fn sample<T: Strategy>(strategy: T) -> T::Value {
    strategy.new_tree(&mut TestRunner::new(seeded(1))).unwrap().current()
}

fn point(reach: f32) -> impl Strategy<Value = [f32; 3]> {
    prop::array::uniform3(-reach..reach)
}

/// From a cube of twice `reach` toward a cube of `reach`.
fn any_ray(reach: f32) -> impl Strategy<Value = Ray> {
    (point(2.0 * reach), point(reach))
        .prop_filter("a ray needs a direction", |(from, to)| from != to)
        .prop_map(|(from, to)| aimed(from, to))
}

fn wide(vector: [f32; 3]) -> Vec3<f64> {
    vector.map(f64::from).into()
}

fn narrow(vector: Vec3<f64>) -> [f32; 3] {
    vector.to_array().map(|value| value as f32)
}

fn aimed(from: [f32; 3], to: [f32; 3]) -> Ray {
    Ray::new(from, narrow((wide(to) - wide(from)).normalized())).unwrap()
}

#[derive(Clone, Default)]
struct Mesh {
    vertices: Vec<[f32; 3]>,
    triangles: Vec<[u32; 3]>,
}

impl Mesh {
    /// A sheet of `side` by `side` quadrilaterals.
    fn sheet(side: u32, mut vertex: impl FnMut(u32, u32) -> [f32; 3]) -> Self {
        let mut mesh = Self::default();
        for (i, j) in (0..=side).flat_map(|i| (0..=side).map(move |j| (i, j))) {
            let first = mesh.vertices.len() as u32;
            mesh.vertices.push(vertex(i, j));
            if i < side && j < side {
                mesh.triangles.extend([
                    [first, first + side + 2, first + 1],
                    [first, first + side + 1, first + side + 2],
                ]);
            }
        }
        mesh
    }

    /// A closed, lumpy ball of radius about 1, with degenerate triangles at its poles.
    fn ball(side: u32) -> Self {
        Self::sheet(side, |i, j| {
            let turn = |step: u32| std::f32::consts::TAU * step as f32 / side as f32;
            let polar = turn(i) / 2.0;
            let around = turn(j % side);
            let ring = if i % side == 0 {
                0.0
            } else {
                polar.sin() * (1.0 + 0.2 * (5.0 * around + 7.0 * polar).sin())
            };
            [ring * around.cos(), ring * around.sin(), polar.cos()]
        })
    }

    /// Triangles that share nothing.
    fn soup(count: usize) -> Self {
        let mut mesh = Self::default();
        for (centre, corners) in
            sample(prop::collection::vec((point(1.0), prop::array::uniform3(point(0.2))), count))
        {
            let first = mesh.vertices.len() as u32;
            mesh.vertices.extend(corners.map(|corner| narrow(wide(centre) + wide(corner))));
            mesh.triangles.push([first, first + 1, first + 2]);
        }
        mesh
    }

    fn moved(mut self, scale: f32, shift: f32) -> Self {
        self.vertices.iter_mut().for_each(|vertex| *vertex = vertex.map(|value| value * scale + shift));
        self
    }

    fn builder(&self) -> MeshBuilder<'_> {
        MeshBuilder::new(&self.vertices, &self.triangles)
    }

    fn build_with(&self, builder: MeshBuilder) -> MeshTree<'static> {
        let image = vec![Node::ZERO; MeshBuilder::image_nodes(self.triangles.len())].leak();
        let tree =
            builder.build(&mut vec![0; MeshBuilder::scratch_bytes(self.triangles.len())], image).unwrap();
        MeshTree::open(tree.as_bytes()).unwrap()
    }

    fn build(&self) -> MeshTree<'static> {
        self.build_with(self.builder())
    }

    /// The nearest triangle by Cramer's rule in f64, with no tree.
    fn brute_force(&self, origin: Vec3<f64>, direction: Vec3<f64>) -> Option<(f64, u32)> {
        let hits = self.triangles.iter().zip(0..).filter_map(|(triangle, number)| {
            let [a, b, c] = triangle.map(|vertex| wide(self.vertices[vertex as usize]));
            let normal = (b - a).cross(c - a);
            let moment = (a - origin).cross(direction);
            let volume = normal.dot(direction);
            let u = moment.dot(c - a) / volume;
            let v = -moment.dot(b - a) / volume;
            let distance = normal.dot(a - origin) / volume;
            (u >= 0.0 && v >= 0.0 && u + v <= 1.0 && distance >= 0.0).then_some((distance, number))
        });
        hits.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

/// Casts at each vertex and the middle of each edge of a closed ball, from its centre and from near it.
fn check_no_leaks(scale: f32, shift: f32, bits: u32, hits: impl Fn(&MeshTree, &Ray) -> bool) {
    let mesh = Mesh::ball(40).moved(scale, shift);
    let tree = mesh.build_with(mesh.builder().grid_bits(bits));
    let check_from = |origin: [f32; 3]| {
        for primitive in 0..tree.triangle_count() {
            let [a, b, c] = tree.triangle(primitive).unwrap().map(wide);
            for target in [a, b, c, (a + b) * 0.5, (b + c) * 0.5, (c + a) * 0.5].map(narrow) {
                assert!(hits(&tree, &aimed(origin, target)), "from {origin:?} to {target:?}");
            }
        }
    };
    check_from([shift; 3]);
    proptest!(seeded(4), |(offset in point(0.3 * scale))| check_from(offset.map(|value| value + shift)));
}

fn assert_near(got: Option<f64>, want: Option<f64>, tolerance: f64) {
    let is_near = got.zip(want).map_or(got == want, |(got, want)| (got - want).abs() <= tolerance);
    assert!(is_near, "{got:?} is not {want:?}");
}
