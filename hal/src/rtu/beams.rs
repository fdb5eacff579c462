//! Ranges in 16 bits, and how likely a measured range is where a map predicts another.

use super::map::{COST_STEPS, MAX_RANGE, NO_RANGE};

/// The length that a 16-bit range counts: a power of two.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RangeUnit(f32);

impl RangeUnit {
    /// The finest in which `far` has a range: under a quarter of a millimetre for 15 m.
    /// `None` unless `far` is from 2⁻⁴⁰ to 2⁴⁰.
    pub fn reaching(far: f32) -> Option<Self> {
        const LARGEST: f32 = (1_u64 << 40) as f32;
        let finest = f32::from_bits(far.to_bits() & f32::INFINITY.to_bits()) / 32768.0;
        let unit = if far / finest > f32::from(MAX_RANGE) { 2.0 * finest } else { finest };
        (1.0 / LARGEST..=LARGEST).contains(&far).then_some(Self(unit))
    }

    /// Its length.
    pub fn length(self) -> f32 {
        self.0
    }

    /// The nearest range, a half rounded up, as the unit gives it. Infinity is a miss.
    pub fn range(self, distance: f32) -> u16 {
        if !distance.is_finite() {
            return NO_RANGE;
        }
        let halves = (distance / self.0 * 2.0) as u32;
        halves.div_ceil(2).min(MAX_RANGE.into()) as u16
    }

    /// The distance of a range; infinity for a miss.
    pub fn distance(self, range: u16) -> f32 {
        if range > MAX_RANGE { f32::INFINITY } else { f32::from(range) * self.0 }
    }

    pub(super) fn exponent(self) -> u32 {
        self.0.to_bits() >> 23
    }
}

/// The costs in a unit of log-likelihood.
const COSTS_A_NAT: f32 = 256.0;
const MIDDLE: i32 = COST_STEPS as i32 / 2;

/// A range sensor's errors, as a table of costs by the measured range less the true one. This is the beam model
/// of Thrun, Burgard and Fox, "Probabilistic Robotics" (2005), section 6.3. Sums of integers have no order, so
/// every engine gives a pose the same score.
#[derive(Clone, Debug, PartialEq)]
pub struct BeamModel {
    pub(super) near: f32,
    pub(super) far: f32,
    pub(super) unit: RangeUnit,
    pub(super) shift: u32,
    /// Two to a word.
    pub(super) costs: [u32; COST_STEPS / 2],
}

impl BeamModel {
    /// A sensor that sees from `near` to `far` with Gaussian noise. A reading that is far off, as from a person
    /// who is not on the map, is `outlier` times as likely as an exact one.
    ///
    /// `None` unless `0 ≤ near < far`, `sigma` is positive and `outlier` is between 0 and 1.
    pub fn gaussian(near: f32, far: f32, sigma: f32, outlier: f32) -> Option<Self> {
        let log_likelihood = |error: f32| {
            let deviations = error / sigma;
            libm::logf(outlier + (1.0 - outlier) * libm::expf(-0.5 * deviations * deviations))
        };
        Self::from_fn(near, far, 8.0 * sigma, log_likelihood).filter(|_| 0.0 < outlier && outlier < 1.0)
    }

    /// Any other sensor, by the log-likelihood of an error, from −255 to 0. It is sampled in 256 steps that cover at
    /// least `±reach`, and the ends serve for all beyond.
    ///
    /// `None` unless `0 ≤ near < far`, `reach` is positive and the function keeps to its range.
    pub fn from_fn(near: f32, far: f32, reach: f32, log_likelihood: impl Fn(f32) -> f32) -> Option<Self> {
        let unit = RangeUnit::reaching(far).filter(|_| 0.0 <= near && near < far && reach > 0.0)?;
        let shift = (0..9).find(|&shift| (MIDDLE << shift) as f32 * unit.0 >= reach).unwrap_or(9);
        let mut costs = [0; COST_STEPS / 2];
        for index in 0..COST_STEPS {
            let lowest = (index as i32 - MIDDLE) << shift;
            let error = (lowest as f32 + ((1 << shift) - 1) as f32 / 2.0) * unit.0;
            let cost = 0.5 - COSTS_A_NAT * log_likelihood(error);
            costs[index / 2] |= (0.0..65536.0).contains(&cost).then_some(cost as u32)? << (16 * (index % 2));
        }
        Some(Self { near, far, unit, shift, costs })
    }

    /// What is outside the sensor's range, or no number, counts as no return.
    pub(super) fn measured(&self, distance: f32) -> u16 {
        if (self.near..=self.far).contains(&distance) { self.unit.range(distance) } else { NO_RANGE }
    }

    pub(super) fn cost(&self, measured: u16, cast: u16) -> u32 {
        let steps = (i32::from(measured) - i32::from(cast)) >> self.shift;
        let index = (steps.clamp(-MIDDLE, MIDDLE - 1) + MIDDLE) as usize;
        self.costs[index / 2] >> (16 * (index % 2)) & 0xffff
    }

    pub(super) fn log_likelihood(cost: u64) -> f32 {
        0.0 - cost as f32 / COSTS_A_NAT
    }
}
