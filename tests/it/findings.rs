//! What fuzzing has found, and a little seeded fuzzing. `fuzz/run` does it at length.

#[path = "../fuzz/mutate.rs"]
mod mutate;
#[path = "../fuzz/readers.rs"]
mod readers;

use std::panic::catch_unwind;
use std::path::Path;

use readers::READERS;

#[test]
fn no_input_that_once_broke_a_reader_does() {
    let mut count = 0;
    for folder in Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/findings").read_dir().unwrap().flatten() {
        let reader = READERS.iter().find(|reader| folder.file_name() == reader.name).unwrap();
        for path in folder.path().read_dir().unwrap().map(|file| file.unwrap().path()) {
            assert!(
                catch_unwind(|| (reader.read)(&std::fs::read(&path).unwrap())).is_ok(),
                "{}",
                path.display()
            );
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn each_reader_opens_its_seeds_and_opens_or_refuses_their_mutants() {
    let mut random = fastrand::Rng::with_seed(1);
    for reader in &READERS {
        let seeds = (reader.seeds)();
        assert!(seeds.iter().all(|seed| (reader.read)(seed)), "{} refuses a seed", reader.name);
        let mutants = seeds.iter().cycle().take(300).map(|seed| mutate::mutate(seed, &mut random));
        let opened = mutants.filter(|mutant| (reader.read)(mutant)).count();
        assert!((1..300).contains(&opened), "{} opens {opened} of 300", reader.name);
    }
}
