//! The RTU's address map, which is the same behind AXI4-Lite and SPI. All offsets are in bytes.
//!
//! This is its only description: `kinray-hdl` generates the Verilog, the C header and the manual's tables from it.

use kinray_core::ray::{Goal, Ray};

/// What the host may do with a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// The unit sets it.
    Read,
    /// The host sets it, and can read it back.
    ReadWrite,
    /// The host sets it. It reads as zero.
    Write,
    /// Each bit that the host writes as one acts once. It reads as zero.
    Pulse,
}

/// A register, or a run of them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Register {
    /// The name of its constant in this module.
    pub name: &'static str,
    /// Where it starts.
    pub offset: u32,
    /// Its bits, from the lowest of its first word. The rest of a word is zero.
    pub bits: u32,
    /// What the host may do with it.
    pub access: Access,
    /// Its value after a reset, if the host sets it.
    pub reset: u32,
    /// What it means.
    pub meaning: &'static str,
}

macro_rules! registers {
    ($($(#[doc = $doc:literal])+ $name:ident @ $offset:literal: $access:ident $bits:literal $(= $reset:literal)?;)+) => {
        $($(#[doc = $doc])+ pub const $name: u32 = $offset;)+

        /// Every register, by rising offset.
        pub const REGISTERS: &[Register] = &[$(Register {
            name: stringify!($name),
            offset: $offset,
            bits: $bits,
            access: Access::$access,
            reset: 0 $(+ $reset)?,
            meaning: concat!($($doc),+),
        }),+];
    };
}

registers! {
    /// `0x4b525401`: "KRT", and version 1 of this map.
    IDENTITY @ 0x00: Read 32;
    /// 0 for f32, 1 for fixed point.
    NUMBER @ 0x04: Read 1;
    /// The most directions in a scan. A batch has a quarter as many rays.
    SCAN_CAPACITY @ 0x08: Read 12;
    /// The nodes that the scene window holds; 0 if the unit reads them over AXI.
    SCENE_CAPACITY @ 0x0c: Read 27;
    /// Bit 0 invalidates the cache, 1 clears the counters, 2 clears `FAULTS`, 3 starts a scan, 4 a batch, 5 DMA.
    COMMAND @ 0x10: Pulse 6;
    /// Bit 0: rays are in the unit. Bit 1: the cache is being invalidated. Bit 2: a scan or batch runs, or poses wait. Bit 3: DMA runs.
    STATUS @ 0x14: Read 4;
    /// Bit `n` is set once a ray has ended with outcome `n + 3`.
    FAULTS @ 0x18: Read 5;
    /// Candidates put in the ring since the reset, modulo 128.
    CANDIDATES_MADE @ 0x1c: Read 7;
    /// Candidates that the host has finished with, modulo 128.
    CANDIDATES_TAKEN @ 0x20: ReadWrite 7;
    /// The number of nodes in the scene. Every ray starts at the last one.
    NODE_COUNT @ 0x24: ReadWrite 26;
    /// The AXI address of node 0, low word first. Its six lowest bits are ignored.
    NODE_BASE @ 0x28: ReadWrite 64;
    /// A ray that takes more steps than this ends with a fault, so a tree with a cycle cannot hang it.
    STEP_LIMIT @ 0x30: ReadWrite 24 = 0x10_0000;
    /// Bits 0–11: the rays of a scan or batch, from the first on, that can be read. Bit 16: candidates wait. Bit 17: as bit 2 of `STATUS`.
    PROGRESS @ 0x34: Read 18;
    /// Bit 0: the unit has `PROGRESS`, ranges and bursts. Bit 1: it scores poses. Bit 2: it has DMA. Bit 3: its hits are wide.
    FEATURES @ 0x38: Read 4;
    /// Counter: rays finished.
    RAYS @ 0x40: Read 32;
    /// Counter: nodes tested.
    NODES @ 0x44: Read 32;
    /// Counter: nodes read over AXI.
    MISSES @ 0x48: Read 32;
    /// Counter: turns in which the unit held rays but its pipeline got nothing.
    STALLS @ 0x4c: Read 32;
    /// Counter: clocks in which the unit held rays.
    CLOCKS @ 0x50: Read 32;
    /// Bit 0 is set when bit 2 of `STATUS` falls, 1 when DMA ends, 2 while candidates wait, 3 by a fault.
    EVENTS @ 0x54: Read 4;
    /// The events that raise `irq`.
    EVENT_MASK @ 0x58: ReadWrite 4;
    /// Clears these bits of `EVENTS`.
    CLEAR_EVENTS @ 0x5c: Pulse 4;
    /// The address of the rays for DMA, low word first. Its six lowest bits are ignored.
    DMA_RAYS @ 0x60: Write 64;
    /// The same for their hits.
    DMA_HITS @ 0x68: Write 64;
    /// The number of those rays.
    DMA_COUNT @ 0x70: Write 24;
    /// Of the last DMA. Bit 0: the memory answered with an error. Bit 1: a ray made a candidate. Bit 2: a ray ended with a fault.
    DMA_ERRORS @ 0x74: Read 3;
    /// The sensor's x, y and z axes and its position in the world, as twelve f32.
    SCAN_POSE @ 0x80: Write 384;
    /// The least distance of a scan's hits, as f32.
    SCAN_NEAR @ 0xb0: Write 32;
    /// The greatest.
    SCAN_FAR @ 0xb4: Write 32;
    /// The mask of a scan's rays.
    SCAN_MASK @ 0xb8: Write 32;
    /// The owner that they ignore.
    SCAN_IGNORED @ 0xbc: Write 32;
    /// 1 if the rays of a scan or batch stop at any hit, 0 for the closest.
    SCAN_ANY_HIT @ 0xc0: Write 1;
    /// The number of rays in a scan or batch, and of beams for each pose.
    SCAN_COUNT @ 0xc4: Write 12;
    /// A 16-bit range counts the power of two that has this exponent as an f32.
    RANGE_EXPONENT @ 0xc8: Write 8;
    /// The bits of a difference of ranges that are dropped before its cost is looked up.
    COST_SHIFT @ 0xcc: Write 4;
    /// Poses that the host has put in their ring since the reset, modulo 128.
    POSES_GIVEN @ 0xd0: ReadWrite 7;
    /// Poses whose scores can be read, likewise.
    POSES_SCORED @ 0xd4: Read 7;
}

/// The value of [`IDENTITY`].
pub const IDENTITY_VALUE: u32 = 0x4b52_5401;

macro_rules! flags {
    ($($(#[doc = $doc:literal])+ $group:ident { $($(#[doc = $own:literal])+ $name:ident = $bit:literal;)+ })+) => {
        $($(#[doc = $doc])+ pub mod $group { $($(#[doc = $own])+ pub const $name: u32 = 1 << $bit;)+ })+

        /// Every named bit of a register: its module here, its name, its value and what it means.
        pub const FLAGS: &[(&str, &str, u32, &str)] =
            &[$($((stringify!($group), stringify!($name), $group::$name, concat!($($own),+))),+),+];
    };
}

flags! {
    /// Bits of [`COMMAND`].
    command {
        /// Forget all cached nodes, once the rays that have started are done. Later rays wait for it.
        INVALIDATE = 0;
        /// Set the counters to zero.
        CLEAR_COUNTERS = 1;
        /// Set `FAULTS` to zero.
        CLEAR_FAULTS = 2;
        /// Cast the table's directions from the pose.
        SCAN = 3;
        /// Cast the table's whole rays.
        BATCH = 4;
        /// Cast the rays in memory, and write their hits there.
        DMA = 5;
    }
    /// Bits of [`STATUS`].
    status {
        /// Rays are in the unit.
        BUSY = 0;
        /// The cache is being invalidated.
        INVALIDATING = 1;
        /// A scan or batch is running, or poses wait for their scores.
        SCANNING = 2;
        /// DMA is running.
        DMA = 3;
    }
    /// Bits of [`PROGRESS`], above its count.
    progress {
        /// The ring holds candidates.
        CANDIDATES = 16;
        /// A scan or batch is running, or poses wait for their scores.
        SCANNING = 17;
    }
    /// Bits of [`FEATURES`].
    feature {
        /// The unit has `PROGRESS`, 16-bit ranges and, behind SPI, bursts.
        RANGES = 0;
        /// It scores poses.
        SCORING = 1;
        /// It has DMA and an interrupt.
        DMA = 2;
        /// Its hits have eight words.
        WIDE_HITS = 3;
    }
    /// Bits of [`EVENTS`], [`EVENT_MASK`] and [`CLEAR_EVENTS`].
    event {
        /// A scan or batch has ended, or the last pose has its score.
        SCANNED = 0;
        /// DMA has written its last hit.
        DMA = 1;
        /// Candidates wait. It stays set while they do.
        CANDIDATES = 2;
        /// A ray has ended with a fault.
        FAULT = 3;
    }
    /// Bits of [`DMA_ERRORS`].
    dma_error {
        /// The memory answered a read of rays or a write of hits with an error.
        BUS = 0;
        /// A ray entered the box of a shape, which its hit leaves out.
        CANDIDATE = 1;
        /// A ray's hit is a fault.
        FAULT = 2;
    }
}

/// A stretch of the map that is a memory.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Window {
    /// The name of its constant in this module.
    pub name: &'static str,
    /// Where it starts.
    pub offset: u32,
    /// Whether the host reads or writes it.
    pub access: Access,
    /// What it holds.
    pub meaning: &'static str,
}

macro_rules! windows {
    ($($(#[doc = $doc:literal])+ $name:ident @ $offset:literal: $access:ident;)+) => {
        $($(#[doc = $doc])+ pub const $name: u32 = $offset;)+

        /// Every window, by rising offset.
        pub const WINDOWS: &[Window] = &[$(Window {
            name: stringify!($name),
            offset: $offset,
            access: Access::$access,
            meaning: concat!($($doc),+),
        }),+];
    };
}

windows! {
    /// Three f32 for each direction of a scan, or words 0–9 of each ray of a batch.
    TABLE @ 0x0_8000: Write;
    /// An f32 for each ray: infinity for a miss, and `0x7fc00000` plus the outcome for a fault.
    DISTANCES @ 0x1_0000: Read;
    /// The id and the primitive of each ray's hit.
    OBJECTS @ 0x1_8000: Read;
    /// A ring of 64 times four words: the ray, then words 3, 1 and 2 of the candidate's answer.
    CANDIDATES @ 0x2_0000: Read;
    /// 16 bits for each ray, the first in the low half: at most `0xffef` for a hit, `0xffff` for a miss, and `0xfff0` plus the outcome for a fault.
    RANGES @ 0x2_8000: Read;
    /// A ring of 64 poses, each as `SCAN_POSE`.
    POSES @ 0x3_0000: Write;
    /// A word for each place of that ring: the sum of the beams' costs, or `0xfffffff0` plus the outcome of a fault or a candidate.
    SCORES @ 0x3_2000: Read;
    /// The measured range of each beam, as in `RANGES`.
    MEASURED @ 0x3_4000: Write;
    /// 256 costs of 16 bits, for the measured range less the cast one, shifted, from −128 up. The two ends serve for all beyond.
    COSTS @ 0x3_6000: Write;
    /// The nodes, behind SPI.
    SCENE @ 0x80_0000: Write;
}

/// The words of a ray: origin, near, direction, far, mask, ignored owner.
pub const RAY_WORDS: usize = 10;
/// The places in the ring of candidates. The unit waits when all are full.
pub const CANDIDATE_RING: u32 = 64;
/// A NaN, with room for an outcome in its low bits.
pub const FAULT_DISTANCE: u32 = 0x7fc0_0000;

/// The largest range of a hit.
pub const MAX_RANGE: u16 = 0xffef;
/// The range of a fault, with room for its outcome.
pub const FAULT_RANGE: u16 = 0xfff0;
/// The range of a miss.
pub const NO_RANGE: u16 = 0xffff;
/// The places in the ring of poses.
pub const POSE_RING: u32 = 64;
/// The entries of [`COSTS`].
pub const COST_STEPS: usize = 256;
/// The score of a pose with a fault or a candidate, with room for that outcome.
pub const FAULT_SCORE: u32 = 0xffff_fff0;
/// The bits of a tag. In a ray, the next asks for any hit, and in an answer the outcome follows.
pub const TAG_BITS: u32 = 24;
/// Set in a candidate's slot if it is a part of the object whose id comes with it.
pub const PART: u32 = 1 << 31;

/// A ray as the ray stream and DMA take it. DMA tags each ray with its index.
pub fn ray_beat(ray: &Ray, tag: u32, goal: Goal) -> [u32; 12] {
    let mut beat = [0; 12];
    beat[..RAY_WORDS].copy_from_slice(&ray_words(ray));
    beat[RAY_WORDS] = (tag % (1 << TAG_BITS)) | (u32::from(goal == Goal::Any) << TAG_BITS);
    beat
}

/// A ray as the table takes it.
pub fn ray_words(ray: &Ray) -> [u32; RAY_WORDS] {
    let [x, y, z] = ray.origin().map(f32::to_bits);
    let [dx, dy, dz] = ray.direction().map(f32::to_bits);
    [x, y, z, ray.near().to_bits(), dx, dy, dz, ray.far().to_bits(), ray.mask(), ray.ignored()]
}

/// Outcome: the ray hit no triangle.
pub const MISS: u32 = 0;
/// Outcome: the ray hit a triangle.
pub const HIT: u32 = 1;
/// Outcome: the ray enters the box of a shape that software must test, and goes on.
pub const CANDIDATE: u32 = 2;

/// The outcomes with which the unit gives up on a ray.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The origin or direction is one that `Ray::new` refuses.
    #[error("its origin or direction is out of range")]
    BadRay = 3,
    /// The memory answered a read with an error.
    #[error("the node memory answered with a bus error")]
    Bus = 4,
    /// A node is malformed, out of place, or past the end of the scene.
    #[error("the scene is corrupt, or none is loaded")]
    BadNode = 5,
    /// The trees are deeper than the unit's stack.
    #[error("the scene's trees are deeper than the unit's stack")]
    StackOverflow = 6,
    /// The ray took more than `STEP_LIMIT` steps.
    #[error("it took too many steps; the tree may have a cycle")]
    StepLimit = 7,
}

impl Fault {
    /// The fault that an outcome stands for, if any.
    pub fn from_outcome(outcome: u32) -> Option<Self> {
        let all = [Self::BadRay, Self::Bus, Self::BadNode, Self::StackOverflow, Self::StepLimit];
        all.into_iter().find(|&fault| fault as u32 == outcome)
    }
}

/// The most words in a short SPI frame.
pub const FRAME_WORDS: usize = 64;
/// The bit of a frame's first byte that makes it a write.
pub const FRAME_WRITE: u8 = 0x80;
/// The bit that makes it a burst.
pub const FRAME_BURST: u8 = 0x40;
/// The unit's answer to a write that has arrived whole.
pub const FRAME_ACCEPTED: u8 = 0x5a;
