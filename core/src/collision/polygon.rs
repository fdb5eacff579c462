//! Clipping a convex polygon by planes, after Sutherland and Hodgman.

use crate::math::{Scalar, Vec3};

/// The corners in order. Clipping adds at most one for each plane.
pub(super) type Polygon<S> = heapless::Vec<Vec3<S>, 16>;

/// The part of `polygon` where `height` is not positive. `height` must be affine.
pub(super) fn clip<S: Scalar>(polygon: &Polygon<S>, height: impl Fn(Vec3<S>) -> S) -> Polygon<S> {
    let mut kept = Polygon::new();
    let Some(&(mut last)) = polygon.last() else { return kept };
    let mut before = height(last);
    for &corner in polygon {
        let now = height(corner);
        if before < S::ZERO && now > S::ZERO || before > S::ZERO && now < S::ZERO {
            _ = kept.push(last + (corner - last) * (before / (before - now)));
        }
        if now <= S::ZERO {
            _ = kept.push(corner);
        }
        (last, before) = (corner, now);
    }
    kept
}
