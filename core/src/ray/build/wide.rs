//! Collapses the binary tree into 8-wide nodes, at the least total area that the depth limit allows.

use super::binary::{Subtree, Tree};
use super::{Leaf, Snapped};
use crate::ray::grid::{Grid, Lattice};
use crate::ray::{Boxes, Node};

/// The binary levels that one wide node can always absorb.
pub(super) const LEVELS_A_NODE: u32 = 3;

type Children = heapless::Vec<Subtree, { Boxes::CAPACITY }>;

/// What a tree's leaves hold.
#[derive(Clone, Copy)]
pub(super) enum Content<'a> {
    /// A patch of triangles each.
    Triangles(&'a Snapped<'a>),
    /// The boxes of up to eight patches each.
    Parts,
}

/// Writes the nodes, and the file's number of each primitive. Returns the count of nodes and the
/// depth, or `None` if `nodes` is too short.
pub(super) fn write(
    content: Content,
    grid: &Grid,
    tree: &Tree,
    max_depth: u32,
    nodes: &mut [Node],
    numbers: &mut [u32],
) -> Option<(usize, u32)> {
    let mut writer = Writer { content, grid, tree, nodes, numbers, next_node: 1, next_primitive: 0 };
    let depth = writer.subtree(tree.root(), 0, max_depth)?;
    Some((writer.next_node, depth))
}

struct Writer<'a> {
    content: Content<'a>,
    grid: &'a Grid,
    tree: &'a Tree<'a>,
    nodes: &'a mut [Node],
    numbers: &'a mut [u32],
    next_node: usize,
    next_primitive: usize,
}

impl Writer<'_> {
    fn subtree(&mut self, subtree: Subtree, index: usize, max_depth: u32) -> Option<u32> {
        let mut children = Children::new();
        match (self.content, self.tree.children(subtree)) {
            (Content::Triangles(mesh), None) => return self.triangles(mesh, subtree, index).map(|()| 0),
            (Content::Triangles(_), Some(halves)) => self.cheapest(halves, Boxes::CAPACITY, &mut children),
            (Content::Parts, _) if self.is_leaf_of_parts(subtree) => {
                return self.parts(subtree, index).map(|()| 0);
            }
            (Content::Parts, _) => self.largest_first(subtree, &mut children),
        }
        if children.iter().any(|&child| self.tree.height(child) > (max_depth - 1) * LEVELS_A_NODE) {
            children.clear();
            self.shallowest(subtree, LEVELS_A_NODE, &mut children);
        }
        let boxes: heapless::Vec<_, { Boxes::CAPACITY }> =
            children.iter().map(|&child| self.tree.bounds(child)).collect();
        let lattice = Lattice::new(&boxes, self.grid);
        let first = self.next_node;
        self.next_node += children.len();
        *self.nodes.get_mut(index)? = Node::inner((first - index) as u32, lattice.frame, &lattice.boxes);
        let mut depth = 0;
        for (slot, &child) in children.iter().enumerate() {
            depth = depth.max(self.subtree(child, first + slot, max_depth - 1)?);
        }
        Some(depth + 1)
    }

    /// Gives the next primitives these numbers of the file, and returns the first.
    fn number(&mut self, numbers: &[u32]) -> u32 {
        let first = self.next_primitive;
        self.numbers[first..][..numbers.len()].copy_from_slice(numbers);
        self.next_primitive += numbers.len();
        first as u32
    }

    fn triangles(&mut self, mesh: &Snapped, subtree: Subtree, index: usize) -> Option<()> {
        let triangles = self.tree.first_patch(subtree).triangles();
        let leaf = Leaf::of(mesh, triangles)?;
        *self.nodes.get_mut(index)? =
            Node::triangles(self.number(triangles), &leaf.vertices, &leaf.triangles);
        Some(())
    }

    fn is_leaf_of_parts(&self, subtree: Subtree) -> bool {
        self.tree.patches(subtree).len() <= Boxes::CAPACITY
    }

    fn parts(&mut self, subtree: Subtree, index: usize) -> Option<()> {
        let patches = self.tree.patches(subtree).iter();
        let numbers: heapless::Vec<_, { Boxes::CAPACITY }> =
            patches.clone().map(|patch| patch.triangles()[0]).collect();
        let boxes: heapless::Vec<_, { Boxes::CAPACITY }> = patches.map(|patch| patch.bounds).collect();
        let lattice = Lattice::new(&boxes, self.grid);
        *self.nodes.get_mut(index)? = Node::procedural(self.number(&numbers), lattice.frame, &lattice.boxes);
        Some(())
    }

    /// Halves the largest child that is too much for one leaf of parts, until the slots are full.
    fn largest_first(&self, subtree: Subtree, children: &mut Children) {
        children.extend([subtree]);
        while !children.is_full() {
            let open = (0..children.len()).filter(|&place| !self.is_leaf_of_parts(children[place]));
            let largest = open.max_by_key(|&place| self.tree.bounds(children[place]).area().to_bits());
            let Some(place) = largest else { return };
            let halves = self.tree.children(children.swap_remove(place));
            children.extend(halves.into_iter().flatten());
        }
    }

    /// Fills up to `slots` slots from two siblings, as the tree's costs advise.
    fn cheapest(&self, halves: [Subtree; 2], slots: usize, children: &mut Children) {
        let taken = self.tree.share(halves, slots).0;
        for (half, slots) in halves.into_iter().zip([taken, slots - taken]) {
            match self.tree.children(half) {
                Some(quarters)
                    if slots > 1 && self.tree.share(quarters, slots).1 <= self.tree.cost(half, 1) =>
                {
                    self.cheapest(quarters, slots, children);
                }
                _ => children.extend([half]),
            }
        }
    }

    fn shallowest(&self, subtree: Subtree, levels: u32, children: &mut Children) {
        match self.tree.children(subtree) {
            Some(halves) if levels > 0 => {
                halves.into_iter().for_each(|half| self.shallowest(half, levels - 1, children))
            }
            _ => children.extend([subtree]),
        }
    }
}
