//! The constraint problem, and the products with its Jacobian.

use super::hessian::{Layout, dot};
use super::law::{basis_forces, set_slopes, weights};
use super::{Block, Constraints, Row};
use crate::math::{Mask, Pattern, Real};
use crate::model::{Model, features};

/// One island, or a whole model, with its degrees of freedom numbered from 0.
pub(crate) struct Problem<'a, S> {
    pub(super) pattern: Pattern<'a>,
    pub(super) mass: &'a [S],
    /// The smooth force.
    pub(super) force: &'a [S],
    pub(super) blocks: &'a [Block],
    pub(super) rows: &'a mut [Row<S>],
    pub(super) dofs: &'a [u32],
    pub(super) jacobian: &'a [S],
}

impl<'a, S: Real> Problem<'a, S> {
    /// The problem of a whole model.
    pub(crate) fn whole(
        pattern: Pattern<'a>,
        mass: &'a [S],
        force: &'a [S],
        all: &'a mut Constraints<'_, S>,
    ) -> Self {
        Self {
            pattern,
            mass,
            force,
            blocks: &all.blocks,
            rows: &mut all.rows,
            dofs: &all.dofs,
            jacobian: &all.jacobian,
        }
    }

    #[inline(always)]
    fn columns<const D: usize>(&self, block: &Block) -> (&'a [u32], &'a [[S; D]]) {
        let dofs = &self.dofs[block.dofs.range()];
        (dofs, &self.jacobian[block.entries as usize..].as_chunks().0[..dofs.len()])
    }

    /// Writes `J x` to the rows' slopes.
    #[inline(never)]
    pub(super) fn project<const F: u32>(&mut self, model: &Model<'_, S, F>, x: &[S]) {
        stage!(S, {
            for block in self.blocks {
                by_dimension!(model, block.dimension, D => {
                    let ((dofs, columns), mut rates) = (self.columns::<D>(block), [S::ZERO; D]);
                    for (&dof, column) in dofs.iter().zip(columns) {
                        let value = x[dof as usize];
                        for direction in 0..D {
                            rates[direction] += column[direction] * value;
                        }
                    }
                    set_slopes(block.law, &rates, &mut self.rows[block.row as usize..]);
                });
            }
        });
    }

    /// Adds `Jᵀ` times the rows' forces to `pull`. Given a Hessian, makes it `M + JᵀW J`.
    #[inline(never)]
    pub(super) fn linearise<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        pull: &mut [S],
        mut hessian: Option<(&Layout<'_>, &mut [S])>,
    ) {
        stage!(S, {
            if let Some((layout, values)) = &mut hessian {
                layout.start(&self.pattern, self.mass, values);
            }
            for block in self.blocks {
                by_dimension!(model, block.dimension, D => {
                    let ((dofs, columns), rows) = (self.columns::<D>(block), &mut self.rows[block.row as usize..]);
                    let weights = weights::<S, D>(block.law, model.links(features::ELLIPTIC), rows);
                    let (forces, stiff) = (basis_forces::<S, D>(block.law, rows), weights[0][0].greater(S::ZERO).any());
                    // Only dry friction, which has one row, pushes while it is at a bound.
                    if stiff || D == 1 {
                        for (&dof, column) in dofs.iter().zip(columns) {
                            pull[dof as usize] += dot(column, &forces);
                        }
                    }
                    if let Some((layout, values)) = hessian.as_mut().filter(|_| stiff) {
                        layout.add_block(values, dofs, columns, &weights);
                    }
                });
            }
        });
    }

    /// Gives each row the force of its present residual.
    #[inline(never)]
    pub(super) fn settle<const F: u32>(&mut self, model: &Model<'_, S, F>) {
        stage!(S, {
            for block in self.blocks {
                let rows = &mut self.rows[block.rows()];
                if model.links(features::ELLIPTIC) && block.law == super::Law::Cone {
                    by_dimension!(model, block.dimension, D => _ = weights::<S, D>(block.law, true, rows));
                } else {
                    for row in rows {
                        (row.force, row.weight) = row.law(row.residual);
                    }
                }
            }
        });
    }
}
