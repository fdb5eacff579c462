//! Edits that keep most of a file's form, so that they reach past its parser.

use std::ops::Range;

use fastrand::Rng;

const NUMBERS: [&str; 16] = [
    "0",
    "1",
    "-1",
    "2",
    "3",
    "0.5",
    "1e-30",
    "1e-7",
    "1e9",
    "1e30",
    "1e300",
    "-1e300",
    "inf",
    "nan",
    "4294967295",
    "",
];

/// One random edit: of a number, word or line in text, and of an aligned word in other bytes.
pub(crate) fn mutate(bytes: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut mutant = bytes.to_vec();
    if bytes.contains(&0) && bytes.len() >= 4 {
        let word = &mut mutant.as_chunks_mut().0[random.usize(..bytes.len() / 4)];
        let old = u32::from_le_bytes(*word);
        let floats = [f32::NAN, f32::INFINITY, f32::MAX, 1e-30, -1.0].map(f32::to_bits);
        let counts = [0, 1, random.u32(..32), old.wrapping_add(1), old.wrapping_sub(1), u32::MAX];
        let odd = [&floats[..], &counts, &[old ^ (1 << random.u32(..32))]].concat();
        *word = odd[random.usize(..odd.len())].to_le_bytes();
        return mutant;
    }
    let is_digit = |byte: u8| byte.is_ascii_digit() || b".-".contains(&byte);
    let (place, new) = match random.u8(..6) {
        0..3 => (run(bytes, random, is_digit), NUMBERS[random.usize(..NUMBERS.len())].as_bytes()),
        3 => {
            let [place, other] = [(); 2].map(|()| run(bytes, random, |byte| byte.is_ascii_alphabetic()));
            (place, &bytes[other])
        }
        4 => (run(bytes, random, |byte| byte != b'\n'), &[][..]),
        _ => {
            let [place, other] = [(); 2].map(|()| run(bytes, random, |byte| byte != b'\n'));
            (place.end..place.end, &bytes[other.start.saturating_sub(1)..other.end])
        }
    };
    mutant.splice(place, new.iter().copied());
    mutant
}

/// A random run of bytes that all belong.
fn run(bytes: &[u8], random: &mut Rng, belongs: impl Fn(u8) -> bool) -> Range<usize> {
    let starts = (0..bytes.len()).filter(|&at| belongs(bytes[at]) && (at == 0 || !belongs(bytes[at - 1])));
    let start = random.choice(starts.collect::<Vec<_>>()).unwrap_or(0);
    start..start + bytes[start..].iter().take_while(|&&byte| belongs(byte)).count()
}
