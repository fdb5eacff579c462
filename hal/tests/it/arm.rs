//! The arm controller, on simulated motors, encoders and servos that move a simulated arm.

use std::cell::Cell;
use std::f32::consts::{PI, TAU};

use embedded_hal::{digital, pwm};
use kinray_core::{Model, World};
use kinray_hal::joints::*;
use kinray_hal::link::Fault;
use kinray_hal::{Actuation, Arm, ArmSettings};

const ARM: &str = r#"<mujoco><compiler angle="radian"/><option timestep="0.001"/>
  <default><joint armature="0.03" damping="0.05" axis="0 1 0"/><geom type="capsule" size="0.03" contype="0"/></default>
  <worldbody><body><joint axis="0 0 1"/><geom fromto="0 0 0 0 0 0.1" mass="1"/>
    <body pos="0 0 0.1"><joint range="-1.2 1.2"/><geom fromto="0 0 0 0.3 0 0" mass="1.5"/>
      <body pos="0.3 0 0"><joint/><geom fromto="0 0 0 0.25 0 0" mass="0.8"/></body></body></body></worldbody></mujoco>"#;
const PERIOD: f32 = 0.001;
const MOTOR: MotorSpec = MotorSpec::new(40.0, 12.0, 200_000.0);
const STIFFNESS: f32 = 60.0;
/// The device and the sign of each joint.
const WIRES: [(usize, f32); 3] = [(2, 1.0), (0, -1.0), (1, 1.0)];
const GOAL: [f32; 3] = [0.8, -0.6, 1.0];

/// The pins of one device.
#[derive(Default)]
struct Pins {
    duty: Cell<u16>,
    forward: Cell<bool>,
    count: Cell<u16>,
    broken: Cell<bool>,
}

impl pwm::ErrorType for &Pins {
    type Error = pwm::ErrorKind;
}

impl pwm::SetDutyCycle for &Pins {
    fn max_duty_cycle(&self) -> u16 {
        60_000
    }

    fn set_duty_cycle(&mut self, duty: u16) -> Result<(), Self::Error> {
        self.duty.set(duty);
        Ok(())
    }
}

impl digital::ErrorType for &Pins {
    type Error = digital::ErrorKind;
}

impl digital::OutputPin for &Pins {
    fn set_low(&mut self) -> Result<(), Self::Error> {
        self.forward.set(false);
        Ok(())
    }

    fn set_high(&mut self) -> Result<(), Self::Error> {
        self.forward.set(true);
        Ok(())
    }
}

impl Encoder for &Pins {
    fn count(&mut self) -> Result<u16, DeviceError> {
        if self.broken.get() { Err(DeviceError::Encoder) } else { Ok(self.count.get()) }
    }
}

struct Bench<'a> {
    model: Model<'a, f32>,
    world: World<'a, f32>,
    arm: Arm<'a, 3>,
    pins: &'a [Pins; 3],
    joints: Joints<[&'a mut dyn Device; 3], 3>,
}

impl Bench<'_> {
    fn with(actuation: Actuation<3>, test: impl FnOnce(&mut Bench<'_>)) {
        let (image, pins) = (crate::compile(ARM), <[Pins; 3]>::default());
        let (model, mut buffers) = (Model::open(image.bytes()).unwrap(), [crate::buffer(), crate::buffer()]);
        let mut motors = pins.each_ref().map(|pins| PwmMotor::new(pins, pins, pins, MOTOR, PERIOD));
        let mut servos = pins.each_ref().map(|pins| PwmServo::new(pins, ServoSpec::new([500.0, 2500.0], PI)));
        let devices: [&mut dyn Device; 3] = match actuation {
            Actuation::Torque(_) => motors.each_mut().map(|motor| motor as _),
            _ => servos.each_mut().map(|servo| servo as _),
        };
        let wiring = WIRES.map(
            |(device, sign)| if sign < 0.0 { Wiring::to(device).reversed() } else { Wiring::to(device) },
        );
        let [first, second] = &mut buffers;
        test(&mut Bench {
            model,
            world: World::new(&model, &mut first.0).unwrap(),
            arm: Arm::new(model, &mut second.0, ArmSettings::new(actuation, PERIOD)).unwrap(),
            pins: &pins,
            joints: Joints::new(devices, wiring).unwrap(),
        });
    }

    /// Runs cycles, with `command` before each.
    fn run(&mut self, cycles: u32, mut command: impl FnMut(&mut Arm<'_, 3>, &World<'_, f32>)) {
        for _ in 0..cycles {
            command(&mut self.arm, &self.world);
            let outcome = self.arm.cycle(&mut self.joints);
            assert_eq!(outcome.is_err(), self.pins.iter().any(|pins| pins.broken.get()));
            for (joint, &(device, sign)) in WIRES.iter().enumerate() {
                let (pins, angle, speed) =
                    (&self.pins[device], self.world.qpos()[joint], self.world.qvel()[joint]);
                let duty = f32::from(pins.duty.get()) / 60_000.0;
                self.world.applied_forces_mut()[joint] =
                    if let Actuation::Torque(_) = self.arm.settings.actuation {
                        let voltage = sign * if pins.forward.get() { duty } else { -duty };
                        MOTOR.stall_torque * (voltage - speed / MOTOR.free_speed)
                    } else {
                        STIFFNESS * (sign * (duty * 20_000.0 - 1500.0) / 2000.0 * PI - angle) - 3.0 * speed
                    };
            }
            self.world.step(&self.model).unwrap();
            for (&angle, (device, sign)) in self.world.qpos().iter().zip(WIRES) {
                self.pins[device]
                    .count
                    .set((sign * angle / TAU * MOTOR.counts_per_turn).round() as i32 as u16);
            }
        }
    }

    fn is_off(&self) -> bool {
        self.pins.iter().all(|pins| pins.duty.get() == 0)
    }
}

fn distance(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

const TORQUE: Actuation<3> = Actuation::Torque([30.0; 3]);

#[test]
fn a_floating_arm_stays_where_it_is_and_a_stopped_one_sinks() {
    Bench::with(TORQUE, |bench| {
        bench.run(2000, |arm, _| arm.float());
        assert!(distance(bench.world.qpos(), &[0.0; 3]) < 0.01, "{:?}", bench.world.qpos());
        bench.run(500, |arm, _| arm.stop());
        assert!(bench.is_off() && bench.world.qpos()[1] > 0.3, "{:?}", bench.world.qpos());
    });
}

#[test]
fn computed_torque_follows_a_fast_trajectory_within_two_milliradians() {
    Bench::with(TORQUE, |bench| {
        let mut worst = 0.0f32;
        bench.run(2000, |arm, world| {
            let (sine, cosine) = (4.0 * PERIOD * world.steps() as f32).sin_cos();
            let [position, velocity, acceleration] =
                [1.0 - cosine, 4.0 * sine, 16.0 * cosine].map(|x| GOAL.map(|goal| 0.5 * goal * x));
            worst = worst.max(distance(world.qpos(), &position));
            arm.track(&position, &velocity, &acceleration);
        });
        assert!(worst < 0.002 && bench.arm.fault().is_none(), "{worst}");
    });
}

#[test]
fn a_goal_is_reached_at_the_cruising_speed_and_within_the_limits() {
    Bench::with(TORQUE, |bench| {
        let mut fastest = 0.0f32;
        bench.run(2500, |arm, world| {
            fastest = fastest.max(distance(world.qvel(), &[0.0; 3]));
            arm.go_to(&[0.8, -2.0, 1.0]);
        });
        assert!(distance(bench.world.qpos(), &[0.8, -1.2, 1.0]) < 0.001, "{:?}", bench.world.qpos());
        assert!((0.95..1.1).contains(&fastest), "{fastest}");
    });
}

#[test]
fn an_offset_cancels_the_sag_of_servos() {
    let miss = |believed: f32| {
        let mut miss = 0.0;
        Bench::with(Actuation::Position([believed; 3]), |bench| {
            bench.run(3000, |arm, _| arm.go_to(&GOAL));
            miss = distance(bench.world.qpos(), &GOAL);
        });
        miss
    };
    let (with, without) = (miss(STIFFNESS), miss(f32::MAX));
    assert!(with < 0.001 && without > 0.05, "{with} {without}");
}

#[test]
fn each_fault_turns_the_motors_off_until_a_reset() {
    type Cause = fn(&mut Bench<'_>);
    let causes: [(Fault, Cause); 5] = [
        (Fault::Silent, |bench| bench.run(251, |_, _| ())),
        (Fault::Bus, |bench| bench.pins[1].broken.set(true)),
        (Fault::Speed, |bench| bench.world.qvel_mut()[0] = 20.0),
        (Fault::Range, |bench| {
            bench.arm.settings.trip_speed = f32::MAX;
            bench.pins[0].count.set(30_000);
            bench.arm.cycle(&mut bench.joints).unwrap();
            bench.pins[0].count.set(60_000);
        }),
        (Fault::NotFinite, |bench| bench.run(1, |arm, _| arm.go_to(&[f32::NAN; 3]))),
    ];
    for (fault, cause) in causes {
        Bench::with(TORQUE, |bench| {
            bench.run(100, |arm, _| arm.float());
            assert!(!bench.is_off());
            cause(bench);
            bench.run(5, |arm, _| arm.float());
            assert!(bench.arm.fault() == Some(fault) && bench.is_off(), "{fault:?}: {:?}", bench.arm.fault());

            bench.pins[1].broken.set(false);
            bench.arm.reset();
            bench.run(300, |_, _| ());
            assert!(bench.arm.fault().is_none() && bench.is_off());
            if fault != Fault::Range {
                bench.run(10, |arm, _| arm.float());
                assert!(!bench.is_off(), "{fault:?}");
            }
        });
    }
}
