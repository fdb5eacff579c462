//! A binary tree over patches by the binned surface area heuristic (Wald, 2007), with the cost of
//! each way to collapse it (Ylitie, Karras and Laine, "Efficient Incoherent Ray Traversal on GPUs
//! Through Compressed Wide BVHs", 2017).

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::patches::Patch;
use super::share::Share;
use crate::ray::Boxes;
use crate::ray::grid::CellBox;

const BINS: usize = 32;
const WIDTH: usize = Boxes::CAPACITY;

/// A subtree: the patches from `start` to `end`, and the fork at its top if there are several.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Subtree {
    start: u32,
    end: u32,
    fork: u32,
}

#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Fork {
    bounds: CellBox,
    /// The patches of the first child.
    first_count: u32,
    height: u32,
    /// `costs[i]` is the least total area of wide nodes that turn the subtree into `i + 1` or fewer.
    costs: [f32; WIDTH - 1],
}

pub(super) struct Tree<'a> {
    patches: &'a mut [Patch],
    /// In depth-first order.
    forks: &'a mut [Fork],
}

/// The height of a balanced tree over this many leaves.
pub(super) fn least_height(leaves: usize) -> u32 {
    leaves.next_power_of_two().trailing_zeros()
}

impl<'a> Tree<'a> {
    /// Reorders `patches` into a tree no higher than `max_height`, which must allow a balanced one.
    pub(super) fn build(
        patches: &'a mut [Patch],
        forks: &'a mut [Fork],
        max_height: u32,
        threads: Share,
    ) -> Self {
        let mut tree = Self { patches, forks };
        tree.divide(max_height, threads);
        tree
    }

    fn divide(&mut self, max_height: u32, threads: Share) {
        let count = self.patches.len();
        if count == 1 {
            return;
        }
        let first_count = split(self.patches, max_height);
        self.forks[0].first_count = first_count as u32;
        let patches = self.patches.split_at_mut(first_count);
        let forks = self.forks[1..].split_at_mut(first_count - 1);
        let halves =
            [Tree { patches: patches.0, forks: forks.0 }, Tree { patches: patches.1, forks: forks.1 }];
        threads.join(count, halves, |mut half, threads| half.divide(max_height - 1, threads));

        let Some([left, right]) = self.children(self.root()) else { return };
        let bounds = self.bounds(left).union(self.bounds(right));
        let mut costs = [bounds.area() + self.share([left, right], WIDTH).1; WIDTH - 1];
        for slots in 2..WIDTH {
            let shared = self.share([left, right], slots).1;
            costs[slots - 1] = if shared < costs[0] { shared } else { costs[0] };
        }
        let height = 1 + self.height(left).max(self.height(right));
        self.forks[0] = Fork { bounds, height, costs, ..self.forks[0] };
    }

    pub(super) fn root(&self) -> Subtree {
        Subtree { start: 0, end: self.patches.len() as u32, fork: 0 }
    }

    fn fork(&self, subtree: Subtree) -> Option<&Fork> {
        (subtree.end - subtree.start > 1).then(|| &self.forks[subtree.fork as usize])
    }

    pub(super) fn first_patch(&self, subtree: Subtree) -> &Patch {
        &self.patches[subtree.start as usize]
    }

    pub(super) fn patches(&self, subtree: Subtree) -> &[Patch] {
        &self.patches[subtree.start as usize..subtree.end as usize]
    }

    /// `None` for a single patch.
    pub(super) fn children(&self, subtree: Subtree) -> Option<[Subtree; 2]> {
        let Subtree { start, end, fork } = subtree;
        let middle = start + self.fork(subtree)?.first_count;
        Some([
            Subtree { start, end: middle, fork: fork + 1 },
            Subtree { start: middle, end, fork: fork + middle - start },
        ])
    }

    pub(super) fn bounds(&self, subtree: Subtree) -> CellBox {
        self.fork(subtree).map_or(self.first_patch(subtree).bounds, |fork| fork.bounds)
    }

    pub(super) fn height(&self, subtree: Subtree) -> u32 {
        self.fork(subtree).map_or(0, |fork| fork.height)
    }

    /// The cost of a subtree that may take up to `slots` slots of its parent, from 1 to 7.
    pub(super) fn cost(&self, subtree: Subtree, slots: usize) -> f32 {
        self.fork(subtree).map_or(0.0, |fork| fork.costs[slots - 1])
    }

    /// How many of `slots` the first of two siblings should get, and what they then cost.
    pub(super) fn share(&self, [left, right]: [Subtree; 2], slots: usize) -> (usize, f32) {
        let options =
            (1..slots).map(|taken| (taken, self.cost(left, taken) + self.cost(right, slots - taken)));
        options.fold((1, f32::MAX), |best, option| if option.1 < best.1 { option } else { best })
    }
}

#[derive(Clone, Copy)]
struct Bin {
    bounds: CellBox,
    count: usize,
}

impl Bin {
    const EMPTY: Self = Self { bounds: CellBox::EMPTY, count: 0 };

    fn add(&mut self, other: Self) {
        *self = Self { bounds: self.bounds.union(other.bounds), count: self.count + other.count };
    }

    fn cost(&self) -> f32 {
        self.bounds.area() * self.count as f32
    }
}

/// Parts two or more patches so that each side fits under `max_height`; returns the first's length.
// Kept out of line so that the bins are not on the stack once for each level of the recursion.
#[inline(never)]
fn split(patches: &mut [Patch], max_height: u32) -> usize {
    if patches.len() == 2 {
        return 1;
    }
    let centres = patches
        .iter()
        .map(|patch| CellBox::point(patch.bounds.centre()))
        .fold(CellBox::EMPTY, CellBox::union);
    let used = BINS.min(2 * patches.len());
    let factors = centres.extent().map(|extent| ((used as u64) << 32) / (u64::from(extent) + 1));
    let bin_of = |patch: &Patch, axis: usize| {
        ((u64::from(patch.bounds.centre()[axis] - centres.low[axis]) * factors[axis]) >> 32) as usize
    };
    let mut bins = [[Bin::EMPTY; BINS]; 3];
    for patch in patches.iter() {
        for (axis, bins) in bins.iter_mut().enumerate() {
            bins[bin_of(patch, axis)].add(Bin { bounds: patch.bounds, count: 1 });
        }
    }

    let mut best = None;
    let mut least = f32::MAX;
    for (axis, bins) in bins.iter().enumerate() {
        let mut costs_above = [0.0; BINS];
        let mut above = Bin::EMPTY;
        let mut below = Bin::EMPTY;
        for cut in (1..used).rev() {
            above.add(bins[cut]);
            costs_above[cut] = above.cost();
        }
        for cut in 1..used {
            below.add(bins[cut - 1]);
            let cost = below.cost() + costs_above[cut];
            let larger = below.count.max(patches.len() - below.count);
            if cost < least && larger < patches.len() && least_height(larger) < max_height {
                best = Some((axis, cut));
                least = cost;
            }
        }
    }

    let Some((axis, cut)) = best else {
        let extent = centres.extent();
        let axis = (0..3).max_by_key(|&axis| extent[axis]).unwrap_or(0);
        patches.sort_unstable_by_key(|patch| (patch.bounds.centre()[axis], patch.triangles()[0]));
        return patches.len() / 2;
    };
    let mut first = 0;
    for index in 0..patches.len() {
        if bin_of(&patches[index], axis) < cut {
            patches.swap(first, index);
            first += 1;
        }
    }
    first
}
