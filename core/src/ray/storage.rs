//! Typed slices out of a caller's bytes.

use zerocopy::{FromBytes, Immutable, IntoBytes};

/// The bytes in which [`carve`] finds room for `count` values, wherever they start.
pub(crate) const fn room_for<T>(count: usize) -> usize {
    count.saturating_mul(size_of::<T>()).saturating_add(align_of::<T>() - 1)
}

/// Takes `count` aligned values off the front of `bytes`.
pub(crate) fn carve<'a, T: FromBytes + IntoBytes + Immutable>(
    bytes: &mut &'a mut [u8],
    count: usize,
) -> Option<&'a mut [T]> {
    let gap = bytes.as_ptr().addr().wrapping_neg() % align_of::<T>();
    let (values, rest) =
        <[T]>::mut_from_prefix_with_elems(core::mem::take(bytes).get_mut(gap..)?, count).ok()?;
    *bytes = rest;
    Some(values)
}
