//! Eight neighbouring rays through a scene together, one in each vector lane.
//!
//! Rays of a camera or a lidar meet mostly the same nodes, so they can share the work of decoding and
//! ordering them. The order of traversal never shows in a hit, so the bits are those of a ray on its own.

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, i32x8, mask32x8, u32x8};
use kinray_core::ray::steps::{AXIS_ORDERS, Crossing, EXPONENT_SHIFT, FloatLanes, RayAxis, Shear, Slabs};
use kinray_core::ray::{
    Boxes, Float, Format, Goal, Hierarchy, Hit, Instance, Key, Node, NodeView, Ray, Shapes, Transform,
    Triangles,
};

use super::lanes::Eight;
use super::vector::{Vector, prefetch};

/// The rays in a packet.
pub(super) const WIDTH: usize = 8;
/// The entry of a lane that takes no part in a node. No limit is as large.
const NEVER: Key = Key::MAX;

/// A node that some lanes have yet to visit.
#[derive(Clone, Copy)]
pub(super) struct Waiting {
    entries: [Key; WIDTH],
    nearest: Key,
    node: u32,
}

/// The rays on one tree's grid. They agree in the signs of their directions and in their major axis.
struct Local<S: Simd> {
    axes: [RayAxis<Eight<S>>; 3],
    /// For each axis, two rays in every lane, between whose distances those of all others lie.
    outermost: [[RayAxis<Eight<S>>; 2]; 3],
    shear: Shear<Eight<S>>,
    backward: [bool; 3],
    major: usize,
}

/// A node's planes along one axis, and what turns them into distances.
struct Planes<S: Simd> {
    lanes: Eight<S>,
    slabs: Slabs<Eight<S>>,
    entries: [f32; 8],
    exits: [f32; 8],
    /// For each box, no ray enters its slab sooner or leaves it later.
    soonest: i32x8<S>,
    latest: i32x8<S>,
}

impl<S: Simd> Planes<S> {
    #[inline(always)]
    fn new(local: &Local<S>, boxes: &Boxes, axis: usize) -> Self {
        let frame = boxes.frame();
        let simd = local.axes[axis].inverse.simd;
        let lanes = Eight(simd);
        let exponent = lanes.splat(f32::from_bits(u32::from(frame.exponent[axis]) << EXPONENT_SHIFT));
        let corner = lanes.splat(frame.corner[axis] as f32);
        let entries = Vector(simd).planes(boxes, axis, local.backward[axis]);
        let exits = Vector(simd).planes(boxes, axis, !local.backward[axis]);
        let first = local.outermost[axis][0].slabs(lanes, corner, exponent);
        let second = local.outermost[axis][1].slabs(lanes, corner, exponent);
        Self {
            lanes,
            slabs: local.axes[axis].slabs(lanes, corner, exponent),
            entries: entries.to_array(),
            exits: exits.to_array(),
            soonest: first
                .enter(entries)
                .bitcast::<i32x8<S>>()
                .min(second.enter(entries).bitcast::<i32x8<S>>()),
            latest: first.leave(exits).bitcast::<i32x8<S>>().max(second.leave(exits).bitcast::<i32x8<S>>()),
        }
    }

    #[inline(always)]
    fn enter(&self, slot: usize) -> i32x8<S> {
        self.slabs.enter(self.lanes.splat(self.entries[slot])).bitcast()
    }

    #[inline(always)]
    fn leave(&self, slot: usize) -> i32x8<S> {
        self.slabs.leave(self.lanes.splat(self.exits[slot])).bitcast()
    }
}

/// The rays with the least and the greatest inverse, from origins that are beyond all others by twice their padding. A
/// distance is linear in the inverse, and the padding is more than its rounding.
#[inline(always)]
fn outermost<S: Simd>(rays: &RayAxis<Eight<S>>, is_backward: bool) -> [RayAxis<Eight<S>>; 2] {
    let lanes = Eight(rays.inverse.simd);
    let room = rays.entry_origin - rays.exit_origin;
    let [ahead, behind] = [rays.entry_origin + room, rays.exit_origin - room];
    let [entry_origin, exit_origin] = if is_backward {
        [lanes.splat(ahead.reduce_min()), lanes.splat(behind.reduce_max())]
    } else {
        [lanes.splat(ahead.reduce_max()), lanes.splat(behind.reduce_min())]
    };
    [
        RayAxis { inverse: lanes.splat(rays.inverse.reduce_min()), entry_origin, exit_origin },
        RayAxis { inverse: lanes.splat(rays.inverse.reduce_max()), entry_origin, exit_origin },
    ]
}

/// One number from each ray.
#[inline(always)]
fn lanes<S: Simd>(simd: S, rays: &[Ray; WIDTH], number: impl Fn(&Ray) -> f32) -> f32x8<S> {
    let mut lanes = [0.0; WIDTH];
    for (lane, ray) in lanes.iter_mut().zip(rays) {
        *lane = number(ray);
    }
    lanes.simd_into(simd)
}

#[inline(always)]
fn row<S: Simd>(to_grid: &Transform, axis: usize, [x, y, z]: [f32x8<S>; 3]) -> f32x8<S> {
    let columns = to_grid.columns();
    (x * columns[0][axis] + y * columns[1][axis]) + z * columns[2][axis]
}

#[inline(always)]
fn largest<S: Simd>([x, y, z]: [f32x8<S>; 3]) -> f32x8<S> {
    x.abs().max(y.abs()).max(z.abs())
}

/// Eight rays on their way.
pub(super) struct Packet<'a, S: Simd, T> {
    simd: S,
    scene: &'a Hierarchy<'a>,
    shapes: &'a T,
    goal: Goal,
    rays: &'a [Ray; WIDTH],
    near: i32x8<S>,
    limit: i32x8<S>,
    /// The best hit so far; [`NEVER`] where there is none.
    distance: i32x8<S>,
    id: u32x8<S>,
    primitive: u32x8<S>,
    pub(super) nodes_visited: u32,
    /// The sum over those nodes of the lanes that took part.
    pub(super) lanes_used: u32,
}

impl<'a, S: Simd, T: Shapes> Packet<'a, S, T> {
    #[inline(always)]
    pub(super) fn new(
        simd: S,
        scene: &'a Hierarchy,
        shapes: &'a T,
        goal: Goal,
        rays: &'a [Ray; WIDTH],
    ) -> Self {
        let near = lanes(simd, rays, Ray::near).bitcast();
        let limit = lanes(simd, rays, Ray::far).bitcast();
        let distance = i32x8::splat(simd, NEVER);
        let zero = u32x8::splat(simd, 0);
        Self {
            simd,
            scene,
            shapes,
            goal,
            rays,
            near,
            limit,
            distance,
            id: zero,
            primitive: zero,
            nodes_visited: 0,
            lanes_used: 0,
        }
    }

    /// Casts the rays. `None` if they differ too much in direction to travel together.
    #[inline(always)]
    pub(super) fn cast(
        &mut self,
        entry: &Node,
        stack: &mut Vec<Waiting>,
        hits: &mut [Option<Hit>; WIDTH],
    ) -> Option<()> {
        let NodeView::Instance(entry) = entry.view() else { return None };
        let meshes = self.scene.mesh_nodes();
        let top = self.scene.top_nodes();
        stack.clear();
        let (local, root) = self.enter(entry, self.near)?;
        if top.is_empty() {
            self.walk_mesh(&local, root, entry.label().id, stack);
        } else {
            stack.push(Waiting { node: root.node - meshes.len() as u32, ..root });
            while let Some((index, entries)) = self.next(stack, 0) {
                match top[index as usize].view() {
                    NodeView::Inner(boxes) => self.descend(&local, boxes, index, entries, stack),
                    NodeView::Procedural(boxes) => self.test_shapes(&local, boxes, None, entries),
                    NodeView::Instance(instance) => {
                        let (local, root) = self.enter(instance, entries)?;
                        self.walk_mesh(&local, root, instance.label().id, stack);
                    }
                    NodeView::Triangles(_) => {}
                }
            }
        }
        for (lane, hit) in hits.iter_mut().enumerate() {
            let found = Hit::new(Float.distance(self.distance[lane]), self.id[lane], self.primitive[lane]);
            *hit = (self.distance[lane] != NEVER).then_some(found);
        }
        Some(())
    }

    /// Takes the rays onto an instance's grid, and gives its root with the lanes that see it.
    #[inline(always)]
    fn enter(&self, instance: &Instance, entries: i32x8<S>) -> Option<(Local<S>, Waiting)> {
        let simd = self.simd;
        let rays = self.rays;
        let to_grid = instance.to_grid();
        let from = [
            lanes(simd, rays, |ray| ray.origin()[0]),
            lanes(simd, rays, |ray| ray.origin()[1]),
            lanes(simd, rays, |ray| ray.origin()[2]),
        ];
        let toward = [
            lanes(simd, rays, |ray| ray.direction()[0]),
            lanes(simd, rays, |ray| ray.direction()[1]),
            lanes(simd, rays, |ray| ray.direction()[2]),
        ];
        let mut origin = from;
        let mut direction = toward;
        for axis in 0..3 {
            // Adding zero turns a negative zero into a positive one.
            origin[axis] = (row(to_grid, axis, from) + to_grid.columns()[3][axis]).round_ties_even() + 0.0;
            direction[axis] = row(to_grid, axis, toward);
        }
        let reach = largest(origin);
        let speed = largest(direction);
        let (x, x_slope) = RayAxis::new(Eight(simd), origin[0], direction[0], reach, speed);
        let (y, y_slope) = RayAxis::new(Eight(simd), origin[1], direction[1], reach, speed);
        let (z, z_slope) = RayAxis::new(Eight(simd), origin[2], direction[2], reach, speed);
        let axes = [x, y, z];
        let slope = [x_slope, y_slope, z_slope];
        let mut backward = [false; 3];
        let mut major = None;
        for axis in 0..3 {
            let is_backward = axes[axis].inverse.simd_lt(0.0);
            let is_major = direction[axis].abs().simd_eq(speed);
            backward[axis] = is_backward.any_true();
            if backward[axis] != is_backward.all_true()
                || (major.is_none() && is_major.any_true() != is_major.all_true())
            {
                return None;
            }
            major = major.or(is_major.all_true().then_some(axis));
        }
        let major = major?;
        let [across, up, _] = AXIS_ORDERS[major].map(usize::from);
        let shear = Shear {
            origin: [origin[across], origin[up], origin[major]],
            slopes: [slope[across] * axes[major].inverse, slope[up] * axes[major].inverse],
        };
        let sees = lanes(simd, rays, |ray| f32::from(ray.sees(instance.label()))).simd_gt(0.0);
        let is_in_range = reach.simd_le(Float::MAX_ORIGIN)
            & speed.simd_ge(Float::MIN_DIRECTION)
            & speed.simd_le(Float::MAX_DIRECTION);
        if !is_in_range.all_true() {
            return None;
        }
        let entries = sees.select(entries, i32x8::splat(simd, NEVER)).to_array();
        let outermost = [outermost(&x, backward[0]), outermost(&y, backward[1]), outermost(&z, backward[2])];
        let local = Local { axes, outermost, shear, backward, major };
        Some((local, Waiting { entries, nearest: 0, node: instance.root() }))
    }

    /// The next node above `base` on the stack that a lane still needs.
    #[inline(always)]
    fn next(&mut self, stack: &mut Vec<Waiting>, base: usize) -> Option<(u32, i32x8<S>)> {
        while stack.len() > base {
            let waiting = stack.pop()?;
            let entries = i32x8::simd_from(self.simd, waiting.entries);
            let active = entries.simd_le(self.limit).to_bitmask();
            if active != 0 {
                self.nodes_visited = self.nodes_visited.wrapping_add(1);
                self.lanes_used = self.lanes_used.wrapping_add(active.count_ones());
                return Some((waiting.node, entries));
            }
        }
        None
    }

    #[inline(always)]
    fn walk_mesh(&mut self, local: &Local<S>, root: Waiting, id: u32, stack: &mut Vec<Waiting>) {
        let nodes = self.scene.mesh_nodes();
        let base = stack.len();
        stack.push(root);
        while let Some((index, entries)) = self.next(stack, base) {
            match nodes[index as usize].view() {
                NodeView::Inner(boxes) => self.descend(local, boxes, index, entries, stack),
                NodeView::Triangles(leaf) => self.test_triangles(local, leaf, id, entries),
                NodeView::Procedural(boxes) => self.test_shapes(local, boxes, Some(id), entries),
                NodeView::Instance(_) => {}
            }
        }
    }

    /// Where each lane enters one box, unless none meets it.
    #[inline(always)]
    fn meet(&self, [x, y, z]: &[Planes<S>; 3], slot: usize, entries: i32x8<S>) -> Option<i32x8<S>> {
        let entry = x.enter(slot).max(y.enter(slot)).max(z.enter(slot).max(entries));
        let is_missed = entry.simd_gt(x.leave(slot).min(y.leave(slot)).min(z.leave(slot).min(self.limit)));
        if is_missed.all_true() {
            None
        } else {
            Some(is_missed.select(i32x8::splat(self.simd, NEVER), entry))
        }
    }

    /// Pushes the children that are met, the nearest on top.
    #[inline(always)]
    fn descend(
        &self,
        local: &Local<S>,
        boxes: &Boxes,
        index: u32,
        entries: i32x8<S>,
        stack: &mut Vec<Waiting>,
    ) {
        let planes =
            [Planes::new(local, boxes, 0), Planes::new(local, boxes, 1), Planes::new(local, boxes, 2)];
        let base = stack.len();
        let [x, y, z] = &planes;
        let soonest = x.soonest.max(y.soonest).max(z.soonest.max(0));
        let latest = x.latest.min(y.latest).min(z.latest.min(self.limit.reduce_max()));
        let mut slots = soonest.simd_le(latest).to_bitmask() & !(u64::MAX << boxes.count());
        while slots != 0 {
            let slot = slots.trailing_zeros() as usize % Boxes::CAPACITY;
            slots &= slots - 1;
            let Some(entries) = self.meet(&planes, slot, entries) else { continue };
            let mut place = stack.len();
            let nearest = entries.reduce_min();
            let child =
                Waiting { entries: entries.to_array(), nearest, node: index + boxes.first() + slot as u32 };
            if let Some(node) = self.scene.mesh_nodes().get(child.node as usize) {
                prefetch(node);
            }
            stack.push(child);
            while place > base && stack[place - 1].nearest < nearest {
                stack[place] = stack[place - 1];
                stack[place - 1] = child;
                place -= 1;
            }
        }
    }

    /// Tests the shapes in a node's boxes, or the parts of the object that the rays are `within`.
    #[inline(always)]
    fn test_shapes(&mut self, local: &Local<S>, boxes: &Boxes, within: Option<u32>, entries: i32x8<S>) {
        let planes =
            [Planes::new(local, boxes, 0), Planes::new(local, boxes, 1), Planes::new(local, boxes, 2)];
        for slot in 0..boxes.count() {
            let Some(entries) = self.meet(&planes, slot, entries) else { continue };
            let mut distances = [NEVER; WIDTH];
            let mut found = (0, 0);
            for (lane, entry) in
                entries.to_array().into_iter().enumerate().filter(|&(_, entry)| entry != NEVER)
            {
                let slot = boxes.first() + slot as u32;
                let ray = &self.rays[lane];
                if let Some(hit) = self.scene.finish(ray, within, slot, Float.distance(entry), self.shapes) {
                    distances[lane] = Float.key(hit.distance);
                    found = (hit.id, hit.primitive);
                }
            }
            self.offer(distances.simd_into(self.simd), found.0, found.1);
        }
    }

    #[inline(always)]
    fn test_triangles(&mut self, local: &Local<S>, leaf: &Triangles, id: u32, entries: i32x8<S>) {
        let format = Vector(self.simd);
        let lanes = Eight(self.simd);
        let [across, up, along] = AXIS_ORDERS[local.major].map(usize::from);
        let rows =
            [format.coordinates(leaf, across), format.coordinates(leaf, up), format.coordinates(leaf, along)];
        let mut sheared = [[lanes.splat(0.0); 3]; Triangles::VERTICES];
        for (vertex, sheared) in sheared.iter_mut().enumerate() {
            *sheared = local.shear.apply([
                lanes.splat(rows[0][vertex]),
                lanes.splat(rows[1][vertex]),
                lanes.splat(rows[2][vertex]),
            ]);
        }
        for lane in 0..leaf.count() {
            let [a, b, c] = leaf.corners(lane);
            let a = &sheared[a];
            let b = &sheared[b];
            let c = &sheared[c];
            let everywhere = mask32x8::splat(self.simd, true);
            let Some(crossing) = Crossing::new(lanes, [a[0], b[0], c[0]], [a[1], b[1], c[1]], everywhere)
            else {
                continue;
            };
            let found: i32x8<S> =
                crossing.distance(lanes, [a[2], b[2], c[2]], local.axes[along].inverse).bitcast();
            let is_hit = crossing.inside & found.simd_ge(self.near);
            self.offer(
                is_hit.select(found.max(entries), i32x8::splat(self.simd, NEVER)),
                id,
                leaf.first() + lane as u32,
            );
        }
    }

    /// Takes in hits on one primitive, in the lanes where they are the best yet.
    #[inline(always)]
    fn offer(&mut self, distances: i32x8<S>, id: u32, primitive: u32) {
        let wins_tie = self.id.simd_gt(id) | (self.id.simd_eq(id) & self.primitive.simd_gt(primitive));
        let wins = distances.simd_le(self.limit) & (distances.simd_lt(self.distance) | wins_tie);
        self.distance = wins.select(distances, self.distance);
        self.id = wins.select(u32x8::splat(self.simd, id), self.id);
        self.primitive = wins.select(u32x8::splat(self.simd, primitive), self.primitive);
        self.limit = wins
            .select(if self.goal == Goal::Any { i32x8::splat(self.simd, -1) } else { distances }, self.limit);
    }
}
