//! Typed indices into a model's tables. Items are numbered as MuJoCo numbers them.

use core::ops::Range;

use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(FromBytes, IntoBytes, Immutable, KnownLayout)]
        #[cfg_attr(feature = "defmt", derive(defmt::Format))]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl $name {
            /// The position in its table.
            #[inline(always)]
            pub const fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    /// A body. The world is body 0.
    BodyId,
    /// A joint.
    JointId,
    /// A degree of freedom: an index into `qvel`.
    DofId,
    /// A geom: a shape fixed to a body.
    GeomId,
    /// A site: a named frame fixed to a body.
    SiteId,
    /// A tendon.
    TendonId,
    /// An equality constraint.
    EqualityId,
    /// An actuator: an index into `ctrl`.
    ActuatorId,
    /// A sensor.
    SensorId,
    /// A mesh.
    MeshId,
    /// A height field.
    TerrainId,
    /// A keyframe.
    KeyId,
}

impl BodyId {
    /// The body that never moves.
    pub const WORLD: Self = Self(0);
}

/// Stands for an index that is absent.
pub(crate) const NONE: u32 = u32::MAX;

/// A run of items in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, FromBytes, IntoBytes, Immutable, KnownLayout)]
#[repr(C)]
pub(crate) struct Span {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    #[inline(always)]
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    #[inline(always)]
    pub(crate) fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline(always)]
    pub(crate) fn len(self) -> usize {
        self.end.wrapping_sub(self.start) as usize
    }

    #[inline(always)]
    pub(crate) fn is_empty(self) -> bool {
        self.start == self.end
    }
}
