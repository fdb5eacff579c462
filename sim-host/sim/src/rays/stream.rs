//! Rays that have nothing in common, taken through a scene in turns.
//!
//! One ray on its own waits: for each node to arrive, and after each branch that the CPU has guessed wrong. Here a few
//! dozen take one node each in a round. Their nodes are fetched together, those of a kind are tested together, and no
//! branch depends on what a box test finds. The order of traversal never shows in a hit.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, mask32x8};
use kinray_core::ray::{
    Boxes, Format, Goal, Hierarchy, Hit, Instance, Key, MAX_DEPTH, Node, NodeView, Ray, Shapes, Span,
};

use super::vector::{Vector, VectorRay, prefetch};

/// The rays of one team. Two teams take turns, so that the nodes of one arrive while the other works.
const WALKS: usize = 32;
const WIDTH: usize = Boxes::CAPACITY;
/// A stack is read and written eight entries at a time, and holds a path through the top tree and one through a mesh's.
const STACK: usize = (2 * WIDTH + 2 * (WIDTH - 1) * MAX_DEPTH as usize).next_power_of_two();
/// The node at the bottom of every stack, which no limit drops.
const END: u32 = u32::MAX;

/// The layers of a network that sorts eight numbers, each as every lane's partner.
const NETWORK: [[i32; WIDTH]; 6] = [
    [2, 3, 0, 1, 6, 7, 4, 5],
    [4, 5, 6, 7, 0, 1, 2, 3],
    [1, 0, 3, 2, 5, 4, 7, 6],
    [0, 1, 4, 5, 2, 3, 6, 7],
    [0, 4, 2, 6, 1, 5, 3, 7],
    [0, 2, 1, 4, 3, 6, 5, 7],
];
const SLOTS: [i32; WIDTH] = [0, 1, 2, 3, 4, 5, 6, 7];

/// The places of the bits that are set, the highest first.
#[inline(always)]
fn places(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = bits.checked_ilog2()?;
        bits ^= 1 << place;
        Some(place as usize)
    })
}

/// One ray on its way.
struct Walk<'a> {
    /// On the grid of the mesh that it is in, and on the top tree's.
    locals: [VectorRay; 2],
    ray: usize,
    span: Span,
    /// The node that it is at, by its index among the mesh nodes and then the top tree's.
    index: u32,
    node: &'a Node,
    /// Of the mesh that it is in.
    id: u32,
    /// Distance, id and primitive.
    best: (Key, u32, u32),
    height: usize,
    entries: [Key; STACK + WIDTH],
    nodes: [i32; STACK + WIDTH],
}

impl Walk<'_> {
    #[inline(always)]
    fn push(&mut self, node: u32, entry: Key) {
        self.nodes[self.height % STACK] = node as i32;
        self.entries[self.height % STACK] = entry;
        self.height += 1;
    }

    /// Goes to the topmost node that is within the limit.
    #[inline(always)]
    fn pop<S: Simd>(&mut self, simd: S) {
        loop {
            let base = (self.height - WIDTH) % STACK;
            let wanted = i32x8::from_slice(simd, &self.entries[base..][..WIDTH]).simd_le(self.span.limit);
            let Some(last) = (wanted.to_bitmask() as u8).checked_ilog2() else {
                self.height = base;
                continue;
            };
            self.height = base + last as usize;
            self.index = self.nodes[self.height] as u32;
            self.span.entry = self.entries[self.height];
            return;
        }
    }

    /// Pushes the children that it meets, the nearest on top.
    #[inline(always)]
    fn descend<S: Simd>(&mut self, format: Vector<S>, boxes: &Boxes, is_top: bool) {
        let simd = format.0;
        let slots = i32x8::simd_from(simd, SLOTS);
        let (entries, exits) = format.spans(&self.locals[usize::from(is_top)], boxes, self.span);
        let is_met = entries.simd_le(exits) & slots.simd_lt(boxes.count() as i32);
        let mut keys = is_met.select((entries & !7) | slots, i32x8::splat(simd, -1));
        for partners in NETWORK {
            let partners = i32x8::simd_from(simd, partners);
            let others: i32x8<S> = format.permute(keys.bitcast(), partners).bitcast();
            let is_first: mask32x8<S> = slots.simd_lt(partners);
            keys = is_first.select(keys.max(others), keys.min(others));
        }
        let entries: i32x8<S> = format.permute(entries.bitcast(), keys).bitcast();
        let nodes = (keys & 7) + (self.index + boxes.first()) as i32;
        self.entries[self.height % STACK..][..WIDTH].copy_from_slice(&entries.to_array());
        self.nodes[self.height % STACK..][..WIDTH].copy_from_slice(&nodes.to_array());
        self.height += is_met.to_bitmask().count_ones() as usize;
    }

    /// Takes in a hit that is within the limit.
    #[inline(always)]
    fn offer(&mut self, hit: (Key, u32, u32), goal: Goal) {
        self.best = self.best.min(hit);
        self.span.limit = if goal == Goal::Any { -1 } else { hit.0 };
    }
}

pub(super) struct Stream<'a, S: Simd, T> {
    pub(super) format: Vector<S>,
    pub(super) scene: &'a Hierarchy<'a>,
    pub(super) shapes: &'a T,
    pub(super) goal: Goal,
    pub(super) rays: &'a [Ray],
}

impl<'a, S: Simd, T: Shapes> Stream<'a, S, T> {
    /// Casts the rays with the `chosen` indices.
    #[inline(always)]
    pub(super) fn cast(&self, chosen: &[usize], hits: &mut [Option<Hit>]) {
        let entry = self.scene.entry();
        let NodeView::Instance(entry) = entry.view() else { return };
        let mut waiting = chosen.iter().copied();
        let mut teams = [Vec::new(), Vec::new()];
        for team in &mut teams {
            while team.len() < WALKS
                && let Some((ray, local)) = self.next_ray(&mut waiting, entry, hits)
            {
                let mut walk = Walk {
                    locals: [local; 2],
                    ray,
                    span: Span { near: 0, entry: 0, limit: 0 },
                    index: END,
                    node: &Node::ZERO,
                    id: 0,
                    best: (0, 0, 0),
                    height: 0,
                    entries: [Key::MIN; STACK + WIDTH],
                    nodes: [END as i32; STACK + WIDTH],
                };
                self.start(&mut walk, (ray, &local), entry);
                team.push(walk);
            }
        }
        let [mut team, mut other] = teams.each_mut();
        self.fetch(team);
        while !(team.is_empty() && other.is_empty()) {
            self.fetch(other);
            self.test(team, &mut waiting, entry, hits);
            (team, other) = (other, team);
        }
    }

    /// Takes each walk to its next node.
    #[inline(always)]
    fn fetch(&self, walks: &mut [Walk<'a>]) {
        let meshes = self.scene.mesh_nodes();
        let top = self.scene.top_nodes();
        for walk in walks {
            walk.pop(self.format.0);
            let index = walk.index as usize;
            let place = select_unpredictable(
                index < meshes.len(),
                (meshes, index),
                (top, index.wrapping_sub(meshes.len())),
            );
            let (nodes, own) = select_unpredictable(walk.index == END, (&[Node::ZERO][..], 0), place);
            walk.node = &nodes[own];
            prefetch(walk.node);
        }
    }

    /// Tests the node of each walk. One that has ended gives its hit, and its place to a ray that is `waiting`.
    #[inline(always)]
    fn test(
        &self,
        walks: &mut Vec<Walk<'a>>,
        waiting: &mut impl Iterator<Item = usize>,
        entry: &Instance,
        hits: &mut [Option<Hit>],
    ) {
        // A bit for each walk that has ended, and one for each bit of the kind of its node.
        let [mut ended, mut low, mut high] = [0_u64; 3];
        for walk in walks.iter().rev() {
            let kind = walk.node.kind() as u64;
            ended = ended << 1 | u64::from(walk.index == END);
            low = low << 1 | kind & 1;
            high = high << 1 | kind >> 1;
        }
        for place in places(!(ended | low | high) & !(u64::MAX << walks.len())) {
            let walk = &mut walks[place];
            if let NodeView::Inner(boxes) = walk.node.view() {
                walk.descend(self.format, boxes, walk.index as usize >= self.scene.mesh_nodes().len());
            }
        }
        for place in places(low & !high) {
            let walk = &mut walks[place];
            if let NodeView::Triangles(leaf) = walk.node.view()
                && let Some(hit) = self.format.triangles(&walk.locals[0], leaf, walk.span)
            {
                walk.offer((hit.distance, walk.id, leaf.first() + hit.lane), self.goal);
            }
        }
        for place in places(high) {
            self.meet_object(&mut walks[place]);
        }
        for place in places(ended) {
            let walk = &mut walks[place];
            let (distance, id, primitive) = walk.best;
            hits[walk.ray] =
                (distance != Key::MAX).then_some(Hit::new(self.format.distance(distance), id, primitive));
            match self.next_ray(waiting, entry, hits) {
                Some((ray, local)) => self.start(walk, (ray, &local), entry),
                None => _ = walks.swap_remove(place),
            }
        }
    }

    /// The next ray that sees the scene, on the grid of that. Those before it miss.
    #[inline(always)]
    fn next_ray(
        &self,
        waiting: &mut impl Iterator<Item = usize>,
        entry: &Instance,
        hits: &mut [Option<Hit>],
    ) -> Option<(usize, VectorRay)> {
        loop {
            let index = waiting.next()?;
            let ray = &self.rays[index];
            if ray.sees(entry.label())
                && let Some(local) = self.format.prepare(ray, entry.to_grid())
            {
                return Some((index, local));
            }
            hits[index] = None;
        }
    }

    #[inline(always)]
    fn start(&self, walk: &mut Walk<'a>, (ray, local): (usize, &VectorRay), entry: &Instance) {
        let near = self.format.key(self.rays[ray].near());
        walk.locals[usize::from(!self.scene.top_nodes().is_empty())] = *local;
        walk.ray = ray;
        walk.span = Span { near, entry: near, limit: self.format.key(self.rays[ray].far()) };
        walk.id = entry.label().id;
        walk.best = (Key::MAX, 0, 0);
        walk.height = WIDTH;
        walk.push(entry.root(), near);
    }

    /// Takes a walk into a mesh, or tests it against some shapes.
    #[inline(always)]
    fn meet_object(&self, walk: &mut Walk<'a>) {
        let format = self.format;
        let ray = &self.rays[walk.ray];
        let is_top = walk.index as usize >= self.scene.mesh_nodes().len();
        match walk.node.view() {
            // A mesh's tree leads to no other.
            NodeView::Instance(instance) if is_top && ray.sees(instance.label()) => {
                if let Some(local) = format.prepare(ray, instance.to_grid()) {
                    walk.locals[0] = local;
                    walk.id = instance.label().id;
                    walk.push(instance.root(), walk.span.entry);
                }
            }
            NodeView::Procedural(boxes) => {
                let within = (!is_top).then_some(walk.id);
                for (slot, entry) in format.boxes(&walk.locals[usize::from(is_top)], boxes, walk.span).iter()
                {
                    if entry <= walk.span.limit
                        && let slot = boxes.first() + slot as u32
                        && let Some(hit) =
                            self.scene.finish(ray, within, slot, format.distance(entry), self.shapes)
                        && let distance = format.key(hit.distance).max(entry)
                        && distance <= walk.span.limit
                    {
                        walk.offer((distance, hit.id, hit.primitive), self.goal);
                    }
                }
            }
            _ => {}
        }
    }
}
