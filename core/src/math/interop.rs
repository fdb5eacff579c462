//! Conversions to and from `mint`'s types, and through them `glam`'s, `nalgebra`'s and `cgmath`'s.

use super::{Mat3, Quat, Real, Vec3};

macro_rules! both_ways {
    ($($ours:ident, $theirs:ident, |$a:ident| $to:expr, |$b:ident| $from:expr;)*) => {$(
        impl<S: Real> From<$ours<S>> for mint::$theirs<S> {
            fn from($a: $ours<S>) -> Self {
                $to
            }
        }

        impl<S: Real> From<mint::$theirs<S>> for $ours<S> {
            fn from($b: mint::$theirs<S>) -> Self {
                $from
            }
        }
    )*};
}

both_ways! {
    Vec3, Vector3, |v| v.to_array().into(), |v| Self::new(v.x, v.y, v.z);
    Vec3, Point3, |v| v.to_array().into(), |p| Self::new(p.x, p.y, p.z);
    Quat, Quaternion, |q| Self { s: q.to_array()[0], v: q.vector().into() }, |q| Self::from_parts(q.s, q.v.into());
    Mat3, ColumnMatrix3, |m| m.0.map(Vec3::to_array).into(), |m| Self([m.x, m.y, m.z].map(Vec3::from));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rotation_keeps_its_meaning() {
        let turn = Quat::new(0.5, 0.5, 0.5, 0.5);
        let matrix = mint::ColumnMatrix3::from(turn.to_matrix());
        assert_eq!(Vec3::from(matrix.x), turn.rotate(Vec3::X));
        assert_eq!(Mat3::from(matrix) * Vec3::Y, turn.rotate(Vec3::Y));
        let theirs = mint::Quaternion::from(Quat::new(1.0, 2.0, 3.0, 4.0));
        assert_eq!((theirs.s, theirs.v.z), (1.0, 4.0));
        assert_eq!(Quat::from(theirs).to_array(), [1.0, 2.0, 3.0, 4.0]);
    }
}
