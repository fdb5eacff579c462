//! Scoring poses against one measured scan: the inner loop of a particle filter, in software or on an RTU.

use kinray_core::ray::{Ray, RayCaster, RayError, Transform};
use zerocopy::transmute_ref;

use super::follow::failure;
use super::map::{self, POSE_RING, feature};
use super::scan::CHUNK;
use super::{BeamModel, Bus, Error, Outline, Result, Rtu, Scan};

/// The beams that software casts at a time.
const GROUP: usize = 16;
/// The poses in one write. The unit scores one lot while the next is on its way.
const LOT: usize = POSE_RING as usize / 2;

/// What a range sensor has read.
#[derive(Clone, Copy, Debug)]
pub struct Measurement<'a> {
    model: &'a BeamModel,
    directions: &'a [[f32; 3]],
    distances: &'a [f32],
    mask: u32,
    ignored: u32,
}

impl<'a> Measurement<'a> {
    /// A distance along each direction of the sensor's frame. One outside the model's range counts as no return.
    pub fn new(model: &'a BeamModel, directions: &'a [[f32; 3]], distances: &'a [f32]) -> Self {
        Self { model, directions, distances, mask: u32::MAX, ignored: Ray::NO_OWNER }
    }

    /// As [`Ray::masked`], such as for what stands still.
    #[must_use]
    pub fn masked(self, mask: u32) -> Self {
        Self { mask, ..self }
    }

    /// As [`Ray::ignoring`].
    #[must_use]
    pub fn ignoring(self, owner: u32) -> Self {
        Self { ignored: owner, ..self }
    }

    fn from(&self, pose: Transform) -> Scan {
        Scan::from(pose).within(self.model.near, self.model.far).masked(self.mask).ignoring(self.ignored)
    }

    fn fits(&self, poses: &[Transform], scores: &[f32]) -> bool {
        self.directions.len() == self.distances.len() && poses.len() == scores.len()
    }
}

/// Scores poses of a sensor. Every [`RayCaster`] does so, and a [`Scorer`] does with the bits of the caster whose
/// arithmetic its unit has.
pub trait PoseScorer {
    /// What can go wrong.
    type Error;

    /// Gives each pose the log-likelihood of the measurement from there: 0 for a perfect match, and else less.
    fn score(
        &mut self,
        measured: &Measurement,
        poses: &[Transform],
        scores: &mut [f32],
    ) -> core::result::Result<(), Self::Error>;
}

/// Why a [`RayCaster`], whose error is `E`, could not score poses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ScoreError<E> {
    /// The slices do not pair up.
    #[error("there must be one distance for each direction, and one score for each pose")]
    Length,
    /// A pose and a direction make no ray.
    #[error("pose {0}: {1}")]
    Ray(usize, RayError),
    /// The caster failed.
    #[error("{0}")]
    Cast(E),
}

impl<C: RayCaster> PoseScorer for C {
    type Error = ScoreError<C::Error>;

    fn score(
        &mut self,
        measured: &Measurement,
        poses: &[Transform],
        scores: &mut [f32],
    ) -> core::result::Result<(), Self::Error> {
        if !measured.fits(poses, scores) {
            return Err(ScoreError::Length);
        }
        let model = measured.model;
        let mut rays = heapless::Vec::<Ray, GROUP>::new();
        let mut hits = [None; GROUP];
        for (index, (&pose, score)) in poses.iter().zip(scores).enumerate() {
            let scan = measured.from(pose);
            let mut cost = 0;
            for (directions, distances) in
                measured.directions.chunks(GROUP).zip(measured.distances.chunks(GROUP))
            {
                rays.clear();
                for &direction in directions {
                    rays.extend([scan.ray(direction).map_err(|error| ScoreError::Ray(index, error))?]);
                }
                self.cast(&rays, &mut hits[..rays.len()]).map_err(ScoreError::Cast)?;
                for (hit, &distance) in hits.iter().zip(distances) {
                    let cast = hit.map_or(map::NO_RANGE, |hit| model.unit.range(hit.distance));
                    cost += u64::from(model.cost(model.measured(distance), cast));
                }
            }
            *score = BeamModel::log_likelihood(cost);
        }
        Ok(())
    }
}

/// An RTU that scores poses by itself. A pose takes 52 bytes of its bus, however many beams it has.
#[derive(Debug)]
pub struct Scorer<'a, B> {
    rtu: &'a mut Rtu<B>,
    scene: Outline,
}

impl<B: Bus> Rtu<B> {
    /// Scores poses in the scene that the unit holds, which must be all meshes. In an [`Error::Ray`], the index
    /// is that of the pose.
    pub fn scorer(&mut self, scene: &Outline) -> Result<Scorer<'_, B>, B> {
        self.require(feature::SCORING, "scorer of poses")?;
        Ok(Scorer { rtu: self, scene: *scene })
    }
}

impl<B: Bus> Scorer<'_, B> {
    fn send(&mut self, measured: &Measurement) -> Result<(), B> {
        let rtu = &mut *self.rtu;
        let model = measured.model;
        rtu.send_pattern(measured.directions)?;
        rtu.set_up(&measured.from(Transform::IDENTITY), measured.directions.len(), model.shift)?;
        rtu.bus.write(map::COSTS, &model.costs)?;
        for (distances, offset) in
            measured.distances.chunks(2 * CHUNK).zip((map::MEASURED..).step_by(4 * CHUNK))
        {
            let words = &mut [0; CHUNK][..distances.len().div_ceil(2)];
            for (beam, &distance) in distances.iter().enumerate() {
                words[beam / 2] |= u32::from(model.measured(distance)) << (16 * (beam % 2));
            }
            rtu.bus.write(offset, words)?;
        }
        Ok(())
    }

    /// Keeps the ring of poses full, and reads each lot's scores when it is done.
    fn stream(&mut self, poses: &[Transform], scores: &mut [f32]) -> Result<(), B> {
        let rtu = &mut *self.rtu;
        let base = rtu.register(map::POSES_GIVEN)? as usize % (2 * POSE_RING as usize);
        let place = |index: usize| ((base + index) % POSE_RING as usize) as u32;
        // A lot ends at a multiple of its size in the ring, so none wraps round.
        let lot = |first: usize| first..poses.len().min(first + LOT - (base + first) % LOT);
        let mut given = 0;
        let mut read = 0;
        while read < poses.len() {
            while given < poses.len() && lot(given).end - read <= POSE_RING as usize {
                let offset = map::POSES + place(given) * size_of::<Transform>() as u32;
                rtu.bus.write(offset, transmute_ref!(&poses[lot(given)]))?;
                given = lot(given).end;
                rtu.bus.write(map::POSES_GIVEN, &[(base + given) as u32 % (2 * POSE_RING)])?;
            }
            let words = &mut [0; LOT][..lot(read).len()];
            Self::await_scores(rtu, (base + read) as u32, words.len() as u32)?;
            rtu.bus.read(map::SCORES + 4 * place(read), words)?;
            for &mut word in words {
                if word >= map::FAULT_SCORE {
                    return Err(failure(read, word - map::FAULT_SCORE));
                }
                scores[read] = BeamModel::log_likelihood(word.into());
                read += 1;
            }
        }
        Ok(())
    }

    fn await_scores(rtu: &mut Rtu<B>, first: u32, count: u32) -> Result<(), B> {
        for _ in 0..rtu.patience {
            if rtu.register(map::POSES_SCORED)?.wrapping_sub(first) % (2 * POSE_RING) >= count {
                return Ok(());
            }
        }
        Err(Error::Timeout)
    }
}

impl<B: Bus> PoseScorer for Scorer<'_, B> {
    type Error = Error<B::Error>;

    fn score(&mut self, measured: &Measurement, poses: &[Transform], scores: &mut [f32]) -> Result<(), B> {
        if !measured.fits(poses, scores) {
            return Err(Error::Length);
        }
        if measured.directions.is_empty() {
            scores.fill(0.0);
            return Ok(());
        }
        self.rtu.check_range(&self.scene, poses.iter().map(|&pose| Scan::from(pose).origin()))?;
        self.send(measured)?;
        self.stream(poses, scores)
    }
}
