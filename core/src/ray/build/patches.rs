//! Groups triangles into the patches that become leaves.
//!
//! Six vertices hold four triangles only if these share edges. So patches grow across edges, in
//! rounds: each round joins neighbours two by two, those with the smallest joint box first.
//! A large mesh is cut into regions first, each of which fits a CPU's cache and can go to a thread of its own.

use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::share::Share;
use super::{Leaf, Snapped};
use crate::ray::Triangles;
use crate::ray::grid::{CellBox, Grid};

/// Singles make pairs, pairs make fours, and two more rounds place what is left over.
const ROUNDS: u16 = 4;
/// Patches stay apart if their joint box has more than this times the area of their own two.
const MAX_GROWTH: f32 = 2.0;

/// The most triangles of a region.
const REGION_TRIANGLES: usize = 1 << 13;

/// Triangles that fit in one leaf.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Patch {
    pub(super) bounds: CellBox,
    triangles: [u32; Triangles::CAPACITY],
    /// Zero once the patch has joined another.
    count: u16,
    /// The last round in which it grew.
    round: u16,
}

impl Patch {
    pub(super) fn triangles(&self) -> &[u32] {
        &self.triangles[..usize::from(self.count)]
    }
}

/// A patch for each box, which takes the place of a triangle.
pub(super) fn around<'a>(boxes: &[[[f32; 3]; 2]], grid: &Grid, patches: &'a mut [Patch]) -> &'a mut [Patch] {
    for ((patch, &corners), number) in patches.iter_mut().zip(boxes).zip(0..) {
        *patch = Patch { bounds: grid.cover(corners), triangles: [number; _], count: 1, round: 0 };
    }
    patches
}

/// Two triangles that might share a leaf, by their places in a region. Until [`link_neighbours`], it is a key and one.
#[derive(Clone, Copy, FromBytes, IntoBytes, Immutable)]
#[repr(C)]
pub(super) struct Link {
    key: u32,
    triangles: [u16; 2],
}

/// Sorts by a total order, so that the tree does not depend on the sorting algorithm.
fn sort(links: &mut [Link]) {
    links.sort_unstable_by_key(|link| {
        u64::from(link.key) << 32 | u64::from(link.triangles[0]) << 16 | u64::from(link.triangles[1])
    });
}

/// A hash of an edge, the same from either end. A collision only proposes a poor link.
fn edge_key(from: [u32; 3], to: [u32; 3]) -> u32 {
    let mix =
        |hash: u64, word: u32| (hash ^ u64::from(word)).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    (from.min(to).into_iter().chain(from.max(to)).fold(0, mix) >> 8) as u32
}

/// The cell's place on a Z-order curve of 10 bits an axis.
fn curve_key(cell: [u32; 3]) -> u32 {
    (14..24)
        .rev()
        .fold(0, |key, bit| cell.iter().fold(key, |key, coordinate| key << 1 | coordinate >> bit & 1))
}

struct Growth<'a> {
    mesh: &'a Snapped<'a>,
    patches: &'a mut [Patch],
    /// For each patch, the one that it has joined, or itself.
    owners: &'a mut [u32],
}

impl Growth<'_> {
    fn owner(&self, triangle: u16) -> usize {
        let mut patch = usize::from(triangle);
        while self.owners[patch] as usize != patch {
            patch = self.owners[patch] as usize;
        }
        patch
    }

    /// The two patches of a link and the area of their joint box, if they might join.
    fn candidates(&self, link: &Link) -> Option<([usize; 2], f32)> {
        let [first, second] = [self.owner(link.triangles[0]), self.owner(link.triangles[1])];
        let a = &self.patches[first];
        let b = &self.patches[second];
        if first == second || usize::from(a.count + b.count) > Triangles::CAPACITY {
            return None;
        }
        let area = a.bounds.union(b.bounds).area();
        (area <= MAX_GROWTH * (a.bounds.area() + b.bounds.area())).then_some(([first, second], area))
    }

    fn join(&mut self, [first, second]: [usize; 2], round: u16) {
        let mut a = self.patches[first];
        let b = self.patches[second];
        if a.round == round
            || b.round == round
            || Leaf::of(self.mesh, a.triangles().iter().chain(b.triangles())).is_none()
        {
            return;
        }
        for &triangle in b.triangles() {
            a.triangles[usize::from(a.count)] = triangle;
            a.count += 1;
        }
        self.owners[second] = first as u32;
        self.patches[first] = Patch { bounds: a.bounds.union(b.bounds), round, ..a };
        self.patches[second].count = 0;
    }

    /// Runs one round, and returns the links that may still be of use.
    fn round<'l>(&mut self, links: &'l mut [Link], round: u16) -> &'l mut [Link] {
        let mut kept = 0;
        for index in 0..links.len() {
            if let Some((_, area)) = self.candidates(&links[index]) {
                links[kept] = Link { key: area.to_bits(), ..links[index] };
                kept += 1;
            }
        }
        let links = &mut links[..kept];
        sort(links);
        for link in links.iter() {
            if let Some((pair, _)) = self.candidates(link) {
                self.join(pair, round);
            }
        }
        links
    }
}

/// Sorts links of one triangle each, and links each to the next one if `are_linked`.
fn link_neighbours(links: &mut [Link], are_linked: fn(Link, Link) -> bool) -> &mut [Link] {
    sort(links);
    let mut kept = 0;
    for index in 1..links.len() {
        let previous = links[index - 1];
        let next = links[index];
        if are_linked(previous, next) {
            links[kept] = Link { key: 0, triangles: [previous.triangles[1], next.triangles[1]] };
            kept += 1;
        }
    }
    &mut links[..kept]
}

/// Groups all triangles. `patches` and `owners` have a place for each, and `links` has three.
pub(super) fn grow<'p>(
    mesh: &Snapped,
    patches: &'p mut [Patch],
    owners: &mut [u32],
    links: &mut [Link],
    threads: Share,
) -> &'p mut [Patch] {
    start(mesh, (0, patches), threads);
    grow_regions(mesh, (patches, owners, links), threads);
    let mut kept = 0;
    for index in 0..patches.len() {
        patches[kept] = patches[index];
        kept += usize::from(patches[index].count > 0);
    }
    &mut patches[..kept]
}

/// Makes a patch of each triangle from the `first` on.
fn start(mesh: &Snapped, (first, patches): (usize, &mut [Patch]), threads: Share) {
    let count = patches.len();
    if threads.shares(count) {
        let (low, high) = patches.split_at_mut(count / 2);
        return threads.join(count, [(first, low), (first + count / 2, high)], |half, threads| {
            start(mesh, half, threads)
        });
    }
    for (triangle, patch) in (first as u32..).zip(patches) {
        let bounds =
            mesh.corners(triangle).into_iter().map(CellBox::point).fold(CellBox::EMPTY, CellBox::union);
        *patch = Patch { bounds, triangles: [triangle; 4], count: 1, round: 0 };
    }
}

/// Puts first the patches whose centres are below their mean, along the axis where they spread most, and gives their
/// count. Where that parts them too unevenly, it halves them as they are.
fn halve(patches: &mut [Patch]) -> usize {
    let sample = patches.iter().step_by(patches.len() / 256).map(|patch| patch.bounds.centre());
    let extent = sample.clone().map(CellBox::point).fold(CellBox::EMPTY, CellBox::union).extent();
    let axis = (0..3).max_by_key(|&axis| extent[axis]).unwrap_or(0);
    let mean = sample.clone().map(|centre| u64::from(centre[axis])).sum::<u64>() / sample.len() as u64;
    let mut first = 0;
    for index in 0..patches.len() {
        if u64::from(patches[index].bounds.centre()[axis]) < mean {
            patches.swap(first, index);
            first += 1;
        }
    }
    if first.min(patches.len() - first) < patches.len() / 16 { patches.len() / 2 } else { first }
}

fn grow_regions(
    mesh: &Snapped,
    (patches, owners, links): (&mut [Patch], &mut [u32], &mut [Link]),
    threads: Share,
) {
    let count = patches.len();
    if count > REGION_TRIANGLES {
        let first = halve(patches);
        let patches = patches.split_at_mut(first);
        let owners = owners.split_at_mut(first);
        let links = links.split_at_mut(3 * first);
        let halves = [(patches.0, owners.0, links.0), (patches.1, owners.1, links.1)];
        return threads.join(count, halves, |half, threads| grow_regions(mesh, half, threads));
    }
    for ((place, patch), edges) in (0..).zip(&*patches).zip(links.chunks_exact_mut(3)) {
        let corners = mesh.corners(patch.triangles[0]);
        owners[usize::from(place)] = place.into();
        for (side, edge) in edges.iter_mut().enumerate() {
            *edge = Link { key: edge_key(corners[side], corners[(side + 1) % 3]), triangles: [place; 2] };
        }
    }
    let mut growth = Growth { mesh, patches, owners };
    let edges = link_neighbours(links, |a, b| a.key == b.key);
    (1..=ROUNDS).fold(edges, |links, round| growth.round(links, round));

    // Any two triangles fit in a leaf, so those with no neighbour pair up with one nearby.
    let mut singles = 0;
    for (place, patch) in (0..).zip(&*growth.patches).filter(|(_, patch)| patch.count == 1) {
        links[singles] = Link { key: curve_key(patch.bounds.centre()), triangles: [place; 2] };
        singles += 1;
    }
    growth.round(link_neighbours(&mut links[..singles], |_, _| true), ROUNDS + 1);
}
