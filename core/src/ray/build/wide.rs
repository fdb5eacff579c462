//! Collapses the binary tree into 8-wide nodes, at the least total area that the depth limit allows.

use super::binary::{Subtree, Tree};
use super::{Leaf, Snapped};
use crate::ray::grid::Lattice;
use crate::ray::{Boxes, Node};

/// The binary levels that one wide node can always absorb.
pub(super) const LEVELS_A_NODE: u32 = 3;

type Children = heapless::Vec<Subtree, { Boxes::CAPACITY }>;

/// Writes the nodes, and the file's number of each primitive. Returns the count of nodes and the
/// depth, or `None` if `nodes` is too short.
pub(super) fn write(
    mesh: &Snapped,
    tree: &Tree,
    max_depth: u32,
    nodes: &mut [Node],
    numbers: &mut [u32],
) -> Option<(usize, u32)> {
    let mut writer = Writer { mesh, tree, nodes, numbers, next_node: 1, next_primitive: 0 };
    let depth = writer.subtree(tree.root(), 0, max_depth)?;
    Some((writer.next_node, depth))
}

struct Writer<'a> {
    mesh: &'a Snapped<'a>,
    tree: &'a Tree<'a>,
    nodes: &'a mut [Node],
    numbers: &'a mut [u32],
    next_node: usize,
    next_primitive: usize,
}

impl Writer<'_> {
    fn subtree(&mut self, subtree: Subtree, index: usize, max_depth: u32) -> Option<u32> {
        let Some(halves) = self.tree.children(subtree) else {
            let triangles = self.tree.first_patch(subtree).triangles();
            let leaf = Leaf::of(self.mesh, triangles)?;
            *self.nodes.get_mut(index)? =
                Node::triangles(self.next_primitive as u32, &leaf.vertices, &leaf.triangles);
            self.numbers[self.next_primitive..][..triangles.len()].copy_from_slice(triangles);
            self.next_primitive += triangles.len();
            return Some(0);
        };
        let mut children = Children::new();
        self.cheapest(halves, Boxes::CAPACITY, &mut children);
        if children.iter().any(|&child| self.tree.height(child) > (max_depth - 1) * LEVELS_A_NODE) {
            children.clear();
            self.shallowest(subtree, LEVELS_A_NODE, &mut children);
        }
        let boxes: heapless::Vec<_, { Boxes::CAPACITY }> =
            children.iter().map(|&child| self.tree.bounds(child)).collect();
        let lattice = Lattice::new(&boxes, &self.mesh.grid);
        let first = self.next_node;
        self.next_node += children.len();
        *self.nodes.get_mut(index)? = Node::inner((first - index) as u32, lattice.frame, &lattice.boxes);
        let mut depth = 0;
        for (slot, &child) in children.iter().enumerate() {
            depth = depth.max(self.subtree(child, first + slot, max_depth - 1)?);
        }
        Some(depth + 1)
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
