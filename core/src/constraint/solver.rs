//! Newton's method on the constraint problem, or conjugate gradients where the Hessian does not fit.
//!
//! Without round cones the cost is made of quadratic pieces, so a full Newton step on which no constraint
//! switches lands on the optimum. From a warm start that is usually the first.

use super::hessian::Merger;
use super::law::{basis_forces, set_slopes, settle};
use super::search::Line;
use super::{Block, Constraints, Row};
use crate::math::{Mask, Pattern, Real};
use crate::memory::Arena;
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
    fn project<const F: u32>(&mut self, model: &Model<'_, S, F>, x: &[S]) {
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

    /// Updates the rows' forces and adds `Jᵀ` times them to `pull`. Given a Hessian, adds `JᵀW J` to it.
    fn linearise<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        pull: &mut [S],
        mut hessian: Option<(Pattern<'_>, &mut [S])>,
    ) {
        stage!(S, {
            for block in self.blocks {
                by_dimension!(model, block.dimension, D => {
                    let ((dofs, columns), rows) = (self.columns::<D>(block), &mut self.rows[block.row as usize..]);
                    let weights = settle::<S, D>(block.law, model.links(features::ELLIPTIC), rows);
                    let forces = basis_forces::<S, D>(block.law, rows);
                    for (&dof, column) in dofs.iter().zip(columns) {
                        pull[dof as usize] += dot(column, &forces);
                    }
                    if let Some((pattern, values)) = &mut hessian
                        && weights[0][0].greater(S::ZERO).any()
                    {
                        add_block(pattern, values, dofs, columns, &weights);
                    }
                });
            }
        });
    }
}

#[inline(always)]
fn dot<S: Real, const D: usize>(a: &[S; D], b: &[S; D]) -> S {
    let mut sum = a[0] * b[0];
    for direction in 1..D {
        sum += a[direction] * b[direction];
    }
    sum
}

#[inline(always)]
fn long_dot<S: Real>(a: &[S], b: &[S]) -> S {
    let mut sum = S::ZERO;
    for (&a, &b) in a.iter().zip(b) {
        sum += a * b;
    }
    sum
}

#[inline(always)]
fn add_block<S: Real, const D: usize>(
    pattern: &Pattern<'_>,
    values: &mut [S],
    dofs: &[u32],
    columns: &[[S; D]],
    weights: &[[S; D]; D],
) {
    for (place, (&dof, column)) in dofs.iter().zip(columns).enumerate() {
        let (row, mut weighted) = (&mut values[pattern.row(dof as usize)], [S::ZERO; D]);
        for direction in 0..D {
            weighted[direction] = dot(&weights[direction], column);
        }
        if row.len() == place + 1 {
            // The block has every ancestor, so its columns are the row's.
            for (entry, other) in row.iter_mut().zip(columns) {
                *entry += dot(&weighted, other);
            }
        } else {
            for (&above, other) in dofs[..place + 1].iter().zip(columns) {
                row[pattern.depth(above as usize)] += dot(&weighted, other);
            }
        }
    }
}

/// How a solve went.
#[derive(Clone, Copy, Default)]
pub(crate) struct Outcome {
    pub(crate) iterations: u32,
    /// The iterations ran out first.
    pub(crate) unfinished: bool,
}

pub(crate) struct Solver<'a, S> {
    merger: Merger<'a>,
    hessian: &'a mut [S],
    /// Minus the gradient.
    pull: &'a mut [S],
    direction: &'a mut [S],
    /// The least pivots, and later the mass matrix times the direction.
    spare: &'a mut [S],
    /// For conjugate gradients: the last pull under the preconditioner, and the last direction.
    history: &'a mut [[S; 2]],
}

impl<'a, S: Real> Solver<'a, S> {
    pub(crate) fn carve<const F: u32>(
        model: &Model<'_, S, F>,
        constrained: bool,
        arena: &mut Arena<'a>,
    ) -> Self {
        let (dofs, islands) = (if constrained { model.nv() } else { 0 }, model.uses(features::ISLANDS));
        let dense = if islands { dofs.min(model.settings.max_island as usize) } else { dofs };
        let entries =
            if constrained { (dense.saturating_mul(dense + 1) / 2).max(model.columns.len()) } else { 0 };
        Self {
            merger: Merger::carve(dofs, entries, arena),
            hessian: arena.take(entries),
            pull: arena.take(dofs),
            direction: arena.take(dofs),
            spare: arena.take(dofs),
            history: arena.take(if islands { dofs } else { 0 }),
        }
    }

    /// Improves `acceleration` until it is optimal, and writes `M` times it to `inertial`.
    pub(crate) fn solve<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        mut problem: Problem<'_, S>,
        acceleration: &mut [S],
        inertial: &mut [S],
    ) -> Outcome {
        stage!(S, {
            let (count, mass) = (problem.force.len(), problem.pattern);
            let (pull, direction, spare) =
                (&mut self.pull[..count], &mut self.direction[..count], &mut self.spare[..count]);
            let (acceleration, inertial) = (&mut acceleration[..count], &mut inertial[..count]);
            // From rest, one step takes a lane with no constraint to exactly what a plain solve gives.
            let mut constrained = if S::LANES > 1 { S::Mask::NONE } else { S::Mask::ALL };
            if S::LANES > 1 {
                problem
                    .rows
                    .iter()
                    .for_each(|row| constrained = constrained | row.stiffness.greater(S::ZERO));
                acceleration.iter_mut().for_each(|value| *value = value.only(constrained));
            }
            mass.multiply(0..count, problem.mass, acceleration, inertial);
            problem.project(model, acceleration);
            move_rows(problem.rows, S::ONE);

            let merged = self.merger.merge(mass, problem.blocks, problem.dofs);
            let newton = merged.is_some() || !model.links(features::ISLANDS);
            let pattern = merged.unwrap_or(mass);
            let hessian = &mut self.hessian[..pattern.columns.len()];
            if !newton {
                hessian.copy_from_slice(problem.mass);
                mass.factor(0..count, hessian);
            }
            let (mut running, mut outcome, mut last_descent) = (S::Mask::ALL, Outcome::default(), S::ZERO);
            while running.any() && outcome.iterations < model.settings.iterations.max(1) {
                for dof in 0..count {
                    pull[dof] = problem.force[dof] - inertial[dof];
                }
                if newton {
                    copy_mass(&mass, problem.mass, &pattern, hessian);
                    problem.linearise(model, pull, Some((pattern, hessian)));
                    factor_hessian(&pattern, hessian, spare);
                } else {
                    problem.linearise(model, pull, None);
                }
                direction.copy_from_slice(pull);
                pattern.solve(0..count, hessian, direction);
                if !newton {
                    last_descent = conjugate(pull, direction, self.history, last_descent);
                }

                problem.project(model, direction);
                mass.multiply(0..count, problem.mass, direction, spare);
                let cones = if model.uses(features::ELLIPTIC) { problem.blocks } else { &[] };
                let line = Line {
                    rows: problem.rows,
                    cones,
                    descent: long_dot(pull, direction),
                    inertia: long_dot(direction, spare),
                };
                let (length, exact) = line.minimise(running, newton);
                let (length, descent) = (length.only(running), line.descent);
                for dof in 0..count {
                    acceleration[dof] += length * direction[dof];
                    inertial[dof] += length * spare[dof];
                }
                move_rows(problem.rows, length);
                running = running & !exact;
                if running.any() {
                    let gain = descent * if newton { length.larger(S::ONE) } else { length };
                    running = running
                        & (gain * S::HALF).greater(least_gain(model, &problem, acceleration, inertial));
                }
                outcome.iterations += 1;
            }
            for block in problem.blocks {
                let rows = &mut problem.rows[block.row as usize..];
                by_dimension!(model, block.dimension, D => _ = settle::<S, D>(block.law, model.links(features::ELLIPTIC), rows));
            }
            for (value, &force) in inertial.iter_mut().zip(problem.force).filter(|_| S::LANES > 1) {
                *value = S::select(constrained, *value, force);
            }
            Outcome { unfinished: running.any(), ..outcome }
        })
    }
}

#[inline(always)]
fn move_rows<S: Real>(rows: &mut [Row<S>], length: S) {
    for row in rows {
        row.residual += length * row.slope;
    }
}

/// Starts the Hessian as the mass matrix.
#[inline(always)]
fn copy_mass<S: Real>(from: &Pattern<'_>, mass: &[S], to: &Pattern<'_>, hessian: &mut [S]) {
    if mass.len() == hessian.len() {
        return hessian.copy_from_slice(mass);
    }
    hessian.fill(S::ZERO);
    for dof in 0..from.starts.len() - 1 {
        let row = &mut hessian[to.row(dof)];
        for (&column, &entry) in from.chain(dof).iter().zip(&mass[from.row(dof)]) {
            row[to.depth(column as usize)] = entry;
        }
    }
}

fn factor_hessian<S: Real>(pattern: &Pattern<'_>, hessian: &mut [S], floors: &mut [S]) {
    stage!(S, {
        for (dof, floor) in floors.iter_mut().enumerate() {
            *floor = hessian[pattern.diagonal(dof)] * S::EPSILON;
        }
        pattern.factor_above(0..floors.len(), hessian, |dof| floors[dof]);
    });
}

/// Turns a preconditioned pull into Polak and Ribière's direction, and gives the pull's squared size.
fn conjugate<S: Real>(pull: &[S], direction: &mut [S], history: &mut [[S; 2]], last_size: S) -> S {
    let (size, first) = (long_dot(pull, direction), last_size.at_most(S::TINY).all());
    let mut share = S::ZERO;
    if !first {
        let overlap = pull.iter().zip(&*history).fold(S::ZERO, |sum, (&pull, last)| sum + pull * last[0]);
        share = ((size - overlap) / last_size).larger(S::ZERO);
    }
    for (value, last) in direction.iter_mut().zip(history) {
        *last = [*value, if first { *value } else { *value + share * last[1] }];
        *value = last[1];
    }
    size
}

/// The fall in cost that is not worth another iteration: the tolerance, scaled as MuJoCo scales it, or what
/// rounding would swallow.
#[inline(always)]
fn least_gain<S: Real, const F: u32>(
    model: &Model<'_, S, F>,
    problem: &Problem<'_, S>,
    acceleration: &[S],
    inertial: &[S],
) -> S {
    let (mut trace, mut cost) = (S::ZERO, long_dot(acceleration, inertial));
    for dof in 0..acceleration.len() {
        trace += problem.mass[problem.pattern.diagonal(dof)];
    }
    for row in problem.rows.iter() {
        cost += (row.force * row.residual).abs();
    }
    (model.options.tolerance * trace).larger(cost * S::EPSILON * S::EPSILON.sqrt())
}
