//! Bodies, and the joints, geoms and sites that belong to them.

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

use crate::math::ShapeKind;
use crate::math::{Motion, Pose, Sym3, Vec3};
use crate::model::{BodyId, JointKind};

/// How a constraint gives way, in MuJoCo's terms.
#[derive(Clone, Copy, Debug, PartialEq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub struct Softness<S = f64> {
    /// The time constant and damping ratio, or minus the stiffness and minus the damping.
    #[doc(alias = "solref")]
    pub reference: [S; 2],
    /// The impedance at no violation and at full width, that width, and the curve's midpoint and power.
    #[doc(alias = "solimp")]
    pub impedance: [S; 5],
}

impl Softness {
    /// MuJoCo's default.
    pub const DEFAULT: Self = Self { reference: [0.02, 1.0], impedance: [0.9, 0.95, 0.001, 0.5, 2.0] };
    /// As hard as MuJoCo's rules allow at the default time step.
    pub const HARD: Self = Self { reference: [0.004, 1.0], impedance: [0.9999, 0.9999, 0.001, 0.5, 2.0] };
}

impl Default for Softness {
    fn default() -> Self {
        Self::DEFAULT
    }
}

/// A rigid body.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BodySpec {
    /// The body that it hangs from. The world's is itself.
    pub parent: BodyId,
    /// Where it is in its parent's frame, with its joints at their references.
    pub pose: Pose<f64>,
    /// Its mass and inertia. `None` sums those of its geoms.
    pub inertial: Option<InertialSpec>,
    /// The share of its weight that is cancelled.
    #[doc(alias = "gravcomp")]
    pub gravity_compensation: f64,
    /// Placed by the user. It must be a child of the world, with no joint.
    pub mocap: bool,
    /// On the first moving body of a tree: the user poses the whole tree, which pushes and is not pushed back.
    pub avatar: bool,
    /// Keeps the body's tree from hibernating.
    pub never_sleeps: bool,
    /// With hibernation, the body's tree is asleep for as long as it is in the default state, wherever that leaves it.
    pub starts_asleep: bool,
    /// Turns off MuJoCo's shortcut for the weights of a lone sliding body, as `simple="false"` does.
    pub never_simple: bool,
}

impl BodySpec {
    /// The world, which is every model's first body.
    pub const WORLD: Self = Self::new(BodyId::WORLD, Pose::IDENTITY);

    /// A body whose mass comes from its geoms.
    pub const fn new(parent: BodyId, pose: Pose<f64>) -> Self {
        Self {
            parent,
            pose,
            inertial: None,
            gravity_compensation: 0.0,
            mocap: false,
            avatar: false,
            never_sleeps: false,
            starts_asleep: false,
            never_simple: false,
        }
    }
}

/// A mass and how it is spread.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct InertialSpec {
    /// The mass.
    pub mass: f64,
    /// The centre of mass, and the axes of `tensor`.
    pub pose: Pose<f64>,
    /// The inertia about the centre of mass. If it is diagonal, `pose` gives the principal axes.
    pub tensor: Sym3<f64>,
}

/// A joint between a body and its parent. A body's joints act in their order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JointSpec {
    /// The body that it moves.
    pub body: BodyId,
    /// How it moves.
    pub kind: JointKind,
    /// The point that it turns about, in the body's frame.
    pub anchor: Vec3<f64>,
    /// Its axis, in the body's frame.
    pub axis: Vec3<f64>,
    /// A hinge's or slide's position in the pose that the model describes.
    pub reference: f64,
    /// A hinge's or slide's position at which the spring is slack.
    pub spring_reference: f64,
    /// The spring's stiffness.
    pub stiffness: f64,
    /// Viscous friction.
    pub damping: f64,
    /// The spring's terms in the square and the cube of the stretch.
    pub stiffness_curve: [f64; 2],
    /// The damper's terms in the square, with the sign of the speed, and the cube.
    pub damping_curve: [f64; 2],
    /// A time constant and a damping ratio, which replace `stiffness` and `damping`.
    pub spring_damper: Option<[f64; 2]>,
    /// Inertia that only this joint feels, such as a geared rotor's.
    pub armature: f64,
    /// Dry friction.
    pub friction_loss: f64,
    /// How dry friction gives way.
    pub friction_softness: Softness,
    /// Its limits. A ball's largest angle is the second number.
    pub range: Option<[f64; 2]>,
    /// How far from a limit it starts to act.
    pub margin: f64,
    /// How the limits give way.
    pub limit_softness: Softness,
    /// Bounds on the sum of all actuators' forces on a hinge or slide.
    #[doc(alias = "actuatorfrcrange")]
    pub force_range: Option<[f64; 2]>,
    /// Gravity compensation counts as actuation, within `force_range`.
    #[doc(alias = "actuatorgravcomp")]
    pub actuated_gravity_compensation: bool,
    /// A hinge's or slide's position in the default state, if not `reference`.
    pub start: Option<f64>,
    /// The top speed of a hinge or slide while it is driven.
    pub speed_limit: Option<f64>,
    /// Leaves MuJoCo's rules, as a URDF's joints do: its limits and dry friction do not give way, whatever their
    /// softness, and a free joint tumbles without gaining or losing energy.
    pub firm: bool,
}

impl JointSpec {
    /// A joint at the body's origin, along z, with no spring, friction or limit.
    pub const fn new(body: BodyId, kind: JointKind) -> Self {
        Self {
            body,
            kind,
            anchor: Vec3::ZERO,
            axis: Vec3::Z,
            reference: 0.0,
            spring_reference: 0.0,
            stiffness: 0.0,
            damping: 0.0,
            stiffness_curve: [0.0; 2],
            damping_curve: [0.0; 2],
            spring_damper: None,
            armature: 0.0,
            friction_loss: 0.0,
            friction_softness: Softness::DEFAULT,
            range: None,
            margin: 0.0,
            limit_softness: Softness::DEFAULT,
            force_range: None,
            actuated_gravity_compensation: false,
            start: None,
            speed_limit: None,
            firm: false,
        }
    }

    /// As [`new`](Self::new), but [`firm`](Self::firm).
    pub const fn firm(body: BodyId, kind: JointKind) -> Self {
        Self { firm: true, ..Self::new(body, kind) }
    }
}

/// A shape fixed to a body, for contacts, rays, looks and mass.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GeomSpec {
    /// The body that carries it.
    pub body: BodyId,
    /// The number of its link, where bodies are merged from links, as a URDF's are.
    pub link: Option<u32>,
    /// Its shape.
    pub shape: ShapeKind,
    /// Its size, as [`ShapeKind`] gives it. A mesh or a height field has its own.
    pub size: Vec3<f64>,
    /// The index of its mesh or height field.
    pub asset: u32,
    /// Has rays hit the mesh `asset` in place of a solid primitive, which an RTU does without software.
    pub tessellated: bool,
    /// Where it is in the body's frame.
    pub pose: Pose<f64>,
    /// Its mass. `None` takes it from `density`; zero leaves the geom out of the body's inertia.
    pub mass: Option<f64>,
    /// Mass by volume.
    pub density: f64,
    /// A primitive's mass is all on its surface, and `density` is by area.
    #[doc(alias = "shellinertia")]
    pub shell: bool,
    /// Has a fluid act on it as on an ellipsoid, in place of the box that stands for its body. These are the
    /// coefficients of blunt, slender and angular drag, and of Kutta and Magnus lift.
    #[doc(alias = "fluidcoef")]
    pub fluid: Option<[f64; 5]>,
    /// How contacts find its surface moving, as a belt's does: in its own frame, at its origin.
    #[doc(alias = "surfacevel")]
    pub surface_motion: Motion<f64>,
    /// Two geoms collide if the `contact_type` of either shares a bit with the other's `contact_affinity`.
    #[doc(alias = "contype")]
    pub contact_type: u32,
    /// See `contact_type`.
    #[doc(alias = "conaffinity")]
    pub contact_affinity: u32,
    /// 1 for no friction, 3 for sliding friction, 4 adds torsional and 6 rolling friction.
    #[doc(alias = "condim")]
    pub contact_dimension: u8,
    /// The geom with the higher priority gives a contact all its parameters.
    pub priority: i32,
    /// Sliding, torsional and rolling friction.
    pub friction: [f64; 3],
    /// How its contacts give way.
    pub softness: Softness,
    /// How far from the surface contacts start to act.
    pub margin: f64,
    /// How much farther contacts are listed without acting.
    pub gap: f64,
    /// Its colour. Rays pass through a geom whose alpha is zero.
    pub rgba: [f32; 4],
    /// Its group, from 0 to 7, by which rays and pictures can leave it out.
    pub group: u8,
}

impl GeomSpec {
    /// A grey geom of the density of water at the body's origin, which collides with everything.
    pub const fn new(body: BodyId, shape: ShapeKind, size: Vec3<f64>) -> Self {
        Self {
            body,
            link: None,
            shape,
            size,
            asset: 0,
            tessellated: false,
            pose: Pose::IDENTITY,
            mass: None,
            density: 1000.0,
            shell: false,
            fluid: None,
            surface_motion: Motion::ZERO,
            contact_type: 1,
            contact_affinity: 1,
            contact_dimension: 3,
            priority: 0,
            friction: [1.0, 0.005, 0.0001],
            softness: Softness::DEFAULT,
            margin: 0.0,
            gap: 0.0,
            rgba: [0.5, 0.5, 0.5, 1.0],
            group: 0,
        }
    }
}

/// A frame fixed to a body, for sensors, tendons and actuators.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SiteSpec {
    /// The body that carries it.
    pub body: BodyId,
    /// Where it is in the body's frame.
    pub pose: Pose<f64>,
    /// The shape of a touch sensor's zone: a sphere, capsule, ellipsoid, cylinder or box.
    pub shape: ShapeKind,
    /// The size of that zone.
    pub size: Vec3<f64>,
}

impl SiteSpec {
    /// A sphere of 5 mm radius.
    pub const fn new(body: BodyId, pose: Pose<f64>) -> Self {
        Self { body, pose, shape: ShapeKind::Sphere, size: Vec3::new(0.005, 0.005, 0.005) }
    }
}
