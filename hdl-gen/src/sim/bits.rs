//! Bit strings for wide ports.

/// Fields packed from the least significant bit up, in little-endian bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bits {
    pub(crate) bytes: Vec<u8>,
    length: usize,
}

impl Bits {
    /// Appends the low `width` bits of each value.
    pub(crate) fn push(mut self, width: u32, values: impl IntoIterator<Item = u32>) -> Self {
        for value in values {
            let field = (u64::from(value) & ((1 << width) - 1)) << (self.length % 8);
            let first = self.length / 8;
            self.length += width as usize;
            self.bytes.resize(self.length.div_ceil(8), 0);
            self.bytes[first..].iter_mut().zip(field.to_le_bytes()).for_each(|(byte, new)| *byte |= new);
        }
        self
    }

    pub(crate) fn floats(self, values: impl IntoIterator<Item = f32>) -> Self {
        self.push(32, values.into_iter().map(f32::to_bits))
    }

    /// Field `index` of `bytes`, where all fields are `width` bits.
    pub(crate) fn field(bytes: &[u8], width: u32, index: usize) -> u32 {
        let low = index * width as usize;
        let window =
            bytes[low / 8..].iter().take(5).rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        (window >> (low % 8) & ((1 << width) - 1)) as u32
    }
}

/// Little-endian bytes as one hexadecimal number.
pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect()
}
