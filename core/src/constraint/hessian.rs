//! The sparsity of the Hessian `M + JᵀW J`.
//!
//! A constraint on one chain to the root fits the mass matrix's pattern. One between branches does not, so
//! the two branches are merged into one chain, in order. That gives another forest, whose factors fill nothing.

use super::Block;
use crate::math::Pattern;
use crate::memory::Arena;
use crate::model::NONE;

pub(super) struct Merger<'a> {
    parents: &'a mut [u32],
    starts: &'a mut [u32],
    columns: &'a mut [u32],
}

impl<'a> Merger<'a> {
    pub(super) fn carve(dofs: usize, entries: usize, arena: &mut Arena<'a>) -> Self {
        Self { parents: arena.take(dofs), starts: arena.take(dofs + 1), columns: arena.take(entries) }
    }

    /// A pattern that holds `mass` and every block, or `None` if it has too many entries.
    pub(super) fn merge<'b>(
        &'b mut self,
        mass: Pattern<'b>,
        blocks: &[Block],
        dofs: &[u32],
    ) -> Option<Pattern<'b>> {
        if !blocks.iter().any(|block| block.branches) {
            return Some(mass);
        }
        let count = mass.starts.len() - 1;
        for (row, parent) in self.parents[..count].iter_mut().enumerate() {
            *parent = mass.chain(row).iter().rev().nth(1).copied().unwrap_or(NONE);
        }
        for block in blocks.iter().filter(|block| block.branches) {
            for pair in dofs[block.dofs.range()].windows(2) {
                self.make_ancestor(pair[0], pair[1]);
            }
        }
        self.starts[0] = 0;
        for row in 0..count {
            let (start, parent) = (self.starts[row] as usize, self.parents[row]);
            let above = if parent == NONE {
                0..0
            } else {
                self.starts[parent as usize] as usize..self.starts[parent as usize + 1] as usize
            };
            let diagonal = start + above.len();
            *self.columns.get_mut(diagonal)? = row as u32;
            self.columns.copy_within(above, start);
            self.starts[row + 1] = diagonal as u32 + 1;
        }
        Some(Pattern {
            starts: &self.starts[..=count],
            columns: &self.columns[..self.starts[count] as usize],
        })
    }

    /// Zips the chains above two rows together, so that `low` is an ancestor of `high`.
    fn make_ancestor(&mut self, mut low: u32, mut high: u32) {
        while low != high && low != NONE {
            let parent = self.parents[high as usize];
            if parent == NONE || parent < low {
                self.parents[high as usize] = low;
                (low, high) = (parent, low);
            } else {
                high = parent;
            }
        }
    }
}
