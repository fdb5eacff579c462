//! The pieces of the integrators: moving positions on their manifold, and damping taken implicitly.
//!
//! With `D` the rate at which smooth forces fall with velocity, an implicit step takes the acceleration
//! `(M + hD)⁻¹ M a`, where `a` is what the constraint solver found with `M` alone. That is `a − (M + hD)⁻¹ hD a`,
//! which needs no product with `M`. So each source of damping adds to the matrix, and to the `drag` `hD a`.

use super::actuation::next_activation;
use super::passive::drags;
use super::{Actuation, Dynamics, Tendons, gather, scatter, transmit};
use crate::math::{Force, Mask, Quat, Real, Vec3, solve_dense};
use crate::model::links::{Drivetrain, Joint};
use crate::model::{Activation, JointKind, Model, features};

/// Moves `joints` by `rates` for `time`, in the lanes of `moving`.
pub(crate) fn advance<S: Real, const F: u32>(
    model: &Model<'_, S, F>,
    joints: &[Joint],
    qpos: &mut [S],
    rates: &[S],
    time: S,
    moving: S::Mask,
) {
    stage!(S, {
        for joint in joints {
            let (qpos, rates) = (&mut qpos[joint.qpos as usize..], &rates[joint.dof as usize..]);
            if joint.kind.dofs() == 1 || !model.links(features::QUATERNIONS) {
                qpos[0] = commit(moving, qpos[0] + rates[0] * time, qpos[0]);
                continue;
            }
            let straight = if joint.kind == JointKind::Free { 3 } else { 0 };
            for axis in 0..straight {
                qpos[axis] = commit(moving, qpos[axis] + rates[axis] * time, qpos[axis]);
            }
            let turn = Quat::from_rotation_vector(Vec3::read(&rates[straight..]) * time);
            let turned = Quat::read(&qpos[straight..]) * turn;
            for (slot, &value) in qpos[straight..].iter_mut().zip(&turned.to_array()) {
                *slot = commit(moving, value, *slot);
            }
        }
    });
}

/// `new` in the lanes of `mask`, and `old` in the others.
///
/// A lane adds zeros for constraints that only other lanes have, which can flip the sign of a zero and nothing
/// else. Adding +0 clears that sign before it is stored.
#[inline(always)]
pub(crate) fn commit<S: Real>(mask: S::Mask, new: S, old: S) -> S {
    S::select(mask, new + S::ZERO, old)
}

/// Advances the activations by one step, in the lanes of `moving`.
pub(crate) fn advance_activations<S: Real, const F: u32>(
    model: &Model<'_, S, F>,
    act: &mut [S],
    rates: &[S],
    moving: S::Mask,
) {
    stage!(S, {
        for (gearing, actuator) in model.gearings.iter().zip(model.actuators) {
            if gearing.activation != Activation::None {
                let slot = gearing.slot as usize;
                act[slot] = commit(
                    moving,
                    next_activation(model, gearing, actuator, act[slot], rates[slot]),
                    act[slot],
                );
            }
        }
    });
}

/// Turns angular velocities at `q·exp(u)` into rates of `u`, for `u = offsets · time`: the inverse of the
/// exponential's derivative, which keeps Runge-Kutta of fourth order on rotations (Munthe-Kaas, 1999).
pub(crate) fn correct_rates<S: Real>(joints: &[Joint], offsets: &[S], time: S, rates: &mut [S]) {
    stage!(S, {
        for joint in joints.iter().filter(|joint| joint.kind.dofs() > 1) {
            let first = joint.dof as usize + joint.kind.dofs() - 3;
            let (turn, spin) = (Vec3::read(&offsets[first..]) * time, Vec3::read(&rates[first..]));
            let square = turn.length_squared();
            // (1 − (θ/2)·cot(θ/2)) / θ², by its series where that would cancel.
            let series = S::of(1.0 / 12.0) + square * (S::of(1.0 / 720.0) + square * S::of(1.0 / 30_240.0));
            let (mut factor, large) = (series, square.greater(S::of(0.01)));
            if large.any() {
                let half = square.sqrt() * S::HALF;
                let (sine, cosine) = half.sin_cos();
                factor = S::select(large, (S::ONE - half * cosine / sine) / square, series);
            }
            let swept = turn.cross(spin);
            rates[first..first + 3]
                .copy_from_slice(&(spin + swept * S::HALF + turn.cross(swept) * factor).to_array());
        }
    });
}

impl<S: Real> Dynamics<'_, S> {
    /// Starts a tree's `M + hD` in the factor's place, and its drag, with the damping of joints. Tells whether
    /// there is any.
    #[inline(always)]
    pub(crate) fn damp_joints<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        tree: usize,
        qacc: &[S],
        drag: &mut [S],
    ) -> bool {
        self.copy_mass(model, tree);
        let (dofs, mut damped) = (model.trees[tree].dofs.range(), S::Mask::NONE);
        let step = if model.settings.flags.damper { model.options.timestep } else { S::ZERO };
        let given = model.dofs[dofs.clone()]
            .iter()
            .zip(&qacc[dofs.clone()])
            .zip(&model.row_starts[1..][dofs.clone()]);
        for (drag, ((dof, &acceleration), &row_end)) in drag[dofs].iter_mut().zip(given) {
            let damping = step * dof.damping;
            self.factor[row_end as usize - 1] += damping;
            (*drag, damped) = (damping * acceleration, damped | !damping.equals(S::ZERO));
        }
        damped.any()
    }

    /// Adds a damper along a sparse row that lies on one chain. `damping` includes the time step.
    #[inline(always)]
    fn damp_row<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        (dofs, row): (&[u32], &[S]),
        damping: S,
        qacc: &[S],
        drag: &mut [S],
    ) {
        model.pattern().add_outer(self.factor, dofs, row, damping);
        scatter(dofs, row, damping * gather(dofs, row, qacc), drag);
    }

    /// Adds the damping of a fluid to a tree's `M + hD`.
    pub(crate) fn damp_fluid<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        tree: usize,
        row: &mut [S],
        qacc: &[S],
        drag: &mut [S],
    ) {
        stage!(S, {
            for body in model.trees[tree].bodies.range() {
                let chain = model.chain(body as u32);
                for flow in &drags(model, self, body) {
                    for (slot, &dof) in row.iter_mut().zip(chain) {
                        *slot = self.axes[dof as usize].dot(&flow.direction);
                    }
                    let damping = model.options.timestep * (flow.viscous + S::TWO * flow.quadratic);
                    self.damp_row(model, (chain, row), damping, qacc, drag);
                }
            }
        });
    }

    /// Adds the damping of tendons and actuators to `M + hD`. As in MuJoCo, those that span branches, and so
    /// have no place in the mass matrix, stay explicit.
    pub(crate) fn damp_transmissions<const F: u32>(
        &mut self,
        model: &Model<'_, S, F>,
        tendons: &Tendons<'_, S>,
        actuation: &mut Actuation<'_, S>,
        [qpos, qacc]: [&[S]; 2],
        drag: &mut [S],
    ) {
        stage!(S, {
            let (pattern, step, flags) = (model.pattern(), model.options.timestep, &model.settings.flags);
            if model.links(features::TENDONS) && flags.damper {
                for (index, _) in model.tendon_paths.iter().enumerate().filter(|(_, path)| !path.branches) {
                    let damping = step * model.tendons[index].damping;
                    if !damping.equals(S::ZERO).all() {
                        self.damp_row(model, tendons.row(model, index), damping, qacc, drag);
                    }
                }
            }
            for (index, gearing) in model.gearings.iter().enumerate().filter(|_| flags.actuation) {
                let (damping, target) = (step * actuation.outputs[index].damping, gearing.target as usize);
                if gearing.kind == Drivetrain::Axis {
                    let (dof, damping) =
                        (gearing.dof as usize, damping * model.actuators[index].gear[0].squared());
                    self.factor[pattern.diagonal(dof)] += damping;
                    drag[dof] += damping * qacc[dof];
                } else if model.links(features::TENDONS | features::WRENCH_ACTUATORS)
                    && !damping.equals(S::ZERO).all()
                    && !(gearing.kind == Drivetrain::Tendon && model.tendon_paths[target].branches)
                {
                    let (dofs, _) = transmit(model, index, self, tendons, qpos, actuation.moment);
                    self.damp_row(model, (dofs, actuation.moment), damping, qacc, drag);
                }
            }
        });
    }

    /// Solves `(M + hD) x = drag` for a lone free body, with the derivative of its gyroscopic force in `D`.
    /// Without that, a tumbling body gains energy.
    pub(crate) fn solve_lone<const F: u32>(
        &self,
        model: &Model<'_, S, F>,
        tree: usize,
        qacc: &[S],
        drag: &mut [S],
    ) {
        stage!(S, {
            let (root, first) =
                (model.trees[tree].bodies.start as usize, model.trees[tree].dofs.start as usize);
            let (inertia, spin, axes) =
                (&self.inertias[root], self.velocities[root].angular(), &self.axes[first..][..6]);
            let mut matrix = [[S::ZERO; 6]; 6];
            let entries = (0..6).flat_map(|row| (0..=row).map(move |column| (row, column)));
            for ((row, column), &entry) in entries.zip(&self.factor[model.pattern().row(first).start..]) {
                (matrix[row][column], matrix[column][row]) = (entry, entry);
            }
            let (momentum, swing) = (inertia.tensor() * spin, spin.cross(inertia.moment()));
            for column in 3..6 {
                let change = axes[column].angular();
                let torque = change.cross(momentum) + spin.cross(inertia.tensor() * change);
                let pull = change.cross(swing) + spin.cross(change.cross(inertia.moment()));
                let derivative = Force::new(torque, pull) * model.options.timestep;
                for ((row, drag), axis) in matrix.iter_mut().zip(&mut drag[first..]).zip(axes) {
                    let entry = axis.dot(&derivative);
                    row[column] += entry;
                    *drag += entry * qacc[first + column];
                }
            }
            if let Some(x) = drag[first..].first_chunk_mut() {
                solve_dense(&mut matrix, x);
            }
        });
    }
}
