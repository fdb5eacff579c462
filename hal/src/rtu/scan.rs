//! Casting one pattern of directions on an RTU, from pose after pose.

use kinray_core::ray::{Hierarchy, Ray, RayError, Shapes, Transform};
use zerocopy::{IntoBytes, transmute, transmute_mut, transmute_ref};

use super::follow::{News, check_distances, failure};
use super::map::{self, command};
use super::{Bus, Error, Fault, Outline, RangeUnit, Result, Rtu};

/// The words that pass through the stack at a time.
pub(super) const CHUNK: usize = 96;

/// The registers from [`map::SCAN_POSE`] to [`map::COST_SHIFT`], which one write sets.
#[derive(IntoBytes)]
#[repr(C)]
struct ScanRegisters {
    pose: Transform,
    near: f32,
    far: f32,
    mask: u32,
    ignored: u32,
    any_hit: u32,
    count: u32,
    range_exponent: u32,
    cost_shift: u32,
}

/// Where a scan is taken from, and what its rays see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scan {
    pose: Transform,
    near: f32,
    far: f32,
    mask: u32,
    ignored: u32,
}

impl From<Transform> for Scan {
    /// Endless rays that see everything, from a sensor with these axes and this position in the world.
    fn from(pose: Transform) -> Self {
        Self { pose, near: 0.0, far: f32::MAX, mask: u32::MAX, ignored: Ray::NO_OWNER }
    }
}

impl Scan {
    /// As [`Ray::within`].
    #[must_use]
    pub fn within(self, near: f32, far: f32) -> Self {
        Self { near, far, ..self }
    }

    /// As [`Ray::masked`].
    #[must_use]
    pub fn masked(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// As [`Ray::ignoring`].
    #[must_use]
    pub fn ignoring(self, owner: u32) -> Self {
        Self { ignored: owner, ..self }
    }

    /// The ray that the unit makes of a direction in the sensor's frame, to the bit.
    pub fn ray(&self, direction: [f32; 3]) -> core::result::Result<Ray, RayError> {
        let direction = self.pose.vector(Ray::new([0.0; 3], direction)?.direction());
        let ray = Ray::new(self.origin(), direction)?;
        Ok(ray.within(self.near, self.far).masked(self.mask).ignoring(self.ignored))
    }

    pub(super) fn origin(&self) -> [f32; 3] {
        let [.., position] = *self.pose.columns();
        position
    }
}

/// An RTU that holds a pattern of directions, so that a scan sends only a pose and reads only distances.
#[derive(Debug)]
pub struct Scanner<'a, B> {
    rtu: &'a mut Rtu<B>,
    directions: &'a [[f32; 3]],
}

/// A scan that the unit is casting. Its ready pin, or its interrupt, rises when all of it can be read.
/// Reading it sooner overlaps the transfer with the casting.
#[derive(Debug)]
#[must_use]
pub struct Started<'a, B> {
    rtu: &'a mut Rtu<B>,
    count: usize,
    unit: Option<RangeUnit>,
}

impl<B: Bus> Rtu<B> {
    /// Sends a sensor's directions, in its own frame.
    pub fn scanner<'a>(&'a mut self, directions: &'a [[f32; 3]]) -> Result<Scanner<'a, B>, B> {
        self.send_pattern(directions)?;
        Ok(Scanner { rtu: self, directions })
    }

    pub(super) fn send_pattern(&mut self, directions: &[[f32; 3]]) -> Result<(), B> {
        if directions.len() > self.scan_capacity {
            return Err(Error::PatternTooLarge { needed: directions.len(), capacity: self.scan_capacity });
        }
        self.settle()?;
        let mut words = [[0; 3]; CHUNK / 3];
        for (directions, first) in directions.chunks(CHUNK / 3).zip((0..).step_by(CHUNK / 3)) {
            for ((words, &direction), ray) in words.iter_mut().zip(directions).zip(first..) {
                let checked =
                    Ray::new([0.0; 3], direction).map_err(|_| Error::Ray { ray, fault: Fault::BadRay })?;
                *words = checked.direction().map(f32::to_bits);
            }
            self.bus.write(map::TABLE + 12 * first as u32, words[..directions.len()].as_flattened())?;
        }
        Ok(())
    }

    pub(super) fn set_up(&mut self, scan: &Scan, count: usize, cost_shift: u32) -> Result<(), B> {
        let Scan { pose, near, far, mask, ignored } = *scan;
        let count = count as u32;
        let range_exponent = RangeUnit::reaching(far).map_or(0, RangeUnit::exponent);
        let registers =
            ScanRegisters { pose, near, far, mask, ignored, any_hit: 0, count, range_exponent, cost_shift };
        let words: [u32; 20] = transmute!(registers);
        Ok(self.bus.write(map::SCAN_POSE, &words)?)
    }
}

impl<B: Bus> Scanner<'_, B> {
    /// As [`Rtu::update`].
    pub fn update(&mut self, scene: &Hierarchy) -> Result<(), B> {
        self.rtu.update(scene)
    }

    /// As [`Rtu::invalidate`].
    pub fn invalidate(&mut self) -> Result<(), B> {
        self.rtu.invalidate()
    }

    /// Starts a scan of a scene that is all meshes, and returns at once.
    pub fn start(&mut self, scan: &Scan, scene: &Outline) -> Result<Started<'_, B>, B> {
        let rtu = &mut *self.rtu;
        let count = self.directions.len();
        rtu.check_range(scene, [scan.origin()])?;
        rtu.settle()?;
        rtu.set_up(scan, count, 0)?;
        rtu.bus.write(map::COMMAND, &[command::SCAN])?;
        Ok(Started { rtu, count, unit: RangeUnit::reaching(scan.far) })
    }

    /// The distance of the closest hit in each direction; infinity for a miss. Software finishes any shapes.
    pub fn scan(
        &mut self,
        scan: &Scan,
        scene: &Hierarchy,
        shapes: &impl Shapes,
        distances: &mut [f32],
    ) -> Result<(), B> {
        let directions = self.directions;
        if distances.len() != directions.len() {
            return Err(Error::Length);
        }
        let Started { rtu, count, .. } = self.start(scan, &Outline::of(scene))?;
        // The bits of distances order as they do.
        let nearest: &mut [u32] = transmute_mut!(distances);
        nearest.fill(f32::INFINITY.to_bits());
        rtu.follow(count, |bus, news| {
            match news {
                News::Candidate(candidate) => {
                    let ray = directions.get(candidate.ray).and_then(|&direction| scan.ray(direction).ok());
                    if let Some(hit) = ray.and_then(|ray| candidate.hit(scene, &ray, shapes)) {
                        nearest[candidate.ray] = nearest[candidate.ray].min(hit.distance.to_bits());
                    }
                }
                News::Ended(rays) => {
                    for (nearest, first) in nearest[rays.clone()].chunks_mut(CHUNK).zip(rays.step_by(CHUNK)) {
                        let words = &mut [0; CHUNK][..nearest.len()];
                        bus.read(map::DISTANCES + 4 * first as u32, words)?;
                        check_distances(words, first)?;
                        nearest.iter_mut().zip(words).for_each(|(kept, word)| *kept = (*kept).min(*word));
                    }
                }
            }
            Ok(())
        })
    }
}

impl<B: Bus> Started<'_, B> {
    /// Reads the distance of the closest hit in each direction; infinity for a miss.
    pub fn distances(self, distances: &mut [f32]) -> Result<(), B> {
        if distances.len() != self.count {
            return Err(Error::Length);
        }
        let words: &mut [u32] = transmute_mut!(distances);
        self.rtu.follow(self.count, |bus, news| {
            let News::Ended(rays) = news else { return Err(Error::Shape) };
            bus.read(map::DISTANCES + 4 * rays.start as u32, &mut words[rays.clone()])?;
            check_distances(&words[rays.clone()], rays.start)
        })
    }

    /// Reads them in half the bytes, and gives the unit that they count.
    pub fn ranges(self, ranges: &mut [u16]) -> Result<RangeUnit, B> {
        if ranges.len() != self.count {
            return Err(Error::Length);
        }
        let unit = self.unit.ok_or(Error::Endless)?;
        self.rtu.follow(self.count, |bus, news| {
            let News::Ended(rays) = news else { return Err(Error::Shape) };
            for (ranges, first) in ranges[rays.clone()].chunks_mut(2 * CHUNK).zip(rays.step_by(2 * CHUNK)) {
                let words = &mut [0_u32; CHUNK][..ranges.len().div_ceil(2)];
                bus.read(map::RANGES + 2 * first as u32, words)?;
                let halves: &[u16] = transmute_ref!(&*words);
                ranges.copy_from_slice(&halves[..ranges.len()]);
                let is_fault = |range: &u16| (map::FAULT_RANGE..map::NO_RANGE).contains(range);
                if let Some(place) = ranges.iter().position(is_fault) {
                    return Err(failure(first + place, (ranges[place] - map::FAULT_RANGE).into()));
                }
            }
            Ok(())
        })?;
        Ok(unit)
    }
}
