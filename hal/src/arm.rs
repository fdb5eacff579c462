//! A controller for an arm on a fixed base, whose joints are all hinges or slides.
//!
//! With drives that take torque it is computed torque, `M(q)·(a* + ω²·(q* − q) + 2ω·(v* − v)) + bias(q, v)`, under
//! which every joint's error dies away as a critically damped spring of frequency ω would. With servos that take
//! only a position, it aims past `q*` by as much as they give way under the torque of the motion.

use kinray_core::math::Real;
use kinray_core::model::{JointId, features};
use kinray_core::{BufferError, Drive, Dynamics, Model};

use crate::joints::{Feedback, JointBus};
use crate::link::{Fault, Layout, Machine, Refusal, Request, Status};

/// What the joints' drives take.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Actuation<const N: usize> {
    /// A torque, of at most this much for each joint.
    Torque([f32; N]),
    /// A position, from which each joint gives way by a radian for this many N·m.
    Position([f32; N]),
}

/// How an [`Arm`] moves, and when it stops.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub struct ArmSettings<const N: usize> {
    /// What the drives take.
    pub actuation: Actuation<N>,
    /// The length of a cycle, in s.
    pub period: f32,
    /// ω, in rad/s: 30 by default.
    pub bandwidth: f32,
    /// How fast a joint goes to its goal: 1 rad/s by default.
    pub cruise_speed: f32,
    /// A joint that is faster is a fault: 6 rad/s by default.
    pub trip_speed: f32,
    /// A joint that is this far past a limit is a fault: 0.1 rad by default.
    pub trip_margin: f32,
    /// A command holds for this many seconds, and silence after that is a fault: 0.25 by default.
    pub patience: f32,
}

impl<const N: usize> ArmSettings<N> {
    /// The defaults, for these drives and this period.
    pub const fn new(actuation: Actuation<N>, period: f32) -> Self {
        Self {
            actuation,
            period,
            bandwidth: 30.0,
            cruise_speed: 1.0,
            trip_speed: 6.0,
            trip_margin: 0.1,
            patience: 0.25,
        }
    }
}

/// Why an [`Arm`] cannot be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum ArmError {
    /// The model does not have one hinge or slide for each device.
    #[error("the model must have one hinge or slide for each device, and no other joint")]
    Joints,
    /// The buffer cannot be used.
    #[error(transparent)]
    Buffer(#[from] BufferError),
}

#[derive(Clone, Copy, PartialEq)]
enum Task {
    Stopped,
    Floating,
    /// The reference heads for the goal, from where the arm is if it is not yet `under_way`.
    Going {
        under_way: bool,
    },
    /// The reference is the user's.
    Tracking,
}

/// The controller of `N` joints. It starts stopped, and stops on any [`Fault`] until it is reset.
pub struct Arm<'a, const N: usize, const F: u32 = { features::ALL }> {
    /// These may change between cycles.
    pub settings: ArmSettings<N>,
    /// It may be replaced by a copy with another payload or gravity.
    pub model: Model<'a, f32, F>,
    dynamics: Dynamics<'a, f32>,
    ranges: [[f32; 2]; N],
    task: Task,
    fault: Option<Fault>,
    cycles: u64,
    /// The cycles since the last command.
    silence: u32,
    goal: [f32; N],
    /// Positions, velocities and accelerations.
    reference: [[f32; N]; 3],
    /// Positions and velocities.
    measured: [[f32; N]; 2],
    torque: [f32; N],
}

impl<'a, const N: usize, const F: u32> Arm<'a, N, F> {
    /// A stopped arm.
    ///
    /// # Errors
    /// If the model has other joints, or `buffer` does not suit a [`Dynamics`] of it.
    pub fn new(
        model: Model<'a, f32, F>,
        buffer: &'a mut [u8],
        settings: ArmSettings<N>,
    ) -> Result<Self, ArmError> {
        if model.nq() != N || model.nv() != N {
            return Err(ArmError::Joints);
        }
        let range = |joint| model.joint(JointId(joint as u32)).range.unwrap_or([f32::MIN, f32::MAX]);
        Ok(Self {
            settings,
            dynamics: Dynamics::unplaced(&model, buffer)?,
            ranges: core::array::from_fn(range),
            model,
            task: Task::Stopped,
            fault: None,
            cycles: 0,
            silence: 0,
            goal: [0.0; N],
            reference: [[0.0; N]; 3],
            measured: [[0.0; N]; 2],
            torque: [0.0; N],
        })
    }

    /// Goes to the safe state.
    pub fn stop(&mut self) {
        self.task = Task::Stopped;
    }

    /// Clears a fault. The arm stays stopped until the next command.
    pub fn reset(&mut self) {
        (self.task, self.fault, self.cycles) = (Task::Stopped, None, 0);
    }

    /// Compensates gravity and nothing else, so that the arm can be led by hand. Servos hold their pose.
    pub fn float(&mut self) {
        match (self.settings.actuation, self.task) {
            (Actuation::Torque(_), _) => self.command(Task::Floating),
            (_, Task::Stopped) => self.go_to(&self.measured[0].clone()),
            _ => self.go_to(&self.reference[0].clone()),
        }
    }

    /// Goes smoothly to these positions, or as near as the joints' limits allow.
    pub fn go_to(&mut self, goal: &[f32; N]) {
        self.goal = *goal;
        self.head_for_goal();
    }

    fn head_for_goal(&mut self) {
        self.command(Task::Going {
            under_way: matches!(self.task, Task::Tracking | Task::Going { under_way: true }),
        });
    }

    /// Follows a trajectory of your own, whose present point this is.
    pub fn track(&mut self, position: &[f32; N], velocity: &[f32; N], acceleration: &[f32; N]) {
        self.reference = [*position, *velocity, *acceleration];
        self.command(Task::Tracking);
    }

    /// Why the arm has stopped.
    pub fn fault(&self) -> Option<Fault> {
        self.fault
    }

    /// One cycle on a bus: reads it, then commands or stops it.
    ///
    /// # Errors
    /// If the bus fails. That is a fault, so the bus has been told to stop.
    pub fn cycle<B: JointBus<N>>(&mut self, bus: &mut B) -> Result<(), B::Error> {
        let outcome = bus.read().and_then(|feedback| match self.update(&feedback) {
            Some(commands) => bus.write(&commands),
            None => bus.stop(),
        });
        outcome.inspect_err(|_| {
            self.trip(Fault::Bus);
            // The first error is the one to report.
            let _ = bus.stop();
        })
    }

    /// One cycle with no I/O: gives the joints' commands, or none if they are to be in their safe state.
    pub fn update(&mut self, feedback: &[Feedback; N]) -> Option<[Drive<f32>; N]> {
        for (joint, feedback) in feedback.iter().enumerate() {
            (self.measured[0][joint], self.measured[1][joint]) = (feedback.position, feedback.velocity);
        }
        (self.cycles, self.silence, self.torque) =
            (self.cycles + 1, self.silence.saturating_add(1), [0.0; N]);
        if self.task == Task::Stopped {
            return None;
        }
        self.check().and_then(|()| self.control()).inspect_err(|&fault| self.trip(fault)).ok()
    }

    /// Stops with a fault, as when a bus that you drive yourself has failed.
    pub fn trip(&mut self, fault: Fault) {
        (self.task, self.fault, self.torque) = (Task::Stopped, self.fault.or(Some(fault)), [0.0; N]);
    }

    fn command(&mut self, task: Task) {
        (self.task, self.silence) = (if self.fault.is_none() { task } else { Task::Stopped }, 0);
    }

    fn check(&self) -> Result<(), Fault> {
        let ArmSettings { period, trip_speed, trip_margin, patience, .. } = self.settings;
        let [positions, velocities] = &self.measured;
        for ((position, velocity), [low, high]) in positions.iter().zip(velocities).zip(&self.ranges) {
            if !(position + velocity).is_finite() {
                return Err(Fault::NotFinite);
            } else if *position < low - trip_margin || *position > high + trip_margin {
                return Err(Fault::Range);
            } else if velocity.abs() > trip_speed {
                return Err(Fault::Speed);
            }
        }
        if self.silence as f32 * period > patience { Err(Fault::Silent) } else { Ok(()) }
    }

    /// Moves the reference towards the goal: critically damped, and no faster than the cruising speed.
    fn advance(&mut self) {
        let ArmSettings { period, bandwidth, cruise_speed, .. } = self.settings;
        let [positions, velocities, accelerations] = &mut self.reference;
        for (joint, &[low, high]) in self.ranges.iter().enumerate() {
            let gap = self.goal[joint].clip(low, high) - positions[joint];
            let wanted = (0.25 * bandwidth * gap).clip(-cruise_speed, cruise_speed);
            accelerations[joint] = bandwidth * (wanted - velocities[joint]);
            velocities[joint] += accelerations[joint] * period;
            positions[joint] += velocities[joint] * period;
        }
    }

    fn control(&mut self) -> Result<[Drive<f32>; N], Fault> {
        if let Task::Going { under_way } = self.task {
            if !under_way {
                (self.reference[0], self.reference[1]) = self.measured.into();
            }
            self.task = Task::Going { under_way: true };
            self.advance();
        }
        let ArmSettings { actuation, bandwidth, .. } = self.settings;
        let [mut qpos, mut qvel, mut qacc] = self.reference;
        if self.task == Task::Floating {
            (qpos, qvel, qacc) = (self.measured[0], [0.0; N], [0.0; N]);
        } else if let Actuation::Torque(_) = actuation {
            for (joint, acceleration) in qacc.iter_mut().enumerate() {
                let (gap, lag) =
                    (qpos[joint] - self.measured[0][joint], qvel[joint] - self.measured[1][joint]);
                *acceleration += bandwidth * (bandwidth * gap + 2.0 * lag);
            }
            [qpos, qvel] = self.measured;
        }
        self.dynamics.inverse_dynamics_at(&self.model, &qpos, &qvel, &qacc, &mut self.torque);

        let mut commands = [Drive::force(0.0); N];
        for (joint, (command, dof)) in commands.iter_mut().zip(self.model.dofs()).enumerate() {
            // Cancelling friction by the measured velocity would feed its noise back.
            let velocity = if self.task == Task::Floating { 0.0 } else { self.reference[1][joint] };
            let torque = self.torque[joint] + dof.damping * velocity;
            (self.torque[joint], *command) = match actuation {
                Actuation::Torque(most) => {
                    let given = torque.clip(-most[joint], most[joint]);
                    (
                        given,
                        Drive::new(given, qpos[joint], velocity, 0.0, 0.0).within(-most[joint], most[joint]),
                    )
                }
                Actuation::Position(stiffness) => {
                    let aim = qpos[joint] + torque / stiffness[joint];
                    (torque, Drive::new(0.0, aim, velocity, stiffness[joint], 0.0))
                }
            };
            if !(torque + command.position).is_finite() {
                return Err(Fault::NotFinite);
            }
        }
        Ok(commands)
    }
}

impl<const N: usize, const F: u32> Machine for Arm<'_, N, F> {
    fn layout(&self) -> Layout {
        Layout::of_arm(N, (self.settings.period * 1e6 + 0.5) as u32)
    }

    fn obey(&mut self, request: Request<'_>) -> Result<(), Refusal> {
        match request {
            Request::Describe | Request::Look => {}
            Request::Reset => self.reset(),
            Request::Stop => self.stop(),
            Request::Float => self.float(),
            Request::Run(controls) => {
                controls.copy_to(&mut self.goal)?;
                self.head_for_goal();
            }
            Request::Step(..) => return Err(Refusal::Unsupported),
        }
        Ok(())
    }

    fn state(&self) -> (Status, [&[f32]; 3]) {
        (Status::new(self.cycles, self.fault), [&self.measured[0], &self.measured[1], &self.torque])
    }
}
