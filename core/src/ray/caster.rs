//! Trees as a [`RayCaster`], one ray after another, in either arithmetic.

use super::{FixedScene, Hierarchy, Hit, RangeError, Ray, RayCaster, Shapes, UnequalLengths};

struct InTurn<'a, T, S> {
    scene: T,
    shapes: &'a S,
}

fn answer<T, E: From<UnequalLengths>>(
    rays: &[Ray],
    results: &mut [T],
    cast: impl Fn(&Ray) -> Result<T, E>,
) -> Result<(), E> {
    UnequalLengths::check(rays, results)?;
    for (ray, result) in rays.iter().zip(results) {
        *result = cast(ray)?;
    }
    Ok(())
}

impl Hierarchy<'_> {
    /// A caster with the hits of [`Self::closest`], and of an RTU in f32.
    pub fn caster(self, shapes: &impl Shapes) -> impl RayCaster<Error = UnequalLengths> {
        InTurn { scene: self, shapes }
    }
}

impl FixedScene<'_> {
    /// A caster with the hits of [`Self::closest`], and of an RTU in fixed point.
    pub fn caster(self, shapes: &impl Shapes) -> impl RayCaster<Error = RangeError> {
        InTurn { scene: self, shapes }
    }
}

impl<S: Shapes> RayCaster for InTurn<'_, Hierarchy<'_>, S> {
    type Error = UnequalLengths;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), UnequalLengths> {
        answer(rays, hits, |ray| Ok(self.scene.closest(ray, self.shapes)))
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), UnequalLengths> {
        answer(rays, blocked, |ray| Ok(self.scene.is_blocked(ray, self.shapes)))
    }
}

impl<S: Shapes> RayCaster for InTurn<'_, FixedScene<'_>, S> {
    type Error = RangeError;

    fn cast(&mut self, rays: &[Ray], hits: &mut [Option<Hit>]) -> Result<(), RangeError> {
        answer(rays, hits, |ray| self.scene.closest(ray, self.shapes))
    }

    fn test(&mut self, rays: &[Ray], blocked: &mut [bool]) -> Result<(), RangeError> {
        answer(rays, blocked, |ray| self.scene.is_blocked(ray, self.shapes))
    }
}
