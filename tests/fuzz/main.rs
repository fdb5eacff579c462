//! Fuzzes the reader that `KINRAY_READER` names.

#![no_main]

mod mutate;
mod readers;

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use readers::{READERS, Reader};

static READER: LazyLock<&Reader> = LazyLock::new(|| {
    let name = std::env::var("KINRAY_READER").expect("KINRAY_READER names a reader");
    let reader = READERS.iter().find(|reader| reader.name == name).expect("there is such a reader");
    for (index, seed) in (reader.seeds)().iter().enumerate() {
        std::fs::write(format!("corpus/seed{index}"), seed).expect("there is a corpus folder");
    }
    reader
});

fuzz_target!(init: LazyLock::force(&READER), |bytes: &[u8]| {
    (READER.read)(bytes);
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    if random.bool() {
        return fuzzer_mutate(bytes, size, most);
    }
    let mutant = mutate::mutate(&bytes[..size], &mut random);
    let size = mutant.len().min(most);
    bytes[..size].copy_from_slice(&mutant[..size]);
    size
});
